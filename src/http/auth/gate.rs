//! Turns a credential into a viewer. It asks the store every time, so a change there counts at once and on every node.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::Arc;
use std::time::Duration;

use axum::http::StatusCode;
use parking_lot::Mutex;
use tokio::sync::Semaphore;
use tokio::time::{Instant, sleep, timeout};
use tokio_util::sync::CancellationToken;

use super::throttle::Throttle;
use super::{Attempt, Peer, Viewer};
use crate::clock;
use crate::credential::{Credential, Holder, Launcher, SaltAccount, Scope, SignIn, Token, TokenStatus};
use crate::feed::Tenure;
use crate::glob::Globs;
use crate::http::problem::Problem;
use crate::job::{Source, Time};
use crate::journal::Journal;
use crate::source::Core;
use crate::source::salt::Master;
use crate::source::salt::api::{ApiError, Credentials, Session};
use crate::store::Reader;

/// How long a browser stays signed in, and how long Salt's tokens last by default.
const SIGN_IN_LIFE: Duration = Duration::from_secs(12 * 3600);
/// How often the credential of an open stream is looked at again.
const RECHECK: Duration = Duration::from_millis(500);
/// How long Salt's word for a token is taken before it is asked again, and how long it then has to answer.
const VOUCHED_FOR: Duration = Duration::from_secs(5);
const VOUCH_WAIT: Duration = Duration::from_secs(2);
/// More at once would let a guesser get its attempts in before any has failed.
const CONCURRENT_LOGINS: usize = 4;
/// Salt has refused a wrong password by then. A call that takes longer is running a job, and lets the next one go.
const LOGIN_TIME: Duration = Duration::from_secs(4);
const MAX_DISOWNED: usize = 10_000;

#[derive(Clone, Debug, Default)]
pub struct Policy {
    /// Anyone may read and push.
    pub is_waived: bool,
    /// Why sign-in is required even before there is any token.
    pub required_as: Option<&'static str>,
    pub salt_readers: Option<Globs>,
}

pub struct Gate {
    policy: Policy,
    reader: Reader,
    journal: Journal,
    masters: Vec<Arc<Master>>,
    pub throttle: Throttle,
    logins: Semaphore,
    /// When Salt was last asked about each token, by its digest.
    vouched: Mutex<HashMap<String, Instant>>,
    /// Tokens that a master has said are not its own.
    disowned: Mutex<HashSet<String>>,
    /// One for each credential that a request or a stream is using.
    tenures: Mutex<HashMap<Option<Credential>, Tenure>>,
    stop: CancellationToken,
}

fn refused(detail: impl Into<String>) -> Problem {
    Problem::new(StatusCode::UNAUTHORIZED, detail)
}

impl Gate {
    pub fn new(policy: Policy, core: &Core, masters: Vec<Arc<Master>>, stop: CancellationToken) -> Self {
        Self {
            policy,
            reader: core.reader.with_own_queue(),
            journal: core.journal.clone(),
            masters,
            throttle: Throttle::default(),
            logins: Semaphore::new(CONCURRENT_LOGINS),
            vouched: Mutex::default(),
            disowned: Mutex::default(),
            tenures: Mutex::default(),
            stop,
        }
    }

