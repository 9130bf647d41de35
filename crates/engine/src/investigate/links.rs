//! Whether one suspect accounts for another, and how.

use klogwatch_model::{Span, Tier, Weight};
use klogwatch_rules::catalogue::Reach;

use super::suspect::{Link, ROOT_DELAY};
use super::{Basis, Specificity, Suspect, blame, facts};
use crate::detect::Ending;

/// What a cluster has lived with for this long is not why something breaks now.
const CHRONIC_AFTER: Span = Span::minutes(5);
/// An outage that is back within this time only had a lull.
const LULL: Span = Span::minutes(2);

/// Whether two faults are one: the same cause and culprit at the same time, on any node.
pub fn is_same_fault(one: &Suspect<'_>, other: &Suspect<'_>) -> bool {
    let (first, second) = if one.storm.started_at <= other.storm.started_at {
        (one, other)
    } else {
        (other, one)
    };
    let is_outage = second.weight() == Weight::Critical;
    let mut end = first.ends_at;
    if first.weight() == Weight::Critical && second.process().tier == Tier::ControlPlane {
        end = end + LULL;
    }
    let is_in_time = is_timeless(first, second)
        || (second.storm.started_at <= end && !(is_outage && is_chronic(first, second)));
    is_in_time
        && (first.kept_working, first.member_claim) == (second.kept_working, second.member_claim)
        && say_the_same(first, second)
}

fn say_the_same(one: &Suspect<'_>, other: &Suspect<'_>) -> bool {
    if one.storm.cause != other.storm.cause || one.fact.is_some() || other.fact.is_some() {
        return false;
    }
    let is_same_program = one.process().component == other.process().component;
    let Some(cause) = one.cause else {
        let patterns = [one, other].map(|it| it.storm.summary.patterns.first());
        return is_same_program && patterns[0] == patterns[1];
    };
    let is_shared = matches!(cause.reach, Reach::Cluster | Reach::ControlPlane);
    let culprits = one.storm.culprit_id.zip(other.storm.culprit_id);
    (is_same_program || is_shared) && culprits.is_none_or(|(one, other)| one == other)
}

pub fn link(root: &Suspect<'_>, symptom: &Suspect<'_>) -> Option<Link> {
    if root.member_claim.is_some() || symptom.member_claim.is_some() {
        return blame::link(root, symptom);
    }
    if root.fact.is_some() || symptom.fact.is_some() {
        return facts::link(root, symptom);
    }
    if !fits_in_time(root, symptom) || (root.kept_working && !symptom.kept_working) {
        return None;
    }
    if !root.storm.is_fault() {
        return names_cause_of(root, symptom).then_some(Link::Catalogue);
    }
    if !symptom.storm.is_fault() && say_the_same(root, symptom) {
        return Some(Link::Together);
    }
    // Only the control plane's trouble is felt on other nodes.
    if root.process().tier != Tier::ControlPlane && !root.may_share_node(symptom) {
        return None;
    }
    let together = || go_together(root, symptom).then_some(Link::Together);
    explanation(root, symptom).or_else(together)
}

/// A single line may have been logged at any time, or have none.
fn is_timeless(one: &Suspect<'_>, other: &Suspect<'_>) -> bool {
    one.basis == Basis::Line || other.basis == Basis::Line
}

fn fits_in_time(root: &Suspect<'_>, symptom: &Suspect<'_>) -> bool {
    let began = symptom.storm.started_at;
    let overlaps = root.onset <= began + ROOT_DELAY && began <= root.ends_at;
    is_timeless(root, symptom) || (overlaps && !is_chronic(root, symptom))
}

/// New beats chronic: an outage is put down to a lesser storm only if the two began together,
/// unless that one builds up, as a filling disk does.
fn is_chronic(older: &Suspect<'_>, newer: &Suspect<'_>) -> bool {
    let builds_up = older.cause.is_some_and(|cause| cause.builds_up);
    if older.is_down_or_stalled() || (builds_up && older.process().tier == Tier::ControlPlane) {
        return false;
    }
    let limit = match newer.weight() {
        Weight::Critical => ROOT_DELAY,
        _ => CHRONIC_AFTER,
    };
    newer.onset - older.storm.started_at > limit
}

/// What healthy clusters log too is weak, so it is the root only of what its cause explains directly.
fn names_cause_of(evidence: &Suspect<'_>, symptom: &Suspect<'_>) -> bool {
    let Some((cause, effect)) = evidence.cause.zip(symptom.cause) else {
        return false;
    };
    let is_direct = cause.reach == Reach::ControlPlane && cause.explains.contains(&effect.id);
    is_direct && symptom.storm.is_fault() && evidence.basis == Basis::Storm
}

