//! The report as a web page: live at `/`, or as one file.

mod policy;

use askama::Template;
pub use policy::content_security_policy;

use super::text::{self, Style};
use crate::engine::report::Report;
use crate::export::Snapshot;

#[derive(Template)]
#[template(path = "page.html")]
struct Page<'a> {
    title: &'a str,
    report: String,
}

pub fn html(snapshot: &Snapshot, node: &str) -> String {
    standalone(&snapshot.report, node)
}

pub fn standalone(report: &Report, title: &str) -> String {
    Page { title, report: text::report(report, Style { width: 100, colour: false }) }.to_string()
}
