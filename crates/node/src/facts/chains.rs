//! Holds each certificate against the peer that is shown it: the authority, the names and the use.

use std::collections::{BTreeMap, BTreeSet};
use std::net::IpAddr;

use ipnet::IpNet;
use reqwest::Url;

use super::expiry::kubeadm_name;
use crate::certificate::Pem;
use crate::config::NodeConfig;
use crate::inspection::{Describe, Inspection, fact, quoted};
use crate::network::bindings;
use crate::program::{API_SERVER, ETCD, KUBELET};
use crate::services::Service;
use crate::trust::{TrustResult, Usage, names_without, verify};
use klogwatch_model::{Distribution, Fact, FactKind};

/// The file that kubeadm gives each flag.
const KUBEADM_FILES: [(&str, &str); 11] = [
    ("--cert-file", "etcd/server.crt"),
    ("--trusted-ca-file", "etcd/ca.crt"),
    ("--peer-cert-file", "etcd/peer.crt"),
    ("--peer-trusted-ca-file", "etcd/ca.crt"),
    ("--etcd-cafile", "etcd/ca.crt"),
    ("--etcd-certfile", "apiserver-etcd-client.crt"),
    ("--tls-cert-file", "apiserver.crt"),
    ("--client-ca-file", "ca.crt"),
    (
        "--kubelet-client-certificate",
        "apiserver-kubelet-client.crt",
    ),
    ("--proxy-client-cert-file", "front-proxy-client.crt"),
    ("--requestheader-client-ca-file", "front-proxy-ca.crt"),
];
const KUBEADM_FOLDER: &str = "/etc/kubernetes/pki/";
const EVERY_POD: &str = "every pod";

/// One certificate, as one peer sees it.
struct Handshake<'a> {
    certificate: &'a Pem,
    /// Who shows it. None where only people do.
    owner: Option<&'a str>,
    usage: Usage,
    authority: &'a Pem,
    /// Who holds it against the authority.
    peer: &'a str,
    /// The flags that name the two files, where flags do.
    flags: Vec<(&'a Service, &'static str)>,
    /// The names under which the peer asks for it.
    hosts: Vec<String>,
    /// It serves a part that the cluster can run without, such as `kubectl logs`.
    is_minor: bool,
}

impl Handshake<'_> {
    /// The client is the one that gets nowhere.
    fn broken(&self) -> Option<&str> {
        match self.usage {
            Usage::Server => Some(self.peer),
            Usage::Client => self.owner,
        }
    }
}

pub fn check(config: &NodeConfig, pem_files: &BTreeMap<String, Pem>) -> Inspection {
    let mut inspection = Inspection::default();
    let handshakes = Handshakes { config, pem_files }.all();
    let verdicts = Vec::from_iter(
        handshakes
            .iter()
            .map(|it| verify(it.certificate, it.authority, it.usage)),
    );
    let with_verdict = |wanted: TrustResult| {
        let all = handshakes.iter().zip(&verdicts);
        all.filter(move |(_, verdict)| **verdict == wanted)
            .map(|(handshake, _)| handshake)
    };
    for (handshake, verdict) in handshakes.iter().zip(&verdicts) {
        let mut found = match verdict {
            TrustResult::NotSigned => {
                // An authority is the odd one out if it has signed nothing, and more than one peer says so.
                let is_same_authority = |it: &&Handshake<'_>| {
                    it.authority.certificates == handshake.authority.certificates
                };
                let refused = with_verdict(TrustResult::NotSigned).filter(is_same_authority);
                let refused = BTreeSet::from_iter(refused.map(|it| &it.certificate.path));
                let is_accepted = with_verdict(TrustResult::Trusted)
                    .any(|it| it.certificate.certificates == handshake.certificate.certificates);
                let has_signed =
                    with_verdict(TrustResult::Trusted).any(|it| is_same_authority(&it));
                Some(not_signed(
                    config,
                    handshake,
                    !has_signed && (is_accepted || refused.len() > 1),
                ))
            }
            TrustResult::WrongUsage => Some(wrong_usage(config, handshake)),
            TrustResult::Trusted => lacks_name(config, handshake),
            TrustResult::Unknown => {
                inspection.skip(
                    &handshake.certificate.path,
                    "its chain is of a kind that cannot be verified here",
                );
                None
            }
        };
        found.take_if(|new| {
            inspection
                .facts
                .iter()
                .any(|old| (&old.path, &old.component) == (&new.path, &new.component))
        });
        let is_minor = handshake.is_minor || handshake.broken().is_none();
        inspection.facts.extend(found.map(|it| {
            if is_minor {
                it.latent_if(true)
            } else {
                it.stopping()
            }
        }));
    }
    inspection.count(handshakes.len(), "certificate chain{s}");
    inspection
}

