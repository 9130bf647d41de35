//! `klogwatch check`.

use std::path::Path;
use std::process::ExitCode;

use super::run::Overrides;
use super::{ask, output};
use crate::daemon::Configuration;
use klogwatch_alerts::send_test_alerts;
use klogwatch_model::IncidentSeverity;
use klogwatch_report::printable;
use klogwatch_report::words::count;
use klogwatch_rules::recognize::failing_examples;
use klogwatch_source::tail::open_log;
use klogwatch_source::{cannot_read, component_of_path, journal};

/// Test the settings, every cause's examples, and whether the logs can be read
#[derive(Debug, clap::Args)]
#[command(
    after_help = "It takes the flags of `run`, and sends nothing without --send-test. Exits 0 if every check passes, 1 if not, and 2 for a wrong setting."
)]
pub struct Args {
    #[command(flatten)]
    overrides: Overrides,
    /// Send each receiver a test alert and its end. It is a warning, unless you ask for a page
    #[arg(long, value_name = "SEVERITY", num_args = 0..=1, require_equals = true, default_missing_value = "warning")]
    send_test: Option<IncidentSeverity>,
}

pub fn run(args: &Args, config: Option<&Path>) -> anyhow::Result<ExitCode> {
    let Configuration {
        settings,
        catalogue,
        receivers,
        ..
    } = args.overrides.configure(config)?;
    let file = settings
        .path
        .as_ref()
        .map_or("no file, so the defaults".to_owned(), |path| {
            path.display().to_string()
        });
    let names: Vec<_> = receivers.names().collect();
    let names = if names.is_empty() {
        "none".to_owned()
    } else {
        names.join(", ")
    };
    let mut results = vec![
        Ok(format!("settings: {file}")),
        Ok(format!("receivers: {names}")),
    ];

    let metrics = settings.metric.names();
    results.extend((!metrics.is_empty()).then(|| Ok(format!("metrics: {}", metrics.join(", ")))));

    let failures = failing_examples(&catalogue);
    if failures.is_empty() {
        let (causes, examples) = (
            catalogue.causes().len() as u64,
            catalogue.example_count() as u64,
        );
        results.push(Ok(format!(
            "{} and {}",
            count(causes, "cause"),
            count(examples, "example")
        )));
    }
    results.extend(failures.into_iter().map(Err));

    let journals = settings.journals();
    let found = settings.selection().find();
    if found.files.is_empty() && found.unmatched.is_empty() && journals.is_empty() {
        results.push(Err(format!(
            "no control-plane log under {}: name the logs, or use --journal",
            settings.log_root().display()
        )));
    }
    results.extend(
        found
            .unmatched
            .iter()
            .map(|glob| Err(format!("no file matches {glob}"))),
    );
    results.extend(found.problems.into_iter().map(|(_, problem)| Err(problem)));
    results.extend(found.files.iter().map(|path| match open_log(path) {
        Ok(_) => Ok(format!("{} ({})", path.display(), component_of_path(path))),
        Err(error) => Err(cannot_read(path, &error)),
    }));
    results.extend(journals.iter().map(journal::probe));

    if let Some(severity) = args.send_test {
        let outcomes = ask::block_on(send_test_alerts(receivers, severity))?;
        if outcomes.is_empty() {
            results.push(Err(
                "there is no receiver to test: name it as you do for `run`".to_owned(),
            ));
        }
        results.extend(outcomes);
    }

    for result in &results {
        let (verdict, text) = result
            .as_ref()
            .map_or_else(|text| ("FAIL", text), |text| ("ok", text));
        output::print(&format!("{verdict:5}{}\n", printable(text)))?;
    }
    Ok(if results.iter().all(Result::is_ok) {
        ExitCode::SUCCESS
    } else {
        ExitCode::FAILURE
    })
}
