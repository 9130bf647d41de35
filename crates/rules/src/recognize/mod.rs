//! Gives each event its pattern and its cause.

mod batch;
mod classify;
mod examples;
mod id_places;
mod mask;
pub mod membership;
mod memo;
mod openings;
mod quote;
pub mod rbac;
mod recognizer;
mod redact;
mod stated;
mod verdict;
mod witness;
mod wording;

pub use batch::{Batch, Copied, Line, Record};
pub use examples::failing_examples;
#[cfg(test)]
pub use examples::read_example;
pub use quote::{QUOTE_BYTES, SAMPLE_BYTES, message_of, quoted_source, quoted_text, readable_text};
pub use recognizer::Recognizer;
pub use redact::{
    REDACTED, is_secret_key, redact, redact_field, redact_logged_setting, redact_saved,
    redact_setting,
};
pub use stated::{LoggedSettings, may_state, stated};
pub use verdict::Verdict;
pub use witness::subject_of;
#[cfg(feature = "harness")]
pub use {classify::Classifier, mask::Masker};
