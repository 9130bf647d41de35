//! Decides what a finished report leads with, what it lists and what it only mentions.

use std::cmp::Reverse;

use super::cascade::Storms;
use super::headline::{Headline, StatusColor, tally};
use super::milestones::MilestoneList;
use super::patterns::PatternList;
use super::problem::{Problem, status};
use klogwatch_model::{Fact, IncidentSeverity, Span, Status};
use klogwatch_report::words;
use klogwatch_report::{Finding, Incident, Report};

const MAX_PROBLEMS: usize = 4;
/// Less time or fewer events than these say nothing of a cluster's health.
const MIN_SPAN: Span = Span::seconds(60);
const MIN_EVENTS: u64 = 30;

pub struct Outline<'a> {
    pub report: &'a Report,
    /// Told in full: the diagnosis, then the other serious incidents, and each fault once.
    pub problems: Vec<Problem<'a>>,
    /// The rest of the incidents.
    pub listed: Vec<&'a Incident>,
    /// Those that are part of no problem.
    pub facts: Vec<&'a Fact>,
    /// Causes that lines showed, and that are part of no problem or incident.
    pub causes: Vec<&'a Finding>,
}

impl<'a> Outline<'a> {
    pub fn of(report: &'a Report) -> Self {
        let mut problems: Vec<_> = report
            .diagnosis
            .iter()
            .map(|it| Problem::diagnosed(it, report))
            .collect();
        let mut listed = Vec::new();
        for incident in beside_the_diagnosis(report) {
            let matters = match incident.severity {
                _ if is_about_now(report) && status(incident) == Status::Over => false,
                IncidentSeverity::Critical => true,
                // Without a cause it has little advice, so it is told only for want of better.
                IncidentSeverity::Warning => incident.cause.is_some() || problems.is_empty(),
                IncidentSeverity::Info => false,
            };
            let is_told = problems
                .iter()
                .filter_map(|it| it.incident)
                .any(|it| is_same_fault(it, incident));
            if matters && !is_told && problems.len() < MAX_PROBLEMS {
                problems.push(Problem::of(incident));
            } else {
                listed.push(incident);
            }
        }

        let facts = report
            .facts
            .iter()
            .filter(|fact| problems.iter().all(|it| !it.facts.contains(fact)));
        let storms = Storms::of(report);
        let in_cascades = problems
            .iter()
            .filter_map(|it| it.incident)
            .flat_map(|it| storms.within(it));
        let named: Vec<_> = (problems.iter().map(|problem| problem.cause))
            .chain(in_cascades.map(|storm| storm.cause.as_deref()))
            .chain(listed.iter().map(|incident| incident.cause.as_deref()))
            .collect();
        let causes = report
            .causes
            .iter()
            .filter(|finding| !named.contains(&Some(&finding.id)))
            .collect();
        Self {
            report,
            facts: facts.collect(),
            problems,
            listed,
            causes,
        }
    }

