//! Puts a member's trouble down to the master at fault, and not to the masters that noticed it.

use std::borrow::Cow;
use std::sync::Arc;

use klogwatch_model::{Hash, ProcessId, Span, StormKind, Tier, Weight};
use klogwatch_rules::catalogue::RBAC_DENIED;
use klogwatch_rules::recognize::membership::{MemberId, NO_QUORUM, PEER_UNREACHABLE};

use super::cluster::{PeerGroup, QuorumLoss, peer_groups, quorum_losses};
use super::suspect::single;
use super::suspect::{Link, ROOT_DELAY};
use super::{Basis, Finding, Specificity, Suspect};
use crate::detect::intervals::Interval;
use crate::detect::members::View;
use crate::detect::{Ending, Storm, TimeRange};
use crate::{Evidence, Rules};

/// A member is missed only once a connection to it times out, and its clients may notice sooner.
const NOTICE_TIME: Span = Span::seconds(35);
/// A lease lasts 15 seconds unless a flag says otherwise.
const LEASE_TIME: Span = Span::seconds(20);

/// What a suspect says of the datastore's members.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MemberClaim {
    /// Another member cannot reach this one.
    Missing(MemberId),
    /// It has no quorum, while other members show that they have one.
    CutOff,
    NoQuorum,
    /// A storm of lines about a peer. One of the others says the same, of the right master.
    Hearsay,
}

/// Adds the members that are missing or have no quorum, and weighs the storms that tell of them anew.
pub fn members<'a>(suspects: &mut Vec<Suspect<'a>>, evidence: &'a Evidence, rules: &'a Rules) {
    for peer_group in peer_groups(evidence, rules) {
        for &view in &peer_group.views {
            let key = view.process.key();
            for suspect in suspects.iter_mut().filter(|it| it.process_key == key) {
                reweigh(suspect, view, &peer_group, evidence, rules);
            }
            let losses = quorum_losses(view, rules);
            let mut cut_off = Vec::new();
            for loss in losses.iter().filter(|it| has_lasted(it.period, rules)) {
                let missed = peer_group.missed_by_quorum(view, loss.period);
                if !missed.is_empty() {
                    cut_off.extend(loss.absences.iter().map(|absence| absence.id));
                }
                suspects.push(without_quorum(loss, &missed, view, evidence, rules));
            }
            for (&id, peer) in &view.peers {
                let absences = peer.absences.iter().filter(|it| !cut_off.contains(&it.id));
                for absence in absences.filter(|it| has_lasted(it.period, rules)) {
                    let storm = of_absence(absence, id, view, &peer_group, rules);
                    let suspect = suspect(
                        storm,
                        MemberClaim::Missing(id),
                        absence,
                        view,
                        evidence,
                        rules,
                    );
                    let is_silenced = suspect.cause.is_some_and(|cause| cause.silenced);
                    if !is_silenced || suspect.weight() == Weight::Critical {
                        suspects.push(suspect);
                    }
                }
            }
        }
    }
}

fn has_lasted(period: TimeRange, rules: &Rules) -> bool {
    period.span() >= rules.limits.sustained_span
}

fn period_of(storm: &Storm) -> TimeRange {
    TimeRange {
        since: storm.started_at,
        until: storm.last_seen,
    }
}

/// What a member logs of another is no fault of its own.
fn reweigh(
    suspect: &mut Suspect<'_>,
    view: &View,
    peer_group: &PeerGroup<'_>,
    evidence: &Evidence,
    rules: &Rules,
) {
    if suspect.basis != Basis::Storm || suspect.storm.is_failure() || suspect.member_claim.is_some()
    {
        return;
    }
    let period = period_of(&suspect.storm);
    let has_any = |known: &[Hash]| {
        suspect
            .storm
            .summary
            .patterns
            .iter()
            .any(|it| known.contains(it))
    };
    let absences = view.peers.values().flat_map(|peer| peer.absences.iter());
    let is_accounted_for = !evidence.watermarks.has_ended
        || absences
            .clone()
            .any(|it| it.overlaps(period) && has_lasted(it.period, rules));
    let is_in_cluster = !view.voting_peers().is_empty() && !peer_group.lacked_quorum(view, period);
    let is_rejection = has_any(&view.rejection_patterns);
    let mut meanwhile = absences.filter(|it| it.overlaps(period));
    let turns_a_peer_away = is_rejection && meanwhile.clone().next().is_some();
    let repeats_a_reason = is_rejection && meanwhile.any(|it| it.reason.is_some());
    let weight = if (has_any(&view.peer_patterns) || repeats_a_reason) && is_accounted_for {
        suspect.member_claim = Some(MemberClaim::Hearsay);
        suspect.opens_incident = false;
        Weight::Evidence
    } else if is_in_cluster && (has_any(&view.stranger_patterns) || turns_a_peer_away) {
        suspect.weight().min(Weight::Warning)
    } else {
        return;
    };
    let summary = &mut suspect.storm.to_mut().summary;
    (summary.weight, summary.outage) = (weight, None);
    summary.earlier_outages.clear();
}

