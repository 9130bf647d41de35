//! klog and glog: `E0307 09:15:02.004211       1 leases.go:88] renewal failed`.

use memchr::{memchr, memchr_iter};
use nom::Parser;
use nom::branch::alt;
use nom::character::complete::{char, digit1, space1};
use nom::combinator::success;
use nom::sequence::terminated;

use super::{Line, MAX_PREFIX_BYTES};
use crate::message_parts::may_hold_err;
use crate::pairs::{self, Pairs};
use crate::search::{first_of, fits_columns};
use crate::stamp::{after, date_time, digits, time_of_day};
use crate::text::quoted;
use crate::{Format, MessageParts, Parsed, Severity, Source, Stamp, Text};

#[inline(always)]
pub(crate) fn line(input: &[u8]) -> Option<Line<'_>> {
    let (letter, rest) = input.split_first()?;
    let severity = match letter {
        b'I' => Severity::Info,
        b'W' => Severity::Warning,
        b'E' => Severity::Error,
        b'F' => Severity::Fatal,
        _ => return None,
    };
    let (rest, stamp) = aligned_stamp_and_pid(rest).or_else(|| stamp_and_pid(rest).ok())?;
    let (source, text) = source_and_text(rest)?;
    Some(Line {
        stamp: Some(stamp),
        source: Some(source),
        ..Line::new(Format::Klog, severity, text)
    })
}

/// `0307 09:15:02.004211       1 `. C++ glog puts the year first, and a paste loses the padding.
fn stamp_and_pid(input: &[u8]) -> Parsed<'_, Stamp> {
    let date = alt((
        (digits::<4>.map(Some), digits::<2>, digits::<2>),
        (success(None), digits::<2>, digits::<2>),
    ));
    terminated((date, char(' '), time_of_day), (space1, digit1, space1))
        .map_opt(|((year, month, day), _, micros)| Stamp::local(year, month, day, micros))
        .parse(input)
}

/// The same, exactly as klog writes it. Nearly every line is, and fixed columns take few branches.
#[inline(always)]
fn aligned_stamp_and_pid(input: &[u8]) -> Option<(&[u8], Stamp)> {
    const LOWEST: &[u8; 32] = b"0000 00:00:00.000000       0 !\0\0";
    const HIGHEST: &[u8; 32] = b"1939 29:59:59.999999 9999999 \xff\xff\xff";
    const LENGTH: usize = 29;
    let columns = input
        .first_chunk()
        .filter(|columns| fits_columns(columns, LOWEST, HIGHEST))?;
    let [month, _, day, ..] = two_digit_numbers(columns.first_chunk()?);
    let [hour, _, _, minute, _, _, second, _] = two_digit_numbers(columns[5..].first_chunk()?);
    let [coarse, _, middle, _, fine, ..] = two_digit_numbers(columns[14..].first_chunk()?);
    let micros =
        ((hour * 60 + minute) * 60 + second) * 1_000_000 + coarse * 10_000 + middle * 100 + fine;
    Some((
        &input[LENGTH..],
        Stamp::local(None, month as i16, day as i16, micros).filter(|_| hour < 24)?,
    ))
}

/// The two-digit number that starts in each column, for all at once.
#[inline(always)]
fn two_digit_numbers(columns: &[u8; 8]) -> [i64; 8] {
    let digits = u64::from_le_bytes(*columns) & u64::from_le_bytes([0xf; 8]);
    let numbers = digits * 10 + (digits >> 8);
    std::array::from_fn(|at| (numbers >> (8 * at) & 0xff).cast_signed())
}

/// `leases.go:88] renewal failed`.
#[inline(always)]
fn source_and_text(input: &[u8]) -> Option<(Source<'_>, &[u8])> {
    let header = &input[..input.len().min(MAX_PREFIX_BYTES)];
    let mut file = 0;
    let bracket = loop {
        let found = file + first_of(*b"]/", &header[file..])?;
        if header[found] == b']' {
            break found;
        }
        file = found + 1;
    };
    let text = &input[bracket + 1..];
    Some((
        Source::in_no_folder(&input[file..bracket])?,
        text.strip_prefix(b" ").unwrap_or(text),
    ))
}

/// A header behind anything that grep, stern or a person put in front of it.
pub(super) fn behind_prefix(input: &[u8]) -> Option<Line<'_>> {
    (0..input.len().min(MAX_PREFIX_BYTES + 1)).find_map(|at| line(&input[at..]))
}

/// What is left when a paste loses the start of the header, or all of it but the source.
pub(super) fn without_header(input: &[u8]) -> Option<Line<'_>> {
    let (source, text) =
        memchr_iter(b']', &input[..input.len().min(MAX_PREFIX_BYTES)]).find_map(|bracket| {
            let word = input[..bracket]
                .iter()
                .rposition(u8::is_ascii_whitespace)
                .map_or(0, |space| space + 1);
            source_and_text(&input[word..]).filter(|(source, _)| source.file.ends_with(b".go"))
        })?;
    Some(Line {
        source: Some(source),
        ..Line::new(Format::Klog, Severity::Unknown, text)
    })
}

/// The first line of a file that klog wrote itself. It is the only place where klog gives the year.
pub(super) fn banner(input: &[u8]) -> Option<Line<'_>> {
    let (_, stamp) = date_time(input.strip_prefix(b"Log file created at: ")?).ok()?;
    Some(Line {
        stamp: Some(stamp),
        ..Line::new(Format::Plain, Severity::Unknown, input)
    })
}

/// `"message" key=value…`. Unstructured text can start with a quote too.
#[inline]
fn structured(text: &[u8]) -> Option<(Text<'_>, &[u8])> {
    let (pairs, message) = quoted(text).ok()?;
    (pairs.is_empty() || after(b' ', pairs).and_then(pairs::key).is_ok())
        .then_some((message, pairs))
}

/// The pairs of klogr's old form: `logger "msg"="message" "key"="value"…`.
fn klogr(text: &[u8]) -> Option<&[u8]> {
    let pairs = if text.starts_with(b"\"") {
        text
    } else {
        text[memchr(b' ', text)?..].trim_ascii_start()
    };
    (pairs.starts_with(b"\"msg\"=") || pairs.starts_with(b"\"level\"=")).then_some(pairs)
}

#[inline]
pub(crate) fn message_parts(text: &[u8]) -> MessageParts<'_> {
    match structured(text) {
        Some((message, pairs)) if !may_hold_err(text, text.len() - pairs.len()) => {
            MessageParts { message, err: None }
        }
        Some((message, pairs)) => MessageParts::with_fields(message, Pairs(pairs)),
        None => klogr(text).map_or(MessageParts::plain(text), |pairs| {
            MessageParts::from_fields(text, Pairs(pairs))
        }),
    }
}

pub(crate) fn fields(text: &[u8]) -> Pairs<'_> {
    Pairs(
        structured(text)
            .map(|(_, pairs)| pairs)
            .or_else(|| klogr(text))
            .unwrap_or_default(),
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn fixed_columns_give_what_the_general_parser_gives() {
        for pid in ["      1", "   4711", "4194304"] {
            for time in [
                "0101 00:00:00.000000",
                "0307 09:15:02.004211",
                "1231 23:59:59.999999",
                "1300 00:00:00.000000",
                "0101 24:00:00.000000",
            ] {
                let header = format!("{time} {pid} a.go:1] m");
                assert_eq!(
                    aligned_stamp_and_pid(header.as_bytes()),
                    stamp_and_pid(header.as_bytes()).ok(),
                    "{header}"
                );
            }
        }
    }
}
