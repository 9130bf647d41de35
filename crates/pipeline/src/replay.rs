//! Replays finished input. Workers read and recognize ahead; the engine sees one fixed order.

use std::num::NonZero;
use std::ops::ControlFlow;
use std::sync::{Arc, Mutex, mpsc};
use std::thread;
use std::time::SystemTime;

use jiff::tz::TimeZone;

use super::line_filter::{ALWAYS, LineFilter, Period};
use super::overlap::{Overlaps, Stretches};
use super::reading::Reading;
use super::relay::{self, Relay};
use super::{Calendar, MemoryBudget, Refill, SourceParser, merge};
use klogwatch_engine::Engine;
use klogwatch_model::{LogName, Time};
use klogwatch_report::Skipped;
use klogwatch_rules::catalogue::Catalogue;
use klogwatch_rules::recognize::{Batch, Recognizer};
use klogwatch_source::progress::Progress;
use klogwatch_source::replay::{Input, Opener, Size};
use klogwatch_source::{ReadLimit, open_order};

const MAX_WORKERS: usize = 4;
/// How many batches are made ahead of the engine, for one file and for all together.
const FILE_BATCHES_AHEAD: usize = 6;
const ALL_BATCHES_AHEAD: usize = 48;
/// Up to this many inputs, each that is compressed is inflated by a thread of its own.
const MAX_INFLATERS: usize = 16;

#[derive(Clone)]
pub struct Replay {
    pub catalogue: Arc<Catalogue>,
    pub zone: TimeZone,
    pub year: Option<i16>,
    pub component: Option<String>,
    pub period: Period,
    /// The only node to read, and the node of the lines that name none.
    pub node: Option<String>,
    /// Stands in for the time at which a pipe was written.
    pub now: Time,
    pub progress: Arc<Progress>,
}

#[derive(Debug, Default, PartialEq)]
pub struct Outcome {
    /// What could not be read.
    pub errors: Vec<String>,
    pub skipped: Vec<Skipped>,
    /// How many logs did not fit beside the others, and were read after them.
    pub late: usize,
}

/// Opens the inputs of one replay.
pub struct Reader<'a> {
    replay: &'a Replay,
    opener: Opener,
    budget: MemoryBudget,
    /// When the inputs that state their year begin, for the sake of those that do not.
    neighbours: Arc<[Time]>,
}

impl Reader<'_> {
    fn open(&self, input: &Input, read_limit: ReadLimit, inflate_ahead: bool) -> Reading {
        let Replay {
            catalogue,
            zone,
            year,
            component,
            node,
            now,
            ..
        } = self.replay;
        let calendar = Calendar::new(zone.clone(), *year, input.modified.unwrap_or(*now))
            .with_neighbours(Arc::clone(&self.neighbours));
        let log = LogName {
            component: component.as_ref().unwrap_or(&input.log.component).clone(),
            node: input.log.node.as_ref().or(node.as_ref()).cloned(),
            ..input.log.clone()
        };
        let source_parser = SourceParser::new(log, calendar, catalogue, &self.budget)
            .with_fixed_component(component.is_some());
        Reading::new(
            input,
            self.opener.open(input, inflate_ahead),
            read_limit,
            source_parser,
        )
    }

    /// Reads one input alone, and returns what went wrong. The batches are not yet recognized.
    pub fn read(
        &self,
        input: &Input,
        batch: &mut Batch,
        mut each: impl FnMut(&mut Batch) -> ControlFlow<()>,
    ) -> Option<String> {
        let mut reading = self.open(input, ReadLimit::of(1), false);
        while reading.has_more() {
            batch.clear();
            reading.fill(batch);
            if each(batch).is_break() {
                break;
            }
        }
        reading.error
    }
}

impl Replay {
    /// Of all lines, in UTC.
    pub fn new(catalogue: Arc<Catalogue>) -> Self {
        let (zone, now, progress) = (TimeZone::UTC, SystemTime::now().into(), Arc::default());
        Self {
            catalogue,
            zone,
            year: None,
            component: None,
            period: ALWAYS,
            node: None,
            now,
            progress,
        }
    }

