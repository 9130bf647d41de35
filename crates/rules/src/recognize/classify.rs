//! Tries the catalogue's rules on one event.

use klogwatch_parsers::{Body, Format};

use super::wording::wording;
use super::{Line, Verdict};
use crate::catalogue::digits::{DigitQuestions, occurrences};
use crate::catalogue::phrases::PhraseId;
use crate::catalogue::{BENIGN, Catalogue, Rule, Scope, tells_digits_apart};
use klogwatch_model::{Component, Hash, Mark, Severity, Weight};

/// Buffers that are reused from one event to the next.
#[derive(Debug, Default)]
pub struct Classifier {
    /// The wording of the last event. Empty if no rule came as far as its text.
    pub entry: Vec<u8>,
    pub questions: DigitQuestions,
    /// The wording of its message or its `err`.
    part: Vec<u8>,
    unquoted: Vec<u8>,
    /// The indexed phrases that may be in the entry. Not consulted when `None`.
    found: Option<Vec<PhraseId>>,
    candidates: Vec<usize>,
    /// For each rule, the last component that it was tried on, and whether it applies to that.
    last_components: Vec<Option<(Hash, bool)>>,
}

impl Classifier {
    /// Whether any rule could match. It must be asked before `classify`.
    pub fn look(&mut self, catalogue: &Catalogue, line: Line<'_>) -> bool {
        self.look_from(0, catalogue, line)
    }

    /// The same, where no phrase starts in the first `from` bytes.
    #[inline(always)]
    pub fn look_from(&mut self, from: usize, catalogue: &Catalogue, line: Line<'_>) -> bool {
        if catalogue.leaves_unsearched(line.record.severity, line.file()) {
            return false;
        }
        let found = self.found.get_or_insert_default();
        catalogue.index.find(line.body().text, from, found);
        !found.is_empty()
            || catalogue
                .unindexed_severities
                .contains(&line.record.severity)
    }

    /// `body` is the line's as rules see it.
    pub fn classify(
        &mut self,
        catalogue: &Catalogue,
        line: Line<'_>,
        body: Body<'_>,
        pattern: Hash,
    ) -> Verdict {
        let found = self.found.as_deref().unwrap_or_default();
        let mut candidates = std::mem::take(&mut self.candidates);
        candidates.clear();
        if catalogue
            .unindexed_severities
            .contains(&line.record.severity)
        {
            candidates.extend(&catalogue.unindexed_rules);
        }
        if !found.is_empty() {
            for &id in found {
                candidates.extend_from_slice(&catalogue.phrases[id as usize].triggers);
            }
            candidates.sort_unstable();
            candidates.dedup();
        }
        let verdict = self.judge(catalogue, line, body, pattern, candidates.iter().copied());
        self.candidates = candidates;
        verdict
    }

    /// The plain way: every rule, and a search for every phrase.
    #[cfg(test)]
    pub fn classify_without_index(
        &mut self,
        catalogue: &Catalogue,
        line: Line<'_>,
        body: Body<'_>,
        pattern: Hash,
    ) -> Verdict {
        self.found = None;
        self.judge(
            catalogue,
            line,
            body,
            pattern,
            (0..catalogue.rules.len())
                .filter(|_| !catalogue.leaves_unsearched(line.record.severity, line.file())),
        )
    }

