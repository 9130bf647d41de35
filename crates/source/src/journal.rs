//! Follows a unit, or all that a node runs on, through `journalctl`, and resumes by cursor.

mod journalctl;
mod query;
mod recent;

use std::collections::VecDeque;
use std::io;
use std::sync::mpsc::RecvTimeoutError;
use std::time::Duration;

use serde::{Deserialize, Serialize};

pub use self::journalctl::probe;
pub use self::query::Query;
pub use self::recent::recent;

use self::journalctl::{Output, Process, Start, cannot_run, cursor, written_at};
use super::tail::Moment;
use super::wake::Waker;
use super::{SourceStatus, UnavailableLog, Writers};
use klogwatch_model::component_of_program;
use klogwatch_model::{Span, Time};

const RETRY_AFTER: Span = Span::seconds(5);
/// journalctl gives a backlog in bursts, which are no further apart than this.
const BURST_GAP: Span = Span::seconds(5);
/// How long a read that may wait gives journalctl to start, and then to go on with a backlog.
const START_PATIENCE: Duration = Duration::from_secs(2);
const BURST_PATIENCE: Duration = Duration::from_millis(300);

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Saved {
    /// The last record that was handed out.
    last: Option<String>,
    /// A record at or before the start of the oldest entry that was unfinished then.
    unfinished_from: Option<String>,
    #[serde(default)]
    writers: Writers,
    /// When journalctl ended or could not be started, if it has given nothing since.
    #[serde(default)]
    down_since: Option<Time>,
}

/// What journalctl gave last, or that it was started.
#[derive(Clone, Copy, Debug)]
struct LastOutput {
    at: Moment,
    /// The time of the last record.
    written: Option<Time>,
}

impl LastOutput {
    /// A record that was old when it came may be followed by more.
    fn promises_more(self, now: Span) -> bool {
        let was_old = self
            .written
            .is_none_or(|written| self.at.wall - written > BURST_GAP);
        was_old && now - self.at.steady < BURST_GAP
    }
}

/// Whole records, as JSON lines.
pub struct Records {
    pub bytes: Vec<u8>,
    /// They were handed out before a restart, and end in an unfinished entry.
    pub again: bool,
}

pub struct Journal {
    pub query: Query,
    pub gaps: u64,
    from_start: bool,
    position: Saved,
    process: Option<Process>,
    started_at: Option<Span>,
    heard: Option<LastOutput>,
    /// The record that journalctl was told to start at, until its first has arrived.
    expected: Option<String>,
    /// What is left of a chunk in which a replay ended.
    rest: Option<Vec<u8>>,
    /// The first cursor and the length of the latest chunks, as far back as an entry is unfinished.
    chunks: VecDeque<(String, u64)>,
    error: Option<String>,
    waker: Waker,
}

impl Journal {
    pub fn new(query: Query, position: Saved, from_start: bool, waker: Waker) -> Self {
        Self {
            query,
            gaps: 0,
            from_start,
            position,
            process: None,
            started_at: None,
            heard: None,
            expected: None,
            rest: None,
            chunks: VecDeque::new(),
            error: None,
            waker,
        }
    }

    pub fn component(&self) -> &str {
        self.query
            .unit
            .as_deref()
            .map_or("journal", |unit| component_of_program(unit).unwrap_or(unit))
    }

    pub fn status(&self) -> SourceStatus {
        let (name, component) = (self.query.name(), self.component().to_owned());
        SourceStatus {
            name,
            component,
            lag_bytes: 0,
            error: self.error.clone(),
        }
    }

    pub fn writers(&mut self) -> &mut Writers {
        &mut self.position.writers
    }

    /// Whether more of a backlog may be on its way.
    pub fn is_catching_up(&self, now: Span) -> bool {
        self.process.is_some() && self.heard.is_some_and(|heard| heard.promises_more(now))
    }

    /// A journal that nobody asked for, and that never gave a record, is not missed.
    pub fn unavailable(&self) -> Option<UnavailableLog> {
        let is_expected = self.query.unit.is_some() || self.position.last.is_some();
        let since = self.position.down_since.filter(|_| is_expected)?;
        let error = self.error.as_deref().unwrap_or("journalctl gives nothing");
        Some(UnavailableLog {
            component: Some(self.component().to_owned()),
            problem: format!("cannot read {}: {error}", self.query.name()),
            is_gone: false,
            since,

            writers: self.position.writers.clone(),
        })
    }

    /// Forgets the chunks before the last `unfinished` bytes.
    pub fn settle(&mut self, unfinished: u64) {
        let mut kept: u64 = self.chunks.iter().map(|(_, length)| length).sum();
        while let Some(&(_, length)) = self
            .chunks
            .front()
            .filter(|(_, length)| kept - length >= unfinished)
        {
            self.chunks.pop_front();
            kept -= length;
        }
    }

    pub fn save(&self) -> Saved {
        let oldest = self.chunks.front().map(|(first, _)| first.clone());
        Saved {
            unfinished_from: self.position.unfinished_from.clone().or(oldest),
            ..self.position.clone()
        }
    }

