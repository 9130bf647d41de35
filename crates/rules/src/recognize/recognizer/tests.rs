//! Holds the index and all that is remembered to a plain path that has neither.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;
use crate::catalogue::Cause;
use crate::recognize::Record;

fn recognize_plainly(catalogue: &Catalogue, line: Line<'_>) -> Recognized {
    let (body, mut ids, mut classifier) = (line.body(), Vec::new(), Classifier::default());
    let pattern = Masker::default().pattern(line.file(), body.message_parts());
    let mut blanked = body.text.to_vec();
    IdFinder::default().find(body.text, &mut ids);
    blank(&ids, &mut blanked);
    let text = &blanked;
    let verdict =
        classifier.classify_without_index(catalogue, line, Body { text, ..body }, pattern);
    let place = key_capture(catalogue, verdict).and_then(|capture| capture.find(&classifier.entry));
    Recognized {
        pattern,
        verdict,
        culprit: place.and_then(|place| culprit_at(place, line, &mut Vec::new())),
    }
}

/// An example, maybe run into a second, and then copies with other digits or one other byte.
fn near_copies() -> impl Strategy<Value = Vec<u8>> {
    let catalogue = Catalogue::built_in();
    let examples: Vec<_> = catalogue
        .causes()
        .iter()
        .flat_map(Cause::examples)
        .map(String::from)
        .collect();
    let example = prop::sample::select(examples);
    (example.clone(), prop::option::of(example), any::<u64>()).prop_map(|(first, second, seed)| {
        let mut chance = fastrand::Rng::with_seed(seed);
        let line = format!("{first} {}\n", second.unwrap_or_default()).into_bytes();
        let mut log = line.clone();
        for _ in 0..8 {
            let mut copy = line.clone();
            for byte in copy
                .iter_mut()
                .skip(30)
                .filter(|byte| byte.is_ascii_digit())
            {
                *byte = if chance.u8(..4) == 0 {
                    chance.u8(b'0'..=b'9')
                } else {
                    *byte
                };
            }
            if chance.u8(..4) == 0 {
                copy[chance.usize(..line.len() - 1)] = chance.choice(*b"\\\" xu7").unwrap();
            }
            log.extend(copy.iter().chain(&line));
        }
        log
    })
}

/// Info lines of one statement. They start alike, and then go on with anything that could matter.
fn lines_of_one_statement() -> impl Strategy<Value = Vec<u8>> {
    #[rustfmt::skip]
    const PARTS: [&str; 18] = [
        r#" pod="shop/web""#, r#" pod="shop/cart""#, r#" pod=""#, " n=1", r#"""#, r"\", ", and so on",
        r#" err="gave up""#, r#" err="<nil>""#, r#" error="gone""#, " er", r#"r="late""#,
        r#" "error"=null"#, r#" "error"="<nil>""#, r#" "error"="gone""#,
        r#" why="context deadline"#, r#" exceeded""#, r#" why="i/o timeout to 10.0.0.1:2379""#,
    ];
    let parts = || {
        prop::collection::vec(prop::sample::select(&PARTS[..]), 0..4)
            .prop_map(|parts| parts.concat())
    };
    let message = prop::sample::select(
        &[
            r#""Pod updated""#,
            r#""Pod updated=""#,
            r#""msg"="Pod updated""#,
        ][..],
    );
    let file = prop::sample::select(&["a.go", "a.go", "b.go", "httplog.go"][..]);
    (message, parts(), prop::collection::vec((file, parts()), 24)).prop_map(
        |(message, shared, lines)| {
            let line = |(file, own)| {
                format!("I0307 09:15:02.004211       1 {file}:7] {message}{shared}{own}\n")
            };
            lines.into_iter().map(line).collect::<String>().into_bytes()
        },
    )
}

/// An example with ids put in anywhere, again and again with other ids.
fn lines_with_ids() -> impl Strategy<Value = Vec<u8>> {
    const IDS: [&str; 6] = [
        "-?????",
        "-7d9c6b5f4d-bf?fb",
        " ????????",
        ":????????-????-????-????-????????????",
        "\\????????",
        "=pod????????",
    ];
    (near_copies(), any::<u64>()).prop_map(|(log, seed)| {
        let mut chance = fastrand::Rng::with_seed(seed);
        let mut line = log
            .split_inclusive(|&byte| byte == b'\n')
            .next()
            .unwrap()
            .to_vec();
        for id in [(); 2].map(|()| chance.choice(IDS).unwrap()) {
            let at = chance.usize(..line.len());
            line.splice(at..at, id.bytes());
        }
        let mut drawn = |&byte: &u8| {
            if byte == b'?' {
                chance.choice(*b"bbff22337799ax").unwrap()
            } else {
                byte
            }
        };
        (0..8)
            .flat_map(|_| line.iter().map(&mut drawn).collect::<Vec<_>>().repeat(3))
            .collect()
    })
}

#[test]
fn a_user_s_rule_can_name_one_pod() {
    let cause = "[[cause]]\nid = \"mine\"\ntitle = \"Mine\"\n[[cause.rule]]\nany = [\"evicting web-x2k8p\"]";
    let catalogue = Arc::new(Catalogue::new(&[("mine.toml".into(), cause.into())]).unwrap());
    assert!(!Catalogue::built_in().names_ids);
    let log = ["q7m2z", "q7m2z", "x2k8p"]
        .map(|id| format!("E0307 09:15:02.004211 1 a.go:1] evicting web-{id}\n"));
    let mut batch = Batch::of_log(log.concat().as_bytes(), catalogue.component("kubelet"));
    Recognizer::new(catalogue).recognize(&mut batch);
    assert_eq!(
        batch
            .each()
            .map(|line| line.record.verdict.cause.is_some())
            .collect::<Vec<_>>(),
        [false, false, true]
    );
}

#[test]
fn what_is_remembered_of_a_file_named_like_a_program_does_not_serve_that_program() {
    let catalogue = Catalogue::built_in();
    let mut recognizer = Recognizer::new(Arc::clone(&catalogue));
    let log = "Error: --port is required\n".repeat(3);
    let pod = catalogue.component("billing");
    let has_cause = [pod.clone().named_after_file(), pod].map(|component| {
        let mut batch = Batch::of_log(log.as_bytes(), component);
        recognizer.recognize(&mut batch);
        batch.records[0].verdict.cause.is_some()
    });
    assert_eq!(has_cause, [true, false]);
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 600, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn the_fast_path_agrees_with_the_plain_one(log in prop_oneof![near_copies(), lines_of_one_statement(), lines_with_ids()]) {
        let catalogue = Catalogue::built_in();
        let mut recognizer = Recognizer::new(Arc::clone(&catalogue));
        for name in ["kube-apiserver", "kubelet"] {
            let mut batch = Batch::of_log(&log, catalogue.component(name));
            recognizer.recognize(&mut batch);
            for line in batch.each() {
                let &Record { pattern, verdict, culprit, .. } = line.record;
                let plain = recognize_plainly(&catalogue, line);
                assert_eq!(Recognized { pattern, verdict, culprit }, plain, "{}", line.body().text.escape_ascii());
            }
        }
    }
}
