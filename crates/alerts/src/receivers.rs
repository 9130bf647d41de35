//! Turns the delivery settings into receivers. All that can be wrong with them fails here.

use std::collections::BTreeSet;
use std::sync::Arc;

use reqwest::Url;

use super::alert_builder::{ALERT_NAME, AlertBuilder};
use super::endpoint::{Endpoint, EndpointError};
use super::heartbeat::{self, Heartbeat};
use super::kind::Kind;
use super::kinds::KINDS;
use super::mute::{MuteFile, MuteSettings};
use super::settings::{DeliverySettings, HeartbeatSettings, ReceiverSettings};
use crate::identity::{Identity, LinkError};
use klogwatch_model::{Hash, IncidentSeverity};

/// Each has its series in `/metrics`, which is bounded.
pub const MAX_RECEIVERS: usize = 32;

/// The default is none.
#[derive(Default)]
pub struct Receivers {
    pub(super) each: Vec<Receiver>,
    pub(super) heartbeat: Option<Heartbeat<Endpoint>>,
    pub(super) mute: MuteSettings,
    pub(super) identity: Arc<Identity>,
}

pub struct Receiver<T = Endpoint> {
    /// Its name in the notification log.
    pub receiver_log: String,
    pub kind: &'static Kind,
    pub transport: T,
    pub alert_builder: AlertBuilder,
    pub min_severity: IncidentSeverity,
}

#[derive(Debug, thiserror::Error)]
pub enum ReceiverError {
    #[error("receiver {name}: {reason}")]
    Endpoint { name: String, reason: EndpointError },
    #[error("receiver {0:?}: give each receiver a name of its own")]
    UnclearName(String),
    #[error("receiver {0} has the URL of an earlier one: remove it, or give it a name")]
    Repeated(String),
    #[error("there are more than {MAX_RECEIVERS} receivers")]
    TooMany,
    #[error(transparent)]
    Link(#[from] LinkError),
}

impl Receivers {
    pub fn load(settings: &DeliverySettings, identity: Identity) -> Result<Self, ReceiverError> {
        if settings.receivers.values().map(Vec::len).sum::<usize>() > MAX_RECEIVERS {
            return Err(ReceiverError::TooMany);
        }
        identity.check()?;
        let identity = Arc::new(identity);

        let mut each = Vec::new();
        for kind in KINDS {
            for (settings, position) in settings
                .receivers
                .get(kind.name)
                .into_iter()
                .flatten()
                .zip(1..)
            {
                let name = settings
                    .name
                    .clone()
                    .unwrap_or_else(|| format!("{}-{position}", kind.name));
                let mut transport = endpoint(&name, settings)?;
                if let Some(path) = kind.path {
                    let prefix = transport
                        .url
                        .path()
                        .trim_end_matches('/')
                        .trim_end_matches(path)
                        .to_owned();
                    transport.url.set_path(&(prefix + path));
                }
                each.push(Receiver {
                    receiver_log: receiver_log(kind, &transport.url, settings),
                    kind,
                    transport,
                    alert_builder: AlertBuilder {
                        receiver: name,
                        alert_name: ALERT_NAME,
                        identity: Arc::clone(&identity),
                        log_text: settings.log_text,
                    },
                    min_severity: settings.min_severity,
                });
            }
        }
        let heartbeat = settings
            .heartbeat
            .as_ref()
            .map(load_heartbeat)
            .transpose()?;
        let mute = MuteSettings {
            until: settings.mute_until,
            file: settings.mute_file.clone().map(MuteFile::new),
        };
        Self {
            each,
            heartbeat,
            mute,
            identity,
        }
        .distinct()
    }

    /// As logs and metrics call them.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        let receivers = self
            .each
            .iter()
            .map(|receiver| receiver.alert_builder.receiver.as_str());
        receivers.chain(self.heartbeat.as_ref().map(|_| heartbeat::NAME))
    }

