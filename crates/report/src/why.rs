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
            "A control-plane process is down or stalled. This becomes critical after {usual}"
        ),
        SeverityReason::PendingAtInstall => &format!(
            "A control-plane process has not worked since the installation or the boot. This becomes critical after {at_install}"
        ),
        SeverityReason::MemberGone => &format!(
            "Another master's etcd member was missing for {} or more. That master may be unable to send alerts",
            limits.page_after_peer
        ),
        SeverityReason::MemberMissing => &format!(
            "Another master's etcd member is missing. This becomes critical after {}",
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
            "This is expected during an installation, until RBAC and the pod network are ready"
        }
        SeverityReason::Faded => {
            "Its cause is unknown, but nothing has failed in the hour that it has lasted"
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
