//! The line that each failed process last ended with, whether or not a finding holds it.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use klogwatch_model::MilestoneKind;

use super::{Evidence, Reporter, Role};

const MAX_PROCESSES: usize = 32;

/// The latest first.
pub fn last_words(reporter: &Reporter<'_>) -> Vec<Evidence> {
    let evidence = &reporter.engine.evidence;
    let failing = evidence.processes.iter();
    let failing = failing.filter_map(|it| Some((it.key, &it.failure.as_ref()?.words.quote)));
    // Once a process has recovered, only its milestones show how it failed.
    let exits = evidence.process_history.milestones.iter().rev();
    let exits = exits.filter(|it| it.kind == MilestoneKind::Exit);
    let exits = exits.filter_map(|it| Some((it.process.key(), it.words.as_ref()?)));

    let mut told = BTreeSet::new();
    let mut quotes = Vec::new();
    for (process, quote) in failing.chain(exits) {
        if !quote.text.is_empty() && told.insert(process) {
            quotes.push(quote);
        }
    }
    quotes.sort_by_key(|quote| Reverse(quote.time));
    quotes.truncate(MAX_PROCESSES);
    let quotes = quotes.into_iter();
    quotes
        .map(|quote| reporter.quote(Role::LastWords, quote))
        .collect()
}
