//! Searches that mostly end within a few dozen bytes.
//!
//! memchr picks its instructions at run time, and over such a distance the call costs more than the search.

use wide::{u8x16, u8x32};

const LANES: usize = 16;

/// The place of the first byte that is one of `wanted`.
#[inline(always)]
pub(crate) fn first_of<const N: usize>(wanted: [u8; N], text: &[u8]) -> Option<usize> {
    let first_in = |block: &[u8; LANES]| {
        let block = u8x16::from_array(*block);
        let found = wanted.iter().fold(u8x16::splat(0), |found, &byte| found | block.simd_eq(byte));
        Some(found.to_bitmask()).filter(|&found| found != 0).map(|found| found.trailing_zeros() as usize)
    };
    let Some(last) = text.last_chunk() else { return text.iter().position(|byte| wanted.contains(byte)) };
    let mut rest = text;
    while let Some((block, after)) = rest.split_first_chunk() {
        if let Some(at) = first_in(block) {
            return Some(text.len() - rest.len() + at);
        }
        rest = after;
    }
    first_in(last).map(|at| text.len() - LANES + at)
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
}
