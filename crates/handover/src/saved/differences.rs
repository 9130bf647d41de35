//! Finds what must be equal on all masters of a cluster, and is not.

use std::collections::BTreeSet;

use super::setup::{API_SERVER, SERVICE_ACCOUNT_KEYS, Setup};
use klogwatch_model::{Fact, FactKind};

const CONTROLLER_MANAGER: &str = "kube-controller-manager";
const UNTRUSTED: &str = "certificate-untrusted";

/// Each component, a flag that names files of keys, what those are, and the cause that follows.
#[rustfmt::skip]
const KEYS: [(&str, &str, &str, &str); 5] = [
    (API_SERVER, "--client-ca-file", "cluster CA", UNTRUSTED),
    (API_SERVER, "--requestheader-client-ca-file", "front proxy CA", UNTRUSTED),
    (API_SERVER, "--etcd-cafile", "etcd CA", UNTRUSTED),
    ("etcd", "--peer-trusted-ca-file", "etcd peer CA", UNTRUSTED),
    (API_SERVER, SERVICE_ACCOUNT_KEYS, "service-account key", "unauthenticated"),
];
/// With another value of one of these, a request's fate depends on the master that it reaches.
const FLAGS: [(&str, &str); 11] = [
    (API_SERVER, "--api-audiences"),
    (API_SERVER, "--authorization-mode"),
    (API_SERVER, "--disable-admission-plugins"),
    (API_SERVER, "--enable-admission-plugins"),
    (API_SERVER, "--encryption-provider-config"),
    (API_SERVER, "--etcd-prefix"),
    (API_SERVER, "--runtime-config"),
    (API_SERVER, "--service-account-issuer"),
    (API_SERVER, "--service-cluster-ip-range"),
    (CONTROLLER_MANAGER, "--cluster-cidr"),
    (CONTROLLER_MANAGER, "--service-cluster-ip-range"),
];

/// What one node has, and in which file.
struct NodeValue<'a, T> {
    node: &'a str,
    path: &'a str,
    value: T,
}

/// A fact for each node that differs from most of the others.
pub fn masters_differ(nodes: &[(&str, &Setup)]) -> Vec<Fact> {
    let mut facts = Vec::new();
    for (component, flag, what, cause) in KEYS {
        let all = held(nodes, |setup| keys(setup, component, flag));
        // While a key is being replaced, some nodes have both the old and the new.
        for (odd, usual) in odd_ones(&all, |one, other| !one.is_disjoint(other)) {
            let summary = format!(
                "{} on {} holds another {what} than {} on {}.",
                odd.path, odd.node, usual.path, usual.node
            );
            let advice = "If these nodes are of one cluster, find out which of the two its clients use. Back up \
                the other master's keys, then give it that one, and the certificates or tokens signed with it.";
            facts.push(Fact {
                cause: Some(cause.into()),
                ..fact(
                    odd,
                    component,
                    &format!("The masters do not share one {what}"),
                    &summary,
                    advice,
                )
            });
        }
    }

    let releases = held(nodes, minor_release);
    let newest = releases.iter().max_by_key(|it| it.value);
    for (old, newest) in releases.iter().filter_map(|it| Some(it).zip(newest)) {
        if newest.value - old.value > 1 && old.node != newest.node {
            let summary = format!(
                "{} on {} runs the API server 1.{}, but {} runs 1.{}. They may be one release apart.",
                old.path, old.node, old.value, newest.node, newest.value
            );
            let advice = format!("Upgrade {}, one minor release at a time.", old.node);
            facts.push(Fact {
                cause: Some("api-not-served".into()),
                ..fact(
                    old,
                    API_SERVER,
                    "The masters' releases are too far apart",
                    &summary,
                    &advice,
                )
            });
        }
    }

    for (component, flag) in FLAGS {
        let all = held(nodes, |setup| {
            let (path, values) = setup.of(component)?;
            Some((path, values.get(flag).map(String::as_str)))
        });
        for (odd, usual) in odd_ones(&all, |one, other| items(*one) == items(*other)) {
            let [here, there] = [odd, usual].map(|it| it.value.unwrap_or("not set"));
            let summary = format!(
                "{flag} is {here} in {} on {}, but {there} on {}.",
                odd.path, odd.node, usual.node
            );
            let advice = format!(
                "If these nodes are of one cluster, and no change is being rolled out, find out which value of \
                 {flag} is meant. Set it on every master, one at a time."
            );
            facts.push(Fact {
                says_why: false,
                ..fact(
                    odd,
                    component,
                    "The masters' flags differ",
                    &summary,
                    &advice,
                )
            });
        }
    }
    facts
}

