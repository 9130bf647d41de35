//! Only a sign of health ends an outage.

use super::*;
use klogwatch_model::{Hash, MilestoneKind};

const DAY: u32 = 24 * 3600;

fn open_pages(engine: &Engine) -> Vec<Hash> {
    let is_page =
        |it: &Incident| it.ended_at.is_none() && it.current_severity == IncidentSeverity::Critical;
    let pages = report_of(engine).incidents.into_iter().filter(is_page);
    pages.map(|page| page.id).collect()
}

fn wait(engine: &mut Engine, seconds: std::ops::Range<u32>) {
    for second in seconds.step_by(30) {
        engine.watch(at(second.into()));
        engine.announce(at(second.into()));
    }
}

#[test]
fn a_process_that_stays_away_pages_until_it_is_dismissed() {
    let mut engine = working("etcd").at([100], "etcd", "F no").watch_to(200);
    let pages = open_pages(&engine);
    wait(&mut engine, 200..2 * DAY);
    assert_eq!((pages.len(), &open_pages(&engine)), (1, &pages));

    let now = at((2 * DAY).into());
    assert!(!engine.dismiss(Hash(7), now));
    assert!(engine.dismiss(pages[0], now));
    let mut engine = restored(engine.save());
    wait(&mut engine, 2 * DAY..2 * DAY + 600);
    assert_eq!(open_pages(&engine), []);
    assert_eq!(announced(&engine)[0].ended_at, Some(now));
}

#[test]
fn a_page_outlasts_its_log_and_ends_once_that_is_read_again() {
    let mut engine = timeline()
        .every(2.0, 0..120, SCHEDULER, REFUSED)
        .watch_to(120);
    let scheduler = engine.evidence.processes.iter().next().unwrap().key;
    engine.mark_logs_missing([scheduler].into_iter());
    wait(&mut engine, 120..4000);
    assert_eq!(open_pages(&engine).len(), 1);

    engine.mark_logs_missing([].into_iter());
    wait(&mut engine, 4000..4100);
    assert_eq!(open_pages(&engine), []);
}

#[test]
fn a_stalled_process_that_is_stopped_has_not_recovered() {
    let stall = || timeline().every(2.0, 0..120, SCHEDULER, REFUSED);
    let stopped = || stall().at([120], SCHEDULER, "I Requested to terminate, exiting");
    assert_eq!(open_pages(&stopped().watch_to(900)).len(), 1);
    assert_eq!(
        open_pages(&stopped().at([600], SCHEDULER, STARTED).watch_to(900)),
        []
    );
}

#[test]
fn a_scheduler_that_loses_its_lease_pages_only_if_it_stays_away() {
    let lost = || working(SCHEDULER).at([100], SCHEDULER, LOST_LEASE);
    assert_eq!(open_pages(&lost().watch_to(200)).len(), 1);
    assert_eq!(
        report_of(&lost().at([105], SCHEDULER, STARTED).watch_to(200)).incidents,
        []
    );
}

#[test]
fn masters_that_are_away_one_after_the_other_do_not_page() {
    let upgrade = (0..3).fold(timeline(), |timeline, node| {
        let away = 45 * node;
        timeline.every(
            2.0,
            away..away + 40,
            &format!("cp{node}:{SCHEDULER}"),
            REFUSED,
        )
    });
    assert_eq!(
        only(upgrade.run_to(600)).severity,
        IncidentSeverity::Warning
    );
}

#[test]
fn a_crash_loop_is_told_to_its_last_exit() {
    let runs = working(API).every(10.0, 100..400, API, NO_CA);
    let story = finished(runs.every(10.0, 105..400, API, STARTED), 396).milestones;
    let last = story.last().unwrap();
    assert_eq!((last.kind, last.count), (MilestoneKind::Exit, 30));
    assert_eq!((last.time, last.until), (at(100.0), Some(at(390.0))));
}

#[test]
fn a_killed_process_exits_when_it_is_first_missed() {
    let killed = timeline()
        .at([0, 300], "etcd", STARTED)
        .every(2.0, 150..300, API, ETCD_REFUSED);
    let story = finished(killed, 600).milestones;
    let exit = story.iter().find(|it| it.kind == MilestoneKind::Exit);
    assert_eq!(exit.unwrap().time, at(150.0));
}

fn with_causes(text: &str) -> std::sync::Arc<Catalogue> {
    Catalogue::new(&[("own.toml".to_owned(), text.to_owned())])
        .unwrap()
        .into()
}

#[test]
fn a_silence_hides_noise_and_never_an_outage() {
    let silenced = r#"silence.causes = ["apiserver-unreachable", "config-missing", "crash-loop"]"#;
    let catalogue = with_causes(silenced);
    for (log, line, wanted) in [
        (SCHEDULER, REFUSED, Some(IncidentSeverity::Critical)),
        (API, NO_CA, Some(IncidentSeverity::Critical)),
        ("shop-operator", REFUSED, None),
    ] {
        let mut player = Player::new();
        player
            .engine
            .reconfigure(catalogue.clone(), Thresholds::default());
        player.recognizer = Recognizer::new(catalogue.clone());
        let lines = working(log).every(5.0, 100..300, log, line).sorted();
        lines.iter().for_each(|line| player.play(line));
        let incident = report_of(&player.engine).incidents.pop();
        assert_eq!(incident.as_ref().map(|it| it.severity), wanted, "{log}");
        assert_eq!(incident.and_then(|it| it.silence), None);
    }
}

#[test]
fn the_user_s_control_plane_applies_to_a_process_that_is_already_known() {
    let saved = working("ledger")
        .every(10.0, 100..300, "ledger", "F no")
        .watch_to(300)
        .save();
    let page_with = |catalogue| {
        let engine = Engine::new(
            saved.clone(),
            catalogue,
            Thresholds::default(),
            History::RECENT,
        );
        open_pages(&engine).len()
    };
    assert_eq!(page_with(Catalogue::built_in()), 0);
    assert_eq!(page_with(with_causes("control_plane.ledger = []")), 1);
}
