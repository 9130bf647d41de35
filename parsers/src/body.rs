//! An entry's text, and its message and fields on demand.

use crate::format::{calico, console, klog, logfmt};
use crate::json::Members;
use crate::search::any_double;
use crate::{Format, Text};

/// Everything after the header. Nothing in it is parsed until it is asked for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Body<'a> {
    /// How to read the text.
    pub format: Format,
    /// As it stands in the log, quotes and escapes included.
    pub text: &'a [u8],
}

/// The parts of an entry that say what happened, as opposed to whom.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Gist<'a> {
    /// For an unstructured entry, all of it.
    pub message: Text<'a>,
    /// The first `err` or `error` field.
    pub err: Option<Text<'a>>,
}

pub(crate) type Field<'a> = (&'a [u8], Text<'a>);

impl<'a> Gist<'a> {
    pub(crate) fn plain(text: &'a [u8]) -> Self {
        Self { message: Text::verbatim(text), err: None }
    }

    pub(crate) fn with_fields(message: Text<'a>, mut fields: impl Iterator<Item = Field<'a>>) -> Self {
        Self { message, err: fields.find(is_err).map(|(_, value)| value) }
    }

    /// For formats whose message is a field like any other.
    pub(crate) fn from_fields(text: &'a [u8], fields: impl Iterator<Item = Field<'a>>) -> Self {
        let (mut message, mut err, may_have_err) = (None, None, may_hold_err(text, 0));
        for field in fields {
            if is_message(&field) {
                message = message.or(Some(field.1));
            } else if is_err(&field) {
                err = err.or(Some(field.1));
            }
            if message.is_some() && (err.is_some() || !may_have_err) {
                break;
            }
        }
        Self { message: message.unwrap_or(Text::verbatim(text)), err }
    }
}

fn is_message((key, _): &Field<'_>) -> bool {
    matches!(*key, b"msg" | b"message")
}

fn is_err((key, value): &Field<'_>) -> bool {
    matches!(*key, b"err" | b"error") && !matches!(value.raw(), b"null" | b"<nil>")
}

/// Most entries have no `err`, and a search for its rare `rr` is much cheaper than reading their fields.
#[inline]
pub(crate) fn may_hold_err(text: &[u8], from: usize) -> bool {
    any_double(b'r', text, from, |at| {
        matches!(text[at + 2..], [b'=' | b'"', ..] | [b'o', b'r', b'=' | b'"', ..])
    })
}

/// Keys that JSON and logfmt use for what klog has in its header.
fn is_header(field: &Field<'_>) -> bool {
    is_message(field) || matches!(field.0, b"ts" | b"time" | b"level" | b"caller")
}

impl<'a> Body<'a> {
    /// The message and its `err`.
    #[inline]
    pub fn gist(self) -> Gist<'a> {
        match self.format {
            Format::Klog => klog::gist(self.text),
            Format::Json => Gist::from_fields(self.text, Members::of(self.text)),
            Format::Logfmt => Gist::from_fields(self.text, logfmt::fields(self.text)),
            Format::Console => {
                let (message, fields) = console::split(self.text);
                Gist::with_fields(message, fields)
            }
            Format::Calico => {
                let (message, fields) = calico::split(self.text);
                Gist::with_fields(message, fields)
            }
            _ => Gist::plain(self.text),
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
