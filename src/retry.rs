//! Waiting out a fault that will pass.

use std::time::Duration;

use tokio::time::{Instant, sleep};

const SHORTEST_PAUSE: Duration = Duration::from_millis(20);
const LONGEST_PAUSE: Duration = Duration::from_secs(2);

/// Tries again, ever less often, while the error `is_passing`, for as long as `patience`.
pub async fn retry_for<T, E, F: Future<Output = Result<T, E>>>(
    patience: Duration,
    is_passing: impl Fn(&E) -> bool,
    attempt: impl Fn() -> F,
) -> Result<T, E> {
    let began = Instant::now();
    loop {
        match attempt().await {
            Err(error) if is_passing(&error) && began.elapsed() < patience => {}
            result => return result,
        }
        sleep((began.elapsed() / 10).clamp(SHORTEST_PAUSE, LONGEST_PAUSE)).await;
    }
}
