//! Checks and facts: what the node shows, and its logs do not.

use super::*;
use klogwatch_model::{Check, Confidence, Fact, FactKind, Liveness};

fn check(engine: &mut Engine, component: &str, liveness: Liveness, seconds: std::ops::Range<u32>) {
    for now in seconds.map(|second| at(second.into())) {
        let (component, since) = (component.into(), None);
        engine.set_checks(
            vec![Check {
                component,
                liveness,
                since,
            }],
            now,
        );
        engine.watch(now);
        engine.announce(now);
    }
}

fn severities(engine: &Engine) -> Vec<IncidentSeverity> {
    let open = announced(engine)
        .into_iter()
        .filter(|it| it.ended_at.is_none());
    open.map(|incident| incident.current_severity).collect()
}

fn fatal(kind: FactKind, component: &str) -> Fact {
    Fact {
        component: Some(component.into()),
        is_fatal: true,
        ..Fact::new(kind, "/etc/a", "/etc/a is wrong")
    }
}

#[test]
fn a_process_that_is_simply_not_there_pages_until_it_runs() {
    let mut engine = working(SCHEDULER).watch_to(100);
    check(&mut engine, SCHEDULER, Liveness::Absent, 100..115);
    check(&mut engine, SCHEDULER, Liveness::Running, 115..200);
    assert_eq!(report_of(&engine).incidents, []);
    check(&mut engine, SCHEDULER, Liveness::Absent, 200..300);
    assert_eq!(severities(&engine), [IncidentSeverity::Critical]);
    check(&mut engine, SCHEDULER, Liveness::Running, 300..400);
    assert_eq!(severities(&engine), []);
}

#[test]
fn a_process_that_has_never_run_here_gets_time_to_be_installed() {
    let mut engine = timeline().watch_to(0);
    check(&mut engine, API, Liveness::Absent, 0..200);
    assert_eq!(severities(&engine), [IncidentSeverity::Warning]);
    check(&mut engine, API, Liveness::Absent, 200..310);
    assert_eq!(severities(&engine), [IncidentSeverity::Critical]);
}

#[test]
fn a_probe_that_passes_ends_a_page_whose_log_is_gone() {
    let mut engine = working("etcd").at([100], "etcd", "F no").watch_to(200);
    assert_eq!(engine.in_doubt(), ["etcd".into()]);
    let etcd = engine.evidence.processes.iter().next().unwrap().key;
    engine.mark_logs_missing([etcd].into_iter());
    check(&mut engine, "etcd", Liveness::Healthy, 200..400);
    assert_eq!(severities(&engine), []);
}

#[test]
fn a_fatal_fact_pages_with_no_line_at_all() {
    let mut engine = timeline().watch_to(0);
    engine.set_facts(vec![fatal(FactKind::VolumeNotMounted, "etcd")]);
    check(&mut engine, "etcd", Liveness::Running, 1..100);
    assert_eq!(severities(&engine), [IncidentSeverity::Critical]);
    engine.set_facts(Vec::new());
    check(&mut engine, "etcd", Liveness::Running, 100..102);
    assert_eq!(severities(&engine), []);
}

#[test]
fn a_kubelet_that_keeps_the_control_plane_from_running_is_the_one_page() {
    let mut engine = timeline().watch_to(0);
    engine.set_facts(vec![fatal(FactKind::HostUnfit, "kubelet")]);
    check(&mut engine, API, Liveness::Absent, 1..100);
    let page = only(report_of(&engine));
    assert_eq!(
        (&*page.component, page.severity),
        ("kubelet", IncidentSeverity::Critical)
    );
    assert_eq!(
        (&*page.summary, page.confidence),
        ("/etc/a is wrong", Confidence::Confirmed)
    );
}
