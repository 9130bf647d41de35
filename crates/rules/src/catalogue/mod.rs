//! The causes that klogwatch knows: the built-in TOML files, and the user's on top of them.

mod advice;
mod bitmap;
mod capture;
mod cause;
mod compile;
mod context;
pub mod digits;
mod explain;
mod hints;
pub mod ids;
mod marks;
mod merge;
pub mod phrases;
mod rule;
mod rule_builder;
mod safety;
mod schema;
mod signs;
mod silence;
mod step;
mod summary;
pub mod vector;

use std::collections::BTreeMap;
use std::sync::Arc;

use foldhash::HashSet;

pub use capture::{Capture, tells_digits_apart};
pub use cause::Cause;
pub use context::Context;
pub use explain::Explanation;
pub use merge::CatalogueError;
pub use rule::{CauseIndex, Phrase, Rule, Scope};
pub use schema::{Example, Reach, Recovery, Symptom, Variant};

use self::advice::Vocabulary;
pub use self::hints::HintFit;
use self::merge::Merged;
use self::phrases::PhraseIndex;
use self::signs::Signs;
use self::step::Step;
use klogwatch_model::{Component, Hash, Programs, Severity, Tier};

/// Noise known to be harmless. It never makes a storm.
pub const BENIGN: &str = "benign";
/// The cause of a crash loop whose exits give no better one.
pub const CRASH_LOOP: &str = "crash-loop";
/// The cause whose fix is a manifest.
pub const RBAC_DENIED: &str = "rbac-denied";

macro_rules! built_in {
    ($($name:literal),*) => { [$(($name, include_str!(concat!("../../../../config/causes/", $name)))),*] };
}

const BUILT_IN: &[(&str, &str)] = &built_in![
    "common.toml",
    "distributions.toml",
    "effects.toml",
    "terms.toml",
    "recoveries.toml",
    "symptoms.toml",
    "ports.toml",
    "hints/topics.toml",
    "hints/errors.toml",
    "hints/kernel.toml",
    "hints/volumes.toml",
    "hints/etcd.toml",
    "hints/control-plane.toml",
    "runs.toml",
    "apiserver.toml",
    "etcd.toml",
    "members.toml",
    "datastore.toml",
    "host.toml",
    "kubelet.toml",
    "access.toml",
    "tls.toml",
    "extensions.toml",
    "process.toml",
    "config.toml",
    "resources.toml",
    "runtime.toml",
    "network.toml",
    "cloud.toml",
    "benign.toml",
    "addons/apparmor.toml",
    "addons/calico.toml",
    "addons/cert-manager.toml",
    "addons/cilium.toml",
    "addons/cloud-controller-manager.toml",
    "addons/cluster-autoscaler.toml",
    "addons/containerd.toml",
    "addons/controller-runtime.toml",
    "addons/coredns.toml",
    "addons/cri-o.toml",
    "addons/flannel.toml",
    "addons/ingress-nginx.toml",
    "addons/k0s.toml",
    "addons/k3s.toml",
    "addons/konnectivity.toml",
    "addons/kube-proxy.toml",
    "addons/kube-vip.toml",
    "addons/kubeadm.toml",
    "addons/kubelet.toml",
    "addons/metallb.toml",
    "addons/metrics-server.toml",
    "addons/microk8s.toml",
    "addons/minikube.toml",
    "addons/runc.toml",
    "addons/selinux.toml",
    "addons/talos.toml"
];

#[derive(Debug)]
pub struct Catalogue {
    causes: Vec<Cause>,
    /// Highest rank first.
    pub rules: Vec<Rule>,
    pub phrases: Vec<Phrase>,
    pub index: PhraseIndex,
    /// The rules that the index cannot vouch for, so that every line is tried against them.
    pub unindexed_rules: Vec<usize>,
    /// The severities that any of those rules applies to.
    pub unindexed_severities: Vec<Severity>,
    /// A rule asks for a generated id, so ids are not made zeros.
    pub names_ids: bool,
    pub silenced_patterns: HashSet<Hash>,
    unsearched_sources: Vec<String>,
    vocabulary: Vocabulary,
    /// What to do where no cause is known.
    symptoms: BTreeMap<Symptom, Vec<Step>>,
    /// A later file's come first.
    hints: Vec<schema::Hint>,
    signs: Signs,
    /// The control plane's components, each with what others log when it is out.
    control_plane: Vec<(glob::Pattern, Vec<String>)>,
}

