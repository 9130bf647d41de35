//! The labels and annotations of an alert.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::notification_log::{Alert, Labels};
use crate::incident_text::IncidentText;
use crate::{Identity, labels};
use klogwatch_model::{Hash, IncidentSeverity, Status};
use klogwatch_report::Incident;
use klogwatch_report::printable;

pub const ALERT_NAME: &str = "KlogErrorStorm";
/// Of an incident that is no longer listed, nothing more is known.
const GONE: &str = "This incident is over, or has become part of another.";

pub type Annotations = BTreeMap<&'static str, String>;

/// How alerts are worded for one receiver.
#[derive(Clone)]
pub struct AlertBuilder {
    pub receiver: String,
    pub alert_name: &'static str,
    pub identity: Arc<Identity>,
    pub log_text: bool,
}

impl AlertBuilder {
    pub fn alert(&self, incident: &Incident, severity: IncidentSeverity) -> Alert {
        let mut labels = self.shared_labels();
        labels.insert("node".to_owned(), self.identity.node_of(incident));
        let own = labels::identify(incident, severity);
        labels.extend(
            own.into_iter()
                .map(|(name, value)| (name.to_owned(), value)),
        );
        let diagnosis = Hash::of(&*incident.component)
            .and(incident.cause.as_deref().unwrap_or_default())
            .and(incident.culprit_id.as_deref().unwrap_or_default());
        let title = printable(&incident.title).into();
        Alert {
            incident: incident.id,
            labels,
            title,
            started_at: incident.started_at,
            diagnosis: Some(diagnosis),
            first_incident: None,
        }
    }

    /// Those of every alert about the daemon's own node.
    pub fn shared_labels(&self) -> Labels {
        let own = [
            ("alertname", self.alert_name),
            ("node", &self.identity.node),
        ];
        self.identity
            .labels()
            .chain(own)
            .map(|(name, value)| (name.to_owned(), value.to_owned()))
            .collect()
    }

    /// Unlike the labels, these follow the diagnosis.
    pub fn annotations(&self, alert: &Alert, incident: Option<&Incident>) -> Annotations {
        let cause = incident.map_or(alert.label("cause"), |incident| incident.cause.as_deref());
        let mut annotations = vec![
            ("incident", Some(alert.incident.to_string())),
            ("cause", cause.map(str::to_owned)),
            ("link", self.identity.incident_link(alert.incident)),
            ("runbook_url", self.identity.runbook_link(cause)),
        ];
        match incident {
            Some(incident) => {
                let title = printable(&incident.title);
                let text = IncidentText::of(incident, self.log_text);
                let headline = format!("{title} on {}.", self.identity.node_of(incident));
                annotations.extend([
                    (
                        "description",
                        Some([vec![headline], text.lines()].concat().join("\n")),
                    ),
                    ("summary", text.summary.or_else(|| Some(title.to_string()))),
                    ("last_words", text.last_words),
                    (
                        "changed",
                        (!text.changes.is_empty()).then(|| text.changes.join("\n")),
                    ),
                    ("sample", text.sample),
                    ("fix", text.fix),
                    ("confidence", Some(incident.confidence.as_str().to_owned())),
                    ("status", Some(incident.status.as_str().to_owned())),
                    ("chain", text.chain),
                    ("why", text.why),
                    ("silence", text.silence),
                ]);
            }
            None => {
                annotations.push(("status", Some(Status::Over.as_str().to_owned())));
                annotations.push(("summary", Some(alert.title.to_string())));
                annotations.push(("description", Some(GONE.to_owned())));
            }
        }
        annotations
            .into_iter()
            .filter_map(|(name, value)| Some((name, value?)))
            .collect()
    }
}
