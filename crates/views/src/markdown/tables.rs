//! The parts of the Markdown report that have columns.

use super::escape::{cell, code_cell, fence};
use crate::cascade::{Cascade, Role, label};
use crate::milestones::MilestoneList;
use crate::patterns::{PatternList, origin};
use crate::problem::status;
use crate::text::clip;
use klogwatch_report::{Incident, Pattern};
use klogwatch_report::{printable, words};

const MAX_LISTED: usize = 20;
const MAX_PATTERNS: usize = 10;
/// With more nodes than this, a column for each would be too narrow to read.
const MAX_LANES: usize = 3;
const MAX_CELL_WIDTH: usize = 200;
const MAX_TEMPLATE_WIDTH: usize = 400;

fn table<T: AsRef<str>>(header: &[T], rows: impl Iterator<Item = Vec<String>>) -> String {
    let header: Vec<_> = header.iter().map(AsRef::as_ref).collect();
    let rows: String = rows
        .map(|cells| format!("\n| {} |", cells.join(" | ")))
        .collect();
    if rows.is_empty() {
        rows
    } else {
        format!(
            "| {} |\n|{}{rows}",
            header.join(" | "),
            "---|".repeat(header.len())
        )
    }
}

pub fn cascade(cascade: &Cascade) -> String {
    let rows = cascade.links.iter().map(|link| {
        let began = words::clock(link.storm.started_at);
        let (role, began) = match link.role {
            Role::Root => ("**root**", began),
            role => (
                role.as_str(),
                format!("{began} ({})", words::offset(link.offset)),
            ),
        };
        vec![
            role.into(),
            cell(&link.who()),
            cell(label(link.storm)),
            began,
            words::number(link.count),
        ]
    });
    table(
        &["Role", "Component", "Cause", "Began (UTC)", "Events"],
        rows,
    ) + &more(cascade.omitted as usize)
}

pub fn milestones(milestones: &MilestoneList) -> String {
    let lanes = milestones.lanes.len();
    let name = |node: Option<&str>| node.map_or("Node not known".into(), cell);
    let mut header = vec!["Time (UTC)".to_owned()];
    match lanes {
        ..=1 => header.push("What happened".into()),
        2..=MAX_LANES => header.extend(milestones.lanes.iter().map(|&node| name(node))),
        _ => header.extend(["Node".into(), "What happened".into()]),
    }
    let rows = milestones.timed().map(|(date, entry)| {
        let time = if date.is_some() {
            words::moment(entry.time)
        } else {
            words::clock(entry.time)
        };
        let message = entry.message.filter(|it| !it.trim().is_empty());
        let message = message.map(|it| format!(": {}", code_cell(&clip(it, MAX_CELL_WIDTH))));
        let what = cell(&clip(&entry.phrase(), MAX_TEMPLATE_WIDTH)) + &message.unwrap_or_default();
        if lanes > MAX_LANES {
            return vec![time, name(entry.node), what];
        }
        let mut row = vec![String::new(); 1 + lanes];
        (row[0], row[1 + milestones.lane(entry)]) = (time, what);
        row
    });
    table(&header, rows)
        + &milestones
            .omission()
            .map(|omitted| format!("\n\nLeft out: {omitted}."))
            .unwrap_or_default()
}

pub fn incidents(incidents: &[&Incident]) -> String {
    let rows = incidents.iter().take(MAX_LISTED).map(|incident| {
        let who = match incident.chain[..] {
            [] => words::on(&incident.component, incident.node.as_deref()),
            _ => words::chain(&incident.chain, None),
        };
        vec![
            incident.severity.to_string(),
            format!(
                "{}, {}",
                status(incident).as_str(),
                incident.confidence.as_str()
            ),
            words::moment(incident.started_at),
            words::duration(incident.last_seen - incident.started_at),
            cell(&who),
            cell(&clip(&incident.summary, MAX_TEMPLATE_WIDTH)),
        ]
    });
    table(
        &[
            "Severity",
            "Status",
            "Began (UTC)",
            "Lasted",
            "Where",
            "Summary",
        ],
        rows,
    ) + &more(incidents.len().saturating_sub(MAX_LISTED))
}

pub fn patterns(list: &PatternList) -> String {
    if list.rows.is_empty() {
        return format!("{}.", list.title);
    }
    let row = |(figure, pattern): &(String, &Pattern)| {
        let template = clip(&pattern.template, MAX_TEMPLATE_WIDTH);
        format!(
            "{figure:>9}  {}\n{:9}  {template}\n",
            printable(&origin(pattern)),
            ""
        )
    };
    let rows: String = list.rows.iter().take(MAX_PATTERNS).map(row).collect();
    let more = more(list.rows.len().saturating_sub(MAX_PATTERNS));
    format!("**{}**\n\n{}{more}", list.title, fence("text", &rows))
}

pub fn more(omitted: usize) -> String {
    if omitted == 0 {
        String::new()
    } else {
        format!("\n\nAnd {} more.", words::number(omitted as u64))
    }
}
