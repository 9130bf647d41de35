//! The changes that could bear on a finding, and the one that explains it.

use klogwatch_model::{Change, Span, Tier, Time, Weight};

use super::Suspect;
use crate::{Evidence, Rules};

/// An edit this long before a finding may be why: a process reads its settings only as it starts.
const BEFORE: Span = Span::minutes(30);
/// A run logs its new flags only after the old one has been missed.
const AFTER: Span = Span::seconds(60);
const MAX_CHANGES: usize = 8;
/// A shorter value, such as `true` or `443`, is in a line by chance.
const MIN_QUOTED_BYTES: usize = 8;

/// The likeliest first.
pub fn around<'a>(
    started_at: Time,
    lead: &Suspect<'_>,
    members: &[Suspect<'_>],
    evidence: &'a Evidence,
    rules: &Rules,
) -> Vec<&'a Change> {
    let could_bear = |change: &&Change| {
        let is_needed = rules.catalogue.component(&change.component).tier != Tier::Other;
        let is_hit = |member: &Suspect<'_>| {
            let is_on_node = member.process().may_share_node(change.node.as_deref());
            is_about(change, member)
                || (is_needed && is_on_node && member.weight() == Weight::Critical)
        };
        members.iter().any(is_hit)
    };
    let period = started_at - BEFORE..=started_at + AFTER;
    let changes = evidence
        .process_history
        .changes
        .iter()
        .filter(|it| period.contains(&it.time));
    let mut changes: Vec<_> = changes.filter(could_bear).collect();
    changes.sort_by_cached_key(|change| {
        (
            !explains(change, lead),
            !is_about(change, lead),
            &*change.what != "version",
            change.after.as_deref().is_none_or(str::is_empty),
            (started_at - change.time).abs(),
        )
    });
    changes.truncate(MAX_CHANGES);
    changes
}

fn is_about(change: &Change, suspect: &Suspect<'_>) -> bool {
    let process = suspect.process();
    change.component == process.component && process.may_share_node(change.node.as_deref())
}

/// Whether the process fails in words that quote the setting that changed, or its new value.
pub fn explains(change: &Change, lead: &Suspect<'_>) -> bool {
    let words = &lead.storm.words.text;
    let value = change.after.as_deref().unwrap_or_default();
    let value = value.rsplit("://").next().unwrap_or(value);
    let quotes_value = value.len() >= MIN_QUOTED_BYTES && words.contains(value);
    let quotes_flag = change.what.starts_with("--") && words.contains(&*change.what);
    is_about(change, lead)
        && lead.is_down_or_stalled()
        && &*change.what != "version"
        && (quotes_flag || quotes_value)
}
