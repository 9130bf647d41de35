//! The limits and the labels of the series.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::*;
use klogwatch_alerts::MAX_RECEIVERS;
use klogwatch_model::Severities;
use klogwatch_model::{Hash, IncidentSeverity, Severity, Time};
use klogwatch_report::samples::{LOG_TEXT, ended, incident, source};
use klogwatch_report::{Incident, Pattern, Storm, StormKind};

fn series(snapshot: &Snapshot, deliveries: &Deliveries) -> Vec<String> {
    let text = render(
        snapshot,
        &Health::default(),
        deliveries,
        &Identity::default(),
    )
    .unwrap();
    text.lines()
        .filter(|line| !line.starts_with('#'))
        .map(str::to_owned)
        .collect()
}

fn named(prefix: &str, snapshot: &Snapshot) -> Vec<String> {
    series(snapshot, &Deliveries::default())
        .into_iter()
        .filter(|line| line.starts_with(prefix))
        .collect()
}

fn pattern(id: u64, severity: Severity) -> Pattern {
    Pattern {
        file: "".into(),
        line: None,
        bytes: 100,
        new: None,
        id: Hash(id),
        component: "etcd".into(),
        severity,
        source: None,
        template: LOG_TEXT.into(),
        cause: None,
        count: 1,
        first_seen: None,
        last_seen: None,
        sample: LOG_TEXT.into(),
        history: Vec::new(),
    }
}

fn storm(component: Arc<str>) -> Storm {
    Storm {
        node: None,
        id: Hash(1),
        component,
        kind: StormKind::Flood,
        cause: None,
        evidence_only: false,
        patterns: Vec::new(),
        count: 1,
        started_at: Time::MIN,
        detected_at: Time::MIN,
        last_seen: Time::MIN,
        ended_at: None,
        summary: LOG_TEXT.into(),
        sample: LOG_TEXT.into(),
        history: Vec::new(),
    }
}

#[test]
fn full_tables_give_at_most_2000_distinct_series_and_keep_the_most_severe() {
    let name = |number: u64| Arc::<str>::from(format!("name-{}", number % 200));
    let mut snapshot = Snapshot::default();
    let Snapshot {
        report,
        counters,
        sources,
        certificates,
        ..
    } = &mut snapshot;
    *certificates = (0..200).map(|n| (name(n).to_string(), Time::MIN)).collect();
    counters.events = (0..200).map(|n| (name(n), Severities::default())).collect();
    counters.bytes = (0..200).map(|n| (name(n), n)).collect();
    counters.causes = (0..8000).map(|n| (name(n), name(n / 200), 1)).collect();
    counters.patterns = vec![1; 4096];
    report.patterns = (0..4096)
        .map(|n| pattern(n / 3, [Severity::Info, Severity::Error][n as usize % 2]))
        .collect();
    report.storms = (0..4096).map(|n| storm(name(n / 2))).collect();
    report.incidents = (0..255)
        .map(|n| incident(n, &name(n / 2), IncidentSeverity::Warning))
        .collect();
    report
        .incidents
        .push(incident(255, "disk-full", IncidentSeverity::Critical));
    sources.followed = (0..1000)
        .map(|n| source(&name(n), Some(LOG_TEXT)))
        .collect();
    let receivers = (0..=MAX_RECEIVERS)
        .map(|n| (n.to_string(), Default::default()))
        .collect();

    let series = series(&snapshot, &receivers);
    let distinct: BTreeSet<_> = series
        .iter()
        .map(|line| line.rsplit_once(' ').unwrap().0)
        .collect();
    assert!(
        (1900..=2000).contains(&series.len()),
        "{} series",
        series.len()
    );
    assert_eq!(distinct.len(), series.len());
    assert!(
        series
            .iter()
            .any(|line| line.starts_with("klogwatch_incident_active{cause=\"disk-full\""))
    );
    assert!(!series.concat().contains(LOG_TEXT));
}

#[test]
fn an_open_incident_has_its_current_severity_and_a_cause_or_else_a_pattern() {
    let mut snapshot = Snapshot::default();
    snapshot.report.incidents = vec![
        Incident {
            culprit_id: Some("ab12".into()),
            ..incident(1, "rbac-denied", IncidentSeverity::Warning)
        },
        Incident {
            cause: None,
            current_severity: IncidentSeverity::Info,
            ..incident(2, "", IncidentSeverity::Warning)
        },
        ended(incident(3, "disk-full", IncidentSeverity::Critical)),
    ];
    assert_eq!(
        named("klogwatch_incident_active", &snapshot),
        [
            r#"klogwatch_incident_active{cause="rbac-denied",component="etcd",culprit="ab12",severity="warning"} 1"#,
            r#"klogwatch_incident_active{component="etcd",pattern="0000000000000007",severity="info"} 1"#,
        ]
    );
    assert_eq!(
        named(
            "klogwatch_incidents_active{severity=\"critical\"} 0",
            &snapshot
        )
        .len(),
        1
    );
}

#[test]
fn a_pattern_with_two_causes_is_one_series() {
    let mut snapshot = Snapshot::default();
    snapshot.report.patterns = vec![pattern(1, Severity::Error), pattern(1, Severity::Error)];
    snapshot.counters.patterns = vec![3, 4];
    assert_eq!(
        named("klogwatch_pattern_events_total", &snapshot),
        [
            r#"klogwatch_pattern_events_total{pattern="0000000000000001",component="etcd",severity="error"} 7"#
        ]
    );
    assert_eq!(
        named("klogwatch_pattern_bytes_total", &snapshot),
        [r#"klogwatch_pattern_bytes_total{pattern="0000000000000001",component="etcd"} 200"#]
    );
}

#[test]
fn the_users_labels_are_on_every_series_and_displace_none() {
    let labels = ["cluster=east", "kind=prod", "job=mine"]
        .map(|label| klogwatch_alerts::parse_label(label).unwrap());
    let identity = Identity {
        labels: labels.into(),
        ..Identity::default()
    };
    let text = render(
        &Snapshot::default(),
        &Health::default(),
        &Deliveries::default(),
        &identity,
    )
    .unwrap();
    assert!(
        text.lines()
            .all(|line| line.starts_with('#') || line.contains("cluster=\"east\"")),
        "{text}"
    );
    assert!(
        text.contains(r#"klogwatch_storms_total{kind="flood",cluster="east"} 0"#)
            && !text.contains("mine")
    );
}

#[test]
fn a_cause_that_appears_between_two_scrapes_starts_at_zero() {
    let mut snapshot = Snapshot::default();
    let values = |snapshot: &Snapshot| -> String {
        let lines = named("klogwatch_cause_events_total", snapshot);
        lines
            .iter()
            .filter_map(|line| line.chars().last())
            .collect()
    };
    snapshot.counters.causes = vec![("etcd".into(), "disk-slow".into(), 7)];
    assert_eq!(values(&snapshot), "7");
    snapshot
        .counters
        .causes
        .push(("etcd".into(), "disk-full".into(), 1));
    assert_eq!([values(&snapshot), values(&snapshot)], ["70", "71"]);
}
