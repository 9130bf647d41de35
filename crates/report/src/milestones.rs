//! The milestones of the report: starts, stops, exits and first errors.

use std::collections::BTreeSet;
use std::sync::Arc;

use klogwatch_engine::investigate::Specificity;
use klogwatch_engine::{Finding, detect};
use klogwatch_model::{MilestoneKind, Time};
use klogwatch_rules::recognize::message_of;

use super::Reporter;
use super::data::Milestone;

/// Oldest first.
pub fn milestones(findings: &[&Finding<'_>], reporter: &Reporter<'_>) -> Vec<Milestone> {
    let mut milestones = Vec::new();
    for known in &reporter.engine.evidence.process_history.milestones {
        if is_start_of_failing_run(known, reporter) {
            continue;
        }
        let words = known
            .words
            .as_ref()
            .filter(|_| known.kind == MilestoneKind::Exit);
        milestones.push(Milestone {
            kind: known.kind,
            time: reporter.time(first_missed(known, findings, reporter).unwrap_or(known.time)),
            node: reporter.node(&known.process.node),
            component: Arc::clone(&known.process.component),
            message: words.map(|words| message_of(&words.text).into()),
            count: known.repeats.saturating_add(1),
            until: known.until.map(|time| reporter.time(time)),
        });
    }
    for finding in findings {
        let storms = finding
            .members
            .iter()
            .filter(|it| it.opens_incident && it.fact.is_none());
        let storms = storms.map(|it| &*it.storm);
        let mut storms: Vec<_> = storms.filter(|it| !is_told_by_exit(it, reporter)).collect();
        storms.sort_by_key(|storm| storm.started_at);
        let mut told = BTreeSet::new();
        storms.retain(|storm| told.insert(storm.process.key()));
        milestones.extend(storms.into_iter().map(|storm| Milestone {
            kind: MilestoneKind::FirstError,
            time: reporter.time(storm.started_at),
            node: reporter.node(&storm.process.node),
            component: Arc::clone(&storm.process.component),
            message: Some(message_of(&storm.first.text).into()),
            count: 1,
            until: None,
        }));
    }
    milestones.sort_by_key(|milestone| milestone.time);
    milestones
}

/// A start in the midst of a crash loop is no recovery until its run has lasted.
fn is_start_of_failing_run(milestone: &detect::Milestone, reporter: &Reporter<'_>) -> bool {
    let engine = reporter.engine;
    let process = engine.evidence.processes.get(milestone.process.key());
    let failure = process.and_then(|process| process.failure.as_ref());
    let last_exit = failure
        .filter(|it| it.storm.is_some())
        .and_then(|it| it.exits.last());
    let has_lasted = engine.evidence.watermarks.now - milestone.time > engine.rules.limits.max_gap;
    milestone.kind == MilestoneKind::Start
        && !has_lasted
        && last_exit.is_some_and(|exit| exit.time <= milestone.time)
}

/// A process that is killed logs nothing, so it died when others first missed it.
fn first_missed(
    exit: &detect::Milestone,
    findings: &[&Finding<'_>],
    reporter: &Reporter<'_>,
) -> Option<Time> {
    let silence = exit.time..=exit.ended_by?;
    let signs = reporter
        .engine
        .rules
        .catalogue
        .outage_signs(&exit.process.component);
    let members = findings.iter().flat_map(|finding| &finding.members);
    let missing_it = members.filter(|member| {
        let is_sign = signs
            .iter()
            .any(|sign| Some(&*sign.id) == member.storm.cause());
        is_sign
            && member.specificity == Specificity::Elsewhere
            && member
                .process()
                .may_share_node(exit.process.node.as_deref())
    });
    missing_it
        .map(|it| it.storm.started_at)
        .filter(|time| silence.contains(time))
        .min()
}

/// Whether this is a failure whose beginning is already a milestone, or that has no line to show.
fn is_told_by_exit(storm: &detect::Storm, reporter: &Reporter<'_>) -> bool {
    let is_its_exit = |known: &detect::Milestone| {
        let span = known.time..=known.until.max(known.ended_by).unwrap_or(known.time);
        known.kind == MilestoneKind::Exit
            && known.process == storm.process
            && span.contains(&storm.started_at)
    };
    let mut milestones = reporter.engine.evidence.process_history.milestones.iter();
    storm.is_failure() && (storm.first.text.is_empty() || milestones.any(is_its_exit))
}
