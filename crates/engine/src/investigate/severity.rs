//! How much a finding asks of a person, and why. Consequence decides; words only name the cause.

use std::collections::BTreeMap;

use klogwatch_model::{IncidentSeverity, Span, StormKind, Tier, Weight};
use klogwatch_rules::catalogue::RBAC_DENIED;

use super::{MemberClaim, Suspect};
use crate::detect::TimeRange;
use crate::detect::storms::INSTALL_TIME;
use crate::{Rules, Thresholds};

/// A page is taken back once the control plane has worked for this long, whatever else goes on.
const PAGE_LAPSES_AFTER: Span = Span::minutes(5);
/// An unknown storm that lasts this long with no consequence is noise.
const UNKNOWN_FADES_AFTER: Span = Span::minutes(60);
/// A new API server refuses everyone until it has made the default roles, which may take it this long.
const ROLES_TIME: Span = Span::seconds(30);

/// A level, by its reason. A later one is graver.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum SeverityReason {
    #[default]
    Surge,
    Minor,
    /// Add-ons log errors all day on clusters that work.
    AddOnErrors,
    Faded,
    UsualAtInstall,
    UnknownErrors,
    AffectsCluster,
    NodeFailing,
    MemberMissing,
    PendingAtInstall,
    /// An outage that has not lasted long enough to page.
    Pending,
    /// Another master's member has been missing for so long that nobody there may be able to page.
    MemberGone,
    Stalled,
    Down,
}

impl SeverityReason {
    pub fn severity(self) -> IncidentSeverity {
        match self {
            Self::Down | Self::Stalled | Self::MemberGone => IncidentSeverity::Critical,
            Self::Pending
            | Self::PendingAtInstall
            | Self::MemberMissing
            | Self::NodeFailing
            | Self::AffectsCluster
            | Self::UnknownErrors => IncidentSeverity::Warning,
            Self::UsualAtInstall | Self::Faded | Self::AddOnErrors | Self::Minor | Self::Surge => {
                IncidentSeverity::Info
            }
        }
    }
}

#[derive(Clone, Copy, Debug, Default)]
pub struct SeverityReasons {
    pub highest: SeverityReason,
    pub current: SeverityReason,
    /// The control plane was down or stalled until lately.
    pub is_down_or_stalled: bool,
}

/// `is_proven`: a fact shows that waiting will not help, so an install gets no extra time.
pub fn judge(members: &[Suspect<'_>], is_proven: bool, rules: &Rules) -> SeverityReasons {
    let faults: Vec<_> = members.iter().filter(|it| it.opens_incident).collect();
    let latest = faults
        .iter()
        .map(|it| it.storm.last_seen)
        .max()
        .unwrap_or_default();
    let is_recent = |outage: TimeRange| latest - outage.until < PAGE_LAPSES_AFTER;
    let is_down_or_stalled = |it: &&Suspect<'_>| {
        it.lacks_sign_of_health && it.weight() == Weight::Critical
            || it.storm.summary.outage.is_some_and(is_recent)
    };
    let is_down_or_stalled = faults.iter().any(is_down_or_stalled);

    let ticket = faults
        .iter()
        .map(|it| short_of_a_page(it))
        .max()
        .unwrap_or_default();
    let highest = page(&faults, is_proven, &rules.limits).unwrap_or(ticket);
    let has_faded = |it: &&Suspect<'_>| {
        let age = it.storm.last_seen - it.storm.started_at;
        short_of_a_page(it) != SeverityReason::UnknownErrors || age >= UNKNOWN_FADES_AFTER
    };
    let current = match highest {
        SeverityReason::UnknownErrors if faults.iter().all(has_faded) => SeverityReason::Faded,
        outage if outage >= SeverityReason::PendingAtInstall && !is_down_or_stalled => {
            SeverityReason::AffectsCluster
        }
        unchanged => unchanged,
    };
    SeverityReasons {
        highest,
        current,
        is_down_or_stalled,
    }
}

fn page(faults: &[&Suspect<'_>], is_proven: bool, limits: &Thresholds) -> Option<SeverityReason> {
    let mut stalls = BTreeMap::<_, Vec<_>>::new();
    for fault in faults.iter().filter(|it| !is_missing_member(it)) {
        let mut wait = limits.page_after;
        if fault.storm.is_at_install && !is_proven {
            wait = wait.max(limits.page_after_install);
        }
        for outage in fault.storm.summary.outages() {
            if !fault.storm.is_failure() && fault.fact.is_none() {
                stalls
                    .entry(fault.node_key)
                    .or_default()
                    .push((outage, wait));
            } else if outage.span() >= wait {
                return Some(SeverityReason::Down);
            }
        }
    }
    // Each node counts alone: masters that are upgraded one after the other are no outage.
    let mut nodes = stalls.into_values();
    nodes
        .any(|stalls| lasts(stalls, limits.max_gap))
        .then_some(SeverityReason::Stalled)
}

/// A stall can change its wording on the way, so that no one storm lasts long enough.
fn lasts(mut stalls: Vec<(TimeRange, Span)>, max_gap: Span) -> bool {
    stalls.sort_unstable_by_key(|&(stall, wait)| (stall.since, wait));
    let mut joined: Option<(TimeRange, Span)> = None;
    for (mut stall, mut wait) in stalls {
        if let Some((before, waited)) = joined.filter(|(it, _)| stall.since - it.until <= max_gap) {
            stall.since = before.since;
            stall.until = stall.until.max(before.until);
            wait = wait.max(waited);
        }
        if stall.span() >= wait {
            return true;
        }
        joined = Some((stall, wait));
    }
    false
}

/// It pages by a limit of its own, through its weight.
fn is_missing_member(suspect: &Suspect<'_>) -> bool {
    matches!(suspect.member_claim, Some(MemberClaim::Missing(_)))
}

fn short_of_a_page(suspect: &Suspect<'_>) -> SeverityReason {
    let storm = &suspect.storm;
    let is_early = storm.is_at_install && storm.last_seen - storm.started_at < INSTALL_TIME;
    let awaits_roles = storm.is_at_install
        && storm.cause() == Some(RBAC_DENIED)
        && !storm.is_failure()
        && storm.last_seen - storm.started_at < ROLES_TIME;
    match (suspect.weight(), suspect.cause) {
        _ if awaits_roles => SeverityReason::UsualAtInstall,
        (Weight::Critical, _) if is_missing_member(suspect) => SeverityReason::MemberGone,
        _ if is_missing_member(suspect) => SeverityReason::MemberMissing,
        (Weight::Critical, _) if storm.is_at_install => SeverityReason::PendingAtInstall,
        (Weight::Critical, _) => SeverityReason::Pending,
        _ if storm.kind == StormKind::Surge => SeverityReason::Surge,
        (Weight::None | Weight::Evidence | Weight::Info, _) => SeverityReason::Minor,
        _ if storm.is_failure() && storm.process.tier == Tier::Node => SeverityReason::NodeFailing,
        (_, Some(cause)) if is_early && cause.usual_at_install => SeverityReason::UsualAtInstall,
        (_, Some(_)) => SeverityReason::AffectsCluster,
        (_, None) if storm.process.is_add_on() => SeverityReason::AddOnErrors,
        (_, None) => SeverityReason::UnknownErrors,
    }
}
