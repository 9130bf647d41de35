//! Turns the bytes of a log into events.

mod severity;

pub use severity::Severity;
