//! The way in for benchmarks and fuzz targets. It is behind a feature, and no part of the API.

use std::sync::Arc;

use jiff::tz::TimeZone;
use klogwatch_parsers::Event;

use crate::daemon::state;
use klogwatch_engine::{Engine, EngineState, History, Thresholds};
use klogwatch_model::{Component, Hash, Time};
use klogwatch_pipeline::{Calendar, MemoryBudget, Refill, SourceParser, merge};
use klogwatch_report as report;
use klogwatch_report::{Reporter, Scope};
use klogwatch_rules::catalogue::Catalogue;
use klogwatch_rules::recognize::{Batch, Classifier, Line, Masker, Recognizer};
use klogwatch_source::ReadLimit;
use klogwatch_views::{markdown, page, text};

const COMPONENT: &str = "kube-apiserver";

pub struct Harness {
    catalogue: Arc<Catalogue>,
    component: Component,
    masker: Masker,
    classifier: Classifier,
    recognizer: Recognizer,
}

impl Harness {
    pub fn new() -> anyhow::Result<Self> {
        Self::with_causes("")
    }

    /// With a user's file of causes on top of the built-in ones.
    pub fn with_causes(file: &str) -> anyhow::Result<Self> {
        let catalogue = Arc::new(Catalogue::new(&[(
            "bench.toml".to_owned(),
            file.to_owned(),
        )])?);
        let (component, recognizer) = (
            catalogue.component(COMPONENT),
            Recognizer::new(Arc::clone(&catalogue)),
        );
        Ok(Self {
            catalogue,
            component,
            masker: Masker::default(),
            classifier: Classifier::default(),
            recognizer,
        })
    }

    /// With nothing remembered.
    pub fn fingerprint(&mut self, event: &Event<'_>) -> u64 {
        self.masker
            .pattern(
                event.source.map_or(&[], |source| source.file),
                event.body.message_parts(),
            )
            .0
    }

    /// With nothing remembered. Returns the number of events that have a cause.
    pub fn classify(&mut self, log: &[u8]) -> usize {
        let Self {
            catalogue,
            classifier,
            ..
        } = self;
        let has_cause = |line: &Line<'_>| {
            classifier.questions.reset(false);
            classifier.look(catalogue, *line)
                && classifier
                    .classify(catalogue, *line, line.body(), Hash::default())
                    .cause
                    .is_some()
        };
        Batch::of_log(log, self.component.clone())
            .each()
            .filter(has_cause)
            .count()
    }

    /// The phrases that call up each rule.
    pub fn rules(&self) -> Vec<Vec<String>> {
        let text = |&id: &u32| {
            String::from_utf8_lossy(&self.catalogue.phrases[id as usize].text).into_owned()
        };
        self.catalogue
            .rules
            .iter()
            .filter_map(|rule| Some(rule.needs.first()?.iter().map(text).collect()))
            .collect()
    }

    /// The whole pipeline. Returns the number of events.
    pub fn scan(&mut self, log: &[u8]) -> u64 {
        self.run(EngineState::default(), log)
            .evidence
            .totals
            .severities
            .total()
    }

    /// Scans a log, then saves the state, opens it again and shows it in every way.
    pub fn scan_save_and_show(&mut self, log: &[u8]) -> anyhow::Result<()> {
        let engine = self.run(EngineState::default(), log);
        serde_json::from_slice::<EngineState>(&serde_json::to_vec(&engine.save())?)?;
        show(&engine);
        Ok(())
    }

    /// Opens a state file and carries on from it. Its checksums are made to fit, or they would
    /// turn every mutation away. Says whether it opened.
    pub fn resume(&mut self, file: &[u8], log: &[u8]) -> bool {
        let Ok(opened) = state::decode(&state::resealed(file)) else {
            return false;
        };
        let mut engine = self.run(
            opened
                .saved
                .engine
                .into_memory(&self.catalogue, &Thresholds::default()),
            log,
        );
        engine.announce(Time::MIN);
        show(&engine);
        engine.advance(Time::MAX);
        show(&engine);
        true
    }

    fn run(&mut self, state: EngineState, log: &[u8]) -> Engine {
        let mut engine = Engine::new(
            state,
            Arc::clone(&self.catalogue),
            Thresholds::default(),
            History::RECENT,
        );
        let calendar = Calendar::new(TimeZone::UTC, Some(2026), Time::MAX);
        let mut source_parser = SourceParser::new(
            klogwatch_source::log_name(COMPONENT.as_ref()),
            calendar,
            &self.catalogue,
            &MemoryBudget::default(),
        );
        let mut reads = log.chunks(ReadLimit::of(1).bytes).map(Some).chain([None]);
        merge(&mut engine, &mut [Batch::default()], |_, batch, _| {
            match reads.next() {
                Some(Some(bytes)) => source_parser.feed(bytes, batch),
                Some(None) => source_parser.finish(batch),
                None => return Refill::End,
            }
            source_parser.seal(batch);
            self.recognizer.recognize(batch);
            Refill::More
        });
        engine
    }
}

fn show(engine: &Engine) {
    let reporter = Reporter::new(engine, Scope::Input, None);
    let (report, style) = (
        report::report(&reporter),
        text::Style {
            width: 80,
            colour: false,
        },
    );
    let shown = (
        text::report(&report, style),
        markdown::report(&report),
        page::standalone(&report, "log"),
    );
    std::hint::black_box((
        shown,
        report::counters(engine),
        report::announced(&reporter),
    ));
}
