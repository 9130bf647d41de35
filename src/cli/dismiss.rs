//! `klogwatch dismiss`.

use std::process::ExitCode;

use anyhow::bail;

use super::ask::{self, Address};
use super::output;
use crate::settings::Settings;
use klogwatch_model::Hash;

/// End an incident of a process that is gone for good, and resolve its alert
#[derive(Debug, clap::Args)]
#[command(
    after_help = "An outage stays open until its process recovers, or you dismiss it. If the process fails again, that is a new incident."
)]
pub struct Args {
    /// The incident's id, from its alert or from `klogwatch status`
    #[arg(value_parser = parse_id)]
    id: Hash,
    #[command(flatten)]
    daemon: Address,
}

pub fn run(args: &Args, settings: &Settings) -> anyhow::Result<ExitCode> {
    let id = args.id;
    let was_open = ask::block_on(async { args.daemon.client(settings)?.dismiss(id).await })??;
    if !was_open {
        bail!("this node has no open incident {id} that can be dismissed: see `klogwatch status`");
    }
    output::print(&format!("dismissed {id}\n"))?;
    Ok(ExitCode::SUCCESS)
}

fn parse_id(text: &str) -> Result<Hash, &'static str> {
    text.parse()
        .map_err(|_| "an id is 16 hexadecimal digits, as `klogwatch status` prints it")
}
