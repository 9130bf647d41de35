//! The engine's part of state format 1, and its way into today's.
//!
//! It knew components and not processes, so each becomes the process of that name on the daemon's
//! own node. Their keys are the same, and so are those of their windows.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

use serde::Deserialize;

use crate::detect::failure::Exit;
use crate::detect::run::Phase;
use crate::detect::storm::Bucket;
use crate::detect::surge::Rate;
use crate::detect::window::PastStorm;
use crate::detect::{Ending, Histogram, TimeRange};
use klogwatch_model::{
    Hash, IncidentSeverity, ProcessId, Quote, Severities, Severity, Span, StormKind, Tier, Time,
    Weight,
};
use klogwatch_rules::catalogue::{CRASH_LOOP, Catalogue};
use klogwatch_rules::recognize::rbac::Denial;

/// Today's types of the same names.
mod new {
    pub use klogwatch_rules::recognize::rbac::Denials;

    pub use crate::detect::failure::Failure;
    pub use crate::detect::last_words::LastWords;
    pub use crate::detect::run::Run;
    pub use crate::detect::storms::SavedStorms as Storms;
    pub use crate::detect::summary::LineSummary;
    pub use crate::detect::window::Window;
    pub use crate::detect::{Process, Row as Pattern, Storm, Totals};
    pub use crate::{EngineState, Incident, Incidents};
}

#[derive(Deserialize)]
pub struct EngineState {
    lines: u64,
    cut: u64,
    severities: Severities,
    seen: Option<(Time, Time)>,
    skew: Span,
    patterns: Patterns,
    components: Vec<(Hash, Component)>,
    windows: BTreeMap<Hash, Window>,
    storms: BTreeMap<Hash, Storm>,
    open_storms: Vec<Hash>,
    open_incidents: Vec<Incident>,
    past_incidents: Vec<Incident>,
    denials: Denials,
}

#[derive(Deserialize)]
struct Patterns {
    rows: BTreeMap<Hash, Pattern>,
}

#[derive(Deserialize)]
struct Pattern {
    id: Hash,
    component: Arc<str>,
    severity: Severity,
    cause: Option<Arc<str>>,
    source: Option<Arc<str>>,
    template: Arc<str>,
    sample: Arc<str>,
    count: u64,
    first_seen: Option<Time>,
    last_seen: Option<Time>,
    history: Histogram,
}

#[derive(Deserialize)]
struct Component {
    name: Arc<str>,
    errors: Histogram,
    warnings: Histogram,
    life: Life,
    deaths: Deaths,
    rate: Rate,
    surge: Option<Hash>,
}

#[derive(Deserialize)]
struct Life {
    phase: Phase,
    start_patterns: Vec<Hash>,
    first_seen: Option<Time>,
    seen_from_birth: bool,
    logging_since: Option<Time>,
    settled_at: Option<Time>,
    exits: Vec<Time>,
}

#[derive(Deserialize)]
struct Deaths {
    storm: Option<Hash>,
    description: Option<Description>,
    #[serde(rename = "tally")]
    summary: LineSummary,
    own_fault: usize,
}

#[derive(Deserialize)]
struct Description {
    cause: Option<Arc<str>>,
    culprit_id: Option<Hash>,
    sample: Arc<str>,
}

#[derive(Deserialize)]
struct LineSummary {
    weight: Weight,
    patterns: Vec<Hash>,
    denials: Denials,
    critical_run: Option<(Time, Time)>,
}

#[derive(Deserialize)]
struct Denials {
    refused: Vec<Denial>,
    incomplete: bool,
}

#[derive(Deserialize)]
struct Window {
    cause: Option<Arc<str>>,
    storm: Option<Hash>,
    #[serde(rename = "tally")]
    summary: LineSummary,
    last_seen: Time,
    seconds: VecDeque<Bucket>,
    minutes: VecDeque<Bucket>,
    previous: Option<PastStorm>,
}

