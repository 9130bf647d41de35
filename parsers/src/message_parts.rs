//! An entry's message and its `err`, picked from its fields.

use crate::Text;
use crate::search::any_double;

/// The parts of an entry that say what happened, as opposed to whom.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct MessageParts<'a> {
    /// For an unstructured entry, all of it.
    pub message: Text<'a>,
    /// The first `err` or `error` field.
    pub err: Option<Text<'a>>,
}

pub(crate) type Field<'a> = (&'a [u8], Text<'a>);

impl<'a> MessageParts<'a> {
    pub(crate) fn plain(text: &'a [u8]) -> Self {
        Self {
            message: Text::verbatim(text),
            err: None,
        }
    }

    pub(crate) fn with_fields(
        message: Text<'a>,
        mut fields: impl Iterator<Item = Field<'a>>,
    ) -> Self {
        Self {
            message,
            err: fields.find(is_err).map(|(_, value)| value),
        }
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
        Self {
            message: message.unwrap_or(Text::verbatim(text)),
            err,
        }
    }
}

pub(crate) fn is_message((key, _): &Field<'_>) -> bool {
    matches!(*key, b"msg" | b"message")
}

fn is_err((key, value): &Field<'_>) -> bool {
    matches!(*key, b"err" | b"error") && !matches!(value.raw(), b"null" | b"<nil>")
}

/// Most entries have no `err`, and a search for its rare `rr` is much cheaper than reading their fields.
#[inline]
pub(crate) fn may_hold_err(text: &[u8], from: usize) -> bool {
    any_double(b'r', text, from, |at| {
        matches!(
            text[at + 2..],
            [b'=' | b'"', ..] | [b'o', b'r', b'=' | b'"', ..]
        )
    })
}
