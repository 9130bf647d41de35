//! Keeps a source line that never repeats itself from filling the table of patterns.

use foldhash::{HashMap, HashSet};
use klogwatch_model::Hash;
use klogwatch_rules::recognize::Line;

use super::History;

const MAX_REMEMBERED: usize = 7000;

/// How many rows may hold a pattern that has come only once.
#[derive(Clone, Copy)]
struct Allowance {
    /// While the table has fewer, no source line is limited.
    in_table: usize,
    of_source_line: u32,
}

/// One line can be the diagnosis of a finished input.
const IN_SCAN: Allowance = Allowance {
    in_table: 2048,
    of_source_line: 32,
};
/// A daemon alerts on what repeats, and holds and saves its rows for ever.
const IN_DAEMON: Allowance = Allowance {
    in_table: 256,
    of_source_line: 4,
};

#[derive(Debug, Default)]
pub struct CallSites {
    /// The rows with a count of one.
    pub single_rows: usize,
    /// How many of those each source line has made.
    made: HashMap<Hash, u32>,
    /// The keys of the rows that were refused.
    seen_once: HashSet<Hash>,
}

impl CallSites {
    /// Whether this line's new pattern gets a row. Beyond the allowance, it does only when it comes
    /// a second time.
    #[inline(never)]
    pub fn admits(&mut self, line: Line<'_>, row: Hash, history: History) -> bool {
        let allowance = if history == History::RECENT {
            IN_DAEMON
        } else {
            IN_SCAN
        };
        if self.made.len() >= MAX_REMEMBERED {
            self.made.clear();
        }
        if self.seen_once.len() >= MAX_REMEMBERED {
            self.seen_once.clear();
        }
        if let Some(site) = site_of(line) {
            let made = self.made.entry(site).or_default();
            let is_spent =
                self.single_rows >= allowance.in_table && *made >= allowance.of_source_line;
            if is_spent && self.seen_once.insert(row) {
                return false;
            }
            *made = made.saturating_add(1);
        }
        self.single_rows += 1;
        true
    }

    /// This line is the second of its row.
    #[cold]
    pub fn note_repeat(&mut self, line: Line<'_>) {
        self.single_rows = self.single_rows.saturating_sub(1);
        if let Some(made) = site_of(line).and_then(|site| self.made.get_mut(&site)) {
            *made = made.saturating_sub(1);
        }
    }
}

/// Each cause of a source line has an allowance of its own.
fn site_of(line: Line<'_>) -> Option<Hash> {
    let number = line.source_line()?;
    let cause = line.record.verdict.cause.map_or(0, |it| u64::from(it) + 1);
    let file = line.component().key.and(line.file());
    Some(file.mix(number.into()).mix(cause))
}

#[cfg(test)]
mod tests {
    use klogwatch_model::{Component, Tier};
    use klogwatch_rules::recognize::Batch;

    use super::*;

    #[test]
    fn in_a_daemon_a_source_line_that_never_repeats_stops_making_rows() {
        let log = "E0307 09:15:02.004211 1 a.go:1] a\nE0307 09:15:02.004211 1 b.go:1] b\n";
        let batch = Batch::of_log(log.as_bytes(), Component::new("app", Tier::Other));
        let (noisy, other) = (batch.get(0).unwrap(), batch.get(1).unwrap());
        let mut sites = CallSites::default();
        let mut admitted = |line, rows: std::ops::Range<u64>| {
            rows.filter(|&row| sites.admits(line, Hash(row), History::RECENT))
                .count()
        };
        assert_eq!(admitted(noisy, 0..1000), 256);
        assert_eq!(admitted(noisy, 999..1000), 1, "it came a second time");
        assert_eq!(admitted(other, 1000..2000), 4);

        sites.note_repeat(other);
        assert!(sites.admits(other, Hash(2000), History::RECENT));
    }
}
