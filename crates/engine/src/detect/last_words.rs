//! Chooses the line that says why a run failed.

use serde::{Deserialize, Serialize};

use std::sync::Arc;

use klogwatch_model::{Hash, Mark, Quote, Severity, Span, Time, Weight};
use klogwatch_rules::catalogue::{Catalogue, Cause, Reach};
use klogwatch_rules::recognize::{Line, QUOTE_BYTES, quoted_source, quoted_text};

/// An error this close to the end of a run is what ended it.
pub const JUST_BEFORE: Span = Span::seconds(2);
/// No supervisor starts a process again sooner than this.
pub const PAUSE: Span = Span::millis(500);
/// A lease is lost within this time of the error that kept it from being renewed.
const LEASE_TIME: Span = Span::seconds(30);

/// How a run failed. A later one says more.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Ending {
    /// It runs, but its probe fails.
    Unhealthy,
    /// `/proc` does not list it.
    Absent,
    /// Only a witness says that it did.
    Reported,
    /// In good order, but soon after its start.
    Stopped,
    /// With no line that is known as an exit.
    Silent,
    LostLease,
    /// In words that no cause knows.
    Unnamed,
    Named,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct LastWords {
    pub quote: Quote,
    pub cause: Option<Arc<str>>,
    pub pattern: Hash,
    pub ending: Ending,
}

/// The line's cause, if that says why a process fails and not only that it does.
pub fn reason_of<'a>(line: Line<'_>, catalogue: &'a Catalogue) -> Option<&'a Cause> {
    line.cause(catalogue)
        .filter(|cause| cause.reach != Reach::Symptom && line.weight() > Weight::Evidence)
}

/// Whether the line could be why a run ends soon after it.
#[inline]
pub fn is_error(line: Line<'_>, catalogue: &Catalogue) -> bool {
    match line.record.severity {
        Severity::Error | Severity::Fatal => line.weight() > Weight::Evidence,
        Severity::Unknown => reason_of(line, catalogue).is_some(),
        Severity::Info | Severity::Warning => false,
    }
}

impl LastWords {
    pub fn of_witness(line: Line<'_>, catalogue: &Catalogue) -> Self {
        let cause = reason_of(line, catalogue);
        Self::of(
            line,
            cause,
            if cause.is_some() {
                Ending::Named
            } else {
                Ending::Reported
            },
        )
    }

    fn of(line: Line<'_>, cause: Option<&Cause>, ending: Ending) -> Self {
        let cause = cause.map(|cause| Arc::clone(&cause.id));
        Self {
            quote: line.quote(QUOTE_BYTES),
            cause,
            pattern: line.record.pattern,
            ending,
        }
    }

    /// Of two accounts of one death, the higher is the better.
    pub fn worth(&self, catalogue: &Catalogue) -> impl Ord + use<> {
        (
            self.ending,
            self.cause
                .as_deref()
                .and_then(|id| catalogue.find(id))
                .map(|cause| cause.rank),
        )
    }
}

/// A line that may turn out to be last words. Its buffer is reused, and it is redacted only then.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
struct KeptLine {
    /// Its text and source are out of date unless `unredacted` is empty.
    quote: Quote,
    #[serde(skip)]
    unredacted: Vec<u8>,
    #[serde(skip)]
    source_path: Vec<u8>,
    #[serde(skip)]
    source_line: Option<u32>,
    pattern: Hash,
    /// The key of its cause.
    cause: Option<Hash>,
    is_stall: bool,
    is_exit: bool,
}

impl KeptLine {
    #[inline]
    fn keep(&mut self, line: Line<'_>, catalogue: &Catalogue) {
        if !Arc::ptr_eq(&self.quote.writer, &line.origin().process) {
            self.quote.writer = Arc::clone(&line.origin().process);
            self.quote.file = Arc::clone(&line.origin().file);
        }
        self.quote.time = line.record.time;
        self.quote.line = line.number();
        line.body().text.clone_into(&mut self.unredacted);
        line.source_path().clone_into(&mut self.source_path);
        self.source_line = line.source_line();
        self.pattern = line.record.pattern;
        self.cause = reason_of(line, catalogue).map(|cause| cause.key);
        self.is_stall = line.record.verdict.mark == Some(Mark::Stalled);
        self.is_exit = line.record.verdict.mark == Some(Mark::Exit);
    }

    fn is_within(&self, span: Span, of: Option<Time>) -> bool {
        of.zip(self.quote.time)
            .is_none_or(|(of, time)| of - time <= span)
    }

