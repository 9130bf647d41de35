//! Remembers how the info lines of each log statement begin.
//!
//! A structured statement starts alike every time: `"Pod updated" logger="taint" pod="`. Once that
//! *opening* is known to hold no phrase, a line that starts with it has its pattern, and only the rest
//! needs a search. An opening ends in a quote, which is in nothing that the phrase index looks for.

use klogwatch_parsers::{Body, Format, MessageParts};
use memchr::memrchr;

use super::Line;
use klogwatch_model::Hash;

const SLOT_BITS: u32 = 10;
const MAX_OPENING_BYTES: usize = 256;

#[derive(Clone, Debug, Default)]
struct Opening {
    /// From the source file's name on, so that one comparison does. Empty in a slot that has not been used.
    bytes: Vec<u8>,
    /// How many of those are the entry's text.
    length: usize,
    pattern: Hash,
}

#[derive(Debug)]
pub struct Openings(Vec<Opening>);

impl Openings {
    pub fn new() -> Self {
        Self(vec![Opening::default(); 1 << SLOT_BITS])
    }

    /// The length of the line's opening and its pattern, if that is known and no `err` follows.
    #[inline]
    pub fn find(&self, line: Line<'_>) -> Option<(usize, Hash)> {
        let opening = &self.0[slot(line)?];
        let (length, source_and_text) = (opening.length, line.source_and_text());
        let is_known = length > 0
            && source_and_text.len() + length == line.body().text.len() + opening.bytes.len()
            && source_and_text.starts_with(&opening.bytes);
        (is_known && !line.body().may_have_err_from(length)).then_some((length, opening.pattern))
    }

    /// Takes a line that holds no phrase. An opening shrinks to what its statement's lines share.
    pub fn learn(&mut self, line: Line<'_>, message_parts: MessageParts<'_>, pattern: Hash) {
        let Some(opening) = slot(line).map(|slot| &mut self.0[slot]) else {
            return;
        };
        if message_parts.message.is_verbatim() || message_parts.err.is_some() {
            return;
        }
        let within = |length: usize| {
            let text = &line.body().text[..memrchr(b'"', &line.body().text[..length])? + 1];
            let opening = Body {
                text,
                ..line.body()
            };
            // Only a whole first key makes the message the same, whatever comes after.
            let has_key = text.len() > message_parts.message.raw().len() + 2
                && opening.message_parts() == message_parts;
            (has_key && !opening.may_have_err_from(0)).then_some(text)
        };
        let known = &opening.bytes[opening.bytes.len() - opening.length..];
        let shared = line
            .body()
            .text
            .iter()
            .zip(known)
            .take_while(|(new, old)| new == old)
            .count();
        if let Some(text) =
            within(shared).or_else(|| within(line.body().text.len().min(MAX_OPENING_BYTES)))
        {
            let whole = line.source_and_text();
            whole[..whole.len() - line.body().text.len() + text.len()]
                .clone_into(&mut opening.bytes);
            (opening.length, opening.pattern) = (text.len(), pattern);
        }
    }
}

#[inline]
fn slot(line: Line<'_>) -> Option<usize> {
    let start = line
        .body()
        .text
        .first_chunk()
        .filter(|start| start[0] == b'"' && line.body().format == Format::Klog)?;
    let key = Hash(u64::from_le_bytes(*start))
        .mix(line.source_line().unwrap_or(0).into())
        .mix(line.file().len() as u64);
    Some((key.0 >> (64 - SLOT_BITS)) as usize)
}
