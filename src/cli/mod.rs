//! The commands.

mod ask;
mod causes;
mod check;
mod demo;
mod dismiss;
mod doctor;
mod generate;
mod input;
mod link;
mod mcp;
mod mute;
mod output;
mod parse;
mod progress;
mod receiver_flags;
mod run;
mod scan;
mod settings_page;
mod status;
mod updates;

use std::path::PathBuf;
use std::process::ExitCode;

use clap::{Parser, Subcommand};

use self::output::complain;
use crate::settings::{Settings, SettingsError};

/// clap exits with this too.
const MISUSE: u8 = 2;

/// Follows Kubernetes control-plane logs and raises one alert with the decisive line and the fix
#[derive(Debug, Parser)]
#[command(name = "klogwatch", version, max_term_width = 110)]
#[command(after_help = "Examples:
  klogwatch demo                                 Watch it diagnose a recorded outage
  klogwatch doctor                               What is wrong on this node, now?
  klogwatch scan cp1.tar.gz                      What went wrong in these logs?
  klogwatch run --alertmanager http://am:9093    Follow the control plane, and alert")]
struct Cli {
    /// The settings file [default: /etc/klogwatch/klogwatch.toml, if it exists]
    #[arg(long, global = true, value_name = "FILE", env = "KLOGWATCH_CONFIG")]
    config: Option<PathBuf>,
    #[command(subcommand)]
    command: Command,
}

#[derive(Debug, Subcommand)]
enum Command {
    Run(run::Args),
    Doctor(doctor::Args),
    Scan(scan::Args),
    Parse(parse::Args),
    /// Ask a running daemon. Exits 0 when quiet, 1 for an incident, 2 when it cannot tell
    Status(status::Args),
    Link(link::Args),
    Mute(mute::Args),
    Dismiss(dismiss::Args),
    Mcp(mcp::Args),
    Causes(causes::Args),
    Check(check::Args),
    Demo(demo::Args),
    Generate(generate::Args),
}

/// Runs the command line, and returns the exit code.
pub fn main() -> ExitCode {
    let Cli { config, command } = Cli::parse();
    let settings = || Settings::load(config.as_deref());
    let outcome = || match command {
        Command::Run(args) => run::run(args, config.clone()),
        Command::Doctor(args) => doctor::run(&args, settings()?),
        Command::Scan(args) => scan::run(&args, &settings()?),
        Command::Parse(args) => parse::run(&args, &settings()?),
        Command::Status(args) => Ok(status::run(&args, &settings()?)),
        Command::Link(args) => link::run(&args, &settings()?),
        Command::Mute(args) => mute::run(&args, &settings()?),
        Command::Dismiss(args) => dismiss::run(&args, &settings()?),
        Command::Mcp(args) => mcp::run(&args, settings()?),
        Command::Causes(args) => causes::run(&args, &settings()?),
        Command::Check(args) => check::run(&args, config.as_deref()),
        Command::Demo(args) => demo::run(&args),
        Command::Generate(args) => generate::run(&args),
    };
    outcome().unwrap_or_else(|error: anyhow::Error| {
        if output::is_closed_pipe(&error) {
            return ExitCode::SUCCESS;
        }
        complain(&format!("{error:#}"));
        if error.is::<SettingsError>() || error.is::<Misuse>() {
            ExitCode::from(MISUSE)
        } else {
            ExitCode::FAILURE
        }
    })
}

#[derive(Debug, thiserror::Error)]
#[error("{0}")]
struct Misuse(String);

/// A thousand logs need more descriptors than the usual soft limit allows.
fn allow_many_files() {
    use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
    let limit = getrlimit(Resource::Nofile);
    // If this fails, idle logs are closed sooner.
    let _ = setrlimit(
        Resource::Nofile,
        Rlimit {
            current: limit.maximum,
            ..limit
        },
    );
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_arguments_are_consistent() {
        <super::Cli as clap::CommandFactory>::command().debug_assert();
    }
}
