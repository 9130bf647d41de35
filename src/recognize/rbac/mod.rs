//! From RBAC refusals to the smallest manifest that would grant them.

mod denial;
mod manifest;

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use self::denial::Denial;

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
    /// Notes the refusal in a readable text, if it holds one that a grant would be right for.
    pub fn note(&mut self, text: &str) {
        if let Some(denial) = Denial::parse(text).filter(Denial::deserves_grant) {
            self.insert(denial);
        }
    }

    pub fn merge(&mut self, other: &Self) {
        other.refused.iter().for_each(|denial| self.insert(denial.clone()));
        self.incomplete |= other.incomplete;
    }

    fn insert(&mut self, denial: Denial) {
        if self.refused.len() < MAX_DENIALS {
            self.refused.insert(denial);
        } else {
            self.incomplete |= !self.refused.contains(&denial);
        }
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
