//! One look at a node, with nothing known of its past.

use std::path::Path;

use super::checks;
use super::config::NodeConfig;
use super::facts;
use super::files::Files;
use super::inspection::Inspection;
use super::machine::Machine;
use super::node::Node;
use super::probe::{self, Answers};
use super::proc::Proc;
use super::processes::Processes;
use super::root::Root;
use klogwatch_model::{Span, Time};

#[derive(Debug)]
pub struct Examination {
    pub inspection: Inspection,
    /// By the node's own clock: now, or when its /proc was copied. None for files alone.
    pub time: Option<Time>,
    /// It is the running node, and no copy.
    pub is_live: bool,
}

#[derive(Clone, Copy, Debug)]
pub struct Options {
    pub now: Time,
    /// The time at which to judge certificates, if not the node's.
    pub at: Option<Time>,
    /// They are made only if the root is this machine's.
    pub probes: bool,
}

/// What the files show at `now`, with no look at a running node.
pub fn examine(files: &dyn Files, now: Time) -> Inspection {
    let options = Options {
        now,
        at: Some(now),
        probes: false,
    };
    look(files, Proc::of_copy(files).as_ref(), None, options).inspection
}

pub fn examine_root(folder: &Path, mut options: Options) -> Examination {
    let root = Root::new(folder);
    options.probes &= root.is_this_machine();
    look(&root, Proc::of_root(&root).as_ref(), Some(&root), options)
}

fn look(
    files: &dyn Files,
    proc: Option<&Proc<'_>>,
    root: Option<&Root>,
    options: Options,
) -> Examination {
    let is_live = proc.is_some_and(Proc::is_live);
    let time = if is_live {
        Some(options.now)
    } else {
        proc.and_then(Proc::clock)
    };
    let config = NodeConfig::of(files);
    let proc = proc.filter(|_| !config.layouts.is_empty());
    let processes =
        proc.map(|proc| Processes::default().updated(proc, &config.services, Span::ZERO));
    let processes = processes.unwrap_or_default();
    let mut inspection = Inspection::default();
    let machine = read_machine(&config, proc, &processes, &mut inspection);

    let mut answers = Answers::new();
    if options.probes {
        let outcome = probe::ask(checks::targets(&config, &processes, &machine));
        answers = inspection
            .read("health checks", outcome)
            .unwrap_or_default();
        inspection.count(answers.len(), "health check{s}");
    }
    let node = Node {
        files,
        config: &config,
        proc,
        machine: &machine,
        processes: &processes,
        answers: &answers,
        watch: None,
        now: time.or(options.at).unwrap_or(options.now),
    };
    if let Some(root) = root {
        inspection.extend(facts::of_disks(root, &node));
    }
    Examination {
        inspection: facts::all(&node, options.at.unwrap_or(node.now), inspection),
        time,
        is_live,
    }
}

pub fn read_machine(
    config: &NodeConfig,
    proc: Option<&Proc<'_>>,
    processes: &Processes,
    inspection: &mut Inspection,
) -> Machine {
    let Some(proc) = proc else {
        if !config.layouts.is_empty() {
            inspection.skip(
                "/proc",
                "processes, addresses, ports and mounts are known only from the node's /proc",
            );
        }
        return Machine::default();
    };
    let sees_processes = *processes != Processes::default();
    if !sees_processes && !config.services.is_empty() {
        inspection.skip("/proc", "the node's processes cannot be seen");
    }
    Machine::read(proc, sees_processes, inspection)
}
