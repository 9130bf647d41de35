//! The sentence that says why a finding has its severity.

use klogwatch_engine::Thresholds;
use klogwatch_engine::investigate::SeverityReason;
use klogwatch_model::IncidentSeverity;

/// `severity` may be higher than its reason's, once the storms that showed an outage are forgotten.
pub fn why(mut reason: SeverityReason, severity: IncidentSeverity, limits: &Thresholds) -> String {
    if severity > reason.severity() && severity == IncidentSeverity::Critical {
        reason = reason.max(SeverityReason::Stalled);
    }
    let usual = limits.page_after;
    let at_install = limits.page_after_install.max(usual);
    let sentence = match reason {
        SeverityReason::Down => &format!("A control-plane process was down for {usual} or more"),
        SeverityReason::Stalled => {
            &format!("A control-plane process was running, but not working, for {usual} or more")
        }
        SeverityReason::Pending => &format!(
            "A control-plane process is down or stalled, which pages once it has lasted {usual}"
        ),
        SeverityReason::PendingAtInstall => &format!(
            "A control-plane process that has not worked since its install or the boot is down or stalled, which pages once it has lasted {at_install}"
        ),
        SeverityReason::MemberGone => &format!(
            "Another master's etcd member was missing for {} or more, and a master that has lost power cannot page for itself",
            limits.page_after_peer
        ),
        SeverityReason::MemberMissing => &format!(
            "Another master's etcd member is missing, which pages once it has lasted {}",
            limits.page_after_peer
        ),
        SeverityReason::NodeFailing => {
            "The kubelet or the container runtime is failing, but no control-plane process is known to be down"
        }
        SeverityReason::AffectsCluster => {
            "Its cause affects the cluster, but no control-plane process is down or stalled"
        }
        SeverityReason::UnknownErrors => {
            "Errors with no known cause keep coming, but no control-plane process is down or stalled"
        }
        SeverityReason::UsualAtInstall => {
            "Every install logs this until its roles and its network are in place"
        }
        SeverityReason::Faded => {
            "It has no known cause, and has lasted an hour, and nothing has failed"
        }
        SeverityReason::AddOnErrors => {
            "An add-on logs errors with no known cause, and keeps running"
        }
        SeverityReason::Minor => {
            "It affects only one workload, or is only warnings with no known cause"
        }
        SeverityReason::Surge => "Only the volume of the log has changed",
    };
    format!("{sentence}.")
}
