//! How much a line can matter.

use serde::{Deserialize, Serialize};

use super::IncidentSeverity;

/// The most that a storm of such lines can amount to.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
)]
#[serde(rename_all = "lowercase")]
pub enum Weight {
    /// It makes no storm.
    #[default]
    None,
    /// It can join an incident, but opens none.
    Evidence,
    Info,
    Warning,
    /// A control-plane process is down or stalled: a page, if it lasts.
    Critical,
}

impl From<IncidentSeverity> for Weight {
    fn from(severity: IncidentSeverity) -> Self {
        match severity {
            IncidentSeverity::Info => Self::Info,
            IncidentSeverity::Warning => Self::Warning,
            IncidentSeverity::Critical => Self::Critical,
        }
    }
}
