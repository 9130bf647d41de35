//! Finds the logs in what people hand over: files, folders, archives, dumps and exports.
//!
//! One pass from the front lists everything. A log is later read in place, or where that would be slow
//! or take much memory, from a copy that this pass has put aside.

mod bundle_metadata;
mod duplicates;
mod explorer;
mod exports;
mod form;
mod found_logs;
mod journal_export;
mod layout;
mod limits;
mod links;
mod nodes;
mod peek;
mod pipe;
mod record;
mod reorder;
mod sections;
mod skipped;
mod start;
mod unwanted;
mod walk;
mod zip;

use std::collections::BTreeMap;
use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use self::bundle_metadata::{BundleMetadata, NodeFiles};
use self::found_logs::{Found, FoundLogs, Item};
use self::layout::Home;
use self::nodes::Nodes;
use self::skipped::Reason;
use self::start::{HEAD_BYTES, Start};
use self::walk::Walk;
use super::place::Store;
use super::progress::Progress;
use super::replay::{Input, Size};
use klogwatch_model::{LogName, Span, Time};

/// The file that marks a folder as a node that `doctor` has saved.
pub const SAVED_NODE_INDEX: &str = "klogwatch-node.json";
const DAY: Span = Span::minutes(24 * 60);

pub struct Listing {
    pub inputs: Vec<Input>,
    /// What could not be read, as sentences.
    pub errors: Vec<String>,
    /// The damaged members, as sentences. They are among the skipped too.
    pub warnings: Vec<String>,
    /// Each name, and the reason.
    pub skipped: Vec<(String, String)>,
    pub settings: Vec<NodeSettings>,
    /// Each saved node's index, by its folder with the last slash.
    pub saved_nodes: BTreeMap<String, Vec<u8>>,
    /// Every input looks like something other than text.
    pub is_binary: bool,
}

/// The manifests, settings and certificates of one node.
pub struct NodeSettings {
    pub node: Option<String>,
    pub files: NodeFiles,
    /// When they were collected, if the bundle says.
    pub date: Option<Time>,
}

pub fn list(paths: &[PathBuf], progress: &Arc<Progress>) -> Listing {
    find(paths, Walk::new(FoundLogs::default(), progress))
}

/// The same for a reader who may see only the logs in `folders`. Neither they nor `path` may hold a link.
pub fn list_inside(path: &Path, folders: &[PathBuf], progress: &Arc<Progress>) -> Listing {
    let mut walk = Walk::new(FoundLogs::default(), progress);
    walk.bounds = Some(folders);
    find(&[path.to_owned()], walk)
}

/// The same, but a log that runs newest first is left so.
pub fn list_as_written(paths: &[PathBuf], progress: &Arc<Progress>) -> Listing {
    let mut found_logs = FoundLogs::default();
    found_logs.keeps_order = true;
    find(paths, Walk::new(found_logs, progress))
}

fn find(paths: &[PathBuf], mut walk: Walk<'_>) -> Listing {
    let mut without_logs = Vec::new();
    for path in paths {
        let (logs, skips, errors) = (
            walk.found_logs.logs.len(),
            walk.found_logs.skips.all.len(),
            walk.errors.len(),
        );
        let is_new = walk.given(path);
        set_years(
            &mut walk.found_logs.logs[logs..],
            &walk.found_logs.bundle_metadata,
        );
        if is_new && walk.found_logs.logs.len() == logs && walk.errors.len() == errors {
            without_logs.push(no_log_in(path, &walk.found_logs.skips.all[skips..]));
        }
    }
    let Walk {
        found_logs:
            FoundLogs {
                mut logs,
                mut skips,
                bundle_metadata,
                links,
                ..
            },
        mut errors,
        ..
    } = walk;
    if logs.is_empty() && bundle_metadata.saved_nodes.is_empty() {
        errors.extend(without_logs);
    }
    let files: Vec<_> = logs
        .iter()
        .map(|found| Arc::clone(&found.input.log.file))
        .collect();
    for Found { input, .. } in &mut logs {
        if let Some(link) = links.to(&input.log.file) {
            input.log.file = Arc::clone(link);
        }
    }
    let nodes = set_names(&mut logs, &bundle_metadata);
    for (found, file) in logs.iter_mut().zip(files) {
        found.input.log.file = file;
    }
    let logs = duplicates::without_copies(logs, &mut skips);

    let damaged = skips
        .all
        .iter()
        .filter(|(_, reason)| matches!(reason, Reason::Damaged(_) | Reason::UnreadableTime));
    // A saved node's facts are in its index.
    let node_files = bundle_metadata.node_files.iter();
    let unsaved =
        node_files.filter(|(folder, _)| !bundle_metadata.saved_nodes.contains_key(*folder));
    let settings = unsaved.map(|(folder, files)| NodeSettings {
        node: nodes
            .of(folder)
            .or_else(|| nodes.of(&format!("{folder}var/log/"))),
        files: files.clone(),
        date: bundle_metadata.date_of(folder),
    });
    Listing {
        errors,
        warnings: damaged
            .map(|(name, reason)| format!("{name} is {reason}"))
            .collect(),
        skipped: skips.rows(logs.iter().map(|found| &*found.input.log.file)),
        settings: settings.collect(),
        saved_nodes: bundle_metadata.saved_nodes,
        is_binary: !logs.is_empty() && logs.iter().all(|found| found.start.is_binary),
        inputs: logs
            .into_iter()
            .map(|found| Input {
                rank: duplicates::rank(&found),
                ..found.input
            })
            .collect(),
    }
}

