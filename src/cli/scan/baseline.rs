//! `--baseline`: the patterns of a good day.

use std::ops::ControlFlow;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::bail;
use foldhash::HashSet;

use crate::cli::input;
use crate::cli::progress::showing;
use klogwatch_model::Hash;
use klogwatch_pipeline::replay::Replay;
use klogwatch_report::Report;
use klogwatch_rules::recognize::{Batch, Recognizer};
use klogwatch_source::bundle::Listing;

pub struct Baseline(HashSet<Hash>);

impl Baseline {
    /// All of its lines count, whatever the report is narrowed to.
    pub fn read(paths: &[PathBuf], replay: &Replay) -> anyhow::Result<Option<Self>> {
        if paths.is_empty() {
            return Ok(None);
        }
        let mut patterns = HashSet::default();
        let errors = showing(&replay.progress, "Reading the baseline", || {
            let Listing {
                inputs, mut errors, ..
            } = input::list(paths, replay);
            replay
                .progress
                .begin(inputs.iter().filter_map(|input| input.size.bytes()).sum());
            let (reader, mut recognizer) = (
                replay.reader(&inputs),
                Recognizer::new(Arc::clone(&replay.catalogue)),
            );
            for input in &inputs {
                errors.extend(reader.read(input, &mut Batch::default(), |batch| {
                    recognizer.recognize(batch);
                    patterns.extend(batch.records.iter().map(|record| record.pattern));
                    ControlFlow::Continue(())
                }));
            }
            errors
        });
        match errors.first() {
            Some(error) => bail!("--baseline: {error}"),
            None if patterns.is_empty() => bail!("--baseline: its logs are empty"),
            None => Ok(Some(Self(patterns))),
        }
    }

    pub fn mark(&self, report: &mut Report) {
        report
            .patterns
            .iter_mut()
            .for_each(|pattern| pattern.new = Some(!self.0.contains(&pattern.id)));
    }
}
