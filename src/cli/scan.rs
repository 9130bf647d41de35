//! `klogwatch scan`.

mod baseline;
mod facts;
mod saved;

use std::env;
use std::ffi::OsString;
use std::io::{self, BufWriter, Write};
use std::ops::{Bound, ControlFlow};
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::{Instant, SystemTime};

use jiff::civil::DateTime;
use jiff::tz::TimeZone;
use tokio::signal::unix::{SignalKind, signal};

use self::baseline::Baseline;
use self::facts::BundledNodes;
use self::saved::SavedNodes;
use super::output::{self, complain};
use super::progress::{SHORT, showing};
use super::updates::IncidentUpdates;
use super::{Misuse, input};
use crate::settings::Settings;
use klogwatch_engine::{Engine, EngineState, History};
use klogwatch_model::{IncidentSeverity, Span, Time};
use klogwatch_pipeline::add_context;
use klogwatch_pipeline::replay::Replay;
use klogwatch_report as report;
use klogwatch_report::words;
use klogwatch_report::{Report, Reporter, Scope};
use klogwatch_source::bundle::Listing;
use klogwatch_source::replay::Size;
use klogwatch_views::{brief, markdown, page, text};

const FOUND_INCIDENT: u8 = 3;
const INTERRUPTED: u8 = 130;
const MAX_COMMAND_CHARS: usize = 2_000;
/// The entries on each side of a piece of evidence that the HTML report opens to.
const HTML_CONTEXT: u16 = 3;
/// A pipe whose last line is this recent is live, so its silence is time passing.
const LIVE: Span = Span::minutes(20);

/// Replay logs, merged by time, and print the diagnosis
#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:
  klogwatch scan /var/log/pods --since 2h
  klogwatch scan must-gather.tar.xz --node master-0 -C 3
  kubectl logs -f -n kube-system kube-scheduler-cp1 | klogwatch scan --component kube-scheduler -

Exits 0 when it read its input, 1 when it could not, 2 on misuse, and 3 for --fail-on.")]
pub struct Args {
    #[arg(long, value_enum, default_value_t = Format::Text)]
    format: Format,
    /// Leave out what is older: a time such as "2026-03-07 09:15", or an age such as 2h
    #[arg(long, value_name = "TIME")]
    since: Option<String>,
    /// Leave out what is newer
    #[arg(long, value_name = "TIME")]
    until: Option<String>,
    /// Read only this node's lines. Lines that name no node are taken to be its
    #[arg(long, value_name = "NAME")]
    node: Option<String>,
    /// Show this many entries before and after each piece of evidence [default: 0, or 3 in HTML]
    #[arg(short = 'C', long, value_name = "N", value_parser = clap::value_parser!(u16).range(..=1000))]
    context: Option<u16>,
    /// The logs of a good day: each pattern that they lack is marked as new
    #[arg(long, value_name = "PATH")]
    baseline: Vec<PathBuf>,
    /// Exit 3 if an incident reached this severity
    #[arg(long, value_name = "SEVERITY")]
    fail_on: Option<IncidentSeverity>,
    #[command(flatten)]
    input: input::Args,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    #[default]
    Text,
    Json,
    /// For a bug report
    Markdown,
    /// The status page as one file, for a post-mortem
    Html,
    /// At most 8,000 bytes, for a colleague or a language model
    Brief,
}

