//! One piece of evidence that something is wrong, in the one form that the investigation works on.

use std::borrow::Cow;
use std::sync::Arc;

use klogwatch_model::{
    Fact, Hash, ProcessId, Programs, Quote, Span, StormKind, Tier, Time, Weight,
};
use klogwatch_rules::catalogue::{Cause, HintFit, Reach};

use super::MemberClaim;
use crate::detect::last_words::JUST_BEFORE;
use crate::detect::{Ending, Process, Storm};
use crate::{Evidence, Rules};

/// A root may show itself this long after its symptom.
pub const ROOT_DELAY: Span = Span::seconds(60);

/// Why a root accounts for a symptom, the best reason first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Link {
    Fact,
    /// One of the two is a member of the datastore that is missing, or has no quorum.
    Member,
    /// The symptom names the root's process, or one that depends on it, and that process is out.
    Dependency,
    /// The catalogue says that the root's cause leads to the symptom's.
    Catalogue,
    /// The symptom says only that its process is unwell, and the root says why.
    Reason,
    /// They go together, and nothing says which is first. The better score leads.
    Together,
}

/// A later one is firmer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Basis {
    /// A pattern whose lines made no storm.
    Line,
    /// A process has failed or stopped, but not for long or often enough to make a storm.
    Exit,
    Storm,
    Fact,
}

/// How much its words tell. A later one tells more.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Specificity {
    /// A warning or a note with no known cause, or what healthy clusters log too.
    Little,
    /// That its process is unwell.
    Symptom,
    UnknownError,
    /// That another process does not answer.
    Elsewhere,
    /// Why.
    Reason,
}

#[derive(Clone, Debug)]
pub struct Suspect<'a> {
    /// Whatever its basis, it is described as a storm is.
    pub storm: Cow<'a, Storm>,
    pub basis: Basis,
    pub fact: Option<&'a Fact>,
    pub cause: Option<&'a Cause>,
    pub specificity: Specificity,
    /// It is looked up only for single lines.
    pub hint_fit: HintFit,
    pub member_claim: Option<MemberClaim>,
    /// These are the words that its process failed with, and they point at no other.
    pub is_last_words: bool,
    /// Its process went on working afterwards.
    pub kept_working: bool,
    pub opens_incident: bool,
    /// How early it may have begun: before its first line, if the kubelet has deleted earlier runs.
    pub onset: Time,
    /// When it ended, or will end if nothing more happens.
    pub ends_at: Time,
    pub is_over: bool,
    /// No silence ends it: its process has not come back, or its log is not being read.
    pub lacks_sign_of_health: bool,
    pub(super) process_key: Hash,
    pub(super) node_key: Option<Hash>,
    /// What others log while its process is out.
    pub(super) outage_signs: Vec<&'a Cause>,
    /// 2 for a datastore, 1 for another process that others depend on, else 0.
    pub depth: u8,
}

impl<'a> Suspect<'a> {
    pub(super) fn new(mut storm: Cow<'a, Storm>, basis: Basis, rules: &'a Rules) -> Self {
        let cause = storm.known_cause(rules);
        // An add-on may be cut off by its own network, so its word is not enough for a page.
        let may_page = !storm.process.is_add_on() || cause.is_some_and(|it| it.is_customized);
        if storm.weight() == Weight::Critical && !may_page {
            storm.to_mut().summary.limit_to_warning();
        }
        let process = &storm.process;
        let specificity = specificity(&storm, cause, rules);
        let mut outage_signs = Vec::new();
        if process.tier == Tier::ControlPlane {
            outage_signs = rules.catalogue.outage_signs(&process.component);
        }
        let has_dependents = !outage_signs.is_empty();
        let is_datastore = has_dependents && Programs::built_in().is_datastore(&process.component);
        Self {
            basis,
            fact: None,
            cause,
            specificity,
            hint_fit: HintFit::None,
            member_claim: None,
            is_last_words: storm.ending >= Some(Ending::Unnamed)
                && specificity != Specificity::Elsewhere,
            kept_working: false,
            opens_incident: basis == Basis::Storm && storm.is_fault(),
            onset: storm.started_at,
            ends_at: storm.end(),
            is_over: !storm.is_open(),
            lacks_sign_of_health: false,
            process_key: process.key(),
            node_key: process.node.as_deref().map(ProcessId::node_key),
            outage_signs,
            depth: u8::from(has_dependents) + u8::from(is_datastore),
            storm,
        }
    }

    pub fn process(&self) -> &Arc<ProcessId> {
        &self.storm.process
    }

    pub fn weight(&self) -> Weight {
        self.storm.weight()
    }

    /// It shows its process to be down or stalled.
    pub fn is_down_or_stalled(&self) -> bool {
        self.storm.is_failure() || self.weight() == Weight::Critical
    }

