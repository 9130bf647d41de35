//! Holds the short cut for bursts to the plain way, in which every line is recorded in full.

use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;

use super::*;

const LINES: [&str; 12] = [
    FINE,
    UNKNOWN,
    "E gadget is out of tune",
    REFUSED,
    WEBHOOK,
    NO_CA,
    LOST_LEASE,
    STARTED,
    "E error retrieving resource lock a/b: out of tune",
    "I Requested to terminate, exiting",
    r#"I FLAG: --v="2""#,
    r#"I FLAG: --v="4""#,
];

/// Spells of one line each, a few of them with a step back in time, or a pause.
fn logs() -> impl Strategy<Value = String> {
    let spell = (
        select(&LINES),
        1..6,
        select(&[0, 1, 1, 9, 9, 90, -20, 700, 9000]),
    );
    proptest::collection::vec(spell, 1..40).prop_map(|spells| {
        let (mut time, mut log) = (at(0.0), String::new());
        for (line, count, step) in spells {
            for _ in 0..count {
                time = time + Span::millis(step);
                log += &logged(time, line);
            }
        }
        log
    })
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 200, rng_seed: RngSeed::Fixed(3), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn a_burst_leaves_what_its_lines_would_one_by_one(log in logs()) {
        let mut player = Player::new();
        player.read(at(0.0), SCHEDULER, &log);
        let (mut quick, mut plain) = (restored(EngineState::default()), restored(EngineState::default()));
        quick.record_all(&player.batch, 0..player.batch.records.len(), true);
        for line in player.batch.each() {
            plain.advance(line.record.time.unwrap());
            plain.record(line);
        }
        let [quick, plain] = [quick, plain].map(|engine| serde_json::to_value(engine.save()).unwrap());
        prop_assert_eq!(quick, plain);
    }
}
