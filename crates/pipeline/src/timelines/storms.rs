use super::*;

#[test]
fn bursts_are_not_storms() {
    let boot = timeline().every(0.03, 0..2, SCHEDULER, REFUSED);
    assert_eq!(
        boot.every(0.5, 0..12, MANAGER, REFUSED)
            .every(0.5, 50..58, MANAGER, REFUSED)
            .run_to(300)
            .storms,
        []
    );
}

#[test]
fn a_sustained_storm_counts_what_led_to_it_and_ends_after_its_quiet_period() {
    let report = timeline().every(4.0, 0..41, API, UNKNOWN).run_to(300);
    let [storm] = &report.storms[..] else {
        panic!("{report:?}")
    };
    assert_eq!((storm.kind, storm.count), (StormKind::Sustained, 11));
    assert_eq!(
        (storm.started_at, storm.detected_at, storm.ended_at),
        (at(0.0), at(20.0), Some(at(100.0)))
    );
}

#[test]
fn a_storm_has_no_end_if_the_input_ends_first() {
    assert_eq!(
        timeline().every(4.0, 0..41, API, UNKNOWN).run_to(99).storms[0].ended_at,
        None
    );
}

#[test]
fn three_lines_that_stop_the_control_plane_are_enough() {
    assert_eq!(
        kinds(&timeline().at([0, 9, 21], MANAGER, REFUSED).run_to(30)),
        [StormKind::Sustained]
    );
    assert_eq!(
        kinds(&timeline().at([0, 9, 21], API, WEBHOOK).run_to(30)),
        []
    );
}

#[test]
fn a_flood_needs_no_time() {
    assert_eq!(
        kinds(&timeline().every(0.001, 0..2, API, UNKNOWN).run_to(3)),
        [StormKind::Flood]
    );
}

#[test]
fn only_a_known_cause_makes_a_slow_storm() {
    assert_eq!(
        kinds(&timeline().every(65.0, 0..600, API, WEBHOOK).run_to(600)),
        [StormKind::Slow]
    );
    assert_eq!(
        kinds(&timeline().every(65.0, 0..600, API, UNKNOWN).run_to(600)),
        []
    );
}

#[test]
fn a_storm_that_returns_is_given_longer() {
    let report = timeline()
        .every(2.0, 0..31, API, UNKNOWN)
        .every(2.0, 200..231, API, UNKNOWN)
        .run_to(900);
    let ends: Vec<_> = report.storms.iter().map(|storm| storm.ended_at).collect();
    assert_eq!(ends, [Some(at(90.0)), Some(at(350.0))]);
}

#[test]
fn one_death_is_one_exit_however_often_it_is_told() {
    let deaths = |seconds: &[u32]| {
        timeline()
            .at(seconds.to_vec(), MANAGER, NO_CA)
            .at(seconds.to_vec(), MANAGER, "F giving up")
    };
    assert_eq!(kinds(&deaths(&[0, 100]).run_to(200)), []);
    let report = deaths(&[0, 100, 200])
        .at([2, 102, 202], MANAGER, STARTED)
        .run_to(1000);
    assert_eq!(
        (kinds(&report), report.storms[0].count),
        (vec![StormKind::CrashLoop], 3)
    );
    assert_eq!(report.storms[0].ended_at, Some(at(496.0)));
}

#[test]
fn restarts_are_exits_unless_they_were_asked_for() {
    let starts = |step: u32| timeline().at([0, step, step * 2, step * 3], SCHEDULER, STARTED);
    let stopped = |step: u32| {
        starts(step).at(
            [step - 2, step * 2 - 2, step * 3 - 2],
            SCHEDULER,
            "I Requested to terminate, exiting",
        )
    };
    assert_eq!(
        verdicts(&starts(400).run_to(1300)),
        [("crash-loop", IncidentSeverity::Warning)]
    );
    assert_eq!(stopped(400).run_to(1300).storms, []);
    // Nobody asks for that, but the kubelet does it when a probe fails.
    assert_eq!(
        last_words(&only(stopped(60).run_to(200)).evidence),
        "Requested to terminate, exiting"
    );
}

#[test]
fn a_surge_is_measured_against_the_component_s_own_past() {
    let after = |usual_step| {
        timeline()
            .every(usual_step, 0..660, API, FINE)
            .every(0.009, 660..740, API, FINE)
            .run_to(900)
    };
    let report = after(1.0);
    assert_eq!(
        (kinds(&report), verdicts(&report)),
        (
            vec![StormKind::Surge],
            vec![("unknown", IncidentSeverity::Info)]
        )
    );
    assert_eq!(after(0.05).storms, []);
}

#[test]
fn harmless_noise_makes_no_storm_however_long_it_lasts() {
    assert_eq!(
        timeline()
            .every(
                2.0,
                0..900,
                API,
                "E the object has been modified; please retry"
            )
            .run_to(900)
            .storms,
        []
    );
}
