//! What may be shown to others of how a node is set up.

use std::collections::BTreeMap;

use super::changes::Snapshot;
use super::config::NodeConfig;
use super::files::Files;
use klogwatch_model::Time;

pub struct Inventory {
    /// By the path of each file that parses: its component, and its settings, redacted.
    pub settings: BTreeMap<String, (String, BTreeMap<String, String>)>,
    /// The files that hold a certificate in use.
    pub certificates: Vec<String>,
    /// The tag of each component's image.
    pub versions: BTreeMap<String, String>,
}

impl Inventory {
    pub fn of(files: &dyn Files) -> Self {
        let config = NodeConfig::of(files);
        let mut snapshot = Snapshot::default();
        snapshot.update(&config, files, Time::MIN);
        Self {
            settings: snapshot.into_shown(),
            certificates: config.certificates.into_iter().map(|it| it.path).collect(),
            versions: config.inspection.shared.versions,
        }
    }
}
