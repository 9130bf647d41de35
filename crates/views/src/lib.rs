//! The report as people read it: in a terminal, in a bug report, in a brief and in a browser.
//!
//! `outline`, `problem`, `milestones` and their like decide what is shown and in which order, so they
//! agree. All of it is pure.

mod advice;
pub mod brief;
mod cascade;
mod evidence;
mod headline;
pub mod markdown;
mod milestones;
mod outline;
pub mod page;
mod patterns;
mod problem;
#[cfg(test)]
mod tests;
pub mod text;

pub use patterns::key as pattern_key;
