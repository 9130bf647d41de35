//! The logs found in a file, with the text of those that would be slow to reach again.

use std::io::{self, BufRead};
use std::sync::Arc;

use super::bundle_metadata::BundleMetadata;
use super::links::Links;
use super::peek::Peek;
use super::skipped::{Reason, Skips};
use super::start::Start;
use crate::packed::{Order, Packed};
use crate::place::{LogLocation, Store};
use crate::replay::{Input, Numbering, Size};
use crate::spool::Spool;
use klogwatch_model::{LogName, Time};

/// What the decoders of all logs may take. The text of further compressed logs is put aside.
const DECODER_BYTES: u64 = 10 << 20;

/// A file or a member that is being looked at.
#[derive(Clone)]
pub struct Item {
    /// As it is shown.
    pub name: Arc<str>,
    /// Where in `name` the path that the user gave ends.
    pub given_bytes: usize,
    pub place: LogLocation,
    pub modified: Option<Time>,
    /// Of the whole file, while this is one.
    pub file_bytes: Option<u64>,
    pub layers: usize,
}

impl Item {
    /// Its path below what the user gave.
    pub fn inner_path(&self) -> &str {
        &self.name[self.given_bytes..]
    }

    /// The user named it, so it is read whatever it looks like.
    pub fn is_given(&self) -> bool {
        self.inner_path().is_empty()
    }
}

pub struct Found {
    pub input: Input,
    pub start: Start,
    /// Its name is from a marker or a record, and not from its path.
    pub is_named: bool,
    /// It is a part of a file, whose time may say little of it.
    pub is_part: bool,
}

impl Found {
    pub fn new(item: &Item, log: LogName, start: Start, size: Size) -> Self {
        let input = Input {
            log: LogName {
                file: Arc::clone(&item.name),
                ..log
            },
            modified: item.modified,
            dated: start.dated,
            size,
            numbering: Numbering::After(0),
            rank: None,
            place: item.place.clone(),
        };
        Self {
            input,
            start,
            is_named: false,
            is_part: matches!(size, Size::Part(_)),
        }
    }
}

#[derive(Default)]
pub struct FoundLogs {
    pub logs: Vec<Found>,
    pub skips: Skips,
    pub bundle_metadata: BundleMetadata,
    pub links: Links,
    /// A log that runs newest first is not turned round.
    pub keeps_order: bool,
    pub spool: Arc<Spool>,
    /// What the logs that were put in order take.
    pub order_bytes: usize,
    decoder_bytes: u64,
}

impl FoundLogs {
    pub fn skip(&mut self, name: &str, reason: Reason) {
        self.skips.add(name, reason);
    }

    /// Adds a log, and reads it through unless it is a whole file that can be read again in place.
    /// What came before an error still counts.
    pub fn add(&mut self, mut found: Found, text: &mut Peek<'_>) -> io::Result<()> {
        let place = &found.input.place;
        let decoder_bytes = self.decoder_bytes + place.memory();
        let stays_in_place = !place.is_far() && decoder_bytes <= DECODER_BYTES;
        let mut packed = (!stays_in_place).then(|| Packed::new(&self.spool));
        if stays_in_place {
            self.decoder_bytes = decoder_bytes;
            if matches!(found.input.size, Size::File(_)) {
                self.logs.push(found);
                return Ok(());
            }
        }
        let outcome = loop {
            let bytes = match text.fill_buf() {
                Ok(bytes @ [_, ..]) => bytes,
                end => break end.map(drop),
            };
            if let Some(packed) = &mut packed {
                packed.push(bytes)?;
            }
            let length = bytes.len();
            text.consume(length);
        };
        found.input.size = Size::Part(text.position);
        if let Some(packed) = packed {
            found.input.place = Store::Packed(packed.finish(Order::Bytes)?).into();
        }
        self.logs.push(found);
        outcome
    }

    /// Gives the length of the slice of `outer` in which the logs from `first` on were found.
    pub fn bound(&mut self, first: usize, outer: &LogLocation, bytes: u64) {
        self.logs[first..]
            .iter_mut()
            .for_each(|found| found.input.place.bound(outer, bytes));
    }
}
