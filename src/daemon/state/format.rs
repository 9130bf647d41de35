//! The formats of the state file. A release opens every earlier one; tests/fixtures has files of each.
//!
//! Formats 2 and 3 are lines of JSON: `{"format":3}`, then `["name","checksum",{…}]` for each part. The parts
//! are decoded one by one, so that a damaged one loses only itself. Of two with one name, the later counts.

use std::collections::BTreeMap;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use klogwatch_alerts::NotificationLog;
use klogwatch_engine::saved::{MemoryOfFormat1, MemoryOfFormat2};
use klogwatch_engine::{EngineState, Thresholds};
use klogwatch_model::Hash;
use klogwatch_node as node;
use klogwatch_rules::catalogue::Catalogue;
use klogwatch_rules::recognize::redact_saved;
use klogwatch_source::{journal, tail};

pub const FORMAT: u32 = 3;
pub const MAX_LATER_NOTIFICATION_LOGS: usize = 32;

pub type Journals = BTreeMap<String, journal::Saved>;

/// The reader's parts.
#[derive(Default)]
pub struct Saved {
    pub files: Option<tail::Saved>,
    pub journals: Journals,
    pub node: node::Snapshot,
    pub engine: SavedEngine,
}

pub enum SavedEngine {
    Current(Box<EngineState>),
    Format1(Box<MemoryOfFormat1>),
}

impl Default for SavedEngine {
    fn default() -> Self {
        Self::Current(Box::default())
    }
}

impl SavedEngine {
    pub fn into_memory(self, catalogue: &Catalogue, limits: &Thresholds) -> EngineState {
        match self {
            Self::Current(memory) => *memory,
            Self::Format1(memory) => memory.migrate(catalogue, limits.page_after),
        }
    }
}

pub struct Opened {
    pub notification_log: NotificationLog,
    pub saved: Saved,
    /// The names of the parts that could not be read.
    pub lost: Vec<&'static str>,
}

#[derive(Debug)]
pub enum DecodeError {
    Newer(u32),
    Corrupt(String),
}

#[derive(Deserialize)]
struct Header {
    format: u32,
    /// In format 1, of all that follows.
    xxh3: Option<String>,
}

/// The header and the notification log, which the reader's parts follow.
pub fn encode_notification_log(notification_log: &NotificationLog) -> Vec<u8> {
    [
        format!("{{\"format\":{FORMAT}}}\n").into_bytes(),
        encode_later_notification_log(notification_log),
    ]
    .concat()
}

pub fn encode_later_notification_log(notification_log: &NotificationLog) -> Vec<u8> {
    let mut out = Vec::new();
    encode_part("ledger", notification_log, &mut out);
    out
}

/// The offsets come first, as they matter most if the file is cut short.
pub fn encode_reader(
    files: &Option<tail::Saved>,
    journals: &Journals,
    node: &node::Snapshot,
    engine: &EngineState,
) -> Vec<u8> {
    let mut out = Vec::new();
    encode_part("files", files, &mut out);
    encode_part("journals", journals, &mut out);
    encode_part("node", node, &mut out);
    encode_part("engine", engine, &mut out);
    out
}

fn encode_part(name: &str, part: &impl Serialize, out: &mut Vec<u8>) {
    let start = out.len();
    if serde_json::to_writer(&mut *out, part).is_ok() {
        seal(name, start, out);
    }
}

/// Makes a part's line of the JSON from `start` on. It may be megabytes, so it is not copied.
fn seal(name: &str, start: usize, out: &mut Vec<u8>) {
    let opening = format!("[\"{name}\",\"{}\",", Hash::of(&out[start..]));
    out.splice(start..start, opening.bytes());
    out.extend(b"]\n");
}

/// The name, the checksum and the JSON of a part's line.
fn unseal(line: &[u8]) -> Option<(&str, &str, &[u8])> {
    let mut fields = line
        .strip_prefix(b"[")?
        .strip_suffix(b"]")?
        .splitn(3, |&byte| byte == b',');
    let mut word = || Some(str::from_utf8(fields.next()?).ok()?.trim_matches('"'));
    Some((word()?, word()?, fields.next()?))
}