    pub fn diagnosis(&self) -> Option<&Problem<'a>> {
        self.report.diagnosis.as_ref().and(self.problems.first())
    }

    /// A silence is for noise. Beside an outage it would read as the cure.
    pub fn offers_silence(&self) -> bool {
        let is_outage = |incident| Problem::of(incident).is_outage();
        !self.problems.iter().any(Problem::is_outage) && !self.listed.iter().copied().any(is_outage)
    }

    pub fn is_too_short(&self) -> bool {
        let report = self.report;
        let span = report
            .first_seen
            .zip(report.last_seen)
            .map_or(Span::ZERO, |(first, last)| last - first);
        span < MIN_SPAN || report.events < MIN_EVENTS
    }

    pub fn headline(&self) -> Headline {
        let report = self.report;
        let severities = |wanted: Status| -> Vec<IncidentSeverity> {
            let incidents = report.incidents.iter().filter(|it| status(it) == wanted);
            incidents.map(|incident| incident.severity).collect()
        };
        let (ongoing, over) = (severities(Status::Ongoing), severities(Status::Over));
        if let Some(headline) = Headline::of_trouble(self.diagnosis(), &ongoing, self.facts.len()) {
            return headline;
        }
        let within = if report.skipped.is_empty() {
            ""
        } else {
            " in what was read"
        };
        let is_whole = report.skipped.is_empty() && !self.is_too_short();
        let was_serious = over
            .iter()
            .any(|&severity| severity > IncidentSeverity::Info);
        let is_guess = self.diagnosis().is_some_and(|it| !it.is_over());
        let words = if is_guess {
            format!("No clear fault{within}, and one possible problem")
        } else if was_serious || self.diagnosis().is_some() {
            let what = if over.is_empty() {
                "1 problem".to_owned()
            } else {
                tally(&over)
            };
            if is_about_now(report) {
                format!("Nothing is wrong now{within}. Earlier: {what}")
            } else {
                format!("{what}, now over")
            }
        } else if report.events == 0 {
            "No log lines were read".to_owned()
        } else if !report.incidents.is_empty() {
            format!(
                "Nothing serious{within}: {}",
                tally(&[ongoing, over].concat())
            )
        } else if self.is_too_short() {
            "No fault shows in these lines".to_owned()
        } else {
            format!("No incidents{within}")
        };
        let tone = if was_serious || self.diagnosis().is_some() {
            StatusColor::Calm
        } else if is_whole {
            StatusColor::Clear
        } else {
            StatusColor::Unsure
        };
        Headline { tone, words }
    }

    /// What the headline rests on. Not yet printable.
    pub fn scope(&self) -> String {
        let report = self.report;
        if report.events == 0 {
            let is_explained = !report.skipped.is_empty() || !report.checked.is_empty();
            let guess =
                "The input is empty, or all of it is outside the time or the node asked for.";
            return if is_explained {
                "No log lines were read."
            } else {
                guess
            }
            .into();
        }
        let counts = report.severities;
        let errors = words::count(counts.error + counts.fatal, "error");
        let mut scope = format!("Read {}", words::count(report.lines, "line"));
        if counts.unknown < report.events {
            scope += &format!(" ({errors}, {})", words::count(counts.warning, "warning"));
        }
        if !report.nodes.is_empty() {
            let nodes: Vec<_> = report.nodes.iter().map(|node| &node.name).collect();
            scope += &format!(" from {}", words::first_few(&nodes));
        }
        match report.first_seen.zip(report.last_seen) {
            Some((first, last)) => format!("{scope}, {}.", words::period(first, last)),
            None => scope + ".",
        }
    }

    /// `rbac-denied (24) and etcd-slow (2)`, where a log shows no fault: every boot logs some.
    pub fn passing_causes(&self) -> Option<String> {
        let named =
            |finding: &&Finding| format!("{} ({})", finding.id, words::number(finding.count));
        let causes: Vec<_> = self.causes.iter().map(named).collect();
        (!causes.is_empty() && !self.is_too_short()).then(|| words::list(&causes))
    }

    /// In an excerpt every line was picked by someone, so each cause gets its line.
    pub fn quoted_causes(&self) -> &[&'a Finding] {
        if self.is_too_short() {
            &self.causes
        } else {
            &[]
        }
    }

    /// A healthy log shows its milestones only if something changed.
    pub fn milestones(&self, most: usize) -> Option<MilestoneList<'a>> {
        let lead = self.problems.first();
        let is_wanted = lead.is_some() || !self.report.changes.is_empty();
        is_wanted.then(|| MilestoneList::of(self.report, lead.and_then(Problem::began), most))?
    }

    /// The heading of a list of `things`: `Other things`, if a problem was told before.
    pub fn other(&self, things: &str) -> String {
        if self.problems.is_empty() {
            words::capital(things)
        } else {
            format!("Other {things}")
        }
    }

    pub fn incidents_told(&self) -> Vec<&'a Incident> {
        self.problems
            .iter()
            .filter_map(|problem| problem.incident)
            .collect()
    }

    pub fn pattern_lists(&self) -> Vec<PatternList<'a>> {
        let is_wanted = !self.problems.is_empty() || self.is_too_short();
        let top = is_wanted
            .then(|| PatternList::top(self.report, &self.incidents_told()))
            .flatten();
        // A list of one would only repeat the decisive line.
        let top = top.filter(|top| top.rows.len() > 1 || self.problems.is_empty());
        [
            PatternList::new_ones(self.report).or(top),
            PatternList::bulkiest(self.report),
        ]
        .into_iter()
        .flatten()
        .collect()
    }

    /// What was not read: each reason with its files, the rarest reason first, since a damaged log
    /// matters more than a bundle's thousand other files.
    pub fn skipped(&self) -> Vec<(&'a str, Vec<&'a str>)> {
        let mut skipped: Vec<_> = self.report.skipped.iter().collect();
        skipped.sort_by_key(|skipped| &skipped.reason);
        let groups = skipped.chunk_by(|one, next| one.reason == next.reason);
        let mut groups: Vec<(_, Vec<_>)> = groups
            .map(|group| {
                (
                    &*group[0].reason,
                    group.iter().map(|it| &*it.file).collect(),
                )
            })
            .collect();
        groups.sort_by_key(|(_, files)| files.len());
        groups
    }
}

/// The incidents other than the diagnosis's, in the one order that every view lists them in.
pub fn beside_the_diagnosis(report: &Report) -> Vec<&Incident> {
    let diagnosed = report.diagnosis.as_ref().and_then(|it| it.incident);
    let mut others: Vec<_> = report.incidents.iter().collect();
    others.retain(|incident| Some(incident.id) != diagnosed);
    others.sort_by_key(|it| (status(it) == Status::Over, Reverse(it.severity)));
    others
}

/// `doctor`'s report is, and it alone says what was checked.
fn is_about_now(report: &Report) -> bool {
    !report.checked.is_empty()
}

pub fn is_same_fault(one: &Incident, other: &Incident) -> bool {
    (&one.cause, &one.culprit_id) == (&other.cause, &other.culprit_id)
        && (one.cause.is_some()
            || (&one.component, one.pattern) == (&other.component, other.pattern))
}
