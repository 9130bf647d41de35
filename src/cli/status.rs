//! `klogwatch status`: asks a running daemon, and answers as a node-problem-detector plugin does.

use std::cmp::Reverse;
use std::process::ExitCode;

use serde::{Deserialize, Serialize};

use super::ask::{self, Address};
use super::output;
use crate::settings::Settings;
use klogwatch_alerts::Mute;
use klogwatch_alerts::incident_text::IncidentText;
use klogwatch_model::{self as model, Confidence, IncidentSeverity};
use klogwatch_report::{Diagnosis, Incident};
use klogwatch_report::{printable, words};
use klogwatch_source::Sources;
use klogwatch_views::brief;

/// node-problem-detector keeps this many bytes of the whole output, by default.
const HEADLINE_BYTES: usize = 80;

#[derive(Debug, clap::Args)]
pub struct Args {
    #[command(flatten)]
    daemon: Address,
    /// Count only incidents that are at least this severe
    #[arg(long, value_name = "SEVERITY", default_value = "warning")]
    min_severity: IncidentSeverity,
    /// How to print it. The exit code is the same
    #[arg(long, value_enum, default_value = "text")]
    format: Format,
}

#[derive(Clone, Copy, Debug, PartialEq, clap::ValueEnum)]
enum Format {
    Text,
    Json,
    /// At most 8,000 bytes, for a colleague or a language model
    Brief,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
enum State {
    Quiet = 0,
    Incident = 1,
    #[default]
    Unknown = 2,
}

/// Its JSON form is a contract: fields are only added.
#[derive(Default, Serialize)]
struct Status {
    state: State,
    /// Holds no log text, since it may end up in the Node object.
    headline: String,
    #[serde(flatten)]
    mute: Mute,
    /// The open ones: the diagnosis's, then the most severe.
    incidents: Vec<Incident>,
    /// The logs that cannot be read.
    problems: Vec<String>,
    /// Only if it was asked for, and the daemon can tell.
    #[serde(skip)]
    brief: Option<String>,
}

/// No more of the report than is needed: the rest can be megabytes.
#[derive(Deserialize)]
struct Inspection {
    diagnosis: Option<Diagnosis>,
    incidents: Vec<Incident>,
}

pub fn run(args: &Args, settings: &Settings) -> ExitCode {
    let status = ask::block_on(fetch(args, settings)).flatten();
    let status = status.unwrap_or_else(|error| Status::unknown(&error.to_string()));
    let text = match args.format {
        Format::Text => status.text(),
        Format::Brief => status.brief.clone().unwrap_or_else(|| status.text()),
        Format::Json => serde_json::to_string_pretty(&status).unwrap_or_default() + "\n",
    };
    // The exit code is the answer, also when nobody reads the text.
    let _ = output::print(&text);
    ExitCode::from(status.state as u8)
}

async fn fetch(args: &Args, settings: &Settings) -> anyhow::Result<Status> {
    let daemon = args.daemon.client(settings)?;
    if !daemon.passes("/readyz").await? {
        return Ok(Status::unknown("klogwatch is starting"));
    }
    if !daemon.passes("/healthz").await? {
        return Ok(Status::unknown("klogwatch's reader has died or stuck"));
    }
    let (
        Inspection {
            diagnosis,
            incidents,
        },
        sources,
    ) = tokio::try_join!(
        daemon.json("/api/v1/report"),
        daemon.json("/api/v1/sources")
    )?;
    let mute = daemon.mute().await?;
    let mut status = Status::of(diagnosis, incidents, &sources, args.min_severity);
    status.mute = mute;
    if args.format == Format::Brief && status.state != State::Unknown {
        status.brief = Some(brief::report(&daemon.json("/api/v1/report").await?));
    }
    Ok(status)
}

impl Status {
    fn unknown(reason: &str) -> Self {
        Self {
            headline: format!("unknown: {reason}"),
            ..Self::default()
        }
    }

    fn of(
        diagnosis: Option<Diagnosis>,
        mut incidents: Vec<Incident>,
        sources: &Sources,
        min_severity: IncidentSeverity,
    ) -> Self {
        incidents.retain(|incident| incident.ended_at.is_none());
        let diagnosed = diagnosis.as_ref().and_then(|it| it.incident);
        incidents.sort_by_key(|it| Reverse((Some(it.id) == diagnosed, it.current_severity)));
        let mut counted: Vec<_> = incidents.iter().collect();
        counted.retain(|incident| incident.current_severity >= min_severity);
        let pressing = diagnosis.filter(|it| {
            it.status == model::Status::Ongoing && it.confidence > Confidence::Possible
        });

        let (state, headline) = match (&counted[..], pressing) {
            ([first, others @ ..], _) => {
                let more = match others.len() {
                    0 => String::new(),
                    more => format!(" (and {more} more)"),
                };
                (
                    State::Incident,
                    format!("{}: {}{more}", first.current_severity, first.title),
                )
            }
            _ if sources.is_blind() => (State::Unknown, "unknown: no log can be read".to_owned()),
            (_, Some(diagnosis)) => (
                State::Quiet,
                format!("below {min_severity}: {}", diagnosis.title),
            ),
            _ => (
                State::Quiet,
                format!(
                    "quiet: following {}",
                    words::count(sources.readable(), "log")
                ),
            ),
        };
        Self {
            state,
            headline,
            mute: Mute::default(),
            incidents,
            problems: problems(sources),
            brief: None,
        }
    }

