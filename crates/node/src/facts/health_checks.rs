//! A manifest's probe that cannot pass, so that the kubelet keeps killing a process that is well.

use std::net::{IpAddr, SocketAddr};

use crate::inspection::{Describe, Inspection, conflict};
use crate::network::{bindings, reaches};
use crate::node::Node;
use crate::program::{API_SERVER, ETCD, HealthCheck};
use crate::services::Service;
use klogwatch_model::Fact;

/// Before 1.22, probes went to a second port without TLS.
const OLD_PLAIN_PORTS: [u16; 3] = [8080, 10251, 10252];

pub fn check(node: &Node<'_>, inspection: &mut Inspection) {
    let mut count = 0;
    for service in node
        .config
        .services
        .iter()
        .filter(|service| service.is_known)
    {
        let Some(container) = service
            .program
            .container
            .as_ref()
            .filter(|it| !it.has_sidecar)
        else {
            continue;
        };
        // A readiness probe that fails kills nothing.
        let mut checks = container
            .health_checks
            .iter()
            .filter(|it| it.name != "readinessProbe");
        count += checks.clone().count();
        inspection
            .facts
            .extend(checks.find_map(|check| mismatch(node, service, check)));
    }
    inspection.count(count, "probe{s} against the flags");
}

fn mismatch(node: &Node<'_>, service: &Service, check: &HealthCheck) -> Option<Fact> {
    let (component, file, probe) = (service.component(), &service.program.file, check.name);
    let (wrong, repair) =
        wrong_address(node, service, check).or_else(|| needs_anonymous(service, check))?;
    let summary =
        format!("The {probe} in {file} {wrong}, so the kubelet keeps killing {component}.");
    let advice = [format!("{repair} {}.", service.program.where_to_edit())];
    let found = conflict(file, component, summary, advice);
    Some(
        found
            .titled("A static pod's probe does not match its flags")
            .caused_by("healthcheck-failing"),
    )
}

/// What is wrong, and the repair.
fn wrong_address(
    node: &Node<'_>,
    service: &Service,
    check: &HealthCheck,
) -> Option<(String, String)> {
    let is_etcd = service.component() == ETCD;
    let mut served = bindings(&service.program);
    served.retain(|(flag, _)| *flag != "--listen-peer-urls");
    // etcd's probes are meant for its metrics address, which is the last. It may also listen on a name.
    let &(flag, usual) = served.last()?;
    let has_names = served.iter().any(|(flag, _)| {
        service
            .value(flag)
            .is_some_and(|it| it.contains("localhost"))
    });
    let Some(port) = check.port else {
        let wrong = "names a port that the container's ports do not list".to_owned();
        return Some((wrong, format!("Set the probes' port to {}", usual.port())));
    };
    if has_names || (!check.is_https && OLD_PLAIN_PORTS.contains(&port)) {
        return None;
    }

    let host = check
        .host
        .as_deref()
        .and_then(|host| host.parse::<IpAddr>().ok());
    if !served.iter().any(|(_, socket)| socket.port() == port) {
        let flag = if is_etcd { flag } else { "--secure-port" };
        let is_answered = host.and_then(|host| node.machine.is_open(SocketAddr::new(host, port)));
        let wrong = format!("uses port {port}, but {flag} is on port {}", usual.port());
        let repair = format!(
            "Make them agree: put {flag} back on port {port}, or set the probes' port to {},",
            usual.port()
        );
        return (is_answered != Some(true)).then_some((wrong, repair));
    }
    if !is_etcd && !check.is_https {
        let wrong = format!("uses HTTP, but port {port} serves HTTPS");
        return Some((wrong, "Set the probes' scheme to HTTPS".to_owned()));
    }
    let host = host?;
    let (flag, bound) = served.iter().find(|(_, socket)| socket.port() == port)?;
    if !served
        .iter()
        .any(|(_, socket)| reaches(SocketAddr::new(host, port), *socket))
    {
        let wrong = format!("connects to {host}, but {flag} is {}", bound.ip());
        return Some((
            wrong,
            format!(
                "Make them agree: set the probes' host to {}, or {flag} to {host},",
                bound.ip()
            ),
        ));
    }
    // An address that is advertised may be a balancer's.
    let is_advertised = service.value("--advertise-address") == check.host.as_deref();
    let is_foreign =
        node.machine.has_address(host) == Some(false) && !is_advertised && !node.is_booting();
    is_foreign.then(|| {
        let wrong = format!("connects to {host}, which no interface of this node has");
        (
            wrong,
            "Set the probes' host to an address of this node".to_owned(),
        )
    })
}

fn needs_anonymous(service: &Service, check: &HealthCheck) -> Option<(String, String)> {
    let is_closed =
        service.component() == API_SERVER && service.value("--anonymous-auth") == Some("false");
    (is_closed && check.is_https && !check.has_headers).then(|| {
        let wrong = "sends no credentials, and --anonymous-auth=false refuses it".to_owned();
        (
            wrong,
            "Remove --anonymous-auth=false, or use tcpSocket probes,".to_owned(),
        )
    })
}
