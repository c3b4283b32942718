//! Helpers for tests in which time itself is the input.

use jiff::{SignedDuration, Timestamp};

use super::*;

#[track_caller]
pub fn time(value: &Value) -> Timestamp {
    text(value).parse().unwrap()
}

/// Returns once the wall clock has passed `moment`.
pub async fn pass(moment: Timestamp) {
    until("a moment to pass", async || (Timestamp::now() > moment).then_some(())).await;
}

/// Has an outage last beyond the deadline of the job's first minion, which stays silent. Asserts that the minion then
/// times out, but only after the time that it had left.
pub async fn keeps_its_time_through(server: &Server, jid: &str, begin: impl AsyncFnOnce(), end: impl AsyncFnOnce()) {
    let deadline = time(&server.job_when(jid, |_| true).await["minions"][0]["deadline"]);
    begin().await;
    let left = deadline.duration_since(Timestamp::now());
    pass(deadline + SignedDuration::from_secs(2)).await;
    let ended_at = Timestamp::now();
    end().await;
    let job = server.finished(jid).await;
    assert_eq!(job["status"], "timed-out");
    // A pause is dated to within a round of the journal.
    let allowed = time(&job["minions"][0]["ended_at"]).duration_since(ended_at) + SignedDuration::from_millis(600);
    assert!(allowed >= left, "{left:#} were left, and it got {allowed:#}");
}
