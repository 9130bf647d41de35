//! The milestones in a terminal: a row for each entry, and a column of marks for each node.

use super::layout::{Highlight, Style, clip, pad, widest, wrap_in};
use super::quote::fold;
use crate::milestones::{Entry, Kind, MilestoneList};
use klogwatch_model::IncidentSeverity;
use klogwatch_report::MilestoneKind;
use klogwatch_report::words;

const MAX_LANES: usize = 7;
const MAX_NODE_WIDTH: usize = 24;
/// A phrase needs this much. Without it the nodes' names are cut, and then the lanes go.
const MIN_PHRASE_WIDTH: usize = 24;

pub fn milestones(milestones: &MilestoneList, style: Style) -> String {
    let has_lanes = milestones.lanes.len() > 1;
    let lanes = if milestones.lanes.len() <= MAX_LANES && style.columns() >= 60 {
        milestones.lanes.len()
    } else {
        1
    };
    let lead = 12 + 2 * lanes;
    let names = if has_lanes {
        widest(milestones.lanes.iter().flatten()).min(MAX_NODE_WIDTH) + 2
    } else {
        0
    };
    let names = names.min(
        style
            .columns()
            .saturating_sub(lead + MIN_PHRASE_WIDTH)
            .max(6),
    );
    let room = style.columns() - lead - names;
    let rails = |entry: Option<&Entry>| -> String {
        let rail = |lane| match entry
            .filter(|entry| lanes == 1 || milestones.lane(entry) == lane)
            .map(mark)
        {
            Some((mark, highlight)) => style.paint(highlight, mark) + " ",
            None => style.paint(Highlight::Faint, "│") + " ",
        };
        (0..lanes).map(rail).collect()
    };

    let mut table = String::new();
    for (date, entry) in milestones.timed() {
        table.extend(date.map(|date| {
            format!(
                "  {}\n",
                style.paint(Highlight::Faint, &format!("{date}, UTC"))
            )
        }));
        let node = if has_lanes {
            pad(&clip(entry.node.unwrap_or(""), names - 2), names)
        } else {
            String::new()
        };
        let highlight = if entry.kind == Kind::Change {
            Highlight::Change
        } else {
            Highlight::Plain
        };
        let below = format!("{:12}{}{:names$}", "", rails(None), "");
        let mut lead = format!(
            "  {}  {}{node}",
            words::clock(entry.time),
            rails(Some(entry))
        );
        for row in fold(&entry.phrase(), room, 3) {
            table += &format!(
                "{}{}\n",
                std::mem::replace(&mut lead, below.clone()),
                style.paint(highlight, &row)
            );
        }
        table.extend(entry.message.map(|it| {
            format!(
                "{below}{}\n",
                style.paint(Highlight::Faint, &clip(it, room))
            )
        }));
    }
    let omission = milestones
        .omission()
        .map(|omitted| format!("and {omitted} in --format json"));
    table.extend(
        omission
            .map(|omission| wrap_in(Highlight::Faint, (Highlight::Plain, "  "), &omission, style)),
    );
    table
}

fn mark(entry: &Entry) -> (&'static str, Highlight) {
    match entry.kind {
        Kind::Change => ("~", Highlight::Change),
        Kind::Milestone(MilestoneKind::Start) => ("+", Highlight::Good),
        Kind::Milestone(MilestoneKind::Stop) => ("-", Highlight::Bold),
        Kind::Milestone(MilestoneKind::Exit) => {
            ("x", Highlight::Severity(IncidentSeverity::Critical))
        }
        Kind::Milestone(MilestoneKind::FirstError) => {
            ("!", Highlight::Severity(IncidentSeverity::Warning))
        }
    }
}
