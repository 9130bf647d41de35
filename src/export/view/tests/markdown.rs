//! The report in a bug tracker.

use insta::assert_snapshot;

use super::reports::{crowded, excerpt, healthy, outage, tainted};
use crate::export::view::markdown::report;

#[test]
fn an_outage() {
    assert_snapshot!(report(&outage()));
}

#[test]
fn a_healthy_log() {
    assert_snapshot!(report(&healthy()));
}

#[test]
fn an_excerpt() {
    assert_snapshot!(report(&excerpt()));
}

#[test]
fn log_text_is_only_ever_code() {
    let code = regex::Regex::new("(?ms)^```\\w+\n.*?^```$|`[^`\n]+`").unwrap();
    for clean in [crowded(30), excerpt()] {
        let markdown = report(&tainted(&clean, "@team <img src=x> [a](b)\n# |\x1b "));
        let prose = code.replace_all(&markdown, "");
        for markup in ["@team", "<img", "](", "\n# "] {
            assert!(markdown.contains(markup.trim()) && !prose.contains(markup), "{markup} in {prose}");
        }
        assert!(!markdown.contains('\x1b'));
        assert!(prose.lines().filter(|line| line.starts_with('|')).all(|row| row.matches('|').count() == 6));
    }
}
