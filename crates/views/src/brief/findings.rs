//! Words each finding as one paragraph.

use super::{PATH_BYTES, cut, sentence};
use crate::markdown::escape::code;
use crate::outline::Outline;
use crate::problem::Problem;
use klogwatch_report::words;

/// The problems, and a paragraph for each. One that has come and gone many times is told once.
pub fn of<'a>(outline: &Outline<'a>) -> (Vec<Problem<'a>>, Vec<String>) {
    let listed = outline.listed.iter().map(|incident| Problem::of(incident));
    let mut told: Vec<(Problem<'a>, u64)> = Vec::new();
    for problem in outline.problems.iter().cloned().chain(listed) {
        match told.iter_mut().find(|(it, _)| is_repeat(&problem, it)) {
            Some((_, repeats)) => *repeats += 1,
            None => told.push((problem, 0)),
        }
    }
    let numbered = told.iter().zip(1..);
    let paragraphs =
        numbered.map(|((problem, repeats), number)| paragraph(number, problem, *repeats));
    let paragraphs = paragraphs.collect();
    (told.into_iter().map(|(it, _)| it).collect(), paragraphs)
}

/// Faults of no known cause share a title, and little else.
fn is_repeat(problem: &Problem, of: &Problem) -> bool {
    let culprit = |it: &Problem| it.incident.and_then(|it| it.culprit.clone());
    let is_alike =
        problem.cause.is_some() && problem.cause == of.cause && problem.title == of.title;
    let component = |it: &Problem| it.incident.map(|it| it.component.clone());
    let is_same_fault = problem.node == of.node
        && component(problem) == component(of)
        && culprit(problem) == culprit(of);
    problem.is_over() && is_alike && is_same_fault
}

fn paragraph(number: usize, problem: &Problem, repeats: u64) -> String {
    let cause = problem
        .cause
        .map_or("cause not known".into(), |it| code(&cut(it, PATH_BYTES)));
    let severity = problem.severity().map(|severity| format!(", {severity}"));
    let place = problem.place().map(|place| format!(" {place}"));
    let title = format!("{}{}", problem.title, place.unwrap_or_default());
    let mut text = format!(
        "{number}. **{}** ({cause}{}). {} {}",
        sentence(&title),
        severity.unwrap_or_default(),
        problem.certainty(),
        sentence(problem.summary),
    );
    if !text.ends_with(['.', '?']) {
        text.push('.');
    }
    if !problem.chain.is_empty() {
        let chain = words::chain(problem.chain, problem.node);
        text += &format!(" Chain: {}.", sentence(&chain));
    }
    if repeats > 0 {
        text += &format!(
            " It also came and went {}.",
            words::count(repeats, "other time")
        );
    }
    text
}
