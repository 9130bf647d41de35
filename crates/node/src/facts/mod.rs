//! The rules that make facts, one file for each subject. What a rule cannot be sure of is no fact.

mod absent;
pub mod chains;
mod clock;
pub mod disks;
mod endpoints;
mod expiry;
mod health_checks;
mod host;
pub mod kubelet;
pub mod named_files;
mod pod_network;
mod ports;
mod proxies;
mod runtime;
mod unhealthy;
mod versions;
mod volumes;

use crate::checks;
use crate::inspection::Inspection;
use crate::node::Node;
use crate::proc::Proc;
use crate::root::Root;
use klogwatch_model::Time;

/// Adds to `inspection` all that holds for the node. Certificates expire as of `at`.
pub fn all(node: &Node<'_>, at: Time, mut inspection: Inspection) -> Inspection {
    let mut all = node.config.inspection.clone();
    let certificates = node.config.certificates.iter();
    inspection
        .facts
        .extend(certificates.filter_map(|it| expiry::fact_at(it, at)));
    for rule in [
        clock::check,
        volumes::check,
        kubelet::check,
        runtime::check,
        host::check,
        pod_network::check,
        health_checks::check,
        endpoints::check,
        proxies::check,
        versions::check,
        ports::check,
        unhealthy::check,
    ] {
        rule(node, &mut inspection);
    }
    all.extend(inspection);
    for fact in &mut all.facts {
        fact.is_fatal = fact.is_fatal && node.is_fatal_now(fact);
    }
    kubelet::check_work(node, &mut all);
    absent::check(node, &mut all);
    all.checks = checks::all(node);
    all.count(all.checks.len(), "program{s} that should run");
    all.facts
        .sort_by_key(|fact| (!fact.is_fatal, !fact.says_why, fact.kind));
    all
}

/// Free space is known only on the running node.
pub fn of_disks(root: &Root, node: &Node<'_>) -> Inspection {
    let mut inspection = Inspection::default();
    if node.proc.is_some_and(Proc::is_live) {
        disks::check(root, node.config, &mut inspection);
    }
    inspection
}
