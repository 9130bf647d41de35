//! One input of a replay, read batch by batch.

use std::io::{self, BufRead, BufReader, ErrorKind};
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::SourceParser;
use klogwatch_rules::recognize::Batch;
use klogwatch_source::replay::{Input, Numbering};
use klogwatch_source::{ReadLimit, Text, cannot_read};

/// A batch waits for no more than this many reads to settle a doubtful stamp.
const MAX_READS_IN_DOUBT: usize = 4;
const FLUSH_AFTER: Duration = Duration::from_secs(5);

pub struct Reading {
    file: Arc<str>,
    numbering: Numbering,
    /// None once it has ended or failed.
    text: Option<BufReader<Text>>,
    read_limit: ReadLimit,
    source_parser: SourceParser,
    /// Set while a pipe has nothing to give.
    idle_since: Option<Instant>,
    pub error: Option<String>,
}

impl Reading {
    pub fn new(
        input: &Input,
        text: io::Result<Text>,
        read_limit: ReadLimit,
        source_parser: SourceParser,
    ) -> Self {
        let (file, numbering) = (Arc::clone(&input.log.file), input.numbering.clone());
        let error = text
            .as_ref()
            .err()
            .map(|error| cannot_read(Path::new(&*file), error));
        let text = text
            .ok()
            .map(|text| BufReader::with_capacity(read_limit.bytes, text));
        Self {
            file,
            numbering,
            text,
            read_limit,
            source_parser,
            idle_since: None,
            error,
        }
    }

    pub fn is_idle(&self) -> bool {
        self.idle_since.is_some()
    }

    pub fn has_more(&self) -> bool {
        self.text.is_some()
    }

    /// Adds the next records to an empty batch.
    pub fn fill(&mut self, batch: &mut Batch) {
        for _ in 0..MAX_READS_IN_DOUBT {
            let Some(text) = &mut self.text else { break };
            match text.fill_buf() {
                Ok(bytes @ [_, ..]) => {
                    let length = self.read_limit.take(bytes).len();
                    self.idle_since = None;
                    self.source_parser.feed(&bytes[..length], batch);
                    text.consume(length);
                }
                Err(error) if error.kind() == ErrorKind::Interrupted => continue,
                Err(error) if error.kind() == ErrorKind::WouldBlock => {
                    if self.idle_since.get_or_insert_with(Instant::now).elapsed() >= FLUSH_AFTER {
                        self.source_parser.flush(batch);
                    }
                    break;
                }
                Ok([]) => self.end(None, batch),
                Err(error) => self.end(Some(error), batch),
            }
            if !self.source_parser.is_in_doubt() {
                break;
            }
        }
        self.source_parser.seal(batch);
        if !matches!(self.numbering, Numbering::After(0)) {
            batch
                .records
                .iter_mut()
                .for_each(|record| record.line = self.numbering.in_file(record.line));
        }
    }

    fn end(&mut self, error: Option<io::Error>, batch: &mut Batch) {
        self.error = error.map(|error| cannot_read(Path::new(&*self.file), &error));
        self.text = None;
        self.source_parser.finish(batch);
    }
}
