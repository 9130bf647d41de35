//! The running node, broken in ways that only its files and /proc show.

use std::net::{IpAddr, TcpListener};
use std::os::unix::fs::symlink;

use super::*;
use crate::facts::disks;
use crate::proc::Proc;
use crate::processes::Process;
use crate::{Snapshot, Watcher, network};
use klogwatch_model::FactKind::*;
use klogwatch_model::{Liveness, Span};

const KUBELET_SETTINGS: &str = "/var/lib/kubelet/config.yaml";
const KUBELET_LINK: &str = "/etc/systemd/system/multi-user.target.wants/kubelet.service";
const DROP_IN: &str = "/etc/systemd/system/kubelet.service.d/20-own.conf";
const CONTAINERD: &str = "/etc/containerd/config.toml";
const ETCD: &str = "/etc/kubernetes/manifests/etcd.yaml";
const SCHEDULER: &str = "/etc/kubernetes/manifests/kube-scheduler.yaml";
const SWAP: &str = "/swapfile file 32764 0 -2\n";

/// As after a boot at which the kubelet did not start.
fn without_kubelet() -> Node {
    let node = without_pods();
    node.end(KUBELET_PID);
    node
}

fn without_pods() -> Node {
    let node = Node::running();
    for pid in [API_PID, MANAGER_PID, ETCD_PID, SCHEDULER_PID] {
        node.end(pid);
    }
    node
}

fn liveness(inspection: &Inspection, component: &str) -> Option<Liveness> {
    let check = inspection
        .checks
        .iter()
        .find(|check| *check.component == *component);
    check.map(|check| check.liveness)
}

#[track_caller]
fn assert_healthy(node: &Node) {
    assert_eq!(node.inspection().facts, []);
}

#[test]
fn a_healthy_master_has_six_processes_and_nothing_wrong_or_unchecked() {
    let inspection = Node::running().inspection();
    assert_eq!(
        (&inspection.facts[..], &inspection.unchecked[..]),
        (&[][..], &[][..])
    );
    let running = inspection
        .checks
        .iter()
        .filter(|it| it.liveness == Liveness::Running);
    assert_eq!(
        Vec::from_iter(running.map(|check| &*check.component)).join(" "),
        "etcd kube-apiserver kube-controller-manager kube-scheduler kubelet containerd"
    );
    assert_eq!(
        inspection.checks[1].since,
        "2026-12-29T21:45:01.9Z".parse().ok()
    );
}

#[test]
fn a_boot_an_install_and_an_upgrade_make_no_fact() {
    let booting = without_kubelet();
    booting.end(CONTAINERD_PID);
    booting.write("/proc/uptime", "12.5 3.0\n");
    booting.edit("/etc/fstab", "/var/lib/etcd", "/var/lib");
    booting.edit("/etc/fstab", "vdb", "vdc");
    booting.write("/proc/sys/net/ipv4/ip_forward", "0\n");
    assert_healthy(&booting);
    assert_eq!(
        liveness(&booting.inspection(), "kubelet"),
        Some(Liveness::Absent)
    );

    let before_init = without_kubelet();
    fs::remove_dir_all(before_init.path("/etc/kubernetes")).unwrap();
    fs::create_dir_all(before_init.path("/etc/kubernetes/manifests")).unwrap();
    before_init.remove(KUBELET_SETTINGS);
    assert_healthy(&before_init);
    assert_eq!(before_init.inspection().checks, []);

    // A master that joins gets etcd's certificates well before its manifest.
    let joining = Node::running();
    joining.end(ETCD_PID);
    joining.remove(ETCD);
    let just_now = "2026-12-29T21:47:00Z".parse::<Time>().unwrap() - Time::MIN;
    let certificate = fs::File::open(joining.path("/etc/kubernetes/pki/etcd/peer.crt")).unwrap();
    certificate
        .set_modified(std::time::UNIX_EPOCH + just_now.duration())
        .unwrap();
    assert_healthy(&joining);
    assert_eq!(liveness(&joining.inspection(), "etcd"), None);

    let upgrading = Node::running();
    upgrading.edit(APISERVER, ":v1.34.3", ":v1.35.0");
    upgrading.remove(SCHEDULER);
    assert_healthy(&upgrading);
}

