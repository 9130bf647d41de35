//! Settings, from the file and the flags.

mod delivery;
mod listener;

pub use delivery::{DeliverySettings, HeartbeatSettings, ReceiverSettings, SecretUrl};
pub use listener::ListenerSettings;

pub struct Settings {
    pub listen: std::net::SocketAddr,
    pub listener: ListenerSettings,
}
