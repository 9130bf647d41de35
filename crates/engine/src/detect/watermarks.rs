//! How far the logs have been read. There is no other "now".

use foldhash::{HashMap, HashSet};
use klogwatch_model::{Hash, Time};

#[derive(Debug, Default)]
pub struct Watermarks {
    /// Every line up to this time has been recorded, but for the processes that are behind.
    pub now: Time,
    /// No more lines will come.
    pub has_ended: bool,
    /// By process.
    behind: HashMap<Hash, Time>,
    /// The processes whose logs are gone or unreadable.
    unavailable: HashSet<Hash>,
}

impl Watermarks {
    /// A process with two logs goes by the earlier time.
    pub(crate) fn hold_back(&mut self, processes: impl Iterator<Item = (Hash, Time)>) {
        self.behind.clear();
        for (key, time) in processes {
            let known = self.behind.entry(key).or_insert(time);
            *known = time.min(*known);
        }
    }

    pub(crate) fn mark_logs_missing(&mut self, processes: impl Iterator<Item = Hash>) {
        self.unavailable = processes.collect();
    }

    pub fn of(&self, process: Hash) -> Time {
        let behind = self.behind.get(&process);
        behind.map_or(self.now, |&time| time.min(self.now))
    }

    /// Whether the process may have logged lines before `time` that have not been read.
    pub fn may_have_missed(&self, process: Hash, time: Time) -> bool {
        let is_behind = self.behind.get(&process).is_some_and(|&read| read < time);
        is_behind || self.unavailable.contains(&process)
    }

    pub(super) fn are_all_level(&self) -> bool {
        self.behind.is_empty() && self.unavailable.is_empty()
    }
}
