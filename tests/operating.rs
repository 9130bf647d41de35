//! What an operator does to the real daemon from a shell: mute it, test it and add metrics.

#![allow(clippy::unwrap_used, reason = "a helper that fails, fails its test")]

mod support;

use serde_json::Value;
use support::logs::{REFUSED, klog, storm};
use support::{Daemon, Receiver, Signal, get, http, tls_file, wait_until};

const LOG: &str = "kube-scheduler.log";

/// The exit code, and all that it printed.
fn run(daemon: &Daemon, command: &str, arguments: &[&str]) -> (i32, String) {
    let output = daemon.command(command).args(arguments).output().unwrap();
    (
        output.status.code().unwrap(),
        String::from_utf8([output.stdout, output.stderr].concat()).unwrap(),
    )
}

fn status(daemon: &Daemon) -> Value {
    serde_json::from_str(&run(daemon, "status", &["--format", "json"]).1).unwrap()
}

#[test]
fn a_mute_survives_a_restart_shows_in_the_status_and_can_be_lifted() {
    let webhook = Receiver::start();
    let mut daemon = Daemon::new()
        .flag("--webhook", webhook.url("/"))
        .flag("--label", "cluster=east");
    daemon.write(LOG, "");
    assert_eq!(run(&daemon, "mute", &["2h"]).0, 1);
    assert_eq!(status(&daemon)["state"], "unknown");
    daemon.start();
    assert!(run(&daemon, "mute", &["2h"]).1.starts_with("muted until 2"));

    daemon.stop(Signal::TERM);
    daemon.append(LOG, storm(REFUSED, 40));
    daemon.start();
    daemon.wait_for_metric(
        r#"klogwatch_incidents_active{severity="warning",cluster="east"}"#,
        1.0,
    );
    let muted = status(&daemon);
    assert_eq!(
        [&muted["state"], &muted["incidents"][0]["cause"]],
        ["incident", "apiserver-unreachable"]
    );
    assert!(muted["muted_until"].is_string() && webhook.requests().is_empty());

    assert_eq!(run(&daemon, "mute", &["--off"]), (0, "not muted\n".into()));
    assert_eq!(
        webhook.wait_for(1)[0].body["groupLabels"]["cluster"],
        "east"
    );
    assert!(status(&daemon)["muted_until"].is_null());
}

#[test]
fn another_host_mutes_only_with_the_token_and_nobody_lifts_the_mute_of_the_settings() {
    let mut daemon = Daemon::new();
    let (token, file) = (daemon.write("token", "s3cret"), daemon.write("mute", ""));
    daemon.configure(&format!(
        "[listener]\ntoken_file = {token:?}\n[delivery]\nmute_file = {file:?}"
    ));
    daemon.write(LOG, "");
    daemon.start();
    for (token, code) in [("wrong", 401), ("s3cret", 200)] {
        let request = http()
            .put(daemon.url("/api/v1/mute?duration=1h"))
            .header("x-forwarded-for", "192.0.2.1");
        assert_eq!(request.bearer_auth(token).send().unwrap().status(), code);
        assert_eq!(status(&daemon)["muted_until"].is_string(), code == 200);
    }
    let (code, text) = run(&daemon, "mute", &["--off"]);
    assert!(
        code == 1 && text.contains("still muted while the mute file exists"),
        "{text}"
    );
}

#[test]
fn a_test_alert_reaches_the_receivers_that_work_and_names_the_one_that_does_not() {
    let (daemon, good, bad) = (Daemon::new(), Receiver::start(), Receiver::start());
    bad.answer(404);
    let log = daemon.write(LOG, "").display().to_string();
    let check = |flags: &[&str]| run(&daemon, "check", &[flags, &["--send-test", &log]].concat());
    assert_eq!(check(&[]).0, 1);

    let (code, text) = check(&["--slack", &bad.url("/"), "--webhook", &good.url("/")]);
    assert!(
        code == 1 && text.contains("FAIL cannot deliver to slack-1: it answered 404"),
        "{text}"
    );
    assert!(
        good.requests()
            .iter()
            .map(|request| &request.body["status"])
            .eq(["firing", "resolved"])
    );
    assert_eq!(check(&["--webhook", &good.url("/")]).0, 0);
}

#[test]
fn a_self_signed_receiver_works_with_its_certificate_or_says_what_to_change() {
    let (daemon, receiver) = (Daemon::new(), Receiver::start_self_signed());
    let log = daemon.write(LOG, "").display().to_string();
    for (host, ca, wanted) in [
        ("localhost", "ca.pem", "set ca_file to a copy of that"),
        ("127.0.0.1", "self-signed.pem", "subjectAltName"),
        (
            "localhost",
            "self-signed.pem",
            "accepted a warning test alert",
        ),
    ] {
        assert!(receiver.requests().is_empty());
        let (url, ca) = (receiver.url("/").replace("localhost", host), tls_file(ca));
        daemon.configure(&format!(
            "[[delivery.webhook]]\nurl = {url:?}\nca_file = {ca:?}"
        ));
        let (_, text) = run(&daemon, "check", &["--send-test", &log]);
        assert!(text.contains(wanted), "{text}");
    }
}

