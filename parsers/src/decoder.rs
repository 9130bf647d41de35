//! From the bytes of one source to its events: lines, then wrappers, then entries.

use crate::entries::Entries;
use crate::held::{Envelope, PendingText};
use crate::lines::{Lines, Position};
use crate::paste::Pasted;
use crate::pieces::Pieces;
use crate::rows::Rows;
use crate::wrapper::{self, Layer};
use crate::{Event, Stamp, tidy, without_indent};

/// Wrappers beyond this many are left on the line.
const MAX_WRAPPERS: usize = 6;
/// With more streams in mid-entry than this, the oldest entry is ended.
const MAX_HELD: usize = 64;
/// An entry is ended once this much of other streams has gone by since its last line.
const MAX_OVERTAKEN_BYTES: u64 = 8 << 20;
/// A paste is not looked for after this many lines.
const MAX_PASTED_LINES: u64 = 500;

/// Decodes one source. The events are the same wherever the input is cut.
#[derive(Debug, Default)]
pub struct Decoder {
    lines: Lines,
    assembler: Assembler,
}

impl Decoder {
    /// Also joins lines that a terminal wrapped, and splits a log that was pasted as one line.
    pub fn for_pastes() -> Self {
        Self {
            assembler: Assembler {
                rows: Some(Rows::default()),
                may_be_prose: true,
                ..Assembler::default()
            },
            ..Self::default()
        }
    }