    fn distinct(self) -> Result<Self, ReceiverError> {
        let mut names = BTreeSet::new();
        if let Some(name) = self
            .names()
            .find(|&name| name.is_empty() || !names.insert(name))
        {
            return Err(ReceiverError::UnclearName(name.to_owned()));
        }
        let mut receiver_logs = BTreeSet::new();
        if let Some(repeated) = self
            .each
            .iter()
            .find(|receiver| !receiver_logs.insert(&receiver.receiver_log))
        {
            return Err(ReceiverError::Repeated(
                repeated.alert_builder.receiver.clone(),
            ));
        }
        Ok(self)
    }
}

fn endpoint(name: &str, settings: &ReceiverSettings) -> Result<Endpoint, ReceiverError> {
    Endpoint::load(settings).map_err(|reason| ReceiverError::Endpoint {
        name: name.to_owned(),
        reason,
    })
}

fn load_heartbeat(settings: &HeartbeatSettings) -> Result<Heartbeat<Endpoint>, ReceiverError> {
    let transport = endpoint(heartbeat::NAME, &settings.receiver())?;
    Ok(Heartbeat {
        transport,
        interval: settings.interval.duration(),
    })
}

/// Survives a new position or password. A new address is someone who has been told nothing.
fn receiver_log(kind: &Kind, url: &Url, settings: &ReceiverSettings) -> String {
    let address = Hash::of(url.origin().ascii_serialization())
        .and(url.path())
        .and(url.query().unwrap_or_default());
    format!(
        "{}-{}",
        kind.name,
        address.and(settings.name.as_deref().unwrap_or_default())
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    fn load(settings: &str) -> Result<Receivers, String> {
        let settings: DeliverySettings = toml::from_str(settings).unwrap();
        Receivers::load(&settings, Identity::default()).map_err(|error| error.to_string())
    }

    #[test]
    fn an_account_follows_the_address_and_not_the_position_or_password() {
        let receiver_logs = |urls: [&str; 2]| {
            let receivers = load(
                &urls
                    .map(|url| format!("[[webhook]]\nurl = '{url}'\n"))
                    .concat(),
            )
            .unwrap();
            receivers
                .each
                .into_iter()
                .map(|receiver| receiver.receiver_log)
                .collect::<Vec<_>>()
        };
        let before = receiver_logs(["http://127.0.0.1/a", "http://me:old@127.0.0.1/b"]);
        let after = receiver_logs(["http://me:new@127.0.0.1/b", "http://127.0.0.1/c"]);
        assert_eq!(before[1], after[0]);
        assert!(!before.contains(&after[1]));
    }

    #[test]
    fn alertmanagers_path_is_added_once() {
        for given in ["am", "am/", "am/api/v2/alerts"] {
            let receivers = load(&format!(
                "[[alertmanager]]\nurl = 'http://127.0.0.1/{given}'"
            ))
            .unwrap();
            assert_eq!(receivers.each[0].transport.url.path(), "/am/api/v2/alerts");
        }
    }

    #[test]
    fn unusable_settings_are_refused_without_the_url() {
        let slack = "[[slack]]\nurl = 'http://127.0.0.1/hunter2'\n";
        for (settings, expected) in [
            (
                "[[slack]]".to_owned(),
                "receiver slack-1: set one of url and url_file",
            ),
            (format!("{slack}username = 'me'"), "log in one way only"),
            (
                format!("{slack}token_file = '/nonexistent'"),
                "cannot read /nonexistent",
            ),
            (
                format!("{slack}ca_file = '/nonexistent'"),
                "does not start with https://",
            ),
            (
                slack.repeat(2),
                "receiver slack-2 has the URL of an earlier one",
            ),
            (
                format!("{slack}name = 'slack-2'\n{slack}"),
                "a name of its own",
            ),
            (slack.repeat(MAX_RECEIVERS + 1), "more than 32"),
        ] {
            let error = load(&settings).err().unwrap();
            assert!(
                error.contains(expected) && !error.contains("hunter2"),
                "{error}"
            );
        }
    }
}
