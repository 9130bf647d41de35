//! Tells the world: metrics, alerts, the status page and the reports.

pub mod alert;
mod credentials;
pub mod http;
mod labels;
mod metrics;
mod reason;
#[cfg(test)]
pub mod samples;
mod snapshot;
pub mod view;

pub use snapshot::{Health, Observed, Snapshot};
