//! Recognizes events: from memory where it can, else by masking and by the catalogue's rules.

use std::sync::Arc;

use memchr::memchr_iter;

use super::catalogue::Capture;
use super::classify::Classifier;
use super::mask::Masker;
use super::memo::{Memos, Shape};
use super::wording::wording;
use super::{Batch, Catalogue, Hash, Severity, Subject, Verdict};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Recognized {
    pub pattern: Hash,
    pub verdict: Verdict,
    /// Set where storms of this cause are told apart by their culprit.
    pub culprit: Option<Hash>,
}

#[derive(Debug)]
pub struct Recognizer {
    catalogue: Arc<Catalogue>,
    masker: Masker,
    classifier: Classifier,
    memos: Memos,
}

impl Recognizer {
    pub fn new(catalogue: Arc<Catalogue>) -> Self {
        Self { catalogue, masker: Masker::default(), classifier: Classifier::default(), memos: Memos::new() }
    }

    pub fn catalogue(&self) -> &Arc<Catalogue> {
        &self.catalogue
    }

    /// Gives each record its pattern and its verdict. The batch is then ready for the engine.
    pub fn recognize(&mut self, batch: &mut Batch) {
        batch.complete(|subject| self.recognize_one(subject));
    }

    #[inline(always)]
    pub(super) fn recognize_one(&mut self, subject: &Subject<'_>) -> Recognized {
        // Notes are full of ids and seldom repeat, but hardly any has a cause. Errors do repeat.
        let is_note = subject.severity == Severity::Info;
        if is_note && !self.classifier.look(&self.catalogue, subject) {
            return Recognized { pattern: self.pattern(subject), ..Recognized::default() };
        }
        let shape = self.memos.shape_of_entry(subject);
        self.recall(subject, shape).unwrap_or_else(|| {
            if !is_note {
                self.classifier.look(&self.catalogue, subject);
            }
            self.recognize_anew(subject, shape)
        })
    }

    #[inline]
    fn recall(&mut self, subject: &Subject<'_>, shape: Shape) -> Option<Recognized> {
        let memo = self.memos.entry(shape, subject.body.text)?;
        let Some(range) = &memo.culprit else { return Some(memo.recognized) };
        wording(subject.body, &mut self.classifier.entry);
        let culprit = self.classifier.entry.get(range.start as usize..range.end as usize).map(Hash::of);
        Some(Recognized { culprit, ..memo.recognized })
    }

    #[cold]
    fn recognize_anew(&mut self, subject: &Subject<'_>, shape: Shape) -> Recognized {
        let pattern = self.pattern(subject);
        let verdict = self.classifier.classify(&self.catalogue, subject, pattern);
        let Classifier { entry, questions, .. } = &self.classifier;
        let capture = key_capture(&self.catalogue, verdict);
        let culprit = capture.and_then(|capture| capture.find(entry));
        let recognized =
            Recognized { pattern, verdict, culprit: culprit.clone().map(|range| Hash::of(&entry[range])) };
        if !questions.opaque
            && !capture.is_some_and(Capture::tells_digits_apart)
            && !has_numeric_escape(subject)
        {
            let varying = culprit.filter(|range| entry[range.clone()].iter().any(u8::is_ascii_digit));
            let varying = varying.map(|range| range.start as u32..range.end as u32);
            self.memos.keep_entry(shape, recognized, varying, &questions.probes);
        }
        recognized
    }

    #[inline]
    fn pattern(&mut self, subject: &Subject<'_>) -> Hash {
        let gist = subject.body.gist();
        let shape = self.memos.shape_of_gist(subject.file, gist);
        self.memos.pattern(shape).unwrap_or_else(|| {
            let pattern = self.masker.pattern(subject.file, gist);
            if !has_numeric_escape(subject) {
                self.memos.keep_pattern(shape, pattern);
            }
            pattern
        })
    }
}

fn key_capture(catalogue: &Catalogue, verdict: Verdict) -> Option<&Capture> {
    let cause = catalogue.cause(verdict.cause?);
    cause.split_by_culprit.then(|| catalogue.culprit_capture(cause))?
}

/// The digits of `\x41` are not a number: they choose a letter.
fn has_numeric_escape(subject: &Subject<'_>) -> bool {
    let text = subject.body.text;
    memchr_iter(b'\\', text).any(|at| matches!(text.get(at + 1), Some(b'x' | b'u' | b'U')))
}

#[cfg(test)]
mod tests {
    use klogwatch_parsers::Decoder;
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;
    use crate::recognize::Component;
    use crate::recognize::catalogue::Cause;

    /// No memo and no index.
    fn recognize_plainly(catalogue: &Catalogue, subject: &Subject<'_>) -> Recognized {
        let pattern = Masker::default().pattern(subject.file, subject.body.gist());
        let mut classifier = Classifier::default();
        let verdict = classifier.classify_without_index(catalogue, subject, pattern);
        let culprit = key_capture(catalogue, verdict).and_then(|capture| capture.find(&classifier.entry));
        Recognized { pattern, verdict, culprit: culprit.map(|range| Hash::of(&classifier.entry[range])) }
    }

    /// An example, maybe run into a second, and then copies with other digits or one other byte.
    fn near_copies() -> impl Strategy<Value = Vec<u8>> {
        let catalogue = Catalogue::built_in();
        let examples: Vec<_> =
            catalogue.causes().iter().flat_map(Cause::examples).map(String::from).collect();
        let example = prop::sample::select(examples);
        (example.clone(), prop::option::of(example), any::<u64>()).prop_map(|(first, second, seed)| {
            let mut chance = fastrand::Rng::with_seed(seed);
            let line = format!("{first} {}\n", second.unwrap_or_default()).into_bytes();
            let mut log = line.clone();
            for _ in 0..8 {
                let mut copy = line.clone();
                for byte in copy.iter_mut().skip(30).filter(|byte| byte.is_ascii_digit()) {
                    *byte = if chance.u8(..4) == 0 { chance.u8(b'0'..=b'9') } else { *byte };
                }
                if chance.u8(..4) == 0 {
                    copy[chance.usize(..line.len() - 1)] = chance.choice(*b"\\\" xu7").unwrap();
                }
                log.extend(copy.iter().chain(&line));
            }
            log
        })
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 300, rng_seed: RngSeed::Fixed(7), ..ProptestConfig::default() })]

        #[test]
        fn the_fast_path_agrees_with_the_plain_one(log in near_copies()) {
            let catalogue = Catalogue::built_in();
            let mut recognizer = Recognizer::new(Arc::clone(&catalogue));
            for name in ["kube-apiserver", "kubelet"] {
                let component = Component::new(name, &catalogue);
                Decoder::default().feed(&log, &mut |event| {
                    let subject = Subject::of(event, &component);
                    let plain = recognize_plainly(&catalogue, &subject);
                    assert_eq!(recognizer.recognize_one(&subject), plain, "{}", event.body.text.escape_ascii());
                });
            }
        }
    }
}
