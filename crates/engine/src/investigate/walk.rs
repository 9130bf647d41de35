//! Goes from each suspect to the one that accounts for it, and gathers those that end at one root.

use std::cmp::Reverse;

use klogwatch_model::{Span, Time, Weight};

use super::links;
use super::suspect::Link;
use super::{Suspect, score};
use crate::Rules;

/// A symptom that is still logged this long after its root has ended is a fault of its own.
const TRAIL: Span = Span::minutes(1);
/// The best link to a root may close a circle, so a few more are kept.
const LINKS_KEPT: usize = 4;

/// The suspects of one finding.
pub struct Group<'a> {
    /// The root first, then each before its own symptoms.
    pub members: Vec<Suspect<'a>>,
    /// When it ended, or will end if nothing more happens.
    pub ends_at: Time,
    /// Whether everything that holds it open has ended.
    pub is_over: bool,
    pub lacks_sign_of_health: bool,
    /// Until this time it was a symptom of another finding.
    pub alone_since: Time,
}

impl<'a> Group<'a> {
    pub fn of(suspect: Suspect<'a>) -> Self {
        Self {
            ends_at: suspect.ends_at,
            is_over: suspect.is_over,
            lacks_sign_of_health: suspect.lacks_sign_of_health,
            alone_since: Time::MIN,
            members: vec![suspect],
        }
    }
}

/// Suspects that say the same, by their places, the best first.
type Fault = Vec<usize>;

pub fn group<'a>(mut suspects: Vec<Suspect<'a>>, rules: &Rules) -> Vec<Group<'a>> {
    // From here on, a lower place is a better score.
    suspects.sort_by_cached_key(|suspect| {
        (
            Reverse(score::of(suspect)),
            suspect.process().node.clone(),
            suspect.storm.id,
        )
    });
    let faults = faults(&suspects);
    let parents = parents(&faults, &suspects);
    let mut symptoms = vec![Vec::new(); faults.len()];
    let mut roots = Vec::new();
    for (fault, parent) in parents.into_iter().enumerate() {
        match parent {
            Some(parent) => symptoms[parent].push(fault),
            None => roots.push((fault, Time::MIN)),
        }
    }

    let members_of = |fault: usize| faults[fault].iter().map(|&place| &suspects[place]);
    let mut groups = Vec::new();
    while let Some((root, alone_since)) = roots.pop() {
        let whole = descend(root, &symptoms, |_| true);
        let all = whole.iter().flat_map(|&fault| members_of(fault));
        let holders = holders(members_of(root).collect(), all.collect(), rules);
        let ends_at = holders
            .iter()
            .map(|&(_, end)| end)
            .max()
            .unwrap_or_default();
        let lacks_sign_of_health = holders.iter().any(|(it, _)| it.lacks_sign_of_health);

        let outlasts = |it: &Suspect<'_>| it.opens_incident && it.storm.last_seen > ends_at + TRAIL;
        let kept = descend(root, &symptoms, |fault| {
            let is_alone = !lacks_sign_of_health && members_of(fault).any(outlasts);
            roots.extend(is_alone.then_some((fault, ends_at + TRAIL)));
            !is_alone
        });
        groups.push(Group {
            members: kept.into_iter().flat_map(members_of).cloned().collect(),
            ends_at,
            is_over: holders.iter().all(|(it, _)| it.is_over),
            lacks_sign_of_health,
            alone_since,
        });
    }
    groups
}

fn faults(suspects: &[Suspect<'_>]) -> Vec<Fault> {
    let mut faults: Vec<Fault> = Vec::new();
    for (place, suspect) in suspects.iter().enumerate() {
        let is_same = |&other: &usize| {
            let other = &suspects[other];
            other.storm.is_fault() && links::is_same_fault(suspect, other)
        };
        let mut joined = vec![place];
        if suspect.storm.is_fault() {
            let same = faults.extract_if(.., |fault| fault.iter().any(is_same));
            joined.extend(same.flatten());
            joined.sort_unstable();
        }
        faults.push(joined);
    }
    faults.sort_unstable();
    faults
}

/// The fault that each is a symptom of. Where links form a circle, its weakest is left out.
fn parents(faults: &[Fault], suspects: &[Suspect<'_>]) -> Vec<Option<usize>> {
    let mut steps = Vec::new();
    let mut candidates = Vec::new();
    for (symptom, members) in faults.iter().enumerate() {
        candidates.clear();
        for (root, roots) in faults
            .iter()
            .enumerate()
            .filter(|&(root, _)| root != symptom)
        {
            let is_allowed = |&(link, _): &(Link, bool)| link != Link::Together || root < symptom;
            let best = best_link(roots, members, suspects).filter(is_allowed);
            candidates.extend(best.map(|link| (link, Reverse(symptom), root)));
        }
        candidates.sort_unstable();
        steps.extend(candidates.iter().copied().take(LINKS_KEPT));
    }
    steps.sort_unstable();

    let mut parents = vec![None; faults.len()];
    for (_, Reverse(symptom), root) in steps {
        let mut ancestors = std::iter::successors(Some(root), |&fault| parents[fault]);
        if parents[symptom].is_none() && ancestors.all(|fault| fault != symptom) {
            parents[symptom] = Some(root);
        }
    }
    parents
}

/// With whether it crosses to another node. Only the gravest of the symptoms count.
fn best_link(roots: &Fault, symptoms: &Fault, suspects: &[Suspect<'_>]) -> Option<(Link, bool)> {
    let lead = &suspects[symptoms[0]];
    let gravest = symptoms.iter().map(|&place| &suspects[place]);
    let gravest = gravest.filter(|it| {
        it.weight() >= lead.weight()
            && it.specificity >= lead.specificity
            && it.is_last_words == lead.is_last_words
    });
    let mut best = None;
    for symptom in gravest {
        for root in roots.iter().map(|&place| &suspects[place]) {
            let link = links::link(root, symptom).map(|link| (link, !root.may_share_node(symptom)));
            best = best.into_iter().chain(link).min();
        }
    }
    best
}

/// This fault and its symptoms, as far as `follows` allows.
fn descend(
    root: usize,
    symptoms: &[Vec<usize>],
    mut follows: impl FnMut(usize) -> bool,
) -> Vec<usize> {
    let mut found = vec![root];
    let mut next = 0;
    while let Some(&fault) = found.get(next) {
        found.extend(symptoms[fault].iter().copied().filter(|&it| follows(it)));
        next += 1;
    }
    found
}

/// What holds a finding open, and until when: its root, and whatever stops the control plane.
/// Lesser symptoms trail on for minutes, and do not.
fn holders<'s, 'a>(
    root: Vec<&'s Suspect<'a>>,
    all: Vec<&'s Suspect<'a>>,
    rules: &Rules,
) -> Vec<(&'s Suspect<'a>, Time)> {
    let is_evidence = !root.iter().any(|it| it.storm.is_fault()) && all.len() > root.len();
    let mut holders = Vec::new();
    if is_evidence {
        let faults = all.iter().filter(|it| it.storm.is_fault());
        holders.extend(faults.map(|&it| (it, it.ends_at)));
    }
    if holders.is_empty() {
        holders.extend(root.iter().map(|&it| (it, it.ends_at)));
    }
    for outage in all.into_iter().filter(|it| it.weight() == Weight::Critical) {
        let quiet_at = outage.storm.last_seen + rules.limits.quiet;
        holders.push((outage, outage.ends_at.min(quiet_at)));
    }
    holders
}
