use std::time::SystemTime;

use super::*;
use crate::{Snapshot, Watcher};
use klogwatch_model::Span;

struct Watched {
    node: Node,
    watcher: Watcher,
    steady: Span,
}

impl Watched {
    fn new(node: Node) -> Self {
        let watcher = Watcher::new(node.0.path(), Snapshot::default());
        let mut watched = Self {
            node,
            watcher,
            steady: Span::ZERO,
        };
        assert_eq!(watched.changes(), [""; 0]);
        watched
    }

    fn changes(&mut self) -> Vec<String> {
        self.steady += Span::seconds(2);
        let changes = self
            .watcher
            .look(SystemTime::now().into(), self.steady)
            .changes
            .into_iter();
        let show = |value: Option<_>| value.unwrap_or_else(|| std::sync::Arc::<str>::from("none"));
        changes
            .map(|it| {
                format!(
                    "{} {}: {} > {}",
                    it.component,
                    it.what,
                    show(it.before),
                    show(it.after)
                )
            })
            .collect()
    }
}

#[test]
fn each_edit_of_a_manifest_is_one_change() {
    let mut watched = Watched::new(Node::kubeadm());
    for (old, new, wanted) in [
        (
            "10.96.0.0/12",
            "10.96.0.0/2",
            "--service-cluster-ip-range: 10.96.0.0/12 > 10.96.0.0/2",
        ),
        (
            "    - --allow-privileged=true\n",
            "",
            "--allow-privileged: true > none",
        ),
        (
            "image: registry.k8s.io/kube-apiserver:v1.34.3",
            "image: k:2",
            "image: registry.k8s.io/kube-apiserver:v1.34.3 > k:2",
        ),
        (
            "      requests:",
            "      limits: {memory: 64Mi}\n      requests:",
            "resources.limits.memory: none > 64Mi",
        ),
        (
            " path: /etc/ssl/certs",
            " path: /etc/pki",
            "mount /etc/ssl/certs: /etc/ssl/certs > /etc/pki",
        ),
    ] {
        watched.node.edit(APISERVER, old, new);
        assert_eq!(watched.changes(), [format!("kube-apiserver {wanted}")]);
        assert_eq!(watched.changes(), [""; 0]);
    }
}

#[test]
fn a_flag_that_is_indented_too_far_joins_the_one_before() {
    let mut watched = Watched::new(Node::kubeadm());
    watched.node.edit(
        APISERVER,
        "--secure-port=6443",
        "--secure-port=6443\n     - --v=2",
    );
    assert_eq!(
        watched.changes(),
        ["kube-apiserver --secure-port: 6443 > 6443 - --v=2"]
    );
}

#[test]
fn a_comment_a_new_order_and_another_encoding_change_nothing() {
    let mut watched = Watched::new(Node::kubeadm());
    let node = &watched.node;
    node.edit(
        APISERVER,
        "apiVersion: v1\nkind: Pod",
        "# Ours.\nkind: \"Pod\"\napiVersion: v1",
    );
    node.edit(APISERVER, "    - --allow-privileged=true\n", "");
    node.add_flag("--allow-privileged=true");
    let text = format!("\u{feff}{}", node.read(APISERVER).replace('\n', "\r\n"));
    node.write(
        APISERVER,
        Vec::from_iter(text.encode_utf16().flat_map(u16::to_le_bytes)),
    );
    assert_eq!(watched.changes(), [""; 0]);
    assert!(
        !watched
            .watcher
            .inspection()
            .unchecked
            .iter()
            .any(|(path, _)| path == APISERVER)
    );
}

#[test]
fn a_manifest_that_comes_back_is_compared_with_what_it_was() {
    let mut watched = Watched::new(Node::kubeadm());
    watched.node.rename(APISERVER, "/aside");
    assert_eq!(
        watched.changes(),
        [format!("kube-apiserver manifest: {APISERVER} > none")]
    );
    watched
        .node
        .edit("/aside", "--secure-port=6443", "--secure-port: 443");
    watched.node.rename("/aside", APISERVER);
    assert_eq!(
        watched.changes(),
        [format!(
            "kube-apiserver manifest: none > {APISERVER} (invalid)"
        )]
    );
    watched
        .node
        .edit(APISERVER, "--secure-port: 443", "--secure-port=443");
    assert_eq!(
        watched.changes()[1..],
        ["kube-apiserver --secure-port: 6443 > 443"]
    );
}

