//! Made-up findings for the tests of what exports them.

use crate::{Evidence, Incident, Role};
use klogwatch_model::{Change, Hash, IncidentSeverity, Span, Time};
use klogwatch_source::SourceStatus;

/// Is in every field of a sample incident that holds log text.
pub const LOG_TEXT: &str = "from-the-log";

/// Open, and five minutes old.
pub fn incident(id: u64, cause: &str, severity: IncidentSeverity) -> Incident {
    let now = Time::from(std::time::SystemTime::now());
    Incident {
        id: Hash(id),
        cause: Some(cause.into()),
        severity,
        current_severity: severity,
        title: format!("Title of {cause}").into(),
        summary: format!("summary {LOG_TEXT}").into(),
        culprit: Some(LOG_TEXT.into()),
        culprit_id: None,
        advice: vec![format!("Run `df -h {LOG_TEXT}`.").into()],
        why: "It lasts.".into(),
        silence: Some(format!("silence {LOG_TEXT}").into()),
        evidence: vec![Evidence {
            role: Role::LastWords,
            time: Some(now),
            node: None,
            component: "etcd".into(),
            file: "etcd.log".into(),
            line: None,
            source: None,
            text: LOG_TEXT.into(),
            message: format!("dying {LOG_TEXT}").into(),
        }],
        changes: vec![Change {
            time: now - Span::seconds(340),
            node: None,
            component: "etcd".into(),
            what: "--quota".into(),
            before: Some("8".into()),
            after: Some(LOG_TEXT.into()),
            file: None,
        }],
        fix: Some(format!("fix {LOG_TEXT}").into()),
        sample: format!("sample {LOG_TEXT}").into(),
        component: "etcd".into(),
        pattern: Some(Hash(7)),
        components: vec!["etcd".into()],
        storms: Vec::new(),
        count: 21,
        started_at: now - Span::minutes(5),
        detected_at: now - Span::minutes(4),
        last_seen: now,
        ended_at: None,
        bare_advice: vec!["Run `df -h`.".into()],
        ..Default::default()
    }
}

pub fn ended(incident: Incident) -> Incident {
    Incident {
        ended_at: Some(incident.last_seen),
        ..incident
    }
}

pub fn source(name: &str, error: Option<&str>) -> SourceStatus {
    SourceStatus {
        name: name.into(),
        component: "etcd".into(),
        lag_bytes: 0,
        error: error.map(str::to_owned),
    }
}
