//! Notices when a log's name has come to mean another file.

use std::fs::Metadata;
use std::io::{self, ErrorKind};

use super::{LINGER, Log};
use crate::tail::Moment;
use crate::tail::cursor::{Cursor, Inode};
use crate::tail::file::{FileState, Handle, open_log};
use crate::tail::stream::Stream;
use klogwatch_model::Span;

/// On the very first start: enough to see a storm that is under way.
const FIRST_READ_BYTES: u64 = 1 << 20;
/// A log that has not changed for this long is idle.
const IDLE_AFTER: Span = Span::seconds(10);

impl Log {
    /// One of our files has been renamed to the other log's name, so it goes on there.
    pub(in crate::tail) fn hand_over(&mut self, inode: Inode, other: &mut Self, now: Moment) {
        // An inode's number can have been given to a new file since.
        let is_it = |stream: &Stream| {
            stream.cursor.inode == inode
                && open_log(&other.path)
                    .and_then(|(file, _)| stream.continues_in(&file))
                    .unwrap_or(false)
        };
        let position = self.older.iter().position(is_it);
        let stream = self
            .live
            .take_if(|live| is_it(live))
            .or_else(|| self.older.remove(position?));
        if let Some(stream) = stream {
            self.remember(stream.cursor);
            other.retire_live(now);
            (other.live, other.shift, other.skips_backlog) = (Some(stream), self.shift, false);
        }
    }

    /// Whether it can wait for its turn to be looked at.
    pub(in crate::tail) fn is_idle(&self, now: Span) -> bool {
        let is_active = |live: &Stream| live.has_news || now - live.changed_at < IDLE_AFTER;
        !self.is_control_plane()
            && self.waiting_since.is_none()
            && self.older.iter().all(|stream| stream.is_parked)
            && self.ended.is_empty()
            && !self.live.as_ref().is_some_and(is_active)
    }

    /// As `look`, but a log that was closed is opened again.
    pub(in crate::tail) fn open_and_look(
        &mut self,
        named: io::Result<Metadata>,
        now: Moment,
    ) -> bool {
        if self.is_closed && (self.is_matched() || !self.older.is_empty()) {
            self.needs_recovery |= !self.older.is_empty();
            let looked = self.look_at_name(named, now);
            self.set_error(looked.err());
            (self.is_closed, self.waiting_since) = (false, None);
            return self.is_ready(now);
        }
        self.is_closed = false;
        self.look(named, now)
    }

    /// `named` is what the name leads to now. Says whether there is something to read.
    pub(in crate::tail) fn look(&mut self, named: io::Result<Metadata>, now: Moment) -> bool {
        self.waiting_since = None;
        if self.is_closed {
            return self.is_ready(now);
        }
        for stream in &mut self.older {
            stream.look_again(&self.disk, now.steady);
        }
        if self
            .unmatched_since
            .is_some_and(|since| now.steady - since >= LINGER)
            && self.older.iter().all(Stream::is_lost)
        {
            // Dormant: it is found again, as after a restart, if it ever matches again.
            self.live
                .iter_mut()
                .for_each(|live| live.handle = Handle::Lost);
            return !self.ended.is_empty();
        }
        let looked = self.look_at_name(named, now);
        // The name may lead nowhere that we may go, while the writer goes on in the file that we have open.
        if let (Err(_), Some(live)) = (&looked, &mut self.live) {
            live.look_again(&self.disk, now.steady);
        }
        self.set_error(looked.err());
        self.is_ready(now)
    }

    fn is_ready(&mut self, now: Moment) -> bool {
        let is_due = |stream: &Stream| stream.has_news && !stream.is_lost();
        let is_ready = !self.ended.is_empty()
            || self.streams().any(is_due)
            || (0..self.older.len()).any(|position| self.is_due(position, now));
        if !is_ready && self.error.is_none() {
            self.last_at_end = Some(now.wall);
        }
        is_ready
    }

    pub(super) fn look_at_name(
        &mut self,
        named: io::Result<Metadata>,
        now: Moment,
    ) -> io::Result<()> {
        match (named, &mut self.live) {
            _ if self.is_second_name => self.retire_live(now),
            (Ok(metadata), Some(live))
                if !live.is_lost() && live.cursor.inode == Inode::of(&metadata) =>
            {
                // A file with no known head may have been written and truncated again between two looks.
                self.needs_recovery |=
                    live.see(FileState::of(&metadata), now.steady) && !live.cursor.has_head();
            }
            (Ok(_), _) => self.open(now)?,
            (Err(error), _) if error.kind() == ErrorKind::NotFound => self.retire_live(now),
            (Err(error), _) => return Err(error),
        }
        if self.needs_recovery {
            self.recover(now)
        } else {
            Ok(())
        }
    }

    fn open(&mut self, now: Moment) -> io::Result<()> {
        let (file, metadata) = match self.disk.open(&self.path) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(()),
            opened => opened?,
        };
        let is_elsewhere = |live: &Stream| {
            live.file()
                .and_then(|old| old.metadata().ok())
                .is_some_and(|old| !FileState::of(&old).is_deleted)
        };
        // Where nothing has been read yet, an equal head alone is too little proof.
        let can_be_known = |Stream { cursor, .. }: &Stream| {
            cursor.offset > 0 || (cursor.has_head() && cursor.inode == Inode::of(&metadata))
        };
        let continues = match &self.live {
            Some(live) if can_be_known(live) && !is_elsewhere(live) => live.continues_in(&file)?,
            _ => false,
        };
        // Had it been left open, nothing would have been noticed.
        self.needs_recovery |= !(self.is_closed && continues && self.is_on(Inode::of(&metadata)));
        if !continues {
            self.retire_live(now);
        }
        // The kubelet renames a log back if the runtime does not reopen it.
        let returned = self.older.iter().position(|stream| {
            stream.cursor.inode == Inode::of(&metadata)
                && (stream.file().is_some()
                    || (stream.cursor.has_head() && stream.continues_in(&file).unwrap_or(false)))
        });
        let known = self.live.take().or_else(|| self.older.remove(returned?));
        let live = self
            .live
            .insert(known.unwrap_or_else(|| Stream::new(Handle::Lost, Cursor::default())));
        live.attach(Handle::Plain(file.into()), &metadata, now.steady);
        if self.rotations == 0 && !self.is_closed {
            tracing::info!("following {:?}", self.path);
        }
        if std::mem::take(&mut self.skips_backlog) {
            live.skip_to_last(FIRST_READ_BYTES)
        } else {
            Ok(())
        }
    }

    /// The name has moved on from the file that we were reading.
    fn retire_live(&mut self, now: Moment) {
        let Some(mut stream) = self.live.take() else {
            return;
        };
        // Whatever was written since the last look is unread, so it counts as behind.
        (stream.lingers, stream.has_news, stream.changed_at) = (true, true, now.steady);
        if let Some(metadata) = stream.file().and_then(|file| self.disk.metadata(file).ok()) {
            stream.look = FileState::of(&metadata);
        }
        self.rotations += u64::from(stream.cursor.has_head());
        self.older.push_back(stream);
        self.needs_recovery = true;
    }
}
