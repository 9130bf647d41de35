//! What keeps the kubelet, or another unit, from starting or from finding its pods and its name.

use crate::files::{Extent, folder_of, is_absent};
use crate::inspection::{Describe, Inspection, RefusedFile, conflict, fact, quoted};
use crate::node::Node;
use crate::program::KUBELET;
use crate::services::{Service, Starter};
use crate::units::Setting;
use klogwatch_model::{Fact, FactKind};

pub const STATIC_POD_PATH: [&str; 2] = ["--pod-manifest-path", "staticPodPath"];

pub fn check(node: &Node<'_>, inspection: &mut Inspection) {
    // A copy may have been spoilt by its redaction, so the process must bear this out.
    let refused = node
        .config
        .refused
        .iter()
        .filter(|it| node.processes.is_absent(&it.component));
    inspection.facts.extend(refused.map(does_not_parse));
    for service in &node.config.services {
        inspection.facts.extend(missing_at_start(node, service));
    }
    if let Some(kubelet) = Kubelet::of(node) {
        inspection.facts.extend(resolver(node, &kubelet));
        inspection
            .checked
            .push("the kubelet's start-up checks".to_owned());
    }
}

/// What lets the kubelet run, and keeps it from its work. So these may be fatal while it is there.
pub fn check_work(node: &Node<'_>, inspection: &mut Inspection) {
    if let Some(kubelet) = Kubelet::of(node) {
        inspection.facts.extend(static_pod_path(node, &kubelet));
        inspection.facts.extend(node_name(node, &kubelet));
    }
}

/// A kubelet whose settings are known.
pub struct Kubelet<'a> {
    pub service: &'a Service,
    /// Of the running process, for the files of flags that cannot be seen.
    flags: Vec<(String, String)>,
}

impl<'a> Kubelet<'a> {
    pub fn of(node: &Node<'a>) -> Option<Self> {
        let service = node.config.known(KUBELET)?;
        let running = node.processes.running(KUBELET).zip(node.proc);
        let flags = running.map(|(process, proc)| process.flags(proc));
        Some(Self {
            service,
            flags: flags.unwrap_or_default(),
        })
    }

    /// The first of these names that is set.
    pub fn setting(&self, names: &[&str]) -> Option<Setting> {
        names.iter().find_map(|name| {
            let running = || {
                let (name, value) = self.flags.iter().rfind(|(flag, _)| flag == name)?.clone();
                Some(Setting {
                    name,
                    value,
                    file: self.service.program.file.clone(),
                })
            };
            self.service
                .setting(&[name])
                .or_else(running)
                .filter(|it| !it.value.is_empty())
        })
    }

    pub fn is(&self, names: &[&str], value: &str) -> bool {
        self.setting(names)
            .is_some_and(|setting| setting.value == value)
    }

    /// The file in which to set what is not set yet.
    pub fn config_file(&self) -> String {
        let kind = self.service.setting(&["kind"]);
        kind.map_or_else(|| self.service.program.file.clone(), |kind| kind.file)
    }

    pub fn where_to_edit(&self, file: &str) -> String {
        self.service.program.where_to_edit_in(file)
    }
}

fn does_not_parse(
    RefusedFile {
        component,
        file,
        reason,
    }: &RefusedFile,
) -> Fact {
    let summary = format!("{component} cannot read {file}: {reason}.");
    let advice = [format!(
        "Fix the error in {file} ({reason}), or put back its last good copy."
    )];
    conflict(file, component, summary, advice)
        .titled("A file of settings does not parse")
        .stopping()
}

/// A running program has read these already, and one that is not set up yet lacks them by design.
fn missing_at_start(node: &Node<'_>, service: &Service) -> Option<Fact> {
    let (component, unit) = (service.component(), service.unit()?);
    if !node.processes.is_absent(component) {
        return None;
    }
    let is_whole = node.files.extent() == Extent::Whole;
    let mut required = Vec::from_iter(unit.required.iter().filter(|_| is_whole).cloned());
    if component == KUBELET {
        required.extend(service.setting(&["--config"]));
        let bootstrap = service.value("--bootstrap-kubeconfig");
        if !bootstrap.is_some_and(|path| node.files.has(path)) {
            required.extend(service.setting(&["--kubeconfig"]));
        }
    }
    let Setting { name, value, file } = required
        .into_iter()
        .find(|it| is_missing(node, &it.value))?;
    let summary = format!("{value} does not exist, but {name} in {file} refers to it.");
    let advice = [format!(
        "Put {value} back, from a backup or from its package. If it has moved, correct {name} {}.",
        service.program.where_to_edit_in(&file)
    )];
    let found = fact(
        FactKind::FileMissing,
        &value,
        Some(component),
        summary,
        advice,
    );
    Some(
        found
            .titled("A file that a unit needs is missing")
            .stopping(),
    )
}

/// In a copy, only a folder that holds other files is known to be whole.
fn is_missing(node: &Node<'_>, path: &str) -> bool {
    let folder = folder_of(path);
    let is_file = |path: &String| node.files.entry(path).is_ok_and(|it| !it.is_folder);
    let is_sure = match node.files.extent() {
        Extent::Whole => true,
        Extent::Folders => {
            node.files.link(path).is_none()
                && node.files.paths_ending(folder, "").iter().any(is_file)
        }
        Extent::Selection => false,
    };
    let is_plain = path.starts_with('/') && !path.contains(['%', '$', '*']);
    is_plain && is_sure && node.files.entry(path).is_err_and(|error| is_absent(&error))
}

