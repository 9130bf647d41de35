//! Hands the records of several sources to the engine in the order of their times.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use klogwatch_engine::Engine;
use klogwatch_rules::recognize::{Batch, Record};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Refill {
    /// The batch holds the source's next records, if any. Ask again after them.
    More,
    /// The source has nothing more, and the batch is empty.
    End,
    /// The source has more, but not now. The batch is empty.
    Paused,
}

/// Runs until every source has ended or paused, and says whether all ended.
///
/// `refill` gets a source's number and its emptied batch. Once a source has paused, time stands
/// still for the engine: that source's storms must not age while their events wait to be read.
pub fn merge(
    engine: &mut Engine,
    batches: &mut [Batch],
    mut refill: impl FnMut(usize, &mut Batch, &mut Engine) -> Refill,
) -> bool {
    let mut all_ended = true;
    let mut next_records =
        |source: usize, batch: &mut Batch, engine: &mut Engine, all_ended: &mut bool| loop {
            batch.clear();
            let outcome = refill(source, batch, engine);
            engine.count_lines(batch.lines);
            *all_ended &= outcome != Refill::Paused;
            if outcome != Refill::More || !batch.records.is_empty() {
                return batch
                    .records
                    .first()
                    .map(|record| Reverse((record.time, source, 0)));
            }
        };

    let mut waiting = BinaryHeap::new();
    for (source, batch) in batches.iter_mut().enumerate() {
        waiting.extend(next_records(source, batch, engine, &mut all_ended));
        engine.expect(batch);
    }
    while let Some(Reverse((_, source, start))) = waiting.pop() {
        let batch = &mut batches[source];
        let rival = waiting
            .peek()
            .map(|&Reverse((time, source, _))| (time, source));
        let is_later = |record: &Record| rival.is_some_and(|rival| (record.time, source) >= rival);
        let position = batch.records[start..]
            .iter()
            .position(is_later)
            .map_or(batch.records.len(), |at| start + at);
        engine.record_all(batch, start..position, all_ended);
        waiting.extend(match batch.records.get(position) {
            Some(record) => Some(Reverse((record.time, source, position))),
            None => next_records(source, batch, engine, &mut all_ended),
        });
    }
    all_ended
}
