//! The lines around a line that the report quotes, read from its log when the page asks.
//!
//! A client names a line of the report, never a file, and gets nothing unless the file holds that line.

mod search;

use std::cmp::Reverse;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::Serialize;
use tokio::sync::Mutex;

use self::search::{Neighbour, WantedLine};
use klogwatch_model::{Hash, Span};
use klogwatch_report::Snapshot;
use klogwatch_report::words;
use klogwatch_views::pattern_key;

/// The log itself, and its latest rotated copies.
const MAX_FILES: usize = 3;

#[derive(Debug, PartialEq, Eq)]
pub enum Asked {
    /// An incident, and a place in its evidence.
    Evidence(Hash, usize),
    /// The key of a pattern's row.
    Sample(Hash),
}

impl Asked {
    pub fn of(path: &str) -> Option<Self> {
        match path
            .strip_prefix("/api/v1/")?
            .split('/')
            .collect::<Vec<_>>()[..]
        {
            ["incidents", id, "evidence", index] => {
                Some(Self::Evidence(id.parse().ok()?, index.parse().ok()?))
            }
            ["patterns", key, "sample"] => key.parse().ok().map(Self::Sample),
            _ => None,
        }
    }

    pub fn find(&self, snapshot: &Snapshot) -> Option<QuotedLine> {
        match *self {
            Self::Evidence(id, index) => {
                let evidence = snapshot
                    .report
                    .incidents
                    .iter()
                    .find(|it| it.id == id)?
                    .evidence
                    .get(index)?;
                let wanted = WantedLine {
                    text: Arc::clone(&evidence.text),
                    time: evidence.time,
                    line: evidence.line,
                };
                Some(QuotedLine {
                    logs: vec![evidence.file.to_string()],
                    wanted,
                })
            }
            Self::Sample(key) => {
                let pattern = snapshot
                    .report
                    .patterns
                    .iter()
                    .find(|it| pattern_key(it) == key)?;
                let logs = snapshot
                    .sources
                    .followed
                    .iter()
                    .filter(|it| *it.component == *pattern.component);
                let wanted = WantedLine {
                    text: Arc::clone(&pattern.sample),
                    time: None,
                    line: None,
                };
                Some(QuotedLine {
                    logs: logs.map(|log| log.name.clone()).collect(),
                    wanted,
                })
            }
        }
    }
}

pub struct QuotedLine {
    /// Those that may hold it: paths, or `journal:UNIT`.
    logs: Vec<String>,
    wanted: WantedLine,
}

#[derive(Debug, Default, Serialize)]
pub struct Neighbours {
    /// Empty if the line was not found.
    lines: Vec<Neighbour>,
    /// Why there are none, or what to know about them.
    remark: Option<String>,
}

impl QuotedLine {
    /// One search runs at a time, and off the thread that serves and delivers.
    pub async fn neighbours(self) -> Neighbours {
        static TURN: Mutex<()> = Mutex::const_new(());
        let turn = TURN.lock().await;
        let search = move || (self.search(), drop(turn)).0;
        tokio::task::spawn_blocking(search)
            .await
            .unwrap_or_default()
    }

    fn search(&self) -> Neighbours {
        let none = |remark| Neighbours {
            lines: Vec::new(),
            remark: Some(remark),
        };
        if let Some(unit) = self
            .logs
            .first()
            .and_then(|log| log.strip_prefix("journal:"))
        {
            let since = self
                .wanted
                .time
                .map(|it| format!(" --since '{} UTC'", words::moment(it - Span::seconds(10))));
            return none(format!(
                "The journal has them: journalctl -u {unit}{}",
                since.unwrap_or_default()
            ));
        }
        let files = newest_files(&self.logs);
        let mut found: Vec<_> = Vec::new();
        for file in &files {
            found.extend(search::search(file, &self.wanted).ok().flatten());
            if found.last().is_some_and(|found| found.is_exact) {
                break;
            }
        }
        match found.into_iter().min_by_key(|found| !found.is_exact) {
            Some(found) => {
                let remark =
                    "That line is out of reach. These are around another in the same words.";
                Neighbours {
                    remark: (!found.is_exact).then(|| remark.into()),
                    lines: found.lines,
                }
            }
            None if files.is_empty() => {
                none("The log is gone: it has been deleted or rotated away.".into())
            }
            None => {
                none("The line is gone from the end of its log, or the log cannot be read.".into())
            }
        }
    }
}

/// The logs and their rotated copies, which begin with their names.
fn newest_files(logs: &[String]) -> Vec<PathBuf> {
    let beside = |log: &String| {
        let entries = Path::new(log)
            .parent()
            .and_then(|folder| fs::read_dir(folder).ok())
            .into_iter()
            .flatten();
        let paths = entries.flatten().map(|entry| entry.path());
        paths
            .filter(|path| path.to_string_lossy().starts_with(log.as_str()))
            .collect::<Vec<_>>()
    };
    let mut files: Vec<_> = logs.iter().take(4 * MAX_FILES).flat_map(beside).collect();
    files.sort_by_cached_key(|file| {
        Reverse(
            file.metadata()
                .and_then(|metadata| metadata.modified())
                .ok(),
        )
    });
    files.truncate(MAX_FILES);
    files
}

#[cfg(test)]
mod tests;
