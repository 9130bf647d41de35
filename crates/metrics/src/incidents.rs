//! The series of storms and incidents.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use crate::families::Families;
use klogwatch_alerts::{Identity, labels};
use klogwatch_model::IncidentSeverity;
use klogwatch_report::{Counters, Incident, Report, StormKind};

const STORMS: usize = 100;
const INCIDENTS: usize = 50;
const NAMED_COMPONENTS: usize = 10;

pub fn storms(families: &mut Families, report: &Report, counters: &Counters) {
    use StormKind::{CrashLoop, Down, Flood, Slow, Surge, Sustained};
    let mut total = families.counter("storms_total", "Storms detected.");
    // Zeros too: `increase` cannot see a series' first value.
    for kind in [Sustained, Flood, Slow, Down, CrashLoop, Surge] {
        let count = counters
            .storms
            .iter()
            .find(|(counted, _)| *counted == kind)
            .map_or(0, |row| row.1);
        total.with([("kind", kind.as_str())], count as f64);
    }

    let open = report
        .storms
        .iter()
        .filter(|storm| storm.ended_at.is_none());
    let mut seen = BTreeSet::new();
    let distinct = open
        .map(|storm| {
            (
                &*storm.component,
                storm.kind.as_str(),
                storm.cause.as_deref().unwrap_or_default(),
            )
        })
        .filter(|&labels| seen.insert(labels));
    let mut active = families.gauge("storm_active", "1 while a storm lasts.");
    for (component, kind, cause) in distinct.take(STORMS) {
        active.with(
            [("component", component), ("kind", kind), ("cause", cause)],
            1.0,
        );
    }
}

pub fn incidents(
    families: &mut Families,
    report: &Report,
    counters: &Counters,
    identity: &Identity,
) {
    families
        .counter("incidents_total", "Incidents opened.")
        .is(counters.incidents as f64);

    let mut open: Vec<_> = report
        .incidents
        .iter()
        .filter(|incident| incident.ended_at.is_none())
        .collect();
    let mut by_severity = families.gauge("incidents_active", "Open incidents.");
    for severity in [
        IncidentSeverity::Info,
        IncidentSeverity::Warning,
        IncidentSeverity::Critical,
    ] {
        let count = open
            .iter()
            .filter(|incident| incident.current_severity == severity)
            .count();
        by_severity.with([("severity", severity.as_str())], count as f64);
    }

    // The most severe are kept if there are too many, and the oldest of those with equal labels.
    open.sort_by_key(|incident| (Reverse(incident.current_severity), incident.started_at));
    let mut kept = BTreeMap::new();
    for incident in open {
        if kept.len() < INCIDENTS {
            let mut labels = labels::identify(incident, incident.current_severity);
            labels.extend(identity.other_node(incident).map(|node| ("node", node)));
            kept.entry(labels).or_insert(incident);
        }
    }
    let mut active = families.gauge("incident_active", "1 while an incident is open.");
    kept.keys()
        .for_each(|labels| active.with(labels.clone(), 1.0));
    let mut start = families.gauge(
        "incident_start_time_seconds",
        "When an open incident began, in Unix time.",
    );
    for (labels, incident) in &kept {
        start.with(labels.clone(), incident.started_at.seconds() as f64);
    }
    let mut info = families.gauge(
        "incident_info",
        "1 while an incident is open, with words and links for its alert.",
    );
    for (labels, incident) in kept {
        info.with(labels.into_iter().chain(details(incident, identity)), 1.0);
    }
}

/// These change as an incident spreads, so they are kept out of the series that alerts are made from.
fn details(incident: &Incident, identity: &Identity) -> [(&'static str, String); 5] {
    let components = &incident.components[..incident.components.len().min(NAMED_COMPONENTS)];
    [
        ("incident", incident.id.to_string()),
        ("title", incident.title.to_string()),
        ("components", components.join(", ")),
        (
            "link",
            identity.incident_link(incident.id).unwrap_or_default(),
        ),
        (
            "runbook_url",
            identity
                .runbook_link(incident.cause.as_deref())
                .unwrap_or_default(),
        ),
    ]
}
