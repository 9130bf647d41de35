//! What has happened to the processes, in order: starts, stops, exits and changes.

use std::collections::VecDeque;
use std::sync::Arc;

use klogwatch_model::{Change, MilestoneKind, ProcessId, Quote, Tier, Time};
use klogwatch_rules::recognize::{Line, SAMPLE_BYTES};
use serde::{Deserialize, Serialize};

use super::run::RunEvent;
use super::{Ending, Process};

const MAX_MILESTONES: usize = 256;
const MAX_CHANGES: usize = 256;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Milestone {
    pub kind: MilestoneKind,
    pub time: Time,
    pub process: Arc<ProcessId>,
    pub words: Option<Quote>,
    /// The further exits of a crash loop, and the time of the last.
    #[serde(default)]
    pub repeats: u64,
    pub until: Option<Time>,
    /// For a run that ended without a word, `time` is its last line, and it had ended by this.
    pub ended_by: Option<Time>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct ProcessHistory {
    pub milestones: VecDeque<Milestone>,
    pub changes: VecDeque<Change>,
}

impl ProcessHistory {
    pub(super) fn add_run_event(
        &mut self,
        run_event: RunEvent,
        process: &Process,
        line: Line<'_>,
        time: Time,
    ) {
        if process.name.tier == Tier::Other {
            return;
        }
        let milestone = |kind, words| Milestone {
            kind,
            time,
            process: Arc::clone(&process.name),
            words,
            repeats: 0,
            until: None,
            ended_by: None,
        };
        let last_words = process.failure.as_ref().map(|it| it.words.quote.clone());
        match run_event {
            RunEvent::Started => self.add(milestone(MilestoneKind::Start, None)),
            RunEvent::Stopped => self.add(milestone(
                MilestoneKind::Stop,
                Some(line.quote(SAMPLE_BYTES)),
            )),
            RunEvent::Exited => self.add_exit(milestone(MilestoneKind::Exit, last_words), process),
            RunEvent::Restarted => {
                let words = process.failure.as_ref().map(|failure| &failure.words);
                let words = words.filter(|words| words.ending > Ending::Silent);
                let mut exit = milestone(MilestoneKind::Exit, words.map(|it| it.quote.clone()));
                exit.time = process.killed_after.unwrap_or(time).min(time);
                exit.ended_by = Some(time);
                self.add_exit(exit, process);
                self.add(milestone(MilestoneKind::Start, None));
            }
            RunEvent::ExitedAsKnown => {}
        }
    }

    fn add(&mut self, milestone: Milestone) {
        // A run's first line and its banner both show its start.
        let last = self
            .milestones
            .iter()
            .rfind(|it| it.process == milestone.process);
        if milestone.kind != MilestoneKind::Start || last.is_none_or(|it| it.kind != milestone.kind)
        {
            push(&mut self.milestones, milestone, MAX_MILESTONES);
        }
    }

    /// A crash loop is one milestone, or its exits would push out how it began.
    fn add_exit(&mut self, exit: Milestone, process: &Process) {
        let is_own = |known: &Milestone| known.process == process.name;
        let is_again = process
            .failure
            .as_ref()
            .is_some_and(|failure| failure.is_repeated());
        let earlier = self
            .milestones
            .iter()
            .rposition(|it| is_own(it) && it.kind == MilestoneKind::Exit);
        let Some(place) = earlier.filter(|_| is_again) else {
            return self.add(exit);
        };
        self.milestones[place].repeats += 1;
        self.milestones[place].until = Some(exit.time);
        let since = self.milestones.split_off(place + 1);
        self.milestones
            .extend(since.into_iter().filter(|it| !is_own(it)));
    }

    /// A flag that was edited in a file is logged again by the next run, and etcd logs its own twice.
    pub(crate) fn add_change(&mut self, change: Change) {
        let is_same_setting = |known: &&Change| {
            known.node == change.node
                && known.component == change.component
                && known.what == change.what
        };
        let last = self.changes.iter().rfind(is_same_setting);
        if change.file.is_some() || last.is_none_or(|known| known.after != change.after) {
            push(&mut self.changes, change, MAX_CHANGES);
        }
    }
}

fn push<T>(list: &mut VecDeque<T>, item: T, limit: usize) {
    list.drain(..(list.len() + 1).saturating_sub(limit));
    list.push_back(item);
}
