//! Every view tells the same diagnosis, as surely as the report does.

use super::reports::{milestone, noise, ongoing, outage};
use crate::text::Style;
use crate::{markdown, page, text};
use klogwatch_model::{Component, Confidence, IncidentSeverity, Status};
use klogwatch_report::samples::source;
use klogwatch_report::{Health, Milestone, MilestoneKind, Report, Snapshot};

/// As text, Markdown, a saved page and the live one.
fn views(report: &Report) -> [String; 4] {
    let style = Style {
        width: 100,
        colour: false,
    };
    let mut snapshot = Snapshot {
        report: report.clone(),
        taken_at: report.last_seen.unwrap_or_default(),
        ..Snapshot::default()
    };
    snapshot.sources.followed.push(source("etcd.log", None));
    let body = |page: String| {
        let (_, rest) = page.split_once("<main>").unwrap();
        rest.split_once("</main>").unwrap().0.to_owned()
    };
    [
        text::report(report, style),
        markdown::report(report),
        body(page::standalone(report, "cp1")),
        body(page::html(&snapshot, &Health::default(), "cp1", "")),
    ]
}

#[test]
fn each_view_says_how_sure_it_is_whether_it_goes_on_and_the_chain() {
    for (report, status) in [(ongoing(), "ongoing"), (outage(), "over")] {
        for view in views(&report) {
            for wanted in ["confirmed", status, "stalled", "not seen"] {
                assert!(view.contains(wanted), "no {wanted} in {view}");
            }
        }
    }
}

#[test]
fn a_diagnosis_leads_whatever_its_severity_and_without_an_incident() {
    let mut report = noise(IncidentSeverity::Info, Confidence::Likely);
    report.diagnosis.as_mut().unwrap().title = "The lead".into();
    let mut without = report.clone();
    without.diagnosis.as_mut().unwrap().incident = None;
    for view in [report, without].iter().flat_map(views) {
        let lead = view.find("The lead").unwrap();
        assert!(lead < view.find("cannot reach etcd").unwrap(), "{view}");
        assert!(!view.contains("Nothing serious") && !view.contains("All quiet"));
    }
}

#[test]
fn what_is_over_or_only_possible_is_said_calmly() {
    let mut over = noise(IncidentSeverity::Info, Confidence::Likely);
    over.incidents.clear();
    over.diagnosis.as_mut().unwrap().status = Status::Over;
    for (report, badge) in [
        (
            noise(IncidentSeverity::Info, Confidence::Possible),
            "POSSIBLE",
        ),
        (over, "OVER"),
        (outage(), "WAS CRITICAL"),
    ] {
        let views = views(&report);
        assert!(views[0].starts_with(badge), "{}", views[0]);
        assert!(views[2..].iter().all(|page| page.contains("incident calm")));
        assert!(views.iter().all(|it| !it.contains("Something is wrong")));
    }
}

#[test]
fn an_outage_offers_no_silence() {
    assert!(views(&ongoing()).iter().all(|it| !it.contains("[silence]")));
    assert!(views(&noise(IncidentSeverity::Warning, Confidence::Likely))[3].contains("[silence]"));
}

#[test]
fn one_milestone_stands_for_a_crash_loop_of_a_program_without_a_name() {
    let first = milestone(MilestoneKind::Exit, "cp1", Component::UNKNOWN, 80);
    let mut report = ongoing();
    report.changes.clear();
    report.milestones = vec![Milestone {
        count: 14,
        until: Some(super::reports::at(300)),
        ..first
    }];
    for view in views(&report) {
        let phrase = "the program exited 14 times, until 09:20:00";
        assert!(view.contains(phrase), "{view}");
    }
}