fn fact<T>(
    odd: &NodeValue<'_, T>,
    component: &str,
    title: &str,
    summary: &str,
    advice: &str,
) -> Fact {
    Fact {
        node: Some(odd.node.into()),
        component: Some(component.into()),
        title: Some(title.into()),
        advice: vec![advice.into()],
        ..Fact::new(FactKind::MastersDiffer, odd.path, summary)
    }
}

/// Of the nodes on which it is known.
fn held<'a, T>(
    nodes: &[(&'a str, &'a Setup)],
    read: impl Fn(&'a Setup) -> Option<(&'a str, T)>,
) -> Vec<NodeValue<'a, T>> {
    let of_node = |&(node, setup): &(&'a str, &'a Setup)| {
        let (path, value) = read(setup)?;
        Some(NodeValue { node, path, value })
    };
    nodes.iter().filter_map(of_node).collect()
}

/// Each with the node that most agree with. Two savings of one node are not two masters.
fn odd_ones<'a, T>(
    all: &'a [NodeValue<'a, T>],
    agree: impl Fn(&T, &T) -> bool,
) -> Vec<(&'a NodeValue<'a, T>, &'a NodeValue<'a, T>)> {
    let support =
        |one: &&NodeValue<'_, T>| all.iter().filter(|it| agree(&one.value, &it.value)).count();
    let Some(usual) = all.iter().rev().max_by_key(support) else {
        return Vec::new();
    };
    let is_odd = |it: &&NodeValue<'_, T>| it.node != usual.node && !agree(&it.value, &usual.value);
    all.iter().filter(is_odd).map(|odd| (odd, usual)).collect()
}

/// None unless every file that the flag names was saved.
fn keys<'a>(
    setup: &'a Setup,
    component: &str,
    flag: &str,
) -> Option<(&'a str, BTreeSet<&'a String>)> {
    let mut all = BTreeSet::new();
    for path in setup.paths(component, flag) {
        all.extend(setup.public.get(path)?);
    }
    Some((setup.paths(component, flag).next()?, all))
}

/// The 34 of an image's tag `v1.34.3`.
fn minor_release(setup: &Setup) -> Option<(&str, u32)> {
    let (path, values) = setup.of(API_SERVER)?;
    let (_, version) = values.get("image")?.rsplit_once(":v1.")?;
    Some((path, version.split('.').next()?.parse().ok()?))
}

/// A list in another order is taken to be the same.
fn items(value: Option<&str>) -> BTreeSet<&str> {
    value.iter().flat_map(|it| it.split([',', ' '])).collect()
}

#[cfg(test)]
mod tests {
    use super::super::setup::Settings;
    use super::*;

    fn master(node: &str, authorities: &[&str], minor: u32, modes: &str) -> Setup {
        let image = format!("r.test/kube-apiserver:v1.{minor}.2");
        let values = [
            ("--client-ca-file", "/ca.crt"),
            ("--advertise-address", node),
            ("--authorization-mode", modes),
            ("image", &image),
        ];
        let settings = Settings {
            component: API_SERVER.into(),
            values: values
                .map(|(name, value)| (name.into(), value.into()))
                .into(),
        };
        let authorities = authorities.iter().map(|it| it.to_string()).collect();
        Setup {
            files: [("/api.yaml".into(), settings)].into(),
            public: [("/ca.crt".into(), authorities)].into(),
            ..Setup::default()
        }
    }

    #[test]
    fn an_upgrade_and_a_change_of_authority_are_no_fault() {
        let old = master("cp1", &["old"], 33, "Node,RBAC");
        let new = master("cp2", &["new", "old"], 34, "RBAC,Node");
        assert_eq!(masters_differ(&[("cp1", &old), ("cp2", &new)]), []);
    }

    #[test]
    fn the_master_that_differs_from_the_others_is_named() {
        let odd = master("cp1", &["own"], 32, "AlwaysAllow");
        let [cp2, cp3] = ["cp2", "cp3"].map(|node| master(node, &["ours"], 34, "RBAC"));
        let facts = masters_differ(&[("cp1", &odd), ("cp2", &cp2), ("cp3", &cp3)]);
        let summaries: Vec<_> = facts.iter().map(|it| &*it.summary).collect();
        assert_eq!(
            summaries,
            [
                "/ca.crt on cp1 holds another cluster CA than /ca.crt on cp2.",
                "/api.yaml on cp1 runs the API server 1.32, but cp3 runs 1.34. They may be one release apart.",
                "--authorization-mode is AlwaysAllow in /api.yaml on cp1, but RBAC on cp2.",
            ]
        );
    }
}
