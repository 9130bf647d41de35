//! From RBAC refusals to the smallest manifest that would grant them.

mod denial;
mod manifest;

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

pub use self::denial::Denial;

/// A refused client that walks through many objects must not grow this without end.
const MAX_DENIALS: usize = 128;

/// The distinct refusals that a storm, or a whole log, has shown.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Denials {
    refused: BTreeSet<Denial>,
    /// There were more than could be kept.
    incomplete: bool,
}

impl Denials {
    pub fn note(&mut self, denial: &Denial) {
        if self.refused.contains(denial) {
            return;
        }
        if self.refused.len() < MAX_DENIALS {
            self.refused.insert(denial.clone());
        } else {
            self.incomplete = true;
        }
    }

    pub fn merge(&mut self, other: &Self) {
        other.refused.iter().for_each(|denial| self.note(denial));
        self.incomplete |= other.incomplete;
    }

    pub fn is_empty(&self) -> bool {
        self.refused.is_empty()
    }

    /// YAML to review and apply.
    pub fn manifest(&self) -> Option<String> {
        (!self.is_empty()).then(|| manifest::write(&self.refused, self.incomplete))
    }
}

#[cfg(test)]
mod tests;
