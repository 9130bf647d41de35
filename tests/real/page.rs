//! The status page in Chromium, served by the real daemon.

use serde_json::json;

use crate::browser::Browser;
use crate::support::logs::{REFUSED, klog, storm};
use crate::support::{Daemon, Signal, klogwatch};

const LOG: &str = "kube-scheduler.log";
const MARKUP: &str =
    "<img src=x onerror=document.body.remove()></pre><script>document.body.remove()</script>";
const SHOWN_PATTERNS: &str =
    "$$('#pattern-rows > tr:not([hidden]) summary code').map((it) => it.textContent)";
/// In WebDriver's keys: Ctrl-V.
const PASTE: &str = "\u{e009}v";

fn following(log: &str) -> Daemon {
    let mut daemon = Daemon::new();
    daemon.write(LOG, log);
    daemon.start();
    daemon
}

fn fruit() -> String {
    [("apples", 3), ("ripe pears", 2), ("ripe plums", 1)]
        .map(|(fruit, times)| klog('I', 200, &format!("Counted {fruit}")).repeat(times))
        .concat()
}

#[test]
#[ignore = "needs chromium"]
fn an_incident_appears_without_a_reload_and_its_markup_stays_text() {
    let daemon = following(&fruit());
    let browser = Browser::open(&daemon.url("/"));
    browser.wait_until("$('h1').textContent == 'All quiet'");
    browser.eval("window.neverReloaded = true");

    daemon.append(LOG, storm(&format!("{MARKUP} {REFUSED}"), 120));
    browser.wait_until("$('h1').textContent == '1 critical incident'");
    let id = daemon.report()["incidents"][0]["id"].as_str().unwrap().to_owned();
    let card = browser.eval(&format!("$('#incident-{id}').innerText"));
    for expected in ["apiserver-unreachable", "10.0.0.1:6443", "What to try", MARKUP] {
        assert!(card.as_str().unwrap().contains(expected), "no {expected} in {card}");
    }
    assert_eq!(browser.eval("[window.neverReloaded, $$('img, script').length]"), json!([true, 1]));
    assert_eq!(browser.eval("$('.bars').getBBox().width > 0"), true, "the new chart is drawn");
    browser.assert_console_is_clean();
}

#[test]
#[ignore = "needs chromium"]
fn an_update_keeps_the_filter_order_scroll_focus_and_selection() {
    let daemon = following(&fruit());
    let browser = Browser::open(&daemon.url("/"));
    browser.wait_until(&format!("{SHOWN_PATTERNS}.length == 3"));
    browser.click("[data-sort=count]");
    browser.click("[data-sort=count]");
    browser.type_into("body", "/RIPE");
    assert_eq!(browser.eval(SHOWN_PATTERNS), json!(["Counted ripe plums", "Counted ripe pears"]));

    browser.click("#pattern-rows summary");
    browser.eval("getSelection().selectAllChildren($('#pattern-rows pre code'))");
    browser.eval("scrollTo(0, document.body.scrollHeight)");
    let place = "[getSelection().toString(), document.activeElement.innerText,
                  $('#pattern-rows [open]').id, $('#filter').value]";
    let before = browser.eval(place);
    let top = || browser.eval("$('#patterns').getBoundingClientRect().top").as_f64().unwrap();
    let top_before = top();
    assert_eq!(browser.eval("scrollY > 0"), true);

    // An incident goes in above the reader, and the open row changes places.
    daemon.append(LOG, klog('I', 130, "Counted ripe plums").repeat(5) + &storm(REFUSED, 120));
    browser.wait_until("$('h1').textContent == '1 critical incident'");
    assert_eq!(browser.eval(SHOWN_PATTERNS), json!(["Counted ripe pears", "Counted ripe plums"]));
    assert_eq!(browser.eval(place), before);
    assert!((top() - top_before).abs() < 1.5, "the table moved from {top_before} to {}", top());
    browser.assert_console_is_clean();
}

#[test]
#[ignore = "needs chromium"]
fn the_page_says_when_the_daemon_is_blind_or_gone() {
    let mut daemon = Daemon::new();
    daemon.start();
    let browser = Browser::open(&daemon.url("/"));
    assert_eq!(browser.eval("$('h1').textContent"), "klogwatch cannot see any logs");

    daemon.stop(Signal::TERM);
    browser
        .wait_until("$('#outdated').checkVisibility() && $('#outdated').innerText.includes('not answering')");

    daemon.write(LOG, fruit());
    daemon.start();
    browser.wait_until("$('h1').textContent == 'All quiet' && !$('#outdated').checkVisibility()");
}

#[test]
#[ignore = "needs chromium"]
fn a_saved_report_fits_a_phone_and_copies_without_the_clipboard_api() {
    let folder = tempfile::tempdir().unwrap();
    let (log, page) = (folder.path().join(LOG), folder.path().join("report.html"));
    std::fs::write(&log, storm(REFUSED, 120)).unwrap();
    let scan = klogwatch().args(["scan", "--format", "html"]).arg(&log).output().unwrap();
    std::fs::write(&page, scan.stdout).unwrap();

    let browser = Browser::open(&format!("file://{}", page.display()));
    browser.eval("delete Navigator.prototype.clipboard");
    browser.click(".command .copy");
    browser.wait_until("$('#spoken').textContent == 'Copied'");
    browser.type_into("#filter", PASTE);
    assert_eq!(browser.eval("$('#filter').value"), browser.eval("$('.command code').textContent"));

    browser.resize(360, 740);
    assert_eq!(browser.eval("[innerWidth, document.documentElement.scrollWidth]"), json!([360, 360]));
    browser.assert_console_is_clean();
}
