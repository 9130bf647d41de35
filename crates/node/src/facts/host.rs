//! What the kubelet refuses in its host, and what the host has run out of.

use super::kubelet::Kubelet;
use super::versions::minor_of;
use crate::inspection::{Describe, Inspection, fact};
use crate::node::Node;
use crate::proc::Proc;
use crate::program::{API_SERVER, KUBELET};
use klogwatch_model::{Fact, FactKind};

/// The release whose kubelet refuses cgroup v1 by default.
const REFUSES_CGROUP_V1: u32 = 35;
const CONTROLLERS: [&str; 4] = ["cpu", "cpuset", "memory", "pids"];
/// The kubelet sets these itself, unless it is told to protect the kernel's defaults.
const KERNEL_SETTINGS: [(&str, i64); 6] = [
    ("vm.overcommit_memory", 1),
    ("vm.panic_on_oom", 0),
    ("kernel.panic", 10),
    ("kernel.panic_on_oops", 1),
    ("kernel.keys.root_maxkeys", 1_000_000),
    ("kernel.keys.root_maxbytes", 25_000_000),
];
/// Each with the least that a master can start with, and a usual value. The kernel's defaults are far above the least.
const INOTIFY_LIMITS: [(&str, i64, i64); 2] = [
    ("fs.inotify.max_user_instances", 32, 8192),
    ("fs.inotify.max_user_watches", 1024, 524_288),
];
/// The kubelet's own threshold for evicting pods.
const MIN_MEMORY_KIB: i64 = 100 << 10;

pub fn check(node: &Node<'_>, inspection: &mut Inspection) {
    let Some(proc) = node.proc else {
        return;
    };
    if let Some(kubelet) = Kubelet::of(node) {
        let mut refused = Vec::from_iter(swap(proc, &kubelet, inspection));
        refused.extend(cgroup_v1(node, &kubelet));
        refused.extend(controller_off(proc));
        refused.extend(kernel_settings(proc, &kubelet));
        refused.extend(inotify(proc));
        // It checks these only as it starts.
        let is_latent = node.is_steady(KUBELET);
        inspection.facts.extend(
            refused
                .into_iter()
                .map(|it| it.stopping().latent_if(is_latent)),
        );
    }
    let exhausted = [
        memory(proc),
        file_handles(proc),
        threads(proc),
        connections(proc),
    ];
    inspection.facts.extend(
        exhausted
            .into_iter()
            .flatten()
            .map(|it| it.caused_by("resource-exhausted")),
    );
    inspection
        .checked
        .push("the host's memory and limits".to_owned());
}

pub fn has_cgroup_v1(node: &Node<'_>) -> bool {
    let mut mounts = node.machine.mounts.iter().flatten();
    mounts.any(|mount| mount.kind == "cgroup" && mount.folder.starts_with("/sys/fs/cgroup/memory"))
}

pub fn sysctl(proc: &Proc<'_>, name: &str) -> Option<i64> {
    proc.number(&sysctl_file(name))
}

pub fn sysctl_file(name: &str) -> String {
    format!("sys/{}", name.replace('.', "/"))
}

pub fn set_sysctl(assignments: &str) -> String {
    format!(
        "Run `sysctl -w {assignments}`, and put the same in a file in /etc/sysctl.d so that it survives a reboot."
    )
}

fn of_kubelet(path: &str, title: &str, summary: String, advice: Vec<String>) -> Fact {
    fact(FactKind::HostUnfit, path, Some(KUBELET), summary, advice).titled(title)
}

fn swap(proc: &Proc<'_>, kubelet: &Kubelet<'_>, inspection: &mut Inspection) -> Option<Fact> {
    if kubelet.is(&["--fail-swap-on", "failSwapOn"], "false") {
        return None;
    }
    let table = inspection.read("/proc/swaps", proc.text("swaps"))?;
    let device = table.lines().nth(1)?.split_whitespace().next()?;
    let file = kubelet.config_file();
    let summary = format!(
        "The node has swap on {device}, and the kubelet does not start with swap unless {file} sets failSwapOn: false."
    );
    let advice = vec![
        format!(
            "Turn swap off: `swapoff -a`. Remove {device} from /etc/fstab, or mask the unit that turns it on, so that it stays off."
        ),
        format!(
            "To keep swap, set failSwapOn: false {}.",
            kubelet.where_to_edit(&file)
        ),
    ];
    Some(of_kubelet(
        "/proc/swaps",
        "Swap is on, and the kubelet refuses it",
        summary,
        advice,
    ))
}

fn cgroup_v1(node: &Node<'_>, kubelet: &Kubelet<'_>) -> Option<Fact> {
    let is_refused = match kubelet.setting(&["--fail-cgroupv1", "failCgroupV1"]) {
        Some(setting) => setting.value == "true",
        // No file gives the kubelet's own release. It may be older than the API server's, but then it runs.
        None => {
            node.processes.is_absent(KUBELET)
                && minor_of(node.config.service(API_SERVER)?)? >= REFUSES_CGROUP_V1
        }
    };
    if !is_refused || !has_cgroup_v1(node) {
        return None;
    }
    let file = kubelet.config_file();
    let summary = format!(
        "The node has cgroup v1 at /sys/fs/cgroup, which the kubelet refuses unless {file} sets failCgroupV1: false."
    );
    let advice = vec![
        format!(
            "For now, set failCgroupV1: false {}.",
            kubelet.where_to_edit(&file)
        ),
        "Then move to cgroup v2: boot with systemd.unified_cgroup_hierarchy=1.".to_owned(),
    ];
    Some(of_kubelet(
        "/proc/1/mountinfo",
        "The kubelet refuses cgroup v1",
        summary,
        advice,
    ))
}

