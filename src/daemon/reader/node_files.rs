//! Examines the node from a thread, so that a disk or a process that hangs does not stop the reading.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use klogwatch_engine::Engine;
use klogwatch_model::{Change, Span, Time};
use klogwatch_node::{Inspection, Snapshot, Watcher};
use klogwatch_source::tail::Moment;

const ASK_EVERY: Span = Span::seconds(2);
/// A look that takes longer is not waited for, and is picked up by a later round.
const PATIENCE: Duration = Duration::from_secs(1);

/// As of the last look that came back.
#[derive(Default)]
pub struct Known {
    pub snapshot: Snapshot,
    pub inspection: Inspection,
    pub certificates: Vec<(String, Time)>,
}

/// `known` is None if it is as before.
struct Answer {
    changes: Vec<Change>,
    known: Option<Known>,
    must_be_saved: bool,
}

struct Question {
    now: Moment,
    /// The components to probe once the look has been answered.
    in_doubt: Vec<Arc<str>>,
}

pub struct NodeFiles {
    pub root: PathBuf,
    /// The setting `probes`.
    pub may_probe: bool,
    pub known: Known,
    questions: mpsc::Sender<Question>,
    answers: mpsc::Receiver<Answer>,
    asked_at: Option<Span>,
    is_answered: bool,
}

impl NodeFiles {
    pub fn new(root: &Path, snapshot: Snapshot) -> Self {
        let mut watcher = Watcher::new(root, snapshot.clone());
        let mut certificates = Vec::new();
        Self::start(root, snapshot, move |Question { now, in_doubt }, answer| {
            let update = watcher.look(now.wall, now.steady);
            let is_renewed =
                std::mem::replace(&mut certificates, watcher.expiries()) != certificates;
            let known =
                (update.has_new_findings || update.has_new_snapshot || is_renewed).then(|| Known {
                    snapshot: watcher.snapshot().clone(),
                    inspection: watcher.inspection().clone(),
                    certificates: certificates.clone(),
                });
            answer(Answer {
                changes: update.changes,
                known,
                must_be_saved: update.has_new_snapshot,
            });
            // After the answer, so that nobody waits for a process that hangs.
            watcher.probe(&in_doubt, now.steady);
        })
    }

    fn start(
        root: &Path,
        snapshot: Snapshot,
        mut look: impl FnMut(Question, &dyn Fn(Answer)) + Send + 'static,
    ) -> Self {
        let ((questions, asked), (answering, answers)) = (mpsc::channel(), mpsc::channel());
        let serve = move || {
            for question in asked {
                // If nobody listens, nobody asks again.
                look(question, &|answer| drop(answering.send(answer)));
            }
        };
        if let Err(error) = thread::Builder::new().name("node".to_owned()).spawn(serve) {
            tracing::warn!("cannot look at the node's files: {error}");
        }
        let known = Known {
            snapshot,
            ..Known::default()
        };
        Self {
            root: root.to_owned(),
            may_probe: false,
            known,
            questions,
            answers,
            asked_at: None,
            is_answered: true,
        }
    }

    /// Tells the engine what is new, and says whether there is anything to save.
    pub fn look(&mut self, engine: &mut Engine, now: Moment) -> bool {
        let Some(answer) = self.answer(now, || engine.in_doubt()) else {
            return false;
        };
        answer
            .changes
            .into_iter()
            .for_each(|change| engine.add_change(change));
        if let Some(known) = answer.known {
            engine.set_facts(known.inspection.facts.clone());
            engine.set_initial_cluster(&known.inspection.shared.initial_cluster);
            self.known = known;
        }
        engine.set_checks(self.known.inspection.checks.clone(), now.wall);
        answer.must_be_saved
    }

    fn answer(&mut self, now: Moment, in_doubt: impl Fn() -> Vec<Arc<str>>) -> Option<Answer> {
        if !self.is_answered {
            return self
                .answers
                .try_recv()
                .ok()
                .inspect(|_| self.is_answered = true);
        }
        if self
            .asked_at
            .is_some_and(|asked_at| now.steady - asked_at < ASK_EVERY)
        {
            return None;
        }
        self.asked_at = Some(now.steady);
        let in_doubt = if self.may_probe {
            in_doubt()
        } else {
            Vec::new()
        };
        self.questions.send(Question { now, in_doubt }).ok()?;
        let answer = self.answers.recv_timeout(PATIENCE);
        if let Err(RecvTimeoutError::Timeout) = answer {
            tracing::warn!("the node's files are slow to read; reading and alerting continue");
        }
        self.is_answered = answer.is_ok();
        answer.ok()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_look_that_hangs_is_asked_for_once_and_picked_up_when_it_returns() {
        let (disk, stuck) = mpsc::channel();
        let mut files = NodeFiles::start(Path::new("/"), Snapshot::default(), move |_, answer| {
            answer(Answer {
                changes: Vec::new(),
                known: None,
                must_be_saved: stuck.recv().unwrap(),
            })
        });
        let at = |seconds| Moment {
            steady: Span::seconds(seconds),
            ..Moment::default()
        };
        assert!((0..100).all(|seconds| files.answer(at(seconds), Vec::new).is_none()));
        disk.send(true).unwrap();
        assert!(
            std::iter::repeat_with(|| files.answer(at(100), Vec::new))
                .flatten()
                .next()
                .unwrap()
                .must_be_saved
        );
    }
}
