//! Gives each event its origin: from its wrappers, its pod's folder, the log's own text, or its name.

pub(super) mod commands;

use std::sync::Arc;

use foldhash::HashMap;
use klogwatch_parsers::Event;

use super::signatures::{self, Votes};
use klogwatch_model::{Component, Container, Hash, LogName, Origin, ProcessId, Tier};
use klogwatch_model::{Pods, Program, Programs, component_of_program};
use klogwatch_rules::catalogue::Catalogue;

/// The origins of this many writers are kept for each log.
const MAX_WRITERS: usize = 256;
/// A log's program is looked for in this much of its start.
const SIGNATURE_BYTES: usize = 128 << 10;

/// A file's name that is made of these words and of numbers names no program.
const VAGUE_WORDS: &str = "all bak boot console copy crash current daemon debug dump err error errors excerpt \
    file full in input issue journal journalctl latest log logfile logs message messages new old out output \
    paste previous problem raw sample stderr stdin stdout syslog system tail temp text tmp txt unknown untitled";

/// The names that the daemon's own node goes by: the one it was given, and its host name.
#[derive(Clone, Copy, Debug)]
pub struct OwnNode([Hash; 2]);

impl OwnNode {
    pub fn named(node: &str) -> Self {
        Self([node, &rustix::system::uname().nodename().to_string_lossy()].map(ProcessId::node_key))
    }
}

/// What is known of a log before any line of it.
#[derive(Debug)]
pub struct Log {
    name: LogName,
    pub catalogue: Arc<Catalogue>,
    /// The user named the component, so nothing else is asked.
    pub is_fixed: bool,
    pub is_numbered: bool,
    /// Set in the daemon, where that node has no name.
    pub own_node: Option<OwnNode>,
    /// The program that its text shows.
    signed: Option<String>,
    /// The other programs whose lines were pasted into it.
    pasted: Vec<&'static Program>,
}

#[derive(Debug)]
pub struct Naming {
    log: Log,
    /// For the lines whose wrappers name nobody.
    default: Arc<Origin>,
    /// One for each of `log.pasted`.
    pasted: Vec<Arc<Origin>>,
    /// Each with its latest pid.
    writers: HashMap<Hash, (Option<u32>, Arc<Origin>)>,
    votes: Votes,
    bytes_looked_at: usize,
}

impl Naming {
    pub fn new(name: LogName, catalogue: &Arc<Catalogue>) -> Self {
        let catalogue = Arc::clone(catalogue);
        let log = Log {
            name,
            catalogue,
            is_fixed: false,
            is_numbered: true,
            own_node: None,
            signed: None,
            pasted: Vec::new(),
        };
        Self {
            default: log.origin([None; 3], None),
            log,
            pasted: Vec::new(),
            writers: HashMap::default(),
            votes: Votes::default(),
            bytes_looked_at: 0,
        }
    }

    pub fn change(&mut self, change: impl FnOnce(&mut Log)) {
        change(&mut self.log);
        self.default = self.log.origin([None; 3], None);
        let origin = |program: &&Program| self.log.origin([Some(&program.name), None, None], None);
        self.pasted = self.log.pasted.iter().map(origin).collect();
        self.writers.clear();
    }

    /// Whether the text may yet say which program wrote it.
    pub fn is_looking(&self) -> bool {
        let is_named =
            self.log.is_fixed || self.log.name.pod.is_some() || self.log.signed.is_some();
        self.bytes_looked_at < SIGNATURE_BYTES
            && !is_named
            && self.default.component.tier == Tier::Other
    }

    /// Takes the bytes that are about to be decoded, so that a banner names the lines before it too.
    pub fn look_at(&mut self, bytes: &[u8]) {
        if !self.is_looking() {
            return;
        }
        let start = &bytes[..bytes.len().min(SIGNATURE_BYTES - self.bytes_looked_at)];
        self.bytes_looked_at += start.len();
        self.votes.count(start);
        let winner = if self.default.process.program_name().is_some() {
            self.votes.clear_winner()
        } else {
            self.votes.winner()
        };
        let Some(winner) = winner.map(str::to_owned) else {
            return;
        };
        // Nobody pastes into a log that the daemon follows.
        let pasted = match self.log.own_node {
            Some(_) => Vec::new(),
            None => self.votes.pasted_beside(&winner),
        };
        self.change(|log| (log.signed, log.pasted) = (Some(winner), pasted));
    }

    #[inline(always)]
    pub fn origin(&mut self, event: &Event<'_>) -> &Arc<Origin> {
        if event.component.is_some() || event.host.is_some() {
            self.origin_of_writer([event.component, event.host, event.pod], event.pid)
        } else if self.pasted.is_empty() {
            &self.default
        } else {
            self.origin_in_paste(signatures::source_file(event))
        }
    }

    /// A line from another program's source file is that program's.
    #[cold]
    fn origin_in_paste(&self, file: Option<&[u8]>) -> &Arc<Origin> {
        let mut origins = [&self.default].into_iter().chain(&self.pasted);
        let writer = origins.find(|origin| {
            let program = Programs::built_in().named(&origin.component.name);
            program
                .zip(file)
                .is_some_and(|(program, file)| signatures::has_file(program, file))
        });
        writer.unwrap_or(&self.default)
    }

