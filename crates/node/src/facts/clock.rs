//! A clock that is behind the certificates.

use crate::files::Extent;
use crate::inspection::{Describe, Inspection, fact};
use crate::node::Node;
use crate::program::API_SERVER;
use klogwatch_model::{FactKind, Span};

/// Two machines' clocks may differ by this much for a while, and the fault then passes by itself.
const SLACK: Span = Span::seconds(60);

/// One fact for all certificates, since they have one fault.
pub fn check(node: &Node<'_>, inspection: &mut Inspection) {
    // A bundle's time is that of its logs, which may be older than a renewal.
    if node.files.extent() == Extent::Selection && node.machine.boot.is_none() {
        return;
    }
    // A file of authorities may hold the next one already.
    let leaves = node
        .config
        .certificates
        .iter()
        .filter(|it| !it.is_authority);
    let early = Vec::from_iter(leaves.filter(|it| it.starts - node.now > SLACK));
    let Some(certificate) = early.iter().min_by_key(|certificate| {
        let component = certificate.component.as_deref();
        let is_absent = component.is_some_and(|it| node.processes.is_absent(it));
        (
            !is_absent,
            component != Some(API_SERVER),
            component.is_none(),
        )
    }) else {
        return;
    };
    let others = match early.len() - 1 {
        0 => String::new(),
        1 => " One other certificate is not valid yet either.".to_owned(),
        count => format!(" {count} other certificates are not valid yet either."),
    };
    let summary = format!(
        "The node's clock, which says {}, is behind: the certificate in {} is valid only from {}.{others}",
        node.now.timestamp().strftime("%Y-%m-%d"),
        certificate.path,
        certificate
            .starts
            .timestamp()
            .strftime("%Y-%m-%d %H:%M UTC"),
    );
    let advice = [
        "Set the clock: `timedatectl set-ntp true`, or `date -u -s '<the time in UTC>'` where no time server answers.",
        "Do not replace certificates while the clock is wrong. If it is correct, the machine that issued the certificate had its clock ahead.",
    ];
    let component = certificate.component.as_deref();
    let found = fact(
        FactKind::CertificateMismatch,
        &certificate.path,
        component,
        summary,
        advice.map(String::from),
    );
    inspection.facts.push(
        found
            .titled("The node's clock is behind its certificates")
            .caused_by("clock-skew")
            .stopping(),
    );
}
