//! Joins the lines of an entry that spans several.
//!
//! Only a line that announces more is held back. Every other line is an event at once.

use crate::format::{self, Line};
use crate::held::{Envelope, PendingText};
use crate::shape::{Continuation, Shape};
use crate::writer::Writer;
use crate::{Body, Event};

#[derive(Debug)]
struct Unfinished {
    shape: Shape,
    held: PendingText,
    /// Its event has gone ahead, and it only takes up the rest of its lines.
    is_emitted: bool,
}

#[derive(Debug, Default)]
pub(crate) struct Entries {
    /// At most one for each stream, oldest first.
    unfinished: Vec<Unfinished>,
    /// Of lines that are no part of an event, such as blank ones. The next event accounts for them.
    stray_bytes: u64,
}

impl Entries {
    /// The envelope is made where it is needed, so that an ordinary line's stays in registers.
    #[inline(always)]
    pub(crate) fn add<'a>(
        &mut self,
        line: &[u8],
        envelope: impl Fn() -> Envelope<'a>,
        emit: &mut impl FnMut(&Event<'_>),
    ) {
        let line = line.trim_ascii_end();
        if !self.unfinished.is_empty() && self.absorbs(line, &envelope(), emit) {
            return;
        }
        if line.is_empty() {
            self.stray_bytes += envelope().place.bytes;
            return;
        }
        // Two calls, so that a klog line's fields need not pass through memory to join the others'.
        match format::klog::line(line) {
            Some(parsed) => self.start(line, parsed, envelope, emit),
            None => self.start(line, format::parse_other(line), envelope, emit),
        }
    }

    #[inline(always)]
    fn start<'a>(
        &mut self,
        line: &[u8],
        parsed: Line<'_>,
        envelope: impl Fn() -> Envelope<'a>,
        emit: &mut impl FnMut(&Event<'_>),
    ) {
        match Shape::announced_by(&parsed) {
            None => emit(&event(parsed, &envelope(), &mut self.stray_bytes)),
            Some(shape) => self.hold(shape, line, &envelope()),
        }
    }

    fn hold(&mut self, shape: Shape, line: &[u8], envelope: &Envelope<'_>) {
        let mut held = PendingText::new(envelope);
        held.extend(envelope, &[line]);
        self.unfinished.push(Unfinished {
            shape,
            held,
            is_emitted: false,
        });
    }

    /// Offers a line to its stream's unfinished entry, and ends that entry if it is complete.
    fn absorbs(
        &mut self,
        line: &[u8],
        envelope: &Envelope<'_>,
        emit: &mut dyn FnMut(&Event<'_>),
    ) -> bool {
        self.emit_overtaken_crashes(envelope.stream, emit);
        let Some(position) = self
            .held()
            .position(|held| held.envelope().stream == envelope.stream)
        else {
            return false;
        };
        let Unfinished {
            shape,
            held,
            is_emitted,
        } = &mut self.unfinished[position];
        let continuation = shape.judge(line);
        let belongs = !matches!(continuation, Continuation::Unrelated);
        if belongs && *is_emitted {
            self.stray_bytes += envelope.place.bytes;
        } else if belongs {
            held.extend(envelope, &[b"\n", line]);
        }
        if !matches!(continuation, Continuation::Continues) {
            self.close(position, emit);
        }
        belongs
    }

    /// A program that has died writes nothing to end its stack. In a log that it shares, its last words
    /// must still come before systemd's word of its exit.
    fn emit_overtaken_crashes(&mut self, stream: u64, emit: &mut dyn FnMut(&Event<'_>)) {
        for entry in self
            .unfinished
            .iter_mut()
            .filter(|entry| matches!(entry.shape, Shape::Stack | Shape::Output(_)))
        {
            let Envelope {
                writer,
                stream: own,
                ..
            } = entry.held.envelope();
            if own != stream && writer.component.is_some() && writer.pod.is_none() {
                entry.emit(&mut self.stray_bytes, emit);
            }
        }
    }

    pub(crate) fn close(&mut self, position: usize, emit: &mut dyn FnMut(&Event<'_>)) {
        self.unfinished
            .remove(position)
            .emit(&mut self.stray_bytes, emit);
    }

    pub(crate) fn held(&self) -> impl ExactSizeIterator<Item = &PendingText> {
        self.unfinished.iter().map(|entry| &entry.held)
    }

    pub(crate) fn shed(&mut self) {
        self.unfinished
            .iter_mut()
            .for_each(|entry| entry.held.shed());
    }
}

impl Unfinished {
    fn emit(&mut self, stray_bytes: &mut u64, emit: &mut dyn FnMut(&Event<'_>)) {
        if !std::mem::replace(&mut self.is_emitted, true) {
            let (text, envelope) = self.held.whole();
            let text = text.trim_ascii_end();
            let first_line = &text[..memchr::memchr(b'\n', text).unwrap_or(text.len())];
            let mut parsed = format::parse(first_line);
            parsed.text = &text[first_line.len() - parsed.text.len()..];
            emit(&event(parsed, &envelope, stray_bytes));
        }
    }
}

#[inline(always)]
fn event<'a>(line: Line<'a>, envelope: &Envelope<'a>, stray_bytes: &mut u64) -> Event<'a> {
    let Writer {
        component,
        host,
        pod,
        pid,
    } = envelope.writer;
    Event {
        line: envelope.place.number,
        stamp: envelope.stamp.or(line.stamp),
        severity: line.severity,
        source: line.source,
        component,
        host,
        pod,
        pid,
        bytes: envelope.place.bytes + std::mem::take(stray_bytes),
        body: Body {
            format: line.format,
            text: line.text,
        },
        cut: envelope.place.cut,
    }
}
