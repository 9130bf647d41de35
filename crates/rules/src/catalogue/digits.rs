//! Tracks what a verdict owes to an entry's digits, so that it can be reused for other digits.

use memchr::memmem::Finder;

use super::ids::Id;
use super::phrases::PhraseId;
use super::vector::Vector;

const MAX_PROBES: usize = 64;
const PROBE_BYTES: usize = 8;

/// The text with every digit made a zero. The buffer never shrinks, so it need not be filled first.
#[inline]
pub fn zero_digits<'a>(text: &[u8], buffer: &'a mut Vec<u8>) -> &'a mut [u8] {
    if buffer.len() < text.len() {
        buffer.resize(text.len(), 0);
    }
    let out = &mut buffer[..text.len()];
    let zeroed = |bytes: &[u8; _]| Vector::of(bytes).with_digits_zeroed().bytes();
    for (out, bytes) in out.as_chunks_mut().0.iter_mut().zip(text.as_chunks().0) {
        *out = zeroed(bytes);
    }
    // The last vector may overlap the one before.
    match out.last_chunk_mut().zip(text.last_chunk()) {
        Some((out, bytes)) => *out = zeroed(bytes),
        None => out.copy_from_slice(&zeroed(&Vector::at(text, 0).bytes())[..text.len()]),
    }
    out
}

/// Eight bytes of an entry as it was logged, where other digits could make or break a phrase.
#[derive(Clone, Copy, Debug)]
pub struct Probe {
    offset: u16,
    /// The phrase's digits in their places, and zero between them.
    wanted: u64,
    /// The bits in which another digit can differ from those.
    digits: u64,
    is_there: bool,
}

impl Probe {
    /// `ids` count as zeros.
    #[inline]
    pub fn holds_in(self, logged: &[u8], ids: &[Id]) -> bool {
        let offset = usize::from(self.offset);
        let Some(mut here) = logged.get(offset..).and_then(<[u8]>::first_chunk).copied() else {
            return false;
        };
        for Id { place, .. } in ids {
            for at in place.start.max(offset)..place.end.min(offset + PROBE_BYTES) {
                here[at - offset] = b'0';
            }
        }
        ((u64::from_le_bytes(here) ^ self.wanted) & self.digits == 0) == self.is_there
    }

    /// One that covers the first of these `(place, digit)` and all others in reach, and how many that is.
    fn over(digits: &[(u16, u8)], is_there: bool, logged: &[u8]) -> Option<(Self, usize)> {
        let offset = digits.first()?.0.min(
            logged
                .len()
                .checked_sub(PROBE_BYTES)?
                .try_into()
                .unwrap_or(u16::MAX),
        );
        let in_reach =
            digits.partition_point(|(place, _)| usize::from(place - offset) < PROBE_BYTES);
        let mut wanted = [0; PROBE_BYTES];
        digits[..in_reach]
            .iter()
            .for_each(|&(place, digit)| wanted[usize::from(place - offset)] = digit);
        // Digits differ only in their low four bits, and each has bit 4 set.
        let wanted = u64::from_le_bytes(wanted);
        let digits = (wanted >> 4 & u64::from_le_bytes([1; PROBE_BYTES])) * 0xf;
        Some((
            Self {
                offset,
                wanted,
                digits,
                is_there,
            },
            in_reach,
        ))
    }
}

/// An entry that differs only in digits gets the same verdict if all the probes hold in it.
#[derive(Debug, Default)]
pub struct DigitQuestions {
    pub probes: Vec<Probe>,
    /// Something else was asked, which cannot be asked again cheaply.
    pub opaque: bool,
    asked: Vec<PhraseId>,
    /// The wording with every digit a zero. Stale while nothing has been asked, as is `places`.
    zeroed: Vec<u8>,
    /// Where each digit is, in the wording and in the logged text.
    places: Vec<(u16, u16)>,
}

impl DigitQuestions {
    /// Probes are made only for a verdict that will be kept.
    pub fn reset(&mut self, will_be_kept: bool) {
        self.probes.clear();
        self.asked.clear();
        self.opaque = !will_be_kept;
    }

    /// A phrase has been looked for in `wording`, which has the digits of `logged`, in their order.
    pub fn ask(&mut self, id: PhraseId, phrase: &[u8], wording: &[u8], logged: &[u8]) {
        if self.opaque || self.asked.contains(&id) {
            return;
        }
        if self.asked.is_empty() {
            zero_digits(wording, &mut self.zeroed);
            self.zeroed.truncate(wording.len());
            self.places.clear();
        }
        self.asked.push(id);
        self.opaque = self.add_probes(phrase, wording, logged).is_none();
    }

    fn add_probes(&mut self, phrase: &[u8], wording: &[u8], logged: &[u8]) -> Option<()> {
        let wanted = phrase.iter().copied().filter(u8::is_ascii_digit);
        let mut buffer = Vec::new();
        let zeroed_phrase = Finder::new(&*zero_digits(phrase, &mut buffer));
        let earlier_probes = self.probes.len();
        for at in occurrences(&zeroed_phrase, &self.zeroed) {
            if self.places.is_empty() {
                self.places
                    .extend(places_of_digits(wording).zip(places_of_digits(logged)));
            }
            let first = self
                .places
                .partition_point(|&(place, _)| usize::from(place) < at);
            let places = self
                .places
                .get(first..first + wanted.clone().count())?
                .iter()
                .map(|&(_, place)| place);
            let digits: Vec<_> = places.zip(wanted.clone()).collect();
            // One wrong digit shows that the phrase is not here, but it takes them all to show that it is.
            if let Some(wrong) = digits
                .iter()
                .position(|&(place, digit)| logged[usize::from(place)] != digit)
            {
                self.probes
                    .push(Probe::over(&digits[wrong..], false, logged)?.0);
            } else {
                // Where else it is, or is not, no longer matters.
                self.probes.truncate(earlier_probes);
                let mut rest = &digits[..];
                while !rest.is_empty() {
                    let (probe, covered) = Probe::over(rest, true, logged)?;
                    self.probes.push(probe);
                    rest = &rest[covered..];
                }
                break;
            }
            (self.probes.len() <= MAX_PROBES).then_some(())?;
        }
        Some(())
    }
}

fn places_of_digits(text: &[u8]) -> impl Iterator<Item = u16> {
    (0..u16::MAX)
        .zip(text)
        .filter(|(_, byte)| byte.is_ascii_digit())
        .map(|(place, _)| place)
}

/// Where a phrase is, overlaps included. One that ends in a digit must end its number: `:4001` is
/// not in `:40012`.
pub fn occurrences(phrase: &Finder<'_>, text: &[u8]) -> impl Iterator<Item = usize> {
    let find_from = |from: usize| Some(from + phrase.find(text.get(from..)?)?);
    let ends_in_digit = phrase.needle().last().is_some_and(u8::is_ascii_digit);
    let runs_on = move |at: usize| {
        ends_in_digit
            && text
                .get(at + phrase.needle().len())
                .is_some_and(u8::is_ascii_digit)
    };
    std::iter::successors(find_from(0), move |at| find_from(at + 1)).filter(move |&at| !runs_on(at))
}
