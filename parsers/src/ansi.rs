//! Removes the colours that a terminal program put into a log.

use memchr::memchr;

pub(crate) const ESCAPE: u8 = 0x1b;

/// Copies `line` without its control sequences (ECMA-48: `ESC [`, parameters, a final byte).
pub(crate) fn strip(mut line: &[u8], out: &mut Vec<u8>) {
    out.clear();
    while let Some(escape) = memchr(ESCAPE, line) {
        out.extend_from_slice(&line[..escape]);
        line = &line[escape + 1..];
        if let Some(sequence) = line.strip_prefix(b"[") {
            let parameters = sequence.iter().take_while(|byte| (0x20..0x40).contains(*byte)).count();
            line = sequence.get(parameters + 1..).unwrap_or_default();
        }
    }
    out.extend_from_slice(line);
}
