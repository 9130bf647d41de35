//! The suspects of an input that has ended: lines that made no storm, and a last clean stop.
//!
//! Every start logs errors, so what counts is what the process did afterwards.

use std::borrow::Cow;
use std::cmp::Reverse;

use foldhash::{HashMap, HashSet};
use klogwatch_model::{
    Hash, MilestoneKind, Programs, Role, Severity, Span, StormKind, Tier, Time, Weight,
};
use klogwatch_rules::catalogue::HintFit;

use super::suspect::single;
use super::{Basis, Specificity, Suspect, score};
use crate::detect::{Ending, Process, Row, TimeRange};
use crate::{Evidence, Rules};

const MAX_SUSPECTS: usize = 200;
/// Lines this close to an error are part of the same event.
pub(super) const SAME_EVENT: Span = Span::millis(500);
/// The kubelet retries a pod at least this often.
const MAX_PATIENCE: Span = Span::minutes(5);
/// So many ordinary lines for each error show a process at work.
const LINES_OF_WORK: u64 = 10;
/// What is said as a process fails is this close to the line that tells of its exit.
const LINES_BEFORE_EXIT: u64 = 4;
const TIME_BEFORE_EXIT: Span = Span::seconds(2);

/// Makes a line at Info, or with no header, worth showing when there is nothing better.
const TROUBLE_WORDS: [&str; 21] = [
    "fail",
    "error",
    "cannot ",
    "can't ",
    "unable to",
    "could not",
    "couldn't",
    " is not ",
    "refused",
    "denied",
    "timed out",
    "not found",
    "invalid",
    "mismatch",
    "no such ",
    "must be ",
    "overflow",
    "blocked for",
    "bug: ",
    "file-max",
    "not ready",
];

pub fn suspects<'a>(evidence: &'a Evidence, rules: &'a Rules) -> Vec<Suspect<'a>> {
    // Until when a storm speaks for each pattern and cause.
    let mut in_storms = HashMap::default();
    let mut usual = HashSet::default();
    for storm in evidence.storms.iter() {
        let patterns = storm.summary.patterns.iter().copied();
        if !storm.is_fault() {
            usual.extend(patterns);
            continue;
        }
        for key in patterns.chain(storm.cause().map(Hash::of)) {
            let end = in_storms.entry(key).or_insert(Time::MIN);
            *end = storm.end().max(*end);
        }
    }
    let rows = evidence.patterns.sorted();
    let exits: Vec<_> = rows.iter().copied().filter(|row| row.is_exit).collect();

    let (mut suspects, mut info_patterns) = (Vec::new(), HashSet::default());
    for row in rows {
        info_patterns.extend((row.severity == Severity::Info).then_some(row.id));
        let keys = [Some(row.id), row.cause.as_deref().map(Hash::of)];
        let mut ends = keys.iter().flatten().filter_map(|key| in_storms.get(key));
        let is_in_storm = row
            .last_seen
            .is_some_and(|last| ends.any(|&end| last <= end));
        let is_trouble = row.weight > Weight::None
            || (row.cause.is_none() && reads_as_trouble(&row.sample.text));
        if is_trouble && !is_in_storm {
            let weight = if usual.contains(&row.id) {
                Weight::Evidence
            } else {
                row.weight
            };
            suspects.extend(of_row(row, weight, &exits, evidence, rules));
        }
    }
    suspects.extend(
        evidence
            .processes
            .iter()
            .filter_map(|it| clean_stop(it, evidence, rules)),
    );
    suspects.sort_by_cached_key(|suspect| Reverse(score::of(suspect)));
    suspects.truncate(MAX_SUSPECTS);
    for suspect in suspects
        .iter_mut()
        .filter(|it| it.specificity != Specificity::Elsewhere)
    {
        suspect.hint_fit = match rules.catalogue.hint_fit(&suspect.storm.words) {
            _ if info_patterns.contains(&suspect.storm.id) => HintFit::None,
            // A known cause says as much already.
            HintFit::Kind if suspect.cause.is_some() => HintFit::None,
            fit => fit,
        };
        if suspect.hint_fit == HintFit::Exact && suspect.cause.is_none() {
            suspect.specificity = suspect.specificity.max(Specificity::UnknownError);
        }
    }
    suspects
}

pub(super) fn reads_as_trouble(text: &str) -> bool {
    let text = text.to_ascii_lowercase();
    let is_echo = ["flag: ", "+ ", "++ "]
        .iter()
        .any(|start| text.starts_with(start));
    !is_echo && TROUBLE_WORDS.iter().any(|word| text.contains(word))
}

/// None if what followed shows that it was harmless.
fn of_row<'a>(
    row: &Row,
    weight: Weight,
    exits: &[&Row],
    evidence: &Evidence,
    rules: &'a Rules,
) -> Option<Suspect<'a>> {
    let process = evidence.processes.get(row.last_writer)?;
    // What a process logs as it is being stopped is no fault.
    let stopped_at = process.run.stopped_at(process.last_heard);
    if stopped_at.is_some_and(|stop| {
        row.first_seen
            .is_none_or(|first| first + SAME_EVENT >= stop)
    }) {
        return None;
    }
    let mut storm = single(
        row.id,
        &row.sample.writer,
        &row.sample,
        StormKind::Sustained,
    );
    storm.cause = row.cause.clone();
    storm.count = row.count;
    storm.last_seen = row.last_seen.unwrap_or_default();
    storm.summary.weight = weight;
    storm.summary.patterns = vec![row.id];
    let mut suspect = Suspect::new(Cow::Owned(storm), Basis::Line, rules);

    let AfterError {
        has_stopped,
        is_chronic,
        is_stale,
    } = match row.first_seen.zip(row.last_seen) {
        Some((since, until)) => {
            after_dated_error(row, TimeRange { since, until }, process, evidence, rules)
        }
        None => after_undated_error(row, process, evidence),
    };
    // The last words of the control plane are known from its runs, and a witness has none.
    let could_exit = process.name.tier == Tier::Other && !is_system(process) && !has_stopped;
    if could_exit && suspect.specificity != Specificity::Symptom && is_said_as_it_failed(row, exits)
    {
        suspect.is_last_words = suspect.specificity != Specificity::Elsewhere;
        suspect.specificity = suspect.specificity.max(Specificity::UnknownError);
        return Some(suspect);
    }
    suspect.kept_working = has_stopped || is_chronic;
    suspect.is_over = has_stopped || is_stale;
    let is_at_work = process.activity.lines >= LINES_OF_WORK;
    let is_usual = weight == Weight::Evidence && is_at_work;
    let is_noise = suspect.specificity == Specificity::Little
        && (suspect.kept_working || is_stale || is_usual);
    let has_healed = has_stopped && is_stale && is_at_work;
    (!has_healed && !is_noise).then_some(suspect)
}

