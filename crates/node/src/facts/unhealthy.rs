//! A process that is there and does not work: it is stopped, it fails its probe, or its database is full.

use crate::inspection::{Describe, Inspection, fact};
use crate::node::Node;
use crate::probe::{Answer, Health, TIME_LIMIT};
use crate::program::ETCD;
use crate::services::Service;
use klogwatch_model::{Fact, FactKind, Span};

/// etcd's own default.
const QUOTA_BYTES: u64 = 2 << 30;
/// A process that shuts down in order fails its probe for less.
const FAILING_TIME: Span = Span::seconds(10);

pub fn check(node: &Node<'_>, inspection: &mut Inspection) {
    for service in &node.config.services {
        let component = service.component();
        if let Some(process) = node.processes.running(component).filter(|it| it.is_stopped) {
            inspection.facts.push(stopped(service, process.pid));
        } else if let Some(answer) = node.answers.get(component)
            && node.is_steady(component)
            && has_lasted(node, component)
        {
            inspection.facts.extend(failed(service, answer));
        }
    }
    inspection.facts.extend(quota(node));
}

fn has_lasted(node: &Node<'_>, component: &str) -> bool {
    node.watch.is_none_or(|watch| {
        let mut failing = watch.failing.iter();
        failing.any(|(it, since)| it == component && watch.steady - *since >= FAILING_TIME)
    })
}

fn stopped(service: &Service, pid: u32) -> Fact {
    let component = service.component();
    let summary = format!(
        "{component} (pid {pid}) has been stopped by a signal such as SIGSTOP, so it does not respond."
    );
    let advice = [format!("Resume it: `kill -CONT {pid}`.")];
    fact(
        FactKind::ProbeFailed,
        &format!("/proc/{pid}/stat"),
        Some(component),
        summary,
        advice,
    )
    .titled("A process is frozen")
    .stopping()
}

fn failed(service: &Service, answer: &Answer) -> Option<Fact> {
    let (component, url) = (service.component(), &answer.url);
    let found = |what: String, advice: String| {
        let summary = format!("{component} runs, but {what}.");
        fact(
            FactKind::ProbeFailed,
            &service.program.file,
            Some(component),
            summary,
            [advice],
        )
    };
    let bare = match &answer.health {
        Health::Passes | Health::Unknown => return None,
        _ if answer.etcd.has_leader == Some(false) => found(
            format!("has no leader, and fails its health check at {url}"),
            "Bring back the other members, or the network to their peer port, until more than half are up.".to_owned(),
        )
        .titled("etcd has no leader")
        .caused_by("etcd-no-quorum"),
        Health::Fails(status, checks) if checks.is_empty() => found(
            format!("{url} answers with status {status}"),
            format!("See what it says: `curl -k '{url}'`."),
        ),
        Health::Fails(_, checks) => found(
            format!("{url} says that these checks fail: {}", checks.join(", ")),
            format!("Investigate the first failed check: {}.", checks[0]),
        ),
        Health::NoAnswer => found(
            format!("{url} gives no answer within {} s", TIME_LIMIT.as_secs()),
            format!(
                "See whether it waits for the CPU, memory or a disk: `vmstat 1 5`. If not, restart it: `{}`.",
                service.restart()
            ),
        )
        .titled("A process does not answer"),
        Health::Refused => found(
            format!("does not listen at {url}"),
            "It has not finished starting, or is shutting down. Check what it waits for in its last log lines.".to_owned(),
        ),
    };
    Some(Fact {
        says_why: false,
        ..bare
    })
}

/// Its words hold no figure that moves, so it stays the same fact.
fn quota(node: &Node<'_>) -> Option<Fact> {
    let etcd = node.config.service(ETCD)?;
    let database = etcd
        .path("--data-dir")
        .map(|folder| format!("{folder}/member/snap/db"));
    let said = node
        .answers
        .get(ETCD)
        .and_then(|it| it.etcd.size.zip(it.etcd.quota));
    let (size, quota) = said.or_else(|| {
        let is_sure = etcd.is_known && etcd.value("--config-file").is_none();
        let quota = match etcd.value("--quota-backend-bytes") {
            None | Some("0") => QUOTA_BYTES,
            Some(bytes) => bytes.parse().ok()?,
        };
        let size = node.files.entry(database.as_ref()?).ok()?.size;
        is_sure.then_some((size, quota))
    })?;
    if quota == 0 || size < quota - quota / 20 {
        return None;
    }
    let path = database.as_ref().unwrap_or(&etcd.program.file);
    let summary = format!(
        "etcd's database {path} is at or near its quota of {} MiB, at which it refuses every write.",
        quota >> 20
    );
    let advice = [
        format!(
            "Raise the quota: set --quota-backend-bytes={} {}.",
            quota.saturating_mul(2).max(QUOTA_BYTES),
            etcd.program.where_to_edit()
        ),
        "Then run `etcdctl defrag` on one member at a time, and `etcdctl alarm disarm`.".to_owned(),
    ];
    let found = fact(FactKind::DiskFull, path, Some(ETCD), summary, advice);
    Some(
        found
            .titled("etcd's database has reached its quota")
            .caused_by("etcd-no-space")
            .latent_if(size < quota),
    )
}