    fn cause<'a>(&self, catalogue: &'a Catalogue) -> Option<&'a Cause> {
        catalogue
            .causes()
            .iter()
            .find(|cause| Some(cause.key) == self.cause)
    }

    fn quote(&self) -> Quote {
        let mut quote = self.quote.clone();
        if !self.unredacted.is_empty() {
            quote.text = quoted_text(&self.unredacted, QUOTE_BYTES);
            quote.source = quoted_source(&self.source_path, self.source_line);
        }
        quote
    }

    fn words(&self, cause: Option<&Cause>, ending: Ending) -> LastWords {
        LastWords {
            quote: self.quote(),
            cause: cause.map(|cause| Arc::clone(&cause.id)),
            pattern: self.pattern,
            ending,
        }
    }
}

/// The last line and the last error of the current run, and the line that it stopped with.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct RecentLines {
    line: Option<KeptLine>,
    error: Option<KeptLine>,
    stop: Option<KeptLine>,
    /// The last line before the latest pause, and when that ended.
    before_pause: Option<KeptLine>,
    resumed_at: Option<Time>,
}

impl RecentLines {
    #[inline]
    pub fn keep(&mut self, line: Line<'_>, catalogue: &Catalogue) {
        let time = line.record.time;
        if line.body().text.is_empty() {
            return;
        }
        if !self
            .line
            .as_ref()
            .is_some_and(|last| last.is_within(PAUSE, time))
        {
            std::mem::swap(&mut self.line, &mut self.before_pause);
            self.resumed_at = time;
        }
        self.line.get_or_insert_default().keep(line, catalogue);
        if !is_error(line, catalogue) {
            return;
        }
        // What stalls a process says more than the errors that follow from it.
        let is_stall = line.record.verdict.mark == Some(Mark::Stalled);
        let is_stalled = |error: &KeptLine| error.is_stall && error.is_within(LEASE_TIME, time);
        if is_stall || !self.error.as_ref().is_some_and(is_stalled) {
            self.error.get_or_insert_default().keep(line, catalogue);
        }
    }

    pub fn keep_stop(&mut self, line: Line<'_>, catalogue: &Catalogue) {
        self.stop.get_or_insert_default().keep(line, catalogue);
    }

    /// None unless it was asked to stop.
    pub fn at_stop(&self) -> Option<LastWords> {
        let stop = self.stop.as_ref()?;
        let ending = if stop.is_exit {
            Ending::Unnamed
        } else {
            Ending::Stopped
        };
        Some(stop.words(None, ending))
    }

    /// A banner is not the first line of its run, so what came just before it is the new run's too.
    pub fn drop_lines_before_banner(&mut self, time: Time) {
        let has_just_resumed = self
            .resumed_at
            .is_some_and(|resumed| time - resumed <= JUST_BEFORE);
        if has_just_resumed && self.before_pause.is_some() {
            self.line = self.before_pause.take();
            self.error
                .take_if(|error| error.quote.time >= self.resumed_at);
        }
    }

    pub fn last_time(&self) -> Option<Time> {
        self.line.as_ref()?.quote.time
    }

    /// The exit line itself, or the real error before it where that is only a lost lease.
    pub fn before_exit(&self, exit: Line<'_>, catalogue: &Catalogue) -> LastWords {
        if let Some(cause) = reason_of(exit, catalogue) {
            return LastWords::of(exit, Some(cause), Ending::Named);
        }
        let Some(lost_lease) = exit.cause(catalogue).filter(|cause| cause.is_lost_lease()) else {
            return LastWords::of(exit, None, Ending::Unnamed);
        };
        let time = exit.record.time;
        if let Some(error) = self
            .error
            .as_ref()
            .filter(|it| it.is_within(LEASE_TIME, time))
        {
            let cause = error.cause(catalogue);
            if error.is_stall || cause.is_some_and(|cause| cause.reach == Reach::ControlPlane) {
                return error.words(cause.or(Some(lost_lease)), Ending::LostLease);
            }
            if error.is_within(JUST_BEFORE, time) {
                return error.words(cause, cause.map_or(Ending::Unnamed, |_| Ending::Named));
            }
        }
        LastWords::of(exit, Some(lost_lease), Ending::LostLease)
    }

    /// For a run that ended with no line that is known as an exit. None if it logged nothing.
    pub fn at_end(&self, catalogue: &Catalogue) -> Option<LastWords> {
        let line = self.line.as_ref()?;
        let error = self
            .error
            .as_ref()
            .filter(|it| it.is_within(JUST_BEFORE, line.quote.time));
        let last = error.unwrap_or(line);
        // What a process happened to be logging when it was killed is not why.
        let cause = last.cause(catalogue).filter(|cause| cause.blocks);
        Some(last.words(cause, cause.map_or(Ending::Silent, |_| Ending::Named)))
    }

    /// Makes it fit to be saved.
    pub fn redact(&mut self) {
        let lines = [
            &mut self.line,
            &mut self.error,
            &mut self.stop,
            &mut self.before_pause,
        ];
        for kept in lines.into_iter().flatten() {
            kept.quote = kept.quote();
            kept.unredacted.clear();
        }
    }
}
