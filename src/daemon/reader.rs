//! Reads every source into the engine, one round at a time. It does not wait, and has no thread.

use std::collections::BTreeMap;
use std::sync::Arc;

use foldhash::HashMap;
use jiff::tz::TimeZone;
use serde::{Deserialize, Serialize};

use super::Clock;
use crate::engine::{self, Engine, History};
use crate::export::Snapshot;
use crate::pipeline::{Anchor, Calendar, Lane, MemoryBudget, Refill, chunk_bytes, merge};
use crate::recognize::{Batch, Catalogue, Recognizer};
use crate::settings::Settings;
use crate::source::journal::{self, Journal};
use crate::source::tail::{self, Log, Moment, Piece, StreamId, Tailer};
use crate::source::wake::Bell;
use crate::time::{Span, Time};

/// A round ends after this long, so that a flood cannot hold up the other files, a scrape or a save.
const ROUND_TIME: Span = Span::millis(100);
/// An unfinished entry is ended after this much silence.
const FLUSH_AFTER: Span = Span::seconds(5);
/// The two clocks drifting apart by more than this between rounds is a step of the wall clock.
const STEP: Span = Span::seconds(2);
const PEEK_BYTES: usize = 16 << 10;

/// The reader's part of the state file.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Saved<E = engine::State> {
    pub engine: E,
    files: Option<tail::Saved>,
    journals: BTreeMap<String, journal::Saved>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
enum LaneId {
    File(StreamId),
    Journal(String),
}

/// What a round found.
#[derive(Clone, Copy, Debug)]
pub struct Round {
    pub read_anything: bool,
    pub is_caught_up: bool,
}

pub struct Reader {
    pub engine: Engine,
    tailer: Tailer,
    journals: Vec<Journal>,
    lanes: Lanes,
    recognizer: Recognizer,
    /// Kept from round to round while there is something to read.
    batches: Vec<Batch>,
    buffer: Vec<u8>,
    last_round: Option<Moment>,
    /// The time of the oldest line that the last round left waiting.
    behind_since: Option<Time>,
    clock: Arc<dyn Clock>,
    bell: Bell,
}

/// A lane for each stream, with when it was last fed.
struct Lanes {
    each: HashMap<LaneId, (Lane, Span)>,
    catalogue: Arc<Catalogue>,
    budget: MemoryBudget,
}

