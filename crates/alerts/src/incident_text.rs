//! What an alert or `status` says of an incident. It is the one gate for log text, and escapes it.

use klogwatch_model::{IncidentSeverity, Link};
use klogwatch_report::{Evidence, Incident};
use klogwatch_report::{printable, printable_lines, words};

/// Of the changes, and of the facts. The page has them all.
const MOST_LISTED: usize = 5;

/// The fields are in the order in which they are told.
pub struct IncidentText {
    pub summary: Option<String>,
    pub last_words: Option<String>,
    pub sample: Option<String>,
    pub changes: Vec<String>,
    pub facts: Vec<String>,
    pub advice: Vec<String>,
    pub fix: Option<String>,
    /// The processes from the symptom to the root. Like the next, it holds no log text.
    pub chain: Option<String>,
    /// How sure the diagnosis is, whether it still holds, and the incident's id.
    pub standing: String,
    /// How far it reaches, and since when.
    pub extent: String,
    /// Why it has its severity.
    pub why: Option<String>,
    pub silence: Option<String>,
}

impl IncidentText {
    pub fn of(incident: &Incident, log_text: bool) -> Self {
        let line = |text: &str| printable(text).into_owned();
        let quote = |text: &str| (log_text && !text.is_empty()).then(|| printable_lines(text));
        let listed = if log_text { MOST_LISTED } else { 0 };
        let change = |change| line(&words::change(change, incident.started_at));
        let advice = if log_text {
            &incident.advice
        } else {
            &incident.bare_advice
        };
        let silence = incident
            .silence
            .as_deref()
            .filter(|_| incident.current_severity == IncidentSeverity::Warning);
        Self {
            summary: quote(&line(&incident.summary)),
            last_words: Evidence::decisive(&incident.evidence)
                .and_then(|last| quote(&line(&last.message))),
            sample: quote(&incident.sample),
            changes: incident.changes.iter().take(listed).map(change).collect(),
            facts: incident
                .facts
                .iter()
                .take(listed)
                .map(|fact| line(&fact.summary))
                .collect(),
            advice: advice.iter().map(|step| line(step)).collect(),
            fix: incident.fix.as_deref().and_then(quote),
            chain: chain(incident).as_deref().map(line),
            standing: format!(
                "Confidence: {}. Status: {}. Incident: {}",
                incident.confidence.as_str(),
                incident.status.as_str(),
                incident.id
            ),
            extent: line(&extent(incident)),
            why: Some(line(&incident.why)).filter(|why| !why.is_empty()),
            silence: silence.and_then(quote),
        }
    }

    /// What follows a headline in plain text.
    pub fn lines(&self) -> Vec<String> {
        let mut lines = Vec::from_iter(
            self.last_words
                .iter()
                .map(|words| format!("Decisive line: {words}")),
        );
        lines.extend(
            self.changes
                .iter()
                .map(|change| format!("Changed: {change}")),
        );
        lines.extend(self.facts.iter().map(|fact| format!("Found: {fact}")));
        lines.extend(
            self.advice
                .iter()
                .zip(1..)
                .map(|(step, number)| format!("{number}. {step}")),
        );
        lines.extend(self.chain.iter().map(|chain| format!("Chain: {chain}")));
        lines.push(self.standing.clone());
        lines.push(self.extent.clone());
        lines.extend(
            self.why
                .iter()
                .map(|why| format!("Why this severity: {why}")),
        );
        lines
    }
}

/// Nodes are named only where the chain leaves the incident's own.
fn chain(incident: &Incident) -> Option<String> {
    let is_elsewhere = |link: &Link| link.node.is_some() && link.node != incident.node;
    let names_nodes = incident.chain.iter().any(is_elsewhere);
    let describe = |link: &Link| {
        let state = link.state.as_str();
        match &link.node {
            Some(node) if names_nodes => format!("{} on {node} ({state})", link.component),
            _ => format!("{} ({state})", link.component),
        }
    };
    let links: Vec<_> = incident.chain.iter().map(describe).collect();
    (!links.is_empty()).then(|| links.join(" → "))
}

fn extent(incident: &Incident) -> String {
    let (events, since) = (
        words::count(incident.count, "event"),
        words::moment(incident.started_at),
    );
    if incident.count == 0 {
        return format!("Since {since} UTC.");
    }
    let from = match &incident.components[..] {
        [] => String::new(),
        components => format!(" from {}", components.join(", ")),
    };
    let on = match &incident.nodes[..] {
        [] | [_] => String::new(),
        nodes => format!(" on {}", words::count(nodes.len() as u64, "node")),
    };
    format!("{events}{from}{on} since {since} UTC.")
}
