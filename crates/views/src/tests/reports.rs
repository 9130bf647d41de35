//! Hand-built reports, so that the snapshots change only when a view does.

use std::cmp::Reverse;
use std::sync::Arc;

use klogwatch_model::{
    Change, Confidence, Fact, FactKind, Hash, IncidentSeverity, Link, ProcessState, Severities,
    Severity, Span, Status, Time,
};
use klogwatch_report::{
    ComponentHistory, Diagnosis, Evidence, Finding, Incident, Milestone, MilestoneKind, Node,
    Pattern, Report, Role, SCHEMA, Skipped, Storm, StormKind, Timeline,
};

const STEP: i64 = 5;
const STEPS: i64 = 72;
const ETCD_REFUSED: &str = r#"grpc: addrConn.createTransport failed to connect to {Addr: "10.0.0.5:2379"}. Err: connection error: desc = "transport: Error while dialing: dial tcp 10.0.0.5:2379: connect: connection refused""#;
const ROLE: &str = "apiVersion: rbac.authorization.k8s.io/v1\nkind: Role\nmetadata:\n  name: \
                    system-serviceaccount-ingress-controller\n---\nkind: RoleBinding\n";

pub fn at(seconds: i64) -> Time {
    "2026-03-07T09:15:00Z".parse::<Time>().unwrap() + Span::seconds(seconds)
}

fn history(from: i64, to: i64, rate: u32) -> Vec<u32> {
    let events = |step: i64| rate + step as u32 % 3 * rate / 2;
    (0..STEPS)
        .map(|step| {
            if (from..=to).contains(&(step * STEP)) {
                events(step)
            } else {
                0
            }
        })
        .collect()
}

fn storm(
    component: &str,
    cause: Option<&str>,
    summary: &str,
    (from, to): (i64, i64),
    rate: u32,
) -> Storm {
    let history = history(from, to, rate);
    Storm {
        node: None,
        id: Hash::of(component).and(summary),
        component: component.into(),
        kind: StormKind::Sustained,
        cause: cause.map(Arc::from),
        evidence_only: false,
        patterns: vec![Hash::of(summary)],
        count: history.iter().map(|&events| u64::from(events)).sum(),
        started_at: at(from),
        detected_at: at(from + 20),
        last_seen: at(to),
        ended_at: Some(at(to + 60)),
        summary: summary.into(),
        sample: ETCD_REFUSED.into(),
        history,
    }
}

fn pattern(storm: &Storm) -> Pattern {
    Pattern {
        bytes: 0,
        new: None,
        id: Hash::of(&*storm.summary),
        component: storm.component.clone(),
        severity: Severity::Error,
        source: Some("logging.go:55".into()),
        template: format!("{} after <*> attempts", storm.summary).into(),
        cause: storm.cause.clone(),
        count: storm.count,
        first_seen: Some(storm.started_at),
        last_seen: Some(storm.last_seen),
        sample: storm.sample.clone(),
        file: format!("cp1/{}.log", storm.component).into(),
        line: Some(310),
        history: storm.history.clone(),
    }
}

fn refusal() -> Finding {
    Finding {
        id: "rbac-denied".into(),
        title: "RBAC refuses a request".into(),
        summary: "system:serviceaccount:ingress:controller may not list secrets.".into(),
        advice: vec!["See what it may do: `kubectl auth can-i --list --as USER`.".into()],
        fix: Some(ROLE.into()),
        sample: "secrets is forbidden".into(),
        count: 24,
    }
}

/// Six minutes, with the refusals that every boot logs.
pub fn healthy() -> Report {
    let boot = storm(
        "kube-scheduler",
        Some("rbac-denied"),
        "Failed to watch",
        (0, 0),
        24,
    );
    let lane = ComponentHistory {
        node: None,
        component: boot.component.clone(),
        errors: boot.history.clone(),
        warnings: history(0, 5, 2),
    };
    Report {
        schema: SCHEMA,
        lines: 4210,
        events: 4188,
        severities: Severities {
            info: 4159,
            warning: 5,
            error: 24,
            ..Severities::default()
        },
        first_seen: Some(at(0)),
        last_seen: Some(at(STEP * STEPS - 1)),
        patterns: vec![pattern(&boot)],
        causes: vec![refusal()],
        timeline: Some(Timeline {
            start: at(0),
            step_seconds: STEP as u64,
            steps: STEPS as usize,
            components: vec![lane],
        }),
        ..Report::default()
    }
}

