//! Checks what the merged files refer to, and makes them ready for use.

use std::mem::take;
use std::sync::Arc;

use foldhash::HashSet;

use super::context::name_glob;
use super::merge::{CatalogueError, Merged};
use super::phrases::PhraseIndex;
use super::rule::names_ids;
use super::rule_builder::RuleBuilder;
use super::signs::Signs;
use super::{BENIGN, Catalogue, Cause, schema, summary};
use klogwatch_model::{Hash, IncidentSeverity, Severity};

/// Above every built-in cause, since users know their own logs best.
const DEFAULT_RANK: u8 = 200;

pub fn compile(mut merged: Merged) -> Result<Catalogue, CatalogueError> {
    check_silences(&merged)?;
    check_hints(&merged)?;
    let causes = merged
        .causes
        .iter()
        .map(|it| cause(&merged, &it.value).map_err(|problem| it.error(problem)));
    let mut causes = causes.collect::<Result<Vec<_>, _>>()?;
    let control_plane = control_plane(&merged)?;

    let mut builder = RuleBuilder::new(&merged.vocabulary.lists);
    let mut rules = Vec::new();
    for ((index, cause), written) in (0..).zip(&mut causes).zip(&mut merged.causes) {
        let of_variants = written
            .value
            .variant
            .iter()
            .filter_map(schema::Variant::rule);
        for rule in take(&mut written.value.rule).into_iter().chain(of_variants) {
            rules.push(
                builder
                    .rule(&rule, Some((index, cause)))
                    .map_err(|problem| written.error(problem))?,
            );
        }
        // These are most of the catalogue's bytes, so they are moved and not copied.
        let written = &mut written.value;
        (cause.matches, cause.not_matches) =
            (take(&mut written.matches), take(&mut written.not_matches));
        (cause.variants, cause.checks) = (
            take(&mut written.variant),
            written.checks.take().unwrap_or_default(),
        );
    }
    for marker in &merged.markers {
        rules.push(
            builder
                .rule(&marker.value, None)
                .map_err(|problem| marker.error(problem))?,
        );
    }
    rules.sort_by_key(|rule| std::cmp::Reverse(rule.rank));

    let (phrases, unindexed_rules) = builder.finish(&rules);
    let indexed = (0..)
        .zip(&phrases)
        .filter(|(_, phrase)| !phrase.triggers.is_empty());
    let index = PhraseIndex::new(indexed.map(|(id, phrase)| (id, &*phrase.text)));
    let is_tried_at = |severity: &Severity| {
        unindexed_rules
            .iter()
            .map(|&at| &rules[at].logged_at)
            .any(|only| only.is_empty() || only.contains(severity))
    };
    let severities = [
        Severity::Unknown,
        Severity::Info,
        Severity::Warning,
        Severity::Error,
        Severity::Fatal,
    ];
    let unindexed_severities = severities.into_iter().filter(is_tried_at).collect();
    let Merged {
        silenced_patterns,
        unsearched_sources,
        vocabulary,
        symptoms,
        signs,
        hints,
        ..
    } = merged;
    Ok(Catalogue {
        causes,
        names_ids: names_ids(&rules, &phrases),
        rules,
        phrases,
        index,
        unindexed_rules,
        unindexed_severities,
        unsearched_sources,
        silenced_patterns,
        vocabulary,
        symptoms,
        hints: hints.into_iter().map(|hint| hint.value).collect(),
        signs: Signs::new(&signs),
        control_plane,
    })
}

fn check_hints(merged: &Merged) -> Result<(), CatalogueError> {
    let check = |hint: &schema::Hint| {
        hint.when.check(&merged.vocabulary.lists)?;
        merged.vocabulary.check(&hint.checks)?;
        merged.vocabulary.lists.check(&hint.adds_to)?;
        let mut causes = merged.vocabulary.lists.expand(&hint.adds_to);
        causes.try_for_each(|id| merged.known_cause(id).map(drop))
    };
    let mut hints = merged.hints.iter();
    hints.try_for_each(|hint| check(&hint.value).map_err(|problem| hint.error(problem)))
}

fn check_silences(merged: &Merged) -> Result<(), CatalogueError> {
    for silenced in &merged.silenced_causes {
        merged
            .known_cause(&silenced.value)
            .map_err(|problem| silenced.error(problem))?;
    }
    for silenced in &merged.silenced_culprits {
        let (id, _) = &silenced.value;
        if merged
            .known_cause(id)
            .map_err(|problem| silenced.error(problem))?
            .culprit
            .is_none()
        {
            return Err(silenced.error(format!(
                "{id} names no culprit: silence all of it, under `causes`"
            )));
        }
    }
    Ok(())
}

