//! The user's own counters and histograms, made from the lines that match their regexes.

mod counts;
mod definition;
#[cfg(test)]
mod tests;

use std::sync::Arc;

use regex::bytes::RegexSet;

use self::counts::Counts;
pub use self::definition::Definitions;
use crate::families::Families;
use klogwatch_model::Severity;
use klogwatch_rules::recognize::Batch;

#[derive(Clone, Debug, Default)]
pub struct UserMetrics {
    each: Vec<Counts>,
    any: Option<Arc<RegexSet>>,
}

impl UserMetrics {
    /// A metric whose table is unchanged keeps its counts.
    pub fn define(&mut self, definitions: &Definitions) {
        let former = std::mem::take(&mut self.each);
        for definition in &definitions.each {
            let kept = former
                .iter()
                .find(|counts| counts.definition.table == definition.table)
                .cloned();
            self.each
                .push(kept.unwrap_or_else(|| Counts::new(Arc::clone(definition))));
        }
        self.any = definitions.any.clone().map(Arc::new);
    }

    pub fn count(&mut self, batch: &Batch) {
        if !self.each.is_empty() {
            batch.each().for_each(|line| {
                self.count_entry(
                    &line.component().name,
                    line.record.severity,
                    line.body().text,
                )
            });
        }
    }

    fn count_entry(&mut self, component: &str, severity: Severity, text: &[u8]) {
        let applies = |counts: &&mut Counts| counts.definition.applies_to(component, severity);
        let mut applying = self.each.iter_mut().filter(applies).peekable();
        if applying.peek().is_some() && self.any.as_ref().is_some_and(|any| any.is_match(text)) {
            applying.for_each(|counts| counts.count(text));
        }
    }

    pub fn families(&self) -> Vec<prometheus::proto::MetricFamily> {
        let mut families = Families::default();
        self.add_to(&mut families);
        families.into_inner()
    }

    fn add_to(&self, families: &mut Families) {
        self.each.iter().for_each(|counts| counts.add_to(families));
        let mut add = |name, help, count: fn(&Counts) -> u64| {
            let mut family = families.counter(name, help);
            for counts in &self.each {
                family.with(
                    [("metric", &counts.definition.table.name)],
                    count(counts) as f64,
                );
            }
        };
        add(
            "metric_overflows_total",
            "Matches counted as \"other\" for lack of room.",
            |counts| counts.overflows,
        );
        add(
            "metric_bad_values_total",
            "Matches whose value was not a number.",
            |counts| counts.bad_values,
        );
    }
}
