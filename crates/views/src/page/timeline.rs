//! The chart of errors, warnings and storms: a lane for each component of each node, on one axis.

use std::cmp::Reverse;
use std::collections::HashMap;

use super::chart::bars;
use crate::cascade::{Role, Storms, label};
use klogwatch_model::{IncidentSeverity, Span, Time};
use klogwatch_report::words;
use klogwatch_report::{ComponentHistory, Report, Storm, Timeline};

const MAX_LANES: usize = 15;
const MAX_TRACKS: usize = 4;
const MAX_MARKS: usize = 40;
const MAX_TICKS: i64 = 6;
/// With fewer, as just after a start, each bar would be a slab.
const MIN_STEPS: usize = 48;
/// In percent of the axis. A storm of minutes must show on an axis of days.
const LEAST_MARK_WIDTH: f64 = 0.4;

pub struct TimelineChart {
    pub steps: usize,
    pub step: String,
    pub ticks: Vec<Tick>,
    pub lanes: Vec<Lane>,
    pub omitted: usize,
    /// Those that would have an empty lane. Empty if there is none.
    pub quiet: String,
}

pub struct Tick {
    pub x: String,
    pub label: String,
}

pub struct Lane {
    pub component: String,
    pub totals: String,
    /// Errors and warnings together, drawn behind the errors.
    pub all: String,
    pub errors: String,
    /// The step, and its tooltip.
    pub notes: Vec<(usize, String)>,
    pub tracks: Vec<Track>,
}

/// The storms of one cause in a lane.
pub struct Track {
    pub label: String,
    pub is_root: bool,
    pub marks: Vec<Mark>,
}

pub struct Mark {
    pub x: String,
    pub width: String,
    /// The level of the incident whose root this is.
    pub severity: Option<IncidentSeverity>,
    pub note: String,
}

/// The storms that belong to an incident and reach into the chart, oldest first, each with its
/// incident's level if it is the root.
type Marked<'a> = Vec<(&'a Storm, Option<IncidentSeverity>)>;

/// A node and a component.
type Process<'a> = (Option<&'a str>, &'a str);

impl TimelineChart {
    pub fn of(report: &Report) -> Option<Self> {
        let timeline = report.timeline.as_ref()?;
        let axis = Axis::of(timeline);
        let storms = Storms::of(report);
        let has_nodes = report.nodes.len() > 1;
        let mut marked: HashMap<Process, Marked> = HashMap::new();
        let mut ranks: HashMap<Process, (IncidentSeverity, Reverse<Time>)> = HashMap::new();
        for incident in &report.incidents {
            for storm in storms
                .within(incident)
                .filter(|storm| storm.last_seen >= axis.start)
            {
                let severity =
                    (Role::of(storm, incident) == Role::Root).then_some(incident.severity);
                let process = (
                    storm.node.as_deref().filter(|_| has_nodes),
                    &*storm.component,
                );
                marked.entry(process).or_default().push((storm, severity));
                let rank = (incident.severity, Reverse(storm.started_at));
                ranks
                    .entry(process)
                    .and_modify(|best| *best = rank.max(*best))
                    .or_insert(rank);
            }
        }
        // The gravest incident's components come first, in the order in which it reached them.
        let processes = timeline.components.iter().map(|it| {
            (
                (it.node.as_deref().filter(|_| has_nodes), &*it.component),
                it,
            )
        });
        let (mut components, quiet): (Vec<_>, Vec<_>) =
            processes.partition(|(process, history)| {
                marked.contains_key(process) || sum(&history.errors) + sum(&history.warnings) > 0
            });
        let quiet = quiet
            .iter()
            .map(|&((node, component), _)| words::on(component, node));
        components
            .sort_by_key(|(process, history)| Reverse((ranks.get(process), sum(&history.errors))));
        let lane = |&(process, history): &_| {
            Lane::of(
                process,
                history,
                marked.remove(&process).unwrap_or_default(),
                &axis,
            )
        };
        let lanes: Vec<_> = components.iter().take(MAX_LANES).map(lane).collect();
        (!lanes.is_empty()).then(|| Self {
            steps: axis.steps,
            step: words::duration(axis.step),
            ticks: axis.ticks(),
            omitted: components.len() - lanes.len(),
            quiet: words::first_few(&quiet.collect::<Vec<_>>()),
            lanes,
        })
    }
}

