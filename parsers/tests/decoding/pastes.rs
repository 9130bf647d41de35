//! Logs as people post them.

use super::*;

/// Its component, host and pod, with a dash for each that is missing.
fn writer(event: &Seen) -> String {
    [&event.component, &event.host, &event.pod]
        .map(|name| name.as_deref().unwrap_or("-"))
        .join(" ")
}

#[test]
fn a_terminal_s_prefix_gives_way_to_the_line_and_names_its_writer() {
    for (prefix, named) in [
        ("Mar 07 09:15:02 kubelet[812]: ", "kubelet - -"),
        ("2026-03-07T09:15:02+0000 kubelet[812]: ", "kubelet - -"),
        ("cp1 kubelet[812]: ", "kubelet cp1 -"),
        ("412:Mar 07 09:15:02 cp1 kubelet[812]: ", "kubelet cp1 -"),
        (
            "/var/log/syslog.1:412:2026-03-07T09:15:02+00:00 cp1 kubelet[812]: ",
            "kubelet cp1 -",
        ),
        (
            "    12\tMar 07 09:15:02 cp1 kubelet[812]: ",
            "kubelet cp1 -",
        ),
        ("> 3月 07 09:15:02 cp1 kubelet[812]: ", "kubelet cp1 -"),
        ("10.0.0.5: ", "- 10.0.0.5 -"),
        ("fd00::5: 2026-03-07T09:15:02Z stderr F ", "- fd00::5 -"),
        (
            "cp1: kern:     err: [2026-03-07T09:15:02Z]: ",
            "kernel cp1 -",
        ),
        ("user: warning: [2026-03-07T09:15:02Z]: ", "talos - -"),
        ("web-0 app ", "app - web-0"),
        (
            "kube-system etcd-cp1 etcd 2026-03-07T10:15:02.004211000+01:00 ",
            "etcd - etcd-cp1",
        ),
        (
            "\x1b[32metcd-cp1\x1b[0m \x1b[36metcd\x1b[0m 03-07 10:15:02 ",
            "etcd - etcd-cp1",
        ),
    ] {
        let event = only(format!("{prefix}{HEADER}gave up"));
        assert_eq!(
            (&*writer(&event), event.severity, &*event.message),
            (named, Severity::Error, "gave up"),
            "{prefix}"
        );
    }
}

#[test]
fn ordinary_lines_are_not_taken_for_prefixes() {
    for line in [
        "Error: unknown flag: --x",
        "plugins[2]: not found",
        "kube-apiserver keeps dying, any idea?",
        "127.0.0.1:2379: connection refused",
        "404: not found",
        "reason: Error: timed out",
    ] {
        let event = only(line);
        assert_eq!((&*writer(&event), &*event.message), ("- - -", line));
    }
    assert_eq!(
        writer(&only(format!(
            "2026-03-07T09:15:02Z stdout F web-0 app {HEADER}m"
        ))),
        "- - -"
    );
}

#[test]
fn last_words_are_found_behind_a_line_number_or_a_quotation_mark() {
    assert_eq!(only("  31 | panic: boom").severity, Severity::Fatal);
    assert_eq!(
        only("> Error: unknown flag: --x").message,
        "Error: unknown flag: --x"
    );
}

#[test]
fn months_are_read_in_other_languages() {
    let stamp = |month: &str| only(format!("{month} 08 11:58:20 cp1 systemd[1]: m")).stamp;
    for (english, others) in [
        ("Mar", ["Mär", "3月", "mars"]),
        ("Jul", ["juil.", "июл", "7월"]),
        ("Dec", ["déc.", "12月", "dic"]),
    ] {
        assert!(stamp(english).is_some());
        assert_eq!(others.map(stamp), [stamp(english); 3]);
    }
}

#[test]
fn raft_and_grpc_give_their_time_and_level_and_keep_their_text() {
    let stamp = Some(Stamp::Local {
        year: Some(2026),
        month: 3,
        day: 7,
        micros: 33_302_000_000,
    });
    for (line, severity) in [
        (
            "raft2026/03/07 09:15:02 INFO: 5a1b became candidate at term 9",
            Severity::Info,
        ),
        (
            "raft2026/03/07 09:15:02 tocommit(9) is out of range",
            Severity::Unknown,
        ),
        (
            "WARNING: 2026/03/07 09:15:02 [core] grpc: failed to connect",
            Severity::Warning,
        ),
    ] {
        let event = only(line);
        assert_eq!(
            (event.stamp, event.severity, &*event.message),
            (stamp, severity, line)
        );
    }
}

