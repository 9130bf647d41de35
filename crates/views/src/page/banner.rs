//! The answer at the top of the page.

use super::notices::{Notice, NoticeImpact};
use crate::headline::{Headline, StatusColor, tally};
use crate::outline::Outline;
use crate::problem::{Problem, status};
use klogwatch_model::{IncidentSeverity, Span, Status};
use klogwatch_report::Incident;
use klogwatch_report::Snapshot;
use klogwatch_report::words;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum State {
    Quiet,
    /// Nothing is seen to be wrong, but not everything is seen.
    Unsure,
    Blind,
    /// What was found is over, or only possible.
    Calm,
    Troubled(IncidentSeverity),
}

impl State {
    fn of(tone: StatusColor) -> Self {
        match tone {
            StatusColor::Clear => Self::Quiet,
            StatusColor::Unsure => Self::Unsure,
            StatusColor::Calm => Self::Calm,
            StatusColor::Trouble(severity) => Self::Troubled(severity),
        }
    }

    pub fn as_str(self) -> &'static str {
        match self {
            Self::Quiet => "quiet",
            Self::Unsure => "unsure",
            Self::Blind => "blind",
            Self::Calm => "calm",
            Self::Troubled(severity) => severity.as_str(),
        }
    }

    /// For the tab's icon, which the style sheet cannot reach.
    pub fn colour(self) -> &'static str {
        match self {
            Self::Quiet => "1f9d63",
            Self::Calm => "7a808a",
            Self::Unsure | Self::Blind => "7c62d6",
            Self::Troubled(IncidentSeverity::Critical) => "d93a3f",
            Self::Troubled(IncidentSeverity::Warning) => "e09a1a",
            Self::Troubled(IncidentSeverity::Info) => "3b7dd8",
        }
    }
}

pub struct Banner<'a> {
    pub state: State,
    pub headline: String,
    pub detail: String,
    pub notices: Vec<Notice>,
    /// For someone who was paged and arrives after it is over, with its age.
    pub last_incident: Option<(&'a Incident, String)>,
}

impl<'a> Banner<'a> {
    pub fn live(
        snapshot: &'a Snapshot,
        notices: Vec<Notice>,
        diagnosis: Option<&Problem>,
        active: &[&Incident],
    ) -> Self {
        let severities: Vec<_> = active.iter().map(|it| it.current_severity).collect();
        let trouble = Headline::of_trouble(diagnosis, &severities, 0);
        let facts = Headline::of_trouble(None, &[], snapshot.report.facts.len());
        let doubted = notices
            .iter()
            .filter(|notice| notice.impact != NoticeImpact::None)
            .min_by_key(|it| it.impact);
        let (state, headline) = match (trouble, doubted, facts) {
            (Some(trouble), ..) => (State::of(trouble.tone), trouble.words),
            _ if snapshot.sources.is_blind() => {
                (State::Blind, "klogwatch cannot see any logs".into())
            }
            (_, Some(notice), _) if notice.impact == NoticeImpact::Grave => {
                (State::Unsure, notice.title.clone())
            }
            (.., Some(facts)) => (State::of(facts.tone), facts.words),
            _ if diagnosis.is_some_and(|it| !it.is_over()) => (
                State::Calm,
                "No clear fault, and one possible problem".into(),
            ),
            (_, Some(_), _) => (State::Unsure, "Quiet, as far as klogwatch can see".into()),
            _ if snapshot.report.lines == 0 => (State::Unsure, "Waiting for the first line".into()),
            _ if severities.is_empty() => (State::Quiet, "All quiet".into()),
            _ => (
                State::Quiet,
                format!("Nothing serious: {}", tally(&severities)),
            ),
        };
        let detail = match state {
            State::Blind => "If the control plane broke now, klogwatch would not know.".into(),
            _ => coverage(snapshot),
        };
        let past = snapshot.report.incidents.iter();
        let last_incident = past
            .filter(|it| status(it) == Status::Over && it.severity > IncidentSeverity::Info)
            .max_by_key(|incident| incident.last_seen)
            .filter(|_| !matches!(state, State::Troubled(_)))
            .map(|it| (it, words::duration(snapshot.taken_at - it.last_seen)));
        Self {
            state,
            headline,
            detail,
            notices,
            last_incident,
        }
    }

    pub fn finished(outline: &Outline) -> Self {
        let is_wrong = !outline.problems.is_empty() || !outline.facts.is_empty();
        let headline = outline.headline();
        let mut detail = outline.scope();
        if let Some(causes) = outline.passing_causes().filter(|_| !is_wrong) {
            detail += &format!(" Also seen, with no incident: {causes}.");
        }
        Self {
            state: State::of(headline.tone),
            headline: headline.words,
            detail,
            notices: Vec::new(),
            last_incident: None,
        }
    }

    /// A diagnosis follows, and nothing may push it off the first screen.
    pub fn is_brief(&self) -> bool {
        matches!(self.state, State::Troubled(_) | State::Calm)
    }
}

fn coverage(snapshot: &Snapshot) -> String {
    let (logs, lines) = (
        words::count(snapshot.sources.readable(), "log"),
        words::count(snapshot.report.lines, "line"),
    );
    match snapshot
        .report
        .last_seen
        .map(|last| (snapshot.taken_at - last).max(Span::ZERO))
    {
        None => format!("Following {logs}. Read {lines}."),
        Some(age) if age < Span::seconds(5) => {
            format!("Following {logs}. Read {lines}, the latest just now.")
        }
        Some(age) => format!(
            "Following {logs}. Read {lines}, the latest {} ago.",
            words::duration(age)
        ),
    }
}
