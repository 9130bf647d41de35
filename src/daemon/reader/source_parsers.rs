//! The reader's source parsers, one for each stream of each source, and the recognizer that they share.

use std::sync::Arc;

use foldhash::HashMap;
use jiff::tz::TimeZone;

use crate::daemon::Clock;
use klogwatch_engine::Engine;
use klogwatch_metrics::user_metrics::UserMetrics;
use klogwatch_model::{Hash, LogName, Span, Tier, Time};
use klogwatch_pipeline::{Anchor, Calendar, MemoryBudget, OwnNode, SourceParser};
use klogwatch_rules::catalogue::Catalogue;
use klogwatch_rules::recognize::{Batch, Recognizer};
use klogwatch_source::journal::Journal;
use klogwatch_source::tail::{Log, Moment, Piece, StreamId};
use klogwatch_source::{ReadLimit, Writers};

/// An unfinished entry is ended after this much silence.
const FLUSH_AFTER: Span = Span::seconds(5);
const PEEK_BYTES: usize = 16 << 10;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum SourceParserId {
    File(StreamId),
    Journal(String),
}

pub enum Source<'a> {
    File(&'a mut Log),
    Journal(&'a mut Journal),
}

impl Source<'_> {
    pub fn source_parsers(&self) -> Vec<SourceParserId> {
        match self {
            Self::File(log) => log.stream_ids().map(SourceParserId::File).collect(),
            Self::Journal(journal) => vec![SourceParserId::Journal(journal.query.key().to_owned())],
        }
    }

    pub fn writers(&mut self) -> &mut Writers {
        match self {
            Self::File(log) => &mut log.writers,
            Self::Journal(journal) => journal.writers(),
        }
    }
}

/// What a source is read with.
#[derive(Clone, Copy)]
pub struct Read<'a> {
    pub read_limit: ReadLimit,
    pub clock: &'a dyn Clock,
    pub now: Moment,
    /// For a journal's backlog.
    pub may_wait: bool,
}

pub struct SourceParsers {
    /// With when each was last fed.
    each: HashMap<SourceParserId, (SourceParser, Span)>,
    recognizer: Recognizer,
    budget: MemoryBudget,
    own_node: OwnNode,
    pub user_metrics: UserMetrics,
}

impl SourceParsers {
    pub fn new(catalogue: Arc<Catalogue>, own_node: OwnNode) -> Self {
        Self {
            each: HashMap::default(),
            recognizer: Recognizer::new(catalogue),
            budget: MemoryBudget::default(),
            own_node,
            user_metrics: UserMetrics::default(),
        }
    }

    pub fn reconfigure(&mut self, catalogue: Arc<Catalogue>, own_node: OwnNode) {
        self.own_node = own_node;
        self.each
            .values_mut()
            .for_each(|(source_parser, _)| source_parser.reconfigure(&catalogue, own_node));
        self.recognizer = Recognizer::new(catalogue);
    }

    pub fn unfinished_bytes(&self, id: &SourceParserId) -> u64 {
        self.each
            .get(id)
            .map_or(0, |(source_parser, _)| source_parser.unfinished_bytes())
    }

    pub fn catalogue(&self) -> &Catalogue {
        self.recognizer.catalogue()
    }

    /// The processes that have written to a source parser.
    pub fn processes(&self, id: &SourceParserId) -> impl Iterator<Item = Hash> {
        let source_parser = self.each.get(id);
        source_parser
            .into_iter()
            .flat_map(|(source_parser, _)| source_parser.processes())
    }

    pub fn last_time(&self, id: &SourceParserId) -> Option<Time> {
        self.each.get(id)?.0.last_time()
    }

    /// After a step of the clock a source parser would hold the next stamp against the last, and take it for a wild one.
    pub fn forget_times(&mut self) {
        self.each
            .retain(|_, (source_parser, _)| source_parser.unfinished_bytes() > 0);
    }

