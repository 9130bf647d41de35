//! The alerts that klogwatch raises about itself: it is stuck, or a log is gone or cannot be read.
//!
//! Their ids do not depend on the time, so a restarted daemon does not send them again.

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::daemon::reader_status::STUCK_AFTER;
use klogwatch_model::{Hash, IncidentSeverity, Span, Time};
use klogwatch_report::{Incident, printable, words};
use klogwatch_source::UnavailableLog;

const COMPONENT: &str = "klogwatch";
/// Longer than a rotation takes, or the start of a pod's replacement.
const UNAVAILABLE_FOR: Span = Span::seconds(15);
const HANG_ADVICE: &str = "See whether a disk or a network mount hangs: `dmesg -T | tail` and `grep -E 'nfs|fuse' /proc/mounts`";

pub fn stuck_reader(now: Time) -> Incident {
    let wait = STUCK_AFTER.into();
    let summary = format!(
        "klogwatch has been stuck for over {}, as when a log's disk hangs",
        words::duration(wait)
    );
    let advice = [
        HANG_ADVICE.into(),
        "If etcd or the container runtime uses the same disk, check the control plane now".into(),
    ];
    Incident {
        id: Hash::of(COMPONENT),
        why: "No outage on this node is noticed until reading resumes.".into(),
        title: "The logs cannot be read".into(),
        summary: summary.into(),
        ..warning(&advice, now - wait, now)
    }
}

/// One for each component of the control plane or the node, and one for all other logs.
pub fn unavailable_logs(unavailable: &[UnavailableLog], now: Time) -> Vec<Incident> {
    let mut by_component = BTreeMap::<_, Vec<_>>::new();
    for log in unavailable
        .iter()
        .filter(|log| now - log.since >= UNAVAILABLE_FOR)
    {
        by_component
            .entry(log.component.as_deref())
            .or_default()
            .push(log);
    }
    let groups = by_component.into_values();
    groups
        .filter_map(|logs| {
            unavailable_log(logs.iter().min_by_key(|log| log.since)?, logs.len() - 1).into()
        })
        .collect()
}

pub fn id_of_unavailable(component: Option<&str>) -> Hash {
    Hash::of(COMPONENT)
        .and("unseen")
        .and(component.unwrap_or_default())
}

fn unavailable_log(log: &UnavailableLog, others: usize) -> Incident {
    let component = log.component.as_deref();
    let id = id_of_unavailable(component);
    let title = match component {
        Some(component) if log.is_gone => format!("The log of {component} is gone"),
        Some(component) => format!("The log of {component} cannot be read"),
        None => "A log cannot be read".to_owned(),
    };
    let summary = match others {
        0 => log.problem.clone(),
        _ => format!("{}, and {others} more", log.problem),
    };
    let advice: [Arc<str>; 2] = if log.is_gone {
        [
            "See whether the program still runs. If it does, it writes a new log once it is restarted".into(),
            format!("If it was removed from this node: `klogwatch dismiss {id}`").into(),
        ]
    } else {
        [
            "Run `klogwatch check` as the daemon's user. If it is refused after a rotation, see the mode that logrotate's `create` sets".into(),
            HANG_ADVICE.into(),
        ]
    };
    Incident {
        id,
        why: "Without this log, klogwatch may miss an outage, and cannot resolve an open alert."
            .into(),
        title: printable(&title).into(),
        summary: printable(&summary).into(),
        culprit_id: Some(component.unwrap_or("other-logs").into()),
        ..warning(&advice, log.since, log.since + UNAVAILABLE_FOR)
    }
}

fn warning(advice: &[Arc<str>], started_at: Time, detected_at: Time) -> Incident {
    Incident {
        severity: IncidentSeverity::Warning,
        current_severity: IncidentSeverity::Warning,
        advice: advice.to_vec(),
        bare_advice: advice.to_vec(),
        component: COMPONENT.into(),
        components: vec![COMPONENT.into()],
        started_at,
        detected_at,
        last_seen: detected_at,
        ..Incident::default()
    }
}
