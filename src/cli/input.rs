//! The arguments that `scan` and `parse` share.

use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;

use jiff::tz::TimeZone;

use super::output::complain;
use klogwatch_pipeline::replay::Replay;
use klogwatch_rules::catalogue::Catalogue;
use klogwatch_source::bundle;
use klogwatch_source::bundle::Listing;

#[derive(Debug, clap::Args)]
#[group(skip)]
pub struct Args {
    /// The year in which the log begins [default: from its banner, else from when it was last written]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(i16).range(1970..9999))]
    year: Option<i16>,
    /// The zone of times that name none, such as Europe/Berlin or +02:00
    #[arg(long, value_name = "TZ", default_value = "UTC", value_parser = zone, allow_hyphen_values = true)]
    pub timezone: TimeZone,
    /// The program that wrote the log [default: from its wrapper, else from its path]
    #[arg(long, value_name = "NAME")]
    component: Option<String>,
    /// Logs, folders, archives, support bundles, exports, or - for standard input
    #[arg(value_name = "PATH", required = true)]
    pub paths: Vec<PathBuf>,
}

impl Args {
    pub fn replay(&self, catalogue: Arc<Catalogue>) -> Replay {
        super::allow_many_files();
        let (zone, component) = (self.timezone.clone(), self.component.clone());
        Replay {
            zone,
            year: self.year,
            component,
            ..Replay::new(catalogue)
        }
    }
}

/// Finds the logs in these paths, and names the damaged ones on standard error.
pub fn list(paths: &[PathBuf], replay: &Replay) -> Listing {
    let listing = bundle::list(paths, &replay.progress);
    listing
        .warnings
        .iter()
        .for_each(|warning| complain(warning));
    listing
}

fn zone(name: &str) -> Result<TimeZone, String> {
    let parsed = jiff::fmt::temporal::DateTimeParser::new()
        .parse_time_zone(name)
        .ok();
    let utc = name.eq_ignore_ascii_case("UTC").then_some(TimeZone::UTC);
    utc.or(parsed).ok_or_else(|| {
        "expected UTC, an offset such as +02:00, or a name from the system's zone database"
            .to_owned()
    })
}

/// Names each input that could not be read, and gives the exit code for that.
pub fn report_errors(errors: &[String]) -> ExitCode {
    errors.iter().for_each(|error| complain(error));
    if errors.is_empty() {
        ExitCode::SUCCESS
    } else {
        ExitCode::FAILURE
    }
}
