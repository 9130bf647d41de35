//! Says which masters are up, whether the cluster still serves, and what that means for a finding.

use std::sync::Arc;

use klogwatch_engine::Finding;
use klogwatch_engine::investigate::{self as engine, Failover, MemberClaim};
use klogwatch_model::{ClusterState, Confidence, MemberState, Programs};
use klogwatch_rules::catalogue::Explanation;
use klogwatch_rules::recognize::membership::PEER_UNREACHABLE;

use super::data::{Cluster, Member};
use super::{Reporter, words};

/// The worst off, where an input holds several.
pub fn cluster(reporter: &Reporter<'_>) -> Option<Cluster> {
    let cluster = all(reporter).into_iter().next()?;
    let member = |member: &engine::Member| Member {
        name: member.name.clone(),
        address: member.address.clone(),
        id: member.id.map(|id| format!("{id:x}").into()),
        label: member.label(),
        state: member.state,
        is_leader: member.is_leader,
    };
    let mut sentences: Vec<_> = who_is_missing(&cluster).into_iter().collect();
    sentences.push(service(&cluster));
    Some(Cluster {
        state: cluster.state,
        members: cluster.members.iter().map(member).collect(),
        can_lose: cluster.can_lose(),
        summary: sentences.join(". ").into(),
    })
}

fn all(reporter: &Reporter<'_>) -> Vec<engine::Cluster> {
    let mut clusters = engine::clusters(&reporter.engine.evidence, &reporter.engine.rules);
    for member in clusters.iter_mut().flat_map(|it| &mut it.members) {
        if let Some(process) = &member.process {
            member.name = reporter.node(&process.node).or(member.name.take());
        }
    }
    clusters
}

/// The cluster that a finding is in. None once it is over, since the state is the present one.
fn around(finding: &Finding<'_>, reporter: &Reporter<'_>) -> Option<engine::Cluster> {
    let mut clusters = all(reporter);
    if clusters.len() > 1 {
        let process = finding.root().process();
        clusters.retain(|it| it.members.iter().any(|member| member.is_beside(process)));
    }
    let cluster = clusters.into_iter().next();
    cluster.filter(|_| finding.ended_at.is_none())
}

/// What the catalogue needs to know to give only safe steps.
pub struct Safety {
    pub has_quorum: Option<bool>,
    pub member: Option<Arc<str>>,
    pub confidence: Confidence,
}

pub fn safety(finding: &Finding<'_>, reporter: &Reporter<'_>) -> Safety {
    let root = finding.root();
    let mut safety = Safety {
        has_quorum: None,
        member: None,
        confidence: finding.confidence,
    };
    let Some(cluster) = around(finding, reporter) else {
        let is_down = root.storm.is_failure() && finding.ended_at.is_none();
        if is_down && engine::is_only_member(root.process(), &reporter.engine.evidence) {
            safety.has_quorum = Some(false);
            safety.member = reporter.node(&root.process().node);
        }
        return safety;
    };
    safety.has_quorum = match cluster.state {
        ClusterState::Healthy | ClusterState::Degraded => Some(true),
        ClusterState::NoQuorum if !cluster.may_be_cut_off => Some(false),
        ClusterState::NoQuorum | ClusterState::Unknown => None,
    };
    let mut missing = cluster.members.iter().filter(|it| it.state.is_missing());
    let at_fault = missing.clone().find(|it| it.is_beside(root.process()));
    let is_listed = cluster
        .members
        .iter()
        .any(|it| it.is_beside(root.process()));
    if !is_listed
        && root.storm.is_failure()
        && Programs::built_in().is_datastore(&root.process().component)
    {
        // It has been removed from the cluster.
        safety.member = reporter.node(&root.process().node);
        return safety;
    }
    if at_fault.is_none() && cluster.state != ClusterState::Healthy {
        // Steps must wait for a member that is missing, but another's fault is no reason to replace
        // it. Nor may a restore overwrite members that are only stopped.
        safety.confidence = safety.confidence.min(Confidence::Likely);
    }
    if cluster.state == ClusterState::NoQuorum {
        safety.confidence = safety.confidence.min(Confidence::Likely);
    }
    let awaited = missing
        .next()
        .filter(|_| cluster.state == ClusterState::Degraded);
    safety.member = at_fault.or(awaited).map(engine::Member::label);
    safety
}

