//! One source's way from bytes to records.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use klogwatch_parsers::{Decoder, Event};

use super::naming::{Naming, OwnNode};
use super::timing::Timing;
use super::{Anchor, Calendar};
use klogwatch_model::{Hash, LogName, Time};
use klogwatch_rules::catalogue::Catalogue;
use klogwatch_rules::recognize::{Batch, Copied};

const UNFINISHED_BYTES: usize = 8 << 20;

/// The memory that the unfinished entries of all source parsers share.
#[derive(Clone, Debug, Default)]
pub struct MemoryBudget(Arc<AtomicUsize>);

#[derive(Debug)]
pub struct SourceParser {
    decoder: Decoder,
    timing: Timing,
    naming: Naming,
    /// The reads of one batch, while the program is not known: a later line may name the first.
    unnamed: Vec<u8>,
    budget: MemoryBudget,
    /// This source parser's part of the budget.
    held_bytes: usize,
}

impl SourceParser {
    pub fn new(
        log: LogName,
        calendar: Calendar,
        catalogue: &Arc<Catalogue>,
        budget: &MemoryBudget,
    ) -> Self {
        let naming = Naming::new(log, catalogue);
        Self {
            decoder: Decoder::for_pastes(),
            timing: Timing::new(calendar),
            naming,
            unnamed: Vec::new(),
            budget: budget.clone(),
            held_bytes: 0,
        }
    }

    pub fn with_fixed_component(mut self, is_fixed: bool) -> Self {
        self.naming.change(|log| log.is_fixed = is_fixed);
        self
    }

    /// For a log that the daemon follows, which it may have joined in the middle.
    pub fn followed_on(mut self, own_node: OwnNode, is_from_start: bool) -> Self {
        self.decoder = Decoder::default();
        self.naming
            .change(|log| (log.own_node, log.is_numbered) = (Some(own_node), is_from_start));
        self
    }

    /// A new catalogue may count other components as the control plane.
    pub fn reconfigure(&mut self, catalogue: &Arc<Catalogue>, own_node: OwnNode) {
        self.naming
            .change(|log| (log.catalogue, log.own_node) = (Arc::clone(catalogue), Some(own_node)));
    }

    pub fn set_anchor(&mut self, anchor: Anchor) {
        self.timing.set_anchor(anchor);
    }

    pub fn feed(&mut self, bytes: &[u8], batch: &mut Batch) {
        if self.naming.is_looking() {
            return self.unnamed.extend_from_slice(bytes);
        }
        self.feed_named(bytes, batch);
    }

    fn feed_unnamed(&mut self, batch: &mut Batch) {
        if !self.unnamed.is_empty() {
            let bytes = std::mem::take(&mut self.unnamed);
            self.naming.look_at(&bytes);
            self.feed_named(&bytes, batch);
        }
    }

    fn feed_named(&mut self, bytes: &[u8], batch: &mut Batch) {
        let (read, lines_before) = (batch.copy(bytes), self.decoder.lines());
        self.decoder.feed_inlined(
            bytes,
            &mut pusher(&mut self.naming, &mut self.timing, read, batch),
        );
        self.account(lines_before, batch);
    }

    /// Takes bytes whose events were counted before a restart, for the sake of the unfinished ones.
    pub fn replay(&mut self, bytes: &[u8]) {
        self.decoder.feed(bytes, &mut |_| {});
        self.settle_budget();
    }

    /// Ends the entries that wait for more lines.
    pub fn flush(&mut self, batch: &mut Batch) {
        self.feed_unnamed(batch);
        self.end(batch, Decoder::flush);
    }

    /// The source has ended.
    pub fn finish(&mut self, batch: &mut Batch) {
        self.feed_unnamed(batch);
        self.end(batch, Decoder::finish);
    }

    /// The keys of the processes that have written to it.
    pub fn processes(&self) -> impl Iterator<Item = Hash> {
        self.naming.origins().map(|origin| origin.key)
    }

    pub fn last_time(&self) -> Option<Time> {
        self.timing.last()
    }

    pub fn unfinished_bytes(&self) -> u64 {
        self.decoder.unfinished_bytes()
    }

    /// Whether the batch should take the next line too before it leaves.
    pub fn is_in_doubt(&self) -> bool {
        self.timing.is_in_doubt() || !self.unnamed.is_empty()
    }

    /// To be called before the batch goes to the engine.
    pub fn seal(&mut self, batch: &mut Batch) {
        self.feed_unnamed(batch);
        self.timing.seal(&mut batch.records);
    }

    fn end(
        &mut self,
        batch: &mut Batch,
        step: impl FnOnce(&mut Decoder, &mut dyn FnMut(&Event<'_>)),
    ) {
        let lines_before = self.decoder.lines();
        step(
            &mut self.decoder,
            &mut pusher(&mut self.naming, &mut self.timing, Copied::default(), batch),
        );
        self.account(lines_before, batch);
    }

    fn account(&mut self, lines_before: u64, batch: &mut Batch) {
        batch.lines += self.decoder.lines().saturating_sub(lines_before);
        self.settle_budget();
    }

    fn settle_budget(&mut self) {
        let others = self
            .budget
            .0
            .load(Ordering::Relaxed)
            .saturating_sub(self.held_bytes);
        if others + self.decoder.held_bytes() > UNFINISHED_BYTES {
            self.decoder.shed();
        }
        let before = std::mem::replace(&mut self.held_bytes, self.decoder.held_bytes());
        self.budget
            .0
            .fetch_add(self.held_bytes.wrapping_sub(before), Ordering::Relaxed);
    }
}

/// Adds each event to the batch. Inlined into the parser, an event never has to be built in memory.
fn pusher(
    naming: &mut Naming,
    timing: &mut Timing,
    read: Copied<'_>,
    batch: &mut Batch,
) -> impl FnMut(&Event<'_>) {
    #[inline(always)]
    move |event| {
        let origin = naming.origin(event);
        let time = timing.next(event.stamp, &mut batch.records);
        let borrowed_time = event.stamp.is_none() && !timing.is_live();
        batch.push(event, read, origin, time, borrowed_time);
    }
}

impl Drop for SourceParser {
    fn drop(&mut self) {
        self.budget.0.fetch_sub(self.held_bytes, Ordering::Relaxed);
    }
}

#[cfg(test)]
mod tests {
    use jiff::tz::TimeZone;

    use super::*;

    #[test]
    fn a_later_read_of_the_batch_names_the_first_line() {
        let (log, calendar) = (
            klogwatch_source::log_name("input.log".as_ref()),
            Calendar::new(TimeZone::UTC, None, Time::MAX),
        );
        let (mut source_parser, mut batch) = (
            SourceParser::new(
                log,
                calendar,
                &Catalogue::built_in(),
                &MemoryBudget::default(),
            ),
            Batch::default(),
        );
        source_parser.feed(b"Error: unknown flag: --x\n", &mut batch);
        assert!(source_parser.is_in_doubt());
        source_parser.feed(b"  kube-scheduler [flags]\n", &mut batch);
        source_parser.seal(&mut batch);
        assert_eq!(
            batch
                .each()
                .map(|line| &*line.component().name)
                .collect::<Vec<_>>(),
            ["kube-scheduler"; 2]
        );
    }
}
