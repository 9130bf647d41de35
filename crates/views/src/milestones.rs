//! Starts, exits, changes and first errors in order of time, with a lane for each node.

use klogwatch_model::{Change, Hash, Span, Time};
use klogwatch_report::words;
use klogwatch_report::{Milestone, MilestoneKind, Report};

/// Processes of one node that start or stop within this time are told together.
const TOGETHER: Span = Span::seconds(10);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Change,
    Milestone(MilestoneKind),
}

const START: Kind = Kind::Milestone(MilestoneKind::Start);
const STOP: Kind = Kind::Milestone(MilestoneKind::Stop);
const EXIT: Kind = Kind::Milestone(MilestoneKind::Exit);

impl Kind {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Change => "change",
            START => "start",
            STOP => "stop",
            EXIT => "exit",
            Self::Milestone(MilestoneKind::FirstError) => "error",
        }
    }
}

/// Its text is not yet printable.
pub struct Entry<'a> {
    pub time: Time,
    pub node: Option<&'a str>,
    pub kind: Kind,
    /// An exit's last words, or the first error.
    pub message: Option<&'a str>,
    components: Vec<&'a str>,
    change: Option<&'a Change>,
    /// How many alike it stands for.
    count: u64,
    /// The time of the last of them. None for a single one.
    until: Option<Time>,
}

impl<'a> Entry<'a> {
    fn of_milestone(milestone: &'a Milestone) -> Self {
        Self {
            time: milestone.time,
            node: milestone.node.as_deref(),
            kind: Kind::Milestone(milestone.kind),
            message: milestone.message.as_deref(),
            components: vec![words::program(&milestone.component)],
            change: None,
            count: milestone.count,
            until: milestone.until,
        }
    }

    fn of_change(change: &'a Change) -> Self {
        Self {
            time: change.time,
            node: change.node.as_deref(),
            kind: Kind::Change,
            message: None,
            components: vec![words::program(&change.component)],
            change: Some(change),
            count: 1,
            until: None,
        }
    }

    /// Tells it from the other entries.
    pub fn key(&self) -> Hash {
        Hash::of(self.components[0])
            .and(self.node.unwrap_or(""))
            .and(self.kind.as_str())
            .and(self.time.micros().to_le_bytes())
    }

    /// `etcd exited 6 times, until 09:20:01`.
    pub fn phrase(&self) -> String {
        let who = words::first_few(&self.components);
        let phrase = match (self.change, self.kind) {
            (Some(change), _) => return words::difference(change),
            (_, START) => format!("{who} started"),
            (_, STOP) => format!("{who} stopped"),
            (_, EXIT) => format!("{who} exited"),
            _ => return format!("{who}'s first error"),
        };
        let times = words::count(self.count, "time");
        match self.until {
            _ if self.count <= 1 => phrase,
            Some(last) => format!(
                "{phrase} {times}, until {}",
                words::moment_near(last, self.time)
            ),
            None => format!("{phrase} {times}"),
        }
    }
}

pub struct MilestoneList<'a> {
    pub entries: Vec<Entry<'a>>,
    /// The nodes of the entries, by name.
    pub lanes: Vec<Option<&'a str>>,
    /// Entries that were left out before and after.
    pub omitted: (usize, usize),
}

impl<'a> MilestoneList<'a> {
    /// At most `most` entries, from shortly before `focus`, or else the latest. None if there is
    /// too little to tell.
    pub fn of(report: &'a Report, focus: Option<Time>, most: usize) -> Option<Self> {
        let changes = report.changes.iter().map(Entry::of_change);
        let mut entries: Vec<_> = changes
            .chain(report.milestones.iter().map(Entry::of_milestone))
            .collect();
        entries.sort_by_key(|entry| entry.time);
        let mut entries = join_neighbours(entries);
        let is_loop = entries.iter().any(|entry| entry.count > 1);
        if entries.len() < 3 && !is_loop && report.changes.is_empty() {
            return None;
        }
        let at_focus = focus.map_or(entries.len(), |focus| {
            entries.partition_point(|it| it.time < focus)
        });
        let before = at_focus
            .saturating_sub(most / 3)
            .min(entries.len().saturating_sub(most));
        let after = entries.len().saturating_sub(before + most);
        entries.drain(..before);
        entries.truncate(most);
        let mut lanes: Vec<_> = entries.iter().map(|entry| entry.node).collect();
        lanes.sort_unstable();
        lanes.dedup();
        Some(Self {
            entries,
            lanes,
            omitted: (before, after),
        })
    }

    pub fn lane(&self, entry: &Entry) -> usize {
        self.lanes
            .iter()
            .position(|&node| node == entry.node)
            .unwrap_or(0)
    }

    /// Each entry's time, with its date where that is not the date of the one before.
    pub fn timed(&self) -> impl Iterator<Item = (Option<String>, &Entry<'a>)> {
        let mut shown = String::new();
        self.entries.iter().map(move |entry| {
            let date = words::formatted(entry.time, "%Y-%m-%d");
            (
                Some(date.clone())
                    .filter(|date| *date != std::mem::replace(&mut shown, date.clone())),
                entry,
            )
        })
    }

    /// `3 earlier and 12 later`.
    pub fn omission(&self) -> Option<String> {
        let parts = [(self.omitted.0, "earlier"), (self.omitted.1, "later")].into_iter();
        let parts: Vec<_> = parts
            .filter(|&(count, _)| count > 0)
            .map(|(n, when)| format!("{n} {when}"))
            .collect();
        (!parts.is_empty()).then(|| words::list(&parts))
    }
}

fn join_neighbours(entries: Vec<Entry>) -> Vec<Entry> {
    let mut told: Vec<Entry> = Vec::new();
    for entry in entries {
        match told
            .iter_mut()
            .rev()
            .take_while(|it| entry.time - it.time <= TOGETHER)
            .find(|it| it.node == entry.node)
        {
            Some(last)
                if matches!(entry.kind, START | STOP)
                    && last.kind == entry.kind
                    && last.count == 1
                    && entry.count == 1
                    && !last.components.contains(&entry.components[0]) =>
            {
                last.components.extend(entry.components);
            }
            _ => told.push(entry),
        }
    }
    told
}
