//! One storm: lines that keep coming, or a process that keeps failing, until that stops.

use super::failure::Failure;
use super::summary::LineSummary;
use super::{Ending, Histogram, TimeRange};
use crate::Rules;
use serde::{Deserialize, Serialize};
use std::sync::Arc;

use klogwatch_model::{Hash, ProcessId, Quote, Span, StormKind, Tier, Time, Weight};
use klogwatch_rules::catalogue::{CRASH_LOOP, Cause};
use klogwatch_rules::recognize::{Line, QUOTE_BYTES, readable_text};

/// After this many lines, a storm stops looking for one that names its culprit.
const CULPRIT_TRIES: u8 = 32;

/// The events from `first` until the next bucket.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Bucket {
    pub first: Time,
    pub count: u32,
}

/// What has led to a storm.
pub struct StormTrigger {
    pub kind: StormKind,
    /// Never empty.
    pub buckets: Vec<Bucket>,
    pub quiet: Span,
    pub summary: LineSummary,
    pub first: Quote,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Storm {
    pub id: Hash,
    /// Its window's key. A failure or a surge has its process's.
    pub key: Hash,
    pub process: Arc<ProcessId>,
    pub kind: StormKind,
    pub cause: Option<Arc<str>>,
    /// Set where storms of this cause are told apart by their culprit.
    pub culprit_id: Option<Hash>,
    pub first: Quote,
    /// The decisive line.
    pub words: Quote,
    pub witness: Option<Quote>,
    /// How the runs end, if it is a process that fails.
    pub ending: Option<Ending>,
    #[serde(rename = "tally")]
    pub summary: LineSummary,
    pub count: u64,
    pub started_at: Time,
    pub detected_at: Time,
    pub last_seen: Time,
    pub quiet: Span,
    pub ended_at: Option<Time>,
    /// Its process had never worked when it began.
    pub is_at_install: bool,
    pub history: Histogram,
    pub(crate) culprit_tries: u8,
}

impl Storm {
    pub(super) fn new(
        key: Hash,
        process: &Arc<ProcessId>,
        onset: StormTrigger,
        now: Time,
        rules: &Rules,
    ) -> Self {
        let StormTrigger {
            kind,
            buckets,
            quiet,
            summary,
            first,
        } = onset;
        let started_at = buckets.first().map_or(now, |bucket| bucket.first);
        let mut history = Histogram::default();
        buckets
            .iter()
            .for_each(|bucket| history.add(bucket.first, bucket.count, rules.history));
        Self {
            id: key
                .and(kind.as_str())
                .and(started_at.micros().to_le_bytes()),
            key,
            process: Arc::clone(process),
            kind,
            words: first.clone(),
            first,
            summary,
            count: buckets.iter().map(|bucket| u64::from(bucket.count)).sum(),
            started_at,
            detected_at: now,
            last_seen: now,
            quiet,
            history,
            ..Self::default()
        }
    }

    pub fn cause(&self) -> Option<&str> {
        self.cause.as_deref()
    }

    /// None too for a cause that a reload has taken out of the catalogue.
    pub fn known_cause<'a>(&self, rules: &'a Rules) -> Option<&'a Cause> {
        rules.catalogue.find(self.cause()?)
    }

    pub fn weight(&self) -> Weight {
        self.summary.weight
    }

    /// All but evidence are.
    pub fn is_fault(&self) -> bool {
        self.weight() > Weight::Evidence
    }

    pub fn is_failure(&self) -> bool {
        self.ending.is_some()
    }

    pub fn is_open(&self) -> bool {
        self.ended_at.is_none()
    }

    /// When it ended, or will end if nothing more is logged.
    pub fn end(&self) -> Time {
        self.ended_at.unwrap_or(self.last_seen + self.quiet)
    }

    /// Whether its lines have been missing for far longer than they usually are.
    pub(super) fn has_stopped_by(&self, now: Time, rules: &Rules) -> bool {
        let usual_gap = (self.last_seen - self.started_at).whole_seconds()
            / i64::try_from(self.count.max(1)).unwrap_or(i64::MAX);
        let patience = rules.limits.max_gap.max(Span::seconds(usual_gap) * 3);
        !self.is_failure() && now - self.last_seen > patience
    }

    #[inline]
    pub(super) fn extend(&mut self, time: Time, count: u32, rules: &Rules) {
        self.count = self.count.saturating_add(count.into());
        self.last_seen = self.last_seen.max(time);
        self.history.add(time, count, rules.history);
    }

    /// Quotes this line if it is graver than any before, or the first to name a culprit.
    #[inline]
    pub(super) fn reconsider(&mut self, line: Line<'_>, rules: &Rules) {
        let is_graver = line.weight() > self.weight();
        if is_graver || (self.culprit_tries < CULPRIT_TRIES && line.weight() == self.weight()) {
            self.quote(line, is_graver, rules);
        }
    }

    #[cold]
    pub(super) fn quote(&mut self, line: Line<'_>, in_any_case: bool, rules: &Rules) {
        let (quote, cause) = (line.quote(QUOTE_BYTES), line.cause(&rules.catalogue));
        let culprit =
            cause.and_then(|cause| rules.catalogue.culprit(cause, &readable_text(&quote.text)));
        let has_looked_enough = culprit.is_some() || cause.is_none();
        self.culprit_tries = if has_looked_enough {
            CULPRIT_TRIES
        } else {
            self.culprit_tries.saturating_add(1)
        };
        if in_any_case || culprit.is_some() {
            (self.words, self.culprit_id) = (quote, line.record.culprit);
            self.cause = cause.map(|cause| Arc::clone(&cause.id));
        }
    }

    /// Brings it up to date with the failure that it stands for.
    pub(crate) fn follow(&mut self, failure: &Failure, rules: &Rules) {
        let words = &failure.words;
        self.cause = words.cause.clone();
        self.words = words.quote.clone();
        self.witness.clone_from(&failure.witness);
        if failure.is_looping(&rules.limits) {
            self.kind = StormKind::CrashLoop;
        }
        self.quiet = failure.quiet(&rules.limits);
        self.summary.add_pattern(words.pattern);
        self.set_down(words.ending, failure.outage(&rules.limits));
    }

    /// Its process has been down for this stretch, which weighs as much as depends on it.
    pub(crate) fn set_down(&mut self, ending: Ending, down: TimeRange) {
        self.cause.get_or_insert_with(|| CRASH_LOOP.into());
        self.ending = Some(ending);
        self.last_seen = down.until;
        self.summary.weight = match self.process.tier {
            Tier::ControlPlane => Weight::Critical,
            Tier::Other if self.process.is_workload() => Weight::Info,
            Tier::Node | Tier::Other => Weight::Warning,
        };
        if self.process.tier == Tier::ControlPlane {
            self.summary.set_outage(down);
        }
    }
}