fn of_spell(
    interval: &Interval,
    process: &Arc<ProcessId>,
    period: TimeRange,
    rules: &Rules,
) -> Storm {
    let mut storm = single(interval.id, process, &interval.words, StormKind::Sustained);
    storm.count = interval.count;
    storm.started_at = period.since;
    storm.detected_at = period.since + rules.limits.sustained_span;
    storm.last_seen = period.until;
    storm.quiet = rules.limits.quiet;
    storm
}

fn of_absence(
    absence: &Interval,
    id: MemberId,
    view: &View,
    peer_group: &PeerGroup<'_>,
    rules: &Rules,
) -> Storm {
    let member = peer_group.member(id);
    let process = member.process.clone().unwrap_or_else(|| {
        Arc::new(ProcessId {
            node: Some(member.label()),
            pod: None,
            ..ProcessId::clone(&view.process)
        })
    });
    let mut storm = of_spell(absence, &process, absence.period, rules);
    storm.cause = absence.reason.clone().or(Some(PEER_UNREACHABLE.into()));
    // Every master knows a member by its id, but not by its name.
    storm.culprit_id = Some(Hash(id));
    storm.ending = Some(Ending::Reported);
    storm.summary.weight = Weight::Warning;
    if absence.period.span() >= rules.limits.page_after_peer {
        storm.summary.weight = Weight::Critical;
        storm.summary.outage = Some(absence.period);
    }
    storm
}

/// `missed`: what members that kept their quorum logged of this one.
fn without_quorum<'a>(
    loss: &QuorumLoss<'_>,
    missed: &[&Interval],
    view: &View,
    evidence: &Evidence,
    rules: &'a Rules,
) -> Suspect<'a> {
    let member_claim = if missed.is_empty() {
        MemberClaim::NoQuorum
    } else {
        MemberClaim::CutOff
    };
    let mut storm = of_spell(loss.leaderless, &view.process, loss.period, rules);
    storm.cause = Some(NO_QUORUM.into());
    if let [first, others @ ..] = &loss.absences[..] {
        // Peers that all fail for one reason, such as a certificate, are lost through that.
        let is_shared = others.iter().all(|it| it.reason == first.reason);
        let own = Some(*first).filter(|it| is_shared && it.reason.is_some());
        // One side may know only that it is refused, and the other why.
        let rank = |it: &&Interval| Some(rules.catalogue.find(it.reason.as_deref()?)?.rank);
        let best = missed.iter().copied().chain(own).max_by_key(rank);
        match best {
            Some(best) => {
                storm.cause = best.reason.clone().or(Some(PEER_UNREACHABLE.into()));
                storm.words = best.words.clone();
            }
            None => storm.witness = Some(first.words.clone()),
        }
    }
    storm.summary.weight = Weight::Critical;
    storm.summary.outage = Some(loss.period);
    let process = evidence.processes.get(view.process.key());
    storm.is_at_install = process.is_some_and(|it| it.run.was_installing(loss.period.since));
    suspect(storm, member_claim, loss.leaderless, view, evidence, rules)
}

fn suspect<'a>(
    mut storm: Storm,
    member_claim: MemberClaim,
    interval: &Interval,
    view: &View,
    evidence: &Evidence,
    rules: &'a Rules,
) -> Suspect<'a> {
    let (watermarks, key) = (&evidence.watermarks, view.process.key());
    let ends_at = match interval.ended_at {
        Some(end) if interval.is_dismissed || watermarks.has_ended => end,
        // It may be back only for a moment.
        Some(end) => end + rules.limits.max_gap,
        None => storm.end(),
    };
    let is_witness_gone = evidence
        .processes
        .get(key)
        .is_some_and(|it| it.is_missing());
    let is_unseen = watermarks.may_have_missed(key, ends_at) || is_witness_gone;
    let lacks_sign_of_health = interval.ended_at.is_none() && is_unseen;
    storm.ended_at = (ends_at <= watermarks.now && !lacks_sign_of_health).then_some(ends_at);

    let mut suspect = Suspect::new(Cow::Owned(storm), Basis::Storm, rules);
    if suspect.storm.cause() == Some(PEER_UNREACHABLE) {
        suspect.specificity = Specificity::Elsewhere;
    }
    suspect.member_claim = Some(member_claim);
    suspect.ends_at = ends_at;
    suspect.lacks_sign_of_health = lacks_sign_of_health;
    suspect
}

/// Where one of the two has a standing.
pub fn link(root: &Suspect<'_>, symptom: &Suspect<'_>) -> Option<Link> {
    let overlaps = root.onset <= symptom.ends_at && symptom.storm.started_at <= root.ends_at;
    let is_linked = stops_member(root, symptom)
        || (follows_from(root, symptom) && !stops_member(symptom, root));
    (overlaps && is_linked).then_some(Link::Member)
}

/// A process of an unknown node is on the master whose logs are read, and so not on a missing one.
fn is_on_its_master(other: &Suspect<'_>, member: &Suspect<'_>) -> bool {
    match member.member_claim {
        Some(MemberClaim::Missing(_)) => other.node_key == member.node_key,
        _ => other.may_share_node(member),
    }
}

