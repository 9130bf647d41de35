//! The storms of processes that are down: one for a row of failed runs, and one for failed checks.

use klogwatch_model::{Liveness, Quote, Span, StormKind, Tier, Time};
use klogwatch_rules::catalogue::CRASH_LOOP;

use super::storm::Bucket;
use super::storm::StormTrigger;
use super::storms::Storms;
use super::summary::LineSummary;
use super::{Ending, Process, Storm, TimeRange};
use crate::Rules;

impl Storms {
    /// Opens or updates the storm of a process that fails. `at_once`: do not wait for it to last.
    pub(super) fn follow_failure(
        &mut self,
        process: &mut Process,
        at_once: bool,
        now: Time,
        rules: &Rules,
    ) {
        let Some(failure) = &mut process.failure else {
            return;
        };
        if let Some(storm) = failure.storm.and_then(|id| self.get_mut(id)) {
            return storm.follow(failure, rules);
        }
        let is_needed = process.name.tier != Tier::Other;
        let is_looping = failure.is_looping(&rules.limits);
        let has_lasted = is_needed && failure.down.span() >= rules.limits.sustained_span;
        if !(is_looping || has_lasted || at_once) {
            return;
        }
        let unnamed = rules.catalogue.find(CRASH_LOOP);
        if !is_needed && failure.words.cause.is_none() && unnamed.is_none_or(|it| it.silenced) {
            return;
        }

        let since = failure.down.since;
        let mut times: Vec<_> = failure.exits.iter().map(|exit| exit.time).collect();
        times.retain(|&time| is_looping || time >= since);
        if times.first().is_none_or(|&first| first > since) {
            times.insert(0, since);
        }
        let mut first = &failure.first;
        if first.time < Some(times[0] - rules.limits.max_gap) {
            first = &failure.words.quote;
        }
        let onset = onset(times, first.clone(), Span::ZERO);
        let mut storm = Storm::new(process.key, &process.name, onset, now, rules);
        storm.follow(failure, rules);
        failure.storm = Some(storm.id);
        self.add(storm, process, rules);
    }

    pub(super) fn count_exit(&mut self, process: &Process, time: Time, rules: &Rules) {
        let id = process.failure.as_ref().and_then(|failure| failure.storm);
        if let Some(storm) = id.and_then(|id| self.get_mut(id)) {
            storm.extend(time, 1, rules);
        }
    }

    /// Adds the time for which the kubelet had been backing off before the first run that was read.
    pub(super) fn backdate(&mut self, process: &mut Process, rules: &Rules) {
        if let Some(failure) = &mut process.failure
            && let Some(storm) = failure.storm.and_then(|id| self.get_mut(id))
        {
            failure.down.since = failure.down.since - std::mem::take(&mut failure.earlier);
            storm.kind = StormKind::CrashLoop;
            storm.follow(failure, rules);
        }
    }

    /// Opens or updates the storm of a process whose checks fail.
    pub(super) fn follow_check(&mut self, process: &mut Process, now: Time, rules: &Rules) {
        let Some(checked) = process.checked.as_mut().filter(|it| it.is_failing()) else {
            return;
        };
        let down = TimeRange {
            since: checked.failing_since.unwrap_or(now),
            until: checked.at.max(now),
        };
        let ending = match checked.liveness {
            Liveness::Absent => Ending::Absent,
            _ => Ending::Unhealthy,
        };
        if let Some(storm) = checked.storm.and_then(|id| self.get_mut(id)) {
            return storm.set_down(ending, down);
        }
        if down.span() < rules.limits.sustained_span {
            return;
        }
        let no_line = Quote {
            writer: process.name.clone(),
            ..Quote::default()
        };
        let onset = onset(vec![down.since], no_line, rules.limits.quiet);
        let key = process.key.and("check");
        let mut storm = Storm::new(key, &process.name, onset, down.until, rules);
        storm.set_down(ending, down);
        // A node that has just booted, or has never run the process, may still be pulling its image.
        let is_recent = |start| down.since - start < rules.limits.page_after_install;
        storm.is_at_install =
            process.last_heard.is_none() || checked.started_at.is_some_and(is_recent);
        checked.storm = Some(storm.id);
        self.add(storm, process, rules);
    }
}

fn onset(times: Vec<Time>, first: Quote, quiet: Span) -> StormTrigger {
    let buckets = times.into_iter().map(|first| Bucket { first, count: 1 });
    StormTrigger {
        kind: StormKind::Down,
        buckets: buckets.collect(),
        quiet,
        summary: LineSummary::default(),
        first,
    }
}
