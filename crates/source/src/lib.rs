//! Where the bytes come from: followed files, the journal, or input that is replayed.

pub mod bundle;
mod compression;
mod holes;
pub mod journal;
mod lines;
mod names;
mod open_order;
mod packed;
mod place;
pub mod progress;
mod read_ahead;
mod read_limit;
pub mod replay;
mod spool;
mod status;
pub mod tail;
mod unavailable;
pub mod wake;

use std::io;
use std::path::Path;

pub use names::{component_of_path, log_name};
pub use open_order::open_order;
pub use read_ahead::Text;
pub use read_limit::ReadLimit;
pub use status::{LostLog, SourceStatus, Sources};
pub use unavailable::{UnavailableLog, Writers};

/// What failed, on which path, and what to do about it.
pub fn cannot_read(path: &Path, error: &io::Error) -> String {
    format!("cannot read {}: {}", path.display(), reason(error))
}

fn reason(error: &io::Error) -> String {
    match error.kind() {
        io::ErrorKind::PermissionDenied => {
            "permission denied (run as root, or grant CAP_DAC_READ_SEARCH)".to_owned()
        }
        io::ErrorKind::NotFound => "no such file".to_owned(),
        io::ErrorKind::UnexpectedEof => "the compressed data is truncated".to_owned(),
        _ => error.to_string(),
    }
}
