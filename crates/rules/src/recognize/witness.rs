//! Finds the process that a witness's line is about.

use super::Line;
use super::wording::readable;
use crate::catalogue::Catalogue;
use klogwatch_model::{ProcessId, Programs, Tier, component_of_program};

/// None unless it is part of the control plane, the kubelet or a runtime.
#[cold]
pub fn subject_of(line: Line<'_>, catalogue: &Catalogue) -> Option<ProcessId> {
    // Redacting costs more than the rest, and nothing but a known program's name is kept.
    let mut text = Vec::new();
    readable(line.body(), &mut text);
    let named = String::from_utf8_lossy(catalogue.subject(&text)?).to_ascii_lowercase();
    let programs = Programs::built_in();
    let name = match programs.described_as(&named) {
        Some(program) => &program.name,
        None => component_of_program(&named)?,
    };
    if programs.is_longer_name(name) {
        return None;
    }
    let component = catalogue.component(name);
    let node = line.origin().process.node.as_deref();
    (component.tier != Tier::Other).then(|| ProcessId::new(&component, node, None))
}
