//! Keeps the ACL of each sign-in that is in use up to date, so that what a provider takes away ends here too.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;

use super::{Acl, Holder, Provider, Result, SignIn};
use crate::journal::Journal;
use crate::system::clock;

const REFRESH_AFTER: Duration = Duration::from_secs(60);
/// An ACL that is older was not in use meanwhile. A request then waits for the provider, though not for long.
const WAIT_AFTER: Duration = Duration::from_secs(120);
const LONGEST_WAIT: Duration = Duration::from_secs(10);

#[derive(Clone)]
pub struct AclRefresher {
    journal: Journal,
    /// By the digest of the sign-in. Each is cancelled once its refresh has ended.
    running: Arc<Mutex<HashMap<String, CancellationToken>>>,
}

impl AclRefresher {
    pub fn new(journal: Journal) -> Self {
        Self { journal, running: Arc::default() }
    }

    /// Asks the provider again if that is due. True if this has waited, so that the sign-in should be read again.
    pub async fn refresh(&self, sign_in: &SignIn, providers: &[Arc<dyn Provider>]) -> bool {
        let Holder::Provider { source, acl: Some(acl), .. } = &sign_in.holder else { return false };
        let age = clock::now().since(acl.checked_at);
        let provider = providers.iter().find(|provider| provider.source() == source);
        let Some(provider) = provider.filter(|_| age >= REFRESH_AFTER) else { return false };
        let ended = self.start(sign_in, provider);
        age >= WAIT_AFTER && timeout(LONGEST_WAIT, ended.cancelled()).await.is_ok()
    }

    fn start(&self, sign_in: &SignIn, provider: &Arc<dyn Provider>) -> CancellationToken {
        let mut running = self.running.lock();
        let ended = running.entry(sign_in.digest.clone()).or_insert_with(|| {
            let (this, sign_in, provider) = (self.clone(), sign_in.clone(), provider.clone());
            tokio::spawn(async move {
                let digest = sign_in.digest.clone();
                if let Err(error) = this.store_current_acl(sign_in, &*provider).await {
                    tracing::debug!(%error, "cannot store an account's ACL");
                }
                this.running.lock().remove(&digest).inspect(|ended| ended.cancel());
            });
            CancellationToken::new()
        });
        ended.clone()
    }

    async fn store_current_acl(&self, mut sign_in: SignIn, provider: &dyn Provider) -> Result<()> {
        let Holder::Provider { account: Some(account), acl: Some(acl), .. } = &mut sign_in.holder else {
            return Ok(());
        };
        // While the provider cannot be asked, which is when people most want to see their jobs, its last answer holds.
        let current = provider.read_acl(account, &acl.of_groups).await.unwrap_or_else(|_| (**acl).clone());
        **acl = Acl { checked_at: clock::now(), ..current };
        let stored = self.journal.edit(move |store| match store.record::<SignIn>(sign_in.digest.as_str())? {
            Some(_) => store.put(sign_in.digest.as_str(), &sign_in),
            None => Ok(()),
        });
        Ok(stored.await?)
    }
}
