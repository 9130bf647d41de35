//! The report as a web page: live at `/`, or as one file.
//!
//! The server renders everything, so the page reads the same without its script.

mod banner;
mod card;
mod chart;
mod folded;
mod masters;
mod notices;
mod policy;
mod query;
mod quote;
mod rows;
mod sources;
mod timeline;

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::fmt;

use askama::Template;
use askama::filters::{Escaper, Html};
use banner::Banner;
use card::{Card, CardList};
use folded::Folded;
pub use policy::content_security_policy;
use query::Query;
use rows::PatternTable;
use sources::SourceTable;
use timeline::TimelineChart;

use super::brief;
use super::cascade::Storms;
use super::milestones::MilestoneList;
use super::outline::{Outline, beside_the_diagnosis};
use super::problem::{Problem, status};
use klogwatch_model::{Component, Fact, IncidentSeverity, Status};
use klogwatch_report::{Cluster, Finding, Report};
use klogwatch_report::{Health, Snapshot};
use klogwatch_report::{printable, words};

const MAX_OPEN: usize = 3;
const MAX_SKIPPED_FILES: usize = 200;
/// The live page is fetched every two seconds, so an older incident's body is sent only when asked for.
const MAX_SENT_UNASKED: usize = 8;
const MAX_LIVE_MILESTONES: usize = 24;
const MAX_FILE_MILESTONES: usize = 150;
/// With more nodes than this, a column for each would be too narrow to read.
const MAX_MILESTONE_LANES: usize = 4;

#[derive(Template)]
#[template(path = "page.html")]
struct Page<'a> {
    /// For the browser's tab, and a printout's head.
    title: String,
    /// The nodes, or else the programs.
    subject: &'a str,
    mode: PageMode<'a>,
    banner: Banner<'a>,
    cluster: Option<&'a Cluster>,
    leading: CardList<'a>,
    /// There is no outage, beside which a silence would read as the cure.
    offers_silence: bool,
    facts: Vec<&'a Fact>,
    causes: &'a [&'a Finding],
    milestones: Option<MilestoneList<'a>>,
    timeline: Option<TimelineChart>,
    patterns: PatternTable<'a>,
    others: CardList<'a>,
    brief: String,
}

enum PageMode<'a> {
    Live {
        taken_at: i64,
        clock: String,
        moment: String,
        sources: SourceTable<'a>,
    },
    File {
        policy: String,
        skipped: Vec<(&'a str, Vec<&'a str>)>,
        checked: &'a [String],
        made: &'a str,
    },
}

/// Every value in a template passes through this: markup is escaped, and control codes are spelled out.
#[derive(Clone, Copy)]
pub struct Printable;

impl Escaper for Printable {
    fn write_escaped_str<W: fmt::Write>(&self, mut out: W, text: &str) -> fmt::Result {
        for (index, line) in text.split('\n').enumerate() {
            out.write_str(if index > 0 { "\n" } else { "" })?;
            Html.write_escaped_str(&mut out, &printable(line))?;
        }
        Ok(())
    }
}

