//! One warning for all of a node's certificates that have expired, or soon will.

use super::data::Incident;
use super::reporter::{Reporter, Scope};
use super::wording::explain_fact;
use klogwatch_model::{Confidence, Fact, FactKind, Hash, IncidentSeverity};
use klogwatch_rules::catalogue::Explanation;

const COMPONENT: &str = "certificates";

/// It lasts for as long as the files say so. A certificate that has broken something is that incident's.
pub fn warning(explained: &[&Fact], reporter: &Reporter<'_>) -> Option<Incident> {
    let (engine, catalogue) = (reporter.engine, &reporter.engine.rules.catalogue);
    let is_wanted = |fact: &&Fact| {
        let is_expiry = matches!(
            fact.kind,
            FactKind::CertificateExpired | FactKind::CertificateExpiring
        );
        let is_silenced = catalogue
            .find(fact.kind.cause())
            .is_some_and(|cause| cause.silenced);
        reporter.scope == Scope::Live && is_expiry && !is_silenced && !explained.contains(fact)
    };
    let facts = engine.evidence.present_facts().filter(is_wanted);
    let facts: Vec<_> = facts.map(|fact| reporter.fact(fact)).collect();
    let worst = facts.iter().min_by_key(|fact| (fact.kind, fact.since))?;

    let Explanation {
        title,
        summary,
        culprit,
        advice,
    } = explain_fact(worst);
    let now = reporter.time(engine.evidence.watermarks.now);
    let (cause, since) = (worst.kind.cause(), worst.since.unwrap_or(now).min(now));
    Some(Incident {
        id: Hash::of(COMPONENT),
        cause: Some(cause.into()),
        severity: IncidentSeverity::Warning,
        current_severity: IncidentSeverity::Warning,
        why: "A certificate has 30 days left or fewer, and no process has failed for it yet."
            .into(),
        confidence: Confidence::Confirmed,
        title,
        summary: if facts.len() > 1 {
            format!(
                "{summary} (and {} more: see `klogwatch doctor`)",
                facts.len() - 1
            )
            .into()
        } else {
            summary
        },
        culprit,
        silence: Some(catalogue.silencing(cause, None).into()),
        bare_advice: advice.clone(),
        advice,
        node: worst.node.clone(),
        nodes: worst.node.iter().cloned().collect(),
        component: COMPONENT.into(),
        components: vec![COMPONENT.into()],
        started_at: since,
        detected_at: since,
        last_seen: since,
        facts,
        ..Incident::default()
    })
}
