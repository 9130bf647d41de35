//! Audit records, which `--audit-log-path=-` mixes into the log. They are counted, never quoted.

use super::Line;
use crate::{Format, Severity};

pub(super) fn line(input: &[u8]) -> Option<Line<'_>> {
    // The legacy form's leading time has been taken for a wrapper's.
    let is_audit = input.starts_with(br#"{"kind":"Event","apiVersion":"audit.k8s.io/"#)
        || input.starts_with(b"AUDIT: id=");
    is_audit.then(|| Line::new(Format::Audit, Severity::Info, &input[input.len()..]))
}