/// The status page of a running daemon. `query` is that of its address.
pub fn html(snapshot: &Snapshot, health: &Health, node: &str, query: &str) -> String {
    let (report, now, query) = (&snapshot.report, snapshot.taken_at, Query::of(query));
    let storms = Storms::of(report);
    let diagnosis = report.diagnosis.as_ref();
    let diagnosis = diagnosis.map(|it| Problem::diagnosed(it, report));
    let (on_top, mut past): (Vec<_>, Vec<_>) = beside_the_diagnosis(report)
        .into_iter()
        .partition(|it| status(it) == Status::Ongoing || query.kept.contains(&it.id));
    past.sort_by_key(|incident| Reverse(incident.last_seen));
    let past: Vec<_> = past.into_iter().map(Problem::of).collect();
    let mut leading: Vec<_> = diagnosis.iter().cloned().collect();
    leading.extend(on_top.into_iter().map(Problem::of));

    let ongoing = || leading.iter().filter(|problem| !problem.is_over());
    let active: Vec<_> = ongoing().filter_map(|problem| problem.incident).collect();
    let mut facts: Vec<_> = report.facts.iter().collect();
    facts.retain(|fact| ongoing().all(|problem| !problem.facts.contains(fact)));
    let notices = notices::all(snapshot, health);
    let banner = Banner::live(snapshot, notices, diagnosis.as_ref(), &active);
    let began = active.first().map(|incident| incident.started_at);
    let page = Page {
        title: format!("{} · {node}", banner.headline),
        subject: node,
        mode: PageMode::Live {
            taken_at: now.micros(),
            clock: words::clock(now),
            moment: words::moment(now),
            sources: SourceTable::of(snapshot),
        },
        banner,
        cluster: report.cluster.as_ref(),
        leading: live_cards(&leading, snapshot, &storms, &query),
        offers_silence: !ongoing().any(Problem::is_outage),
        facts,
        causes: &[],
        milestones: MilestoneList::of(report, began, MAX_LIVE_MILESTONES),
        timeline: TimelineChart::of(report),
        patterns: PatternTable::live(report, &active, &query),
        others: live_cards(&past, snapshot, &storms, &query),
        brief: brief::report(report),
    };
    page.to_string()
}

fn live_cards<'a>(
    problems: &[Problem<'a>],
    snapshot: &Snapshot,
    storms: &Storms<'a>,
    query: &Query,
) -> CardList<'a> {
    CardList::of(problems.iter().enumerate().map(|(rank, problem)| {
        let incident = problem.incident;
        let is_asked = incident.is_some_and(|it| query.incidents.contains(&it.id));
        let is_serious = incident.is_some_and(|it| it.current_severity > IncidentSeverity::Info);
        let is_diagnosis = rank == 0 && snapshot.report.diagnosis.is_some();
        let is_open = !problem.is_over() && (is_diagnosis || is_serious) && rank < MAX_OPEN;
        let card = Card::live(problem.clone(), snapshot.taken_at);
        if rank < MAX_SENT_UNASKED || is_asked {
            card.with_body(storms, is_open)
        } else {
            card
        }
    }))
}

/// A finished report as one file that needs no server. `made` says when and how it was made, with
/// the command in backticks.
pub fn standalone(report: &Report, made: &str) -> String {
    let (outline, storms) = (Outline::of(report), Storms::of(report));
    let card = |problem, is_open| Card::finished(problem).with_body(&storms, is_open);
    let leading = outline.problems.iter().enumerate();
    let others = outline.listed.iter();
    let (banner, subject) = (Banner::finished(&outline), subject(report));
    let answer = outline.diagnosis().map_or(&*banner.headline, |it| it.title);
    let date = report
        .last_seen
        .map(|it| words::formatted(it, " · %Y-%m-%d"));
    let page = Page {
        title: format!("{answer} · {subject}{}", date.unwrap_or_default()),
        subject: &subject,
        mode: PageMode::File {
            policy: policy::for_a_file(),
            skipped: outline.skipped(),
            checked: &report.checked,
            made,
        },
        banner,
        cluster: report.cluster.as_ref(),
        leading: CardList::of(leading.map(|(rank, it)| card(it.clone(), rank < MAX_OPEN))),
        offers_silence: outline.offers_silence(),
        facts: outline.facts.clone(),
        causes: outline.quoted_causes(),
        milestones: outline.milestones(MAX_FILE_MILESTONES),
        timeline: TimelineChart::of(report).filter(|_| !outline.is_too_short()),
        patterns: PatternTable::finished(report, &outline.incidents_told()),
        others: CardList::of(others.map(|incident| card(Problem::of(incident), false))),
        brief: brief::report(report),
    };
    page.to_string()
}

/// The report's nodes, or else its programs.
fn subject(report: &Report) -> String {
    let mut names: BTreeSet<_> = report.nodes.iter().map(|node| &*node.name).collect();
    if names.is_empty() {
        names.extend(report.patterns.iter().map(|pattern| &*pattern.component));
        names.remove(Component::UNKNOWN);
    }
    if names.is_empty() {
        return "report".into();
    }
    words::first_few(&Vec::from_iter(names))
}
