//! The report as Markdown, to paste into a post-mortem or a bug report as it is.

pub(crate) mod escape;
mod tables;

use std::sync::Arc;

use escape::{code, fence, prose, step};

use super::cascade::Storms;
use super::evidence::{Repeats, passages, place};
use super::outline::Outline;
use super::problem::Problem;
use klogwatch_model::Fact;
use klogwatch_report::printable;
use klogwatch_report::words;
use klogwatch_report::{Evidence, Finding, Report, Role};

const MAX_MILESTONES: usize = 60;
const MAX_SKIP_REASONS: usize = 20;

pub fn report(report: &Report) -> String {
    let outline = Outline::of(report);
    let storms = Storms::of(report);
    let mut blocks = Vec::new();
    if outline.problems.is_empty() {
        blocks.extend([
            format!("## {}", outline.headline().words),
            milestones(&outline),
        ]);
    }
    for (index, told) in outline.problems.iter().enumerate() {
        blocks.extend(problem(told));
        let cascade = told
            .incident
            .map(|incident| storms.cascade(incident))
            .filter(|it| it.links.len() > 1);
        blocks
            .extend(cascade.map(|cascade| section("### How it spread", tables::cascade(&cascade))));
        if index == 0 {
            blocks.push(milestones(&outline));
        }
    }
    // Under a diagnosis they would read as a part of it.
    let rank = if outline.problems.is_empty() {
        "###"
    } else {
        "##"
    };
    let other = |noun: &str| format!("{rank} {}", outline.other(noun));
    let facts: Vec<_> = outline.facts.iter().map(|it| fact(it)).collect();
    let causes: Vec<_> = outline.quoted_causes().iter().map(|it| cause(it)).collect();
    blocks.push(section(
        &other("problems in the node's files"),
        facts.join("\n\n"),
    ));
    blocks.push(section(
        &other("incidents"),
        tables::incidents(&outline.listed),
    ));
    blocks.push(section(
        &other("causes found in the logs"),
        causes.join("\n\n"),
    ));
    blocks.push(format!("{rank} What klogwatch read"));
    blocks.extend(basis(&outline));
    blocks.extend(outline.pattern_lists().iter().map(tables::patterns));
    blocks.retain(|block| !block.is_empty());
    blocks.join("\n\n") + "\n"
}

fn problem(problem: &Problem) -> Vec<String> {
    let incident = problem.incident;
    let severity = incident.map(|it| {
        format!("{}. {}", it.severity, prose(&it.why))
            .trim_end()
            .to_owned()
    });
    let status = match problem.course() {
        Some(course) => format!("{}, {course}", problem.status.as_str()),
        None => problem.status.as_str().to_owned(),
    };
    let chain =
        (!problem.chain.is_empty()).then(|| prose(&words::chain(problem.chain, problem.node)));
    let details = [
        ("Severity", severity),
        (
            "Cause",
            Some(problem.cause.map_or("not known".into(), code)),
        ),
        ("Confidence", Some(problem.confidence.as_str().into())),
        ("Status", Some(status)),
        ("Chain", chain),
        ("Where", problem.place().map(|place| prose(&place))),
    ];
    let details = details
        .into_iter()
        .filter_map(|(name, value)| Some(format!("**{name}:** {}", value?)));
    let mut blocks = vec![
        format!("## {}", prose(problem.title)),
        prose(problem.summary),
        bullets(details),
    ];

    let quotes = problem.quotes(Repeats::Alike);
    for (index, quote) in quotes.iter().enumerate() {
        let source = prose(
            &quote
                .source(quotes.first().filter(|_| index > 0), place)
                .join(", "),
        );
        let source = if source.is_empty() {
            source
        } else {
            format!(" ({source})")
        };
        blocks.extend([
            format!("**{}**{source}", quote.heading),
            fence("text", quote.message),
        ]);
    }
    blocks.push(section(
        "### On the node",
        bullets(problem.fact_summaries().map(prose)),
    ));
    blocks.push(section(
        "### What changed",
        bullets(problem.change_sentences().map(|it| prose(&it))),
    ));
    blocks.push(section("### What to do", steps(problem.advice)));
    blocks.extend(
        problem
            .fix
            .map(|fix| section("The fix, to review and then apply:", fence("yaml", fix))),
    );
    let passages: Vec<_> = passages(problem.evidence)
        .iter()
        .map(|lines| passage(lines))
        .collect();
    blocks.push(section("### The lines around", passages.join("\n\n")));
    blocks
}

fn passage(lines: &[&Evidence]) -> String {
    let row = |line: &&Evidence| {
        let mark = if line.role == Role::Context { ' ' } else { '>' };
        let parts = [
            line.line.map(|number| number.to_string()),
            line.time.map(words::clock),
        ];
        let lead: String = parts.into_iter().flatten().map(|part| part + " ").collect();
        format!("{mark} {lead}{}\n", printable(&line.message))
    };
    let first = lines
        .iter()
        .find(|line| line.role != Role::Context)
        .unwrap_or(&lines[0]);
    format!(
        "{}\n\n{}",
        code(&place(first)),
        fence("text", &lines.iter().map(row).collect::<String>())
    )
}

fn milestones(outline: &Outline) -> String {
    let milestones = outline.milestones(MAX_MILESTONES);
    section(
        "### What happened",
        milestones
            .map(|milestones| tables::milestones(&milestones))
            .unwrap_or_default(),
    )
}

fn fact(fact: &Fact) -> String {
    let title = prose(&words::on(fact.title(), fact.node.as_deref()));
    format!(
        "**{title}.** {}\n\n{}",
        prose(&fact.summary),
        steps(&fact.advice)
    )
    .trim_end()
    .into()
}

fn cause(finding: &Finding) -> String {
    let (title, id, events) = (
        prose(&finding.title),
        code(&finding.id),
        words::count(finding.count, "event"),
    );
    format!(
        "**{title}** ({id}, {events})\n\n{}",
        fence("text", &finding.sample)
    )
}

fn basis(outline: &Outline) -> Vec<String> {
    let groups = outline.skipped();
    let group = |(reason, files): &(&str, Vec<&str>)| {
        let files: Vec<_> = files.iter().map(|file| code(file)).collect();
        format!("{}: {}", words::first_few(&files), prose(reason))
    };
    let omitted = groups
        .iter()
        .skip(MAX_SKIP_REASONS)
        .map(|(_, files)| files.len())
        .sum();
    let skipped = bullets(groups.iter().take(MAX_SKIP_REASONS).map(group)) + &tables::more(omitted);
    let passing = outline
        .passing_causes()
        .map(|causes| format!("Also seen, with no incident: {}.", prose(&causes)));
    vec![
        prose(&outline.scope()),
        passing.unwrap_or_default(),
        section("**Not read**", skipped),
        section(
            "**Checked**",
            bullets(outline.report.checked.iter().map(|it| prose(it))),
        ),
    ]
}

fn steps(advice: &[Arc<str>]) -> String {
    advice
        .iter()
        .zip(1..)
        .map(|(text, n)| format!("{n}. {}", step(text)))
        .collect::<Vec<_>>()
        .join("\n")
}

fn bullets(items: impl Iterator<Item = String>) -> String {
    items
        .map(|item| format!("- {item}"))
        .collect::<Vec<_>>()
        .join("\n")
}

/// Nothing, if `body` is empty.
fn section(heading: &str, body: String) -> String {
    if body.is_empty() {
        body
    } else {
        format!("{heading}\n\n{body}")
    }
}
