use super::*;

/// A message of its own for each number: digits would be masked.
fn distinct(number: u32) -> String {
    let letters = number
        .to_string()
        .bytes()
        .map(|digit| char::from(digit - b'0' + b'k'))
        .collect::<String>();
    format!("E {letters} failed")
}

#[test]
fn full_tables_keep_totals_exact_and_still_find_a_storm() {
    let noise = (0..9000).fold(timeline(), |timeline, number| {
        timeline.at([number / 200], API, &distinct(number))
    });
    let report = noise.every(2.0, 0..45, SCHEDULER, REFUSED).run_to(45);
    assert_eq!((report.events, report.severities.error), (9023, 9023));
    assert!(report.patterns.len() <= 4096);
    assert_eq!((report.patterns[0].count, report.storms[0].count), (23, 23));
}

#[test]
fn old_small_incidents_make_room_before_an_outage_does() {
    let outage = timeline().every(2.0, 0..100, SCHEDULER, REFUSED);
    let tickets = (1..500).fold(outage, |timeline, number| {
        timeline.every(5.0, number * 300..number * 300 + 25, API, &distinct(number))
    });
    let report = tickets.run_to(200_000);
    assert!((256..=384).contains(&report.storms.len()));
    assert_eq!(report.incidents.len(), report.storms.len());
    assert_eq!(
        verdicts(&report)[0],
        ("apiserver-unreachable", IncidentSeverity::Critical)
    );
}

#[test]
fn a_source_line_that_never_repeats_itself_can_still_make_a_storm() {
    let noise = (0..3000).fold(timeline(), |timeline, number| {
        timeline.at([number / 100], API, &distinct(number))
    });
    let report = noise.every(2.0, 30..70, API, UNKNOWN).run_to(70);
    assert_eq!((report.events, report.patterns.len()), (3020, 2049));
    assert_eq!(only(report).count, 19);
}
