//! Turns rules as they are written into rules that share one list of phrases.

use foldhash::HashMap;

use super::context::{Lists, name_glob};
use super::{Cause, CauseIndex, Phrase, Rule, capture, schema};
use crate::catalogue::phrases::{PhraseId, PhraseIndex};
use klogwatch_model::Weight;

pub struct RuleBuilder<'a> {
    lists: &'a Lists,
    phrases: Vec<Phrase>,
    ids: HashMap<String, PhraseId>,
}

impl<'a> RuleBuilder<'a> {
    pub fn new(lists: &'a Lists) -> Self {
        Self {
            lists,
            phrases: Vec::new(),
            ids: HashMap::default(),
        }
    }

    /// The phrases, and the places in `rules` of those that no phrase calls up.
    pub fn finish(mut self, rules: &[Rule]) -> (Vec<Phrase>, Vec<usize>) {
        let unindexed = link_triggers(rules, &mut self.phrases);
        (self.phrases, unindexed)
    }

    pub fn rule(
        &mut self,
        rule: &schema::Rule,
        cause: Option<(CauseIndex, &Cause)>,
    ) -> Result<Rule, String> {
        if rule.any.is_empty() && rule.regex.is_none() && rule.pattern.is_empty() {
            return Err("a rule needs `any`, `regex` or `pattern`".to_owned());
        }
        if cause.is_none() && rule.mark.is_none() {
            return Err(
                "a marker needs a `mark`: members, settings, stalled, start, down, exit, stop or boot"
                    .to_owned(),
            );
        }
        self.lists.check(&rule.component)?;
        let weight = |cause: &Cause| match rule.severity.unwrap_or(cause.severity) {
            _ if cause.silenced && &*cause.id == super::BENIGN => Weight::None,
            _ if rule.evidence => Weight::Evidence,
            severity => severity.into(),
        };
        let groups = [&rule.any, &rule.with, &rule.and_with]
            .into_iter()
            .filter(|group| !group.is_empty());
        Ok(Rule {
            needs: groups
                .map(|group| self.phrases(group))
                .collect::<Result<_, _>>()?,
            unless: self.phrases(&rule.unless)?,
            regex: rule
                .regex
                .as_deref()
                .map(capture::regex_for_lower_case)
                .transpose()?,
            within: rule.within,
            sources: rule.source.clone(),
            components: self
                .lists
                .expand(&rule.component)
                .map(name_glob)
                .collect::<Result<_, _>>()?,
            control_plane: rule.control_plane,
            logged_at: rule.logged_at.clone(),
            patterns: rule.pattern.clone(),
            rank: rule
                .rank
                .or(cause.map(|(_, cause)| cause.rank))
                .unwrap_or(0),
            cause: cause.map(|(index, cause)| (index, weight(cause))),
            mark: rule.mark,
            witness: rule.witness,
        })
    }

    fn phrases(&mut self, items: &[String]) -> Result<Vec<PhraseId>, String> {
        self.lists.check(items)?;
        let texts: Vec<_> = self.lists.expand(items).collect();
        if texts.contains(&"") {
            return Err("an empty phrase would match every line".to_owned());
        }
        let id = |text: &str| {
            *self
                .ids
                .entry(text.to_ascii_lowercase())
                .or_insert_with_key(|text| {
                    self.phrases.push(Phrase::new(text));
                    self.phrases.len() as PhraseId - 1
                })
        };
        Ok(texts.into_iter().map(id).collect())
    }
}

/// Lets each rule's first group of phrases call it up, and returns the rules for which that fails.
fn link_triggers(rules: &[Rule], phrases: &mut [Phrase]) -> Vec<usize> {
    let mut unindexed = Vec::new();
    for (position, rule) in rules.iter().enumerate() {
        let indexable = |id: &PhraseId| PhraseIndex::accepts(&phrases[*id as usize].text);
        match rule.needs.first().filter(|any| any.iter().all(indexable)) {
            Some(any) => any
                .iter()
                .for_each(|&id| phrases[id as usize].triggers.push(position)),
            None => unindexed.push(position),
        }
    }
    unindexed
}