    /// Emits every entry that these bytes complete.
    pub fn feed(&mut self, bytes: &[u8], mut emit: &mut dyn FnMut(&Event<'_>)) {
        self.feed_inlined(bytes, &mut emit);
    }

    /// The same, with the whole parser compiled around `emit`. It is faster, and slow to build.
    pub fn feed_inlined(&mut self, bytes: &[u8], emit: &mut impl FnMut(&Event<'_>)) {
        self.lines.feed(
            bytes,
            #[inline(always)]
            |line, place| self.assembler.add(line, place, emit),
        );
    }

    /// Emits the entries that wait for more lines. A line still waits for its newline.
    pub fn flush(&mut self, emit: &mut dyn FnMut(&Event<'_>)) {
        self.assembler.end_row(emit);
        self.assembler.end_while(|_, _| true, emit);
    }

    /// Emits everything that is left: the input has ended.
    pub fn finish(&mut self, mut emit: &mut dyn FnMut(&Event<'_>)) {
        self.lines
            .finish(|line, place| self.assembler.add(line, place, &mut emit));
        self.flush(emit);
    }

    /// The number of whole lines so far.
    pub fn lines(&self) -> u64 {
        let waiting = self.assembler.rows.as_ref().map_or(0, Rows::waiting);
        self.lines.count.saturating_sub(waiting)
    }

    /// How far back, in bytes, the oldest unfinished entry starts. Feeding those bytes to a new
    /// decoder, and dropping its events, brings it to where this one is.
    pub fn unfinished_bytes(&self) -> u64 {
        let starts = self
            .assembler
            .held()
            .map(|held| held.envelope().place.offset);
        starts
            .chain(self.lines.unfinished_since())
            .min()
            .map_or(0, |start| self.lines.fed - start)
    }

    /// The memory that unfinished entries take.
    pub fn held_bytes(&self) -> usize {
        self.lines.held_bytes()
            + self
                .assembler
                .held()
                .map(PendingText::memory)
                .sum::<usize>()
    }

    /// Cuts every unfinished entry to its first KiB and its last 4, to free memory. Each still becomes one event.
    pub fn shed(&mut self) {
        self.lines.shed();
        self.assembler
            .pieces
            .0
            .iter_mut()
            .for_each(PendingText::shed);
        self.assembler.entries.shed();
    }
}

#[derive(Debug, Default)]
struct Assembler {
    pieces: Pieces,
    entries: Entries,
    /// Buffers for unescaped text: one is in use for each wrapper that is being taken off.
    spare: Vec<Vec<u8>>,
    /// Set for as long as the input may be a paste.
    rows: Option<Rows>,
    /// No ordinary line of a log has been seen yet.
    may_be_prose: bool,
}

impl Assembler {
    #[inline(always)]
    fn add(&mut self, line: &[u8], place: Position, emit: &mut impl FnMut(&Event<'_>)) {
        if self.rows.is_some() {
            self.add_row(line, place, emit)
        } else {
            self.add_one(line, place, emit)
        }
    }

    #[cold]
    fn add_row(&mut self, row: &[u8], place: Position, emit: &mut dyn FnMut(&Event<'_>)) {
        let mut rows = self.rows.take().unwrap_or_default();
        rows.add(row, place, |line, place| self.add_pasted(line, place, emit));
        if place.number < MAX_PASTED_LINES {
            self.rows = Some(rows);
        } else {
            rows.finish(|line, place| self.add_pasted(line, place, emit));
        }
    }

    fn end_row(&mut self, emit: &mut dyn FnMut(&Event<'_>)) {
        if let Some(mut rows) = self.rows.take() {
            rows.finish(|line, place| self.add_pasted(line, place, emit));
            self.rows = Some(rows);
        }
    }

    fn add_pasted(&mut self, line: &[u8], place: Position, mut emit: &mut dyn FnMut(&Event<'_>)) {
        let mut breaks = Vec::new();
        if self.may_be_prose {
            match Pasted::of(line) {
                Pasted::Prose => {}
                Pasted::Entry => self.may_be_prose = false,
                Pasted::Entries(found) => breaks = found,
            }
        }
        let mut start = 0;
        for end in breaks.into_iter().chain([line.len()]) {
            let bytes = if end == line.len() {
                place.bytes
            } else {
                end as u64 + 1
            } - start as u64;
            self.add_one(&line[start..end], Position { bytes, ..place }, &mut emit);
            start = end + 1;
        }
    }

    #[inline(always)]
    fn add_one(&mut self, line: &[u8], place: Position, emit: &mut impl FnMut(&Event<'_>)) {
        let envelope = || Envelope {
            place,
            ..Envelope::default()
        };
        if !place.may_be_untidy && wrapper::is_bare_klog(line) {
            self.entries.add(line, envelope, emit);
        } else {
            let line = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(line);
            let line = line.strip_suffix(b"\r").unwrap_or(line);
            if place.may_be_untidy {
                self.tidy(line, &envelope(), 0, emit);
            } else {
                self.unwrap(line, &envelope(), 0, emit);
            }
        }
        if self.held().next().is_some() {
            let is_stale =
                |held: &PendingText| place.offset - held.last_offset > MAX_OVERTAKEN_BYTES;
            self.end_while(|held, count| count > MAX_HELD || is_stale(held), emit);
        }
    }

    #[inline]
    fn tidy(
        &mut self,
        line: &[u8],
        envelope: &Envelope<'_>,
        depth: usize,
        emit: &mut impl FnMut(&Event<'_>),
    ) {
        if !tidy::may_be_needed(line) {
            return self.unwrap(line, envelope, depth, emit);
        }
        self.with_buffer(|this, buffer| {
            tidy::copy(line, buffer);
            this.unwrap(buffer, envelope, depth, emit);
        });
    }

    fn unwrap(
        &mut self,
        line: &[u8],
        outer: &Envelope<'_>,
        depth: usize,
        emit: &mut impl FnMut(&Event<'_>),
    ) {
        let Some(layer) =
            wrapper::peel(without_indent(line), depth == 0).filter(|_| depth < MAX_WRAPPERS)
        else {
            return self.entries.add(line, || *outer, emit);
        };
        let envelope = inside(outer, &layer);
        let is_whole = !layer.partial && self.pieces.position(envelope.stream).is_none();
        if is_whole && layer.content.is_verbatim() {
            return self.unwrap(layer.content.raw(), &envelope, depth + 1, emit);
        }
        self.with_buffer(|this, buffer| {
            let content = layer.content.decode(buffer);
            if is_whole {
                return this.tidy(content, &envelope, depth + 1, emit);
            }
            let position = this.pieces.add(content, &envelope);
            if !layer.partial {
                let mut line = this.pieces.0.remove(position);
                let (text, envelope) = line.whole();
                this.tidy(text, &envelope, depth + 1, emit);
            }
        });
    }

    fn with_buffer(&mut self, work: impl FnOnce(&mut Self, &mut Vec<u8>)) {
        const KEPT_BYTES: usize = 4096;
        let mut buffer = self.spare.pop().unwrap_or_default();
        work(self, &mut buffer);
        buffer.clear();
        buffer.shrink_to(KEPT_BYTES);
        self.spare.push(buffer);
    }

    /// Ends the oldest unfinished line or entry for as long as `due(it, how many there are)` holds.
    fn end_while(
        &mut self,
        due: impl Fn(&PendingText, usize) -> bool,
        mut emit: &mut dyn FnMut(&Event<'_>),
    ) {
        while self
            .pieces
            .0
            .first()
            .is_some_and(|oldest| due(oldest, self.pieces.0.len()))
        {
            let mut line = self.pieces.0.remove(0);
            let (text, envelope) = line.whole();
            self.tidy(text, &envelope, MAX_WRAPPERS, &mut emit);
        }
        while self
            .entries
            .held()
            .next()
            .is_some_and(|oldest| due(oldest, self.entries.held().len()))
        {
            self.entries.close(0, emit);
        }
    }

    #[inline]
    fn held(&self) -> impl Iterator<Item = &PendingText> {
        self.pieces.0.iter().chain(self.entries.held())
    }
}

/// The outermost time with a zone wins.
#[inline]
fn inside<'a>(outer: &Envelope<'a>, layer: &Layer<'a>) -> Envelope<'a> {
    let stamp = match (outer.stamp, layer.stamp) {
        (None, inner) | (Some(Stamp::Local { .. }), inner @ Some(Stamp::Instant(_))) => inner,
        (outer, _) => outer,
    };
    let names = layer
        .writer
        .host
        .unwrap_or_default()
        .iter()
        .chain(layer.stream);
    let stream = names.fold(outer.stream, |hash, &byte| {
        hash.wrapping_mul(131) ^ u64::from(byte)
    });
    Envelope {
        place: outer.place,
        stamp,
        writer: layer.writer.inside(outer.writer),
        stream,
    }
}
