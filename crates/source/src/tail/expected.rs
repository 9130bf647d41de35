//! The components that must have a log. Once one has had a log, it is missed when it has none.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::log::Log;
use crate::{LostLog, UnavailableLog, Writers};
use klogwatch_model::{Hash, Time};

/// By component.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Expected(BTreeMap<String, LastLog>);

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
struct LastLog {
    file: String,
    /// Of all the component's logs.
    writers: Writers,
    gone_since: Option<Time>,
}

impl Expected {
    /// `present` are the logs that exist, readable or not. `before` is the time of the last update.
    pub fn update(&mut self, present: &[&Log], before: Time) {
        let mut components = BTreeSet::new();
        for log in present.iter().filter(|log| log.is_expected()) {
            let last = self.0.entry(log.component.clone()).or_default();
            last.file = log.path().to_string_lossy().into_owned();
            log.writers
                .iter()
                .for_each(|writer| last.writers.add(writer));
            components.insert(&log.component);
        }
        let is_heard = |writer: Hash| {
            let mut writers = present.iter().flat_map(|log| log.writers.iter());
            writers.any(|heard| heard == writer)
        };
        self.0.retain(|component, last| {
            if components.contains(component) {
                last.gone_since = None;
                return true;
            }
            last.gone_since.get_or_insert(before);
            let has_moved = !last.writers.is_empty() && last.writers.iter().all(is_heard);
            !has_moved
        });
    }

    /// Stops missing a component's log, until it has one again.
    pub fn dismiss(&mut self, component: &str) -> bool {
        let is_gone = self.gone().any(|(name, ..)| name == component);
        is_gone && self.0.remove(component).is_some()
    }

    pub fn writers(&self, component: &str) -> impl Iterator<Item = Hash> {
        let last = self.0.get(component);
        last.into_iter().flat_map(|last| last.writers.iter())
    }

    pub fn lost(&self) -> Vec<LostLog> {
        let lost = self.gone().map(|(component, last, _)| LostLog {
            component: component.clone(),
            file: last.file.clone(),
        });
        lost.collect()
    }

    pub fn unavailable(&self) -> Vec<UnavailableLog> {
        let unavailable = self.gone().map(|(component, last, since)| UnavailableLog {
            component: Some(component.clone()),
            problem: format!("{} is gone", last.file),
            is_gone: true,
            since,

            writers: last.writers.clone(),
        });
        unavailable.collect()
    }

    fn gone(&self) -> impl Iterator<Item = (&String, &LastLog, Time)> {
        let all = self.0.iter();
        all.filter_map(|(component, last)| Some((component, last, last.gone_since?)))
    }
}
