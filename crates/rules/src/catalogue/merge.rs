//! Merges catalogue files. A later file's key replaces an earlier one's, and its rules are added.

use std::collections::BTreeMap;

use foldhash::HashSet;

use super::advice::Vocabulary;
use super::capture::Capture;
use super::schema::{self, Symptom};
use super::step::Step;
use klogwatch_model::Hash;

const MAX_CAUSES: usize = 1000;

#[derive(Debug, thiserror::Error)]
#[error("{place}: {problem}")]
pub struct CatalogueError {
    /// A file, with a line where one is known.
    place: String,
    problem: String,
}

/// Something from a file, with where it came from.
pub struct Placed<T> {
    place: String,
    pub value: T,
}

impl<T> Placed<T> {
    pub fn error(&self, problem: String) -> CatalogueError {
        CatalogueError {
            place: self.place.clone(),
            problem,
        }
    }
}

fn placed<T>(place: &str) -> impl Fn(T) -> Placed<T> {
    move |value| Placed {
        place: place.to_owned(),
        value,
    }
}

#[derive(Default)]
pub struct Merged {
    pub vocabulary: Vocabulary,
    pub symptoms: BTreeMap<Symptom, Vec<Step>>,
    pub signs: schema::Signs,
    pub control_plane: BTreeMap<String, Placed<Vec<String>>>,
    pub silenced_causes: Vec<Placed<String>>,
    /// A cause, and its culprits.
    pub silenced_culprits: Vec<Placed<(String, Vec<String>)>>,
    pub silenced_patterns: HashSet<Hash>,
    pub unsearched_sources: Vec<String>,
    pub causes: Vec<Placed<schema::Cause>>,
    /// The causes that a user's file adds or changes.
    pub customized: HashSet<String>,
    pub markers: Vec<Placed<schema::Rule>>,
    pub hints: Vec<Placed<schema::Hint>>,
}

/// Inlined, so that its large deserializer is compiled with the caller, and not for speed.
#[inline]
pub fn parse(name: &str, text: &str) -> Result<schema::File, CatalogueError> {
    toml::from_str(text).map_err(|error| CatalogueError {
        place: error
            .span()
            .map_or(name.to_owned(), |span| place_of(name, text, span.start)),
        problem: error.message().to_owned(),
    })
}

fn place_of(name: &str, text: &str, offset: usize) -> String {
    let line = memchr::memchr_iter(b'\n', &text.as_bytes()[..offset]).count() + 1;
    format!("{name}:{line}")
}

impl Merged {
    /// `file` is `text`, parsed. Tests check the built-in captures, so that a start need not compile them.
    pub fn add(
        &mut self,
        name: &str,
        text: &str,
        file: schema::File,
        is_built_in: bool,
    ) -> Result<(), CatalogueError> {
        let at = |offset| place_of(name, text, offset);
        let error = |problem| CatalogueError {
            place: name.to_owned(),
            problem,
        };
        for (key, sources) in file.captures {
            let capture = Capture::new(sources);
            if !is_built_in {
                capture
                    .check()
                    .map_err(|problem| error(format!("capture {key}: {problem}")))?;
            }
            self.vocabulary.captures.insert(key, capture);
        }
        self.vocabulary.lists.0.extend(file.lists);
        let of_recoveries = file.recoveries.values().map(|recovery| &recovery.steps);
        for steps in file.terms.values().chain(of_recoveries) {
            if steps.iter().any(|step| step.text().is_none()) {
                return Err(error(
                    "a term or a recovery cannot hold a `recovery`".into(),
                ));
            }
            self.vocabulary.check(steps).map_err(error)?;
        }
        self.vocabulary.recoveries.extend(file.recoveries);
        file.symptoms
            .values()
            .try_for_each(|steps| self.vocabulary.check(steps))
            .map_err(error)?;
        for (term, cases) in file.terms {
            self.vocabulary
                .terms
                .entry(term)
                .or_default()
                .splice(..0, cases);
        }
        self.symptoms.extend(file.symptoms);
        self.signs.of.extend(file.signs.of);
        self.signs.unless.extend(file.signs.unless);
        self.control_plane.extend(
            file.control_plane
                .into_iter()
                .map(|(key, value)| (key, placed(name)(value))),
        );
        self.silenced_causes
            .extend(file.silence.causes.into_iter().map(placed(name)));
        self.silenced_culprits
            .extend(file.silence.culprits.into_iter().map(placed(name)));
        self.silenced_patterns.extend(file.silence.patterns);
        self.unsearched_sources.extend(file.silence.note_sources);
        self.markers
            .extend(file.marker.into_iter().map(placed(name)));
        self.hints
            .splice(..0, file.hint.into_iter().map(placed(name)));
        if !is_built_in {
            let ids = file.cause.iter().map(|cause| cause.id.get_ref().clone());
            self.customized.extend(ids);
        }
        file.cause.into_iter().try_for_each(|cause| {
            self.add_cause(
                format!(
                    "{}: cause {}",
                    at(cause.id.span().start),
                    cause.id.get_ref()
                ),
                cause,
            )
        })
    }

    fn add_cause(&mut self, place: String, cause: schema::Cause) -> Result<(), CatalogueError> {
        if let Some(known) = self
            .causes
            .iter_mut()
            .find(|known| known.value.id == cause.id)
        {
            known.place = place;
            overlay(&mut known.value, cause);
        } else if self.causes.len() < MAX_CAUSES {
            self.causes.push(Placed {
                place,
                value: cause,
            });
        } else {
            return Err(CatalogueError {
                place,
                problem: format!("there are more than {MAX_CAUSES} causes"),
            });
        }
        Ok(())
    }

    pub fn known_cause(&self, id: &str) -> Result<&schema::Cause, String> {
        let found = self
            .causes
            .iter()
            .map(|cause| &cause.value)
            .find(|cause| cause.id.get_ref() == id);
        found.ok_or_else(|| format!("there is no cause {id:?} (`klogwatch causes` lists them)"))
    }
}

fn overlay(base: &mut schema::Cause, top: schema::Cause) {
    // Whoever gives a cause their own words wants them for each of its variants.
    for variant in &mut base.variant {
        variant.title.take_if(|_| top.title.is_some());
        variant.summary.take_if(|_| top.summary.is_some());
        variant.checks.take_if(|_| top.checks.is_some());
    }
    macro_rules! replace_if_given {
        ($($key:ident),*) => { $(base.$key = top.$key.or(base.$key.take());)* };
    }
    replace_if_given!(
        title,
        summary,
        culprit,
        split_by_culprit,
        severity,
        rank,
        reach,
        blocks,
        builds_up,
        usual_at_install,
        explains,
        checks
    );
    if top.replace_rules {
        (base.rule, base.variant, base.matches, base.not_matches) = Default::default();
    }
    base.rule.extend(top.rule);
    base.variant.splice(..0, top.variant);
    base.matches.extend(top.matches);
    base.not_matches.extend(top.not_matches);
}
