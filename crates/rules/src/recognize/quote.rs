//! Makes a line fit to be kept and shown: no secrets, no stack, and no longer than a limit.

use std::sync::Arc;

use klogwatch_parsers::{Body, Format, Text};

use super::redact;
use super::wording::readable;

/// For the lines that a report shows in full.
pub const QUOTE_BYTES: usize = 2000;
/// For those of which thousands are kept.
pub const SAMPLE_BYTES: usize = 1024;
const CUT: &str = " […] ";
/// Fields that say where and when a line was logged, and not what happened.
const BOOKKEEPING: [&[u8]; 13] = [
    b"level",
    b"ts",
    b"time",
    b"caller",
    b"logger",
    b"msg",
    b"err",
    b"error",
    b"reflector",
    b"stream",
    b"v",
    b"component",
    b"podUID",
];
/// Fields that hold what a program that was run has said, or the reason itself. They are never left out.
const REASONS: [&[u8]; 5] = [b"stderr", b"output", b"out", b"reason", b"cause"];
const MAX_FIELD_BYTES: usize = 120;
const MAX_FIELDS_BYTES: usize = 240;

/// Go's errors end with their reason, so it is the middle that is cut.
pub fn quoted_text(logged: &[u8], limit: usize) -> Arc<str> {
    let redacted = redact(logged);
    let text = without_stack(&redacted).trim_end();
    if text.len() <= limit {
        return text.into();
    }
    let (head, tail) = (limit / 2 - CUT.len(), limit / 2);
    [
        &text[..text.floor_char_boundary(head)],
        CUT,
        &text[text.ceil_char_boundary(text.len() - tail)..],
    ]
    .concat()
    .into()
}

/// `felix/ipsets.go:656`.
pub fn quoted_source(path: &[u8], line: Option<u32>) -> Option<Arc<str>> {
    line.map(|line| format!("{}:{line}", redact(path)).into())
}

fn without_stack(text: &str) -> &str {
    const FIELDS: [&str; 2] = [",\"stacktrace\":", " stacktrace="];
    const LINES: [&str; 4] = ["\ngoroutine ", "\n[signal ", "\nruntime stack:", "\nPC=0x"];
    // `contains` is far quicker than `find`, and most texts have no stack.
    if !text.contains('\n') && !text.contains("stacktrace") {
        return text;
    }
    let end = FIELDS
        .iter()
        .chain(&LINES)
        .filter_map(|start| text.find(start))
        .chain(end_of_first_paragraph(text))
        .min();
    let text = &text[..end.unwrap_or(text.len())];
    // zap's console form has bare frames: a function, and its file on the next line.
    let is_file = |&(at, _): &(usize, &str)| {
        text[at + 2..]
            .lines()
            .next()
            .is_some_and(|line| line.contains(".go:") && !line.contains(": "))
    };
    let first_file = text.match_indices("\n\t").find(is_file);
    first_file.map_or(text, |(at, _)| {
        &text[..text[..at].rfind('\n').unwrap_or(at)]
    })
}

/// What follows an empty line is a dump or a usage text, unless a colon has announced it.
fn end_of_first_paragraph(text: &str) -> Option<usize> {
    let mut ends = text.match_indices("\n\n").map(|(at, _)| at);
    ends.find(|&at| !text[..at].trim_end().ends_with(':'))
}

fn body_of(quoted: &str) -> Body<'_> {
    let format = match quoted.as_bytes() {
        [b'{', ..] => Format::Json,
        [b'"', ..] => Format::Klog,
        _ if ["time=", "ts=", "level="]
            .iter()
            .any(|key| quoted.starts_with(key)) =>
        {
            Format::Logfmt
        }
        _ => Format::Plain,
    };
    Body {
        format,
        text: quoted.as_bytes(),
    }
}

/// A quoted text as the catalogue's captures expect it.
pub fn readable_text(quoted: &str) -> String {
    let mut text = Vec::new();
    readable(body_of(quoted), &mut text);
    String::from_utf8_lossy(&text).into_owned()
}

