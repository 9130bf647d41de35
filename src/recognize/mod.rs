//! Gives each event its pattern and its cause.

mod hash;
mod level;

pub use hash::Hash;
pub use klogwatch_parsers::Severity;
pub use level::Level;
