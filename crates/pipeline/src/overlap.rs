//! Leaves out the lines that a better log also holds: the kubelet's in its own journal and in the
//! whole one, the kernel's in `kern.log` and `syslog`, a pod's in its folder and in a flat log.

use std::sync::Arc;

use foldhash::HashMap;

use klogwatch_model::{Hash, Span, Time};
use klogwatch_rules::recognize::{Batch, Line};
use klogwatch_source::replay::{Input, Rank};

/// syslog cuts a time to whole seconds, and a runtime's is a little later than the line's own.
const TOLERANCE: Span = Span::seconds(1);
/// A journal of fewer programs is a unit's, whatever its name, and has systemd's lines on that unit only.
const MIN_PROGRAMS: usize = 4;

/// From when to when one log holds a process's lines.
#[derive(Clone)]
struct Stretch {
    rank: Rank,
    file: Arc<str>,
    first: Time,
    last: Time,
}

/// By process.
#[derive(Default)]
pub struct Overlaps(HashMap<Hash, Vec<Stretch>>);

/// The stretches of one log, while it is read.
#[derive(Default)]
pub struct Stretches(HashMap<Hash, (Stretch, bool)>);

impl Overlaps {
    /// The logs that may hold another's lines, and so must be read first.
    pub fn candidates(inputs: &[Input]) -> impl Iterator<Item = &Input> {
        let family = |input: &Input| match input.rank? {
            Rank::Journal(_) => Some(Hash::default()),
            Rank::Container(_) => Some(
                Hash::of(&input.log.component).and(input.log.node.as_deref().unwrap_or_default()),
            ),
        };
        let mut worst = HashMap::default();
        for input in inputs {
            let rank = worst.entry(family(input)).or_insert(input.rank);
            *rank = input.rank.max(*rank);
        }
        inputs
            .iter()
            .filter(move |input| input.rank < worst[&family(input)])
    }

    pub fn add(&mut self, stretches: Stretches) {
        let is_whole = stretches.0.len() >= MIN_PROGRAMS;
        for (process, (stretch, is_systemd)) in stretches.0 {
            if is_whole || !is_systemd {
                self.0.entry(process).or_default().push(stretch);
            }
        }
    }

    pub fn may_cover(&self, input: &Input) -> bool {
        input.rank.is_some() && !self.0.is_empty()
    }

    /// The better log that holds this line of a log of this rank.
    pub fn holder(&self, rank: Option<Rank>, line: Line<'_>) -> Option<&Arc<str>> {
        let (rank, time) = (rank?, line.record.time?);
        let covers = |stretch: &&Stretch| {
            stretch.rank.is_better_than(rank)
                && stretch.first - TOLERANCE < time
                && time < stretch.last + TOLERANCE
        };
        self.0
            .get(&line.origin().key)?
            .iter()
            .find(covers)
            .map(|stretch| &stretch.file)
    }
}

impl Stretches {
    pub fn add(&mut self, input: &Input, batch: &Batch) {
        for line in batch.each() {
            let Some((rank, time)) = input.rank.zip(line.record.time) else {
                continue;
            };
            let new = || Stretch {
                rank,
                file: Arc::clone(&input.log.file),
                first: time,
                last: time,
            };
            let (stretch, _) = self
                .0
                .entry(line.origin().key)
                .or_insert_with(|| (new(), &*line.component().name == "systemd"));
            (stretch.first, stretch.last) = (stretch.first.min(time), stretch.last.max(time));
        }
    }
}
