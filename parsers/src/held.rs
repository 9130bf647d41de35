//! A line's envelope, and text that waits for more lines.

use crate::lines::Position;
use crate::writer::Writer;
use crate::{Bounded, Stamp};

/// What the wrappers said about a line, and where it is.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Envelope<'a> {
    pub(crate) place: Position,
    pub(crate) stamp: Option<Stamp>,
    pub(crate) writer: Writer<&'a [u8]>,
    /// A hash of the wrappers' stream names.
    pub(crate) stream: u64,
}

/// Text that waits for more, with the envelope of its first line.
#[derive(Debug)]
pub(crate) struct PendingText {
    text: Bounded,
    envelope: Envelope<'static>,
    writer: Writer<Vec<u8>>,
    pub(crate) last_offset: u64,
}

impl PendingText {
    pub(crate) fn new(envelope: &Envelope<'_>) -> Self {
        let &Envelope {
            place,
            stamp,
            writer,
            stream,
        } = envelope;
        let envelope = Envelope {
            place: Position { bytes: 0, ..place },
            stamp,
            stream,
            writer: Writer::default(),
        };
        Self {
            text: Bounded::default(),
            envelope,
            writer: writer.map(|name| name.to_vec()),
            last_offset: place.offset,
        }
    }

    pub(crate) fn envelope(&self) -> Envelope<'_> {
        Envelope {
            writer: self.writer.map(Vec::as_slice),
            ..self.envelope
        }
    }

    /// The text so far, and its envelope.
    pub(crate) fn whole(&mut self) -> (&[u8], Envelope<'_>) {
        self.envelope.place.cut |= self.text.is_cut();
        let envelope = Envelope {
            writer: self.writer.map(Vec::as_slice),
            ..self.envelope
        };
        (self.text.text(), envelope)
    }

    pub(crate) fn extend(&mut self, from: &Envelope<'_>, parts: &[&[u8]]) {
        for part in parts {
            self.text.push(part);
        }
        let place = &mut self.envelope.place;
        place.cut |= from.place.cut;
        place.bytes += from.place.bytes;
        self.last_offset = from.place.offset;
    }

    pub(crate) fn memory(&self) -> usize {
        self.text.memory()
    }

    pub(crate) fn shed(&mut self) {
        self.text.shed();
    }
}
