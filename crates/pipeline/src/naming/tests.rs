use std::path::Path;

use klogwatch_parsers::Decoder;

use super::*;
use klogwatch_source::log_name;

const KLOG: &str = "E0307 09:15:02.004211       1 ";

fn origins_with(path: &str, text: &str, change: impl FnOnce(&mut Log)) -> Vec<Arc<Origin>> {
    let (mut naming, mut origins) = (
        Naming::new(log_name(Path::new(path)), &Catalogue::built_in()),
        Vec::new(),
    );
    naming.change(change);
    naming.look_at(text.as_bytes());
    let (mut decoder, mut keep) = (Decoder::default(), |event: &Event<'_>| {
        origins.push(Arc::clone(naming.origin(event)))
    });
    decoder.feed(text.as_bytes(), &mut keep);
    decoder.finish(&mut keep);
    origins
}

fn first(path: &str, text: &str) -> Arc<Origin> {
    origins_with(path, text, |_| {}).remove(0)
}

fn syslog(writers: &[&str]) -> String {
    writers
        .iter()
        .map(|writer| format!("Mar 07 09:15:02 {writer}: text\n"))
        .collect()
}

#[test]
fn the_text_names_a_log_whose_name_does_not() {
    for (text, component) in [
        (
            format!("{KLOG}reflector.go:1] failed\n{KLOG}pod_workers.go:9] failed"),
            "kubelet",
        ),
        (
            format!("{KLOG}options.go:1] external host was not specified, using 10.0.0.1"),
            "kube-apiserver",
        ),
        (
            "Error: unknown flag: --x\nUsage:\n  kube-scheduler [flags]".into(),
            "kube-scheduler",
        ),
        (
            r#"{"level":"warn","caller":"etcdserver/util.go:1","msg":"slow"}"#.into(),
            "etcd",
        ),
        (
            "2026-03-07 09:15:02.004211 W | wal: slow sync".into(),
            "etcd",
        ),
        (
            format!(
                "{KLOG}kubelet.go:1] a\n{KLOG}kubelet.go:1] b\nINFO[0001] Starting k3s v1.30.1"
            ),
            "k3s",
        ),
        (
            "INFO[0001] Starting k3s agent v1.30.1\nINFO[0002] Running kubelet --v=2".into(),
            "k3s-agent",
        ),
        ("INFO[0001] Starting rke2 v1.30.1+rke2r1".into(), "rke2"),
        (
            format!("$ kubectl -n kube-system logs etcd-cp1\n{KLOG}a.go:1] failed"),
            "etcd",
        ),
        ("---\nNGINX Ingress controller\n---".into(), "ingress-nginx"),
        ("$ kubectl logs billing-x7k2p\nfailed".into(), "billing"),
    ] {
        for path in [
            "input.log",
            "out.txt",
            "journal.log.gz",
            "stdin",
            "logs (2).txt",
            "ticket-4711.txt",
        ] {
            assert_eq!(
                first(path, &text).process.program_name(),
                Some(component),
                "{path}: {text}"
            );
        }
    }
}

fn followed(path: &str, text: &str) -> Arc<Origin> {
    origins_with(path, text, |log| log.own_node = Some(OwnNode::named("cp1"))).remove(0)
}

#[test]
fn a_followed_log_s_name_gives_way_to_a_banner_and_not_to_a_stray_line_or_an_add_on() {
    let stray = format!("{KLOG}a.go:1] a\n{KLOG}a.go:1] b\n{KLOG}prober.go:1] c");
    let banner = format!("{KLOG}server.go:1] \"Kubelet version\"\n{stray}");
    for (path, text, program) in [
        ("billing.log", &*stray, "billing"),
        ("dns.log", "CoreDNS-1.11.1", "dns"),
        ("worker3.log", &banner, "kubelet"),
        ("k3s.log", &banner, "k3s"),
    ] {
        let origin = followed(path, text);
        assert_eq!(origin.process.program_name(), Some(program));
        assert_eq!(origin.key, Hash::of(program));
    }
}

#[test]
fn one_stray_line_among_many_names_nothing() {
    let text = format!("{KLOG}a.go:1] a\n").repeat(40) + KLOG + "prober.go:1] c";
    for path in ["stdin", "shop-operator.log"] {
        assert_eq!(first(path, &text).process.program_name(), None, "{path}");
    }
}

#[test]
fn a_file_s_name_is_the_component_and_only_a_known_one_is_the_program() {
    for (path, component, program) in [
        ("ticket-4711.txt", "ticket-4711", None),
        ("coredns.log", "coredns", Some("coredns")),
        (
            "kube-apiserver-cp1.log",
            "kube-apiserver-cp1",
            Some("kube-apiserver"),
        ),
        ("shop_web-0_5f2c/app/0.log", "app", Some("app")),
    ] {
        let origin = first(path, "text");
        assert_eq!(&*origin.process.component, component);
        assert_eq!(origin.process.program_name(), program);
    }
    let tagged = first("ticket-4711.txt", &syslog(&["cp1 billing[7]"]));
    assert_eq!(tagged.process.program_name(), Some("billing"));
}

