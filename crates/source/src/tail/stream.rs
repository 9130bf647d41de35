//! Reads one generation of a log, and notices when the file under it is no longer that generation.

use std::fs::{File, Metadata};
use std::io::{self, Read};
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use serde::{Deserialize, Serialize};

use super::cursor::{Cursor, Inode, MARK_BYTES, SHORT_MARK_BYTES};
use super::disk::Disk;
use super::file::{FileState, Handle, read_at};
use crate::ReadLimit;
use klogwatch_model::Span;

/// Unique within this process.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct StreamId(u64);

#[derive(Debug, Serialize, Deserialize)]
pub struct SavedStream {
    cursor: Cursor,
    /// This many bytes before the offset belong to entries that were unfinished.
    unfinished: u64,
    /// It was known to hold more than had been counted.
    behind: bool,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    is_written_unnamed: bool,
}

#[derive(Debug)]
pub struct Stream {
    pub id: StreamId,
    pub handle: Handle,
    pub cursor: Cursor,
    pub look: FileState,
    /// The last look has not been followed by a read that found the end.
    pub has_news: bool,
    /// A writer may still have it open, so its end is not final before a silence.
    pub lingers: bool,
    pub changed_at: Span,
    /// It has been read to its very end, and is kept open in case its writer is only silent.
    pub is_parked: bool,
    /// It has grown since it was deleted. Once it is closed, what its writer adds cannot be reached.
    pub is_written_unnamed: bool,
    /// Bytes before the offset that are still to be handed out again.
    replay: u64,
}

pub enum Outcome {
    /// Where in the buffer they are, and whether they were handed out before a restart.
    Bytes {
        range: Range<usize>,
        again: bool,
    },
    /// A run of NULs was passed over. No entry goes on after it.
    Hole,
    End,
    /// The file no longer holds what was read from it.
    Broken,
}

impl Stream {
    pub fn new(handle: Handle, cursor: Cursor) -> Self {
        static NEXT_ID: AtomicU64 = AtomicU64::new(0);
        let id = StreamId(NEXT_ID.fetch_add(1, Ordering::Relaxed));
        Self {
            id,
            handle,
            cursor,
            look: FileState::default(),
            has_news: true,
            lingers: false,
            changed_at: Span::ZERO,
            is_parked: false,
            is_written_unnamed: false,
            replay: 0,
        }
    }

    pub fn restore(saved: SavedStream) -> Self {
        let replay = saved.unfinished.min(saved.cursor.offset);
        Self {
            replay,
            has_news: saved.behind,
            is_written_unnamed: saved.is_written_unnamed,
            ..Self::new(Handle::Lost, saved.cursor)
        }
    }

    pub fn save(&self, unfinished: u64) -> SavedStream {
        // A byte of text is at most one stored unit, and handing out too much again does no harm.
        let unfinished = self.replay + unfinished * self.cursor.unit() as u64;
        SavedStream {
            cursor: self.cursor,
            unfinished,
            behind: self.has_news || unfinished > 0,
            is_written_unnamed: self.is_written_unnamed,
        }
    }

    pub fn file(&self) -> Option<&Arc<File>> {
        if let Handle::Plain(file) = &self.handle {
            Some(file)
        } else {
            None
        }
    }

    pub fn is_lost(&self) -> bool {
        matches!(self.handle, Handle::Lost)
    }

    /// Where the next read starts.
    pub fn position(&self) -> u64 {
        self.cursor.offset - self.replay
    }

    pub fn lag_bytes(&self) -> u64 {
        if self.has_news {
            self.look.size.saturating_sub(self.cursor.offset)
        } else {
            0
        }
    }

    pub fn attach(&mut self, handle: Handle, metadata: &Metadata, now: Span) {
        (self.handle, self.cursor.inode) = (handle, Inode::of(metadata));
        self.see(FileState::of(metadata), now);
        self.has_news = true;
    }

    /// Says whether the file has changed.
    pub fn see(&mut self, look: FileState, now: Span) -> bool {
        let before = std::mem::replace(&mut self.look, look);
        let has_changed = before != look;
        if has_changed {
            (self.has_news, self.changed_at, self.is_parked) = (true, now, false);
            self.is_written_unnamed |= before.is_deleted && look.size > before.size;
        }
        has_changed
    }

    /// Looks at the open file, whatever its name is now.
    pub fn look_again(&mut self, disk: &Disk, now: Span) {
        if let Some(metadata) = self.file().and_then(|file| disk.metadata(file).ok()) {
            self.see(FileState::of(&metadata), now);
        }
    }

    /// Whether `file` holds what this stream has read.
    pub fn continues_in(&self, file: &File) -> io::Result<bool> {
        let buffer = &mut [0; MARK_BYTES];
        Ok(self.cursor.head_matches(read_at(file, buffer, 0)?)
            && self
                .cursor
                .tail_matches(read_at(file, buffer, self.cursor.tail_offset())?)
                == Some(true))
    }

