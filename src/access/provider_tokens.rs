//! The part of the [`Authenticator`] that asks providers about their passwords and tokens.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::Semaphore;
use tokio::time::{Instant, timeout};

use super::credential::SIGN_IN_LIFE;
use super::{
    AccessError, Attempt, Authenticator, Credential, ExternalAccount, Holder, PasswordLogin, Peer, Principal, Provider,
    ProviderSession, Result, Scope, SignIn, UNKNOWN_TOKEN,
};
use crate::job::{LauncherId, Source};
use crate::system::clock;
use crate::system::net::RemoteError;

/// How long a confirmed token counts as good before its provider is asked again, and how long that has to answer.
const CONFIRMED_FOR: Duration = Duration::from_secs(5);
const CONFIRM_TIMEOUT: Duration = Duration::from_secs(2);
/// More at once would let a guesser get its attempts in before any has failed.
const CONCURRENT_LOGINS: usize = 4;
/// A wrong password has been refused by then. A call that takes longer is running a job, and lets the next one go.
const LOGIN_TIME: Duration = Duration::from_secs(4);
const MAX_REJECTED: usize = 10_000;

pub struct TokenChecks {
    logins: Semaphore,
    /// When each token's provider was last asked about it, by the token's digest.
    confirmed: Mutex<HashMap<String, Instant>>,
    /// The digests of tokens that a provider has said are not its own.
    rejected: Mutex<HashSet<(Source, String)>>,
}

impl Default for TokenChecks {
    fn default() -> Self {
        Self { logins: Semaphore::new(CONCURRENT_LOGINS), confirmed: Mutex::default(), rejected: Mutex::default() }
    }
}

fn unknown_token() -> AccessError {
    AccessError::Unauthenticated(UNKNOWN_TOKEN.into())
}

fn is_refused<T>(answer: &Result<T, RemoteError>) -> bool {
    matches!(answer, Err(RemoteError::BadCredential(_)))
}

impl Authenticator {
    /// A token that is new to us is shown only to `provider`, or else to the first one.
    pub async fn provider_token(&self, token: &str, provider: Option<&dyn Provider>, peer: Peer) -> Result<Principal> {
        let credential = Credential::Provider(token.into());
        match self.stored_sign_in(&credential).await? {
            Some(SignIn { expires_at, holder: Holder::Provider { source, account }, .. })
                if expires_at > clock::now() =>
            {
                self.confirm(&source, &credential).await?;
                Ok(self.principal_of(credential, &source, account.as_ref()))
            }
            // The provider told us at the login when it would expire.
            Some(SignIn { holder: Holder::Provider { account: Some(_), .. }, .. }) => Err(unknown_token()),
            _ => {
                let none =
                    || AccessError::Unauthenticated("this server has no salt-api to vouch for that token".into());
                let provider = provider.or(self.providers.first().map(AsRef::as_ref)).ok_or_else(none)?;
                self.check_new_token(provider, &credential, peer).await?;
                Ok(self.principal_of(credential, provider.source(), None))
            }
        }
    }

    /// For a launch or a kill. A new token must go only to the provider that the request is for, and with several that
    /// is not known yet. The principal then has no scope and no grant until the handler has called [`Self::verify`].
    pub async fn launching_token(&self, token: &str, peer: Peer) -> Result<Principal> {
        let credential = Credential::Provider(token.into());
        if self.providers.len() == 1 || self.identify(credential.clone()).await.is_ok() {
            return self.provider_token(token, None, peer).await;
        }
        Ok(Principal { credential: Some(credential), ..Principal::default() })
    }

    pub async fn verify(&self, principal: Principal, provider: &dyn Provider, peer: Peer) -> Result<Principal> {
        match (&principal.credential, &principal.launcher) {
            (Some(Credential::Provider(token)), None) => self.provider_token(token, Some(provider), peer).await,
            _ => Ok(principal),
        }
    }

