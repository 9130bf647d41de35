//! One process: what it has logged, and what its own lines and its witnesses say of its life.

use super::Histogram;
use super::activity::Activity;
use super::checks::LastCheck;
use super::counts::Counts;
use super::failure::{Exit, Failure, back_off};
use super::last_words::{Ending, JUST_BEFORE, LastWords, RecentLines, reason_of};
use super::run::{Run, RunEvent, RunLine};
use super::settings::Settings;
use super::surge::Rate;
use crate::Rules;
use klogwatch_model::{Liveness, Weight};
use serde::{Deserialize, Serialize};
use std::sync::Arc;

use klogwatch_model::{Hash, Mark, ProcessId, Quote, Severity, Tier, Time};
use klogwatch_rules::recognize::Line;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Process {
    pub name: Arc<ProcessId>,
    #[serde(skip)]
    pub key: Hash,
    /// Its node's place in the table of processes.
    #[serde(skip)]
    pub(crate) node_place: usize,
    /// Its component as the metrics name it.
    #[serde(skip)]
    pub label: Arc<str>,
    #[serde(skip)]
    pub counts: Counts,
    pub errors: Histogram,
    pub warnings: Histogram,
    pub activity: Activity,
    /// None if it has logged nothing.
    pub last_heard: Option<Time>,
    /// The first time in a log of its that waits to be read.
    #[serde(skip)]
    pub resumes_at: Option<Time>,
    pub run: Run,
    pub recent: RecentLines,
    pub failure: Option<Box<Failure>>,
    /// The last line of the run before this one, if that run ended without a word.
    #[serde(skip)]
    pub(crate) killed_after: Option<Time>,
    pub checked: Option<LastCheck>,
    pub(crate) settings: Settings,
    pub(crate) rate: Rate,
}

impl Process {
    pub fn new(name: Arc<ProcessId>) -> Self {
        Self {
            name,
            ..Self::default()
        }
    }

    pub fn version(&self) -> Option<&Arc<str>> {
        self.settings.version()
    }

    /// It has exited and not come back, or its check fails.
    pub fn is_missing(&self) -> bool {
        self.awaits_restart() || self.checked.as_ref().is_some_and(LastCheck::is_failing)
    }

    /// The same, in the way that this storm stands for.
    pub fn is_missing_for(&self, storm: Hash) -> bool {
        let failure = self.failure.as_ref().filter(|it| it.storm == Some(storm));
        let checked = self.checked.as_ref().filter(|it| it.storm == Some(storm));
        failure.is_some_and(|it| it.awaits_restart) || checked.is_some_and(LastCheck::is_failing)
    }

    pub fn passes_probe_after(&self, time: Time) -> bool {
        self.checked
            .as_ref()
            .is_some_and(|it| it.liveness == Liveness::Healthy && it.at >= time)
    }

    /// It began to stop after `time`, and has not been heard since it would have finished.
    pub fn stays_stopped_since(&self, time: Time) -> bool {
        self.run
            .stopped_at(self.last_heard)
            .is_some_and(|stopped| stopped >= time)
    }

    pub(super) fn pass_probe(&mut self, time: Time) {
        if let Some(failure) = &mut self.failure {
            failure.end_wait(time);
        }
    }

    /// Says whether its tier has changed. A pod's depends on more than its name, and stays.
    pub(super) fn apply_tier(&mut self, rules: &Rules) -> bool {
        let tier = rules.catalogue.component(&self.name.component).tier;
        let has_changed = tier != self.name.tier && self.name.pod.is_none();
        if has_changed {
            Arc::make_mut(&mut self.name).tier = tier;
        }
        has_changed
    }

    /// What stood behind this storm is over.
    pub(super) fn forget_storm(&mut self, id: Hash) {
        self.failure.take_if(|failure| failure.storm == Some(id));
        self.rate.storm.take_if(|storm| *storm == id);
        if let Some(checked) = &mut self.checked {
            checked.storm.take_if(|storm| *storm == id);
        }
    }

    /// `id` is a storm's, or its own key for a failure that has made no storm.
    pub(super) fn dismiss(&mut self, id: Hash) {
        self.failure.take_if(|_| self.key == id);
        if let Some(checked) = self.checked.as_mut().filter(|it| it.storm == Some(id)) {
            checked.is_dismissed = true;
        }
    }

    pub fn awaits_restart(&self) -> bool {
        self.failure
            .as_ref()
            .is_some_and(|failure| failure.awaits_restart)
    }

    #[inline(always)]
    pub(super) fn count(&mut self, line: Line<'_>, rules: &Rules) {
        let record = line.record;
        self.counts.events.add(record.severity, 1);
        self.counts.bytes += u64::from(record.bytes);
        if let Some(cause) = line.cause(&rules.catalogue) {
            self.counts.add_cause(cause.key, &cause.id, 1);
        }
        // A line with no header and no time of its own may be anything, such as the prose around a paste.
        let is_ordinary = match record.severity {
            Severity::Info | Severity::Warning => true,
            Severity::Unknown => record.time.is_some() && !record.borrowed_time,
            Severity::Error | Severity::Fatal => false,
        };
        if is_ordinary && line.weight() == Weight::None {
            self.activity.add(record.time);
        }
        match (record.time, record.severity) {
            (Some(time), Severity::Warning) => self.warnings.add(time, 1, rules.history),
            (Some(time), Severity::Error | Severity::Fatal) => {
                self.errors.add(time, 1, rules.history)
            }
            _ => {}
        }
    }