    /// Adds a source's next records to an empty batch, and says whether it had anything to give.
    pub fn fill(
        &mut self,
        source: &mut Source<'_>,
        batch: &mut Batch,
        buffer: &mut Vec<u8>,
        read: Read<'_>,
    ) -> bool {
        let Read {
            read_limit,
            clock,
            now,
            may_wait,
        } = read;
        match source {
            Source::File(log) => {
                let anchor = Anchor {
                    shift: log.shift,
                    last_at_end: log.last_at_end,
                    now: clock.now(),
                };
                match log.read(buffer, read_limit, now) {
                    Some(Piece::Bytes {
                        stream,
                        range,
                        again,
                        starts_file,
                    }) => {
                        let name = || log.name();
                        let source_parser = self.source_parser(
                            SourceParserId::File(stream),
                            name,
                            starts_file,
                            now,
                        );
                        feed(source_parser, anchor, &buffer[range], again, batch);
                    }
                    Some(Piece::Break(stream)) => {
                        if let Some((source_parser, _)) =
                            self.each.get_mut(&SourceParserId::File(stream))
                        {
                            source_parser.finish(batch);
                            source_parser.seal(batch);
                        }
                    }
                    Some(Piece::Closed(stream)) => {
                        if let Some((mut source_parser, _)) =
                            self.each.remove(&SourceParserId::File(stream))
                        {
                            source_parser.finish(batch);
                            source_parser.seal(batch);
                        }
                    }
                    None => return false,
                }
            }
            Source::Journal(journal) => {
                let anchor = Anchor {
                    shift: Span::ZERO,
                    last_at_end: None,
                    now: clock.now(),
                };
                let Some(records) = journal.read(clock.moment(), may_wait) else {
                    return false;
                };
                let name = || LogName {
                    file: journal.query.name().into(),
                    component: journal.component().to_owned(),
                    ..LogName::default()
                };
                let source_parser = self.source_parser(
                    SourceParserId::Journal(journal.query.key().to_owned()),
                    name,
                    false,
                    now,
                );
                feed(source_parser, anchor, &records.bytes, records.again, batch);
            }
        }
        self.recognizer.recognize(batch);
        self.user_metrics.count(batch);
        for origin in batch.origins() {
            if origin.component.tier != Tier::Other {
                source.writers().add(origin.key);
            }
        }
        true
    }

    /// Ends the entries that have waited too long for more lines, and says whether there were any.
    pub fn flush_silent(
        &mut self,
        engine: &mut Engine,
        behind: &[&SourceParserId],
        now: Moment,
    ) -> bool {
        let is_due =
            |(id, (source_parser, fed_at)): &(&SourceParserId, &mut (SourceParser, Span))| {
                source_parser.unfinished_bytes() > 0
                    && now.steady - *fed_at >= FLUSH_AFTER
                    && !behind.contains(id)
            };
        let (mut batch, mut flushed_anything) = (Batch::default(), false);
        for (_, (source_parser, _)) in self.each.iter_mut().filter(is_due) {
            batch.clear();
            source_parser.flush(&mut batch);
            source_parser.seal(&mut batch);
            self.recognizer.recognize(&mut batch);
            self.user_metrics.count(&batch);
            batch.each().for_each(|line| engine.record(line));
            flushed_anything |= !batch.records.is_empty();
        }
        flushed_anything
    }

    /// A source parser that is about to be fed.
    fn source_parser(
        &mut self,
        id: SourceParserId,
        name: impl FnOnce() -> LogName,
        is_from_start: bool,
        now: Moment,
    ) -> &mut SourceParser {
        let new = || {
            let source_parser = SourceParser::new(
                name(),
                calendar(now.wall),
                self.recognizer.catalogue(),
                &self.budget,
            );
            (
                source_parser.followed_on(self.own_node, is_from_start),
                now.steady,
            )
        };
        let (source_parser, fed_at) = self.each.entry(id).or_insert_with(new);
        *fed_at = now.steady;
        source_parser
    }
}

/// `again`: the bytes were counted before a restart.
fn feed(
    source_parser: &mut SourceParser,
    anchor: Anchor,
    bytes: &[u8],
    again: bool,
    batch: &mut Batch,
) {
    source_parser.set_anchor(anchor);
    if again {
        source_parser.replay(bytes);
    } else {
        source_parser.feed(bytes, batch);
        source_parser.seal(batch);
    }
}

fn calendar(now: Time) -> Calendar {
    Calendar::new(TimeZone::UTC, None, now)
}

/// klog has no zone, so a file's stamps are shifted to put its last line at its time of writing.
pub fn anchor(log: &mut Log, clock: &dyn Clock, now: Moment) {
    if let Some((tail, modified)) = log.peek(&mut [0; PEEK_BYTES]) {
        log.shift = Anchor::shift(&tail, calendar(now.wall), clock.at(modified), log.shift);
    }
}
