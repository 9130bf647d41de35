//! Reads the version and the flags that a program logs as it starts.

use std::sync::Arc;

use klogwatch_parsers::Format;
use memchr::memmem;

use super::{Line, redact, redact_logged_setting};
use crate::catalogue::Catalogue;
use klogwatch_model::Mark;

const MAX_NAME_BYTES: usize = 80;
const MAX_VALUE_CHARS: usize = 300;
/// What differs from one start to the next, or is about the build or the machine, is no change.
const VOLATILE: [&str; 16] = [
    "initial-cluster",
    "initial-cluster-state",
    "initial-cluster-token",
    "member-initialized",
    "git-sha",
    "go-version",
    "etcd-version",
    "max-cpu-set",
    "max-cpu-available",
    "local-address",
    "pid",
    "level",
    "ts",
    "caller",
    "msg",
    "logger",
];

/// Settings from one line.
#[derive(Debug, PartialEq, Eq)]
pub struct LoggedSettings {
    /// They are compared only with earlier ones of the same group.
    pub group: Arc<str>,
    /// Redacted.
    pub values: Vec<(Arc<str>, Arc<str>)>,
    /// The group has no others, so one that is missing has been taken out.
    pub is_whole: bool,
}

/// `is_starting`: the run has just begun, so the line is worth a closer look.
#[inline]
pub fn stated(
    line: Line<'_>,
    is_starting: bool,
    catalogue: &Catalogue,
) -> Option<Vec<LoggedSettings>> {
    may_state(line, is_starting).then(|| read(line, catalogue))
}

/// Whether `stated` gives anything.
#[inline(always)]
pub fn may_state(line: Line<'_>, is_starting: bool) -> bool {
    // These two are too short for the catalogue's index.
    const OPENINGS: [&[u8]; 2] = [b"FLAG: --", b"\"Starting\" version="];
    let body = line.body();
    let is_json_start = || {
        is_starting
            && body.format == Format::Json
            && memmem::find(body.text, b"\"FLAG: --").is_some()
    };
    let has_signs = matches!(line.record.verdict.mark, Some(Mark::Start | Mark::Settings))
        || OPENINGS
            .iter()
            .any(|opening| body.text.starts_with(opening))
        || is_json_start();
    has_signs && !line.record.verdict.witness
}

#[cold]
fn read(line: Line<'_>, catalogue: &Catalogue) -> Vec<LoggedSettings> {
    let body = line.body();
    let message = body.message_parts().message.to_string();
    let part = |values| LoggedSettings {
        group: "".into(),
        values,
        is_whole: false,
    };
    if let Some((flag, value)) = message
        .strip_prefix("FLAG: ")
        .and_then(|rest| rest.trim_end().split_once('='))
    {
        return vec![part(
            setting(flag, value.trim_matches(['"', '[', ']']))
                .into_iter()
                .collect(),
        )];
    }
    let version = catalogue.capture("version", &line.readable());
    let mut stated: Vec<_> = version
        .map(|version| part(vec![("version".into(), version.into())]))
        .into_iter()
        .collect();
    if let Some((program, flags)) = message
        .strip_prefix("Running ")
        .and_then(|rest| rest.split_once(" --"))
    {
        // k3s and RKE2, for each component that they run.
        stated.push(command_line(
            program,
            format!("--{flags}").split_whitespace(),
        ));
    } else if let Some((_, list)) = body.fields().find(|(key, _)| *key == b"args") {
        let arguments: Vec<String> = serde_json::from_slice(list.raw()).unwrap_or_default();
        stated.push(command_line("args", arguments.iter().map(String::as_str)));
    } else if message == "starting an etcd server" {
        let flag = |(key, value): (&[u8], _)| {
            let value = format!("{value}").replace(['[', ']', '"'], "");
            setting(&format!("--{}", String::from_utf8_lossy(key)), &value)
        };
        stated.push(LoggedSettings {
            group: "etcd".into(),
            values: body.fields().filter_map(flag).collect(),
            is_whole: false,
        });
    }
    stated
}

fn command_line<'a>(group: &str, arguments: impl Iterator<Item = &'a str>) -> LoggedSettings {
    let mut flags: Vec<(&str, String)> = Vec::new();
    for argument in arguments {
        let (flag, value) = match argument.split_once('=') {
            _ if !argument.starts_with('-') => (flags.last().map(|&(flag, _)| flag), argument),
            Some((flag, value)) => (Some(flag), value),
            None => (Some(argument), ""),
        };
        // A flag can be given twice, and its value can be the next argument.
        match flags.iter_mut().find(|(known, _)| Some(*known) == flag) {
            Some((_, known)) if known.is_empty() => value.clone_into(known),
            Some((_, known)) => *known = format!("{known} {value}"),
            None => flags.extend(flag.map(|flag| (flag, value.to_owned()))),
        }
    }
    let values = flags
        .iter()
        .filter_map(|(flag, value)| setting(flag, value))
        .collect();
    LoggedSettings {
        group: redact(group.as_bytes()).into(),
        values,
        is_whole: true,
    }
}

fn setting(flag: &str, value: &str) -> Option<(Arc<str>, Arc<str>)> {
    let is_name = flag.len() <= MAX_NAME_BYTES
        && flag.bytes().all(|byte| {
            byte.is_ascii_lowercase() || byte.is_ascii_digit() || b"-_".contains(&byte)
        });
    if VOLATILE.contains(&flag.trim_start_matches('-')) || !is_name {
        return None;
    }
    // Most flags are one of these, and a start logs hundreds.
    if matches!(value, "" | "true" | "false" | "0") {
        return Some((flag.into(), value.into()));
    }
    // Go prints maps and sets in any order.
    let mut items: Vec<_> = value.split(',').collect();
    if items.iter().all(|item| item.contains('=')) && !value.contains('@') {
        items.sort_unstable();
    }
    let shown = redact_logged_setting(flag, &items.join(","));
    let shown: String = shown.chars().take(MAX_VALUE_CHARS).collect();
    Some((flag.into(), shown.into()))
}
