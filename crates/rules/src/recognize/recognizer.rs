//! Recognizes events: from memory where it can, else by masking and by the catalogue's rules.

use std::ops::Range;
use std::sync::Arc;

use klogwatch_parsers::{Body, MessageParts};
use memchr::memchr_iter;

use super::classify::Classifier;
use super::id_places::IdPlaces;
use super::mask::Masker;
use super::memo::{Memo, Memos, Shape};
use super::openings::Openings;
use super::verdict::Recognized;
use super::wording::wording;
use super::{Batch, Line, Verdict};
use crate::catalogue::ids::{Id, IdFinder, blank};
use crate::catalogue::{Capture, Catalogue};
use klogwatch_model::{Hash, Severity};

#[derive(Debug)]
pub struct Recognizer {
    catalogue: Arc<Catalogue>,
    masker: Masker,
    classifier: Classifier,
    memos: Memos,
    openings: Openings,
    id_places: IdPlaces,
    id_finder: IdFinder,
    guessed_ids: Vec<Id>,
    ids: Vec<Id>,
    /// An entry with zeros for its ids.
    blanked: Vec<u8>,
    /// The wording of an entry, ids included.
    wording: Vec<u8>,
}

impl Recognizer {
    pub fn new(catalogue: Arc<Catalogue>) -> Self {
        let (masker, classifier, blanked, wording) = Default::default();
        Self {
            catalogue,
            masker,
            classifier,
            memos: Memos::new(),
            openings: Openings::new(),
            id_places: IdPlaces::new(),
            id_finder: IdFinder::default(),
            guessed_ids: Vec::new(),
            ids: Vec::new(),
            blanked,
            wording,
        }
    }

    pub fn catalogue(&self) -> &Arc<Catalogue> {
        &self.catalogue
    }

    /// Gives each record its pattern and its verdict. The batch is then ready for the engine.
    pub fn recognize(&mut self, batch: &mut Batch) {
        for index in 0..batch.records.len() {
            let Some(line) = batch.get(index) else { break };
            // Info lines seldom repeat, but hardly any has a cause. Errors do repeat.
            if line.record.severity == Severity::Info
                && let Some(pattern) = self.pattern_if_no_rule_applies(line)
            {
                batch.records[index].pattern = pattern;
                continue;
            }
            let recognized = self.recognize_by_shape(line);
            let record = &mut batch.records[index];
            record.pattern = recognized.pattern;
            record.verdict = recognized.verdict;
            record.culprit = recognized.culprit;
        }
        batch.limit_entries();
    }

    #[inline(always)]
    fn recognize_by_shape(&mut self, line: Line<'_>) -> Recognized {
        let ids = self.id_places.guess(line).unwrap_or_default();
        let shape = self.memos.shape_of_entry(line, ids);
        match self.memos.entry(shape, line.body().text, ids) {
            Some(memo) => recalled(memo, line, &mut self.wording),
            None => {
                ids.clone_into(&mut self.guessed_ids);
                self.recognize_unknown(line, shape)
            }
        }
    }

    #[inline(always)]
    fn pattern_if_no_rule_applies(&mut self, line: Line<'_>) -> Option<Hash> {
        if let Some((length, pattern)) = self.openings.find(line) {
            return (!self.classifier.look_from(length, &self.catalogue, line)).then_some(pattern);
        }
        if self.classifier.look(&self.catalogue, line) {
            return None;
        }
        let message_parts = line.body().message_parts();
        let pattern = self.pattern(line, message_parts);
        self.openings.learn(line, message_parts, pattern);
        Some(pattern)
    }

