//! klog and glog: `E0307 09:15:02.004211       1 leases.go:88] renewal failed`.

use std::sync::LazyLock;

use memchr::memmem::Finder;
use memchr::{memchr, memchr_iter};
use nom::Parser;
use nom::character::complete::digit1;

use super::{Line, MAX_PREFIX_BYTES};
use crate::pairs::{self, Pairs, starts_with_key};
use crate::stamp::{after, date_time, digits, time_of_day};
use crate::text::quoted;
use crate::{Format, Gist, Parsed, Severity, Source, Stamp, Text, without_indent};

#[inline]
pub(crate) fn line(input: &[u8]) -> Option<Line<'_>> {
    let (letter, rest) = input.split_first()?;
    let severity = match letter {
        b'I' => Severity::Info,
        b'W' => Severity::Warning,
        b'E' => Severity::Error,
        b'F' => Severity::Fatal,
        _ => return None,
    };
    let (rest, stamp) = stamp(rest).ok()?;
    let (rest, _pid) = digit1::<_, ()>(without_indent(after(b' ', rest).ok()?)).ok()?;
    let rest = without_indent(after(b' ', rest).ok()?);
    let (source, text) = source_and_text(rest)?;
    Some(Line { stamp: Some(stamp), source: Some(source), ..Line::new(Format::Klog, severity, text) })
}

/// `0307 09:15:02.004211`. C++ glog puts the year first.
#[inline]
fn stamp(input: &[u8]) -> Parsed<'_, Stamp> {
    let (input, year) = match input.get(4) {
        Some(b' ') => (input, None),
        _ => digits::<4>.map(Some).parse(input)?,
    };
    let (input, month) = digits::<2>(input)?;
    let (input, day) = digits::<2>(input)?;
    let (input, micros) = time_of_day(after(b' ', input)?)?;
    Ok((input, Stamp::local(year, month, day, micros).ok_or(nom::Err::Error(()))?))
}

/// `leases.go:88] renewal failed`.
#[inline]
fn source_and_text(input: &[u8]) -> Option<(Source<'_>, &[u8])> {
    let bracket = memchr(b']', &input[..input.len().min(MAX_PREFIX_BYTES)])?;
    let text = &input[bracket + 1..];
    Some((Source::parse(&input[..bracket])?, text.strip_prefix(b" ").unwrap_or(text)))
}

/// A header behind anything that grep, stern or a person put in front of it.
pub(super) fn behind_prefix(input: &[u8]) -> Option<Line<'_>> {
    (0..input.len().min(MAX_PREFIX_BYTES + 1)).find_map(|at| line(&input[at..]))
}

/// What is left when a paste loses the start of the header, or all of it but the source.
pub(super) fn without_header(input: &[u8]) -> Option<Line<'_>> {
    let (source, text) =
        memchr_iter(b']', &input[..input.len().min(MAX_PREFIX_BYTES)]).find_map(|bracket| {
            let word =
                input[..bracket].iter().rposition(u8::is_ascii_whitespace).map_or(0, |space| space + 1);
            source_and_text(&input[word..]).filter(|(source, _)| source.file.ends_with(b".go"))
        })?;
    Some(Line { source: Some(source), ..Line::new(Format::Klog, Severity::Unknown, text) })
}

/// The first line of a file that klog wrote itself. It is the only place where klog gives the year.
pub(super) fn banner(input: &[u8]) -> Option<Line<'_>> {
    let (_, stamp) = date_time(input.strip_prefix(b"Log file created at: ")?).ok()?;
    Some(Line { stamp: Some(stamp), ..Line::new(Format::Plain, Severity::Unknown, input) })
}

/// `"message" key=value…`. Unstructured text can start with a quote too.
#[inline]
fn structured(text: &[u8]) -> Option<(Text<'_>, &[u8])> {
    let (pairs, message) = quoted(text).ok()?;
    (pairs.is_empty()
        || after(b' ', pairs).is_ok_and(|pairs| starts_with_key(pairs) || pairs::key(pairs).is_ok()))
    .then_some((message, pairs))
}

/// The pairs of klogr's old form: `logger "msg"="message" "key"="value"…`.
fn klogr(text: &[u8]) -> Option<&[u8]> {
    let pairs = if text.starts_with(b"\"") { text } else { text[memchr(b' ', text)?..].trim_ascii_start() };
    (pairs.starts_with(b"\"msg\"=") || pairs.starts_with(b"\"level\"=")).then_some(pairs)
}

#[inline]
pub(crate) fn gist(text: &[u8]) -> Gist<'_> {
    static ERR: LazyLock<Finder<'static>> = LazyLock::new(|| Finder::new(b" err"));
    match structured(text) {
        // Most entries have no `err`, and one search is much cheaper than reading their pairs.
        Some((message, pairs)) if ERR.find(pairs).is_none() => Gist { message, err: None },
        Some((message, pairs)) => Gist::with_fields(message, Pairs(pairs)),
        None => klogr(text).map_or(Gist::plain(text), |pairs| Gist::from_fields(text, Pairs(pairs))),
    }
}

pub(crate) fn fields(text: &[u8]) -> Pairs<'_> {
    Pairs(structured(text).map(|(_, pairs)| pairs).or_else(|| klogr(text)).unwrap_or_default())
}
