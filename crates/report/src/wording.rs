//! The title, summary and advice of a finding. They follow its confidence.

use std::sync::Arc;

use klogwatch_engine::Finding;
use klogwatch_engine::detect::{Ending, Storm};
use klogwatch_engine::investigate::Specificity;
use klogwatch_model::{
    Change, Component, Confidence, Fact, ProcessId, ProcessState, Programs, Quote, StormKind,
    Weight,
};
use klogwatch_rules::catalogue::{CRASH_LOOP, Context, Explanation, HintFit, Symptom};
use klogwatch_rules::recognize::{message_of, readable_text};

use super::{Reporter, cluster, words};

const MAX_HEADLINE_CHARS: usize = 168;
/// So many members with the lead's cause are searched for one that names the culprit.
const CULPRIT_TRIES: usize = 8;

pub fn explain(finding: &Finding<'_>, reporter: &Reporter<'_>) -> Explanation {
    if let Some(fact) = finding.fact {
        let mut explanation = explain_fact(fact);
        cluster::explain(&mut explanation, finding, reporter);
        return explanation;
    }
    let lead = finding.lead();
    let in_words =
        |storm: &Storm| explain_in(finding, storm, &readable_text(&storm.words.text), reporter);
    let mut explanation = in_words(&lead.storm);
    // A process that gives up on another may have said only earlier where it had looked for it.
    if explanation.culprit.is_none()
        && lead.cause.is_some()
        && !lead.is_last_words
        && lead.specificity > Specificity::Symptom
    {
        let others = finding
            .members
            .iter()
            .skip(1)
            .filter(|it| it.storm.cause == lead.storm.cause);
        let mut others = others.take(CULPRIT_TRIES).map(|it| in_words(&it.storm));
        explanation = others
            .find(|it| it.culprit.is_some())
            .unwrap_or(explanation);
    }
    cluster::explain(&mut explanation, finding, reporter);
    if finding.confidence == Confidence::Possible {
        explanation.title = format!("Is this a problem? {}", explanation.title).into();
    } else if let Some(change) = finding.explaining_change() {
        explanation.advice.insert(0, undo(change).into());
    }
    explanation
}

/// The advice with placeholders, where `explain` fills in values from the log.
pub fn bare_advice(finding: &Finding<'_>, reporter: &Reporter<'_>) -> Vec<Arc<str>> {
    match finding.fact {
        Some(fact) => fact.advice.clone(),
        None => explain_in(finding, &finding.lead().storm, "", reporter).advice,
    }
}

pub fn explain_fact(fact: &Fact) -> Explanation {
    Explanation {
        title: fact.title().into(),
        summary: Arc::clone(&fact.summary),
        culprit: Some(Arc::clone(&fact.path)),
        advice: fact.advice.clone(),
    }
}

/// One line on a storm by itself.
pub fn summary(storm: &Storm, reporter: &Reporter<'_>) -> Arc<str> {
    let node = reporter.node(&storm.process.node);
    let text = readable_text(&storm.words.text);
    let context = context(
        &storm.words,
        &storm.process,
        node.as_deref(),
        &text,
        reporter,
    );
    explain_storm(storm, context, reporter).summary
}

pub fn context<'a>(
    words: &'a Quote,
    process: &'a ProcessId,
    node: Option<&'a str>,
    text: &'a str,
    reporter: &Reporter<'_>,
) -> Context<'a> {
    Context {
        component: process.program_name().unwrap_or(Component::UNKNOWN),
        node,
        distribution: reporter.engine.evidence.distribution,
        text,
        file: &words.file,
        ..Context::default()
    }
}

fn explain_in(
    finding: &Finding<'_>,
    storm: &Storm,
    text: &str,
    reporter: &Reporter<'_>,
) -> Explanation {
    let node = reporter.node(&storm.process.node);
    let evidence = &reporter.engine.evidence;
    let (mut well, mut read) = (Vec::new(), Vec::new());
    for process in finding.processes_on_node(evidence) {
        if finding.state_of(process, evidence) == ProcessState::Well {
            well.extend(names_of(&process.name));
        }
        if process.last_heard.is_some() {
            read.extend(names_of(&process.name));
        }
    }
    let safety = cluster::safety(finding, reporter);
    let detail = match text {
        "" => None,
        _ => finding.detail(evidence, &reporter.engine.rules),
    };
    let detail = detail.map_or_else(String::new, |quote| readable_text(&quote.text));
    let context = Context {
        confidence: safety.confidence,
        has_quorum: safety.has_quorum,
        // Advice that is to hold no log text names no member.
        member: safety.member.as_deref().filter(|_| !text.is_empty()),
        detail: &detail,
        well: &well,
        read: &read,
        ..context(
            &storm.words,
            &storm.process,
            node.as_deref(),
            text,
            reporter,
        )
    };
    let mut explanation = explain_storm(storm, context, reporter);
    let components = Vec::from_iter(names_of(&storm.process));
    if let Some(history) = klogwatch_releases::explain(&components, text) {
        explanation.advice.insert(0, history.into());
    } else if storm.ending == Some(Ending::Unnamed)
        && let Some(flag) = klogwatch_releases::flag_spoken_of(&components, text)
        && !explanation.advice.iter().any(|step| step.contains(flag))
    {
        let step = format!(
            "The message may be about `{flag}`. Check that flag, or the same field in a settings file"
        );
        let second = explanation.advice.len().min(1);
        explanation.advice.insert(second, step.into());
    }
    explanation
}