    /// Why sign-in is required, if it is.
    pub async fn required_as(&self) -> Result<Option<&'static str>, Problem> {
        Ok(match self.policy {
            Policy { is_waived: true, .. } => None,
            Policy { required_as: Some(why), .. } => Some(why),
            _ => (!self.reader.read(|store| store.tokens()).await?.is_empty()).then_some("it has had a token"),
        })
    }

    /// The first of these that holds. `to_launch` needs one even where sign-in is not required.
    pub async fn admit(&self, credentials: Vec<Credential>, peer: Peer, to_launch: bool) -> Result<Viewer, Problem> {
        let mut refusal = None;
        let free_scopes = [Scope::Read, Scope::Push].into_iter().filter(|_| self.policy.is_waived);
        for credential in credentials {
            let identified = match &credential {
                Credential::Salt(_) if self.policy.is_waived => continue,
                Credential::Salt(token) => self.salt_token(token, None, peer).await,
                Credential::Token(_) | Credential::Cookie(_) => self.identify(credential).await,
            };
            match identified {
                Ok(mut viewer) => {
                    viewer.scopes.extend(free_scopes);
                    return Ok(viewer);
                }
                Err(problem) => refusal = refusal.or(Some(problem)),
            }
        }
        let how = match self.required_as().await? {
            _ if to_launch => {
                "launching and killing need a credential: send a token with the scope `run` as `Authorization: Bearer`, or log in at /salt/login and send that token as X-Auth-Token"
            }
            Some(_) => {
                "this server requires sign-in: send a token as `Authorization: Bearer`, or give commands --token. `jobtide token create` makes one"
            }
            None => return Ok(Viewer { scopes: [Scope::Read, Scope::Push].into(), ..Viewer::default() }),
        };
        Err(refusal.unwrap_or_else(|| refused(how)))
    }

    /// A token of ours, or a cookie.
    pub async fn identify(&self, credential: Credential) -> Result<Viewer, Problem> {
        let digest = credential.digest();
        let holder = match credential {
            Credential::Token(_) => Holder::Token(digest),
            Credential::Cookie(_) | Credential::Salt(_) => {
                let sign_in = self.reader.read(move |store| store.sign_in(&digest)).await?;
                let current = sign_in.filter(|sign_in| sign_in.expires_at > clock::now());
                current.ok_or_else(|| refused("this sign-in has ended; sign in again"))?.holder
            }
        };
        match holder {
            Holder::Token(digest) => {
                token_viewer(self.reader.read(move |store| store.token(&digest)).await?, credential)
            }
            Holder::Salt { master, account } => Ok(self.salt_viewer(&master, account.as_ref(), credential)),
        }
    }

    /// A token that is new to us goes only to `master`, or else to the first that has a salt-api.
    pub async fn salt_token(&self, token: &str, master: Option<&Master>, peer: Peer) -> Result<Viewer, Problem> {
        let credential = Credential::Salt(token.into());
        let digest = credential.digest();
        let wanted = digest.clone();
        match self.reader.read(move |store| store.sign_in(&wanted)).await? {
            Some(SignIn { expires_at, holder: Holder::Salt { master, account }, .. }) if expires_at > clock::now() => {
                self.confirm(&master, token, digest).await?;
                Ok(self.salt_viewer(&master, account.as_ref(), credential))
            }
            Some(SignIn { holder: Holder::Salt { account: Some(_), .. }, .. }) => Err(ApiError::BadToken.into()),
            _ => {
                let first = self.masters.iter().map(AsRef::as_ref).find(|master| master.api().is_ok());
                let master =
                    master.or(first).ok_or_else(|| refused("this server has no salt-api to vouch for that token"))?;
                let api = master.api()?;
                // A script that polls with a stale token fails once, and does not get its neighbours throttled.
                let asked = format!("{} {digest}", master.listener.source);
                if self.disowned.lock().contains(&asked) {
                    return Err(ApiError::BadToken.into());
                }
                self.log_in(Attempt { peer, user: None }, api.vouch(token)).await.inspect_err(|problem| {
                    let mut disowned = self.disowned.lock();
                    disowned.extend((problem.status == StatusCode::UNAUTHORIZED).then_some(asked));
                    if disowned.len() > MAX_DISOWNED {
                        disowned.clear();
                    }
                })?;
                let master = master.listener.source.clone();
                let viewer = self.salt_viewer(&master, None, credential);
                self.record(digest, clock::now() + SIGN_IN_LIFE, Holder::Salt { master, account: None }).await?;
                Ok(viewer)
            }
        }
    }

    /// A token stays good while salt-api cannot be asked, which is when people most want to see their jobs.
    async fn confirm(&self, source: &Source, token: &str, digest: String) -> Result<(), Problem> {
        if self.vouched.lock().get(&digest).is_some_and(|at| at.elapsed() < VOUCHED_FOR) {
            return Ok(());
        }
        let master = self.masters.iter().find(|master| master.listener.source == *source);
        let api = master.and_then(|master| master.api().ok()).ok_or(ApiError::BadToken)?;
        if let Ok(Err(error @ ApiError::BadToken)) = timeout(VOUCH_WAIT, api.vouch(token)).await {
            self.journal.edit(move |store| store.remove_sign_in(&digest)).await?;
            return Err(error.into());
        }
        let mut vouched = self.vouched.lock();
        vouched.retain(|_, at| at.elapsed() < VOUCHED_FOR);
        vouched.insert(digest, Instant::now());
        Ok(())
    }

    fn salt_viewer(&self, master: &Source, account: Option<&SaltAccount>, credential: Credential) -> Viewer {
        let is_reader = account.zip(self.policy.salt_readers.as_ref());
        let is_reader = is_reader.is_some_and(|(account, readers)| {
            // Nobody gets another eauth's grant by choosing a name that spells it.
            readers.matches(&account.to_string()) || (!account.user.contains(':') && readers.matches(&account.user))
        });
        Viewer {
            name: account.map_or_else(|| "this Salt token".into(), |account| account.user.clone()),
            scopes: BTreeSet::from_iter(is_reader.then_some(Scope::Read)),
            launcher: Some(
                account.map_or_else(|| Launcher::token(&credential.digest()), |one| Launcher::account(master, one)),
            ),
            credential: Some(credential),
            is_salt_account: true,
        }
    }

    /// Makes one throttled attempt at salt-api.
    pub async fn log_in<T>(
        &self,
        attempt: Attempt<'_>,
        ask: impl Future<Output = Result<T, ApiError>>,
    ) -> Result<T, Problem> {
        let mut turn = Some(self.logins.acquire().await);
        self.throttle.check(attempt)?;
        let give_way = async {
            sleep(LOGIN_TIME).await;
            turn.take();
            std::future::pending().await
        };
        let answer = tokio::select! {
            answer = ask => answer,
            never = give_way => never,
        };
        if let Err(ApiError::BadPassword { .. } | ApiError::BadToken) = answer {
            self.throttle.fail(attempt);
        }
        Ok(answer?)
    }

    pub async fn salt_password(
        &self,
        master: &Master,
        credentials: &Credentials,
        peer: Peer,
    ) -> Result<Session, Problem> {
        self.log_in(Attempt { peer, user: Some(&credentials.user) }, master.api()?.login(credentials)).await
    }

    /// Notes whose a token is that Salt has just given out.
    pub async fn note_login(&self, master: &Master, session: &Session) -> Result<(), Problem> {
        let holder = Holder::Salt { master: master.listener.source.clone(), account: Some(session.account()) };
        self.record(Credential::Salt(session.token.clone()).digest(), session.expires_at(), holder).await
    }

    /// Gives the cookie's value, and how long it lasts.
    pub async fn sign_in(&self, holder: Holder, until: Option<Time>) -> Result<(String, Duration), Problem> {
        let secret = Credential::new_secret()
            .map_err(|error| Problem::new(StatusCode::INTERNAL_SERVER_ERROR, error.to_string()))?;
        let now = clock::now();
        let life = until.map_or(SIGN_IN_LIFE, |until| until.since(now).min(SIGN_IN_LIFE));
        self.record(Credential::Cookie(secret.clone()).digest(), now + life, holder).await?;
        Ok((secret, life))
    }

    pub async fn sign_out(&self, credential: &Credential) -> Result<(), Problem> {
        let (digest, wanted) = (credential.digest(), credential.digest());
        // A read first, so that made-up credentials cost no write.
        if self.reader.read(move |store| store.sign_in(&wanted)).await?.is_some() {
            self.journal.edit(move |store| store.remove_sign_in(&digest)).await?;
        }
        Ok(())
    }

    async fn record(&self, digest: String, expires_at: Time, holder: Holder) -> Result<(), Problem> {
        Ok(self.journal.edit(move |store| store.put_sign_in(&SignIn { digest, expires_at, holder })).await?)
    }

    /// Withdrawn once this viewer would no longer be admitted. All who use one credential share one watch on it.
    pub fn tenure(self: &Arc<Self>, viewer: &Viewer) -> Tenure {
        let credential = viewer.credential.clone().filter(|_| !self.policy.is_waived);
        let mut tenures = self.tenures.lock();
        let tenure = tenures.entry(credential).or_insert_with_key(|credential| {
            tokio::spawn(self.clone().watch(credential.clone()));
            Tenure::until(&self.stop)
        });
        tenure.clone()
    }

    async fn watch(self: Arc<Self>, credential: Option<Credential>) {
        loop {
            sleep(RECHECK).await;
            let admitted = match credential.clone() {
                // Without its record it was logged out, and Salt need not be asked.
                Some(Credential::Salt(token)) => match self.identify(Credential::Salt(token.clone())).await {
                    Ok(_) => self.salt_token(&token, None, Peer::UNKNOWN).await,
                    ended => ended,
                },
                other => self.admit(Vec::from_iter(other), Peer::UNKNOWN, false).await,
            };
            // Any other problem is the store's, and then there is nothing to stream either.
            let refusal = admitted.err().filter(|problem| problem.status == StatusCode::UNAUTHORIZED);
            let mut tenures = self.tenures.lock();
            if refusal.is_some() || !tenures.get(&credential).is_some_and(Tenure::is_shared) {
                if let Some((tenure, refusal)) = tenures.remove(&credential).zip(refusal) {
                    tenure.withdraw(refusal.detail);
                }
                return;
            }
        }
    }
}

fn token_viewer(token: Option<Token>, credential: Credential) -> Result<Viewer, Problem> {
    let token =
        token.ok_or_else(|| refused("this token is not known here; `jobtide token list` shows those that are"))?;
    let (status, Token { name, scopes, digest, .. }) = (token.status(clock::now()), token);
    match status {
        TokenStatus::Active => Ok(Viewer {
            credential: Some(credential),
            name,
            scopes,
            launcher: Some(Launcher::token(&digest)),
            is_salt_account: false,
        }),
        TokenStatus::Expired => Err(refused(format!("the token `{name}` has expired; use a new one"))),
        TokenStatus::Revoked => Err(refused(format!("the token `{name}` was revoked; use a new one"))),
    }
}
