//! Gives each event its pattern and its cause.
//!
//! A *note* is an event of `info` severity. Most of a log is notes, so they have short cuts of their own.

mod batch;
pub mod catalogue;
mod classify;
mod component;
mod digits;
mod hash;
mod level;
mod mask;
mod memo;
mod openings;
mod phrases;
pub mod rbac;
mod recognizer;
mod redact;
mod subject;
mod wording;

pub use batch::{Batch, Copied, Record, Sighting};
pub use catalogue::Catalogue;
pub use classify::{Verdict, Weight};
pub use component::Component;
pub use hash::Hash;
pub use klogwatch_parsers::Severity;
pub use level::Level;
pub use recognizer::Recognizer;
pub use redact::{REDACTED, is_secret_key, redact};
pub use subject::Subject;
#[cfg(feature = "harness")]
pub use {classify::Classifier, mask::Masker};