    fn text(&self) -> String {
        let mut paragraphs =
            Vec::from_iter(self.mute.muted.then(|| vec![ask::describe_mute(self.mute)]));
        paragraphs.extend(self.incidents.iter().map(describe));
        paragraphs.extend((!self.problems.is_empty()).then(|| self.problems.clone()));
        let lines = paragraphs
            .iter()
            .flat_map(|lines| [""].into_iter().chain(lines.iter().map(|line| &**line)));
        let details: String = lines.map(|line| format!("{}\n", printable(line))).collect();

        let (whole, muted) = (
            printable(&self.headline),
            if self.mute.muted { " (muted)" } else { "" },
        );
        let room = HEADLINE_BYTES - muted.len();
        if whole.len() > room {
            let kept = &whole[..whole.floor_char_boundary(room - "...".len())];
            return format!("{kept}...{muted}\n{whole}\n{details}");
        }
        // Or the bytes that node-problem-detector keeps would run on into the details, and quote a log.
        let padding = if details.is_empty() {
            0
        } else {
            room - whole.len()
        };
        format!("{whole}{muted}{:padding$}\n{details}", "")
    }
}

fn describe(incident: &Incident) -> Vec<String> {
    let opening = format!("{}: {}", incident.current_severity, incident.summary);
    let text = IncidentText::of(incident, true)
        .lines()
        .into_iter()
        .map(|line| format!("  {line}"));
    [opening].into_iter().chain(text).collect()
}

fn problems(sources: &Sources) -> Vec<String> {
    let unmatched = if sources.followed.is_empty() {
        &sources.globs
    } else {
        &sources.unmatched
    };
    let unmatched = unmatched
        .iter()
        .map(|glob| format!("no file matches {glob}"));
    unmatched
        .chain(
            sources
                .followed
                .iter()
                .filter_map(|source| source.error.clone()),
        )
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use klogwatch_report::samples::{ended, incident, source};

    fn following(error: Option<&str>) -> Sources {
        Sources {
            followed: vec![source("/var/log/etcd.log", error)],
            ..Sources::default()
        }
    }

    fn state(incidents: &[Incident], sources: &Sources) -> State {
        Status::of(None, incidents.to_vec(), sources, IncidentSeverity::Warning).state
    }

    #[test]
    fn only_an_open_incident_that_is_severe_enough_counts() {
        let harmless = [
            ended(incident(1, "disk-full", IncidentSeverity::Critical)),
            incident(2, "panic", IncidentSeverity::Info),
        ];
        assert_eq!(state(&harmless, &following(None)), State::Quiet);
        assert_eq!(
            state(
                &[incident(1, "disk-full", IncidentSeverity::Warning)],
                &following(None)
            ),
            State::Incident
        );
    }

    #[test]
    fn the_diagnosis_leads_even_when_it_is_not_severe_enough_to_count() {
        let headline = |level| {
            let incidents = vec![incident(1, "panic", level), incident(2, "disk-full", level)];
            let diagnosis = Diagnosis {
                title: incidents[1].title.clone(),
                incident: Some(incidents[1].id),
                ..Diagnosis::default()
            };
            Status::of(
                Some(diagnosis),
                incidents,
                &following(None),
                IncidentSeverity::Warning,
            )
            .headline
        };
        assert_eq!(
            headline(IncidentSeverity::Warning),
            "warning: Title of disk-full (and 1 more)"
        );
        assert_eq!(
            headline(IncidentSeverity::Info),
            "below warning: Title of disk-full"
        );
    }

    #[test]
    fn blind_is_unknown_and_says_why() {
        assert_eq!(state(&[], &Sources::default()), State::Unknown);
        let status = Status::of(
            None,
            vec![],
            &following(Some("permission denied")),
            IncidentSeverity::Warning,
        );
        assert_eq!(
            status.text(),
            format!(
                "{:80}\n\npermission denied\n",
                "unknown: no log can be read"
            )
        );
    }

    #[test]
    fn the_first_80_bytes_of_all_output_are_the_headline_and_the_mute() {
        let status = Status::of(
            None,
            vec![incident(1, "panic", IncidentSeverity::Warning)],
            &following(None),
            IncidentSeverity::Warning,
        );
        let text = Status {
            mute: Mute {
                muted: true,
                muted_until: None,
            },
            ..status
        }
        .text();
        assert_eq!(
            text[..HEADLINE_BYTES].trim_end(),
            "warning: Title of panic (muted)"
        );
        assert!(text.contains("Decisive line: dying"), "{text}");
    }

    #[test]
    fn the_first_line_is_the_worst_incident_and_is_short() {
        let worst = Incident {
            title: "é".repeat(100).into(),
            summary: "\x1b[2J".into(),
            ..incident(2, "disk-full", IncidentSeverity::Critical)
        };
        let text = Status::of(
            None,
            vec![incident(1, "panic", IncidentSeverity::Warning), worst],
            &following(None),
            IncidentSeverity::Info,
        )
        .text();
        let first = text.lines().next().unwrap();
        assert!(
            first.starts_with("critical: é") && first.len() <= HEADLINE_BYTES,
            "{first}"
        );
        assert!(!text.contains('\x1b'));
    }
}
