//! Any state file is either refused, or one that the engine can carry on from.

#![no_main]

use std::cell::RefCell;

use klogwatch::harness::Harness;

const LOG: &[u8] = b"\
E0307 09:15:02.000000 1 lock.go:9] Get \"https://cp:6443/api/v1/nodes\": dial tcp 10.0.0.1:6443: connection refused
F0307 09:15:12.000000 1 run.go:9] leaderelection lost
E0307 09:15:24.000000 1 lock.go:9] Get \"https://cp:6443/api/v1/nodes\": dial tcp 10.0.0.1:6443: connection refused
";

thread_local!(static HARNESS: RefCell<Harness> = RefCell::new(Harness::new().unwrap()));

libfuzzer_sys::fuzz_target!(|file: &[u8]| {
    HARNESS.with_borrow_mut(|harness| harness.resume(file, LOG));
});
