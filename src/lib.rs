//! klogwatch follows Kubernetes control-plane logs and raises one incident that names the root cause.

mod cli;
mod daemon;
mod engine;
mod export;
mod pipeline;
mod recognize;
mod settings;
mod source;
mod time;

pub use cli::main;
