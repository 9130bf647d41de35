//! Quotes log lines as they were logged, each with its writer, its time and its place.

use super::budget::Quote;
use super::places::LineLocation;
use super::{SENTENCE_BYTES, cut};
use crate::evidence::Repeats;
use crate::patterns::Nodes;
use crate::problem::Problem;
use klogwatch_model::{Severity, Time};
use klogwatch_report::{Evidence, Pattern, words};

const DECISIVE_BYTES: usize = 1_000;
const LINE_BYTES: usize = 480;

/// The lines that are quoted so far. One that differs from them only in its numbers is not quoted.
#[derive(Default)]
pub struct Quoted<'a>(Vec<&'a Evidence>);

impl<'a> Quoted<'a> {
    /// The first finding's lines, then the decisive line of each other one, and then the rest.
    pub fn evidence(&mut self, problems: &[Problem<'a>]) -> Vec<Quote<'a>> {
        let mut lines = Vec::new();
        for (problem, number) in problems.iter().zip(1..) {
            for (rank, quoted) in problem.quotes(Repeats::Alike).iter().enumerate() {
                let heading = format!("Finding {number}, {}: ", quoted.heading.to_lowercase());
                let is_lesser = number > 1 && rank > 0;
                lines.extend(quoted.evidence.map(|(_, line)| (is_lesser, heading, line)));
            }
        }
        lines.sort_by_key(|&(is_lesser, ..)| is_lesser);
        let lines = lines.into_iter();
        lines
            .filter_map(|(_, heading, line)| self.add(&heading, line))
            .collect()
    }

    pub fn last_words(&mut self, lines: &'a [Evidence]) -> Vec<Quote<'a>> {
        lines.iter().filter_map(|line| self.add("", line)).collect()
    }

    pub fn has(&self, pattern: &Pattern) -> bool {
        self.0
            .iter()
            .any(|line| words::alike(&line.text, &pattern.sample))
    }

    fn add(&mut self, heading: &str, line: &'a Evidence) -> Option<Quote<'a>> {
        if self
            .0
            .iter()
            .any(|it| words::alike(&it.message, &line.message))
        {
            return None;
        }
        let room = if self.0.is_empty() {
            DECISIVE_BYTES
        } else {
            LINE_BYTES
        };
        self.0.push(line);
        let writer = words::on(&line.component, line.node.as_deref());
        let parts = [Some(&*writer), line.source.as_deref()];
        Some(Quote {
            label: format!("{heading}{}{}", joined(&parts), when(", at", line.time)),
            place: LineLocation {
                file: &line.file,
                line: line.line,
            },
            text: cut(&line.text, room),
        })
    }
}

pub fn sample<'a>(pattern: &'a Pattern, nodes: &Nodes) -> Quote<'a> {
    let writer = nodes.writer(pattern);
    let severity = (pattern.severity != Severity::Unknown).then(|| pattern.severity.as_str());
    let origin = joined(&[Some(&*writer), severity, pattern.source.as_deref()]);
    let how_often = match pattern.count {
        1 => format!("once{}", when(" at", pattern.last_seen)),
        count => {
            let until = when(" until", pattern.last_seen);
            format!("{}{until}, first", words::count(count, "time"))
        }
    };
    Quote {
        label: format!("{origin}, {how_often}"),
        place: LineLocation {
            file: &pattern.file,
            line: pattern.line,
        },
        text: cut(&pattern.sample, LINE_BYTES),
    }
}

fn joined(parts: &[Option<&str>]) -> String {
    let known: Vec<_> = parts.iter().copied().flatten().collect();
    cut(&known.join(", "), SENTENCE_BYTES)
}

fn when(preposition: &str, time: Option<Time>) -> String {
    let phrase = |time| format!("{preposition} {}", words::formatted(time, "%m-%d %H:%M:%S"));
    time.map(phrase).unwrap_or_default()
}
