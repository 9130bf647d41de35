//! Follows files so that each line is read once, whatever is done to them or to the daemon.
//!
//! A followed name is a [`Log`]. Each file that has borne the name is a generation of it, read by a
//! stream and known by hashes of its content. When the name stops continuing what was read, the
//! rotated copies are searched for the rest of that generation and for any that were missed.

mod copies;
mod cursor;
mod descriptors;
mod disk;
mod expected;
mod file;
mod log;
mod log_glob;
mod released;
mod renames;
mod schedule;
mod searcher;
mod selection;
mod stream;
mod utf16;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use foldhash::HashMap;
use serde::{Deserialize, Serialize};

pub use self::file::open_log;
pub use self::log::{Log, Piece};
pub use self::log_glob::Glob;
pub use self::selection::{Selection, is_wanted_pod_log, usual_pod_logs};
pub use self::stream::StreamId;

use self::disk::Disk;
use self::expected::Expected;
use self::log::SavedLog;
use self::released::Released;
use self::schedule::Schedule;
use self::searcher::Searcher;
use self::selection::Found;
use super::compression::Codec;
use super::names::{file_name, rotation};
use super::{SourceStatus, Sources, UnavailableLog, Writers, component_of_path};
use klogwatch_model::{Hash, Span, Tier, Time};

/// The time, twice: by the wall, to compare with files, and by a clock that never steps.
#[derive(Clone, Copy, Debug, Default)]
pub struct Moment {
    pub wall: Time,
    pub steady: Span,
}

/// The tailer's part of the state file.
#[derive(Debug, Serialize, Deserialize)]
pub struct Saved {
    searched_at: Time,
    logs: Vec<SavedLog>,
    #[serde(default)]
    expected: Expected,
    /// The selection that `expected` is for.
    #[serde(default)]
    selection: Hash,
    #[serde(default)]
    unsearchable_since: Option<Time>,
}

#[derive(Debug)]
pub struct Tailer {
    selection: Selection,
    /// By real path, so that a link and its target are one log.
    logs: BTreeMap<PathBuf, Log>,
    searcher: Searcher,
    found: Found,
    /// By device.
    disks: HashMap<u64, Disk>,
    /// A journal is read too, which a disk that hangs must not hold up.
    pub has_other_sources: bool,
    released: Released,
    schedule: Schedule,
    /// How many files the logs may keep open.
    pub max_open: usize,
    /// None before the very first search. What appears after one is new, and is read whole.
    searched_at: Option<Time>,
    from_start: bool,
    /// A log that the globs have stopped matching was dropped on purpose, so it is not drained.
    selection_is_new: bool,
    /// Those of logs that have been forgotten.
    past_rotations: u64,
    past_gaps: u64,
    expected: Expected,
    /// The fingerprint of the selection at the last search.
    searched_for: Hash,
    unsearchable_since: Option<Time>,
    /// When `unavailable` was last asked, or before a restart, when the globs were last run.
    checked_at: Option<Time>,
}

impl Tailer {
    pub fn new(selection: Selection, saved: Option<Saved>, from_start: bool) -> Self {
        let searched_at = saved.as_ref().map(|saved| saved.searched_at);
        let unsearchable_since = saved.as_ref().and_then(|saved| saved.unsearchable_since);
        let expected = saved.as_ref().map(|saved| saved.expected.clone());
        let searched_for = saved.as_ref().map(|saved| saved.selection);
        let logs = saved
            .into_iter()
            .flat_map(|saved| saved.logs)
            .map(Log::restore)
            .map(|log| (log.path().to_owned(), log));
        Self {
            selection,
            logs: logs.collect(),
            searcher: Searcher::default(),
            found: Found::default(),
            disks: HashMap::default(),
            has_other_sources: false,
            released: Released::default(),
            schedule: Schedule::default(),
            max_open: descriptors::for_logs(),
            searched_at,
            from_start,
            selection_is_new: true,
            past_rotations: 0,
            past_gaps: 0,
            expected: expected.unwrap_or_default(),
            searched_for: searched_for.unwrap_or_default(),
            unsearchable_since,
            checked_at: searched_at,
        }
    }

    pub fn select(&mut self, selection: Selection) {
        self.selection_is_new |= selection != self.selection;
        self.selection = selection;
    }

