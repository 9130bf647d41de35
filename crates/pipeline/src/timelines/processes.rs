use super::*;
use klogwatch_report::Role;

const SPROCKET: &str = r#"E "command failed" err="sprocket 7 is misaligned""#;
const BACK_OFF: &str = r#"E "Error syncing pod, skipping" err="failed to \"StartContainer\" for \"etcd\" with CrashLoopBackOff: \"back-off 40s restarting failed container=etcd pod=etcd-cp1_kube-system(0a)\"""#;
const UNIT_FAILED: &str = "- etcd.service: Main process exited, code=exited, status=1/FAILURE";

fn run_file(restarts: u32) -> String {
    format!("pods/kube-system_kube-apiserver-cp1_0a/kube-apiserver/{restarts}.log")
}

#[test]
fn a_process_that_keeps_exiting_pages_whatever_its_words() {
    for words in [
        SPROCKET,
        "F the object has been modified; please retry",
        "F dial tcp 127.0.0.1:2379: connect: connection refused",
    ] {
        let incident = only(working(API).every(10.0, 100..200, API, words).run_to(200));
        assert_eq!(
            (incident.severity, incident.detected_at),
            (IncidentSeverity::Critical, at(120.0)),
            "{words}"
        );
        assert!(
            last_words(&incident.evidence).contains(&words[words.len() - 12..words.len() - 1]),
            "{words}"
        );
    }
}

#[test]
fn a_stall_pages_with_no_cause_at_all() {
    let incident = only(
        timeline()
            .every(
                2.0,
                0..100,
                SCHEDULER,
                "E error retrieving resource lock a/b: out of tune",
            )
            .run_to(100),
    );
    assert_eq!(
        (incident.cause, incident.severity, &*incident.title),
        (
            None,
            IncidentSeverity::Critical,
            "kube-scheduler is stalled, cause unknown"
        )
    );
}

#[test]
fn a_process_that_fails_and_stays_away_warns_at_20_seconds_and_pages_at_90() {
    let severity = |seconds| {
        announced(&working("etcd").at([100], "etcd", "F no").watch_to(seconds))
            .pop()
            .map(|told| told.current_severity)
    };
    assert_eq!(
        [119, 121, 189, 191].map(severity),
        [
            None,
            Some(IncidentSeverity::Warning),
            Some(IncidentSeverity::Warning),
            Some(IncidentSeverity::Critical)
        ]
    );
}

#[test]
fn one_that_comes_back_at_once_is_no_incident() {
    assert_eq!(
        report_of(
            &working("etcd")
                .at([100], "etcd", "F no")
                .at([103], "etcd", FINE)
                .watch_to(400)
        )
        .incidents,
        []
    );
}

#[test]
fn a_pod_that_may_have_moved_to_another_node_is_not_waited_for() {
    let pod = "pods/kube-system_cloud-controller-manager-x7k2p_0a/cloud-controller-manager/0.log";
    assert_eq!(
        report_of(&working(pod).at([100], pod, SPROCKET).watch_to(400)).incidents,
        []
    );
}

#[test]
fn a_log_that_ends_in_an_exit_is_not_down_for_as_long_as_other_nodes_log() {
    let report = working("cp1:etcd")
        .at([100], "cp1:etcd", "F no")
        .every(10.0, 0..900, "cp2:etcd", FINE)
        .run_to(900);
    assert_eq!(report.incidents, []);
}

#[test]
fn the_time_that_a_node_is_off_is_no_outage() {
    let shutdown = || working(API).at([100], API, SPROCKET);
    let with_kernel =
        shutdown()
            .at([400], "kernel", "- Linux version 6.12.1")
            .at([410], "cron", FINE);
    for boot in [with_kernel, shutdown().at([400], "etcd", STARTED)] {
        assert_eq!(
            boot.at([415], "etcd", FINE)
                .at([420], API, STARTED)
                .run_to(600)
                .incidents,
            []
        );
    }
}

#[test]
fn systemd_s_word_makes_the_last_line_the_last_words() {
    let unit = working("etcd")
        .at([100], "etcd", "- the flux is reversed")
        .at([100], "systemd", UNIT_FAILED);
    let incident = only(unit.every(10.0, 110..200, "cron", FINE).run_to(200));
    assert_eq!(
        (
            incident.severity,
            &*incident.component,
            last_words(&incident.evidence)
        ),
        (IncidentSeverity::Critical, "etcd", "the flux is reversed")
    );
    assert!(
        incident
            .evidence
            .iter()
            .any(|line| line.role == Role::Witness && line.text.contains("status=1"))
    );
}

#[test]
fn a_unit_that_is_told_to_stop_has_not_failed() {
    let stopped = working("etcd")
        .at([100], "systemd", "- Stopping etcd.service - etcd...")
        .at([190], "systemd", UNIT_FAILED);
    assert_eq!(
        stopped
            .every(10.0, 100..400, "cron", FINE)
            .run_to(400)
            .incidents,
        []
    );
}

