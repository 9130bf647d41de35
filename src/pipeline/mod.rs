//! Wires the stages together. `run`, `scan` and `demo` all pass through a [`Lane`] for each source
//! and one [`merge`] into the engine.

mod calendar;
mod dating;
mod lane;
mod merge;
mod reading;
mod relay;
pub mod replay;

pub use calendar::Calendar;
pub use dating::Anchor;
pub use lane::{Lane, MemoryBudget};
pub use merge::{Refill, merge};
