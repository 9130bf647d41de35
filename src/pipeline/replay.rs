//! Replays finished input. Workers read and recognize ahead; the engine sees one fixed order.

use std::io::{self, ErrorKind, Read};
use std::num::NonZero;
use std::ops::{Bound, ControlFlow, RangeBounds};
use std::sync::atomic::AtomicU64;
use std::sync::{Arc, Mutex, PoisonError, mpsc};
use std::thread;
use std::time::{Duration, Instant};

use jiff::tz::TimeZone;
use klogwatch_parsers::{Decoder, Stamp};

use super::{Calendar, Lane, MemoryBudget, Refill, chunk_bytes, merge};
use crate::engine::Engine;
use crate::recognize::{Batch, Catalogue, Recognizer};
use crate::source::cannot_read;
use crate::source::replay::{Input, Text};
use crate::time::Time;

const MAX_WORKERS: usize = 4;
/// A batch waits for no more than this many reads to settle a doubtful stamp.
const MAX_READS_IN_DOUBT: usize = 4;
const FLUSH_AFTER: Duration = Duration::from_secs(5);

pub struct Replay {
    pub catalogue: Arc<Catalogue>,
    pub zone: TimeZone,
    pub year: Option<i16>,
    pub component: Option<String>,
    pub period: (Bound<Time>, Bound<Time>),
    /// Stands in for the time at which a pipe was written.
    pub now: Time,
    /// Stored bytes that have been read.
    pub progress: Arc<AtomicU64>,
}

/// One input, being read.
pub struct Reading {
    input: Input,
    /// None once it has ended or failed.
    text: Option<Text>,
    lane: Lane,
    /// Set while a pipe has nothing to give.
    idle_since: Option<Instant>,
    pub error: Option<String>,
}

impl Replay {
    /// The first time in each file that states its year, for the sake of those that do not.
    pub fn dated_starts(&self, inputs: &[Input]) -> Arc<[Time]> {
        let first_time = |input: &Input| {
            let (mut start, mut time) = (Vec::new(), None);
            input.open(&Arc::default(), false).ok()?.take(4096).read_to_end(&mut start).ok()?;
            let mut calendar = Calendar::new(self.zone.clone(), None, self.now);
            Decoder::default().feed(&start, &mut |event| {
                let dated = event.stamp.filter(|stamp| !matches!(stamp, Stamp::Local { year: None, .. }));
                time = time.or_else(|| calendar.time(dated?, None));
            });
            time
        };
        let is_needed = self.year.is_none() && inputs.len() > 1;
        inputs.iter().filter(|input| is_needed && input.size.is_some()).filter_map(first_time).collect()
    }

    pub fn open(
        &self,
        input: &Input,
        neighbours: &Arc<[Time]>,
        budget: &MemoryBudget,
        read_ahead: bool,
    ) -> Reading {
        let calendar = Calendar::new(self.zone.clone(), self.year, input.modified.unwrap_or(self.now))
            .with_neighbours(Arc::clone(neighbours));
        let component = self.component.as_ref().unwrap_or(&input.component);
        let lane = Lane::new(component, calendar, &self.catalogue, budget)
            .with_fixed_component(self.component.is_some());
        let text = input.open(&self.progress, read_ahead);
        let error = text.as_ref().err().map(|error| cannot_read(&input.path, error));
        Reading { input: input.clone(), text: text.ok(), lane, idle_since: None, error }
    }

    /// Feeds all inputs to the engine, and returns what could not be read.
    ///
    /// `between_batches` is also told whether a pipe has run dry. It can stop the replay.
    pub fn run(
        &self,
        inputs: &[Input],
        engine: &mut Engine,
        between_batches: impl FnMut(&mut Engine, bool) -> ControlFlow<()>,
    ) -> Vec<String> {
        let cores = thread::available_parallelism().map_or(1, NonZero::get);
        self.run_on(cores.min(MAX_WORKERS), inputs, engine, between_batches)
    }

