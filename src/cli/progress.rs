//! The progress bar of `scan`.

use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use indicatif::{ProgressBar, ProgressStyle};

use klogwatch_source::progress::Progress;

/// Work that is done within this time needs neither a progress bar nor early results.
pub const SHORT: Duration = Duration::from_millis(700);
const TICK: Duration = Duration::from_millis(100);

/// Shows a bar on a terminal while `work` runs.
pub fn showing<T>(progress: &Progress, task: &'static str, work: impl FnOnce() -> T) -> T {
    let (working, ended) = mpsc::channel::<()>();
    thread::scope(|scope| {
        scope.spawn(move || {
            let mut bar = None;
            let mut wait = SHORT;
            while ended.recv_timeout(wait) == Err(RecvTimeoutError::Timeout) {
                if let (done, total @ 1..) = progress.get() {
                    let bar = bar.get_or_insert_with(|| new_bar(task));
                    bar.set_length(total);
                    bar.set_position(done);
                }
                wait = TICK;
            }
            bar.inspect(ProgressBar::finish_and_clear);
        });
        let _working = working;
        work()
    })
}

fn new_bar(task: &'static str) -> ProgressBar {
    let style = ProgressStyle::with_template("{msg} {bar:30} {bytes} of {total_bytes}, {eta} left");
    ProgressBar::no_length()
        .with_style(style.unwrap_or_else(|_| ProgressStyle::default_bar()))
        .with_message(task)
}
