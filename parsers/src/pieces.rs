//! Joins the pieces into which CRI and Docker cut a long line.

use crate::held::{Envelope, PendingText};

/// At most one unfinished line for each stream, oldest first.
#[derive(Debug, Default)]
pub(crate) struct Pieces(pub(crate) Vec<PendingText>);

impl Pieces {
    #[inline]
    pub(crate) fn position(&self, stream: u64) -> Option<usize> {
        self.0
            .iter()
            .position(|held| held.envelope().stream == stream)
    }

    /// Adds a piece to its stream's line, and returns that line's position.
    pub(crate) fn add(&mut self, piece: &[u8], envelope: &Envelope<'_>) -> usize {
        let position = self.position(envelope.stream).unwrap_or_else(|| {
            self.0.push(PendingText::new(envelope));
            self.0.len() - 1
        });
        let held = &mut self.0[position];
        held.extend(envelope, &[piece]);
        position
    }
}
