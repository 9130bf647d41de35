//! The task that keeps one receiver up to date.

use std::sync::Arc;
use std::time::{Duration, SystemTime};

use tokio::sync::watch;
use tokio::time::{Instant, sleep_until};
use tokio_stream::StreamExt;
use tokio_stream::wrappers::WatchStream;

use super::endpoint::Transport;
use super::handle::DeliveryHandle;
use super::notification::ReceiverView;
use super::notification_log::ReceiverLog;
use super::rate_limiter::Throttle;
use super::receivers::Receiver;
use klogwatch_report::Incident;

/// Nothing announces the end of a mute.
const MUTE_POLL: Duration = Duration::from_secs(5);

pub struct Sender {
    shared: DeliveryHandle,
    throttle: Throttle,
}

impl Sender {
    pub fn new(shared: DeliveryHandle) -> Self {
        Self {
            shared,
            throttle: Throttle::new(),
        }
    }

    /// Returns once the channel `receiver` is closed.
    pub async fn run<T: Transport>(
        mut self,
        mut receiver: watch::Receiver<Arc<Receiver<T>>>,
        changes: watch::Receiver<Arc<[Incident]>>,
    ) {
        let mut changes = WatchStream::new(changes);
        let Some(mut incidents) = changes.next().await else {
            return;
        };
        loop {
            let current = receiver.borrow_and_update().clone();
            let again = self.update(&current, &incidents).await;
            tokio::select! {
                // Changes before the timer, so that a retry never carries a stale alert.
                biased;
                Some(changed) = changes.next() => incidents = changed,
                reloaded = receiver.changed() => if reloaded.is_err() { return },
                () = sleep_until(again.unwrap_or_else(Instant::now)), if again.is_some() => {}
            }
        }
    }

    /// Sends at most one request. Returns when to come back if nothing changes.
    async fn update<T: Transport>(
        &mut self,
        receiver: &Receiver<T>,
        incidents: &[Incident],
    ) -> Option<Instant> {
        let view = ReceiverView {
            incidents,
            alert_builder: &receiver.alert_builder,
            min_severity: receiver.min_severity,
            muted: self.shared.mute().await.muted,
            now: SystemTime::now().into(),
        };
        let known = self
            .shared
            .notification_log
            .borrow()
            .receiver_log(&receiver.receiver_log)
            .cloned();
        let mut receiver_log = known.unwrap_or_else(|| view.open_receiver_log());
        let message = (receiver.kind.compose)(&mut receiver_log, &view);
        self.record(&receiver.receiver_log, &receiver_log);

        let mute_poll = (view.muted && !incidents.is_empty()).then_some(MUTE_POLL);
        let Some(message) = message else {
            return mute_poll.map(|pause| Instant::now() + pause);
        };
        if Instant::now() < self.throttle.next() {
            return Some(self.throttle.next());
        }

        let rate_limiter = receiver.kind.rate_limiter;
        let outcome = receiver.transport.send(Some(&message.body)).await;
        self.shared
            .stats
            .record(&receiver.alert_builder.receiver, &outcome);
        match outcome {
            Err(failure) if !failure.is_final() => {
                self.throttle.failed(rate_limiter, failure.retry_after());
                Some(self.throttle.next())
            }
            _ => {
                self.record(&receiver.receiver_log, &message.delivered);
                self.throttle.sent(rate_limiter);
                let resend = rate_limiter
                    .resend
                    .map(|resend| Instant::now() + mute_poll.unwrap_or(resend));
                Some(resend.unwrap_or(self.throttle.next()))
            }
        }
    }

    fn record(&self, name: &str, receiver_log: &ReceiverLog) {
        self.shared
            .notification_log
            .send_if_modified(|notification_log| notification_log.record(name, receiver_log));
    }
}
