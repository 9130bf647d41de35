//! Examines a node: what should run there and whether it does, what is wrong in its files, and what has changed.
//!
//! Paths are as the node names them. Nothing here runs a program or keeps a private key, and only `probe`
//! uses the network.

mod certificate;
mod changes;
mod checks;
mod config;
mod examination;
mod facts;
mod files;
mod flags;
mod inspection;
mod inventory;
mod layout;
mod machine;
mod manifest;
mod mounts;
mod network;
mod node;
mod probe;
mod proc;
mod processes;
mod program;
mod read_config;
mod root;
mod services;
mod static_pods;
mod trust;
mod units;
mod upgrade;
mod watcher;
mod yaml;

pub use changes::Snapshot;
pub use examination::{Examination, Options, examine, examine_root};
pub use files::Files;
pub use inspection::Inspection;
pub use inventory::Inventory;
pub use root::Root;
pub use upgrade::check_upgrade;
pub use watcher::Watcher;

#[cfg(test)]
mod tests;
