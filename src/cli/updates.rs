//! Prints each incident when it starts, changes and ends.

use std::io;
use std::sync::Arc;

use foldhash::HashMap;

use super::output;
use klogwatch_model::{Hash, IncidentSeverity};
use klogwatch_report::words;
use klogwatch_report::{Evidence, Incident};
use klogwatch_views::text;

/// Each incident as it was last printed.
#[derive(Default)]
pub struct IncidentUpdates(HashMap<Hash, Incident>);

impl IncidentUpdates {
    pub fn print(&mut self, incidents: &[Incident]) -> io::Result<()> {
        let mut earlier = std::mem::take(&mut self.0);
        for incident in incidents
            .iter()
            .filter(|incident| incident.severity >= IncidentSeverity::Warning)
        {
            let printed = earlier.remove(&incident.id);
            let update = match &printed {
                Some(printed) => update_since(printed, incident),
                None => Some(incident.clone()),
            };
            if let Some(update) = &update {
                output::print(&format!(
                    "{}\n",
                    text::announcement(update, output::style())
                ))?;
            }
            let unchanged = printed.filter(|_| update.is_none());
            self.0
                .insert(incident.id, unchanged.unwrap_or_else(|| incident.clone()));
        }
        Ok(())
    }
}

/// `incident`, less what `printed` has said already. None if nothing has happened that is worth printing.
fn update_since(printed: &Incident, incident: &Incident) -> Option<Incident> {
    if incident.cause != printed.cause {
        return Some(incident.clone());
    }
    if (incident.severity, incident.ended_at.is_some())
        == (printed.severity, printed.ended_at.is_some())
    {
        return None;
    }
    let mut update = Incident {
        advice: Vec::new(),
        fix: None,
        sample: Arc::default(),
        ..incident.clone()
    };
    let decisive =
        Evidence::decisive(&incident.evidence).zip(Evidence::decisive(&printed.evidence));
    if decisive.is_some_and(|(now, then)| words::alike(&now.message, &then.message)) {
        update.evidence.clear();
    }
    update
        .changes
        .retain(|change| !printed.changes.contains(change));
    update.facts.retain(|fact| !printed.facts.contains(fact));
    Some(update)
}
