//! Tells the world: metrics, alerts, the status page and the reports.

mod snapshot;
pub mod view;

pub use snapshot::{Health, Observed, Snapshot};
