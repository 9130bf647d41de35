//! What must hold on any timeline.

use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;

use super::*;

const LOGS: [&str; 7] = [
    API,
    MANAGER,
    SCHEDULER,
    "etcd",
    "kubelet",
    "systemd",
    "shop-operator",
];
const LINES: [&str; 18] = [
    UNKNOWN,
    REFUSED,
    ETCD_REFUSED,
    WEBHOOK,
    NO_CA,
    LOST_LEASE,
    STARTED,
    FINE,
    "F the flux is reversed",
    "I Requested to terminate, exiting",
    "E error retrieving resource lock a/b: out of tune",
    "W read-only range request took too long (154ms) to execute",
    r#"E pods is forbidden: User "bo" cannot list resource "pods" in API group "" at the cluster scope"#,
    r#"I FLAG: --v="2""#,
    r#"I FLAG: --v="4""#,
    "- etcd.service: Main process exited, code=exited, status=1/FAILURE",
    "- etcd.service: Scheduled restart job, restart counter is at 3.",
    "E CrashLoopBackOff: back-off 40s restarting failed container=kube-apiserver pod=kube-apiserver-cp1_kube-system(0a)",
];
const NODES: [&str; 3] = ["ctrl2", "prod-control-plane-x7k2p", "10.0.0.7"];
const END: u32 = 700;

/// A few spells of lines, on a node that never falls silent. `node` is `name:` or nothing.
fn timelines(node: &'static str) -> impl Strategy<Value = Timeline> {
    let spell = (
        select(&LOGS),
        select(&LINES),
        0..400_u32,
        1..250_u32,
        select(&[3.0, 7.0, 16.0, 45.0, 300.0]),
    );
    proptest::collection::vec(spell, 1..7).prop_map(move |spells| {
        let ticking = timeline().every(5.0, 0..END + 1, &format!("{node}cron"), FINE);
        spells
            .into_iter()
            .fold(ticking, |timeline, (log, line, from, length, step)| {
                timeline.every(step, from..from + length, &format!("{node}{log}"), line)
            })
    })
}

/// What a person is told of each incident, less its times.
fn told(report: &Report) -> Vec<String> {
    let tell = |incident: &Incident| {
        format!(
            "{} {:?} {}: {}",
            incident.severity,
            incident.cause,
            incident.component,
            last_words(&incident.evidence)
        )
    };
    report.incidents.iter().map(tell).collect()
}

