//! Recognizes events, and remembers the answers by the shape of their text.
//!
//! A storm repeats itself in all but its numbers. A text's *shape* is the text with every digit
//! made a zero. Its pattern depends on the shape alone, since words with digits are masked. Its cause
//! can depend on digits (port 2379 is etcd), so the few places where digits decided a verdict are
//! kept beside it and checked again.

use std::ops::Range;
use std::sync::Arc;

use klogwatch_parsers::{Event, Text};
use memchr::memchr_iter;

use super::catalogue::Capture;
use super::classify::{Classifier, Subject};
use super::digits::{Probe, zero_digits};
use super::mask::Masker;
use super::wording::wording;
use super::{Catalogue, Component, Hash, Severity, Verdict};

/// A shape has one slot in each table, where it pushes out an older shape.
const SLOTS: usize = 8192;
const SHORT_MESSAGE_BYTES: usize = 96;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Recognized {
    pub pattern: Hash,
    pub verdict: Verdict,
    /// Set where storms of this cause are told apart by their culprit.
    pub culprit: Option<Hash>,
}

#[derive(Clone, Debug, Default)]
struct Memo {
    shape: Hash,
    recognized: Recognized,
    /// Where in the wording the culprit is, if it has digits and so differs from line to line.
    culprit: Option<Range<u32>>,
    probes: Vec<Probe>,
}

#[derive(Debug)]
pub struct Recognizer {
    catalogue: Arc<Catalogue>,
    masker: Masker,
    classifier: Classifier,
    zeroed: Vec<u8>,
    /// By the shape of the whole entry. A slot holds the two that were used last.
    memos: Vec<[Memo; 2]>,
    /// The shape of a message and its `err`, and their pattern.
    patterns: Vec<(Hash, Hash)>,
}

impl Recognizer {
    pub fn new(catalogue: Arc<Catalogue>) -> Self {
        let (masker, classifier, zeroed) = Default::default();
        let (memos, patterns) = (vec![Default::default(); SLOTS], vec![Default::default(); SLOTS]);
        Self { catalogue, masker, classifier, zeroed, memos, patterns }
    }

    pub fn catalogue(&self) -> &Arc<Catalogue> {
        &self.catalogue
    }

    #[inline]
    pub fn recognize(&mut self, event: &Event<'_>, component: &Component) -> Recognized {
        // Notes are full of ids and seldom repeat, but hardly any has a cause. Errors do repeat.
        let is_note = event.severity == Severity::Info;
        if is_note && !self.classifier.look(&self.catalogue, event) {
            return Recognized { pattern: self.pattern(event), ..Recognized::default() };
        }
        let shape = self.shape(event, component);
        let memos = &mut self.memos[slot(shape)];
        for age in 0..memos.len() {
            if memos[age].shape == shape
                && let Some(recognized) =
                    memos[age].recall(event, &self.catalogue, &mut self.classifier.entry)
            {
                if age > 0 {
                    memos.swap(0, age);
                }
                return recognized;
            }
        }
        if !is_note {
            self.classifier.look(&self.catalogue, event);
        }
        self.recognize_anew(event, component, shape)
    }

    fn recognize_anew(&mut self, event: &Event<'_>, component: &Component, shape: Hash) -> Recognized {
        let pattern = self.pattern(event);
        let verdict = self.classifier.classify(&self.catalogue, &Subject { event, component, pattern });
        let Classifier { entry, questions, .. } = &self.classifier;
        let capture = key_capture(&self.catalogue, verdict);
        let culprit = capture.and_then(|capture| capture.find(entry));
        let recognized =
            Recognized { pattern, verdict, culprit: culprit.clone().map(|range| Hash::of(&entry[range])) };
        if !questions.opaque
            && !capture.is_some_and(Capture::tells_digits_apart)
            && !has_numeric_escape(event)
        {
            let [memo, older] = &mut self.memos[slot(shape)];
            std::mem::swap(memo, older);
            let varying = culprit.filter(|range| entry[range.clone()].iter().any(u8::is_ascii_digit));
            (memo.shape, memo.recognized) = (shape, recognized);
            memo.culprit = varying.map(|range| range.start as u32..range.end as u32);
            memo.probes.clone_from(&questions.probes);
        }
        recognized
    }

