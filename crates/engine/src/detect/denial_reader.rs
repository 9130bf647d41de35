//! Reads RBAC refusals out of lines, each text only once.

use std::sync::Arc;

use foldhash::HashMap;

use klogwatch_model::{Hash, Time};
use klogwatch_rules::catalogue::{Catalogue, RBAC_DENIED};
use klogwatch_rules::recognize::Line;
use klogwatch_rules::recognize::rbac::{Denial, Denials};

const MAX_TEXTS_REMEMBERED: usize = 512;

#[derive(Debug)]
pub struct DenialReader {
    /// Those in the whole log, for input that is too short to hold a storm.
    pub all: Denials,
    /// By the hash of the text.
    known: HashMap<Hash, Option<Arc<Denial>>>,
}

impl DenialReader {
    pub fn new(all: Denials) -> Self {
        Self {
            all,
            known: HashMap::default(),
        }
    }

    /// The line's refusal, if a grant would be right for it.
    #[inline(always)]
    pub fn read(
        &mut self,
        line: Line<'_>,
        time: Time,
        catalogue: &Catalogue,
    ) -> Option<&Arc<Denial>> {
        line.cause(catalogue)
            .filter(|cause| &*cause.id == RBAC_DENIED)?;
        self.read_refusal(line, time)
    }

    fn read_refusal(&mut self, line: Line<'_>, time: Time) -> Option<&Arc<Denial>> {
        let key = Hash::of(without_time(line.body().text));
        if self.known.len() >= MAX_TEXTS_REMEMBERED {
            self.known.clear();
        }
        let read = || line.denial(&self.all);
        let denial = self.known.entry(key).or_insert_with(read).as_ref()?;
        self.all.add(denial, time);
        Some(denial)
    }
}

/// In JSON the time is part of the text, and would make every line a new one.
fn without_time(text: &[u8]) -> &[u8] {
    let Some(rest) = text.strip_prefix(br#"{"ts":"#) else {
        return text;
    };
    &rest[rest
        .iter()
        .take_while(|byte| matches!(byte, b'0'..=b'9' | b'.'))
        .count()..]
}
