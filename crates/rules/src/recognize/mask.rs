//! Masks the variable parts of an entry, which leaves its pattern.
//!
//! Pattern ids are a contract. Any change to what this module writes changes them.

use klogwatch_parsers::{Body, MessageParts, Text};
use memchr::memchr;

use crate::catalogue::vector::{Vector, WIDTH, eight_in_a_row};
use klogwatch_model::Hash;

const MASK: &[u8] = b"<*>";
/// A pattern ends here, so that a dumped object costs little and cannot split it.
const MAX_PART_BYTES: usize = 400;

/// Buffers that are reused from one entry to the next.
#[derive(Debug, Default)]
pub struct Masker {
    unquoted: Vec<u8>,
    /// The masked message, then a NUL and the masked `err` if there is one.
    masked: Vec<u8>,
}

impl Masker {
    pub fn pattern(&mut self, file: &[u8], message_parts: MessageParts<'_>) -> Hash {
        self.mask(message_parts);
        Hash::of(file).and(&self.masked)
    }

    /// The pattern as people read it.
    pub fn template(&mut self, body: Body<'_>) -> String {
        self.mask(body.message_parts());
        String::from_utf8_lossy(&self.masked).replace('\0', ": ")
    }

    fn mask(&mut self, message_parts: MessageParts<'_>) {
        self.masked.clear();
        self.append(message_parts.message);
        if let Some(err) = message_parts.err {
            self.masked.push(0);
            self.append(err);
        }
    }

    fn append(&mut self, text: Text<'_>) {
        let text = text.decode(&mut self.unquoted).trim_ascii_start();
        mask_words(
            &text[..memchr(b'\n', text).unwrap_or(text.len())],
            &mut self.masked,
        );
    }
}

fn mask_words(text: &[u8], out: &mut Vec<u8>) {
    let start = out.len();
    // Lists vary in length, so a run of masked words is one mask.
    let mut last_mask = None;
    let (mut at, mut quotes_can_close) = (0, true);
    while at < text.len() && out.len() - start < MAX_PART_BYTES {
        if out.len() - start + 2 * WIDTH < MAX_PART_BYTES {
            let copied = copy_plain_words(text, at, out);
            last_mask = last_mask.filter(|_| copied == 0);
            at += copied;
        }
        let first_bytes = Vector::at(text, at);
        let (end, is_variable) = word(text, at, first_bytes, &mut quotes_can_close);
        let word = text.get(at..end).unwrap_or_default();
        at = end + 1;
        if word.is_empty() {
            continue;
        }
        let is_hex = || {
            word.len() >= 8
                && word
                    .iter()
                    .all(|&byte| byte.is_ascii_hexdigit() || byte == b'-')
        };
        if is_variable || word[0] == b'\'' || is_hex() {
            let key = if first_bytes.equal(b'=') == 0 && word.len() <= WIDTH {
                &[]
            } else {
                key_of(word)
            };
            match (last_mask, key) {
                (Some(at), []) => out.truncate(at),
                (None, []) => {}
                _ => out.extend_from_slice(key),
            }
            last_mask = Some(out.len());
            out.extend_from_slice(MASK);
            if word.ends_with(b":") {
                out.push(b':');
                last_mask = None;
            }
        } else {
            // A copy of a fixed length needs no call.
            let length = out.len() + word.len().min(MAX_PART_BYTES);
            if word.len() <= WIDTH {
                out.extend_from_slice(&first_bytes.bytes())
            } else {
                out.extend_from_slice(word)
            }
            out.truncate(length);
            last_mask = None;
        }
        out.push(b' ');
    }
    out.truncate(out.len().saturating_sub(1).max(start));
}

/// Copies the whole words within two vectors of `at` that cannot be variable, each with its one space.
/// Returns their length. Most words are such, and a branch for each would cost more than the copy.
#[inline(always)]
fn copy_plain_words(text: &[u8], at: usize, out: &mut Vec<u8>) -> usize {
    let (mut spaces, mut doubtful, mut hex, length) = (0, 0, 0, out.len());
    for offset in [0, WIDTH] {
        let bytes = Vector::at(text, at + offset);
        let unusual = bytes.within(0, 0x1f) | bytes.within(b'"', b'\'') | bytes.within(b'/', b'9');
        let in_hex = bytes.within(b'a', b'f') | bytes.within(b'A', b'F') | bytes.equal(b'-');
        spaces |= u64::from(bytes.equal(b' ')) << offset;
        doubtful |= u64::from(unusual) << offset;
        hex |= u64::from(in_hex) << offset;
        out.extend_from_slice(&bytes.bytes());
    }
    let extra_spaces = spaces & (spaces << 1 | 1);
    doubtful |= eight_in_a_row(hex) | extra_spaces;
    let before_doubt = doubtful.wrapping_sub(1) & !doubtful;
    let copied = (u64::BITS - (spaces & before_doubt).leading_zeros()) as usize;
    out.truncate(length + copied);
    copied
}

