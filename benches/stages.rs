//! Each stage alone, and the whole pipeline: `cargo bench --bench stages`.

mod workload;

use std::hint::black_box;
use std::time::Duration;

use criterion::{Criterion, Throughput};
use klogwatch::harness::Harness;
use klogwatch_parsers::{Decoder, Event};

use self::workload::{Form, Mix};

const LINES: usize = 100_000;

fn each_event<T>(log: &[u8], mut work: impl FnMut(&Event<'_>) -> T) {
    Decoder::default().feed_inlined(log, &mut |event| drop(black_box(work(event))));
}

/// Nine new rules for each built-in one, with as many phrases, drawn from the words of them all. So
/// they share their words with the logs, as more causes would.
fn nine_more_catalogues(harness: &Harness) -> String {
    let (rules, mut chance, mut file) =
        (harness.rules(), fastrand::Rng::with_seed(1), String::new());
    let is_word =
        |word: &&str| word.len() > 2 && word.bytes().all(|byte| byte.is_ascii_lowercase());
    let words: Vec<_> = rules
        .iter()
        .flatten()
        .flat_map(|phrase| phrase.split(' '))
        .filter(is_word)
        .collect();
    for (number, rule) in rules.iter().cycle().take(9 * rules.len()).enumerate() {
        let phrase = |_| {
            [(); 4]
                .map(|()| words[chance.usize(..words.len())])
                .join(" ")
        };
        let any: Vec<_> = rule.iter().map(phrase).collect();
        // Several rules share a cause, because the number of causes is limited.
        if number.is_multiple_of(9) {
            file += &format!("[[cause]]\nid = \"more-{number}\"\ntitle = \"More\"\n");
        }
        file += &format!("[[cause.rule]]\nany = {any:?}\n");
    }
    file
}

fn main() -> anyhow::Result<()> {
    let criterion = Criterion::default()
        .sample_size(20)
        .warm_up_time(Duration::from_millis(500));
    let mut criterion = criterion
        .measurement_time(Duration::from_secs(2))
        .configure_from_args();
    let mut harness = Harness::new()?;
    let mut tenfold = Harness::with_causes(&nine_more_catalogues(&harness))?;
    for mix in Mix::ALL {
        let mut group = criterion.benchmark_group(format!("{mix:?}").to_lowercase());
        let plain = workload::make(mix, Form::Klog, LINES)?;
        group.throughput(Throughput::Elements(plain.lines));
        let log = &plain.text;
        group.bench_function("parse", |bench| {
            bench.iter(|| each_event(log, |event| event.severity))
        });
        group.bench_function("parse+fingerprint", |bench| {
            bench.iter(|| each_event(log, |event| harness.fingerprint(event)))
        });
        group.bench_function("parse+classify", |bench| {
            bench.iter(|| harness.classify(log))
        });
        group.bench_function("pipeline, ten times the causes", |bench| {
            bench.iter(|| tenfold.scan(log))
        });
        for (name, form) in [
            ("pipeline", Form::Klog),
            ("pipeline, CRI", Form::Cri),
            ("pipeline, JSON", Form::Json),
        ] {
            let workload = workload::make(mix, form, LINES)?;
            anyhow::ensure!(
                harness.scan(&workload.text) == workload.lines && workload.errors > 0,
                "{name}: lines were lost"
            );
            group.bench_function(name, |bench| bench.iter(|| harness.scan(&workload.text)));
        }
        group.finish();
    }
    criterion.final_summary();
    Ok(())
}
