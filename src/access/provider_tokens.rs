//! The part of the [`Authenticator`] that asks providers about their passwords and tokens.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::Semaphore;
use tokio::time::{Instant, timeout};

use super::credential::SIGN_IN_LIFE;
use super::{
    AccessError, Acl, Attempt, Authenticator, Credential, ExternalAccount, Holder, LimitedGrants, PasswordLogin, Peer,
    Principal, Provider, ProviderSession, Result, Scope, SignIn, UNKNOWN_TOKEN,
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
        match self.current_sign_in(&credential).await? {
            Some(SignIn { expires_at, holder: Holder::Provider { source, account, acl }, .. })
                if expires_at > clock::now() =>
            {
                self.confirm(&source, &credential, account.is_some()).await?;
                Ok(self.principal_of(credential, &source, account, acl))
            }
            // The provider told us at the login when it would expire.
            Some(SignIn { holder: Holder::Provider { account: Some(_), .. } | Holder::Expired, .. }) => {
                Err(unknown_token())
            }
            _ => {
                let none =
                    || AccessError::Unauthenticated("this server has no salt-api to vouch for that token".into());
                let provider = provider.or(self.providers.first().map(AsRef::as_ref)).ok_or_else(none)?;
                self.check_new_token(provider, &credential, peer).await?;
                Ok(self.principal_of(credential, provider.source(), None, None))
            }
        }
    }

    /// A new token has passed only the quick check. That will do for a call, which the provider checks itself.
    pub(super) async fn reading_token(&self, token: &str, peer: Peer) -> Result<Principal> {
        let is_known = self.identify(Credential::Provider(token.into())).await.is_ok();
        if !is_known {
            self.provider_token(token, None, peer).await?;
        }
        self.provider_token(token, None, peer).await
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
        let holder = Holder::Provider { source: provider.source().clone(), account: None, acl: None };
        self.store_sign_in(credential, clock::now() + SIGN_IN_LIFE, holder).await
    }

    /// A token stays good while its provider cannot be asked, which is when people most want to see their jobs.
    async fn confirm(&self, source: &Source, credential: &Credential, is_expiry_known: bool) -> Result<()> {
        let digest = credential.digest();
        if self.checks.confirmed.lock().get(&digest).is_some_and(|at| at.elapsed() < CONFIRMED_FOR) {
            return Ok(());
        }
        let provider = self.providers.iter().find(|provider| provider.source() == source).ok_or_else(unknown_token)?;
        let token = credential.secret();
        if timeout(CONFIRM_TIMEOUT, provider.check_token(token)).await.is_ok_and(|answer| is_refused(&answer)) {
            self.sign_out(credential).await?;
            return Err(unknown_token());
        }
        if !is_expiry_known
            && timeout(CONFIRM_TIMEOUT, provider.check_unexpired(token)).await.is_ok_and(|answer| is_refused(&answer))
        {
            self.store_sign_in(credential, clock::now() + SIGN_IN_LIFE, Holder::Expired).await?;
            return Err(unknown_token());
        }
        let mut confirmed = self.checks.confirmed.lock();
        confirmed.retain(|_, at| at.elapsed() < CONFIRMED_FOR);
        confirmed.insert(digest, Instant::now());
        Ok(())
    }

    fn is_reader(&self, account: &ExternalAccount) -> bool {
        self.policy.readers.as_ref().is_some_and(|readers| {
            // A user who is named `ldap:ann` must not match the entry for `ann` of the eauth `ldap`.
            readers.matches(&account.to_string()) || (!account.user.contains(':') && readers.matches(&account.user))
        })
    }

    pub(super) fn principal_of(
        &self,
        credential: Credential,
        source: &Source,
        account: Option<ExternalAccount>,
        acl: Option<Box<Acl>>,
    ) -> Principal {
        let is_reader = self.policy.is_open || account.as_ref().is_some_and(|account| self.is_reader(account));
        let launcher = account.as_ref().map_or_else(|| LauncherId(credential.digest()), |one| one.launcher_id(source));
        let acl = acl.filter(|_| self.policy.follows_acl && !is_reader).map(Arc::<Acl>::from);
        let limited = acl.as_ref().map(|acl| {
            let fleet = acl.minions_running(self.policy.full_run_funs).into();
            let (rules, reports_on_others) = (acl.rules.clone(), self.policy.reports_on_others);
            LimitedGrants::of_account(rules, source.clone(), launcher.clone(), fleet, reports_on_others).into()
        });
        Principal {
            name: account.as_ref().map_or_else(|| "this Salt token".into(), |account| account.user.clone()),
            scopes: BTreeSet::from_iter(is_reader.then_some(Scope::Read)),
            launcher: Some(launcher),
            credential: Some(credential),
            is_provider_account: true,
            account,
            acl,
            limited,
            ..Principal::default()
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
    pub async fn note_login(&self, provider: &dyn Provider, session: ProviderSession, peer: Peer) -> Result<()> {
        let holder = self.holder_of(provider, &session, peer).await;
        self.store_sign_in(&Credential::Provider(session.token), session.expires_at, holder).await
    }

    /// Whom a login that has just succeeded stands for. It is logged and audited.
    pub async fn holder_of(&self, provider: &dyn Provider, session: &ProviderSession, peer: Peer) -> Holder {
        let ProviderSession { account, permissions, .. } = session;
        let (name, source) = (account.to_string(), provider.source().clone());
        tracing::info!(account = name, from = %peer.0, "signed in");
        self.audit_sign_in(&account.user, &format!("as {name} of {source}"), peer).await;
        let mut acl = None;
        if self.policy.follows_acl && !self.is_reader(account) {
            let read = provider.read_acl(account, permissions).await.unwrap_or_else(|error| {
                let warnings = vec![format!("Salt's ACL could not be read, and is tried again in a minute: {error}")];
                Acl { warnings, of_groups: permissions.clone(), ..Acl::default() }
            });
            read.warnings.iter().for_each(|warning| tracing::warn!(account = name, "{warning}"));
            acl = Some(Acl { checked_at: clock::now(), ..read }.into());
        }
        Holder::Provider { source, account: Some(account.clone()), acl }
    }

    /// Whether accounts are kept to what their ACL lets them run.
    pub fn follows_acl(&self) -> bool {
        self.policy.follows_acl && !self.policy.is_open
    }
}
