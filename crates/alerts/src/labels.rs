//! The labels of an alert and of a series: those that identify an incident, and the user's own.

use std::collections::BTreeMap;

use serde::Deserialize;

use klogwatch_model::IncidentSeverity;
use klogwatch_report::Incident;

/// What klogwatch puts on an alert itself.
const OWN: [&str; 7] = [
    "alertname",
    "node",
    "severity",
    "component",
    "cause",
    "culprit",
    "pattern",
];

/// Those that come from the diagnosis. An alert keeps the ones that it began with.
pub(super) const OF_DIAGNOSIS: [&str; 5] = ["node", "component", "cause", "culprit", "pattern"];

/// None of these holds log text.
pub fn identify(incident: &Incident, severity: IncidentSeverity) -> BTreeMap<&'static str, String> {
    let pattern = incident.pattern.filter(|_| incident.cause.is_none());
    let labels = [
        ("severity", Some(severity.to_string())),
        ("component", Some(incident.component.to_string())),
        ("cause", incident.cause.as_deref().map(str::to_owned)),
        ("culprit", incident.culprit_id.as_deref().map(str::to_owned)),
        ("pattern", pattern.map(|pattern| pattern.to_string())),
    ];
    labels
        .into_iter()
        .filter_map(|(name, value)| Some((name, value?)))
        .collect()
}

/// The `[labels]` table.
pub type UserLabels = BTreeMap<LabelName, LabelValue>;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(try_from = "String")]
pub struct LabelName(pub(super) String);

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(try_from = "String")]
pub struct LabelValue(pub(super) String);

/// Reads `cluster=east`.
pub fn parse_label(text: &str) -> Result<(LabelName, LabelValue), String> {
    let (name, value) = text
        .split_once('=')
        .ok_or("write it as KEY=VALUE, such as cluster=east")?;
    Ok((
        name.trim().to_owned().try_into()?,
        value.trim().to_owned().try_into()?,
    ))
}

/// What every release of Prometheus and Alertmanager takes as the name of a label or a metric.
pub fn check_name(name: &str) -> Result<(), String> {
    let is_valid = name.starts_with(|first: char| !first.is_ascii_digit())
        && !name.starts_with("__")
        && name
            .chars()
            .all(|letter| letter.is_ascii_alphanumeric() || letter == '_');
    let problem =
        || format!("{name:?} must be letters, digits and _, and start with neither a digit nor __");
    is_valid.then_some(()).ok_or_else(problem)
}

impl TryFrom<String> for LabelName {
    type Error = String;
    fn try_from(name: String) -> Result<Self, String> {
        check_name(&name)?;
        if OWN.contains(&name.as_str()) {
            return Err(format!(
                "klogwatch sets the label {name:?} itself: choose another name"
            ));
        }
        Ok(Self(name))
    }
}

impl TryFrom<String> for LabelValue {
    type Error = &'static str;
    /// Alertmanager drops an empty label, so an unset variable would merge two clusters unnoticed.
    fn try_from(value: String) -> Result<Self, Self::Error> {
        let is_valid = !value.is_empty() && !value.contains(char::is_control);
        is_valid
            .then_some(Self(value))
            .ok_or("a label's value must be one line of text, and not empty")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_label_that_a_receiver_would_refuse_drop_or_confuse_is_refused() {
        assert_eq!(
            parse_label(" team = a=b"),
            Ok((LabelName("team".into()), LabelValue("a=b".into())))
        );
        for (text, expected) in [
            ("east", "KEY=VALUE"),
            ("cluster=", "not empty"),
            ("=east", "letters"),
            ("k8s-cluster=east", "letters"),
            ("__name__=x", "letters"),
            ("severity=page", "sets the label"),
        ] {
            assert!(parse_label(text).unwrap_err().contains(expected), "{text}");
        }
    }
}
