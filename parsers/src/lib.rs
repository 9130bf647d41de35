//! Turns the bytes of a Kubernetes log into events: klog, its wrappers and its neighbours.
//!
//! A [`Decoder`] takes bytes, cut anywhere, and hands out [`Event`]s that borrow from them. The
//! format is found line by line. There is no I/O and no clock here.
//!
//! ```
//! use klogwatch_parsers::{Decoder, Severity};
//!
//! let log = b"E0307 09:15:02.004211       1 sync.go:52] \"Sync failed\" err=\"gave up\"\n";
//! let mut seen = Vec::new();
//! Decoder::default().feed(log, &mut |event| {
//!     seen.push((event.severity, event.body.message_parts().message.to_string()));
//! });
//! assert_eq!(seen, [(Severity::Error, "Sync failed".to_owned())]);
//! ```

#![warn(missing_docs)]

mod body;
mod bounded;
mod decoder;
mod entries;
mod event;
mod format;
mod go_error;
mod held;
mod json;
mod lines;
mod message_parts;
mod month;
mod pairs;
mod paste;
mod pieces;
mod rows;
mod search;
mod severity;
mod shape;
mod source;
mod stamp;
mod text;
mod tidy;
mod wrapper;
mod writer;

pub use body::Body;
pub use bounded::{Bounded, append_without_middle};
pub use decoder::Decoder;
pub use event::Event;
pub use format::Format;
pub use go_error::{GoError, Operation, Reason};
pub use message_parts::MessageParts;
pub use paste::split_paste;
pub use severity::Severity;
pub use source::Source;
pub use stamp::Stamp;
pub use text::Text;

/// A longer entry loses its middle, and is marked as cut.
pub const MAX_ENTRY_BYTES: usize = 1 << 20;

/// JSON or brackets nested deeper than this are plain text.
const MAX_DEPTH: usize = 64;

/// Errors carry nothing: a line that is not in one format is simply tried as the next.
type Parsed<'a, T> = nom::IResult<&'a [u8], T, ()>;

/// Tabs are left alone: they mark the lines that continue an entry.
#[inline]
fn without_indent(line: &[u8]) -> &[u8] {
    &line[line.iter().take_while(|&&byte| byte == b' ').count()..]
}