    /// The first line of another container's log, or with another pid.
    #[cold]
    pub(super) fn switch_run(
        &mut self,
        line: Line<'_>,
        time: Time,
        rules: &Rules,
    ) -> Option<RunEvent> {
        let run_event = self.run.switch_to(line.origin(), time);
        self.follow_start(run_event?, line, time, rules);
        run_event
    }

    /// A line of the current run. `mark` is None for what it says as a witness of another.
    #[inline]
    pub(super) fn hear(
        &mut self,
        line: Line<'_>,
        mark: Option<Mark>,
        time: Time,
        rules: &Rules,
    ) -> Option<RunEvent> {
        let names_cause = mark == Some(Mark::Exit) && reason_of(line, &rules.catalogue).is_some();
        let heard = RunLine {
            time,
            borrowed_time: line.record.borrowed_time,
            pattern: line.record.pattern,
            names_cause,
        };
        let run_event = self.run.hear(heard, mark);
        match run_event {
            None if mark != Some(Mark::Exit) && self.run.is_dead() => self.hear_late(line, rules),
            None if mark != Some(Mark::Exit) => {}
            // An exit in the midst of a stop says more than the stop does.
            None | Some(RunEvent::Stopped) => self.recent.keep_stop(line, &rules.catalogue),
            Some(run_event @ (RunEvent::Started | RunEvent::Restarted)) => {
                self.recent.drop_lines_before_banner(time);
                self.follow_start(run_event, line, time, rules);
            }
            Some(run_event) => {
                self.follow_exit(
                    run_event,
                    self.recent.before_exit(line, &rules.catalogue),
                    time,
                    rules,
                );
                self.failure
                    .iter_mut()
                    .for_each(|failure| failure.awaits_restart &= !line.origin().can_move);
                self.presume_earlier_runs(line, rules);
            }
        }
        // With no banner, any line shows that it is back.
        let run_event = run_event
            .or((self.awaits_restart() && !self.run.is_dead()).then_some(RunEvent::Started));
        if let Some(failure) = self.failure.as_mut().filter(|_| !self.run.is_dead()) {
            failure.end_wait(time);
        }
        self.remember(line, rules);
        run_event
    }

    /// The journal can have systemd's word of an exit ahead of the process's own last line.
    #[cold]
    fn hear_late(&mut self, line: Line<'_>, rules: &Rules) {
        let is_unexplained = |failure: &&mut Box<Failure>| {
            failure.words.ending == Ending::Reported && says_it_exited(&failure.words.quote)
        };
        let is_reason = !matches!(line.record.severity, Severity::Info | Severity::Warning);
        if let Some(failure) = self
            .failure
            .as_mut()
            .filter(is_unexplained)
            .filter(|_| is_reason)
        {
            failure.witness = Some(failure.words.quote.clone());
            failure.reconsider(
                self.recent.before_exit(line, &rules.catalogue),
                &rules.catalogue,
            );
        }
    }

    /// Keeps a line of the current run, in case it turns out to be last words.
    #[inline]
    pub(super) fn remember(&mut self, line: Line<'_>, rules: &Rules) {
        let matters = self.name.tier != Tier::Other || self.name.is_add_on();
        if matters && !self.run.is_dead() {
            self.recent.keep(line, &rules.catalogue);
        }
    }

