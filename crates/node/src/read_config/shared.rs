//! What ties a master to the others: what must be equal on all of them, and etcd's list of members.

use ring::digest::{Context, SHA256};
use rustls::pki_types::pem::{PemObject, SectionKind};

use crate::config::NodeConfig;
use crate::files::{Files, name_of};
use crate::inspection::Shared;
use crate::program::{API_SERVER, CONTROL_PLANE, ETCD, ResolvedPath};

const DIGEST_BYTES: usize = 8;
const SERVICE_ACCOUNT_KEYS: &str = "--service-account-key-file";

pub fn read(files: &dyn Files, config: &NodeConfig) -> Shared {
    let mut shared = Shared::default();
    let authorities = config.certificates.iter().filter(|it| it.is_authority);
    let authorities = authorities.map(|it| it.path.clone());
    for path in authorities.chain(service_account_keys(config)) {
        let text = files.text(&path).unwrap_or_default();
        shared.digests.extend(digest(&text).map(|it| (path, it)));
    }
    for component in CONTROL_PLANE {
        let image = config.service(component).and_then(|it| it.value("image"));
        let tag = image.and_then(tag_of);
        shared
            .versions
            .extend(tag.map(|tag| (component.to_owned(), tag.to_owned())));
    }
    let members = config
        .service(ETCD)
        .and_then(|it| it.value("--initial-cluster"));
    shared.initial_cluster = members.unwrap_or_default().to_owned();
    shared
}

/// The flag may name the private key instead, and a file that is named as one is never opened.
fn service_account_keys(config: &NodeConfig) -> Vec<String> {
    let Some(server) = config.known(API_SERVER) else {
        return Vec::new();
    };
    let settings = server.program.settings.iter();
    let paths = settings.filter(|(flag, _)| flag == SERVICE_ACCOUNT_KEYS);
    let on_node = paths.filter_map(|(_, path)| match server.program.place(path) {
        ResolvedPath::Node(path) => Some(path),
        ResolvedPath::Volume | ResolvedPath::Image => None,
    });
    on_node
        .filter(|path| !name_of(path).contains("key"))
        .collect()
}

/// Only certificates and public keys count, in any order. For one certificate, it is the start of
/// its SHA-256 fingerprint.
fn digest(text: &str) -> Option<String> {
    let sections = <(SectionKind, Vec<u8>)>::pem_slice_iter(text.as_bytes()).map_while(Result::ok);
    let is_public = |kind| matches!(kind, SectionKind::Certificate | SectionKind::PublicKey);
    let public = sections.filter(|&(kind, _)| is_public(kind));
    let mut public: Vec<_> = public.map(|(_, der)| der).collect();
    public.sort_unstable();
    let mut context = Context::new(&SHA256);
    public.iter().for_each(|der| context.update(der));
    let sum = context.finish();
    let bytes = sum.as_ref().iter().take(DIGEST_BYTES);
    (!public.is_empty()).then(|| bytes.map(|byte| format!("{byte:02x}")).collect())
}

fn tag_of(image: &str) -> Option<&str> {
    let named = image.split('@').next()?;
    let (_, tag) = name_of(named).split_once(':')?;
    Some(tag)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn pem(kind: &str, base64: &str) -> String {
        format!("-----BEGIN {kind}-----\n{base64}\n-----END {kind}-----\n")
    }

    #[test]
    fn only_what_is_public_is_digested_whatever_its_order() {
        let (abc, other) = (pem("PUBLIC KEY", "YWJj"), pem("CERTIFICATE", "ZGVm"));
        let secret = pem("RSA PRIVATE KEY", "c2VjcmV0");
        assert_eq!(digest(&secret), None);
        assert_eq!(
            digest(&format!("{secret}{abc}")).unwrap(),
            "ba7816bf8f01cfea"
        );
        assert_eq!(
            digest(&format!("{abc}{other}")),
            digest(&format!("{other}\n{abc}"))
        );
    }

    #[test]
    fn a_registry_s_port_and_a_digest_are_no_tag() {
        assert_eq!(
            tag_of("r.test:5000/etcd:3.5.21-0@sha256:ab"),
            Some("3.5.21-0")
        );
        assert_eq!(tag_of("r.test:5000/etcd@sha256:ab"), None);
    }
}