/// All of it but the examples, variants and checks.
fn cause(merged: &Merged, written: &schema::Cause) -> Result<Cause, String> {
    let id = written.id.get_ref().as_str();
    let is_id_byte = |byte: u8| byte.is_ascii_lowercase() || byte.is_ascii_digit() || byte == b'-';
    if id.is_empty() || id.len() > 64 || !id.bytes().all(is_id_byte) {
        return Err("an id is up to 64 lower-case letters, digits and dashes".to_owned());
    }
    let title = written
        .title
        .as_deref()
        .ok_or("a new cause needs a `title`")?;
    let summary = written.summary.as_deref().unwrap_or(title);
    check_words(merged, written, summary)?;
    let silenced_culprits = merged
        .silenced_culprits
        .iter()
        .filter(|silenced| silenced.value.0 == id);
    Ok(Cause {
        id: id.into(),
        key: Hash::of(id),
        title: title.into(),
        severity: written.severity.unwrap_or(IncidentSeverity::Warning),
        is_customized: merged.customized.contains(id),
        rank: written.rank.unwrap_or(DEFAULT_RANK),
        reach: written.reach.unwrap_or_default(),
        blocks: written.blocks.unwrap_or(false),
        builds_up: written.builds_up.unwrap_or(false),
        usual_at_install: written.usual_at_install.unwrap_or(false),
        explains: written
            .explains
            .iter()
            .flatten()
            .map(|id| id.as_str().into())
            .collect(),
        silenced: id == BENIGN
            || merged
                .silenced_causes
                .iter()
                .any(|silenced| silenced.value == id),
        silenced_culprits: silenced_culprits
            .flat_map(|silenced| silenced.value.1.clone())
            .collect(),
        split_by_culprit: written.split_by_culprit.unwrap_or(false),
        summary: summary.to_owned(),
        culprit: written.culprit.clone(),
        downstream: downstream(merged, written)?,
        variants: Vec::new(),
        checks: Vec::new(),
        matches: Vec::new(),
        not_matches: Vec::new(),
    })
}

fn check_words(merged: &Merged, written: &schema::Cause, summary: &str) -> Result<(), String> {
    let vocabulary = &merged.vocabulary;
    let summaries = written
        .variant
        .iter()
        .filter_map(|variant| variant.summary.as_deref())
        .chain([summary]);
    let unknown = summaries
        .flat_map(summary::names)
        .find(|name| !vocabulary.has_value(name));
    if let Some(name) = unknown.or(written
        .culprit
        .as_deref()
        .filter(|&it| !vocabulary.captures.contains_key(it)))
    {
        let known: Vec<_> = vocabulary.captures.keys().map(String::as_str).collect();
        return Err(format!(
            "there is no capture {name:?}; expected one of {}",
            known.join(", ")
        ));
    }
    written
        .variant
        .iter()
        .try_for_each(|variant| variant.check(&vocabulary.lists))?;
    let checks = written
        .variant
        .iter()
        .map(|variant| &variant.checks)
        .chain([&written.checks]);
    checks
        .flatten()
        .try_for_each(|steps| vocabulary.check(steps))
}

fn downstream(merged: &Merged, cause: &schema::Cause) -> Result<HashSet<Arc<str>>, String> {
    let mut found = HashSet::default();
    let mut pending: Vec<&String> = cause.explains.iter().flatten().collect();
    while let Some(id) = pending.pop() {
        if id == cause.id.get_ref() {
            return Err("its `explains` leads back to itself".to_owned());
        }
        if found.insert(id.as_str().into()) {
            pending.extend(merged.known_cause(id)?.explains.iter().flatten());
        }
    }
    Ok(found)
}

fn control_plane(merged: &Merged) -> Result<Vec<(glob::Pattern, Vec<String>)>, CatalogueError> {
    let entry = |names: &str, effects: &[String]| {
        effects
            .iter()
            .try_for_each(|effect| merged.known_cause(effect).map(drop))?;
        Ok((name_glob(names)?, effects.to_vec()))
    };
    let entries = merged.control_plane.iter();
    entries
        .map(|(names, effects)| {
            entry(names, &effects.value).map_err(|problem| effects.error(problem))
        })
        .collect()
}
