//! Finds a line in a file, by its number or near the end, and keeps the entries on both sides of it.

use std::collections::VecDeque;
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom};
use std::path::Path;
use std::sync::Arc;

use klogwatch_parsers::{Decoder, Event, Stamp};
use serde::Serialize;

use klogwatch_model::{Severity, Time};
use klogwatch_report::{printable_lines, words};
use klogwatch_rules::recognize::redact;
use klogwatch_source::tail::open_log;

const EACH_SIDE: usize = 5;
/// What is decoded, from the line's number on or back from the end.
const SEARCHED_BYTES: u64 = 4 << 20;
/// What is passed over, at most, on the way to the line's number.
const COUNTED_BYTES: u64 = 256 << 20;
/// Entries have several lines, so decoding starts this many before the line.
const LINES_BEFORE: u64 = 100;
const MAX_NEIGHBOUR_BYTES: usize = 2 << 10;
const MAX_LINE_BYTES: usize = 32 << 10;
/// Every time zone is a multiple of this from UTC, in microseconds.
const QUARTER_HOUR: i64 = 15 * 60 * 1_000_000;
const CUT: &str = "[…]";

pub struct WantedLine {
    /// Redacted, and perhaps cut.
    pub text: Arc<str>,
    pub time: Option<Time>,
    pub line: Option<u64>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Neighbour {
    pub line: Option<u64>,
    /// The time of day, as the log has it.
    pub clock: Option<String>,
    pub severity: Severity,
    pub text: String,
    pub is_sought: bool,
}

pub struct Found {
    pub lines: Vec<Neighbour>,
    /// It has the time or the number too, and not only the words.
    pub is_exact: bool,
}

pub fn search(path: &Path, wanted: &WantedLine) -> io::Result<Option<Found>> {
    let (file, metadata) = open_log(path)?;
    let mut reader = BufReader::new(file);
    if let Some(line) = wanted.line {
        let before = line.saturating_sub(LINES_BEFORE + 1);
        let mut counted = (&mut reader).take(COUNTED_BYTES);
        let mut skipped = 0;
        while skipped < before && counted.skip_until(b'\n')? > 0 {
            skipped += 1;
        }
        if let found @ Some(Found { is_exact: true, .. }) =
            decode(&mut reader, wanted, Some(skipped))?
        {
            return Ok(found);
        }
    }
    let start = reader.seek(SeekFrom::Start(
        metadata.len().saturating_sub(SEARCHED_BYTES),
    ))?;
    if start > 0 {
        (&mut reader).take(SEARCHED_BYTES).skip_until(b'\n')?;
    }
    decode(&mut reader, wanted, (start == 0).then_some(0))
}

/// `skipped` is the number of lines before the reader's place, where that is known.
fn decode(
    reader: &mut impl BufRead,
    wanted: &WantedLine,
    skipped: Option<u64>,
) -> io::Result<Option<Found>> {
    let mut window = Window {
        wanted,
        skipped,
        before: VecDeque::new(),
        found: None,
        wanted_after: 0,
    };
    let (mut reader, mut decoder) = (reader.take(SEARCHED_BYTES), Decoder::default());
    while !window.is_done() {
        let bytes = reader.fill_buf()?;
        let length = bytes.len();
        if length == 0 {
            decoder.finish(&mut |event| window.add(event));
            break;
        }
        decoder.feed(bytes, &mut |event| window.add(event));
        reader.consume(length);
    }
    Ok(window.found)
}

struct Window<'a> {
    wanted: &'a WantedLine,
    skipped: Option<u64>,
    before: VecDeque<Neighbour>,
    found: Option<Found>,
    wanted_after: usize,
}

impl Window<'_> {
    fn is_exact(&self) -> bool {
        self.found.as_ref().is_some_and(|found| found.is_exact)
    }

    fn is_done(&self) -> bool {
        self.is_exact() && self.wanted_after == 0
    }

    fn add(&mut self, event: &Event) {
        let (text, line) = (
            redact(event.body.text),
            self.skipped.map(|skipped| skipped + event.line),
        );
        let micros = event
            .stamp
            .map(|(Stamp::Instant(micros) | Stamp::Local { micros, .. })| micros);
        let neighbour = |most, is_sought| Neighbour {
            line,
            clock: micros.map(|micros| words::clock(Time::from_micros(micros))),
            severity: event.severity,
            text: printable_lines(&cut(&text, most)),
            is_sought,
        };
        let is_exact = match (self.wanted.time.zip(micros), self.wanted.line) {
            (_, Some(wanted)) if line == Some(wanted) => true,
            (Some((time, micros)), _) => time
                .micros()
                .abs_diff(micros)
                .is_multiple_of(QUARTER_HOUR as u64),
            (None, wanted) => wanted.is_none(),
        };
        if !self.is_exact() && (is_exact || self.found.is_none()) && self.has_the_words(&text) {
            let mut lines = Vec::from_iter(self.before.iter().cloned());
            lines.push(neighbour(MAX_LINE_BYTES, true));
            (self.found, self.wanted_after) = (Some(Found { lines, is_exact }), EACH_SIDE);
        } else if let Some(found) = self.found.as_mut().filter(|_| self.wanted_after > 0) {
            found.lines.push(neighbour(MAX_NEIGHBOUR_BYTES, false));
            self.wanted_after -= 1;
        }
        self.before.push_back(neighbour(MAX_NEIGHBOUR_BYTES, false));
        self.before
            .drain(..self.before.len().saturating_sub(EACH_SIDE));
    }

    fn has_the_words(&self, text: &str) -> bool {
        let mut parts = self
            .wanted
            .text
            .lines()
            .flat_map(|line| line.split(CUT))
            .map(str::trim);
        parts
            .find(|part| !part.is_empty())
            .is_some_and(|first| text.contains(first))
    }
}

fn cut(text: &str, most: usize) -> String {
    if text.len() <= most {
        return text.into();
    }
    let (head, tail) = (
        text.floor_char_boundary(most / 2),
        text.ceil_char_boundary(text.len() - most / 2),
    );
    format!("{} {CUT} {}", &text[..head], &text[tail..])
}