    /// Its `shape` with the guessed ids has no memo. The guess may have been wrong.
    #[inline(never)]
    fn recognize_unknown(&mut self, line: Line<'_>, mut shape: Shape) -> Recognized {
        let body = line.body();
        if !self.catalogue.names_ids {
            self.id_finder.find(body.text, &mut self.ids);
        }
        if self.ids != self.guessed_ids {
            self.id_places.learn(line, &self.ids);
            shape = self.memos.shape_of_entry(line, &self.ids);
            if let Some(memo) = self.memos.entry(shape, body.text, &self.ids) {
                return recalled(memo, line, &mut self.wording);
            }
        }
        if self.ids.is_empty() {
            return self.recognize_anew(line, body, shape);
        }
        let mut text = std::mem::take(&mut self.blanked);
        body.text.clone_into(&mut text);
        blank(&self.ids, &mut text);
        let blanked = Body {
            text: &text,
            ..body
        };
        let recognized = self.recognize_anew(line, blanked, shape);
        self.blanked = text;
        recognized
    }

    /// `body` is the line's as rules see it.
    fn recognize_anew(&mut self, line: Line<'_>, body: Body<'_>, shape: Shape) -> Recognized {
        let is_worth_keeping = self.memos.repeats(shape) && !has_numeric_escape(body.text);
        let pattern = self
            .masker
            .pattern(line.file(), line.body().message_parts());
        if line.record.severity != Severity::Info {
            self.classifier.look(&self.catalogue, line);
        }
        self.classifier.questions.reset(is_worth_keeping);
        let mut verdict = self
            .classifier
            .classify(&self.catalogue, line, body, pattern);
        let Classifier {
            entry, questions, ..
        } = &mut self.classifier;
        let cause = verdict.cause.map(|index| self.catalogue.cause(index));
        if let Some(cause) = cause.filter(|cause| cause.has_silenced_culprits()) {
            // Culprits can differ in their digits or ids alone.
            questions.opaque = true;
            wording(line.body(), &mut self.wording);
            if self.catalogue.silences_culprit(cause, &self.wording) {
                verdict = verdict.silenced(line.component());
            }
        }
        let capture = key_capture(&self.catalogue, verdict);
        let place = capture.and_then(|capture| capture.find(entry));
        let culprit = place
            .clone()
            .and_then(|place| culprit_at(place, line, &mut self.wording));
        let recognized = Recognized {
            pattern,
            verdict,
            culprit,
        };
        if !questions.opaque && !capture.is_some_and(Capture::tells_digits_apart) {
            let varying = place.filter(|place| entry[place.clone()].iter().any(u8::is_ascii_digit));
            let culprit = varying.map(|place| place.start as u32..place.end as u32);
            self.memos.keep_entry(
                shape,
                Memo {
                    recognized,
                    culprit,
                    probes: questions.probes[..].into(),
                },
            );
        }
        recognized
    }

    #[inline]
    fn pattern(&mut self, line: Line<'_>, message_parts: MessageParts<'_>) -> Hash {
        let shape = self.memos.shape_of_message(line.file(), message_parts);
        self.memos.pattern(shape).unwrap_or_else(|| {
            let pattern = self.masker.pattern(line.file(), message_parts);
            if self.memos.repeats(shape) && !has_numeric_escape(line.body().text) {
                self.memos.keep_pattern(shape, pattern);
            }
            pattern
        })
    }
}

#[inline]
fn recalled(memo: &Memo, line: Line<'_>, buffer: &mut Vec<u8>) -> Recognized {
    let Some(place) = &memo.culprit else {
        return memo.recognized;
    };
    Recognized {
        culprit: culprit_at(place.start as usize..place.end as usize, line, buffer),
        ..memo.recognized
    }
}

fn culprit_at(place: Range<usize>, line: Line<'_>, buffer: &mut Vec<u8>) -> Option<Hash> {
    wording(line.body(), buffer);
    buffer.get(place).map(Hash::of)
}

fn key_capture(catalogue: &Catalogue, verdict: Verdict) -> Option<&Capture> {
    let cause = catalogue.cause(verdict.cause?);
    cause
        .split_by_culprit
        .then(|| catalogue.culprit_capture(cause))?
}

/// The digits of `\x41` are not a number: they choose a letter.
fn has_numeric_escape(text: &[u8]) -> bool {
    memchr_iter(b'\\', text).any(|at| matches!(text.get(at + 1), Some(b'x' | b'u' | b'U')))
}

#[cfg(test)]
mod tests;
