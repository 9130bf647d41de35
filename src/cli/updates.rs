//! Prints each incident when it starts, changes and ends.

use std::io;
use std::sync::Arc;

use foldhash::HashMap;

use super::output;
use klogwatch_model::{Hash, IncidentSeverity};
use klogwatch_report::words;
use klogwatch_report::{Evidence, Incident};
use klogwatch_views::text;

/// Each incident as it was last told.
#[derive(Default)]
pub struct IncidentUpdates(HashMap<Hash, Incident>);

impl IncidentUpdates {
    pub fn tell(&mut self, incidents: &[Incident]) -> io::Result<()> {
        let mut earlier = std::mem::take(&mut self.0);
        for incident in incidents
            .iter()
            .filter(|incident| incident.severity >= IncidentSeverity::Warning)
        {
            let told = earlier.remove(&incident.id);
            let updates = told
                .as_ref()
                .map_or_else(|| Some(incident.clone()), |told| updates(incident, told));
            if let Some(updates) = &updates {
                output::print(&format!(
                    "{}\n",
                    text::announcement(updates, output::style())
                ))?;
            }
            self.0.insert(
                incident.id,
                told.filter(|_| updates.is_none())
                    .unwrap_or_else(|| incident.clone()),
            );
        }
        Ok(())
    }
}

/// `incident`, less what `told` has said already. None if nothing has happened that is worth telling.
fn updates(incident: &Incident, told: &Incident) -> Option<Incident> {
    if incident.cause != told.cause {
        return Some(incident.clone());
    }
    if (incident.severity, incident.ended_at.is_some()) == (told.severity, told.ended_at.is_some())
    {
        return None;
    }
    let mut updates = Incident {
        advice: Vec::new(),
        fix: None,
        sample: Arc::default(),
        ..incident.clone()
    };
    let decisive = Evidence::decisive(&incident.evidence).zip(Evidence::decisive(&told.evidence));
    if decisive.is_some_and(|(now, then)| words::alike(&now.message, &then.message)) {
        updates.evidence.clear();
    }
    updates
        .changes
        .retain(|change| !told.changes.contains(change));
    updates.facts.retain(|fact| !told.facts.contains(fact));
    Some(updates)
}