impl Lane {
    fn of(
        (node, component): Process,
        history: &ComponentHistory,
        storms: Marked,
        axis: &Axis,
    ) -> Self {
        let steps = history.errors.iter().zip(&history.warnings);
        let steps = steps.map(|(&errors, &warnings)| (u64::from(errors), u64::from(warnings)));
        let all = steps.clone().map(|(errors, warnings)| errors + warnings);
        let peak = all.clone().max().unwrap_or(0);
        let note = |(step, (errors, warnings))| {
            let time = words::moment_near(axis.start + axis.step * step as i64, axis.end());
            (step, format!("{time}: {}", totals(errors, warnings)))
        };
        Self {
            component: words::on(component, node),
            totals: totals(sum(&history.errors), sum(&history.warnings)),
            all: bars(all, peak),
            errors: bars(steps.clone().map(|(errors, _)| errors), peak),
            notes: steps
                .enumerate()
                .filter(|&(_, counts)| counts != (0, 0))
                .map(note)
                .collect(),
            tracks: tracks(storms, axis),
        }
    }
}

fn tracks(mut storms: Marked, axis: &Axis) -> Vec<Track> {
    storms.sort_by_key(|&(storm, severity)| {
        (storm.cause.is_none(), Reverse(severity), storm.started_at)
    });
    let mut tracks: Vec<Track> = Vec::new();
    for (storm, severity) in storms {
        let mut name = label(storm);
        if tracks.len() >= MAX_TRACKS && tracks.iter().all(|track| track.label != name) {
            name = "other storms";
        }
        let mark = axis.mark(storm, severity);
        match tracks.iter_mut().find(|track| track.label == name) {
            Some(track) if track.marks.len() < MAX_MARKS => track.marks.push(mark),
            Some(_) => {}
            None => tracks.push(Track {
                label: name.into(),
                is_root: severity.is_some(),
                marks: vec![mark],
            }),
        }
    }
    tracks
}

fn totals(errors: u64, warnings: u64) -> String {
    format!(
        "{}, {}",
        words::count(errors, "error"),
        words::count(warnings, "warning")
    )
}

fn sum(history: &[u32]) -> u64 {
    history.iter().map(|&events| u64::from(events)).sum()
}

struct Axis {
    start: Time,
    step: Span,
    steps: usize,
}

impl Axis {
    fn of(timeline: &Timeline) -> Self {
        let step = Span::seconds(timeline.step_seconds.max(1) as i64);
        Self {
            start: timeline.start,
            step,
            steps: timeline.steps.max(MIN_STEPS),
        }
    }

    fn length(&self) -> Span {
        self.step * self.steps as i64
    }

    fn end(&self) -> Time {
        self.start + self.length()
    }

    fn percent(&self, time: Time) -> f64 {
        (100.0 * (time - self.start).micros() as f64 / self.length().micros() as f64)
            .clamp(0.0, 100.0)
    }

    fn mark(&self, storm: &Storm, severity: Option<IncidentSeverity>) -> Mark {
        let x = self.percent(storm.started_at).min(100.0 - LEAST_MARK_WIDTH);
        let width = (self.percent(storm.last_seen) - x).max(LEAST_MARK_WIDTH);
        let (period, events) = (
            words::period(storm.started_at, storm.last_seen),
            words::count(storm.count, "event"),
        );
        let note = format!("{}\n{period}, {events}", storm.summary);
        Mark {
            x: format!("{x:.2}%"),
            width: format!("{width:.2}%"),
            severity,
            note,
        }
    }

    /// At round times, and clear of both ends so that no label is cut.
    fn ticks(&self) -> Vec<Tick> {
        const DAY: i64 = 86_400;
        const ROUND: [i64; 13] = [
            10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 10_800, 21_600, 43_200,
        ];
        let least = self.length().whole_seconds() / MAX_TICKS;
        let gap = ROUND
            .into_iter()
            .find(|&gap| gap >= least)
            .unwrap_or((least / DAY + 1) * DAY);
        let tick = |time: Time| {
            let format = match gap {
                ..60 => "%H:%M:%S",
                _ if gap > 60 * DAY => "%b %Y",
                _ if time.seconds() % DAY == 0 => "%b %-d",
                _ => "%H:%M",
            };
            Tick {
                x: format!("{:.2}%", self.percent(time)),
                label: words::formatted(time, format),
            }
        };
        let times = (0..=MAX_TICKS)
            .map(|index| Time::from_seconds((self.start.seconds() / gap + index + 1) * gap));
        times
            .filter(|&time| (4.0..96.0).contains(&self.percent(time)))
            .map(tick)
            .collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn labels(step_seconds: i64) -> Vec<String> {
        let start = "2026-03-07T09:15:07Z".parse().unwrap();
        let axis = Axis {
            start,
            step: Span::seconds(step_seconds),
            steps: 100,
        };
        axis.ticks().into_iter().map(|tick| tick.label).collect()
    }

    #[test]
    fn ticks_fall_on_round_times() {
        assert_eq!(labels(1), ["09:15:30", "09:16:00", "09:16:30"]);
        assert_eq!(labels(15), ["09:20", "09:25", "09:30", "09:35"]);
        assert_eq!(labels(3600), ["Mar 8", "Mar 9", "Mar 10", "Mar 11"]);
    }
}