fn controller_off(proc: &Proc<'_>) -> Option<Fact> {
    let command_line = proc.text("cmdline").unwrap_or_default();
    let lists = |option: &str, name: &str| {
        let mut values = command_line
            .split_whitespace()
            .filter_map(|word| word.strip_prefix(option));
        values.any(|value| value.split(',').any(|it| it == name))
    };
    let table = proc.text("cgroups").unwrap_or_default();
    let is_off = |name: &&str| match table
        .lines()
        .find(|row| row.split('\t').next() == Some(name))
    {
        Some(row) => row.ends_with("\t0"),
        None => lists("cgroup_disable=", name) && !lists("cgroup_enable=", name),
    };
    let name = CONTROLLERS.into_iter().find(is_off)?;
    let summary = format!(
        "The kernel was booted with its {name} cgroup switched off, and the kubelet needs it."
    );
    let advice = vec![format!(
        "Take cgroup_disable={name} off the kernel's command line, or on a Raspberry Pi add cgroup_enable={name}. Then reboot."
    )];
    Some(of_kubelet(
        "/proc/cmdline",
        "A cgroup controller is switched off",
        summary,
        advice,
    ))
}

fn kernel_settings(proc: &Proc<'_>, kubelet: &Kubelet<'_>) -> Option<Fact> {
    let protects = kubelet.setting(&["--protect-kernel-defaults", "protectKernelDefaults"]);
    let protects = protects.filter(|setting| setting.value == "true")?;
    let (mut found, mut wanted) = (Vec::new(), Vec::new());
    for (name, value) in KERNEL_SETTINGS {
        if let Some(actual) = sysctl(proc, name).filter(|&actual| actual != value) {
            found.push((name, format!("{name} is {actual}, not {value}")));
            wanted.push(format!("{name}={value}"));
        }
    }
    let path = format!("/proc/{}", sysctl_file(found.first()?.0));
    let found = Vec::from_iter(found.into_iter().map(|(_, words)| words)).join("; ");
    let summary = format!(
        "{} in {} forbids the kubelet to change the kernel's settings, and {found}.",
        protects.name, protects.file
    );
    Some(of_kubelet(
        &path,
        "The kubelet refuses the kernel's settings",
        summary,
        vec![set_sysctl(&wanted.join(" "))],
    ))
}

fn inotify(proc: &Proc<'_>) -> Option<Fact> {
    INOTIFY_LIMITS.into_iter().find_map(|(name, least, usual)| {
        let limit = sysctl(proc, name).filter(|&limit| limit < least)?;
        let summary = format!(
            "{name} is {limit}, too few for the kubelet and the control plane to watch their files."
        );
        let path = format!("/proc/{}", sysctl_file(name));
        let found = of_kubelet(
            &path,
            "The limit on watching files is too low",
            summary,
            vec![set_sysctl(&format!("{name}={usual}"))],
        );
        Some(found.caused_by("resource-exhausted"))
    })
}

fn memory(proc: &Proc<'_>) -> Option<Fact> {
    let kibibytes = |row: String| {
        row.strip_prefix("MemAvailable:")?
            .split_whitespace()
            .next()?
            .parse()
            .ok()
    };
    let available: i64 = proc.rows("meminfo").ok()?.find_map(kibibytes)?;
    (available < MIN_MEMORY_KIB).then(|| {
        let summary = "The node has less than 100 MiB of memory available.".to_owned();
        let advice =
            "Stop or limit what takes it, or add memory: `ps -eo rss,pid,comm --sort=-rss | head`."
                .to_owned();
        fact(
            FactKind::HostUnfit,
            "/proc/meminfo",
            None,
            summary,
            [advice],
        )
        .titled("The node is out of memory")
    })
}

fn file_handles(proc: &Proc<'_>) -> Option<Fact> {
    let counts = proc.text("sys/fs/file-nr").ok()?;
    let mut counts = counts.split_whitespace().map(|count| count.parse().ok());
    used_up(
        "file handles",
        "fs.file-max",
        counts.next()??,
        counts.nth(1)??,
    )
}

fn threads(proc: &Proc<'_>) -> Option<Fact> {
    let load = proc.text("loadavg").ok()?;
    let used = load.split_once('/')?.1.split(' ').next()?.parse().ok()?;
    let mut limits = ["kernel.pid_max", "kernel.threads-max"].into_iter();
    limits.find_map(|name| used_up("processes and threads", name, used, sysctl(proc, name)?))
}

fn connections(proc: &Proc<'_>) -> Option<Fact> {
    let name = "net.netfilter.nf_conntrack_max";
    used_up(
        "tracked connections",
        name,
        sysctl(proc, "net.netfilter.nf_conntrack_count")?,
        sysctl(proc, name)?,
    )
}

/// Its words hold no figure that moves, so it stays the same fact.
fn used_up(what: &str, name: &str, used: i64, limit: i64) -> Option<Fact> {
    (limit > 0 && used >= limit - limit / 50).then(|| {
        let summary = format!("The node has used up its {what}: {name} is {limit}.");
        let advice = [
            set_sysctl(&format!("{name}={}", limit.saturating_mul(2))),
            "Then find what uses so many.".to_owned(),
        ];
        let path = format!("/proc/{}", sysctl_file(name));
        fact(FactKind::HostUnfit, &path, None, summary, advice)
            .titled(&format!("The node is out of {what}"))
    })
}
