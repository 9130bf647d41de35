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
const UUID_TAIL_BYTES: usize = "-0000-0000-0000-000000000000".len();
/// The places of the dashes in that tail.
const UUID_SEPARATORS: u32 = 1 | 1 << 5 | 1 << 10 | 1 << 15;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum IdKind {
    Hex,
    Uuid,
    Suffix,
    /// One that follows another id needs no digit. A fifth of those behind a Deployment's hash have none.
    LastSuffix,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Id {
    pub kind: IdKind,
    pub place: Range<usize>,
}

impl Id {
    /// Whether another text has the bytes for such an id in this place. What is around it is not looked at.
    #[inline]
    pub fn fits(&self, text: &[u8]) -> bool {
        let Range { start, end } = self.place;
        let (mut digits, mut letters) = (0, 0);
        let mut is_hex = |start: usize, end: usize, separators: u32| {
            let bytes = Vector::at(text, start);
            let inside = ((1 << WIDTH.min(end - start)) - 1) & !separators;
            let (digit, letter) = (bytes.within(b'0', b'9'), bytes.within(b'a', b'f'));
            digits |= digit & inside;
            letters |= letter & inside;
            (digit | letter) & inside == inside
        };
        let mut is_hex_until = |end| (start..end).step_by(WIDTH).all(|at| is_hex(at, end, 0));
        let has_right_bytes = match self.kind {
            IdKind::Hex => is_hex_until(end),
            IdKind::Uuid => {
                let tail = end - UUID_TAIL_BYTES;
                is_hex_until(tail)
                    && has_uuid_separators(text, tail)
                    && is_hex(tail, end, UUID_SEPARATORS)
                    && is_hex(tail + WIDTH, end, 0)
            }
            IdKind::Suffix | IdKind::LastSuffix => return self.fits_suffix(text),
        };
        has_right_bytes && digits != 0 && letters != 0
    }

    #[inline]
    fn fits_suffix(&self, text: &[u8]) -> bool {
        let bytes = Vector::at(text, self.place.start);
        let inside = (1 << self.place.len()) - 1;
        let digits = bytes.within(b'0', b'9') & inside;
        let consonants = bytes.within(b'a', b'z') & !vowels(bytes) & inside;
        let is_hex = self.place.len() >= MIN_HEX_BYTES && bytes.within(b'g', b'z') & inside == 0;
        // The search looks for a digit in the first eight bytes only.
        let is_mixed = digits & 0xff != 0 && consonants != 0 && !is_hex;
        digits | consonants == inside && (is_mixed || self.kind == IdKind::LastSuffix)
    }
}

/// Makes the ids zeros, in their text or in a copy of it.
#[inline]
pub fn blank(ids: &[Id], text: &mut [u8]) {
    for id in ids {
        text[id.place.clone()].fill(b'0');
    }
}

/// Its buffers are reused from one text to the next.
#[derive(Debug, Default)]
pub struct IdFinder {
    digits: Bitmap,
    /// The digits and the lower-case letters.
    token: Bitmap,
    hex: Bitmap,
    dashes: Bitmap,
}

impl IdFinder {
    /// Replaces `found` with the text's ids.
    pub fn find(&mut self, text: &[u8], found: &mut Vec<Id>) {
        found.clear();
        self.classify_bytes(text);
        let (mut window, mut done) = (0, 0);
        while window < text.len() {
            let mut starts = self.possible_starts(window, done);
            while starts != 0 {
                let start = window + starts.trailing_zeros() as usize;
                starts &= starts - 1;
                let Some(id) = self
                    .hex_id(text, start)
                    .or_else(|| self.suffix(text, start))
                else {
                    continue;
                };
                let last = self.last_suffix(text, id.place.end + 1);
                done = last.as_ref().unwrap_or(&id).place.end;
                found.push(id);
                found.extend(last);
                starts &= u64::MAX.unbounded_shl((done - window) as u32);
            }
            // A window starts at a whole byte of the bitmaps.
            window = done.max(window + STEP) / 8 * 8;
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
    /// None starts before `done`.
    #[inline(always)]
    fn possible_starts(&self, window: usize, done: usize) -> u64 {
        let (digits, token) = (self.digits.bits_from(window), self.token.bits_from(window));
        let (hex, dashes) = (self.hex.bits_from(window), self.dashes.bits_from(window));
        let is_hex = eight_in_a_row(hex) & !(hex << 1);
        let is_long = token & token >> 1 & token >> 2 & token >> 3 & token >> 4;
        let is_suffix = dashes << 1 & is_long & !eight_in_a_row(!digits);
        let is_new = u64::MAX << done.saturating_sub(window) & !u64::from(window > 0);
        (is_hex | is_suffix) & ((2 << STEP) - 1) & is_new
    }

    #[inline(always)]
    fn hex_id(&self, text: &[u8], start: usize) -> Option<Id> {
        let end = self.hex.end_of_run(start);
        if end - start < MIN_HEX_BYTES || text.get(end).is_some_and(u8::is_ascii_alphanumeric) {
            return None;
        }
        let start = match &text[..=start] {
            // The names of cgroups run `pod` and the UID together. Its `d` is a hex digit.
            [.., b'p', b'o', b'd'] if end - start > MIN_HEX_BYTES => start + 1,
            // Go prints pointers as `0x…`. Any digit will do, as a text's shape does not tell them apart.
            [.., b'0'..=b'9', b'x', _] => start,
            // After a backslash, a letter is an escape.
            [.., before, _] if before.is_ascii_alphanumeric() || *before == b'\\' => return None,
            _ => start,
        };
        let (kind, place) = if self.has_uuid_tail(text, end) {
            (IdKind::Uuid, start..end + UUID_TAIL_BYTES)
        } else {
            (IdKind::Hex, start..end)
        };
        self.has_letter_and_digit(place.clone())
            .then_some(Id { kind, place })
    }

    #[inline(always)]
    fn suffix(&self, text: &[u8], start: usize) -> Option<Id> {
        let (kind, place) = (IdKind::Suffix, self.drawn(text, start)?);
        self.has_letter_and_digit(place.clone())
            .then_some(Id { kind, place })
    }

    #[inline(always)]
    fn last_suffix(&self, text: &[u8], start: usize) -> Option<Id> {
        let (kind, place) = (IdKind::LastSuffix, self.drawn(text, start)?);
        (place.len() == POD_SUFFIX_BYTES).then_some(Id { kind, place })
    }

    /// What follows a dash, if Kubernetes could have drawn it: it uses no vowels.
    #[inline(always)]
    fn drawn(&self, text: &[u8], start: usize) -> Option<Range<usize>> {
        text.get(start.checked_sub(1)?)
            .filter(|&&byte| byte == b'-')?;
        let length = self.token.bits_from(start).trailing_ones() as usize;
        let first_vowel = vowels(Vector::at(text, start)).trailing_zeros() as usize;
        let is_drawn = SUFFIX_BYTES.contains(&length) && first_vowel >= length;
        is_drawn.then_some(start..start + length)
    }

    #[inline(always)]
    fn has_uuid_tail(&self, text: &[u8], at: usize) -> bool {
        let hex = self.hex.bits_from(at) as u32 | UUID_SEPARATORS;
        hex.trailing_ones() as usize == UUID_TAIL_BYTES && has_uuid_separators(text, at)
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

#[inline(always)]
fn vowels(bytes: Vector) -> u32 {
    b"aeiouy"
        .iter()
        .fold(0, |found, &vowel| found | bytes.equal(vowel))
}

/// The names of cgroups have underscores for the dashes.
#[inline(always)]
fn has_uuid_separators(text: &[u8], tail: usize) -> bool {
    let bytes = Vector::at(text, tail);
    (bytes.equal(b'-') | bytes.equal(b'_')) & UUID_SEPARATORS == UUID_SEPARATORS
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
    let (mut finder, mut ids) = (IdFinder::default(), Vec::new());
    wholes.iter().any(|whole| {
        finder.find(whole.as_bytes(), &mut ids);
        !ids.is_empty() || finder.drawn(whole.as_bytes(), 1) == Some(1..whole.len())
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn blanked(text: &str) -> Option<String> {
        let (mut finder, mut ids, mut out) = (IdFinder::default(), Vec::new(), Vec::from(text));
        // What a longer text has left in the buffers must not show.
        finder.find("0a1b2c3d".repeat(40).as_bytes(), &mut ids);
        finder.find(&out, &mut ids);
        assert!(ids.iter().all(|id| id.fits(&out)), "{text}");
        blank(&ids, &mut out);
        (!ids.is_empty()).then(|| String::from_utf8(out).unwrap())
    }

    #[test]
    fn an_id_fits_another_text_only_if_it_would_be_found_there() {
        let mut finder = IdFinder::default();
        let mut ids_of = |text: &[u8]| {
            let mut ids = Vec::new();
            finder.find(text, &mut ids);
            ids
        };
        for text in [
            "web-0000x0000-0000x at 0x000000000f",
            "pod0000000f_0000-0000-0000-000000000000 0000000000000000000f-bbbbb",
            "job-bbbb0 bbbbbbb0 job-bbbbbxb0b0",
        ] {
            let ids = ids_of(text.as_bytes());
            let places = ids.iter().flat_map(|id| id.place.clone());
            for (at, byte) in places.flat_map(|at| b"0abxA-_ ".map(|byte| (at, byte))) {
                let mut other = Vec::from(text);
                other[at] = byte;
                let fits = ids.iter().all(|id| id.fits(&other));
                assert_eq!(fits, ids_of(&other) == ids, "{}", other.escape_ascii());
            }
        }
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
