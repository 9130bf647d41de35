//! A problem in a terminal: what is broken, the decisive line, what changed and what to do, all
//! within the first screen.

use unicode_width::UnicodeWidthStr;

use super::chain::chain;
use super::layout::{Highlight, Style, steps, wrap, wrap_in};
use super::path::shortened;
use super::quote::fold;
use crate::evidence::{Quoted, Repeats, numbered, passages, place};
use crate::problem::Problem;
use klogwatch_model::IncidentSeverity;
use klogwatch_report::printable_lines;
use klogwatch_report::words;
use klogwatch_report::{Evidence, Role};

const SCREEN_ROWS: usize = 24;
const MIN_DECISIVE_ROWS: usize = 4;
const MAX_CHANGES: usize = 3;
const MAX_FACTS: usize = 2;
const INDENT: (Highlight, &str) = (Highlight::Plain, "  ");

/// `when` says how sure it is, and since when it goes on.
pub fn problem(
    problem: &Problem,
    severity: Option<IncidentSeverity>,
    when: &str,
    style: Style,
) -> String {
    let (badge, colour) = problem.badge(severity);
    let highlight = colour.map_or(Highlight::Bold, Highlight::Severity);
    let (head, quotes) = (
        head(problem, (highlight, &badge), when, style),
        problem.quotes(Repeats::Alike),
    );
    let advice = |count: usize| match &problem.advice[..count.min(problem.advice.len())] {
        [] => String::new(),
        advice => format!(
            "\n{}{}",
            subheading("What to do", style),
            steps(advice, style)
        ),
    };
    // What is between the decisive line and the advice gives way before the decisive line does.
    let between = |rows: usize| {
        let lesser = quotes
            .iter()
            .skip(1)
            .map(|it| quote(it, quotes.first(), rows, Highlight::Faint, style));
        lesser.collect::<String>()
            + &facts(problem, rows + 1, style)
            + &changes(problem, rows + 1, style)
    };
    let decisive = |rows| {
        quotes
            .first()
            .map(|it| format!("\n{}", quote(it, None, rows, highlight, style)))
    };
    let fits = |chain: &str, rows, between: &str| {
        let decisive = decisive(rows).unwrap_or_default();
        let screen = [&*head, chain, &decisive, between, &advice(1)].concat();
        height(&screen, style) <= SCREEN_ROWS
    };
    // On a full screen the chain is the first to give way, and then follows the advice.
    let chain = chain(problem, style);
    let (above, below) = if chain.is_empty() || fits(&chain, MIN_DECISIVE_ROWS, &between(1)) {
        (chain, String::new())
    } else {
        (String::new(), format!("\n{chain}"))
    };
    let roomy = [3, 2]
        .map(between)
        .into_iter()
        .find(|between| fits(&above, SCREEN_ROWS, between));
    let between = roomy.unwrap_or_else(|| between(1));
    let rows = (MIN_DECISIVE_ROWS..=SCREEN_ROWS)
        .rev()
        .find(|&rows| fits(&above, rows, &between));
    let decisive = decisive(rows.unwrap_or(MIN_DECISIVE_ROWS)).unwrap_or_default();
    let (advice, fix) = (advice(usize::MAX), fix(problem, style));
    [head, above, decisive, between, advice, below, fix].concat()
}

/// The rows that `text` takes in a terminal, which breaks those that are too long.
fn height(text: &str, style: Style) -> usize {
    let uncoloured = |row: &str| -> usize {
        let mut parts = row.split('\x1b');
        let first = parts.next().unwrap_or_default().width();
        first
            + parts
                .map(|part| part.split_once('m').map_or(0, |(_, text)| text.width()))
                .sum::<usize>()
    };
    text.lines()
        .map(|row| uncoloured(row).div_ceil(style.columns()).max(1))
        .sum()
}

fn head(
    problem: &Problem,
    (highlight, badge): (Highlight, &str),
    when: &str,
    style: Style,
) -> String {
    let badge = format!("{}  ", badge.to_uppercase());
    let place = problem
        .place()
        .map(|place| format!(" {place}"))
        .unwrap_or_default();
    let title = title(problem.title, problem.cause) + &place;
    wrap_in(Highlight::Bold, (highlight, &badge), &title, style)
        + &indented(problem.summary, 4, Highlight::Plain, style)
        + &wrap_in(Highlight::Faint, INDENT, when, style)
}

pub fn title(title: &str, cause: Option<&str>) -> String {
    cause.map_or_else(|| title.into(), |cause| format!("{title} [{cause}]"))
}

fn quote(
    quoted: &Quoted,
    earlier: Option<&Quoted>,
    rows: usize,
    highlight: Highlight,
    style: Style,
) -> String {
    let source = quoted.source(earlier, short_place).join(", ");
    let label = if source.is_empty() {
        quoted.heading.into()
    } else {
        format!("{} ({source})", quoted.heading)
    };
    let row = |row: &String| match row
        .strip_prefix(quoted.heading)
        .filter(|_| earlier.is_none())
    {
        Some(rest) => {
            format!(
                "  {}{}\n",
                style.paint(Highlight::Bold, quoted.heading),
                style.paint(Highlight::Faint, rest)
            )
        }
        None => format!("  {}\n", style.paint(Highlight::Faint, row)),
    };
    fold(&label, style.columns() - 2, SCREEN_ROWS)
        .iter()
        .map(row)
        .collect::<String>()
        + &barred(quoted.message, rows, highlight, style)
}