#[test]
fn a_copy_without_its_processes_does_not_make_them_absent() {
    let node = Node::running();
    for (pid, _) in [
        CONTAINERD_PID,
        KUBELET_PID,
        API_PID,
        MANAGER_PID,
        ETCD_PID,
        SCHEDULER_PID,
    ] {
        node.end((pid, &[]));
    }
    let inspection = node.inspection();
    assert_eq!((inspection.facts, inspection.checks), (vec![], vec![]));
    assert_eq!(inspection.unchecked[0].0, "/proc");
}

#[test]
fn a_unit_that_is_off_is_fatal_once_its_process_is_gone() {
    let node = Node::running();
    node.remove(KUBELET_LINK);
    let fact = node.fact(
        ProcessAbsent,
        &["after a reboot"],
        "systemctl enable --now kubelet",
    );
    assert!(!fact.is_fatal && !fact.says_why);
    node.end(KUBELET_PID);
    let fact = node.fact(
        ProcessAbsent,
        &["is not running"],
        "systemctl enable --now kubelet",
    );
    assert!(fact.is_fatal && fact.says_why);

    let node = without_kubelet();
    node.end(CONTAINERD_PID);
    symlink(
        "/dev/null",
        node.path("/etc/systemd/system/containerd.service"),
    )
    .unwrap();
    assert!(
        node.fact(ProcessAbsent, &["masked"], "systemctl unmask containerd")
            .is_fatal
    );
}

#[test]
fn other_distributions_units_should_run_too() {
    for (unit, sign, name) in [
        ("k3s", "/var/lib/rancher/k3s/server/tls/x", "k3s-server"),
        ("k0scontroller", "/var/lib/k0s/pki/server.crt", "k0s"),
    ] {
        let node = without_kubelet();
        for folder in ["/etc/kubernetes", "/var/lib/kubelet"] {
            fs::remove_dir_all(node.path(folder)).unwrap();
        }
        node.remove("/etc/systemd/system/etcd.service");
        node.write(sign, "");
        node.write(
            &format!("/etc/systemd/system/{unit}.service"),
            "[Service]\nExecStart=/bin/it server\n",
        );
        node.fact(
            ProcessAbsent,
            &["not enabled"],
            &format!("systemctl enable --now {unit}"),
        );
        node.write(
            "/proc/9/status",
            format!("Name:\t{name}\nState:\tS (sleeping)\n"),
        );
        assert_healthy(&node);
    }
}

#[test]
fn a_frozen_process_is_unhealthy_and_a_zombie_is_absent() {
    let node = Node::running();
    node.edit("/proc/686/stat", ") S ", ") T ");
    assert!(
        node.fact(ProbeFailed, &["etcd (pid 686)"], "kill -CONT 686")
            .is_fatal
    );
    assert_eq!(
        liveness(&node.inspection(), "etcd"),
        Some(Liveness::Unhealthy)
    );
    node.edit("/proc/686/stat", ") T ", ") Z ");
    assert_eq!(liveness(&node.inspection(), "etcd"), Some(Liveness::Absent));
}

#[test]
fn the_daemon_knows_of_an_absence_at_once_and_makes_it_a_fact_when_it_lasts() {
    let node = Node::running();
    let mut watcher = Watcher::new(node.0.path(), Snapshot::default());
    let mut look = |seconds| {
        watcher.look(day("2027-01-01"), Span::seconds(seconds));
        let inspection = watcher.inspection();
        (
            liveness(inspection, "kube-scheduler"),
            inspection.facts.len(),
        )
    };
    assert_eq!(look(0), (Some(Liveness::Running), 0));
    let stat = node.read("/proc/695/stat");
    node.end(SCHEDULER_PID);
    assert_eq!(look(2), (Some(Liveness::Absent), 0));
    assert_eq!(look(22), (Some(Liveness::Absent), 1));
    node.write("/proc/999/stat", stat);
    assert_eq!(look(24), (Some(Liveness::Running), 0));
}

