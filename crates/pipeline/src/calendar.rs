//! Supplies the year and the zone that klog leaves out.

use std::sync::Arc;

use jiff::SignedDuration;
use jiff::civil::{Date, DateTime};
use jiff::tz::TimeZone;
use klogwatch_parsers::Stamp;

use klogwatch_model::{Span, Time};

const DAY: Span = Span::minutes(24 * 60);
/// Zones change their offset only on a quarter of an hour.
const QUARTER_MICROS: i64 = 15 * 60 * 1_000_000;
/// A log may step back this far without being taken to have reached next year.
const MAX_STEP_BACK: Span = Span::minutes(60 * 24 * 60);

const MAX_AGE_YEARS: i16 = 15;

/// A quarter of an hour on the writer's clock.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Quarter {
    year: Option<i16>,
    month: i8,
    day: i8,
    index: i64,
}

#[derive(Clone, Debug)]
pub struct Calendar {
    zone: TimeZone,
    /// The year of the first stamp, if the user gave it.
    year: Option<i16>,
    /// When the log was last written: its first stamp is in the year before this.
    written: Time,
    /// Times from the logs beside this one that do state their year.
    neighbours: Arc<[Time]>,
    /// A 29 February turned up in a year that we took for a common one.
    extra_leap_day: Option<i16>,
    last: Option<(Quarter, Time)>,
}

impl Calendar {
    pub fn new(zone: TimeZone, year: Option<i16>, written: Time) -> Self {
        Self {
            zone,
            year,
            written,
            neighbours: Arc::default(),
            extra_leap_day: None,
            last: None,
        }
    }

    pub fn with_neighbours(self, neighbours: Arc<[Time]>) -> Self {
        Self { neighbours, ..self }
    }

    pub fn set_written(&mut self, written: Time) {
        self.written = written;
    }

    /// `previous` is the time of a line shortly before this one.
    #[inline(always)]
    pub fn time(&mut self, stamp: Stamp, previous: Option<Time>) -> Option<Time> {
        let (year, month, day, micros) = match stamp {
            Stamp::Instant(micros) => return Some(Time::from_micros(micros)),
            Stamp::Local {
                year,
                month,
                day,
                micros,
            } => (year, month, day, micros),
        };
        let quarter = Quarter {
            year,
            month,
            day,
            index: micros / QUARTER_MICROS,
        };
        let start = match self.last {
            Some((last, start)) if last == quarter => start,
            _ => self.look_up(quarter, previous)?,
        };
        Some(Time::from_micros(start.micros() + micros % QUARTER_MICROS))
    }

    #[cold]
    fn look_up(&mut self, quarter: Quarter, previous: Option<Time>) -> Option<Time> {
        let year_of = |time: Time| self.zone.to_datetime(time.timestamp()).year();
        let starts = |years: Vec<i16>| {
            years
                .into_iter()
                .filter_map(|year| Some((year, self.start(quarter, year, previous)?)))
        };
        let is_leap_day = (quarter.month, quarter.day) == (2, 29);
        let (year, start) = match (quarter.year, previous, self.year) {
            (_, None, Some(year)) if quarter.year.is_none() => starts(vec![year]).next(),
            (Some(year), ..) => starts(vec![year]).next(),
            (None, Some(previous), _) => {
                let year = year_of(previous);
                starts(vec![year - 1, year, year + 1])
                    .find(|&(_, start)| start >= previous - MAX_STEP_BACK)
            }
            (None, None, _) => {
                let years = (0..=MAX_AGE_YEARS).map(|back| year_of(self.written) + 1 - back);
                let possible =
                    years.filter(|&year| Date::new(year, quarter.month, quarter.day).is_ok());
                let mut guesses = starts(possible.collect())
                    .filter(|&(_, start)| start <= self.written + DAY * 2);
                // A file that was copied long after its last line has a time that says little.
                let is_plausible = |start: Time| {
                    self.neighbours
                        .iter()
                        .any(|&other| (start - other).abs() < DAY * 7)
                };
                let latest = guesses.next()?;
                let is_sure = self.written - latest.1 < DAY * 7 || is_plausible(latest.1);
                guesses
                    .find(|&(_, start)| !is_sure && is_plausible(start))
                    .or(Some(latest))
            }
        }?;
        if is_leap_day && Date::new(year, 2, 29).is_err() {
            self.extra_leap_day = Some(year);
        }
        self.last = Some((quarter, start));
        Some(start)
    }

