//! Events on their way to the engine: a source parser fills a batch, and a recognizer completes it.

use std::ops::Range;
use std::sync::Arc;

use klogwatch_parsers::{Body, Decoder, Event, Format, append_without_middle};

use super::mask::Masker;
use super::rbac::{Denial, Denials};
use super::wording::readable;
use super::{REDACTED, Verdict, quoted_source, quoted_text, redact};
use crate::catalogue::{Catalogue, Cause};
use klogwatch_model::{Component, Hash, LogName, Origin, Quote, Severity, Time, Weight};

/// A sample or a summary is taken from this much of an entry: half from each end.
const MAX_QUOTED_BYTES: usize = 16 << 10;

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
    /// As it was written, wrappers and line ends included.
    pub bytes: u32,
    origin: usize,
    format: Format,
    source_line: Option<u32>,
    /// In the batch's text, as is `text`.
    file: Range<usize>,
    /// The length of the folder just before `file`.
    folder_bytes: u8,
    text: Range<usize>,
}

impl Record {
    #[inline]
    fn folder(&self) -> Range<usize> {
        self.file.start - usize::from(self.folder_bytes)..self.file.start
    }
}

/// The records of one read. Their text shares one buffer, so a batch that is reused allocates nothing.
#[derive(Debug, Default)]
pub struct Batch {
    pub records: Vec<Record>,
    pub lines: u64,
    /// Keep all of each entry's text, and not only what a sample or a summary may quote.
    keeps_whole_text: bool,
    origins: Vec<Arc<Origin>>,
    text: Vec<u8>,
}

/// Bytes that a batch has copied in one go, which is much cheaper than a copy of each event in them.
#[derive(Clone, Copy, Debug, Default)]
pub struct Copied<'a> {
    original: &'a [u8],
    start: usize,
}

impl Batch {
    pub fn with_whole_text() -> Self {
        Self {
            keeps_whole_text: true,
            ..Self::default()
        }
    }

    /// The entries of a whole log that this component wrote, with no times.
    pub fn of_log(log: &[u8], component: Component) -> Self {
        let origin = Arc::new(Origin::new(&LogName::default(), component, true));
        let (mut batch, mut decoder) = (Self::default(), Decoder::default());
        let read = batch.copy(log);
        let mut push = |event: &Event<'_>| batch.push(event, read, &origin, None, false);
        decoder.feed(log, &mut push);
        decoder.finish(&mut push);
        batch
    }

    pub fn clear(&mut self) {
        self.records.clear();
        self.origins.clear();
        self.text.clear();
        self.lines = 0;
    }

    pub fn copy<'a>(&mut self, original: &'a [u8]) -> Copied<'a> {
        let start = self.text.len();
        self.text.extend_from_slice(original);
        Copied { original, start }
    }

    /// Adds an event, as yet with no pattern and no verdict.
    #[inline(always)]
    pub fn push(
        &mut self,
        event: &Event<'_>,
        read: Copied<'_>,
        origin: &Arc<Origin>,
        time: Option<Time>,
        borrowed_time: bool,
    ) {
        if self
            .origins
            .last()
            .is_none_or(|last| !Arc::ptr_eq(last, origin))
        {
            self.origins.push(Arc::clone(origin));
        }
        let (file, folder_bytes) = event.source.map_or((0..0, 0), |source| {
            let end = self.place_of(source.path, read).end;
            let folder_bytes = source.path.len() - source.file.len();
            (
                end - source.file.len()..end,
                folder_bytes.try_into().unwrap_or(0),
            )
        });
        let text = self.place_of(event.body.text, read);
        self.records.push(Record {
            time,
            borrowed_time,
            severity: event.severity,
            pattern: Hash::default(),
            verdict: Verdict::default(),
            culprit: None,
            cut: event.cut,
            line: event.line,
            bytes: event.bytes.try_into().unwrap_or(u32::MAX),
            origin: self.origins.len() - 1,
            format: event.body.format,
            source_line: event.source.map(|source| source.line),
            file,
            folder_bytes,
            text,
        });
    }

    /// Text that was unescaped or joined is no part of the read, and is copied now.
    #[inline]
    fn place_of(&mut self, part: &[u8], read: Copied<'_>) -> Range<usize> {
        let start = match part
            .first()
            .and_then(|first| read.original.element_offset(first))
        {
            Some(offset) => read.start + offset,
            None => self.copy(part).start,
        };
        start..start + part.len()
    }

    /// Every source holds a batch at once, so none may keep an entry of a mebibyte.
    pub(super) fn limit_entries(&mut self) {
        let is_long = |record: &Record| record.text.len() > MAX_QUOTED_BYTES;
        if !self.keeps_whole_text && self.records.iter().any(is_long) {
            self.cut_long_entries();
        }
    }

    #[cold]
    fn cut_long_entries(&mut self) {
        let whole = std::mem::take(&mut self.text);
        for record in &mut self.records {
            self.text.extend_from_slice(&whole[record.folder()]);
            for range in [&mut record.file, &mut record.text] {
                let start = self.text.len();
                append_without_middle(&mut self.text, &whole[range.clone()], MAX_QUOTED_BYTES);
                *range = start..self.text.len();
            }
        }
    }

    /// Who wrote its records. One can be listed more than once.
    pub fn origins(&self) -> impl Iterator<Item = &Origin> {
        self.origins.iter().map(|origin| &**origin)
    }

    #[inline]
    pub fn get(&self, index: usize) -> Option<Line<'_>> {
        self.records.get(index).map(|record| self.line(record))
    }

    pub fn each(&self) -> impl Iterator<Item = Line<'_>> {
        self.within(0..self.records.len())
    }

    #[inline]
    pub fn within(&self, places: Range<usize>) -> impl Iterator<Item = Line<'_>> {
        self.records
            .get(places)
            .unwrap_or_default()
            .iter()
            .map(|record| self.line(record))
    }

    #[inline(always)]
    fn line<'a>(&'a self, record: &'a Record) -> Line<'a> {
        Line {
            record,
            batch: self,
        }
    }
}

