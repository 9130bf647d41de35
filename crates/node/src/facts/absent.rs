//! A process that should run and does not: its manifest is gone, its unit is off, or it is simply not there.

use crate::files::{folder_of, name_of};
use crate::inspection::{Describe, Inspection, fact, quoted};
use crate::node::{INSTALL_TIME, Node};
use crate::program::{ETCD, KUBELET};
use crate::services::{Service, Starter};
use crate::units::{ENABLED_UNITS, Enablement, Unit};
use klogwatch_model::{Distribution, Fact, FactKind, Span};

/// A restart takes less.
const RESTART_TIME: Span = Span::seconds(20);

/// It comes after the other rules, and adds no bare absence where one of them says why.
pub fn check(node: &Node<'_>, inspection: &mut Inspection) {
    for service in &node.config.services {
        let component = service.component();
        let switched_off = match &service.starter {
            Starter::LostManifest { .. } => lost_manifest(node, service),
            Starter::Unit(unit, _) => unit_off(node, service, unit),
            Starter::Manifest => None,
        };
        let is_explained = |fact: &Fact| {
            let about = fact
                .component
                .as_deref()
                .and_then(|it| node.config.service(it));
            let is_own = about.is_some_and(|it| it.component() == component);
            // The kubelet and the runtime are under every pod.
            let is_under = service.unit().is_none() && about.is_some_and(|it| it.unit().is_some());
            let is_warning = fact.kind == FactKind::CertificateExpiring;
            fact.says_why && !is_warning && (is_own || is_under)
        };
        if switched_off.is_some() {
            inspection.facts.extend(switched_off);
        } else if !inspection.facts.iter().any(is_explained) && is_overdue(node, service) {
            inspection.facts.push(not_running(service));
        }
    }
}

fn lost_manifest(node: &Node<'_>, service: &Service) -> Option<Fact> {
    let (component, file) = (service.component(), &service.program.file);
    // While it runs, its manifest is being replaced, or something else starts it.
    if node.processes.running(component).is_some() || node.is_being_installed(service) {
        return None;
    }
    let summary = format!("This master has no manifest for {component}: {file} is gone.");
    let put_back = format!(
        "Put the manifest back at {file}. It is often moved out to restart the pod: \
         `find /etc /root /home /tmp -name {}` looks for it.",
        quoted(&format!("{}*", name_of(file)))
    );
    // A new manifest for etcd would describe a new cluster.
    let phase = component
        .strip_prefix("kube-")
        .filter(|_| component != ETCD);
    let write_anew = phase
        .filter(|_| service.program.distribution == Distribution::Kubeadm)
        .map(|phase| {
            format!(
                "If it is lost, regenerate it: \
             `kubeadm init phase control-plane {phase} --config <the cluster's kubeadm.yaml>`."
            )
        });
    let advice = [put_back].into_iter().chain(write_anew);
    let found = Fact {
        since: node
            .files
            .modified(folder_of(file))
            .filter(|&time| time <= node.now),
        is_fatal: node.processes.is_absent(component),
        ..fact(
            FactKind::ProcessAbsent,
            file,
            Some(component),
            summary,
            advice,
        )
    };
    Some(
        found
            .titled("A static pod's manifest is gone")
            .caused_by("config-missing"),
    )
}

fn unit_off(node: &Node<'_>, service: &Service, unit: &Unit) -> Option<Fact> {
    let (component, name) = (service.component(), &unit.name);
    let is_absent = node.processes.is_absent(component);
    // Other installers start their units from one of their own, and Docker starts containerd.
    let is_enabled_by_hand = match service.program.distribution {
        Distribution::Kubeadm | Distribution::Units => is_absent || component == KUBELET,
        Distribution::K3s | Distribution::Rke2 | Distribution::K0s => is_absent,
        _ => false,
    };
    let enable = format!("systemctl enable --now {}", quoted(name));
    let (state, command) = match unit.enablement {
        Enablement::Masked => (
            format!("is masked by {}", service.program.file),
            format!("systemctl unmask {} && {enable}", quoted(name)),
        ),
        Enablement::Disabled if is_enabled_by_hand => (
            format!("is not enabled: {ENABLED_UNITS} has no link to it"),
            enable,
        ),
        _ => return None,
    };
    let is_running = node.processes.running(component).is_some();
    let outcome = if is_absent {
        "is not running"
    } else {
        "will not start after a reboot"
    };
    let summary = format!("{component} {outcome}, as its unit {name}.service {state}.");
    let advice = [format!(
        "Start it, and have it start at every boot: `{command}`."
    )];
    let found = Fact {
        is_fatal: is_absent,
        ..fact(
            FactKind::ProcessAbsent,
            &service.program.file,
            Some(component),
            summary,
            advice,
        )
    };
    Some(
        found
            .titled("A unit that the node needs is not enabled")
            .caused_by("unit-cannot-start")
            .latent_if(is_running),
    )
}

/// Whether it has had its time to start, and what starts it is there.
fn is_overdue(node: &Node<'_>, service: &Service) -> bool {
    let is_starter_ready = || {
        let mut units = node.config.services.iter().filter(|it| it.unit().is_some());
        units.all(|unit| node.is_steady(unit.component()))
    };
    let has_had_time = match service.starter {
        Starter::Manifest => {
            is_starter_ready() && !node.is_newer_than(&service.program.file, INSTALL_TIME)
        }
        Starter::LostManifest { .. } => false,
        Starter::Unit(..) => true,
    };
    has_had_time
        && !node.is_booting()
        && node.has_been_absent_for(service.component(), RESTART_TIME)
}

fn not_running(service: &Service) -> Fact {
    let (component, file) = (service.component(), &service.program.file);
    let summary = format!("{component} is not running, though {file} says that it should.");
    let advice = match service.unit() {
        Some(Unit { name, .. }) => {
            let name = quoted(name);
            format!(
                "Start it: `systemctl start {name}`. If it does not stay up, `systemctl status {name}` shows why it exits."
            )
        }
        None => format!(
            "See whether the kubelet starts it, and why it exits: `crictl ps -a --name {component}`."
        ),
    };
    Fact {
        says_why: false,
        ..fact(
            FactKind::ProcessAbsent,
            file,
            Some(component),
            summary,
            [advice],
        )
    }
}
