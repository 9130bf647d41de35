//! Shares the brief's bytes among its sections, and says what did not fit.

use super::places::{LineLocation, LineLocations};
use crate::markdown::escape::fence;
use klogwatch_report::words;

/// Kept for the note on what was left out.
const NOTE_BYTES: usize = 450;

pub struct Section<'a> {
    pub title: &'static str,
    /// Its share of the room, against the other sections'.
    pub weight: usize,
    /// The most telling first.
    pub entries: Entries<'a>,
}

pub enum Entries<'a> {
    Markdown(Vec<String>),
    /// They share one fence.
    Quotes(Vec<Quote<'a>>),
}

/// A row that says whose line it is and where, and then the line.
pub struct Quote<'a> {
    pub label: String,
    pub place: LineLocation<'a>,
    pub text: String,
}

impl<'a> Section<'a> {
    fn len(&self) -> usize {
        match &self.entries {
            Entries::Markdown(entries) => entries.len(),
            Entries::Quotes(quotes) => quotes.len(),
        }
    }

    fn render(&self, count: usize, places: &mut LineLocations<'a>) -> String {
        let body = match &self.entries {
            _ if count == 0 => return String::new(),
            Entries::Markdown(entries) => entries[..count].join("\n"),
            Entries::Quotes(quotes) => {
                // Neither row can begin with a fence.
                let rows = |it: &Quote<'a>| {
                    format!("# {}{}\n> {}", it.label, places.name(it.place), it.text)
                };
                let rows: Vec<_> = quotes[..count].iter().map(rows).collect();
                fence("text", &rows.join("\n"))
            }
        };
        format!("\n## {}\n{body}\n", self.title)
    }
}

/// As many entries as fit in `room` bytes. The section that is furthest below its share takes the
/// next, so a flood in one leaves room for the others.
pub fn fit(sections: &[Section<'_>], room: usize) -> String {
    let mut counts = vec![0; sections.len()];
    let mut taken = vec![0; sections.len()];
    let mut growing: Vec<_> = (0..sections.len()).collect();
    let mut text = String::new();
    while let Some(&next) = growing
        .iter()
        .min_by_key(|&&index| taken[index] / sections[index].weight)
    {
        counts[next] += 1;
        let longer = (counts[next] <= sections[next].len()).then(|| render(sections, &counts));
        match longer.filter(|longer| longer.len() + NOTE_BYTES <= room) {
            Some(longer) => {
                taken[next] += longer.len().saturating_sub(text.len());
                text = longer;
            }
            None => {
                counts[next] -= 1;
                growing.retain(|&index| index != next);
            }
        }
    }
    text + &left_out(sections, &counts)
}

fn render(sections: &[Section<'_>], counts: &[usize]) -> String {
    let (mut text, mut places) = (String::new(), LineLocations::default());
    for (section, &count) in sections.iter().zip(counts) {
        text += &section.render(count, &mut places);
    }
    text + &places.legend()
}

fn left_out(sections: &[Section<'_>], counts: &[usize]) -> String {
    let mut parts = Vec::new();
    for (section, count) in sections.iter().zip(counts) {
        if let more @ 1.. = section.len() - count {
            parts.push(format!("{more} of \"{}\"", section.title));
        }
    }
    parts.push("routine lines".into());
    format!(
        "\n## Left out\n{}. `--format json` has every pattern.\n",
        words::capital(&words::list(&parts))
    )
}
