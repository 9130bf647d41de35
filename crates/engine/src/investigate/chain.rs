//! The processes on the way from a finding's symptom to its root, and the state of each.

use std::collections::BTreeMap;
use std::sync::Arc;

use klogwatch_model::{
    Component, Link, Liveness, MilestoneKind, ProcessState, Programs, Span, Tier, Weight,
};

use super::{Finding, Suspect};
use crate::detect::{Ending, Process, TimeRange};
use crate::{Evidence, Rules};

/// A process that dies or freezes may still log for a moment.
const LAST_LINES: Span = Span::seconds(10);
const LOOPBACK: [&str; 3] = ["127.0.0.1", "localhost", "[::1]"];

impl Finding<'_> {
    /// One process for each layer of the control plane, the root, and the process that the root names.
    pub fn chain(&self, evidence: &Evidence, rules: &Rules) -> Vec<Link> {
        let root = self.root();
        // A kubelet or a runtime that is down lies under all of the control plane.
        let is_down = root.storm.is_failure() || root.fact.is_some();
        let is_lowest = is_down && root.process().tier != Tier::ControlPlane;
        let is_below_root = |it: &Suspect<'_>| !is_lowest && it.depth >= root.depth;
        let mut layers = BTreeMap::new();
        for member in self
            .members
            .iter()
            .filter(|it| it.weight() == Weight::Critical)
        {
            if !is_below_root(member) && !member.is_of_same_process(root) {
                layers.entry(member.depth).or_insert(member);
            }
        }
        let members = layers.into_values().chain([root]);
        let mut chain: Vec<_> = members.map(|member| self.link_of(member)).collect();
        chain.extend(self.named_by_root(evidence, rules));
        chain
    }

    fn link_of(&self, member: &Suspect<'_>) -> Link {
        let process = member.process();
        let own = self
            .members
            .iter()
            .filter(|it| it.process().component == process.component && it.may_share_node(member));
        // A file's name is not a program's.
        let component = process
            .program_name()
            .map_or(Component::UNKNOWN, |_| &process.component);
        Link {
            component: component.into(),
            node: process.node.clone(),
            state: own.map(state_shown_by).max().unwrap_or_default(),
        }
    }

    /// Where the walk stopped: the root says only that another process does not answer.
    fn named_by_root(&self, evidence: &Evidence, rules: &Rules) -> Option<Link> {
        let root = self.root();
        let program = rules
            .catalogue
            .program_behind(&root.cause?.id)
            .filter(|_| root.fact.is_none())?;
        let does_its_work = |component: &str| {
            let known = Programs::built_in().get(component);
            component == program || known.is_some_and(|it| it.serves_as(program))
        };
        if does_its_work(&root.process().component) {
            return None;
        }
        let mut near = self.processes_on_node(evidence);
        let process = near.find(|it| does_its_work(&it.name.component));
        Some(match process {
            Some(process) => Link {
                component: Arc::clone(&process.name.component),
                node: process.name.node.clone(),
                state: self.state_of(process, evidence),
            },
            None => Link {
                component: program.into(),
                node: None,
                state: ProcessState::Unknown,
            },
        })
    }

    /// The control plane, the kubelet and the runtime on the root's node.
    pub fn processes_on_node<'e>(
        &self,
        evidence: &'e Evidence,
    ) -> impl Iterator<Item = &'e Process> + use<'e> {
        let node = self.root().process().node.clone();
        let needed = evidence
            .processes
            .iter()
            .filter(|it| it.name.tier != Tier::Other);
        needed.filter(move |it| it.name.may_share_node(node.as_deref()))
    }

    /// Its worst state during this finding. It is well only if something shows that.
    pub fn state_of(&self, process: &Process, evidence: &Evidence) -> ProcessState {
        let own = self
            .members
            .iter()
            .filter(|it| it.process_key == process.key);
        if let Some(state) = own
            .filter(|it| it.storm.is_fault())
            .map(state_shown_by)
            .max()
        {
            return state;
        }
        let period = self.period();
        let mut own_milestones = evidence
            .process_history
            .milestones
            .iter()
            .filter(|it| it.process == process.name);
        let has_ended = own_milestones.any(|it| {
            let until = it.ended_by.max(it.until).unwrap_or(it.time);
            it.kind != MilestoneKind::Start
                && it.time <= period.until
                && until + LAST_LINES >= period.since
        });
        if has_ended || process.is_missing() {
            return ProcessState::Down;
        }

        // A datastore has members on other nodes, and this one's health says nothing of theirs.
        let dials_afar = |member: &Suspect<'_>| {
            let words = &member.storm.words.text;
            let is_remote =
                words.contains("dial tcp") && !LOOPBACK.iter().any(|it| words.contains(it));
            is_remote && member.storm.cause == self.lead().storm.cause
        };
        let is_datastore = Programs::built_in().is_datastore(&process.name.component);
        let is_meant = !(is_datastore && self.members.iter().any(dials_afar));
        // Its clients go on complaining for a while after it is back, so the last third does not count.
        let midst = TimeRange {
            since: period.since + LAST_LINES,
            until: period.until - Span::seconds(period.span().whole_seconds() / 3),
        };
        let was_up = process
            .run
            .alive_since
            .is_none_or(|since| since <= period.since);
        let was_at_work =
            was_up && midst.since <= midst.until && process.activity.falls_within(midst);
        let passes_probe =
            self.ended_at.is_none() && was_up && process.passes_probe_after(midst.since);
        // Where nothing can be probed, as in a copy of a node, it must do that it has run throughout.
        let has_run_throughout = process.checked.as_ref().is_some_and(|it| {
            it.liveness == Liveness::Running
                && it.started_at.is_some_and(|start| start < period.since)
        });
        let is_seen_well =
            was_at_work || passes_probe || (has_run_throughout && evidence.watermarks.has_ended);
        if is_meant && is_seen_well {
            ProcessState::Well
        } else {
            ProcessState::Unknown
        }
    }
}

fn state_shown_by(suspect: &Suspect<'_>) -> ProcessState {
    match (suspect.storm.ending, suspect.fact) {
        (Some(Ending::Unhealthy), _) => ProcessState::Stalled,
        (Some(_), _) => ProcessState::Down,
        (None, _) if suspect.weight() == Weight::Critical && !suspect.kept_working => {
            ProcessState::Stalled
        }
        (None, Some(fact)) if fact.is_fatal => ProcessState::Down,
        (None, _) => ProcessState::Failing,
    }
}