#[derive(Deserialize)]
struct Storm {
    id: Hash,
    key: Hash,
    component: Arc<str>,
    kind: StormKind,
    description: Description,
    #[serde(rename = "tally")]
    summary: LineSummary,
    count: u64,
    started_at: Time,
    detected_at: Time,
    last_seen: Time,
    quiet: Span,
    ended_at: Option<Time>,
    pages: bool,
    page_after: Span,
    history: Histogram,
    culprit_tries: u8,
}

#[derive(Deserialize)]
struct Incident {
    id: Hash,
    root: Hash,
    storms: Vec<Hash>,
    level: IncidentSeverity,
    highest_level: IncidentSeverity,
    started_at: Time,
    detected_at: Time,
    ended_at: Option<Time>,
    forgotten_events: u64,
    announced: bool,
    held_until: Option<Time>,
}

impl EngineState {
    /// `page_after` is the setting in force: a storm that was to wait longer began at an install.
    pub fn migrate(self, catalogue: &Catalogue, page_after: Span) -> new::EngineState {
        let name =
            |component: &str| Arc::new(ProcessId::new(&catalogue.component(component), None, None));
        let incidents = self.past_incidents.into_iter().chain(self.open_incidents);
        let incidents = incidents
            .map(|incident| incident.migrate(&self.storms))
            .collect();
        let Self {
            lines,
            cut,
            severities,
            skew,
            ..
        } = self;
        let seen = self.seen.map(stretch);
        new::EngineState {
            totals: new::Totals {
                lines,
                cut,
                severities,
                seen,
                skew,
                ..new::Totals::default()
            },
            patterns: self
                .patterns
                .rows
                .into_values()
                .map(|row| {
                    let name = name(&row.component);
                    row.migrate(name)
                })
                .collect(),
            processes: self
                .components
                .into_iter()
                .map(|(_, known)| {
                    let name = name(&known.name);
                    known.migrate(name)
                })
                .collect(),
            storms: new::Storms {
                storms: self
                    .storms
                    .into_values()
                    .map(|storm| {
                        let name = name(&storm.component);
                        storm.migrate(name, page_after)
                    })
                    .collect(),
                open: self.open_storms,
                windows: self
                    .windows
                    .into_iter()
                    .map(|(key, window)| window.migrate(key))
                    .collect(),
            },
            incidents: new::Incidents {
                incidents,
                ..new::Incidents::default()
            },
            denials: self
                .denials
                .migrate(seen.map_or(Time::MIN, |seen| seen.until)),
            ..new::EngineState::default()
        }
    }
}

fn stretch((since, until): (Time, Time)) -> TimeRange {
    TimeRange { since, until }
}

/// Format 1 did not keep where a line was.
fn quote(text: &Arc<str>, writer: &Arc<ProcessId>, time: Option<Time>) -> Quote {
    Quote {
        time,
        writer: writer.clone(),
        file: "".into(),
        line: None,
        source: None,
        text: Arc::clone(text),
    }
}

impl Pattern {
    fn migrate(self, writer: Arc<ProcessId>) -> new::Pattern {
        let Self {
            id,
            severity,
            cause,
            source,
            template,
            count,
            first_seen,
            last_seen,
            history,
            ..
        } = self;
        let (sample, weight, bytes) = (quote(&self.sample, &writer, first_seen), Weight::None, 0);
        new::Pattern {
            id,
            severity,
            cause,
            source,
            template,
            sample,
            weight,
            bytes,
            count,
            first_seen,
            last_seen,
            history,
            ..new::Pattern::default()
        }
    }
}

impl Description {
    fn ending(&self) -> Ending {
        if self.cause.as_deref() == Some(CRASH_LOOP) {
            Ending::Unnamed
        } else {
            Ending::Named
        }
    }
}

