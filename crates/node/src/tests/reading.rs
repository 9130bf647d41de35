use std::cell::RefCell;
use std::io::{self, Read};
use std::os::unix::fs::{PermissionsExt, symlink};

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;
use crate::files::{Entry, Extent, Files, MAX_FILE_BYTES};
use crate::flags;
use crate::manifest::Manifest;

fn reason<'a>(inspection: &'a Inspection, path: &str) -> &'a str {
    inspection
        .unchecked
        .iter()
        .find(|(unchecked, _)| unchecked == path)
        .map_or("", |(_, reason)| reason)
}

#[test]
fn no_file_that_is_only_a_key_is_opened() {
    struct Recorder(Root, RefCell<Vec<String>>);
    impl Files for Recorder {
        fn extent(&self) -> Extent {
            self.0.extent()
        }
        fn entry(&self, path: &str) -> io::Result<Entry> {
            self.0.entry(path)
        }
        fn list(&self, folder: &str) -> io::Result<Vec<String>> {
            self.0.list(folder)
        }
        fn open(&self, path: &str) -> io::Result<Box<dyn Read + '_>> {
            self.1.borrow_mut().push(path.to_owned());
            self.0.open(path)
        }
    }
    let node = Node::kubeadm();
    node.add_flag("--tls-private-key-file=/etc/kubernetes/pki/private.pem");
    node.add_flag("--proxy-client-cert-file=/etc/kubernetes/pki/front-proxy-ca.key");
    let files = Recorder(node.root(), RefCell::default());
    examine(&files, Time::MIN);
    let opened = files.1.take();
    assert!(opened.iter().any(|path| path.ends_with(".crt")));
    assert!(
        !opened
            .iter()
            .any(|path| path.ends_with(".key") || path.ends_with("private.pem")),
        "{opened:?}"
    );
}

#[test]
fn the_kubelet_s_certificate_is_read_and_its_key_is_not_kept() {
    let (node, file) = (
        Node::running(),
        "/var/lib/kubelet/pki/kubelet-client-2026-12-29-21-39-46.pem",
    );
    let key = "-----BEGIN EC PRIVATE KEY-----\nc3dvcmRmaXNo\n-----END EC PRIVATE KEY-----\n";
    node.write(file, format!("{key}{}{key}", node.read(file)));
    let config = crate::config::NodeConfig::of(&node.root());
    let kubeconfig = config
        .kubeconfigs
        .iter()
        .find(|it| it.path.ends_with("kubelet.conf"));
    assert_eq!(
        kubeconfig
            .unwrap()
            .client
            .as_ref()
            .unwrap()
            .certificates
            .len(),
        1
    );
    assert!(!format!("{config:?}").contains("c3dvcmRmaXNo"));
    let expired = (FactKind::CertificateExpired, "kubelet-client-current.pem");
    assert!(kinds(&node.findings_on("2028-01-01")).contains(&expired));
}

#[test]
fn a_manifest_whose_link_leads_out_of_a_copy_is_unchecked() {
    let node = Node::running();
    node.remove(APISERVER);
    symlink("/srv/gone.yaml", node.path(APISERVER)).unwrap();
    let inspection = node.inspection();
    assert!(reason(&inspection, APISERVER).contains("a link to /srv/gone.yaml"));
    assert_eq!(kinds(&inspection), []);
}

#[test]
fn paths_and_links_stay_inside_the_root() {
    let (node, outside) = (Node::empty(), Node::empty());
    outside.write("/file", "outside");
    node.write("/file", "inside");
    for (link, target) in [
        ("absolute", "/file".into()),
        ("up", "../../../file".into()),
        ("out", outside.path("/file")),
    ] {
        symlink::<PathBuf, _>(target, node.path(link)).unwrap();
    }
    symlink("loop", node.path("loop")).unwrap();
    let texts = ["/absolute", "/up", "/../../file", "/out", "/loop"]
        .map(|path| node.root().text(path).ok());
    assert_eq!(
        texts.each_ref().map(Option::as_deref),
        [Some("inside"), Some("inside"), Some("inside"), None, None]
    );
}

#[test]
fn what_cannot_be_judged_is_unchecked_and_no_fact() {
    let aliases: String = (1..30)
        .map(|n| format!("a{n}: &a{n} [*a{0}, *a{0}, *a{0}]\n", n - 1))
        .collect();
    for (text, wanted) in [
        (format!("a0: &a0 x\n{aliases}"), "too large"),
        ("- ".repeat(100_000), "too deeply nested"),
        ("[".repeat(100_000), "too deeply nested"),
        (
            "#".repeat(MAX_FILE_BYTES as usize + 1),
            "larger than 512 KiB",
        ),
    ] {
        let node = Node::empty();
        node.write(APISERVER, text);
        let inspection = node.inspection();
        assert!(
            inspection.facts.is_empty() && reason(&inspection, APISERVER).contains(wanted),
            "{inspection:?}"
        );
    }

    let (node, pipe) = (Node::kubeadm(), "/etc/kubernetes/manifests/pipe.yaml");
    rustix::fs::mkfifoat(rustix::fs::CWD, node.path(pipe), 0o600.into()).unwrap();
    node.write("/etc/kubernetes/pki/apiserver.crt", "junk");
    fs::set_permissions(
        node.path("/etc/kubernetes/pki/etcd"),
        fs::Permissions::from_mode(0o0),
    )
    .unwrap();
    let key = "/etc/kubernetes/pki/sa.key";
    fs::set_permissions(node.path(key), fs::Permissions::from_mode(0o0)).unwrap();
    let inspection = node.inspection();
    assert_eq!(
        reason(&inspection, key),
        "",
        "a hidden key is known to be there"
    );
    fs::set_permissions(
        node.path("/etc/kubernetes/pki/etcd"),
        fs::Permissions::from_mode(0o700),
    )
    .unwrap();
    assert_eq!(kinds(&inspection), []);
    assert!(reason(&inspection, pipe).contains("not a regular file"));
    assert!(reason(&inspection, "/etc/kubernetes/pki/apiserver.crt").contains("no certificate"));
    assert!(reason(&inspection, "/etc/kubernetes/pki/etcd/peer.crt").contains("permission denied"));
}

#[test]
fn yaml_that_the_kubelet_reads_is_no_fact() {
    for (old, new) in [
        (
            "    imagePullPolicy",
            "    args: [\n    \"--v=2\"\n    ]\n    imagePullPolicy",
        ),
        (
            "    imagePullPolicy",
            "    args: [\"--v=2\",\n  \"--a=b\"]\n    imagePullPolicy",
        ),
        (
            "    imagePullPolicy",
            "    workingDir: \"/a\n  b\"\n    imagePullPolicy",
        ),
        (
            "    imagePullPolicy",
            "    workingDir: \"/a\"# here\n    imagePullPolicy",
        ),
        ("    imagePullPolicy: ", "    imagePullPolicy:\t"),
        ("kind: Pod", "kind: Pod\nkind: Pod"),
        ("kind: Pod", "<<: {kind: Pod}"),
        ("apiVersion", "---\napiVersion"),
        ("status: {}", "status: {}\n---\nsecond: ["),
    ] {
        let node = Node::kubeadm();
        node.edit(APISERVER, old, new);
        assert_eq!(node.inspection().facts, [], "{new}");
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 300, rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn no_text_causes_a_panic(text in r#"(kind: Pod|spec:|containers:|<<: |--a|A=|[-:?&*!|>'"\[\]{},#\\ \n\té0a]){0,40}"#) {
        let _ = (Manifest::parse(&text), flags::of_lines(&text));
    }
}
