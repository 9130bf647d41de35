use super::*;
use klogwatch_model::{Fact, FactKind};

fn told(incident: &Incident) -> Vec<(&str, Option<&str>, Option<&str>)> {
    incident
        .changes
        .iter()
        .map(|change| {
            (
                &*change.what,
                change.before.as_deref(),
                change.after.as_deref(),
            )
        })
        .collect()
}

fn outage_after(log: &str, before: &str, after: &str) -> Incident {
    let runs = timeline().at([0], log, before).at([5000], log, after);
    only(runs.every(2.0, 5001..5060, SCHEDULER, REFUSED).run_to(5060))
}

#[test]
fn a_flag_or_a_version_that_differs_from_the_last_run_s_is_a_change() {
    let flag = outage_after(
        API,
        r#"I FLAG: --etcd-servers="[https://a]""#,
        r#"I FLAG: --etcd-servers="[http://a]""#,
    );
    assert_eq!(
        told(&flag),
        [("--etcd-servers", Some("https://a"), Some("http://a"))]
    );
    let version = outage_after(
        MANAGER,
        r#"I "Starting" version="v1.33.1""#,
        r#"I "Starting" version="v1.34.0""#,
    );
    assert_eq!(
        told(&version),
        [("version", Some("v1.33.1"), Some("v1.34.0"))]
    );
}

#[test]
fn a_command_line_also_shows_what_was_added_and_taken_out() {
    let running = |flags: &str| {
        format!(r#"- time="2026-03-07T09:00:00Z" level=info msg="Running kube-apiserver {flags}""#)
    };
    let incident = outage_after(
        "k3s",
        &running("--a=1 --gates=x=1,y=2 --token=old"),
        &running("--b --gates=y=2,x=1 --token=new"),
    );
    assert_eq!(
        told(&incident),
        [("--a", Some("1"), None), ("--b", None, Some(""))]
    );
}

#[test]
fn what_differs_on_every_start_is_no_change() {
    let banner = |members: &str, quota: u32| {
        format!(
            r#"- {{"level":"info","msg":"starting an etcd server","initial-cluster":"{members}","quota-backend-bytes":{quota}}}"#
        )
    };
    assert_eq!(
        told(&outage_after("etcd", &banner("cp1=a", 1), &banner("", 2))),
        [("--quota-backend-bytes", Some("1"), Some("2"))]
    );
}

#[test]
fn a_change_long_before_is_not_listed_and_a_change_alone_alerts_nobody() {
    let edit = || {
        timeline()
            .at([0], API, r#"I FLAG: --v="2""#)
            .at([100], API, r#"I FLAG: --v="4""#)
    };
    let report = edit().run_to(5000);
    assert_eq!((report.changes.len(), report.incidents), (1, vec![]));
    assert_eq!(
        only(
            edit()
                .every(2.0, 5000..5060, SCHEDULER, REFUSED)
                .run_to(5060)
        )
        .changes,
        []
    );
}

fn fact(kind: FactKind, component: &str) -> Fact {
    let (path, summary, component) = (
        "/etc/a".into(),
        "/etc/a is wrong".into(),
        Some(component.into()),
    );
    Fact {
        kind,
        path,
        summary,
        advice: vec!["Fix it".into()],
        node: None,
        component,
        since: Some(at(0.0)),
        title: None,
        cause: None,
        is_fatal: false,
        says_why: true,
    }
}

#[test]
fn a_fact_that_explains_an_incident_is_its_diagnosis_also_once_it_is_fixed() {
    let mut engine = timeline()
        .every(2.0, 0..60, SCHEDULER, REFUSED)
        .watch_to(60);
    engine.set_facts(vec![
        fact(FactKind::FileMissing, MANAGER),
        fact(FactKind::ManifestInvalid, API),
    ]);
    engine.set_facts(Vec::new());
    let diagnosis = report_of(&engine).diagnosis.unwrap();
    assert_eq!(
        (diagnosis.cause.as_deref(), &*diagnosis.summary),
        (Some("static-pod-rejected"), "/etc/a is wrong")
    );
}

#[test]
fn a_fact_does_not_overrule_a_process_that_says_why_it_fails() {
    let mut engine = timeline()
        .every(10.0, 0..60, API, "- Error: unknown flag: --x")
        .watch_to(60);
    engine.set_facts(vec![fact(FactKind::CertificateExpired, API)]);
    let incident = only(report_of(&engine));
    assert_eq!(
        (incident.cause.as_deref(), incident.facts.len()),
        (Some("config-invalid"), 1)
    );
}

#[test]
fn certificates_that_expire_soon_are_one_warning_until_they_are_renewed() {
    let mut engine = timeline().watch_to(1);
    engine.set_facts(vec![
        fact(FactKind::CertificateExpiring, API),
        fact(FactKind::CertificateExpiring, "etcd"),
    ]);
    assert_eq!(
        announced(&engine)
            .iter()
            .map(|told| told.severity)
            .collect::<Vec<_>>(),
        [IncidentSeverity::Warning]
    );
    engine.set_facts(Vec::new());
    assert_eq!(announced(&engine), []);
}
