//! Cuts the export of a log store into its records: JSON, CSV, the journal's, or a line each.

use std::io::{self, BufRead};
use std::ops::ControlFlow;

use csv_core::ReadRecordResult;
use klogwatch_parsers::{Bounded, MAX_ENTRY_BYTES};
use serde_json::{Map, Value};

use super::journal_export;
use super::peek::Peek;
use super::record::OnRecord;
use super::record::{self, Record};

const MAX_COLUMNS: usize = 256;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Export {
    /// Its records are the objects that lie within so many others.
    Json(usize),
    /// With its delimiter.
    Csv(u8),
    /// `journalctl -o export`.
    Journal,
    /// `logcli query` and `aws logs tail`.
    Lines,
}

impl Export {
    pub fn of(head: &[u8]) -> Option<Self> {
        // A prompt, or logcli's remarks, may come first.
        let lines = head
            .split(|&byte| byte == b'\n')
            .take(4)
            .map(String::from_utf8_lossy);
        let is_json = lines.clone().any(|line| line.starts_with(['{', '[']));
        let begins = |export: Self| {
            let mut is_record = false;
            let _ = export.read(&mut Peek::new(head), &mut |_, record| {
                is_record = record.is_some();
                ControlFlow::Break(())
            });
            is_record.then_some(export)
        };
        let compact: Vec<_> = head
            .iter()
            .take(256)
            .copied()
            .filter(|byte| !byte.is_ascii_whitespace())
            .collect();
        let has = |text: &[u8]| memchr::memmem::find(&compact, text).is_some();
        if lines.clone().any(|line| record::of_line(&line).is_some()) {
            Some(Self::Lines)
        } else if is_json {
            begins(Self::Json(usize::from(
                has(b"{\"events\":[") || has(b"{\"records\":["),
            )))
        } else {
            record::delimiter_of_header(&lines.clone().next()?).map(Self::Csv)
        }
    }

    pub fn read(self, text: &mut Peek<'_>, on_record: &mut OnRecord<'_>) -> io::Result<()> {
        match self {
            Self::Json(depth) => objects(text, depth, on_record),
            Self::Csv(delimiter) => rows(text, delimiter, on_record),
            Self::Journal => journal_export::read(text, on_record),
            Self::Lines => lines(text, on_record),
        }
    }
}

/// Finds the objects by their braces, so that an array of any size takes the memory of one.
fn objects(text: &mut Peek<'_>, wanted: usize, on_record: &mut OnRecord<'_>) -> io::Result<()> {
    let (mut object, mut line, mut first_line) = (Vec::new(), 1, 1);
    let (mut depth, mut is_quoted, mut is_escaped, mut previous) = (0, false, false, b'\n');
    while let bytes @ [_, ..] = text.fill_buf()? {
        for &byte in bytes {
            // A line was cut short.
            if (previous, byte) == (b'\n', b'{') && wanted == 0 && std::mem::take(&mut depth) > 0 {
                object.clear();
                if on_record(first_line, None).is_break() {
                    return Ok(());
                }
            }
            let was_inside = depth > wanted;
            match byte {
                b'\n' => (line, is_quoted) = (line + 1, false),
                b'"' if !is_escaped => is_quoted = !is_quoted,
                b'{' if !is_quoted => depth += 1,
                b'}' if !is_quoted => depth = depth.saturating_sub(1),
                _ => {}
            }
            (is_escaped, previous) = (byte == b'\\' && !is_escaped, byte);
            if !was_inside {
                first_line = line;
            }
            if (was_inside || depth > wanted) && object.len() < 2 * MAX_ENTRY_BYTES {
                object.push(byte);
            }
            if was_inside && depth <= wanted {
                let value = serde_json::from_str::<Value>(&String::from_utf8_lossy(&object)).ok();
                let record = value
                    .filter(|value| wanted > 0 || record::is_exported(value))
                    .and_then(record::of_value);
                if on_record(first_line, record).is_break() {
                    return Ok(());
                }
                object.clear();
            }
        }
        let length = bytes.len();
        text.consume(length);
    }
    if depth > wanted {
        let _ = on_record(first_line, None);
    }
    Ok(())
}

fn rows(text: &mut Peek<'_>, delimiter: u8, on_record: &mut OnRecord<'_>) -> io::Result<()> {
    let mut reader = csv_core::ReaderBuilder::new().delimiter(delimiter).build();
    let mut header = Vec::new();
    let (mut row, mut ends) = (vec![0; MAX_ENTRY_BYTES], [0; MAX_COLUMNS]);
    let (mut filled, mut columns, mut line) = (0, 0, 1);
    loop {
        let (outcome, read, written, ended) =
            reader.read_record(text.fill_buf()?, &mut row[filled..], &mut ends[columns..]);
        let first_line = line;
        text.consume(read);
        (filled, columns) = (filled + written, columns + ended);
        match outcome {
            ReadRecordResult::InputEmpty => continue,
            ReadRecordResult::End => return Ok(()),
            ReadRecordResult::OutputFull | ReadRecordResult::OutputEndsFull => {
                return Err(io::Error::other(format!(
                    "the row at line {line} does not end"
                )));
            }
            ReadRecordResult::Record => {
                line += 1 + memchr::memchr_iter(b'\n', &row[..filled]).count() as u64
            }
        }
        let starts = std::iter::once(&0).chain(&ends);
        let cells = starts
            .zip(&ends[..columns])
            .map(|(&start, &end)| String::from_utf8_lossy(&row[start..end]).into_owned());
        if header.is_empty() {
            header = cells.collect();
        } else {
            let fields: Map<_, _> = header
                .iter()
                .cloned()
                .zip(cells.map(Value::String))
                .collect();
            if on_record(first_line, record::of_value(fields.into())).is_break() {
                return Ok(());
            }
        }
        (filled, columns) = (0, 0);
    }
}

/// A line that is no record continues the one before.
fn lines(text: &mut Peek<'_>, on_record: &mut OnRecord<'_>) -> io::Result<()> {
    let (mut line, mut number) = (Vec::new(), 0);
    let (mut last, mut message) = (None, Bounded::default());
    let mut hand_over = |last: Option<(u64, Record)>, mut message: Bounded| {
        let Some((number, mut record)) = last else {
            return ControlFlow::Continue(());
        };
        record.text = String::from_utf8_lossy(message.text()).into_owned();
        on_record(number, Some(record))
    };
    while text.line(&mut line)? {
        number += 1;
        if let Some(record) = record::of_line(&String::from_utf8_lossy(&line)) {
            if hand_over(last.take(), std::mem::take(&mut message)).is_break() {
                return Ok(());
            }
            message.push(record.text.as_bytes());
            last = Some((number, record));
        } else {
            message.push(&line);
        }
        line.clear();
    }
    let _ = hand_over(last, message);
    Ok(())
}
