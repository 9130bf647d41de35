//! What the pods' network needs of the node. The control plane's own pods run without it, so these name no component.

use serde_json::Value;

use super::host::{set_sysctl, sysctl, sysctl_file};
use crate::files::Extent;
use crate::inspection::{Describe, Inspection, fact};
use crate::node::Node;
use crate::program::KUBELET;
use crate::yaml::items;
use klogwatch_model::{Fact, FactKind, Span};

const SETTINGS: &str = "/etc/cni/net.d";
const EXTENSIONS: [&str; 3] = [".conf", ".conflist", ".json"];
const FORWARDING: &str = "net.ipv4.ip_forward";
const BRIDGE_FILTER: &str = "net.bridge.bridge-nf-call-iptables";
/// A network's own pod copies its programs and sets the kernel up after it has written its file.
const SETUP_TIME: Span = Span::minutes(3);

/// A node with no such file is one whose network has not been installed yet.
pub fn check(node: &Node<'_>, inspection: &mut Inspection) {
    if node.config.service(KUBELET).is_none() {
        return;
    }
    let names = inspection
        .read(SETTINGS, node.files.list(SETTINGS))
        .unwrap_or_default();
    // The runtime takes the first.
    let Some(name) = names
        .iter()
        .find(|name| EXTENSIONS.iter().any(|it| name.ends_with(it)))
    else {
        return;
    };
    let file = format!("{SETTINGS}/{name}");
    let Some(text) = inspection.read(&file, node.files.text(&file)) else {
        return;
    };
    inspection
        .checked
        .push(format!("the pods' network in {file}"));
    let mut found = Vec::new();
    match serde_json::from_str::<Value>(&text) {
        Err(error) => found.push(does_not_parse(&file, error.line())),
        Ok(_) if node.is_booting() || node.is_newer_than(&file, SETUP_TIME) => {}
        Ok(network) => {
            let plugins = items(&network["plugins"]).iter().chain([&network]);
            let plugins = Vec::from_iter(plugins.filter_map(|plugin| plugin["type"].as_str()));
            found.extend(
                plugins
                    .iter()
                    .find_map(|plugin| missing_plugin(node, &file, plugin)),
            );
            found.extend(forwarding(node, &file));
            found.extend(
                plugins
                    .contains(&"flannel")
                    .then(|| bridge_filter(node, &file))
                    .flatten(),
            );
        }
    }
    inspection.facts.extend(
        found
            .into_iter()
            .map(|fact| fact.caused_by("cni-not-ready")),
    );
}

fn does_not_parse(file: &str, line: usize) -> Fact {
    let summary =
        format!("{file}, which sets up the pods' network, is not valid JSON at line {line}.");
    let advice = [format!(
        "Fix line {line} of {file}, or restart the network plugin's pod, which writes it."
    )];
    fact(FactKind::SettingsConflict, file, None, summary, advice)
        .titled("The CNI's settings do not parse")
}

fn missing_plugin(node: &Node<'_>, file: &str, plugin: &str) -> Option<Fact> {
    let containerd = node
        .config
        .known("containerd")
        .filter(|_| node.files.extent() == Extent::Whole)?;
    let settings = containerd.program.settings.iter();
    let chosen = settings
        .filter(|(name, _)| name.ends_with(".cni.bin_dir") || name.ends_with(".cni.bin_dirs"));
    let mut folders = Vec::from_iter(
        chosen
            .map(|(_, folder)| folder.as_str())
            .filter(|it| !it.is_empty()),
    );
    // The default differs between builds.
    if folders.is_empty() {
        folders.extend(["/opt/cni/bin", "/usr/lib/cni", "/usr/libexec/cni"]);
    }
    if folders
        .iter()
        .any(|folder| node.files.has(&format!("{folder}/{plugin}")))
    {
        return None;
    }
    let path = format!("{}/{plugin}", folders[0]);
    let summary = format!("{path} does not exist, and {file} names that plugin.");
    let advice = [format!(
        "Install the plugin at {path}, or set containerd's bin_dir to the folder that has it."
    )];
    Some(
        fact(FactKind::FileMissing, &path, None, summary, advice).titled("A CNI plugin is missing"),
    )
}

fn forwarding(node: &Node<'_>, file: &str) -> Option<Fact> {
    let proc = node.proc?;
    // A cluster may have only IPv6.
    let is_off =
        sysctl(proc, FORWARDING)? == 0 && sysctl(proc, "net.ipv6.conf.all.forwarding") != Some(1);
    is_off.then(|| {
        let summary = format!("{FORWARDING} is 0, so the pods of the network in {file} reach nothing beyond this node.");
        let path = format!("/proc/{}", sysctl_file(FORWARDING));
        fact(FactKind::HostUnfit, &path, None, summary, [set_sysctl(&format!("{FORWARDING}=1"))]).titled("IP forwarding is off")
    })
}

fn bridge_filter(node: &Node<'_>, file: &str) -> Option<Fact> {
    let proc = node.proc?;
    let (state, advice) = match sysctl(proc, BRIDGE_FILTER) {
        Some(0) => (format!("{BRIDGE_FILTER} is 0"), set_sysctl(&format!("{BRIDGE_FILTER}=1"))),
        // A copy may simply lack the file.
        None if proc.is_live() => (
            "the module br_netfilter is not loaded".to_owned(),
            "Run `modprobe br_netfilter`, and name it in a file in /etc/modules-load.d so that it survives a reboot.".to_owned(),
        ),
        _ => return None,
    };
    let summary = format!(
        "{file} uses flannel, which needs the kernel to filter bridged packets, and {state}."
    );
    let path = format!("/proc/{}", sysctl_file(BRIDGE_FILTER));
    Some(
        fact(FactKind::HostUnfit, &path, None, summary, [advice])
            .titled("Bridged packets are not filtered"),
    )
}
