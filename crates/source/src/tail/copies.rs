//! The rotated copies of a log, and which generation each one is.

use std::fs::{self, File, Metadata};
use std::io::{self, ErrorKind, Read};
use std::os::unix::fs::DirEntryExt;
use std::path::{Path, PathBuf};

use super::cursor::{Cursor, Inode, MARK_BYTES};
use super::file::{Decompressed, FileState, Handle, open_log, read_at};
use crate::compression::Codec;
use crate::names::{Age, file_name, rotation};
use klogwatch_model::Time;

/// Older copies than the newest of this many are not looked at.
const MAX_COPIES: usize = 256;
const MAX_LISTINGS: usize = 20;

#[derive(Debug)]
pub struct RotatedCopy {
    file: File,
    pub metadata: Metadata,
    codec: Option<Codec>,
    /// Its first bytes, uncompressed.
    pub start: Vec<u8>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fit {
    /// It starts alike but ends before the cursor: we read on after it was made.
    Short,
    Exact,
}

/// Where a log's copies may be: beside it, and in each of `rotated_dirs`, which may be relative to it.
pub fn folders(log: &Path, rotated_dirs: &[PathBuf]) -> Vec<PathBuf> {
    let own = log.parent().unwrap_or(log);
    let others = rotated_dirs
        .iter()
        .filter_map(|folder| fs::canonicalize(own.join(folder)).ok());
    let mut folders: Vec<_> = others.chain([own.to_owned()]).collect();
    folders.sort();
    folders.dedup();
    folders
}

/// Oldest first. logrotate renames them one by one, so this repeats until the folders hold still.
pub fn list(log: &Path, rotated_dirs: &[PathBuf]) -> io::Result<Vec<RotatedCopy>> {
    let all_names = || -> io::Result<Vec<_>> {
        folders(log, rotated_dirs)
            .iter()
            .map(|folder| names(log, folder))
            .collect()
    };
    let open = |names: &Vec<Name>| -> io::Result<Vec<_>> {
        names
            .iter()
            .filter_map(|(_, path, _)| RotatedCopy::open(path).transpose())
            .collect()
    };
    let mut listed = all_names()?;
    for _ in 0..MAX_LISTINGS {
        let by_folder: io::Result<Vec<_>> = listed.iter().map(open).collect();
        if std::mem::replace(&mut listed, all_names()?) == listed {
            // Names order the copies within a folder. The folder that is in use has the newest.
            let mut by_folder = by_folder?;
            by_folder.sort_by_key(|copies| copies.iter().map(RotatedCopy::modified).max());
            return Ok(by_folder.into_iter().flatten().collect());
        }
    }
    Err(io::Error::other("its rotated copies keep changing"))
}

pub fn exist(log: &Path, rotated_dirs: &[PathBuf]) -> bool {
    folders(log, rotated_dirs)
        .iter()
        .any(|folder| names(log, folder).is_ok_and(|names| !names.is_empty()))
}

/// With its inode, which shows whether it was renamed between two listings.
type Name = (Age, PathBuf, u64);

fn names(log: &Path, folder: &Path) -> io::Result<Vec<Name>> {
    let entries = match fs::read_dir(folder) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Vec::new()),
        // Like a copy that we may not read, a folder of them must not hold up the live file.
        Err(error)
            if log.parent() != Some(folder)
                && matches!(
                    error.kind(),
                    ErrorKind::PermissionDenied | ErrorKind::NotADirectory
                ) =>
        {
            return Ok(Vec::new());
        }
        entries => entries?,
    };
    let name = file_name(log);
    let stem = name.strip_suffix(".log").unwrap_or(&name);
    let mut copies = Vec::new();
    for entry in entries {
        let entry = entry?;
        let found = entry.file_name();
        let found = Some(found.to_string_lossy()).filter(|found| found.starts_with(stem));
        let rotation = found
            .and_then(|found| rotation(&found))
            .filter(|rotation| rotation.of == name);
        copies.extend(rotation.map(|rotation| (rotation.age, entry.path(), entry.ino())));
    }
    // While a copy is being compressed both forms exist, and the plain one, which sorts first, is whole.
    copies.sort();
    copies.dedup_by(|later, earlier| later.0 == earlier.0);
    copies.drain(..copies.len().saturating_sub(MAX_COPIES));
    Ok(copies)
}

impl RotatedCopy {
    /// None for one that is gone, or that we may not read: neither may hold up the live file.
    fn open(path: &Path) -> io::Result<Option<Self>> {
        let (file, metadata) = match open_log(path) {
            Err(error)
                if matches!(
                    error.kind(),
                    ErrorKind::NotFound | ErrorKind::PermissionDenied | ErrorKind::Other
                ) =>
            {
                return Ok(None);
            }
            opened => opened?,
        };
        let codec = Codec::of(read_at(&file, &mut [0; Codec::MAGIC_BYTES], 0)?);
        let mut copy = Self {
            file,
            metadata,
            codec,
            start: Vec::new(),
        };
        copy.start = copy.bytes_at(0);
        Ok(Some(copy))
    }

    pub fn inode(&self) -> Inode {
        Inode::of(&self.metadata)
    }

    pub fn modified(&self) -> Time {
        FileState::of(&self.metadata).modified
    }

    /// As many as can be read: a damaged copy is a short one.
    fn bytes_at(&self, offset: u64) -> Vec<u8> {
        let Some(codec) = self.codec else {
            return read_at(&self.file, &mut [0; MARK_BYTES], offset)
                .unwrap_or_default()
                .to_vec();
        };
        let mut bytes = Vec::new();
        let _ = Decompressed::new(&self.file, codec, offset)
            .and_then(|text| text.take(MARK_BYTES as u64).read_to_end(&mut bytes));
        bytes
    }

    /// Unless `thorough`, a compressed file is judged by its head, since the rest is costly to reach.
    pub fn fit(&self, cursor: &Cursor, thorough: bool) -> Option<Fit> {
        if !cursor.has_head() || !cursor.head_matches(&self.start) {
            return None;
        }
        // A writer without `O_APPEND` starts every generation with NULs.
        if self.codec.is_some() && !thorough && !self.start.starts_with(&[0]) {
            return Some(Fit::Exact);
        }
        cursor
            .tail_matches(&self.bytes_at(cursor.tail_offset()))
            .map_or(Some(Fit::Short), |same| same.then_some(Fit::Exact))
    }

    /// Whether this is a copy of what `live` still holds, made for a truncation that is yet to come.
    pub fn is_twin_of(&self, live: &File) -> io::Result<bool> {
        let buffer = &mut [0; MARK_BYTES];
        if !read_at(live, buffer, 0)?.starts_with(&self.start) {
            return Ok(false);
        }
        let end = self.length().saturating_sub(MARK_BYTES as u64);
        Ok(read_at(live, buffer, end)?.starts_with(&self.bytes_at(end)))
    }

    /// Of its text, as far as that can be read.
    fn length(&self) -> u64 {
        let Some(codec) = self.codec else {
            return self.metadata.len();
        };
        let Ok(mut text) = Decompressed::new(&self.file, codec, 0) else {
            return 0;
        };
        let buffer = &mut [0; 16 << 10];
        let reads = std::iter::from_fn(|| text.read(buffer).ok().filter(|&length| length > 0));
        reads.map(|length| length as u64).sum()
    }

    pub fn handle(&self, offset: u64) -> io::Result<Handle> {
        Ok(match self.codec {
            Some(codec) => Handle::Compressed(Decompressed::new(&self.file, codec, offset)?),
            None => Handle::Plain(self.file.try_clone()?.into()),
        })
    }
}
