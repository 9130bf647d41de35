//! The engine's part of the state file: the evidence, and the identities of the incidents.
//!
//! Every later release must read what these types and their parts write, so fields and variants are
//! only added, with a default. tests/fixtures holds a file of each format.

mod format_1;
mod format_2;

use klogwatch_rules::recognize::rbac::Denials;
use serde::{Deserialize, Serialize};

pub use self::format_1::EngineState as MemoryOfFormat1;
pub use self::format_2::EngineState as MemoryOfFormat2;
use crate::Incidents;
use crate::detect::members::Members;
use crate::detect::storms::SavedStorms;
use crate::detect::{KnownFact, Process, ProcessHistory, Row, Totals};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct EngineState {
    pub(crate) totals: Totals,
    pub(crate) patterns: Vec<Row>,
    pub(crate) processes: Vec<Process>,
    pub(crate) storms: SavedStorms,
    pub(crate) denials: Denials,
    #[serde(rename = "story")]
    pub(crate) process_history: ProcessHistory,
    pub(crate) members: Members,
    pub(crate) facts: Vec<KnownFact>,
    pub(crate) incidents: Incidents,
}