#[test]
fn the_kubelet_s_back_off_pages_for_a_process_with_no_log() {
    let incident = only(
        timeline()
            .every(13.0, 0..100, "kubelet", BACK_OFF)
            .run_to(100),
    );
    assert_eq!(
        (incident.severity, &*incident.component),
        (IncidentSeverity::Critical, "etcd")
    );
    let workload = BACK_OFF.replace("kube-system", "shop");
    assert!(
        only(
            timeline()
                .every(13.0, 0..100, "kubelet", &workload)
                .run_to(100)
        )
        .severity
            < IncidentSeverity::Critical
    );
}

#[test]
fn a_dying_etcd_outranks_the_api_server_that_cannot_reach_it() {
    let symptoms = working("etcd")
        .every(1.0, 100..300, API, ETCD_REFUSED)
        .every(2.0, 105..300, SCHEDULER, REFUSED);
    let incident = only(
        symptoms
            .every(
                25.0,
                120..300,
                API,
                "F Error creating leases: context deadline exceeded",
            )
            .every(30.0, 101..300, "etcd", "F no")
            .run_to(300),
    );
    assert_eq!(
        (&*incident.component, last_words(&incident.evidence)),
        ("etcd", "no")
    );
}

#[test]
fn the_real_error_before_a_lost_lease_is_the_last_words() {
    let runs = working(MANAGER)
        .every(30.0, 100..300, MANAGER, "E the mask is too wide")
        .every(30.0, 101..300, MANAGER, LOST_LEASE);
    let report = runs.run_to(300);
    assert_eq!(
        last_words(&report.diagnosis.unwrap().evidence),
        "the mask is too wide"
    );
}

#[test]
fn the_number_of_a_run_s_file_shows_a_crash_loop() {
    let lone_run = |restarts| {
        finished(
            timeline()
                .at([0], &run_file(restarts), STARTED)
                .at([1], &run_file(restarts), SPROCKET),
            1,
        )
    };
    assert_eq!(
        verdicts(&lone_run(5)),
        [("crash-loop", IncidentSeverity::Critical)]
    );
    assert_eq!(verdicts(&lone_run(1)), []);
    let diagnosis = lone_run(1).diagnosis.unwrap();
    assert_eq!(
        (last_words(&diagnosis.evidence), diagnosis.incident),
        ("command failed: sprocket 7 is misaligned", None)
    );
}

#[test]
fn the_same_component_on_three_nodes_is_three_processes() {
    let once_each = (1..=3).fold(timeline(), |timeline, node| {
        let log = format!("cp{node}:{API}");
        timeline.at([0, node * 60], &log, STARTED)
    });
    assert_eq!(once_each.run_to(300).storms, []);
}

#[test]
fn a_sidecar_that_keeps_exiting_does_not_page() {
    let sidecar =
        "pods/openshift-kube-apiserver_kube-apiserver-m0_0a/kube-apiserver-cert-syncer/0.log";
    assert!(
        only(
            working(sidecar)
                .every(10.0, 100..400, sidecar, SPROCKET)
                .run_to(400)
        )
        .severity
            < IncidentSeverity::Critical
    );
}

#[test]
fn a_log_that_ends_in_a_clean_stop_points_at_whoever_asked() {
    let stopped = timeline()
        .at([0], "etcd", FINE)
        .at([9], "etcd", "I received signal; shutting down")
        .at([10], "etcd", ETCD_REFUSED);
    assert_eq!(
        &*finished(stopped, 10).diagnosis.unwrap().title,
        "Is this a problem? etcd was stopped"
    );
    assert_eq!(finished(working("etcd"), 100).diagnosis, None);
}

#[test]
fn a_loop_that_the_kubelet_backs_off_for_minutes_is_one_incident() {
    let starts = [100, 120, 160, 240, 400, 720, 1040];
    let runs = working(MANAGER).at(starts, MANAGER, STARTED).at(
        starts.map(|start| start + 17),
        MANAGER,
        SPROCKET,
    );
    assert_eq!(only(runs.run_to(1060)).severity, IncidentSeverity::Critical);
}

#[test]
fn what_stalls_a_process_is_the_root_of_its_exits_which_are_quoted_too() {
    let stalled = working(API).every(1.0, 100..200, API, ETCD_REFUSED);
    let incident = only(stalled.every(20.0, 120..200, API, SPROCKET).run_to(200));
    assert_eq!(incident.cause.as_deref(), Some("etcd-unavailable"));
    assert!(
        incident
            .evidence
            .iter()
            .any(|line| line.role == Role::Exit && line.text.contains("sprocket"))
    );
}

#[test]
fn a_network_that_is_not_up_is_a_ticket_only_after_an_install() {
    let no_cni = r#"E "Container runtime network not ready" networkReady="NetworkPluginNotReady: cni plugin not initialized""#;
    let severity = |from| {
        only(
            timeline()
                .at([0], "kubelet", STARTED)
                .every(5.0, from..from + 300, "kubelet", no_cni)
                .run_to(9000),
        )
        .severity
    };
    assert_eq!(
        [60, 3600].map(severity),
        [IncidentSeverity::Info, IncidentSeverity::Warning]
    );
}

