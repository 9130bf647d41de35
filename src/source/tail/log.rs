//! One followed name, through all the files that bear it in turn.

mod recovery;

use std::collections::VecDeque;
use std::fs::{self, Metadata};
use std::io::{self, ErrorKind};
use std::ops::Range;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::Moment;
use super::cursor::{Cursor, Inode};
use super::stream::{Handle, Look, Outcome, SavedStream, Stream, StreamId, open_log, read_at};
use crate::source::{SourceStatus, cannot_read};
use crate::time::{Span, Time};

/// On the very first start: enough to see a storm that is under way.
const FIRST_READ_BYTES: u64 = 1 << 20;
/// How long a renamed file must be silent before its writer is taken to have moved on.
const LINGER: Span = Span::seconds(60);
/// A deleted one is let go sooner, since holding it keeps its disk space.
const LINGER_DELETED: Span = Span::seconds(5);
const MAX_LINGERING: usize = 8;
const MAX_FINISHED: usize = 8;
/// How long a name that has vanished may take to come back and still be the same log.
const REMEMBER: Span = Span::minutes(60);

/// What a log gives when it is read.
pub enum Piece {
    /// `again`: these were handed out before a restart, and end in an unfinished entry.
    Bytes { stream: StreamId, range: Range<usize>, again: bool },
    /// There will be nothing more from this stream.
    Closed(StreamId),
}

#[derive(Debug, Serialize, Deserialize)]
pub struct SavedLog {
    path: String,
    component: String,
    since: Time,
    skips_history: bool,
    skips_backlog: bool,
    shift: Span,
    live: Option<SavedStream>,
    older: Vec<SavedStream>,
    finished: VecDeque<Cursor>,
}

#[derive(Debug)]
pub struct Log {
    path: PathBuf,
    pub component: String,
    /// From its stamps to the clock. The reader works it out; it is kept here to be saved.
    pub shift: Span,
    /// When all that had been written was last known to be read.
    pub last_at_end: Option<Time>,
    pub rotations: u64,
    pub gaps: u64,
    live: Option<Stream>,
    /// Earlier generations that are not finished, oldest first.
    older: VecDeque<Stream>,
    /// The last few that are, so that their copies are known.
    finished: VecDeque<Cursor>,
    /// Streams that have been given up, and not yet reported as closed.
    closed: Vec<StreamId>,
    /// Copies that were last written before this are history.
    since: Time,
    /// It was there at the very first start, so its copies, and maybe most of it, are history.
    skips_history: bool,
    skips_backlog: bool,
    /// The copies have to be searched before anything more is read.
    needs_recovery: bool,
    unmatched_since: Option<Span>,
    error: Option<String>,
}

impl Log {
    /// `searched_at` is when it was last seen not to exist.
    pub(super) fn new(
        path: &Path,
        component: String,
        searched_at: Option<Time>,
        from_start: bool,
        now: Moment,
    ) -> Self {
        let saved = SavedLog {
            path: String::new(),
            component,
            since: searched_at.unwrap_or(now.wall),
            skips_history: searched_at.is_none(),
            skips_backlog: searched_at.is_none() && !from_start,
            shift: Span::ZERO,
            live: None,
            older: Vec::new(),
            finished: VecDeque::new(),
        };
        Self { path: path.to_owned(), ..Self::restore(saved) }
    }

    pub(super) fn restore(saved: SavedLog) -> Self {
        Self {
            path: saved.path.into(),
            component: saved.component,
            shift: saved.shift,
            last_at_end: None,
            rotations: 0,
            gaps: 0,
            live: saved.live.map(Stream::restore),
            older: saved.older.into_iter().map(Stream::restore).collect(),
            finished: saved.finished,
            closed: Vec::new(),
            since: saved.since,
            skips_history: saved.skips_history,
            skips_backlog: saved.skips_backlog,
            needs_recovery: true,
            unmatched_since: None,
            error: None,
        }
    }

