//! The report for a terminal: the diagnosis, then the rest, and last what it all rests on.

mod chain;
mod layout;
mod milestones;
mod path;
mod problem;
mod quote;
mod sparkline;
mod tables;

use layout::wrap_in;
pub use layout::{Highlight, Style, clip, steps, wrap};
use problem::{barred, context, subheading, title, verbatim, whole_path, why};

use super::cascade::Storms;
use super::headline::StatusColor;
use super::outline::Outline;
use super::problem::Problem;
use klogwatch_model::{Fact, IncidentSeverity};
use klogwatch_report::words;
use klogwatch_report::{Finding, Incident, Report};

const INDENT: (Highlight, &str) = (Highlight::Plain, "  ");
const MARGIN: (Highlight, &str) = (Highlight::Plain, "");
const MAX_MILESTONES: usize = 18;
const MAX_CAUSES: usize = 8;
const MAX_FACTS: usize = 10;
const MAX_SKIP_REASONS: usize = 6;

pub fn report(report: &Report, style: Style) -> String {
    let outline = Outline::of(report);
    let storms = Storms::of(report);
    let section = |title: &str, body: String| {
        if body.is_empty() {
            body
        } else {
            wrap_in(Highlight::Bold, MARGIN, title, style) + &body
        }
    };
    let mut blocks = Vec::new();
    if outline.problems.is_empty() {
        blocks.push(headline(&outline, style));
    }
    for told in &outline.problems {
        blocks.push(problem::problem(
            told,
            told.severity(),
            &told.certainty(),
            style,
        ));
        blocks.extend(context(told.evidence, style));
        let Some(incident) = told.incident else {
            blocks.push(whole_path(told, style));
            continue;
        };
        let cascade = storms.cascade(incident);
        if cascade.links.len() > 1 {
            let table =
                tables::cascade(&cascade, report.timeline.as_ref(), incident.severity, style);
            blocks.push(subheading("How it spread", style) + &table);
        }
        blocks.push(why(told, style) + &whole_path(told, style));
    }
    blocks.push(section(
        &outline.other("problems in the node's files"),
        facts(&outline.facts, style),
    ));
    blocks.push(section(
        &outline.other("incidents"),
        tables::incidents(&outline.listed, style),
    ));
    blocks.push(section(
        &outline.other("causes found in the logs"),
        causes(outline.quoted_causes(), style),
    ));
    blocks.extend(
        outline
            .milestones(MAX_MILESTONES)
            .map(|it| section("What happened", milestones::milestones(&it, style))),
    );
    for list in outline.pattern_lists() {
        blocks.push(
            wrap_in(Highlight::Bold, MARGIN, &list.title, style) + &tables::patterns(&list, style),
        );
    }
    blocks.push(silences(&outline, style));
    blocks.push(section("Not read", skipped(&outline, style)));
    blocks.push(section(
        "Checked",
        report
            .checked
            .iter()
            .map(|it| wrap("  - ", it, style))
            .collect(),
    ));
    if !outline.problems.is_empty() {
        blocks.push(headline(&outline, style));
    }
    blocks.retain(|block| !block.is_empty());
    blocks.join("\n")
}

/// An update on an incident as it happens: its diagnosis while it lasts, and one line at its end.
pub fn announcement(incident: &Incident, style: Style) -> String {
    if incident.ended_at.is_some() {
        let lasted = words::duration(incident.last_seen - incident.started_at);
        let news = format!(
            "{}, after {lasted}",
            title(&incident.title, incident.cause.as_deref())
        );
        return wrap_in(Highlight::Plain, (Highlight::Good, "ENDED  "), &news, style);
    }
    let (since, components) = (
        words::moment(incident.started_at),
        words::first_few(&incident.components),
    );
    let certainty = words::certainty(incident.confidence, incident.status);
    let when = format!(
        "{certainty}, since {since} UTC, in {components}. {}",
        incident.why
    );
    problem::problem(
        &Problem::of(incident),
        Some(incident.current_severity),
        &when,
        style,
    )
}

