//! Hands out a log's bytes, one generation after another.

use std::borrow::Cow;
use std::io::ErrorKind;
use std::ops::Range;

use super::Log;
use super::lingering::AfterEof;
use crate::ReadLimit;
use crate::tail::Moment;
use crate::tail::file::Handle;
use crate::tail::stream::{Outcome, StreamId};
use klogwatch_model::Time;

/// What a log gives when it is read.
pub enum Piece {
    /// `again`: these were handed out before a restart, and end in an unfinished entry.
    Bytes {
        stream: StreamId,
        range: Range<usize>,
        again: bool,
        starts_file: bool,
    },
    /// No entry goes on from here: there is a hole, or a long silence in a rotated file.
    Break(StreamId),
    /// There will be nothing more from this stream.
    Closed(StreamId),
}

impl Log {
    /// The end of the newest text, with the time at which it was written.
    pub fn peek<'a>(&self, buffer: &'a mut [u8]) -> Option<(Cow<'a, [u8]>, Time)> {
        let mut newest_first = self.live.iter().chain(self.older.iter().rev());
        let stream = newest_first.find(|stream| stream.look.size > 0 && stream.file().is_some())?;
        let length = buffer
            .len()
            .min(stream.look.size.try_into().unwrap_or(usize::MAX));
        let offset =
            (stream.look.size - length as u64).next_multiple_of(stream.cursor.unit() as u64);
        let text = self
            .disk
            .read_at(stream.file()?, &mut buffer[..length], offset)
            .ok()?;
        let first_line = if offset == 0 {
            0
        } else {
            memchr::memchr(b'\n', text)? + 1
        };
        let text = &text[stream.cursor.whole_units(first_line, text)..];
        let text = stream
            .cursor
            .utf16
            .map_or(text.into(), |utf16| utf16.decode(text).into());
        Some((text, stream.look.modified))
    }

    /// The next piece of what the last look found, oldest generation first.
    pub fn read(
        &mut self,
        buffer: &mut Vec<u8>,
        read_limit: ReadLimit,
        now: Moment,
    ) -> Option<Piece> {
        loop {
            if let Some(stream) = self.ended.pop() {
                return Some(Piece::Closed(stream));
            }
            if self.needs_recovery || self.is_closed {
                return None;
            }
            let older = (0..self.older.len())
                .find(|&position| self.older[position].has_news || self.is_due(position, now));
            let after_eof = older.map_or(AfterEof::Wait, |position| self.after_eof(position, now));
            let stream = match older {
                Some(position) => &mut self.older[position],
                None => self
                    .live
                    .as_mut()
                    .filter(|live| live.has_news && !live.is_lost())?,
            };
            if older.is_none() && !stream.cursor.has_head() {
                stream.has_news = false;
                return None;
            }
            let starts_file = stream.position() == 0;
            match (
                stream.read(&self.disk, buffer, read_limit, after_eof != AfterEof::Wait),
                older,
            ) {
                (Ok(Outcome::Bytes { range, again }), _) => {
                    return Some(Piece::Bytes {
                        stream: stream.id,
                        range,
                        again,
                        starts_file,
                    });
                }
                (Ok(Outcome::Hole), _) => return Some(Piece::Break(stream.id)),
                (Ok(Outcome::End), Some(position)) if after_eof == AfterEof::Close => {
                    self.end(position)
                }
                (Ok(Outcome::End), _) if after_eof == AfterEof::Park => {
                    stream.is_parked = true;
                    return Some(Piece::Break(stream.id));
                }
                (Ok(Outcome::End), _) => {}
                (Ok(Outcome::Broken), _) => {
                    stream.handle = Handle::Lost;
                    self.needs_recovery = true;
                    let found = self.look_at_name(self.look_up(), now);
                    self.set_error(found.err());
                }
                (Err(error), Some(position)) if error.kind() != ErrorKind::TimedOut => {
                    self.count_gap(&format!("a rotated copy cannot be read: {error}"));
                    self.end(position);
                }
                (Err(error), _) => {
                    self.set_error(Some(error));
                    return None;
                }
            }
        }
    }
}
