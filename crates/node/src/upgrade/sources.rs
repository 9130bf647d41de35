//! Gathers the flags and settings that each component is given, file by file.

use klogwatch_model::Distribution;

use crate::config::NodeConfig;
use crate::files::{Files, name_of};
use crate::inspection::Inspection;
use crate::program::{
    API_SERVER, CONTROL_PLANE, CONTROLLER_MANAGER, ETCD, KUBELET, Program, ResolvedPath, SCHEDULER,
};
use crate::yaml;

type Settings = Vec<(String, String)>;

/// The flags that name a file with an `apiVersion`.
const FILE_FLAGS: [&str; 9] = [
    "--config",
    "--admission-control-config-file",
    "--audit-policy-file",
    "--authentication-config",
    "--authorization-config",
    "--egress-selector-config-file",
    "--encryption-provider-config",
    "--image-credential-provider-config",
    "--tracing-config-file",
];

/// The settings under which k3s, RKE2 and k0s take flags for the components that they run.
const PASSED_ON: [(&str, &str); 7] = [
    ("kube-apiserver-arg", API_SERVER),
    ("kube-controller-manager-arg", CONTROLLER_MANAGER),
    ("kube-scheduler-arg", SCHEDULER),
    ("kubelet-arg", KUBELET),
    ("spec.api.extraArgs", API_SERVER),
    ("spec.controllerManager.extraArgs", CONTROLLER_MANAGER),
    ("spec.scheduler.extraArgs", SCHEDULER),
];

/// What one file gives one component.
pub struct Source {
    pub component: &'static str,
    pub file: String,
    /// Flags have two dashes.
    pub settings: Settings,
    /// What reads the file, or names it.
    pub program: Program,
}

impl Source {
    pub fn is_manifest(&self) -> bool {
        self.program.container.is_some() && self.program.file == self.file
    }
}

pub fn all(files: &dyn Files, config: &NodeConfig, inspection: &mut Inspection) -> Vec<Source> {
    let mut sources = Vec::new();
    for program in &config.programs {
        // etcd only warns of a variable that it does not know. Its flags are read from its unit below.
        if program.component != ETCD || program.container.is_some() {
            sources.extend(of_file(program, &program.file, program.settings.clone()));
        }
    }
    // A unit may also take flags from files that are in no usual place.
    for service in &config.services {
        let flags = service.unit().map_or(&[][..], |unit| &unit.flags);
        for of_one_file in flags.chunk_by(|a, b| a.file == b.file) {
            let settings = of_one_file
                .iter()
                .map(|it| (it.name.clone(), it.value.clone()));
            sources.extend(of_file(
                &service.program,
                &of_one_file[0].file,
                settings.collect(),
            ));
        }
    }
    let named = Vec::from_iter(
        sources
            .iter()
            .flat_map(|it| named_files(files, it, inspection)),
    );
    sources.extend(named);
    sources
}

fn of_file(program: &Program, file: &str, settings: Settings) -> Vec<Source> {
    let source = |component, settings| Source {
        component,
        file: file.to_owned(),
        settings,
        program: program.clone(),
    };
    // Their upgrades write these manifests anew, with flags of their own choice.
    let is_generated = match program.distribution {
        Distribution::OpenShift => true,
        Distribution::Rke2 => program.container.is_some(),
        _ => false,
    };
    if is_generated {
        return Vec::new();
    }
    // MicroK8s has a file of flags for each component, named after it.
    let owner = match program.distribution {
        Distribution::MicroK8s => name_of(file),
        _ => &program.component,
    };
    let mut components = CONTROL_PLANE.into_iter().chain([KUBELET]);
    if let Some(component) = components.find(|it| *it == owner) {
        return vec![source(component, own_settings(component, settings))];
    }
    if !matches!(owner, "k3s" | "rke2" | "k0s") {
        return Vec::new();
    }
    let mut sources = Vec::new();
    for component in [API_SERVER, CONTROLLER_MANAGER, SCHEDULER, KUBELET] {
        let keys = PASSED_ON.iter().filter(|(_, of)| *of == component);
        let flags = keys.flat_map(|(key, _)| settings.iter().filter_map(|it| passed_on(key, it)));
        sources.push(source(component, flags.collect()));
    }
    sources
}

/// Without the flags of a program that only starts the component, such as `go-runner` or `docker run`.
fn own_settings(component: &str, mut settings: Settings) -> Settings {
    let is_command = |name: &str| name == "command";
    let is_component = |(name, value): &(String, String)| {
        // After a flag that takes no value, the component's path looks like that flag's value.
        name_of(value) == component && (is_command(name) || value.contains("bin/"))
    };
    let first = settings.iter().position(|(name, _)| is_command(name));
    if let Some(first) = first
        && let Some(wrapper_words) = settings[first..].iter().position(is_component)
    {
        settings.drain(first..=first + wrapper_words);
    }
    if component == ETCD {
        // It takes one dash for two.
        for (name, _) in &mut settings {
            if name.starts_with('-') && !name.starts_with("--") {
                name.insert(0, '-');
            }
        }
    }
    settings
}

/// Reads `KEY.name: value`, `KEY: name=value` and `--KEY=name=value`.
fn passed_on(key: &str, (name, value): &(String, String)) -> Option<(String, String)> {
    let rest = name.trim_start_matches('-').strip_prefix(key)?;
    let (flag, value) = match rest.strip_prefix('.') {
        Some(flag) => (flag, value.as_str()),
        None if matches!(rest, "" | "+") => value.split_once('=').unwrap_or((value, "true")),
        None => return None,
    };
    // k3s adds to its own value of a flag that ends in a plus or a minus.
    let flag = flag.trim_matches(['-', '+']);
    Some((format!("--{flag}"), value.to_owned()))
}

fn named_files(files: &dyn Files, source: &Source, inspection: &mut Inspection) -> Vec<Source> {
    let mut paths = Vec::new();
    for (name, value) in &source.settings {
        let ResolvedPath::Node(path) = source.program.place(value) else {
            continue;
        };
        if name == "--config-dir" {
            paths.extend(files.paths_ending(&path, ".conf"));
        } else if FILE_FLAGS.contains(&name.as_str()) && files.has(&path) {
            paths.push(path);
        }
    }
    let mut sources = Vec::new();
    for file in paths {
        let Some(text) = inspection.read(&file, files.text(&file)) else {
            continue;
        };
        match yaml::parse(&text) {
            Ok(tree) => {
                let mut settings = Vec::new();
                yaml::flatten("", &tree, &mut settings);
                sources.push(Source {
                    component: source.component,
                    file,
                    settings,
                    program: source.program.clone(),
                });
            }
            // The parser's own words may quote the file, and this one may hold keys.
            Err(_) => inspection.skip(&file, "it does not parse as YAML"),
        }
    }
    sources
}
