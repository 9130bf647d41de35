//! `klogwatch mute`.

use std::process::ExitCode;

use anyhow::bail;

use super::ask::{self, Address};
use super::output;
use crate::settings::Settings;
use klogwatch_alerts::parse_mute_length;
use klogwatch_model::Span;

/// Hold back a running daemon's new alerts, as for a planned upgrade
#[derive(Debug, clap::Args)]
#[command(
    after_help = "It mutes this node only, and survives a restart. When it ends, alerts are sent for the incidents that are still open."
)]
pub struct Args {
    /// For how long from now, such as 30m, 2h or 1d
    #[arg(value_parser = parse_mute_length, required_unless_present = "off")]
    duration: Option<Span>,
    /// Lift the mute
    #[arg(long, conflicts_with = "duration")]
    off: bool,
    #[command(flatten)]
    daemon: Address,
}

pub fn run(args: &Args, settings: &Settings) -> anyhow::Result<ExitCode> {
    let mute =
        ask::block_on(async { args.daemon.client(settings)?.mute_for(args.duration).await })??;
    let state = ask::describe_mute(mute);
    if args.off && mute.muted {
        bail!("still {state}, by mute_until or mute_file in the daemon's settings");
    }
    output::print(&format!("{state}\n"))?;
    Ok(ExitCode::SUCCESS)
}
