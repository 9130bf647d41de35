//! One log that `scan` or `parse` reads, and how its text is opened.

use std::io::{self, BufRead, BufReader, Cursor, Read};
use std::sync::Arc;
use std::time::Duration;

use super::place::LogLocation;
use super::progress::{Counted, Progress};
use super::read_ahead::{ReadAhead, Text, Unopened};
use klogwatch_model::{LogName, Time};

/// Input of one line that is longer than this is not taken for a paste.
const MAX_PASTE_BYTES: u64 = 8 << 20;
/// How long a read from a pipe waits before it fails with `WouldBlock`.
pub const PIPE_PATIENCE: Duration = Duration::from_millis(200);

#[derive(Clone)]
pub struct Input {
    pub log: LogName,
    /// Its last line is no later than this.
    pub modified: Option<Time>,
    /// About when it begins, if it states the year.
    pub dated: Option<Time>,
    pub size: Size,
    pub numbering: Numbering,
    pub rank: Option<Rank>,
    pub(super) place: LogLocation,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Size {
    /// A whole file, as it is stored.
    File(u64),
    /// The text of a member, a section or a stream.
    Part(u64),
    Pipe,
}

impl Size {
    pub fn bytes(self) -> Option<u64> {
        match self {
            Self::File(bytes) | Self::Part(bytes) => Some(bytes),
            Self::Pipe => None,
        }
    }
}

/// Where a log's lines are in the file that holds it.
#[derive(Clone, Debug)]
pub enum Numbering {
    /// They follow this many others.
    After(u64),
    Each(Arc<[u32]>),
}

impl Numbering {
    pub fn may_hold(&self, line_in_file: u64) -> bool {
        match self {
            Self::After(others) => line_in_file > *others,
            Self::Each(lines) => lines.iter().any(|&line| u64::from(line) == line_in_file),
        }
    }

    /// Both count from 1.
    pub fn in_file(&self, line: u64) -> u64 {
        match self {
            Self::After(others) => others + line,
            Self::Each(lines) => lines
                .get(line.saturating_sub(1) as usize)
                .map_or(line, |&line| line.into()),
        }
    }
}

/// Of two logs of one family that hold a process's lines for the same time, the lower is read.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Rank {
    Journal(u8),
    Container(u8),
}

impl Rank {
    pub fn is_better_than(self, other: Self) -> bool {
        std::mem::discriminant(&self) == std::mem::discriminant(&other) && self < other
    }
}

/// What the inputs of one reading share.
#[derive(Clone, Default)]
pub struct Opener {
    progress: Arc<Progress>,
}

impl Opener {
    pub fn new(progress: &Arc<Progress>) -> Self {
        Self {
            progress: Arc::clone(progress),
        }
    }

    /// The text, uncompressed and in UTF-8. Nothing is opened before the first read.
    /// A pipe is read by a thread of its own. With `inflate_ahead`, so is what is compressed.
    pub fn open(&self, input: &Input, inflate_ahead: bool) -> io::Result<Text> {
        let (place, size, Self { progress }) = (input.place.clone(), input.size, self.clone());
        let open = move || match size {
            Size::Part(bytes) => with_paste_split(Counted::boxed(
                Box::new(place.open(None)?.take(bytes)),
                &progress,
            )),
            Size::File(_) | Size::Pipe => with_paste_split(place.open(Some(&progress))?),
        };
        match size {
            Size::Pipe => ReadAhead::start(open, PIPE_PATIENCE),
            _ if inflate_ahead && input.place.is_compressed() => {
                ReadAhead::start(open, Duration::MAX)
            }
            _ => Ok(Box::new(Unopened::new(open))),
        }
    }
}

/// Input that is one long line lost its line breaks on the way, or has only carriage returns.
fn with_paste_split(text: Text) -> io::Result<Text> {
    let mut text = BufReader::with_capacity(1024, text);
    let mut first = Vec::new();
    text.by_ref()
        .take(MAX_PASTE_BYTES)
        .read_until(b'\n', &mut first)?;
    let mut split: Vec<u8> = first
        .trim_ascii_end()
        .iter()
        .map(|&byte| if byte == b'\r' { b'\n' } else { byte })
        .collect();
    let has_breaks = split.contains(&b'\n') || klogwatch_parsers::split_paste(&mut split);
    // Looking further would block on a pipe, so that is done only for a line that could be split.
    if has_breaks && text.fill_buf()?.trim_ascii().is_empty() {
        first = split;
        first.push(b'\n');
    }
    Ok(Box::new(Cursor::new(first).chain(text)))
}
