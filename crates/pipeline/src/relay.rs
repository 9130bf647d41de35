//! Spreads the batches of a replay over worker threads, and gives each input's back in their order.
//!
//! An input can be read by only one worker at a time, but recognizing needs no order. So a worker
//! fills its batch, passes the input on to whoever has the next, and only then recognizes.

use std::collections::VecDeque;
use std::sync::mpsc::{Receiver, Sender, SyncSender, sync_channel};
use std::sync::{Mutex, PoisonError};

use super::reading::Reading;
use klogwatch_rules::recognize::{Batch, Recognizer};

/// One batch to make. Jobs are taken in order, so the one that this waits for is always under way.
pub struct Job {
    batch: Batch,
    turn: Receiver<Reading>,
    next_turn: SyncSender<Reading>,
    done: SyncSender<Filled>,
}

pub struct Filled {
    pub batch: Batch,
    /// Its pipe had nothing to give.
    pub is_idle: bool,
    pub error: Option<String>,
}

/// The batches of one input that have been asked for.
pub struct Relay {
    next_turn: Receiver<Reading>,
    pending: VecDeque<Receiver<Filled>>,
    batches_ahead: usize,
}

impl Relay {
    pub fn start(reading: Reading, batches_ahead: usize, jobs: &Sender<Job>) -> Self {
        let (first_turn, next_turn) = sync_channel(1);
        drop(first_turn.send(reading));
        let mut relay = Self {
            next_turn,
            pending: VecDeque::new(),
            batches_ahead,
        };
        relay.ask(Batch::default(), jobs);
        relay
    }

    /// Waits for the next batch, and has `emptied` filled in the meantime. None after the last.
    pub fn next(&mut self, emptied: Batch, jobs: &Sender<Job>) -> Option<Filled> {
        self.ask(emptied, jobs);
        while self.pending.len() <= self.batches_ahead {
            self.ask(Batch::default(), jobs);
        }
        self.pending.pop_front()?.recv().ok()
    }

    fn ask(&mut self, batch: Batch, jobs: &Sender<Job>) {
        let ((next_turn, after), (done, result)) = (sync_channel(1), sync_channel(1));
        let turn = std::mem::replace(&mut self.next_turn, after);
        drop(jobs.send(Job {
            batch,
            turn,
            next_turn,
            done,
        }));
        self.pending.push_back(result);
    }
}

/// Does jobs until no more can come. A send fails only after an interruption, when nobody listens.
pub fn work(jobs: &Mutex<Receiver<Job>>, mut recognizer: Recognizer) {
    let next_job = || jobs.lock().unwrap_or_else(PoisonError::into_inner).recv();
    while let Ok(Job {
        mut batch,
        turn,
        next_turn,
        done,
    }) = next_job()
    {
        // An input that has ended is not passed on, which closes the channels of all later jobs.
        let Ok(mut reading) = turn.recv() else {
            continue;
        };
        reading.fill(&mut batch);
        let (is_idle, error) = (reading.is_idle(), reading.error.take());
        if reading.has_more() {
            drop(next_turn.send(reading));
        }
        recognizer.recognize(&mut batch);
        drop(done.send(Filled {
            batch,
            is_idle,
            error,
        }));
    }
}
