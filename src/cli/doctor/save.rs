//! `doctor --save`.

use std::fs;
use std::path::Path;

use anyhow::anyhow;

use super::Logs;
use crate::cli::output::complain;
use crate::settings::Settings;
use klogwatch_handover::saved::{self, Contents, Index, Setup};
use klogwatch_model::Time;
use klogwatch_node::{Inspection, Root};
use klogwatch_pipeline::replay::Replay;
use klogwatch_report::Report;
use klogwatch_views::markdown;

/// What `doctor` has read and found.
pub struct DoctorResult {
    pub settings: Settings,
    pub inspection: Inspection,
    /// By the node's own clock.
    pub time: Option<Time>,
    pub logs: Logs,
    pub replay: Replay,
    pub report: Report,
}

impl DoctorResult {
    pub fn save(self, path: &Path) -> anyhow::Result<()> {
        let (root, now) = (&self.settings.root, self.replay.now);
        let index = Index {
            node: self.node_name(),
            time: self.time,
            utc_offset_seconds: self.replay.zone.to_offset(now.timestamp()).seconds(),
            facts: self.inspection.facts,
            checks: self.inspection.checks,
            checked: self.inspection.checked,
            unchecked: self.inspection.unchecked,
            logs: Vec::new(),
            setup: Setup::read(&Root::new(root)),
        };
        let contents = Contents {
            index,
            root,
            logs: &self.logs.inputs,
            report: markdown::report(&self.report),
            now,
        };
        saved::save(path, contents).map_err(|why| anyhow!(why))?;
        complain(&format!(
            "saved {}: known secrets are redacted, but names and addresses are not",
            path.display()
        ));
        Ok(())
    }

    /// The kubelet's name for it comes first, since the logs use that.
    fn node_name(&self) -> String {
        let root = Root::new(&self.settings.root);
        let of_pods = self.logs.inputs.iter().filter(|it| it.log.node.is_some());
        if let Some(name) = of_pods
            .max_by_key(|it| it.modified)
            .and_then(|it| it.log.node.clone())
        {
            return name;
        }
        if root.is_this_machine() {
            return self.settings.node();
        }
        let file = root.locate("/etc/hostname").ok().filter(|it| it.is_file());
        let text = file.and_then(|it| fs::read_to_string(it).ok());
        let stated = text.as_deref().and_then(|it| it.split_whitespace().next());
        let folder = root.folder().file_name().and_then(|it| it.to_str());
        stated.or(folder).unwrap_or("node").to_owned()
    }
}
