//! The way to a log that lies inside other things: a file, and the layers to take off it.

use std::fs::File;
use std::io::{self, BufReader, Read, Seek, SeekFrom};
use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError};

use encoding_rs_io::DecodeReaderBytesBuilder;
use flate2::bufread::DeflateDecoder;

use super::compression::Codec;
use super::holes::WithoutHoles;
use super::packed::Packed;
use super::progress::{Counted, Progress};
use super::read_ahead::Text;

pub enum Store {
    File(PathBuf),
    /// A log file with holes.
    Sparse(PathBuf),
    Packed(Arc<Packed>),
    /// It can be opened once.
    Pipe(Mutex<Option<Text>>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Step {
    Slice {
        offset: u64,
        length: u64,
    },
    Decompress(Codec),
    /// A zip file's member.
    Inflate,
    /// From what its byte order mark says, to UTF-8.
    Transcode,
}

impl Step {
    /// A slice whose end [`LogLocation::bound`] will give.
    pub fn from(offset: u64) -> Self {
        Self::Slice {
            offset,
            length: u64::MAX,
        }
    }

    /// What its reader takes, with each tool's default settings.
    fn memory(self) -> u64 {
        match self {
            Self::Slice { .. } | Self::Transcode => 0,
            Self::Inflate | Self::Decompress(Codec::Gzip) => 64 << 10,
            Self::Decompress(Codec::Bzip2) => 4 << 20,
            Self::Decompress(Codec::Xz | Codec::Zstd) => 9 << 20,
        }
    }
}

#[derive(Clone)]
pub struct LogLocation {
    store: Arc<Store>,
    steps: Vec<Step>,
}

impl From<Store> for LogLocation {
    fn from(store: Store) -> Self {
        Self {
            store: Arc::new(store),
            steps: Vec::new(),
        }
    }
}

impl LogLocation {
    pub fn then(&self, step: Step) -> Self {
        Self {
            store: Arc::clone(&self.store),
            steps: [&self.steps[..], &[step]].concat(),
        }
    }

    /// Says how long the slice is that was taken from `outer` on the way here.
    pub fn bound(&mut self, outer: &Self, bytes: u64) {
        if let Some(Step::Slice { length, .. }) = self.steps.get_mut(outer.steps.len())
            && Arc::ptr_eq(&self.store, &outer.store)
        {
            *length = bytes;
        }
    }

    /// Whether all that lies before it must be decoded to get there.
    pub fn is_far(&self) -> bool {
        self.steps[self.seeks()..]
            .iter()
            .any(|step| matches!(step, Step::Slice { offset: 1.., .. }))
    }

    pub fn is_compressed(&self) -> bool {
        self.steps.iter().any(|step| step.memory() > 0)
    }

    /// About what its decoders take while it is open.
    pub fn memory(&self) -> u64 {
        self.steps.iter().map(|step| step.memory()).sum()
    }

    /// How many of the first steps one seek takes.
    fn seeks(&self) -> usize {
        let can_seek = matches!(*self.store, Store::File(_));
        self.steps
            .iter()
            .take_while(|step| can_seek && matches!(step, Step::Slice { .. }))
            .count()
    }

    /// The bytes that are taken from the store are added to `progress`.
    pub fn open(&self, progress: Option<&Arc<Progress>>) -> io::Result<Text> {
        let Some((&step, outer)) = self
            .steps
            .split_last()
            .filter(|_| self.steps.len() > self.seeks())
        else {
            let stored = self.open_store()?;
            return Ok(if let Some(progress) = progress {
                Counted::boxed(stored, progress)
            } else {
                stored
            });
        };
        let outer = Self {
            store: Arc::clone(&self.store),
            steps: outer.to_vec(),
        };
        let mut outer = outer.open(progress)?;
        Ok(match step {
            Step::Slice { offset, length } => {
                io::copy(&mut outer.by_ref().take(offset), &mut io::sink())?;
                Box::new(outer.take(length))
            }
            Step::Decompress(codec) => Box::new(codec.decoder(BufReader::new(outer))),
            Step::Inflate => Box::new(DeflateDecoder::new(BufReader::new(outer))),
            Step::Transcode => Box::new(transcoded(outer)),
        })
    }

    fn open_store(&self) -> io::Result<Text> {
        Ok(match &*self.store {
            Store::File(path) => {
                let (mut file, mut start, mut end) = (File::open(path)?, 0, u64::MAX);
                for step in &self.steps {
                    if let &Step::Slice { offset, length } = step {
                        start += offset;
                        end = end.min(start.saturating_add(length));
                    }
                }
                file.seek(SeekFrom::Start(start))?;
                Box::new(file.take(end.saturating_sub(start)))
            }
            Store::Sparse(path) => Box::new(WithoutHoles(File::open(path)?)),
            Store::Packed(packed) => Box::new(Arc::clone(packed).reader()),
            Store::Pipe(pipe) => {
                let text = pipe.lock().unwrap_or_else(PoisonError::into_inner).take();
                text.unwrap_or_else(|| Box::new(io::empty()))
            }
        })
    }
}

pub fn transcoded<R: Read>(bytes: R) -> impl Read {
    DecodeReaderBytesBuilder::new()
        .utf8_passthru(true)
        .strip_bom(true)
        .build(bytes)
}