    pub fn origins(&self) -> impl Iterator<Item = &Arc<Origin>> {
        self.writers
            .values()
            .map(|(_, origin)| origin)
            .chain(&self.pasted)
            .chain([&self.default])
    }

    fn origin_of_writer(&mut self, names: [Option<&[u8]>; 3], pid: Option<u32>) -> &Arc<Origin> {
        if self.writers.len() > MAX_WRITERS {
            self.writers.clear();
        }
        let key = names.iter().fold(Hash::default(), |key, name| {
            key.mix(name.map_or(0, |name| Hash::of(name).0))
        });
        let new = || {
            let names = names.map(|name| name.map(String::from_utf8_lossy));
            (
                pid,
                self.log.origin(names.each_ref().map(Option::as_deref), pid),
            )
        };
        let known = self.writers.entry(key).or_insert_with(new);
        if known.0 != pid && known.1.component.tier != Tier::Other {
            *known = new();
        }
        &known.1
    }
}

impl Log {
    /// The names are the wrappers'.
    fn origin(&self, [program, host, pod]: [Option<&str>; 3], pid: Option<u32>) -> Arc<Origin> {
        let name = self.component_name(program);
        let mut log = LogName {
            component: name.to_owned(),
            pod: pod.or(self.name.pod.as_deref()).map(str::to_owned),
            ..self.name.clone()
        };
        let component = self.component(&log, program.is_some());

        // Inside a pod, the host name is the pod's.
        let host = host.filter(|host| self.name.pod.is_none() && !host.starts_with("localhost"));
        let static_node = pod.and(log.container()).and_then(|it| it.static_node());
        log.node = self.node(host.or(static_node)).map(str::to_owned);

        // Other programs, such as cron, take a new pid for every line.
        let pid = pid.filter(|_| component.tier != Tier::Other);
        log.run = log.run.or(pid.map(|pid| Hash::of(pid.to_le_bytes())));
        Arc::new(Origin::new(&log, component, self.is_numbered))
    }

    /// `tag` is what a wrapper calls the program.
    fn component_name<'a>(&'a self, tag: Option<&'a str>) -> &'a str {
        let given = &*self.name.component;
        let own = match &self.signed {
            _ if self.is_fixed => return given,
            _ if self.name.pod.is_some() => given,
            Some(program) => program,
            None => component_of_program(given)
                .filter(|name| !is_vague(name))
                .unwrap_or(Component::UNKNOWN),
        };
        let Some(tag) = tag else {
            return own;
        };
        let binaries = Programs::built_in().get(own).map(|it| &it.binaries);
        if binaries.is_some_and(|binaries| binaries.iter().any(|binary| binary == tag)) {
            return own;
        }
        // Docker's journald driver tags every container's lines `journal`.
        let tagged = component_of_program(tag).filter(|&name| name != "journal");
        tagged.unwrap_or(own)
    }

    fn component(&self, log: &LogName, has_tag: bool) -> Component {
        let name = &*log.component;
        let component = self.catalogue.component(name);
        if self.is_fixed {
            return component;
        }
        if is_namesake(name, log.container()) {
            return Component::new(name, Tier::Other);
        }
        // A user who has the daemon follow `billing.log`, or lists `billing` as control plane, means the name.
        let is_meant = self.own_node.is_some() || component.tier != Tier::Other;
        let is_known = Programs::built_in().named(name).is_some() || name == Component::UNKNOWN;
        let is_from_path = log.is_file_name && !has_tag && self.signed.is_none();
        if is_from_path && !is_meant && !is_known {
            return component.named_after_file();
        }
        component
    }

    fn node<'a>(&'a self, host: Option<&'a str>) -> Option<&'a str> {
        match (self.own_node, self.name.node.as_deref()) {
            (Some(OwnNode(own)), _) => {
                host.filter(|host| !own.contains(&ProcessId::node_key(host)))
            }
            (None, node) => host.or(node),
        }
    }
}

fn is_vague(name: &str) -> bool {
    let mut words = name
        .split(|letter: char| !letter.is_alphabetic())
        .filter(|word| !word.is_empty());
    words.all(|word| {
        VAGUE_WORDS
            .split(' ')
            .any(|vague| vague.eq_ignore_ascii_case(word))
    })
}

/// Whether this is a sidecar or a workload that is only named like a program which matters.
fn is_namesake(name: &str, container: Option<Container<'_>>) -> bool {
    let programs = Programs::built_in();
    let (Some(container), Some(program)) = (container, programs.get(name)) else {
        return programs.is_sidecar(name);
    };
    let is_workload = program.pods == Pods::StaticOnly && container.static_node().is_none();
    // A GPU add-on, for one, runs a second scheduler in a pod of its own name.
    let is_add_on = programs.is_among_add_ons(container.pod) == Some(true)
        && program.pods == Pods::MostlyStatic
        && !container.pod.contains(&format!("/{}", program.name));
    program.name != name || program.tier() == Tier::Node || is_workload || is_add_on
}

#[cfg(test)]
mod tests;
