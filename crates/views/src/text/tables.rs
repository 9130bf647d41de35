//! The parts of the terminal report that have columns.

use super::layout::{Highlight, Style, clip, pad, widest};
use super::quote::fold;
use super::sparkline::{NOTHING, sparkline};
use crate::cascade::{Cascade, Role, label};
use crate::outline::is_same_fault;
use crate::patterns::{PatternList, origin};
use crate::problem::status;
use klogwatch_model::{IncidentSeverity, Span};
use klogwatch_report::words;
use klogwatch_report::{Incident, Timeline};

const MAX_NAME_WIDTH: usize = 34;
const MIN_CHART_WIDTH: usize = 10;
const MAX_CHART_WIDTH: usize = 48;
const MAX_FAULTS: usize = 10;
const MAX_PATTERNS: usize = 5;

pub fn cascade(
    cascade: &Cascade,
    timeline: Option<&Timeline>,
    severity: IncidentSeverity,
    style: Style,
) -> String {
    let links = &cascade.links;
    let role_width = widest(links.iter().map(|link| link.role.as_str()));
    let name_width = widest(links.iter().map(|link| link.who())).min(MAX_NAME_WIDTH);
    let label_width = widest(links.iter().map(|link| label(link.storm))).min(MAX_NAME_WIDTH);
    let offset_width = widest(links.iter().map(|link| words::offset(link.offset)));
    let count_width = widest(links.iter().map(|link| words::number(link.count)));

    // Where one row has no room for the chart, each link takes two.
    let names_width = 2 + role_width + 1 + name_width + 2 + label_width;
    let figures_width = 1 + offset_width + 2 + count_width;
    let stacked = names_width + figures_width + MIN_CHART_WIDTH > style.columns();
    let indent = if stacked { 2 + role_width } else { names_width };
    let chart_width = style
        .columns()
        .saturating_sub(indent + figures_width)
        .min(MAX_CHART_WIDTH);

    let mut table = String::new();
    if let Some(axis) = timeline.and_then(|timeline| axis(timeline, chart_width)) {
        table += &format!(
            "{}{}\n",
            " ".repeat(indent + offset_width + 2),
            style.paint(Highlight::Faint, &axis)
        );
    }
    for link in links {
        let (highlight, bars) = match link.role {
            Role::Root => (Highlight::Bold, Highlight::Severity(severity)),
            _ => (Highlight::Plain, Highlight::Plain),
        };
        let names = if stacked {
            let names = format!("{} in {}", label(link.storm), link.who());
            format!(
                "{}\n{}",
                style.paint(highlight, &clip(&names, style.columns() - indent - 1)),
                " ".repeat(indent)
            )
        } else {
            let names = [
                pad(&link.who(), name_width),
                pad(label(link.storm), label_width),
            ];
            style.paint(highlight, &names.join("  "))
        };
        let offset = if link.role == Role::Root {
            String::new()
        } else {
            words::offset(link.offset)
        };
        table += &format!(
            "  {} {names} {} {} {:>count_width$}\n",
            style.paint(bars, &pad(link.role.as_str(), role_width)),
            style.paint(Highlight::Faint, &format!("{offset:>offset_width$}")),
            chart(&link.history, chart_width, bars, style),
            words::number(link.count),
        );
    }
    if cascade.omitted > 0 {
        table += &format!(
            "  {}\n",
            style.paint(Highlight::Faint, &format!("and {} more", cascade.omitted))
        );
    }
    table
}

/// The times at the two ends of a chart, if they fit.
fn axis(timeline: &Timeline, width: usize) -> Option<String> {
    const YEAR: i64 = 365 * 86_400;
    let length = Span::seconds(timeline.step_seconds as i64) * timeline.steps as i64;
    let format = match length.whole_seconds() {
        ..600 if width > 20 => "%H:%M:%S",
        ..120 => return None,
        120..86_400 => "%H:%M",
        86_400..YEAR => "%b %-d",
        _ => "%b %Y",
    };
    let [from, to] =
        [timeline.start, timeline.start + length].map(|time| words::formatted(time, format));
    let gap = width
        .checked_sub(from.len() + to.len())
        .filter(|&gap| gap > 0)?;
    Some(format!("{from}{}{to}", " ".repeat(gap)))
}

