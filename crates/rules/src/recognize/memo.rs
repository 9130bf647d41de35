//! Remembers what was recognized, by the shape of the text.
//!
//! A storm repeats itself in all but its numbers. A text's *shape* is the text with every digit
//! made a zero. Its pattern depends on the shape alone, since words with digits are masked. Its cause
//! can depend on digits (port 2379 is etcd), so the few places where digits decided a verdict are
//! kept beside it and checked again.

use std::hash::{BuildHasher, Hasher};
use std::ops::Range;

use foldhash::HashMap;
use foldhash::fast::RandomState;
use klogwatch_parsers::{MessageParts, Text};

use super::Line;
use super::verdict::Recognized;
use crate::catalogue::digits::{Probe, zero_digits};
use crate::catalogue::ids::{Id, blank};
use klogwatch_model::Hash;

/// A full table starts afresh. This many fit in 4,096 buckets.
const MAX_MEMOS: usize = 3584;
/// One shape can have several verdicts, for other digits.
const MAX_MEMOS_OF_SHAPE: u64 = 6;
const SEEN_SLOTS: usize = 4096;
const SHORT_MESSAGE_BYTES: usize = 96;

/// A hash that means something only to the `Memos` that made it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Shape(u64);

impl Shape {
    #[inline]
    fn key(self, nth: u64) -> u64 {
        self.0.wrapping_add(nth)
    }
}

#[derive(Debug)]
pub struct Memo {
    pub recognized: Recognized,
    /// Where in the wording the culprit is, if it has digits and so differs from line to line.
    pub culprit: Option<Range<u32>>,
    pub probes: Box<[Probe]>,
}

#[derive(Debug)]
pub struct Memos {
    hasher: RandomState,
    zeroed: Vec<u8>,
    /// The further memos of a shape are under the keys that follow its own.
    entries: HashMap<u64, Memo>,
    patterns: HashMap<Shape, Hash>,
    /// Shapes that came lately. Each has one slot, where it pushes out another.
    seen: Vec<u32>,
}

impl Memos {
    pub fn new() -> Self {
        let (hasher, zeroed) = Default::default();
        let (entries, patterns) = Default::default();
        Self {
            hasher,
            zeroed,
            entries,
            patterns,
            seen: vec![0; SEEN_SLOTS],
        }
    }

    /// Covers everything that a rule can ask about, but for the text's digits and these ids of it.
    #[inline(always)]
    pub fn shape_of_entry(&mut self, line: Line<'_>, ids: &[Id]) -> Shape {
        let zeroed = zero_digits(line.body().text, &mut self.zeroed);
        blank(ids, zeroed);
        let mut hasher = self.hasher.build_hasher();
        hasher.write(zeroed);
        for Id { kind, place } in ids {
            hasher.write_u64((place.start as u64) << 32 | (place.end as u64) << 2 | *kind as u64);
        }
        hasher.write(line.file());
        hasher.write_u64(line.component().key_for_rules().0);
        let kind = (line.record.severity as u64) << 8 | line.body().format as u64;
        hasher.write_u64((zeroed.len() as u64) << 16 | kind);
        Shape(hasher.finish())
    }

    /// Covers everything that a pattern is made of.
    #[inline]
    pub fn shape_of_message(&mut self, file: &[u8], message_parts: MessageParts<'_>) -> Shape {
        let mut hasher = self.hasher.build_hasher();
        // A short quoted message is nearly always a constant, so it is not worth copying to zero its digits.
        if message_parts.message.raw().len() <= SHORT_MESSAGE_BYTES
            && !message_parts.message.is_verbatim()
        {
            hasher.write(message_parts.message.raw());
        } else {
            hasher.write(zero_digits(message_parts.message.raw(), &mut self.zeroed));
        }
        if let Some(err) = message_parts.err {
            hasher.write(zero_digits(err.raw(), &mut self.zeroed));
        }
        hasher.write(file);
        let layout = |text: Text<'_>| {
            (text.raw().len() as u64) << 2 | if text.is_verbatim() { 1 } else { 2 }
        };
        hasher.write_u64(layout(message_parts.message) << 32 | message_parts.err.map_or(0, layout));
        Shape(hasher.finish())
    }

    /// Whether this was asked of the shape before. One that comes only once is not worth a memo.
    #[inline]
    pub fn repeats(&mut self, shape: Shape) -> bool {
        let mark = (shape.0 >> 32) as u32;
        std::mem::replace(&mut self.seen[shape.0 as usize % SEEN_SLOTS], mark) == mark
    }

    #[inline]
    pub fn pattern(&self, shape: Shape) -> Option<Hash> {
        self.patterns.get(&shape).copied()
    }

    pub fn keep_pattern(&mut self, shape: Shape, pattern: Hash) {
        if self.patterns.len() >= MAX_MEMOS {
            self.patterns.clear();
        }
        self.patterns.insert(shape, pattern);
    }

    /// The memo that fits this shape and the digits of this text, in which `ids` count as zeros.
    #[inline(always)]
    pub fn entry(&self, shape: Shape, text: &[u8], ids: &[Id]) -> Option<&Memo> {
        for nth in 0..MAX_MEMOS_OF_SHAPE {
            let memo = self.entries.get(&shape.key(nth))?;
            if memo.probes.iter().all(|probe| probe.holds_in(text, ids)) {
                return Some(memo);
            }
        }
        None
    }

    /// It replaces the shape's last memo if that has too many.
    pub fn keep_entry(&mut self, shape: Shape, memo: Memo) {
        if self.entries.len() >= MAX_MEMOS {
            self.entries.clear();
        }
        let last = MAX_MEMOS_OF_SHAPE - 1;
        let free = (0..last).find(|&nth| !self.entries.contains_key(&shape.key(nth)));
        self.entries.insert(shape.key(free.unwrap_or(last)), memo);
    }
}
