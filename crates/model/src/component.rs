//! The program that wrote a line.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::Hash;

const MAX_NAME_BYTES: usize = 63;

/// How much depends on a program.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Tier {
    /// A workload, an add-on or a sidecar.
    #[default]
    Other,
    /// The kubelet or a container runtime.
    Node,
    ControlPlane,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Component {
    pub name: Arc<str>,
    /// Stands for the name and the tier, so that what is remembered of one tier serves no other.
    pub key: Hash,
    pub tier: Tier,
    /// The name is only that of a file, which may be called anything.
    pub is_file_name: bool,
}

impl Component {
    /// The name of a program that nothing names.
    pub const UNKNOWN: &str = "unknown";

    /// Names come from paths and logs and end up in labels, so they are kept short and tame.
    pub fn new(name: &str, tier: Tier) -> Self {
        let tame = |letter: char| {
            if letter.is_ascii_alphanumeric() || "-_.".contains(letter) {
                letter
            } else {
                '_'
            }
        };
        let name: String = name.chars().take(MAX_NAME_BYTES).map(tame).collect();
        Self {
            key: Hash::of(&name).mix(tier as u64),
            tier,
            name: name.into(),
            is_file_name: false,
        }
    }

    /// The same, where nothing but a file's name stands behind the name.
    pub fn named_after_file(self) -> Self {
        Self {
            is_file_name: true,
            ..self
        }
    }

    /// Stands for all that a rule can ask of it. `key` omits `is_file_name`, which must not split patterns.
    #[inline]
    pub fn key_for_rules(&self) -> Hash {
        self.key.mix(self.is_file_name.into())
    }

    /// The names by which a rule may ask for it. A rule for an unknown program holds in a file of any name.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        let unknown = self.is_file_name.then_some(Self::UNKNOWN);
        [&*self.name].into_iter().chain(unknown)
    }

    #[inline]
    pub fn is_control_plane(&self) -> bool {
        self.tier == Tier::ControlPlane
    }
}
