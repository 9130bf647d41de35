//! The series of what was logged.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::sync::PoisonError;

use crate::families::Families;
use klogwatch_model::Severity;
use klogwatch_report::{Counters, Report, Snapshot};

const COMPONENTS: usize = 200;
const CAUSES: usize = 200;
const SEVERE_PATTERNS: usize = 150;
const OTHER_PATTERNS: usize = 50;
const LARGEST_COMPONENTS: usize = 100;
const LARGEST_PATTERNS: usize = 20;

pub fn events(families: &mut Families, counters: &Counters) {
    families
        .counter("lines_total", "Lines read.")
        .is(counters.lines as f64);
    families
        .counter(
            "entries_cut_total",
            "Entries that were cut for their length.",
        )
        .is(counters.cut as f64);

    let mut events = families.counter("events_total", "Log events.");
    for (component, severities) in counters.events.iter().take(COMPONENTS) {
        for (severity, count) in severities.each() {
            events.with(
                [("component", &**component), ("severity", severity.as_str())],
                count as f64,
            );
        }
    }
}

/// `increase()` cannot see the value that a series starts with, and there are too many causes to list
/// them all ahead. So a series that is new since the last scrape shows 0 once.
pub fn causes(families: &mut Families, snapshot: &Snapshot) {
    let scraped = snapshot.scraped_causes.lock();
    let mut scraped = scraped.unwrap_or_else(PoisonError::into_inner);
    let is_first_scrape = scraped.is_none();
    let scraped = scraped.get_or_insert_default();

    let mut causes = families.counter("cause_events_total", "Events that showed a known cause.");
    for (component, cause, count) in snapshot.counters.causes.iter().take(CAUSES) {
        let is_new = scraped.insert((component.clone(), cause.clone())) && !is_first_scrape;
        let count = if is_new { 0 } else { *count };
        causes.with([("component", component), ("cause", cause)], count as f64);
    }
}

pub fn patterns(families: &mut Families, report: &Report, counters: &Counters) {
    let rows = report.patterns.iter().zip(&counters.patterns);
    let totals = ranked(rows.map(|(row, &count)| ((row.id, &*row.component, row.severity), count)));

    // Ranked apart, or a verbose log would crowd out every error.
    let among = |severe| {
        totals
            .iter()
            .filter(move |((.., severity), _)| (*severity >= Severity::Warning) == severe)
    };
    let top = among(true)
        .take(SEVERE_PATTERNS)
        .chain(among(false).take(OTHER_PATTERNS));
    let mut patterns = families.counter(
        "pattern_events_total",
        "Events of the most frequent patterns.",
    );
    for &((id, component, severity), count) in top {
        let id = id.to_string();
        let labels = [
            ("pattern", &*id),
            ("component", component),
            ("severity", severity.as_str()),
        ];
        patterns.with(labels, count as f64);
    }
    families
        .counter(
            "patterns_evicted_total",
            "Patterns dropped from the full table.",
        )
        .is(counters.evicted_patterns as f64);
}

pub fn bytes(families: &mut Families, report: &Report, counters: &Counters) {
    let components = counters
        .bytes
        .iter()
        .map(|(component, bytes)| (component, *bytes));
    let mut family = families.counter("bytes_total", "Bytes logged, as they were written.");
    for (component, bytes) in ranked(components).into_iter().take(LARGEST_COMPONENTS) {
        family.with([("component", component)], bytes as f64);
    }

    let patterns = report
        .patterns
        .iter()
        .map(|row| ((row.id, &*row.component), row.bytes));
    let mut family = families.counter(
        "pattern_bytes_total",
        "Bytes of the patterns that logged the most.",
    );
    for ((id, component), bytes) in ranked(patterns).into_iter().take(LARGEST_PATTERNS) {
        family.with(
            [("pattern", &*id.to_string()), ("component", component)],
            bytes as f64,
        );
    }
}

/// The sum for each key, largest first. The report has a row for each cause of a pattern.
fn ranked<K: Ord>(rows: impl Iterator<Item = (K, u64)>) -> Vec<(K, u64)> {
    let mut totals = BTreeMap::<K, u64>::new();
    for (key, amount) in rows {
        let total = totals.entry(key).or_default();
        *total = total.saturating_add(amount);
    }
    let mut totals = Vec::from_iter(totals);
    totals.sort_by_key(|&(_, total)| Reverse(total));
    totals
}
