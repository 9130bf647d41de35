//! Finds the ids that machines generate, which make every line of a busy node look new.
//!
//! An id is a UUID, eight or more hex digits, or the `x7k2p` that Kubernetes puts behind a dash. It has
//! both a letter and a digit, or follows an id that has, so patterns mask it already. Rules see zeros in
//! its place.

use std::ops::Range;

use super::bitmap::{Bitmap, SURE_BITS};
use super::vector::{Vector, WIDTH, eight_in_a_row};

const MIN_HEX_BYTES: usize = 8;
const POD_SUFFIX_BYTES: usize = 5;
const SUFFIX_BYTES: Range<usize> = POD_SUFFIX_BYTES..11;
/// Of the bits that are tested at once, the first only shows what comes before, and seven look ahead.
const STEP: usize = 56;

/// The ids of one text. Its buffers are reused for the next.
#[derive(Debug, Default)]
pub struct Ids {
    pub places: Vec<Range<usize>>,
    digits: Bitmap,
    /// The digits and the lower-case letters.
    token: Bitmap,
    hex: Bitmap,
    dashes: Bitmap,
}

impl Ids {
    pub fn find(&mut self, text: &[u8]) {
        self.places.clear();
        self.classify_bytes(text);
        let mut window = 0;
        while window < text.len() {
            let mut starts = self.possible_starts(window);
            let mut next = window + STEP;
            while starts != 0 {
                let start = window + starts.trailing_zeros() as usize;
                starts &= starts - 1;
                let Some(id) = self
                    .hex_id(text, start)
                    .or_else(|| self.suffix(text, start))
                else {
                    continue;
                };
                let mut end = id.end;
                self.places.push(id);
                // A fifth of the suffixes behind a Deployment's hash have no digit.
                let last = self.drawn(text, end + 1);
                if let Some(last) = last.filter(|last| last.len() == POD_SUFFIX_BYTES) {
                    end = last.end;
                    self.places.push(last);
                }
                next = next.max(end);
                starts &= u64::MAX.unbounded_shl((end - window) as u32);
            }
            // A window starts at a whole byte of the bitmaps.
            window = next / 8 * 8;
        }
    }

    /// Makes them zeros, in the text or in a copy of it.
    #[inline]
    pub fn blank(&self, text: &mut [u8]) {
        for place in &self.places {
            text[place.clone()].fill(b'0');
        }
    }

    fn classify_bytes(&mut self, text: &[u8]) {
        let (whole, _) = text.as_chunks();
        let digits = self.digits.reset(whole.len() + 1);
        let token = self.token.reset(whole.len() + 1);
        let hex = self.hex.reset(whole.len() + 1);
        let dashes = self.dashes.reset(whole.len() + 1);
        let mut classify = |nth: usize, bytes: Vector| {
            let is_digit = bytes.within(b'0', b'9');
            let stored = |bits: u32| (bits as u16).to_le_bytes();
            digits[nth] = stored(is_digit);
            token[nth] = stored(is_digit | bytes.within(b'a', b'z'));
            hex[nth] = stored(is_digit | bytes.within(b'a', b'f'));
            dashes[nth] = stored(bytes.equal(b'-'));
        };
        for (nth, bytes) in whole.iter().enumerate() {
            classify(nth, Vector::of(bytes));
        }
        classify(whole.len(), Vector::at(text, whole.len() * WIDTH));
    }

    /// A bit for each of the `STEP` places after `window` where an id might start, and for the very first.
    #[inline(always)]
    fn possible_starts(&self, window: usize) -> u64 {
        let (digits, token) = (self.digits.bits_from(window), self.token.bits_from(window));
        let (hex, dashes) = (self.hex.bits_from(window), self.dashes.bits_from(window));
        let is_hex = eight_in_a_row(hex) & !(hex << 1);
        let is_long = token & token >> 1 & token >> 2 & token >> 3 & token >> 4;
        let is_suffix = dashes << 1 & is_long & !eight_in_a_row(!digits);
        let done = self
            .places
            .last()
            .map_or(0, |id| id.end)
            .saturating_sub(window);
        let is_new = u64::MAX << done & !u64::from(window > 0);
        (is_hex | is_suffix) & ((2 << STEP) - 1) & is_new
    }

    #[inline(always)]
    fn hex_id(&self, text: &[u8], start: usize) -> Option<Range<usize>> {
        let end = self.hex.end_of_run(start);
        if end - start < MIN_HEX_BYTES || text.get(end).is_some_and(u8::is_ascii_alphanumeric) {
            return None;
        }
        let start = match &text[..=start] {
            // The names of cgroups run `pod` and the UID together. Its `d` is a hex digit.
            [.., b'p', b'o', b'd'] if end - start > MIN_HEX_BYTES => start + 1,
            // Go prints pointers so.
            [.., b'0', b'x', _] => start,
            // After a backslash, a letter is an escape.
            [.., before, _] if before.is_ascii_alphanumeric() || *before == b'\\' => return None,
            _ => start,
        };
        let id = start..self.end_of_uuid(text, end);
        self.has_letter_and_digit(id.clone()).then_some(id)
    }

    #[inline(always)]
    fn suffix(&self, text: &[u8], start: usize) -> Option<Range<usize>> {
        self.drawn(text, start)
            .filter(|id| self.has_letter_and_digit(id.clone()))
    }