/// Its own, and those of the programs whose work it does.
fn names_of(process: &ProcessId) -> impl Iterator<Item = &str> {
    let program = Programs::built_in().get(&process.component);
    let others = program.into_iter().flat_map(|program| &program.stands_for);
    process
        .program_name()
        .into_iter()
        .chain(others.map(String::as_str))
}

fn explain_storm(storm: &Storm, context: Context<'_>, reporter: &Reporter<'_>) -> Explanation {
    let rules = &reporter.engine.rules;
    let is_unnamed_failure = storm.is_failure() && storm.cause() == Some(CRASH_LOOP);
    if let Some(cause) = storm.known_cause(rules).filter(|_| !is_unnamed_failure) {
        return rules.catalogue.explain(cause, context);
    }
    let (symptom, mut title, mut summary) = match storm.ending {
        Some(ending) => unnamed_failure(storm, ending),
        None => unnamed_lines(storm),
    };
    // The advice says what this error means, so its cause is not unknown.
    let is_explained = || rules.catalogue.hint_fit(&storm.words) == HintFit::Exact;
    let name = name_of(&storm.process);
    match symptom {
        Symptom::Exited if is_explained() => {
            title = format!("{name} is down");
            summary = format!("{name} {}: {}", exits(storm), headline(storm));
        }
        Symptom::Unknown if is_explained() => title = format!("{name} logs an error"),
        _ => {}
    }
    Explanation {
        title: title.into(),
        summary: summary.into(),
        culprit: None,
        advice: rules.catalogue.advise(symptom, context),
    }
}

fn unnamed_failure(storm: &Storm, ending: Ending) -> (Symptom, String, String) {
    let name = name_of(&storm.process);
    let exits = exits(storm);
    let (symptom, state, summary) = match ending {
        Ending::Stopped if storm.cause.is_none() => {
            let summary = format!(
                "{name} was asked to stop, and shut down cleanly. Its own log does not say who asked"
            );
            return (Symptom::Stopped, format!("{name} was stopped"), summary);
        }
        Ending::Unhealthy => (
            Symptom::Stalled,
            "stalled",
            format!("{name} runs, but fails its health check"),
        ),
        Ending::Absent => (
            Symptom::Killed,
            "down",
            format!("{name} should run on this node, and does not"),
        ),
        Ending::Reported => {
            let witness = name_of(&storm.words.writer);
            (
                Symptom::ReportedDown,
                "down",
                format!("{witness} reports that {name} keeps failing, but not why"),
            )
        }
        Ending::Stopped => (
            Symptom::Stopped,
            "down",
            format!(
                "{name} keeps being stopped soon after it starts. Its own log does not say who stops it"
            ),
        ),
        Ending::Silent => (
            Symptom::Killed,
            "down",
            format!("{name} {exits} with no error message. It may have been killed"),
        ),
        Ending::LostLease | Ending::Unnamed | Ending::Named => (
            Symptom::Exited,
            "down",
            format!("{name} {exits}, for a reason that klogwatch does not recognize"),
        ),
    };
    (
        symptom,
        format!("{name} is {state}, cause unknown"),
        summary,
    )
}

fn unnamed_lines(storm: &Storm) -> (Symptom, String, String) {
    let name = name_of(&storm.process);
    let headline = headline(storm);
    if storm.kind == StormKind::Surge {
        let seconds = (storm.last_seen - storm.started_at).whole_seconds().max(60);
        let rate = storm.count / seconds.cast_unsigned();
        let summary = format!("{name} logs {rate} lines a second, far more than usual");
        (
            Symptom::Surge,
            "A log is growing unusually fast".to_owned(),
            summary,
        )
    } else if storm.weight() == Weight::Critical {
        let summary = format!("{name} runs but is not working: {headline}");
        (
            Symptom::Stalled,
            format!("{name} is stalled, cause unknown"),
            summary,
        )
    } else if storm.count > 1 {
        let summary = format!("{name} keeps logging: {headline}");
        (
            Symptom::Unknown,
            "An unknown message keeps repeating".to_owned(),
            summary,
        )
    } else {
        (
            Symptom::Unknown,
            "An error with no known cause".to_owned(),
            format!("{name} logs: {headline}"),
        )
    }
}

fn exits(storm: &Storm) -> &'static str {
    match storm.kind {
        StormKind::CrashLoop => "keeps exiting",
        _ => "has exited",
    }
}

fn headline(storm: &Storm) -> String {
    let message = message_of(&storm.words.text).replace('\n', " ");
    words::shorten(&message, MAX_HEADLINE_CHARS).into_owned()
}

fn name_of(process: &ProcessId) -> &str {
    process.program_name().unwrap_or("The program")
}

/// The values are log text, so they stay outside backticks, where nobody takes them for a command.
fn undo(change: &Change) -> String {
    let plain = |text: &str| text.replace('`', "'");
    let what = plain(&change.what);
    let place = change
        .file
        .as_deref()
        .map(|file| format!(" in {}", plain(file)));
    let place = place.unwrap_or_default();
    match change.before.as_deref().filter(|it| !it.is_empty()) {
        Some(before) => format!(
            "Undo or correct the change to {what}{place}. It was {}",
            plain(before)
        ),
        None => format!("Remove or correct {what}{place}, which was not set before"),
    }
}
