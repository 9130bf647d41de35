//! Reads one record of Loki, CloudWatch, Cloud Logging, Azure Monitor or stern: its line, time and writer.

use jiff::civil::{Date, DateTime};
use jiff::tz::TimeZone;
use serde_json::{Map, Value, json};
use std::ops::ControlFlow;

use klogwatch_model::Time;

/// Takes the number of a record's first line, and the record, unless it is damaged.
pub type OnRecord<'a> = dyn FnMut(u64, Option<Record>) -> ControlFlow<()> + 'a;

// Where each store keeps a thing, in the order in which they are tried. A dot leads into an object.
const TEXT: &str = "line message @message properties.log textPayload jsonPayload.MESSAGE jsonPayload.message \
    Message log_s log Line";
const TIME: &str = "timestamp @timestamp time TimeGenerated tsNs";
const PROGRAM: &str = "labels.container labels.container_name labels.k8s_container_name labels.unit \
    labels.syslog_identifier labels.component labels.app containerName kubernetes.container_name \
    resource.labels.container_name jsonPayload.SYSLOG_IDENTIFIER category Category";
const NODE: &str = "labels.node_name labels.k8s_node_name labels.node labels.nodename labels.host labels.hostname \
    nodeName kubernetes.host resource.labels.node_name labels.compute.googleapis.com/resource_name \
    properties.pod PodName pod_s";
const POD: &str =
    "labels.pod labels.k8s_pod_name podName kubernetes.pod_name resource.labels.pod_name";
const NAMESPACE: &str = "labels.namespace labels.k8s_namespace_name namespace kubernetes.namespace_name \
    resource.labels.namespace_name";

#[derive(Debug, Default)]
pub struct Record {
    pub writer: Writer,
    pub time: Option<Time>,
    /// The time is that of an upload, so the line's own is better.
    pub is_late: bool,
    /// Its time is not in a store's own form, so the line's own is used.
    pub has_unreadable_time: bool,
    /// What such a time still tells, which is the year.
    pub no_later_than: Option<Time>,
    pub text: String,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Writer {
    pub program: Option<String>,
    pub node: Option<String>,
    pub pod: Option<String>,
    /// Whatever else tells it from the others.
    pub stream: String,
}

impl Writer {
    pub fn is_audit(&self) -> bool {
        self.program
            .as_deref()
            .is_some_and(|program| program.split('-').any(|word| word == "audit"))
    }
}

/// Whether an object is a store's record, and not a program's own line of JSON.
pub fn is_exported(value: &Value) -> bool {
    let signs = [
        "line timestamp",
        "message logStreamName",
        "resource.type timestamp",
        "category properties.log",
    ];
    let others = [
        "message podName containerName",
        "Category Message",
        "@message",
    ];
    let has_all = |keys: &&str| keys.split(' ').all(|key| field(value, key).is_some());
    signs.iter().chain(&others).any(has_all) && !value["line"].is_number()
}

/// What parts the columns, if this is the header of an export. A spreadsheet saves with its locale's.
pub fn delimiter_of_header(line: &str) -> Option<u8> {
    let is_text = |column: &str| {
        matches!(
            column.trim_matches('"'),
            "@message" | "message" | "Message" | "log_s" | "Line"
        )
    };
    let parts_it = |&delimiter: &u8| {
        let delimiter = char::from(delimiter);
        line.contains(delimiter) && line.trim().split(delimiter).any(is_text)
    };
    b",;\t"
        .iter()
        .copied()
        .find(parts_it)
        .filter(|_| !line.contains(": "))
}

pub fn of_value(mut value: Value) -> Option<Record> {
    // Grafana's name for them.
    if let Some(fields) = value.get("fields").cloned() {
        value.as_object_mut()?.entry("labels").or_insert(fields);
    }
    let stated = || {
        let keys = TIME.split(' ').chain(["TimeGenerated [UTC]"]);
        keys.filter_map(|key| field(&value, key))
    };
    let time = stated().find_map(time);
    let has_unreadable_time = time.is_none() && stated().next().is_some();
    let no_later_than = stated()
        .filter(|_| has_unreadable_time)
        .find_map(|stated| end_of_local_date(stated.as_str()?));
    // Fluent Bit sends its own record as the message.
    let shipped =
        text(&value, TEXT).filter(|text| text.starts_with('{') && text.contains("\"kubernetes\""));
    if let Some(inner) = shipped
        .and_then(|text| serde_json::from_str::<Value>(text).ok())
        .filter(|it| it["log"].is_string())
    {
        value = inner;
    }
    let owned = |keys| text(&value, keys).map(str::to_owned);
    let stream = text(&value, "logStreamName @logStream").unwrap_or_default();
    let of_eks = eks_stream(stream);
    let program = match text(&value, "resource.labels.component_name") {
        _ if value.get("protoPayload").is_some() => Some("audit".to_owned()),
        Some(short @ ("apiserver" | "scheduler" | "controller-manager")) => {
            Some(format!("kube-{short}"))
        }
        other => other
            .or(of_eks.map(|(program, _)| program))
            .map(str::to_owned)
            .or_else(|| owned(PROGRAM)),
    };
    let pod = owned(POD)
        .map(|pod| text(&value, NAMESPACE).map_or_else(|| pod.clone(), |it| format!("{it}/{pod}")));
    let node = of_eks
        .map(|(_, machine)| machine.to_owned())
        .or_else(|| owned(NODE));
    let writer = Writer {
        program,
        node,
        pod,
        stream: stream.to_owned(),
    };
    let line = owned(TEXT).or_else(|| Some(value.get("jsonPayload")?.to_string()));
    let line = line.or_else(|| writer.is_audit().then(String::new))?;
    let is_late = text(&value, "category Category").is_some();
    Some(Record {
        writer,
        time,
        is_late,
        has_unreadable_time,
        no_later_than,
        text: klog_header(&value, time).unwrap_or_default() + &line,
    })
}

/// `2026-03-07T10:15:02+01:00 {container="etcd"} line`, or `2026-03-07T09:15:02.004000+00:00 stream line`.
pub fn of_line(line: &str) -> Option<Record> {
    let (time, rest) = line
        .split_once(' ')
        .filter(|(time, _)| time.parse::<Time>().is_ok())?;
    let Some(labels) = rest.strip_prefix('{') else {
        let (stream, message) = rest
            .split_once(' ')
            .filter(|(stream, _)| eks_stream(stream).is_some())?;
        return of_value(json!({"timestamp": time, "logStreamName": stream, "message": message}));
    };
    let (labels, line) = labels
        .strip_prefix("} ")
        .map(|line| ("", line))
        .or_else(|| labels.split_once("\"} "))?;
    let label = |pair: &str| {
        let (key, value) = pair.split_once("=\"")?;
        key.bytes()
            .all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
            .then(|| (key.into(), value.into()))
    };
    let labels: Map<_, _> = labels
        .split_terminator("\", ")
        .map(label)
        .collect::<Option<_>>()?;
    of_value(json!({"timestamp": time, "labels": labels, "line": line.trim_start_matches(' ')}))
}

/// `kube-scheduler-<32 hex digits>`: the program, and the nearest thing to a node.
fn eks_stream(stream: &str) -> Option<(&str, &str)> {
    let (program, id) = stream.rsplit_once('-')?;
    (id.len() == 32 && id.bytes().all(|byte| byte.is_ascii_hexdigit()))
        .then(|| (program, &id[..12]))
}

/// Cloud Logging takes klog's header apart.
fn klog_header(value: &Value, time: Option<Time>) -> Option<String> {
    let (file, line) = (
        text(value, "sourceLocation.file")?,
        text(value, "sourceLocation.line").unwrap_or("0"),
    );
    let letter = match text(value, "severity") {
        Some("WARNING") => 'W',
        Some("ERROR") => 'E',
        Some("CRITICAL" | "ALERT" | "EMERGENCY") => 'F',
        _ => 'I',
    };
    Some(format!(
        "{letter}{} 1 {file}:{line}] ",
        time?.timestamp().strftime("%m%d %H:%M:%S.%6f")
    ))
}

fn field<'a>(value: &'a Value, path: &str) -> Option<&'a Value> {
    value.get(path).or_else(|| {
        path.split_once('.')
            .and_then(|(outer, inner)| field(value.get(outer)?, inner))
    })
}

