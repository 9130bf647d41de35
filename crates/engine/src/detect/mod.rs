//! Keeps each process's runs and each pattern's window, in bounded memory. It blames nobody.

mod activity;
mod burst;
mod call_sites;
mod checks;
mod counts;
mod denial_reader;
mod down_storms;
mod downtime;
mod facts;
pub(crate) mod failure;
mod histogram;
pub(crate) mod intervals;
pub(crate) mod last_words;
pub(crate) mod members;
pub(crate) mod patterns;
pub(crate) mod process;
mod process_history;
mod processes;
pub(crate) mod run;
mod settings;
pub(crate) mod storm;
pub(crate) mod storms;
pub(crate) mod summary;
pub(crate) mod surge;
mod watermarks;
pub(crate) mod window;

use klogwatch_model::{Distribution, Hash, Mark, Severities, Span, Tier, Time, Weight};
use klogwatch_rules::recognize::{self, Line};
use serde::{Deserialize, Serialize};

pub use self::facts::KnownFact;
pub use self::histogram::{Axis, Histogram, History};
pub use self::last_words::Ending;
pub use self::patterns::Row;
pub use self::process::Process;
pub use self::process_history::{Milestone, ProcessHistory};
pub use self::storm::Storm;

use self::denial_reader::DenialReader;
use self::members::Members;
use self::patterns::Patterns;
use self::processes::Processes;
use self::run::RunEvent;
use self::storms::Storms;
use self::watermarks::Watermarks;
use crate::{EngineState, Rules};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct TimeRange {
    pub since: Time,
    pub until: Time,
}

impl TimeRange {
    pub fn at(time: Time) -> Self {
        Self {
            since: time,
            until: time,
        }
    }

    pub fn span(self) -> Span {
        self.until - self.since
    }
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Totals {
    pub lines: u64,
    /// Entries that were longer than the limit.
    pub cut: u64,
    pub severities: Severities,
    /// From the first to the last time of any event.
    pub seen: Option<TimeRange>,
    /// The latest stretch in which a daemon was following the logs.
    pub watched: Option<TimeRange>,
    /// How far the system clock has been stepped. Times in the evidence do not follow the steps:
    /// this is taken off on the way in and added on the way out.
    pub skew: Span,
}

#[derive(Debug)]
pub struct Evidence {
    pub totals: Totals,
    /// The totals that this daemon started with.
    pub restored: Totals,
    pub patterns: Patterns,
    pub processes: Processes,
    pub storms: Storms,
    pub denial_reader: DenialReader,
    pub process_history: ProcessHistory,
    pub members: Members,
    pub facts: Vec<KnownFact>,
    pub watermarks: Watermarks,
    /// What the logs give away of it. It is worked out anew at each start.
    pub distribution: Option<Distribution>,
    /// The processes that have failed and not come back, for which mere time is evidence.
    missing: Vec<Hash>,
    fact_changes: u64,
}

impl Evidence {
    pub(crate) fn restore(memory: EngineState, rules: &Rules) -> Self {
        let samples = memory.patterns.iter().map(|row| &row.sample);
        let samples = samples.filter(|sample| sample.writer.speaks_for_node());
        let texts = samples.flat_map(|it| [&it.text, &it.file, &it.writer.component]);
        let signs = texts.filter_map(|text| rules.catalogue.distribution_of(text));
        let distribution = signs.max();
        let missing = memory.processes.iter().filter(|it| it.is_missing());
        let mut evidence = Self {
            missing: missing.map(|process| process.name.key()).collect(),
            totals: memory.totals,
            restored: memory.totals,
            patterns: Patterns::restore(memory.patterns),
            processes: Processes::restore(memory.processes),
            storms: Storms::restore(memory.storms),
            denial_reader: DenialReader::new(memory.denials),
            process_history: memory.process_history,
            members: memory.members,
            facts: memory.facts,
            watermarks: Watermarks::default(),
            distribution,
            fact_changes: 0,
        };
        evidence.apply_tiers(rules);
        evidence
    }

    pub(crate) fn save(&self) -> EngineState {
        EngineState {
            totals: self.totals,
            patterns: self.patterns.sorted().into_iter().cloned().collect(),
            processes: self.processes.iter().map(Process::save).collect(),
            storms: self.storms.save(self.watermarks.now),
            denials: self.denial_reader.all.clone(),
            process_history: self.process_history.clone(),
            members: self.members.clone(),
            facts: self.facts.clone(),
            ..EngineState::default()
        }
    }

