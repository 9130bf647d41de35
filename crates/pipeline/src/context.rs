//! Adds the entries around each piece of evidence to a finished report, by reading their logs again.

use std::collections::{BTreeMap, VecDeque};
use std::ops::ControlFlow;
use std::sync::Arc;

use super::replay::Replay;
use klogwatch_model::Quote;
use klogwatch_report::{Evidence, Report, Role};
use klogwatch_rules::recognize::{Batch, Line, QUOTE_BYTES, message_of};
use klogwatch_source::replay::{Input, Size};

/// By file and line: the entries before that line, and those after it.
type Around = BTreeMap<(Arc<str>, u64), [Vec<Evidence>; 2]>;

/// `count` entries on each side. A pipe that was read as it came has none to give.
pub fn add_context(report: &mut Report, count: usize, replay: &Replay, inputs: &[Input]) {
    let incidents = report
        .incidents
        .iter_mut()
        .map(|incident| &mut incident.evidence);
    let mut lists: Vec<_> = incidents
        .chain(report.diagnosis.iter_mut().map(|it| &mut it.evidence))
        .collect();
    let mut around: Around = lists
        .iter()
        .flat_map(|list| list.iter())
        .filter_map(place)
        .map(|it| (it, Default::default()))
        .collect();
    let reader = replay.reader(inputs);
    for input in inputs.iter().filter(|input| input.size != Size::Pipe) {
        let file = &input.log.file;
        let of_file = around
            .range((Arc::clone(file), 0)..=(Arc::clone(file), u64::MAX))
            .map(|((_, line), _)| *line);
        let wanted: Vec<_> = of_file
            .filter(|&line| input.numbering.may_hold(line))
            .collect();
        let mut search = Search {
            count,
            wanted,
            before: VecDeque::new(),
            open: Vec::new(),
        };
        if !search.is_done() {
            // An error was told at the first reading.
            drop(reader.read(input, &mut Batch::default(), |batch| {
                search.look(batch, file, &mut around)
            }));
        }
    }
    for list in &mut lists {
        let mut shown: Vec<_> = list.iter().filter_map(place).collect();
        for evidence in std::mem::take(*list) {
            let sides = place(&evidence)
                .and_then(|place| around.get(&place))
                .cloned()
                .unwrap_or_default();
            let [before, after] = sides.map(|mut side| {
                side.retain(|it| {
                    place(it)
                        .filter(|it| !shown.contains(it))
                        .map(|it| shown.push(it))
                        .is_some()
                });
                side
            });
            list.extend(before.into_iter().chain([evidence]).chain(after));
        }
        if list.iter().all(|evidence| evidence.time.is_some()) {
            list.sort_by_key(|evidence| evidence.time);
        }
    }
}

fn place(evidence: &Evidence) -> Option<(Arc<str>, u64)> {
    Some((Arc::clone(&evidence.file), evidence.line?))
}

/// Through one log.
struct Search {
    count: usize,
    wanted: Vec<u64>,
    /// The last entries of the batches so far.
    before: VecDeque<Evidence>,
    /// The lines that were found, and still lack entries after them.
    open: Vec<u64>,
}

impl Search {
    fn is_done(&self) -> bool {
        self.wanted.is_empty() && self.open.is_empty()
    }

    fn look(&mut self, batch: &Batch, file: &Arc<str>, around: &mut Around) -> ControlFlow<()> {
        let quoted =
            |range: std::ops::Range<usize>| range.filter_map(|index| batch.get(index)).map(context);
        for (index, line) in batch.each().enumerate() {
            self.open.retain(|&open| {
                let [_, after] = around.entry((Arc::clone(file), open)).or_default();
                after.push(context(line));
                after.len() < self.count
            });
            if let Some(found) = self
                .wanted
                .iter()
                .position(|&wanted| wanted == line.record.line)
            {
                let earlier = self
                    .before
                    .iter()
                    .skip((self.before.len() + index).saturating_sub(self.count));
                let before = earlier
                    .cloned()
                    .chain(quoted(index.saturating_sub(self.count)..index));
                around.insert(
                    (Arc::clone(file), line.record.line),
                    [before.collect(), Vec::new()],
                );
                self.open.push(self.wanted.swap_remove(found));
            }
        }
        self.before.extend(quoted(
            batch.records.len().saturating_sub(self.count)..batch.records.len(),
        ));
        self.before
            .drain(..self.before.len().saturating_sub(self.count));
        if self.is_done() {
            ControlFlow::Break(())
        } else {
            ControlFlow::Continue(())
        }
    }
}

fn context(line: Line<'_>) -> Evidence {
    let Quote {
        time,
        writer,
        file,
        line,
        source,
        text,
    } = line.quote(QUOTE_BYTES);
    let (node, component) = (writer.node.clone(), Arc::clone(&writer.component));
    Evidence {
        role: Role::Context,
        time,
        node,
        component,
        file,
        line,
        source,
        message: message_of(&text).into(),
        text,
    }
}
