//! Records the lines of a busy process at a fraction of the cost.
//!
//! A *burst* is a row of lines from one writer, within a moment, none of which starts or ends anything.
//! Its first and last lines say all that there is to know about the run. The others need only be counted.

use super::Evidence;
use super::last_words::{PAUSE, is_error};
use crate::Rules;
use std::ops::Range;

use klogwatch_model::{Mark, Span, Time};
use klogwatch_rules::recognize;
use klogwatch_rules::recognize::{Batch, Line, Record};

impl Evidence {
    /// Counts the lines between `first` and the last of its burst, and says how many they are.
    #[inline]
    pub(crate) fn count_burst(
        &mut self,
        first: Line<'_>,
        batch: &Batch,
        places: Range<usize>,
        rules: &Rules,
    ) -> usize {
        let (Some(start), Span::ZERO) = (first.record.time, self.totals.skew) else {
            return 0;
        };
        let place = self
            .processes
            .place(first.origin().key, &first.origin().process);
        let run = &self.processes.at(place).run;
        if !is_uneventful(first.record) || !run.is_current(first.origin()) {
            return 0;
        }
        // The engine ages by whole seconds.
        let end = (start + PAUSE)
            .min(Time::from_seconds(start.seconds() + 1))
            .min(run.steady_until());
        let (is_starting, mut latest, mut length) = (run.is_starting(start), start, 0_usize);
        for line in batch.within(places.clone()) {
            let Some(time) = line.record.time.filter(|time| (latest..end).contains(time)) else {
                break;
            };
            if !std::ptr::eq(line.origin(), first.origin())
                || !is_uneventful(line.record)
                || recognize::may_state(line, is_starting)
            {
                break;
            }
            (latest, length) = (time, length + 1);
        }

        let (count, mut error, mut stall) = (length.saturating_sub(1), None, None);
        for line in batch.within(places.start..places.start + count) {
            let could_storm = self.count(line, place, rules);
            self.count_toward_storms(line, place, could_storm, rules);
            if is_error(line, &rules.catalogue) {
                *if line.record.verdict.mark.is_some() {
                    &mut stall
                } else {
                    &mut error
                } = Some(line);
            }
        }
        // A stall hides the errors that follow it.
        if let Some(line) = stall.or(error) {
            self.processes.at(place).remember(line, rules);
        }
        count
    }
}

#[inline]
fn is_uneventful(record: &Record) -> bool {
    matches!(record.verdict.mark, None | Some(Mark::Stalled)) && !record.verdict.witness
}
