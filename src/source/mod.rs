//! Where the bytes come from.

mod status;

pub use status::{SourceStatus, Sources};
