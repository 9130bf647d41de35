//! Logs to measure with, made from the recordings in tests/recordings and the made-up lines of busy_node.log.

use std::fs::File;
use std::io::{self, Write};
use std::path::Path;

use flate2::read::MultiGzDecoder;
use klogwatch_parsers::{Decoder, Event, Format, Severity};
use serde_json::{Value, json};

const HEX: &[u8] = b"0123456789abcdef";

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Mix {
    /// A busy, healthy cluster at `--v=4`.
    Verbose,
    /// Only the warnings and errors of the outages.
    Storm,
    /// The same, each about a pod of its own, with a name and a UID as Kubernetes makes them.
    Varied,
    /// The same, in turn with a busy kubelet's long lines. Each message has a word that no other has, so
    /// nothing can be remembered and every pattern is new.
    Unique,
}

impl Mix {
    pub const ALL: [Self; 4] = [Self::Verbose, Self::Storm, Self::Varied, Self::Unique];
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Form {
    Klog,
    Cri,
    Json,
}

pub struct Workload {
    pub text: Vec<u8>,
    pub lines: u64,
    pub errors: u64,
}

struct Entry {
    severity: Severity,
    source: String,
    text: String,
    /// The members that Kubernetes would write after `caller`.
    json: String,
}

fn entries(mix: Mix) -> io::Result<Vec<Entry>> {
    let recordings = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/recordings");
    let folders = if mix == Mix::Verbose { "verbose" } else { "*" };
    let mut entries = Vec::new();
    for path in glob::glob(&format!("{}/{folders}/kube-*.log.gz", recordings.display()))
        .map_err(io::Error::other)?
        .flatten()
    {
        let log = io::read_to_string(MultiGzDecoder::new(File::open(path)?))?;
        entries.extend(entries_of(&log, mix));
    }
    if mix == Mix::Unique {
        let mut chance = fastrand::Rng::with_seed(2);
        let templates = include_str!("busy_node.log").split_inclusive('\n').cycle();
        let made_up = templates.take(2 * entries.len());
        let log: String = made_up.map(|line| filled(line, &mut chance)).collect();
        entries.extend(entries_of(&log, mix));
        chance.shuffle(&mut entries);
    }
    Ok(entries)
}

fn entries_of(log: &str, mix: Mix) -> Vec<Entry> {
    let mut entries = Vec::new();
    Decoder::default().feed(log.as_bytes(), &mut |event| {
        let is_one_line = event.body.format == Format::Klog && !event.body.text.contains(&b'\n');
        let is_trouble = matches!(event.severity, Severity::Warning | Severity::Error);
        if is_one_line && (mix == Mix::Verbose || is_trouble) {
            entries.extend(Entry::of(event));
        }
    });
    entries
}

impl Entry {
    fn of(event: &Event<'_>) -> Option<Self> {
        let verbosity = if event.severity == Severity::Error {
            ""
        } else {
            r#","v":0"#
        };
        let mut json = format!(
            r#""msg":{}{verbosity}"#,
            json!(event.body.message_parts().message.to_string())
        );
        for (key, value) in event.body.fields() {
            json += &format!(
                ",{}:{}",
                Value::from(String::from_utf8_lossy(key)),
                json!(value.to_string())
            );
        }
        let text = String::from_utf8_lossy(event.body.text).into_owned();
        Some(Self {
            severity: event.severity,
            source: event.source?.to_string(),
            text,
            json,
        })
    }
}

fn draw(letters: &[u8], length: usize, chance: &mut fastrand::Rng) -> String {
    (0..length)
        .map(|_| char::from(letters[chance.usize(..letters.len())]))
        .collect()
}

fn pod_name(chance: &mut fastrand::Rng) -> String {
    let suffix = draw(b"bcdfghjklmnpqrstvwxz2456789", 5, chance);
    format!("web-7d9c6b5f4d-{suffix}")
}

fn uid(chance: &mut fastrand::Rng) -> String {
    [8, 4, 4, 4, 12]
        .map(|length| draw(HEX, length, chance))
        .join("-")
}

/// A line of busy_node.log, about a pod of its own.
fn filled(template: &str, chance: &mut fastrand::Rng) -> String {
    template
        .replace("$POD", &pod_name(chance))
        .replace("$UID", &uid(chance))
        .replace("$CONTAINER", &draw(HEX, 64, chance))
}

fn new_fields(mix: Mix, chance: &mut fastrand::Rng) -> Vec<(&'static str, String)> {
    if mix != Mix::Varied {
        return Vec::new();
    }
    let pod = format!("shop/{}", pod_name(chance));
    vec![("pod", pod), ("podUID", uid(chance))]
}

/// Where the message begins in an entry's text.
fn message_start(text: &[u8], form: Form) -> usize {
    if form == Form::Json {
        r#""msg":""#.len()
    } else {
        usize::from(text.starts_with(b"\""))
    }
}

/// Lines, 100,000 a second up to now, with fresh last digits in every long number.
pub fn make(mix: Mix, form: Form, lines: usize) -> io::Result<Workload> {
    let (entries, mut chance) = (entries(mix)?, fastrand::Rng::with_seed(1));
    let start = jiff::Timestamp::now().as_microsecond() - 10 * lines as i64;
    let mut workload = Workload {
        text: Vec::new(),
        lines: lines as u64,
        errors: 0,
    };
    for (number, entry) in (0..).zip(entries.iter().cycle().take(lines)) {
        let time =
            jiff::Timestamp::from_microsecond(start + 10 * number).map_err(io::Error::other)?;
        let out = &mut workload.text;
        if form == Form::Cri {
            write!(out, "{time:.9} stderr F ")?;
        }
        let letter = entry.severity.as_str()[..1].to_uppercase();
        match form {
            Form::Json => write!(
                out,
                r#"{{"ts":{:.3},"caller":"pkg/{}","#,
                time.as_microsecond() as f64 / 1e3,
                entry.source
            )?,
            _ => write!(
                out,
                "{letter}{}       1 {}] ",
                time.strftime("%m%d %H:%M:%S%.6f"),
                entry.source
            )?,
        }
        let body_start = out.len();
        out.extend_from_slice(
            if form == Form::Json {
                &entry.json
            } else {
                &entry.text
            }
            .as_bytes(),
        );
        for number in out[body_start..]
            .split_mut(|byte| !byte.is_ascii_digit())
            .filter(|digits| digits.len() >= 4)
        {
            number
                .iter_mut()
                .rev()
                .take(2)
                .for_each(|digit| *digit = chance.u8(b'0'..=b'9'));
        }
        if mix == Mix::Unique {
            let word = draw(b"abcdefghijklmnopqrstuvwxyz", 9, &mut chance) + " ";
            let at = body_start + message_start(&out[body_start..], form);
            out.splice(at..at, word.bytes());
        }
        for (key, value) in new_fields(mix, &mut chance) {
            if form == Form::Json {
                write!(out, r#","{key}":"{value}""#)
            } else {
                write!(out, r#" {key}="{value}""#)
            }?;
        }
        writeln!(out, "{}", if form == Form::Json { "}" } else { "" })?;
        workload.errors += u64::from(entry.severity == Severity::Error);
    }
    Ok(workload)
}