#[test]
fn a_fact_stays_fatal_through_a_crash_loop() {
    let node = without_kubelet();
    node.append("/proc/swaps", SWAP);
    let mut watcher = Watcher::new(node.0.path(), Snapshot::default());
    let mut is_fatal_at = |seconds| {
        watcher.look(day("2027-01-01"), Span::seconds(seconds));
        watcher.inspection().facts[0].is_fatal
    };
    assert!(is_fatal_at(0));
    node.write(
        "/proc/900/stat",
        format!("900 (kubelet) R {}16200 0\n", "0 ".repeat(18)),
    );
    assert!(is_fatal_at(2));
    node.write("/proc/uptime", "300.0 1.0\n");
    assert!(!is_fatal_at(12));
}

#[test]
fn swap_is_a_fact_only_where_this_kubelet_refuses_it() {
    let node = Node::running();
    node.append("/proc/swaps", SWAP);
    assert!(!node.fact(HostUnfit, &["/swapfile"], "swapoff -a").says_why);
    node.end(KUBELET_PID);
    assert!(node.fact(HostUnfit, &["/swapfile"], "swapoff -a").is_fatal);

    for (file, text) in [
        (
            "/etc/default/kubelet",
            "KUBELET_EXTRA_ARGS=\"--v=2 --fail-swap-on=false\"\n",
        ),
        (
            DROP_IN,
            "[Service]\nEnvironment=\"KUBELET_EXTRA_ARGS=--fail-swap-on=false\"\n",
        ),
        ("/proc/383/cmdline", "kubelet\0--fail-swap-on=false\0"),
    ] {
        let node = Node::running();
        node.append("/proc/swaps", SWAP);
        node.write(file, text);
        assert_healthy(&node);
    }
}

#[test]
fn what_keeps_the_kubelet_from_starting_is_fatal() {
    type Fault = fn(&Node);
    let faults: [(Fault, _, &[&str], _); 10] = [
        (
            |node| {
                node.edit(
                    CONTAINERD,
                    "version = 2",
                    "version = 2\ndisabled_plugins = ['cri', 'zfs']",
                )
            },
            SettingsConflict,
            &["disabled_plugins", CONTAINERD],
            "systemctl restart containerd",
        ),
        (
            |node| {
                node.edit(
                    KUBELET_SETTINGS,
                    "containerd/containerd.sock",
                    "crio/crio.sock",
                )
            },
            SettingsConflict,
            &["crio.sock", "/run/containerd/containerd.sock"],
            "unix:///run/containerd/containerd.sock",
        ),
        (
            |node| node.append(KUBELET_SETTINGS, "a: b: c\n"),
            SettingsConflict,
            &["cannot read", "line "],
            KUBELET_SETTINGS,
        ),
        (
            |node| node.remove(KUBELET_SETTINGS),
            FileMissing,
            &["--config", "10-kubeadm.conf"],
            KUBELET_SETTINGS,
        ),
        (
            |node| node.remove("/etc/kubernetes/kubelet.conf"),
            FileMissing,
            &["--kubeconfig"],
            "kubelet.conf",
        ),
        (
            |node| {
                node.append(KUBELET_SETTINGS, "protectKernelDefaults: true\n");
                node.write("/proc/sys/kernel/panic", "0\n");
            },
            HostUnfit,
            &["protectKernelDefaults", "kernel.panic is 0"],
            "sysctl -w kernel.panic=10",
        ),
        (
            |node| {
                node.edit(APISERVER, ":v1.34.3", ":v1.35.0");
                node.append(
                    "/proc/1/mountinfo",
                    "9 1 0:1 / /sys/fs/cgroup/memory rw - cgroup cgroup rw,memory\n",
                );
            },
            HostUnfit,
            &["cgroup v1"],
            "failCgroupV1: false",
        ),
        (
            |node| node.write("/proc/cmdline", "quiet cgroup_disable=memory\n"),
            HostUnfit,
            &["memory cgroup"],
            "cgroup_disable=memory",
        ),
        (
            |node| node.write("/proc/sys/fs/inotify/max_user_instances", "4\n"),
            HostUnfit,
            &["is 4"],
            "max_user_instances=8192",
        ),
        (
            |node| node.edit("/proc/1/mountinfo", "ext4 /dev/vda rw", "ext4 /dev/vda ro"),
            HostUnfit,
            &["/ is mounted read-only"],
            "dmesg",
        ),
    ];
    for (fault, kind, words, first_step) in faults {
        let node = without_kubelet();
        fault(&node);
        let fact = node.fact(kind, words, first_step);
        assert!(
            fact.is_fatal && fact.component.as_deref() == Some("kubelet"),
            "{fact:?}"
        );
    }
}

