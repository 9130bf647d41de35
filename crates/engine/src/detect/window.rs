//! The recent events of one key, and whether they amount to a storm.
//!
//! A healthy boot logs 60 errors in two seconds, and a real outage may log one every three:
//! persistence makes a storm, not volume.

use super::storm::{Bucket, Storm, StormTrigger};
use super::summary::LineSummary;
use crate::Thresholds;
use serde::{Deserialize, Serialize};
use std::collections::VecDeque;
use std::sync::Arc;

use klogwatch_model::{Hash, Quote, Span, StormKind, Time, Weight};
use klogwatch_rules::recognize::rbac::Denial;
use klogwatch_rules::recognize::{Line, SAMPLE_BYTES};

const SLOT: Span = Span::seconds(5);
const FLOOD_WINDOW: Span = Span::seconds(10);
const MINUTE: Span = Span::minutes(1);
const SLOW_QUIET_FACTOR: i64 = 5;
/// A storm that is back within this time gets a longer quiet period, so that it does not flap.
const RETURN_WINDOW: Span = Span::minutes(30);
const MAX_QUIET: Span = Span::minutes(15);

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct PastStorm {
    started_at: Time,
    last_seen: Time,
    quiet: Span,
}

/// While its storm is open, a window is empty and the storm does the counting.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Window {
    pub key: Hash,
    pub cause: Option<Arc<str>>,
    pub storm: Option<Hash>,
    #[serde(rename = "tally")]
    pub summary: LineSummary,
    pub last_seen: Time,
    /// The first line since the last long gap.
    pub(crate) first: Option<Quote>,
    pub(crate) seconds: VecDeque<Bucket>,
    /// Only where there is a cause.
    pub(crate) minutes: VecDeque<Bucket>,
    pub(crate) previous: Option<PastStorm>,
}

impl Window {
    pub fn new(key: Hash, cause: Option<Arc<str>>) -> Self {
        Self {
            key,
            cause,
            ..Self::default()
        }
    }

    /// Whether an event this old was part of a storm that has ended.
    pub fn is_spent(&self, time: Time) -> bool {
        self.previous
            .as_ref()
            .is_some_and(|ended| (ended.started_at..=ended.last_seen).contains(&time))
    }

    /// Whether it can no longer bear on any line to come.
    pub fn is_stale(&self, now: Time) -> bool {
        self.storm.is_none() && now - self.last_seen > RETURN_WINDOW + MAX_QUIET
    }

    /// Its storm has ended, and it has had no line since.
    pub fn is_resting(&self) -> bool {
        self.storm.is_none()
            && self
                .previous
                .as_ref()
                .is_some_and(|ended| self.last_seen <= ended.last_seen)
    }

    pub fn is_worth_keeping(&self) -> bool {
        self.previous.is_some()
            || self
                .seconds
                .iter()
                .map(|bucket| u64::from(bucket.count))
                .sum::<u64>()
                > 1
    }

    pub fn add(
        &mut self,
        line: Line<'_>,
        denial: Option<&Arc<Denial>>,
        time: Time,
        limits: &Thresholds,
    ) -> Option<StormTrigger> {
        if time < self.last_seen - limits.window {
            // Not disorder, but another stretch of the log.
            self.forget();
            self.minutes.clear();
        } else if time > self.last_seen + limits.max_gap {
            // A boot and a restart a minute later are two short troubles, not one long one.
            self.forget();
        }
        let time = if self.seconds.is_empty() {
            time
        } else {
            time.max(self.last_seen)
        };
        self.last_seen = time;
        self.summary.add(line, denial, time, limits.max_gap);
        self.first.get_or_insert_with(|| line.quote(SAMPLE_BYTES));
        push(&mut self.seconds, time, Span::seconds(1), limits.window);
        if self.cause.is_some() {
            push(
                &mut self.minutes,
                time,
                MINUTE,
                MINUTE * (i64::from(limits.slow_minutes.get()) + 1),
            );
        }

        let (kind, buckets) = self.detect(line.weight(), limits)?;
        self.seconds = VecDeque::new();
        self.minutes = VecDeque::new();
        let usual = if kind == StormKind::Slow {
            limits.quiet * SLOW_QUIET_FACTOR
        } else {
            limits.quiet
        };
        let returned = self
            .previous
            .as_ref()
            .filter(|ended| time - (ended.last_seen + ended.quiet) < RETURN_WINDOW);
        let quiet = returned.map_or(usual, |ended| (ended.quiet * 2).min(MAX_QUIET).max(usual));
        Some(StormTrigger {
            kind,
            buckets,
            quiet,
            summary: std::mem::take(&mut self.summary),
            first: self.first.take()?,
        })
    }

    /// Refusals stay, since a slow client's come minutes apart.
    fn forget(&mut self) {
        self.seconds.clear();
        self.first = None;
        self.summary = LineSummary {
            denials: std::mem::take(&mut self.summary.denials),
            ..LineSummary::default()
        };
    }

    fn detect(&self, weight: Weight, limits: &Thresholds) -> Option<(StormKind, Vec<Bucket>)> {
        let events_since = |since: Time| -> u64 {
            let recent = self
                .seconds
                .iter()
                .rev()
                .take_while(|bucket| bucket.first >= since);
            recent.map(|bucket| u64::from(bucket.count)).sum()
        };
        let oldest = self.seconds.front()?.first;
        let (events, slots) = match weight {
            // A client whose requests hang logs only one line in several seconds.
            Weight::Critical => (limits.critical_events, limits.critical_events),
            _ => (limits.sustained_events, limits.sustained_slots),
        };
        let is_sustained = self.last_seen - oldest >= limits.sustained_span
            && events_since(oldest) >= events.get().into()
            && self.slots(oldest) >= slots.get();
        let (kind, buckets) = if is_sustained {
            (StormKind::Sustained, &self.seconds)
        } else if events_since(self.last_seen - FLOOD_WINDOW) >= limits.flood_events.get().into() {
            (StormKind::Flood, &self.seconds)
        } else if self.minutes.len() >= limits.slow_minutes.get() as usize {
            (StormKind::Slow, &self.minutes)
        } else {
            return None;
        };
        Some((kind, buckets.iter().copied().collect()))
    }

    /// How many different slots, counted from the oldest event, hold an event.
    fn slots(&self, oldest: Time) -> u32 {
        let times = self
            .seconds
            .iter()
            .map(|bucket| bucket.first)
            .chain([self.last_seen]);
        let slots = times.map(|time| (time - oldest).micros() / SLOT.micros());
        slots
            .fold((0, -1), |(count, last), slot| {
                (count + u32::from(slot != last), slot)
            })
            .0
    }

    pub fn storm_ended(&mut self, storm: &Storm) {
        self.storm = None;
        self.last_seen = storm.last_seen;
        self.previous = Some(PastStorm {
            started_at: storm.started_at,
            last_seen: storm.last_seen,
            quiet: storm.quiet,
        });
    }
}

fn push(buckets: &mut VecDeque<Bucket>, time: Time, width: Span, kept: Span) {
    match buckets.back_mut() {
        Some(last) if time - last.first < width => last.count = last.count.saturating_add(1),
        _ => buckets.push_back(Bucket {
            first: time,
            count: 1,
        }),
    }
    while buckets
        .front()
        .is_some_and(|oldest| time - oldest.first > kept)
    {
        buckets.pop_front();
    }
}
