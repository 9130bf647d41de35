//! A log that is gone or cannot be read. The silence of the processes that wrote it means nothing.

use serde::{Deserialize, Serialize};

use klogwatch_model::{Hash, Time};

/// A central syslog can hold any number.
const MAX_WRITERS: usize = 64;

#[derive(Clone, Debug, PartialEq)]
pub struct UnavailableLog {
    /// None unless it is a log of the control plane or of the node.
    pub component: Option<String>,
    /// What is wrong, with the path, and what to do about it.
    pub problem: String,
    pub is_gone: bool,
    pub since: Time,

    pub writers: Writers,
}

/// The keys of the processes of the control plane and the node that have written to a log.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Writers(Vec<Hash>);

impl Writers {
    pub fn add(&mut self, process: Hash) {
        if self.0.len() < MAX_WRITERS && !self.0.contains(&process) {
            self.0.push(process);
        }
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn iter(&self) -> impl Iterator<Item = Hash> {
        self.0.iter().copied()
    }
}