#[test]
fn a_kubelet_that_looks_elsewhere_for_manifests_starts_no_pod() {
    for (new, words) in [
        (
            "staticPodPath: /etc/kubernetes/manifest",
            "manifest, which is not there",
        ),
        ("", "sets no staticPodPath"),
    ] {
        let node = without_pods();
        node.edit(
            KUBELET_SETTINGS,
            "staticPodPath: /etc/kubernetes/manifests",
            new,
        );
        let first_step = "Set staticPodPath to /etc/kubernetes/manifests";
        assert!(node.fact(SettingsConflict, &[words], first_step).is_fatal);
        assert_eq!(node.inspection().facts.len(), 1);
    }
    let moved = Node::running();
    moved.edit(KUBELET_SETTINGS, "/etc/kubernetes/manifests", "/etc/pods/");
    moved.rename("/etc/kubernetes/manifests", "/etc/pods");
    assert_healthy(&moved);
}

#[test]
fn cgroup_drivers_differ_only_if_the_kubelet_does_not_follow_the_runtime() {
    let node = Node::running();
    node.edit(CONTAINERD, "SystemdCgroup = true", "SystemdCgroup = false");
    node.write("/proc/597/cgroup", "0::/kubepods/burstable/pod5d/9ed0\n");
    assert_healthy(&node);
    node.write(
        "/proc/597/cgroup",
        "0::/system.slice/kubepods-pod5d.slice:cri-containerd:9ed0\n",
    );
    node.fact(
        SettingsConflict,
        &[CONTAINERD, KUBELET_SETTINGS],
        "SystemdCgroup = true",
    );

    let node = without_pods();
    node.edit(
        KUBELET_SETTINGS,
        "cgroupDriver: systemd",
        "cgroupDriver: cgroupfs",
    );
    node.fact(
        SettingsConflict,
        &["uses cgroupfs"],
        "Set cgroupDriver to systemd",
    );
}

#[test]
fn a_runtime_s_unused_settings_are_not_judged() {
    let node = Node::running();
    node.write(CONTAINERD, "disabled_plugins = ['cri']\n");
    let command =
        "[Service]\nExecStart=\nExecStart=/usr/bin/containerd -c /etc/containerd/own.toml\n";
    node.write("/etc/systemd/system/containerd.service.d/own.conf", command);
    assert_healthy(&node);
}

#[test]
fn a_disk_that_is_not_mounted_is_fatal_while_etcd_runs() {
    let node = Node::running();
    node.edit("/proc/1/mountinfo", " /var/lib/etcd ", " /mnt ");
    // The copy lacks the folder, which may be a link to /mnt.
    assert_healthy(&node);
    fs::create_dir(node.path("/var/lib/etcd")).unwrap();
    assert!(
        node.fact(
            VolumeNotMounted,
            &["/dev/vdb", "/var/lib/etcd"],
            "`mount /var/lib/etcd`"
        )
        .is_fatal
    );
    node.edit("/etc/fstab", "etcd ext4 defaults", "etcd ext4 noauto");
    assert_healthy(&node);

    node.write(
        "/etc/systemd/system/var-lib-etcd.mount",
        "[Mount]\nWhat=/dev/vdb\nWhere=/var/lib/etcd\n",
    );
    node.write(
        "/etc/systemd/system/local-fs.target.wants/var-lib-etcd.mount",
        "",
    );
    node.fact(
        VolumeNotMounted,
        &["var-lib-etcd.mount"],
        "`mount /var/lib/etcd`",
    );

    let node = Node::running();
    node.edit(
        ETCD,
        "--data-dir=/var/lib/etcd",
        "--data-dir=/var/lib/restored",
    );
    node.fact(VolumeNotMounted, &["/var/lib/restored"], "hostPath");
}

