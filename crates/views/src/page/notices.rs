//! What the live page says about klogwatch itself: what it cannot see or do, and whether it is muted.

use klogwatch_model::Span;
use klogwatch_report::words;
use klogwatch_report::{Health, Snapshot};
use klogwatch_source::Sources;

/// A reader that is further behind than this is telling of the past.
const TOLERABLE_LAG: Span = Span::seconds(30);
/// A healthy scheduler is silent for days, but etcd logs a compaction every five minutes.
const TOLERABLE_SILENCE: Span = Span::minutes(30);
const MAX_SOURCES: usize = 4;

/// How far a notice takes away from a quiet page.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum NoticeImpact {
    /// It becomes the headline.
    Grave,
    Some,
    None,
}

pub struct Notice {
    pub impact: NoticeImpact,
    pub title: String,
    pub detail: String,
}

impl Notice {
    fn new(impact: NoticeImpact, title: impl Into<String>, detail: impl Into<String>) -> Self {
        Self {
            impact,
            title: title.into(),
            detail: detail.into(),
        }
    }
}

pub fn all(snapshot: &Snapshot, health: &Health) -> Vec<Notice> {
    let mut notices = unread(&snapshot.sources);
    notices.extend(silence(snapshot));
    notices.extend(own(health, snapshot));
    notices.sort_by_key(|notice| notice.impact);
    notices
}

fn unread(sources: &Sources) -> Vec<Notice> {
    let lost = sources.lost.iter().map(|lost| {
        let detail = format!(
            "{} is gone, and no other log of it has appeared.",
            lost.file
        );
        Notice::new(
            NoticeImpact::Grave,
            format!("klogwatch cannot see {}", lost.component),
            detail,
        )
    });
    if sources.followed.is_empty() {
        let unmatched = match sources.globs[..] {
            [] => String::new(),
            _ => format!("No file matches {}. ", sources.globs.join(" or ")),
        };
        let advice = "Give klogwatch the paths of the logs, or a unit with --journal. In a container, mount \
                      the logs into it. A file that appears is found without a restart.";
        return lost
            .chain([Notice::new(
                NoticeImpact::Grave,
                "There is no log to follow",
                unmatched + advice,
            )])
            .collect();
    }
    let errors = sources.followed.iter().filter_map(|source| {
        let error = source.error.as_ref()?;
        let detail = if error.contains(&source.name) {
            error.clone()
        } else {
            format!("{}: {error}", source.name)
        };
        let title = match &*source.component {
            "" => "A folder of logs cannot be read".into(),
            component => format!("A log of {} cannot be read", words::program(component)),
        };
        Some(Notice::new(NoticeImpact::Some, title, detail))
    });
    let unmatched = (sources.unmatched.iter()).map(|glob| {
        Notice::new(
            NoticeImpact::Some,
            "A log was not found",
            format!("klogwatch sees no file that matches {glob}."),
        )
    });
    let mut all = lost.chain(errors).chain(unmatched);
    let mut notices: Vec<_> = all.by_ref().take(MAX_SOURCES).collect();
    if let more @ 1.. = all.count() {
        notices.push(Notice::new(
            NoticeImpact::Some,
            format!("And {more} more"),
            "/api/v1/sources lists them all.",
        ));
    }
    let lag = Span::seconds(sources.lag_seconds as i64);
    if lag > TOLERABLE_LAG {
        let title = format!("Reading is {} behind", words::duration(lag));
        notices.push(Notice::new(
            NoticeImpact::Some,
            title,
            "This page does not show the latest lines.",
        ));
    }
    notices
}

fn silence(snapshot: &Snapshot) -> Option<Notice> {
    let silence = snapshot.taken_at - snapshot.report.last_seen?;
    (silence > TOLERABLE_SILENCE).then(|| {
        Notice::new(
            NoticeImpact::Some,
            format!("No log has had a line for {}", words::duration(silence)),
            "klogwatch cannot see a process that hangs or logs elsewhere.",
        )
    })
}

fn own(health: &Health, snapshot: &Snapshot) -> impl Iterator<Item = Notice> {
    let stuck = (health.ready && !health.reading).then(|| {
        let detail = format!(
            "This page is from {} UTC.",
            words::moment(snapshot.taken_at)
        );
        Notice::new(NoticeImpact::Grave, "klogwatch has stopped reading", detail)
    });
    let reload = health.reload_error.as_ref().map(|error| {
        let detail = format!(
            "{}\nThe earlier settings are still in force.",
            error.trim_end()
        );
        Notice::new(
            NoticeImpact::Grave,
            "klogwatch cannot load its settings",
            detail,
        )
    });
    let save = health.save_error.as_ref().map(|error| {
        let detail = format!(
            "{}\nAfter a restart it may count lines again and repeat an alert.",
            error.trim_end()
        );
        Notice::new(
            NoticeImpact::Grave,
            "klogwatch cannot save its state",
            detail,
        )
    });
    let mute = health.muted.then(|| match health.muted_until {
        Some(until) => Notice::new(
            NoticeImpact::None,
            format!(
                "Muted until {} UTC",
                words::moment_near(until, snapshot.taken_at)
            ),
            "No new incident is announced. To end it: klogwatch mute --off",
        ),
        None => Notice::new(
            NoticeImpact::None,
            "Muted",
            "No new incident is announced while the mute file exists.",
        ),
    });
    [stuck, reload, save, mute].into_iter().flatten()
}
