//! The report in a terminal.

use insta::assert_snapshot;
use unicode_width::UnicodeWidthStr;

use super::reports::{
    at, crowded, diagnosed, examined, excerpt, healthy, noise, ongoing, outage, post_mortem,
    tainted,
};
use crate::text::{Style, announcement, report};
use klogwatch_model::{Confidence, IncidentSeverity};
use klogwatch_report::{Incident, Report};

const PLAIN: Style = Style {
    width: 100,
    colour: false,
};
const COLOURED: Style = Style {
    width: 100,
    colour: true,
};

#[test]
fn an_outage() {
    assert_snapshot!(report(&ongoing(), PLAIN));
}

#[test]
fn an_outage_in_a_narrow_terminal() {
    assert_snapshot!(report(&ongoing(), Style { width: 50, ..PLAIN }));
}

#[test]
fn a_healthy_log() {
    assert_snapshot!(report(&healthy(), PLAIN));
}

#[test]
fn an_excerpt() {
    assert_snapshot!(report(&excerpt(), PLAIN));
}

#[test]
fn an_incident_starts_and_ends() {
    let ended = outage().incidents.remove(0);
    let started = ongoing().incidents.remove(0);
    assert_snapshot!(
        [started, ended]
            .map(|incident| announcement(&incident, PLAIN))
            .join("\n")
    );
}

#[test]
fn a_post_mortem() {
    assert_snapshot!(report(&post_mortem(), PLAIN));
}

#[test]
fn an_examined_node() {
    assert_snapshot!(report(&examined(), PLAIN));
}

#[test]
fn what_was_not_read_is_never_an_all_clear() {
    let headline = |of: &Report| report(of, PLAIN).lines().next().unwrap().to_owned();
    assert_eq!(
        headline(&Report {
            facts: Vec::new(),
            ..examined()
        }),
        "No incidents in what was read."
    );
    assert_eq!(
        headline(&Report {
            last_seen: Some(at(10)),
            ..healthy()
        }),
        "No fault shows in these lines."
    );
    assert_eq!(headline(&Report::default()), "No log lines were read.");
}

#[test]
fn a_long_decisive_line_leaves_the_first_step_on_the_first_screen() {
    let mut long = outage();
    let chain = "failed to sync the cache: ".repeat(75);
    long.incidents[0].evidence[1].message =
        format!("Giving up: {chain}open /etc/ca.crt: no such file").into();
    for (width, colour) in [(80, false), (100, true), (160, false)] {
        let text = report(&diagnosed(long.clone()), Style { width, colour });
        let screen = text
            .lines()
            .take(24)
            .flat_map(|row| row.split_whitespace())
            .filter(|it| !it.contains('│'));
        let screen = screen.collect::<Vec<_>>().join(" ");
        for wanted in [
            "Giving up:",
            "[…]",
            "open /etc/ca.crt: no such file",
            "--etcd-servers",
            "--name etcd",
        ] {
            assert!(
                screen.contains(wanted),
                "no {wanted:?} at {width} columns:\n{text}"
            );
        }
    }
}

#[test]
fn a_ticket_comes_with_the_lines_that_silence_it() {
    let mut ticket = noise(IncidentSeverity::Warning, Confidence::Likely);
    let silence = format!("\n{}", ticket.incidents[0].silence.as_ref().unwrap());
    assert!(report(&ticket, PLAIN).contains(&silence));

    let mut not_yet_a_page = ongoing();
    not_yet_a_page.incidents[0].severity = IncidentSeverity::Warning;
    assert!(!report(&not_yet_a_page, PLAIN).contains(&silence));
    ticket
        .incidents
        .extend(outage().incidents.into_iter().map(|it| Incident {
            id: Default::default(),
            ..it
        }));
    assert!(!report(&ticket, PLAIN).contains(&silence));
}

#[test]
fn a_long_path_is_short_on_the_first_screen_and_whole_below() {
    let path = "cp1.tar.gz/var/log/pods/kube-system_kube-apiserver-cp1_0a1b2c/kube-apiserver/5.log";
    let mut long = ongoing();
    long.incidents[0].evidence[1].file = path.into();
    let text = report(&diagnosed(long), PLAIN);
    let (above, below) = text.split_once("What to do").unwrap();
    assert!(
        above.contains("cp1/…/kube-apiserver-cp1/5.log:412"),
        "{text}"
    );
    assert!(!above.contains(path) && below.contains(path), "{text}");
}

#[test]
fn a_crowded_report_stays_short_and_leads_with_the_diagnosis() {
    let text = report(&crowded(250), PLAIN);
    assert!(text.lines().count() < 200, "{text}");
    assert!(text.starts_with("CRITICAL"), "{text}");
}

#[test]
fn only_what_must_stay_whole_is_wider_than_the_terminal() {
    let is_whole = |line: &str| {
        ["`", ".log", "https://", "[silence]"]
            .iter()
            .any(|mark| line.contains(mark))
    };
    for long in [crowded(30), post_mortem()].map(|it| tainted(&it, "日本語 and a long name ")) {
        for width in (40..170).step_by(7) {
            let text = report(&long, Style { width, ..PLAIN });
            let too_wide: Vec<_> = text
                .lines()
                .filter(|line| line.width() > width && !is_whole(line))
                .collect();
            assert_eq!(too_wide, [""; 0], "at {width} columns");
        }
    }
}

#[test]
fn the_fix_can_be_pasted_at_any_width() {
    let excerpt = excerpt();
    let fix = format!("\n{}", excerpt.causes[0].fix.as_ref().unwrap());
    assert!(report(&excerpt, Style { width: 0, ..PLAIN }).contains(&fix));
}

#[test]
fn escape_codes_in_a_log_never_reach_the_terminal() {
    let our_colours = regex::Regex::new("\x1b\\[[0-9;]+m").unwrap();
    let is_raw =
        |character: char| (character.is_control() && character != '\n') || character == '\u{202e}';
    for clean in [crowded(30), excerpt(), post_mortem(), examined()] {
        let hostile = tainted(&clean, "\x1b]0;x\x07\x1b[2J\x1b[8m\u{9b}H\r\x08\u{202e}");
        let everything = |style| {
            let ongoing = hostile.incidents.iter().map(|ended| Incident {
                ended_at: None,
                ..ended.clone()
            });
            let incidents = ongoing.chain(hostile.incidents.clone());
            incidents.fold(report(&hostile, style), |text, incident| {
                text + &announcement(&incident, style)
            })
        };
        let plain = everything(PLAIN);
        assert!(
            plain.contains(r"\x1b[2J") && !plain.contains(is_raw),
            "{plain:?}"
        );
        assert_eq!(our_colours.replace_all(&everything(COLOURED), ""), plain);
    }
}
