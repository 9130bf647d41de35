//! Opens the nodes that `doctor --save` has saved, with what was found on them.

use std::sync::Arc;

use jiff::tz::{Offset, TimeZone};

use crate::cli::output::complain;
use klogwatch_engine::Engine;
use klogwatch_handover::saved::{Index, Setup};
use klogwatch_model::{Fact, LogName, ProcessId, Span, Time};
use klogwatch_report::{Report, Scope};
use klogwatch_source::bundle::Listing;

/// A node's logs are copied after its processes are looked at, and so end a little later.
const SAVING_TIME: Span = Span::minutes(1);

pub struct SavedNodes {
    /// In the order of their saving.
    nodes: Vec<Index>,
    /// The input holds nothing else, so `doctor`'s question can be asked again.
    is_all: bool,
    /// And there is only one, so nothing needs to name it.
    is_alone: bool,
}

impl SavedNodes {
    /// Leaves in the listing only their logs, named as `doctor` named them.
    pub fn open(listing: &mut Listing, only_node: Option<&str>) -> Self {
        let saved = std::mem::take(&mut listing.saved_nodes);
        let is_saved = |file: &str| saved.keys().any(|folder| file.starts_with(folder));
        let is_all = listing.inputs.iter().all(|it| is_saved(&it.log.file));
        let is_alone = is_all && saved.len() == 1;
        let mut nodes = Vec::new();
        for (folder, json) in &saved {
            let index = match Index::parse(json) {
                Ok(index) => index,
                Err(why) => {
                    let folder = folder.trim_end_matches('/');
                    let error = format!("cannot open the saved node {folder}: {why}");
                    listing.errors.push(error);
                    continue;
                }
            };
            let node = (!is_alone || only_node.is_some()).then(|| index.node.clone());
            listing.inputs.retain_mut(|input| {
                let Some(path) = input.log.file.strip_prefix(folder) else {
                    return true;
                };
                let Some(log) = index.logs.iter().find(|log| log.path == path) else {
                    return false;
                };
                let name = log.name();
                input.log = LogName {
                    file: Arc::clone(&input.log.file),
                    node: name.node.clone().or_else(|| node.clone()),
                    ..name
                };
                true
            });
            // What it holds besides its logs need not be listed.
            listing.skipped.retain(|(name, _)| {
                let path = name.strip_prefix(folder);
                path.is_none_or(|path| index.logs.iter().any(|log| log.path == path))
            });
            if only_node
                .is_none_or(|it| ProcessId::node_key(it) == ProcessId::node_key(&index.node))
            {
                nodes.push(index);
            }
        }
        nodes.sort_by_key(|index| index.time);
        Self {
            is_all: is_all && !nodes.is_empty(),
            is_alone: is_alone && nodes.len() == 1,
            nodes,
        }
    }

    pub fn is_empty(&self) -> bool {
        self.nodes.is_empty()
    }

    /// The first node's. One reading has one zone.
    pub fn zone(&self) -> Option<TimeZone> {
        let first = self.nodes.first()?;
        let seconds = first.utc_offset_seconds;
        if let Some(other) = self
            .nodes
            .iter()
            .find(|it| it.utc_offset_seconds != seconds)
        {
            complain(&format!(
                "{} and {} are in different time zones: times that name no zone are read in the first's",
                first.node, other.node
            ));
        }
        Offset::from_seconds(seconds).ok().map(TimeZone::fixed)
    }

    pub fn facts(&self) -> Vec<Fact> {
        let mut facts = Vec::new();
        for index in &self.nodes {
            let node = self.name_of(index).map(Arc::from);
            facts.extend(index.facts.iter().map(|fact| Fact {
                node: node.clone(),
                ..fact.clone()
            }));
        }
        facts
    }

    pub fn setups(&self) -> impl Iterator<Item = (&str, &Setup)> {
        self.nodes.iter().map(|it| (it.node.as_str(), &it.setup))
    }

    /// Gives the engine each node's processes as of its saving, and says which question to answer.
    pub fn catch_up(&self, engine: &mut Engine) -> Scope {
        for index in &self.nodes {
            let (Some(time), node) = (index.time, self.name_of(index)) else {
                continue;
            };
            // Another input may tell how the node went on.
            let last_heard = engine.evidence.processes.last_heard_on(node);
            if self.is_all || last_heard <= Some(time + SAVING_TIME) {
                engine.set_checks_on(node, index.checks.clone(), time);
            }
        }
        if !self.is_all {
            return Scope::Input;
        }
        if let Some(latest) = self.nodes.last().and_then(|index| index.time) {
            self.hold_back_earlier(engine, latest);
            engine.watch(latest);
        }
        Scope::Now
    }

    /// That a node says nothing after it was saved is no sign of health.
    fn hold_back_earlier(&self, engine: &mut Engine, latest: Time) {
        let saved_at = |node: &str| {
            let is_it = |it: &&Index| ProcessId::node_key(&it.node) == ProcessId::node_key(node);
            self.nodes
                .iter()
                .rfind(is_it)?
                .time
                .filter(|&time| time < latest)
        };
        let processes = engine.evidence.processes.iter();
        let behind = processes.filter_map(|it| Some((it.key, saved_at(it.name.node.as_deref()?)?)));
        engine.hold_back(Vec::from_iter(behind).into_iter());
    }

    fn name_of<'a>(&self, index: &'a Index) -> Option<&'a str> {
        (!self.is_alone).then_some(&index.node)
    }

    pub fn add_what_was_checked(&self, report: &mut Report) {
        for index in &self.nodes {
            let on_node = |text: &String| match self.is_alone {
                true => text.clone(),
                false => format!("{text} on {}", index.node),
            };
            report.checked.extend(index.checked.iter().map(on_node));
            let unchecked = index.unchecked.iter();
            let skipped = unchecked.map(|(path, why)| (on_node(path), why.clone()).into());
            report.skipped.extend(skipped);
            report.add_image_tags(self.name_of(index), &index.setup.versions);
        }
    }
}
