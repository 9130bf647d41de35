//! Detects failures, investigates them, and keeps each finding's identity over time.
//!
//! [`detect`] sees every line and blames nobody. [`investigate`] is a pure function of what it kept.
//! The engine reads no clock and does no I/O. docs/paging.md has its rules.

pub mod detect;
mod incidents;
pub mod investigate;
mod rules;
pub mod saved;
mod thresholds;

use std::ops::Range;
use std::sync::Arc;

use klogwatch_model::{Change, Check, Fact, Hash, Span, Time};
use klogwatch_rules::catalogue::Catalogue;
use klogwatch_rules::recognize::membership::listed;
use klogwatch_rules::recognize::{Batch, Line};

pub use self::detect::{Evidence, History};
pub use self::incidents::{Incident, Incidents};
pub use self::investigate::{Finding, investigate};
pub use self::rules::Rules;
pub use self::saved::EngineState;
pub use self::thresholds::Thresholds;

/// Its fields are public for the report to read. They change only through its methods.
#[derive(Debug)]
pub struct Engine {
    pub rules: Rules,
    pub evidence: Evidence,
    pub incidents: Incidents,
    /// The second of the last review, and the evidence's revision then.
    reviewed: Option<(i64, u64)>,
}

impl Engine {
    pub fn new(
        mut memory: EngineState,
        catalogue: Arc<Catalogue>,
        limits: Thresholds,
        history: History,
    ) -> Self {
        let rules = Rules {
            catalogue,
            limits,
            history,
        };
        Self {
            incidents: std::mem::take(&mut memory.incidents),
            evidence: Evidence::restore(memory, &rules),
            reviewed: None,
            rules,
        }
    }

    pub fn save(&self) -> EngineState {
        EngineState {
            incidents: self.incidents.clone(),
            ..self.evidence.save()
        }
    }

    /// Lines that were recognized with the old catalogue must be in before this.
    pub fn reconfigure(&mut self, catalogue: Arc<Catalogue>, limits: Thresholds) {
        self.rules.catalogue = catalogue;
        self.rules.limits = limits;
        self.evidence.apply_tiers(&self.rules);
        self.reviewed = None;
    }

    /// The system clock has jumped by `step`, and no time has passed.
    pub fn step_clock(&mut self, step: Span) {
        self.evidence.totals.skew += step;
    }

    /// A time of the system clock, as the evidence counts it.
    #[inline]
    fn unskewed(&self, time: Time) -> Time {
        time - self.evidence.totals.skew
    }

    /// The time of the latest event.
    pub fn last_seen(&self) -> Option<Time> {
        let totals = &self.evidence.totals;
        totals.seen.map(|seen| seen.until + totals.skew)
    }

    pub fn count_lines(&mut self, lines: u64) {
        let totals = &mut self.evidence.totals;
        totals.lines = totals.lines.saturating_add(lines);
    }

    /// Counts a line. It can start or feed a storm, but only `advance` lets time pass.
    pub fn record(&mut self, line: Line<'_>) {
        if self.evidence.totals.skew == Span::ZERO {
            return self.evidence.record(line, &self.rules);
        }
        let mut record = line.record.clone();
        record.time = record.time.map(|time| self.unskewed(time));
        self.evidence.record(line.with_record(&record), &self.rules);
    }

    /// As `record` for each of these lines, after `advance` to its time if `time_passes`.
    pub fn record_all(&mut self, batch: &Batch, mut places: Range<usize>, time_passes: bool) {
        while let Some(line) = places.next().and_then(|place| batch.get(place)) {
            if let (Some(time), true) = (line.record.time, time_passes) {
                self.advance(time);
            }
            self.record(line);
            let rest = places.clone();
            places.start += self.evidence.count_burst(line, batch, rest, &self.rules);
        }
    }

    /// These lines wait to be recorded, so their process is not gone for good.
    pub fn expect(&mut self, batch: &Batch) {
        self.evidence.expect(batch);
    }

    /// A change that was seen in a file.
    pub fn add_change(&mut self, mut change: Change) {
        change.time = self.unskewed(change.time);
        self.evidence.process_history.add_change(change);
    }

