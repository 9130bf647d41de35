//! Finds which of several hundred phrases a text may hold, in one pass that skips most bytes.
//!
//! An Aho-Corasick automaton takes one dependent load for each byte, and with this many phrases it
//! leaves the cache. Here each phrase is known by a window of 11 of its bytes. Wherever that window
//! lies in a text, it covers 8 bytes that start at a multiple of 4. So only those are looked up.

use foldhash::HashMap;

const GRAM: usize = 8;
const STRIDE: usize = 4;
const WINDOW: usize = GRAM + STRIDE - 1;
const FILTER_BITS: u32 = 17;

pub type PhraseId = u32;

#[derive(Debug)]
struct Anchor {
    phrase: PhraseId,
    text: Box<[u8]>,
    /// Where in the phrase its gram starts.
    offset: usize,
}

#[derive(Debug)]
pub struct PhraseIndex {
    /// One bit for each hash of a gram: small enough to stay in the first-level cache.
    filter: Box<[u64; 1 << (FILTER_BITS - 6)]>,
    anchors: HashMap<u64, Vec<Anchor>>,
}

impl PhraseIndex {
    /// Whether a phrase can be indexed. Digits are kept out of windows so that what the index finds
    /// never depends on which digits a text has.
    pub fn accepts(phrase: &[u8]) -> bool {
        windows(phrase).next().is_some()
    }

    pub fn new<'a>(phrases: impl Iterator<Item = (PhraseId, &'a [u8])> + Clone) -> Self {
        // Words that many phrases share are common in logs too, so they make poor windows.
        let mut uses = HashMap::<u64, u32>::default();
        for gram in phrases.clone().flat_map(|(_, text)| (0..text.len()).filter_map(|at| gram_at(text, at))) {
            *uses.entry(gram).or_default() += 1;
        }
        let mut index = Self { filter: Box::new([0; _]), anchors: HashMap::default() };
        for (phrase, text) in phrases {
            let grams =
                |start: usize| (start..start + STRIDE).filter_map(|at| Some((at, gram_at(text, at)?)));
            let rarest = windows(text)
                .min_by_key(|&start| grams(start).filter_map(|(_, gram)| uses.get(&gram)).sum::<u32>());
            for (offset, gram) in rarest.into_iter().flat_map(grams) {
                let (word, bit) = filter_place(gram);
                index.filter[word] |= bit;
                index.anchors.entry(gram).or_default().push(Anchor { phrase, text: text.into(), offset });
            }
        }
        index
    }

    /// Replaces `found` with the phrases in `text`, where any digit passes for any other.
    pub fn find(&self, text: &[u8], found: &mut Vec<PhraseId>) {
        found.clear();
        let mut at = 0;
        while let Some(gram) = gram_at(text, at) {
            let (word, bit) = filter_place(gram);
            if self.filter[word] & bit != 0 {
                self.confirm(text, at, gram, found);
            }
            at += STRIDE;
        }
    }

    #[cold]
    fn confirm(&self, text: &[u8], at: usize, gram: u64, found: &mut Vec<PhraseId>) {
        let alike = |(a, b): (&u8, &u8)| a == b || (a.is_ascii_digit() && b.is_ascii_digit());
        for anchor in self.anchors.get(&gram).into_iter().flatten() {
            let here =
                at.checked_sub(anchor.offset).and_then(|start| text.get(start..start + anchor.text.len()));
            if here.is_some_and(|here| here.iter().zip(&anchor.text).all(alike))
                && !found.contains(&anchor.phrase)
            {
                found.push(anchor.phrase);
            }
        }
    }
}

/// The starts of the windows that hold no digit.
fn windows(phrase: &[u8]) -> impl Iterator<Item = usize> {
    phrase
        .windows(WINDOW)
        .enumerate()
        .filter(|(_, window)| !window.iter().any(u8::is_ascii_digit))
        .map(|(at, _)| at)
}

#[inline]
fn gram_at(text: &[u8], at: usize) -> Option<u64> {
    text.get(at..)?.first_chunk::<GRAM>().map(|gram| u64::from_le_bytes(*gram))
}

#[inline]
fn filter_place(gram: u64) -> (usize, u64) {
    let hash = gram.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (64 - FILTER_BITS);
    ((hash >> 6) as usize, 1 << (hash & 63))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_phrase_is_found_at_every_alignment_and_at_both_ends() {
        let index = PhraseIndex::new([(0, &b"lost master"[..]), (1, b"x509: certificate has")].into_iter());
        let mut found = Vec::new();
        for padding in 0..9 {
            index.find(format!("{}lost master", " ".repeat(padding)).as_bytes(), &mut found);
            assert_eq!(found, [0]);
            index.find(
                format!("x123: certificate has{}lost maste", " ".repeat(padding)).as_bytes(),
                &mut found,
            );
            assert_eq!(found, [1]);
        }
    }
}
