//! The table of patterns: how often each was seen, and one sample.

use super::Histogram;
use super::call_sites::CallSites;
use crate::Rules;
use klogwatch_model::Mark;
use serde::{Deserialize, Serialize};
use std::cmp::Reverse;
use std::collections::hash_map::Entry;
use std::sync::Arc;

use foldhash::{HashMap, HashSet};

use klogwatch_model::{Component, Hash, Quote, Severity, Time, Weight};
use klogwatch_rules::catalogue::Cause;
use klogwatch_rules::recognize::{Line, SAMPLE_BYTES};

const MAX_ROWS: usize = 4096;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Row {
    pub id: Hash,
    pub severity: Severity,
    pub cause: Option<Arc<str>>,
    pub source: Option<Arc<str>>,
    pub template: Arc<str>,
    /// Its first line, which also names its component.
    pub sample: Quote,
    /// The highest.
    pub weight: Weight,
    pub bytes: u64,
    pub count: u64,
    pub first_seen: Option<Time>,
    pub last_seen: Option<Time>,
    pub history: Histogram,
    /// The process that logged its last line, and that line's number.
    pub last_writer: Hash,
    pub last_line: u64,
    /// How many ordinary lines its process had logged by its first line, and by its last.
    pub activity_at_first: u64,
    pub activity_at_last: u64,
    /// Its lines tell of another program's exit, as systemd's do.
    pub is_exit: bool,
    #[serde(skip)]
    pub count_in_process: u64,
}

#[derive(Debug, Default)]
pub struct Patterns {
    rows: HashMap<Hash, Box<Row>>,
    call_sites: CallSites,
    /// Rows that were dropped, and lines that got none.
    pub evicted: u64,
}

impl Patterns {
    /// Returns the line's row, if it gets one. `activity`: its process's ordinary lines so far.
    #[inline(always)]
    pub(super) fn count(&mut self, line: Line<'_>, activity: u64, rules: &Rules) -> Option<&Row> {
        let (record, cause) = (line.record, line.cause(&rules.catalogue));
        let key = row_key(
            record.pattern,
            line.component().key,
            record.severity,
            cause.map(|cause| cause.key),
        );
        let row: &mut Row = match self.rows.entry(key) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(free) if self.call_sites.admits(line, key, rules.history) => {
                free.insert(Row::new(line, cause, activity))
            }
            Entry::Vacant(_) => {
                self.evicted += 1;
                return None;
            }
        };
        row.weight = row.weight.max(line.weight());
        row.bytes = row.bytes.saturating_add(record.bytes.into());
        row.count = row.count.saturating_add(1);
        if row.count == 2 {
            self.call_sites.note_repeat(line);
        }
        row.count_in_process += 1;
        row.last_writer = line.origin().key;
        row.last_line = record.line;
        row.activity_at_last = activity;
        if let Some(time) = record.time {
            if row.first_seen.is_none_or(|first| time < first) {
                row.first_seen = Some(time);
            }
            row.last_seen = Some(row.last_seen.map_or(time, |last| last.max(time)));
            row.history.add(time, 1, rules.history);
        }
        Some(row)
    }

    #[inline]
    pub fn is_full(&self) -> bool {
        self.rows.len() >= MAX_ROWS
    }

    /// Drops a quarter of the rows at once, so that the cost of choosing them is shared by many lines.
    pub fn evict(&mut self, in_open_storms: &HashSet<Hash>) {
        let worth = |row: &Row| {
            (
                in_open_storms.contains(&row.id),
                row.count > 1,
                row.cause.is_some(),
                row.last_seen,
            )
        };
        self.evicted += evict_quarter(&mut self.rows, |row| worth(row));
        self.count_single_rows();
    }

    /// Drops the rows of these patterns that have no cause, and no line after the given time.
    pub(super) fn forget(&mut self, patterns: &HashMap<Hash, Time>) {
        let is_over = |row: &Row| {
            patterns
                .get(&row.id)
                .is_some_and(|&time| row.last_seen <= Some(time))
        };
        self.evicted += self
            .rows
            .extract_if(|_, row| row.cause.is_none() && is_over(row))
            .count() as u64;
        self.count_single_rows();
    }

    fn count_single_rows(&mut self) {
        self.call_sites.single_rows = self.rows.values().filter(|row| row.count == 1).count();
    }

    /// Most frequent first.
    pub fn sorted(&self) -> Vec<&Row> {
        let mut rows: Vec<_> = self.rows.iter().collect();
        rows.sort_unstable_by_key(|&(key, row)| (Reverse(row.count), key));
        rows.into_iter().map(|(_, row)| &**row).collect()
    }

    /// In no order.
    pub fn iter(&self) -> impl Iterator<Item = &Row> {
        self.rows.values().map(Box::as_ref)
    }

    pub(super) fn restore(rows: Vec<Row>) -> Self {
        let keyed = |row: Row| {
            let writer = &row.sample.writer;
            let component = Component::new(&writer.component, writer.tier).key;
            let cause = row.cause.as_deref().map(Hash::of);
            (
                row_key(row.id, component, row.severity, cause),
                Box::new(row),
            )
        };
        let mut patterns = Self {
            rows: rows.into_iter().map(keyed).collect(),
            ..Self::default()
        };
        patterns.count_single_rows();
        patterns
    }
}

#[inline]
fn row_key(pattern: Hash, component: Hash, severity: Severity, cause: Option<Hash>) -> Hash {
    pattern
        .mix(component.0)
        .mix(severity as u64)
        .mix(cause.unwrap_or_default().0)
}

/// Removes the quarter of a table that is worth least, and returns how many that was.
pub fn evict_quarter<T, W: Ord>(table: &mut HashMap<Hash, T>, worth: impl Fn(&T) -> W) -> u64 {
    let mut ranked: Vec<_> = table
        .iter()
        .map(|(&key, value)| (worth(value), key))
        .collect();
    let quarter = ranked.len() / 4;
    if quarter > 0 {
        ranked.select_nth_unstable(quarter);
    }
    ranked[..quarter]
        .iter()
        .for_each(|(_, key)| drop(table.remove(key)));
    quarter as u64
}

impl Row {
    #[cold]
    fn new(line: Line<'_>, cause: Option<&Cause>, activity: u64) -> Box<Self> {
        let sample = line.quote(SAMPLE_BYTES);
        Box::new(Self {
            activity_at_first: activity,
            is_exit: line.record.verdict.witness && line.record.verdict.mark == Some(Mark::Exit),
            id: line.record.pattern,
            severity: line.record.severity,
            cause: cause.map(|cause| Arc::clone(&cause.id)),
            source: line.source().map(Arc::from),
            template: line.template(&sample.text),
            sample,
            ..Self::default()
        })
    }
}
