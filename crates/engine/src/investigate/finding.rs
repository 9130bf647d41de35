//! One fault: its root, its symptoms, how grave it is, and how sure that is.

use klogwatch_model::{Change, Confidence, Fact, Hash, IncidentSeverity, Status, Time, Weight};

use klogwatch_rules::catalogue::{HintFit, Reach};

use super::walk::Group;
use super::{Basis, SeverityReasons, Specificity, Suspect, changes, facts, severity};
use crate::detect::{Ending, TimeRange};
use crate::{Evidence, Rules};

#[derive(Clone, Debug)]
pub struct Finding<'a> {
    /// The root first, then each before its own symptoms. Never empty.
    pub members: Vec<Suspect<'a>>,
    lead: usize,
    /// The fact that is the reason.
    pub fact: Option<&'a Fact>,
    /// All that bear on it.
    pub facts: Vec<&'a Fact>,
    /// The likeliest first.
    pub changes: Vec<&'a Change>,
    pub confidence: Confidence,
    pub reasons: SeverityReasons,
    pub started_at: Time,
    /// When it amounted to an incident. None if it does not.
    pub detected_at: Option<Time>,
    /// When it ended, or will end if nothing more happens.
    pub ends_at: Time,
    pub ended_at: Option<Time>,
}

impl<'a> Finding<'a> {
    pub(super) fn new(group: Group<'a>, evidence: &'a Evidence, rules: &'a Rules) -> Self {
        let members = group.members;
        let storms = || members.iter().filter(|it| it.opens_incident);
        let detected_at = storms().map(|it| it.storm.detected_at).min();
        let logged = members
            .iter()
            .filter(|it| it.fact.is_none() && it.storm.is_fault());
        let started_at = logged.map(|it| it.storm.started_at).min();
        let started_at = started_at.unwrap_or(members[0].storm.started_at);
        let has_aged = detected_at.is_some() && group.ends_at <= evidence.watermarks.now;
        let is_over = (group.is_over || has_aged) && !group.lacks_sign_of_health;

        let lead = members
            .iter()
            .position(|it| it.fact.is_none() && it.weight() >= Weight::Warning);
        let lead = lead.filter(|_| members[0].fact.is_some()).unwrap_or(0);
        let holds_until = if is_over { group.ends_at } else { Time::MAX };
        let (fact, facts) =
            facts::of_finding(&members, &members[lead], holds_until, evidence, rules);
        let is_proven = fact.is_some_and(|it| it.is_fatal && it.says_why);
        let mut finding = Self {
            reasons: severity::judge(&members, is_proven, rules),
            changes: changes::around(started_at, &members[lead], &members, evidence, rules),
            confidence: Confidence::Possible,
            detected_at: detected_at.map(|time| time.max(group.alone_since)),
            ends_at: group.ends_at,
            ended_at: is_over.then_some(group.ends_at),
            started_at,
            members,
            lead,
            fact,
            facts,
        };
        finding.confidence = finding.judge_confidence(rules);
        finding
    }

    /// Where the walk ends.
    pub fn root(&self) -> &Suspect<'a> {
        &self.members[0]
    }

    /// The suspect with the decisive line: the root, or what comes next where that is a fact.
    pub fn lead(&self) -> &Suspect<'a> {
        &self.members[self.lead]
    }

    /// The fact's cause, where the logs give none or the fact overrules them.
    pub fn cause(&self) -> Option<&str> {
        match self.deciding_fact() {
            Some(fact) => Some(fact.cause()),
            None => self.lead().storm.cause(),
        }
    }

    pub fn deciding_fact(&self) -> Option<&'a Fact> {
        let lead = self.lead();
        self.fact.filter(|fact| {
            lead.specificity != Specificity::Reason || fact.is_fatal || lead.fact.is_some()
        })
    }

    /// The change that the decisive line quotes.
    pub fn explaining_change(&self) -> Option<&'a Change> {
        let first = self.changes.first().copied();
        first.filter(|change| changes::explains(change, self.lead()))
    }

    /// The highest, for a finding that is over.
    pub fn severity(&self) -> IncidentSeverity {
        match self.ended_at {
            Some(_) => self.reasons.highest.severity(),
            None => self.reasons.current.severity(),
        }
    }

    pub fn status(&self) -> Status {
        self.ended_at.map_or(Status::Ongoing, |_| Status::Over)
    }

    pub fn period(&self) -> TimeRange {
        let members = self.members.iter().filter(|it| it.storm.is_fault());
        let last_seen = members.map(|it| it.storm.last_seen).max();
        TimeRange {
            since: self.started_at,
            until: last_seen.unwrap_or(self.root().storm.last_seen),
        }
    }

    pub fn events(&self) -> u64 {
        let counts = self.members.iter().map(|it| it.storm.count);
        counts.fold(0, u64::saturating_add)
    }

    pub(crate) fn storm_ids(&self) -> impl Iterator<Item = Hash> {
        self.members.iter().map(|member| member.storm.id)
    }

    fn judge_confidence(&self, rules: &Rules) -> Confidence {
        let lead = self.lead();
        if let Some(fact) = self.fact {
            let stops_something = fact.is_fatal || lead.fact.is_none();
            return match (fact.says_why, stops_something) {
                (true, true) => Confidence::Confirmed,
                (true, false) | (false, true) => Confidence::Likely,
                (false, false) => Confidence::Possible,
            };
        }
        let is_clean_stop = lead.basis == Basis::Exit && lead.storm.ending == Some(Ending::Stopped);
        let has_failed =
            lead.is_last_words || (lead.basis != Basis::Line && lead.is_down_or_stalled());
        // A cause that the whole control plane feels is borne out only by the datastore's own words.
        let reaches_all = lead.cause.is_some_and(|it| it.reach == Reach::ControlPlane);
        let is_hearsay = reaches_all && !lead.is_last_words && lead.depth < 2;
        // Lines that healthy clusters log too lead only where they explain a real fault.
        let explains_more = self.detected_at.is_some() && !lead.storm.is_fault();
        let hint_fit = || match lead.basis {
            Basis::Line => lead.hint_fit,
            _ => rules.catalogue.hint_fit(&lead.storm.words),
        };
        match lead.specificity {
            _ if lead.kept_working || is_clean_stop => Confidence::Possible,
            Specificity::Reason if has_failed && !is_hearsay => Confidence::Confirmed,
            Specificity::Reason | Specificity::Elsewhere => Confidence::Likely,
            _ if has_failed || explains_more => Confidence::Likely,
            _ if lead.cause.is_none() && hint_fit() == HintFit::Exact => Confidence::Likely,
            _ => Confidence::Possible,
        }
    }
}
