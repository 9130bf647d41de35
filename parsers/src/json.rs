//! The top level of a JSON object, read in place.
//!
//! serde_json refuses what real logs hold (bad UTF-8, Go's `\x1b`, repeated keys) and copies every
//! string with an escape in it. Nested values are only skipped here.

use nom::Parser;
use nom::branch::alt;
use nom::bytes::complete::take_till1;
use nom::character::complete::{char, multispace0};
use nom::sequence::{delimited, separated_pair};

use crate::text::quoted;
use crate::{MAX_DEPTH, Parsed, Text};

/// An object's members, up to its end or its first flaw.
pub(crate) struct Members<'a> {
    rest: Option<&'a [u8]>,
    closed: bool,
}

impl<'a> Members<'a> {
    pub(crate) fn of(object: &'a [u8]) -> Self {
        Self { rest: object.strip_prefix(b"{"), closed: false }
    }

    /// Whether the members read so far ended with the closing brace.
    pub(crate) fn is_closed(&self) -> bool {
        self.closed
    }
}

impl<'a> Iterator for Members<'a> {
    type Item = (&'a [u8], Text<'a>);

    #[inline]
    fn next(&mut self) -> Option<Self::Item> {
        let colon = delimited(multispace0, char(':'), multispace0);
        let (rest, (key, value)) =
            separated_pair(quoted, colon, value).parse(self.rest.take()?.trim_ascii_start()).ok()?;
        match rest.trim_ascii_start() {
            [b',', rest @ ..] => self.rest = Some(rest),
            [b'}', ..] => self.closed = true,
            _ => return None,
        }
        Some((key.raw(), value))
    }
}

#[inline]
fn value(input: &[u8]) -> Parsed<'_, Text<'_>> {
    let scalar = take_till1(|byte| matches!(byte, b',' | b'}' | b' ' | b'"' | b'{' | b'['));
    alt((quoted, scalar.map(Text::json), bracketed.map(Text::json))).parse(input)
}

/// From an opening bracket to its partner, over any strings in between.
pub(crate) fn bracketed(input: &[u8]) -> Parsed<'_, &[u8]> {
    let mut rest = input;
    let mut depth = 0;
    loop {
        rest = match rest {
            [b'{' | b'[', rest @ ..] if depth < MAX_DEPTH => {
                depth += 1;
                rest
            }
            [] | [b'{' | b'[', ..] => return Err(nom::Err::Error(())),
            _ if depth == 0 => return Err(nom::Err::Error(())),
            [b'}' | b']', rest @ ..] if depth == 1 => return Ok((rest, &input[..input.len() - rest.len()])),
            [b'}' | b']', rest @ ..] => {
                depth -= 1;
                rest
            }
            [b'"', ..] => quoted(rest)?.0,
            [_, rest @ ..] => rest,
        };
    }
}
