//! An open log or rotated copy, plain or compressed, and what a look at it shows.

use std::fmt;
use std::fs::{File, Metadata};
use std::io::{self, BufReader, Read};
use std::os::unix::fs::{FileExt, MetadataExt, OpenOptionsExt};
use std::path::Path;
use std::sync::Arc;

use crate::compression::{Codec, Decoder};
use klogwatch_model::Time;

/// Opening a FIFO would block for ever without `O_NONBLOCK`.
pub fn open_log(path: &Path) -> io::Result<(File, Metadata)> {
    let file = File::options()
        .read(true)
        .custom_flags(rustix::fs::OFlags::NONBLOCK.bits() as i32)
        .open(path)?;
    let metadata = file.metadata()?;
    if metadata.is_file() {
        Ok((file, metadata))
    } else {
        Err(io::Error::other("it is not a regular file"))
    }
}

/// Fills as much of `buffer` as the file holds at `offset`.
pub fn read_at<'a>(file: &File, buffer: &'a mut [u8], offset: u64) -> io::Result<&'a [u8]> {
    let length = file.read_at(buffer, offset)?;
    Ok(&buffer[..length])
}

/// What a look at the file showed. While it stays the same there is nothing new to read.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct FileState {
    pub size: u64,
    pub modified: Time,
    pub is_deleted: bool,
}

impl FileState {
    pub fn of(metadata: &Metadata) -> Self {
        Self {
            size: metadata.len(),
            modified: metadata.modified().map(Time::from).unwrap_or_default(),
            is_deleted: metadata.nlink() == 0,
        }
    }
}

#[derive(Debug)]
pub enum Handle {
    Plain(Arc<File>),
    Compressed(Decompressed),
    /// It has to be found again: after a restart or a truncation, or because it was closed.
    Lost,
}

/// A compressed file's text from an offset on. It costs nothing until it is read.
pub struct Decompressed {
    text: Decoder<BufReader<Stored>>,
    to_skip: u64,
}

impl Decompressed {
    pub fn new(file: &File, codec: Codec, offset: u64) -> io::Result<Self> {
        let stored = Stored {
            file: file.try_clone()?,
            offset: 0,
        };
        Ok(Self {
            text: codec.decoder(BufReader::new(stored)),
            to_skip: offset,
        })
    }
}

impl Read for Decompressed {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.to_skip > 0 {
            io::copy(
                &mut self.text.by_ref().take(std::mem::take(&mut self.to_skip)),
                &mut io::sink(),
            )?;
        }
        self.text.read(buffer)
    }
}

impl fmt::Debug for Decompressed {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Decompressed")
    }
}

/// Keeps its own offset, since the clones of a file share theirs.
struct Stored {
    file: File,
    offset: u64,
}

impl Read for Stored {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = self.file.read_at(buffer, self.offset)?;
        self.offset += length as u64;
        Ok(length)
    }
}
