//! klogwatch follows Kubernetes control-plane logs and raises one incident that names the root cause.

mod engine;
mod export;
mod recognize;
mod settings;
mod source;
mod time;
