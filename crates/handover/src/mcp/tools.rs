//! The four tools: what a model is told of each, and what each does.

use std::path::Path;
use std::time::{Duration, Instant};

use klogwatch_mcp::{JsonObject, Tool};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::{Allowed, Answer, Host, cause, lines};
use klogwatch_source::replay::Input;

/// Clients commonly give up after a minute.
const PATIENCE: Duration = Duration::from_secs(20);

pub fn all() -> Vec<Tool> {
    let text = |description: &str| json!({ "type": "string", "description": description });
    let number = |least: u8, description: &str| json!({ "type": "integer", "minimum": least, "description": description });
    let any_path = text(
        "The absolute path of a log, a folder or a support bundle. Leave it out for this node.",
    );
    vec![
        tool(
            "diagnose",
            "Start here when a Kubernetes node or control plane is unwell, even if the API server is \
             down. Gives the likely cause and how sure that is, the decisive lines with file and line \
             number, what changed, each failed process's last words, and errors that nothing explains.",
            json!({ "path": any_path }),
            &[],
        ),
        tool(
            "search_logs",
            "Finds the lines that match a regular expression, in compressed logs and archives too. Use \
             it after diagnose: to test a theory, to follow a name or an address, or to see when an \
             error began. Gives each line's file and number, and how many match in all.",
            json!({
                "path": any_path,
                "regex": text("In RE2 syntax, with no look-around. Begin with (?i) to ignore case."),
                "skip": number(0, "How many matches to pass over, to get the next ones."),
            }),
            &["regex"],
        ),
        tool(
            "read_lines",
            "Shows one line of a log at length, and the lines around it. Use it on a file and line \
             from diagnose or search_logs, to see what led up to an error or the rest of a stack trace.",
            json!({
                "path": text("One log, by the whole path that diagnose or search_logs gives."),
                "line": number(1, "The line's number."),
            }),
            &["path", "line"],
        ),
        tool(
            "explain_cause",
            "Says what a cause means, what to check and how to fix it. Use it on an id from diagnose \
             before you advise the user. It reads no log, so it cannot tell whether the cause applies.",
            json!({ "id": text("Such as etcd-no-space. For an unknown id, similar ones are named.") }),
            &["id"],
        ),
    ]
}

fn tool(
    name: &'static str,
    description: &'static str,
    properties: Value,
    required: &[&str],
) -> Tool {
    let input_schema = JsonObject::from_iter([
        ("type".to_owned(), "object".into()),
        ("properties".to_owned(), properties),
        ("required".to_owned(), required.into()),
    ]);
    Tool {
        name,
        description,
        input_schema,
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Diagnose {
    path: Option<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Search {
    path: Option<String>,
    regex: String,
    skip: Option<usize>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Read {
    path: String,
    line: u64,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Explain {
    id: String,
}

fn parse<T: DeserializeOwned>(arguments: JsonObject) -> Result<T, String> {
    serde_json::from_value(arguments.into()).map_err(|error| format!("wrong arguments: {error}"))
}

pub struct Tools {
    host: Box<dyn Host>,
    allowed: Allowed,
    /// As of the last search, so that its line numbers in the journal still hold.
    node_logs: Vec<Input>,
}

impl Tools {
    pub fn new(host: Box<dyn Host>, allowed: Allowed) -> Self {
        Self {
            host,
            allowed,
            node_logs: Vec::new(),
        }
    }

    /// None if there is no such tool.
    pub fn call(&mut self, name: &str, arguments: JsonObject) -> Option<Answer> {
        Some(match name {
            "diagnose" => parse(arguments).and_then(|it| self.diagnose(it)),
            "search_logs" => parse(arguments).and_then(|it| self.search(it)),
            "read_lines" => parse(arguments).and_then(|it| self.read(it)),
            "explain_cause" => parse(arguments)
                .and_then(|it: Explain| cause::explain(&it.id, self.host.catalogue())),
            _ => return None,
        })
    }

    fn diagnose(&self, call: Diagnose) -> Answer {
        match call.path {
            Some(path) => self.host.diagnose(self.allowed.list(&path)?),
            None => self.host.diagnose_node(),
        }
    }

    fn search(&mut self, call: Search) -> Answer {
        let regex = lines::regex(&call.regex)?;
        self.node_logs = self.host.node_logs();
        let (logs, errors) = match &call.path {
            Some(path) => self.logs_at(path)?,
            None if self.node_logs.is_empty() => {
                return Err("found no Kubernetes log on this machine: give a path".to_owned());
            }
            None => (self.node_logs.clone(), Vec::new()),
        };
        let (skip, deadline) = (call.skip.unwrap_or(0), Instant::now() + PATIENCE);
        Ok(lines::search(&logs, errors, &regex, skip, deadline))
    }

    fn read(&mut self, call: Read) -> Answer {
        if !self.node_logs.iter().any(|it| *it.log.file == call.path) {
            self.node_logs = self.host.node_logs();
        }
        let (logs, _) = self.logs_at(&call.path)?;
        if logs.iter().any(|it| it.log.file != logs[0].log.file) {
            return Err(format!(
                "{} holds {} logs: name one, such as {}",
                call.path,
                logs.len(),
                logs[0].log.file
            ));
        }
        lines::around(&logs, call.line, Instant::now() + PATIENCE)
    }

    /// At least one log, and what could not be read.
    fn logs_at(&self, path: &str) -> Result<(Vec<Input>, Vec<String>), String> {
        let is_below = |input: &&Input| Path::new(&*input.log.file).starts_with(path);
        let of_node: Vec<_> = self.node_logs.iter().filter(is_below).cloned().collect();
        let is_one_log = of_node.iter().any(|it| *it.log.file == *path);
        if is_one_log {
            return Ok((of_node, Vec::new()));
        }
        match self.allowed.list(path) {
            Ok(listing) => Ok((listing.inputs, listing.errors)),
            Err(refusal) if of_node.is_empty() => Err(refusal),
            Err(_) => Ok((of_node, Vec::new())),
        }
    }
}