/// With a diagnosis it ends the report, and names that again: a terminal shows the end.
fn headline(outline: &Outline, style: Style) -> String {
    let headline = outline.headline();
    let highlight = match headline.tone {
        StatusColor::Clear => Highlight::Good,
        StatusColor::Unsure | StatusColor::Calm => Highlight::Bold,
        StatusColor::Trouble(severity) => Highlight::Severity(severity),
    };
    let headline = match outline.diagnosis() {
        Some(diagnosis) => {
            let stop = if diagnosis.title.ends_with('?') {
                ""
            } else {
                "."
            };
            format!("{}. Diagnosis: {}{stop}", headline.words, diagnosis.title)
        }
        None => format!("{}.", headline.words),
    };
    let passing = outline
        .passing_causes()
        .map(|causes| format!("Also seen, with no incident: {causes}."));
    let lines = [
        (highlight, headline),
        (Highlight::Faint, outline.scope()),
        (Highlight::Faint, passing.unwrap_or_default()),
    ];
    lines
        .iter()
        .filter(|(_, text)| !text.is_empty())
        .map(|(highlight, text)| wrap_in(*highlight, MARGIN, text, style))
        .collect()
}

fn facts(facts: &[&Fact], style: Style) -> String {
    let fact = |fact: &&Fact| {
        subheading(&words::on(fact.title(), fact.node.as_deref()), style)
            + &wrap("  ", &fact.summary, style)
            + &steps(&fact.advice, style)
    };
    let shown: Vec<_> = facts.iter().take(MAX_FACTS).map(fact).collect();
    shown.join("\n") + &tables::more(facts.len().saturating_sub(MAX_FACTS) as u64, style)
}

fn causes(causes: &[&Finding], style: Style) -> String {
    let cause = |finding: &&Finding| {
        let times = if finding.count > 1 {
            format!(", {} times", words::number(finding.count))
        } else {
            String::new()
        };
        wrap(
            "  ",
            &(title(&finding.title, Some(&finding.id)) + &times),
            style,
        ) + &barred(&finding.sample, 2, Highlight::Faint, style)
    };
    let shown: String = causes.iter().take(MAX_CAUSES).map(cause).collect();
    let hint = causes
        .first()
        .map(|first| format!("For advice on one: `klogwatch causes {}`", first.id));
    shown
        + &tables::more(causes.len().saturating_sub(MAX_CAUSES) as u64, style)
        + &hint
            .map(|hint| wrap_in(Highlight::Faint, INDENT, &hint, style))
            .unwrap_or_default()
}

/// For the incidents that would open a ticket. Those are the ones that can be needless.
fn silences(outline: &Outline, style: Style) -> String {
    if !outline.offers_silence() {
        return String::new();
    }
    let incidents = outline
        .incidents_told()
        .into_iter()
        .chain(outline.listed.iter().copied());
    let mut silences: Vec<(&str, &str)> = Vec::new();
    for incident in incidents.filter(|incident| incident.severity == IncidentSeverity::Warning) {
        let silence = incident
            .silence
            .as_deref()
            .filter(|&it| silences.iter().all(|&(_, shown)| shown != it));
        silences.extend(silence.map(|silence| (&*incident.title, silence)));
    }
    let block = |&(title, silence): &(&str, &str)| {
        let lead =
            format!("If \"{title}\" is expected here, these lines in a cause file silence it:");
        wrap_in(Highlight::Faint, MARGIN, &lead, style) + &verbatim(silence, style)
    };
    silences
        .iter()
        .take(3)
        .map(block)
        .collect::<Vec<_>>()
        .join("\n")
}

fn skipped(outline: &Outline, style: Style) -> String {
    let groups = outline.skipped();
    let group = |(reason, files): &(&str, Vec<&str>)| match files[..] {
        [file] => wrap("  - ", &format!("{file}: {reason}"), style),
        _ => wrap(
            "  - ",
            &format!("{} and {} more: {reason}", files[0], files.len() - 1),
            style,
        ),
    };
    let omitted = groups
        .iter()
        .skip(MAX_SKIP_REASONS)
        .map(|(_, files)| files.len() as u64)
        .sum();
    groups
        .iter()
        .take(MAX_SKIP_REASONS)
        .map(group)
        .collect::<String>()
        + &tables::more(omitted, style)
}