    fn start(&self, quarter: Quarter, year: i16, previous: Option<Time>) -> Option<Time> {
        // Where the year was guessed wrong, dates run a day late from 29 February on: time must not jump.
        let (date, days_late) = match Date::new(year, quarter.month, quarter.day) {
            Ok(date) => (
                date,
                i64::from(self.extra_leap_day == Some(year) && quarter.month > 2),
            ),
            Err(_) if (quarter.month, quarter.day) == (2, 29) => (Date::new(year, 3, 1).ok()?, 0),
            Err(_) => return None,
        };
        let since_midnight =
            SignedDuration::from_micros(quarter.index * QUARTER_MICROS + days_late * DAY.micros());
        let local = DateTime::from(date).checked_add(since_midnight).ok()?;
        // When the clocks go back an hour comes twice, and the line before says which one this is.
        let ambiguous = self.zone.to_ambiguous_timestamp(local);
        let readings = [ambiguous.earlier().ok()?, ambiguous.later().ok()?].map(Time::from);
        readings
            .into_iter()
            .min_by_key(|&time| previous.map(|previous| (time - previous).abs()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The times of `(month, day, hour, minute)` stamps in a log last written on 1 June 2026.
    fn times(zone: TimeZone, year: Option<i16>, stamps: &[(i8, i8, i64, i64)]) -> Vec<String> {
        let mut calendar = Calendar::new(zone, year, "2026-06-01T00:00:00Z".parse().unwrap());
        let mut previous = None;
        let time = |&(month, day, hour, minute): &(i8, i8, i64, i64)| {
            let micros = (hour * 60 + minute) * 60_000_000;
            previous = calendar.time(
                Stamp::Local {
                    year: None,
                    month,
                    day,
                    micros,
                },
                previous,
            );
            previous.unwrap().to_string()[..16].to_owned()
        };
        stamps.iter().map(time).collect()
    }

    #[test]
    fn the_year_turns() {
        let stamps = [(12, 31, 23, 59), (1, 1, 0, 0), (12, 31, 23, 59)];
        assert_eq!(
            times(TimeZone::UTC, None, &stamps),
            ["2025-12-31T23:59", "2026-01-01T00:00", "2025-12-31T23:59"]
        );
        assert_eq!(
            times(TimeZone::UTC, Some(2019), &stamps)[1],
            "2020-01-01T00:00"
        );
    }

    #[test]
    fn an_old_log_takes_its_year_from_the_logs_beside_it() {
        let at = |text: &str| text.parse::<Time>().unwrap();
        let first = |written| {
            let calendar = Calendar::new(TimeZone::UTC, None, at(written));
            let stamp = Stamp::Local {
                year: None,
                month: 8,
                day: 3,
                micros: 0,
            };
            calendar
                .with_neighbours([at("2021-08-04T09:00:00Z")].into())
                .time(stamp, None)
        };
        assert_eq!(
            first("2026-12-01T00:00:00Z"),
            Some(at("2021-08-03T00:00:00Z"))
        );
        assert_eq!(
            first("2026-08-04T00:00:00Z"),
            Some(at("2026-08-03T00:00:00Z"))
        );
    }

    #[test]
    fn a_leap_day_never_makes_time_jump() {
        assert_eq!(
            times(TimeZone::UTC, None, &[(2, 29, 9, 0)]),
            ["2024-02-29T09:00"]
        );
        let stamps = [
            (2, 28, 23, 59),
            (2, 29, 0, 0),
            (2, 29, 23, 59),
            (3, 1, 0, 0),
        ];
        let wanted = [
            "2026-02-28T23:59",
            "2026-03-01T00:00",
            "2026-03-01T23:59",
            "2026-03-02T00:00",
        ];
        assert_eq!(times(TimeZone::UTC, None, &stamps), wanted);
    }

    #[test]
    fn the_repeated_hour_of_autumn_runs_forward() {
        let berlin = TimeZone::posix("CET-1CEST,M3.5.0,M10.5.0/3").unwrap();
        assert_eq!(
            times(berlin, None, &[(10, 26, 2, 59), (10, 26, 2, 0)]),
            ["2025-10-26T00:59", "2025-10-26T01:00"]
        );
    }
}
