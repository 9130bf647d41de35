//! A cause, with the words that tell of it.

use std::sync::Arc;

use foldhash::HashSet;

use super::schema::{Example, Reach, Variant};
use super::step::Step;
use klogwatch_model::{Hash, IncidentSeverity};

#[derive(Debug)]
pub struct Cause {
    pub id: Arc<str>,
    pub key: Hash,
    pub title: Arc<str>,
    pub severity: IncidentSeverity,
    /// A user's file adds or changes it.
    pub is_customized: bool,
    /// Of two causes that match a line, the higher wins.
    pub rank: u8,
    pub reach: Reach,
    /// Logged by a control-plane component, it can be why that component is out.
    pub blocks: bool,
    /// It can be logged for hours before it brings a component down.
    pub builds_up: bool,
    /// Every install logs it until its network is up.
    pub usual_at_install: bool,
    pub explains: Vec<Arc<str>>,
    /// Counted and reported, but never a storm.
    pub silenced: bool,
    pub split_by_culprit: bool,
    /// The first that fits the decisive line gives the words.
    pub variants: Vec<Variant>,
    pub matches: Vec<Example>,
    pub not_matches: Vec<Example>,
    pub(super) summary: String,
    pub(super) checks: Vec<Step>,
    pub(super) culprit: Option<String>,
    pub(super) silenced_culprits: Vec<String>,
    /// `explains`, followed to its end.
    pub(super) downstream: HashSet<Arc<str>>,
}

impl Cause {
    /// Lines that have this cause, its variants' included.
    pub fn examples(&self) -> impl Iterator<Item = &str> {
        self.matches
            .iter()
            .chain(self.variants.iter().flat_map(|variant| &variant.matches))
            .map(Example::line)
    }

    pub fn is_lost_lease(&self) -> bool {
        &*self.id == "leader-lease-lost"
    }

    pub fn leads_to(&self, other: &str) -> bool {
        self.downstream.contains(other)
    }

    pub fn has_silenced_culprits(&self) -> bool {
        !self.silenced_culprits.is_empty()
    }
}