    fn run_on(
        &self,
        cores: usize,
        inputs: &[Input],
        engine: &mut Engine,
        mut between_batches: impl FnMut(&mut Engine, bool) -> ControlFlow<()>,
    ) -> Vec<String> {
        let (budget, chunk_bytes) = (MemoryBudget::default(), chunk_bytes(inputs.len()));
        let (jobs, queue) = mpsc::channel::<(Reading, Batch, mpsc::Sender<(Reading, Batch)>)>();
        let queue = Mutex::new(queue);
        let work = || {
            let (mut recognizer, mut buffer) =
                (Recognizer::new(Arc::clone(&self.catalogue)), vec![0; chunk_bytes]);
            let next_job = || queue.lock().unwrap_or_else(PoisonError::into_inner).recv();
            while let Ok((mut reading, mut batch, done)) = next_job() {
                reading.fill(&mut buffer, &mut recognizer, &mut batch);
                if self.period != (Bound::Unbounded, Bound::Unbounded) {
                    batch
                        .records
                        .retain(|record| record.time.is_some_and(|time| self.period.contains(&time)));
                }
                // Nobody listens after an interruption.
                let _ = done.send((reading, batch));
            }
        };

        thread::scope(|scope| {
            let jobs = jobs;
            (0..cores.min(inputs.len())).for_each(|_| drop(scope.spawn(work)));
            let read_next = |reading, batch| {
                let (done, result) = mpsc::channel();
                jobs.send((reading, batch, done)).ok().map(|()| result)
            };
            // A lone input has no other to share the cores with, so its inflating gets a thread.
            let read_ahead = inputs.len() < cores;
            let neighbours = self.dated_starts(inputs);
            let start =
                |input| read_next(self.open(input, &neighbours, &budget, read_ahead), Batch::default());
            let mut pending: Vec<_> = inputs.iter().map(start).collect();
            let mut batches: Vec<_> = inputs.iter().map(|_| Batch::default()).collect();
            let (mut errors, mut stopped) = (Vec::new(), false);
            merge(engine, &mut batches, |source, batch, engine| {
                let filled =
                    pending[source].take().filter(|_| !stopped).and_then(|result| result.recv().ok());
                let Some((mut reading, filled)) = filled else { return Refill::End };
                let emptied = std::mem::replace(batch, filled);
                stopped = between_batches(engine, reading.idle_since.is_some() && batch.records.is_empty())
                    .is_break();
                errors.extend(reading.error.take());
                pending[source] = reading.has_more().then(|| read_next(reading, emptied)).flatten();
                Refill::More
            });
            errors
        })
    }
}

impl Reading {
    pub fn has_more(&self) -> bool {
        self.text.is_some()
    }

    /// Adds the next records to an empty batch.
    pub fn fill(&mut self, buffer: &mut [u8], recognizer: &mut Recognizer, batch: &mut Batch) {
        for _ in 0..MAX_READS_IN_DOUBT {
            let Some(text) = &mut self.text else { break };
            match text.read(buffer) {
                Ok(length @ 1..) => {
                    self.idle_since = None;
                    self.lane.feed(&buffer[..length], recognizer, batch);
                }
                Err(error) if error.kind() == ErrorKind::Interrupted => continue,
                Err(error) if error.kind() == ErrorKind::WouldBlock => {
                    if self.idle_since.get_or_insert_with(Instant::now).elapsed() >= FLUSH_AFTER {
                        self.lane.flush(recognizer, batch);
                    }
                    break;
                }
                end => self.end(end.err(), recognizer, batch),
            }
            if !self.lane.is_in_doubt() {
                break;
            }
        }
        self.lane.seal(batch);
    }

    fn end(&mut self, error: Option<io::Error>, recognizer: &mut Recognizer, batch: &mut Batch) {
        self.error = error.map(|error| cannot_read(&self.input.path, &error));
        self.text = None;
        self.lane.finish(recognizer, batch);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::engine::{History, State, Thresholds};
    use crate::source::replay::list;

    #[test]
    fn one_core_and_several_give_the_same_report() {
        let (catalogue, period) = (Catalogue::built_in(), (Bound::Unbounded, Bound::Unbounded));
        let replay = Replay {
            catalogue,
            zone: TimeZone::UTC,
            year: Some(2026),
            component: None,
            period,
            now: Time::MAX,
            progress: Arc::default(),
        };
        for path in ["etcd-down", "etcd-down/kube-apiserver.log.gz"] {
            let (inputs, _) =
                list(&[format!("{}/tests/recordings/{path}", env!("CARGO_MANIFEST_DIR")).into()]);
            let [one, several] = [1, 4].map(|cores| {
                let mut engine = Engine::new(
                    State::default(),
                    Catalogue::built_in(),
                    Thresholds::default(),
                    History::EVERYTHING,
                );
                assert_eq!(
                    replay.run_on(cores, &inputs, &mut engine, |_, _| ControlFlow::Continue(())),
                    [""; 0]
                );
                engine.report()
            });
            assert!(one.incidents.len() == 1 && one == several, "{path}");
        }
    }
}
