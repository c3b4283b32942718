//! Turns a credential into a principal. It asks the store, so a change there counts at once on every node.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::time::sleep;
use tokio_util::sync::CancellationToken;

use super::acl_refresh::AclRefresher;
use super::credential::SIGN_IN_LIFE;
use super::provider_tokens::TokenChecks;
use super::reporters::Reporters;
use super::throttle::Throttle;
use super::{
    AccessError, Attempt, Credential, CredentialWatch, Holder, LimitedGrants, Peer, Principal, Provider,
    ReportsOnOthers, Result, SIGN_IN_ADVICE, Scope, SignIn, Token,
};
use crate::input::glob::Globs;
use crate::job::{LauncherId, Time};
use crate::journal::Journal;
use crate::store::{AuditAction, Reader};
use crate::system::clock;

/// How often the credential of an open stream is looked at again.
const RECHECK: Duration = Duration::from_millis(500);
/// What anyone may do where no sign-in is required.
const OPEN_SCOPES: [Scope; 2] = [Scope::Read, Scope::Push];

#[derive(Clone, Debug)]
pub struct AccessPolicy {
    /// Anyone may read and push.
    pub is_open: bool,
    /// Why sign-in is required even before there is any token.
    pub required_because: Option<String>,
    /// The providers' accounts that may read every job.
    pub readers: Option<Globs>,
    /// Their other accounts read what they may run.
    pub follows_acl: bool,
    /// An account that may run one of these on a minion could find out its condition, and so may read it.
    pub full_run_funs: &'static [&'static str],
    pub reports_on_others: ReportsOnOthers,
}

/// A credential, and the digest of the grants that it had.
type Watched = (Option<Credential>, Option<u128>);

pub struct Authenticator {
    pub(super) policy: AccessPolicy,
    pub(super) reader: Reader,
    journal: Journal,
    acls: AclRefresher,
    pub providers: Vec<Arc<dyn Provider>>,
    pub(super) throttle: Throttle,
    pub(super) checks: TokenChecks,
    reporters: Reporters,
    /// One for each credential that a request or a stream is using.
    watches: Mutex<HashMap<Watched, CredentialWatch>>,
    stop: CancellationToken,
}

impl Authenticator {
    pub fn new(
        policy: AccessPolicy,
        reader: &Reader,
        journal: Journal,
        providers: Vec<Arc<dyn Provider>>,
        stop: CancellationToken,
    ) -> Self {
        let (throttle, checks, reporters, watches) = Default::default();
        let acls = AclRefresher::new(journal.clone());
        let reader = reader.with_own_queue();
        Self { policy, reader, journal, acls, providers, throttle, checks, reporters, watches, stop }
    }

    /// Why sign-in is required, if it is.
    pub async fn why_required(&self) -> Result<Option<&str>> {
        Ok(match &self.policy.required_because {
            _ if self.policy.is_open => None,
            Some(why) => Some(why),
            None => (!self.reader.read(Token::all).await?.is_empty()).then_some("it has had a token"),
        })
    }

    /// Takes the first valid credential. `to_launch` needs one even where sign-in is not required.
    pub async fn admit(&self, credentials: Vec<Credential>, peer: Peer, to_launch: bool) -> Result<Principal> {
        let mut first_error = None;
        for credential in credentials {
            let identified = match &credential {
                Credential::Provider(_) if self.policy.is_open => continue,
                Credential::Provider(token) => self.reading_token(token, peer).await,
                Credential::Token(_) | Credential::Cookie(_) => self.identify(credential).await,
            };
            match identified {
                Ok(mut principal) => {
                    principal.scopes.extend(OPEN_SCOPES.iter().filter(|_| self.policy.is_open));
                    return Ok(principal);
                }
                Err(error) => first_error = first_error.or(Some(error)),
            }
        }
        let advice = match self.why_required().await? {
            _ if to_launch => {
                "launching and killing need a credential: send a token with the scope `run` as `Authorization: Bearer`, or log in at /salt/login and send that token as X-Auth-Token"
            }
            Some(_) => SIGN_IN_ADVICE,
            None => return Ok(Principal { scopes: OPEN_SCOPES.into(), ..Principal::default() }),
        };
        Err(first_error.unwrap_or_else(|| AccessError::Unauthenticated(advice.into())))
    }

    /// The same, but cheaper. The reports must be submitted with the principal's `check`.
    pub async fn admit_reporter(&self, credentials: Vec<Credential>, peer: Peer) -> Result<Principal> {
        let presented = match &credentials[..] {
            [] | [Credential::Token(_)] if !self.policy.is_open => credentials.first().cloned(),
            _ => return self.admit(credentials, peer, false).await,
        };
        if let Some(principal) = self.reporters.trusted(&presented) {
            return Ok(principal);
        }
        let principal = self.admit(credentials, peer, false).await?;
        if principal.credential == presented {
            self.reporters.trust(&principal);
        }
        Ok(principal)
    }

    /// By the store alone, without asking any provider.
    pub(super) async fn identify(&self, credential: Credential) -> Result<Principal> {
        let ended = || AccessError::Unauthenticated("this sign-in has ended; sign in again".into());
        let holder = match credential {
            Credential::Token(_) => Holder::Token(credential.digest()),
            Credential::Cookie(_) | Credential::Provider(_) => {
                let current = self.current_sign_in(&credential).await?.filter(|one| one.expires_at > clock::now());
                current.ok_or_else(ended)?.holder
            }
        };
        match holder {
            Holder::Token(digest) => {
                self.token_principal(self.reader.read(move |store| store.record(digest)).await?, credential)
            }
            Holder::Provider { source, account, acl } => Ok(self.principal_of(credential, &source, account, acl)),
            Holder::Expired => Err(ended()),
        }
    }

