//! The engine's part of state format 2. Its evidence reads as today's, but its incidents held conclusions.

use klogwatch_model::{Fact, Hash, IncidentSeverity, Time};
use klogwatch_rules::recognize::rbac::Denials;
use serde::Deserialize;

use crate::detect::members::Members;
use crate::detect::storms::SavedStorms;
use crate::detect::{KnownFact, Process, ProcessHistory, Row, Totals};

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct EngineState {
    totals: Totals,
    patterns: Vec<Row>,
    processes: Vec<Process>,
    storms: SavedStorms,
    denials: Denials,
    #[serde(rename = "story")]
    process_history: ProcessHistory,
    incidents: Incidents,
}

#[derive(Default, Deserialize)]
struct Incidents {
    incidents: Vec<Incident>,
}

#[derive(Deserialize)]
struct Incident {
    id: Hash,
    root: Hash,
    storms: Vec<Hash>,
    severity: String,
    highest_severity: String,
    started_at: Time,
    detected_at: Time,
    ended_at: Option<Time>,
    forgotten_events: u64,
    facts: Vec<Fact>,
    announced: bool,
    held_until: Option<Time>,
}

impl EngineState {
    pub fn migrate(self) -> super::EngineState {
        let (mut facts, mut incidents) = (Vec::new(), crate::Incidents::default());
        for old in self.incidents.incidents {
            facts.extend(old.facts.into_iter().map(|fact| KnownFact {
                fact,
                first_seen: old.started_at,
                fatal_since: None,
                ended_at: old.ended_at,
                is_present: old.ended_at.is_none(),
            }));
            let members = self
                .storms
                .storms
                .iter()
                .filter(|it| old.storms.contains(&it.id));
            let others = old.storms.iter().copied().filter(|&id| id != old.root);
            incidents.incidents.push(crate::Incident {
                id: old.id,
                storms: [old.root].into_iter().chain(others).collect(),
                current_severity: severity(&old.severity),
                highest_severity: severity(&old.highest_severity),
                is_open: old.ended_at.is_none(),
                started_at: old.started_at,
                detected_at: old.detected_at,
                events: members
                    .map(|it| it.count)
                    .fold(old.forgotten_events, u64::saturating_add),
                announced: old.announced,
                held_until: old.held_until,
            });
        }
        super::EngineState {
            totals: self.totals,
            patterns: self.patterns,
            processes: self.processes,
            storms: self.storms,
            denials: self.denials,
            process_history: self.process_history,
            members: Members::default(),
            facts,
            incidents,
        }
    }
}

fn severity(reason: &str) -> IncidentSeverity {
    match reason {
        "down" | "stalled" => IncidentSeverity::Critical,
        "surge" | "minor" | "faded" | "usual-at-install" => IncidentSeverity::Info,
        _ => IncidentSeverity::Warning,
    }
}
