//! Fits text to a terminal's columns, and colours it.

use anstyle::{AnsiColor, Effects};
use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

use crate::advice::{Piece, pieces};
use klogwatch_model::IncidentSeverity;
use klogwatch_report::{printable, words};

/// Longer lines of prose are hard to read, however wide the terminal.
const PROSE_WIDTH: usize = 100;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Style {
    pub width: usize,
    pub colour: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Highlight {
    Plain,
    Bold,
    Faint,
    Code,
    Change,
    Good,
    Severity(IncidentSeverity),
}

impl Style {
    /// `text` must be printable already.
    pub fn paint(self, highlight: Highlight, text: &str) -> String {
        let style = match highlight {
            _ if !self.colour || text.is_empty() => return text.into(),
            Highlight::Plain => return text.into(),
            Highlight::Bold => Effects::BOLD.into(),
            Highlight::Faint => Effects::DIMMED.into(),
            Highlight::Code => AnsiColor::Cyan.on_default(),
            Highlight::Change => AnsiColor::Magenta.on_default(),
            Highlight::Good => AnsiColor::Green.on_default().bold(),
            Highlight::Severity(IncidentSeverity::Critical) => AnsiColor::Red.on_default().bold(),
            Highlight::Severity(IncidentSeverity::Warning) => AnsiColor::Yellow.on_default().bold(),
            Highlight::Severity(IncidentSeverity::Info) => AnsiColor::Blue.on_default().bold(),
        };
        format!("{style}{text}{style:#}")
    }

    pub(super) fn prose_columns(self) -> usize {
        self.columns().min(PROSE_WIDTH)
    }

    /// Below the least no layout works, and above the most a row is too long to follow.
    pub(super) fn columns(self) -> usize {
        self.width.clamp(40, 160)
    }
}

/// `text`, made printable and wrapped, with a newline after each line. The first line starts with
/// `lead` and the rest line up under its end. A word or a command in backticks is never broken, so
/// that it can be copied.
pub fn wrap(lead: &str, text: &str, style: Style) -> String {
    wrap_in(Highlight::Plain, (Highlight::Plain, lead), text, style)
}

/// Numbered steps, indented by two columns.
pub fn steps<T: AsRef<str>>(advice: &[T], style: Style) -> String {
    let step = |(step, number): (&T, usize)| wrap(&format!("  {number}. "), step.as_ref(), style);
    advice.iter().zip(1..).map(step).collect()
}

pub(super) fn wrap_in(
    highlight: Highlight,
    (lead_highlight, lead): (Highlight, &str),
    text: &str,
    style: Style,
) -> String {
    let (text, lead) = (printable(text), printable(lead));
    let (indent, limit) = (lead.width(), style.prose_columns());
    let mut lines: Vec<Vec<Word>> = vec![Vec::new()];
    let mut column = indent;
    for word in split(&text) {
        match lines.last_mut() {
            Some(line) if line.is_empty() || column + word.width <= limit => {
                column += word.width + 1;
                line.push(word);
            }
            _ => {
                column = indent + word.width + 1;
                lines.push(vec![word]);
            }
        }
    }
    let mut wrapped = style.paint(lead_highlight, &lead);
    for (index, line) in lines.iter().enumerate() {
        if index > 0 {
            wrapped += &" ".repeat(indent);
        }
        let words: Vec<_> = line
            .iter()
            .map(|word| word.painted(highlight, style))
            .collect();
        wrapped += &words.join(" ");
        wrapped.push('\n');
    }
    wrapped
}

/// What lies between two places where a line may break.
#[derive(Default)]
struct Word<'a> {
    pieces: Vec<Piece<'a>>,
    width: usize,
}

impl<'a> Word<'a> {
    fn push(&mut self, piece: Piece<'a>) {
        self.width += match piece {
            Piece::Prose(prose) => prose.width(),
            Piece::Code(code) => code.width() + 2,
        };
        self.pieces.push(piece);
    }

    fn painted(&self, highlight: Highlight, style: Style) -> String {
        let paint = |piece: &Piece| match *piece {
            Piece::Prose(prose) => style.paint(highlight, prose),
            Piece::Code(code) => format!("`{}`", style.paint(Highlight::Code, code)),
        };
        self.pieces.iter().map(paint).collect()
    }
}

fn split(text: &str) -> Vec<Word<'_>> {
    let (mut words, mut word) = (Vec::new(), Word::default());
    for piece in pieces(text) {
        let Piece::Prose(prose) = piece else {
            word.push(piece);
            continue;
        };
        for (index, part) in prose.split(' ').enumerate() {
            if index > 0 {
                words.push(std::mem::take(&mut word));
            }
            word.push(Piece::Prose(part));
        }
    }
    words.push(word);
    words.retain(|word| word.width > 0);
    words
}

/// `text`, made printable and shortened to `width` columns.
pub fn clip(text: &str, width: usize) -> String {
    words::shorten_by(&printable(text), width, columns).into_owned()
}

pub(super) fn columns(character: char) -> usize {
    character.width().unwrap_or(0)
}

/// `text`, clipped or filled to exactly `width` columns.
pub fn pad(text: &str, width: usize) -> String {
    let text = clip(text, width);
    let fill = " ".repeat(width.saturating_sub(text.width()));
    text + &fill
}

pub(super) fn up_to_column(text: &str, column: usize) -> &str {
    let mut used = 0;
    let end = text.find(|character: char| {
        used += columns(character);
        used > column
    });
    &text[..end.unwrap_or(text.len())]
}

/// The width of the widest of `cells`, once printable.
pub(super) fn widest<T: AsRef<str>>(cells: impl IntoIterator<Item = T>) -> usize {
    cells
        .into_iter()
        .map(|cell| printable(cell.as_ref()).width())
        .max()
        .unwrap_or(0)
}

#[cfg(test)]
mod tests {
    use super::*;

    const NARROW: Style = Style {
        width: 40,
        colour: false,
    };

    #[test]
    fn a_command_is_never_broken() {
        let step = "Ask etcd: `etcdctl  endpoint health --cluster --write-out=table`. Then wait.";
        let expected = "1. Ask etcd:\n   `etcdctl  endpoint health --cluster --write-out=table`.\n   Then wait.\n";
        assert_eq!(wrap("1. ", step, NARROW), expected);
    }

    #[test]
    fn wide_characters_take_two_columns() {
        assert_eq!(pad("日本語のログです", 12), "日 […] です ");
    }
}
