//! Chooses the hint for a decisive line: what its kind of error means, whichever program logged it.

use super::schema::Hint;
use super::{Catalogue, Cause, Context};
use crate::recognize::readable_text;
use klogwatch_model::Quote;

/// How well the hints know an error. A later one is better.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum HintFit {
    None,
    /// By its operation and its reason.
    Kind,
    /// By its words, or its path.
    Exact,
}

/// A hint, and the context whose line it fits.
pub(super) type Hinted<'a, 'c> = (&'a Hint, Context<'c>);

impl Hint {
    fn is_exact(&self) -> bool {
        let names_path = self.when.object.iter().any(|it| it.starts_with('/'));
        !self.is_broad && (names_path || !self.when.any.is_empty())
    }
}

impl Catalogue {
    pub fn hint_fit(&self, quote: &Quote) -> HintFit {
        let context = Context {
            component: &quote.writer.component,
            text: &readable_text(&quote.text),
            ..Context::default()
        };
        match self.first_fitting(self.hints.iter(), context) {
            Some(hint) if hint.is_exact() => HintFit::Exact,
            Some(hint) if !hint.is_broad => HintFit::Kind,
            _ => HintFit::None,
        }
    }

    pub(super) fn hint<'c>(&self, context: Context<'c>) -> Option<Hinted<'_, 'c>> {
        self.best_fitting(self.hints.iter(), context)
    }

    /// The general steps of this cause, with those of a hint. An exact one comes first.
    pub(super) fn hinted_steps(&self, cause: &Cause, context: Context<'_>) -> Vec<String> {
        let lists = &self.vocabulary.lists;
        let is_among = |ids: &[String]| lists.expand(ids).any(|id| id == &*cause.id);
        let says_no_reason = is_among(lists.get("reasonless-causes"));
        let hints = self
            .hints
            .iter()
            .filter(|hint| says_no_reason || is_among(&hint.adds_to));

        let general = Vec::from_iter(&cause.checks);
        let Some((hint, fitted)) = self.best_fitting(hints, context) else {
            return self
                .vocabulary
                .safe_steps(&general, Some(&cause.id), context);
        };
        let hinted = Vec::from_iter(&hint.checks);
        let mut lists = [(&general[..], context), (&hinted[..], fitted)];
        if says_no_reason || hint.is_exact() {
            lists.reverse();
        }
        self.vocabulary
            .safe_steps_of_all(&lists, Some(&cause.id), context)
    }

    /// The decisive line's hint, unless only the line with its detail has an exact one.
    fn best_fitting<'a, 'c>(
        &self,
        hints: impl Iterator<Item = &'a Hint> + Clone,
        context: Context<'c>,
    ) -> Option<Hinted<'a, 'c>> {
        let of_detail = Context {
            text: context.detail,
            ..context
        };
        let fit = |context| Some((self.first_fitting(hints.clone(), context)?, context));
        let fits = [fit(context), fit(of_detail)].into_iter().flatten();
        fits.min_by_key(|(hint, _)| !hint.is_exact())
    }

    fn first_fitting<'a>(
        &self,
        mut hints: impl Iterator<Item = &'a Hint>,
        context: Context<'_>,
    ) -> Option<&'a Hint> {
        if context.text.is_empty() {
            return None;
        }
        let wording = context.wording();
        hints.find(|hint| hint.when.holds(&self.vocabulary.lists, &context, &wording))
    }

    /// One sentence for each example that does not get its hint.
    pub fn failing_hints(&self) -> Vec<String> {
        let mut failures = Vec::new();
        for hint in &self.hints {
            for text in &hint.matches {
                let context = Context {
                    text,
                    ..Context::default()
                };
                let chosen = self.hint(context).map(|(hint, _)| hint);
                if !chosen.is_some_and(|it| std::ptr::eq(it, hint)) {
                    let step = chosen.and_then(|it| it.checks.first()?.text());
                    let got = step.unwrap_or("none");
                    failures.push(format!(
                        "a hint must match this message, which got {got:?}: {text}"
                    ));
                }
            }
        }
        failures
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::catalogue::Symptom;
    use klogwatch_model::Confidence;

    fn context(text: &str) -> Context<'_> {
        Context {
            text,
            confidence: Confidence::Likely,
            ..Context::default()
        }
    }

    fn advice(text: &str) -> String {
        let steps = Catalogue::built_in().advise(Symptom::Exited, context(text));
        steps.join("\n")
    }

    #[test]
    fn the_same_path_with_another_reason_is_another_fault() {
        let missing = advice("open /proc/sys/net/bridge/x: no such file or directory");
        let refused = advice("open /proc/sys/net/bridge/x: read-only file system");
        assert!(missing.contains("module") && !missing.contains("privileged"));
        assert!(refused.contains("privileged") && !refused.contains("module"));
    }

    #[test]
    fn a_port_is_named_with_its_use() {
        let advice = advice("dial tcp 10.0.0.5:10250: connect: no route to host");
        assert!(
            advice.contains("10250") && advice.contains("kubelet"),
            "{advice}"
        );
        assert!(!advice.contains("cause is unknown"), "{advice}");
    }

    #[test]
    fn a_flag_or_a_variable_in_the_message_is_named() {
        assert!(advice("shards need --ledger-size").contains("`--ledger-size`"));
        assert!(advice("LEDGER_URL must be set").contains("`LEDGER_URL`"));
    }

    #[test]
    fn steps_that_are_held_back_are_pointed_to_once_and_last() {
        let file = "[[cause]]\nid = 'ledger'\ntitle = 'Ledger'\nchecks = [{ change = 'Load it' }]\n\
            [[cause.rule]]\nany = ['ledger is not loaded']\n\
            [[hint]]\nany = ['no shard']\nadds_to = ['ledger']\n\
            checks = [{ look = 'List the shards' }, { change = 'Add a shard' }]";
        let catalogue = Catalogue::new(&[("mine.toml".to_owned(), file.to_owned())]).unwrap();
        let unsure = Context {
            confidence: Confidence::Possible,
            ..context("ledger is not loaded: no shard")
        };
        let steps = catalogue.hinted_steps(catalogue.find("ledger").unwrap(), unsure);
        assert_eq!(steps.len(), 2, "{steps:?}");
        assert!(steps[0] == "List the shards" && steps[1].contains("klogwatch causes ledger"));
    }

    #[test]
    fn a_command_that_has_just_failed_is_not_advised() {
        let file = "[[hint]]\nany = ['ledger']\nchecks = [{ change = 'Run `ledger load`' }]";
        let catalogue = Catalogue::new(&[("mine.toml".to_owned(), file.to_owned())]).unwrap();
        let first = |text| catalogue.advise(Symptom::Exited, context(text))[0].to_string();
        assert_eq!(first("no ledger: try ledger load"), "Run `ledger load`");
        assert!(!first("ledger load: exit status 1").contains("ledger load"));
    }
}
