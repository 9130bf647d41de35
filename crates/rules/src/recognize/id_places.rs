//! Remembers where each log statement has its ids.
//!
//! Ids have fixed lengths, so a statement's lines of one length mostly have them in the same places.
//! Checking those places costs far less than a search. A wrong guess is harmless: it finds no memo.

use super::Line;
use crate::catalogue::ids::Id;
use klogwatch_model::Hash;

const SLOT_BITS: u32 = 11;
const MAX_IDS: usize = 16;

#[derive(Debug)]
pub struct IdPlaces(Vec<(Hash, Vec<Id>)>);

impl IdPlaces {
    pub fn new() -> Self {
        Self(vec![Default::default(); 1 << SLOT_BITS])
    }

    /// The ids of the last line like this one, if this one has ids in their places.
    #[inline]
    pub fn guess(&self, line: Line<'_>) -> Option<&[Id]> {
        let key = key(line);
        let (known, ids) = &self.0[slot(key)];
        let text = line.body().text;
        let fits = |id: &Id| id.place.end <= text.len() && id.fits(text);
        (*known == key && ids.iter().all(fits)).then_some(ids)
    }

    pub fn learn(&mut self, line: Line<'_>, ids: &[Id]) {
        let key = key(line);
        let (known, known_ids) = &mut self.0[slot(key)];
        // Now and then an id is drawn that looks like a word or a number.
        let lacks_only_some = *known == key && ids.iter().all(|id| known_ids.contains(id));
        if ids.len() <= MAX_IDS && !lacks_only_some {
            *known = key;
            ids.clone_into(known_ids);
        }
    }
}

#[inline]
fn key(line: Line<'_>) -> Hash {
    let source_line = line.source_line().unwrap_or(0);
    Hash(line.body().text.len() as u64).mix(source_line.into())
}

#[inline]
fn slot(key: Hash) -> usize {
    (key.0 >> (64 - SLOT_BITS)) as usize
}