struct Handshakes<'a> {
    config: &'a NodeConfig,
    pem_files: &'a BTreeMap<String, Pem>,
}

impl<'a> Handshakes<'a> {
    fn all(&self) -> Vec<Handshake<'a>> {
        let (api, etcd) = (self.config.known(API_SERVER), self.config.known(ETCD));
        let mut all = Vec::new();
        if let Some(etcd) = etcd {
            for usage in [Usage::Server, Usage::Client] {
                let hosts = self.local_hosts(etcd, "--initial-advertise-peer-urls");
                let hosts = if usage == Usage::Server {
                    hosts
                } else {
                    Vec::new()
                };
                let peers = self.between(
                    (etcd, "--peer-cert-file"),
                    usage,
                    (etcd, "--peer-trusted-ca-file"),
                );
                // A member that is alone never shows it.
                let is_minor = !etcd
                    .value("--initial-cluster")
                    .is_some_and(|members| members.contains(','));
                all.extend(peers.map(|it| Handshake {
                    hosts,
                    is_minor,
                    ..it
                }));
            }
        }
        let Some(api) = api else {
            return all;
        };
        let hosts = self.local_hosts(api, "--etcd-servers");
        if let Some(etcd) = etcd.filter(|_| !hosts.is_empty()) {
            all.extend(self.between(
                (api, "--etcd-certfile"),
                Usage::Client,
                (etcd, "--trusted-ca-file"),
            ));
            let server = self.between((etcd, "--cert-file"), Usage::Server, (api, "--etcd-cafile"));
            all.extend(server.map(|it| Handshake { hosts, ..it }));
        }
        all.extend(self.of_kubeconfigs(api));

