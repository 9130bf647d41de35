//! Reads every source into the engine, one round at a time. It does not wait, and has no thread.

mod node_files;
mod round;
mod source_parsers;

use std::collections::BTreeMap;
use std::sync::Arc;

use self::node_files::NodeFiles;
use self::round::{Behind, Buffers, Watermark};
use self::source_parsers::{Source, SourceParserId, SourceParsers};
use super::Clock;
use super::publisher::warnings;
use super::save_schedule::Progress;
use super::state::{self, Saved};
use crate::settings::Settings;
use klogwatch_engine::{Engine, History};
use klogwatch_model::{Hash, IncidentSeverity, Span, Time};
use klogwatch_pipeline::OwnNode;
use klogwatch_report as report;
use klogwatch_report::Snapshot;
use klogwatch_report::{Incident, Reporter, Scope};
use klogwatch_rules::catalogue::Catalogue;
use klogwatch_source::UnavailableLog;
use klogwatch_source::journal;
use klogwatch_source::journal::Journal;
use klogwatch_source::tail::{Log, Moment, Tailer};
use klogwatch_source::wake::Waker;

/// The two clocks drifting apart by more than this between rounds is a step of the wall clock.
const STEP: Span = Span::seconds(2);

/// What a round found.
#[derive(Clone, Copy, Debug)]
pub struct Round {
    pub read_anything: bool,
    pub is_caught_up: bool,
}

pub struct Reader {
    pub engine: Engine,
    tailer: Tailer,
    journals: Vec<Journal>,
    node: NodeFiles,
    node_name: String,
    source_parsers: SourceParsers,
    buffers: Buffers,
    last_round: Option<Moment>,
    /// The time of the oldest line that the last round left waiting.
    behind_since: Option<Time>,
    /// As of the last round.
    unavailable: Vec<UnavailableLog>,
    /// What every snapshot starts from, for the parts that they all share.
    blank_snapshot: Snapshot,
    clock: Arc<dyn Clock>,
    waker: Waker,
}

impl Reader {
    pub fn new(
        settings: &Settings,
        catalogue: Arc<Catalogue>,
        saved: Saved,
        clock: Arc<dyn Clock>,
        waker: Waker,
    ) -> Self {
        let mut reader = Self {
            engine: Engine::new(
                saved.engine.into_memory(&catalogue, &settings.storms),
                Arc::clone(&catalogue),
                settings.storms.clone(),
                History::RECENT,
            ),
            tailer: Tailer::new(settings.selection(), saved.files, settings.from_start),
            journals: Vec::new(),
            node_name: settings.node(),
            node: NodeFiles::new(&settings.root, saved.node),
            source_parsers: SourceParsers::new(catalogue, OwnNode::named(&settings.node())),
            buffers: Buffers::default(),
            last_round: None,
            behind_since: None,
            unavailable: Vec::new(),
            blank_snapshot: Snapshot::default(),
            clock,
            waker,
        };
        reader.node.may_probe = settings.probes;
        reader.source_parsers.user_metrics.define(&settings.metric);
        reader.follow_journals(settings, saved.journals);
        reader
    }

    pub fn reconfigure(&mut self, settings: &Settings, catalogue: Arc<Catalogue>) {
        self.tailer.select(settings.selection());
        self.follow_journals(settings, BTreeMap::new());
        if self.node.root != settings.root {
            self.node = NodeFiles::new(&settings.root, Default::default());
        }
        self.source_parsers
            .reconfigure(Arc::clone(&catalogue), OwnNode::named(&settings.node()));
        self.source_parsers.user_metrics.define(&settings.metric);
        self.node.may_probe = settings.probes;
        self.node_name = settings.node();
        self.engine.reconfigure(catalogue, settings.storms.clone());
    }

    fn follow_journals(
        &mut self,
        settings: &Settings,
        mut saved: BTreeMap<String, journal::Saved>,
    ) {
        let queries = settings.journals();
        self.tailer.has_other_sources = !queries.is_empty();
        self.journals
            .retain(|journal| queries.contains(&journal.query));
        for query in queries {
            if !self.journals.iter().any(|journal| journal.query == query) {
                let position = saved.remove(query.key()).unwrap_or_default();
                self.journals.push(Journal::new(
                    query,
                    position,
                    settings.from_start,
                    self.waker.clone(),
                ));
            }
        }
    }

