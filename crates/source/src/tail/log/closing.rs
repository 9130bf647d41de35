//! Closes a log's files to spare descriptors. They are found again as after a restart.

use std::fs::Metadata;
use std::io;

use super::{LINGER, Log};
use crate::tail::Moment;
use crate::tail::cursor::Inode;
use crate::tail::file::{FileState, Handle};
use crate::tail::stream::Stream;
use klogwatch_model::Span;

impl Log {
    pub(in crate::tail) fn open_files(&self) -> usize {
        self.streams().filter(|stream| !stream.is_lost()).count()
    }

    /// The least is the first to close. A deleted file cannot be opened again.
    pub(in crate::tail) fn last_needed(&self) -> (bool, bool, Option<Span>) {
        (
            self.streams().any(|stream| stream.look.is_deleted),
            self.streams().any(|stream| stream.has_news),
            self.streams().map(|stream| stream.changed_at).max(),
        )
    }

    pub(in crate::tail) fn close_files(&mut self, now: Moment) {
        if self.streams().any(|stream| stream.has_news) {
            self.waiting_since.get_or_insert(now.steady);
        }
        // Nothing would open a silent file again that is deleted, or whose log is gone.
        for position in (0..self.older.len()).rev() {
            let stream = &self.older[position];
            if stream.is_parked && (stream.look.is_deleted || !self.is_matched()) {
                self.end(position);
            }
        }
        self.older
            .iter_mut()
            .chain(&mut self.live)
            .for_each(|stream| stream.handle = Handle::Lost);
        self.is_closed = true;
    }

    /// `named` is what the name leads to now.
    pub(in crate::tail) fn needs_opening(&self, named: &io::Result<Metadata>, now: Moment) -> bool {
        let named = named
            .as_ref()
            .ok()
            .map(|metadata| (Inode::of(metadata), FileState::of(metadata)));
        if !self.is_closed {
            let is_open = |inode| self.is_open_under_its_own_name() && self.is_on(inode);
            return self.needs_recovery || named.is_some_and(|(inode, _)| !is_open(inode));
        }
        let is_due =
            |stream: &Stream| !stream.is_parked && now.steady - stream.changed_at >= LINGER;
        self.needs_recovery
            || named
                != self
                    .live
                    .as_ref()
                    .map(|live| (live.cursor.inode, live.look))
            || self.streams().any(|stream| stream.has_news)
            || self.older.iter().any(is_due)
    }
}