    #[inline]
    fn pattern(&mut self, event: &Event<'_>) -> Hash {
        let (gist, file) = (event.body.gist(), source_file(event));
        // A short quoted message is nearly always a constant, so it is not worth copying to zero its digits.
        let mut text = gist.message.raw();
        if gist.err.is_some() || text.len() > SHORT_MESSAGE_BYTES || gist.message.is_verbatim() {
            self.zeroed.clear();
            self.zeroed.extend_from_slice(text);
            self.zeroed.extend_from_slice(gist.err.map_or(&[], Text::raw));
            zero_digits(&mut self.zeroed);
            text = &self.zeroed;
        }
        let layout = |text: Text<'_>| (text.raw().len() as u64) << 2 | if text.is_verbatim() { 1 } else { 2 };
        let layout = layout(gist.message) << 32 | gist.err.map_or(0, layout);
        let shape = Hash::of(text).mix(Hash::of(file).0).mix(layout);
        let known = &mut self.patterns[slot(shape)];
        if known.0 == shape {
            return known.1;
        }
        let pattern = self.masker.pattern(file, gist);
        if !has_numeric_escape(event) {
            *known = (shape, pattern);
        }
        pattern
    }

    /// Covers everything that a rule can ask about, but for the digits of the text.
    #[inline]
    fn shape(&mut self, event: &Event<'_>, component: &Component) -> Hash {
        self.zeroed.clear();
        self.zeroed.extend_from_slice(event.body.text);
        zero_digits(&mut self.zeroed);
        let kind = (event.severity as u64) << 8 | event.body.format as u64;
        Hash::of(&self.zeroed).mix(Hash::of(source_file(event)).0).mix(component.key.0).mix(kind)
    }
}

impl Memo {
    #[inline]
    fn recall(&self, event: &Event<'_>, catalogue: &Catalogue, entry: &mut Vec<u8>) -> Option<Recognized> {
        let mut recognized = self.recognized;
        if let Some(range) = &self.culprit {
            wording(event.body, entry);
            recognized.culprit = entry.get(range.start as usize..range.end as usize).map(Hash::of);
        }
        self.probes.iter().all(|probe| probe.holds_in(event.body.text, catalogue)).then_some(recognized)
    }
}

fn slot(shape: Hash) -> usize {
    (shape.0 >> 32) as usize % SLOTS
}

fn source_file<'a>(event: &Event<'a>) -> &'a [u8] {
    event.source.map_or(&[], |source| source.file)
}

fn key_capture(catalogue: &Catalogue, verdict: Verdict) -> Option<&Capture> {
    let cause = catalogue.cause(verdict.cause?);
    cause.split_by_culprit.then(|| catalogue.culprit_capture(cause))?
}

/// The digits of `\x41` are not a number: they choose a letter.
fn has_numeric_escape(event: &Event<'_>) -> bool {
    let text = event.body.text;
    memchr_iter(b'\\', text).any(|at| matches!(text.get(at + 1), Some(b'x' | b'u' | b'U')))
}

#[cfg(test)]
mod tests {
    use klogwatch_parsers::Decoder;
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;
    use crate::recognize::catalogue::Cause;

    /// No memo and no index.
    fn recognize_plainly(catalogue: &Catalogue, event: &Event<'_>, component: &Component) -> Recognized {
        let pattern = Masker::default().pattern(source_file(event), event.body.gist());
        let mut classifier = Classifier::default();
        let verdict = classifier.classify_without_index(catalogue, &Subject { event, component, pattern });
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
                    let plain = recognize_plainly(&catalogue, event, &component);
                    assert_eq!(recognizer.recognize(event, &component), plain, "{}", event.body.text.escape_ascii());
                });
            }
        }
    }
}