pub fn run(args: &Args, settings: &Settings) -> anyhow::Result<ExitCode> {
    let mut replay = args.input.replay(settings.catalogue()?);
    let bound = |text: &Option<String>| match text {
        Some(text) => moment(text, &replay.zone, replay.now).map(Bound::Included),
        None => Ok(Bound::Unbounded),
    };
    replay.period = (bound(&args.since)?, bound(&args.until)?);
    replay.node.clone_from(&args.node);
    let baseline = Baseline::read(&args.baseline, &replay)?;
    let mut listing = showing(&replay.progress, "Listing", || {
        input::list(&args.input.paths, &replay)
    });
    let saved = open_saved(&mut listing, &mut replay);
    let mut errors = std::mem::take(&mut listing.errors);
    if listing.inputs.is_empty() && saved.is_empty() {
        return Ok(input::report_errors(&errors));
    }

    let interrupted = catch_interrupt()?;
    let wants_updates = args.format == Format::Text && has_pipe(&listing);
    let mut report = diagnose(
        wants_updates,
        settings,
        &replay,
        &listing,
        &saved,
        &interrupted,
        &mut errors,
    )?;
    let is_interrupted = interrupted.load(Ordering::Relaxed);
    let context = args.context.unwrap_or(if args.format == Format::Html {
        HTML_CONTEXT
    } else {
        0
    });
    if context > 0 && !is_interrupted {
        add_context(&mut report, context.into(), &replay, &listing.inputs);
    }
    baseline.inspect(|baseline| baseline.mark(&mut report));

    let is_readable = !listing.is_binary || report.first_seen.is_some();
    if !is_readable {
        errors.extend(
            listing
                .inputs
                .iter()
                .map(|input| format!("{} is not text", input.log.file)),
        );
    }
    let missing_node = args
        .node
        .as_ref()
        .filter(|_| report.events == 0 && report.lines > 0);
    errors.extend(
        missing_node.map(|node| format!("no line that was asked for is from the node {node:?}")),
    );
    if is_readable && (report.events > 0 || errors.is_empty()) {
        // A reader that left early must not change what a script is told.
        print(&report, args.format).or_else(|error| {
            if output::is_closed_pipe(&error) {
                Ok(())
            } else {
                Err(error)
            }
        })?;
    }
    let is_failure = |level| {
        report
            .incidents
            .iter()
            .any(|incident| incident.severity >= level)
    };
    Ok(if is_interrupted && !has_pipe(&listing) {
        complain("interrupted: the report covers only what was read");
        ExitCode::from(INTERRUPTED)
    } else if errors.is_empty() && args.fail_on.is_some_and(is_failure) {
        ExitCode::from(FOUND_INCIDENT)
    } else {
        input::report_errors(&errors)
    })
}

/// The diagnosis of what is listed, as with no flag. What could not be read is among the skipped.
pub fn report(mut listing: Listing, settings: &Settings) -> anyhow::Result<Report> {
    let mut replay = Replay::new(settings.catalogue()?);
    let saved = open_saved(&mut listing, &mut replay);
    let (mut errors, never) = (std::mem::take(&mut listing.errors), AtomicBool::new(false));
    let mut report = diagnose(
        false,
        settings,
        &replay,
        &listing,
        &saved,
        &never,
        &mut errors,
    )?;
    let unread = errors
        .into_iter()
        .map(|error| ("input".to_owned(), error).into());
    report.skipped.splice(..0, unread);
    Ok(report)
}

fn open_saved(listing: &mut Listing, replay: &mut Replay) -> SavedNodes {
    let saved = SavedNodes::open(listing, replay.node.as_deref());
    if replay.zone == TimeZone::UTC
        && let Some(zone) = saved.zone()
    {
        replay.zone = zone;
    }
    saved
}

fn diagnose(
    wants_updates: bool,
    settings: &Settings,
    replay: &Replay,
    listing: &Listing,
    saved: &SavedNodes,
    interrupted: &AtomicBool,
    errors: &mut Vec<String>,
) -> io::Result<Report> {
    let catalogue = Arc::clone(&replay.catalogue);
    let mut engine = Engine::new(
        EngineState::default(),
        catalogue,
        settings.storms.clone(),
        History::EVERYTHING,
    );
    engine.set_facts(saved.facts());
    let (started, mut updates, mut told) = (Instant::now(), IncidentUpdates::default(), Ok(()));
    let between_batches = |engine: &mut Engine, is_idle| {
        if wants_updates && told.is_ok() && started.elapsed() >= SHORT {
            told = print_updates(engine, is_idle, &mut updates);
        }
        if interrupted.load(Ordering::Relaxed) || told.is_err() {
            ControlFlow::Break(())
        } else {
            ControlFlow::Continue(())
        }
    };
    let outcome = showing(&replay.progress, "Reading", || {
        replay.run(&listing.inputs, &mut engine, between_batches)
    });
    told?;
    errors.extend(outcome.errors);
    if outcome.late > 0 {
        complain(&format!(
            "there are too many logs to read at once: {} were read after the others, so one fault may show as \
             several incidents; for one diagnosis, name fewer folders",
            outcome.late
        ));
    }
    let mut facts = saved.facts();
    let bundled = BundledNodes::of(&listing.settings, replay.node.as_deref());
    facts.extend(bundled.facts(engine.last_seen()));
    facts.extend(bundled.differences(saved));
    engine.set_facts(facts);
    // A question about an earlier time is not about the moment of the saving.
    let scope = match replay.period {
        (_, Bound::Unbounded) => saved.catch_up(&mut engine),
        _ => Scope::Input,
    };
    engine.finish();
    let mut report = report::report(&Reporter::new(&engine, scope, None));
    saved.add_what_was_checked(&mut report);
    bundled.add_versions(&mut report);
    report.skipped.extend(
        listing
            .skipped
            .iter()
            .cloned()
            .map(Into::into)
            .chain(outcome.skipped),
    );
    Ok(report)
}

