//! A problem, ready for its template.

use std::borrow::Cow;

use super::chart::Sparkline;
use super::quote::Quote;
use crate::cascade::{Link, Role, Storms};
use crate::evidence::Repeats;
use crate::problem::Problem;
use klogwatch_model::{IncidentSeverity, Time};
use klogwatch_report::words;

const MAX_LISTED: usize = 300;
/// The tone of what is over, or only possible.
const CALM: &str = "calm";
const MAX_SPREAD_CHARS: usize = 140;

pub struct CardList<'a> {
    pub cards: Vec<Card<'a>>,
    pub omitted: usize,
}

impl<'a> CardList<'a> {
    pub fn of(cards: impl ExactSizeIterator<Item = Card<'a>>) -> Self {
        Self {
            omitted: cards.len().saturating_sub(MAX_LISTED),
            cards: cards.take(MAX_LISTED).collect(),
        }
    }
}

pub struct Card<'a> {
    pub problem: Problem<'a>,
    /// Its place in the page's address.
    pub anchor: String,
    /// The class that colours it.
    pub tone: &'static str,
    pub badge: String,
    pub when: String,
    pub is_open: bool,
    is_live: bool,
    pub body: Option<Body<'a>>,
}

pub struct Body<'a> {
    pub decisive: Option<Quote<'a>>,
    pub more_quotes: Vec<Quote<'a>>,
    /// The other components that it reached.
    pub reach: String,
    pub spread: Vec<SpreadRow<'a>>,
    pub omitted_links: u64,
}

impl<'a> Card<'a> {
    pub fn live(problem: Problem<'a>, now: Time) -> Self {
        let Some(incident) = problem.incident else {
            return Self::finished(problem);
        };
        let start = words::moment_near(incident.started_at, now);
        let mut card = if problem.is_over() {
            let lasted = words::duration(incident.last_seen - incident.started_at);
            let when = format!("{start} UTC, for {lasted}");
            Self::new(problem, Some(incident.severity), when)
        } else {
            let age = words::duration(now - incident.started_at);
            let when = format!("since {start} UTC, {age} ago");
            Self::new(problem, Some(incident.current_severity), when)
        };
        card.is_live = true;
        card
    }

    pub fn finished(problem: Problem<'a>) -> Self {
        let when = problem.incident.map(|incident| {
            let began = words::moment(incident.started_at);
            let lasted = words::duration(incident.last_seen - incident.started_at);
            let more = if problem.is_over() { "" } else { " or more" };
            format!("{began} UTC, for {lasted}{more}")
        });
        let severity = problem.severity();
        Self::new(problem, severity, when.unwrap_or_default())
    }

    fn new(problem: Problem<'a>, severity: Option<IncidentSeverity>, when: String) -> Self {
        let (badge, colour) = problem.badge(severity);
        Self {
            anchor: problem
                .incident
                .map_or("diagnosis".into(), |it| format!("incident-{}", it.id)),
            tone: colour.map_or(CALM, IncidentSeverity::as_str),
            badge,
            when,
            is_open: false,
            is_live: false,
            body: None,
            problem,
        }
    }

    /// Its start is worth taking the reader away from what they read.
    pub fn is_alarming(&self) -> bool {
        self.is_open && self.tone != CALM && self.problem.incident.is_some()
    }

    pub fn with_body(self, storms: &Storms<'a>, is_open: bool) -> Self {
        let incident = self.problem.incident;
        let quotes = self.problem.quotes(Repeats::Identical);
        let mut quotes = quotes
            .iter()
            .map(|quoted| Quote::of(quoted, &self.problem, self.is_live));
        let cascade = incident.map(|incident| storms.cascade(incident));
        let links = cascade.iter().flat_map(|cascade| &cascade.links);
        let others = incident
            .iter()
            .flat_map(|it| it.components.iter().filter(|&name| *name != it.component));
        let body = Body {
            decisive: quotes.next(),
            more_quotes: quotes.collect(),
            reach: words::first_few(&others.collect::<Vec<_>>()),
            spread: links
                .map(|link| SpreadRow::of(link, &self.problem))
                .collect(),
            omitted_links: cascade.map_or(0, |cascade| cascade.omitted),
        };
        Self {
            body: Some(body),
            is_open,
            ..self
        }
    }
}

pub struct SpreadRow<'a> {
    pub role: Role,
    pub title: Cow<'a, str>,
    pub summary: &'a str,
    /// Who, when and how often.
    pub source: String,
    pub sparkline: Sparkline,
}

impl<'a> SpreadRow<'a> {
    fn of(link: &Link<'a>, problem: &Problem<'a>) -> Self {
        let storm = link.storm;
        let (title, began) = match link.role {
            Role::Root => (problem.title, words::clock(storm.started_at)),
            _ => (&*storm.summary, words::offset(link.offset)),
        };
        Self {
            role: link.role,
            title: words::shorten(title, MAX_SPREAD_CHARS),
            summary: &storm.summary,
            source: [link.who(), began, words::count(link.count, "event")].join(" · "),
            sparkline: Sparkline::of(&link.history),
        }
    }
}
