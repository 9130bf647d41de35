//! Summaries, and the captures that put the culprit into them.

use std::ops::Range;

use regex::bytes::{Regex, RegexBuilder};

const MAX_VALUE_CHARS: usize = 160;

pub fn regex(source: &str) -> Result<Regex, String> {
    RegexBuilder::new(source).unicode(false).case_insensitive(true).build().map_err(|error| error.to_string())
}

/// Whether a regex might treat one digit unlike another. Counts such as `{2}` are a false alarm,
/// which only costs speed.
pub fn tells_digits_apart(regex: &Regex) -> bool {
    regex.as_str().bytes().any(|byte| byte.is_ascii_digit())
}

/// Regexes that are tried in order. The first group of the first that matches is the value.
#[derive(Debug)]
pub struct Capture(Vec<Regex>);

impl Capture {
    pub fn new(sources: &[String]) -> Result<Self, String> {
        let with_group = |source: &String| match regex(source)? {
            regex if regex.captures_len() > 1 => Ok(regex),
            _ => Err(format!("{source:?} needs a group in brackets, for the value")),
        };
        sources.iter().map(with_group).collect::<Result<_, _>>().map(Self)
    }

    pub fn find(&self, text: &[u8]) -> Option<Range<usize>> {
        self.0.iter().find_map(|regex| Some(regex.captures(text)?.get(1)?.range()))
    }

    pub fn value(&self, text: &str) -> Option<String> {
        let value = String::from_utf8_lossy(&text.as_bytes()[self.find(text.as_bytes())?]);
        Some(value.chars().take(MAX_VALUE_CHARS).collect())
    }

    pub fn tells_digits_apart(&self) -> bool {
        self.0.iter().any(tells_digits_apart)
    }
}

/// Text with `{names}`. A part in `[brackets]` is left out unless all its names have values.
#[derive(Debug)]
pub struct Template(Vec<Part>);

#[derive(Debug)]
struct Part {
    optional: bool,
    /// Literal text and names, in turn.
    pieces: Vec<String>,
}

impl Template {
    pub fn new(text: &str) -> Self {
        let part = |(at, text): (usize, &str)| Part {
            optional: at % 2 == 1,
            pieces: text.split(['{', '}']).map(String::from).collect(),
        };
        Self(text.split(['[', ']']).enumerate().map(part).collect())
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.0.iter().flat_map(|part| part.pieces.iter().skip(1).step_by(2)).map(String::as_str)
    }

    pub fn fill(&self, value: impl Fn(&str) -> Option<String>) -> String {
        let fill_part = |part: &Part| -> Option<String> {
            let piece = |(at, piece): (usize, &String)| match at % 2 {
                0 => Some(piece.clone()),
                _ => value(piece).or_else(|| (!part.optional).then(|| "?".to_owned())),
            };
            part.pieces.iter().enumerate().map(piece).collect()
        };
        self.0.iter().filter_map(fill_part).collect()
    }
}