fn diagnosed(report: Report) -> Option<String> {
    report.diagnosis.map(|diagnosis| {
        format!(
            "{:?} {}: {}",
            diagnosis.cause, diagnosis.component, diagnosis.summary
        )
    })
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 48, rng_seed: RngSeed::Fixed(1), failure_persistence: None, max_shrink_iters: 200, ..ProptestConfig::default() })]

    #[test]
    fn saving_and_restoring_at_any_moment_changes_nothing(timeline in timelines(""), moments in any::<[Index; 4]>()) {
        let (lines, mut player) = (timeline.clone().sorted(), Player::new());
        for (number, line) in lines.iter().enumerate() {
            if moments.iter().any(|moment| moment.index(lines.len()) == number) {
                player.engine = restored(player.engine.save());
            }
            player.play(line);
        }
        player.engine.advance(at(3000.0));
        prop_assert_eq!(report_of(&player.engine), timeline.run_to(3000));
    }

    #[test]
    fn following_and_scanning_agree(timeline in timelines("")) {
        let gravest = |report: &Report| report.incidents.iter().map(|incident| incident.severity).max();
        let (mut followed, mut scanned) = (timeline.clone().watch_to(END), timeline.engine_at(END));
        [&mut followed, &mut scanned].into_iter().for_each(Engine::finish);
        let (followed, scanned) = (report_of(&followed), report_of(&scanned));
        prop_assert_eq!(gravest(&followed), gravest(&scanned));
        prop_assert_eq!(diagnosed(followed), diagnosed(scanned));
    }

    #[test]
    fn another_node_s_healthy_log_changes_nothing(broken in timelines("cp1:"), boot in 0..END) {
        let with_others = LOGS.iter().fold(broken.clone(), |timeline, log| {
            timeline.at([boot], &format!("cp2:{log}"), STARTED).every(50.0, boot..2000, &format!("cp2:{log}"), FINE)
        });
        prop_assert_eq!(told(&with_others.run_to(2000)), told(&broken.run_to(2000)));
    }

    #[test]
    fn another_year_gives_the_same_diagnosis(timeline in timelines(""), years in -9..9_i64) {
        let shift = Span::minutes(365 * 24 * 60) * years;
        let mut player = Player::new();
        timeline.clone().sorted().into_iter().for_each(|(time, log, line)| player.play(&(time + shift, log, line)));
        let (shifted, report) = (report_of(&player.engine), timeline.run_to(END));
        prop_assert_eq!(told(&shifted), told(&report));
        prop_assert_eq!(diagnosed(shifted), diagnosed(report));
    }

    #[test]
    fn renaming_the_node_changes_nothing(timeline in timelines("cp1:"), node in select(&NODES)) {
        let rename = |(time, log, line): &(Time, String, String)| (*time, log.replace("cp1", node), line.clone());
        let renamed = finished(Timeline(timeline.0.iter().map(rename).collect()), END);
        let report = finished(timeline, END);
        prop_assert_eq!(told(&renamed), told(&report));
        prop_assert_eq!(diagnosed(renamed), diagnosed(report));
    }

    #[test]
    fn the_order_of_the_sources_changes_nothing(timeline in timelines(""), order in Just(LOGS).prop_shuffle()) {
        // Lines of one moment come in the order of their sources. A witness's are a moment later.
        let mut timeline = timeline;
        for (time, log, _) in &mut timeline.0 {
            *time = *time + Span::millis(i64::from(["systemd", "kubelet"].contains(&log.as_str())));
        }
        timeline.0.retain(|(_, log, line)| !line.contains("etcd.service") && !line.contains("BackOff") || log == "systemd");
        let mut reordered = timeline.clone();
        reordered.0.sort_by_key(|(_, log, _)| order.iter().position(|it| it == log));
        let (reordered, report) = (finished(reordered, END), finished(timeline, END));
        prop_assert_eq!(told(&reordered), told(&report));
        prop_assert_eq!(diagnosed(reordered), diagnosed(report));
    }

    #[test]
    fn run_scan_and_doctor_agree_on_what_is_still_wrong(timeline in timelines("")) {
        let mut scanned = timeline.clone().engine_at(END);
        scanned.finish();
        let followed = timeline.watch_to(END);
        let page = |engine: &Engine, scope| {
            let report = report::report(&Reporter::new(engine, scope, None));
            let is_page = |it: &Incident| it.ended_at.is_none() && it.current_severity == IncidentSeverity::Critical;
            report.incidents.iter().any(is_page).then(|| diagnosed(report))
        };
        let by_daemon = page(&followed, Scope::Live);
        prop_assert_eq!(&page(&scanned, Scope::Input), &by_daemon);
        prop_assert_eq!(&page(&scanned, Scope::Now), &by_daemon);
    }

    #[test]
    fn every_alert_ends_once_each_process_is_back_and_none_before(timeline in timelines("")) {
        let is_open = |it: &Incident| it.ended_at.is_none();
        let wait = |mut engine: Engine| {
            (1..200).for_each(|minute| engine.watch(at(END.into()) + Span::minutes(minute)));
            engine
        };
        let left_alone = wait(timeline.clone().watch_to(END));
        let is_any_missing = left_alone.evidence.processes.iter().any(|it| it.is_missing());
        prop_assert!(!is_any_missing || report_of(&left_alone).incidents.iter().any(is_open));

        let back = LOGS.iter().fold(timeline, |timeline, log| timeline.at([END - 40], log, STARTED).at([END], log, FINE));
        let mut healed = wait(back.watch_to(END));
        healed.announce(at(90_000.0));
        prop_assert!(!report_of(&healed).incidents.iter().any(is_open), "{:#?}", report_of(&healed).incidents);
        prop_assert!(!healed.is_busy());
    }
}
