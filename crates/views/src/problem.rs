//! One thing that is wrong, in the parts and the order that every view tells it in.

use std::sync::Arc;

use super::evidence::{Quoted, Repeats, quoted};
use klogwatch_model::{
    Change, Confidence, Fact, IncidentSeverity, Link, ProcessState, Status, Time,
};
use klogwatch_report::words;
use klogwatch_report::{Diagnosis, Evidence, Incident, Report};

/// Its text is not yet printable.
#[derive(Clone)]
pub struct Problem<'a> {
    /// None for a paste, or for what only a node's files show.
    pub incident: Option<&'a Incident>,
    pub title: &'a str,
    pub cause: Option<&'a str>,
    pub node: Option<&'a str>,
    pub summary: &'a str,
    pub confidence: Confidence,
    pub status: Status,
    /// From the symptom to the root.
    pub chain: &'a [Link],
    pub evidence: &'a [Evidence],
    pub facts: Vec<&'a Fact>,
    /// The likeliest first.
    pub changes: Vec<&'a Change>,
    pub advice: &'a [Arc<str>],
    pub fix: Option<&'a str>,
}

impl<'a> Problem<'a> {
    pub fn of(incident: &'a Incident) -> Self {
        Self {
            incident: Some(incident),
            title: &incident.title,
            cause: incident.cause.as_deref(),
            node: incident.node.as_deref(),
            summary: &incident.summary,
            confidence: incident.confidence,
            status: status(incident),
            chain: &incident.chain,
            evidence: &incident.evidence,
            facts: incident.facts.iter().collect(),
            changes: incident.changes.iter().collect(),
            advice: &incident.advice,
            fix: incident.fix.as_deref(),
        }
    }

    pub fn diagnosed(diagnosis: &'a Diagnosis, report: &'a Report) -> Self {
        let incident = report
            .incidents
            .iter()
            .find(|incident| Some(incident.id) == diagnosis.incident);
        let cause = diagnosis.cause.as_deref();
        let (facts, changes) = match incident {
            Some(incident) => (
                incident.facts.iter().collect(),
                incident.changes.iter().collect(),
            ),
            None => (
                report
                    .facts
                    .iter()
                    .filter(|fact| Some(fact.cause()) == cause)
                    .collect(),
                report
                    .changes
                    .iter()
                    .rev()
                    .filter(|it| it.component == diagnosis.component)
                    .collect(),
            ),
        };
        Self {
            incident,
            title: &diagnosis.title,
            cause,
            node: diagnosis.node.as_deref(),
            summary: &diagnosis.summary,
            confidence: diagnosis.confidence,
            status: match incident.map(status) {
                Some(Status::Over) => Status::Over,
                _ => diagnosis.status,
            },
            chain: &diagnosis.chain,
            evidence: &diagnosis.evidence,
            facts,
            changes,
            advice: &diagnosis.advice,
            fix: diagnosis.fix.as_deref(),
        }
    }

    pub fn severity(&self) -> Option<IncidentSeverity> {
        self.incident.map(|incident| incident.severity)
    }

    pub fn is_over(&self) -> bool {
        self.status == Status::Over
    }

    /// It goes on, and is more than a guess. Nothing beside it may sound like an all-clear.
    pub fn is_pressing(&self) -> bool {
        !self.is_over() && self.confidence > Confidence::Possible
    }

    /// A process is or was out of service.
    pub fn is_outage(&self) -> bool {
        let is_out = |link: &Link| link.state >= ProcessState::Stalled;
        self.severity() == Some(IncidentSeverity::Critical) || self.chain.iter().any(is_out)
    }

    /// The word that stands before its title, and the severity that colours it. What is over, or is
    /// only a guess, has no colour.
    pub fn badge(&self, severity: Option<IncidentSeverity>) -> (String, Option<IncidentSeverity>) {
        match severity {
            Some(severity) if self.is_over() => (format!("was {severity}"), None),
            None if self.is_over() => ("over".into(), None),
            None | Some(IncidentSeverity::Info) if !self.is_pressing() => ("possible".into(), None),
            Some(severity) => (severity.to_string(), Some(severity)),
            None => ("diagnosis".into(), Some(IncidentSeverity::Warning)),
        }
    }

    /// `2m 20s since 2026-03-07 09:16:00 UTC`. None without an incident.
    pub fn course(&self) -> Option<String> {
        let incident = self.incident?;
        let lasted = words::duration(incident.last_seen - incident.started_at);
        let began = words::moment(incident.started_at);
        Some(match self.status {
            Status::Ongoing => format!("{lasted} since {began} UTC"),
            Status::Over => format!("lasted {lasted} from {began} UTC"),
        })
    }

    /// How sure it is, and whether it goes on, as one line.
    pub fn certainty(&self) -> String {
        let certainty = words::certainty(self.confidence, self.status);
        match self.course() {
            Some(course) => format!("{certainty}, {course}."),
            None => format!("{certainty}."),
        }
    }

    /// `on cp1`, or `on cp1, and seen on cp2 and cp3`.
    pub fn place(&self) -> Option<String> {
        let nodes = self.incident.iter().flat_map(|incident| &incident.nodes);
        let others: Vec<_> = nodes.filter(|&node| Some(&**node) != self.node).collect();
        match (self.node, words::first_few(&others)) {
            (None, _) if others.is_empty() => None,
            (None, others) => Some(format!("on {others}")),
            (Some(node), _) if others.is_empty() => Some(format!("on {node}")),
            (Some(node), others) => Some(format!("on {node}, and seen on {others}")),
        }
    }

    /// The decisive line first. An incident from an older state file has only its sample.
    pub fn quotes(&self, repeats: Repeats) -> Vec<Quoted<'a>> {
        match self.incident {
            Some(incident) if self.evidence.is_empty() && !incident.sample.is_empty() => {
                vec![Quoted::sample(&incident.sample)]
            }
            _ => quoted(self.evidence, repeats),
        }
    }

    /// What the node's files add to the summary.
    pub fn fact_summaries(&self) -> impl Iterator<Item = &'a str> {
        self.facts
            .iter()
            .map(|fact| &*fact.summary)
            .filter(|&summary| !self.summary.contains(summary))
    }

    pub fn began(&self) -> Option<Time> {
        let first_line = || {
            self.evidence
                .iter()
                .filter_map(|evidence| evidence.time)
                .min()
        };
        self.incident
            .map(|incident| incident.started_at)
            .or_else(first_line)
    }

    /// A sentence for each change.
    pub fn change_sentences(&self) -> impl Iterator<Item = String> {
        self.changes.iter().map(|change| {
            let file = change
                .file
                .as_ref()
                .map(|file| format!(" ({file})"))
                .unwrap_or_default();
            let sentence = self
                .began()
                .map_or_else(|| words::difference(change), |at| words::change(change, at));
            format!("{sentence}{file}.")
        })
    }
}

/// One that has ended is over, whatever else is said of it.
pub fn status(incident: &Incident) -> Status {
    match incident.ended_at {
        Some(_) => Status::Over,
        None => incident.status,
    }
}