/// A paste that has no times.
pub fn excerpt() -> Report {
    let Finding {
        id,
        title,
        summary,
        advice,
        fix,
        sample,
        ..
    } = refusal();
    let line = Evidence {
        time: None,
        node: None,
        ..evidence(Role::LastWords, "unknown", 2, 0, &sample)
    };
    let diagnosis = Diagnosis {
        cause: Some(id),
        title,
        summary,
        advice,
        fix,
        evidence: vec![line],
        ..Diagnosis::default()
    };
    let other = Finding {
        id: "etcd-unavailable".into(),
        title: "etcd is down or unreachable".into(),
        sample: ETCD_REFUSED.into(),
        count: 1,
        ..refusal()
    };
    let (diagnosis, causes) = (Some(diagnosis), vec![refusal(), other]);
    Report {
        diagnosis,
        causes,
        lines: 3,
        events: 3,
        ..Report::default()
    }
}

pub fn evidence(role: Role, component: &str, line: u64, seconds: i64, text: &str) -> Evidence {
    Evidence {
        role,
        time: Some(at(seconds)),
        node: Some("cp1".into()),
        component: component.into(),
        file: format!("cp1/{component}.log").into(),
        line: Some(line),
        source: None,
        text: text.into(),
        message: text.into(),
    }
}

pub fn milestone(kind: MilestoneKind, node: &str, component: &str, seconds: i64) -> Milestone {
    let message = matches!(kind, MilestoneKind::Exit | MilestoneKind::FirstError)
        .then(|| format!("context deadline exceeded after {seconds} tries").into());
    Milestone {
        count: 1,
        until: None,
        kind,
        time: at(seconds),
        node: Some(node.into()),
        component: component.into(),
        message,
    }
}

/// `report`, with the diagnosis that its first incident gives.
pub fn diagnosed(report: Report) -> Report {
    let Incident {
        id,
        cause,
        node,
        component,
        title,
        summary,
        culprit,
        advice,
        fix,
        evidence,
        confidence,
        status,
        chain,
        ..
    } = report.incidents[0].clone();
    let diagnosis = Diagnosis {
        confidence,
        status,
        chain,
        cause,
        node,
        component,
        title,
        summary,
        culprit,
        advice,
        fix,
        evidence,
        incident: Some(id),
    };
    Report {
        diagnosis: Some(diagnosis),
        ..report
    }
}

/// What `doctor` finds on a node that works, and whose certificate is about to expire.
pub fn examined() -> Report {
    let fact = Fact {
        kind: FactKind::CertificateExpiring,
        path: "/etc/kubernetes/pki/apiserver.crt".into(),
        summary: "/etc/kubernetes/pki/apiserver.crt expires in 9 days.".into(),
        advice: vec!["Renew it: `kubeadm certs renew apiserver`.".into()],
        node: None,
        component: None,
        since: None,
        title: None,
        cause: None,
        is_fatal: false,
        says_why: true,
    };
    Report {
        facts: vec![fact],
        checked: vec!["4 static pod manifests".into(), "11 certificates".into()],
        skipped: vec![Skipped {
            file: "/var/log/kubelet.log".into(),
            reason: "permission denied".into(),
        }],
        ..healthy()
    }
}