    pub fn reader(&self, inputs: &[Input]) -> Reader<'_> {
        let neighbours = inputs.iter().filter_map(|input| input.dated).collect();
        Reader {
            replay: self,
            opener: Opener::new(&self.progress),
            budget: MemoryBudget::default(),
            neighbours,
        }
    }

    /// Feeds all inputs to the engine.
    ///
    /// `between_batches` is also told whether a pipe has run dry. It can stop the replay.
    pub fn run(
        &self,
        inputs: &[Input],
        engine: &mut Engine,
        between_batches: impl FnMut(&mut Engine, bool) -> ControlFlow<()>,
    ) -> Outcome {
        let cores = thread::available_parallelism().map_or(1, NonZero::get);
        self.run_on(cores.min(MAX_WORKERS), inputs, engine, between_batches)
    }

    fn run_on(
        &self,
        cores: usize,
        inputs: &[Input],
        engine: &mut Engine,
        mut between_batches: impl FnMut(&mut Engine, bool) -> ControlFlow<()>,
    ) -> Outcome {
        let sizes = inputs
            .iter()
            .chain(Overlaps::candidates(inputs))
            .map(|input| input.size.bytes());
        self.progress.begin(sizes.sum::<Option<u64>>().unwrap_or(0));
        let mut line_filter =
            LineFilter::new(self.period, self.node.as_deref(), self.overlaps(inputs));
        let reader = self.reader(inputs);
        let open_order = open_order(inputs, |input| {
            self.catalogue.component(&input.log.component).tier
        });
        let (jobs, queue) = mpsc::channel();
        let queue = Mutex::new(queue);
        let work = || relay::work(&queue, Recognizer::new(Arc::clone(&self.catalogue)));
        let (mut errors, mut stopped) = (Vec::new(), false);

        thread::scope(|scope| {
            // The workers end when this is dropped.
            let jobs = jobs;
            (0..cores).for_each(|_| drop(scope.spawn(work)));
            for wave in &open_order {
                let inflate_ahead = cores > 1 && wave.len() <= MAX_INFLATERS;
                let batches_ahead =
                    (ALL_BATCHES_AHEAD / wave.len().max(1)).clamp(1, FILE_BATCHES_AHEAD);
                let bytes = |input: &Input| input.size.bytes().unwrap_or(0);
                let all_bytes = wave.iter().map(|input| bytes(input)).sum();
                let start = |input: &&Input| {
                    // Each read of a silent pipe takes a while, and an interruption would wait for them all.
                    let ahead = if input.size == Size::Pipe {
                        1
                    } else {
                        batches_ahead
                    };
                    let read_limit = ReadLimit::among(wave.len(), bytes(input), all_bytes)
                        .held(batches_ahead + 1);
                    Relay::start(reader.open(input, read_limit, inflate_ahead), ahead, &jobs)
                };
                let mut relays: Vec<_> = wave.iter().map(start).collect();
                let mut batches: Vec<_> = wave.iter().map(|_| Batch::default()).collect();
                merge(engine, &mut batches, |source, batch, engine| {
                    let filled =
                        (!stopped).then(|| relays[source].next(std::mem::take(batch), &jobs));
                    let Some(filled) = filled.flatten() else {
                        return Refill::End;
                    };
                    *batch = filled.batch;
                    line_filter.apply(wave[source], batch);
                    errors.extend(filled.error);
                    stopped = between_batches(engine, filled.is_idle && batch.records.is_empty())
                        .is_break();
                    Refill::More
                });
                if stopped {
                    break;
                }
            }
        });
        Outcome {
            errors,
            skipped: line_filter.skipped(),
            late: open_order.iter().skip(1).map(Vec::len).sum(),
        }
    }

    fn overlaps(&self, inputs: &[Input]) -> Overlaps {
        let (reader, mut overlaps) = (self.reader(inputs), Overlaps::default());
        for input in Overlaps::candidates(inputs) {
            let mut stretches = Stretches::default();
            // An error is told at the next reading.
            reader.read(input, &mut Batch::default(), |batch| {
                stretches.add(input, batch);
                ControlFlow::Continue(())
            });
            overlaps.add(stretches);
        }
        overlaps
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use klogwatch_engine::{EngineState, History, Thresholds};
    use klogwatch_report::{Reporter, Scope};
    use klogwatch_source::bundle::list;

    #[test]
    fn one_core_and_several_give_the_same_report() {
        let replay = Replay {
            year: Some(2026),
            ..Replay::new(Catalogue::built_in())
        };
        for path in ["etcd-down", "etcd-down/kube-apiserver.log.gz"] {
            let path = format!(
                "{}/../../tests/recordings/{path}",
                env!("CARGO_MANIFEST_DIR")
            );
            let inputs = list(&[(&path).into()], &replay.progress).inputs;
            let [one, several] = [1, 4].map(|cores| {
                let mut engine = Engine::new(
                    EngineState::default(),
                    Catalogue::built_in(),
                    Thresholds::default(),
                    History::EVERYTHING,
                );
                assert_eq!(
                    replay.run_on(
                        cores,
                        &inputs,
                        &mut engine,
                        |_, _| ControlFlow::Continue(())
                    ),
                    Outcome::default()
                );
                klogwatch_report::report(&Reporter::new(&engine, Scope::Input, None))
            });
            assert!(one.incidents.len() == 1 && one == several, "{path}");
        }
    }
}
