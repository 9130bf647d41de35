//! Works out what a receiver has yet to be told.

use std::cmp::Reverse;
use std::sync::Arc;

use super::alert_builder::AlertBuilder;
use super::notification_log::{Alert, ReceiverLog};
use klogwatch_model::{Hash, IncidentSeverity, Time};
use klogwatch_report::Incident;

/// One moment, as one receiver is to see it.
pub struct ReceiverView<'a> {
    pub incidents: &'a [Incident],
    pub alert_builder: &'a AlertBuilder,
    pub min_severity: IncidentSeverity,
    pub muted: bool,
    pub now: Time,
}

#[derive(Debug)]
pub enum Notification<'a> {
    Started {
        incident: &'a Incident,
        alert: Alert,
    },
    /// Its cause, culprit or component is another. It is the same alert, with the same labels.
    Revised {
        incident: &'a Incident,
        alert: Alert,
        former_title: Arc<str>,
    },
    /// Its severity or a label of the user's is another, so a new alert replaces the former.
    Changed {
        incident: &'a Incident,
        alert: Alert,
        former: Alert,
    },
    /// The incident has ended, sunk below the receiver's severity, or merged into another.
    Ended { former: Alert, at: Time },
    /// It came and went before the receiver could be reached.
    Missed {
        incident: &'a Incident,
        alert: Alert,
        at: Time,
    },
}

impl<'a> ReceiverView<'a> {
    pub fn incident(&self, id: Hash) -> Option<&'a Incident> {
        self.incidents.iter().find(|incident| incident.id == id)
    }

    /// A new receiver is not told of the past.
    pub fn open_receiver_log(&self) -> ReceiverLog {
        ReceiverLog {
            settled: self.ended().map(|incident| incident.id).collect(),
            ..ReceiverLog::default()
        }
    }

    /// Settles what needs no word, and returns the rest, the most urgent first.
    pub fn review(&self, receiver_log: &mut ReceiverLog) -> Vec<Notification<'a>> {
        receiver_log
            .settled
            .retain(|&id| self.incident(id).is_some());
        let unwanted = self
            .ended()
            .filter(|incident| self.muted || incident.severity < self.min_severity);
        receiver_log
            .settled
            .extend(unwanted.map(|incident| incident.id));

        self.follow_new_ids(receiver_log);

        // Mute holds back new alerts, but not the end of one that was sent.
        let mut notifications = if self.muted {
            Vec::new()
        } else {
            self.news(receiver_log)
        };
        notifications.extend(self.ends(receiver_log));
        notifications.extend(self.missed(receiver_log));
        notifications
    }

    /// An incident can go on under another id, after a merge or an upgrade. Its alert goes on too.
    fn follow_new_ids(&self, receiver_log: &mut ReceiverLog) {
        for incident in self.incidents.iter().filter(|it| self.wants(it)) {
            if receiver_log.firing.contains_key(&incident.id) {
                continue;
            }
            let fresh = self
                .alert_builder
                .alert(incident, incident.current_severity);
            let former = receiver_log.firing.values().find(|former| {
                self.incident(former.incident).is_none()
                    && former.is_routed_like(&fresh)
                    && is_part_of(former, incident, &fresh)
            });
            let former_id = former.map(|former| former.incident);
            if let Some(mut alert) = former_id.and_then(|id| receiver_log.firing.remove(&id)) {
                alert.first_incident.get_or_insert(alert.incident);
                alert.incident = incident.id;
                receiver_log.firing.insert(incident.id, alert);
            }
        }
    }

    fn news(&self, receiver_log: &mut ReceiverLog) -> Vec<Notification<'a>> {
        let mut wanted: Vec<_> = self
            .incidents
            .iter()
            .filter(|incident| self.wants(incident))
            .collect();
        wanted.sort_by_key(|incident| Reverse(incident.current_severity));
        wanted
            .into_iter()
            .filter_map(|incident| self.news_of(incident, receiver_log))
            .collect()
    }

    fn news_of(
        &self,
        incident: &'a Incident,
        receiver_log: &mut ReceiverLog,
    ) -> Option<Notification<'a>> {
        let fresh = self
            .alert_builder
            .alert(incident, incident.current_severity);
        let Some(former) = receiver_log.firing.get_mut(&incident.id) else {
            return Some(Notification::Started {
                incident,
                alert: fresh,
            });
        };
        if !former.is_routed_like(&fresh) {
            return Some(Notification::Changed {
                incident,
                alert: Alert {
                    first_incident: former.first_incident,
                    ..fresh
                },
                former: former.clone(),
            });
        }
        let alert = Alert {
            title: fresh.title,
            diagnosis: fresh.diagnosis,
            ..former.clone()
        };
        if former.diagnosis.is_some() && former.diagnosis != alert.diagnosis {
            return Some(Notification::Revised {
                incident,
                alert,
                former_title: Arc::clone(&former.title),
            });
        }
        *former = alert;
        None
    }

    fn ends(&self, receiver_log: &ReceiverLog) -> impl Iterator<Item = Notification<'a>> {
        receiver_log.firing.values().filter_map(|former| {
            let incident = self.incident(former.incident);
            let at = incident
                .and_then(|incident| incident.ended_at)
                .map_or(self.now, |at| at.min(self.now));
            let over = !incident.is_some_and(|incident| self.wants(incident));
            over.then(|| Notification::Ended {
                former: former.clone(),
                at,
            })
        })
    }

    fn missed(&self, receiver_log: &ReceiverLog) -> impl Iterator<Item = Notification<'a>> {
        let untold =
            |id| !receiver_log.firing.contains_key(&id) && !receiver_log.settled.contains(&id);
        self.incidents
            .iter()
            .filter(move |incident| untold(incident.id))
            .filter_map(|incident| {
                let at = incident.ended_at?;
                Some(Notification::Missed {
                    incident,
                    alert: self.alert_builder.alert(incident, incident.severity),
                    at,
                })
            })
    }

    fn wants(&self, incident: &Incident) -> bool {
        incident.ended_at.is_none() && incident.current_severity >= self.min_severity
    }

    fn ended(&self) -> impl Iterator<Item = &'a Incident> {
        self.incidents
            .iter()
            .filter(|incident| incident.ended_at.is_some())
    }
}

/// Whether an alert is about the cause of this incident, or about one of its processes.
fn is_part_of(alert: &Alert, incident: &Incident, fresh: &Alert) -> bool {
    let agree_on = |name| alert.label(name) == fresh.label(name);
    if alert.label("cause").is_some() && agree_on("cause") {
        return agree_on("node") && agree_on("culprit");
    }
    let in_chain = incident.chain.iter().map(|link| &link.component);
    let mut components = incident.components.iter().chain(in_chain);
    agree_on("node") && components.any(|component| alert.label("component") == Some(component))
}

impl Notification<'_> {
    pub fn mark_sent(&self, receiver_log: &mut ReceiverLog) {
        match self {
            Self::Started { alert, .. }
            | Self::Revised { alert, .. }
            | Self::Changed { alert, .. } => {
                receiver_log.firing.insert(alert.incident, alert.clone());
            }
            Self::Ended { former: alert, .. } | Self::Missed { alert, .. } => {
                receiver_log.firing.remove(&alert.incident);
                receiver_log.settled.insert(alert.incident);
            }
        }
    }
}