/// The end of the word at `at`, and whether it has a digit, a slash or a quote. A quoted string is part of it.
#[inline(always)]
fn word(
    text: &[u8],
    mut at: usize,
    mut bytes: Vector,
    quotes_can_close: &mut bool,
) -> (usize, bool) {
    let mut is_variable = false;
    loop {
        let length = (bytes.within(0, b' ') | bytes.equal(b'"') | 1 << WIDTH).trailing_zeros();
        is_variable |= bytes.within(b'/', b'9').trailing_zeros() < length;
        at += length as usize;
        match text.get(at) {
            None | Some(b' ' | b'\t' | b'\r' | 0) => return (at, is_variable),
            Some(b'"') => {
                let closing = if *quotes_can_close {
                    closing_quote(text, at + 1)
                } else {
                    None
                };
                (at, is_variable, *quotes_can_close) =
                    (closing.unwrap_or(at) + 1, true, closing.is_some());
            }
            Some(..b' ') => at += 1,
            Some(_) => {}
        }
        bytes = Vector::at(text, at);
    }
}

#[inline]
fn closing_quote(text: &[u8], mut at: usize) -> Option<usize> {
    loop {
        let bytes = Vector::at(text, at);
        at += (bytes.equal(b'"') | bytes.equal(b'\\') | 1 << WIDTH).trailing_zeros() as usize;
        match text.get(at)? {
            b'"' => return Some(at),
            b'\\' => at += 2,
            _ => {}
        }
    }
}

/// The `latency=` of `latency=3ms`, which is not variable.
fn key_of(word: &[u8]) -> &[u8] {
    let letters = word
        .iter()
        .take(32)
        .take_while(|byte| byte.is_ascii_alphabetic())
        .count();
    if letters > 0 && word.get(letters) == Some(&b'=') {
        &word[..=letters]
    } else {
        &[]
    }
}

#[cfg(test)]
mod tests {
    use klogwatch_parsers::Format;

    use super::*;

    fn body(text: &str) -> Body<'_> {
        Body {
            format: Format::Klog,
            text: text.as_bytes(),
        }
    }

    #[test]
    fn variable_parts_are_masked() {
        for (text, template) in [
            (
                "dial tcp [fd00::2]:443: i/o timeout",
                "dial tcp <*>: <*> timeout",
            ),
            (
                "evicting a/b, c/d and  latency=3ms",
                "evicting <*> and latency=<*>",
            ),
            (
                r#"node "two words" or 'alder' or deadbeefcafe"#,
                "node <*> or <*> or <*>",
            ),
            (
                r#""Sync failed" pod="a" err="get \"web\": gave up""#,
                "Sync failed: get <*>: gave up",
            ),
            ("an \"open quote stays\nsecond line", "an <*> quote stays"),
            ("", ""),
        ] {
            assert_eq!(Masker::default().template(body(text)), template);
        }
    }

    #[test]
    fn a_word_is_masked_alike_wherever_it_stands() {
        for lead in (0..70).map(|length| "x".repeat(length % 7 + 1) + &" it".repeat(length / 3)) {
            for (word, masked) in [
                ("DeadBeef", "<*>"),
                ("deadbee", "deadbee"),
                ("a-b-c-d-e-f-and", "a-b-c-d-e-f-and"),
                ("'a'  7", "<*>"),
                ("one\ttwo   three", "one two three"),
                ("wordy7 or \"a b\"", "<*> or <*>"),
            ] {
                let template = Masker::default().template(body(&format!("{lead} {word} end")));
                assert_eq!(template, format!("{lead} {masked} end"));
            }
        }
        let long = Masker::default().template(body(&"word ".repeat(200)));
        assert_eq!(long, "word ".repeat(80).trim_end());
    }

    #[test]
    fn ids_stay_what_they_were_released_as() {
        let id = Masker::default().pattern(
            b"sync.go",
            body(r#""Sync failed" err="item 7: gave up" pod="a""#).message_parts(),
        );
        assert_eq!(id.to_string(), "3b4cc09e6cfc5f9d");
    }
}
