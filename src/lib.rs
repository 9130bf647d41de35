//! klogwatch follows Kubernetes control-plane logs and raises one alert with the decisive line and the fix.

mod cli;
mod daemon;
#[cfg(feature = "harness")]
#[doc(hidden)]
pub mod harness;
mod settings;

pub use cli::main;
