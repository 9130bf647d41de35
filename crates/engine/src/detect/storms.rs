//! The table of storms: it opens, feeds and ends them.

use super::patterns::evict_quarter;
use super::storm::{Bucket, StormTrigger};
use super::summary::LineSummary;
use super::window::Window;
use super::{Process, Storm};
use crate::Rules;
use serde::{Deserialize, Serialize};
use std::sync::Arc;

use foldhash::{HashMap, HashSet};

use klogwatch_model::{Hash, Mark, Span, StormKind, Tier, Time, Weight};

use klogwatch_rules::recognize::rbac::Denial;
use klogwatch_rules::recognize::{Line, SAMPLE_BYTES};

const MAX_WINDOWS: usize = 4096;
/// Of those, so many may do nothing but remember a storm that has ended.
const MAX_RESTING_WINDOWS: usize = 512;
/// With this many storms open, new ones are no longer told apart by pattern or culprit.
const CROWDED: usize = 256;
const MAX_OPEN: usize = 1024;
const MAX_ENDED: usize = 384;
/// An install has this long to get its network up.
pub const INSTALL_TIME: Span = Span::minutes(15);

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct SavedStorms {
    pub storms: Vec<Storm>,
    pub open: Vec<Hash>,
    pub windows: Vec<Window>,
}

#[derive(Debug, Default)]
pub struct Storms {
    /// Open storms, and ended ones that are still listed.
    all: HashMap<Hash, Box<Storm>>,
    /// Oldest first.
    open: Vec<Hash>,
    windows: HashMap<Hash, Box<Window>>,
    /// How often one has opened or ended.
    pub(super) changes: u64,
    /// How many of each kind this daemon has opened.
    pub opened: Vec<(StormKind, u64)>,
}

impl Storms {
    pub fn get(&self, id: Hash) -> Option<&Storm> {
        self.all.get(&id).map(|storm| &**storm)
    }

    pub(super) fn get_mut(&mut self, id: Hash) -> Option<&mut Storm> {
        self.all.get_mut(&id).map(|storm| &mut **storm)
    }

    pub fn iter(&self) -> impl Iterator<Item = &Storm> {
        self.all.values().map(|storm| &**storm)
    }

    pub fn open(&self) -> impl Iterator<Item = &Storm> {
        self.open.iter().filter_map(|&id| self.get(id))
    }

    pub(super) fn any_open(&self) -> bool {
        !self.open.is_empty()
    }

    pub(super) fn patterns_in_use(&self) -> HashSet<Hash> {
        self.open()
            .flat_map(|storm| storm.summary.patterns.iter().copied())
            .collect()
    }

    /// The causes of the lines that are on their way to becoming a storm.
    pub(crate) fn pending_causes(&self, now: Time, max_gap: Span) -> impl Iterator<Item = &str> {
        let is_pending = move |window: &&Window| {
            window.storm.is_none()
                && window.summary.weight >= Weight::Warning
                && now - window.last_seen < max_gap
        };
        self.windows
            .values()
            .map(|window| &**window)
            .filter(is_pending)
            .filter_map(|window| window.cause.as_deref())
    }

    #[inline(always)]
    pub(super) fn count_line(
        &mut self,
        line: Line<'_>,
        denial: Option<&Arc<Denial>>,
        process: &Process,
        time: Time,
        rules: &Rules,
    ) {
        let key = self.window_key(line, rules);
        match self
            .windows
            .get(&key)
            .and_then(|window| self.all.get_mut(&window.storm?))
        {
            // From an older stretch of the log than this storm.
            Some(storm) if time < storm.started_at - rules.limits.window => {}
            Some(storm) if time < storm.end() => {
                storm.reconsider(line, rules);
                storm.extend(time, 1, rules);
                storm.summary.add(line, denial, time, rules.limits.max_gap);
            }
            over => {
                if let Some((id, end)) = over.map(|storm| (storm.id, storm.end())) {
                    self.end(id, end);
                }
                self.watch_for_storm(line, denial, process, key, time, rules);
            }
        }
    }

    /// By process and cause, or by pattern where there is no cause. Evidence and one workload's
    /// trouble are counted apart from the cluster's, so that they cannot keep its storm going.
    #[inline]
    fn window_key(&self, line: Line<'_>, rules: &Rules) -> Hash {
        let (cause, detail) = match line.cause(&rules.catalogue) {
            Some(cause) => (cause.key, line.record.culprit.unwrap_or_default()),
            None if line.record.verdict.mark == Some(Mark::Stalled) => (Hash(1), Hash::default()),
            None => (Hash::default(), line.record.pattern),
        };
        let coarse = line
            .origin()
            .key
            .mix(cause.0)
            .mix(line.weight().min(Weight::Warning) as u64);
        let fine = coarse.mix(detail.0);
        let has_storm = || {
            self.windows
                .get(&fine)
                .is_some_and(|window| window.storm.is_some())
        };
        if self.open.len() < CROWDED || has_storm() {
            fine
        } else {
            coarse
        }
    }