    /// A token typed into the sign-in form. A good one is never throttled, so others' failures lock nobody out.
    pub async fn typed_token(&self, token: &str, peer: Peer) -> Result<Principal> {
        let identified = self.identify(Credential::Token(token.into())).await;
        if let Some(refusal) = identified.as_ref().err().filter(|error| error.is_refusal()) {
            let attempt = Attempt { peer, user: None };
            self.throttle.check(attempt)?;
            self.throttle.fail(attempt);
            // It names a token that has expired or was revoked.
            attempt.log_failure(Some(refusal.to_string()));
        }
        identified
    }

    pub async fn audit_sign_in(&self, name: &str, means: &str, peer: Peer) {
        self.journal.audit(peer.audit_entry(AuditAction::SignIn, name, None, means)).await;
    }

    /// Gives a new cookie's value, and how long it lasts.
    pub async fn sign_in(&self, holder: Holder, until: Option<Time>) -> Result<(String, Duration)> {
        let secret = Credential::new_secret().map_err(AccessError::NoRandomNumbers)?;
        let now = clock::now();
        let life = until.map_or(SIGN_IN_LIFE, |until| until.since(now).min(SIGN_IN_LIFE));
        self.store_sign_in(&Credential::Cookie(secret.clone()), now + life, holder).await?;
        Ok((secret, life))
    }

    /// Whom a cookie stands for, or why it no longer does.
    pub async fn signed_in(&self, cookie: &str) -> Result<Principal> {
        self.identify(Credential::Cookie(cookie.into())).await
    }

    /// Whether the store has this cookie's sign-in, even if that has ended.
    pub async fn gave_out(&self, cookie: &str) -> Result<bool> {
        Ok(self.stored_sign_in(&Credential::Cookie(cookie.into())).await?.is_some())
    }

    pub async fn sign_out(&self, credential: &Credential) -> Result<()> {
        // A read first, so that made-up credentials cost no write.
        if let Some(sign_in) = self.stored_sign_in(credential).await? {
            self.journal.edit(move |store| store.remove::<SignIn>(sign_in.digest)).await?;
        }
        Ok(())
    }

    pub(super) async fn stored_sign_in(&self, credential: &Credential) -> Result<Option<SignIn>> {
        let digest = credential.digest();
        Ok(self.reader.read(move |store| store.record(digest)).await?)
    }

    /// With its ACL brought up to date, if it has one that counts.
    pub(super) async fn current_sign_in(&self, credential: &Credential) -> Result<Option<SignIn>> {
        let stored = self.stored_sign_in(credential).await?;
        let in_use = stored.as_ref().filter(|sign_in| self.policy.follows_acl && sign_in.expires_at > clock::now());
        match in_use {
            Some(sign_in) if self.acls.refresh(sign_in, &self.providers).await => self.stored_sign_in(credential).await,
            _ => Ok(stored),
        }
    }

    pub(super) async fn store_sign_in(&self, credential: &Credential, expires_at: Time, holder: Holder) -> Result<()> {
        let sign_in = SignIn { digest: credential.digest(), expires_at, holder };
        Ok(self.journal.edit(move |store| store.put(sign_in.digest.as_str(), &sign_in)).await?)
    }

    /// It is withdrawn once this principal would no longer be admitted, or its grants change. All who use one credential share one watch.
    pub fn watch(self: &Arc<Self>, principal: &Principal) -> CredentialWatch {
        let watched = (principal.credential.clone(), principal.grants().digest());
        let watched = if self.policy.is_open { Watched::default() } else { watched };
        let mut watches = self.watches.lock();
        let watch = watches.entry(watched).or_insert_with_key(|watched| {
            tokio::spawn(self.clone().keep_checking(watched.clone()));
            CredentialWatch::until(&self.stop)
        });
        watch.clone()
    }

    /// Ends when the credential does, or when nobody uses it any more.
    async fn keep_checking(self: Arc<Self>, watched: Watched) {
        loop {
            sleep(RECHECK).await;
            let refusal = match self.check_again(watched.0.clone()).await {
                Ok(now) => (now.grants().digest() != watched.1).then(|| "what you may see has changed".into()),
                // Any other error is the store's, and then there is nothing to stream either.
                Err(error) => error.is_refusal().then(|| error.to_string()),
            };
            let mut watches = self.watches.lock();
            if refusal.is_some() || !watches.get(&watched).is_some_and(CredentialWatch::is_shared) {
                if let (Some(watch), Some(refusal)) = (watches.remove(&watched), refusal) {
                    watch.withdraw(refusal);
                }
                return;
            }
        }
    }

    async fn check_again(&self, credential: Option<Credential>) -> Result<Principal> {
        let Some(Credential::Provider(token)) = credential else {
            return self.admit(Vec::from_iter(credential), Peer::UNKNOWN, false).await;
        };
        // Without its record it was logged out, and its provider need not be asked.
        self.identify(Credential::Provider(token.clone())).await?;
        self.provider_token(&token, None, Peer::UNKNOWN).await
    }

    fn token_principal(&self, token: Option<Token>, credential: Credential) -> Result<Principal> {
        let Token { name, scopes, limits, digest, .. } =
            Token::if_active(token).map_err(AccessError::Unauthenticated)?;
        let (credential, launcher) = (Some(credential), Some(LauncherId(digest)));
        let only = launcher.clone().filter(|_| !scopes.contains(&Scope::Read) && !self.policy.is_open);
        let limit = |minions| LimitedGrants::of_token(minions, only, self.policy.reports_on_others).into();
        let limited = limits.minions.clone().map(limit);
        Ok(Principal { credential, name, scopes, limits, launcher, limited, ..Principal::default() })
    }
}
