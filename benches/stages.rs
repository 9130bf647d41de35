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
    Decoder::default().feed(log, &mut |event| drop(black_box(work(event))));
}

fn main() -> anyhow::Result<()> {
    let criterion = Criterion::default().sample_size(20).warm_up_time(Duration::from_millis(500));
    let mut criterion = criterion.measurement_time(Duration::from_secs(2)).configure_from_args();
    let mut harness = Harness::new()?;
    for (name, mix) in [("verbose", Mix::Verbose), ("storm", Mix::Storm)] {
        let mut group = criterion.benchmark_group(name);
        let plain = workload::make(mix, Form::Klog, LINES)?;
        group.throughput(Throughput::Elements(plain.lines));
        let log = &plain.text;
        group.bench_function("parse", |bench| bench.iter(|| each_event(log, |event| event.severity)));
        group.bench_function("parse+fingerprint", |bench| {
            bench.iter(|| each_event(log, |event| harness.fingerprint(event)))
        });
        group.bench_function("parse+classify", |bench| {
            bench.iter(|| each_event(log, |event| harness.classify(event)))
        });
        for (name, form) in
            [("pipeline", Form::Klog), ("pipeline, CRI", Form::Cri), ("pipeline, JSON", Form::Json)]
        {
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
