//! From RBAC refusals to the smallest manifest that would grant them.

mod denial;
mod manifest;

use std::sync::Arc;

pub use self::denial::Denial;
use klogwatch_model::{Span, Time};

/// A refused client that walks through many objects must not grow this without end.
const MAX_DENIALS: usize = 128;
/// A controller retries at least every 17 minutes, so what is not refused for longer has been granted.
const GRANTED_AFTER: Span = Span::minutes(20);

/// The distinct refusals that a storm, or a whole log, has shown lately.
#[derive(Clone, Debug, Default, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct Denials {
    /// With when each was last logged.
    pub refused: Vec<(Arc<Denial>, Time)>,
    /// There were more than could be kept.
    pub incomplete: bool,
}

impl Denials {
    pub fn find(&self, denial: &Denial) -> Option<&Arc<Denial>> {
        self.place_of(denial).map(|place| &self.refused[place].0)
    }

    fn place_of(&self, denial: &Denial) -> Option<usize> {
        self.refused
            .iter()
            .position(|(known, _)| **known == *denial)
    }

    pub fn add(&mut self, denial: &Arc<Denial>, time: Time) {
        // A storm brings the same few again and again, and their names differ only at the end.
        let same = self
            .refused
            .iter()
            .position(|(known, _)| Arc::ptr_eq(known, denial));
        if let Some(place) = same.or_else(|| self.place_of(denial)) {
            let (known, last) = &mut self.refused[place];
            if same.is_none() {
                *known = Arc::clone(denial);
            }
            return *last = time.max(*last);
        }
        self.refused
            .retain(|(_, last)| time - *last <= GRANTED_AFTER);
        self.incomplete = self.refused.len() >= MAX_DENIALS;
        if !self.incomplete {
            self.refused.push((Arc::clone(denial), time));
        }
    }

    pub fn merge(&mut self, other: &Self) {
        let was_incomplete = self.incomplete;
        other
            .refused
            .iter()
            .for_each(|(denial, time)| self.add(denial, *time));
        self.incomplete |= was_incomplete || other.incomplete;
    }

    /// YAML to review and apply.
    pub fn manifest(&self) -> Option<String> {
        let latest = self.refused.iter().map(|&(_, last)| last).max()?;
        let current = self
            .refused
            .iter()
            .filter(|&&(_, last)| latest - last <= GRANTED_AFTER);
        Some(manifest::write(
            &current.map(|(denial, _)| Denial::clone(denial)).collect(),
            self.incomplete,
        ))
    }
}

#[cfg(test)]
mod tests;