    /// What follows a dash, if Kubernetes could have drawn it: it uses no vowels.
    #[inline(always)]
    fn drawn(&self, text: &[u8], start: usize) -> Option<Range<usize>> {
        text.get(start.checked_sub(1)?)
            .filter(|&&byte| byte == b'-')?;
        let length = self.token.bits_from(start).trailing_ones() as usize;
        let bytes = Vector::at(text, start);
        let vowels = b"aeiouy"
            .iter()
            .fold(0, |found, &vowel| found | bytes.equal(vowel));
        let is_drawn = SUFFIX_BYTES.contains(&length) && vowels.trailing_zeros() as usize >= length;
        is_drawn.then_some(start..start + length)
    }

    /// Behind the four groups that follow, if they do.
    #[inline(always)]
    fn end_of_uuid(&self, text: &[u8], end: usize) -> usize {
        const SEPARATORS: u32 = 1 | 1 << 5 | 1 << 10 | 1 << 15;
        const LENGTH: usize = "-0000-0000-0000-000000000000".len();
        let groups = Vector::at(text, end);
        let separators = (groups.equal(b'-') | groups.equal(b'_')) & SEPARATORS;
        let hex = self.hex.bits_from(end) as u32 & !SEPARATORS;
        let is_uuid = (separators | hex).trailing_ones() as usize == LENGTH;
        if is_uuid { end + LENGTH } else { end }
    }

    #[inline(always)]
    fn has_letter_and_digit(&self, Range { mut start, end }: Range<usize>) -> bool {
        let (mut letters, mut digits) = (0, 0);
        while start < end && (letters == 0 || digits == 0) {
            let inside = (1 << SURE_BITS.min(end - start)) - 1;
            let is_digit = self.digits.bits_from(start);
            letters |= self.token.bits_from(start) & !is_digit & inside;
            digits |= is_digit & inside;
            start += SURE_BITS;
        }
        letters != 0 && digits != 0
    }
}

/// Whether a phrase or a regex could be after one id, or the start or end of one.
pub fn may_name_an_id(phrase: &str) -> bool {
    const REST: &str = "0000000";
    let phrase = phrase.to_ascii_lowercase();
    let is_one_token = phrase.bytes().all(|byte| byte.is_ascii_alphanumeric());
    let is_mixed = |token: Option<&str>| {
        token.is_some_and(|token| {
            token.contains(|it: char| it.is_ascii_digit())
                && token.contains(|it: char| it.is_ascii_lowercase())
        })
    };
    let tokens = || phrase.split(|letter: char| !letter.is_ascii_alphanumeric());
    let before = if is_mixed(tokens().next()) { REST } else { "" };
    let after = if is_mixed(tokens().next_back()) {
        REST
    } else {
        ""
    };
    let dash = if is_one_token { "-" } else { "" };
    let wholes = [
        format!("{dash}{phrase}"),
        format!("{before}{phrase}{after}"),
    ];
    let mut ids = Ids::default();
    wholes.iter().any(|whole| {
        ids.find(whole.as_bytes());
        !ids.places.is_empty() || ids.drawn(whole.as_bytes(), 1) == Some(1..whole.len())
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn blanked(text: &str) -> Option<String> {
        let (mut ids, mut out) = (Ids::default(), Vec::from(text));
        // What a longer text has left in the buffers must not show.
        ids.find("0a1b2c3d".repeat(40).as_bytes());
        ids.find(&out);
        ids.blank(&mut out);
        (!ids.places.is_empty()).then(|| String::from_utf8(out).unwrap())
    }

    #[test]
    fn ids_become_zeros_wherever_they_stand() {
        let zeros = |count| "0".repeat(count);
        for (text, wanted) in [
            (
                "web-7d9c6b5f4d-x2k8p_shop",
                format!("web-{}-00000_shop", zeros(10)),
            ),
            (
                "web-7d9c6b5f4d-xzkqp_shop-https",
                format!("web-{}-00000_shop-https", zeros(10)),
            ),
            (
                "12345678-0b7d-4e55-abcd-6c1d2e3f4a5b-client-ca",
                format!("{}-client-ca", zeros(36)),
            ),
            (
                "pod3f2a9c1e_0b7d_4e55_9a10_6c1d2e3f4a5b.slice",
                format!("pod{}.slice", zeros(36)),
            ),
            ("body=0xc002c7e5a0}", format!("body=0x{}}}", zeros(10))),
            ("peer 5a1b2c3d4e5f6071", format!("peer {}", zeros(16))),
        ] {
            for padding in (0..130).map(|length| " ".repeat(length)) {
                assert_eq!(
                    blanked(&format!("{padding}{text}")),
                    Some(format!("{padding}{wanted}"))
                );
            }
        }
    }

    #[test]
    fn words_and_numbers_are_no_ids() {
        let text = r"x509 http2 v1beta1 sha256 ip-10250 size 8589934592 etcd-master0 deadbeefcafe \b12345678";
        assert_eq!(blanked(text), None);
    }

    #[test]
    fn a_phrase_with_an_id_or_a_part_of_one_is_noticed() {
        for phrase in [
            "pod web-x2k8p is",
            "x2k8p",
            "xzkqp",
            "web-7d9",
            "member 8E9E",
            "e5f6071 is gone",
        ] {
            assert!(may_name_an_id(phrase), "{phrase}");
        }
        for phrase in [
            "x509: ",
            "http2: lost",
            "starting k3s",
            "127.0.0.1:2379",
            "Create etcd3",
        ] {
            assert!(!may_name_an_id(phrase), "{phrase}");
        }
    }
}
