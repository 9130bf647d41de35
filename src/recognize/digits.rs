//! Tracks what a verdict owes to an entry's digits, so that it can be reused for other digits.

use memchr::memmem::Finder;

use super::Catalogue;
use super::phrases::PhraseId;

const MAX_PROBES: usize = 96;

/// Makes every digit a zero.
#[inline]
pub fn zero_digits(text: &mut Vec<u8>) {
    // Whole blocks are done in vector registers, where a short end would be done byte by byte.
    const BLOCK: usize = 32;
    let length = text.len();
    text.extend_from_slice(&[0; BLOCK - 1]);
    for block in text.as_chunks_mut::<BLOCK>().0 {
        *block = block.map(|byte| if byte.is_ascii_digit() { b'0' } else { byte });
    }
    text.truncate(length);
}

/// What is special about a phrase that has digits.
#[derive(Debug)]
pub struct PhraseDigits {
    /// Finds the places where the phrase would be, given the right digits.
    zeroed: Finder<'static>,
    digits: Vec<u8>,
}

impl PhraseDigits {
    pub fn of(phrase: &[u8]) -> Option<Box<Self>> {
        let (mut zeroed, digits) = (phrase.to_vec(), digits_of(phrase).collect::<Vec<_>>());
        zero_digits(&mut zeroed);
        (!digits.is_empty()).then(|| Box::new(Self { zeroed: Finder::new(&zeroed).into_owned(), digits }))
    }

    /// Whether the next digits of `text` are this phrase's.
    #[inline]
    fn start(&self, text: &[u8]) -> bool {
        self.digits.iter().copied().zip(digits_of(text)).all(|(wanted, found)| wanted == found)
    }
}

#[inline]
fn digits_of(text: &[u8]) -> impl Iterator<Item = u8> {
    text.iter().copied().filter(u8::is_ascii_digit)
}

/// A place where other digits could make or break a phrase, and which it is in this entry.
#[derive(Clone, Copy, Debug)]
pub struct Probe {
    phrase: PhraseId,
    /// Of the phrase's first digit, in the text as it was logged.
    offset: u16,
    is_there: bool,
}

impl Probe {
    #[inline]
    pub fn holds_in(self, logged: &[u8], catalogue: &Catalogue) -> bool {
        let (digits, here) =
            (&catalogue.phrases[self.phrase as usize].digits, logged.get(self.offset.into()..));
        digits.as_ref().zip(here).is_some_and(|(digits, here)| digits.start(here) == self.is_there)
    }
}

/// An entry that differs only in digits gets the same verdict if all the probes hold in it.
#[derive(Debug, Default)]
pub struct DigitQuestions {
    pub probes: Vec<Probe>,
    /// Something else was asked, which cannot be asked again cheaply.
    pub opaque: bool,
    /// The wording with every digit a zero. Empty until it is needed.
    zeroed: Vec<u8>,
    /// Where each digit is, in the wording and in the logged text.
    places: Vec<(u16, u16)>,
}

impl DigitQuestions {
    pub fn reset(&mut self) {
        self.probes.clear();
        self.zeroed.clear();
        self.opaque = false;
    }

    /// A phrase has been looked for in `wording`, which has the digits of `logged`, in their order.
    pub fn note(&mut self, phrase: PhraseId, digits: &PhraseDigits, wording: &[u8], logged: &[u8]) {
        if self.opaque || self.probes.iter().any(|probe| probe.phrase == phrase) {
            return;
        }
        if self.zeroed.is_empty() {
            self.zeroed.extend_from_slice(wording);
            zero_digits(&mut self.zeroed);
            self.places.clear();
            self.places.extend(places_of_digits(wording).zip(places_of_digits(logged)));
        }
        for at in occurrences(&digits.zeroed, &self.zeroed) {
            let place = self.places.get(self.places.partition_point(|&(place, _)| usize::from(place) < at));
            let Some(&(_, offset)) = place.filter(|_| self.probes.len() < MAX_PROBES) else {
                self.opaque = true;
                return;
            };
            self.probes.push(Probe { phrase, offset, is_there: digits.start(&wording[at..]) });
        }
    }
}

fn places_of_digits(text: &[u8]) -> impl Iterator<Item = u16> {
    (0..u16::MAX).zip(text).filter(|(_, byte)| byte.is_ascii_digit()).map(|(place, _)| place)
}

/// Where a phrase is, overlaps included. One that ends in a digit must end its number: `:4001` is
/// not in `:40012`.
pub fn occurrences(phrase: &Finder<'_>, text: &[u8]) -> impl Iterator<Item = usize> {
    let find_from = |from: usize| Some(from + phrase.find(text.get(from..)?)?);
    let ends_in_digit = phrase.needle().last().is_some_and(u8::is_ascii_digit);
    let runs_on = move |at: usize| {
        ends_in_digit && text.get(at + phrase.needle().len()).is_some_and(u8::is_ascii_digit)
    };
    std::iter::successors(find_from(0), move |at| find_from(at + 1)).filter(move |&at| !runs_on(at))
}
