//! The one measure of which evidence says most, and of which finding comes first.

use klogwatch_model::{Confidence, Hash, IncidentSeverity, Weight};
use klogwatch_rules::catalogue::HintFit;

use super::{Basis, Finding, Specificity, Suspect};

/// Fields are compared in order, and the greater wins.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Score {
    /// The node's files say why.
    is_proven: bool,
    /// Lasting beats healed.
    is_lasting: bool,
    /// Said as it failed beats said earlier.
    is_last_words: bool,
    /// A process that is down beats one that depends on it.
    depth: u8,
    /// An unknown error beats a known symptom or a note, and a known cause beats both.
    specificity: Specificity,
    /// The line that says why beats the one that says that.
    hint_fit: HintFit,
    weight: Weight,
    rank: Option<u8>,
    basis: Basis,
    /// A line with a time is a program's, and not the prose around a paste.
    has_time: bool,
    /// Of single lines the last wins. Of storms the first does, so that an alert keeps its labels.
    position: (i64, u64),
    /// Makes the result the same in whatever order the logs were read.
    text: Hash,
}

pub fn of(suspect: &Suspect<'_>) -> Score {
    let storm = &suspect.storm;
    let is_down = storm.is_failure() && suspect.specificity != Specificity::Elsewhere;
    let position = match suspect.basis {
        Basis::Line => (storm.last_seen.micros(), storm.words.line.unwrap_or(0)),
        _ => (-storm.detected_at.micros(), 0),
    };
    Score {
        is_proven: suspect.fact.is_some_and(|it| it.is_fatal && it.says_why),
        is_lasting: !suspect.kept_working,
        is_last_words: suspect.is_last_words,
        depth: if is_down { suspect.depth } else { 0 },
        // Both are known causes, so their weight and rank decide between them.
        specificity: suspect.specificity.min(Specificity::Elsewhere),
        hint_fit: suspect.hint_fit,
        weight: suspect.weight(),
        rank: suspect.cause.map(|cause| cause.rank),
        basis: suspect.basis,
        has_time: storm.words.time.is_some(),
        position,
        text: Hash::of(&*storm.words.text).and(&*storm.process.component),
    }
}

/// How much a finding matters to whoever reads the report now. A later one matters more.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Urgency {
    PastNoise,
    Doubtful,
    PastError,
    PastFault,
    MinorFault,
    PastOutage,
    Fault,
    Outage,
}

pub fn of_finding(finding: &Finding<'_>) -> impl Ord + use<> {
    let lead = finding.lead();
    let is_sure = finding.confidence > Confidence::Possible;
    let urgency = match (finding.ended_at, finding.severity()) {
        (None, IncidentSeverity::Critical) => Urgency::Outage,
        (None, _) if is_sure && lead.is_last_words => Urgency::Fault,
        (None, IncidentSeverity::Warning) if is_sure => Urgency::Fault,
        (None, IncidentSeverity::Warning) => Urgency::MinorFault,
        (None, IncidentSeverity::Info) if is_sure => Urgency::MinorFault,
        (None, IncidentSeverity::Info) => Urgency::Doubtful,
        (Some(_), IncidentSeverity::Critical) => Urgency::PastOutage,
        (Some(_), IncidentSeverity::Warning) => Urgency::PastFault,
        (Some(_), IncidentSeverity::Info) if is_sure && finding.detected_at.is_none() => {
            Urgency::PastError
        }
        (Some(_), IncidentSeverity::Info) => Urgency::PastNoise,
    };
    let is_proven = finding.fact.is_some() && lead.is_down_or_stalled();
    // What has kept coming beats what was said once.
    let has_lasted = is_sure && finding.detected_at.is_some();
    (
        urgency,
        is_proven,
        is_sure,
        lead.is_last_words,
        has_lasted,
        of(lead),
    )
}