    /// Runs the globs.
    pub fn search(&mut self, now: Moment, tier: impl Fn(&str) -> Tier) {
        let open_logs = self
            .logs
            .values()
            .filter(|log| log.is_open_under_its_own_name());
        let open_logs = open_logs.map(|log| log.path().to_owned()).collect();
        let found = self.searcher.find(&self.selection, open_logs);
        found.tell_changes_since(&self.found);
        let mut matched = BTreeMap::new();
        for name in &found.files {
            if let Some(target) = found.targets.get(name) {
                matched.insert(target.path.clone(), name);
            } else if self.logs.contains_key(name) {
                matched.insert(name.clone(), name);
            }
        }
        let is_copy = |path: &Path| {
            let name = file_name(path);
            let is_of = |log: &PathBuf| {
                let mut folders = copies::folders(log, &self.selection.rotated_dirs).into_iter();
                folders.any(|folder| path.parent() == Some(&folder))
            };
            Codec::SUFFIXES.iter().any(|suffix| name.ends_with(suffix))
                || rotation(&name).is_some_and(|rotation| {
                    let logs = matched.keys().chain(self.logs.keys());
                    let beside = path.with_file_name(&rotation.of);
                    matched.contains_key(&beside)
                        || self.logs.contains_key(&beside)
                        || logs.filter(|log| log.ends_with(&rotation.of)).any(is_of)
                })
        };
        let new: Vec<_> = matched
            .iter()
            .filter(|(path, _)| !self.logs.contains_key(*path) && !is_copy(path))
            .collect();
        for (path, name) in new {
            let log = Log::new(
                path,
                component_of_path(name),
                self.searched_at,
                self.from_start,
                now,
            );
            self.logs.insert(path.clone(), log);
            self.schedule.names_have_changed = true;
        }

        self.schedule.names_have_changed |= found.files != self.found.files;
        for (name, target) in &found.targets {
            if let Some(log) = self.logs.get_mut(&target.path) {
                log.device = Some(target.device);
                log.set_matched_name(name);
            }
        }
        self.share_disks();
        let selection = self.selection.fingerprint();
        let is_as_before = std::mem::replace(&mut self.searched_for, selection) == selection;
        if !is_as_before {
            self.expected = Expected::default();
        }
        for (path, log) in &mut self.logs {
            let is_hidden = || is_as_before && log.is_hidden(&found.problems);
            let is_matched = matched.contains_key(path) || is_hidden();
            log.set_matched(is_matched, self.selection_is_new, now);
            log.tier = tier(&log.component);
            log.rotated_dirs = self.selection.rotated_dirs.clone();
        }
        for (_, log) in self.logs.extract_if(.., |_, log| log.can_be_forgotten(now)) {
            self.past_rotations += log.rotations;
            self.past_gaps += log.gaps;
        }
        (self.found, self.searched_at, self.selection_is_new) = (found, Some(now.wall), false);
    }

    fn share_disks(&mut self) {
        let mut devices = self.logs.values().filter_map(|log| log.device);
        let first = devices.next();
        let is_guarded = self.has_other_sources || devices.any(|device| Some(device) != first);
        for log in self.logs.values_mut() {
            let disk = self
                .disks
                .entry(log.device.unwrap_or_default())
                .or_default();
            disk.is_guarded = is_guarded || disk.hangs();
            log.disk = disk.clone();
        }
    }

    /// Makes a log's disk hang until the sender is dropped.
    #[cfg(feature = "harness")]
    pub fn hang(&mut self, path: &Path) -> std::sync::mpsc::Sender<()> {
        let (release, hang) = std::sync::mpsc::channel();
        if let Some(log) = self.logs.get_mut(path) {
            log.device = Some(u64::MAX);
        }
        self.share_disks();
        if let Some(disk) = self.disks.get(&u64::MAX) {
            drop(disk.call(move || Ok(hang.recv())));
        }
        release
    }

    /// The logs that are gone or cannot be read. To be called after each round of reading.
    pub fn unavailable(&mut self, now: Moment) -> Vec<UnavailableLog> {
        self.count_writes_to_released_files();
        let before = self.checked_at.replace(now.wall).unwrap_or(now.wall);
        let present: Vec<_> = self.logs.values().filter(|log| log.is_matched()).collect();
        self.expected.update(&present, before);

        let mut unavailable = self.expected.unavailable();
        for log in self.logs.values_mut() {
            let is_followed = log.is_matched() && !log.is_second_name;
            let Some(problem) = log.error.clone().filter(|_| is_followed) else {
                // One that waits to be opened has yet to show whether it can be.
                log.unreadable_since
                    .take_if(|_| log.waiting_since.is_none());
                continue;
            };
            let since = *log.unreadable_since.get_or_insert(before);
            let mut writers = log.writers.clone();
            self.expected
                .writers(&log.component)
                .for_each(|writer| writers.add(writer));
            unavailable.push(UnavailableLog {
                component: log.is_expected().then(|| log.component.clone()),
                problem,
                is_gone: false,
                since,

                writers,
            });
        }

        let since = self.unsearchable_since.take().unwrap_or(before);
        let folders: Vec<_> = self
            .unsearchable()
            .map(|(_, problem)| problem.clone())
            .collect();
        for problem in folders {
            self.unsearchable_since = Some(since);
            unavailable.push(UnavailableLog {
                component: None,
                problem,
                is_gone: false,
                since,

                writers: Writers::default(),
            });
        }
        unavailable
    }