    /// What systemd, the kernel, the kubelet or a supervisor says of it.
    pub(super) fn witness(
        &mut self,
        line: Line<'_>,
        mark: Mark,
        time: Time,
        rules: &Rules,
    ) -> Option<RunEvent> {
        if mark == Mark::Killed
            && (self.last_heard.is_some()
                || rules
                    .catalogue
                    .outage_signs(&self.name.component)
                    .is_empty())
        {
            // If it was this one, a restart or another witness will show it, and this is why.
            self.recent.keep(line, &rules.catalogue);
            return None;
        }
        let last_exit = self
            .failure
            .as_ref()
            .and_then(|failure| failure.exits.last());
        let seen = LastWords::of_witness(line, &rules.catalogue);
        let run_event = self.run.witness(
            mark,
            seen.ending == Ending::Named,
            time,
            last_exit.map(|exit| time - exit.time),
        );
        let quote = seen.quote.clone();
        match run_event {
            None if mark == Mark::Down => {
                let is_kill = |words: &LastWords| {
                    words.ending == Ending::Named && words.quote.writer != self.name
                };
                let seen = self
                    .recent
                    .at_end(&rules.catalogue)
                    .filter(is_kill)
                    .unwrap_or(seen);
                let failure = self
                    .failure
                    .get_or_insert_with(|| Box::new(Failure::new(seen.clone(), time)));
                failure.extend(seen, time, self.run.alive_since, &rules.limits);
            }
            Some(run_event @ (RunEvent::Exited | RunEvent::ExitedAsKnown)) => {
                let own = self
                    .recent
                    .at_end(&rules.catalogue)
                    .filter(|_| run_event == RunEvent::Exited);
                let is_deliberate = |own: &LastWords| {
                    says_it_exited(&quote)
                        && own.quote.time.is_none_or(|said| time - said <= JUST_BEFORE)
                };
                let words = match own {
                    // It chose to exit, so what it logged last is its reason.
                    Some(own) if seen.ending < Ending::Named && is_deliberate(&own) => LastWords {
                        ending: own.ending.max(Ending::Unnamed),
                        ..own
                    },
                    Some(own) if seen.ending < Ending::Named => own,
                    _ => seen,
                };
                self.follow_exit(run_event, words, time, rules);
            }
            Some(run_event @ RunEvent::Started) => {
                self.follow_start(run_event, line, time, rules);
                return Some(run_event);
            }
            _ => return run_event,
        }
        let failure = self.failure.as_mut()?;
        failure.awaits_restart |= run_event.is_some();
        // The kernel does not tell of a restart.
        failure.awaits_restart &= mark != Mark::Killed;
        // The first line about a death is the one with its status.
        let is_same_death = failure
            .witness
            .as_ref()
            .is_some_and(|kept| kept.time >= failure.exits.last().map(|exit| exit.time));
        if failure.words.quote != quote && (run_event.is_none() || !is_same_death) {
            failure.witness = Some(quote);
        }
        run_event
    }

    pub(super) fn reboot(&mut self, time: Time) {
        // The journal's backlog may be read after the logs of the runs that the boot began.
        if self.run.alive_since > Some(time) {
            return;
        }
        self.run.reboot(time);
        self.failure.take_if(|failure| failure.storm.is_none());
        self.failure
            .iter_mut()
            .for_each(|failure| failure.end_wait(time));
    }

    fn follow_start(
        &mut self,
        run_event: RunEvent,
        first_line: Line<'_>,
        time: Time,
        rules: &Rules,
    ) {
        if run_event == RunEvent::Restarted {
            let catalogue = &rules.catalogue;
            let words = self
                .recent
                .at_stop()
                .or_else(|| self.recent.at_end(catalogue))
                .unwrap_or_else(|| LastWords {
                    cause: None,
                    ending: Ending::Silent,
                    ..LastWords::of_witness(first_line, catalogue)
                });
            self.killed_after = self.recent.last_time();
            // Nobody knows for how long it was dead, so only how often counts.
            self.fail(words, time, None, rules);
        }
        self.failure
            .iter_mut()
            .for_each(|failure| failure.end_wait(time));
        self.recent = RecentLines::default();
    }

    fn follow_exit(&mut self, run_event: RunEvent, words: LastWords, time: Time, rules: &Rules) {
        if let (RunEvent::ExitedAsKnown, Some(failure)) = (run_event, &mut self.failure) {
            return failure.reconsider(words, &rules.catalogue);
        }
        // In a dump, an earlier run's log may come after the current one's.
        let is_back = self
            .activity
            .last()
            .is_some_and(|last| last - time > JUST_BEFORE);
        let awaits_restart = self.name.tier != Tier::Other && !is_back;
        let alive_since = self.run.alive_since.take();
        self.fail(words, time, alive_since, rules).awaits_restart = awaits_restart;
    }

    fn fail(
        &mut self,
        words: LastWords,
        time: Time,
        alive_since: Option<Time>,
        rules: &Rules,
    ) -> &mut Failure {
        let is_own_fault = words.ending != Ending::LostLease;
        let failure = self
            .failure
            .get_or_insert_with(|| Box::new(Failure::new(words.clone(), time)));
        let is_watched = is_own_fault && self.name.tier != Tier::Other;
        let after = time
            - failure
                .down
                .until
                .max(alive_since.filter(|_| is_watched).unwrap_or_default());
        failure.extend(words, time, alive_since, &rules.limits);
        failure.count(
            Exit {
                time,
                after,
                is_own_fault,
            },
            &rules.limits,
        );
        failure
    }

    /// The kubelet keeps only the last run or two, so `5.log` that fails at once is itself a crash loop.
    fn presume_earlier_runs(&mut self, exit: Line<'_>, rules: &Rules) {
        let Some(failure) = self
            .failure
            .as_mut()
            .filter(|failure| failure.awaits_restart)
        else {
            return;
        };
        let restarts = exit
            .origin()
            .restarts
            .filter(|&restarts| restarts >= rules.limits.crash_loop_exits.get());
        let is_short = exit.origin().is_numbered && !self.run.has_lasted();
        if let Some(restarts) = restarts.filter(|_| is_short && self.run.is_first()) {
            failure.earlier = back_off(restarts);
        }
    }

    pub(super) fn save(&self) -> Self {
        let mut saved = self.clone();
        saved.recent.redact();
        saved
    }
}

/// Whether systemd says that the process ended by itself, and not by a signal.
fn says_it_exited(witness: &Quote) -> bool {
    witness.text.contains("code=exited")
}
