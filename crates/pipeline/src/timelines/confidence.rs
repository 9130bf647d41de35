//! How sure a diagnosis is, and what it has seen of each process.

use super::*;
use klogwatch_model::Confidence::{Confirmed, Likely, Possible};
use klogwatch_model::ProcessState::{self, Down, Stalled, Unknown, Well};
use klogwatch_model::Status::{Ongoing, Over};
use klogwatch_report::Diagnosis;

const DENIED: &str = r#"E pods is forbidden: User "bo" cannot list resource "pods" in API group "" at the cluster scope"#;

fn chain(diagnosis: &Diagnosis) -> Vec<(&str, ProcessState)> {
    diagnosis
        .chain
        .iter()
        .map(|link| (&*link.component, link.state))
        .collect()
}

#[test]
fn confidence_follows_the_evidence() {
    let once = |line| working(API).at([100], API, line);
    for (timeline, end, wanted) in [
        (once(NO_CA), 100, Some((Confirmed, Ongoing))),
        (once("F the flux is reversed"), 100, Some((Likely, Ongoing))),
        (once(WEBHOOK), 100, Some((Likely, Ongoing))),
        (once(UNKNOWN), 100, Some((Possible, Ongoing))),
        (
            once(WEBHOOK).at([105], API, FINE),
            105,
            Some((Possible, Over)),
        ),
        (once(WEBHOOK).every(10.0, 105..900, API, FINE), 900, None),
        (
            working(API).every(2.0, 100..160, API, WEBHOOK),
            900,
            Some((Likely, Over)),
        ),
    ] {
        let found = finished(timeline.clone(), end).diagnosis;
        assert_eq!(
            found.map(|it| (it.confidence, it.status)),
            wanted,
            "{timeline:?}"
        );
    }
}

#[test]
fn a_refusal_after_which_the_process_works_is_a_question_and_gets_no_grant() {
    let refused = || timeline().at([0], SCHEDULER, DENIED);
    assert!(finished(refused(), 0).diagnosis.unwrap().fix.is_some());
    let healed = finished(refused().at([3], SCHEDULER, FINE), 3)
        .diagnosis
        .unwrap();
    assert!(
        healed.fix.is_none() && healed.title.contains('?'),
        "{healed:?}"
    );
}

#[test]
fn earlier_lines_do_not_hide_the_last_error() {
    for lines in [0, 30, 3000] {
        let log = timeline()
            .every(1.0, 0..lines, API, FINE)
            .at([lines], API, WEBHOOK);
        let cause = finished(log, lines).diagnosis.unwrap().cause;
        assert_eq!(cause.as_deref(), Some("webhook-failing"));
    }
}

#[test]
fn what_still_fails_comes_before_what_has_healed() {
    let healed = timeline().every(2.0, 0..80, API, WEBHOOK);
    let report = finished(healed.at([4000], "billing", "F the flux is reversed"), 4000);
    assert_eq!(&*report.diagnosis.unwrap().component, "billing");
}

#[test]
fn the_chain_says_what_was_seen_of_the_process_that_is_named() {
    let stall = || timeline().every(2.0, 100..300, MANAGER, REFUSED);
    let diagnose = |timeline| finished(timeline, 300).diagnosis.unwrap();
    assert_eq!(
        chain(&diagnose(stall())),
        [(MANAGER, Stalled), (API, Unknown)]
    );
    assert_eq!(
        chain(&diagnose(stall().at([0], API, FINE))),
        [(MANAGER, Stalled), (API, Unknown)]
    );
    assert_eq!(
        chain(&diagnose(stall().at([99], API, NO_CA))),
        [(MANAGER, Stalled), (API, Down)]
    );

    let between = diagnose(stall().every(5.0, 0..300, API, FINE));
    assert_eq!(chain(&between), [(MANAGER, Stalled), (API, Well)]);
    assert!(between.title.contains("is healthy"), "{}", between.title);
}

#[test]
fn a_crash_loop_whose_earlier_runs_are_gone_explains_what_began_before_its_log() {
    let last_run = "pods/kube-system_kube-apiserver-cp1_0a/kube-apiserver/5.log";
    let outage = timeline()
        .every(2.0, 0..240, SCHEDULER, REFUSED)
        .at([220], last_run, NO_CA);
    assert_eq!(
        verdicts(&finished(outage, 240)),
        [("config-missing", IncidentSeverity::Critical)]
    );
}

#[test]
fn a_change_that_the_last_words_quote_is_the_first_step() {
    let flag = |file| format!(r#"I FLAG: --client-ca-file="{file}""#);
    let edit = timeline().at([0], API, &flag("/etc/old.crt")).at(
        [100],
        API,
        &flag("/etc/kubernetes/pki/ca.crt"),
    );
    let advice = finished(edit.at([101], API, NO_CA), 101)
        .diagnosis
        .unwrap()
        .advice;
    assert!(
        advice[0].contains("--client-ca-file") && advice[0].contains("/etc/old.crt"),
        "{advice:?}"
    );
}