#[test]
fn a_grpc_error_over_several_lines_is_one_entry() {
    let error = "grpc: failed to connect to {\n  \"Addr\": \"127.0.0.1:2379\",\n  \"Attributes\": {\n    \"a\": 1\n  }\n}. Err: refused";
    let messages: Vec<_> = decode(format!("{HEADER}{error}\nnext"))
        .into_iter()
        .map(|event| event.message)
        .collect();
    assert_eq!(messages, [error, "next"]);
    assert_eq!(decode(format!("{HEADER}opens {{\n{HEADER}next")).len(), 2);
}

#[test]
fn a_log_on_one_line_is_split_amid_prose() {
    let line = ["one", "two", "three"]
        .map(|word| format!("{HEADER}{word}"))
        .join(" ");
    let messages = |log: String| {
        let seen = decode_paste(&log);
        assert_eq!(
            seen.iter().map(|event| event.bytes).sum::<u64>(),
            log.len() as u64
        );
        seen.into_iter()
            .map(|event| (event.line, event.message))
            .collect::<Vec<_>>()
    };
    let wanted = [
        (1, "It fails:"),
        (3, "one"),
        (3, "two"),
        (3, "three"),
        (4, "Thanks"),
    ];
    assert_eq!(
        messages(format!("It fails:\n\n{line}\nThanks\n")),
        wanted.map(|(line, text)| (line, text.into()))
    );
    assert_eq!(
        messages(format!("{HEADER}a log that quotes another\n{line}\n")).len(),
        2
    );
}

fn decode_paste(log: &str) -> Vec<Seen> {
    let (mut decoder, mut seen) = (Decoder::for_pastes(), Vec::new());
    let mut keep = |event: &Event<'_>| seen.push(Seen::of(event));
    decoder.feed(log.as_bytes(), &mut keep);
    decoder.finish(&mut keep);
    seen
}

#[test]
fn lines_that_a_terminal_wrapped_are_whole_again() {
    let reason = "open /var/lib/ledger/shards/seventeen/manifest.json: no such file or directory";
    let lines = [
        format!("Mar 07 09:15:02 cp1 ledger[812]: {HEADER}\"Sync failed\" err=\"{reason}\""),
        format!("{HEADER}cannot load the ledger, and so gives up on it: {reason}"),
    ];
    let message_parts =
        |log: &str| Vec::from_iter(decode_paste(log).into_iter().map(|it| (it.message, it.err)));
    for width in [80, 100, 133] {
        let rows = lines.iter().flat_map(|line| line.as_bytes().chunks(width));
        let rows = Vec::from_iter(rows.map(String::from_utf8_lossy));
        assert_eq!(
            message_parts(&rows.join("\n")),
            message_parts(&lines.join("\n")),
            "{width}"
        );
    }
}

#[test]
fn padded_rows_are_joined_between_words() {
    let log =
        format!(" {HEADER}\"Sync failed\" err=\"stat /var/    \n lib: input/output error\"  \n");
    assert_eq!(
        decode_paste(&log)[0].err.as_deref(),
        Some("stat /var/lib: input/output error")
    );
}

#[test]
fn a_whole_line_or_one_that_a_pager_cut_takes_no_other() {
    for first in [
        "\"Sync failed\" err=\"the ledger is gone\"",
        "\"Sync failed\" err=\"the ledger is go>",
    ] {
        let log = format!("{HEADER}{first}\n{HEADER}{first}\nError: unknown flag: --x\n");
        assert_eq!(decode_paste(&log).len(), 3, "{first}");
    }
}

#[test]
fn a_message_that_kubectl_folded_is_one_line() {
    let log = "    message: 'failed to create the task: failed to start the container process:\n      unable to apply caps'\n    reason: StartError\n";
    let events = decode_paste(log);
    assert_eq!(events.len(), 2);
    assert!(
        events[0]
            .message
            .ends_with("process: unable to apply caps'")
    );
}

#[test]
fn a_stray_quote_or_a_colon_takes_no_line_that_stands_alone() {
    let firsts = [
        r#"invalid character '"' after the key of an object"#,
        r#""Sync failed" path="C:\\var\\lib\\ledger\\shards\\""#,
        r#""Sync failed" err="the ledger is gone, and so is"#,
    ];
    for first in firsts {
        for second in ["the next line", "-- Boot 5f2c --", "Error: no flag \"x\""] {
            let log = format!("{HEADER}{first}\n{second}\n");
            assert_eq!(decode_paste(&log).len(), 2, "{log}");
        }
    }
    assert_eq!(
        decode(format!("{HEADER}cannot read:\nError: gave up\n")).len(),
        2
    );
}