enum Source<'a> {
    File(&'a mut Log),
    Journal(&'a mut Journal),
}

impl Reader {
    pub fn new(
        settings: &Settings,
        catalogue: Arc<Catalogue>,
        saved: Saved,
        clock: Arc<dyn Clock>,
        bell: Bell,
    ) -> Self {
        let recognizer = Recognizer::new(Arc::clone(&catalogue));
        let mut reader = Self {
            engine: Engine::new(
                saved.engine,
                Arc::clone(&catalogue),
                settings.storms.clone(),
                History::RECENT,
            ),
            tailer: Tailer::new(settings.selection(), saved.files, settings.from_start),
            journals: Vec::new(),
            lanes: Lanes { each: HashMap::default(), catalogue, budget: MemoryBudget::default() },
            recognizer,
            batches: Vec::new(),
            buffer: Vec::new(),
            last_round: None,
            behind_since: None,
            clock,
            bell,
        };
        reader.follow_journals(settings, saved.journals);
        reader
    }

    pub fn reconfigure(&mut self, settings: &Settings, catalogue: Arc<Catalogue>) {
        self.tailer.select(settings.selection());
        self.follow_journals(settings, BTreeMap::new());
        self.lanes.each.values_mut().for_each(|(lane, _)| lane.reconfigure(&catalogue));
        self.lanes.catalogue = Arc::clone(&catalogue);
        self.recognizer = Recognizer::new(Arc::clone(&catalogue));
        self.engine.reconfigure(catalogue, settings.storms.clone());
    }

    fn follow_journals(&mut self, settings: &Settings, mut saved: BTreeMap<String, journal::Saved>) {
        self.journals.retain(|journal| {
            settings.journal.contains(&journal.unit) && journal.directory == settings.journal_directory
        });
        for unit in &settings.journal {
            if !self.journals.iter().any(|journal| journal.unit == *unit) {
                let (directory, position) =
                    (settings.journal_directory.clone(), saved.remove(unit).unwrap_or_default());
                self.journals.push(Journal::new(
                    unit,
                    directory,
                    position,
                    settings.from_start,
                    self.bell.clone(),
                ));
            }
        }
    }

    /// Runs the globs.
    pub fn search(&mut self) {
        self.tailer.search(self.clock.moment());
    }

    pub fn folders(&self) -> impl Iterator<Item = &std::path::Path> {
        self.tailer.folders()
    }

    /// Whether something will change even if nothing is written.
    pub fn is_waiting_on_time(&self) -> bool {
        self.engine.is_busy() || self.lanes.each.values().any(|(lane, _)| lane.unfinished_bytes() > 0)
    }

    /// Reads what has been written. Afterwards no record is in flight, so the state can be saved.
    pub fn round(&mut self) -> Round {
        let now = self.clock.moment();
        if let Some(last) = self.last_round.replace(now) {
            let step = (now.wall - last.wall) - (now.steady - last.steady);
            if step.abs() > STEP {
                tracing::info!("the system clock has stepped by {}s", step.whole_seconds());
                self.engine.step_clock(step);
                // A lane would hold the next stamp against the last one, and take it for a wild one.
                self.lanes.each.retain(|_, (lane, _)| lane.unfinished_bytes() > 0);
            }
        }

        let Self { engine, tailer, journals, lanes, recognizer, batches, buffer, clock, .. } = self;
        let mut sources: Vec<_> = tailer.ready(now).into_iter().map(Source::File).collect();
        sources.extend(journals.iter_mut().map(Source::Journal));
        batches.resize_with(sources.len(), Batch::default);
        let (limit, mut read_anything, mut behind_since) = (chunk_bytes(sources.len()), false, None::<Time>);
        // Each source gets at least one read, however long the others took.
        let mut last_times: Vec<Option<Option<Time>>> = vec![None; sources.len()];
        let is_caught_up = merge(engine, batches, |index, batch, _| {
            match (last_times[index], &mut sources[index]) {
                (Some(last_time), _) if clock.steady() - now.steady > ROUND_TIME => {
                    behind_since = behind_since.into_iter().chain(last_time).min();
                    return Refill::Paused;
                }
                (None, Source::File(log)) => anchor(log, &**clock, now),
                _ => {}
            }
            let is_filled = lanes.fill(&mut sources[index], batch, buffer, limit, &**clock, now);
            recognizer.recognize(batch);
            last_times[index] = Some(batch.records.last().and_then(|record| record.time));
            read_anything |= is_filled;
            if is_filled { Refill::More } else { Refill::End }
        });
        if is_caught_up {
            read_anything |= self.flush_silent_lanes(now);
            self.engine.advance(now.wall);
        }
        self.engine.announce(self.clock.now());
        self.behind_since = behind_since;
        Round { read_anything, is_caught_up }
    }

    fn flush_silent_lanes(&mut self, now: Moment) -> bool {
        let (mut batch, mut flushed_anything) = (Batch::default(), false);
        let is_due = |(lane, fed_at): &&mut (Lane, Span)| {
            lane.unfinished_bytes() > 0 && now.steady - *fed_at >= FLUSH_AFTER
        };
        for (lane, _) in self.lanes.each.values_mut().filter(is_due) {
            batch.clear();
            lane.flush(&mut batch);
            lane.seal(&mut batch);
            self.recognizer.recognize(&mut batch);
            batch.sightings().for_each(|sighting| self.engine.record(sighting));
            flushed_anything |= !batch.records.is_empty();
        }
        flushed_anything
    }

    /// The reader's line of the state file.
    pub fn save(&mut self) -> Vec<u8> {
        let unfinished = |id: LaneId| self.lanes.each.get(&id).map_or(0, |(lane, _)| lane.unfinished_bytes());
        let save_journal = |journal: &mut Journal| {
            journal.settle(unfinished(LaneId::Journal(journal.unit.clone())));
            (journal.unit.clone(), journal.save())
        };
        let journals = self.journals.iter_mut().map(save_journal).collect();
        let saved = Saved {
            engine: self.engine.state(),
            files: self.tailer.save(|stream| unfinished(LaneId::File(stream))),
            journals,
        };
        serde_json::to_vec(&saved).unwrap_or_default()
    }

    pub fn snapshot(&self) -> Snapshot {
        let (taken_at, mut sources) = (self.clock.now(), self.tailer.status());
        sources.followed.extend(self.journals.iter().map(Journal::status));
        sources.gaps += self.journals.iter().map(|journal| journal.gaps).sum::<u64>();
        sources.lag_seconds =
            self.behind_since.map_or(0.0, |since| (taken_at - since).duration().as_secs_f64());
        Snapshot { taken_at, report: self.engine.report(), counters: self.engine.counters(), sources }
    }
}

fn calendar(now: Time) -> Calendar {
    Calendar::new(TimeZone::UTC, None, now)
}

/// klog has no zone, so a file's stamps are shifted to put its last line at its time of writing.
fn anchor(log: &mut Log, clock: &dyn Clock, now: Moment) {
    if let Some((tail, modified)) = log.peek(&mut [0; PEEK_BYTES]) {
        log.shift = Anchor::shift(tail, calendar(now.wall), clock.at(modified), log.shift);
    }
}

impl Lanes {
    /// Adds a source's next records to the batch, and says whether it had anything to give.
    fn fill(
        &mut self,
        source: &mut Source<'_>,
        batch: &mut Batch,
        buffer: &mut Vec<u8>,
        limit: usize,
        clock: &dyn Clock,
        now: Moment,
    ) -> bool {
        let mut anchor = Anchor { shift: Span::ZERO, last_at_end: None, now: clock.now() };
        match source {
            Source::File(log) => {
                (anchor.shift, anchor.last_at_end) = (log.shift, log.last_at_end);
                match log.read(buffer, limit, now) {
                    Some(Piece::Bytes { stream, range, again }) => {
                        self.feed(
                            LaneId::File(stream),
                            &log.component,
                            (&buffer[range], again),
                            anchor,
                            now,
                            batch,
                        );
                    }
                    Some(Piece::Closed(stream)) => {
                        if let Some((mut lane, _)) = self.each.remove(&LaneId::File(stream)) {
                            lane.finish(batch);
                            lane.seal(batch);
                        }
                    }
                    None => return false,
                }
            }
            Source::Journal(journal) => {
                let Some(records) = journal.read(now.steady) else { return false };
                let id = LaneId::Journal(journal.unit.clone());
                self.feed(id, journal.component(), (&records.bytes, records.again), anchor, now, batch);
            }
        }
        true
    }

    fn feed(
        &mut self,
        id: LaneId,
        component: &str,
        (bytes, again): (&[u8], bool),
        anchor: Anchor,
        now: Moment,
        batch: &mut Batch,
    ) {
        let new = || (Lane::new(component, calendar(now.wall), &self.catalogue, &self.budget), now.steady);
        let (lane, fed_at) = self.each.entry(id).or_insert_with(new);
        *fed_at = now.steady;
        lane.set_anchor(anchor);
        if again {
            lane.replay(bytes);
        } else {
            lane.feed(bytes, batch);
            lane.seal(batch);
        }
    }
}

#[cfg(test)]
mod tests;