#[test]
fn a_paste_of_two_programs_gives_each_its_lines() {
    let text = format!(
        "garbagecollector.go:9] failed\n{KLOG}server.go:1] Starting Kubernetes Scheduler\n{KLOG}a.go:1] failed"
    );
    let origins = origins_with("stdin", &text, |_| {});
    let names: Vec<_> = origins.iter().map(|it| &*it.component.name).collect();
    assert_eq!(
        names,
        [
            "kube-controller-manager",
            "kube-scheduler",
            "kube-scheduler"
        ]
    );
}

#[test]
fn a_static_pod_keeps_its_key_on_a_node_of_any_name() {
    for node in ["cp1", "ctrl2", "prod-control-plane-x7k2p", "talos-9fk-2xw"] {
        for program in ["kube-apiserver", "etcd"] {
            let path = format!("kube-system_{program}-{node}_5f2c/{program}/0.log");
            let origin = first(&path, "text");
            assert_eq!(origin.process.node.as_deref(), Some(node));
            assert!(
                origin.component.is_control_plane() && !origin.can_move,
                "{path}"
            );
            assert_eq!(followed(&path, "text").key, Hash::of(program));
        }
    }
}

#[test]
fn replicas_are_separate_processes_unless_the_uid_is_a_static_pod_s() {
    const NAME: &str = "cloud-controller-manager";
    let origin = |suffix: &str, uid: &str| {
        followed(
            &format!("kube-system_{NAME}-{suffix}_{uid}/{NAME}/1.log"),
            "text",
        )
    };
    let (one, other) = (origin("x7k2p", "0a"), origin("q9m4z", "0b"));
    assert!(one.key != other.key && one.can_move && one.component.is_control_plane());
    assert_eq!(origin("ctrl2", &"0a".repeat(16)).key, Hash::of(NAME));
}

#[test]
fn the_user_s_name_wins_and_the_wrapper_still_gives_the_node() {
    let origin = origins_with("input", &syslog(&["cp1 etcd[7]"]), |log| {
        log.is_fixed = true
    })
    .remove(0);
    assert_eq!(
        (&*origin.component.name, origin.process.node.as_deref()),
        ("input", Some("cp1"))
    );
}

#[test]
fn a_shared_binary_is_what_its_log_says() {
    for (path, program, component) in [
        ("journal.log", "hyperkube", "kubelet"),
        ("kube-apiserver.log", "hyperkube", "kube-apiserver"),
        ("k3s-agent.log", "k3s", "k3s-agent"),
    ] {
        assert_eq!(
            &*first(path, &syslog(&[&format!("cp1 {program}[7]")]))
                .component
                .name,
            component
        );
    }
}

#[test]
fn a_new_pid_is_a_new_run_and_a_new_host_a_new_process() {
    let text = syslog(&[
        "cp1 etcd[7]",
        "cp1 cron[8]",
        "cp1 etcd[7]",
        "cp1 etcd[9]",
        "cp2 etcd[7]",
    ]);
    let [etcd, cron, same, restarted, other] = &origins_with("syslog", &text, |_| {})[..] else {
        panic!()
    };
    assert_eq!((etcd, cron.run), (same, None));
    assert!(etcd.key == restarted.key && etcd.run != restarted.run && etcd.key != other.key);
}

#[test]
fn sidecars_and_workloads_are_not_the_control_plane() {
    for (pod, container, tier) in [
        ("kube-system_etcd-cp1", "etcd", Tier::ControlPlane),
        (
            "tenant_kube-apiserver-7d9c6b5f4d-x7k2p",
            "kube-apiserver",
            Tier::ControlPlane,
        ),
        ("openshift-etcd_etcd-m0", "etcd-metrics", Tier::Other),
        (
            "openshift-kube-apiserver_kube-apiserver-m0",
            "kube-apiserver-cert-syncer",
            Tier::Other,
        ),
        ("shop_etcd-0", "etcd", Tier::Other),
        (
            "kube-system_clustermesh-apiserver-x7k2p",
            "etcd",
            Tier::Other,
        ),
        ("ci_runner-x7k2p", "containerd", Tier::Other),
    ] {
        assert_eq!(
            first(&format!("{pod}_5f2c/{container}/0.log"), "text")
                .component
                .tier,
            tier,
            "{pod}"
        );
    }
    assert_eq!(
        first("kube-apiserver-healthcheck.log", "text")
            .component
            .tier,
        Tier::Other
    );
}

#[test]
fn kubectl_s_prefix_gives_the_pod_or_its_node() {
    assert_eq!(
        first("stdin", "[pod/web-0/app] text")
            .process
            .pod
            .as_deref(),
        Some("web-0")
    );
    assert_eq!(
        first("stdin", "[pod/etcd-cp1/etcd] text")
            .process
            .node
            .as_deref(),
        Some("cp1")
    );
}

#[test]
fn the_daemon_s_own_node_has_no_name() {
    let nodes = |path, text: &str| -> Vec<_> {
        let origins = origins_with(path, text, |log| {
            log.own_node = Some(OwnNode::named("cp1.example.com"))
        });
        origins
            .iter()
            .map(|origin| origin.process.node.clone())
            .collect()
    };
    assert_eq!(
        nodes("kube-system_etcd-other_5f2c/etcd/0.log", "text"),
        [None]
    );
    assert_eq!(
        nodes("syslog", &syslog(&["CP1 etcd[7]", "cp2 etcd[7]"])),
        [None, Some("cp2".into())]
    );
}