    /// The next records that have arrived. Starts journalctl if it is not running.
    /// With `may_wait`, a backlog is waited for a little.
    pub fn read(&mut self, now: Moment, may_wait: bool) -> Option<Records> {
        let (first, mut bytes) = loop {
            let mut bytes = self.rest.take().or_else(|| self.receive(now, may_wait))?;
            self.check_our_place(&mut bytes);
            if let Some(first) = cursor(&bytes) {
                break (first.to_owned(), bytes);
            }
        };
        let again = self.position.unfinished_from.is_some();
        if again {
            let mut records = bytes.split_inclusive(|&byte| byte == b'\n');
            if records.any(|record| cursor(record) == self.position.last.as_deref()) {
                let rest: Vec<u8> = records.flatten().copied().collect();
                bytes.truncate(bytes.len() - rest.len());
                (self.rest, self.position.unfinished_from) =
                    ((!rest.is_empty()).then_some(rest), None);
            }
        } else {
            let last = bytes.rsplit(|&byte| byte == b'\n').find_map(cursor);
            self.position.last = last.map(String::from).or(self.position.last.take());
        }
        self.chunks.push_back((first, bytes.len() as u64));
        Some(Records { bytes, again })
    }

    /// journalctl starts at a record that we have seen, since `--after-cursor` would not tell us if
    /// that one, and who knows how many more, had been vacuumed.
    fn check_our_place(&mut self, records: &mut Vec<u8>) {
        let Some(expected) = self.expected.take() else {
            return;
        };
        if cursor(records) != Some(&expected) {
            tracing::warn!(
                "lines of {} may be lost: the saved cursor is no longer in the journal",
                self.query.name()
            );
            self.gaps += 1;
            self.position.unfinished_from = None;
        } else if self.position.unfinished_from.is_none() {
            records.drain(..memchr::memchr(b'\n', records).map_or(0, |newline| newline + 1));
        }
    }

    fn receive(&mut self, now: Moment, may_wait: bool) -> Option<Vec<u8>> {
        let may_start = self
            .started_at
            .is_none_or(|started| now.steady - started >= RETRY_AFTER);
        if self.process.is_none() && may_start {
            self.started_at = Some(now.steady);
            self.heard = Some(LastOutput {
                at: now,
                written: None,
            });
            match self.start() {
                Ok(process) => self.process = Some(process),
                Err(error) => {
                    self.position.down_since.get_or_insert(now.wall);
                    self.fail(cannot_run(&error));
                }
            }
        }
        loop {
            let patience = match self.heard.and_then(|heard| heard.written) {
                _ if !may_wait || !self.is_catching_up(now.steady) => Duration::ZERO,
                None => START_PATIENCE,
                Some(_) => BURST_PATIENCE,
            };
            match self.process.as_ref()?.output.recv_timeout(patience) {
                Ok(Output::Records(bytes)) => {
                    let written = bytes.rsplit(|&byte| byte == b'\n').find_map(written_at);
                    self.heard = Some(LastOutput { at: now, written });
                    (self.error, self.position.down_since) = (None, None);
                    return Some(bytes);
                }
                Ok(Output::Complaint(text)) => self.fail(format!("journalctl: {text}")),
                Err(RecvTimeoutError::Timeout) => {
                    // It runs, and its unit has yet to log anything.
                    if self.position.last.is_none() && !self.is_catching_up(now.steady) {
                        self.position.down_since = None;
                    }
                    return None;
                }
                Err(RecvTimeoutError::Disconnected) => {
                    self.process = None;
                    self.position.down_since.get_or_insert(now.wall);
                    self.fail(
                        self.error
                            .clone()
                            .unwrap_or_else(|| "journalctl has exited".to_owned()),
                    );
                }
            }
        }
    }

    fn fail(&mut self, error: String) {
        if self.error.as_ref() != Some(&error) {
            tracing::warn!(
                "{}: {}; will keep trying",
                self.query.name(),
                error.escape_debug()
            );
        }
        self.error = Some(error);
    }

    fn start(&mut self) -> io::Result<Process> {
        self.expected = self
            .position
            .unfinished_from
            .clone()
            .or_else(|| self.position.last.clone());
        let start = match &self.expected {
            Some(cursor) => Start::At(cursor),
            None if self.from_start => Start::Oldest,
            None => Start::Recent,
        };
        Process::follow(&self.query, start, self.waker.clone())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_journal_that_gave_an_old_record_or_none_is_behind_until_it_has_been_silent_for_a_while() {
        let at = Moment {
            wall: Time::from_seconds(300),
            steady: Span::seconds(300),
        };
        let is_behind = |written: Option<i64>, asked| {
            let written = written.map(Time::from_seconds);
            LastOutput { at, written }.promises_more(Span::seconds(asked))
        };
        assert!(is_behind(Some(0), 304) && is_behind(None, 304));
        assert!(!is_behind(Some(0), 305) && !is_behind(None, 305));
        assert!(!is_behind(Some(299), 304));
    }
}
