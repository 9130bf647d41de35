//! Sends a receiver a made-up alert and its end, in the way that it is sent real ones.

use std::time::{Duration, SystemTime};

use tokio::time::sleep;

use super::alert_builder::AlertBuilder;
use super::endpoint::{Failure, Transport};
use super::notification::ReceiverView;
use super::notification_log::ReceiverLog;
use super::receivers::{Receiver, Receivers};
use klogwatch_model::{Confidence, Hash, IncidentSeverity, Span, Status, Time};
use klogwatch_report::Incident;

/// A name of its own keeps it out of the groups and inhibitions of real alerts.
const ALERT_NAME: &str = "KlogwatchTest";
/// Alertmanager passes on at once an alert that is older than its `group_wait`. A new one would end
/// while it waited, and reach nobody.
const AGE: Span = Span::minutes(4);
/// Time for that, before the end arrives.
const PAUSE: Duration = Duration::from_secs(2);

/// One sentence for each receiver. The heartbeat is left out: a beat would hide a dead daemon.
pub async fn send_test_alerts(
    receivers: Receivers,
    severity: IncidentSeverity,
) -> Vec<Result<String, String>> {
    let test = |receiver: Receiver| async move {
        let name = &receiver.alert_builder.receiver;
        match send(&receiver, severity).await {
            Ok(severity) => Ok(format!(
                "{name} accepted a {severity} test alert, and its resolution"
            )),
            Err(failure) => Err(format!("cannot deliver to {name}: {failure}")),
        }
    };
    let tasks: Vec<_> = receivers
        .each
        .into_iter()
        .map(test)
        .map(tokio::spawn)
        .collect();
    let mut outcomes = Vec::new();
    for task in tasks {
        outcomes.push(task.await.unwrap_or_else(|error| Err(error.to_string())));
    }
    outcomes
}

pub(super) async fn send<T: Transport>(
    receiver: &Receiver<T>,
    severity: IncidentSeverity,
) -> Result<IncidentSeverity, Failure> {
    let severity = severity.max(receiver.min_severity);
    let alert_builder = AlertBuilder {
        alert_name: ALERT_NAME,
        ..receiver.alert_builder.clone()
    };
    let tell = async |incident: Incident, mut receiver_log: ReceiverLog, now: Time| {
        let incidents = &[incident];
        let view = ReceiverView {
            incidents,
            alert_builder: &alert_builder,
            min_severity: severity,
            muted: false,
            now,
        };
        match (receiver.kind.compose)(&mut receiver_log, &view) {
            Some(message) => receiver
                .transport
                .send(Some(&message.body))
                .await
                .map(|()| message.delivered),
            None => Ok(receiver_log),
        }
    };

    let started_at = Time::from(SystemTime::now()) - AGE;
    let receiver_log = tell(
        incident(severity, started_at),
        ReceiverLog::default(),
        started_at,
    )
    .await?;
    sleep(PAUSE).await;
    let now = Time::from(SystemTime::now());
    tell(
        Incident {
            ended_at: Some(now),
            status: Status::Over,
            ..incident(severity, started_at)
        },
        receiver_log,
        now,
    )
    .await?;
    Ok(severity)
}

fn incident(severity: IncidentSeverity, started_at: Time) -> Incident {
    let advice = vec!["Nothing is wrong: someone ran `klogwatch check --send-test`.".into()];
    Incident {
        id: Hash::of(started_at.to_string()),
        cause: Some("test".into()),
        severity,
        current_severity: severity,
        confidence: Confidence::Confirmed,
        title: "A test alert from klogwatch".into(),
        component: "klogwatch".into(),
        components: vec!["klogwatch".into()],
        bare_advice: advice.clone(),
        advice,
        count: 1,
        started_at,
        ..Incident::default()
    }
}
