use super::*;

fn causes(report: &Report) -> Vec<&str> {
    verdicts(report)
        .into_iter()
        .map(|(cause, _)| cause)
        .collect()
}

fn refused(user: &str) -> String {
    format!(
        r#"E pods is forbidden: User "{user}" cannot list resource "pods" in API group "" at the cluster scope"#
    )
}

#[test]
fn a_later_root_takes_over_its_symptom_s_incident() {
    let symptoms = || {
        timeline()
            .every(2.0, 0..80, SCHEDULER, REFUSED)
            .every(2.0, 10..80, MANAGER, UNKNOWN)
    };
    let first_guess = symptoms().run_to(80).incidents.remove(0);
    let report = symptoms().every(2.0, 30..80, API, ETCD_REFUSED).run_to(80);
    let [incident] = &report.incidents[..] else {
        panic!("{report:?}")
    };
    assert_eq!(
        (incident.cause.as_deref(), &*incident.component),
        (Some("etcd-unavailable"), API)
    );
    assert_eq!(
        (incident.id, incident.detected_at, incident.storms.len()),
        (first_guess.id, at(20.0), 3)
    );
    assert_eq!(
        &*incident.summary,
        "kube-apiserver cannot reach etcd at 127.0.0.1:2379"
    );
}

#[test]
fn a_process_that_exits_for_want_of_another_keeps_the_address_that_it_had_tried() {
    let gives_up =
        "F Error creating leases: error creating storage factory: context deadline exceeded";
    let tries = timeline().every(1.0, 0..120, API, &ETCD_REFUSED.replace("2379", "2479"));
    let incident = only(tries.at([30, 60, 90, 120], API, gives_up).run_to(121));
    let is_exit = |line: &Evidence| line.text.contains("Error creating leases");
    assert!(incident.evidence.iter().any(is_exit), "{incident:?}");
    assert_eq!(
        &*incident.summary,
        "kube-apiserver cannot reach etcd at 127.0.0.1:2479"
    );
}

#[test]
fn a_root_that_comes_too_late_is_another_fault() {
    let report = timeline()
        .every(2.0, 0..200, SCHEDULER, REFUSED)
        .every(2.0, 100..200, API, ETCD_REFUSED)
        .run_to(200);
    assert_eq!(
        causes(&report),
        ["apiserver-unreachable", "etcd-unavailable"]
    );
}

#[test]
fn one_fatal_line_in_another_log_names_the_incident() {
    let died = |component| {
        timeline()
            .at([0], component, NO_CA)
            .every(2.0, 1..60, SCHEDULER, REFUSED)
            .run_to(60)
    };
    assert_eq!(causes(&died(API)), ["config-missing"]);
    assert_eq!(
        causes(&died(MANAGER)),
        ["config-missing", "apiserver-unreachable"]
    );
}

#[test]
fn unrelated_faults_and_different_culprits_stay_apart() {
    let faults =
        timeline()
            .every(2.0, 0..60, API, WEBHOOK)
            .every(2.0, 1..60, MANAGER, &refused("bo"));
    let report = faults
        .every(2.0, 2..60, MANAGER, &refused("al"))
        .every(2.0, 3..60, SCHEDULER, &refused("al"))
        .run_to(60);
    assert_eq!(
        causes(&report),
        ["webhook-failing", "rbac-denied", "rbac-denied"]
    );
    let fix = report.incidents[2].fix.as_deref().unwrap();
    assert!(fix.contains("\"al\"") && !fix.contains("\"bo\""), "{fix}");
}

#[test]
fn a_chronic_storm_swallows_nothing_and_is_not_swallowed() {
    let stale_client = "E Unable to authenticate the request: x509: certificate has expired";
    let chronic =
        timeline()
            .every(5.0, 0..900, API, stale_client)
            .every(5.0, 100..900, MANAGER, UNKNOWN);
    let report = chronic.every(2.0, 700..760, SCHEDULER, REFUSED).run_to(900);
    assert_eq!(
        causes(&report),
        ["certificate-expired", "unknown", "apiserver-unreachable"]
    );
}

#[test]
fn a_symptom_that_outlives_its_outage_does_not_keep_the_page_open() {
    let report = timeline()
        .every(2.0, 0..121, SCHEDULER, REFUSED)
        .every(2.0, 10..900, MANAGER, UNKNOWN)
        .run_to(900);
    assert_eq!(
        verdicts(&report),
        [
            ("apiserver-unreachable", IncidentSeverity::Critical),
            ("unknown", IncidentSeverity::Warning)
        ]
    );
    assert_eq!(report.incidents[0].ended_at, Some(at(180.0)));
}

