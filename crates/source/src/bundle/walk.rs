//! Goes through the paths that the user gave: files, folders and pipes.

use std::fs::{self, File, Metadata};
use std::io::{self, Read};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use foldhash::HashSet;

use super::explorer::FileExplorer;
use super::form::{Layer, MAGIC_BYTES};
use super::found_logs::{FoundLogs, Item};
use super::limits::{Allowance, is_limit};
use super::pipe;
use super::skipped::Reason;
use crate::cannot_read;
use crate::names::file_name;
use crate::place::{LogLocation, Store};
use crate::progress::Progress;
use crate::read_ahead::Unopened;
use klogwatch_model::Time;

const MAX_FOLDER_DEPTH: usize = 24;

pub struct Walk<'a> {
    pub found_logs: FoundLogs,
    pub errors: Vec<String>,
    /// No link is followed out of these folders, and only what looks like a log is read in them.
    pub bounds: Option<&'a [PathBuf]>,
    progress: &'a Arc<Progress>,
    /// A file is listed only once, however many names it has.
    seen: HashSet<(u64, u64)>,
    /// They come last, so that a file goes by its own name.
    links: Vec<(PathBuf, usize)>,
    given_bytes: usize,
}

impl<'a> Walk<'a> {
    pub fn new(found_logs: FoundLogs, progress: &'a Arc<Progress>) -> Self {
        Self {
            found_logs,
            errors: Vec::new(),
            bounds: None,
            progress,
            seen: HashSet::default(),
            links: Vec::new(),
            given_bytes: 0,
        }
    }

    /// Says whether the path held anything that was not listed before.
    pub fn given(&mut self, path: &Path) -> bool {
        let seen_before = self.seen.len();
        let mut bounds = self.bounds.into_iter().flatten().map(PathBuf::as_path);
        let given = bounds.find(|it| path.starts_with(it)).unwrap_or(path);
        self.given_bytes = given.to_string_lossy().trim_end_matches('/').len();
        let mut outcome = if path != Path::new("-") {
            self.path(path, 0)
        } else if self.seen.insert((0, 0)) {
            self.pipe("stdin", io::stdin())
        } else {
            Ok(())
        };
        while let Some((link, depth)) = self.links.pop() {
            outcome = outcome.and_then(|()| self.inner(&link, depth));
        }
        self.errors
            .extend(outcome.err().map(|error| cannot_read(path, &error)));
        self.seen.len() > seen_before
    }

    /// Fails only at a limit, which ends the walk.
    fn inner(&mut self, path: &Path, depth: usize) -> io::Result<()> {
        self.found_logs.skips.count_entry()?;
        match self.path(path, depth) {
            // A link whose target is gone is usual in a copy.
            Err(error) if error.kind() == io::ErrorKind::NotFound => {
                self.found_logs.skip(&path.to_string_lossy(), Reason::Link)
            }
            Err(error) if is_limit(&error) && self.found_logs.skips.is_full() => return Err(error),
            Err(error) => self.errors.push(cannot_read(path, &error)),
            Ok(()) => {}
        }
        Ok(())
    }

    fn path(&mut self, path: &Path, depth: usize) -> io::Result<()> {
        let metadata = fs::metadata(path)?;
        match () {
            () if !self.seen.insert((metadata.dev(), metadata.ino())) => Ok(()),
            () if metadata.is_dir() => self.folder(path, depth),
            () if metadata.is_file() => self.file(path, &metadata),
            () if depth == 0 => self.pipe(&path.to_string_lossy(), File::open(path)?),
            () => Ok(()),
        }
    }

    fn folder(&mut self, folder: &Path, depth: usize) -> io::Result<()> {
        let mut paths = fs::read_dir(folder)?
            .map(|entry| Ok(entry?.path()))
            .collect::<io::Result<Vec<_>>>()?;
        paths.sort();
        // In a copy these lead to the reader's own /var/log.
        let has_twins = depth > 0
            && file_name(folder) == "containers"
            && folder.with_file_name("pods").is_dir();
        for path in paths {
            let name = file_name(&path);
            if name.starts_with('.')
                || matches!(&*name, "proc" | "sys")
                || depth >= MAX_FOLDER_DEPTH
            {
                self.found_logs.skip(&path.to_string_lossy(), Reason::NoLog);
            } else if !path.is_symlink() {
                self.inner(&path, depth + 1)?;
            } else if has_twins || self.leads_out(&path) {
                self.found_logs.skip(&path.to_string_lossy(), Reason::Link);
            } else {
                if let Ok(target) = fs::read_link(&path) {
                    self.found_logs.links.add(&path.to_string_lossy(), &target);
                }
                self.links.push((path, depth + 1));
            }
        }
        Ok(())
    }

    fn leads_out(&self, link: &Path) -> bool {
        self.bounds.is_some_and(|bounds| {
            let is_inside = |real: PathBuf| bounds.iter().any(|it| real.starts_with(it));
            !link.canonicalize().is_ok_and(is_inside)
        })
    }

    fn file(&mut self, path: &Path, metadata: &Metadata) -> io::Result<()> {
        let has_holes =
            metadata.blocks() * 512 < metadata.len() && !is_wrapped(path).unwrap_or(true);
        let store = if has_holes {
            Store::Sparse(path.to_owned())
        } else {
            Store::File(path.to_owned())
        };
        let modified = metadata.modified().ok().map(Time::from);
        let item = self.item(
            &path.to_string_lossy(),
            store.into(),
            modified,
            metadata.len(),
        );
        self.explore(&item, metadata.len())
    }

    fn pipe(&mut self, name: &str, pipe: impl Read + Send + 'static) -> io::Result<()> {
        self.given_bytes = name.len();
        let item = |place, bytes| Item {
            name: name.into(),
            given_bytes: name.len(),
            place,
            modified: None,
            file_bytes: Some(bytes),
            layers: 0,
        };
        let Some(whole) = pipe::stream_or_keep(pipe, &item, &mut self.found_logs)? else {
            return Ok(());
        };
        let bytes = whole.len;
        self.explore(&item(Store::Packed(whole).into(), bytes), bytes)
    }

    fn item(&self, name: &str, place: LogLocation, modified: Option<Time>, bytes: u64) -> Item {
        let given_bytes = name.floor_char_boundary(self.given_bytes);
        Item {
            name: name.into(),
            given_bytes,
            place,
            modified,
            file_bytes: Some(bytes),
            layers: 0,
        }
    }

    fn explore(&mut self, item: &Item, bytes: u64) -> io::Result<()> {
        self.progress.begin(bytes);
        let mut explorer = FileExplorer {
            found_logs: &mut self.found_logs,
            allowance: Allowance::for_file(bytes),
            progress: self.progress,
        };
        // What is skipped for its name is never opened, and so need not be readable.
        let mut stored = Unopened::new(|| item.place.open(Some(self.progress)));
        if item.is_given() {
            explorer.visit(item, &mut stored)
        } else {
            explorer.entry(item, &mut stored)
        }
    }
}

/// An archive's holes are part of it.
fn is_wrapped(path: &Path) -> io::Result<bool> {
    let mut start = Vec::new();
    File::open(path)?
        .take(MAGIC_BYTES as u64)
        .read_to_end(&mut start)?;
    Ok(Layer::of(&start).is_some())
}
