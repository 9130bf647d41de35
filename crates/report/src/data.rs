//! What the engine has found, as plain data. Its JSON form is a contract: fields are only added.
//!
//! Text that came from a log is already redacted and cut, but it is still untrusted: whoever shows
//! it escapes it.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use klogwatch_model::{
    Change, ClusterState, Confidence, Fact, Hash, IncidentSeverity, Link, MemberState,
    MilestoneKind, Severities, Severity, Status, StormKind, Time,
};

pub const SCHEMA: u32 = 1;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Report {
    pub schema: u32,
    /// The one answer for the whole input. None only when nothing is wrong.
    pub diagnosis: Option<Diagnosis>,
    /// None with one master, or with no log of etcd's.
    pub cluster: Option<Cluster>,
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
    /// Starts, exits and first errors, oldest first.
    pub milestones: Vec<Milestone>,
    /// The line that each failed process last ended with, the latest first.
    pub last_words: Vec<Evidence>,
    /// Oldest first.
    pub changes: Vec<Change>,
    pub facts: Vec<Fact>,
    /// By name.
    pub nodes: Vec<Node>,
    /// By component and node.
    pub versions: Vec<Version>,
    /// What was handed over or looked for, and not read.
    pub skipped: Vec<Skipped>,
    /// What `doctor` looked at, one phrase each.
    pub checked: Vec<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Diagnosis {
    pub cause: Option<Arc<str>>,
    pub node: Option<Arc<str>>,
    pub component: Arc<str>,
    pub title: Arc<str>,
    pub summary: Arc<str>,
    pub culprit: Option<Arc<str>>,
    pub advice: Vec<Arc<str>>,
    pub fix: Option<Arc<str>>,
    /// What happened.
    pub evidence: Vec<Evidence>,
    pub confidence: Confidence,
    pub status: Status,
    /// From the symptom to the root.
    pub chain: Vec<Link>,
    /// None for input that is too short to hold one.
    pub incident: Option<Hash>,
}

/// etcd's members, at the end of the input.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Cluster {
    pub state: ClusterState,
    /// Those that count toward the quorum.
    pub members: Vec<Member>,
    /// How many more it can lose and keep its quorum. None where no log has listed them all.
    pub can_lose: Option<usize>,
    /// Who is missing, and whether the cluster still serves.
    pub summary: Arc<str>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Member {
    /// Its master's, where a log gives it.
    pub name: Option<Arc<str>>,
    /// The `host:port` of its peer URL.
    pub address: Option<Arc<str>>,
    /// In hex, as etcdctl lists it.
    pub id: Option<Arc<str>>,
    /// What it is called in sentences: its name, or else its host, or else its id.
    pub label: Arc<str>,
    pub state: MemberState,
    pub is_leader: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Role {
    /// The first failing line.
    First,
    /// The decisive line: why the run failed, or what the root storm repeats.
    LastWords,
    /// The warning just before the decisive line, or the output just after it.
    Detail,
    /// The line that a run ended with, where the reason is in another.
    Exit,
    /// What systemd, the kernel, the kubelet or a supervisor saw.
    Witness,
    /// A neighbour of one of the others.
    Context,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Evidence {
    pub role: Role,
    pub time: Option<Time>,
    pub node: Option<Arc<str>>,
    /// Who logged it.
    pub component: Arc<str>,
    pub file: Arc<str>,
    /// From 1. None where it is not known.
    pub line: Option<u64>,
    /// `folder/file.go:12`, as far as its header names that.
    #[serde(default)]
    pub source: Option<Arc<str>>,
    /// As it was logged, less its header. A cut is marked `[…]`.
    pub text: Arc<str>,
    /// The same for a person to read: without escapes, and without JSON's bookkeeping.
    pub message: Arc<str>,
}

impl Evidence {
    /// The line to show, where there is room for only one.
    pub fn decisive(all: &[Self]) -> Option<&Self> {
        all.iter().find(|evidence| evidence.role == Role::LastWords)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Milestone {
    pub kind: MilestoneKind,
    pub time: Time,
    pub node: Option<Arc<str>>,
    pub component: Arc<str>,
    /// An exit's last words, or the first error. Log text.
    pub message: Option<Arc<str>>,
    /// How many alike this one stands for: the exits of a crash loop.
    pub count: u64,
    /// The time of the last of them. None for a single one.
    pub until: Option<Time>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Node {
    pub name: Arc<str>,
    pub components: Vec<Arc<str>>,
}

/// The release that a process last logged, or else the tag of its manifest's image.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Version {
    pub component: Arc<str>,
    pub node: Option<Arc<str>>,
    pub version: Arc<str>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Skipped {
    pub file: String,
    pub reason: String,
}

impl From<(String, String)> for Skipped {
    fn from((file, reason): (String, String)) -> Self {
        Self { file, reason }
    }
}

/// One row for each id, component, severity and cause.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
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
    /// As its lines were written, wrappers and line ends included.
    pub bytes: u64,
    /// Whether the baseline lacks it. None without a baseline.
    pub new: Option<bool>,
    pub first_seen: Option<Time>,
    pub last_seen: Option<Time>,
    /// The first of its lines that was read.
    pub sample: Arc<str>,
    /// Where `sample` is.
    pub file: Arc<str>,
    pub line: Option<u64>,
    /// Events in each step of the timeline. Empty for all but the most frequent patterns.
    pub history: Vec<u32>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Storm {
    pub id: Hash,
    pub node: Option<Arc<str>>,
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

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Incident {
    pub id: Hash,
    pub cause: Option<Arc<str>>,
    /// The highest that it reached.
    pub severity: IncidentSeverity,
    /// What it is now, which alerts and metrics carry. An unknown storm sinks to `info` after an hour.
    pub current_severity: IncidentSeverity,
    pub confidence: Confidence,
    pub status: Status,
    /// From the symptom to the root.
    pub chain: Vec<Link>,
    /// One sentence on why it has its severity. Holds no log text.
    pub why: Arc<str>,
    /// A headline that holds no log text, such as "etcd is down or unreachable".
    pub title: Arc<str>,
    /// One sentence that names the culprit. Holds log text.
    pub summary: Arc<str>,
    /// The endpoint, user, webhook, file or port at fault. Log text.
    pub culprit: Option<Arc<str>>,
    /// A short hash of the culprit, where storms of this cause are told apart by it.
    pub culprit_id: Option<Arc<str>>,
    /// What to check, in order, with commands in backticks. Values from the log are filled in.
    pub advice: Vec<Arc<str>>,
    /// The same with placeholders, for a receiver that is to get no log text.
    #[serde(skip)]
    pub bare_advice: Vec<Arc<str>>,
    /// The lines of a cause file that silence it. May hold its culprit.
    pub silence: Option<Arc<str>>,
    /// What happened. It always holds one line of role `last-words`, unless only a fact is wrong.
    pub evidence: Vec<Evidence>,
    /// Those shortly before it that could bear on it, the likeliest first.
    pub changes: Vec<Change>,
    pub facts: Vec<Fact>,
    /// The node at fault.
    pub node: Option<Arc<str>>,
    /// Every node that saw it.
    pub nodes: Vec<Arc<str>>,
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
    #[serde(default)]
    pub node: Option<Arc<str>>,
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
    /// By component.
    pub bytes: Vec<(Arc<str>, u64)>,
    /// By component and cause, most frequent first.
    pub causes: Vec<(Arc<str>, Arc<str>, u64)>,
    /// In the order of `Report::patterns`.
    pub patterns: Vec<u64>,
    pub storms: Vec<(StormKind, u64)>,
    pub incidents: u64,
    /// The release that each control-plane process last logged, by component.
    pub versions: Vec<(Arc<str>, Arc<str>)>,
}
