//! `klogwatch mcp`.

use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;

use anyhow::Context;

use super::doctor::{self, Logs};
use super::{Misuse, scan};
use crate::settings::Settings;
use klogwatch_handover::mcp::{self, Allowed, Answer, Host};
use klogwatch_rules::catalogue::Catalogue;
use klogwatch_source::bundle::Listing;
use klogwatch_source::replay::Input;
use klogwatch_views::brief;

/// Let an assistant diagnose and read logs: a read-only MCP server on standard input and output
#[derive(Debug, clap::Args)]
#[command(after_help = "Give your assistant this as the server's command:
  ssh cp1 sudo klogwatch mcp

It reads this node's logs and the allowed folders. Each answer is redacted, and at most 8,000 bytes.")]
pub struct Args {
    /// Also read the logs and bundles in this folder
    #[arg(long, value_name = "DIR")]
    allow: Vec<PathBuf>,
}

pub fn run(args: &Args, settings: Settings) -> anyhow::Result<ExitCode> {
    let allowed = Allowed::new(&args.allow).map_err(Misuse)?;
    super::allow_many_files();
    let node = ThisNode {
        catalogue: settings.catalogue()?,
        settings,
        logs: Logs::default(),
    };
    mcp::serve(Box::new(node), allowed).context("the MCP session failed")?;
    Ok(ExitCode::SUCCESS)
}

struct ThisNode {
    settings: Settings,
    catalogue: Arc<Catalogue>,
    /// It holds the journal's records open.
    logs: Logs,
}

fn in_words(error: anyhow::Error) -> String {
    format!("{error:#}")
}

impl Host for ThisNode {
    fn diagnose_node(&self) -> Answer {
        let look = doctor::look(&doctor::Args::default(), self.settings.clone());
        Ok(brief::report(&look.map_err(in_words)?.report))
    }

    fn diagnose(&self, listing: Listing) -> Answer {
        let report = scan::report(listing, &self.settings);
        Ok(brief::report(&report.map_err(in_words)?))
    }

    fn node_logs(&mut self) -> Vec<Input> {
        self.logs = Logs::whole(&self.settings);
        self.logs.inputs.clone()
    }

    fn catalogue(&self) -> &Catalogue {
        &self.catalogue
    }
}