fn explanation(root: &Suspect<'_>, symptom: &Suspect<'_>) -> Option<Link> {
    let is_same_process = root.is_of_same_process(symptom);
    let is_strong_enough = match root.weight() {
        // One workload's trouble explains only that process's other small troubles.
        Weight::Info => is_same_process && symptom.weight() <= Weight::Info,
        weight => {
            weight >= symptom.weight()
                || is_same_process
                || root.process().tier == Tier::ControlPlane
        }
    };
    if runs_its_pod(root, symptom) || (is_strong_enough && is_needed_by(root, symptom)) {
        return Some(Link::Dependency);
    }
    let (cause, effect) = root.cause.zip(symptom.cause)?;
    if !is_strong_enough || is_needed_by(symptom, root) {
        return None;
    }
    // Another process's trouble is not why one exits in words of its own.
    if cause.leads_to(&effect.id)
        && (is_same_process || symptom.specificity != Specificity::UnknownError)
    {
        return Some(Link::Catalogue);
    }
    (is_same_process && gives_reason_for(root, symptom)).then_some(Link::Reason)
}

/// Whether the root stops its process, and the symptom is what others log when that is out.
fn is_needed_by(root: &Suspect<'_>, symptom: &Suspect<'_>) -> bool {
    if !symptom
        .cause
        .is_some_and(|effect| root.outage_leads_to(effect))
    {
        return false;
    }
    // etcd's own timeouts are not why etcd is out.
    let is_own_sign = root.specificity > Specificity::UnknownError
        && root.cause.is_some_and(|it| root.outage_leads_to(it));
    let is_down_or_stalled = if root.storm.is_failure() {
        // One exit without a word shows too little: it may only have been restarted.
        let is_shown = root.basis == Basis::Storm || root.specificity > Specificity::Symptom;
        is_shown && !(is_own_sign && root.is_of_same_process(symptom))
    } else {
        can_stop(root) && !is_own_sign
    };
    is_down_or_stalled
        && root.storm.cause != symptom.storm.cause
        && symptom.specificity != Specificity::UnknownError
}

/// Whether the root is a kubelet or a runtime that is down, and the symptom a process that is simply not there.
fn runs_its_pod(root: &Suspect<'_>, symptom: &Suspect<'_>) -> bool {
    let is_absent = symptom.storm.ending == Some(Ending::Absent);
    is_absent
        && root.storm.is_failure()
        && root.process().tier == Tier::Node
        && symptom.process().tier == Tier::ControlPlane
}

fn can_stop(suspect: &Suspect<'_>) -> bool {
    let blocks = suspect.cause.is_some_and(|cause| cause.blocks);
    suspect.weight() == Weight::Critical || (blocks && suspect.weight() == Weight::Warning)
}

/// Of two known causes in one process.
fn gives_reason_for(root: &Suspect<'_>, symptom: &Suspect<'_>) -> bool {
    let Some((cause, effect)) = root.cause.zip(symptom.cause) else {
        return false;
    };
    let is_exit = symptom.storm.is_failure();
    if is_exit
        && symptom.specificity == Specificity::Elsewhere
        && cause.blocks
        && cause.rank > effect.rank
    {
        return true;
    }
    let is_deeper = match cause.reach {
        // A lost lease makes an exit, and an exit a failed check: the reverse of how they are ranked.
        Reach::Symptom => cause.rank < effect.rank && !symptom.is_last_words,
        _ => true,
    };
    effect.reach == Reach::Symptom && is_deeper && (!is_exit || can_stop(root))
}

/// Whether the symptom is likely to be part of the root's trouble, though no rule says how.
fn go_together(root: &Suspect<'_>, symptom: &Suspect<'_>) -> bool {
    if is_timeless(root, symptom) {
        return false;
    }
    let lead_time = symptom.storm.started_at - root.storm.started_at;
    let is_nameless = symptom.cause.is_none()
        || (symptom.storm.is_failure() && symptom.specificity == Specificity::Symptom);
    if root.is_of_same_process(symptom) {
        // What a process logs as it keeps dying, or as it is installed, is part of that.
        let is_dying = [root, symptom]
            .iter()
            .any(|it| it.opens_incident && it.storm.is_failure());
        let is_one_install =
            (root.storm.is_at_install || symptom.storm.is_at_install) && lead_time <= CHRONIC_AFTER;
        if is_dying || is_one_install || (is_nameless && lead_time <= ROOT_DELAY) {
            return true;
        }
    }
    is_nameless && is_felt_by(root, symptom)
}

fn is_felt_by(root: &Suspect<'_>, bystander: &Suspect<'_>) -> bool {
    if !root.opens_incident {
        return false;
    }
    if root.storm.is_failure() && root.process().tier == Tier::Node {
        return bystander.weight() <= root.weight();
    }
    let reaches_all = root.cause.is_some_and(|it| it.reach == Reach::ControlPlane);
    (reaches_all && root.weight() >= Weight::Warning)
        || (root.depth > 0 && root.weight() == Weight::Critical)
}
