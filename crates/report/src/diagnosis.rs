//! Puts one finding into words: what is broken, the decisive line, and what to do.

use std::sync::Arc;

use klogwatch_engine::Finding;
use klogwatch_engine::detect::Ending;
use klogwatch_engine::investigate::Basis;
use klogwatch_model::{Confidence, IncidentSeverity, Link, Quote};
use klogwatch_rules::catalogue::{Explanation, RBAC_DENIED};
use klogwatch_rules::recognize::rbac::{Denial, Denials};
use klogwatch_rules::recognize::readable_text;

use super::data::{Diagnosis, Evidence, Role};
use super::{Reporter, Scope, wording};

/// Whether a report of this scope may lead with it.
pub fn is_worth_telling(finding: &Finding<'_>, scope: Scope) -> bool {
    let is_ongoing = finding.ended_at.is_none();
    match scope {
        Scope::Input => {
            is_ongoing
                || finding.detected_at.is_none()
                || finding.severity() > IncidentSeverity::Info
        }
        // On a node, a process can be seen to work, and its single errors mean nothing.
        Scope::Now | Scope::Live => {
            let has_failed = finding.members.iter().any(|it| it.lacks_sign_of_health);
            is_ongoing && (finding.severity() > IncidentSeverity::Info || has_failed)
        }
    }
}

pub fn diagnose(finding: &Finding<'_>, reporter: &Reporter<'_>) -> Diagnosis {
    let engine = reporter.engine;
    let process = finding.lead().process();
    let fact = finding.deciding_fact();
    let Explanation {
        title,
        summary,
        culprit,
        advice,
    } = wording::explain(finding, reporter);
    let on_node = |link: Link| Link {
        node: reporter.node(&link.node),
        ..link
    };
    let chain = finding.chain(&engine.evidence, &engine.rules);
    let component = fact.and_then(|fact| fact.component.as_ref());
    Diagnosis {
        cause: finding.cause().map(Arc::from),
        node: reporter
            .node(&process.node)
            .or_else(|| only_node(finding, reporter)),
        component: Arc::clone(component.unwrap_or(&process.component)),
        title,
        summary,
        culprit,
        advice,
        fix: fix(finding, reporter),
        evidence: evidence(finding, reporter),
        confidence: finding.confidence,
        status: finding.status(),
        chain: chain.into_iter().map(on_node).collect(),
        incident: None,
    }
}

/// A fact or a check is about the node that was examined, which only its logs name.
fn only_node(finding: &Finding<'_>, reporter: &Reporter<'_>) -> Option<Arc<str>> {
    let processes = reporter.engine.evidence.processes.iter();
    let mut nodes = processes.filter_map(|process| process.name.node.as_ref());
    let first = nodes
        .next()
        .filter(|_| finding.lead().storm.words.text.is_empty())?;
    nodes.all(|node| node == first).then(|| Arc::clone(first))
}

/// What happened. A line that has two roles is listed once.
fn evidence(finding: &Finding<'_>, reporter: &Reporter<'_>) -> Vec<Evidence> {
    let lead = &finding.lead().storm;
    let storms = || finding.members.iter().map(|member| &member.storm);
    let first = storms()
        .filter(|it| it.is_fault() && it.count > 0)
        .min_by_key(|it| it.started_at);
    // The process that the root brought down.
    let failures = || {
        // A client that exits once on the way is not worth naming.
        let members = finding.members.iter();
        let lasting =
            members.filter(|it| it.basis == Basis::Storm || *it.process() == lead.process);
        lasting
            .map(|it| &it.storm)
            .filter(|it| it.is_failure() && !lead.is_failure())
    };
    let exit = failures().find(|it| it.ending >= Some(Ending::Unnamed));
    let failure = exit.or_else(|| failures().find(|it| it.witness.is_some()));
    let candidates = [
        (Role::LastWords, Some(&lead.words)),
        (Role::Exit, exit.map(|it| &it.words)),
        (Role::First, first.map(|it| &it.first)),
        (Role::Witness, failure.unwrap_or(lead).witness.as_ref()),
        (
            Role::Detail,
            finding.detail(&reporter.engine.evidence, &reporter.engine.rules),
        ),
    ];

    let mut quotes: Vec<(Role, &Quote)> = Vec::new();
    for (role, quote) in candidates {
        let Some(quote) = quote.filter(|quote| !quote.text.is_empty()) else {
            continue;
        };
        let is_same = |other: &Quote| {
            (other.time, other.line, &other.file) == (quote.time, quote.line, &quote.file)
        };
        if !quotes.iter().any(|(_, listed)| is_same(listed)) {
            quotes.push((role, quote));
        }
    }
    quotes.sort_by_key(|&(role, quote)| (quote.time, role != Role::First));
    quotes
        .into_iter()
        .map(|(role, quote)| reporter.quote(role, quote))
        .collect()
}

/// The manifest that grants what was refused. There is none for a refusal that stopped and did no harm.
fn fix(finding: &Finding<'_>, reporter: &Reporter<'_>) -> Option<Arc<str>> {
    let has_healed = finding.ended_at.is_some() && finding.severity() < IncidentSeverity::Critical;
    if finding.cause() != Some(RBAC_DENIED)
        || finding.confidence == Confidence::Possible
        || has_healed
    {
        return None;
    }
    let mut denials = Denials::default();
    for member in finding
        .members
        .iter()
        .filter(|it| it.storm.cause() == Some(RBAC_DENIED))
    {
        let storm = &member.storm;
        denials.merge(&storm.summary.denials);
        if member.basis != Basis::Storm {
            denials.merge(&reporter.engine.evidence.denial_reader.all);
        }
        if storm.is_failure()
            && let Some(denial) = Denial::to_grant(&readable_text(&storm.words.text))
        {
            denials.add(&denial.into(), storm.last_seen);
        }
    }
    denials.manifest().map(Arc::from)
}
