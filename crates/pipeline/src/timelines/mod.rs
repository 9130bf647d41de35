//! The engine is a function of events and time, so its tests are timelines.

mod add_ons;
mod bursts;
mod changes;
mod confidence;
mod endings;
mod incidents;
mod limits;
mod masters;
mod node;
mod paging;
mod processes;
mod properties;
mod storms;

use std::path::Path;

use jiff::tz::TimeZone;

use crate::{Calendar, MemoryBudget, SourceParser};
use klogwatch_engine::{Engine, EngineState, History, Thresholds};
use klogwatch_model::{IncidentSeverity, LogName, Span, StormKind, Time};
use klogwatch_report as report;
use klogwatch_report::{Evidence, Incident, Report, Reporter, Scope};
use klogwatch_rules::catalogue::Catalogue;
use klogwatch_rules::recognize::{Batch, Recognizer};
use klogwatch_source::log_name;

const API: &str = "kube-apiserver";
const MANAGER: &str = "kube-controller-manager";
const SCHEDULER: &str = "kube-scheduler";

const UNKNOWN: &str = "E widget is out of tune";
const REFUSED: &str = r#"E Get "https://10.0.0.1:6443/api/v1/nodes": dial tcp 10.0.0.1:6443: connect: connection refused"#;
const ETCD_REFUSED: &str =
    "W grpc: addrConn.createTransport failed: dial tcp 127.0.0.1:2379: connect: connection refused";
const WEBHOOK: &str = r#"W failed calling webhook "a.example.com": context deadline exceeded"#;
const NO_CA: &str =
    r#"E "command failed" err="open /etc/kubernetes/pki/ca.crt: no such file or directory""#;
const LOST_LEASE: &str = "F leaderelection lost";
const STARTED: &str = r#"I "Golang settings" GOGC="""#;
const FINE: &str = "I all is well";

const START: i64 = 1_772_874_000;

/// A log is a path, after `node:` if it is to have one. A line is a severity letter, a space and a
/// message; with `-` for the letter it has no header.
#[derive(Clone, Debug, Default)]
struct Timeline(Vec<(Time, String, String)>);

fn at(seconds: f64) -> Time {
    Time::from_seconds(START) + Span::millis((seconds * 1000.0) as i64)
}

impl Timeline {
    fn at(mut self, seconds: impl IntoIterator<Item = u32>, log: &str, line: &str) -> Self {
        self.0.extend(
            seconds
                .into_iter()
                .map(|second| (at(second.into()), log.to_owned(), line.to_owned())),
        );
        self
    }

    fn every(mut self, step: f64, seconds: std::ops::Range<u32>, log: &str, line: &str) -> Self {
        let offsets = (0..).map(|count| f64::from(seconds.start) + f64::from(count) * step);
        self.0.extend(
            offsets
                .take_while(|&offset| offset < seconds.end.into())
                .map(|offset| (at(offset), log.to_owned(), line.to_owned())),
        );
        self
    }

    fn sorted(mut self) -> Vec<(Time, String, String)> {
        self.0.sort_by_key(|&(time, ..)| time);
        self.0
    }

    /// As `scan` reads it.
    fn engine_at(self, seconds: u32) -> Engine {
        let mut player = Player::new();
        self.sorted().iter().for_each(|line| player.play(line));
        player.engine.advance(at(seconds.into()));
        player.engine
    }

    fn run_to(self, seconds: u32) -> Report {
        report_of(&self.engine_at(seconds))
    }

    /// As the daemon follows it, second by second.
    fn watch_to(self, seconds: u32) -> Engine {
        let (mut player, mut lines) = (Player::new(), self.sorted().into_iter().peekable());
        for now in (0..=seconds).map(|second| at(second.into())) {
            while let Some(line) = lines.next_if(|&(time, ..)| time <= now) {
                player.play(&line);
            }
            player.engine.watch(now);
            player.engine.announce(now);
        }
        player.engine
    }
}

struct Player {
    engine: Engine,
    recognizer: Recognizer,
    batch: Batch,
}

impl Player {
    fn new() -> Self {
        Self {
            engine: restored(EngineState::default()),
            recognizer: Recognizer::new(Catalogue::built_in()),
            batch: Batch::default(),
        }
    }

    fn play(&mut self, (time, log, line): &(Time, String, String)) {
        self.read(*time, log, &logged(*time, line));
        self.engine.advance(*time);
        self.batch.each().for_each(|line| self.engine.record(line));
    }

    /// Fills the batch.
    fn read(&mut self, time: Time, log: &str, text: &str) {
        let name = match log.split_once(':') {
            Some((node, path)) => LogName {
                node: Some(node.to_owned()),
                ..log_name(Path::new(path))
            },
            None => log_name(Path::new(log)),
        };
        let calendar = Calendar::new(TimeZone::UTC, None, time);
        let mut source_parser = SourceParser::new(
            name,
            calendar,
            &Catalogue::built_in(),
            &MemoryBudget::default(),
        );
        self.batch.clear();
        source_parser.feed(text.as_bytes(), &mut self.batch);
        source_parser.finish(&mut self.batch);
        self.recognizer.recognize(&mut self.batch);
    }
}

fn logged(time: Time, line: &str) -> String {
    match line.split_at(2) {
        ("- ", message) => format!("{time} {message}\n"),
        (letter, message) => {
            format!(
                "{time} {}0307 09:00:00.000000 1 test.go:1] {message}\n",
                letter.trim_end()
            )
        }
    }
}

fn restored(memory: EngineState) -> Engine {
    let written = serde_json::to_vec(&memory).unwrap();
    Engine::new(
        serde_json::from_slice(&written).unwrap(),
        Catalogue::built_in(),
        Thresholds::default(),
        History::EVERYTHING,
    )
}

/// As `scan` reports it, once the input has ended.
fn finished(timeline: Timeline, seconds: u32) -> Report {
    let mut engine = timeline.engine_at(seconds);
    engine.finish();
    report_of(&engine)
}

/// So that it is not taken for an install.
fn working(log: &str) -> Timeline {
    timeline().every(20.0, 0..100, log, FINE)
}

fn report_of(engine: &Engine) -> Report {
    report::report(&Reporter::new(engine, Scope::Input, None))
}

fn announced(engine: &Engine) -> Vec<Incident> {
    report::announced(&Reporter::new(engine, Scope::Live, None))
}

#[track_caller]
fn only(report: Report) -> Incident {
    let [incident] = &report.incidents[..] else {
        panic!("{:#?}", report.incidents)
    };
    incident.clone()
}

fn last_words(evidence: &[Evidence]) -> &str {
    &Evidence::decisive(evidence).unwrap().message
}

fn timeline() -> Timeline {
    Timeline::default()
}

fn kinds(report: &Report) -> Vec<StormKind> {
    report.storms.iter().map(|storm| storm.kind).collect()
}

/// The cause and the highest severity of each incident.
fn verdicts(report: &Report) -> Vec<(&str, IncidentSeverity)> {
    report
        .incidents
        .iter()
        .map(|incident| {
            (
                incident.cause.as_deref().unwrap_or("unknown"),
                incident.severity,
            )
        })
        .collect()
}
