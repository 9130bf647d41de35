//! A catalogue file, as it is written. docs/writing-causes.md describes each key.

use std::collections::BTreeMap;

use serde::Deserialize;

use super::context::{Condition, Lists, Quorum};
use super::rule::Scope;
use super::step::Step;
use klogwatch_model::{Distribution, Hash, IncidentSeverity, Mark, Severity};

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct File {
    pub lists: BTreeMap<String, Vec<String>>,
    pub captures: BTreeMap<String, Vec<String>>,
    pub control_plane: BTreeMap<String, Vec<String>>,
    pub terms: BTreeMap<String, Vec<Step>>,
    pub symptoms: BTreeMap<Symptom, Vec<Step>>,
    pub recoveries: BTreeMap<String, Recovery>,
    pub signs: Signs,
    pub silence: Silence,
    pub cause: Vec<Cause>,
    pub marker: Vec<Rule>,
    pub hint: Vec<Hint>,
}

/// What a kind of error means, in any program. It is tried on a decisive line, and gives no cause.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Hint {
    #[serde(flatten)]
    pub when: Condition,
    /// Its phrases show only what the error is about.
    #[serde(default)]
    pub is_broad: bool,
    /// The causes whose own steps it joins.
    #[serde(default)]
    pub adds_to: Vec<String>,
    pub checks: Vec<Step>,
    /// Messages for which it must be the first that fits.
    #[serde(default)]
    pub matches: Vec<String>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Silence {
    pub causes: Vec<String>,
    pub culprits: BTreeMap<String, Vec<String>>,
    pub patterns: Vec<Hash>,
    pub note_sources: Vec<String>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Signs {
    pub of: BTreeMap<Distribution, Vec<String>>,
    pub unless: Vec<String>,
}

/// What is known to have happened, where no cause says why.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Symptom {
    /// The process failed, and its last words are quoted.
    Exited,
    /// It ended without a word.
    Killed,
    /// A witness says that it is down, and its own log was not read.
    ReportedDown,
    /// It was asked to stop, and its log does not say by whom.
    Stopped,
    Stalled,
    /// An error that nobody has listed.
    Unknown,
    Surge,
}

/// How far a fault is felt.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Reach {
    /// Any other cause in the same component explains it.
    Symptom,
    /// Two components with this cause have two faults.
    Component,
    /// Two components with this cause share one fault.
    #[default]
    Cluster,
    /// Besides, it accounts for unknown errors everywhere.
    ControlPlane,
}

/// Every key but the id is optional, so that a user can override a single one.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Cause {
    pub id: toml::Spanned<String>,
    pub title: Option<String>,
    pub summary: Option<String>,
    pub culprit: Option<String>,
    pub split_by_culprit: Option<bool>,
    pub severity: Option<IncidentSeverity>,
    pub rank: Option<u8>,
    pub reach: Option<Reach>,
    pub blocks: Option<bool>,
    pub builds_up: Option<bool>,
    pub usual_at_install: Option<bool>,
    pub explains: Option<Vec<String>>,
    pub checks: Option<Vec<Step>>,
    #[serde(default)]
    pub replace_rules: bool,
    #[serde(default)]
    pub rule: Vec<Rule>,
    #[serde(default)]
    pub variant: Vec<Variant>,
    #[serde(default)]
    pub matches: Vec<Example>,
    #[serde(default)]
    pub not_matches: Vec<Example>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Rule {
    pub any: Vec<String>,
    pub with: Vec<String>,
    pub and_with: Vec<String>,
    pub unless: Vec<String>,
    pub regex: Option<String>,
    pub within: Scope,
    pub source: Vec<String>,
    pub component: Vec<String>,
    pub control_plane: bool,
    pub logged_at: Vec<Severity>,
    pub pattern: Vec<Hash>,
    pub rank: Option<u8>,
    pub severity: Option<IncidentSeverity>,
    pub evidence: bool,
    pub mark: Option<Mark>,
    pub witness: bool,
    /// The programs and versions that log its phrases. It is for readers of the file.
    #[serde(rename = "seen")]
    _seen: String,
}

/// One kind of a cause, with words of its own.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Variant {
    #[serde(flatten)]
    pub(super) when: Condition,
    /// Its condition is also a rule of the cause.
    #[serde(default)]
    is_rule: bool,
    rank: Option<u8>,
    #[serde(default, rename = "seen")]
    _seen: String,
    pub title: Option<String>,
    pub(super) summary: Option<String>,
    pub(super) checks: Option<Vec<Step>>,
    #[serde(default)]
    pub matches: Vec<Example>,
}

impl Variant {
    pub(super) fn check(&self, lists: &Lists) -> Result<(), String> {
        if self.is_rule && self.when.asks_about_error() {
            return Err(
                "a variant with `is_rule` cannot ask for an operation, object or reason".into(),
            );
        }
        self.when.check(lists)
    }

    pub(super) fn rule(&self) -> Option<Rule> {
        self.is_rule.then(|| Rule {
            any: self.when.any.to_vec(),
            with: self.when.with.to_vec(),
            unless: self.when.unless.to_vec(),
            component: self.when.component.to_vec(),
            rank: self.rank,
            ..Rule::default()
        })
    }
}

/// Steps that belong together: half of them would leave the cluster worse off.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Recovery {
    /// One sentence on when it is right, and what it does.
    pub offer: String,
    /// What the cluster's quorum must be.
    pub(super) quorum: Option<Quorum>,
    /// It rests on something that no log shows, so a report only names it.
    #[serde(default)]
    pub(super) only_on_request: bool,
    pub(super) steps: Vec<Step>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(
    untagged,
    expecting = "a log line, or { component = \"…\", line = \"…\" }"
)]
pub enum Example {
    Line(String),
    From { component: String, line: String },
}

impl Example {
    pub fn line(&self) -> &str {
        let (Self::Line(line) | Self::From { line, .. }) = self;
        line
    }

    pub fn component(&self) -> &str {
        match self {
            Self::Line(_) => "example",
            Self::From { component, .. } => component,
        }
    }
}