impl Component {
    fn migrate(self, name: Arc<ProcessId>) -> new::Process {
        let Life {
            phase,
            first_seen,
            seen_from_birth,
            settled_at,
            exits,
            ..
        } = self.life;
        let Deaths {
            storm,
            description,
            summary,
            own_fault,
        } = self.deaths;
        let failure = description.zip(exits.last()).map(|(description, &last)| {
            let before = |at: usize| exits[at.saturating_sub(1)];
            let exit = |(at, &time)| Exit {
                time,
                after: time - before(at),
                is_own_fault: at < own_fault,
            };
            let (quote, ending) = (
                quote(&description.sample, &name, Some(last)),
                description.ending(),
            );
            let (cause, pattern) = (
                description.cause.filter(|_| ending == Ending::Named),
                summary.patterns.last().copied().unwrap_or_default(),
            );
            new::Failure {
                exits: exits.iter().enumerate().map(exit).collect(),
                down: TimeRange::at(last),
                awaits_restart: false,
                restarted_at: last,
                earlier: Span::ZERO,
                first: quote.clone(),
                words: new::LastWords {
                    quote,
                    cause,
                    pattern,
                    ending,
                },
                last_pattern: pattern,
                witness: None,
                storm,
            }
        });
        let mut rate = self.rate;
        rate.storm = self.surge;
        let (banners, alive_since) = (self.life.start_patterns, self.life.logging_since);
        new::Process {
            name,
            errors: self.errors,
            warnings: self.warnings,
            last_heard: Some(rate.step),
            run: new::Run {
                phase,
                banners,
                alive_since,
                first_seen,
                seen_from_birth,
                settled_at,
                id: None,
                earlier_id: None,
                unseen_runs: 0,
            },
            failure: failure.map(Box::new),
            rate,
            ..new::Process::default()
        }
    }
}

impl Denials {
    fn migrate(self, last_seen: Time) -> new::Denials {
        new::Denials {
            refused: self
                .refused
                .into_iter()
                .map(|denial| (denial.into(), last_seen))
                .collect(),
            incomplete: self.incomplete,
        }
    }
}

impl LineSummary {
    fn migrate(self, last_seen: Time) -> new::LineSummary {
        let Self {
            weight,
            patterns,
            denials,
            critical_run,
        } = self;
        new::LineSummary {
            weight,
            patterns,
            denials: denials.migrate(last_seen),
            outage: critical_run.map(stretch),
            earlier_outages: Vec::new(),
        }
    }
}

impl Window {
    fn migrate(self, key: Hash) -> new::Window {
        let Self {
            cause,
            storm,
            summary,
            last_seen,
            seconds,
            minutes,
            previous,
        } = self;
        new::Window {
            key,
            cause,
            storm,
            summary: summary.migrate(last_seen),
            last_seen,
            first: None,
            seconds,
            minutes,
            previous,
        }
    }
}

impl Storm {
    fn migrate(self, process: Arc<ProcessId>, page_after: Span) -> new::Storm {
        let Self {
            id,
            key,
            kind,
            count,
            started_at,
            detected_at,
            last_seen,
            quiet,
            ended_at,
            history,
            culprit_tries,
            ..
        } = self;
        let (mut summary, is_loop) = (
            self.summary.migrate(last_seen),
            kind == StormKind::CrashLoop,
        );
        if is_loop && process.tier == Tier::ControlPlane {
            summary.outage = Some(TimeRange {
                since: if self.pages { started_at } else { last_seen },
                until: last_seen,
            });
        }
        let words = quote(&self.description.sample, &process, Some(detected_at));
        new::Storm {
            id,
            key,
            process,
            kind,
            ending: is_loop.then(|| self.description.ending()),
            cause: self.description.cause,
            culprit_id: self.description.culprit_id,
            first: words.clone(),
            words,
            witness: None,
            summary,
            count,
            started_at,
            detected_at,
            last_seen,
            quiet,
            ended_at,
            is_at_install: self.page_after > page_after,
            history,
            culprit_tries,
        }
    }
}

impl Incident {
    fn migrate(self, all: &BTreeMap<Hash, Storm>) -> new::Incident {
        let counts = self.storms.iter().filter_map(|id| Some(all.get(id)?.count));
        let others = self.storms.iter().copied().filter(|&id| id != self.root);
        new::Incident {
            id: self.id,
            storms: [self.root].into_iter().chain(others).collect(),
            current_severity: self.level,
            highest_severity: self.highest_level,
            is_open: self.ended_at.is_none(),
            started_at: self.started_at,
            detected_at: self.detected_at,
            events: counts.fold(self.forgotten_events, u64::saturating_add),
            announced: self.announced,
            held_until: self.held_until,
        }
    }
}
