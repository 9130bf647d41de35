//! The report's tables: totals, patterns, storms, nodes and the timeline.

use super::data::{ComponentHistory, Node, Pattern, Report, SCHEMA, Storm, Timeline};
use super::{Reporter, wording};
use klogwatch_engine::detect::{self, Axis, Histogram, Row};
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use klogwatch_model::{Hash, ProcessId};

const PATTERNS_WITH_HISTORY: usize = 200;

/// All but the diagnosis, the incidents, the milestones and the causes.
pub fn overview(reporter: &Reporter<'_>) -> Report {
    let (engine, totals) = (reporter.engine, reporter.engine.evidence.totals);
    let axis = totals.seen.map(|seen| {
        Axis::new(
            seen.since,
            seen.until.max(engine.evidence.watermarks.now),
            engine.rules.history,
        )
    });
    let chart = |history: &Histogram| axis.map(|axis| history.on(axis)).unwrap_or_default();
    let charted = |(rank, row): (usize, &Row)| {
        let is_charted = rank < PATTERNS_WITH_HISTORY || row.cause.is_some();
        pattern(
            row,
            if is_charted {
                chart(&row.history)
            } else {
                Vec::new()
            },
            reporter,
        )
    };
    let mut storms: Vec<_> = engine
        .evidence
        .storms
        .iter()
        .map(|found| storm(found, chart(&found.history), reporter))
        .collect();
    storms.sort_by_key(|storm| (storm.started_at, storm.id));
    let mut changes: Vec<_> = engine
        .evidence
        .process_history
        .changes
        .iter()
        .map(|change| reporter.change(change))
        .collect();
    changes.sort_by_key(|change| change.time);
    Report {
        schema: SCHEMA,
        lines: totals.lines,
        events: totals.severities.total(),
        cut: totals.cut,
        severities: totals.severities,
        first_seen: totals.seen.map(|seen| reporter.time(seen.since)),
        last_seen: totals.seen.map(|seen| reporter.time(seen.until)),
        patterns: engine
            .evidence
            .patterns
            .sorted()
            .into_iter()
            .enumerate()
            .map(charted)
            .collect(),
        storms,
        timeline: axis.map(|axis| timeline(axis, reporter)),

        changes,
        facts: engine
            .evidence
            .present_facts()
            .map(|fact| reporter.fact(fact))
            .collect(),
        nodes: nodes(reporter),
        ..Report::default()
    }
}

fn pattern(row: &Row, history: Vec<u32>, reporter: &Reporter<'_>) -> Pattern {
    Pattern {
        id: row.id,
        component: Arc::clone(&row.sample.writer.component),
        severity: row.severity,
        source: row.source.clone(),
        template: Arc::clone(&row.template),
        cause: row.cause.clone(),
        count: row.count,
        bytes: row.bytes,
        new: None,
        first_seen: row.first_seen.map(|time| reporter.time(time)),
        last_seen: row.last_seen.map(|time| reporter.time(time)),
        sample: Arc::clone(&row.sample.text),
        file: Arc::clone(&row.sample.file),
        line: row.sample.line,
        history,
    }
}

fn storm(storm: &detect::Storm, history: Vec<u32>, reporter: &Reporter<'_>) -> Storm {
    Storm {
        id: storm.id,
        node: reporter.node(&storm.process.node),
        component: Arc::clone(&storm.process.component),
        kind: storm.kind,
        cause: storm.cause.clone(),
        evidence_only: !storm.is_fault(),
        patterns: storm.summary.patterns.clone(),
        count: storm.count,
        started_at: reporter.time(storm.started_at),
        detected_at: reporter.time(storm.detected_at),
        last_seen: reporter.time(storm.last_seen),
        ended_at: storm.ended_at.map(|time| reporter.time(time)),
        summary: wording::summary(storm, reporter),
        sample: Arc::clone(&storm.words.text),
        history,
    }
}

/// The pods of one component share a row.
fn timeline(axis: Axis, reporter: &Reporter<'_>) -> Timeline {
    let mut rows = BTreeMap::new();
    for process in reporter
        .engine
        .evidence
        .processes
        .iter()
        .filter(|process| process.last_heard.is_some())
    {
        let (node, component) = (
            reporter.node(&process.name.node),
            Arc::clone(&process.label),
        );
        let empty = || ComponentHistory {
            node: node.clone(),
            component: component.clone(),
            errors: vec![0; axis.steps],
            warnings: vec![0; axis.steps],
        };
        let row = rows
            .entry((component.clone(), node.clone()))
            .or_insert_with(empty);
        for (sums, history) in [
            (&mut row.errors, &process.errors),
            (&mut row.warnings, &process.warnings),
        ] {
            sums.iter_mut()
                .zip(history.on(axis))
                .for_each(|(sum, count)| *sum = sum.saturating_add(count));
        }
    }
    Timeline {
        start: reporter.time(axis.start()),
        step_seconds: axis.step_seconds(),
        steps: axis.steps,
        components: rows.into_values().collect(),
    }
}

/// A node that goes by a short and a long name is listed under the short one.
fn nodes(reporter: &Reporter<'_>) -> Vec<Node> {
    let mut nodes = BTreeMap::<Hash, (Arc<str>, BTreeSet<Arc<str>>)>::new();
    for process in reporter.engine.evidence.processes.iter() {
        let Some(node) = reporter.node(&process.name.node) else {
            continue;
        };
        let (name, components) = nodes
            .entry(ProcessId::node_key(&node))
            .or_insert_with(|| (node.clone(), BTreeSet::new()));
        *name = node.min(name.clone());
        components.insert(Arc::clone(&process.name.component));
    }
    let mut nodes: Vec<_> = nodes
        .into_values()
        .map(|(name, components)| Node {
            name,
            components: components.into_iter().collect(),
        })
        .collect();
    nodes.sort_by(|one, other| one.name.cmp(&other.name));
    nodes
}