    #[inline(never)]
    fn watch_for_storm(
        &mut self,
        line: Line<'_>,
        denial: Option<&Arc<Denial>>,
        process: &Process,
        key: Hash,
        time: Time,
        rules: &Rules,
    ) {
        if self.windows.len() >= MAX_WINDOWS {
            let worth = |window: &Window| {
                (
                    window.storm.is_some(),
                    window.is_worth_keeping(),
                    window.cause.is_some(),
                    window.last_seen,
                )
            };
            evict_quarter(&mut self.windows, |window| worth(window));
        }
        let new = || {
            Box::new(Window::new(
                key,
                line.cause(&rules.catalogue)
                    .map(|cause| Arc::clone(&cause.id)),
            ))
        };
        let window = self.windows.entry(key).or_insert_with(new);
        if window.is_spent(time) {
            return;
        }
        let has_room = self.open.len() < MAX_OPEN || process.name.tier == Tier::ControlPlane;
        if let Some(onset) = window
            .add(line, denial, time, &rules.limits)
            .filter(|_| has_room)
        {
            let mut storm = Storm::new(key, &process.name, onset, window.last_seen, rules);
            storm.quote(line, true, rules);
            window.storm = Some(storm.id);
            self.add(storm, process, rules);
        }
    }

    /// `steps` are those in which the process logged far more than it used to.
    pub(super) fn count_surge(
        &mut self,
        line: Line<'_>,
        steps: Vec<Bucket>,
        process: &mut Process,
        time: Time,
        rules: &Rules,
    ) {
        if let Some(storm) = process.rate.storm.and_then(|id| self.all.get_mut(&id)) {
            return steps
                .iter()
                .for_each(|step| storm.extend(step.first, step.count, rules));
        }
        let summary = LineSummary {
            weight: Weight::Info,
            patterns: vec![line.record.pattern],
            ..LineSummary::default()
        };
        let (kind, quiet, first) = (
            StormKind::Surge,
            rules.limits.quiet,
            line.quote(SAMPLE_BYTES),
        );
        let storm = Storm::new(
            process.key,
            &process.name,
            StormTrigger {
                kind,
                buckets: steps,
                quiet,
                summary,
                first,
            },
            time,
            rules,
        );
        process.rate.storm = Some(storm.id);
        self.add(storm, process, rules);
    }

    pub(super) fn add(&mut self, mut storm: Storm, process: &Process, rules: &Rules) {
        let awaits_network = storm
            .known_cause(rules)
            .is_some_and(|cause| cause.usual_at_install)
            && process
                .run
                .born_at()
                .is_some_and(|birth| storm.started_at - birth < INSTALL_TIME);
        storm.is_at_install |= awaits_network || process.run.was_installing(storm.started_at);
        match self.opened.iter_mut().find(|(kind, _)| *kind == storm.kind) {
            Some((_, count)) => *count += 1,
            None => self.opened.push((storm.kind, 1)),
        }
        self.open.push(storm.id);
        self.changes += 1;
        self.all.insert(storm.id, Box::new(storm));
    }

    fn drop_surplus_resting_windows(&mut self) {
        let resting = self
            .windows
            .iter()
            .filter(|(_, window)| window.is_resting());
        let mut resting: Vec<_> = resting
            .map(|(&key, window)| (window.last_seen, key))
            .collect();
        resting.sort_unstable();
        for (_, key) in &resting[..resting.len().saturating_sub(MAX_RESTING_WINDOWS)] {
            self.windows.remove(key);
        }
    }

    pub(super) fn end(&mut self, id: Hash, at: Time) -> Option<&Storm> {
        let storm = self.all.get_mut(&id).filter(|storm| storm.is_open())?;
        storm.ended_at = Some(at);
        self.open.retain(|&open| open != id);
        self.changes += 1;
        if let Some(window) = self.windows.get_mut(&storm.key) {
            window.storm_ended(storm);
        }
        Some(storm)
    }

    /// The process has another tier.
    pub(super) fn rename(&mut self, process: &Process) {
        for storm in self
            .all
            .values_mut()
            .filter(|it| it.process.key() == process.key)
        {
            storm.process = Arc::clone(&process.name);
        }
    }

    /// Forgets the ended storms that matter least, so that small ones do not push out an outage.
    /// Returns the patterns of those with no cause, each with when its storm last saw it.
    pub(super) fn forget_surplus(&mut self) -> HashMap<Hash, Time> {
        let mut patterns = HashMap::default();
        if self.all.len() <= self.open.len() + MAX_ENDED {
            return patterns;
        }
        let worth = |storm: &Storm| (storm.weight(), storm.is_failure(), storm.end(), storm.id);
        let mut ended: Vec<_> = self.iter().filter(|it| !it.is_open()).map(worth).collect();
        ended.sort_unstable();
        for (.., id) in &ended[..ended.len() / 4] {
            if let Some(storm) = self.all.remove(id).filter(|storm| storm.cause.is_none()) {
                patterns.extend(
                    storm
                        .summary
                        .patterns
                        .iter()
                        .map(|&it| (it, storm.last_seen)),
                );
            }
        }
        self.drop_surplus_resting_windows();
        patterns
    }

    pub(super) fn save(&self, now: Time) -> SavedStorms {
        let mut storms: Vec<_> = self.iter().collect();
        storms.sort_unstable_by_key(|storm| storm.id);
        let mut windows: Vec<_> = self
            .windows
            .values()
            .filter(|it| !it.is_stale(now))
            .collect();
        windows.sort_unstable_by_key(|window| window.key);
        SavedStorms {
            storms: storms.into_iter().cloned().collect(),
            open: self.open.clone(),
            windows: windows.into_iter().map(|it| Window::clone(it)).collect(),
        }
    }

    pub(super) fn restore(saved: SavedStorms) -> Self {
        let storms = saved.storms.into_iter().map(|it| (it.id, Box::new(it)));
        let windows = saved.windows.into_iter().map(|it| (it.key, Box::new(it)));
        Self {
            all: storms.collect(),
            open: saved.open,
            windows: windows.collect(),
            ..Self::default()
        }
    }
}
