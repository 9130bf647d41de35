//! Recognized events on their way to the engine.

use std::ops::Range;
use std::sync::Arc;

use klogwatch_parsers::{Body, Event, Format};

use super::mask::Masker;
use super::recognizer::Recognized;
use super::wording::readable;
use super::{Catalogue, Hash, Severity, Verdict, redact};
use crate::time::Time;

const MAX_NAME_BYTES: usize = 63;
const MAX_SAMPLE_BYTES: usize = 1024;
/// A sample or a summary is taken from this much of an entry.
const MAX_QUOTED_BYTES: usize = 16 << 10;

/// The program that wrote a line.
#[derive(Clone, Debug)]
pub struct Component {
    pub name: Arc<str>,
    pub key: Hash,
    pub control_plane: bool,
}

impl Component {
    /// Names come from paths and logs and end up in labels, so they are kept short and tame.
    pub fn new(name: &str, catalogue: &Catalogue) -> Self {
        let tame = |letter: char| {
            if letter.is_ascii_alphanumeric() || "-_.".contains(letter) { letter } else { '_' }
        };
        let name: String = name.chars().take(MAX_NAME_BYTES).map(tame).collect();
        Self { key: Hash::of(&name), control_plane: catalogue.is_control_plane(&name), name: name.into() }
    }
}

#[derive(Clone, Debug)]
pub struct Record {
    pub time: Option<Time>,
    /// The time is only that of the line before.
    pub borrowed_time: bool,
    pub severity: Severity,
    pub pattern: Hash,
    pub verdict: Verdict,
    pub culprit: Option<Hash>,
    pub cut: bool,
    pub line: u64,
    component: usize,
    format: Format,
    source_line: Option<u32>,
    /// In the batch's text. The source file's name runs from here to the start of `text`.
    file_start: usize,
    text: Range<usize>,
}

/// The records of one read. Their text shares one buffer, so a batch that is reused allocates nothing.
#[derive(Debug, Default)]
pub struct Batch {
    pub records: Vec<Record>,
    pub lines: u64,
    /// Keep all of each entry's text, and not only what a sample or a summary may quote.
    keeps_whole_text: bool,
    components: Vec<Component>,
    text: Vec<u8>,
}

impl Batch {
    pub fn with_whole_text() -> Self {
        Self { keeps_whole_text: true, ..Self::default() }
    }

    pub fn clear(&mut self) {
        self.records.clear();
        self.components.clear();
        self.text.clear();
        self.lines = 0;
    }

    #[inline]
    pub fn push(
        &mut self,
        event: &Event<'_>,
        component: &Component,
        found: Recognized,
        time: Option<Time>,
        borrowed_time: bool,
    ) {
        if self.components.last().is_none_or(|last| last.key != component.key) {
            self.components.push(component.clone());
        }
        let file_start = self.text.len();
        self.text.extend_from_slice(event.source.map_or(&[], |source| source.file));
        let text_start = self.text.len();
        let kept = if self.keeps_whole_text { usize::MAX } else { MAX_QUOTED_BYTES };
        self.text.extend_from_slice(&event.body.text[..event.body.text.len().min(kept)]);
        self.records.push(Record {
            time,
            borrowed_time,
            severity: event.severity,
            pattern: found.pattern,
            verdict: found.verdict,
            culprit: found.culprit,
            cut: event.cut,
            line: event.line,
            component: self.components.len() - 1,
            format: event.body.format,
            source_line: event.source.map(|source| source.line),
            file_start,
            text: text_start..self.text.len(),
        });
    }

    #[inline]
    pub fn get(&self, index: usize) -> Option<Sighting<'_>> {
        let record = self.records.get(index)?;
        Some(Sighting { record, component: &self.components[record.component], text: &self.text })
    }

    pub fn sightings(&self) -> impl Iterator<Item = Sighting<'_>> {
        (0..).map_while(|index| self.get(index))
    }
}

/// A record with its text, which is only worked on when the engine wants to keep some.
#[derive(Clone, Copy, Debug)]
pub struct Sighting<'a> {
    pub record: &'a Record,
    pub component: &'a Component,
    text: &'a [u8],
}

impl<'a> Sighting<'a> {
    /// Not redacted.
    pub fn body(&self) -> Body<'a> {
        Body { format: self.record.format, text: &self.text[self.record.text.clone()] }
    }

    /// `file.go:12`.
    pub fn source(&self) -> Option<String> {
        let file = &self.text[self.record.file_start..self.record.text.start];
        Some(format!("{}:{}", redact(file), self.record.source_line?))
    }

    pub fn template(&self) -> Arc<str> {
        redact(Masker::default().template(self.body()).as_bytes()).into()
    }

    /// The entry as it was logged: redacted, then cut.
    pub fn sample(&self) -> Arc<str> {
        let sample = redact(self.body().text);
        sample[..sample.floor_char_boundary(MAX_SAMPLE_BYTES)].into()
    }

    /// The entry with its escapes undone, redacted.
    pub fn readable(&self) -> String {
        let mut text = Vec::new();
        readable(self.body(), &mut text);
        redact(&text)
    }
}
