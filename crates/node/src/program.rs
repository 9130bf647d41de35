//! How one file tells a component to run: a manifest, a unit, or a file of flags or settings.

use std::net::{Ipv4Addr, SocketAddr};
use std::path::Path;

use reqwest::Url;

use super::inspection::quoted;
use klogwatch_model::Distribution;

pub const ETCD: &str = "etcd";
pub const API_SERVER: &str = "kube-apiserver";
pub const CONTROLLER_MANAGER: &str = "kube-controller-manager";
pub const SCHEDULER: &str = "kube-scheduler";
pub const KUBELET: &str = "kubelet";
/// Those whose flags we know the meaning of.
pub const CONTROL_PLANE: [&str; 4] = [ETCD, API_SERVER, CONTROLLER_MANAGER, SCHEDULER];

#[derive(Clone, Debug)]
pub struct Program {
    pub component: String,
    pub file: String,
    pub distribution: Distribution,
    /// Flags and other settings, in order and not redacted.
    pub settings: Vec<(String, String)>,
    /// None where it runs on the node itself.
    pub container: Option<Container>,
}

#[derive(Clone, Debug, Default)]
pub struct Container {
    /// A path in the container, and the node's path that is there, if it is one.
    pub mounts: Vec<(String, Option<String>)>,
    /// The node's paths without which the kubelet does not start it.
    pub required: Vec<String>,
    pub has_node_network: bool,
    /// A script may make files, or never pass on a flag.
    pub is_scripted: bool,
    /// Another container of the pod may answer its health checks.
    pub has_sidecar: bool,
    /// Readiness, liveness, then startup.
    pub health_checks: Vec<HealthCheck>,
}

/// A probe of the kind `httpGet`.
#[derive(Clone, Debug)]
pub struct HealthCheck {
    /// Such as `livenessProbe`.
    pub name: &'static str,
    pub is_https: bool,
    pub host: Option<String>,
    /// None where it is a name that the container's ports lack.
    pub port: Option<u16>,
    pub path: String,
    pub has_headers: bool,
}

impl HealthCheck {
    pub fn url(&self) -> Option<Url> {
        let scheme = if self.is_https { "https" } else { "http" };
        let address = match self.host.as_deref() {
            None | Some("localhost") => Ipv4Addr::LOCALHOST.into(),
            Some(host) => host.parse().ok()?,
        };
        let socket = SocketAddr::new(address, self.port?);
        let path = self.path.trim_start_matches('/');
        Url::parse(&format!("{scheme}://{socket}/{path}")).ok()
    }
}

/// Where a path that a program opens leads.
pub enum ResolvedPath {
    Node(String),
    /// A volume that is not the node's.
    Volume,
    Image,
}

impl Program {
    /// The last value, which is the one that counts.
    pub fn setting(&self, name: &str) -> Option<&str> {
        self.settings
            .iter()
            .rev()
            .find(|(known, _)| known == name)
            .map(|(_, value)| value.as_str())
    }

    /// Whether its flags can be taken at their word.
    pub fn is_understood(&self) -> bool {
        (CONTROL_PLANE.contains(&&*self.component) || self.component == KUBELET)
            && self
                .container
                .as_ref()
                .is_none_or(|container| !container.is_scripted)
    }

    /// The settings that name a file to read, with their paths.
    pub fn inputs(&self) -> impl Iterator<Item = (&str, &str)> {
        let is_input = |name: &str| {
            let name = name.to_lowercase();
            ["file", "config", "-certificate", "-authority", "-key"]
                .iter()
                .any(|end| name.ends_with(end))
                && !["log-file", "log_file", "lock-file", "profile"]
                    .iter()
                    .any(|end| name.ends_with(end))
                && !["environmentfile", "pidfile"].contains(&&*name)
                && !name.starts_with("env.")
        };
        let settings = self
            .settings
            .iter()
            .map(|(name, value)| (name.as_str(), value.as_str()));
        settings.filter(move |&(name, value)| {
            self.is_understood()
                && value.starts_with('/')
                && !value.contains(['$', '%', ','])
                && is_input(name)
                && self.setting(name) == Some(value)
        })
    }

    pub fn place(&self, path: &str) -> ResolvedPath {
        let Some(container) = &self.container else {
            return ResolvedPath::Node(path.to_owned());
        };
        let mounts = container.mounts.iter();
        let below = mounts
            .filter_map(|(at, source)| Some((Path::new(path).strip_prefix(at).ok()?, source)));
        match below.min_by_key(|(rest, _)| rest.as_os_str().len()) {
            Some((rest, Some(source))) => ResolvedPath::Node(
                format!("{}/{}", source.trim_end_matches('/'), rest.display())
                    .trim_end_matches('/')
                    .into(),
            ),
            Some((_, None)) => ResolvedPath::Volume,
            None => ResolvedPath::Image,
        }
    }

    /// Where to make a change so that it lasts, as the end of a sentence.
    pub fn where_to_edit(&self) -> String {
        self.where_to_edit_in(&self.file)
    }

    /// The same, for a setting that is in another of the component's files.
    pub fn where_to_edit_in(&self, file: &str) -> String {
        match (self.distribution, &self.container) {
            (Distribution::Rke2, Some(_)) => {
                "in /etc/rancher/rke2/config.yaml, then run `systemctl restart rke2-server`"
                    .to_owned()
            }
            (Distribution::Kops, _) => {
                format!("in {file}, and with `kops edit cluster` so that kops keeps it")
            }
            (Distribution::Talos, _) => "with `talosctl edit machineconfig`".to_owned(),
            (_, Some(_)) => format!("in {file}"),
            (_, None) => format!(
                "in {file}, then run `systemctl daemon-reload && systemctl restart {}`",
                quoted(&self.component)
            ),
        }
    }
}