    pub(super) fn save(&self, unfinished: impl Fn(StreamId) -> u64) -> SavedLog {
        let save = |stream: &Stream| stream.save(unfinished(stream.id));
        SavedLog {
            path: self.path.to_string_lossy().into_owned(),
            component: self.component.clone(),
            since: self.since,
            skips_history: self.skips_history,
            skips_backlog: self.skips_backlog,
            shift: self.shift,
            live: self.live.as_ref().map(save),
            older: self.older.iter().map(save).collect(),
            finished: self.finished.clone(),
        }
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    fn streams(&self) -> impl Iterator<Item = &Stream> {
        self.older.iter().chain(&self.live)
    }

    pub(super) fn status(&self) -> SourceStatus {
        let (name, lag_bytes) =
            (self.path.display().to_string(), self.streams().map(Stream::lag_bytes).sum());
        SourceStatus { name, component: self.component.clone(), lag_bytes, error: self.error.clone() }
    }

    pub(super) fn is_matched(&self) -> bool {
        self.unmatched_since.is_none()
    }

    pub(super) fn is_open_under_its_own_name(&self) -> bool {
        self.live.as_ref().is_some_and(|live| !live.is_lost())
    }

    /// A log that no longer matches is drained for a while, unless the user has `deselected` it.
    pub(super) fn set_matched(&mut self, is_matched: bool, deselected: bool, now: Moment) {
        let since = || if deselected && self.path.exists() { now.steady - LINGER } else { now.steady };
        self.unmatched_since = (!is_matched).then(|| self.unmatched_since.unwrap_or_else(since));
    }

    /// One that still exists is remembered, so that it is not read again if it matches again.
    pub(super) fn can_be_forgotten(&self, now: Moment) -> bool {
        let Some(since) = self.unmatched_since else { return false };
        let is_drained = self.closed.is_empty()
            && self.streams().all(|stream| stream.is_lost())
            && now.steady - since >= LINGER;
        let is_gone = || {
            !self.path.exists()
                && (now.steady - since >= REMEMBER || !self.path.parent().is_some_and(Path::exists))
        };
        is_drained && is_gone()
    }

    pub(super) fn holds(&self, inode: Inode) -> bool {
        self.streams().any(|stream| stream.cursor.inode == inode)
    }

    /// One of our files has been renamed to the other log's name, so it goes on there.
    pub(super) fn hand_over(&mut self, inode: Inode, other: &mut Self) {
        // An inode's number can have been given to a new file since.
        let is_it = |stream: &Stream| {
            stream.cursor.inode == inode
                && open_log(&other.path).and_then(|(file, _)| stream.continues_in(&file)).unwrap_or(false)
        };
        let position = self.older.iter().position(is_it);
        let stream = self.live.take_if(|live| is_it(live)).or_else(|| self.older.remove(position?));
        if let Some(stream) = stream {
            self.remember(stream.cursor);
            (other.live, other.shift) = (Some(stream), self.shift);
        }
    }

    /// Checks what the name leads to now, and says whether there is something to read.
    pub(super) fn look(&mut self, now: Moment) -> bool {
        for stream in &mut self.older {
            if let Some(metadata) = stream.file().and_then(|file| file.metadata().ok()) {
                stream.note(Look::of(&metadata), now.steady);
            }
        }
        if self.unmatched_since.is_some_and(|since| now.steady - since >= LINGER)
            && self.older.iter().all(Stream::is_lost)
        {
            // Dormant: it is found again, as after a restart, if it ever matches again.
            self.live.iter_mut().for_each(|live| live.handle = Handle::Lost);
            return !self.closed.is_empty();
        }
        let looked = self.look_at_name(now);
        self.note_error(looked.err());
        let is_due = |stream: &Stream| stream.has_news && !stream.is_lost();
        let is_ready = !self.closed.is_empty()
            || self.streams().any(is_due)
            || self.older.iter().any(|stream| self.is_over(stream, now));
        if !is_ready && self.error.is_none() {
            self.last_at_end = Some(now.wall);
        }
        is_ready
    }

    fn look_at_name(&mut self, now: Moment) -> io::Result<()> {
        match (fs::metadata(&self.path), &mut self.live) {
            (Ok(metadata), Some(live)) if !live.is_lost() && live.cursor.inode == Inode::of(&metadata) => {
                // A file with no known head may have been written and truncated again between two looks.
                self.needs_recovery |= live.note(Look::of(&metadata), now.steady) && !live.cursor.has_head();
            }
            (Ok(_), _) => self.open(now)?,
            (Err(error), _) if error.kind() == ErrorKind::NotFound => self.retire_live(now),
            (Err(error), _) => return Err(error),
        }
        if self.needs_recovery { self.recover(now) } else { Ok(()) }
    }

    fn open(&mut self, now: Moment) -> io::Result<()> {
        let (file, metadata) = match open_log(&self.path) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(()),
            opened => opened?,
        };
        let is_elsewhere = |live: &Stream| {
            live.file().and_then(|old| old.metadata().ok()).is_some_and(|old| !Look::of(&old).is_deleted)
        };
        let continues = match &self.live {
            Some(live) if live.cursor.offset > 0 && !is_elsewhere(live) => live.continues_in(&file)?,
            _ => false,
        };
        if !continues {
            self.retire_live(now);
        }
        // The kubelet renames a log back if the runtime does not reopen it.
        let returned = self
            .older
            .iter()
            .position(|stream| stream.file().is_some() && stream.cursor.inode == Inode::of(&metadata));
        let known = self.live.take().or_else(|| self.older.remove(returned?));
        let live = self.live.insert(known.unwrap_or_else(|| Stream::new(Handle::Lost, Cursor::default())));
        live.attach(Handle::Plain(file), &metadata, now.steady);
        self.needs_recovery = true;
        if self.rotations == 0 {
            tracing::info!("following {:?}", self.path);
        }
        if std::mem::take(&mut self.skips_backlog) { live.skip_to_last(FIRST_READ_BYTES) } else { Ok(()) }
    }

