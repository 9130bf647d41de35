//! Says of each process that should run whether it is absent, running, healthy or not, and where to ask.

use std::net::SocketAddr;

use reqwest::Url;

use super::config::NodeConfig;
use super::machine::Machine;
use super::node::Node;
use super::probe::{Answer, Health};
use super::processes::{Processes, State};
use super::services::Service;
use klogwatch_model::{Check, Liveness};

pub fn all(node: &Node<'_>) -> Vec<Check> {
    let services = node.config.services.iter();
    services
        .filter_map(|service| check(node, service))
        .collect()
}

fn check(node: &Node<'_>, service: &Service) -> Option<Check> {
    let (component, boot) = (service.component(), node.machine.boot);
    let (liveness, since) = match node.processes.get(component)? {
        State::Absent(_) if node.is_being_installed(service) => return None,
        State::Absent(_) => (Liveness::Absent, boot),
        State::Running(process) => {
            let liveness = match node.answers.get(component) {
                _ if process.is_stopped => Liveness::Unhealthy,
                Some(answer) if is_failure(answer) => Liveness::Unhealthy,
                Some(answer) if answer.health == Health::Passes => Liveness::Healthy,
                _ => Liveness::Running,
            };
            (liveness, node.start_of(component))
        }
    };
    Some(Check {
        component: component.into(),
        liveness,
        since,
    })
}

pub fn is_failure(answer: &Answer) -> bool {
    matches!(
        answer.health,
        Health::Fails(..) | Health::NoAnswer | Health::Refused
    )
}

/// The health address of each process that runs, if it is one of the node's own.
pub fn targets(
    config: &NodeConfig,
    processes: &Processes,
    machine: &Machine,
) -> Vec<(String, Url)> {
    let target = |service: &Service| {
        processes
            .running(service.component())
            .filter(|it| !it.is_stopped)?;
        let url = service.health_url()?;
        let address = url.host_str()?.trim_matches(['[', ']']).parse().ok()?;
        let socket = SocketAddr::new(address, url.port_or_known_default()?);
        // Unless a manifest gives the host, the address is only the usual one, and a closed port says nothing.
        let container = service.program.container.as_ref();
        let is_certain =
            container.is_some_and(|it| it.health_checks.iter().all(|it| it.host.is_some()));
        let may_ask = machine.has_address(address)? && (is_certain || machine.is_open(socket)?);
        may_ask.then(|| (service.component().to_owned(), url))
    };
    config.services.iter().filter_map(target).collect()
}
