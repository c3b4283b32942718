//! Who may use a route. Each route states its [`Need`], and its handler gets a [`Context`] with the principal that met it.

mod cookies;
mod presented;

use std::sync::Arc;
use std::time::Duration;

use axum::body::Body;
use axum::extract::{FromRequestParts, RawPathParams, Request, State};
use axum::http::request::Parts;
use axum::http::{Method, StatusCode};
use axum::middleware::Next;
use axum::response::IntoResponse;

pub use cookies::{COMMON_COOKIE, SignInCookies, Visitor};
pub use presented::{SALT_COOKIE, cookie, peer, provider_token};

use super::body::ONE_SHOT_WAIT;
use super::{App, Context, Problem, Result};
use crate::access::{Credential, Principal, Scope};
use crate::job::Jid;
use crate::system::retry::retry_for;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Need {
    Nothing,
    /// The request goes to salt-api, which decides.
    Forwarded,
    /// `read`, or an account's ACL. The handler shows only what is granted.
    #[default]
    Read,
    /// `read`; or else the handler shows only what the principal launched.
    ReadOwn,
    /// `read`, or to have launched the job in the path.
    ReadJob,
    Push,
    /// `push`, where the handler submits reports with the principal's `check`.
    Report,
    /// `push`, from a sender that will not try again, and so waits if the store cannot be asked just now.
    PushOnce,
    /// `run`, or a provider's token.
    Run,
}

pub async fn admit(State((app, need)): State<(Arc<App>, Need)>, request: Request, next: Next) -> Result {
    let (mut head, body) = request.into_parts();
    let principal = authenticate(&app, need, &head).await?;
    let answer = async {
        let context = Context { app: app.clone(), principal: principal.clone() };
        authorize(&context, need, &mut head).await?;
        head.extensions.insert(context);
        // What changes something is not cut off half-way, so a 401 means that nothing was done.
        if head.method == Method::POST {
            return Ok(next.run(Request::from_parts(head, body)).await);
        }
        // A long poll must not outlive its credential either.
        let watch = app.authenticator.watch(&principal);
        let make = || next.clone().run(Request::from_parts(head.clone(), Body::empty()));
        tokio::select! {
            response = app.answer_room.answer(make) => Ok(response),
            reason = watch.withdrawn() => Err(Problem::new(StatusCode::UNAUTHORIZED, reason)),
        }
    };
    let mut response = answer.await.into_response();
    // For the page that shows a problem.
    response.extensions_mut().insert(principal);
    Ok(response)
}

async fn authenticate(app: &App, need: Need, head: &Parts) -> Result<Principal> {
    if let (Need::Run, Some(token)) = (need, provider_token(head)) {
        return Ok(app.authenticator.launching_token(token, peer(head)).await?);
    }
    let limit = if need == Need::PushOnce { ONE_SHOT_WAIT } else { Duration::ZERO };
    let credentials = presented::credentials(head, SignInCookies::read(app, &head.uri, &head.headers).secrets());
    if need == Need::Report {
        return Ok(app.authenticator.admit_reporter(credentials, peer(head)).await?);
    }
    let admit = async || Ok(app.authenticator.admit(credentials.clone(), peer(head), need == Need::Run).await?);
    retry_for(limit, Problem::is_transient, admit).await
}

async fn authorize(context: &Context, need: Need, head: &mut Parts) -> Result<()> {
    let principal = &context.principal;
    let scope = match need {
        Need::Nothing | Need::Forwarded => return Ok(()),
        Need::Read if principal.is_reader() => return Ok(()),
        // The handler gives 404 for a job that is hidden.
        Need::ReadJob if principal.grants().limited().is_some() => return Ok(()),
        Need::ReadOwn if principal.may_launch() => return Ok(()),
        Need::ReadJob if let Some(jid) = jid_in_path(head).await => return require_job(context, jid).await,
        Need::Run if matches!(principal.credential, Some(Credential::Provider(_))) => return Ok(()),
        Need::Read | Need::ReadOwn | Need::ReadJob => Scope::Read,
        Need::Push | Need::Report | Need::PushOnce => Scope::Push,
        Need::Run => Scope::Run,
    };
    if principal.has(scope) { Ok(()) } else { Err(principal.lacks(scope).into()) }
}

async fn jid_in_path(head: &mut Parts) -> Option<Jid> {
    let params = RawPathParams::from_request_parts(head, &()).await.ok()?;
    params.iter().next().map(|(_, jid)| Jid::lossy(jid))
}

/// Someone else's job gets the same answer as one that does not exist, so the answer reveals nothing.
pub async fn require_job(context: &Context, jid: Jid) -> Result<()> {
    match context.may_see(&jid).await? {
        true => Ok(()),
        false if context.principal.grants().limited().is_some() => Err(Problem::no_such_job(&jid)),
        false => Err(context.principal.lacks(Scope::Read).into()),
    }
}
