//! Timelines of what each kind of receiver hears, in paused time.

mod alert_builder;
mod timing;

use std::sync::Mutex;
use std::time::SystemTime;

use reqwest::StatusCode;
use serde_json::Value;
use tokio::time::sleep;

use super::alert_builder::{ALERT_NAME, AlertBuilder};
use super::endpoint::{Failure, Transport};
use super::heartbeat::Heartbeat;
use super::kind::Kind;
use super::kinds::alertmanager::KIND as ALERTMANAGER;
use super::kinds::slack::KIND as SLACK;
use super::kinds::webhook::KIND as WEBHOOK;
use super::stats::DeliveryStats;
use super::*;
use crate::{Identity, parse_label};
use klogwatch_model::IncidentSeverity;
use klogwatch_model::IncidentSeverity::{Critical, Info, Warning};
use klogwatch_model::{Span, Time};
use klogwatch_report::samples::{LOG_TEXT, ended, incident};

const NOTHING: [&str; 0] = [];

#[derive(Clone, Default)]
struct Wire(Arc<Mutex<WireState>>);

#[derive(Default)]
struct WireState {
    requests: Vec<Value>,
    failure: Option<Failure>,
}

impl Transport for Wire {
    async fn send(&self, body: Option<&Value>) -> Result<(), Failure> {
        let mut state = self.0.lock().unwrap();
        state.requests.push(body.cloned().unwrap_or_default());
        state.failure.clone().map_or(Ok(()), Err)
    }
}

impl Wire {
    fn answer(&self, status: u16, retry_after: Option<u64>) {
        let failure = Failure::Answer {
            status: StatusCode::from_u16(status).unwrap(),
            retry_after: retry_after.map(Duration::from_secs),
        };
        self.0.lock().unwrap().failure = (status != 200).then_some(failure);
    }

    /// The requests of the next so many seconds.
    async fn during(&self, seconds: u64) -> Vec<Value> {
        sleep(Duration::from_secs(seconds) + Duration::from_millis(1)).await;
        std::mem::take(&mut self.0.lock().unwrap().requests)
    }
}

struct Timeline {
    wire: Wire,
    incidents: watch::Sender<Arc<[Incident]>>,
    shared: DeliveryHandle,
    receiver: watch::Sender<Arc<Receiver<Wire>>>,
    task: JoinHandle<()>,
}

impl Timeline {
    async fn new(kind: &'static Kind) -> Self {
        Self::with(kind, |_| {}).await
    }

    async fn with(kind: &'static Kind, adjust: impl FnOnce(&mut Receiver<Wire>)) -> Self {
        let wire = Wire::default();
        let external_url = Some("https://cp1.test/watch/".to_owned());
        let identity = Arc::new(Identity {
            node: "cp1".into(),
            external_url,
            ..Identity::default()
        });
        let mut receiver = Receiver {
            receiver_log: "test".into(),
            kind,
            transport: wire.clone(),
            alert_builder: AlertBuilder {
                receiver: "test".into(),
                alert_name: ALERT_NAME,
                identity,
                log_text: true,
            },
            min_severity: Warning,
        };
        adjust(&mut receiver);
        let mut timeline = Self {
            wire,
            incidents: watch::Sender::default(),
            shared: DeliveryHandle::default(),
            receiver: watch::Sender::new(Arc::new(receiver)),
            task: tokio::spawn(async {}),
        };
        assert_eq!(timeline.restart_with([]).await, NOTHING);
        timeline
    }

    fn set(&self, incidents: impl Into<Arc<[Incident]>>) {
        self.incidents.send_replace(incidents.into());
    }

    /// What the receiver hears within two seconds of a change.
    async fn after(&self, incidents: impl Into<Arc<[Incident]>>) -> Vec<String> {
        self.set(incidents);
        self.heard(2).await
    }

    /// Only the saved form of the notification log survives.
    async fn restart_with(&mut self, incidents: impl Into<Arc<[Incident]>>) -> Vec<String> {
        self.task.abort();
        let saved = serde_json::to_string(&*self.shared.notification_log.borrow()).unwrap();
        assert!(!saved.contains(LOG_TEXT));
        self.shared.notification_log = watch::Sender::new(serde_json::from_str(&saved).unwrap());
        self.set(incidents);
        let sender = Sender::new(self.shared.clone());
        self.task = tokio::spawn(sender.run(self.receiver.subscribe(), self.incidents.subscribe()));
        self.heard(2).await
    }

    async fn heard(&self, seconds: u64) -> Vec<String> {
        self.wire.during(seconds).await.iter().map(gist).collect()
    }
}

/// Slack's first line, or a request's alerts: `+` fires and `-` ends.
fn gist(request: &Value) -> String {
    if let Some(text) = request["text"].as_str() {
        return text.lines().next().unwrap().to_owned();
    }
    let alerts = request
        .get("alerts")
        .unwrap_or(request)
        .as_array()
        .unwrap()
        .iter()
        .map(|alert| {
            let text = |pointer| alert.pointer(pointer).and_then(Value::as_str);
            let fires = text("/status").map_or_else(
                || text("/endsAt").unwrap().parse::<Time>().unwrap() > SystemTime::now().into(),
                |status| status == "firing",
            );
            let sign = if fires { '+' } else { '-' };
            format!(
                "{sign}{}/{}",
                text("/labels/cause").unwrap(),
                text("/labels/severity").unwrap()
            )
        });
    alerts.collect::<Vec<_>>().join(" ")
}

fn disk(severity: IncidentSeverity) -> Incident {
    incident(1, "disk-full", severity)
}
