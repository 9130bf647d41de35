//! Draws histories as SVG paths, in a box that is one unit a step wide and 100 high.

use askama::Template;

/// So that one event beside a flood can still be seen.
const LEAST_HEIGHT: u64 = 6;

#[derive(Template)]
#[template(path = "sparkline.html")]
pub struct Sparkline {
    steps: usize,
    path: String,
}

impl Sparkline {
    pub fn of(history: &[u32]) -> Self {
        let events = history.iter().map(|&events| u64::from(events));
        Self {
            steps: history.len(),
            path: area(events.clone(), events.max().unwrap_or(0)),
        }
    }
}

/// One outline over all the steps. It is short, as a page holds a hundred.
fn area(history: impl Iterator<Item = u64>, peak: u64) -> String {
    let (mut path, mut last_height, mut steps) = (String::from("M0 100"), 0, 0);
    for events in history {
        let next = height(events, peak);
        if next != last_height {
            path += &format!("H{steps}V{}", 100 - next);
        }
        (last_height, steps) = (next, steps + 1);
    }
    format!("{path}H{steps}V100z")
}

/// A bar for each step that has events.
pub fn bars(history: impl Iterator<Item = u64>, peak: u64) -> String {
    let bar = |(step, events)| format!("M{step}.1 100v-{}h.8V100z", height(events, peak));
    history
        .enumerate()
        .filter(|&(_, events)| events > 0)
        .map(bar)
        .collect()
}

/// By the square root: a boot's burst would flatten the thin, steady errors of an outage.
fn height(events: u64, peak: u64) -> u64 {
    match (events * 10_000).checked_div(peak) {
        Some(share) if events > 0 => share.isqrt().clamp(LEAST_HEIGHT, 100),
        _ => 0,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_outline_has_a_corner_only_where_the_level_changes() {
        assert_eq!(Sparkline::of(&[0, 4, 4, 1]).path, "M0 100H1V0H3V50H4V100z");
    }

    #[test]
    fn one_event_beside_a_flood_has_a_bar() {
        assert_eq!(
            bars([1, 0, 1_000_000].into_iter(), 1_000_000),
            "M0.1 100v-6h.8V100zM2.1 100v-100h.8V100z"
        );
    }
}
