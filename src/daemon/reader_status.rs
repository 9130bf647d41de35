//! What the reader's thread and the rest of the daemon tell each other without waiting.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

/// A round takes a tenth of a second, but finding our place in a large compressed file takes longer.
pub const STUCK_AFTER: Duration = Duration::from_secs(30);

#[derive(Clone)]
pub struct ReaderStatus(Arc<Mutex<Shared>>);

struct Shared {
    /// When the reader last finished a round.
    at: Instant,
    is_blind: bool,
    /// To the state file, since the reader last asked.
    bytes_written: u64,
}

impl ReaderStatus {
    pub fn new() -> Self {
        Self(Arc::new(Mutex::new(Shared {
            at: Instant::now(),
            is_blind: true,
            bytes_written: 0,
        })))
    }

    pub fn beat(&self, is_blind: bool) {
        let mut shared = self.shared();
        (shared.at, shared.is_blind) = (Instant::now(), is_blind);
    }

    pub fn age(&self) -> Duration {
        self.shared().at.elapsed()
    }

    pub fn is_blind(&self) -> bool {
        self.shared().is_blind
    }

    pub fn add_written(&self, bytes: usize) {
        self.shared().bytes_written += bytes as u64;
    }

    pub fn take_written(&self) -> u64 {
        std::mem::take(&mut self.shared().bytes_written)
    }

    fn shared(&self) -> MutexGuard<'_, Shared> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
