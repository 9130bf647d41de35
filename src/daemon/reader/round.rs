//! One round of reading: every source gets a turn, and those that have more to come are left behind.

use super::source_parsers::{Read, Source, SourceParserId, SourceParsers, anchor};
use crate::daemon::Clock;
use klogwatch_engine::Engine;
use klogwatch_model::{Span, Time};
use klogwatch_pipeline::{Refill, merge};
use klogwatch_rules::recognize::Batch;
use klogwatch_source::tail::Moment;
use klogwatch_source::{ReadLimit, Writers};

/// A round ends after this long, so that a flood cannot hold up the other files, a scrape or a save.
pub const ROUND_TIME: Span = Span::millis(100);
/// The first round waits this long for a journal's backlog, so that it is merged with the files'.
const FIRST_ROUND_TIME: Span = Span::seconds(3);

/// How far a source that is not at its end has been read. Time passes for its processes only up to there.
pub struct Watermark {
    pub source_parsers: Vec<SourceParserId>,
    /// Those known from before a restart too.
    pub writers: Writers,
    /// None before its first line.
    pub time: Option<Time>,
    pub reason: Behind,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Behind {
    /// The round ran out of time.
    HasMore,
    /// It waits for its turn to be opened.
    Unopened,
    /// journalctl has yet to give the rest of a backlog.
    CatchingUp,
    /// It is gone, or cannot be read.
    UnavailableLog,
}

/// How far a source has got in this round.
#[derive(Clone, Copy, Default)]
struct Turn {
    has_begun: bool,
    /// It has had the one read that follows the round's end, and shows whether it has more.
    is_late: bool,
    behind: Option<Behind>,
    last_time: Option<Time>,
}

/// Kept from round to round, to spare allocations.
#[derive(Default)]
pub struct Buffers {
    batches: Vec<Batch>,
    bytes: Vec<u8>,
}

pub struct Outcome {
    pub read_anything: bool,
    pub watermarks: Vec<Watermark>,
}

pub fn read(
    sources: &mut [Source<'_>],
    source_parsers: &mut SourceParsers,
    engine: &mut Engine,
    Buffers { batches, bytes }: &mut Buffers,
    clock: &dyn Clock,
    now: Moment,
    waits_for_journals: bool,
) -> Outcome {
    batches.resize_with(sources.len(), Batch::default);
    let (read_limit, mut read_anything) = (ReadLimit::of(sources.len()), false);
    let round_time = if waits_for_journals {
        FIRST_ROUND_TIME
    } else {
        ROUND_TIME
    };
    let mut turns = vec![Turn::default(); sources.len()];
    merge(engine, batches, |at, batch, _| {
        let (turn, source) = (&mut turns[at], &mut sources[at]);
        if turn.is_late {
            turn.behind = Some(Behind::HasMore);
            return Refill::Paused;
        }
        if let (false, Source::File(log)) = (turn.has_begun, &mut *source) {
            anchor(log, clock, now);
        }
        let is_out_of_time = clock.steady() - now.steady > round_time;
        turn.is_late = turn.has_begun && is_out_of_time;
        turn.has_begun = true;
        let may_wait = waits_for_journals && !is_out_of_time;
        let is_filled = source_parsers.fill(
            source,
            batch,
            bytes,
            Read {
                read_limit,
                clock,
                now,
                may_wait,
            },
        );
        let last_time = batch.records.last().and_then(|record| record.time);
        turn.last_time = last_time.or(turn.last_time);
        read_anything |= is_filled;
        match source {
            _ if is_filled => Refill::More,
            Source::Journal(journal) if journal.is_catching_up(clock.steady()) => {
                turn.behind = Some(Behind::CatchingUp);
                turn.last_time = source_parsers
                    .last_time(&SourceParserId::Journal(journal.query.key().to_owned()));
                Refill::Paused
            }
            _ => Refill::End,
        }
    });
    let watermarks = turns.iter().zip(sources).filter_map(|(turn, source)| {
        Some(Watermark {
            reason: turn.behind?,
            source_parsers: source.source_parsers(),
            writers: source.writers().clone(),
            time: turn.last_time,
        })
    });
    Outcome {
        read_anything,
        watermarks: watermarks.collect(),
    }
}
