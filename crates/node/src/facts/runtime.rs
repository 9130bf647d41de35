//! Where the kubelet and its container runtime disagree: the socket, the CRI, the cgroup driver.

use super::kubelet::Kubelet;
use super::versions::minor_of;
use crate::files::is_absent;
use crate::inspection::{Describe, Inspection, conflict};
use crate::node::Node;
use crate::program::{API_SERVER, KUBELET};
use crate::services::{Service, socket_path};
use crate::units::Setting;
use klogwatch_model::Fact;

const CONTAINERD: &str = "containerd";
const SYSTEMD: &str = "systemd";
const CGROUPFS: &str = "cgroupfs";
/// From this release on, the kubelet asks the runtime for its driver. containerd answers from 2.0.
const ASKS_FOR_DRIVER: u32 = 31;

pub fn check(node: &Node<'_>, inspection: &mut Inspection) {
    let Some(kubelet) = Kubelet::of(node) else {
        return;
    };
    inspection.facts.extend(wrong_socket(node, &kubelet));
    let mut services = node.config.services.iter();
    if let Some(runtime) = services.find(|it| it.socket().is_some() && it.is_known) {
        inspection.facts.extend(cri_off(node, &kubelet, runtime));
        inspection
            .facts
            .extend(drivers_differ(node, &kubelet, runtime));
        inspection.checked.push(format!(
            "{}'s settings against the kubelet's",
            runtime.component()
        ));
    }
}

fn wrong_socket(node: &Node<'_>, kubelet: &Kubelet<'_>) -> Option<Fact> {
    let Setting { name, value, file } = kubelet.service.runtime_endpoint()?;
    let (wanted, runtimes) = (socket_path(&value), &node.config.runtimes);
    let is_missing = node
        .files
        .entry(wanted)
        .is_err_and(|error| is_absent(&error));
    let is_installed = |it: &Service| it.unit().is_some_and(|unit| unit.file.is_some());
    let mut installed = runtimes
        .iter()
        .chain(&node.config.services)
        .filter(|it| is_installed(it));
    if !node.processes.is_absent(KUBELET)
        || !is_missing
        || installed.any(|it| it.socket() == Some(wanted))
    {
        return None;
    }
    let runtime = runtimes.first()?;
    let socket = runtime.socket()?;
    let summary = format!(
        "{name} in {file} is {value}, but this node's runtime, {}, listens at {socket}.",
        runtime.component()
    );
    let advice = [format!(
        "Set {name} to unix://{socket} {}.",
        kubelet.where_to_edit(&file)
    )];
    let found = conflict(&file, KUBELET, summary, advice);
    Some(
        found
            .titled("The kubelet looks for the runtime at the wrong socket")
            .caused_by("runtime-unavailable")
            .stopping(),
    )
}

fn cri_off(node: &Node<'_>, kubelet: &Kubelet<'_>, runtime: &Service) -> Option<Fact> {
    // Docker's package ships containerd with the CRI off, and a kubelet that names no socket may use Docker.
    if kubelet.service.runtime_endpoint().is_none() && !node.processes.is_absent(KUBELET) {
        return None;
    }
    let Setting { value, file, .. } = runtime.last(|name, value| {
        let is_cri =
            value == "cri" || value.ends_with(".v1.cri") || value.starts_with("io.containerd.cri.");
        name == "disabled_plugins" && is_cri
    })?;
    let summary = format!(
        "disabled_plugins in {file} lists \"{value}\", so containerd does not serve the CRI that the kubelet needs."
    );
    let advice = [format!(
        "Remove \"{value}\" from disabled_plugins in {file}, then run `{}`.",
        runtime.restart()
    )];
    let is_latent = node.is_steady(KUBELET) && node.started_before_edit(CONTAINERD, &file);
    let found = conflict(&file, KUBELET, summary, advice);
    Some(
        found
            .titled("The runtime's CRI is switched off")
            .caused_by("runtime-unavailable")
            .stopping()
            .latent_if(is_latent),
    )
}

