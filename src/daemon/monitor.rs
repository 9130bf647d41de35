//! What the HTTP routes know of the daemon, also while its reader is stuck.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError, mpsc};
use std::time::Duration;

use tokio::sync::{oneshot, watch};
use tokio::time::{Instant, timeout};

use super::own_log;
use super::reader_status::{ReaderStatus, STUCK_AFTER};
use super::worker::{Checkpoint, Command};
use klogwatch_http::Observed;
use klogwatch_model::Hash;
use klogwatch_report::{Health, Snapshot};

const ANSWER_TIME: Duration = Duration::from_secs(2);
/// However often clients ask, the reader is asked no more often than this.
const FRESH_FOR: Duration = Duration::from_millis(50);

pub struct Monitor {
    commands: mpsc::Sender<Command>,
    /// Closed once the reader's thread has ended.
    checkpoints: watch::Receiver<Checkpoint>,
    pub reader_status: ReaderStatus,
    health: Mutex<Health>,
    last: tokio::sync::Mutex<LastAnswer>,
}

#[derive(Default)]
struct LastAnswer {
    snapshot: Arc<Snapshot>,
    at: Option<Instant>,
    /// A question that is still open. A stuck reader is not sent another.
    pending: Option<oneshot::Receiver<Arc<Snapshot>>>,
}

impl Monitor {
    pub fn new(
        commands: mpsc::Sender<Command>,
        checkpoints: watch::Receiver<Checkpoint>,
        reader_status: ReaderStatus,
    ) -> Self {
        Self {
            commands,
            checkpoints,
            reader_status,
            health: Mutex::default(),
            last: tokio::sync::Mutex::default(),
        }
    }

    pub fn is_reading(&self) -> bool {
        self.checkpoints.has_changed().is_ok() && self.reader_status.age() < STUCK_AFTER
    }

    /// An outage would be noticed.
    pub fn is_watching(&self) -> bool {
        self.is_reading() && !self.reader_status.is_blind()
    }

    pub fn health_mut(&self) -> MutexGuard<'_, Health> {
        self.health.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// A reader that has ended cannot be told anything, which the daemon notices by itself.
    pub fn tell_reader(&self, command: Command) {
        let _ = self.commands.send(command);
    }
}

impl Observed for Monitor {
    async fn snapshot(&self) -> Arc<Snapshot> {
        let last = &mut *self.last.lock().await;
        if last.at.is_none_or(|at| at.elapsed() >= FRESH_FOR) {
            // An answer to an earlier question is stale by now.
            last.pending.take_if(|pending| !pending.is_empty());
            let pending = last.pending.get_or_insert_with(|| {
                let (asker, answer) = oneshot::channel();
                self.tell_reader(Command::Snapshot(asker));
                answer
            });
            if let Ok(answer) = timeout(ANSWER_TIME, pending).await {
                last.pending = None;
                last.snapshot = answer.unwrap_or_else(|_| Arc::clone(&last.snapshot));
            }
            last.at = Some(Instant::now());
        }
        Arc::clone(&last.snapshot)
    }

    async fn dismiss(&self, id: Hash) -> Option<bool> {
        let (asker, answer) = oneshot::channel();
        self.tell_reader(Command::Dismiss(id, asker));
        let was_open = timeout(ANSWER_TIME, answer).await.ok()?.ok()?;
        // The next report must not show it as open.
        self.last.lock().await.at = None;
        Some(was_open)
    }

    fn health(&self) -> Health {
        Health {
            reading: self.is_reading(),
            dropped_log_lines: own_log::dropped_lines(),
            ..self.health_mut().clone()
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test(start_paused = true)]
    async fn a_reader_that_does_not_answer_is_asked_once_and_one_that_died_is_unhealthy() {
        let ((commands, inbox), (checkpoints, watching)) =
            (mpsc::channel(), watch::channel(Checkpoint::default()));
        let monitor = Monitor::new(commands, watching, ReaderStatus::new());
        for _ in 0..3 {
            assert_eq!(monitor.snapshot().await.report.lines, 0);
            tokio::time::advance(FRESH_FOR).await;
        }
        assert_eq!(inbox.try_iter().count(), 1);
        assert!(monitor.health().reading);
        drop(checkpoints);
        assert!(!monitor.health().reading);
    }
}
