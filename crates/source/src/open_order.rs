//! Decides which logs are open at once. Nearly always that is all of them.

use std::cmp::Reverse;

use super::replay::Input;
use klogwatch_model::Tier;

/// Each takes about 20 KiB, for its parser and its batches, and a scan is to stay within 96 MiB.
const MAX_OPEN_LOGS: usize = 3072;

/// The first wave has the control plane, and the newest of the rest. Each keeps the order of `inputs`.
pub fn open_order(inputs: &[Input], tier: impl Fn(&Input) -> Tier) -> Vec<Vec<&Input>> {
    let mut by_need: Vec<_> = (0..inputs.len()).collect();
    by_need.sort_by_cached_key(|&at| Reverse((tier(&inputs[at]), inputs[at].modified)));
    let open_order = by_need.chunks_mut(MAX_OPEN_LOGS).map(|wave| {
        wave.sort_unstable();
        wave.iter().map(|&at| &inputs[at]).collect()
    });
    open_order.collect()
}
