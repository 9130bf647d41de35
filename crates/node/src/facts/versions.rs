//! Releases that are further apart than Kubernetes allows.

use crate::inspection::{Describe, Inspection, conflict};
use crate::node::Node;
use crate::program::{API_SERVER, CONTROLLER_MANAGER, SCHEDULER};
use crate::services::Service;

/// The 34 of an image's tag `v1.34.3`.
pub fn minor_of(service: &Service) -> Option<u32> {
    let (_, version) = service.value("image")?.rsplit_once(":v1.")?;
    version.split('.').next()?.parse().ok()
}

/// An upgrade takes the API server first, one minor release at a time, so it never breaks this.
pub fn check(node: &Node<'_>, inspection: &mut Inspection) {
    let Some(api) = node.config.service(API_SERVER) else {
        return;
    };
    for service in [CONTROLLER_MANAGER, SCHEDULER]
        .iter()
        .filter_map(|it| node.config.service(it))
    {
        let Some((own, of_api)) = minor_of(service).zip(minor_of(api)) else {
            continue;
        };
        if own <= of_api && of_api - own <= 1 {
            continue;
        }
        let (component, file) = (service.component(), &service.program.file);
        let summary = format!(
            "{file} runs {component} 1.{own}, but {} runs the API server 1.{of_api}. It may be one release older, and never newer.",
            api.program.file
        );
        let advice = [format!(
            "Change {component} to the API server's release, 1.{of_api}, {}.",
            service.program.where_to_edit()
        )];
        let found = conflict(file, component, summary, advice);
        let found = found
            .titled("Two components' releases are too far apart")
            .caused_by("api-not-served");
        inspection.facts.push(found);
    }
}
