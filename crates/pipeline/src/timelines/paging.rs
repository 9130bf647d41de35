use super::*;

fn severity(timeline: Timeline) -> IncidentSeverity {
    only(timeline.run_to(4000)).severity
}

#[test]
fn an_outage_pages_once_it_has_been_logged_for_90_seconds() {
    assert_eq!(
        severity(timeline().every(2.0, 0..89, SCHEDULER, REFUSED)),
        IncidentSeverity::Warning
    );
    assert_eq!(
        severity(timeline().every(2.0, 0..91, SCHEDULER, REFUSED)),
        IncidentSeverity::Critical
    );
}

#[test]
fn two_short_outages_of_an_upgrade_do_not_add_up() {
    assert_eq!(
        severity(timeline().every(2.0, 0..50, SCHEDULER, REFUSED).every(
            2.0,
            100..150,
            SCHEDULER,
            REFUSED
        )),
        IncidentSeverity::Warning
    );
}

#[test]
fn an_outage_that_changes_its_wording_does() {
    assert_eq!(
        severity(timeline().every(2.0, 0..50, SCHEDULER, REFUSED).every(
            2.0,
            50..100,
            API,
            ETCD_REFUSED
        )),
        IncidentSeverity::Critical
    );
}

#[test]
fn a_cause_pages_only_where_it_stops_a_control_plane_component() {
    let expired = "x509: certificate has expired";
    let (lock, client) = (
        format!("E error retrieving resource lock: {expired}"),
        format!("E Unable to authenticate: {expired}"),
    );
    assert_eq!(
        severity(timeline().every(2.0, 0..200, SCHEDULER, &lock)),
        IncidentSeverity::Critical
    );
    assert_eq!(
        severity(timeline().every(2.0, 0..200, "shop-operator", &lock)),
        IncidentSeverity::Warning
    );
    assert_eq!(
        severity(timeline().every(2.0, 0..200, API, &client)),
        IncidentSeverity::Warning
    );
}

#[test]
fn a_component_that_has_never_worked_is_given_time_to_be_installed() {
    let looping = |from: u32, to| {
        timeline()
            .at([0], SCHEDULER, STARTED)
            .at([from.saturating_sub(1)], SCHEDULER, FINE)
            .every(10.0, from..to, SCHEDULER, NO_CA)
    };
    assert_eq!(severity(looping(1, 200)), IncidentSeverity::Warning);
    assert_eq!(severity(looping(1, 400)), IncidentSeverity::Critical);
    assert_eq!(severity(looping(60, 260)), IncidentSeverity::Critical);
}

#[test]
fn a_first_run_that_was_silent_until_it_died_has_worked() {
    let run =
        |restarts| format!("pods/kube-system_kube-scheduler-cp1_0a/kube-scheduler/{restarts}.log");
    let first = || timeline().at([0], &run(0), STARTED);
    let looping = |timeline: Timeline, from: u32| {
        severity((1..8).fold(timeline, |timeline, nth| {
            timeline.at([from + 20 * nth], &run(nth), NO_CA)
        }))
    };
    assert_eq!(
        looping(first(), 180),
        IncidentSeverity::Critical,
        "killed without a word"
    );
    assert_eq!(
        looping(first().at([199], &run(0), NO_CA), 180),
        IncidentSeverity::Critical,
        "with last words"
    );
    assert_eq!(
        looping(first(), 0),
        IncidentSeverity::Warning,
        "it never lasted"
    );
}

#[test]
fn a_boot_that_is_read_late_ends_no_run_that_began_after_it() {
    let run =
        |restarts| format!("pods/kube-system_kube-scheduler-cp1_0a/kube-scheduler/{restarts}.log");
    let backlogs = timeline()
        .at([60], &run(0), STARTED)
        .at([0], "kernel", "- Linux version 6.1.0");
    let all = (1..8).fold(backlogs, |timeline, nth| {
        timeline.at([240 + 20 * nth], &run(nth), NO_CA)
    });
    let mut player = Player::new();
    all.0.iter().for_each(|line| player.play(line));
    assert_eq!(
        report_of(&player.engine).incidents[0].severity,
        IncidentSeverity::Critical
    );
}

#[test]
fn leases_lost_in_an_upgrade_do_not_page() {
    assert_eq!(
        severity(
            timeline()
                .at([0, 150, 300, 450, 600], MANAGER, LOST_LEASE)
                .at([5, 155, 305, 455, 605], MANAGER, STARTED)
        ),
        IncidentSeverity::Warning
    );
}

#[test]
fn an_unknown_error_never_pages_and_fades_after_an_hour() {
    let incident = timeline()
        .every(10.0, 0..3700, API, UNKNOWN)
        .run_to(3700)
        .incidents
        .remove(0);
    assert_eq!(
        (incident.severity, incident.current_severity),
        (IncidentSeverity::Warning, IncidentSeverity::Info)
    );
}

#[test]
fn one_workload_s_trouble_is_only_reported() {
    assert_eq!(
        severity(timeline().every(
            5.0,
            0..300,
            "kubelet",
            "E Error syncing pod: ImagePullBackOff"
        )),
        IncidentSeverity::Info
    );
}

#[test]
fn one_remote_etcd_member_or_an_operator_s_own_trouble_does_not_page() {
    let remote_member = ETCD_REFUSED.replace("127.0.0.1", "10.0.0.2");
    assert_eq!(
        severity(timeline().every(2.0, 0..300, API, &remote_member)),
        IncidentSeverity::Warning
    );
    assert_eq!(
        severity(timeline().every(2.0, 0..300, "shop-operator", REFUSED)),
        IncidentSeverity::Warning
    );
}

#[test]
fn a_page_is_taken_back_when_only_lesser_signs_go_on() {
    let outage = timeline().every(2.0, 0..120, API, "E etcdserver: request timed out");
    let incident = outage
        .every(10.0, 0..900, "etcd", "W slow fdatasync")
        .run_to(900)
        .incidents
        .remove(0);
    assert_eq!(
        (
            incident.severity,
            incident.current_severity,
            incident.ended_at
        ),
        (IncidentSeverity::Critical, IncidentSeverity::Warning, None)
    );
}