    /// Whether its own words give a reason, known or not.
    pub fn has_reason(&self) -> bool {
        self.specificity == Specificity::Reason || self.is_last_words
    }

    pub(super) fn is_of_same_process(&self, other: &Self) -> bool {
        self.process_key == other.process_key
    }

    /// One whose node is not known may be on any.
    pub(super) fn may_share_node(&self, other: &Self) -> bool {
        self.node_key
            .zip(other.node_key)
            .is_none_or(|(one, other)| one == other)
    }

    /// Whether others log this cause, directly or in turn, while its process is out.
    pub(super) fn outage_leads_to(&self, cause: &Cause) -> bool {
        let mut signs = self.outage_signs.iter();
        signs.any(|sign| sign.key == cause.key || sign.leads_to(&cause.id))
    }
}

fn specificity(storm: &Storm, cause: Option<&Cause>, rules: &Rules) -> Specificity {
    match (storm.ending, cause) {
        _ if !storm.is_fault() => Specificity::Little,
        (Some(Ending::LostLease), _) => Specificity::Elsewhere,
        (Some(Ending::Unnamed), _) => Specificity::UnknownError,
        (_, Some(cause)) if cause.reach == Reach::Symptom => Specificity::Symptom,
        (_, Some(cause)) if rules.catalogue.program_behind(&cause.id).is_some() => {
            Specificity::Elsewhere
        }
        (_, Some(_)) => Specificity::Reason,
        (_, None) if storm.weight() >= Weight::Warning => Specificity::UnknownError,
        (_, None) => Specificity::Little,
    }
}

/// A storm of one event, for evidence that made none.
pub(super) fn single(id: Hash, process: &Arc<ProcessId>, line: &Quote, kind: StormKind) -> Storm {
    let time = line.time.unwrap_or_default();
    Storm {
        id,
        process: Arc::clone(process),
        kind,
        first: line.clone(),
        words: line.clone(),
        count: 1,
        started_at: time,
        detected_at: time,
        last_seen: time,
        ..Storm::default()
    }
}

pub(super) fn storms_and_exits<'a>(evidence: &'a Evidence, rules: &'a Rules) -> Vec<Suspect<'a>> {
    let mut suspects = Vec::new();
    for storm in evidence.storms.iter() {
        let mut suspect = Suspect::new(Cow::Borrowed(storm), Basis::Storm, rules);
        suspect.lacks_sign_of_health = evidence.lacks_sign_of_health(storm, rules);
        suspects.push(suspect);
    }
    for process in evidence.processes.iter() {
        suspects.extend(exit(process, evidence, rules));
    }
    for suspect in &mut suspects {
        if let Some(process) = evidence.processes.get(suspect.process_key) {
            suspect.onset = suspect.onset - process.run.unseen_before(suspect.onset);
        }
    }
    suspects
}

fn exit<'a>(process: &Process, evidence: &Evidence, rules: &'a Rules) -> Option<Suspect<'a>> {
    let failure = process.failure.as_ref().filter(|it| it.storm.is_none())?;
    let mut storm = single(
        process.key,
        &process.name,
        &failure.words.quote,
        StormKind::Down,
    );
    storm.count = failure.exits.len() as u64;
    storm.started_at = failure.down.since;
    storm.follow(failure, rules);
    // The time for which the kubelet backed off is no time in which it worked.
    let restarted_at = process
        .run
        .alive_since
        .unwrap_or_default()
        .max(failure.restarted_at);
    storm.quiet = rules.limits.quiet + (restarted_at - storm.last_seen).max(Span::ZERO);

    let mut suspect = Suspect::new(Cow::Owned(storm), Basis::Exit, rules);
    let has_time = failure.words.quote.time.is_some();
    let has_aged = has_time && suspect.ends_at <= evidence.watermarks.now;
    suspect.lacks_sign_of_health = failure.awaits_restart;
    let back_at = restarted_at.max(failure.down.until);
    // One that gave up on another process is well again as soon as it gets any further.
    let proof = match suspect.specificity {
        Specificity::Elsewhere => JUST_BEFORE,
        _ => rules.limits.max_gap,
    };
    let has_lasted = has_time && process.activity.last() > Some(back_at + proof);
    // A single run that ended without a word is known only from the next one's start.
    let is_restart = failure.words.ending == Ending::Silent
        && failure.exits.len() == 1
        && failure.witness.is_none();
    let has_lasted = has_lasted || is_restart;
    suspect.is_over = (has_aged || has_lasted) && !failure.awaits_restart;
    suspect.kept_working = suspect.is_over && (has_lasted || !process.run.is_dead());
    Some(suspect)
}
