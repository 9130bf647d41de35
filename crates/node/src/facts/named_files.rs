//! Checks that each file which a flag names is on the node, and mounted where the flag says.

use crate::files::{Extent, Files, folder_of, is_absent, name_of};
use crate::inspection::{Describe, Inspection, fact, quoted};
use crate::program::{Program, ResolvedPath};
use klogwatch_model::{Distribution, Fact, FactKind};

/// A container has these of its own.
const IN_EVERY_IMAGE: [&str; 5] = [
    "/dev/",
    "/proc/",
    "/etc/ssl/certs/",
    "/usr/",
    "/var/run/secrets/",
];

pub fn check(files: &dyn Files, programs: &[Program], inspection: &mut Inspection) {
    let mut count = 0;
    for program in programs {
        // A kubelet that has not joined yet lacks these, and is meant to.
        let is_optional = |flag: &str| program.component == "kubelet" && flag.ends_with("config");
        for (flag, path) in program.inputs().filter(|(flag, _)| !is_optional(flag)) {
            count += 1;
            let found = match program.place(path) {
                ResolvedPath::Node(path) => {
                    absence(files, &path, inspection).map(|how| missing(program, flag, &path, how))
                }
                ResolvedPath::Image
                    if IN_EVERY_IMAGE.iter().any(|folder| path.starts_with(folder)) =>
                {
                    None
                }
                ResolvedPath::Image if files.has(path) => Some(not_mounted(program, flag, path)),
                // Elsewhere it may be in an image of the user's own.
                ResolvedPath::Image if path.starts_with("/etc/kubernetes/") => {
                    match absence(files, path, inspection) {
                        Some(how) => Some(missing(program, flag, path, how)),
                        None => Some(not_mounted(program, flag, path)),
                    }
                }
                ResolvedPath::Image | ResolvedPath::Volume => None,
            };
            add(found, inspection);
        }
        for path in program
            .container
            .iter()
            .flat_map(|container| &container.required)
        {
            if files.extent() == Extent::Whole && !files.has(path) {
                add(
                    absence(files, path, inspection)
                        .map(|how| missing(program, "a volume", path, how)),
                    inspection,
                );
            }
        }
    }
    inspection.count(count, "flag{s} for a file that is missing or not mounted");
}

/// Several flags may name one file.
fn add(fact: Option<Fact>, inspection: &mut Inspection) {
    let is_new = |new: &Fact| {
        !inspection.facts.iter().any(|old| {
            (old.kind, &old.path, &old.component) == (new.kind, &new.path, &new.component)
        })
    };
    let fact = fact.filter(is_new);
    inspection.facts.extend(fact);
}

/// How a file is sure not to be there.
fn absence(files: &dyn Files, path: &str, inspection: &mut Inspection) -> Option<&'static str> {
    match files.entry(path) {
        // The runtime makes a folder where a volume's file is missing.
        Ok(entry) => entry.is_folder.then_some("is a folder, not a file"),
        Err(error) if is_absent(&error) => {
            let is_key = |name: &str| name.ends_with(".key") || name.ends_with("-key.pem");
            let folder = folder_of(path);
            let is_file = |name: &String| {
                files
                    .entry(&format!("{folder}/{name}"))
                    .is_ok_and(|it| !it.is_folder)
            };
            let mut neighbours = files.list(folder).into_iter().flatten().filter(is_file);
            let is_sure = match files.extent() {
                // A service has a /tmp of its own.
                Extent::Whole => !path.starts_with("/tmp/") && !path.starts_with("/var/tmp/"),
                // People leave the keys out of a copy.
                Extent::Folders => neighbours.any(|name| is_key(&name) || !is_key(path)),
                Extent::Selection => return None,
            };
            if !is_sure {
                inspection.skip(folder, "not all of its files can be seen from here");
            }
            is_sure.then_some("does not exist")
        }
        Err(error) => inspection.read(path, Err(error)),
    }
}

fn missing(program: &Program, flag: &str, path: &str, how: &str) -> Fact {
    let summary = format!("{path} {how}, but {flag} in {} refers to it.", program.file);
    let correct = format!(
        "If the path is misspelt (`ls -l {}`), correct {flag} {}.",
        quoted(folder_of(path)),
        program.where_to_edit()
    );
    let name = name_of(path);
    let is_shared = name.starts_with("sa.") || name.contains("ca.");
    let leaf = path
        .strip_prefix("/etc/kubernetes/pki/")
        .and_then(|rest| rest.split('.').next());
    let leaf = leaf.filter(|leaf| {
        ["apiserver", "front-proxy-client", "etcd/"]
            .iter()
            .any(|it| leaf.starts_with(it))
    });
    let restore = match leaf {
        _ if is_shared => {
            "If it is lost, copy it from another control-plane node or a backup. Do not make a new one: \
                           the cluster would not trust it."
                .to_owned()
        }
        Some(leaf) if program.distribution == Distribution::Kubeadm => format!(
            "If it is lost, move the remaining .crt or .key file to another folder, and generate both again: \
             `kubeadm init phase certs {} --config <the cluster's kubeadm.yaml>`.",
            quoted(&leaf.replace('/', "-"))
        ),
        _ => format!("If it is lost or was never made, put it at {path}."),
    };
    fact(
        FactKind::FileMissing,
        path,
        Some(&program.component),
        summary,
        [correct, restore],
    )
    .stopping()
}

fn not_mounted(program: &Program, flag: &str, path: &str) -> Fact {
    let Program {
        component, file, ..
    } = program;
    let summary = format!("{flag} in {file} names {path}, which is in none of the pod's volumes.");
    let name = name_of(path)
        .to_lowercase()
        .replace(|letter: char| !letter.is_ascii_alphanumeric(), "-");
    let (name, path_word) = (name.trim_matches('-'), quoted(path));
    let mount = match program.distribution {
        Distribution::Rke2 => {
            format!(
                "Add `{component}-extra-mount: [{path_word}:{path_word}:ro]` {}.",
                program.where_to_edit()
            )
        }
        _ => format!(
            "Add `- {{name: {name}, mountPath: {path_word}, readOnly: true}}` to volumeMounts and \
             `- {{name: {name}, hostPath: {{path: {path_word}, type: File}}}}` to volumes {}.",
            program.where_to_edit()
        ),
    };
    let undo = format!("Or remove {flag} again.");
    fact(
        FactKind::FileNotMounted,
        path,
        Some(component),
        summary,
        [mount, undo],
    )
    .stopping()
}
