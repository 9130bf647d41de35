//! Cuts bytes into lines, wherever the reads were cut.

use crate::search::Unusual;
use crate::tidy::{ESCAPE, NO_BREAK};
use crate::{MAX_ENTRY_BYTES, append_up_to_limit};

/// Where a line is in the input.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Place {
    pub(crate) offset: u64,
    pub(crate) number: u64,
    pub(crate) cut: bool,
    /// False only if it is known to need no tidying.
    pub(crate) may_be_untidy: bool,
}

/// Whole lines are lent straight from the input. Only one that straddles two reads is copied.
#[derive(Debug, Default)]
pub(crate) struct Lines {
    /// The start of a line whose newline has not come yet. At most `MAX_ENTRY_BYTES`.
    carry: Vec<u8>,
    carry_is_cut: bool,
    /// Where the next line starts, which is the carried one if there is one.
    line_offset: u64,
    pub(crate) fed: u64,
    pub(crate) count: u64,
}

impl Lines {
    #[inline]
    pub(crate) fn feed(&mut self, bytes: &[u8], mut on_line: impl FnMut(&[u8], Place)) {
        let (mut start, mut is_suspect) = (0, false);
        for newline in Unusual::of(bytes) {
            if bytes[newline] != b'\n' {
                is_suspect |= matches!(bytes[newline], ESCAPE | NO_BREAK);
                continue;
            }
            let may_be_untidy = std::mem::take(&mut is_suspect);
            let line = &bytes[start..newline];
            start = newline + 1;
            if self.carry.is_empty() && line.len() <= MAX_ENTRY_BYTES {
                on_line(without_hole(line), Place { may_be_untidy, ..self.next_place(false) });
            } else {
                self.carry(line);
                self.finish(&mut on_line);
            }
            self.line_offset = self.fed + start as u64;
        }
        self.carry(&bytes[start..]);
        self.fed += bytes.len() as u64;
    }

    /// Ends the carried line without waiting for its newline.
    pub(crate) fn finish(&mut self, mut on_line: impl FnMut(&[u8], Place)) {
        let (line, cut) = (std::mem::take(&mut self.carry), std::mem::take(&mut self.carry_is_cut));
        if !line.is_empty() {
            on_line(&line, self.next_place(cut));
        }
    }

    fn next_place(&mut self, cut: bool) -> Place {
        self.count += 1;
        Place { offset: self.line_offset, number: self.count, cut, may_be_untidy: true }
    }

    fn carry(&mut self, part: &[u8]) {
        if !self.carry_is_cut {
            let part = if self.carry.is_empty() { without_hole(part) } else { part };
            self.carry_is_cut = append_up_to_limit(&mut self.carry, part);
        }
    }

    pub(crate) fn unfinished_since(&self) -> Option<u64> {
        (!self.carry.is_empty()).then_some(self.line_offset)
    }

    pub(crate) fn held_bytes(&self) -> usize {
        self.carry.capacity()
    }

    pub(crate) fn shed(&mut self) {
        self.carry_is_cut |= crate::shed(&mut self.carry);
    }
}

/// A writer without `O_APPEND` leaves a run of NULs in front of its first line after a truncation.
#[inline]
fn without_hole(line: &[u8]) -> &[u8] {
    &line[line.iter().take_while(|&&byte| byte == 0).count()..]
}