        let mut minor = Vec::new();
        minor.extend(self.between(
            (api, "--proxy-client-cert-file"),
            Usage::Client,
            (api, "--requestheader-client-ca-file"),
        ));
        if let Some(kubelet) = self.config.known(KUBELET) {
            let authority = (kubelet, "authentication.x509.clientCAFile");
            minor.extend(self.between(
                (api, "--kubelet-client-certificate"),
                Usage::Client,
                authority,
            ));
        }
        if api.program.distribution == Distribution::Kubeadm
            && api.value("--tls-sni-cert-key").is_none()
        {
            let from_pods = self.between(
                (api, "--tls-cert-file"),
                Usage::Server,
                (api, "--client-ca-file"),
            );
            let hosts = Vec::from_iter(service_address(api).map(|address| address.to_string()));
            // Only the name is judged: pods may be given another authority.
            let is_signed = |it: &Handshake<'_>| {
                verify(it.certificate, it.authority, it.usage) == TrustResult::Trusted
            };
            minor.extend(from_pods.filter(is_signed).map(|it| Handshake {
                hosts,
                peer: EVERY_POD,
                ..it
            }));
        }
        all.extend(minor.into_iter().map(|it| Handshake {
            is_minor: true,
            ..it
        }));
        all
    }

    fn of_kubeconfigs(&self, api: &'a Service) -> Vec<Handshake<'a>> {
        let port = bindings(&api.program)
            .first()
            .map(|(_, socket)| socket.port());
        let mut all = Vec::new();
        for kubeconfig in &self.config.kubeconfigs {
            let component = kubeconfig.component.as_deref();
            // A cluster's masters trust the same clients, so this holds through a balancer too.
            if let Some((certificate, authority)) = kubeconfig
                .client
                .as_ref()
                .zip(self.pem(api, "--client-ca-file"))
            {
                let (owner, usage, peer) = (component, Usage::Client, API_SERVER);
                all.push(Handshake {
                    certificate,
                    owner,
                    usage,
                    authority,
                    peer,
                    flags: vec![(api, "--client-ca-file")],
                    hosts: Vec::new(),
                    is_minor: false,
                });
            }
            // A balancer may show a certificate of its own.
            let is_direct = |url: &&Url| {
                url.port_or_known_default() == port
                    && url
                        .host_str()
                        .is_some_and(|it| self.config.is_this_node(it))
            };
            let host = kubeconfig
                .server
                .as_ref()
                .filter(is_direct)
                .and_then(Url::host_str);
            if let (Some(host), Some(peer), Some(authority)) =
                (host, component, &kubeconfig.authority)
                && let Some(certificate) = self.pem(api, "--tls-cert-file")
                && api.value("--tls-sni-cert-key").is_none()
            {
                let hosts = vec![kubeconfig.server_name.as_deref().unwrap_or(host).to_owned()];
                let (owner, usage) = (Some(API_SERVER), Usage::Server);
                all.push(Handshake {
                    certificate,
                    owner,
                    usage,
                    authority,
                    peer,
                    flags: vec![(api, "--tls-cert-file")],
                    hosts,
                    is_minor: false,
                });
            }
        }
        all
    }

    /// Each side is a service, and its flag that names the file.
    fn between(
        &self,
        shown: (&'a Service, &'static str),
        usage: Usage,
        trusted: (&'a Service, &'static str),
    ) -> Option<Handshake<'a>> {
        Some(Handshake {
            certificate: self.pem(shown.0, shown.1)?,
            owner: Some(shown.0.component()),
            usage,
            authority: self.pem(trusted.0, trusted.1)?,
            peer: trusted.0.component(),
            flags: vec![shown, trusted],
            hosts: Vec::new(),
            is_minor: false,
        })
    }

    fn pem(&self, service: &Service, flag: &str) -> Option<&'a Pem> {
        self.pem_files.get(&service.path(flag)?)
    }

    /// The hosts in a flag's URLs that are this node.
    fn local_hosts(&self, service: &Service, flag: &str) -> Vec<String> {
        let urls = service
            .value(flag)
            .unwrap_or_default()
            .split(',')
            .filter_map(|url| Url::parse(url).ok());
        let hosts = urls
            .filter(|url| url.scheme() == "https")
            .filter_map(|url| url.host_str().map(String::from));
        hosts
            .filter(|host| self.config.is_this_node(host))
            .collect()
    }
}

/// The address at which pods reach the API server: the first of the services' range.
fn service_address(api: &Service) -> Option<IpAddr> {
    let range = api.value("--service-cluster-ip-range")?.split(',').next()?;
    let range: IpNet = range.parse().ok()?;
    range.hosts().find(|address| *address != range.network())
}

fn not_signed(config: &NodeConfig, handshake: &Handshake<'_>, is_authority_wrong: bool) -> Fact {
    let (certificate, authority) = (&handshake.certificate.path, &handshake.authority.path);
    let summary = format!(
        "The certificate in {certificate} is not signed by the CA in {authority}, which {} trusts.",
        handshake.peer
    );
    let put_back = format!(
        "put the cluster's CA back in {authority}, from another master or a backup. Do not make a new one."
    );
    let (path, advice) = if is_authority_wrong {
        (
            authority,
            vec![
                format!("The CA is the file that differs: {put_back}"),
                restart(config, Some(handshake.peer)),
            ],
        )
    } else {
        let renew = match of_kubeadm(config, certificate) {
            Some(name) => format!(
                "Have {certificate} signed by the cluster's CA: `kubeadm certs renew {name}`."
            ),
            None => format!(
                "Put back the previous {certificate}, or reissue it from the CA in {authority}."
            ),
        };
        let or_else = format!("If it is the CA that was replaced, {put_back}");
        (
            certificate,
            vec![renew, restart(config, handshake.owner), or_else],
        )
    };
    mismatch(handshake, path, summary, advice)
        .titled("A certificate is not signed by the CA that its peer trusts")
}

