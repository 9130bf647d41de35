//! How the facts from the node's files bear on what the logs show.

use std::borrow::Cow;
use std::sync::Arc;

use klogwatch_model::{Component, Fact, FactKind, ProcessId, Quote, StormKind, Tier, Time, Weight};

use super::suspect::Link;
use super::suspect::single;
use super::{Basis, Finding, Specificity, Suspect};
use crate::detect::{Ending, KnownFact, TimeRange};
use crate::{Evidence, Rules};

const UNAUTHENTICATED: &str = "unauthenticated";

/// How a fact bears on a suspect. A later one bears more.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Relevance {
    /// It is about the same process, but is not why that fails.
    Related,
    /// It says that the process is absent or unhealthy, where nothing says more.
    Describes,
    /// It stops something that the process needs.
    ExplainsIndirectly,
    Explains,
    /// It is the reason, and the log names its file too.
    IsQuoted,
}

/// A fact that stops its component is a suspect, whether or not the logs show anything.
pub fn fatal<'a>(evidence: &'a Evidence, rules: &'a Rules) -> impl Iterator<Item = Suspect<'a>> {
    let fatal = evidence.facts.iter().filter(|known| known.fact.is_fatal);
    fatal.map(|known| suspect(known, evidence, rules))
}

/// The present facts that no finding holds.
pub fn unused<'a>(
    findings: &[Finding<'a>],
    evidence: &'a Evidence,
    rules: &'a Rules,
) -> Vec<Suspect<'a>> {
    let ongoing = || findings.iter().filter(|it| it.ended_at.is_none());
    let is_used =
        |fact: &Fact| ongoing().any(|it| it.detected_at.is_some() && it.facts.contains(&fact));
    let present = evidence.facts.iter().filter(|it| it.ended_at.is_none());
    let unused = present.filter(|it| !it.fact.is_fatal && !is_used(&it.fact));
    unused
        .map(|known| suspect(known, evidence, rules))
        .collect()
}

fn suspect<'a>(known: &'a KnownFact, evidence: &Evidence, rules: &'a Rules) -> Suspect<'a> {
    let fact = &known.fact;
    let component = rules
        .catalogue
        .component(fact.component.as_deref().unwrap_or(Component::UNKNOWN));
    let process = Arc::new(ProcessId::new(&component, fact.node.as_deref(), None));
    let period = period(known, evidence, rules);
    let mut storm = single(known.id(), &process, &Quote::default(), StormKind::Down);
    storm.cause = Some(fact.cause().into());
    storm.count = 0;
    storm.started_at = period.since;
    storm.detected_at = period.until.min(period.since + rules.limits.sustained_span);
    storm.last_seen = period.until;
    storm.ended_at = known.ended_at;
    storm.summary.weight = Weight::Warning;
    if fact.is_fatal && component.tier == Tier::ControlPlane {
        storm.summary.weight = Weight::Critical;
        storm.summary.outage = Some(period);
    }

    let mut suspect = Suspect::new(Cow::Owned(storm), Basis::Fact, rules);
    suspect.fact = Some(fact);
    suspect.specificity = if fact.says_why {
        Specificity::Reason
    } else {
        Specificity::Symptom
    };
    suspect.opens_incident = fact.is_fatal && period.span() >= rules.limits.sustained_span;
    suspect.lacks_sign_of_health = known.ended_at.is_none();
    suspect.ends_at = known.ended_at.unwrap_or(period.until + rules.limits.quiet);
    suspect
}

/// A daemon times a fact itself. With one look only, it has held since its file says, or else for long.
fn period(known: &KnownFact, evidence: &Evidence, rules: &Rules) -> TimeRange {
    let until = known.ended_at.unwrap_or(evidence.watermarks.now);
    let mut since = known.fatal_since.unwrap_or(known.first_seen).min(until);
    if evidence.watermarks.has_ended {
        let stated = known.fact.since.filter(|&stated| stated <= until);
        since = since.min(stated.unwrap_or(until - rules.limits.page_after));
    }
    TimeRange { since, until }
}

/// Where one of the two is a fatal fact.
pub fn link(root: &Suspect<'_>, symptom: &Suspect<'_>) -> Option<Link> {
    let overlaps =
        root.storm.started_at <= symptom.ends_at && symptom.storm.started_at <= root.ends_at;
    if !overlaps || !root.may_share_node(symptom) {
        return None;
    }
    if root.fact.is_some_and(|fact| fact.says_why) {
        if relevance(root, symptom) > Some(Relevance::Describes) {
            return Some(Link::Fact);
        }
        // Two reasons for one node's outage are still one outage.
        let are_both_out = symptom.fact.is_some() && root.is_down_or_stalled();
        let is_bystander =
            symptom.specificity <= Specificity::UnknownError && !symptom.is_last_words;
        let is_same_program = root.process().component == symptom.process().component;
        return (are_both_out || is_bystander || is_same_program).then_some(Link::Together);
    }
    // A fact that says only that a process is absent goes with whatever else shows that.
    let is_same_program = root.process().component == symptom.process().component;
    let is_under = root.process().tier == Tier::Node && root.is_down_or_stalled();
    let is_bare = symptom.fact.is_some_and(|fact| !fact.says_why);
    if is_bare && root.fact.is_none() && root.is_down_or_stalled() && (is_same_program || is_under)
    {
        return Some(Link::Fact);
    }
    let follows = symptom
        .cause
        .is_some_and(|cause| root.outage_leads_to(cause));
    (root.fact.is_some() && follows && !symptom.has_reason()).then_some(Link::Dependency)
}

