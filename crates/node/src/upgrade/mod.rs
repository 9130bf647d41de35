//! Finds the settings with which another release of Kubernetes or etcd would refuse to start.

mod advice;
mod judge;
mod sources;

use std::path::Path;

use klogwatch_model::{Distribution, FactKind};
use klogwatch_releases::{Project, Release};

use self::sources::Source;
use crate::config::NodeConfig;
use crate::inspection::{Describe, Inspection, fact};
use crate::program::{API_SERVER, ETCD};
use crate::root::Root;

/// The releases that a node goes from and to.
#[derive(Clone, Copy)]
struct Upgrade {
    /// Known only from the API server's image.
    from: Option<Release>,
    to: Release,
}

/// None if the node has no settings that the release would read, which is no all-clear.
pub fn check_upgrade(folder: &Path, to: Release) -> Option<Inspection> {
    let files = Root::new(folder);
    let config = NodeConfig::of(&files);
    let upgrade = Upgrade {
        from: present_release(&config),
        to,
    };
    let mut inspection = Inspection::default();
    let mut checked: Vec<(Release, &str)> = Vec::new();
    let sources = sources::all(&files, &config, &mut inspection);
    for source in &sources {
        let Some(release) = upgrade.release_of(source, &mut inspection) else {
            continue;
        };
        checked.push((release, source.component));
        for refused in judge::refused(source, &sources, release) {
            let summary = format!(
                "{} has {}. {}.",
                source.file, refused.setting, refused.refusal.reason
            );
            let advice = advice::steps(&refused, source, upgrade);
            let kind = FactKind::SettingRemoved;
            let found = fact(kind, &source.file, Some(source.component), summary, advice)
                .titled(&format!(
                    "{release} would refuse a setting of {}",
                    source.component
                ))
                .latent_if(true);
            if !inspection.facts.contains(&found) {
                inspection.facts.push(found);
            }
        }
    }
    checked.sort();
    checked.dedup();
    for group in checked.chunk_by(|a, b| a.0 == b.0) {
        let components = Vec::from_iter(group.iter().map(|(_, component)| *component));
        let phrase = format!(
            "the settings of {} against {}",
            components.join(", "),
            group[0].0
        );
        inspection.checked.push(phrase);
    }
    (!checked.is_empty()).then_some(inspection)
}

fn present_release(config: &NodeConfig) -> Option<Release> {
    let (_, tag) = config
        .service(API_SERVER)?
        .value("image")?
        .rsplit_once(":v")?;
    tag.parse().ok()
}

impl Upgrade {
    /// The release that will read these settings, if the upgrade brings one.
    fn release_of(self, source: &Source, inspection: &mut Inspection) -> Option<Release> {
        match (self.to.project(), source.component == ETCD) {
            (Project::Kubernetes, false) | (Project::Etcd, true) => Some(self.to),
            (Project::Etcd, false) => None,
            (Project::Kubernetes, true) if source.is_kubeadms_manifest() => self.to.kubeadm_etcd(),
            (Project::Kubernetes, true) => {
                let reason = "this etcd is upgraded apart, so give its own release to --upgrade-to";
                inspection.skip(&source.file, reason);
                None
            }
        }
    }
}

impl Source {
    fn is_kubeadms_manifest(&self) -> bool {
        self.program.distribution == Distribution::Kubeadm && self.is_manifest()
    }
}
