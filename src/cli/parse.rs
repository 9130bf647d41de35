//! `klogwatch parse`.

use std::io::{self, BufWriter, Write};
use std::ops::ControlFlow;
use std::process::ExitCode;
use std::sync::Arc;

use klogwatch_parsers::{GoError, Operation, Text};
use serde::Serialize;
use serde_json::{Map, Value};

use super::input;
use super::output::complain;
use crate::settings::Settings;
use klogwatch_model::{Hash, Severity, Time};
use klogwatch_rules::catalogue::Catalogue;
use klogwatch_rules::recognize::{Batch, Line, Recognizer, readable_text, redact, redact_field};
use klogwatch_source::bundle::{Listing, list_as_written};

/// Print one JSON event a line, for jq
#[derive(Debug, clap::Args)]
#[command(
    after_help = "Example:\n  klogwatch parse /var/log/kube-apiserver.log | jq -r 'select(.cause) | .cause' | sort | uniq -c"
)]
pub struct Args {
    #[command(flatten)]
    input: input::Args,
    /// Also give the operation, object and reason of each error, which is slower
    #[arg(long)]
    errors: bool,
}

#[derive(Serialize)]
struct Event<'a> {
    time: Option<Time>,
    severity: Severity,
    source: Option<String>,
    message: String,
    fields: Map<String, Value>,
    component: &'a str,
    format: &'static str,
    pattern: Hash,
    cause: Option<&'a str>,
    node: Option<&'a str>,
    file: &'a str,
    line: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<ErrorParts>,
}

#[derive(Serialize)]
struct ErrorParts {
    operation: Option<Operation>,
    object: Option<String>,
    reason: String,
}

impl ErrorParts {
    /// None for a line that gives no reason.
    fn of(line: Line<'_>) -> Option<Self> {
        let text = readable_text(&redact(line.body().text));
        // An escape can have hidden a secret.
        let text = redact(text.as_bytes());
        let error = GoError::parse(&text);
        Some(Self {
            operation: error.operation,
            object: error.object.map(str::to_owned),
            reason: error.reason?.to_string(),
        })
    }
}

pub fn run(args: &Args, settings: &Settings) -> anyhow::Result<ExitCode> {
    let replay = args.input.replay(settings.catalogue()?);

    let Listing {
        inputs,
        mut errors,
        warnings,
        ..
    } = list_as_written(&args.input.paths, &replay.progress);
    warnings.iter().for_each(|warning| complain(warning));
    let mut recognizer = Recognizer::new(Arc::clone(&replay.catalogue));
    let mut batch = Batch::with_whole_text();
    let mut out = BufWriter::new(io::stdout().lock());
    let mut write = |batch: &mut Batch| {
        recognizer.recognize(batch);
        for line in batch.each() {
            let mut event = Event::of(line, &replay.catalogue);
            if args.errors {
                event.error = ErrorParts::of(line);
            }
            serde_json::to_writer(&mut out, &event)?;
            out.write_all(b"\n")?;
        }
        out.flush()
    };
    let (reader, mut written) = (replay.reader(&inputs), Ok(()));
    for input in &inputs {
        errors.extend(reader.read(input, &mut batch, |batch| {
            written = write(batch);
            if written.is_ok() {
                ControlFlow::Continue(())
            } else {
                ControlFlow::Break(())
            }
        }));
        std::mem::replace(&mut written, Ok(()))?;
    }
    Ok(input::report_errors(&errors))
}

impl<'a> Event<'a> {
    fn of(line: Line<'a>, catalogue: &'a Catalogue) -> Self {
        let (record, body) = (line.record, line.body());
        Self {
            time: record.time,
            severity: record.severity,
            source: line.source(),
            message: redacted(body.message_parts().message).trim_end().to_owned(),
            fields: body
                .fields()
                .map(|(key, text)| (redact(key), field(key, text)))
                .collect(),
            component: &line.component().name,
            format: body.format.as_str(),
            pattern: record.pattern,
            cause: record
                .verdict
                .cause
                .map(|index| &*catalogue.cause(index).id),
            node: line.origin().process.node.as_deref(),
            file: &line.origin().file,
            line: record.line,
            error: None,
        }
    }
}

fn field(key: &[u8], text: Text<'_>) -> Value {
    let value = redact_field(key, text.decode(&mut Vec::new()));
    text.is_json()
        .then(|| serde_json::from_str(&value).ok())
        .flatten()
        .unwrap_or(Value::String(value))
}

fn redacted(text: Text<'_>) -> String {
    redact(text.decode(&mut Vec::new()))
}
