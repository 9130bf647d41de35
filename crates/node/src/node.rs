//! A node at one moment: its files, its processes and the answers to its probes.

use crate::config::NodeConfig;
use crate::files::Files;
use crate::machine::Machine;
use crate::probe::Answers;
use crate::proc::Proc;
use crate::processes::{Processes, State};
use crate::services::{Service, Starter};
use klogwatch_model::{Fact, FactKind, Span, Time};

/// A process that has run for this long has got past its start.
const STEADY_AFTER: Span = Span::seconds(60);
/// What starts at boot has had its chance by then.
const BOOT_TIME: Span = Span::seconds(90);
/// An install writes a component's certificates first, and its manifest within this time.
pub const INSTALL_TIME: Span = Span::minutes(3);

/// All that a rule may look at.
pub struct Node<'a> {
    pub files: &'a dyn Files,
    pub config: &'a NodeConfig,
    pub proc: Option<&'a Proc<'a>>,
    pub machine: &'a Machine,
    pub processes: &'a Processes,
    pub answers: &'a Answers,
    /// None for a single look.
    pub watch: Option<Watch<'a>>,
    /// By the node's own clock.
    pub now: Time,
}

/// What the daemon knows from its earlier looks.
#[derive(Clone, Copy)]
pub struct Watch<'a> {
    pub steady: Span,
    /// Since when each process has failed its probe.
    pub failing: &'a [(String, Span)],
    pub is_in_doubt: bool,
    /// As of the last look.
    pub facts: &'a [Fact],
}

impl Node<'_> {
    pub fn start_of(&self, component: &str) -> Option<Time> {
        Some(self.machine.boot? + self.processes.running(component)?.started?)
    }

    /// Whether a fact that would stop its component does so now.
    pub fn is_fatal_now(&self, fact: &Fact) -> bool {
        let component = fact.component.as_deref().unwrap_or_default();
        let Some(process) = self.processes.running(component) else {
            return self.processes.is_absent(component) || fact.kind == FactKind::VolumeNotMounted;
        };
        // A process in a crash loop is there for moments.
        let was_fatal = self.watch.is_some_and(|watch| watch.facts.contains(fact));
        let is_trying_again = was_fatal && !self.is_steady(component);
        process.is_stopped || is_trying_again || fact.kind == FactKind::VolumeNotMounted
    }

    /// Whether it runs, and has got past its start.
    pub fn is_steady(&self, component: &str) -> bool {
        let Some(process) = self.processes.running(component) else {
            return false;
        };
        let age = self
            .machine
            .uptime
            .zip(process.started)
            .map(|(now, start)| now - start);
        age.is_none_or(|age| age >= STEADY_AFTER)
    }

    /// Whether it runs with what the file said before its last edit.
    pub fn started_before_edit(&self, component: &str, file: &str) -> bool {
        let times = self.start_of(component).zip(self.files.modified(file));
        times.is_some_and(|(start, edit)| start < edit && edit <= self.now)
    }

    /// A single look cannot tell for how long, and takes it to be long enough.
    pub fn has_been_absent_for(&self, component: &str, span: Span) -> bool {
        let Some(State::Absent(since)) = self.processes.get(component) else {
            return false;
        };
        self.watch.is_none_or(|watch| watch.steady - *since >= span)
    }

    pub fn is_booting(&self) -> bool {
        self.machine.uptime.is_some_and(|uptime| uptime < BOOT_TIME)
    }

    pub fn is_newer_than(&self, file: &str, span: Span) -> bool {
        self.files
            .modified(file)
            .is_some_and(|edit| (self.now - edit).abs() < span)
    }

    /// Its manifest may be yet to come.
    pub fn is_being_installed(&self, service: &Service) -> bool {
        matches!(&service.starter, Starter::LostManifest { sign } if self.is_newer_than(sign, INSTALL_TIME))
    }
}
