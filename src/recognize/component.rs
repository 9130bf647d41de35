//! The program that wrote a line.

use std::sync::Arc;

use super::{Catalogue, Hash};

const MAX_NAME_BYTES: usize = 63;

#[derive(Clone, Debug)]
pub struct Component {
    pub name: Arc<str>,
    pub key: Hash,
    pub control_plane: bool,
}

impl Component {
    /// Names come from paths and logs and end up in labels, so they are kept short and tame.
    pub fn new(name: &str, catalogue: &Catalogue) -> Self {
        let tame = |letter: char| {
            if letter.is_ascii_alphanumeric() || "-_.".contains(letter) { letter } else { '_' }
        };
        let name: String = name.chars().take(MAX_NAME_BYTES).map(tame).collect();
        Self { key: Hash::of(&name), control_plane: catalogue.is_control_plane(&name), name: name.into() }
    }
}