fn relevance(of: &Suspect<'_>, on: &Suspect<'_>) -> Option<Relevance> {
    let fact = of
        .fact
        .filter(|it| it.kind != FactKind::CertificateExpiring)?;
    let is_about_it = fact.component.as_ref() == Some(&on.process().component);
    let is_own = is_about_it && on.is_down_or_stalled();
    if !fact.says_why {
        let is_check = matches!(fact.kind, FactKind::ProcessAbsent | FactKind::ProbeFailed);
        let has_no_line = on.storm.ending.is_some_and(|it| it <= Ending::Absent);
        let relevance = if is_check && has_no_line {
            Relevance::Describes
        } else {
            Relevance::Related
        };
        return is_own.then_some(relevance);
    }

    let is_same_cause = of.storm.cause == on.storm.cause;
    if (is_own || is_same_cause) && on.storm.words.text.contains(&*fact.path) {
        return Some(Relevance::IsQuoted);
    }
    // A wrong setting or certificate shows in the log only as a peer that is not reached, or refuses.
    let is_mismatch = matches!(
        fact.kind,
        FactKind::SettingsConflict | FactKind::CertificateMismatch
    );
    let is_turned_away = on.specificity == Specificity::Elsewhere
        || on
            .cause
            .is_some_and(|it| it.leads_to(UNAUTHENTICATED) || &*it.id == UNAUTHENTICATED);
    if is_about_it
        && on.weight() >= Weight::Warning
        && (is_same_cause || (is_mismatch && is_turned_away))
    {
        return Some(Relevance::Explains);
    }
    // Whoever is shown an expired certificate complains of it too.
    let is_felt_by_all =
        fact.component.is_none() || fact.is_fatal || fact.kind == FactKind::CertificateExpired;
    // The kubelet may be running the wrong one of two manifests, and then its words mislead.
    let overrules = fact.is_fatal || fact.kind == FactKind::ManifestDuplicate;
    if (is_same_cause && (is_own || is_felt_by_all)) || (is_own && (overrules || !on.has_reason()))
    {
        return Some(Relevance::Explains);
    }

    let leads_to_it = on.cause.is_some_and(|effect| {
        let is_effect = of.cause.is_some_and(|cause| cause.leads_to(&effect.id));
        (is_effect && (fact.is_fatal || on.specificity == Specificity::Reason))
            || (of.outage_leads_to(effect) && !on.has_reason())
    });
    let runs_it = of.process().tier == Tier::Node && on.storm.is_failure() && !on.has_reason();
    let stops_it =
        runs_it || (fact.is_fatal && of.process().tier == Tier::Node && !on.has_reason());
    if (leads_to_it || stops_it) && (on.is_down_or_stalled() || fact.is_fatal) {
        return Some(Relevance::ExplainsIndirectly);
    }
    is_own.then_some(Relevance::Related)
}

/// The fact that is the reason for a finding, if one is, and all that bear on it.
pub fn of_finding<'a>(
    members: &[Suspect<'a>],
    lead: &Suspect<'a>,
    ends_at: Time,
    evidence: &'a Evidence,
    rules: &'a Rules,
) -> (Option<&'a Fact>, Vec<&'a Fact>) {
    let mut all: Vec<_> = members.iter().filter_map(|member| member.fact).collect();
    let mut best = None;
    for known in &evidence.facts {
        let has_held = known.first_seen <= ends_at || lead.lacks_sign_of_health;
        if !has_held
            || known
                .ended_at
                .is_some_and(|end| end < lead.storm.started_at)
        {
            continue;
        }
        let candidate = suspect(known, evidence, rules);
        let Some(relevance) =
            relevance(&candidate, lead).filter(|_| candidate.may_share_node(lead))
        else {
            continue;
        };
        if !all.contains(&&known.fact) {
            all.push(&known.fact);
        }
        if relevance > Relevance::Related && best.is_none_or(|(known, _)| relevance > known) {
            best = Some((relevance, &known.fact));
        }
    }
    let root = members.first().and_then(|root| root.fact);
    let reason = root.filter(|it| it.says_why).or(best.map(|(_, fact)| fact));
    (reason.or(lead.fact), all)
}
