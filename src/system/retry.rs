//! Waiting out a fault that will pass.

use std::time::Duration;

use backon::{ExponentialBuilder, Retryable};
use tokio::time::Instant;

/// From 20 ms to 2 s, and each about a tenth of the time waited so far, so that a short outage costs little extra.
pub const PAUSES: ExponentialBuilder = ExponentialBuilder::new()
    .with_min_delay(Duration::from_millis(20))
    .with_factor(1.1)
    .with_max_delay(Duration::from_secs(2))
    .without_max_times();

/// Tries again while the error `is_transient`, until `limit` has passed.
pub async fn retry_for<T, E, F: Future<Output = Result<T, E>>>(
    limit: Duration,
    is_transient: impl Fn(&E) -> bool,
    attempt: impl FnMut() -> F,
) -> Result<T, E> {
    let began = Instant::now();
    attempt.retry(PAUSES).when(|error| is_transient(error) && began.elapsed() < limit).await
}