fn static_pod_path(node: &Node<'_>, kubelet: &Kubelet<'_>) -> Option<Fact> {
    let is_pod = |service: &&Service| matches!(service.starter, Starter::Manifest);
    let pods = Vec::from_iter(node.config.services.iter().filter(is_pod));
    let folder = folder_of(&pods.first()?.program.file);
    let (file, name, wrong) = match kubelet.setting(&STATIC_POD_PATH) {
        Some(Setting { name, value, file }) => {
            if node.files.real_path(&value).trim_end_matches('/') == node.files.real_path(folder) {
                return None;
            }
            let state = if node.files.has(&value) {
                "which holds none of them"
            } else {
                "which is not there"
            };
            let wrong = format!("{name} in {file} is {value}, {state}");
            (file, name, wrong)
        }
        None if kubelet
            .setting(&["--manifest-url", "staticPodURL"])
            .is_some() =>
        {
            return None;
        }
        None => {
            let file = kubelet.config_file();
            let wrong = format!("{file} sets no staticPodPath");
            (file, "staticPodPath".to_owned(), wrong)
        }
    };
    let summary = format!("The control plane's manifests are in {folder}, but {wrong}.");
    let advice = [format!(
        "Set {name} to {folder} {}.",
        kubelet.where_to_edit(&file)
    )];
    let is_latent = pods.iter().all(|pod| node.is_steady(pod.component()));
    let found = Fact {
        is_fatal: pods
            .iter()
            .all(|pod| node.processes.is_absent(pod.component())),
        ..conflict(&file, KUBELET, summary, advice)
    };
    Some(
        found
            .titled("The kubelet does not read the folder of manifests")
            .latent_if(is_latent),
    )
}

fn node_name(node: &Node<'_>, kubelet: &Kubelet<'_>) -> Option<Fact> {
    // An old cloud provider names the node itself.
    if kubelet
        .setting(&["--cloud-provider"])
        .is_some_and(|it| it.value != "external")
    {
        return None;
    }
    let mut kubeconfigs = node.config.kubeconfigs.iter();
    let kubeconfig = kubeconfigs.find(|it| it.component.as_deref() == Some(KUBELET))?;
    let client = kubeconfig.client.as_ref()?;
    let subject = client.leaf()?.subject;
    let certified = subject.strip_prefix("system:node:")?;

    let chosen = kubelet.setting(&["--hostname-override"]);
    let name = match &chosen {
        Some(setting) => setting.value.clone(),
        None => node.proc?.text("sys/kernel/hostname").ok()?,
    };
    let name = name.trim().to_lowercase();
    if name == certified || name.is_empty() || name.contains(['$', '%']) {
        return None;
    }
    let (source, file, advice) = match chosen {
        Some(Setting { file, .. }) => (
            format!("--hostname-override in {file} is {name}"),
            file.clone(),
            vec![format!(
                "Set --hostname-override={certified} {}.",
                kubelet.where_to_edit(&file)
            )],
        ),
        None => (
            format!("The host is named {name}"),
            "/etc/hostname".to_owned(),
            vec![
                format!(
                    "Give the host its name back: `hostnamectl set-hostname {} && systemctl restart kubelet`.",
                    quoted(certified)
                ),
                format!(
                    "To keep the new name, give the kubelet the flag --hostname-override={certified}."
                ),
            ],
        ),
    };
    let summary = format!(
        "{source}, but the kubelet's certificate in {} is for the node {certified}, so the API server refuses it.",
        client.path
    );
    let found = fact(
        FactKind::CertificateMismatch,
        &client.path,
        Some(KUBELET),
        summary,
        advice,
    );
    let found = found
        .titled("The node's name is not the one in the kubelet's certificate")
        .caused_by("node-not-registered");
    // The kubelet takes its name as it starts. One that was set with no file may have come later.
    let is_latent = node.started_before_edit(KUBELET, &file);
    let is_written = node
        .files
        .text(&file)
        .is_ok_and(|text| text.to_lowercase().contains(&name));
    let is_fatal = is_written && !is_latent && node.processes.get(KUBELET).is_some();
    Some(Fact { is_fatal, ..found }.latent_if(is_latent))
}

/// Without this file the kubelet makes no sandbox, not even for a pod on the node's network.
fn resolver(node: &Node<'_>, kubelet: &Kubelet<'_>) -> Option<Fact> {
    let names = ["--resolv-conf", "resolvConf"];
    let (path, source, file) = match kubelet.setting(&names) {
        Some(Setting { name, value, file }) => {
            (value, format!("{name} in {file} refers to it"), file)
        }
        None if kubelet.service.setting(&names).is_some() => return None,
        None => (
            "/etc/resolv.conf".to_owned(),
            "it is the kubelet's resolvConf".to_owned(),
            kubelet.config_file(),
        ),
    };
    // A copy seldom has all of /etc, and systemd-resolved writes its file during the boot.
    let is_sure = folder_of(&path) != "/etc" || node.files.extent() == Extent::Whole;
    if !is_sure || node.is_booting() || !is_missing(node, &path) {
        return None;
    }
    let summary = format!("{path} does not exist, and {source}, so no pod can start.");
    let advice = [
        format!(
            "Put {path} back. If systemd-resolved writes it: `systemctl enable --now systemd-resolved`."
        ),
        format!(
            "Or set resolvConf to a file that exists {}.",
            kubelet.where_to_edit(&file)
        ),
    ];
    Some(
        fact(FactKind::FileMissing, &path, Some(KUBELET), summary, advice)
            .titled("The kubelet's resolv.conf is missing"),
    )
}
