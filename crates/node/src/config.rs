//! What a node's files say: its programs, units, certificates and mounts.

use std::net::{IpAddr, Ipv4Addr};

use super::certificate::{Certificate, Kubeconfig};
use super::inspection::{Inspection, RefusedFile};
use super::layout::Layout;
use super::mounts::WantedMount;
use super::network::bindings;
use super::program::{API_SERVER, ETCD, Program};
use super::services::Service;

#[derive(Debug, Default)]
pub struct NodeConfig {
    /// Empty where this is no Kubernetes node.
    pub layouts: Vec<&'static Layout>,
    /// One for each file.
    pub programs: Vec<Program>,
    /// Second manifests of a pod.
    pub copies: Vec<Program>,
    /// The files that do not parse, each with its component.
    pub invalid: Vec<(String, String)>,
    /// The files of settings and the kubeconfigs that their components are sure to refuse.
    pub refused: Vec<RefusedFile>,
    /// What should run here.
    pub services: Vec<Service>,
    /// The enabled runtimes, whether the kubelet uses them or not.
    pub runtimes: Vec<Service>,
    pub certificates: Vec<Certificate>,
    pub kubeconfigs: Vec<Kubeconfig>,
    pub mounts: Vec<WantedMount>,
    /// From /etc/hosts.
    pub hosts: Vec<(String, IpAddr)>,
    /// Those that hold at any time, and whatever runs.
    pub inspection: Inspection,
}

impl NodeConfig {
    pub fn service(&self, component: &str) -> Option<&Service> {
        self.services
            .iter()
            .find(|service| service.component() == component)
    }

    /// One whose settings can be taken at their word.
    pub fn known(&self, component: &str) -> Option<&Service> {
        self.service(component).filter(|service| service.is_known)
    }

    /// The address of a URL's host, where no name server is needed to tell.
    pub fn address_of(&self, host: &str) -> Option<IpAddr> {
        let literal = host.trim_matches(['[', ']']).parse().ok();
        let listed = self.hosts.iter().find(|(name, _)| name == host);
        let local = (host == "localhost").then_some(Ipv4Addr::LOCALHOST.into());
        literal.or(listed.map(|(_, address)| *address)).or(local)
    }

    /// Whether the files say that a URL's host is this node.
    pub fn is_this_node(&self, host: &str) -> bool {
        let Some(address) = self.address_of(host) else {
            return false;
        };
        let advertised = self
            .service(API_SERVER)
            .and_then(|it| it.value("--advertise-address"));
        let mut bound = self.programs.iter().flat_map(bindings);
        address.is_loopback()
            || advertised.is_some_and(|advertised| advertised.parse() == Ok(address))
            || bound.any(|(_, socket)| socket.ip() == address)
    }

    /// The folders that hold data, each with the component that writes there. The datastore's is first.
    pub fn data_folders(&self) -> Vec<(&str, String)> {
        let etcd = self.service(ETCD).and_then(|etcd| etcd.path("--data-dir"));
        let mut folders = Vec::from_iter(etcd.map(|folder| (ETCD, folder)));
        let usual = self.layouts.iter().flat_map(|layout| &layout.data);
        folders.extend(usual.map(|data| (&*data.component, data.folder.clone())));
        folders
    }
}