    /// The rules say what is part of the control plane, whatever they said when a process was first seen.
    pub(crate) fn apply_tiers(&mut self, rules: &Rules) {
        for process in self.processes.iter_mut() {
            if process.apply_tier(rules) {
                self.storms.rename(process);
                self.storms
                    .follow_failure(process, false, self.watermarks.now, rules);
            }
        }
    }

    /// Changes whenever a storm opens or ends, or the facts or the members change.
    pub(crate) fn revision(&self) -> u64 {
        self.storms.changes + self.fact_changes + self.members.changes
    }

    pub(crate) fn record(&mut self, line: Line<'_>, rules: &Rules) {
        let verdict = line.record.verdict;
        // Lines with no time make no storm, but they still have last words.
        let time = line.record.time.unwrap_or_default();
        let place = self
            .processes
            .place(line.origin().key, &line.origin().process);
        let own_mark = verdict.mark.filter(|_| !verdict.witness);
        if own_mark >= Some(Mark::Start) || !self.processes.at(place).run.is_current(line.origin())
        {
            self.notice_boot(line, time, rules);
        }
        self.note_writer(line, place, rules);
        let could_storm = self.count(line, place, rules);
        self.follow_run(line, own_mark, place, rules);
        if recognize::membership::may_tell(line, &rules.catalogue) {
            self.members.read(line, rules);
        }

        let mut subject = None;
        if verdict.witness && line.origin().process.speaks_for_node() {
            subject = recognize::subject_of(line, &rules.catalogue);
        }
        // An exit, and what a witness says of a process, count toward that one's failure.
        let is_testimony = subject.is_some() && verdict.mark != Some(Mark::Killed);
        let is_failure = is_testimony || own_mark == Some(Mark::Exit);
        self.count_toward_storms(line, place, could_storm && !is_failure, rules);
        if let Some((subject, mark)) = subject.zip(verdict.mark) {
            let place = self.processes.place_of_subject(subject);
            let run_event = self.processes.at(place).witness(line, mark, time, rules);
            self.follow_run_event(run_event, place, line, rules);
        }
    }

    #[inline]
    fn note_writer(&mut self, line: Line<'_>, place: usize, rules: &Rules) {
        if let Some(time) = line.record.time {
            let seen = self.totals.seen.get_or_insert(TimeRange::at(time));
            seen.since = seen.since.min(time);
            seen.until = seen.until.max(time);
        }
        if self.processes.at(place).last_heard.is_none() && line.origin().process.speaks_for_node()
        {
            self.note_sign(&line.origin().file, rules);
            self.note_sign(&line.component().name, rules);
        }
        let time = line.record.time.unwrap_or(Time::MIN);
        self.processes.note_heard(place, time);
    }

    #[cold]
    fn note_sign(&mut self, text: &str, rules: &Rules) {
        self.distribution = self.distribution.max(rules.catalogue.distribution_of(text));
    }

    /// Says whether the line could be part of a storm.
    #[inline(always)]
    fn count(&mut self, line: Line<'_>, place: usize, rules: &Rules) -> bool {
        self.totals.severities.add(line.record.severity, 1);
        self.totals.cut = self.totals.cut.saturating_add(line.record.cut.into());
        if self.patterns.is_full() {
            self.patterns.evict(&self.storms.patterns_in_use());
        }
        let process = self.processes.at(place);
        process.count(line, rules);
        let Some(row) = self.patterns.count(line, process.activity.lines, rules) else {
            // Only a cause or a mark ties it to other lines.
            return line.record.verdict.cause.is_some() || line.record.verdict.mark.is_some();
        };
        if row.count == 1 && line.origin().process.speaks_for_node() {
            let text = row.sample.text.clone();
            self.note_sign(&text, rules);
        }
        true
    }

    #[inline(always)]
    fn count_toward_storms(
        &mut self,
        line: Line<'_>,
        place: usize,
        feeds_window: bool,
        rules: &Rules,
    ) {
        let process = self.processes.at(place);
        let denial =
            self.denial_reader
                .read(line, line.record.time.unwrap_or_default(), &rules.catalogue);
        let Some(time) = line.record.time else { return };
        if line.weight() != Weight::None && feeds_window {
            self.storms.count_line(line, denial, process, time, rules);
        }
        if let Some(steps) = process.rate.count(time, &rules.limits) {
            self.storms.count_surge(line, steps, process, time, rules);
        }
    }

