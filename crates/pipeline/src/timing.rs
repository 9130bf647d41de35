//! Gives each record its time: from its stamp, from the line before, and live, from the file.

use klogwatch_parsers::{Decoder, Stamp};

use super::Calendar;
use klogwatch_model::{Span, Time};
use klogwatch_rules::recognize::Record;

/// A stamp that the next line contradicts by more than this is a wild one.
const WILD: Span = Span::seconds(60);
/// klog buffers its own files for 5 s, so a stamp and the file's time differ a little.
const SHIFT_TOLERANCE: Span = Span::seconds(10);

/// What a followed source's times are held to, on one wake.
#[derive(Clone, Copy, Debug)]
pub struct Anchor {
    /// Added to stamps that carry no zone.
    pub shift: Span,
    /// New lines were written after this, so it serves those that have no stamp.
    pub last_at_end: Option<Time>,
    pub now: Time,
}

/// A stamp that jumped, until the next one confirms or contradicts it.
#[derive(Clone, Copy, Debug)]
struct Jump {
    /// Its place in the batch, while that is being filled.
    record: Option<usize>,
    /// The time that the line before was given.
    before: Option<Time>,
}

#[derive(Debug)]
pub struct Timing {
    calendar: Calendar,
    anchor: Option<Anchor>,
    /// The last stamp that did not jump, as the calendar read it.
    trusted: Option<Time>,
    /// The time that the last line was given.
    previous: Option<Time>,
    jump: Option<Jump>,
}

impl Timing {
    pub fn new(calendar: Calendar) -> Self {
        Self {
            calendar,
            anchor: None,
            trusted: None,
            previous: None,
            jump: None,
        }
    }

    pub fn set_anchor(&mut self, anchor: Anchor) {
        self.calendar.set_written(anchor.now);
        self.anchor = Some(anchor);
    }

    pub fn last(&self) -> Option<Time> {
        self.previous
    }

    pub fn is_live(&self) -> bool {
        self.anchor.is_some()
    }

    /// The time of the record that is about to follow `records`. Corrects theirs if they were wild.
    #[inline(always)]
    pub fn next(&mut self, stamp: Option<Stamp>, records: &mut [Record]) -> Option<Time> {
        // Live, the year goes by the clock alone, as it does for the line that the shift came from.
        let near = self.trusted.filter(|_| !self.is_live());
        let Some((stamp, read)) =
            stamp.and_then(|stamp| Some((stamp, self.calendar.time(stamp, near)?)))
        else {
            return self.anchor.map_or(self.previous, |anchor| {
                self.previous
                    .max(anchor.last_at_end)
                    .map(|time| time.min(anchor.now))
            });
        };
        let time = match (self.anchor, stamp) {
            (None, _) => read,
            (Some(anchor), Stamp::Instant(_)) => read.min(anchor.now),
            (Some(anchor), Stamp::Local { .. }) => (read + anchor.shift).min(anchor.now),
        };
        if let Some(jump) = self.jump.take() {
            self.judge(jump, time, records);
        }
        if self
            .previous
            .is_none_or(|previous| (time - previous).abs() > WILD)
        {
            self.jump = Some(Jump {
                record: Some(records.len()),
                before: self.previous,
            });
        }
        if self.jump.is_none()
            || self
                .trusted
                .is_none_or(|trusted| (read - trusted).abs() < Span::minutes(60 * 24 * 30))
        {
            self.trusted = Some(read);
        }
        self.previous = Some(time);
        Some(time)
    }

    #[cold]
    fn judge(&mut self, jump: Jump, next: Time, records: &mut [Record]) {
        let Some(jumped_to) = self.previous else {
            return;
        };
        let before = jump.before.unwrap_or(next);
        let ran_ahead = jumped_to > next + WILD && jumped_to > before;
        let fell_behind = jumped_to < before && next >= before - WILD && jump.before.is_some();
        if ran_ahead || fell_behind {
            self.retime(jump, before, records);
        }
    }

    fn retime(&mut self, jump: Jump, time: Time, records: &mut [Record]) {
        // After the clock has stepped back, the line before can be in the future.
        let time = self.anchor.map_or(time, |anchor| time.min(anchor.now));
        let wild = jump
            .record
            .and_then(|first| records.get_mut(first..))
            .unwrap_or_default();
        wild.iter_mut().for_each(|record| record.time = Some(time));
        self.previous = Some(time);
    }

    /// Whether the batch ends in a stamp that only the next line can vouch for.
    pub fn is_in_doubt(&self) -> bool {
        self.jump.is_some_and(|jump| jump.record.is_some())
    }

    /// The batch is leaving. Live, the next line cannot be waited for, so a step back is not believed.
    pub fn seal(&mut self, records: &mut [Record]) {
        let Some(jump) = self.jump else { return };
        let jumped_to = self.previous;
        if let Some(before) = jump
            .before
            .filter(|&before| self.is_live() && jumped_to < Some(before))
        {
            self.retime(jump, before, records);
            self.previous = jumped_to;
        }
        self.jump = Some(Jump {
            record: None,
            ..jump
        });
    }
}

impl Anchor {
    /// The shift that puts the last line of `tail` at the time when its file was written.
    pub fn shift(tail: &[u8], mut calendar: Calendar, modified: Time, old: Span) -> Span {
        let mut last_two = [None; 2];
        let mut decoder = Decoder::default();
        let mut keep = |event: &klogwatch_parsers::Event<'_>| last_two = [last_two[1], event.stamp];
        decoder.feed(tail, &mut keep);
        decoder.finish(&mut keep);

        let [before_last, last] = last_two.map(|stamp| {
            let read = calendar.time(
                stamp.filter(|stamp| matches!(stamp, Stamp::Local { .. }))?,
                None,
            )?;
            Some(modified - read)
        });
        // If the line before still fits the old shift, the last one is wild.
        let fits_old =
            |shift: Option<Span>| shift.is_some_and(|shift| (shift - old).abs() <= SHIFT_TOLERANCE);
        if fits_old(last) || fits_old(before_last) {
            old
        } else {
            last.unwrap_or(old)
        }
    }
}
