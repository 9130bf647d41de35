//! A client that is sent to this node, at an address where its server does not listen.

use std::net::SocketAddr;

use reqwest::Url;

use crate::certificate::Kubeconfig;
use crate::inspection::{Describe, Inspection, conflict};
use crate::network::{bindings, reaches};
use crate::node::Node;
use crate::program::{API_SERVER, ETCD};
use crate::services::Service;
use klogwatch_model::Fact;

pub fn check(node: &Node<'_>, inspection: &mut Inspection) {
    let Some(api) = node.config.known(API_SERVER) else {
        return;
    };
    inspection.facts.extend(etcd_servers(node, api));
    let Some(&(_, served)) = bindings(&api.program).first() else {
        return;
    };
    let in_use = Vec::from_iter(
        node.config
            .kubeconfigs
            .iter()
            .filter(|it| it.component.is_some()),
    );
    for kubeconfig in &in_use {
        inspection
            .facts
            .extend(api_server(node, kubeconfig, api, served));
    }
    inspection.count(
        in_use.len(),
        "kubeconfig{s} against the API server's address",
    );
}

/// Where a URL leads, if that is this node.
fn on_this_node(node: &Node<'_>, url: &Url) -> Option<SocketAddr> {
    let host = url.host_str()?;
    let address = node.config.address_of(host)?;
    let is_own = node
        .machine
        .has_address(address)
        .unwrap_or_else(|| node.config.is_this_node(host));
    is_own.then_some(SocketAddr::new(address, url.port_or_known_default()?))
}

fn api_server(
    node: &Node<'_>,
    kubeconfig: &Kubeconfig,
    api: &Service,
    served: SocketAddr,
) -> Option<Fact> {
    let (component, url) = (
        kubeconfig.component.as_deref()?,
        kubeconfig.server.as_ref()?,
    );
    let asked = on_this_node(node, url)?;
    if reaches(asked, served) || url.scheme() != "https" {
        return None;
    }
    let others = node
        .config
        .kubeconfigs
        .iter()
        .filter_map(|it| it.server.as_ref());
    let others = Vec::from_iter(others.filter(|it| it.host() == url.host()));
    let is_alone = others
        .iter()
        .any(|it| it.port_or_known_default() == Some(served.port()) && *it != url);
    // A balancer on this node may listen there, or be about to.
    let is_wrong = match node.machine.is_open(asked) {
        Some(is_open) => !is_open && (is_alone || !node.is_booting()),
        None => is_alone && !asked.ip().is_loopback(),
    };
    if !is_wrong {
        return None;
    }

    let (path, manifest) = (&kubeconfig.path, &api.program.file);
    let is_port = asked.port() != served.port();
    let (flag, value, old) = if is_port {
        (
            "--secure-port",
            served.port().to_string(),
            asked.port().to_string(),
        )
    } else {
        (
            "--bind-address",
            served.ip().to_string(),
            "0.0.0.0".to_owned(),
        )
    };
    let summary = format!(
        "{path} tells {component} to connect to {asked}, but the API server has {flag}={value} in {manifest}."
    );
    let address = if served.ip().is_unspecified() {
        asked.ip()
    } else {
        served.ip()
    };
    let restart = node
        .config
        .service(component)
        .map(|it| format!(", then run `{}`", it.restart()));
    let fix_client = format!(
        "Set server to https://{} in {path}{}.",
        SocketAddr::new(address, served.port()),
        restart.unwrap_or_default()
    );
    let advice = if is_alone {
        vec![fix_client]
    } else {
        vec![
            format!(
                "If a balancer should listen at {asked}, start it. If {flag} was changed to {value}, put {flag}={old} back {}.",
                api.program.where_to_edit()
            ),
            format!("To keep the new value, change every client. {fix_client}"),
        ]
    };
    let found = conflict(path, component, summary, advice);
    let is_latent =
        is_alone && node.started_before_edit(component, path) && node.is_steady(component);
    Some(
        found
            .titled("A kubeconfig does not lead to the API server")
            .latent_if(is_latent),
    )
}

/// One endpoint that works is enough for the API server.
fn etcd_servers(node: &Node<'_>, api: &Service) -> Option<Fact> {
    let etcd = node.config.known(ETCD)?;
    let setting = api.setting(&["--etcd-servers"])?;
    let parse = |list: &str| {
        list.split(',')
            .map(|url| Url::parse(url).ok())
            .collect::<Option<Vec<_>>>()
    };
    let mut served = Vec::new();
    for url in parse(etcd.value("--listen-client-urls")?)? {
        let socket = SocketAddr::new(
            node.config.address_of(url.host_str()?)?,
            url.port_or_known_default()?,
        );
        served.push((url.scheme().to_owned(), socket));
    }
    let mut asked = Vec::new();
    for url in parse(&setting.value)? {
        let socket = on_this_node(node, &url)?;
        let is_right = match served.iter().find(|(_, at)| reaches(socket, *at)) {
            // With certificates, the client uses TLS whatever the URL says.
            Some((scheme, _)) => {
                scheme == url.scheme()
                    || (scheme == "https" && api.value("--etcd-certfile").is_some())
            }
            // Another program may pass the connection on, unless the port is one of etcd's others.
            None => {
                let is_etcd_s = bindings(&etcd.program)
                    .iter()
                    .any(|(_, at)| reaches(socket, *at));
                !is_etcd_s && node.machine.is_open(socket) == Some(true)
            }
        };
        if is_right {
            return None;
        }
        asked.push(format!("{}://{socket}", url.scheme()));
    }

    let listed = Vec::from_iter(
        served
            .iter()
            .map(|(scheme, socket)| format!("{scheme}://{socket}")),
    );
    let summary = format!(
        "--etcd-servers in {} is {}, but etcd's --listen-client-urls in {} is {}.",
        setting.file,
        asked.join(","),
        etcd.program.file,
        listed.join(",")
    );
    let advice = [
        format!(
            "Set --etcd-servers={} {}.",
            listed.first()?.replace("//0.0.0.0:", "//127.0.0.1:"),
            api.program.where_to_edit_in(&setting.file)
        ),
        "If it was etcd's --listen-client-urls that changed, put that back instead.".to_owned(),
    ];
    let found = conflict(&setting.file, API_SERVER, summary, advice);
    Some(
        found
            .titled("The API server looks for etcd at the wrong address")
            .stopping(),
    )
}
