//! What was found, put into words: the diagnosis, the incidents and their evidence.

mod causes;
mod certificates;
mod cluster;
mod counters;
mod data;
mod diagnosis;
mod incident;
mod last_words;
mod milestones;
mod overview;
mod printable;
mod reporter;
#[cfg(any(test, feature = "samples"))]
pub mod samples;
mod snapshot;
mod versions;
mod why;
mod wording;
pub mod words;

pub use counters::counters;
pub use data::*;
pub use printable::{printable, printable_lines};
pub use reporter::{Reporter, Scope};
pub use snapshot::{Health, Snapshot};

pub use klogwatch_model::{MilestoneKind, StormKind};

use klogwatch_engine::{self as engine};
use klogwatch_model::Span;

/// Long enough for a receiver that was down to learn of the end.
const ENDED_STAYS_ANNOUNCED: Span = Span::minutes(60);

pub fn report(reporter: &Reporter<'_>) -> Report {
    let findings = reporter.engine.findings();
    let is_worth_telling = |(finding, _): &&_| diagnosis::is_worth_telling(finding, reporter.scope);
    let diagnosis = findings
        .iter()
        .find(is_worth_telling)
        .map(|(finding, incident)| Diagnosis {
            incident: incident.as_ref().map(|incident| incident.id),
            ..diagnosis::diagnose(finding, reporter)
        });
    let with_incident = findings.iter().filter(|(_, incident)| incident.is_some());
    let with_incident: Vec<_> = with_incident.map(|(finding, _)| finding).collect();
    Report {
        incidents: incidents(&findings, |_, _| true, reporter),
        causes: causes::causes(diagnosis.as_ref(), reporter),
        milestones: milestones::milestones(&with_incident, reporter),
        last_words: last_words::last_words(reporter),
        versions: versions::logged(reporter),
        cluster: cluster::cluster(reporter),
        diagnosis,
        ..overview::overview(reporter)
    }
}

/// The incidents that receivers are to know of.
pub fn announced(reporter: &Reporter<'_>) -> Vec<Incident> {
    let now = reporter.engine.evidence.watermarks.now;
    let is_news = |finding: &engine::Finding<'_>, incident: &engine::Incident| {
        incident.announced
            && finding
                .ended_at
                .is_none_or(|end| now - end < ENDED_STAYS_ANNOUNCED)
    };
    incidents(&reporter.engine.findings(), is_news, reporter)
}

/// Changes whenever `announced` changes in a way that receivers must be sent.
pub fn announced_digest(engine: &engine::Engine) -> klogwatch_model::Hash {
    let kinds = engine
        .evidence
        .present_facts()
        .map(|fact| fact.kind as u64 + 1);
    kinds.fold(engine.incidents.digest, klogwatch_model::Hash::mix)
}

/// Oldest first.
fn incidents(
    findings: &[(engine::Finding<'_>, Option<engine::Incident>)],
    is_wanted: impl Fn(&engine::Finding<'_>, &engine::Incident) -> bool,
    reporter: &Reporter<'_>,
) -> Vec<Incident> {
    let mut incidents = Vec::new();
    let mut explained = Vec::new();
    for (finding, incident) in findings {
        let Some(incident) = incident else { continue };
        if is_wanted(finding, incident) {
            incidents.push(incident::describe(finding, incident, reporter));
        }
        if incident.is_open {
            explained.extend(&finding.facts);
        }
    }
    incidents.sort_by_key(|incident| (incident.started_at, incident.detected_at));
    incidents.extend(certificates::warning(&explained, reporter));
    incidents
}
