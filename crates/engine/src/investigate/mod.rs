//! From evidence to findings. It is a pure function, and remembers nothing.
//!
//! 1. Each storm, exit, fatal fact and missing member is a [`Suspect`].
//! 2. The walk goes from each to the suspect that accounts for it (`links`), as far as it can.
//! 3. What ends at one root is one [`Finding`], led by the suspect with the best score.
//! 4. Where that makes no incident and the input has ended, single lines are suspects too.

mod blame;
mod chain;
mod changes;
mod cluster;
mod detail;
mod facts;
mod finding;
mod lines;
mod links;
mod score;
mod severity;
mod suspect;
mod walk;

use klogwatch_model::{Hash, Weight};

pub use self::blame::{Failover, MemberClaim};
pub use self::cluster::{Cluster, Member, clusters, is_only_member};
pub use self::finding::Finding;
pub use self::severity::{SeverityReason, SeverityReasons};
pub use self::suspect::{Basis, Specificity, Suspect};
use crate::{Evidence, Rules};

/// The one to lead with comes first.
pub fn investigate<'a>(evidence: &'a Evidence, rules: &'a Rules) -> Vec<Finding<'a>> {
    let mut suspects = suspect::storms_and_exits(evidence, rules);
    suspects.extend(facts::fatal(evidence, rules));
    blame::members(&mut suspects, evidence, rules);
    let (mut groups, lesser): (Vec<_>, Vec<_>) = walk::group(suspects, rules)
        .into_iter()
        .partition(|group| group.members.iter().any(|member| member.opens_incident));

    // What healthy clusters log too is no finding by itself, nor is a restart that gave no reason.
    let lesser = lesser.into_iter().flat_map(|group| group.members);
    let mut lesser: Vec<_> = lesser.filter(|it| it.basis != Basis::Storm).collect();
    lesser.retain(|it| it.is_last_words || !it.kept_working);
    if evidence.watermarks.has_ended {
        lesser.extend(lines::suspects(evidence, rules));
    }
    groups.extend(walk::group(lesser, rules));

    let conclude = |group| Finding::new(group, evidence, rules);
    let mut findings: Vec<_> = groups.into_iter().map(conclude).collect();
    let unused = facts::unused(&findings, evidence, rules);
    findings.extend(unused.into_iter().map(walk::Group::of).map(conclude));
    findings.sort_by_cached_key(|finding| std::cmp::Reverse(score::of_finding(finding)));
    findings
}

/// Whether something that could be the root of this finding is about to become a storm.
pub fn may_improve(finding: &Finding<'_>, evidence: &Evidence, rules: &Rules) -> bool {
    let lead = finding.lead();
    if lead.storm.is_failure() || finding.fact.is_some() {
        return false;
    }
    let is_outage = lead.weight() == Weight::Critical;
    let has_just_failed = |process: &crate::detect::Process| {
        let storm: Option<Hash> = process.failure.as_ref().and_then(|failure| failure.storm);
        process.awaits_restart() && storm.is_none()
    };
    let could_explain = |id: &str| match (rules.catalogue.find(id), lead.cause) {
        (Some(cause), Some(own)) if lead.specificity > Specificity::Symptom => {
            cause.leads_to(&own.id) || (cause.blocks && is_outage)
        }
        (cause, _) => cause.is_some(),
    };
    let now = evidence.watermarks.now;
    let mut pending = evidence.storms.pending_causes(now, rules.limits.max_gap);
    (is_outage && evidence.processes.iter().any(has_just_failed)) || pending.any(could_explain)
}
