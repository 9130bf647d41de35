//! A proxy with no exception for the cluster's own addresses.

use std::net::IpAddr;

use ipnet::IpNet;
use reqwest::Url;

use crate::inspection::{Describe, Inspection, conflict};
use crate::node::Node;
use crate::program::API_SERVER;
use crate::services::Service;
use crate::units::Setting;
use klogwatch_model::Fact;

pub fn check(node: &Node<'_>, inspection: &mut Inspection) {
    for kubeconfig in node.config.kubeconfigs.iter().filter(|it| !it.has_proxy) {
        let service = kubeconfig
            .component
            .as_deref()
            .and_then(|it| node.config.known(it));
        if let Some((service, url)) = service.zip(kubeconfig.server.as_ref()) {
            inspection
                .facts
                .extend(proxied(node, service, url, "the API server"));
        }
    }
    if let Some(api) = node.config.known(API_SERVER) {
        let servers = api.value("--etcd-servers").unwrap_or_default().split(',');
        let mut servers = servers.filter_map(|url| Url::parse(url).ok());
        inspection
            .facts
            .extend(servers.find_map(|url| proxied(node, api, &url, "etcd")));
    }
}

/// The proxy's own address is never quoted: it may hold a password.
fn proxied(node: &Node<'_>, service: &Service, url: &Url, server: &str) -> Option<Fact> {
    let Setting { name, file, .. } = variable(service, &format!("{}_proxy", url.scheme()))?;
    let host = url.host_str()?.trim_matches(['[', ']']);
    let exceptions = variable(service, "no_proxy")
        .map(|it| it.value)
        .unwrap_or_default();
    // A proxy may well be the way to a server that is far away.
    let is_near =
        node.config.address_of(host).is_some_and(is_private) || node.config.is_this_node(host);
    if !is_near || is_direct(host, url.port_or_known_default()?, &exceptions) {
        return None;
    }
    let (component, name) = (service.component(), name.trim_start_matches("env."));
    let summary = format!(
        "{name} in {file} sends {component} through a proxy, and NO_PROXY does not list {server} at {host}."
    );
    let advice = [format!(
        "Add {host}, and the ranges of the cluster's nodes, pods and services, to NO_PROXY {}.",
        service.program.where_to_edit_in(&file)
    )];
    let found = conflict(&file, component, summary, advice);
    Some(
        found
            .titled("Cluster traffic goes through a proxy")
            .latent_if(node.started_before_edit(component, &file)),
    )
}

/// Go takes the name in capitals first.
fn variable(service: &Service, name: &str) -> Option<Setting> {
    [name.to_uppercase(), name.to_owned()]
        .iter()
        .find_map(|name| {
            service
                .setting(&[&format!("env.{name}")])
                .filter(|it| !it.value.is_empty())
        })
}

fn is_private(address: IpAddr) -> bool {
    match address {
        IpAddr::V4(address) => address.is_private(),
        IpAddr::V6(address) => address.is_unique_local(),
    }
}

/// As Go reads NO_PROXY.
fn is_direct(host: &str, port: u16, exceptions: &str) -> bool {
    let address = host.parse::<IpAddr>().ok();
    let matches = |entry: &str| {
        let entry = entry.trim().to_lowercase();
        let name = entry
            .strip_suffix(&format!(":{port}"))
            .unwrap_or(&entry)
            .trim_matches(['[', ']']);
        match address {
            _ if entry == "*" => true,
            Some(address) => {
                name.parse() == Ok(address)
                    || entry.parse::<IpNet>().is_ok_and(|it| it.contains(&address))
            }
            None => {
                host == name || host.ends_with(&format!(".{}", name.trim_start_matches(['*', '.'])))
            }
        }
    };
    host == "localhost"
        || address.is_some_and(|it| it.is_loopback())
        || exceptions.split(',').any(matches)
}

#[cfg(test)]
mod tests {
    use super::is_direct;

    #[test]
    fn exceptions_are_read_as_go_reads_them() {
        for (host, exceptions, wanted) in [
            ("127.0.0.1", "", true),
            ("10.0.0.5", "localhost, 10.0.0.0/8", true),
            ("10.0.0.5", "10.0.0.5:6443", true),
            ("10.0.0.5", "10.0.0.5:443,10.0.0.*,10.0.0.50", false),
            ("10.0.0.5", "*", true),
            ("api.corp.example", "corp.example", true),
            ("api.corp.example", ".CORP.example", true),
            ("api.corp.example", "orp.example,", false),
        ] {
            assert_eq!(
                is_direct(host, 6443, exceptions),
                wanted,
                "{host} in {exceptions}"
            );
        }
    }
}