fn short_place(evidence: &Evidence) -> String {
    shortened(evidence).map_or_else(|| place(evidence), |file| numbered(&file, evidence.line))
}

/// Where the decisive line is, if the first screen had to shorten that.
pub fn whole_path(problem: &Problem, style: Style) -> String {
    let decisive = Evidence::decisive(problem.evidence).filter(|it| shortened(it).is_some());
    decisive
        .map(|it| {
            wrap_in(
                Highlight::Faint,
                (Highlight::Faint, "  File: "),
                &place(it),
                style,
            )
        })
        .unwrap_or_default()
}

/// Log text behind a bar of `highlight`.
pub fn barred(text: &str, rows: usize, highlight: Highlight, style: Style) -> String {
    let rows = fold(text, style.columns() - 4, rows);
    rows.iter()
        .map(|row| format!("  {} {row}\n", style.paint(highlight, "│")))
        .collect()
}

fn indented(text: &str, rows: usize, highlight: Highlight, style: Style) -> String {
    let rows = fold(text, style.prose_columns() - 2, rows);
    rows.iter()
        .map(|row| format!("  {}\n", style.paint(highlight, row)))
        .collect()
}

fn facts(problem: &Problem, rows: usize, style: Style) -> String {
    sentences(
        "On the node",
        problem.fact_summaries().take(MAX_FACTS).map(String::from),
        rows,
        Highlight::Plain,
        style,
    )
}

fn changes(problem: &Problem, rows: usize, style: Style) -> String {
    let most = rows.saturating_sub(1).clamp(1, MAX_CHANGES);
    let rest: Vec<_> = problem
        .changes
        .iter()
        .skip(most)
        .map(|change| &change.what)
        .collect();
    let rest = (!rest.is_empty()).then(|| format!("Also {}.", words::first_few(&rest)));
    sentences(
        "What changed",
        problem.change_sentences().take(most).chain(rest),
        rows + 1,
        Highlight::Change,
        style,
    )
}

/// Each in at most `rows`.
fn sentences(
    title: &str,
    all: impl Iterator<Item = String>,
    rows: usize,
    highlight: Highlight,
    style: Style,
) -> String {
    let shown: String = all
        .map(|sentence| indented(&sentence, rows, highlight, style))
        .collect();
    if shown.is_empty() {
        shown
    } else {
        format!("\n{}{shown}", subheading(title, style))
    }
}

fn fix(problem: &Problem, style: Style) -> String {
    let heading = subheading("Fix, to review and then apply", style);
    problem
        .fix
        .map(|fix| format!("\n{heading}\n{}", verbatim(fix, style)))
        .unwrap_or_default()
}

/// Neither indented nor wrapped: either would break it when it is pasted.
pub fn verbatim(text: &str, style: Style) -> String {
    printable_lines(text)
        .lines()
        .map(|line| style.paint(Highlight::Code, line) + "\n")
        .collect()
}

/// The lines around the evidence, which is marked as `grep` marks a match.
pub fn context(evidence: &[Evidence], style: Style) -> Vec<String> {
    let passage = |lines: Vec<&Evidence>| {
        let first = lines
            .iter()
            .find(|line| line.role != Role::Context)
            .unwrap_or(&lines[0]);
        let digits = lines
            .iter()
            .filter_map(|line| line.line)
            .max()
            .map_or(0, |last| last.to_string().len());
        let mut passage = wrap_in(
            Highlight::Faint,
            (Highlight::Bold, "  Around "),
            &short_place(first),
            style,
        );
        for line in lines {
            let (mark, highlight) = if line.role == Role::Context {
                (' ', Highlight::Faint)
            } else {
                ('>', Highlight::Bold)
            };
            let number = line
                .line
                .map(|number| number.to_string())
                .unwrap_or_default();
            let mut lead = format!(
                "{mark} {number:>digits$} {}",
                line.time.map(words::clock).unwrap_or_default()
            );
            let width = digits + 11;
            for row in fold(
                &line.message,
                style.columns().saturating_sub(width + 5).max(16),
                3,
            ) {
                let lead = format!("{:width$} │", std::mem::take(&mut lead));
                passage += &format!("  {} {row}\n", style.paint(highlight, &lead));
            }
        }
        passage
    };
    passages(evidence).into_iter().map(passage).collect()
}

pub fn subheading(title: &str, style: Style) -> String {
    wrap_in(Highlight::Bold, INDENT, title, style)
}

/// Why it has its severity.
pub fn why(problem: &Problem, style: Style) -> String {
    let incident = problem.incident.filter(|incident| !incident.why.is_empty());
    incident
        .map(|it| wrap("  ", &format!("Why {}: {}", it.severity, it.why), style))
        .unwrap_or_default()
}