/// The outage on three masters, read with context and a baseline.
pub fn post_mortem() -> Report {
    use MilestoneKind::{Exit, FirstError, Start, Stop};
    let mut report = outage();
    let nodes = ["cp1", "cp2", "cp3"].map(Arc::<str>::from);
    report.nodes = nodes
        .iter()
        .map(|name| Node {
            name: name.clone(),
            components: Vec::new(),
        })
        .collect();
    report.milestones = vec![
        milestone(Start, "cp2", "etcd", 0),
        milestone(Start, "cp2", "kube-apiserver", 2),
        milestone(Stop, "cp1", "kube-apiserver", 19),
        milestone(Start, "cp1", "kube-apiserver", 58),
        milestone(FirstError, "cp3", "kube-scheduler", 72),
    ];
    report.milestones.extend([
        Milestone {
            count: 3,
            until: Some(at(150)),
            ..milestone(Exit, "cp1", "kube-apiserver", 80)
        },
        milestone(Start, "cp1", "kube-apiserver", 160),
    ]);
    report.last_words = vec![Evidence {
        source: Some("server.go:310".into()),
        ..evidence(
            Role::LastWords,
            "kube-scheduler",
            90,
            150,
            "Leaderelection lost",
        )
    }];
    let versions = [
        ("etcd", "cp1", "3.6.5"),
        ("kube-apiserver", "cp1", "v1.34.3"),
        ("kube-apiserver", "cp2", "v1.33.7"),
        ("kube-scheduler", "cp1", "v1.34.3"),
    ];
    report.versions =
        Vec::from(
            versions.map(|(component, node, version)| klogwatch_report::Version {
                component: component.into(),
                node: Some(node.into()),
                version: version.into(),
            }),
        );
    for (index, pattern) in report.patterns.iter_mut().enumerate() {
        (pattern.new, pattern.bytes) = (Some(index == 1), pattern.count * 7000);
    }
    let incident = &mut report.incidents[0];
    incident.nodes = nodes.into();
    let neighbours = [
        (411, "Shutting down controller"),
        (413, "Stopped listening on [::]:6443"),
    ];
    incident.evidence.extend(
        neighbours.map(|(line, text)| evidence(Role::Context, "kube-apiserver", line, 80, text)),
    );
    diagnosed(report)
}

pub fn link(component: &str, state: ProcessState) -> Link {
    Link {
        component: component.into(),
        node: Some("cp1".into()),
        state,
    }
}

/// The outage, before its end.
pub fn ongoing() -> Report {
    let mut report = outage();
    let incident = &mut report.incidents[0];
    (incident.status, incident.ended_at) = (Status::Ongoing, None);
    diagnosed(report)
}

/// Errors of a process that goes on working.
pub fn noise(severity: IncidentSeverity, confidence: Confidence) -> Report {
    let mut report = ongoing();
    let incident = &mut report.incidents[0];
    (incident.severity, incident.current_severity) = (severity, severity);
    incident.confidence = confidence;
    incident.chain = vec![link("kube-apiserver", ProcessState::Failing)];
    diagnosed(report)
}

