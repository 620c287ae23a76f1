//! A progress bar for work that turns out to be long.

use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};

const PATIENCE: Duration = Duration::from_secs(2);
const REDRAW: Duration = Duration::from_millis(100);
const TEMPLATE: &str = "{spinner} {elapsed:>3} {wide_bar} {pos}/{len} {msg}";

/// Runs `work`, which calls its argument as it ends each of `total` `things`. After two seconds a
/// bar shows on stderr, if that is a terminal.
pub fn during<T>(
    total: usize,
    things: &'static str,
    work: impl FnOnce(&(dyn Fn() + Sync)) -> T,
) -> T {
    let bar = &ProgressBar::with_draw_target(Some(total as u64), ProgressDrawTarget::hidden())
        .with_style(ProgressStyle::with_template(TEMPLATE).expect("the template is valid"))
        .with_message(things);
    thread::scope(|scope| {
        let (_working, ended) = mpsc::channel::<()>();
        scope.spawn(move || {
            let outlasts = |time| ended.recv_timeout(time) == Err(RecvTimeoutError::Timeout);
            if outlasts(PATIENCE) {
                bar.set_draw_target(ProgressDrawTarget::stderr());
                while outlasts(REDRAW) {
                    bar.tick();
                }
                bar.finish_and_clear();
            }
        });
        work(&|| bar.inc(1))
    })
}
