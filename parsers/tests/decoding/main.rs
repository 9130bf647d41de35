//! The decoder, through its public interface.

#![cfg(test)]

mod entries;
mod formats;
mod pastes;
mod properties;
mod wrappers;

use klogwatch_parsers::{Decoder, Event, Severity, Stamp};

/// An event that owns its text.
#[derive(Clone, Debug, PartialEq)]
struct Seen {
    line: u64,
    stamp: Option<Stamp>,
    severity: Severity,
    source: Option<String>,
    component: Option<String>,
    host: Option<String>,
    pod: Option<String>,
    pid: Option<u32>,
    bytes: u64,
    format: &'static str,
    message: String,
    err: Option<String>,
    fields: Vec<(String, String)>,
    cut: bool,
}

impl Seen {
    fn of(event: &Event<'_>) -> Self {
        let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
        let message_parts = event.body.message_parts();
        Self {
            line: event.line,
            stamp: event.stamp,
            severity: event.severity,
            source: event.source.map(|source| source.to_string()),
            component: event.component.map(text),
            host: event.host.map(text),
            pod: event.pod.map(text),
            pid: event.pid,
            bytes: event.bytes,
            format: event.body.format.as_str(),
            message: message_parts.message.to_string(),
            err: message_parts.err.map(|err| err.to_string()),
            fields: event
                .body
                .fields()
                .map(|(key, value)| (text(key), value.to_string()))
                .collect(),
            cut: event.cut,
        }
    }

    fn fields(&self) -> Vec<(&str, &str)> {
        self.fields
            .iter()
            .map(|(key, value)| (&**key, &**value))
            .collect()
    }
}

fn decode_reads<'a>(reads: impl IntoIterator<Item = &'a [u8]>) -> Vec<Seen> {
    let (mut decoder, mut seen) = (Decoder::default(), Vec::new());
    let mut keep = |event: &Event<'_>| seen.push(Seen::of(event));
    reads
        .into_iter()
        .for_each(|bytes| decoder.feed(bytes, &mut keep));
    decoder.finish(&mut keep);
    seen
}

fn decode(log: impl AsRef<[u8]>) -> Vec<Seen> {
    decode_reads([log.as_ref()])
}

#[track_caller]
fn only(log: impl AsRef<[u8]>) -> Seen {
    let mut events = decode(log);
    assert_eq!(events.len(), 1, "{events:#?}");
    events.remove(0)
}

const HEADER: &str = "E0307 09:15:02.004211       1 sync.go:52] ";
/// 2026-03-07T09:15:02Z.
const INSTANT: Option<Stamp> = Some(Stamp::Instant(1_772_874_902_000_000));
