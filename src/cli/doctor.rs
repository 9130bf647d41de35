//! `klogwatch doctor`.

mod logs;
mod save;

use std::ops::ControlFlow;
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;
use std::time::SystemTime;

use anyhow::{anyhow, bail};
use jiff::tz::TimeZone;

pub use self::logs::Logs;
use self::save::DoctorResult;
use super::scan::{self, Format};
use crate::settings::Settings;
use klogwatch_engine::{Engine, EngineState, History};
use klogwatch_model::Time;
use klogwatch_node::{Options, check_upgrade, examine_root};
use klogwatch_pipeline::add_context;
use klogwatch_pipeline::replay::Replay;
use klogwatch_releases::Release;
use klogwatch_report as report;
use klogwatch_report::{Reporter, Scope};
use klogwatch_source::cannot_read;

/// The entries on each side of a piece of evidence that the HTML report opens to.
const HTML_CONTEXT: u16 = 3;

/// Say what is wrong on this node, from its logs, files and processes
#[derive(Debug, Default, clap::Args)]
#[command(
    after_help = "Run it as root. It needs no API server and no daemon, and changes nothing.

Exits 0 when it has looked, 1 when it found nothing to look at, and 2 on misuse."
)]
pub struct Args {
    /// Where the node's files are: a mounted disk, or an unpacked copy [default: /]
    #[arg(long, value_name = "DIR", env = "KLOGWATCH_ROOT")]
    root: Option<PathBuf>,
    #[arg(long, value_enum, default_value_t = Format::Text)]
    format: Format,
    /// Judge the certificates at this time, such as 2027-03-07T09:15:00Z [default: the node's own]
    #[arg(long, value_name = "TIME")]
    at: Option<Time>,
    /// Also name the settings that this release would refuse, such as 1.35 or etcd-3.6
    #[arg(long, value_name = "RELEASE")]
    upgrade_to: Option<Release>,
    /// Show this many entries before and after each piece of evidence [default: 0, or 3 in HTML]
    #[arg(short = 'C', long, value_name = "N", value_parser = clap::value_parser!(u16).range(..=1000))]
    context: Option<u16>,
    /// Also write what was read and found, redacted, to a new archive that `scan` opens anywhere
    #[arg(long, value_name = "FILE.tar.gz")]
    save: Option<PathBuf>,
}

pub fn run(args: &Args, settings: Settings) -> anyhow::Result<ExitCode> {
    let look = look(args, settings)?;
    // Neither a full disk nor a closed pipe keeps the other from its result.
    let printed = scan::print(&look.report, args.format);
    if let Some(path) = &args.save {
        look.save(path)?;
    }
    printed.map(|()| ExitCode::SUCCESS)
}

pub fn look(args: &Args, mut settings: Settings) -> anyhow::Result<DoctorResult> {
    if let Some(root) = args.root.clone().filter(|root| *root != settings.root) {
        // Where the settings say that the logs are holds only for their own root.
        settings = Settings {
            root,
            log_root: None,
            logs: Vec::new(),
            journal_directory: None,
            ..settings
        };
    }
    settings
        .root
        .read_dir()
        .map_err(|error| anyhow!(cannot_read(&settings.root, &error)))?;

    let now = Time::from(SystemTime::now());
    let options = Options {
        now,
        at: args.at,
        probes: settings.probes,
    };
    let node = examine_root(&settings.root, options);
    let mut inspection = node.inspection;
    // These break nothing yet, so they are listed each with its fix, and are no part of the diagnosis.
    let mut refused = Vec::new();
    if let Some(release) = args.upgrade_to {
        let Some(mut upgrade) = check_upgrade(&settings.root, release) else {
            bail!(
                "found no settings under {} to check against {release}: run it as root, on a node that the upgrade is for",
                settings.root.display()
            );
        };
        refused.append(&mut upgrade.facts);
        inspection.extend(upgrade);
    }
    let logs = Logs::find(&settings, &mut inspection);
    if inspection.checked.is_empty() && inspection.unchecked.is_empty() {
        bail!(
            "found no Kubernetes logs, manifests or certificates under {}: run it on a node, or see `klogwatch scan`",
            settings.root.display()
        );
    }

    let zone = if node.is_live {
        TimeZone::system()
    } else {
        TimeZone::UTC
    };
    let replay = Replay {
        zone,
        now,
        ..Replay::new(settings.catalogue()?)
    };
    let mut engine = Engine::new(
        EngineState::default(),
        Arc::clone(&replay.catalogue),
        settings.storms.clone(),
        History::EVERYTHING,
    );
    engine.set_facts(inspection.facts.clone());
    let errors = replay
        .run(&logs.inputs, &mut engine, |_, _| ControlFlow::Continue(()))
        .errors;
    errors.iter().for_each(|error| super::complain(error));
    if let Some(time) = node.time {
        engine.set_checks(inspection.checks.clone(), time);
        engine.watch(time);
    }
    engine.finish();

    let mut report = report::report(&Reporter::new(&engine, Scope::Now, None));
    let usual_context = if args.format == Format::Html {
        HTML_CONTEXT
    } else {
        0
    };
    let context = args.context.unwrap_or(usual_context);
    if context > 0 {
        add_context(&mut report, context.into(), &replay, &logs.inputs);
    }
    logs.unnumber(&mut report);
    report
        .skipped
        .extend(inspection.unchecked.iter().cloned().map(Into::into));
    report.facts.extend(refused);
    report.add_image_tags(None, &inspection.shared.versions);
    report.checked.clone_from(&inspection.checked);
    Ok(DoctorResult {
        settings,
        inspection,
        time: node.time,
        logs,
        replay,
        report,
    })
}
