//! The `[delivery]` table: who is told of incidents.

use std::collections::BTreeMap;
use std::fmt;
use std::path::PathBuf;
use std::str::FromStr;

use reqwest::Url;
use serde::{Deserialize, Deserializer, de};

use super::kinds::KINDS;
use klogwatch_model::{IncidentSeverity, Span, Time};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct DeliverySettings {
    /// No incident is announced before this time.
    pub mute_until: Option<Time>,
    /// No incident is announced while this file exists.
    pub mute_file: Option<PathBuf>,
    pub heartbeat: Option<HeartbeatSettings>,
    /// By the name of their kind.
    pub receivers: BTreeMap<&'static str, Vec<ReceiverSettings>>,
}

#[derive(Deserialize)]
#[serde(try_from = "String")]
struct Key(#[serde(skip)] &'static str);

/// TOML has times of its own, so people write them with quotes and without.
#[derive(Deserialize)]
#[serde(try_from = "toml::Value")]
struct QuotedOrBareTime(Time);

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ReceiverSettings {
    /// Stands for the URL in logs and metrics. By default its kind and position: `slack-1`.
    pub name: Option<String>,
    pub url: Option<SecretUrl>,
    pub url_file: Option<PathBuf>,
    pub min_severity: IncidentSeverity,
    /// Whether alerts may quote the logs.
    pub log_text: bool,
    pub ca_file: Option<PathBuf>,
    pub token_file: Option<PathBuf>,
    pub username: Option<String>,
    pub password_file: Option<PathBuf>,
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct HeartbeatSettings {
    pub url: Option<SecretUrl>,
    pub url_file: Option<PathBuf>,
    #[serde(deserialize_with = "a_second_to_a_day")]
    pub interval: Span,
    pub ca_file: Option<PathBuf>,
    pub token_file: Option<PathBuf>,
    pub username: Option<String>,
    pub password_file: Option<PathBuf>,
}

/// An HTTP URL that is never printed: Slack's and most heartbeats' are credentials.
#[derive(Clone, PartialEq)]
pub struct SecretUrl(Url);

impl Default for ReceiverSettings {
    fn default() -> Self {
        Self {
            name: None,
            url: None,
            url_file: None,
            min_severity: IncidentSeverity::Warning,
            log_text: true,
            ca_file: None,
            token_file: None,
            username: None,
            password_file: None,
        }
    }
}

impl ReceiverSettings {
    pub fn from_url(url: &str) -> Result<Self, String> {
        Ok(Self {
            url: Some(url.parse()?),
            ..Self::default()
        })
    }
}

impl Default for HeartbeatSettings {
    fn default() -> Self {
        Self {
            url: None,
            url_file: None,
            interval: Span::minutes(1),
            ca_file: None,
            token_file: None,
            username: None,
            password_file: None,
        }
    }
}

impl HeartbeatSettings {
    /// A heartbeat is reached as any receiver is. Serde cannot share the fields by flattening and
    /// still refuse unknown ones.
    pub fn receiver(&self) -> ReceiverSettings {
        let Self {
            url,
            url_file,
            interval: _,
            ca_file,
            token_file,
            username,
            password_file,
        } = self.clone();
        ReceiverSettings {
            url,
            url_file,
            ca_file,
            token_file,
            username,
            password_file,
            ..Default::default()
        }
    }
}

impl SecretUrl {
    pub fn expose(&self) -> &Url {
        &self.0
    }
}

impl FromStr for SecretUrl {
    type Err = String;
    fn from_str(text: &str) -> Result<Self, String> {
        let url = Url::parse(text)
            .ok()
            .filter(|url| matches!(url.scheme(), "http" | "https"));
        url.map(Self)
            .ok_or_else(|| "not a valid URL that starts with http:// or https://".to_owned())
    }
}

impl fmt::Debug for SecretUrl {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("<url>")
    }
}

impl<'de> Deserialize<'de> for SecretUrl {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        String::deserialize(deserializer)?
            .parse()
            .map_err(de::Error::custom)
    }
}

/// Written out, since the kinds of receiver are keys too, and a wrong key must be refused by line.
impl<'de> Deserialize<'de> for DeliverySettings {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Self::default())
    }
}

impl<'de> de::Visitor<'de> for DeliverySettings {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a table")
    }

    fn visit_map<A: de::MapAccess<'de>>(mut self, mut table: A) -> Result<Self, A::Error> {
        while let Some(Key(key)) = table.next_key()? {
            match key {
                "mute_until" => self.mute_until = Some(table.next_value::<QuotedOrBareTime>()?.0),
                "mute_file" => self.mute_file = table.next_value()?,
                "heartbeat" => self.heartbeat = table.next_value()?,
                kind => *self.receivers.entry(kind).or_default() = table.next_value()?,
            }
        }
        Ok(self)
    }
}

impl TryFrom<String> for Key {
    type Error = String;
    fn try_from(key: String) -> Result<Self, String> {
        let mut keys = vec!["mute_until", "mute_file", "heartbeat"];
        keys.extend(KINDS.iter().map(|kind| kind.name));
        let unknown = || {
            format!(
                "unknown field `{key}`, expected one of `{}`",
                keys.join("`, `")
            )
        };
        keys.iter()
            .find(|&&known| known == key)
            .map(|known| Self(known))
            .ok_or_else(unknown)
    }
}

impl TryFrom<toml::Value> for QuotedOrBareTime {
    type Error = String;
    fn try_from(value: toml::Value) -> Result<Self, String> {
        let text = match value {
            toml::Value::String(text) => text,
            toml::Value::Datetime(time) => time.to_string(),
            other => other.to_string(),
        };
        text.parse().map(Self)
    }
}

fn a_second_to_a_day<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Span, D::Error> {
    let span = Span::deserialize(deserializer)?;
    let allowed = Span::seconds(1)..=Span::minutes(24 * 60);
    allowed
        .contains(&span)
        .then_some(span)
        .ok_or_else(|| de::Error::custom("must be from \"1s\" to \"24h\""))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(text: &str) -> Result<DeliverySettings, String> {
        toml::from_str(text).map_err(|error| error.message().to_owned())
    }

    #[test]
    fn a_mute_time_needs_a_zone_but_no_quotes() {
        let expected = "2026-03-07T09:15:00Z".parse().ok();
        assert_eq!(
            parse("mute_until = 2026-03-07T10:15:00+01:00")
                .unwrap()
                .mute_until,
            expected
        );
        assert_eq!(
            parse("mute_until = '2026-03-07T09:15:00Z'")
                .unwrap()
                .mute_until,
            expected
        );
        assert!(
            parse("mute_until = 2026-03-07T09:15:00")
                .unwrap_err()
                .contains("is not a time")
        );
    }

    #[test]
    fn a_url_is_printed_neither_when_good_nor_when_bad() {
        let good = parse("[[slack]]\nurl = 'https://slack.test/hunter2'").unwrap();
        let bad = parse("[[slack]]\nurl = 'htps://slack.test/hunter2'").unwrap_err();
        assert!(!format!("{good:?} {bad}").contains("hunter2"));
    }

    #[test]
    fn wrong_settings_are_refused_with_the_choices() {
        assert!(
            parse("[[webhook]]\nseverity = 'critical'")
                .unwrap_err()
                .contains("min_severity")
        );
        assert!(parse("[[slak]]").unwrap_err().contains("`slack`"));
        assert!(
            parse("[heartbeat]\ninterval = '0s'")
                .unwrap_err()
                .contains("1s")
        );
    }
}
