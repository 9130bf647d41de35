//! Several masters: who is blamed, what is said of the quorum, and who pages.

use klogwatch_model::{ClusterState, Confidence, Status};

use super::*;

const CP1: &str = "cp1:etcd.log";
const CP2: &str = "cp2:etcd.log";
const IDS: [u64; 3] = [
    0x1111_aaaa_1111_aaaa,
    0x2222_bbbb_2222_bbbb,
    0x3333_cccc_3333_cccc,
];
const REFUSES: &str = "connect: connection refused";

/// In the words of etcd 3.5 and 3.6.
fn zap(level: &str, message: &str, fields: &str) -> String {
    format!(r#"- {{"level":"{level}","caller":"etcd/a.go:1","msg":"{message}"{fields}}}"#)
}

fn id(master: usize) -> String {
    format!("{:x}", IDS[master - 1])
}

fn about(master: usize) -> String {
    format!(r#","peer-id":"{}""#, id(master))
}

fn raft(own: usize, words: &str) -> String {
    zap(
        "info",
        &format!("raft.node: {} {words} at term 5", id(own)),
        "",
    )
}

fn unhealthy(master: usize, error: &str) -> String {
    let fields = format!(
        r#","remote-peer-id":"{}","error":"dial tcp 10.0.0.{master}:2380: {error}""#,
        id(master)
    );
    zap("warn", "prober detected unhealthy status", &fields)
}

impl Timeline {
    /// A member of three starts, and follows cp1.
    fn member(mut self, own: usize) -> Self {
        let log = format!("cp{own}:etcd.log");
        let flags = format!(
            r#","name":"cp{own}","initial-advertise-peer-urls":["https://10.0.0.{own}:2380"],"initial-cluster":"cp1=https://10.0.0.1:2380,cp2=https://10.0.0.2:2380,cp3=https://10.0.0.3:2380""#
        );
        self = self.at([0], &log, &zap("info", "starting an etcd server", &flags));
        for master in 1..=3 {
            let fields = format!(
                r#","local-member-id":"{}","recovered-remote-peer-id":"{}","recovered-remote-peer-urls":["https://10.0.0.{master}:2380"]"#,
                id(own),
                id(master)
            );
            self = self.at(
                [1],
                &log,
                &zap("info", "recovered/added member from store", &fields),
            );
        }
        let voters = IDS.map(|id| id.to_string()).join(" ");
        let voters = format!("{} switched to configuration voters=({voters})", id(own));
        self.at([1], &log, &zap("info", &voters, ""))
            .at([2], &log, &raft(own, &format!("elected leader {}", id(1))))
            .at(
                [40, 80],
                &log,
                &zap("info", "finished scheduled compaction", ""),
            )
    }

    fn misses(self, log: &str, master: usize, seconds: std::ops::Range<u32>, error: &str) -> Self {
        let lost = zap(
            "warn",
            "peer became inactive (message send to peer failed)",
            &about(master),
        );
        self.at([seconds.start], log, &lost).every(
            5.0,
            seconds.start + 5..seconds.end,
            log,
            &unhealthy(master, error),
        )
    }

    fn reaches(self, log: &str, master: usize, second: u32) -> Self {
        self.at(
            [second],
            log,
            &zap("info", "peer became active", &about(master)),
        )
    }

    /// cp1 reaches neither peer, and keeps calling elections.
    fn cp1_is_alone(self, seconds: std::ops::Range<u32>) -> Self {
        let election = format!("{} is starting a new election at term 5", id(1));
        self.misses(CP1, 2, seconds.clone(), "i/o timeout")
            .misses(CP1, 3, seconds.clone(), "i/o timeout")
            .every(
                2.0,
                seconds.start + 2..seconds.end,
                CP1,
                &zap("info", &election, ""),
            )
    }
}

fn state(report: &Report) -> Option<ClusterState> {
    report.cluster.as_ref().map(|cluster| cluster.state)
}

#[test]
fn a_missing_member_is_named_and_pages_only_after_ten_minutes() {
    let down_until = |end| {
        timeline()
            .member(1)
            .misses(CP1, 3, 100..end, REFUSES)
            .run_to(end)
    };
    let report = down_until(600);
    assert_eq!(state(&report), Some(ClusterState::Degraded));
    let incident = only(report);
    assert_eq!(
        (incident.node.as_deref(), incident.severity),
        (Some("cp3"), IncidentSeverity::Warning)
    );
    assert_eq!(incident.nodes, ["cp1".into()]);
    assert_eq!(incident.culprit_id.as_deref(), Some("3333cccc"));
    let margin =
        "2 of 3 members are up: writes work, and the cluster stops if one more member fails";
    assert!(incident.summary.ends_with(margin), "{}", incident.summary);
    assert_eq!(only(down_until(720)).severity, IncidentSeverity::Critical);
}

#[test]
fn masters_that_restart_in_turn_are_told_apart_and_never_page() {
    let upgrade = timeline()
        .member(1)
        .misses(CP1, 2, 100..500, REFUSES)
        .reaches(CP1, 2, 498)
        .at([502], CP1, &unhealthy(2, REFUSES))
        .misses(CP1, 3, 510..900, REFUSES)
        .reaches(CP1, 3, 900);
    let engine = upgrade.watch_to(960);
    assert_eq!(state(&report_of(&engine)), Some(ClusterState::Healthy));
    let incidents = announced(&engine);
    let told = incidents
        .iter()
        .map(|it| (it.node.as_deref(), it.severity, it.status));
    assert_eq!(
        Vec::from_iter(told),
        ["cp2", "cp3"].map(|node| (Some(node), IncidentSeverity::Warning, Status::Over))
    );
}

#[test]
fn a_peer_in_a_crash_loop_is_one_absence() {
    let mut looping = timeline().member(1);
    for start in (100..800).step_by(100) {
        looping = looping
            .misses(CP1, 3, start..start + 99, REFUSES)
            .reaches(CP1, 3, start + 99);
    }
    assert_eq!(
        only(looping.run_to(800)).severity,
        IncidentSeverity::Critical
    );
}

#[test]
fn a_master_that_reaches_no_peer_pages_and_says_both_things_that_it_can_mean() {
    let refusal = r#"E pods is forbidden: User "system:kube-scheduler" cannot list resource "pods" in API group "" at the cluster scope"#;
    let alone = timeline().member(1).cp1_is_alone(100..250);
    let report = alone
        .every(2.0, 170..250, "cp1:kube-scheduler.log", refusal)
        .run_to(250);
    assert_eq!(state(&report), Some(ClusterState::NoQuorum));
    assert_eq!(
        verdicts(&report),
        [("etcd-no-quorum", IncidentSeverity::Critical)]
    );
    let incident = only(report);
    for words in [
        "cp2 and cp3",
        "the cluster is down",
        "this master is cut off",
    ] {
        assert!(incident.summary.contains(words), "{}", incident.summary);
    }
    assert_eq!(incident.fix, None);
}

#[test]
fn another_master_s_log_shows_that_it_is_only_cut_off() {
    let both = timeline().member(1).member(2).cp1_is_alone(100..250);
    let report = both.misses(CP2, 1, 100..250, "i/o timeout").run_to(250);
    assert_eq!(state(&report), Some(ClusterState::Degraded));
    let incident = only(report);
    assert_eq!(incident.node.as_deref(), Some("cp1"));
    assert_eq!(
        &*incident.title,
        "An etcd member is cut off from the others"
    );
}

#[test]
fn a_member_that_stays_away_outlives_the_loss_of_quorum() {
    let engine = timeline()
        .member(1)
        .cp1_is_alone(100..250)
        .reaches(CP1, 2, 250)
        .at([251], CP1, &raft(1, &format!("elected leader {}", id(1))))
        .every(5.0, 250..450, CP1, &unhealthy(3, "i/o timeout"))
        .watch_to(450);
    let incidents = announced(&engine);
    let open = incidents.iter().filter(|it| it.ended_at.is_none());
    let open = open.map(|it| (it.node.as_deref(), it.current_severity));
    assert_eq!(
        Vec::from_iter(open),
        [(Some("cp3"), IncidentSeverity::Warning)]
    );
}

#[test]
fn a_peer_of_another_cluster_is_the_one_to_replace() {
    let fields = format!(
        r#","remote-peer-id":"{}","error":"cluster ID mismatch""#,
        id(2)
    );
    let ignored = zap(
        "warn",
        "request sent was ignored by remote peer due to cluster ID mismatch",
        &fields,
    );
    let incident = only(
        timeline()
            .member(1)
            .every(0.5, 100..250, CP1, &ignored)
            .run_to(250),
    );
    assert_eq!(
        (
            incident.node.as_deref(),
            incident.severity,
            incident.confidence
        ),
        (
            Some("cp2"),
            IncidentSeverity::Warning,
            Confidence::Confirmed
        )
    );
    let advice = incident.advice.join("\n");
    assert!(
        advice.contains("On cp2") && !advice.contains("On cp1"),
        "{advice}"
    );
}

#[test]
fn without_the_start_of_the_log_a_peer_goes_by_its_address_or_the_manifest() {
    let mut engine = timeline().misses(CP1, 3, 100..200, REFUSES).engine_at(200);
    let report = report_of(&engine);
    assert_eq!(state(&report), Some(ClusterState::Degraded));
    assert_eq!(report.cluster.as_ref().unwrap().can_lose, None);
    assert_eq!(only(report).node.as_deref(), Some("10.0.0.3"));
    engine.set_initial_cluster("cp1=https://10.0.0.1:2380,cp3=https://10.0.0.3:2380");
    assert_eq!(only(report_of(&engine)).node.as_deref(), Some("cp3"));
}

#[test]
fn the_members_outlast_a_restart_of_the_daemon() {
    let engine = timeline()
        .member(1)
        .misses(CP1, 3, 100..200, REFUSES)
        .engine_at(200);
    let mut again = restored(engine.save());
    again.advance(at(200.0));
    assert_eq!(report_of(&again).cluster, report_of(&engine).cluster);
    assert_eq!(only(report_of(&again)).id, only(report_of(&engine)).id);
}

#[test]
fn a_member_that_was_removed_is_not_missed() {
    let voters = format!(
        "{} switched to configuration voters=({} {})",
        id(1),
        IDS[0],
        IDS[1]
    );
    let shrunk = timeline().member(1).misses(CP1, 3, 100..200, REFUSES);
    let report = shrunk.at([200], CP1, &zap("info", &voters, "")).run_to(250);
    let cluster = report.cluster.as_ref().unwrap();
    assert_eq!(
        (cluster.state, cluster.members.len()),
        (ClusterState::Healthy, 2)
    );
    assert_eq!(only(report).status, Status::Over);
}

#[test]
fn only_a_cluster_of_one_is_given_the_steps_of_a_restore() {
    let damaged = zap(
        "fatal",
        "failed to open WAL",
        r#","error":"walpb: crc mismatch""#,
    );
    let advice = |timeline: Timeline| {
        let report = timeline
            .at([100, 110, 130, 170, 250], CP1, &damaged)
            .run_to(250);
        only(report).advice.join("\n")
    };
    let voters = format!("{} switched to configuration voters=({})", id(1), IDS[0]);
    let single = timeline().at([1], CP1, &zap("info", &voters, "")).at(
        [2],
        CP1,
        &raft(1, &format!("elected leader {}", id(1))),
    );
    assert_eq!(state(&single.clone().run_to(10)), None);
    assert!(advice(single).contains("snapshot restore"));
    assert!(!advice(timeline().member(1)).contains("snapshot restore"));
}

#[test]
fn a_standby_that_is_down_says_who_leads() {
    let (leader, standby) = ("cp1:kube-scheduler.log", "cp2:kube-scheduler.log");
    let report = timeline()
        .at(
            [1],
            leader,
            "I successfully acquired lease kube-system/kube-scheduler",
        )
        .at(
            [2],
            standby,
            "I attempting to acquire leader lease kube-system/kube-scheduler...",
        )
        .at([100, 110, 130], standby, NO_CA)
        .run_to(130);
    let summary = only(report).summary;
    assert!(summary.contains("standby: the leader on cp1"), "{summary}");
}
