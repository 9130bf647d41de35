//! What recognizing looks at: an event less its time, and who logged it.

use klogwatch_parsers::{Body, Event};

use super::{Component, Severity};

#[derive(Clone, Copy, Debug)]
pub struct Subject<'a> {
    pub severity: Severity,
    /// The source file's name. Empty if the event gives none.
    pub file: &'a [u8],
    pub body: Body<'a>,
    pub component: &'a Component,
}

impl<'a> Subject<'a> {
    pub fn of(event: &Event<'a>, component: &'a Component) -> Self {
        let file = event.source.map_or(&[][..], |source| source.file);
        Self { severity: event.severity, file, body: event.body, component }
    }
}
