//! Wires the stages together. `run`, `scan` and `demo` all pass through a [`SourceParser`] for each source
//! and one [`merge`] into the engine.

mod calendar;
mod context;
mod line_filter;
mod merge;
mod naming;
mod overlap;
mod reading;
mod relay;
pub mod replay;
mod signatures;
mod source_parser;
#[cfg(test)]
mod timelines;
mod timing;

pub use calendar::Calendar;
pub use context::add_context;
pub use merge::{Refill, merge};
pub use naming::OwnNode;
pub use source_parser::{MemoryBudget, SourceParser};
pub use timing::Anchor;