fn chart(history: &[u32], width: usize, highlight: Highlight, style: Style) -> String {
    let cells: Vec<char> = sparkline(history, width).chars().collect();
    let paint = |run: &[char]| {
        style.paint(
            if run.contains(&NOTHING) {
                Highlight::Faint
            } else {
                highlight
            },
            &run.iter().collect::<String>(),
        )
    };
    cells
        .chunk_by(|&left, &right| (left == NOTHING) == (right == NOTHING))
        .map(paint)
        .collect()
}

/// Two or three rows for each fault, however often it came back.
pub fn incidents(incidents: &[&Incident], style: Style) -> String {
    let mut faults: Vec<(&Incident, u64)> = Vec::new();
    for incident in incidents {
        match faults
            .iter_mut()
            .find(|(first, _)| is_same_fault(first, incident))
        {
            Some((_, times)) => *times += 1,
            None => faults.push((incident, 1)),
        }
    }
    let severity_width = widest(incidents.iter().map(|incident| incident.severity.as_str()));
    let room = style.columns() - severity_width - 4;
    let mut table = String::new();
    for &(incident, times) in faults.iter().take(MAX_FAULTS) {
        let again = if times > 1 {
            format!(", and {} more like it", times - 1)
        } else {
            String::new()
        };
        let facts = format!(
            "{}, {}: {}{}, {} for {}{again}",
            status(incident).as_str(),
            incident.confidence.as_str(),
            incident
                .cause
                .as_ref()
                .map(|cause| format!("{cause} in "))
                .unwrap_or_default(),
            words::on(&incident.component, incident.node.as_deref()),
            words::formatted(incident.started_at, "%b %-d %H:%M"),
            words::duration(incident.last_seen - incident.started_at),
        );
        let severity = pad(incident.severity.as_str(), severity_width);
        let severity = style.paint(Highlight::Severity(incident.severity), &severity);
        table += &format!("  {severity}  {}\n", clip(&incident.summary, room));
        table += &particulars(&facts, severity_width, style);
        if incident.chain.len() > 1 {
            let chain = words::chain(&incident.chain, incident.node.as_deref());
            table += &particulars(&chain, severity_width, style);
        }
    }
    let omitted = faults
        .iter()
        .skip(MAX_FAULTS)
        .map(|&(_, times)| times)
        .sum();
    table + &more(omitted, style)
}

pub fn patterns(list: &PatternList, style: Style) -> String {
    let patterns = &list.rows;
    let shown = &patterns[..patterns.len().min(MAX_PATTERNS)];
    let count_width = widest(shown.iter().map(|(figure, _)| figure));
    let room = style.columns().saturating_sub(count_width + 4);
    let mut table = String::new();
    for (figure, pattern) in shown {
        let template = clip(&pattern.template, room);
        table += &format!("  {figure:>count_width$}  {template}\n");
        table += &particulars(&origin(pattern), count_width, style);
    }
    table + &more((patterns.len() - shown.len()) as u64, style)
}

/// The faint rows below an entry whose first column is `indent` wide.
fn particulars(text: &str, indent: usize, style: Style) -> String {
    let room = style.columns().saturating_sub(indent + 4).max(1);
    let row = |row: &String| {
        format!(
            "  {:indent$}  {}\n",
            "",
            style.paint(Highlight::Faint, &clip(row, room))
        )
    };
    fold(text, room, 2).iter().map(row).collect()
}

pub fn more(omitted: u64, style: Style) -> String {
    if omitted == 0 {
        return String::new();
    }
    let note = format!("and {} more in --format json", words::number(omitted));
    format!("  {}\n", style.paint(Highlight::Faint, &note))
}
