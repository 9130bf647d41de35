//! Takes out of a batch the lines that were not asked for, and those that another log holds.

use std::collections::BTreeMap;
use std::ops::{Bound, RangeBounds};
use std::sync::Arc;

use super::overlap::Overlaps;
use klogwatch_model::Time;
use klogwatch_report::Skipped;
use klogwatch_rules::recognize::{Batch, Line};
use klogwatch_source::replay::Input;

pub type Period = (Bound<Time>, Bound<Time>);
pub const ALWAYS: Period = (Bound::Unbounded, Bound::Unbounded);

pub struct LineFilter<'a> {
    period: Period,
    node: Option<&'a str>,
    overlaps: Overlaps,
    /// For each log: how many of its lines are in another, and the first such.
    twins: BTreeMap<Arc<str>, (u64, Arc<str>)>,
}

impl<'a> LineFilter<'a> {
    pub fn new(period: Period, node: Option<&'a str>, overlaps: Overlaps) -> Self {
        Self {
            period,
            node,
            overlaps,
            twins: BTreeMap::new(),
        }
    }

    pub fn apply(&mut self, input: &Input, batch: &mut Batch) {
        if self.period == ALWAYS && self.node.is_none() && !self.overlaps.may_cover(input) {
            return;
        }
        let (mut twins, mut first_holder) = (0, None);
        let is_wanted = |line: Line<'_>| {
            let holder = self.overlaps.holder(input.rank, line);
            (twins, first_holder) = (twins + u64::from(holder.is_some()), first_holder.or(holder));
            holder.is_none()
                && line.origin().process.may_share_node(self.node)
                && (self.period == ALWAYS
                    || line
                        .record
                        .time
                        .is_some_and(|time| self.period.contains(&time)))
        };
        let mut wanted = batch.each().map(is_wanted).collect::<Vec<_>>().into_iter();
        batch.records.retain(|_| wanted.next().unwrap_or(true));
        if let Some(holder) = first_holder {
            batch.lines = if batch.records.is_empty() {
                0
            } else {
                batch.lines.saturating_sub(twins)
            };
            self.twins
                .entry(Arc::clone(&input.log.file))
                .or_insert_with(|| (0, Arc::clone(holder)))
                .0 += twins;
        }
    }

    pub fn skipped(self) -> Vec<Skipped> {
        let row = |(file, (count, holder)): (Arc<str>, _)| Skipped {
            file: file.to_string(),
            reason: format!("{count} of its entries, for which {holder} was read"),
        };
        self.twins.into_iter().map(row).collect()
    }
}
