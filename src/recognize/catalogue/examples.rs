//! Runs the lines that each cause must and must not match.

use std::sync::Arc;

use klogwatch_parsers::{Decoder, Event};

use super::schema::Example;
use super::{Catalogue, Cause};
use crate::recognize::{Component, Recognizer, Subject};

impl Example {
    pub fn line(&self) -> &str {
        let (Self::Line(line) | Self::From { line, .. }) = self;
        line
    }

    fn cause(&self, recognizer: &mut Recognizer) -> Option<Arc<str>> {
        let name = match self {
            Self::Line(_) => "example",
            Self::From { component, .. } => component,
        };
        let component = Component::new(name, recognizer.catalogue());
        let mut causes = Vec::new();
        let mut decoder = Decoder::default();
        let mut recognize = |event: &Event<'_>| {
            causes.push(recognizer.recognize_one(&Subject::of(event, &component)).verdict.cause)
        };
        decoder.feed(self.line().as_bytes(), &mut recognize);
        decoder.finish(&mut recognize);
        Some(Arc::clone(&recognizer.catalogue().cause((*causes.first()?)?).id))
    }
}

impl Cause {
    /// Lines that have this cause.
    pub fn examples(&self) -> impl Iterator<Item = &str> {
        self.matches.iter().map(Example::line)
    }
}

impl Catalogue {
    pub fn example_count(&self) -> usize {
        self.causes.iter().map(|cause| cause.matches.len() + cause.not_matches.len()).sum()
    }

    /// One sentence for each example that does not hold.
    pub fn failing_examples(self: &Arc<Self>) -> Vec<String> {
        let mut recognizer = Recognizer::new(Arc::clone(self));
        let mut failures = Vec::new();
        for cause in &self.causes {
            for (examples, wanted, must) in
                [(&cause.matches, true, "must"), (&cause.not_matches, false, "must not")]
            {
                for example in examples {
                    let found = example.cause(&mut recognizer);
                    if (found.as_ref() == Some(&cause.id)) != wanted {
                        let found = found.as_deref().unwrap_or("no cause");
                        failures.push(format!(
                            "{} {must} match this line, which got {found}: {}",
                            cause.id,
                            example.line()
                        ));
                    }
                }
            }
        }
        failures
    }
}
