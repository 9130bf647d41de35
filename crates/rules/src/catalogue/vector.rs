//! Tests sixteen bytes of a text at once.

use wide::u8x16;

pub const WIDTH: usize = 16;

/// Each test gives a bit for each byte, the first byte's lowest.
#[derive(Clone, Copy)]
pub struct Vector(u8x16);

impl Vector {
    /// The bytes from `at` on. Spaces stand in for those past the end.
    #[inline(always)]
    pub fn at(text: &[u8], at: usize) -> Self {
        match text
            .get(at..at.wrapping_add(WIDTH))
            .and_then(<[u8]>::as_array)
        {
            Some(bytes) => Self::of(bytes),
            None => Self::of(&padded(text, text.len().saturating_sub(at))),
        }
    }

    #[inline(always)]
    pub fn of(bytes: &[u8; WIDTH]) -> Self {
        Self(u8x16::from_array(*bytes))
    }

    #[inline(always)]
    pub fn bytes(self) -> [u8; WIDTH] {
        self.0.to_array()
    }

    #[inline(always)]
    pub fn with_digits_zeroed(self) -> Self {
        // Turned until `9` is the highest byte, the digits are all that `min` changes.
        const TURN: u8 = u8::MAX - b'9';
        let turned = self.0 + u8x16::splat(TURN);
        Self(turned.min(u8x16::splat(b'0' + TURN)) - u8x16::splat(TURN))
    }

    #[inline(always)]
    pub fn equal(self, byte: u8) -> u32 {
        self.0.simd_eq(byte).to_bitmask()
    }

    #[inline(always)]
    pub fn within(self, lowest: u8, highest: u8) -> u32 {
        let above = self.0 - u8x16::splat(lowest);
        above
            .min(u8x16::splat(highest - lowest))
            .simd_eq(above)
            .to_bitmask()
    }
}

/// The bits at which eight set ones in a row begin.
#[inline(always)]
pub fn eight_in_a_row(bits: u64) -> u64 {
    let two = bits & bits >> 1;
    let four = two & two >> 2;
    four & four >> 4
}

/// The last `length` bytes, and then spaces. Shifting a number costs less than a copy of unknown length.
#[inline]
fn padded(text: &[u8], length: usize) -> [u8; WIDTH] {
    let spaces = [b' '; WIDTH];
    match text.last_chunk() {
        Some(&last) if length > 0 => (u128::from_le_bytes(last) >> (8 * (WIDTH - length))
            | u128::from_le_bytes(spaces) << (8 * length))
            .to_le_bytes(),
        _ => padded_slowly(&text[text.len() - length..]),
    }
}

/// The text, which is shorter than a vector, filled up with spaces.
#[inline(never)]
fn padded_slowly(text: &[u8]) -> [u8; WIDTH] {
    let mut bytes = [b' '; WIDTH];
    bytes[..text.len()].copy_from_slice(text);
    bytes
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spaces_follow_the_end_of_a_text_of_any_length() {
        for (length, at) in (0..40).flat_map(|length| (0..44).map(move |at| (length, at))) {
            let text: Vec<u8> = (b'A'..).take(length).collect();
            let wanted: Vec<_> = text
                .iter()
                .copied()
                .skip(at)
                .chain([b' '; WIDTH])
                .take(WIDTH)
                .collect();
            assert_eq!(Vector::at(&text, at).bytes()[..], wanted);
        }
    }
}
