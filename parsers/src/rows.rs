//! Joins the rows of a pasted line that a terminal had wrapped.
//!
//! A row with no header goes on from the one before if it closes that one's quotes, or that one fills the terminal.
//! kubectl folds a long `message:` in YAML too, and indents the rest.

use crate::format::go;
use crate::lines::Position;
use crate::{Format, format, without_indent, wrapper};

/// The widths that a terminal may have.
const WIDTHS: std::ops::RangeInclusive<usize> = 60..=400;
/// A pager or `systemctl status` has cut off the rest of a line that ends so.
const CUT_ENDINGS: [&str; 4] = [">", "$", "...", "…"];
const MAX_ROWS: usize = 64;

#[derive(Debug, Default)]
pub(crate) struct Rows {
    waiting: Option<Waiting>,
    /// The terminal's width, once a wrapped line has shown it.
    terminal: Option<usize>,
}

#[derive(Debug)]
struct Waiting {
    line: Vec<u8>,
    place: Position,
    rows: usize,
    last_width: usize,
}

impl Rows {
    /// Calls `on_line` for each line that is known to be whole.
    pub(crate) fn add(
        &mut self,
        row: &[u8],
        place: Position,
        mut on_line: impl FnMut(&[u8], Position),
    ) {
        let row = without_frame(row.strip_suffix(b"\r").unwrap_or(row));
        let width = String::from_utf8_lossy(row).chars().count();
        let has_header = has_header(row);
        if let Some(waiting) = self.waiting.as_mut().filter(|it| it.may_take(row, width)) {
            let is_as_wide = [Some(width), self.terminal].contains(&Some(waiting.last_width));
            let closes_quotes = ends_inside_quotes(&waiting.line) && row.contains(&b'"');
            let starts_line = has_header || go::is_exit_line(row) || row.starts_with(b"-- ");
            if is_yaml_message(&waiting.line) {
                if indent(row) > indent(&waiting.line) {
                    waiting.line.push(b' ');
                    return waiting.join(row, width, place);
                }
            } else if !starts_line && (is_as_wide || closes_quotes) {
                self.terminal = self.terminal.max(Some(waiting.last_width));
                return waiting.join(row, width, place);
            }
        }
        self.finish(&mut on_line);
        if (has_header || is_yaml_message(row)) && WIDTHS.contains(&width) {
            self.waiting = Some(Waiting {
                line: row.to_vec(),
                place,
                rows: 1,
                last_width: width,
            });
        } else {
            on_line(row, place);
        }
    }

    /// How many rows have not been handed on yet.
    pub(crate) fn waiting(&self) -> u64 {
        self.waiting.as_ref().map_or(0, |it| it.rows as u64)
    }

    /// Gives up the line that waits for another row.
    pub(crate) fn finish(&mut self, mut on_line: impl FnMut(&[u8], Position)) {
        if let Some(waiting) = self.waiting.take() {
            on_line(&waiting.line, waiting.place);
        }
    }
}

impl Waiting {
    fn may_take(&self, row: &[u8], width: usize) -> bool {
        let is_row = !row.trim_ascii().is_empty() && width <= *WIDTHS.end();
        let text = self.line.trim_ascii_end();
        let is_cut = CUT_ENDINGS.iter().any(|it| text.ends_with(it.as_bytes()));
        is_row && !is_cut && self.rows < MAX_ROWS && WIDTHS.contains(&self.last_width)
    }

    fn join(&mut self, row: &[u8], width: usize, place: Position) {
        let text = self.line.trim_ascii_end();
        // A dashboard pads its rows, and breaks them at a space, a slash or a dash.
        let is_padded = text.len() < self.line.len();
        let needs_space = is_padded && !text.ends_with(b"/") && !text.ends_with(b"-");
        self.line.truncate(text.len());
        self.line.extend(needs_space.then_some(b' '));
        let is_indented = self.line.starts_with(b" ");
        self.line.extend(if is_padded || is_indented {
            without_indent(row)
        } else {
            row
        });
        self.place.bytes += place.bytes;
        self.place.may_be_untidy |= place.may_be_untidy;
        self.rows += 1;
        self.last_width = width;
    }
}

/// k9s draws a frame around a log.
fn without_frame(row: &[u8]) -> &[u8] {
    let row = row.strip_prefix("│ ".as_bytes()).unwrap_or(row);
    row.strip_suffix(" │".as_bytes()).unwrap_or(row)
}

fn has_header(row: &[u8]) -> bool {
    let row = without_indent(row);
    wrapper::peel(row, true).is_some() || format::parse(row).format != Format::Plain
}

fn is_yaml_message(line: &[u8]) -> bool {
    without_indent(line).starts_with(b"message: ")
}

fn indent(row: &[u8]) -> usize {
    row.len() - without_indent(row).len()
}

fn ends_inside_quotes(mut text: &[u8]) -> bool {
    let mut is_inside = false;
    loop {
        text = match text {
            [] => return is_inside,
            [b'\\', _, rest @ ..] | [b'\'', b'"', b'\'', rest @ ..] => rest,
            [byte, rest @ ..] => {
                is_inside ^= *byte == b'"';
                rest
            }
        };
    }
}