fn wrong_usage(config: &NodeConfig, handshake: &Handshake<'_>) -> Fact {
    let path = &handshake.certificate.path;
    let (role, usage) = match handshake.usage {
        Usage::Server => ("server", "serverAuth"),
        Usage::Client => ("client", "clientAuth"),
    };
    let summary = format!(
        "The certificate in {path} is presented to {} as a {role} certificate, but lacks the usage {usage}.",
        handshake.peer
    );
    let advice = vec![
        issue_anew(config, path, &format!("the usage {usage}"), ""),
        restart(config, handshake.owner),
    ];
    mismatch(handshake, path, summary, advice).titled("A certificate is not meant for its use")
}

fn lacks_name(config: &NodeConfig, handshake: &Handshake<'_>) -> Option<Fact> {
    let path = &handshake.certificate.path;
    let mut hosts = handshake.hosts.iter();
    let (host, names) =
        hosts.find_map(|host| Some((host, names_without(handshake.certificate, host)?)))?;
    let names = if names.is_empty() {
        "no name".to_owned()
    } else {
        names.join(", ")
    };
    let summary = format!(
        "The certificate in {path} lacks {host}, the address that {} uses. It is valid for {names}.",
        handshake.peer
    );
    let list = if handshake.owner == Some(API_SERVER) {
        "apiServer.certSANs"
    } else {
        "etcd's SANs"
    };
    let hint = format!(", which must have it in {list} or as the node's address");
    let advice = vec![
        issue_anew(config, path, &format!("{host} among its names"), &hint),
        restart(config, handshake.owner),
    ];
    Some(
        mismatch(handshake, path, summary, advice).titled("A certificate lacks the address in use"),
    )
}

fn mismatch(handshake: &Handshake<'_>, path: &str, summary: String, advice: Vec<String>) -> Fact {
    let advice = mixed_up(handshake).map_or(advice, |step| vec![step]);
    let component = handshake
        .broken()
        .filter(|name| *name != EVERY_POD)
        .or(handshake.owner);
    fact(
        FactKind::CertificateMismatch,
        path,
        component,
        summary,
        advice,
    )
}

/// The repair where a flag names the file of another flag. No certificate is at fault then.
fn mixed_up(handshake: &Handshake<'_>) -> Option<String> {
    handshake.flags.iter().find_map(|&(service, flag)| {
        let (_, usual) = KUBEADM_FILES.iter().find(|(it, _)| *it == flag)?;
        let named = service.value(flag)?.strip_prefix(KUBEADM_FOLDER)?;
        let is_another_s = named != *usual && KUBEADM_FILES.iter().any(|(_, it)| *it == named);
        let place = service.program.where_to_edit();
        is_another_s
            .then(|| format!("Set {flag}={KUBEADM_FOLDER}{usual}, as kubeadm does, {place}."))
    })
}

fn of_kubeadm(config: &NodeConfig, path: &str) -> Option<String> {
    let is_kubeadm = config
        .layouts
        .iter()
        .any(|it| it.distribution == Distribution::Kubeadm);
    kubeadm_name(path).filter(|_| is_kubeadm)
}

/// `kubeadm certs renew` would copy the names and the usages of the old one.
fn issue_anew(config: &NodeConfig, path: &str, with: &str, hint: &str) -> String {
    match (of_kubeadm(config, path), path.strip_suffix(".crt")) {
        (Some(name), Some(stem)) => format!(
            "Reissue it, with {with}: `mv --backup=numbered {}.{{crt,key}} /root/ && kubeadm init phase certs {name} \
             --config <the cluster's kubeadm.yaml>`{hint}.",
            quoted(stem)
        ),
        _ => format!("Reissue the certificate in {path} from the same CA, with {with}."),
    }
}

fn restart(config: &NodeConfig, component: Option<&str>) -> String {
    match component.and_then(|component| config.service(component)) {
        Some(service) => format!(
            "Then restart {}: `{}`.",
            service.component(),
            service.restart()
        ),
        None => "Then restart what uses it.".to_owned(),
    }
}