/// A quoted text for a person: `message: error key=value`, with no escapes.
pub fn message_of(quoted: &str) -> String {
    // The stack was the last member.
    let closed = if quoted.starts_with('{') && !quoted.ends_with('}') {
        format!("{quoted}}}")
    } else {
        quoted.to_owned()
    };
    let body = body_of(&closed);
    let plain = |text: Text<'_>| {
        let mut unescaped = Vec::new();
        readable(
            Body {
                format: Format::Plain,
                text: text.decode(&mut Vec::new()),
            },
            &mut unescaped,
        );
        // An escape can have hidden a secret.
        redact(unescaped.trim_ascii())
    };
    let message_parts = body.message_parts();
    if quoted.contains(CUT)
        || message_parts.message.raw().is_empty()
        || message_parts.message.raw() == body.text
    {
        return readable_text(quoted);
    }
    let mut message = plain(message_parts.message);
    if let Some(err) = message_parts.err {
        message = format!("{}: {}", message.trim_end_matches(':'), plain(err));
    }
    let fields = body
        .fields()
        .filter(|(key, value)| !BOOKKEEPING.contains(key) && !value.raw().is_empty());
    let mut room = MAX_FIELDS_BYTES;
    for (key, value) in fields {
        let field = format!(" {}={}", String::from_utf8_lossy(key), plain(value));
        if REASONS.contains(&key) {
            message.push_str(&field);
            continue;
        }
        // With no error, a long field may be all that the line has to say.
        if field.len() <= room.min(MAX_FIELD_BYTES) || (message_parts.err.is_none() && room > 0) {
            room = room.saturating_sub(field.len());
            message.push_str(&field);
        }
    }
    message
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_error_keeps_its_reason_and_shows_the_cut() {
        let quoted = quoted_text(
            format!("sync failed: {}: the reason", "é".repeat(5000)).as_bytes(),
            100,
        );
        assert!(
            quoted.starts_with("sync failed: é")
                && quoted.ends_with("é: the reason")
                && quoted.contains("[…]")
        );
        assert!(quoted.len() <= 100);
        assert_eq!(quoted_text(quoted.as_bytes(), 100), quoted);
    }

    #[test]
    fn stacks_are_left_out() {
        for (logged, wanted) in [
            (
                "panic: no\n\ngoroutine 1 [running]:\nmain.main()\n\t/a.go:1 +0x1",
                "panic: no",
            ),
            (
                "failed\nmain.run\n\t/src/a.go:31\nmain.main\n\t/src/a.go:9",
                "failed",
            ),
            (
                r#"{"msg":"failed","error":"no","stacktrace":"main.run"}"#,
                r#"{"msg":"failed","error":"no""#,
            ),
            (
                "\"Failed\" err=<\n\ta.go:1: one\n\ttwo\n >",
                "\"Failed\" err=<\n\ta.go:1: one\n\ttwo\n >",
            ),
        ] {
            assert_eq!(&*quoted_text(logged.as_bytes(), QUOTE_BYTES), wanted);
        }
    }

    #[test]
    fn a_reason_is_kept_in_a_long_field_and_after_an_empty_line() {
        let reason = "Kernel and userspace disagree. ".repeat(8);
        let quoted = format!(r#""Restore failed" err="exit status 1" stderr="{reason}""#);
        assert!(message_of(&quoted).ends_with(reason.trim_end()));

        let quoted = quoted_text(b"2 errors occurred:\n\n* no pool\n\nUsage:", QUOTE_BYTES);
        assert_eq!(&*quoted, "2 errors occurred:\n\n* no pool");
    }

    #[test]
    fn every_format_reads_alike() {
        for quoted in [
            r#""Sync failed" err="open \"a\": no" logger="gc" pod="shop/web""#,
            r#"{"level":"fatal","ts":"2026-03-07T09:15:02Z","msg":"Sync failed","pod":"shop/web","error":"open \"a\": no""#,
            r#"time="2026-03-07T09:15:02Z" level=error msg="Sync failed" error="open \"a\": no" pod=shop/web"#,
            r#"Sync failed: open "a": no pod=shop/web"#,
        ] {
            assert_eq!(
                message_of(quoted),
                r#"Sync failed: open "a": no pod=shop/web"#
            );
        }
    }
}
