//! Draws the way from a symptom to its root: `kube-apiserver (stalled) → etcd (down)`.

use unicode_width::UnicodeWidthStr;

use super::layout::{Highlight, Style, clip};
use crate::problem::Problem;
use klogwatch_model::{IncidentSeverity, ProcessState};
use klogwatch_report::words;

const LEAD: &str = "  Chain: ";
const ARROW: &str = "→ ";

/// A row breaks only before an arrow. Nothing, if the chain is empty.
pub fn chain(problem: &Problem, style: Style) -> String {
    let room = style.prose_columns() - LEAD.len();
    let (mut drawn, mut used) = (String::new(), 0);
    for (index, link) in problem.chain.iter().enumerate() {
        let arrow = if index == 0 { "" } else { ARROW };
        let state = format!("({})", words::state(link.state));
        let around = arrow.width() + 1 + state.width();
        let name = clip(&words::link(link, problem.node), room - around);
        let width = around + name.width();
        if index == 0 {
            drawn += &style.paint(Highlight::Faint, LEAD);
        } else if used + width > room {
            drawn += &format!("\n{}", " ".repeat(LEAD.len()));
            used = 0;
        } else {
            drawn += " ";
        }
        used += width + 1;
        let highlight = match link.state {
            _ if problem.is_over() => Highlight::Plain,
            ProcessState::Down | ProcessState::Stalled => {
                Highlight::Severity(IncidentSeverity::Critical)
            }
            ProcessState::Failing => Highlight::Severity(IncidentSeverity::Warning),
            ProcessState::Well => Highlight::Good,
            ProcessState::Unknown => Highlight::Faint,
        };
        drawn += &format!("{arrow}{name} {}", style.paint(highlight, &state));
    }
    if !drawn.is_empty() {
        drawn.push('\n');
    }
    drawn
}