/// A record with its text, which is only worked on when the engine wants to keep some.
///
/// It is no more than two pointers, so that calls pass it in registers.
#[derive(Clone, Copy, Debug)]
pub struct Line<'a> {
    pub record: &'a Record,
    batch: &'a Batch,
}

impl<'a> Line<'a> {
    #[inline]
    pub fn origin(&self) -> &'a Origin {
        &self.batch.origins[self.record.origin]
    }

    #[inline]
    pub fn component(&self) -> &'a Component {
        &self.origin().component
    }

    /// Not redacted.
    #[inline]
    pub fn body(&self) -> Body<'a> {
        Body {
            format: self.record.format,
            text: &self.batch.text[self.record.text.clone()],
        }
    }

    /// The source file's name. Empty if the entry gives none.
    #[inline]
    pub fn file(&self) -> &'a [u8] {
        &self.batch.text[self.record.file.clone()]
    }

    /// The same with its folder, where that was logged.
    #[inline]
    pub fn source_path(&self) -> &'a [u8] {
        &self.batch.text[self.record.folder().start..self.record.file.end]
    }

    /// From the start of `file` to the end of the text, with whatever lies between them.
    #[inline]
    pub fn source_and_text(&self) -> &'a [u8] {
        &self.batch.text[self.record.file.start.min(self.record.text.start)..self.record.text.end]
    }

    /// It moves between releases, so no result depends on it.
    #[inline]
    pub fn source_line(&self) -> Option<u32> {
        self.record.source_line
    }

    /// `file.go:12`.
    pub fn source(&self) -> Option<String> {
        Some(format!("{}:{}", redact(self.file()), self.source_line()?))
    }

    /// Masking can hide the name that a secret is known by. So unless `sample`, its quoted text,
    /// shows that the line holds none, the line is redacted first.
    pub fn template(&self, sample: &str) -> Arc<str> {
        let body = self.body();
        let may_hold_secret = sample.contains(REDACTED) || sample.contains("[…]");
        let redacted = may_hold_secret.then(|| redact(body.text));
        let text = redacted.as_ref().map_or(body.text, String::as_bytes);
        redact(Masker::default().template(Body { text, ..body }).as_bytes()).into()
    }

    /// The same line, with another time.
    pub fn with_record(self, record: &'a Record) -> Self {
        Self { record, ..self }
    }

    #[inline]
    pub fn cause<'c>(&self, catalogue: &'c Catalogue) -> Option<&'c Cause> {
        self.record
            .verdict
            .cause
            .map(|index| catalogue.cause(index))
    }

    #[inline]
    pub fn weight(&self) -> Weight {
        self.record.verdict.weight
    }

    /// In its file, where that is known.
    #[inline]
    pub fn number(&self) -> Option<u64> {
        self.origin().is_numbered.then_some(self.record.line)
    }

    pub fn quote(&self, max_bytes: usize) -> Quote {
        Quote {
            time: self.record.time,
            writer: Arc::clone(&self.origin().process),
            file: Arc::clone(&self.origin().file),
            line: self.number(),
            source: quoted_source(self.source_path(), self.source_line()),
            text: quoted_text(self.body().text, max_bytes),
        }
    }

    /// Its RBAC refusal, if a grant would be right for it. One of the `known` ones is shared.
    pub fn denial(&self, known: &Denials) -> Option<Arc<Denial>> {
        let mut text = Vec::new();
        readable(self.body(), &mut text);
        // Redacting costs far more than reading, and most refusals are known or deserve no grant.
        if let Ok(text) = str::from_utf8(&text)
            && let Some(known) = known.find(&Denial::to_grant(text)?)
        {
            return Some(Arc::clone(known));
        }
        Denial::to_grant(&redact(&text)).map(Arc::new)
    }

    /// The entry with its escapes undone, redacted.
    pub fn readable(&self) -> String {
        let mut text = Vec::new();
        readable(self.body(), &mut text);
        redact(&text)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::recognize::Recognizer;

    #[test]
    fn a_long_entry_is_recognized_whole_and_keeps_its_ending() {
        let catalogue = Catalogue::built_in();
        let line = |text: &str| format!("E0307 09:15:02.004211       1 wal.go:7] {text}\n");
        let log =
            line(&format!("{}: no space left on device", "x".repeat(500_000))) + &line("next");
        let mut batch = Batch::of_log(log.as_bytes(), catalogue.component("etcd"));
        Recognizer::new(Arc::clone(&catalogue)).recognize(&mut batch);

        let [long, next] = batch.each().collect::<Vec<_>>()[..] else {
            panic!("{}", batch.records.len())
        };
        assert_eq!(
            &*catalogue.cause(long.record.verdict.cause.unwrap()).id,
            "disk-full"
        );
        assert_eq!(
            (&*next.quote(99).text, next.source().as_deref()),
            ("next", Some("wal.go:7"))
        );
        assert!(long.quote(99).text.ends_with("x: no space left on device"));
        assert!(batch.text.capacity() < 4 * MAX_QUOTED_BYTES);
    }
}
