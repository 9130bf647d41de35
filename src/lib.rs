//! klogwatch follows Kubernetes control-plane logs and raises one incident that names the root cause.

mod cli;
mod daemon;
mod engine;
mod export;
#[cfg(feature = "harness")]
#[doc(hidden)]
pub mod harness;
mod pipeline;
mod recognize;
mod settings;
mod source;
mod time;

pub use cli::main;
