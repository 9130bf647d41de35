//! What the engine has found, as plain data. Its JSON form is a contract: fields are only added.
//!
//! Text that came from a log is already redacted and cut, but it is still untrusted: whoever shows
//! it escapes it.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::recognize::{Hash, Level, Severity};
use crate::time::Time;

pub const SCHEMA: u32 = 1;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Report {
    pub schema: u32,
    pub lines: u64,
    pub events: u64,
    /// Entries that were longer than the limit.
    pub cut: u64,
    pub severities: Severities,
    pub first_seen: Option<Time>,
    pub last_seen: Option<Time>,
    /// Most frequent first.
    pub patterns: Vec<Pattern>,
    /// Oldest first.
    pub storms: Vec<Storm>,
    /// Oldest first.
    pub incidents: Vec<Incident>,
    /// Every cause that a line showed, whether or not it made a storm. Most telling first.
    pub causes: Vec<Finding>,
    /// Absent when no line had a time.
    pub timeline: Option<Timeline>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Severities {
    pub info: u64,
    pub warning: u64,
    pub error: u64,
    pub fatal: u64,
    pub unknown: u64,
}

impl Severities {
    pub fn count(&mut self, severity: Severity) {
        let count = match severity {
            Severity::Info => &mut self.info,
            Severity::Warning => &mut self.warning,
            Severity::Error => &mut self.error,
            Severity::Fatal => &mut self.fatal,
            Severity::Unknown => &mut self.unknown,
        };
        *count = count.saturating_add(1);
    }

    pub fn each(self) -> [(Severity, u64); 5] {
        [
            (Severity::Info, self.info),
            (Severity::Warning, self.warning),
            (Severity::Error, self.error),
            (Severity::Fatal, self.fatal),
            (Severity::Unknown, self.unknown),
        ]
    }
}

/// One row for each id, component, severity and cause.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Pattern {
    pub id: Hash,
    pub component: Arc<str>,
    pub severity: Severity,
    /// `file.go:12`.
    pub source: Option<Arc<str>>,
    /// The message and its `err`, with `<*>` for each variable part.
    pub template: Arc<str>,
    pub cause: Option<Arc<str>>,
    pub count: u64,
    pub first_seen: Option<Time>,
    pub last_seen: Option<Time>,
    pub sample: Arc<str>,
    /// Events in each step of the timeline. Empty for all but the most frequent patterns.
    pub history: Vec<u32>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum StormKind {
    Sustained,
    Flood,
    Slow,
    CrashLoop,
    Surge,
}

impl StormKind {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Sustained => "sustained",
            Self::Flood => "flood",
            Self::Slow => "slow",
            Self::CrashLoop => "crash-loop",
            Self::Surge => "surge",
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Storm {
    pub id: Hash,
    pub component: Arc<str>,
    pub kind: StormKind,
    pub cause: Option<Arc<str>>,
    /// Healthy clusters log this too: it can support an incident, but opens none.
    pub evidence_only: bool,
    pub patterns: Vec<Hash>,
    pub count: u64,
    pub started_at: Time,
    pub detected_at: Time,
    pub last_seen: Time,
    pub ended_at: Option<Time>,
    /// One line on what this storm is.
    pub summary: Arc<str>,
    pub sample: Arc<str>,
    /// Events in each step of the timeline.
    pub history: Vec<u32>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Incident {
    pub id: Hash,
    pub cause: Option<Arc<str>>,
    /// The highest that it reached.
    pub severity: Level,
    /// What it is now, which alerts and metrics carry. An unknown storm sinks to `info` after an hour.
    pub current_severity: Level,
    /// A headline that holds no log text, such as "etcd is down or unreachable".
    pub title: Arc<str>,
    /// One sentence that names the culprit. Holds log text.
    pub summary: Arc<str>,
    /// The endpoint, user, webhook, file or port at fault. Log text.
    pub culprit: Option<Arc<str>>,
    /// A short hash of the culprit, where storms of this cause are told apart by it.
    pub culprit_id: Option<Arc<str>>,
    /// What to check, in order, with commands in backticks. Holds no log text.
    pub advice: Vec<Arc<str>>,
    /// A manifest to review and apply. Holds log text.
    pub fix: Option<Arc<str>>,
    pub sample: Arc<str>,
    /// The root storm's component.
    pub component: Arc<str>,
    /// The root storm's first pattern. It identifies an incident that has no cause.
    pub pattern: Option<Hash>,
    pub components: Vec<Arc<str>>,
    /// The root first, then the rest by start. Those with another cause than the root's are symptoms.
    pub storms: Vec<Hash>,
    /// Events in all of its storms.
    pub count: u64,
    pub started_at: Time,
    pub detected_at: Time,
    pub last_seen: Time,
    pub ended_at: Option<Time>,
}

/// A cause that lines showed. For input without times it is the whole diagnosis.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Finding {
    pub id: Arc<str>,
    pub title: Arc<str>,
    pub summary: Arc<str>,
    pub advice: Vec<Arc<str>>,
    pub fix: Option<Arc<str>>,
    pub sample: Arc<str>,
    pub count: u64,
}

/// The axis that every `history` shares: at most 128 steps.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Timeline {
    pub start: Time,
    pub step_seconds: u64,
    pub steps: usize,
    /// By name.
    pub components: Vec<ComponentHistory>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ComponentHistory {
    pub component: Arc<str>,
    /// Fatal events included.
    pub errors: Vec<u32>,
    pub warnings: Vec<u32>,
}

/// What this process has counted. Unlike the report's totals, these start at zero on each start.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Counters {
    pub lines: u64,
    pub cut: u64,
    pub evicted_patterns: u64,
    /// By component; at most 200.
    pub events: Vec<(Arc<str>, Severities)>,
    /// By component and cause, most frequent first.
    pub causes: Vec<(Arc<str>, Arc<str>, u64)>,
    /// In the order of `Report::patterns`.
    pub patterns: Vec<u64>,
    pub storms: Vec<(StormKind, u64)>,
    pub incidents: u64,
}