impl Catalogue {
    /// Compiles the built-in files, then the user's `(name, text)` in order.
    #[inline]
    pub fn new(user_files: &[(String, String)]) -> Result<Self, CatalogueError> {
        let mut merged = Merged::default();
        for (name, text) in BUILT_IN {
            merged.add(name, text, merge::parse(name, text)?, true)?;
        }
        for (name, text) in user_files {
            merged.add(name, text, merge::parse(name, text)?, false)?;
        }
        compile::compile(merged)
    }

    pub fn causes(&self) -> &[Cause] {
        &self.causes
    }

    #[inline]
    pub fn cause(&self, index: CauseIndex) -> &Cause {
        &self.causes[usize::from(index)]
    }

    pub fn find(&self, id: &str) -> Option<&Cause> {
        self.causes.iter().find(|cause| &*cause.id == id)
    }

    /// Whether this is an info line from a source file whose info lines never have a cause.
    #[inline]
    pub fn leaves_unsearched(&self, severity: Severity, source: &[u8]) -> bool {
        severity == Severity::Info
            && self
                .unsearched_sources
                .iter()
                .any(|file| file.as_bytes() == source)
    }

    pub fn example_count(&self) -> usize {
        self.causes
            .iter()
            .map(|cause| cause.examples().count() + cause.not_matches.len())
            .sum()
    }

    /// One sentence for each capture that does not compile.
    pub fn broken_captures(&self) -> impl Iterator<Item = String> {
        let captures = self.vocabulary.captures.iter();
        captures.filter_map(|(name, capture)| {
            Some(format!("capture {name}: {}", capture.check().err()?))
        })
    }

    /// The program of this name, with its tier.
    pub fn component(&self, name: &str) -> Component {
        let is_listed = self
            .control_plane
            .iter()
            .any(|(names, _)| names.matches(name));
        let tier = if is_listed {
            Tier::ControlPlane
        } else {
            Programs::built_in().tier(name)
        };
        Component::new(name, tier)
    }

    /// The value of a capture in this readable text.
    pub fn capture(&self, name: &str, text: &str) -> Option<String> {
        self.vocabulary.captures.get(name)?.value(text)
    }

    /// The process that this readable text of a witness is about.
    pub fn subject<'a>(&self, text: &'a [u8]) -> Option<&'a [u8]> {
        text.get(self.vocabulary.captures.get("subject")?.find(text)?)
    }

    pub fn is_control_plane(&self, component: &str) -> bool {
        self.component(component).is_control_plane()
    }

    /// The program that is out, if this cause says no more than that.
    pub fn program_behind(&self, cause: &str) -> Option<&str> {
        let mut entries = self.control_plane.iter();
        let (names, _) = entries.find(|(_, signs)| signs.iter().any(|sign| sign == cause))?;
        Some(names.as_str().trim_end_matches('*'))
    }

    /// What others log while this component is out.
    pub fn outage_signs(&self, component: &str) -> Vec<&Cause> {
        let program = Programs::built_in().get(component);
        let is_meant = |names: &glob::Pattern| {
            let name = names.as_str();
            names.matches(component)
                || program.is_some_and(|it| it.serves_as(name) || it.stands_before(name))
        };
        let entries = self
            .control_plane
            .iter()
            .filter(|(names, _)| is_meant(names));
        let ids = entries.flat_map(|(_, signs)| signs);
        ids.filter_map(|id| self.find(id)).collect()
    }

    pub fn culprit_capture(&self, cause: &Cause) -> Option<&Capture> {
        self.vocabulary.captures.get(cause.culprit.as_ref()?)
    }

    /// The culprit that this readable, redacted text names.
    pub fn culprit(&self, cause: &Cause, text: &str) -> Option<Arc<str>> {
        self.culprit_capture(cause)?.value(text).map(Arc::from)
    }

    /// For tests, which share it.
    #[cfg(any(test, feature = "harness"))]
    pub fn built_in() -> Arc<Self> {
        static BUILT: std::sync::LazyLock<Arc<Catalogue>> = std::sync::LazyLock::new(|| {
            Arc::new(Catalogue::new(&[]).expect("the built-in causes are valid"))
        });
        Arc::clone(&BUILT)
    }
}

#[cfg(test)]
mod tests;
