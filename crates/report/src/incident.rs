//! Describes one incident: its finding in words, with its identity and what changed before it.

use std::sync::Arc;

use klogwatch_engine::detect::Ending;
use klogwatch_engine::investigate::Suspect;
use klogwatch_engine::{self as engine, Finding};
use klogwatch_model::{ProcessId, StormKind, Tier, Weight};
use klogwatch_rules::catalogue::CRASH_LOOP;

use super::data::Incident;
use super::diagnosis::diagnose;
use super::why::why;
use super::{Reporter, wording};

pub fn describe(
    finding: &Finding<'_>,
    incident: &engine::Incident,
    reporter: &Reporter<'_>,
) -> Incident {
    let diagnosis = diagnose(finding, reporter);
    let lead = &finding.lead().storm;
    let mut members: Vec<_> = finding.members.iter().collect();
    // The views take the first storm for the root.
    members.sort_by_key(|it| {
        (
            it.storm.id != lead.id,
            it.storm.cause != lead.cause,
            it.storm.started_at,
        )
    });
    let is_listed = |it: &&&Suspect<'_>| reporter.engine.evidence.storms.get(it.storm.id).is_some();
    let storms = members.iter().filter(is_listed);
    let processes = || members.iter().map(|member| member.process());
    let last_seen = members.iter().map(|it| it.storm.last_seen).max();
    let limits = &reporter.engine.rules.limits;
    Incident {
        id: incident.id,
        severity: incident.highest_severity,
        current_severity: incident.current_severity,
        why: why(finding.reasons.highest, incident.highest_severity, limits).into(),
        silence: silence(finding, diagnosis.culprit.as_deref(), reporter),
        cause: diagnosis.cause,
        confidence: diagnosis.confidence,
        status: diagnosis.status,
        chain: diagnosis.chain,
        title: diagnosis.title,
        summary: diagnosis.summary,
        culprit: diagnosis.culprit,
        culprit_id: lead
            .culprit_id
            .map(|id| format!("{:.8}", id.to_string()).into()),
        advice: diagnosis.advice,
        bare_advice: wording::bare_advice(finding, reporter),
        fix: diagnosis.fix,
        evidence: diagnosis.evidence,
        changes: finding
            .changes
            .iter()
            .map(|it| reporter.change(it))
            .collect(),
        facts: finding.facts.iter().map(|it| reporter.fact(it)).collect(),
        node: diagnosis.node,
        nodes: distinct(
            members
                .iter()
                .filter_map(|it| reporter.node(&seen_by(it).node)),
        ),
        sample: Arc::clone(&lead.words.text),
        component: diagnosis.component,
        pattern: lead.summary.patterns.first().copied(),
        components: distinct(processes().map(|it| Arc::clone(&it.component))),
        storms: storms.map(|it| it.storm.id).collect(),
        count: incident.events,
        started_at: reporter.time(incident.started_at),
        detected_at: reporter.time(incident.detected_at),
        last_seen: reporter.time(last_seen.unwrap_or(incident.started_at)),
        ended_at: finding.ended_at.map(|time| reporter.time(time)),
    }
}

/// A missing member is seen by another master.
fn seen_by<'a>(suspect: &'a Suspect<'_>) -> &'a ProcessId {
    match suspect.member_claim {
        Some(_) => &suspect.storm.words.writer,
        None => suspect.process(),
    }
}

/// The lines of a cause file that silence it. An outage cannot be silenced, so it offers none.
fn silence(
    finding: &Finding<'_>,
    culprit: Option<&str>,
    reporter: &Reporter<'_>,
) -> Option<Arc<str>> {
    let lead = &finding.lead().storm;
    let is_outage = finding
        .members
        .iter()
        .any(|it| it.weight() == Weight::Critical);
    let is_node_down = lead.is_failure() && lead.process.tier != Tier::Other;
    if is_outage || is_node_down || finding.fact.is_some() || lead.kind == StormKind::Surge {
        return None;
    }
    let pattern = || lead.summary.patterns.last().map(ToString::to_string);
    let id = match (lead.cause(), lead.ending) {
        // A failure with no cause goes by its last words, or every crash loop would be silenced.
        (Some(CRASH_LOOP), Some(Ending::Unnamed)) | (None, _) => pattern()?,
        (Some(CRASH_LOOP), Some(_)) => return None,
        (Some(cause), _) => cause.to_owned(),
    };
    Some(
        reporter
            .engine
            .rules
            .catalogue
            .silencing(&id, culprit)
            .into(),
    )
}

/// In the order in which they first come.
fn distinct(names: impl Iterator<Item = Arc<str>>) -> Vec<Arc<str>> {
    let mut seen = foldhash::HashSet::default();
    names.filter(|name| seen.insert(Arc::clone(name))).collect()
}