    fn judge(
        &mut self,
        catalogue: &Catalogue,
        line: Line<'_>,
        body: Body<'_>,
        pattern: Hash,
        rules: impl Iterator<Item = usize>,
    ) -> Verdict {
        self.entry.clear();
        let severity = line.record.severity;
        let mut cause = None;
        let mut mark = (severity == Severity::Fatal).then_some((Mark::Exit, false));
        for (place, rule) in rules.map(|place| (place, &catalogue.rules[place])) {
            let is_needed = cause.is_none() || rule.cause.is_none();
            if is_needed
                && applies_to(rule, line, pattern)
                && self.is_for(line.component(), place, rule)
                && self.matches(catalogue, rule, body)
            {
                cause = cause.or(rule.cause);
                mark = mark.max(rule.mark.map(|mark| (mark, rule.witness)));
            }
        }

        let (mark, witness) = mark.unzip();
        let (witness, known) = (
            witness.unwrap_or(false),
            cause.map(|(index, _)| catalogue.cause(index)),
        );
        let is_silenced = catalogue.silenced_patterns.contains(&pattern)
            || known.is_some_and(|known| known.silenced && &*known.id != BENIGN);
        // Consequence decides: only words that are known to be harmless make a stall none.
        let is_stall = mark == Some(Mark::Stalled) && line.component().is_control_plane();
        let weight = match cause {
            None | Some((_, Weight::Evidence | Weight::Info | Weight::Warning)) if is_stall => {
                Weight::Critical
            }
            Some((_, weight)) => weight,
            None if severity >= Severity::Error || (mark == Some(Mark::Exit) && !witness) => {
                Weight::Warning
            }
            None if severity == Severity::Warning => Weight::Info,
            None => Weight::None,
        };
        let verdict = Verdict {
            cause: cause.map(|(index, _)| index),
            weight,
            mark,
            witness,
        };
        if is_silenced {
            verdict.silenced(line.component())
        } else {
            verdict
        }
    }

    /// Globs are slow, and lines come in long stretches from one component.
    #[inline]
    fn is_for(&mut self, component: &Component, place: usize, rule: &Rule) -> bool {
        if rule.components.is_empty() {
            return true;
        }
        self.last_components
            .resize(self.last_components.len().max(place + 1), None);
        let last = &mut self.last_components[place];
        let key = component.key_for_rules();
        last.take_if(|(known, _)| *known != key);
        let is_named = |names: &glob::Pattern| component.names().any(|name| names.matches(name));
        let matches = || (key, rule.components.iter().any(is_named));
        last.get_or_insert_with(matches).1
    }

    fn matches(&mut self, catalogue: &Catalogue, rule: &Rule, body: Body<'_>) -> bool {
        if self.entry.is_empty() {
            wording(body, &mut self.entry);
        }
        let text = match rule.within {
            Scope::Entry => &self.entry,
            scope => {
                let message_parts = body.message_parts();
                let Some(part) = (if scope == Scope::Err {
                    message_parts.err
                } else {
                    Some(message_parts.message)
                }) else {
                    return false;
                };
                wording(
                    Body {
                        format: Format::Plain,
                        text: part.decode(&mut self.unquoted),
                    },
                    &mut self.part,
                );
                &self.part
            }
        };
        let (found, questions) = (self.found.as_deref(), &mut self.questions);
        let mut has = |&id: &PhraseId| {
            if found.is_some_and(|found| catalogue.index.rules_out(id, found)) {
                return false;
            }
            let phrase = &catalogue.phrases[id as usize];
            if phrase.has_digits {
                questions.opaque |= rule.within != Scope::Entry;
                questions.ask(id, &phrase.text, text, body.text);
                return occurrences(phrase.finder(), text).next().is_some();
            }
            phrase.finder().find(text).is_some()
        };
        let phrases_hold =
            rule.needs.iter().all(|any| any.iter().any(&mut has)) && !rule.unless.iter().any(has);
        phrases_hold
            && rule.regex.as_ref().is_none_or(|regex| {
                questions.opaque = questions.opaque || tells_digits_apart(regex);
                regex.is_match(&text[1..text.len() - 1])
            })
    }
}

/// The conditions that need no look at the text. An empty list asks nothing.
#[inline]
fn applies_to(rule: &Rule, line: Line<'_>, pattern: Hash) -> bool {
    let is_source = |file: &String| line.file() == file.as_bytes();
    (rule.logged_at.is_empty() || rule.logged_at.contains(&line.record.severity))
        && (!rule.control_plane || line.component().is_control_plane())
        && (rule.patterns.is_empty() || rule.patterns.contains(&pattern))
        && (rule.sources.is_empty() || rule.sources.iter().any(is_source))
}
