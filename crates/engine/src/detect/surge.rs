//! Notices a component that logs far more than it used to, at whatever severity.

use super::storm::Bucket;
use crate::Thresholds;
use serde::{Deserialize, Serialize};
use std::collections::VecDeque;

use klogwatch_model::{Hash, Time};

const STEP_SECONDS: i64 = 10;
const STEPS_PER_MINUTE: i64 = 6;
const MIN_BASELINE_MINUTES: usize = 10;
const MAX_BASELINE_MINUTES: usize = 30;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Rate {
    /// The start of the step that is being counted.
    pub(crate) step: Time,
    in_step: u32,
    in_minute: u32,
    /// Lines in each of the last minutes, but for those of a surge.
    minutes: VecDeque<u32>,
    /// Loud steps in a row, that have not been handed to a storm yet.
    loud: Vec<Bucket>,
    pub storm: Option<Hash>,
}

impl Rate {
    /// Counts a line. Returns a minute of loud steps when that starts a surge, and each further
    /// loud step while its storm is open.
    #[inline]
    pub fn count(&mut self, time: Time, limits: &Thresholds) -> Option<Vec<Bucket>> {
        let is_new_step = (time.seconds() - self.step.seconds()).abs() >= STEP_SECONDS;
        let loud = if is_new_step {
            self.next_step(time, limits)
        } else {
            None
        };
        self.in_step = self.in_step.saturating_add(1);
        loud
    }

    #[cold]
    fn next_step(&mut self, time: Time, limits: &Thresholds) -> Option<Vec<Bucket>> {
        let (from, to) = (
            self.step.seconds() / STEP_SECONDS,
            time.seconds() / STEP_SECONDS,
        );
        let finished = Bucket {
            first: self.step,
            count: std::mem::take(&mut self.in_step),
        };
        self.step = Time::from_seconds(to * STEP_SECONDS);
        if finished.first == Time::MIN || to < from {
            return None;
        }
        let surging = self.storm.is_some();
        let is_loud = self.is_loud(finished.count, limits);
        if is_loud {
            self.loud.push(finished);
        } else if !surging {
            self.in_minute = self.in_minute.saturating_add(finished.count);
            for _ in (from / STEPS_PER_MINUTE..to / STEPS_PER_MINUTE).take(MAX_BASELINE_MINUTES) {
                self.minutes.push_back(std::mem::take(&mut self.in_minute));
            }
            self.minutes
                .drain(..self.minutes.len().saturating_sub(MAX_BASELINE_MINUTES));
        }
        let is_surge = is_loud && (surging || self.loud.len() >= STEPS_PER_MINUTE as usize);
        let is_broken = !is_loud || to > from + 1;
        let loud = (is_surge || is_broken).then(|| std::mem::take(&mut self.loud));
        loud.filter(|_| is_surge)
    }

    fn is_loud(&self, in_step: u32, limits: &Thresholds) -> bool {
        let per_minute = i64::from(in_step) * STEPS_PER_MINUTE;
        if self.minutes.len() < MIN_BASELINE_MINUTES
            || per_minute < i64::from(limits.surge_lines_per_second.get()) * 60
        {
            return false;
        }
        let mut minutes = Vec::from(self.minutes.clone());
        let (_, &mut median, _) = minutes.select_nth_unstable(self.minutes.len() / 2);
        per_minute / i64::from(limits.surge_factor.get()) >= median.into()
    }
}
