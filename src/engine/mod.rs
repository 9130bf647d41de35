//! Finds storms among events, and incidents among storms.

pub mod report;
