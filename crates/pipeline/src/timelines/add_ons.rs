use super::*;

const COREDNS: &str = "pods/kube-system_coredns-7d9c6b5f4d-x7k2p_1/coredns/0.log";
const FLANNEL: &str = "pods/kube-flannel_kube-flannel-ds-x7k2p_1/kube-flannel/0.log";
const KUBE_VIP: &str = "pods/kube-system_kube-vip-cp1_1/kube-vip/0.log";
const FATAL: &str = "F the widget is out of tune";

fn crash_loop(log: &str) -> Timeline {
    working(log).every(20.0, 100..400, log, FATAL)
}

fn page(report: &Report) -> Option<&Incident> {
    let mut pages = report
        .incidents
        .iter()
        .filter(|it| it.severity == IncidentSeverity::Critical);
    let page = pages.next();
    assert!(pages.next().is_none(), "{:#?}", report.incidents);
    page
}

#[test]
fn an_add_on_that_keeps_exiting_is_a_ticket() {
    let second_scheduler =
        "pods/kube-system_gpu-kube-scheduler-7d9c6b5f4d-x7k2p_1/kube-scheduler/0.log";
    for log in [COREDNS, FLANNEL, second_scheduler] {
        let incident = only(crash_loop(log).run_to(400));
        assert_eq!(incident.severity, IncidentSeverity::Warning, "{log}");
    }
}

#[test]
fn an_add_on_that_cannot_reach_the_api_server_is_a_ticket() {
    let proxy = "pods/kube-system_kube-proxy-x7k2p_1/kube-proxy/0.log";
    let report = timeline().every(2.0, 0..400, proxy, REFUSED).run_to(400);
    assert_eq!(only(report).severity, IncidentSeverity::Warning);
}

#[test]
fn a_network_plugin_s_error_in_the_kubelet_s_log_is_a_ticket() {
    let quoted = REFUSED.replace("E ", "E failed to setup network for sandbox: ");
    let report = timeline()
        .every(2.0, 0..400, "kubelet", &quoted)
        .run_to(400);
    assert_eq!(only(report).severity, IncidentSeverity::Warning);
}

#[test]
fn the_unknown_errors_of_an_add_on_that_keeps_running_are_no_ticket() {
    let report = timeline().every(1.0, 0..400, COREDNS, UNKNOWN).run_to(400);
    assert_eq!(only(report).severity, IncidentSeverity::Info);
}

#[test]
fn a_pod_that_quotes_the_kubelet_is_no_witness() {
    let shipper = "pods/kube-system_log-shipper-x7k2p_1/shipper/0.log";
    let quoted = "E Error syncing pod: CrashLoopBackOff: restarting failed container=etcd pod=etcd-cp2_kube-system(5f2c)";
    let pages = |log| page(&timeline().every(5.0, 0..400, log, quoted).run_to(400)).is_some();
    assert!(pages("kubelet"));
    assert!(!pages(shipper));
}

#[test]
fn the_api_server_s_load_balancer_pages_and_accounts_for_its_clients() {
    let timeline = crash_loop(KUBE_VIP).every(2.0, 100..400, "kubelet", REFUSED);
    let incident = only(timeline.run_to(400));
    assert_eq!(incident.severity, IncidentSeverity::Critical);
    assert_eq!(&*incident.component, "kube-vip");
}

#[test]
fn a_load_balancer_that_loses_its_lease_to_a_dead_api_server_is_not_blamed() {
    let timeline = working(API)
        .every(20.0, 100..400, API, NO_CA)
        .every(
            2.0,
            102..400,
            KUBE_VIP,
            &REFUSED.replace("E ", "E error retrieving resource lock: "),
        )
        .at([111], KUBE_VIP, "F lost leadership, restarting kube-vip");
    assert_eq!(&*only(timeline.run_to(400)).component, API);
}

#[test]
fn the_wait_before_a_restart_is_no_sign_of_health() {
    let timeline = timeline()
        .at([0], "ledger", FATAL)
        .at([300, 301], "ledger", FINE);
    let diagnosis = finished(timeline, 301).diagnosis.unwrap();
    assert_eq!(diagnosis.confidence, klogwatch_model::Confidence::Likely);
}

#[test]
fn an_add_on_s_last_line_is_quoted_and_a_job_that_retries_is_no_ticket() {
    let runs_of = |pod: &str| {
        let runs = (0..4).map(|run| (run * 20, format!("pods/kube-system_{pod}_1/main/{run}.log")));
        runs.fold(timeline(), |timeline, (second, log)| {
            timeline
                .at([second], &log, FINE)
                .at([second + 1], &log, "- the sprocket is bent")
        })
    };
    let incident = only(runs_of("ledger-x7k2p").run_to(100));
    assert_eq!(incident.severity, IncidentSeverity::Warning);
    assert_eq!(last_words(&incident.evidence), "the sprocket is bent");
    assert_eq!(
        only(runs_of("helm-install-ledger-x7k2p").run_to(100)).severity,
        IncidentSeverity::Info
    );
}