pub fn outage() -> Report {
    let storms = vec![
        storm(
            "kube-apiserver",
            Some("etcd-unavailable"),
            "Cannot reach etcd",
            (60, 180),
            40,
        ),
        storm("kube-apiserver", None, "Watch closed", (62, 170), 2),
        storm(
            "kube-apiserver",
            Some("apiserver-timeout"),
            "Requests time out",
            (65, 185),
            6,
        ),
        storm(
            "kube-scheduler",
            Some("leader-lease-lost"),
            "The lease was lost",
            (72, 150),
            1,
        ),
        storm("kube-apiserver", None, "Cache is stale", (90, 200), 1),
    ];
    let change = Change {
        time: at(20),
        node: Some("cp1".into()),
        component: "kube-apiserver".into(),
        what: "--etcd-servers".into(),
        before: Some("https://10.0.0.4:2379".into()),
        after: Some("https://10.0.0.5:2379".into()),
        file: None,
    };
    let incident = Incident {
        id: Hash::of("outage"),
        cause: storms[0].cause.clone(),
        severity: IncidentSeverity::Critical,
        current_severity: IncidentSeverity::Critical,
        confidence: Confidence::Confirmed,
        status: Status::Over,
        chain: vec![
            link("kube-scheduler", ProcessState::Stalled),
            link("kube-apiserver", ProcessState::Down),
            link("etcd", ProcessState::Unknown),
        ],
        title: "etcd is down or unreachable".into(),
        summary: "kube-apiserver cannot reach etcd at 10.0.0.5:2379.".into(),
        culprit: Some("10.0.0.5:2379".into()),
        culprit_id: None,
        advice: vec![
            "See whether etcd runs, and read the end of its log: `crictl ps -a --name etcd`.".into(),
            "Ask its members: `etcdctl endpoint status --cluster --write-out=table`. Compare them with \
             `--etcd-servers`."
                .into(),
        ],
        fix: None,
        sample: ETCD_REFUSED.into(),
        component: storms[0].component.clone(),
        pattern: None,
        components: vec!["kube-apiserver".into(), "kube-scheduler".into()],
        storms: storms.iter().map(|storm| storm.id).collect(),
        count: storms.iter().map(|storm| storm.count).sum(),
        started_at: at(60),
        detected_at: at(80),
        last_seen: at(200),
        ended_at: Some(at(260)),
        why: "kube-apiserver was down for more than a minute.".into(),
        silence: Some("[silence]\ncauses = [\"etcd-unavailable\"]\n".into()),
        node: Some("cp1".into()),
        evidence: vec![
            evidence(Role::First, "kube-apiserver", 310, 60, ETCD_REFUSED),
            evidence(
                Role::LastWords,
                "kube-apiserver",
                412,
                80,
                "Error creating leases: context deadline exceeded",
            ),
            evidence(
                Role::Witness,
                "systemd",
                77,
                81,
                "kube-apiserver.service: Failed with result 'exit-code'.",
            ),
        ],
        changes: vec![change.clone()],
        ..Incident::default()
    };
    let mut report = healthy();
    report.severities.error += incident.count;
    report.patterns.splice(..0, storms.iter().map(pattern));
    report
        .patterns
        .sort_by_key(|pattern| Reverse(pattern.count));
    if let Some(timeline) = &mut report.timeline {
        let (errors, warnings) = (storms[2].history.clone(), storms[0].history.clone());
        timeline.components.push(ComponentHistory {
            node: None,
            component: "kube-apiserver".into(),
            errors,
            warnings,
        });
    }
    diagnosed(Report {
        storms,
        incidents: vec![incident],
        changes: vec![change],
        ..report
    })
}

/// The outage and so many more, with a full table of patterns.
pub fn crowded(more: u64) -> Report {
    let mut report = ongoing();
    for number in 0..more {
        let incident = Incident {
            id: Hash(number),
            cause: (number % 2 == 0).then(|| format!("cause-{}", number % 14).into()),
            pattern: Some(Hash(number)),
            ended_at: Some(at(260)),
            severity: if number % 3 == 0 {
                IncidentSeverity::Info
            } else {
                IncidentSeverity::Warning
            },
            ..report.incidents[0].clone()
        };
        report.incidents.push(incident);
    }
    let first = report.patterns[0].clone();
    report.patterns = (0..4096)
        .map(|number| Pattern {
            id: Hash(number),
            ..first.clone()
        })
        .collect();
    report
}

/// `report`, with `text` before every string that a log or a file's name can reach.
pub fn tainted(report: &Report, text: &str) -> Report {
    const REACHABLE: &str = "component components source template sample summary culprit fix text message file \
                             node nodes name what before after path reason checked silence version";
    fn taint(value: &mut serde_json::Value, key: &str, text: &str) {
        use serde_json::Value::{Array, Object, String};
        match value {
            String(string) if REACHABLE.split(' ').any(|name| name == key) => {
                string.insert_str(0, text)
            }
            Array(items) => items.iter_mut().for_each(|item| taint(item, key, text)),
            Object(fields) => fields
                .iter_mut()
                .for_each(|(key, field)| taint(field, key, text)),
            _ => {}
        }
    }
    let mut value = serde_json::to_value(report).unwrap();
    taint(&mut value, "", text);
    serde_json::from_value(value).unwrap()
}
