//! Looks at the start of a pipe. A log may never end and is read as it comes; the rest is read whole.

use std::io::{self, Cursor, ErrorKind, Read};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use super::form::{Form, Layer};
use super::found_logs::{Found, FoundLogs, Item};
use super::peek::Peek;
use super::start::{HEAD_BYTES, Start};
use crate::log_name;
use crate::packed::{Order, Packed};
use crate::place::{LogLocation, Step, Store};
use crate::read_ahead::{ReadAhead, Text};
use crate::replay::{PIPE_PATIENCE, Size};

/// A pipe that ends within this time of its first byte, and this size, is as good as a file.
const FIRST_WAIT: Duration = Duration::from_millis(500);
const FIRST_BYTES: usize = 4 << 20;

/// Adds the pipe as a log, or returns all of it.
pub fn stream_or_keep(
    pipe: impl Read + Send + 'static,
    item: &dyn Fn(LogLocation, u64) -> Item,
    found_logs: &mut FoundLogs,
) -> io::Result<Option<Arc<Packed>>> {
    let mut pipe = ReadAhead::start(|| Ok(Box::new(pipe)), PIPE_PATIENCE)?;
    let (first, has_ended) = first_bytes(&mut pipe)?;
    let mut rest = BlockingReader(pipe);
    if !has_ended && let Some((steps, start)) = plain_log(&first)? {
        let pipe: Text = Box::new(Cursor::new(first).chain(rest));
        let place = steps.into_iter().fold(
            LogLocation::from(Store::Pipe(Mutex::new(Some(pipe)))),
            |it, step| it.then(step),
        );
        let item = item(place, 0);
        found_logs.logs.push(Found::new(
            &item,
            log_name(item.name.as_ref().as_ref()),
            start,
            Size::Pipe,
        ));
        return Ok(None);
    }
    let (mut packed, mut buffer) = (Packed::new(&found_logs.spool), vec![0; 64 << 10]);
    packed.push(&first)?;
    while let length @ 1.. = rest.read(&mut buffer)? {
        packed.push(&buffer[..length])?;
    }
    packed.finish(Order::Bytes).map(Some)
}

fn first_bytes(pipe: &mut Text) -> io::Result<(Vec<u8>, bool)> {
    let (mut first, mut buffer, mut began) = (Vec::new(), vec![0; 64 << 10], None::<Instant>);
    while first.len() < FIRST_BYTES && began.is_none_or(|began| began.elapsed() < FIRST_WAIT) {
        match pipe.read(&mut buffer) {
            Ok(0) => return Ok((first, true)),
            Ok(length) => {
                first.extend_from_slice(&buffer[..length]);
                began.get_or_insert_with(Instant::now);
            }
            Err(error) if error.kind() == ErrorKind::WouldBlock => {}
            Err(error) => return Err(error),
        }
    }
    Ok((first, false))
}

/// The way to its text, if these bytes begin a log that can be read in the order in which it comes.
fn plain_log(first: &[u8]) -> io::Result<Option<(Vec<Step>, Start)>> {
    let mut packed = Packed::default();
    packed.push(first)?;
    let (mut place, mut steps) = (
        LogLocation::from(Store::Packed(packed.finish(Order::Bytes)?)),
        Vec::new(),
    );
    loop {
        let mut text = Peek::new(place.open(None)?);
        let head = text.peek(HEAD_BYTES);
        let step = match Layer::of(head) {
            Some(Layer::Compressed(codec)) if steps.is_empty() => Step::Decompress(codec),
            Some(Layer::Marked) if steps.len() < 2 => Step::Transcode,
            Some(_) => return Ok(None),
            None => {
                let start = Start::of(head);
                // `kubectl logs -f --prefix` does not end.
                let is_plain = matches!(Form::of(head, &start), Form::Plain | Form::Prefixed(_));
                return Ok((is_plain && !head.is_empty()).then_some((steps, start)));
            }
        };
        place = place.then(*steps.push_mut(step));
    }
}

/// Waits for as long as it takes.
struct BlockingReader(Text);

impl Read for BlockingReader {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        loop {
            match self.0.read(buffer) {
                Err(error) if error.kind() == ErrorKind::WouldBlock => {}
                outcome => return outcome,
            }
        }
    }
}
