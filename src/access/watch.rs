//! Ends a stream or a long poll when its credential ends, or the server stops.

use std::sync::{Arc, OnceLock};

use tokio_util::sync::CancellationToken;

#[derive(Clone)]
pub struct CredentialWatch(Arc<Inner>);

struct Inner {
    over: CancellationToken,
    /// None if it was the server that stopped.
    reason: OnceLock<String>,
}

impl CredentialWatch {
    pub fn until(stop: &CancellationToken) -> Self {
        Self(Arc::new(Inner { over: stop.child_token(), reason: OnceLock::new() }))
    }

    pub fn withdraw(&self, reason: String) {
        let _ = self.0.reason.set(reason);
        self.0.over.cancel();
    }

    /// Waits until the credential is withdrawn, and gives the reason. If the server stops first, this never returns.
    pub async fn withdrawn(&self) -> &str {
        self.0.over.cancelled().await;
        match self.0.reason.get() {
            Some(reason) => reason,
            None => std::future::pending().await,
        }
    }

    /// Whether anyone else holds a copy.
    pub fn is_shared(&self) -> bool {
        Arc::strong_count(&self.0) > 1
    }

    /// One for each waiter, so that they do not contend for one lock.
    pub fn cancellation(&self) -> CancellationToken {
        self.0.over.child_token()
    }

    pub fn reason(&self) -> &str {
        self.0.reason.get().map_or("the server is stopping", String::as_str)
    }
}