#[test]
fn an_untrusted_user_needs_the_token_or_a_link() {
    let mut daemon = Daemon::new();
    let token = daemon.write("token", "s3cret");
    daemon.configure(&format!(
        "[listener]\ntrusted_uids = []\ntoken_file = {token:?}"
    ));
    daemon.write(LOG, storm(REFUSED, 40));
    daemon.start();
    daemon.wait_for_metric(r#"klogwatch_incidents_active{severity="warning"}"#, 1.0);
    assert_eq!(get(&daemon.url("/")), None);
    let (_, printed) = run(&daemon, "link", &[]);
    let page = get(printed.lines().next().unwrap()).unwrap();
    assert!(page.contains("connection refused"));

    std::fs::remove_file(token).unwrap();
    for (command, arguments) in [("status", &[][..]), ("mute", &["168h"]), ("link", &[])] {
        let (code, text) = run(&daemon, command, arguments);
        assert!(code != 0 && text.contains("use sudo"), "{command}: {text}");
    }
    assert_eq!(daemon.metric("klogwatch_muted"), Some(0.0));
}

#[test]
fn dismissing_the_warning_of_a_log_that_is_gone_resolves_its_alert() {
    let webhook = Receiver::start();
    let mut daemon = Daemon::new().flag("--webhook", webhook.url("/"));
    daemon.write("etcd.log", klog('I', 0, "serving"));
    let log = daemon.write(LOG, klog('I', 0, "serving"));
    daemon.start();
    daemon.wait_for_events(2);
    std::fs::remove_file(log).unwrap();
    let alert = webhook.wait_for(1).remove(0).body;
    let id = alert["commonAnnotations"]["incident"].as_str().unwrap();

    assert_eq!(
        run(&daemon, "dismiss", &[id]),
        (0, format!("dismissed {id}\n"))
    );
    assert_eq!(webhook.wait_for(2)[1].body["status"], "resolved");
    let (code, text) = run(&daemon, "dismiss", &[id]);
    assert!(code == 1 && text.contains("no open incident"), "{text}");
    assert_eq!(run(&daemon, "dismiss", &["etcd"]).0, 2);
}

#[test]
fn dismissing_an_outage_resolves_its_alert_and_outlasts_a_restart() {
    let webhook = Receiver::start();
    let mut daemon = Daemon::new().flag("--webhook", webhook.url("/"));
    daemon.write(LOG, storm(REFUSED, 120));
    daemon.start();
    let alert = webhook.wait_for(1).remove(0).body;
    let id = alert["commonAnnotations"]["incident"].as_str().unwrap();
    assert_eq!(run(&daemon, "dismiss", &[id]).0, 0);
    assert_eq!(webhook.wait_for(2)[1].body["status"], "resolved");
    daemon.stop(Signal::KILL);
    daemon.start();
    assert_eq!(status(&daemon)["state"], "quiet");
}

#[test]
fn a_secret_whose_name_a_pattern_masks_is_not_in_the_report() {
    let mut daemon = Daemon::new();
    daemon.write(LOG, klog('E', 0, "ran with --etcd-s3-secret-key swordfish"));
    daemon.start();
    daemon.wait_for_events(1);
    assert!(!daemon.get("/api/v1/report").contains("swordfish"));
}

/// Reading a named pipe waits for its writer, as reading from a disk that hangs does.
#[test]
fn a_state_that_is_slow_to_read_is_not_overwritten_and_is_taken_up_later() {
    let webhook = Receiver::start();
    let mut daemon = Daemon::new().flag("--webhook", webhook.url("/"));
    daemon.write(LOG, klog('I', 0, "serving"));
    daemon.start();
    daemon.wait_for_events(1);
    assert_eq!(run(&daemon, "mute", &["2h"]).0, 0);
    daemon.stop(Signal::TERM);

    let path = daemon.path("state/state.jsonl");
    let state = std::fs::read(&path).unwrap();
    std::fs::remove_file(&path).unwrap();
    rustix::fs::mkfifoat(rustix::fs::CWD, &path, 0o600.into()).unwrap();
    daemon.write("kube-controller-manager.log", storm(REFUSED, 40));
    daemon.start();
    webhook.wait_for(1);
    assert!(!path.is_file(), "the unread state was replaced");

    std::fs::write(&path, state).unwrap();
    wait_until("the saved mute", || {
        get(&daemon.url("/metrics")).is_some_and(|it| it.contains("\nklogwatch_muted 1\n"))
    });
    wait_until("a save", || path.is_file());
    assert!(daemon.stop(Signal::TERM).success());
    assert_eq!(webhook.requests().len(), 1);
}

#[test]
fn a_reload_adds_a_metric_and_a_bad_one_leaves_the_old_ones_counting() {
    let table =
        |name: &str, regex: &str| format!("[[metric]]\nname = '{name}'\nregex = '{regex}'\n");
    let mut daemon = Daemon::new();
    daemon.configure(&table("syncs_total", "synced"));
    let synced = || klog('I', 0, "synced pods");
    daemon.write(LOG, synced());
    daemon.start();
    daemon.wait_for_metric("syncs_total", 1.0);

    daemon.configure(&(table("syncs_total", "synced") + &table("pods_total", "pods$")));
    daemon.signal(Signal::HUP);
    daemon.wait_for_metric("pods_total", 0.0);
    daemon.configure(&table("pods_total", "("));
    daemon.signal(Signal::HUP);
    daemon.wait_for_metric("klogwatch_config_last_reload_successful", 0.0);
    assert_eq!(run(&daemon, "check", &[]).0, 2);

    daemon.append(LOG, synced());
    daemon.wait_for_metric("syncs_total", 2.0);
    assert_eq!(daemon.metric("pods_total"), Some(1.0));
}
