//! Reads `journalctl -o export` (systemd.io/JOURNAL_EXPORT_FORMATS), and gives each record as
//! `journalctl -o json` would have.

use std::io::{self, BufRead, Read};

use klogwatch_parsers::Bounded;
use serde_json::{Map, Value};

use super::peek::Peek;
use super::record::OnRecord;
use super::record::Record;
use klogwatch_model::Time;

const TIME: &str = "__REALTIME_TIMESTAMP";
const WANTED: [&str; 6] = [
    TIME,
    "MESSAGE",
    "SYSLOG_IDENTIFIER",
    "_SYSTEMD_UNIT",
    "_HOSTNAME",
    "_PID",
];

/// A record is one field to a line, and ends with an empty line.
pub fn read(text: &mut Peek<'_>, on_record: &mut OnRecord<'_>) -> io::Result<()> {
    let (mut line, mut fields) = (Vec::new(), Map::new());
    let (mut number, mut first_number) = (0, 1);
    while text.line(&mut line)? {
        number += 1;
        line.pop();
        if line.is_empty() {
            if !fields.is_empty()
                && on_record(first_number, record(std::mem::take(&mut fields))).is_break()
            {
                return Ok(());
            }
            first_number = number + 1;
            continue;
        }
        let mut sized = Bounded::default();
        let (name, value) = match memchr::memchr(b'=', &line) {
            Some(equals) => (&line[..equals], &line[equals + 1..]),
            None => {
                number += read_sized(text, &mut sized)?;
                (&line[..], sized.text())
            }
        };
        if let Some(name) = WANTED.into_iter().find(|wanted| wanted.as_bytes() == name) {
            fields
                .entry(name)
                .or_insert_with(|| String::from_utf8_lossy(value).into());
        }
        line.clear();
    }
    if !fields.is_empty() {
        let _ = on_record(first_number, record(fields));
    }
    Ok(())
}

/// A value that may hold any byte follows its name's line: its length, itself and a newline.
/// Returns how many lines that takes.
fn read_sized(text: &mut Peek<'_>, value: &mut Bounded) -> io::Result<u64> {
    let newlines = |bytes: &[u8]| memchr::memchr_iter(b'\n', bytes).count() as u64;
    let mut length = [0; 8];
    text.read_exact(&mut length).map_err(cut_short)?;
    let mut lines = newlines(&length) + 1;
    let mut rest = text.by_ref().take(u64::from_le_bytes(length));
    while let bytes @ [_, ..] = rest.fill_buf()? {
        value.push(bytes);
        lines += newlines(bytes);
        let length = bytes.len();
        rest.consume(length);
    }
    text.read_exact(&mut [0]).map_err(cut_short)?;
    Ok(lines)
}

fn cut_short(error: io::Error) -> io::Error {
    match error.kind() {
        io::ErrorKind::UnexpectedEof => io::Error::other("its last journal record is truncated"),
        _ => error,
    }
}

fn record(fields: Map<String, Value>) -> Option<Record> {
    let micros = fields.get(TIME)?.as_str()?.parse().ok()?;
    Some(Record {
        time: Some(Time::from_micros(micros)),
        // The text carries the time itself.
        is_late: true,
        text: Value::Object(fields).to_string(),
        ..Record::default()
    })
}
