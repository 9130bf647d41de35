//! The searches that every line needs, inlined and in vectors.
//!
//! memchr picks its instructions at run time. Most of these end within a few dozen bytes, and over
//! such a distance the call costs more than the search.

use wide::{i8x64, u8x16, u8x32, u8x64};

use crate::tidy::ESCAPE;

const LANES: usize = 16;

/// The place of the first byte that is one of `wanted`.
#[inline(always)]
pub(crate) fn first_of<const N: usize>(wanted: [u8; N], text: &[u8]) -> Option<usize> {
    let first_in = |block: &[u8; LANES]| {
        let block = u8x16::from_array(*block);
        let found = wanted
            .iter()
            .fold(u8x16::splat(0), |found, &byte| found | block.simd_eq(byte));
        Some(found.to_bitmask())
            .filter(|&found| found != 0)
            .map(|found| found.trailing_zeros() as usize)
    };
    let Some(last) = text.last_chunk() else {
        return text.iter().position(|byte| wanted.contains(byte));
    };
    let mut rest = text;
    while let Some((block, after)) = rest.split_first_chunk() {
        if let Some(at) = first_in(block) {
            return Some(text.len() - rest.len() + at);
        }
        rest = after;
    }
    first_in(last).map(|at| text.len() - LANES + at)
}

/// Whether `byte` stands twice at a place, from `from` on, that `accepts`.
#[inline(always)]
pub(crate) fn any_double(
    byte: u8,
    text: &[u8],
    from: usize,
    accepts: impl Fn(usize) -> bool,
) -> bool {
    const BLOCK: usize = 64;
    let accepts = |at| at >= from && accepts(at);
    let Some(last) = text.len().checked_sub(BLOCK) else {
        return memchr::memchr_iter(byte, text)
            .any(|at| text.get(at + 1) == Some(&byte) && accepts(at));
    };
    let mut start = from.min(last);
    while let Some(&block) = text[start..].first_chunk() {
        let found = u8x64::from_array(block).simd_eq(byte).to_bitmask();
        let mut doubles = found & found >> 1;
        while doubles != 0 {
            if accepts(start + doubles.trailing_zeros() as usize) {
                return true;
            }
            doubles &= doubles - 1;
        }
        if start == last {
            break;
        }
        // Blocks overlap, so that none parts a double.
        start = last.min(start + BLOCK - 1);
    }
    false
}

/// The places of the bytes up to `ESCAPE` and beyond ASCII. As signed numbers they are all less than the
/// rest, so one comparison finds both the newlines and what needs tidying.
pub(crate) struct Unusual<'a> {
    text: &'a [u8],
    block_end: usize,
    /// A bit for each such byte of the block that has not been given yet.
    found: u64,
}

impl<'a> Unusual<'a> {
    pub(crate) fn of(text: &'a [u8]) -> Self {
        Self {
            text,
            block_end: 0,
            found: 0,
        }
    }
}

impl Iterator for Unusual<'_> {
    type Item = usize;

    #[inline(always)]
    fn next(&mut self) -> Option<usize> {
        const BLOCK: usize = 64;
        let find = |block: [u8; BLOCK]| {
            i8x64::from_array(block.map(u8::cast_signed))
                .simd_lt(ESCAPE.cast_signed() + 1)
                .to_bitmask()
        };
        while self.found == 0 {
            let rest = self.text.get(self.block_end..)?;
            self.found = match rest.first_chunk() {
                Some(&block) => find(block),
                None => find(std::array::from_fn(|at| {
                    rest.get(at).copied().unwrap_or(b' ')
                })),
            };
            self.block_end += BLOCK;
        }
        let at = self.block_end - BLOCK + self.found.trailing_zeros() as usize;
        self.found &= self.found - 1;
        Some(at)
    }
}

/// Whether each byte lies in the range that `lowest` and `highest` give for its column.
#[inline(always)]
pub(crate) fn fits_columns(text: &[u8; 32], lowest: &[u8; 32], highest: &[u8; 32]) -> bool {
    let [text, lowest, highest] = [*text, *lowest, *highest].map(u8x32::from_array);
    text.max(lowest).min(highest) == text
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_first_is_found_at_every_place_in_a_text_of_any_length() {
        for length in 0..70 {
            let mut text = vec![b' '; length];
            assert_eq!(first_of(*b"ab", &text), None);
            for at in (0..length).rev() {
                text[at] = b"ab"[at % 2];
                assert_eq!(first_of(*b"ab", &text), Some(at));
            }
        }
    }

    #[test]
    fn a_double_is_found_at_every_place_but_not_before_the_start() {
        for (length, at) in (2..200).flat_map(|length| (0..length - 1).map(move |at| (length, at)))
        {
            let mut text = vec![b' '; length];
            text[at] = b'r';
            assert!(!any_double(b'r', &text, 0, |_| true));
            text[at + 1] = b'r';
            for from in [0, at, at + 1, length + 1] {
                assert_eq!(
                    any_double(b'r', &text, from, |found| found == at),
                    from <= at
                );
            }
        }
    }

    #[test]
    fn unusual_bytes_are_found_in_whole_blocks_and_in_the_end() {
        let bytes: Vec<u8> = (0..=u8::MAX).collect();
        for text in (0..=bytes.len()).map(|start| &bytes[start..]) {
            let wanted = (0..text.len()).filter(|&at| text[at] <= ESCAPE || !text[at].is_ascii());
            assert!(Unusual::of(text).eq(wanted));
        }
    }
}