#[test]
fn a_few_lines_at_info_get_a_diagnosis_if_they_tell_of_trouble() {
    let diagnosis = finished(
        timeline().at([0, 5], "kubelet", "I Skipping the sync, the flux is not up"),
        5,
    )
    .diagnosis
    .unwrap();
    assert_eq!(
        (last_words(&diagnosis.evidence), diagnosis.cause.clone()),
        ("Skipping the sync, the flux is not up", None)
    );
}

#[test]
fn what_a_new_run_logs_before_its_banner_is_not_the_old_one_s_last_words() {
    let starts = [100, 130, 160, 190];
    let runs = working(API)
        .at(starts, API, "I reading the flags")
        .at(starts, API, STARTED);
    let incident = only(
        runs.at(starts.map(|start| start + 9), API, "I filling the cache")
            .run_to(195),
    );
    assert_eq!(last_words(&incident.evidence), "filling the cache");
}

const OOM_KILL: &str =
    "- Memory cgroup out of memory: Killed process 4411 (kube-controller) total-vm:1kB";

#[test]
fn a_kill_is_the_reason_for_a_restart_and_a_namesake_s_is_no_outage() {
    let kills = || working(MANAGER).every(60.0, 110..400, "kernel", OOM_KILL);
    let incident = only(
        kills()
            .at([0, 115, 175, 235, 295], MANAGER, STARTED)
            .run_to(300),
    );
    assert_eq!(
        (incident.severity, &*incident.component),
        (IncidentSeverity::Critical, MANAGER)
    );
    assert!(last_words(&incident.evidence).contains("Killed process"));
    assert!(
        report_of(&kills().watch_to(400))
            .incidents
            .iter()
            .all(|it| it.severity < IncidentSeverity::Critical)
    );
}

#[test]
fn restarts_that_systemd_reports_as_clean_are_no_crash_loop() {
    let stops = working(MANAGER).every(
        60.0,
        110..400,
        "systemd",
        "- kube-controller-manager.service: Succeeded.",
    );
    assert_eq!(
        stops
            .every(60.0, 112..400, MANAGER, STARTED)
            .run_to(400)
            .incidents,
        []
    );
}

#[test]
fn a_restart_that_fails_before_the_program_runs_is_a_failure() {
    let restart = working("etcd").at([100], "systemd", "- Stopping etcd.service - etcd...");
    let failed = restart.at(
        [101],
        "systemd",
        "- etcd.service: Failed to load environment files: No such file or directory",
    );
    assert_eq!(
        verdicts(&report_of(&failed.watch_to(200))),
        [("unit-cannot-start", IncidentSeverity::Critical)]
    );
}

#[test]
fn a_deployment_s_container_is_not_the_control_plane_whatever_its_name() {
    let deployment = BACK_OFF.replace("pod=etcd-cp1", "pod=store-x7k2p");
    assert!(
        only(
            timeline()
                .every(13.0, 0..200, "kubelet", &deployment)
                .run_to(200)
        )
        .severity
            < IncidentSeverity::Critical
    );
}

#[test]
fn an_exit_in_the_midst_of_a_stop_is_the_last_words_of_a_loop() {
    let runs = working(API).every(30.0, 100..250, API, STARTED).every(
        30.0,
        110..250,
        API,
        "I Stopped listening on [::]:6443",
    );
    assert!(
        last_words(&only(runs.every(30.0, 111..250, API, SPROCKET).run_to(250)).evidence)
            .contains("sprocket")
    );
}

#[test]
fn last_words_that_the_journal_has_after_the_exit_are_still_its_reason() {
    let exited = "- kubelet.service: Main process exited, code=exited, status=127/n/a";
    let timeline =
        timeline()
            .at([10], "systemd", exited)
            .at([10], "kubelet", "- the sprocket is bent");
    let diagnosis = finished(timeline, 11).diagnosis.unwrap();
    assert_eq!(last_words(&diagnosis.evidence), "the sprocket is bent");
}

#[test]
fn the_warning_just_before_an_exit_is_shown_and_advised_on() {
    let path = "/etc/ledger/shards.json";
    let timeline = working(SCHEDULER)
        .at(
            [100],
            SCHEDULER,
            &format!("W cannot load shards: open {path}: is a directory"),
        )
        .at([100], SCHEDULER, "F giving up");
    let diagnosis = finished(timeline, 101).diagnosis.unwrap();
    assert!(
        diagnosis
            .evidence
            .iter()
            .any(|it| it.message.contains(path))
    );
    assert!(diagnosis.advice[0].contains(path), "{:?}", diagnosis.advice);
}

#[test]
fn a_scheduler_that_closes_its_server_on_a_lost_lease_was_not_asked_to_stop() {
    let timeline = working(SCHEDULER)
        .at(
            [100],
            SCHEDULER,
            &REFUSED.replace("E ", "E error retrieving resource lock: "),
        )
        .at(
            [101],
            SCHEDULER,
            "I [graceful-termination] secure server is exiting",
        )
        .at([101], SCHEDULER, "E Leaderelection lost");
    let diagnosis = finished(timeline, 102).diagnosis.unwrap();
    assert_eq!(diagnosis.cause.as_deref(), Some("apiserver-unreachable"));
}
