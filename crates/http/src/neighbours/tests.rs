use super::*;

/// Twenty lines in the same words, one a second, each with a line of its own after it.
fn log() -> String {
    let pair = |second| {
        format!(
            "E0307 09:15:{second:02}.000123       1 a.go:1] refused\n\
             I0307 09:15:{second:02}.500000       1 a.go:2] try {second} with password=hunter{second}\n"
        )
    };
    (0..20).map(pair).collect()
}

fn around(log: &Path, text: &str, time: &str, line: Option<u64>) -> Neighbours {
    let wanted = WantedLine {
        text: text.into(),
        time: time.parse().ok(),
        line,
    };
    QuotedLine {
        logs: vec![log.display().to_string()],
        wanted,
    }
    .search()
}

fn sought_line(found: &Neighbours) -> Option<u64> {
    found.lines.iter().find(|line| line.is_sought)?.line
}

#[test]
fn one_line_of_a_storm_is_found_by_its_number_or_by_its_time_in_any_zone() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("etcd.log");
    fs::write(&path, log()).unwrap();
    for found in [
        around(&path, "refused", "", Some(21)),
        around(&path, "refu[…]", "2026-03-07T03:45:10.000123Z", None),
    ] {
        assert_eq!(
            (sought_line(&found), found.lines.len(), found.remark),
            (Some(21), 11, None)
        );
        assert_eq!(found.lines[6].text, "try 10 with password=[redacted]");
    }
}

#[test]
fn a_line_is_followed_into_a_rotated_copy_until_that_is_gone() {
    let folder = tempfile::tempdir().unwrap();
    let (path, copy) = (
        folder.path().join("etcd.log"),
        folder.path().join("etcd.log.1"),
    );
    let ask = || around(&path, "refused", "2026-03-07T09:15:10.000123Z", Some(21));
    fs::write(&copy, log()).unwrap();
    fs::write(&path, "E0307 09:20:00.000000       1 a.go:1] refused\n").unwrap();
    assert_eq!((sought_line(&ask()), ask().remark), (Some(21), None));

    fs::remove_file(&copy).unwrap();
    assert!(ask().remark.unwrap().contains("another in the same words"));
    fs::write(&path, "another file altogether\n".repeat(30)).unwrap();
    assert!(ask().lines.is_empty());
    fs::remove_file(&path).unwrap();
    assert!(ask().remark.unwrap().starts_with("The log is gone"));
}

#[test]
fn only_a_line_of_the_report_can_be_asked_for() {
    assert_eq!(
        Asked::of("/api/v1/incidents/000000000000000a/evidence/2"),
        Some(Asked::Evidence(Hash(10), 2))
    );
    assert_eq!(
        Asked::of("/api/v1/incidents/000000000000000a/evidence/../etcd.log"),
        None
    );
    assert!(
        Asked::Evidence(Hash(10), 2)
            .find(&Snapshot::default())
            .is_none()
    );
}