    /// Says whether the component's log was being missed.
    pub fn dismiss(&mut self, component: &str) -> bool {
        self.expected.dismiss(component)
    }

    fn count_writes_to_released_files(&mut self) {
        for log in self
            .logs
            .values_mut()
            .filter(|log| !log.released.is_empty())
        {
            for file in std::mem::take(&mut log.released) {
                if let Err(error) = self.released.watch(log.path(), &file) {
                    tracing::warn!(
                        "cannot watch the deleted {:?} for further lines: {error}",
                        log.path()
                    );
                }
            }
        }
        for path in self.released.written_to() {
            self.past_gaps += 1;
            tracing::warn!(
                "lines of {path:?} may be lost: its writer is still on a file that was deleted"
            );
        }
    }

    /// Each folder and its problem, less those whose logs already show it.
    fn unsearchable(&self) -> impl Iterator<Item = &(PathBuf, String)> {
        self.found.problems.iter().filter(|(folder, _)| {
            let mut unreadable = self.followed().filter(|log| !log.is_readable());
            !unreadable.any(|log| log.path().starts_with(folder))
        })
    }

    /// Looks at the logs that are due, and returns those that have something to give.
    pub fn ready(&mut self, now: Moment) -> Vec<&mut Log> {
        let mut logs: Vec<_> = self.logs.values_mut().collect();
        let named = self.schedule.look_up(&mut logs, now.steady);
        if named.len() == logs.len() {
            renames::give_each_file_one_name(&mut logs, now);
        }
        let is_ready = descriptors::look_within(self.max_open, &mut logs, named, now);
        logs.into_iter()
            .zip(is_ready)
            .filter_map(|(log, is_ready)| is_ready.then_some(log))
            .collect()
    }

    /// The logs that have yet to get their turn to be opened.
    pub fn waiting(&self) -> impl Iterator<Item = &Log> {
        self.logs.values().filter(|log| log.waiting_since.is_some())
    }

    #[cfg(feature = "harness")]
    pub fn close_all(&mut self, now: Moment) {
        self.logs
            .values_mut()
            .filter(|log| log.open_files() > 0)
            .for_each(|log| log.close_files(now));
    }

    pub fn can_read_any(&self) -> bool {
        self.followed().any(Log::is_readable)
    }

    fn followed(&self) -> impl Iterator<Item = &Log> {
        self.logs
            .values()
            .filter(|log| log.is_matched() && !log.is_second_name)
    }

    /// The folders in which a new name can matter.
    pub fn folders(&self) -> impl Iterator<Item = &Path> {
        let real = self
            .logs
            .values()
            .filter(|log| log.is_matched() && log.is_readable() && !log.disk.hangs())
            .filter_map(|log| log.path().parent());
        real.chain(self.found.folders.iter().map(PathBuf::as_path))
    }

    /// `unfinished` says how many of a stream's last bytes have not become events yet.
    pub fn save(&self, unfinished: impl Fn(StreamId) -> u64) -> Option<Saved> {
        Some(Saved {
            searched_at: self.searched_at?,
            expected: self.expected.clone(),
            selection: self.searched_for,
            unsearchable_since: self.unsearchable_since,
            logs: self
                .logs
                .values()
                .map(|log| log.save(&unfinished))
                .collect(),
        })
    }

    pub fn status(&self) -> Sources {
        let unsearchable = self.unsearchable().map(|(path, problem)| SourceStatus {
            name: path.display().to_string(),
            component: String::new(),
            lag_bytes: 0,
            error: Some(problem.clone()),
        });
        Sources {
            lost: self.expected.lost(),
            globs: self.found.globs.clone(),
            unmatched: self.found.unmatched.clone(),
            followed: self
                .followed()
                .map(Log::status)
                .chain(unsearchable)
                .collect(),
            rotations: self.past_rotations
                + self.logs.values().map(|log| log.rotations).sum::<u64>(),
            gaps: self.past_gaps + self.logs.values().map(|log| log.gaps).sum::<u64>(),
            lag_seconds: 0.0,
        }
    }
}