#[test]
fn settings_that_disagree_name_both_sides() {
    let manager = "/etc/kubernetes/controller-manager.conf";
    for (file, old, new, ended, words, first_step) in [
        (
            SCHEDULER,
            "- --leader-elect",
            "- --secure-port=10260\n    - --leader-elect",
            SCHEDULER_PID,
            "port 10259, but --secure-port is on port 10260",
            "probes' port to 10260",
        ),
        (
            SCHEDULER,
            "--bind-address=127.0.0.1",
            "--bind-address=192.168.56.10",
            SCHEDULER_PID,
            "connects to 127.0.0.1",
            "host to 192.168.56.10",
        ),
        (
            ETCD,
            "http://127.0.0.1:2381",
            "http://127.0.0.1:2382",
            ETCD_PID,
            "--listen-metrics-urls is on port 2382",
            "port 2381",
        ),
        (
            APISERVER,
            "--allow-privileged=true",
            "--anonymous-auth=false",
            API_PID,
            "--anonymous-auth=false",
            "tcpSocket",
        ),
        (
            APISERVER,
            "127.0.0.1:2379",
            "127.0.0.1:2380",
            API_PID,
            "--listen-client-urls",
            "--etcd-servers=https://127.0.0.1:2379",
        ),
        (
            manager,
            ":6443",
            ":8443",
            MANAGER_PID,
            "to 192.168.56.10:8443",
            "https://192.168.56.10:6443",
        ),
        (
            SCHEDULER,
            ":v1.34.3",
            ":v1.35.0",
            SCHEDULER_PID,
            "kube-scheduler 1.35",
            "1.34",
        ),
    ] {
        let node = Node::running();
        node.edit(file, old, new);
        node.end(ended);
        node.fact(SettingsConflict, &[file, words], first_step);
    }
}

#[test]
fn a_balancer_on_the_node_may_have_a_port_of_its_own() {
    let node = Node::running();
    node.edit(
        "/etc/kubernetes/kubelet.conf",
        "192.168.56.10:6443",
        "127.0.0.1:9099",
    );
    assert_healthy(&node);
}

#[test]
fn a_proxy_needs_an_exception_and_its_password_is_not_told() {
    let node = Node::running();
    node.write(
        DROP_IN,
        "[Service]\nEnvironment=HTTPS_PROXY=bo:swordfish@proxy:3128 NO_PROXY=localhost\n",
    );
    node.age();
    let fact = node.fact(
        SettingsConflict,
        &["HTTPS_PROXY", DROP_IN, "192.168.56.10"],
        "NO_PROXY",
    );
    assert!(fact.says_why && !format!("{fact:?}").contains("swordfish"));
    node.edit(DROP_IN, "localhost", "192.168.0.0/16");
    assert_healthy(&node);
}

#[test]
fn the_node_s_name_must_be_its_certificate_s() {
    let node = Node::running();
    node.write("/proc/sys/kernel/hostname", "CP1\n");
    assert_healthy(&node);
    node.write("/proc/sys/kernel/hostname", "master-01\n");
    node.fact(
        CertificateMismatch,
        &["master-01", "node cp1"],
        "hostnamectl set-hostname cp1",
    );
    assert!(!node.inspection().facts[0].is_fatal);
    node.write("/etc/hostname", "master-01\n");
    node.age();
    assert!(node.inspection().facts[0].is_fatal);
    node.write(
        "/etc/default/kubelet",
        "KUBELET_EXTRA_ARGS=--hostname-override=cp1\n",
    );
    assert_healthy(&node);
}