    /// Runs the globs.
    pub fn search(&mut self) {
        let catalogue = self.source_parsers.catalogue();
        self.tailer.search(self.clock.moment(), |component| {
            catalogue.component(component).tier
        });
    }

    pub fn folders(&self) -> impl Iterator<Item = &std::path::Path> {
        self.tailer.folders()
    }

    /// Not a single log can be read.
    pub fn is_blind(&self) -> bool {
        !self.tailer.can_read_any()
            && self
                .journals
                .iter()
                .all(|journal| journal.status().error.is_some())
    }

    /// Reads what has been written. Afterwards no record is in flight, so the state can be saved.
    pub fn round(&mut self) -> Round {
        let now = self.clock.moment();
        let waits_for_journals = self.last_round.is_none() && !self.journals.is_empty();
        if let Some(last) = self.last_round.replace(now) {
            let step = (now.wall - last.wall) - (now.steady - last.steady);
            if step.abs() > STEP {
                tracing::info!("the system clock has stepped by {}s", step.whole_seconds());
                self.engine.step_clock(step);
                self.source_parsers.forget_times();
            }
        }

        let has_read_node = self.node.look(&mut self.engine, now);
        let Self {
            engine,
            tailer,
            journals,
            source_parsers,
            buffers,
            clock,
            ..
        } = self;
        let mut sources: Vec<_> = tailer.ready(now).into_iter().map(Source::File).collect();
        sources.extend(journals.iter_mut().map(Source::Journal));
        let outcome = round::read(
            &mut sources,
            source_parsers,
            engine,
            buffers,
            &**clock,
            now,
            waits_for_journals,
        );

        let mut watermarks = outcome.watermarks;
        watermarks.extend(self.watermarks_of_unread(now));
        let has_flushed = self.pass_time(&watermarks, now);
        let has_more = watermarks
            .iter()
            .filter(|mark| mark.reason == Behind::HasMore);
        self.behind_since = has_more.filter_map(|mark| mark.time).min();
        let needs_another_round =
            |mark: &Watermark| matches!(mark.reason, Behind::HasMore | Behind::Unopened);
        Round {
            read_anything: outcome.read_anything || has_flushed || has_read_node,
            is_caught_up: !watermarks.iter().any(needs_another_round),
        }
    }

    /// For the sources that could not take part in the round.
    fn watermarks_of_unread(&mut self, now: Moment) -> Vec<Watermark> {
        self.unavailable = self.tailer.unavailable(now);
        self.unavailable
            .extend(self.journals.iter().filter_map(Journal::unavailable));
        let unavailable = self.unavailable.iter().map(|log| Watermark {
            source_parsers: Vec::new(),
            writers: log.writers.clone(),
            time: None,
            reason: Behind::UnavailableLog,
        });
        let unopened = self.tailer.waiting().map(|log| Watermark {
            source_parsers: log.stream_ids().map(SourceParserId::File).collect(),
            writers: log.writers.clone(),
            time: log.last_at_end,
            reason: Behind::Unopened,
        });
        unavailable.chain(unopened).collect()
    }

    /// Moves each process on to the present, or to its source's watermark. Says whether that ended an entry.
    fn pass_time(&mut self, watermarks: &[Watermark], now: Moment) -> bool {
        let (mut held_back, mut unavailable) = (Vec::new(), Vec::new());
        for mark in watermarks {
            let in_lanes = mark
                .source_parsers
                .iter()
                .flat_map(|id| self.source_parsers.processes(id));
            let processes = in_lanes.chain(mark.writers.iter());
            match mark.reason {
                Behind::UnavailableLog => unavailable.extend(processes),
                _ => held_back.extend(processes.map(|key| (key, mark.time.unwrap_or_default()))),
            }
        }
        self.engine.hold_back(held_back.into_iter());
        self.engine.mark_logs_missing(unavailable.into_iter());

        let behind: Vec<_> = watermarks
            .iter()
            .flat_map(|mark| &mark.source_parsers)
            .collect();
        let has_flushed = self
            .source_parsers
            .flush_silent(&mut self.engine, &behind, now);
        // Until a log has been opened, nothing says whose lines it holds.
        if !self.tailer.waiting().any(Log::is_new_to_us) {
            self.engine.watch(now.wall);
        }
        self.engine.announce(self.clock.now());
        has_flushed
    }

