//! Instants and spans as plain microseconds, so that the hot path only adds and compares integers.

use std::fmt;
use std::ops::{Add, AddAssign, Mul, Sub};
use std::str::FromStr;
use std::time::{Duration, SystemTime};

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

const MICROS_PER_SECOND: i64 = 1_000_000;

/// Microseconds since the Unix epoch. Written as RFC 3339, in UTC.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Time(i64);

/// A signed length of time. Written as `90s` or `15m`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Span(i64);

impl Time {
    pub const MIN: Self = Self(0);
    /// The start of the year 9999: RFC 3339 has four digits for a year.
    pub const MAX: Self = Self(253_370_764_800 * MICROS_PER_SECOND);

    #[inline]
    pub fn from_micros(micros: i64) -> Self {
        if (Self::MIN.0..=Self::MAX.0).contains(&micros) {
            return Self(micros);
        }
        std::hint::cold_path();
        Self(micros.clamp(Self::MIN.0, Self::MAX.0))
    }

    #[inline]
    pub fn from_seconds(seconds: i64) -> Self {
        Self::from_micros(seconds.saturating_mul(MICROS_PER_SECOND))
    }

    pub fn micros(self) -> i64 {
        self.0
    }

    pub fn seconds(self) -> i64 {
        // It is never negative, and unsigned division takes fewer steps.
        (self.0.cast_unsigned() / MICROS_PER_SECOND.cast_unsigned()).cast_signed()
    }

    pub fn timestamp(self) -> Timestamp {
        Timestamp::from_microsecond(self.0).unwrap_or_default()
    }
}

impl Span {
    pub const ZERO: Self = Self(0);

    pub const fn millis(millis: i64) -> Self {
        Self(millis.saturating_mul(1000))
    }

    pub const fn seconds(seconds: i64) -> Self {
        Self(seconds.saturating_mul(MICROS_PER_SECOND))
    }

    pub const fn minutes(minutes: i64) -> Self {
        Self::seconds(minutes.saturating_mul(60))
    }

    pub fn micros(self) -> i64 {
        self.0
    }

    pub fn whole_seconds(self) -> i64 {
        self.0 / MICROS_PER_SECOND
    }

    pub fn abs(self) -> Self {
        Self(self.0.saturating_abs())
    }

    /// A negative span is no time at all.
    pub fn duration(self) -> Duration {
        Duration::from_micros(self.0.try_into().unwrap_or(0))
    }
}

impl From<Timestamp> for Time {
    fn from(timestamp: Timestamp) -> Self {
        Self::from_micros(timestamp.as_microsecond())
    }
}

impl From<SystemTime> for Time {
    fn from(time: SystemTime) -> Self {
        Self::MIN
            + time
                .duration_since(SystemTime::UNIX_EPOCH)
                .unwrap_or_default()
                .into()
    }
}

impl From<Duration> for Span {
    fn from(duration: Duration) -> Self {
        Self(duration.as_micros().try_into().unwrap_or(i64::MAX))
    }
}

impl Add<Span> for Time {
    type Output = Self;
    #[inline]
    fn add(self, span: Span) -> Self {
        self.0
            .checked_add(span.0)
            .map_or(Self::MAX, Self::from_micros)
    }
}

impl Sub<Span> for Time {
    type Output = Self;
    #[inline]
    fn sub(self, span: Span) -> Self {
        self.0
            .checked_sub(span.0)
            .map_or(Self::MAX, Self::from_micros)
    }
}

impl Sub for Time {
    type Output = Span;
    #[inline]
    fn sub(self, earlier: Self) -> Span {
        Span(self.0 - earlier.0)
    }
}

impl Add for Span {
    type Output = Self;
    #[inline]
    fn add(self, other: Self) -> Self {
        Self(self.0.saturating_add(other.0))
    }
}

impl AddAssign for Span {
    fn add_assign(&mut self, other: Self) {
        *self = *self + other;
    }
}

impl Sub for Span {
    type Output = Self;
    #[inline]
    fn sub(self, other: Self) -> Self {
        Self(self.0.saturating_sub(other.0))
    }
}

impl Mul<i64> for Span {
    type Output = Self;
    fn mul(self, factor: i64) -> Self {
        Self(self.0.saturating_mul(factor))
    }
}

impl fmt::Display for Time {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(&self.timestamp(), f)
    }
}

impl fmt::Debug for Time {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl fmt::Display for Span {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:#}", SignedDuration::from_micros(self.0))
    }
}

impl FromStr for Time {
    type Err = String;
    fn from_str(text: &str) -> Result<Self, String> {
        let timestamp = text.parse::<Timestamp>();
        timestamp
            .map(Self::from)
            .map_err(|_| format!("{text:?} is not a time such as 2026-03-07T09:15:00Z"))
    }
}

impl FromStr for Span {
    type Err = String;
    fn from_str(text: &str) -> Result<Self, String> {
        let micros = text
            .parse::<SignedDuration>()
            .ok()
            .and_then(|span| span.as_micros().try_into().ok());
        micros
            .map(Self)
            .ok_or_else(|| format!("{text:?} is not a duration such as \"90s\", \"15m\" or \"2h\""))
    }
}

macro_rules! serde_as_text {
    ($type:ty) => {
        impl Serialize for $type {
            fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                serializer.collect_str(self)
            }
        }

        impl<'de> Deserialize<'de> for $type {
            fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                String::deserialize(deserializer)?
                    .parse()
                    .map_err(de::Error::custom)
            }
        }
    };
}

serde_as_text!(Time);
serde_as_text!(Span);

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn extremes_survive_being_written_and_read() {
        for time in [
            Time::from_micros(i64::MIN),
            Time::from_micros(i64::MAX),
            Time::from_micros(1),
        ] {
            assert_eq!(time.to_string().parse(), Ok(time));
        }
        for span in [
            Span::ZERO,
            Span::millis(-1500),
            Span::minutes(90),
            Time::MAX - Time::MIN,
        ] {
            assert_eq!(span.to_string().parse(), Ok(span));
        }
    }
}