fn has_pipe(listing: &Listing) -> bool {
    listing.inputs.iter().any(|input| input.size == Size::Pipe)
}

fn moment(text: &str, zone: &TimeZone, now: Time) -> Result<Time, Misuse> {
    let local = || {
        zone.to_timestamp(text.parse::<DateTime>().ok()?)
            .ok()
            .map(Time::from)
    };
    let days = || Some(Span::minutes(24 * 60) * text.strip_suffix('d')?.parse().ok()?);
    let age = || {
        text.parse::<Span>()
            .ok()
            .or_else(days)
            .map(|age| now - age.abs())
    };
    let expected = "expected a time such as \"2026-03-07 09:15\" or an age such as 90m, 2h or 3d";
    text.parse()
        .ok()
        .or_else(local)
        .or_else(age)
        .ok_or_else(|| Misuse(format!("{text:?}: {expected}")))
}

/// The first Ctrl-C sets the flag. A second one ends the process.
fn catch_interrupt() -> io::Result<Arc<AtomicBool>> {
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_io()
        .build()?;
    let mut interrupts = runtime.block_on(async { signal(SignalKind::interrupt()) })?;
    let interrupted = Arc::new(AtomicBool::new(false));
    let flag = Arc::clone(&interrupted);
    thread::Builder::new().spawn(move || {
        while runtime.block_on(interrupts.recv()).is_some() {
            if flag.swap(true, Ordering::Relaxed) {
                std::process::exit(INTERRUPTED.into());
            }
        }
    })?;
    Ok(interrupted)
}

/// A pipe may never end, so its incidents are told as they happen.
fn print_updates(
    engine: &mut Engine,
    is_idle: bool,
    updates: &mut IncidentUpdates,
) -> io::Result<()> {
    let (Some(last_seen), now) = (engine.last_seen(), Time::from(SystemTime::now())) else {
        return Ok(());
    };
    if is_idle && now >= last_seen && now - last_seen < LIVE {
        engine.watch(now);
    }
    engine.announce_at_once(last_seen);
    updates.print(&report::announced(&Reporter::new(
        engine,
        Scope::Input,
        None,
    )))
}

pub fn print(report: &Report, format: Format) -> anyhow::Result<()> {
    let mut out = BufWriter::new(io::stdout().lock());
    match format {
        Format::Text => out.write_all(text::report(report, output::style()).as_bytes())?,
        Format::Markdown => out.write_all(markdown::report(report).as_bytes())?,
        Format::Html => out.write_all(page::standalone(report, &how_made()).as_bytes())?,
        Format::Brief => out.write_all(brief::report(report).as_bytes())?,
        Format::Json => {
            serde_json::to_writer(&mut out, report)?;
            out.write_all(b"\n")?;
        }
    }
    Ok(out.flush()?)
}

/// When and with which command, so that a saved report shows how it was narrowed.
fn how_made() -> String {
    let quoted = |argument: OsString| match argument.to_string_lossy() {
        text if text.contains(' ') => format!("'{text}'"),
        text => text.into_owned(),
    };
    let arguments: Vec<_> = env::args_os().skip(1).map(quoted).collect();
    format!(
        "At {} UTC, with `klogwatch {}`.",
        words::moment(Time::from(SystemTime::now())),
        words::shorten(&arguments.join(" "), MAX_COMMAND_CHARS)
    )
}