/// Whether the root is why a member is missing, or has no quorum.
fn stops_member(root: &Suspect<'_>, member: &Suspect<'_>) -> bool {
    let Some(member_claim) = member.member_claim.filter(|&it| it != MemberClaim::Hearsay) else {
        return false;
    };
    let is_missing = matches!(member_claim, MemberClaim::Missing(_));
    let is_there = is_on_its_master(root, member);
    match root.member_claim {
        None => {}
        Some(MemberClaim::CutOff) => return is_missing && is_there,
        Some(_) => return false,
    }
    let is_datastore = root.process().component == member.process().component;
    let is_in_time = root.onset <= member.onset + ROOT_DELAY;
    let holds = root.opens_incident || root.lacks_sign_of_health;
    let is_consequence = root.cause.is_some_and(|cause| {
        &*cause.id == NO_QUORUM
            || member.outage_leads_to(cause)
            || !cause.blocks && !root.is_down_or_stalled()
    });
    let says_why = root.has_reason() && !is_consequence;
    if is_missing {
        let runs_it = root.process().tier == Tier::Node && root.is_down_or_stalled() && is_in_time;
        let fails = is_datastore && (root.storm.is_failure() || says_why);
        return holds && is_there && (fails || runs_it);
    }
    let is_voter = is_there || member_claim == MemberClaim::NoQuorum;
    holds && is_in_time && is_datastore && is_voter && says_why && root.is_down_or_stalled()
}

/// Whether the symptom is what a master logs while that member is missing, or has no quorum.
fn follows_from(member: &Suspect<'_>, symptom: &Suspect<'_>) -> bool {
    let Some(member_claim) = member.member_claim.filter(|&it| it != MemberClaim::Hearsay) else {
        return false;
    };
    let is_datastore = symptom.process().component == member.process().component;
    match symptom.member_claim {
        None => {}
        Some(MemberClaim::Hearsay) => return true,
        Some(MemberClaim::Missing(_)) => return member_claim == MemberClaim::NoQuorum,
        Some(_) => return false,
    }
    if let Some(fact) = symptom.fact.filter(|fact| fact.says_why) {
        return fact.cause() == NO_QUORUM && member_claim == MemberClaim::NoQuorum;
    }
    // A single restart on that master, which has not held it up, must not keep the finding open.
    if symptom.basis == Basis::Exit
        && !symptom.lacks_sign_of_health
        && symptom.specificity <= Specificity::Symptom
    {
        return false;
    }
    let delay = symptom.storm.started_at - member.storm.started_at;
    let is_new = delay + NOTICE_TIME >= Span::ZERO;
    let is_effect = symptom.cause.is_some_and(|it| member.outage_leads_to(it));
    if member_claim != MemberClaim::NoQuorum && !is_on_its_master(symptom, member) {
        // The other masters work on, after an election and some broken connections.
        let is_brief_upset = is_new && delay <= ROOT_DELAY && !symptom.is_down_or_stalled();
        return is_brief_upset && (is_datastore || is_effect);
    }
    // An API server that cannot read its roles refuses everyone.
    let is_refusal = symptom.storm.cause() == Some(RBAC_DENIED);
    let is_hit = symptom.process().tier == Tier::ControlPlane || !symptom.has_reason();
    let is_lost_voter = is_datastore && symptom.storm.is_failure() && !symptom.has_reason();
    let has_own_fault =
        symptom.is_last_words || (symptom.specificity == Specificity::Reason && delay > ROOT_DELAY);
    is_lost_voter || (is_new && (is_effect || is_refusal || (is_hit && !has_own_fault)))
}

/// Who does the work of a controller manager or a scheduler that is out.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Failover {
    /// The same program on this node holds the lease.
    Leader(Arc<str>),
    /// It had been waiting for a lease that some other master held.
    WasStandby,
}

impl Finding<'_> {
    /// None unless the root is a process with a lease, and something shows that another leads.
    pub fn failover(&self, evidence: &Evidence) -> Option<Failover> {
        let root = Some(self.root()).filter(|it| it.storm.is_failure() && it.depth == 0)?;
        let leases = evidence.members.leases.iter();
        let leases = leases.filter(|it| it.process.component == root.process().component);
        let holders = leases.clone().filter(|lease| lease.is_held);
        if let Some(latest) = holders.max_by_key(|lease| lease.since) {
            let process = evidence.processes.get(latest.process.key())?;
            let is_up =
                !process.is_missing() && process.run.stopped_at(process.last_heard).is_none();
            let node = latest.process.node.clone();
            return node
                .filter(|_| is_up && process.key != root.process_key)
                .map(Failover::Leader);
        }
        // A lease that is free is taken within seconds.
        let mut own = leases.filter(|lease| lease.process.key() == root.process_key);
        own.any(|lease| root.storm.started_at - lease.since > LEASE_TIME)
            .then_some(Failover::WasStandby)
    }
}