fn text<'a>(value: &'a Value, paths: &str) -> Option<&'a str> {
    paths.split(' ').find_map(|path| {
        field(value, path)?
            .as_str()
            .filter(|text| !text.is_empty() || paths == TEXT)
    })
}

/// RFC 3339, the same in UTC with no zone, or a count of milliseconds or nanoseconds.
fn time(value: &Value) -> Option<Time> {
    if let Some(count) = value.as_i64().or_else(|| value.as_str()?.parse().ok()) {
        return Some(Time::from_micros(if count > 1 << 52 {
            count / 1000
        } else {
            count.saturating_mul(1000)
        }));
    }
    let text = value.as_str()?;
    text.parse().ok().or_else(|| {
        TimeZone::UTC
            .to_timestamp(text.parse::<DateTime>().ok()?)
            .ok()
            .map(Time::from)
    })
}

/// `3/7/2026 9:15` or `07.03.26`, as a spreadsheet writes it. Where the day and the month could be
/// either way round, the later date is taken.
fn end_of_local_date(text: &str) -> Option<Time> {
    let numbers = text.split([' ', ',']).next()?.split(['/', '.', '-']);
    let numbers: Vec<i16> = numbers
        .map(|number| number.parse().ok())
        .collect::<Option<_>>()?;
    let (year, one, other) = match numbers[..] {
        [year @ 1970..=9999, one, other] | [one, other, year @ 1970..=9999] => (year, one, other),
        [one, other, year @ 0..100] => (2000 + year, one, other),
        _ => return None,
    };
    let date =
        |month: i16, day: i16| Date::new(year, month.try_into().ok()?, day.try_into().ok()?).ok();
    let next_day = date(one, other).max(date(other, one))?.tomorrow().ok()?;
    TimeZone::UTC
        .to_timestamp(next_day.into())
        .ok()
        .map(Time::from)
}