    async fn check_new_token(&self, provider: &dyn Provider, credential: &Credential, peer: Peer) -> Result<()> {
        // A script that polls with a stale token fails once, and does not get its neighbours throttled.
        let asked = (provider.source().clone(), credential.digest());
        if self.checks.rejected.lock().contains(&asked) {
            return Err(unknown_token());
        }
        let answer =
            self.throttled(Attempt { peer, user: None }, provider.check_token(credential.secret()), is_refused).await?;
        if is_refused(&answer) {
            let mut rejected = self.checks.rejected.lock();
            if rejected.len() == MAX_REJECTED {
                rejected.clear();
            }
            rejected.insert(asked);
        }
        answer?;
        let holder = Holder::Provider { source: provider.source().clone(), account: None };
        self.store_sign_in(credential, clock::now() + SIGN_IN_LIFE, holder).await
    }

    /// A token stays good while its provider cannot be asked, which is when people most want to see their jobs.
    async fn confirm(&self, source: &Source, credential: &Credential) -> Result<()> {
        let digest = credential.digest();
        if self.checks.confirmed.lock().get(&digest).is_some_and(|at| at.elapsed() < CONFIRMED_FOR) {
            return Ok(());
        }
        let provider = self.providers.iter().find(|provider| provider.source() == source).ok_or_else(unknown_token)?;
        let answer = timeout(CONFIRM_TIMEOUT, provider.check_token(credential.secret())).await;
        if answer.as_ref().is_ok_and(is_refused) {
            self.sign_out(credential).await?;
            return Err(unknown_token());
        }
        let mut confirmed = self.checks.confirmed.lock();
        confirmed.retain(|_, at| at.elapsed() < CONFIRMED_FOR);
        confirmed.insert(digest, Instant::now());
        Ok(())
    }

    pub fn principal_of(
        &self,
        credential: Credential,
        source: &Source,
        account: Option<&ExternalAccount>,
    ) -> Principal {
        let is_reader = account.zip(self.policy.readers.as_ref()).is_some_and(|(account, readers)| {
            // A user who is named `ldap:ann` must not match the entry for `ann` of the eauth `ldap`.
            readers.matches(&account.to_string()) || (!account.user.contains(':') && readers.matches(&account.user))
        });
        Principal {
            name: account.map_or_else(|| "this Salt token".into(), |account| account.user.clone()),
            scopes: BTreeSet::from_iter((is_reader || self.policy.is_open).then_some(Scope::Read)),
            launcher: Some(account.map_or_else(|| LauncherId(credential.digest()), |one| one.launcher_id(source))),
            credential: Some(credential),
            is_provider_account: true,
            account: account.cloned(),
        }
    }

    /// Makes one call that could be used to guess a secret, unless too many have failed.
    pub async fn throttled<T>(
        &self,
        attempt: Attempt<'_>,
        call: impl Future<Output = T>,
        is_refused: fn(&T) -> bool,
    ) -> Result<T> {
        let turn = self.checks.logins.acquire().await;
        self.throttle.check(attempt)?;
        let mut call = std::pin::pin!(call);
        let answer = match timeout(LOGIN_TIME, &mut call).await {
            Ok(answer) => answer,
            Err(_) => {
                drop(turn);
                call.await
            }
        };
        if is_refused(&answer) {
            self.throttle.fail(attempt);
            attempt.log_failure(None);
        }
        Ok(answer)
    }

    pub async fn log_in(&self, provider: &dyn Provider, login: &PasswordLogin, peer: Peer) -> Result<ProviderSession> {
        Ok(self.throttled(Attempt { peer, user: Some(&login.user) }, provider.log_in(login), is_refused).await??)
    }

    /// Records the account behind a token that a provider has just given out.
    pub async fn note_login(&self, source: &Source, session: ProviderSession) -> Result<()> {
        let holder = Holder::Provider { source: source.clone(), account: Some(session.account) };
        self.store_sign_in(&Credential::Provider(session.token), session.expires_at, holder).await
    }
}
