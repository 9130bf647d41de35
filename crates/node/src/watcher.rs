//! Keeps what is known of a node up to date, at the cost of one `lstat` for each file while nothing changes.

use std::path::Path;
use std::sync::Arc;

use super::changes::Snapshot;
use super::config::NodeConfig;
use super::facts;
use super::inspection::Inspection;
use super::machine::Machine;
use super::node::{Node, Watch};
use super::probe::{self, Answers};
use super::proc::Proc;
use super::processes::Processes;
use super::root::Root;
use super::{checks, examination};
use klogwatch_model::{Change, Span, Time};

/// Files and processes.
const FILES_EVERY: Span = Span::seconds(2);
/// Addresses, ports, mounts and disks, unless a file or a process has changed. An incident is first told after 20 s.
const MACHINE_EVERY: Span = Span::seconds(10);
const PROBE_EVERY: Span = Span::seconds(5);

#[derive(Debug)]
pub struct Watcher {
    root: Root,
    config: NodeConfig,
    snapshot: Snapshot,
    processes: Processes,
    machine: Machine,
    answers: Answers,
    /// Since when each process that fails its probe has done so.
    failing: Vec<(String, Span)>,
    is_in_doubt: bool,
    inspection: Inspection,
    /// By the wall clock, so that a step of it is noticed at once.
    judged_at: Time,
    /// By the steady clock.
    files_seen_at: Option<Span>,
    machine_seen_at: Option<Span>,
    probed_at: Option<Span>,
}

/// What a look has brought.
#[derive(Debug, Default)]
pub struct NodeUpdate {
    pub changes: Vec<Change>,
    pub has_new_findings: bool,
    pub has_new_snapshot: bool,
}

impl Watcher {
    pub fn new(root: &Path, snapshot: Snapshot) -> Self {
        Self {
            root: Root::new(root),
            config: NodeConfig::default(),
            snapshot,
            processes: Processes::default(),
            machine: Machine::default(),
            answers: Answers::new(),
            failing: Vec::new(),
            is_in_doubt: false,
            inspection: Inspection::default(),
            judged_at: Time::MIN,
            files_seen_at: None,
            machine_seen_at: None,
            probed_at: None,
        }
    }

    pub fn snapshot(&self) -> &Snapshot {
        &self.snapshot
    }

    pub fn inspection(&self) -> &Inspection {
        &self.inspection
    }

    /// When each file's certificate expires.
    pub fn expiries(&self) -> Vec<(String, Time)> {
        let certificates = self.config.certificates.iter();
        certificates
            .map(|it| (it.path.clone(), it.expires))
            .collect()
    }

    /// Looks at whatever is due, so it may be called at any rate.
    pub fn look(&mut self, now: Time, steady: Span) -> NodeUpdate {
        let mut update = NodeUpdate::default();
        if !is_due(self.files_seen_at, FILES_EVERY, steady) {
            return update;
        }
        let is_first = self.files_seen_at.replace(steady).is_none();
        if is_first || self.root.has_changed() {
            self.root = Root::new(self.root.folder());
            self.config = NodeConfig::of(&self.root);
            let before = self.snapshot.clone();
            update.changes = self.snapshot.update(&self.config, &self.root, now);
            update.has_new_snapshot = !self.snapshot.says_the_same_as(&before);
            self.machine_seen_at = None;
        }
        if let Some(inspection) = self.look_at_machine(now, steady) {
            update.has_new_findings = is_first || inspection != self.inspection;
            self.inspection = inspection;
        }
        update
    }

    /// None if nothing is due.
    fn look_at_machine(&mut self, now: Time, steady: Span) -> Option<Inspection> {
        // What is read through this root is not watched.
        let files = Root::new(self.root.folder());
        let proc = Proc::of_root(&files).filter(|_| !self.config.layouts.is_empty());
        let services = &self.config.services;
        let processes = proc
            .as_ref()
            .map(|it| self.processes.updated(it, services, steady));
        let processes = processes.unwrap_or_default();
        let is_recent = !is_due(self.machine_seen_at, MACHINE_EVERY, steady)
            && (now - self.judged_at).abs() < MACHINE_EVERY;
        if is_recent && processes == self.processes {
            return None;
        }
        // What a process has answered says nothing of the one that took its place.
        let is_same = |component: &str| processes.get(component) == self.processes.get(component);
        self.answers.retain(|component, _| is_same(component));
        self.failing.retain(|(component, _)| is_same(component));
        self.processes = processes;
        self.machine_seen_at = Some(steady);
        self.judged_at = now;

        let mut inspection = Inspection::default();
        self.machine = examination::read_machine(
            &self.config,
            proc.as_ref(),
            &self.processes,
            &mut inspection,
        );
        let node = Node {
            files: &files,
            config: &self.config,
            proc: proc.as_ref(),
            machine: &self.machine,
            processes: &self.processes,
            answers: &self.answers,
            watch: Some(Watch {
                steady,
                failing: &self.failing,
                is_in_doubt: self.is_in_doubt,
                facts: &self.inspection.facts,
            }),
            now,
        };
        inspection.extend(facts::of_disks(&files, &node));
        Some(facts::all(&node, now, inspection))
    }

    /// Probes these components, and those that failed their last probe. The next look has the result.
    ///
    /// It may be called at any rate, and takes up to 2 s.
    pub fn probe(&mut self, in_doubt: &[Arc<str>], steady: Span) {
        self.is_in_doubt = !in_doubt.is_empty();
        let is_wanted = |component: &str| {
            in_doubt.iter().any(|doubted| **doubted == *component)
                || self.failing.iter().any(|(failing, _)| failing == component)
        };
        let mut targets = checks::targets(&self.config, &self.processes, &self.machine);
        targets.retain(|(component, _)| is_wanted(component));
        if !targets.is_empty() {
            if !is_due(self.probed_at, PROBE_EVERY, steady) || !self.is_on_the_node_s_network() {
                return;
            }
            self.probed_at = Some(steady);
        }
        // A probe that cannot be made says nothing, and the process counts as running.
        let answers = probe::ask(targets).unwrap_or_default();

        let failing = answers
            .iter()
            .filter(|(_, answer)| checks::is_failure(answer));
        let with_start = |(component, _): (&String, _)| {
            let known = self.failing.iter().find(|(known, _)| known == component);
            known.cloned().unwrap_or((component.clone(), steady))
        };
        self.failing = failing.map(with_start).collect();
        if answers != self.answers {
            self.answers = answers;
            self.machine_seen_at = None;
        }
    }

    /// A pod may have the node's /proc and a network of its own. A copy is of another machine.
    fn is_on_the_node_s_network(&self) -> bool {
        let files = Root::new(self.root.folder());
        let own = Proc::Live {
            folder: "/proc".into(),
            net: "net",
        };
        Proc::of_root(&files).is_some_and(|proc| proc.is_live())
            && super::network::addresses(&own).ok() == self.machine.addresses
    }
}

fn is_due(last: Option<Span>, every: Span, steady: Span) -> bool {
    last.is_none_or(|last| steady - last >= every)
}
