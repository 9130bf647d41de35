//! When the state is saved. It may share a disk with etcd, so saves have a budget of bytes.

use klogwatch_model::{Hash, Span};

/// While lines are being read.
const SAVE_EVERY: Span = Span::seconds(10);
/// Counts and samples in alerts are this fresh.
const REFRESH_ALERTS_EVERY: Span = Span::seconds(30);
const BYTES_PER_SECOND: i64 = 72_000;
/// Kept for saves that follow a change of the alerts. Routine saves leave it alone.
const RESERVE_BYTES: i64 = 16_000_000;

/// What a round has left behind.
#[derive(Clone, Debug, Default)]
pub struct Progress {
    pub read_anything: bool,
    /// Time alone changes the state.
    pub is_busy: bool,
    /// Changes whenever receivers are to hear something.
    pub alerts_digest: Hash,
    /// The incidents that page.
    pub pages: Vec<Hash>,
}

#[derive(Debug, Default)]
pub struct SaveSchedule {
    last_save: Option<(Span, Progress)>,
    has_unsaved_changes: bool,
    /// When all that has been written will have been paid for.
    paid_at: Span,
}

impl SaveSchedule {
    /// Whether to save now, which the caller then does. A new page never waits.
    pub fn is_due(&mut self, progress: Progress, now: Span) -> bool {
        self.has_unsaved_changes |= progress.read_anything || progress.is_busy;
        let is_due = self.last_save.as_ref().is_none_or(|(saved_at, saved)| {
            let is_waiting = progress.is_busy && !progress.read_anything;
            let interval = if is_waiting {
                REFRESH_ALERTS_EVERY
            } else {
                SAVE_EVERY
            };
            progress
                .pages
                .iter()
                .any(|page| !saved.pages.contains(page))
                || (progress.alerts_digest != saved.alerts_digest
                    && self.paid_at - now < price(RESERVE_BYTES))
                || (self.has_unsaved_changes && now - *saved_at >= interval && self.paid_at <= now)
        });
        if is_due {
            self.has_unsaved_changes = progress.is_busy;
            self.last_save = Some((now, progress));
        }
        is_due
    }

    /// What pages write beyond the reserve is not held against later changes of the alerts.
    pub fn count_written(&mut self, bytes: u64, now: Span) {
        if bytes > 0 {
            self.paid_at =
                self.paid_at.clamp(now, now + price(RESERVE_BYTES)) + price(bytes as i64);
        }
    }
}

fn price(bytes: i64) -> Span {
    Span::millis(bytes * 1000 / BYTES_PER_SECOND)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_large_state_is_saved_seldom_yet_at_once_for_an_alert_and_always_for_a_page() {
        const STATE: u64 = 3_600_000;
        let mut schedule = SaveSchedule::default();
        let mut saves = |second, news, pages: &[u64]| {
            let (now, pages) = (
                Span::seconds(second),
                pages.iter().copied().map(Hash).collect(),
            );
            let progress = Progress {
                read_anything: true,
                is_busy: true,
                alerts_digest: Hash(news),
                pages,
            };
            let is_due = schedule.is_due(progress, now);
            schedule.count_written(if is_due { STATE } else { 0 }, now);
            is_due
        };
        assert_eq!(
            Vec::from_iter((0..=100).filter(|&second| saves(second, 0, &[]))),
            [0, 50, 100]
        );
        assert_eq!(
            [1, 2, 3, 4, 5].map(|news| saves(101, news, &[])),
            [true, true, true, true, false]
        );
        assert_eq!(
            [&[1][..], &[1], &[1, 2]].map(|pages| saves(102, 5, pages)),
            [true, false, true]
        );
        assert_eq!([saves(151, 6, &[]), saves(153, 6, &[])], [false, true]);
    }
}
