//! How much to read from a source at a time.

use memchr::memchr_iter;

/// What all the batches that are held at once may be made from.
const ALL_BYTES: usize = 1 << 20;
/// A record takes over a hundred bytes, however short its line is.
const ALL_LINES: usize = 64 << 10;
/// An empty line makes no record.
const SHORTEST_LINE: usize = "a\n".len();

#[derive(Clone, Copy, Debug)]
pub struct ReadLimit {
    pub bytes: usize,
    lines: usize,
}

impl ReadLimit {
    /// For each of this many sources, which all hold a batch at once.
    pub fn of(sources: usize) -> Self {
        let sources = sources.max(1);
        Self {
            bytes: (ALL_BYTES / sources).clamp(2 << 10, 64 << 10),
            lines: (ALL_LINES / sources).max(64),
        }
    }

    /// For a log of so many bytes among others. A large one gets more, or most reads would be tiny.
    pub fn among(logs: usize, bytes: u64, all_bytes: u64) -> Self {
        let share = usize::try_from(all_bytes / bytes.max(1)).unwrap_or(usize::MAX);
        Self::of(logs.min(share / 2))
    }

    /// For a source that holds this many batches.
    pub fn held(self, batches: usize) -> Self {
        Self {
            lines: self.lines.div_ceil(batches),
            ..self
        }
    }

    /// So many bytes cannot hold too many lines. For a reader that cannot put any back.
    pub fn safe_bytes(self) -> usize {
        self.bytes.min(self.lines * SHORTEST_LINE)
    }

    /// The text, less any lines that are too many.
    pub fn take(self, text: &[u8]) -> &[u8] {
        let newlines = || memchr_iter(b'\n', text);
        // Counting is much faster than finding the last one that fits.
        if text.len() <= self.safe_bytes() || newlines().count() <= self.lines {
            return text;
        }
        newlines()
            .nth(self.lines - 1)
            .map_or(text, |newline| &text[..=newline])
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_very_short_lines_shorten_a_read() {
        let read_limit = ReadLimit::of(16);
        let (short, usual) = (
            "a\n".repeat(read_limit.bytes / 2),
            format!("{:127}\n", "").repeat(read_limit.bytes / 128),
        );
        assert_eq!(
            read_limit.take(short.as_bytes()),
            "a\n".repeat(ALL_LINES / 16).as_bytes()
        );
        assert_eq!(read_limit.take(usual.as_bytes()).len(), read_limit.bytes);
    }
}