    /// Replaces what the node's files are known to show.
    pub fn set_facts(&mut self, facts: Vec<Fact>) {
        self.evidence.set_facts(facts);
    }

    /// Replaces what is known of the processes that should run on the node.
    pub fn set_checks(&mut self, checks: Vec<Check>, now: Time) {
        self.set_checks_on(None, checks, now);
    }

    /// The same for one node of several.
    pub fn set_checks_on(&mut self, node: Option<&str>, checks: Vec<Check>, now: Time) {
        let now = self.unskewed(now);
        self.evidence.set_checks(node, checks, now, &self.rules);
    }

    /// Replaces the `--initial-cluster` of this node's datastore, which gives its peers' names.
    pub fn set_initial_cluster(&mut self, members: &str) {
        let by_address = listed(members).map(|(name, address)| (address, name));
        self.evidence.members.names = by_address.collect();
    }

    /// The components that are worth a probe.
    pub fn in_doubt(&self) -> Vec<Arc<str>> {
        self.evidence.in_doubt()
    }

    /// Every line up to `now` has been recorded. It may go back, when an older log is found.
    #[inline]
    pub fn advance(&mut self, now: Time) {
        self.evidence.advance(self.unskewed(now), &self.rules);
    }

    /// As `advance`, where `now` is the node's present: a process that has failed is still down.
    pub fn watch(&mut self, now: Time) {
        self.evidence.watch(self.unskewed(now), &self.rules);
    }

    /// The logs of these processes are read only up to the given times. Holds until the next call.
    pub fn hold_back(&mut self, processes: impl Iterator<Item = (Hash, Time)>) {
        let skew = self.evidence.totals.skew;
        let unskewed = processes.map(|(key, time)| (key, time - skew));
        self.evidence.watermarks.hold_back(unskewed);
    }

    /// The logs of these processes are gone or unreadable. Holds until the next call.
    pub fn mark_logs_missing(&mut self, processes: impl Iterator<Item = Hash>) {
        self.evidence.watermarks.mark_logs_missing(processes);
    }

    /// The input has ended, so no better evidence will come.
    pub fn finish(&mut self) {
        self.evidence.finish(&self.rules);
    }

    /// Whether the mere passing of time can change anything.
    pub fn is_busy(&self) -> bool {
        let revision = self.reviewed.map_or(0, |(_, revision)| revision);
        self.evidence.is_busy() || self.incidents.any_open() || revision != self.evidence.revision()
    }

    /// The findings, the one to lead with first, each with its incident if it amounts to one.
    pub fn findings(&self) -> Vec<(Finding<'_>, Option<Incident>)> {
        let findings = investigate(&self.evidence, &self.rules);
        let incidents = self.incidents.identify(&findings);
        findings.into_iter().zip(incidents).collect()
    }

    /// Brings the incidents up to date, at most once a second. Receivers are told of those that are
    /// under way at `now`.
    pub fn announce(&mut self, now: Time) {
        let is_due = match self.reviewed {
            None => true,
            Some((second, _)) => second != now.seconds() && self.is_busy(),
        };
        if is_due {
            self.review(now, true);
        }
    }

    /// As `announce`, for a person who is watching and wants no wait.
    pub fn announce_at_once(&mut self, now: Time) {
        self.review(now, false);
    }

    /// Ends an incident that no sign of health will end. False if there is no such open incident.
    pub fn dismiss(&mut self, id: Hash, now: Time) -> bool {
        let is_meant = |incident: &Incident| incident.id == id && incident.is_open;
        let mut incidents = self.findings().into_iter().filter_map(|(_, it)| it);
        let Some(incident) = incidents.find(is_meant) else {
            return false;
        };
        self.evidence.dismiss(&incident.storms, self.unskewed(now));
        self.review(now, true);
        true
    }

    fn review(&mut self, now: Time, may_wait: bool) {
        let findings = investigate(&self.evidence, &self.rules);
        let unskewed = self.unskewed(now);
        let may_improve = |finding: &Finding<'_>| {
            may_wait && investigate::may_improve(finding, &self.evidence, &self.rules)
        };
        self.incidents.review(&findings, unskewed, may_improve);
        self.reviewed = Some((now.seconds(), self.evidence.revision()));
    }
}