/// A file that is known to be a plain log.
pub fn plain_file(path: PathBuf, log: LogName) -> io::Result<Input> {
    let (file, name) = (File::open(&path)?, Arc::clone(&log.file));
    let metadata = file.metadata()?;
    let start = Start::of(peek::Peek::new(file).peek(HEAD_BYTES));
    let (place, modified) = (
        Store::Sparse(path).into(),
        metadata.modified().ok().map(Time::from),
    );
    let item = Item {
        name,
        given_bytes: 0,
        place,
        modified,
        file_bytes: None,
        layers: 0,
    };
    Ok(Found::new(&item, log, start, Size::File(metadata.len())).input)
}

fn no_log_in(path: &Path, skipped: &[(Box<str>, Reason)]) -> String {
    let telling = skipped
        .iter()
        .find(|(_, reason)| matches!(reason, Reason::Journal | Reason::Archive(_)));
    let example = telling
        .or(skipped.first())
        .map(|(name, reason)| format!(" ({name}: {reason})"));
    format!(
        "there is no log in {}{}",
        path.display(),
        example.unwrap_or_default()
    )
}

fn set_names(logs: &mut [Found], bundle_metadata: &BundleMetadata) -> Nodes {
    let homes = logs.iter_mut().map(|found| {
        let (log, named) = (&mut found.input.log, |path| {
            layout::name(path, bundle_metadata)
        });
        let (file, layout::Named { log: by_path, home }) =
            (Arc::clone(&log.file), named(&log.file));
        if !found.is_named {
            *log = LogName { file, ..by_path };
        }
        if found.is_named && log.pod.is_some() {
            Home::Cluster
        } else {
            home
        }
    });
    let homes: Vec<_> = homes.collect();
    let nodes = Nodes::find(
        &logs.iter().zip(homes.iter().copied()).collect::<Vec<_>>(),
        bundle_metadata,
    );
    for (found, _) in logs
        .iter_mut()
        .zip(homes)
        .filter(|(_, home)| *home != Home::Cluster)
    {
        found.input.log.node = found
            .input
            .log
            .node
            .take()
            .or_else(|| nodes.of(&found.input.log.file));
    }
    nodes
}

/// A file's time may be that of a copy, so what the bundle itself states comes first.
fn set_years(logs: &mut [Found], bundle_metadata: &BundleMetadata) {
    let latest = logs.iter().filter_map(|found| found.input.dated).max();
    for Found {
        input,
        start,
        is_part,
        ..
    } in logs
    {
        let fits_its_time = input
            .modified
            .zip(start.first)
            .is_some_and(|(modified, first)| {
                let year = jiff::tz::TimeZone::UTC
                    .to_datetime(modified.timestamp())
                    .year();
                let mut begins = [year, year - 1]
                    .into_iter()
                    .filter_map(|year| start::roughly(first, year));
                begins.any(|begin| (modified - begin).abs() < DAY * 30)
            });
        let by_neighbours = latest.filter(|_| *is_part && !fits_its_time);
        let by_neighbours =
            by_neighbours.map(|it| (it + DAY * 180).min(input.modified.unwrap_or(Time::MAX)));
        input.modified = bundle_metadata
            .date_of(&input.log.file)
            .or(by_neighbours)
            .or(input.modified);
    }
}