    /// The alerts for logs that are gone or cannot be read.
    fn warnings(&self) -> Vec<Incident> {
        warnings::unavailable_logs(&self.unavailable, self.clock.now())
    }

    /// Ends an incident, and says whether it was open.
    pub fn dismiss(&mut self, id: Hash) -> bool {
        self.engine.dismiss(id, self.clock.now()) || self.dismiss_lost_log(id)
    }

    /// Ends the alert for a log that is gone for good, and says whether the id was that of one.
    pub fn dismiss_lost_log(&mut self, id: Hash) -> bool {
        let mut components = self
            .unavailable
            .iter()
            .filter_map(|log| log.component.as_deref());
        let dismissed =
            components.find(|component| warnings::id_of_unavailable(Some(component)) == id);
        dismissed.is_some_and(|component| self.tailer.dismiss(component))
    }

    /// What decides whether the state is saved after this round.
    pub fn progress(&self, Round { read_anything, .. }: Round) -> Progress {
        let pages = self.engine.incidents.iter().filter(|incident| {
            incident.announced
                && incident.is_open
                && incident.current_severity == IncidentSeverity::Critical
        });
        let pages = pages.map(|page| page.id).collect();
        let mut alerts_digest = report::announced_digest(&self.engine);
        for warning in self.warnings() {
            alerts_digest = alerts_digest.mix(warning.id.0).and(&*warning.summary);
        }
        Progress {
            read_anything,
            is_busy: self.engine.is_busy(),
            alerts_digest,
            pages,
        }
    }

    /// The reader's lines of the state file.
    pub fn save(&mut self) -> Vec<u8> {
        let unfinished = |id| self.source_parsers.unfinished_bytes(&id);
        let save_journal = |journal: &mut Journal| {
            let key = journal.query.key().to_owned();
            journal.settle(unfinished(SourceParserId::Journal(key.clone())));
            (key, journal.save())
        };
        let journals = self.journals.iter_mut().map(save_journal).collect();
        let files = self
            .tailer
            .save(|stream| unfinished(SourceParserId::File(stream)));
        state::encode_reader(
            &files,
            &journals,
            &self.node.known.snapshot,
            &self.engine.save(),
        )
    }

    fn reporter(&self) -> Reporter<'_> {
        Reporter::new(&self.engine, Scope::Live, Some(&self.node_name))
    }

    /// The incidents that receivers are to know of.
    pub fn announced(&self) -> Vec<Incident> {
        let mut incidents = report::announced(&self.reporter());
        incidents.extend(self.warnings());
        incidents
    }

    pub fn snapshot(&self) -> Snapshot {
        let (taken_at, mut sources) = (self.clock.now(), self.tailer.status());
        sources
            .followed
            .extend(self.journals.iter().map(Journal::status));
        sources.gaps += self
            .journals
            .iter()
            .map(|journal| journal.gaps)
            .sum::<u64>();
        sources.lag_seconds = self
            .behind_since
            .map_or(0.0, |since| (taken_at - since).duration().as_secs_f64());
        let mut report = report::report(&self.reporter());
        report.skipped.extend(
            self.node
                .known
                .inspection
                .unchecked
                .iter()
                .cloned()
                .map(Into::into),
        );
        report.add_image_tags(None, &self.node.known.inspection.shared.versions);
        Snapshot {
            taken_at,
            report,
            counters: report::counters(&self.engine),
            sources,
            user_metrics: self.source_parsers.user_metrics.families(),
            certificates: self.node.known.certificates.clone(),
            digests: self.node.known.inspection.shared.digests.clone(),
            versions: self.node.known.inspection.shared.versions.clone(),
            ..self.blank_snapshot.clone()
        }
    }
}

#[cfg(test)]
mod tests;
