//! Cuts bytes into lines, wherever the reads were cut.

use crate::search::Unusual;
use crate::tidy::{ESCAPE, NO_BREAK};
use crate::{Bounded, MAX_ENTRY_BYTES};

/// This many NULs in a row are a hole, left by a power cut or a truncation. Fewer can be part of a value.
const MIN_HOLE_BYTES: usize = 8;

/// Where a line is in the input.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Position {
    pub(crate) offset: u64,
    pub(crate) number: u64,
    /// From the end of the line before to its own.
    pub(crate) bytes: u64,
    pub(crate) cut: bool,
    /// False only if it is known to need no tidying.
    pub(crate) may_be_untidy: bool,
}

/// Whole lines are lent straight from the input. Only one that straddles two reads is copied.
#[derive(Debug, Default)]
pub(crate) struct Lines {
    /// The start of a line whose newline has not come yet.
    carry: Bounded,
    /// Where the next line starts, which is the carried one if there is one.
    line_offset: u64,
    /// Where the last line ended. A hole can lie between that and the next.
    last_end: u64,
    pub(crate) fed: u64,
    pub(crate) count: u64,
}

impl Lines {
    #[inline]
    pub(crate) fn feed(&mut self, mut bytes: &[u8], mut on_line: impl FnMut(&[u8], Position)) {
        while !bytes.is_empty() {
            bytes = self.feed_up_to_nul(bytes, &mut on_line);
            bytes = self.feed_nuls(bytes, &mut on_line);
        }
    }

    #[inline]
    fn feed_up_to_nul<'a>(
        &mut self,
        bytes: &'a [u8],
        on_line: &mut impl FnMut(&[u8], Position),
    ) -> &'a [u8] {
        let (mut start, mut end, mut is_suspect) = (0, bytes.len(), false);
        for at in Unusual::of(bytes) {
            if bytes[at] != b'\n' {
                if bytes[at] == 0 {
                    end = at;
                    break;
                }
                is_suspect |= matches!(bytes[at], ESCAPE | NO_BREAK);
                continue;
            }
            let may_be_untidy = std::mem::take(&mut is_suspect);
            let line = &bytes[start..at];
            start = at + 1;
            let line_end = self.fed + start as u64;
            if self.carry.is_empty() && line.len() <= MAX_ENTRY_BYTES {
                on_line(
                    line,
                    Position {
                        may_be_untidy,
                        ..self.next_place(line_end, false)
                    },
                );
            } else {
                self.carry.push(line);
                self.end_carried(line_end, on_line);
            }
        }
        self.carry.push(&bytes[start..end]);
        self.fed += end as u64;
        &bytes[end..]
    }

    /// A hole ends the line that it tore. What follows it has the same number, as in an editor.
    fn feed_nuls<'a>(
        &mut self,
        bytes: &'a [u8],
        on_line: &mut impl FnMut(&[u8], Position),
    ) -> &'a [u8] {
        let is_nul = |byte: &&u8| **byte == 0;
        let in_blocks = bytes
            .as_chunks::<64>()
            .0
            .iter()
            .take_while(|block| **block == [0; 64])
            .count()
            * 64;
        let (nuls, rest) =
            bytes.split_at(in_blocks + bytes[in_blocks..].iter().take_while(is_nul).count());
        let carried_nuls = self.carry.trailing_nuls();
        self.fed += nuls.len() as u64;
        if self.carry.is_empty() {
            self.line_offset = self.fed;
        } else if carried_nuls + nuls.len() < MIN_HOLE_BYTES {
            self.carry.push(nuls);
        } else {
            self.carry.drop_trailing_nuls();
            self.end_carried(self.fed - (carried_nuls + nuls.len()) as u64, on_line);
            (self.count, self.line_offset) = (self.count - 1, self.fed);
        }
        rest
    }

    /// Ends the carried line without waiting for its newline.
    pub(crate) fn finish(&mut self, mut on_line: impl FnMut(&[u8], Position)) {
        if !self.carry.is_empty() {
            self.end_carried(self.fed, &mut on_line);
        }
    }

    #[inline(never)]
    fn end_carried(&mut self, end: u64, on_line: &mut impl FnMut(&[u8], Position)) {
        let mut line = std::mem::take(&mut self.carry);
        let place = self.next_place(end, line.is_cut());
        on_line(line.text(), place);
    }

    #[inline]
    fn next_place(&mut self, end: u64, cut: bool) -> Position {
        let (offset, bytes) = (self.line_offset, end - self.last_end);
        (self.count, self.line_offset, self.last_end) = (self.count + 1, end, end);
        Position {
            offset,
            number: self.count,
            bytes,
            cut,
            may_be_untidy: true,
        }
    }

    pub(crate) fn unfinished_since(&self) -> Option<u64> {
        (!self.carry.is_empty()).then_some(self.line_offset)
    }

    pub(crate) fn held_bytes(&self) -> usize {
        self.carry.memory()
    }

    pub(crate) fn shed(&mut self) {
        self.carry.shed();
    }
}
