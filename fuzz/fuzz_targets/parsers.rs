//! Any bytes give the same events wherever they are cut, and pass through the rest of the pipeline.

#![no_main]

use std::cell::RefCell;

use klogwatch::harness::Harness;
use klogwatch_parsers::{Decoder, Event, GoError, split_paste};

thread_local!(static HARNESS: RefCell<Harness> = RefCell::new(Harness::new().unwrap()));

fn events(log: &[u8], read_bytes: usize) -> Vec<impl PartialEq + std::fmt::Debug> {
    let (mut decoder, mut events) = (Decoder::for_pastes(), Vec::new());
    let mut note = |event: &Event<'_>| {
        let fields: Vec<_> = event
            .body
            .fields()
            .map(|(key, value)| (key.to_vec(), value.to_string()))
            .collect();
        events.push((
            event.line,
            event.stamp,
            event.severity,
            event.body.message_parts().message.to_string(),
            fields,
        ));
    };
    log.chunks(read_bytes)
        .for_each(|read| decoder.feed(read, &mut note));
    decoder.finish(&mut note);
    events
}

libfuzzer_sys::fuzz_target!(|log: &[u8]| {
    assert_eq!(events(log, log.len() + 1), events(log, log.len() % 31 + 1));
    split_paste(&mut log.to_vec());
    GoError::parse(&String::from_utf8_lossy(log)).port();
    HARNESS
        .with_borrow_mut(|harness| harness.scan_save_and_show(log))
        .unwrap();
});
