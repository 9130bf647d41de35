//! What a look at a node has found, what it has looked at, and what it could not.

use std::collections::BTreeMap;
use std::io;
use std::sync::Arc;

use super::files::is_absent;
use klogwatch_model::{Check, Fact, FactKind};

/// What must be equal on all masters, and etcd's list of members.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Shared {
    /// Of the authorities and the service accounts' public keys, by path.
    pub digests: BTreeMap<String, String>,
    /// The tag of each component's image.
    pub versions: BTreeMap<String, String>,
    pub initial_cluster: String,
}

/// A file that its component is sure to refuse.
#[derive(Debug)]
pub struct RefusedFile {
    pub component: String,
    pub file: String,
    pub reason: String,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Inspection {
    pub facts: Vec<Fact>,
    /// One for each process that should run here, and whose state could be looked up.
    pub checks: Vec<Check>,
    /// Each path that is neither known to be fine nor to be wrong, and why.
    pub unchecked: Vec<(String, String)>,
    /// One phrase each.
    pub checked: Vec<String>,
    /// Only the reading of the files sets this, so `extend` keeps its own.
    pub shared: Shared,
}

impl Inspection {
    pub fn extend(&mut self, other: Self) {
        self.facts.extend(other.facts);
        self.checks.extend(other.checks);
        for (path, reason) in other.unchecked {
            if !self.unchecked.iter().any(|(known, _)| *known == path) {
                self.unchecked.push((path, reason));
            }
        }
        self.checked.extend(other.checked);
    }

    pub(super) fn skip(&mut self, path: &str, reason: &str) {
        if !self.unchecked.iter().any(|(known, _)| known == path) {
            self.unchecked
                .push((path.to_owned(), format!("unchecked: {reason}")));
        }
    }

    /// What was read. A file that is there and could not be is noted as unchecked.
    pub fn read<T>(&mut self, path: &str, outcome: io::Result<T>) -> Option<T> {
        match &outcome {
            Err(error) if error.kind() == io::ErrorKind::PermissionDenied => {
                self.skip(
                    path,
                    if rustix::process::geteuid().is_root() {
                        "permission denied"
                    } else {
                        "permission denied (`sudo klogwatch doctor` checks it)"
                    },
                );
            }
            Err(error) if !is_absent(error) => self.skip(path, &error.to_string()),
            _ => {}
        }
        outcome.ok()
    }

    /// Notes that `count` things were checked, if any were. `{s}` in `what` makes the plural.
    pub fn count(&mut self, count: usize, what: &str) {
        if count > 0 {
            self.checked.push(format!(
                "{count} {}",
                what.replace("{s}", if count == 1 { "" } else { "s" })
            ));
        }
    }
}

pub fn fact(
    kind: FactKind,
    path: &str,
    component: Option<&str>,
    summary: String,
    advice: impl IntoIterator<Item = String>,
) -> Fact {
    Fact {
        advice: advice.into_iter().map(Arc::from).collect(),
        component: component.map(Arc::from),
        ..Fact::new(kind, path, &summary)
    }
}

/// Settings that keep `component` from working.
pub fn conflict(
    path: &str,
    component: &str,
    summary: String,
    advice: impl IntoIterator<Item = String>,
) -> Fact {
    fact(
        FactKind::SettingsConflict,
        path,
        Some(component),
        summary,
        advice,
    )
}

/// The finer points of a fact, each set in a step of its own.
pub trait Describe {
    fn titled(self, title: &str) -> Self;
    fn caused_by(self, cause: &str) -> Self;
    /// Its component does not start while it holds. It is fatal once /proc shows that component to be absent.
    fn stopping(self) -> Self;
    /// It does no harm until something is restarted, so it explains no outage now.
    fn latent_if(self, is_latent: bool) -> Self;
}

impl Describe for Fact {
    fn titled(mut self, title: &str) -> Self {
        self.title = Some(title.into());
        self
    }

    fn caused_by(mut self, cause: &str) -> Self {
        self.cause = Some(cause.into());
        self
    }

    fn stopping(mut self) -> Self {
        self.is_fatal = true;
        self
    }

    fn latent_if(mut self, is_latent: bool) -> Self {
        self.says_why &= !is_latent;
        self
    }
}

/// One word of a command, whatever it holds. A backtick would end the command in the advice.
pub fn quoted(word: &str) -> String {
    let tame = word.replace(|letter: char| letter == '`' || letter.is_control(), "?");
    shlex::try_quote(&tame).unwrap_or_default().into_owned()
}