    /// Moves to the first line of the last `bytes` of the file.
    pub fn skip_to_last(&mut self, bytes: u64) -> io::Result<()> {
        let (Handle::Plain(file), Some(offset @ 1..)) =
            (&self.handle, self.look.size.checked_sub(bytes))
        else {
            return Ok(());
        };
        let buffer = &mut vec![0; 64 << 10];
        self.cursor.learn_head(read_at(file, buffer, 0)?);
        let start = offset
            .saturating_sub(MARK_BYTES as u64)
            .next_multiple_of(self.cursor.unit() as u64);
        let text = read_at(file, buffer, start)?;
        let from = text.len().min((offset - start) as usize);
        let end = memchr::memchr(b'\n', &text[from..]).map_or(from, |newline| from + newline + 1);
        let end = self.cursor.whole_units(end, text);
        self.cursor.move_to(start + end as u64, &text[..end]);
        Ok(())
    }

    /// Reads up to the limit. A half-written line stays in the file unless `to_the_end` is set.
    pub fn read(
        &mut self,
        disk: &Disk,
        buffer: &mut Vec<u8>,
        read_limit: ReadLimit,
        to_the_end: bool,
    ) -> io::Result<Outcome> {
        buffer.resize(buffer.len().max(MARK_BYTES + read_limit.bytes + 1), 0);
        let (position, again) = (self.position(), self.replay > 0);
        let to_replay = usize::try_from(self.replay).ok().filter(|_| again);
        let limit = read_limit
            .bytes
            .min(to_replay.unwrap_or(usize::MAX))
            .next_multiple_of(self.cursor.unit());
        let range = match &mut self.handle {
            Handle::Lost => return Ok(Outcome::Broken),
            Handle::Compressed(text) => {
                let length = text.read(&mut buffer[..limit.min(read_limit.safe_bytes())])?;
                let rest_of_unit = length..length.next_multiple_of(self.cursor.unit());
                0..length
                    + if rest_of_unit.is_empty() {
                        0
                    } else {
                        text.read(&mut buffer[rest_of_unit])?
                    }
            }
            Handle::Plain(file) if again => {
                0..disk.read_at(file, &mut buffer[..limit], position)?.len()
            }
            Handle::Plain(file) => {
                // One read gets both the proof that this is still our file and what follows it.
                let proof = self.cursor.tail_length().min(MARK_BYTES);
                let unread = self
                    .look
                    .size
                    .saturating_sub(position)
                    .try_into()
                    .unwrap_or(limit);
                let wanted = limit.min(unread.max(SHORT_MARK_BYTES));
                let bytes = disk.read_at(
                    file,
                    &mut buffer[..proof + wanted],
                    self.cursor.tail_offset(),
                )?;
                let is_ours = if position == 0 {
                    self.cursor.head_matches(bytes)
                } else {
                    self.cursor.tail_matches(bytes) == Some(true)
                };
                let Some(new) = bytes.get(proof..).filter(|_| is_ours) else {
                    return Ok(Outcome::Broken);
                };
                if position == 0 && new.len() >= SHORT_MARK_BYTES {
                    self.cursor.learn_head(new);
                }
                if new.len() >= MARK_BYTES && new.iter().all(|&byte| byte == 0) {
                    let end = position + new.len() as u64;
                    let data = next_data(file, end).unwrap_or(self.look.size).max(end);
                    self.cursor.move_to(data, new);
                    return Ok(Outcome::Hole);
                }
                let whole_lines =
                    memchr::memrchr(b'\n', read_limit.take(new)).map(|newline| newline + 1);
                let length = whole_lines.unwrap_or(if to_the_end || new.len() == limit {
                    new.len()
                } else {
                    0
                });
                proof..proof + self.cursor.whole_units(length, new)
            }
        };
        if range.is_empty() {
            self.has_news = false;
            self.replay = 0;
            return Ok(Outcome::End);
        }
        if again {
            self.replay = self.replay.saturating_sub(range.len() as u64);
        } else {
            self.cursor
                .move_to(position + range.len() as u64, &buffer[..range.end]);
        }
        let Some(utf16) = self.cursor.utf16 else {
            return Ok(Outcome::Bytes { range, again });
        };
        *buffer = utf16.decode(&buffer[range]);
        Ok(Outcome::Bytes {
            range: 0..buffer.len(),
            again,
        })
    }
}

/// Where the hole at `offset` ends. None if it lasts to the end of the file.
fn next_data(file: &File, offset: u64) -> Option<u64> {
    match rustix::fs::seek(file, rustix::fs::SeekFrom::Data(offset)) {
        Err(rustix::io::Errno::NXIO) => None,
        found => Some(found.unwrap_or(offset)),
    }
}