#[test]
fn what_the_host_lacks_for_its_pods_names_no_component() {
    for (file, text, kind, words, first_step) in [
        (
            "/proc/sys/net/ipv4/ip_forward",
            "0\n",
            HostUnfit,
            "ip_forward is 0",
            "ip_forward=1",
        ),
        (
            "/etc/cni/net.d/10-pods.conflist",
            "{\n,",
            SettingsConflict,
            "line 2",
            "Fix line 2",
        ),
        (
            "/proc/sys/fs/file-nr",
            "9990\t0\t10000\n",
            HostUnfit,
            "file handles",
            "fs.file-max=20000",
        ),
        (
            "/proc/meminfo",
            "MemAvailable: 9000 kB\n",
            HostUnfit,
            "memory",
            "ps -eo",
        ),
    ] {
        let node = Node::running();
        node.write(file, text);
        assert_eq!(node.fact(kind, &[words], first_step).component, None);
    }
}

#[test]
fn etcd_s_database_is_held_against_its_quota() {
    let node = Node::running();
    node.write("/var/lib/etcd/member/snap/db", vec![0; 2 << 20]);
    assert_healthy(&node);
    node.edit(
        ETCD,
        "--snapshot-count=10000",
        "--quota-backend-bytes=2097152",
    );
    node.fact(DiskFull, &["2 MiB"], "--quota-backend-bytes=2147483648");
}

#[test]
fn an_address_that_must_be_bound_must_be_the_node_s() {
    let node = Node::running();
    node.write(
        "/proc/net/fib_trie",
        node.read("/proc/net/fib_trie").replace("56.10", "56.11"),
    );
    assert_eq!(kinds(&node.inspection()), [(AddressNotOnNode, "etcd.yaml")]);
    node.write("/proc/sys/net/ipv4/ip_nonlocal_bind", "1\n");
    assert_healthy(&node);
}

#[test]
fn a_package_s_etcd_holds_the_pod_s_port() {
    let node = Node::running();
    node.write("/proc/686/cgroup", "0::/system.slice/etcd.service\n");
    node.write("/proc/686/fd/0", "");
    symlink("socket:[4179]", node.path("/proc/686/fd/3")).unwrap();
    assert!(
        node.fact(
            PortHeld,
            &["etcd (pid 686) listens on port 2381"],
            "Stop etcd"
        )
        .is_fatal
    );
}

#[test]
fn an_open_port_that_answers_no_connection_is_behind_a_firewall() {
    let node = Node::running();
    let row =
        "99: 0100007F:C000 0100007F:094B 02 00000001:00000000 01:00000100 00000003 0 0 4711 2\n";
    node.append("/proc/net/tcp", row);
    let fact = node.fact(HostUnfit, &["etcd listens on port 2379"], "firewall");
    assert_eq!(fact.component.as_deref(), Some("kube-apiserver"));
    // A process that takes no connections fills its queue, with the same effect.
    let listener = "0100007F:094B 00000000:0000 0A 00000000:0000";
    node.edit(
        "/proc/net/tcp",
        &format!("{listener}0000"),
        &format!("{listener}1001"),
    );
    assert_healthy(&node);
}

#[test]
fn the_kernel_s_own_tables_are_understood() {
    let proc = Proc::Live {
        folder: "/proc".into(),
        net: "net",
    };
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let open = network::listeners(&proc).unwrap();
    assert!(
        open.iter()
            .any(|it| it.local == listener.local_addr().unwrap()),
        "{open:?}"
    );
    assert!(
        network::addresses(&proc)
            .unwrap()
            .contains(&IpAddr::from([127, 0, 0, 1]))
    );
    let own = Process::read(&proc, std::process::id()).unwrap();
    assert!(own.started.unwrap() <= proc.uptime().unwrap());
}

#[test]
fn a_disk_is_full_with_no_room_for_etcd_s_next_file_or_with_no_inodes() {
    for (megabytes, free, inodes, is_full) in [
        (50_000, 10, 900, true),
        (50_000, 900, 0, true),
        (50_000, 900, 900, false),
        (50, 40, 900, false),
    ] {
        let mut disk = rustix::fs::statvfs("/").unwrap();
        (disk.f_frsize, disk.f_blocks, disk.f_bavail) = (1 << 20, megabytes, free);
        (disk.f_files, disk.f_favail) = (1000, inodes);
        assert_eq!(
            disks::full(&disk, "/var/lib/etcd", Some("etcd")).is_some(),
            is_full,
            "{free} MB, {inodes} inodes"
        );
    }
}
