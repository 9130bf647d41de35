//! What the lines of a window, and then of its storm, have shown.

use super::TimeRange;
use serde::{Deserialize, Serialize};
use std::sync::Arc;

use klogwatch_model::{Hash, Span, Time, Weight};
use klogwatch_rules::recognize::Line;
use klogwatch_rules::recognize::rbac::{Denial, Denials};

const MAX_PATTERNS: usize = 16;
const MAX_EARLIER_OUTAGES: usize = 16;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct LineSummary {
    /// The highest.
    pub weight: Weight,
    pub patterns: Vec<Hash>,
    pub denials: Denials,
    /// The latest unbroken stretch in which the control plane was down or stalled.
    pub outage: Option<TimeRange>,
    /// The longest of those before it.
    pub earlier_outages: Vec<TimeRange>,
}

impl LineSummary {
    #[inline]
    pub fn add(&mut self, line: Line<'_>, denial: Option<&Arc<Denial>>, time: Time, max_gap: Span) {
        self.weight = self.weight.max(line.weight());
        self.add_pattern(line.record.pattern);
        if line.weight() == Weight::Critical {
            match &mut self.outage {
                Some(outage) if time - outage.until <= max_gap => {
                    outage.until = outage.until.max(time)
                }
                _ => self.set_outage(TimeRange::at(time)),
            }
        }
        if let Some(denial) = denial {
            self.denials.add(denial, time);
        }
    }

    pub fn set_outage(&mut self, outage: TimeRange) {
        let former = self.outage.replace(outage);
        self.earlier_outages
            .extend(former.filter(|former| former.since < outage.since));
        if self.earlier_outages.len() > MAX_EARLIER_OUTAGES {
            self.earlier_outages.sort_by_key(|outage| outage.span());
            self.earlier_outages.remove(0);
        }
    }

    pub fn limit_to_warning(&mut self) {
        self.weight = self.weight.min(Weight::Warning);
        self.outage = None;
        self.earlier_outages.clear();
    }

    pub fn outages(&self) -> impl Iterator<Item = TimeRange> {
        self.earlier_outages.iter().copied().chain(self.outage)
    }

    #[inline]
    pub fn add_pattern(&mut self, pattern: Hash) {
        if !self.patterns.contains(&pattern) && self.patterns.len() < MAX_PATTERNS {
            self.patterns.push(pattern);
        }
    }
}
