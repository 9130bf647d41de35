//! The state file: offsets, totals, storms, incidents and what receivers were told, all in one.

mod format;

use std::fs::{self, DirBuilder, File, TryLockError};
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

#[cfg(feature = "harness")]
pub use self::format::resealed;
use self::format::{
    DecodeError, FORMAT, MAX_LATER_NOTIFICATION_LOGS, Opened, encode_later_notification_log,
};
pub use self::format::{Saved, decode, encode_notification_log, encode_reader};
use klogwatch_alerts::NotificationLog;

const NAME: &str = "state.jsonl";

#[derive(Debug, thiserror::Error)]
pub enum StateError {
    #[error("another klogwatch is using {0}; give each one its own --state-dir")]
    Locked(PathBuf),
    #[error(
        "{path} is from a newer klogwatch (format {format}, and this one knows {FORMAT}); upgrade, or move the file away"
    )]
    Newer { path: PathBuf, format: u32 },
}

/// The state folder, locked against a second daemon from when it can first be opened.
#[derive(Debug)]
pub struct Store {
    folder: PathBuf,
    lock: Option<File>,
    /// Ledgers, since the file was last written whole.
    appended: usize,
}

impl Store {
    pub fn new(folder: &Path) -> Self {
        Self {
            folder: folder.to_owned(),
            lock: None,
            appended: 0,
        }
    }

    /// A folder that cannot be made or written is no error here: a full disk must not stop us.
    pub fn open(folder: &Path) -> Result<(Self, Option<(NotificationLog, Saved)>), StateError> {
        let mut store = Self::new(folder);
        if store
            .lock()
            .is_err_and(|error| error.kind() == ErrorKind::WouldBlock)
        {
            return Err(StateError::Locked(store.folder));
        }
        let path = folder.join(NAME);
        let decoded = match fs::read(&path) {
            Err(error)
                if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) =>
            {
                return Ok((store, None));
            }
            Err(error) => Err(DecodeError::Corrupt(error.to_string())),
            Ok(bytes) => decode(&bytes),
        };
        match decoded {
            Ok(Opened {
                notification_log,
                saved,
                lost,
            }) => {
                if !lost.is_empty() {
                    // The next save replaces the file, and a copy may yet be of use.
                    let _ = fs::copy(&path, path.with_extension("corrupt"));
                    tracing::warn!(
                        "part of {path:?} is damaged and was reset: {}; the rest is kept",
                        lost.join(", ")
                    );
                }
                Ok((store, Some((notification_log, saved))))
            }
            Err(DecodeError::Newer(format)) => Err(StateError::Newer { path, format }),
            Err(DecodeError::Corrupt(why)) => {
                let aside = path.with_extension("corrupt");
                let outcome = fs::rename(&path, &aside)
                    .map_or("left where it is".to_owned(), |()| {
                        format!("set aside as {aside:?}")
                    });
                tracing::warn!(
                    "cannot use {path:?} ({why}); it is {outcome}, and counting starts again"
                );
                Ok((store, None))
            }
        }
    }

    /// The lock is on the folder itself, which works on a read-only disk too.
    fn lock(&mut self) -> io::Result<&File> {
        let folder = match self.lock.take() {
            Some(folder) => folder,
            None => {
                DirBuilder::new()
                    .recursive(true)
                    .mode(0o700)
                    .create(&self.folder)?;
                let folder = File::open(&self.folder)?;
                // Some network file systems have no locks, which is no reason to keep no state.
                if let Err(TryLockError::WouldBlock) = folder.try_lock() {
                    return Err(io::Error::new(
                        ErrorKind::WouldBlock,
                        "another klogwatch is using the folder",
                    ));
                }
                folder
            }
        };
        Ok(self.lock.insert(folder))
    }

    /// Adds a newer notification log to the file that was last saved, and returns its size. None if the file has
    /// to be saved whole. One that a crash tears fails its checksum, and the one before it counts.
    pub fn append(&mut self, notification_log: &NotificationLog) -> Option<usize> {
        self.appended += 1;
        let line = (self.appended <= MAX_LATER_NOTIFICATION_LOGS)
            .then(|| encode_later_notification_log(notification_log))?;
        let mut file = File::options()
            .append(true)
            .open(self.folder.join(NAME))
            .ok()?;
        file.write_all(&line)
            .and_then(|()| file.sync_data())
            .ok()
            .map(|()| line.len())
    }

    /// After a crash at any moment, the file is either the old one or the new one. Returns its size.
    pub fn save(
        &mut self,
        notification_log: &NotificationLog,
        reader: &[u8],
    ) -> Result<usize, String> {
        self.appended = 0;
        let parts = [&encode_notification_log(notification_log), reader];
        let (path, draft) = (self.folder.join(NAME), self.folder.join("state.new"));
        let mut write = || {
            let folder = self.lock()?;
            let mut file = File::options()
                .write(true)
                .create(true)
                .truncate(true)
                .mode(0o600)
                .open(&draft)?;
            parts.iter().try_for_each(|part| file.write_all(part))?;
            file.sync_all()?;
            fs::rename(&draft, &path)?;
            folder
                .sync_all()
                .map(|()| parts.iter().map(|part| part.len()).sum())
        };
        write().map_err(|error: io::Error| {
            // On a full disk a draft would only take room, and a folder that was removed is made anew.
            if error.kind() == ErrorKind::StorageFull {
                let _ = fs::remove_file(&draft);
            }
            self.lock.take_if(|_| error.kind() == ErrorKind::NotFound);
            format!("cannot save {}: {error}", path.display())
        })
    }
}

#[cfg(test)]
mod tests;