    #[inline]
    fn follow_run(&mut self, line: Line<'_>, mark: Option<Mark>, place: usize, rules: &Rules) {
        let time = line.record.time.unwrap_or_default();
        let process = self.processes.at(place);
        if !process.run.is_current(line.origin()) {
            if process.run.is_past(line.origin()) {
                return;
            }
            let run_event = process.switch_run(line, time, rules);
            self.follow_run_event(run_event, place, line, rules);
        }
        let process = self.processes.at(place);
        let run_event = process.hear(line, mark, time, rules);
        if process.name.tier != Tier::Other
            && let Some(groups) =
                recognize::stated(line, process.run.is_starting(time), &rules.catalogue)
        {
            for stated in groups {
                let changes = process.settings.compare(stated, &process.name, time);
                if line.record.time.is_some() {
                    changes
                        .into_iter()
                        .for_each(|it| self.process_history.add_change(it));
                }
            }
        }
        if run_event.is_some() {
            self.follow_run_event(run_event, place, line, rules);
        }
    }

    #[cold]
    fn follow_run_event(
        &mut self,
        run_event: Option<RunEvent>,
        place: usize,
        line: Line<'_>,
        rules: &Rules,
    ) {
        let process = self.processes.at(place);
        let Some(time) = line.record.time else { return };
        if let Some(run_event) = run_event {
            self.process_history
                .add_run_event(run_event, process, line, time);
        }
        if matches!(run_event, Some(RunEvent::Exited | RunEvent::Restarted)) {
            self.storms.count_exit(process, time, rules);
        }
        if process.is_missing() && !self.missing.contains(&process.key) {
            self.missing.push(process.key);
        }
        self.storms.follow_failure(process, false, time, rules);
    }

    #[inline]
    pub(crate) fn advance(&mut self, now: Time, rules: &Rules) {
        let before = std::mem::replace(&mut self.watermarks.now, now);
        if now.seconds() != before.seconds() && self.is_busy() {
            self.let_time_pass(rules);
        }
    }

    pub(crate) fn watch(&mut self, now: Time, rules: &Rules) {
        let quiet = rules.limits.quiet;
        let since = match self.totals.watched {
            None => now - quiet,
            // After a gap the node may have been off, and its processes get time to start.
            Some(before) if now - before.until > quiet => now,
            Some(before) => before.since,
        };
        self.totals.watched = Some(TimeRange { since, until: now });
        self.advance(now, rules);
        self.date_facts();
    }

    pub(crate) fn finish(&mut self, rules: &Rules) {
        self.watermarks.has_ended = true;
        self.backdate_checks(rules);
        self.date_facts();
        self.let_time_pass(rules);
    }

    /// Whether the mere passing of time can change anything.
    #[inline]
    pub(crate) fn is_busy(&self) -> bool {
        let is_fatal = |known: &KnownFact| known.fatal_since.is_some() && known.ended_at.is_none();
        self.storms.any_open() || !self.missing.is_empty() || self.facts.iter().any(is_fatal)
    }

    fn let_time_pass(&mut self, rules: &Rules) {
        self.count_downtime(rules);
        let now = self.watermarks.now;
        let is_over = |storm: &&Storm| {
            // The long wait only keeps an alert from flapping, and none will at the input's end.
            let has_stopped = self.watermarks.has_ended && storm.has_stopped_by(now, rules);
            (storm.end() <= now || has_stopped) && !self.lacks_sign_of_health(storm, rules)
        };
        let over = self.storms.open().filter(is_over);
        let over: Vec<_> = over.map(|storm| (storm.id, storm.end().min(now))).collect();
        for &(id, end) in &over {
            self.end_storm(id, end);
        }
        let forgotten = self.storms.forget_surplus();
        // A daemon runs for ever, whereas a report on an input should list all that fits.
        if self.totals.watched.is_some() && !forgotten.is_empty() {
            self.patterns.forget(&forgotten);
        }
    }

    fn end_storm(&mut self, id: Hash, at: Time) {
        let Some(storm) = self.storms.end(id, at) else {
            return;
        };
        if let Some(process) = self.processes.get_mut(storm.process.key()) {
            process.forget_storm(id);
        }
    }

    /// Ends these storms and facts, and stops waiting for their processes.
    pub(crate) fn dismiss(&mut self, ids: &[Hash], now: Time) {
        for &id in ids {
            for process in self.processes.iter_mut() {
                process.dismiss(id);
            }
            for fact in self.facts.iter_mut().filter(|fact| fact.id() == id) {
                fact.ended_at.get_or_insert(now);
            }
            self.members.dismiss(id, now);
            self.end_storm(id, now);
        }
    }
}