fn drivers_differ(node: &Node<'_>, kubelet: &Kubelet<'_>, runtime: &Service) -> Option<Fact> {
    let of_kubelet = kubelet.setting(&["--cgroup-driver", "cgroupDriver"]);
    let wanted = of_kubelet
        .as_ref()
        .map_or(CGROUPFS, |setting| &setting.value);
    let kubelet_file = of_kubelet
        .as_ref()
        .map_or_else(|| kubelet.config_file(), |it| it.file.clone());
    let of_runtime = Driver::of(runtime)?;
    if of_runtime.name == wanted {
        return None;
    }
    let is_seen = match pods_show_conflict(node) {
        Some(true) => true,
        // With the other pairing no pod starts, so pods that run are older than the conflict, or there is none.
        Some(false) => return None,
        None if may_follow_runtime(node, runtime) => return None,
        None => false,
    };
    let (component, file) = (runtime.component(), &of_runtime.file);
    let summary = format!(
        "{component} uses the cgroup driver {} ({} in {file}), but the kubelet uses {wanted} (cgroupDriver in {kubelet_file}).",
        of_runtime.name, of_runtime.words
    );
    // systemd's is the one that Kubernetes recommends.
    let repair = if wanted == SYSTEMD {
        format!(
            "Set {} in {file}, then run `{} && systemctl restart kubelet`.",
            of_runtime.repair,
            runtime.restart()
        )
    } else {
        format!(
            "Set cgroupDriver to systemd {}.",
            kubelet.where_to_edit(&kubelet_file)
        )
    };
    let path = if wanted == SYSTEMD {
        file
    } else {
        &kubelet_file
    };
    // Under cgroup v1, systemd leaves such pods alone.
    let is_latent = is_seen && super::host::has_cgroup_v1(node);
    let found = conflict(path, component, summary, [repair]);
    Some(
        found
            .titled("The kubelet and the runtime use different cgroup drivers")
            .caused_by("sandbox-churn")
            .latent_if(is_latent),
    )
}

/// A runtime's cgroup driver.
struct Driver {
    name: String,
    file: String,
    /// How its settings say so.
    words: String,
    /// The setting that chooses systemd's.
    repair: &'static str,
}

impl Driver {
    fn of(runtime: &Service) -> Option<Self> {
        if runtime.component() != CONTAINERD {
            let Setting { value, file, .. } =
                runtime.setting(&["--cgroup-manager", "crio.runtime.cgroup_manager"])?;
            let words = format!("cgroup_manager = \"{value}\"");
            return Some(Self {
                name: value,
                file,
                words,
                repair: "cgroup_manager = \"systemd\"",
            });
        }
        let default = runtime.last(|name, _| name.ends_with(".default_runtime_name"));
        let ending = format!(
            ".runtimes.{}.options.SystemdCgroup",
            default.as_ref().map_or("runc", |it| &it.value)
        );
        let chosen = runtime.last(|name, value| {
            name.ends_with(&ending) || (name.ends_with(".systemd_cgroup") && value == "true")
        });
        let (is_systemd, file, words) = match chosen {
            Some(Setting { value, file, .. }) => {
                (value == "true", file, format!("SystemdCgroup = {value}"))
            }
            // It may be set in a file that was not read.
            None if runtime.setting(&["imports", "--config"]).is_some() => return None,
            None => (
                false,
                runtime.setting(&["version", "disabled_plugins"])?.file,
                "no SystemdCgroup".to_owned(),
            ),
        };
        let name = if is_systemd { SYSTEMD } else { CGROUPFS }.to_owned();
        Some(Self {
            name,
            file,
            words,
            repair: "SystemdCgroup = true among runc's options",
        })
    }
}

/// A runtime with cgroupfs takes the kubelet's `slice:prefix:id` for the name of a folder. None if no pod runs.
fn pods_show_conflict(node: &Node<'_>) -> Option<bool> {
    let proc = node.proc?;
    let pods = node
        .config
        .services
        .iter()
        .filter(|service| service.unit().is_none());
    let running = pods.filter_map(|pod| node.processes.running(pod.component()));
    let cgroups = running
        .map(|process| process.cgroup(proc))
        .filter(|it| it.contains("kubepods"));
    cgroups.map(|cgroup| cgroup.contains(".slice:")).max()
}

/// Only where pods are known not to run is the conflict worth a word even then.
fn may_follow_runtime(node: &Node<'_>, runtime: &Service) -> bool {
    let minor = node.config.service(API_SERVER).and_then(minor_of);
    let asks = minor.is_none_or(|minor| minor >= ASKS_FOR_DRIVER);
    let surely_answers = runtime.component() != CONTAINERD || runtime.value("version") == Some("3");
    let is_down = node.is_steady(KUBELET) && node.processes.is_absent(API_SERVER);
    asks && (surely_answers || !is_down)
}