pub fn decode(bytes: &[u8]) -> Result<Opened, DecodeError> {
    let lines: Vec<_> = bytes
        .split(|&byte| byte == b'\n')
        .take(32 + MAX_LATER_NOTIFICATION_LOGS)
        .collect();
    let header: Header = serde_json::from_slice(lines.first().copied().unwrap_or_default())
        .map_err(|error| {
            DecodeError::Corrupt(format!("{:?} error in its header", error.classify()))
        })?;
    match (header.format, &lines[..]) {
        (1, &[_, notification_log, reader, ..])
            if header.xxh3 == Some(Hash::of(notification_log).and(reader).to_string()) =>
        {
            Ok(decode_format_1(notification_log, reader))
        }
        (..=1, _) => Err(DecodeError::Corrupt("its checksum is wrong".to_owned())),
        (format @ 2..=FORMAT, _) => {
            let intact = lines
                .iter()
                .filter_map(|line| unseal(line))
                .filter(|(_, checksum, json)| Hash::of(json).to_string() == *checksum);
            let mut parts = Parts {
                json: intact.map(|(name, _, json)| (name, json)).collect(),
                lost: Vec::new(),
            };
            let engine = match format {
                2 => parts
                    .take_redacted("engine")
                    .map(|old: MemoryOfFormat2| Box::new(old.migrate())),
                _ => parts.take("engine"),
            };
            let engine = engine.map(SavedEngine::Current);
            Ok(parts.open(engine))
        }
        (newer, _) => Err(DecodeError::Newer(newer)),
    }
}

/// It had one line for the notification log, and one object for all the rest.
fn decode_format_1(notification_log: &[u8], reader: &[u8]) -> Opened {
    let reader: BTreeMap<String, Value> = serde_json::from_slice(reader).unwrap_or_default();
    let texts: Vec<_> = reader
        .iter()
        .map(|(name, part)| (name, part.to_string()))
        .collect();
    let mut json = BTreeMap::from([("ledger", notification_log), ("node", b"{}")]);
    json.extend(
        texts
            .iter()
            .map(|(name, text)| (name.as_str(), text.as_bytes())),
    );
    let mut parts = Parts {
        json,
        lost: Vec::new(),
    };
    let engine = parts.take_redacted("engine").map(SavedEngine::Format1);
    parts.open(engine)
}

struct Parts<'a> {
    json: BTreeMap<&'a str, &'a [u8]>,
    lost: Vec<&'static str>,
}

impl Parts<'_> {
    fn take<T: DeserializeOwned>(&mut self, name: &'static str) -> Option<T> {
        let part = self
            .json
            .get(name)
            .and_then(|json| serde_json::from_slice(json).ok());
        self.lost.extend(part.is_none().then_some(name));
        part
    }

    /// The releases that wrote formats 1 and 2 knew fewer secrets.
    fn take_redacted<T: DeserializeOwned>(&mut self, name: &'static str) -> Option<T> {
        let mut json: Value = self.take(name)?;
        redact_saved(&mut json);
        let part = serde_json::from_value(json).ok();
        self.lost.extend(part.is_none().then_some(name));
        part
    }

    fn open(mut self, engine: Option<SavedEngine>) -> Opened {
        let saved = Saved {
            files: self.take("files").unwrap_or_default(),
            journals: self.take("journals").unwrap_or_default(),
            node: self.take("node").unwrap_or_default(),
            engine: engine.unwrap_or_default(),
        };
        Opened {
            notification_log: self.take("ledger").unwrap_or_default(),
            saved,
            lost: self.lost,
        }
    }
}

/// The file with its checksums made to fit, so that a fuzzer's changes get past them.
#[cfg(feature = "harness")]
pub fn resealed(file: &[u8]) -> Vec<u8> {
    let lines: Vec<_> = file.split(|&byte| byte == b'\n').collect();
    if let [header, notification_log, reader, ..] = lines[..]
        && header.starts_with(b"{\"format\":1")
    {
        let header = format!(
            "{{\"format\":1,\"xxh3\":\"{}\"}}",
            Hash::of(notification_log).and(reader)
        );
        return [header.as_bytes(), notification_log, reader].join(&b'\n');
    }
    let mut out = [lines.first().copied().unwrap_or_default(), b"\n"].concat();
    for (name, _, json) in lines.into_iter().filter_map(unseal) {
        out.extend(json);
        seal(name, out.len() - json.len(), &mut out);
    }
    out
}