    /// The name has moved on from the file that we were reading.
    fn retire_live(&mut self, now: Moment) {
        let Some(mut stream) = self.live.take() else { return };
        // Whatever was written since the last look is unread, so it counts as behind.
        (stream.lingers, stream.has_news, stream.changed_at) = (true, true, now.steady);
        if let Some(metadata) = stream.file().and_then(|file| file.metadata().ok()) {
            stream.look = Look::of(&metadata);
        }
        self.rotations += u64::from(stream.cursor.has_head());
        self.older.push_back(stream);
        self.needs_recovery = true;
    }

    fn note_error(&mut self, error: Option<io::Error>) {
        let error = error.map(|error| cannot_read(&self.path, &error));
        if let Some(error) = error.as_ref().filter(|&error| self.error.as_ref() != Some(error)) {
            tracing::warn!("{}; will keep trying", error.escape_debug());
        }
        self.error = error;
    }

    fn is_over(&self, stream: &Stream, now: Moment) -> bool {
        let patience = if stream.look.is_deleted { LINGER_DELETED } else { LINGER };
        !stream.is_lost()
            && (!stream.lingers
                || now.steady - stream.changed_at >= patience
                || self.older.len() > MAX_LINGERING)
    }

    fn remember(&mut self, cursor: Cursor) {
        self.finished.extend(cursor.has_head().then_some(cursor));
        self.finished.drain(..self.finished.len().saturating_sub(MAX_FINISHED));
    }

    fn close(&mut self, position: usize) {
        if let Some(stream) = self.older.remove(position) {
            self.remember(stream.cursor);
            self.closed.push(stream.id);
        }
    }

    /// The end of the newest text, with the time at which it was written.
    pub fn peek<'a>(&self, buffer: &'a mut [u8]) -> Option<(&'a [u8], Time)> {
        let mut newest_first = self.live.iter().chain(self.older.iter().rev());
        let stream = newest_first.find(|stream| stream.look.size > 0 && stream.file().is_some())?;
        let length = buffer.len().min(stream.look.size.try_into().unwrap_or(usize::MAX));
        let offset = stream.look.size - length as u64;
        let text = read_at(stream.file()?, &mut buffer[..length], offset).ok()?;
        let first_line = if offset == 0 { 0 } else { memchr::memchr(b'\n', text)? + 1 };
        Some((&text[first_line..], stream.look.modified))
    }

    /// The next piece of what the last look found, oldest generation first.
    pub fn read(&mut self, buffer: &mut Vec<u8>, limit: usize, now: Moment) -> Option<Piece> {
        loop {
            if let Some(stream) = self.closed.pop() {
                return Some(Piece::Closed(stream));
            }
            if self.needs_recovery {
                return None;
            }
            let older = self.older.iter().position(|stream| stream.has_news || self.is_over(stream, now));
            let is_over = older.is_some_and(|position| self.is_over(&self.older[position], now));
            let stream = match older {
                Some(position) => &mut self.older[position],
                None => self.live.as_mut().filter(|live| live.has_news && !live.is_lost())?,
            };
            if older.is_none() && !stream.cursor.has_head() {
                stream.has_news = false;
                return None;
            }
            match (stream.read(buffer, limit, is_over), older) {
                (Ok(Outcome::Bytes { range, again }), _) => {
                    return Some(Piece::Bytes { stream: stream.id, range, again });
                }
                (Ok(Outcome::End), Some(position)) if is_over => self.close(position),
                (Ok(Outcome::End), _) => {}
                (Ok(Outcome::Broken), _) => {
                    stream.handle = Handle::Lost;
                    self.needs_recovery = true;
                    let found = self.look_at_name(now);
                    self.note_error(found.err());
                }
                (Err(error), Some(position)) => {
                    self.count_gap(&format!("a rotated copy cannot be read: {error}"));
                    self.close(position);
                }
                (Err(error), None) => {
                    self.note_error(Some(error));
                    return None;
                }
            }
        }
    }

    fn count_gap(&mut self, why: &str) {
        self.gaps += 1;
        tracing::warn!("lines of {:?} may be lost: {why}", self.path);
    }
}

fn modified(metadata: &Metadata) -> Time {
    Look::of(metadata).modified
}
