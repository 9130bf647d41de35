use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;

/// Random bytes would seldom get past a header, so logs are built from parts of real ones.
fn log() -> impl Strategy<Value = Vec<u8>> {
    #[rustfmt::skip]
    const PARTS: [&str; 44] = [
        "\n", "\n", "\n", "\n", HEADER, HEADER, "F0307 09:15:02.004211 1 a.go:9] ", "\"m\"", " k=<\n", "\tv\n", " >", " err=", "\"", "\\",
        "{", "}", "[", "]", "\0", "\r", "\x1b[", "é", "2026-03-07T09:15:02Z ", "stderr P ", "stderr F ", "stdout P ", "[pod/a/b] ",
        "Mar 07 09:15:02 h p[1]: ", "{\"log\":\"", "\\n\",\"stream\":\"a\"}", "{\"ts\":1772874902,\"msg\":", "time=1 msg=", "panic: ",
        "Trace[1]:", " END", "goroutine 1 [", "\0\0\0\0\0", " {\n", "10.0.0.5: ", "a-0 a ", "12:", "> ",
        "Mar 07 09:15:02 h q: ", " component=c stream=stderr",
    ];
    let part = prop_oneof![9 => prop::sample::select(&PARTS[..]).prop_map(Vec::from), 1 => prop::collection::vec(any::<u8>(), 0..4)];
    prop::collection::vec(part, 0..60).prop_map(|parts| parts.concat())
}

/// As Go's strconv.Quote writes it, but with numeric escapes wherever they are allowed.
fn go_quoted(text: &str) -> String {
    let escape = |letter: char| match letter {
        '"' | '\\' => format!("\\{letter}"),
        '\n' => "\\n".to_owned(),
        ' '..='~' => letter.to_string(),
        '\0'..='\x7f' => format!("\\x{:02x}", u32::from(letter)),
        '\u{80}'..='\u{ffff}' => format!("\\u{:04x}", u32::from(letter)),
        _ => format!("\\U{:08x}", u32::from(letter)),
    };
    format!("\"{}\"", text.chars().map(escape).collect::<String>())
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 2000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn the_events_are_the_same_wherever_the_reads_are_cut(log in log(), size in 1..40_usize) {
        prop_assert_eq!(decode_reads(log.chunks(size)), decode(&log));
    }

    #[test]
    fn the_events_bytes_add_up_to_the_log_s(mut log in log()) {
        let (mut decoder, mut bytes) = (Decoder::default(), 0);
        let mut count = |event: &Event<'_>| bytes += event.bytes;
        log.push(b'\n');
        decoder.feed(&log, &mut count);
        // Blank lines are left to the next event.
        decoder.flush(&mut count);
        decoder.feed(b"last\n", &mut count);
        prop_assert_eq!(bytes, log.len() as u64 + 5);
    }

    /// This is what lets a daemon resume in mid-entry.
    #[test]
    fn a_new_decoder_can_take_over_at_any_byte(log in log(), at in any::<prop::sample::Index>()) {
        let (before, after) = log.split_at(at.index(log.len() + 1));
        let (mut first, mut second, mut messages) = (Decoder::default(), Decoder::default(), Vec::new());
        let mut keep = |event: &Event<'_>| messages.push(event.body.message_parts().message.to_string());
        first.feed(before, &mut keep);
        second.feed(&before[before.len() - first.unfinished_bytes() as usize..], &mut |_| {});
        second.feed(after, &mut keep);
        second.finish(&mut keep);
        prop_assert_eq!(messages, decode(&log).into_iter().map(|event| event.message).collect::<Vec<_>>());
    }

    /// The `err` is found by a short cut, and the fields are read one by one.
    #[test]
    fn the_err_is_the_first_such_field(
        fields in prop::collection::vec(("err|error|errs|carry|pod", "[er =o]{0,40}|<nil>"), 0..5),
    ) {
        let klog: String = fields.iter().map(|(key, value)| format!(" {key}={value:?}")).collect();
        let json: String = fields.iter().map(|(key, value)| format!(",{key:?}:{value:?}")).collect();
        let wanted = fields.into_iter().find(|(key, value)| ["err", "error"].contains(&&**key) && value != "<nil>");
        for line in [format!("{HEADER}\"m\"{klog}"), format!("{{\"msg\":\"m\"{json}}}")] {
            prop_assert_eq!(only(line).err, wanted.clone().map(|(_, value)| value));
        }
    }

    #[test]
    fn go_quoting_round_trips_even_when_nested(message in any::<String>(), inner in any::<String>()) {
        let err = format!("get {}: gone", go_quoted(&inner));
        let event = only(format!("{HEADER}{} err={}", go_quoted(&message), go_quoted(&err)));
        prop_assert_eq!((event.message, event.err), (message, Some(err)));
    }

    #[test]
    fn json_quoting_round_trips(message in "[^\u{a0}]*") {
        prop_assert_eq!(only(serde_json::json!({"level": "info", "msg": message}).to_string()).message, message);
    }
}
