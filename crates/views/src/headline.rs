//! The answer in a few words. It follows the report's diagnosis, and holds no log text.

use super::problem::Problem;
use klogwatch_model::IncidentSeverity;
use klogwatch_report::words;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum StatusColor {
    /// Nothing is wrong, and enough was read to say so.
    Clear,
    /// Nothing is seen to be wrong, but not everything is seen.
    Unsure,
    /// What was found is over, or only possible.
    Calm,
    Trouble(IncidentSeverity),
}

pub struct Headline {
    pub tone: StatusColor,
    pub words: String,
}

impl Headline {
    /// None unless something is wrong now. `ongoing` has the severity of each incident that goes on,
    /// and `facts` counts what else the node's files show.
    pub fn of_trouble(
        diagnosis: Option<&Problem>,
        ongoing: &[IncidentSeverity],
        facts: usize,
    ) -> Option<Self> {
        let highest = ongoing.iter().copied().max();
        let (severity, words) = match (highest, diagnosis.filter(|it| it.is_pressing())) {
            (Some(severity), _) if severity > IncidentSeverity::Info => (severity, tally(ongoing)),
            (_, Some(diagnosis)) => {
                let severity = diagnosis.incident.map(|it| it.current_severity);
                (
                    severity.unwrap_or(IncidentSeverity::Warning),
                    "Something is wrong".into(),
                )
            }
            _ if facts > 0 => {
                let problems = words::count(facts as u64, "problem");
                (
                    IncidentSeverity::Warning,
                    format!("{problems} in the node's files"),
                )
            }
            _ => return None,
        };
        let tone = StatusColor::Trouble(severity);
        Some(Self { tone, words })
    }
}

/// `1 critical and 2 warning incidents`.
pub fn tally(severities: &[IncidentSeverity]) -> String {
    let adjectives = [
        (IncidentSeverity::Critical, "critical"),
        (IncidentSeverity::Warning, "warning"),
        (IncidentSeverity::Info, "minor"),
    ];
    let mut parts = Vec::new();
    for (severity, adjective) in adjectives {
        let count = severities
            .iter()
            .filter(|&&found| found == severity)
            .count();
        if count > 0 {
            parts.push(format!("{count} {adjective}"));
        }
    }
    let plural = if severities.len() == 1 { "" } else { "s" };
    format!("{} incident{plural}", words::list(&parts))
}
