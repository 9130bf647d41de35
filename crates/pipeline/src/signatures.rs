//! Tells which program wrote a log from the log's own text.

use klogwatch_model::{Logger, Program, Programs, Role, Tier};
use klogwatch_parsers::{Decoder, Event, Format};

use super::naming::commands;

/// What a banner, a usage text, a stack or a pasted command counts for. Any other line counts for one.
const BANNER_VOTES: usize = 20;
/// Without a banner, one line in this many must speak for the program.
const LINES_FOR_A_VOTE: usize = 20;

/// How many of a log's lines have spoken for each program so far.
#[derive(Debug, Default)]
pub struct Votes {
    lines: usize,
    /// Only those with a vote, by their place in `Programs::all`.
    programs: Vec<Candidate>,
    /// The first program that a pasted command or a usage text names, and that is not known.
    asked_for: Option<String>,
}

#[derive(Debug)]
struct Candidate {
    place: usize,
    program: &'static Program,
    votes: usize,
    has_source_file: bool,
    /// The text has the word that tells this fork from the program that it is built on.
    is_fork: bool,
}

impl Votes {
    pub fn count(&mut self, bytes: &[u8]) {
        let mut count = |event: &Event<'_>| self.count_event(event);
        let mut decoder = Decoder::default();
        decoder.feed(bytes, &mut count);
        decoder.finish(&mut count);

        for (place, program) in Programs::built_in().all().iter().enumerate() {
            if let Some(fork) = &program.text.fork_of
                && memchr::memmem::find(bytes, fork.word.as_bytes()).is_some()
            {
                self.candidate(place, program).is_fork = true;
            }
        }
    }

    /// The program of a log that has no name to trust.
    pub fn winner(&self) -> Option<&str> {
        let needed = BANNER_VOTES.min(self.lines / LINES_FOR_A_VOTE + 1);
        let best = self.best(|candidate| candidate.votes >= needed);
        match (best, &self.asked_for) {
            (Some(best), Some(asked_for)) if best.votes < BANNER_VOTES => Some(asked_for),
            (Some(best), _) => Some(self.name_of(best)),
            (None, asked_for) => asked_for.as_deref(),
        }
    }

    /// The program of a log that has a name of its own, which it keeps against a stray line or an add-on.
    pub fn clear_winner(&self) -> Option<&str> {
        let needed = BANNER_VOTES.min(self.lines / 2 + 1);
        let best = self.best(|it| it.votes >= needed && it.program.role != Role::AddOn)?;
        Some(self.name_of(best))
    }

    /// The other programs whose lines were pasted among those of `winner`.
    pub fn pasted_beside(&self, winner: &str) -> Vec<&'static Program> {
        let is_alone =
            |program: &Program| program.tier() != Tier::Other && program.stands_for.is_empty();
        if !Programs::built_in().named(winner).is_some_and(is_alone) {
            return Vec::new();
        }
        self.programs
            .iter()
            .filter(|candidate| candidate.has_source_file)
            .map(|candidate| candidate.program)
            .filter(|program| is_alone(program) && program.name != winner)
            .collect()
    }

    fn best(&self, is_eligible: impl Fn(&Candidate) -> bool) -> Option<&Candidate> {
        let eligible = self.programs.iter().filter(|it| is_eligible(it));
        eligible.max_by_key(|candidate| {
            let holds_others = candidate.program.text.holds_others;
            let votes = if holds_others { 0 } else { candidate.votes };
            (holds_others, votes, std::cmp::Reverse(candidate.place))
        })
    }

    fn name_of(&self, winner: &Candidate) -> &'static str {
        let fork = self.programs.iter().find(|candidate| {
            let origin = candidate.program.text.fork_of.as_ref();
            candidate.is_fork && origin.is_some_and(|it| it.program == winner.program.name)
        });
        &fork.unwrap_or(winner).program.name
    }

    fn count_event(&mut self, event: &Event<'_>) {
        if event.component.is_some() {
            return;
        }
        self.lines += 1;
        let programs = Programs::built_in();
        let text = String::from_utf8_lossy(event.body.text);
        let is_plain = event.body.format == Format::Plain;
        let asked_for = is_plain.then(|| commands::asked_for(&text)).flatten();
        let named = asked_for.or_else(|| commands::in_usage(&text));
        if let Some(name) = named.filter(|name| programs.named(name).is_none()) {
            self.asked_for.get_or_insert_with(|| name.to_owned());
        }
        let file = source_file(event);
        for (place, program) in programs.all().iter().enumerate() {
            let is_own_file = file.is_some_and(|file| has_file(program, file));
            let votes = if asked_for == Some(&program.name) {
                BANNER_VOTES
            } else {
                votes_of_line(program, event.body.format, &text).max(usize::from(is_own_file))
            };
            if votes > 0 {
                let candidate = self.candidate(place, program);
                candidate.votes += votes;
                candidate.has_source_file |= is_own_file;
            }
        }
    }

    fn candidate(&mut self, place: usize, program: &'static Program) -> &mut Candidate {
        let known = self.programs.iter().position(|it| it.place == place);
        let at = known.unwrap_or(self.programs.len());
        if known.is_none() {
            self.programs.push(Candidate {
                place,
                program,
                votes: 0,
                has_source_file: false,
                is_fork: false,
            });
        }
        &mut self.programs[at]
    }
}

fn votes_of_line(program: &Program, format: Format, text: &str) -> usize {
    let signature = &program.text;
    let holds = |phrases: &[String]| phrases.iter().any(|phrase| text.contains(phrase));
    match format {
        Format::Klog if signature.logger == Some(Logger::Logrus) => 0,
        Format::Console if is_event_from(program, text) => 1,
        _ if holds(&signature.banners) => BANNER_VOTES,
        Format::Capnslog => usize::from(signature.logger == Some(Logger::Capnslog)),
        Format::Calico => usize::from(signature.logger == Some(Logger::Calico)),
        _ => usize::from(holds(&signature.phrases)),
    }
}

/// The `From` column of the events that `kubectl describe` lists.
fn is_event_from(program: &Program, text: &str) -> bool {
    let mut first_words = text.split([',', ' ']).take(6);
    text.contains("  ") && first_words.any(|word| word == program.name)
}

/// The Go file that logged it, less `.go`. People often cut off the rest of a klog header.
#[inline(always)]
pub fn source_file<'a>(event: &Event<'a>) -> Option<&'a [u8]> {
    match event.source {
        Some(source) => source.file.strip_suffix(b".go"),
        None => {
            let first_word = event.body.text.split(|&byte| byte == b' ').next()?;
            let end = memchr::memmem::find(first_word.strip_suffix(b"]")?, b".go:")?;
            Some(&first_word[..end])
        }
    }
}

pub fn has_file(program: &Program, file: &[u8]) -> bool {
    let files = &program.text.files;
    files.iter().any(|own| own.as_bytes() == file)
}