/// What came after a pattern's last line.
struct AfterError {
    /// Its process went on without it.
    has_stopped: bool,
    /// Its process worked between its lines.
    is_chronic: bool,
    /// The input goes on for long after it.
    is_stale: bool,
}

fn after_dated_error(
    row: &Row,
    period: TimeRange,
    process: &Process,
    evidence: &Evidence,
    rules: &Rules,
) -> AfterError {
    let lines_between = row.activity_at_last.saturating_sub(row.activity_at_first);
    let is_chronic =
        period.span() >= rules.limits.quiet && lines_between / LINES_OF_WORK >= row.count;
    // A line that comes once a minute has not stopped after ten seconds.
    let gaps = i64::try_from(row.count.saturating_sub(1).max(1)).unwrap_or(i64::MAX);
    let usual_gap = Span::millis(period.span().micros() / gaps / 1000);
    let patience = if is_chronic {
        Span::ZERO
    } else {
        MAX_PATIENCE.min(usual_gap * 2)
    };

    let is_stale = evidence.watermarks.now - period.until > patience.max(rules.limits.quiet);
    let worked_for = process
        .activity
        .last()
        .map_or(Span::ZERO, |last| last - period.until);
    let lines_since = process.activity.lines.saturating_sub(row.activity_at_last);
    let was_heard_later = process.last_heard > Some(period.until + rules.limits.quiet)
        && process.activity.lines >= LINES_OF_WORK;
    let is_running = !process.run.is_dead() && process.run.stopped_at(process.last_heard).is_none();
    let has_logged_more = (is_stale && (lines_since > 0 || was_heard_later))
        || (is_running && lines_since >= LINES_OF_WORK / 2);
    // A line that every start logs seems slow where several masters start in turn.
    let started_at = process.run.alive_since.unwrap_or_default();
    let has_outlived_it = period.since < started_at
        && process.run.is_starting(period.until)
        && evidence.watermarks.now - period.until.max(started_at) > rules.limits.max_gap;
    AfterError {
        has_stopped: worked_for > patience.max(SAME_EVENT) || has_logged_more || has_outlived_it,
        is_chronic,
        is_stale,
    }
}

/// With no time, only the order of the lines can show that the process went on.
fn after_undated_error(row: &Row, process: &Process, evidence: &Evidence) -> AfterError {
    let lines_since = process.activity.lines.saturating_sub(row.activity_at_last);
    let has_dated_work =
        process.activity.last().is_some() && process.activity.lines >= LINES_OF_WORK;
    // The kernel's buffer goes back to the boot, so beside dated logs it shows nothing to be current.
    let is_background = is_system(process) && evidence.totals.seen.is_some();
    AfterError {
        has_stopped: lines_since > 1 && process.activity.last().is_none(),
        is_chronic: has_dated_work || is_background,
        is_stale: false,
    }
}

fn is_system(process: &Process) -> bool {
    let program = Programs::built_in().get(&process.name.component);
    program.is_some_and(|program| program.role == Role::System)
}

/// Whether its last line came just before one that tells of an exit, such as systemd's or a shell's.
fn is_said_as_it_failed(row: &Row, exits: &[&Row]) -> bool {
    let follows = |exit: &&Row| {
        let lines = exit.last_line.checked_sub(row.last_line);
        let times = exit.last_seen.zip(row.last_seen);
        exit.sample.file == row.sample.file
            && lines.is_some_and(|lines| lines <= LINES_BEFORE_EXIT)
            && times.is_none_or(|(exit, said)| exit - said <= TIME_BEFORE_EXIT)
    };
    !row.is_exit && exits.iter().any(follows)
}

/// A control-plane process whose log ends in a clean stop. The reason is in its supervisor's log.
fn clean_stop<'a>(process: &Process, evidence: &Evidence, rules: &'a Rules) -> Option<Suspect<'a>> {
    let is_needed = process.name.tier == Tier::ControlPlane;
    process
        .run
        .stopped_at(process.last_heard)
        .filter(|_| is_needed)?;
    let last = evidence
        .process_history
        .milestones
        .iter()
        .rfind(|it| it.process == process.name)?;
    let words = last
        .words
        .as_ref()
        .filter(|_| last.kind == MilestoneKind::Stop)?;
    let mut storm = single(
        process.key.and("stop"),
        &process.name,
        words,
        StormKind::Down,
    );
    storm.ending = Some(Ending::Stopped);
    storm.summary.weight = Weight::Warning;
    let mut suspect = Suspect::new(Cow::Owned(storm), Basis::Exit, rules);
    suspect.specificity = Specificity::Symptom;
    Some(suspect)
}
