//! The simulation's time, and the delays with which it shuffles the order of tasks.

use std::cell::Cell;
use std::time::Duration;

use tokio::time::{Instant, sleep};

use crate::job::Time;

thread_local! {
    /// One moment, on the simulated wall clock and on the paused clock of the runtime that is running.
    static ANCHOR: Cell<Option<(Time, Instant)>> = const { Cell::new(None) };
}

/// While `work` runs, this thread's wall clock goes on from `wall`, at the pace of the runtime's paused clock.
pub async fn with_wall_clock(wall: Time, work: impl Future<Output = ()>) {
    ANCHOR.set(Some((wall, Instant::now())));
    work.await;
    ANCHOR.set(None);
}

/// None outside the simulation.
pub fn now() -> Option<Time> {
    ANCHOR.get().map(|(wall, instant)| wall + instant.elapsed())
}

/// Mostly none or a few milliseconds, and now and then as long as a busy machine can keep a thread waiting.
pub async fn delay() {
    match fastrand::u32(..1000) {
        0..700 => tokio::task::yield_now().await,
        700..998 => sleep(Duration::from_millis(fastrand::u64(1..30))).await,
        _ => sleep(Duration::from_millis(fastrand::u64(30..1200))).await,
    }
}

/// The second delay lets the result grow stale before it is used.
pub async fn between_delays<T>(work: impl FnOnce() -> T) -> T {
    delay().await;
    let result = work();
    delay().await;
    result
}