#[test]
fn evidence_opens_no_incident_but_can_name_one() {
    let evidence = || {
        timeline().every(
            2.0,
            0..60,
            "etcd",
            "W read-only range request took too long (154ms) to execute",
        )
    };
    assert_eq!(causes(&evidence().run_to(60)), [""; 0]);
    let report = evidence()
        .every(2.0, 5..60, API, "E http: Handler timeout")
        .run_to(600);
    assert_eq!(
        (causes(&report), report.incidents[0].storms.len()),
        (vec!["etcd-slow"], 2)
    );
}

#[test]
fn an_incident_that_was_over_when_it_was_read_is_not_announced() {
    let announced_at = |now| {
        let mut engine = timeline()
            .every(2.0, 0..40, SCHEDULER, REFUSED)
            .engine_at(40);
        engine.announce(at(now));
        announced(&engine).len()
    };
    assert_eq!((announced_at(40.0), announced_at(3600.0)), (1, 0));
}

#[test]
fn a_first_alert_waits_a_moment_for_a_better_cause_that_is_in_sight() {
    let mut engine = timeline()
        .every(2.0, 0..21, SCHEDULER, REFUSED)
        .at([15, 19], API, ETCD_REFUSED)
        .engine_at(20);
    let announced = [20.0, 24.0, 25.0].map(|now| {
        engine.announce(at(now));
        announced(&engine).len()
    });
    assert_eq!(announced, [0, 0, 1]);
}

#[test]
fn lesser_noise_is_not_taken_for_the_root_of_an_outage() {
    let outage = || timeline().every(2.0, 100..160, SCHEDULER, REFUSED);
    let typo = outage().every(
        3.0,
        90..160,
        "kubelet",
        "E lookup regisrty.example: no such host",
    );
    assert_eq!(
        causes(&typo.run_to(160)),
        ["dns-failure", "apiserver-unreachable"]
    );
    let stale_client = outage().every(
        3.0,
        0..160,
        API,
        "I http: TLS handshake error from 10.0.0.9:5: tls: bad certificate",
    );
    assert_eq!(
        causes(&stale_client.run_to(160)),
        ["certificate-untrusted", "apiserver-unreachable"]
    );
}

#[test]
fn a_disk_that_has_long_been_filling_is_the_root_when_etcd_dies() {
    let filling = timeline().every(
        5.0,
        0..900,
        "etcd",
        "W write /var/lib/etcd/snap: no space left on device",
    );
    assert_eq!(
        causes(&filling.every(2.0, 900..960, API, ETCD_REFUSED).run_to(960)),
        ["disk-full"]
    );
}

#[test]
fn an_outage_with_a_lull_is_one_incident() {
    let slow = "E etcdserver: request timed out";
    let incident = only(
        timeline()
            .every(2.0, 0..120, API, slow)
            .every(2.0, 220..300, API, slow)
            .run_to(900),
    );
    assert_eq!(
        (incident.severity, incident.started_at),
        (IncidentSeverity::Critical, at(0.0))
    );
}

#[test]
fn one_fault_on_three_masters_is_one_incident_that_names_them_all() {
    let masters = ["cp1", "cp2", "cp3"];
    let outage = masters.iter().fold(timeline(), |timeline, node| {
        timeline.every(2.0, 0..60, &format!("{node}:{API}"), ETCD_REFUSED)
    });
    assert_eq!(only(outage.run_to(60)).nodes, masters.map(Into::into));
}

#[test]
fn a_fix_holds_slow_refusals_and_drops_those_that_have_stopped() {
    let denied = |kind: &str| refused("bo").replace("pods", kind);
    let slow = timeline().at([0, 90], MANAGER, &denied("services")).every(
        45.0,
        45..3000,
        MANAGER,
        &denied("pods"),
    );
    let fix = |until: u32| {
        let lines = slow.0.iter().filter(|line| line.0 < at(until.into()));
        only(Timeline(lines.cloned().collect()).run_to(until))
            .fix
            .unwrap()
    };
    assert!(fix(600).contains("services") && fix(600).contains("pods"));
    assert!(!fix(3000).contains("services") && fix(3000).contains("pods"));
}

#[test]
fn a_client_that_exits_for_the_same_outage_does_not_change_the_alert() {
    let exit = REFUSED.replacen('E', "F", 1);
    let outage =
        timeline()
            .every(2.0, 0..120, SCHEDULER, REFUSED)
            .every(20.0, 40..120, MANAGER, &exit);
    assert_eq!(&*only(outage.run_to(120)).component, SCHEDULER);
}

#[test]
fn what_a_process_logs_while_it_is_installed_is_one_ticket() {
    let boot = timeline()
        .at([0], "kubelet", STARTED)
        .every(2.0, 1..60, "kubelet", REFUSED);
    let report = boot
        .every(
            2.0,
            70..100,
            "kubelet",
            "E Failed to get the node: Unauthorized",
        )
        .run_to(600);
    assert_eq!(only(report).severity, IncidentSeverity::Warning);
}