/// Names the master at fault, and adds what the fault means for the cluster.
pub fn explain(explanation: &mut Explanation, finding: &Finding<'_>, reporter: &Reporter<'_>) {
    let lead = finding.lead();
    let cluster = around(finding, reporter);
    let node = reporter.node(&lead.process().node);
    let node = node.as_deref().unwrap_or("this master");
    let has_reason = lead.storm.cause() != Some(PEER_UNREACHABLE);
    let mut sentences = vec![explanation.summary.to_string()];
    match lead.member_claim {
        Some(MemberClaim::Missing(_)) if has_reason => {
            sentences.push(format!("The other members cannot work with {node}'s etcd"));
        }
        Some(MemberClaim::Missing(_)) => {
            explanation.title = "An etcd member is down or cut off".into();
            let mut members = cluster.iter().flat_map(|it| &it.members);
            let is_back =
                members.any(|it| it.is_beside(lead.process()) && it.state == MemberState::Up);
            let state = match finding.ended_at {
                _ if is_back => "was down or cut off, and is back",
                Some(_) => "was down or cut off",
                None => "is down or cut off",
            };
            let address = explanation.culprit.as_deref().filter(|it| it.contains(':'));
            sentences[0] = match address {
                Some(address) if address.contains(node) => format!("etcd at {address} {state}"),
                Some(address) => format!("{node}'s etcd ({address}) {state}"),
                None => format!("{node}'s etcd {state}"),
            };
        }
        Some(MemberClaim::CutOff) if !has_reason => {
            explanation.title = "An etcd member is cut off from the others".into();
            explanation.culprit = None;
            sentences[0] = format!("{node}'s etcd runs, but is cut off from the other members");
        }
        _ => {}
    }

    let is_about_members = finding.members.iter().any(|it| it.member_claim.is_some());
    let is_outage = finding
        .members
        .iter()
        .any(|it| it.is_down_or_stalled() && it.depth > 0);
    let failover = finding.failover(&reporter.engine.evidence);
    match failover.filter(|_| finding.ended_at.is_none()) {
        Some(Failover::Leader(leader)) => sentences.push(format!(
            "It is a standby: the leader on {leader} is still working"
        )),
        Some(Failover::WasStandby) if cluster.is_some() => {
            sentences.push(
                "It was a standby: another master was the leader when it last ran".to_owned(),
            );
        }
        _ => {}
    }
    if let Some(cluster) = cluster {
        let is_news = cluster.state != ClusterState::Healthy && finding.root().is_down_or_stalled();
        if cluster.state == ClusterState::NoQuorum && (is_about_members || is_news) {
            let says_no_more =
                lead.member_claim == Some(MemberClaim::NoQuorum) && lead.storm.witness.is_some();
            sentences.drain(..usize::from(says_no_more));
            sentences.extend(who_is_missing(&cluster));
        }
        if is_about_members || is_outage || is_news {
            sentences.push(service(&cluster));
        }
    }
    if !sentences.is_empty() {
        explanation.summary = sentences.join(". ").into();
    }
}

fn who_is_missing(cluster: &engine::Cluster) -> Option<String> {
    let missing = cluster.members.iter().filter(|it| it.state.is_missing());
    let names: Vec<_> = missing.clone().map(|it| it.label().to_string()).collect();
    let is_sure = missing.clone().all(|it| it.state == MemberState::Down);
    let state = if is_sure { "down" } else { "down or cut off" };
    (!names.is_empty()).then(|| format!("etcd is {state} on {}", words::list(&names)))
}

/// Whether the cluster still serves, and how many more masters it can lose.
fn service(cluster: &engine::Cluster) -> String {
    let all = cluster.members.len();
    let up = cluster.count(|state| state == MemberState::Up);
    let are_up = match up {
        _ if up == all => format!("All {all} etcd members are up"),
        1 => format!("1 of {all} members is up"),
        _ => format!("{up} of {all} members are up"),
    };
    let margin = cluster.can_lose().map(|spare| match spare {
        0 => "the cluster stops if one more member fails".to_owned(),
        _ => format!("the cluster can lose {spare} and still work"),
    });
    match (cluster.state, margin) {
        (ClusterState::NoQuorum, _) if cluster.may_be_cut_off => {
            "This master cannot reach any other etcd member, and has no quorum: either the cluster is down and accepts no writes, or only this master is cut off".to_owned()
        }
        (ClusterState::NoQuorum, Some(_)) => {
            format!("{are_up}: there is no quorum, and the cluster accepts no writes")
        }
        (ClusterState::NoQuorum, None) => {
            "There is no quorum, and the cluster accepts no writes".to_owned()
        }
        (ClusterState::Degraded, Some(margin)) => format!("{are_up}: writes work, and {margin}"),
        (ClusterState::Degraded, None) => {
            "The other members show no loss of quorum, but the cluster may stop if one more member fails".to_owned()
        }
        (ClusterState::Healthy, Some(margin)) => format!("{are_up}, and {margin}"),
        (ClusterState::Healthy, None) => "No etcd member is known to be missing".to_owned(),
        (ClusterState::Unknown, _) => {
            "These logs do not show whether the other masters still have a quorum".to_owned()
        }
    }
}
