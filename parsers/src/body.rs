//! An entry's text, and its message and fields on demand.

use crate::format::{calico, console, klog, logfmt};
use crate::json::Members;
use crate::message_parts::{Field, MessageParts, is_message, may_hold_err};
use crate::{Format, Text};

/// Everything after the header. Nothing in it is parsed until it is asked for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Body<'a> {
    /// How to read the text.
    pub format: Format,
    /// As it stands in the log, quotes and escapes included.
    pub text: &'a [u8],
}

/// Keys that JSON and logfmt use for what klog has in its header.
fn is_header(field: &Field<'_>) -> bool {
    is_message(field) || matches!(field.0, b"ts" | b"time" | b"level" | b"caller")
}

impl<'a> Body<'a> {
    /// The message and its `err`.
    #[inline]
    pub fn message_parts(self) -> MessageParts<'a> {
        match self.format {
            Format::Klog => klog::message_parts(self.text),
            Format::Json => MessageParts::from_fields(self.text, Members::of(self.text)),
            Format::Logfmt => MessageParts::from_fields(self.text, logfmt::fields(self.text)),
            Format::Console => {
                let (message, fields) = console::split(self.text);
                MessageParts::with_fields(message, fields)
            }
            Format::Calico => {
                let (message, fields) = calico::split(self.text);
                MessageParts::with_fields(message, fields)
            }
            _ => MessageParts::plain(self.text),
        }
    }

    /// A quick test that is false only if no `err` field starts at or after this offset.
    #[inline]
    pub fn may_have_err_from(self, offset: usize) -> bool {
        may_hold_err(self.text, offset)
    }

    /// The keys and values, in order. Keys can repeat.
    pub fn fields(self) -> impl Iterator<Item = (&'a [u8], Text<'a>)> {
        let fields: Box<dyn Iterator<Item = Field<'a>>> = match self.format {
            Format::Klog => Box::new(klog::fields(self.text).filter(|field| field.0 != b"msg")),
            Format::Json => Box::new(Members::of(self.text).filter(|field| !is_header(field))),
            Format::Logfmt => Box::new(logfmt::fields(self.text).filter(|field| !is_header(field))),
            Format::Console => Box::new(console::split(self.text).1),
            Format::Calico => Box::new(calico::split(self.text).1),
            _ => Box::new(std::iter::empty()),
        };
        fields
    }
}