#[test]
fn the_kubelet_s_and_the_distributions_settings_are_watched() {
    let mut watched = Watched::new(Node::kubeadm());
    watched.node.edit(
        "/var/lib/kubelet/config.yaml",
        "cgroupDriver: systemd",
        "cgroupDriver: cgroupfs",
    );
    assert_eq!(
        watched.changes(),
        ["kubelet cgroupDriver: systemd > cgroupfs"]
    );
    for (path, text, wanted) in [
        (
            "/etc/default/kubelet",
            "# Ours.\nKUBELET_EXTRA_ARGS=--max-pods=9",
            "kubelet --max-pods: none > 9",
        ),
        (
            "/etc/systemd/system/kubelet.service.d/v.conf",
            "[Service]\nEnvironment=\"A=--v 4\"",
            "kubelet --v: none > 4",
        ),
        (
            "/etc/containerd/config.toml",
            "[runc]\nSystemdCgroup = true",
            "containerd runc.SystemdCgroup: none > true",
        ),
        (
            "/etc/rancher/k3s/config.yaml.d/a.yaml",
            "kubelet-arg: [v=2]",
            "k3s kubelet-arg.v: none > 2",
        ),
        (
            "/etc/k0s/k0s.yaml",
            "spec: {api: {port: 7443}}",
            "k0s spec.api.port: none > 7443",
        ),
        (
            "/var/snap/microk8s/current/args/kubelet",
            "--v=3\n",
            "kubelite --v: none > 3",
        ),
    ] {
        watched.node.write(path, text);
        assert_eq!(watched.changes(), [wanted]);
    }
}

#[test]
fn a_new_secret_is_a_change_and_is_not_kept() {
    let (node, settings) = (Node::empty(), "/etc/rancher/k3s/config.yaml");
    node.write(
        settings,
        "token: swordfish\netcd-s3-secret-key: swordfish\ndatastore-endpoint: mysql://a:swordfish@db",
    );
    let mut watched = Watched::new(node);
    assert!(
        !serde_json::to_string(watched.watcher.snapshot())
            .unwrap()
            .contains("swordfish")
    );
    watched.node.edit(settings, "swordfish", "marlin");
    assert_eq!(watched.changes(), ["k3s token: [redacted] > [redacted]"]);
}

#[test]
fn a_secret_that_an_earlier_release_saved_is_dropped_and_is_no_change() {
    let node = Node::empty();
    node.write("/etc/rancher/k3s/config.yaml", "unheard-of: swordfish");
    let mut watched = Watched::new(node);
    let saved = serde_json::to_string(watched.watcher.snapshot()).unwrap();
    let earlier = saved.replace("[redacted]", "swordfish");
    assert_ne!(earlier, saved);

    let opened: Snapshot = serde_json::from_str(&earlier).unwrap();
    assert_eq!(serde_json::to_string(&opened).unwrap(), saved);
    watched.watcher = Watcher::new(watched.node.0.path(), opened);
    assert_eq!(watched.changes(), [""; 0]);
}

#[test]
fn a_change_is_dated_by_the_edit_or_by_the_move() {
    let (node, now) = (Node::kubeadm(), Time::from(SystemTime::now()));
    let date = |time: Time| {
        let file = fs::File::open(node.path(APISERVER)).unwrap();
        file.set_modified(SystemTime::UNIX_EPOCH + (time - Time::MIN).duration())
            .unwrap();
    };
    let mut watcher = Watcher::new(node.0.path(), Snapshot::default());
    watcher.look(now - Span::minutes(60), Span::ZERO);
    node.add_flag("--v=1");
    date(now - Span::minutes(30));
    assert_eq!(
        watcher.look(now, Span::minutes(60)).changes[0].time,
        now - Span::minutes(30)
    );

    node.add_flag("--v=2");
    date(day("2020-01-01"));
    let moved = watcher
        .look(now + Span::minutes(60), Span::minutes(120))
        .changes[0]
        .time;
    assert!((moved - now).abs() < Span::minutes(10), "{moved}");
}

#[test]
fn a_certificate_expires_though_no_file_changes() {
    let node = Node::kubeadm();
    let mut watcher = Watcher::new(node.0.path(), Snapshot::default());
    let mut steady = Span::ZERO;
    let has_new_findings = [
        "2027-01-01",
        "2027-01-02",
        "2027-12-01",
        "2027-12-02",
        "2027-12-27",
    ]
    .map(|date| {
        steady += Span::seconds(2);
        watcher.look(day(date), steady).has_new_findings
    });
    assert_eq!(has_new_findings, [true, false, true, false, true]);
    assert_eq!(
        watcher.inspection().facts[0].kind,
        FactKind::CertificateExpired
    );
}
