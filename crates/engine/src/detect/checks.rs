//! What `/proc` and probes show of the processes that should run on this node.

use std::sync::Arc;

use klogwatch_model::{Check, Hash, Liveness, ProcessId, Tier, Time, Weight};
use serde::{Deserialize, Serialize};

use super::{Evidence, Storm};
use crate::Rules;

/// The latest check of one process.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct LastCheck {
    pub liveness: Liveness,
    pub at: Time,
    /// The first of the checks in a row that have failed.
    pub failing_since: Option<Time>,
    /// When it started. For one that is absent, when the node booted.
    pub started_at: Option<Time>,
    pub storm: Option<Hash>,
    /// A person has said that it is gone for good.
    pub is_dismissed: bool,
}

impl LastCheck {
    pub fn is_failing(&self) -> bool {
        self.failing_since.is_some() && !self.is_dismissed
    }

    fn after(former: Option<Self>, check: &Check, now: Time) -> Self {
        let fails = matches!(check.liveness, Liveness::Absent | Liveness::Unhealthy);
        let failing_since = former.as_ref().and_then(|it| it.failing_since);
        // Across a reboot, the time that the node was off is no outage.
        let booted_at = check.since.filter(|_| check.liveness == Liveness::Absent);
        let failing_since = failing_since.map(|since| since.max(booted_at.unwrap_or(since)));
        Self {
            liveness: check.liveness,
            at: now,
            failing_since: fails.then(|| failing_since.unwrap_or(now).min(now)),
            started_at: check.since,
            storm: former.as_ref().and_then(|it| it.storm),
            is_dismissed: fails && former.is_some_and(|it| it.is_dismissed),
        }
    }
}

impl Evidence {
    pub(crate) fn set_checks(
        &mut self,
        node: Option<&str>,
        checks: Vec<Check>,
        now: Time,
        rules: &Rules,
    ) {
        let mut checked = Vec::new();
        for mut check in checks {
            check.since = check.since.map(|time| time - self.totals.skew);
            let component = rules.catalogue.component(&check.component);
            let name = ProcessId::new(&component, node, None);
            let place = self.processes.place_of_subject(name);
            let process = self.processes.at(place);
            process.checked = Some(LastCheck::after(process.checked.take(), &check, now));
            if check.liveness == Liveness::Healthy {
                process.pass_probe(now);
                self.storms.follow_failure(process, false, now, rules);
            }
            if process.is_missing() && !self.missing.contains(&process.key) {
                self.missing.push(process.key);
            }
            checked.push(process.key);
        }
        for process in self.processes.iter_mut() {
            if process.checked.is_some()
                && process.name.may_share_node(node)
                && !checked.contains(&process.key)
            {
                process.checked = None;
            }
        }
    }

    /// With one look only, a process that is absent has been so since it was last heard, or since the boot.
    pub(super) fn backdate_checks(&mut self, rules: &Rules) {
        for process in self.processes.iter_mut() {
            let Some(checked) = &mut process.checked else {
                continue;
            };
            if checked.liveness == Liveness::Absent {
                let heard = process.last_heard.filter(|&heard| heard <= checked.at);
                let unknown = checked.at - rules.limits.page_after;
                let since = heard.max(checked.started_at).unwrap_or(unknown);
                checked.failing_since = checked.failing_since.min(Some(since));
            }
        }
    }

    /// Any process of the control plane could be why another is down or stalled.
    pub(crate) fn in_doubt(&self) -> Vec<Arc<str>> {
        let is_outage = |storm: &Storm| storm.weight() == Weight::Critical;
        let has_outage = self.storms.open().any(is_outage);
        let doubted = self.processes.iter().filter(|process| {
            let is_suspect = has_outage && process.name.tier != Tier::Other;
            is_suspect || process.is_missing()
        });
        doubted.map(|it| Arc::clone(&it.name.component)).collect()
    }
}
