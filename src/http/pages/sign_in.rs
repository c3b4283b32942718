//! Signing a browser in and out.

use std::time::Duration;

use askama::Template;
use axum::body::Body;
use axum::extract::State;
use axum::http::request::Parts;
use axum::http::{HeaderMap, Method};
use axum::response::{AppendHeaders, Html, IntoResponse, Redirect};

use super::refresh;
use crate::access::{Credential, Holder, PasswordLogin, Peer, Scope};
use crate::http::auth::{self, SignInCookies, Visitor};
use crate::http::body::Sender;
use crate::http::params::Params;
use crate::http::{App, AppState, Problem, Result};
use crate::ui::SignInPage;

/// For an open page whose browser has no cookie to tell more.
const NO_COOKIE: &str = "you have signed out, or this server has begun to require sign-in";

pub struct Form(Params);

impl Form {
    fn leading_to(next: &str) -> Self {
        Self(Params(vec![("next".into(), next.into())]))
    }

    pub async fn read(app: &App, headers: &HeaderMap, body: Body) -> Result<Self> {
        Ok(Self(Params::from_form(&app.bodies.read(headers, body, Sender::Anonymous).await?)))
    }

    /// Without the spaces that come with pasting.
    pub fn field(&self, name: &str) -> &str {
        self.0.get(name).unwrap_or_default().trim()
    }

    pub fn password_login(&self) -> PasswordLogin {
        let password = self.0.get("password").unwrap_or_default().into();
        PasswordLogin { user: self.field("user").into(), password, eauth: self.field("eauth").into() }
    }

    /// Only ever a path of this server.
    fn next(&self) -> &str {
        let next = self.field("next");
        let is_path = next.starts_with('/') && !next[1..].starts_with(['/', '\\']);
        if is_path && next.bytes().all(|byte| byte.is_ascii_graphic()) { next } else { "/" }
    }
}

fn page<'a>(app: &'a App, form: &'a Form, visitor: &'a Visitor) -> SignInPage<'a> {
    let (principal, ended_because) = match visitor {
        Visitor::New => (None, None),
        Visitor::SignedIn(principal) => (Some(principal), None),
        Visitor::Ended(reason) => (None, Some(reason.as_str())),
    };
    let providers = &app.authenticator.providers;
    let eauth = |usual| Some(form.field("eauth")).filter(|eauth| !eauth.is_empty()).unwrap_or(usual);
    SignInPage {
        frame: super::frame(app, principal),
        next: form.next(),
        user: form.field("user"),
        eauth: providers.first().map(|provider| eauth(provider.usual_eauth())),
        masters: providers.iter().map(|provider| provider.source().name.as_deref().unwrap_or_default()).collect(),
        error: ended_because,
        is_action_undone: false,
    }
}

async fn visitor(app: &App, head: &Parts) -> Visitor {
    // The form is worth showing even while the store cannot say.
    SignInCookies::read(app, &head.uri, &head.headers).visitor(app).await.unwrap_or(Visitor::New)
}

pub async fn ask(State(app): AppState, head: Parts) -> Result<Html<String>> {
    Ok(Html(page(&app, &Form::leading_to("/"), &visitor(&app, &head).await).render()?))
}

/// The page for a request that got 401. `was_admitted` says that it reached its handler.
pub async fn after_refusal(app: &App, head: &Parts, problem: &Problem, was_admitted: bool) -> askama::Result<String> {
    let uri = app.site.routed(&head.uri).unwrap_or_else(|| head.uri.clone());
    // A confirmation is posted to the address of its own page.
    let is_confirmation = head.method == Method::POST
        && matches!(uri.path().split('/').collect::<Vec<_>>()[..], ["", "jobs", _, "do", _]);
    let next = uri.path_and_query().filter(|_| head.method == Method::GET || is_confirmation);
    let form = Form::leading_to(next.map_or("/", |path| path.as_str()));
    let visitor = visitor(app, head).await;
    let error = match &visitor {
        // Not the problem's detail, which may be about a proxy's `Authorization`.
        Visitor::Ended(reason) => Some(reason.as_str()),
        Visitor::SignedIn(_) => Some(problem.detail.as_str()),
        Visitor::New => refresh::is_refresh(&head.headers).then_some(NO_COOKIE),
    };
    SignInPage { error, is_action_undone: is_confirmation && !was_admitted, ..page(app, &form, &visitor) }.render()
}

pub async fn sign_in(State(app): AppState, head: Parts, body: Body) -> Result {
    let form = Form::read(&app, &head.headers, body).await?;
    let signed_in = match form.field("user") {
        "" => with_token(&app, form.field("token"), auth::peer(&head)).await,
        _ => with_password(&app, &form, auth::peer(&head)).await,
    };
    Ok(match signed_in {
        Ok((secret, life)) => {
            let cookie = SignInCookies::read(&app, &head.uri, &head.headers).setting(&app, &secret, life);
            ([cookie], Redirect::to(&app.link(form.next()))).into_response()
        }
        Err(problem) => {
            let visitor = visitor(&app, &head).await;
            let html = SignInPage { error: Some(&problem.detail), ..page(&app, &form, &visitor) }.render()?;
            super::in_place_of(problem.into_response(), html)
        }
    })
}

async fn with_token(app: &App, token: &str, peer: Peer) -> Result<(String, Duration)> {
    let principal = app.authenticator.typed_token(token, peer).await?;
    if !principal.has(Scope::Read) && !principal.has(Scope::Run) {
        return Err(principal.lacks(Scope::Read).into());
    }
    tracing::info!(token = principal.name, from = %peer.0, "signed in");
    app.authenticator.audit_sign_in(&principal.name, "with a token", peer).await;
    Ok(app.authenticator.sign_in(Holder::Token(Credential::Token(token.into()).digest()), None).await?)
}

/// The provider's token is given back at once. What is kept can only read.
async fn with_password(app: &App, form: &Form, peer: Peer) -> Result<(String, Duration)> {
    let provider = app.launchers.named(Some(form.field("source_name")).filter(|name| !name.is_empty()))?.provider()?;
    let session = app.authenticator.log_in(&*provider, &form.password_login(), peer).await?;
    provider.log_out(&session.token).await;
    let holder = app.authenticator.holder_of(&*provider, &session, peer).await;
    Ok(app.authenticator.sign_in(holder, Some(session.expires_at)).await?)
}

pub async fn sign_out(State(app): AppState, head: Parts) -> Result {
    let cookies = SignInCookies::read(&app, &head.uri, &head.headers);
    // First, while the store still shows which are ours.
    let clearing = cookies.clearing(&app).await?;
    for secret in cookies.secrets() {
        app.authenticator.sign_out(&Credential::Cookie(secret.into())).await?;
    }
    Ok((AppendHeaders(clearing), Redirect::to(&app.link("/"))).into_response())
}
