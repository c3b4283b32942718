//! Signing a browser in and out.

use std::time::Duration;

use askama::Template;
use axum::body::Body;
use axum::extract::State;
use axum::http::request::Parts;
use axum::http::{HeaderMap, HeaderName, header};
use axum::response::{Html, IntoResponse, Redirect, Response};

use crate::credential::{Credential, Holder, Scope};
use crate::http::auth::{self, Attempt, COOKIE, Peer};
use crate::http::body::Sender;
use crate::http::params::Params;
use crate::http::problem::Problem;
use crate::http::{App, Shared};
use crate::source::salt::api::Credentials;
use crate::ui::SignInPage;

pub struct Form(Params);

impl Form {
    pub fn leading_to(next: &str) -> Self {
        Self(Params::new(vec![("next".into(), next.into())]))
    }

    pub async fn read(app: &App, headers: &HeaderMap, body: Body) -> Result<Self, Problem> {
        Ok(Self(Params::from_form(&app.bodies.read(headers, body, Sender::Stranger).await?)))
    }

    /// Without the spaces that come with pasting.
    pub fn field(&self, name: &str) -> &str {
        self.0.peek(name).unwrap_or_default().trim()
    }

    pub fn salt_credentials(&self) -> Credentials {
        let password = self.0.peek("password").unwrap_or_default().into();
        Credentials { user: self.field("user").into(), password, eauth: self.field("eauth").into() }
    }

    /// Only ever a path of this server.
    fn next(&self) -> &str {
        let is_path = |next: &&str| next.starts_with('/') && !next[1..].starts_with(['/', '\\']);
        Some(self.field("next"))
            .filter(is_path)
            .filter(|next| next.bytes().all(|byte| byte.is_ascii_graphic()))
            .unwrap_or("/")
    }
}

pub fn page(app: &App, form: &Form, error: Option<&str>) -> askama::Result<String> {
    let masters = app.masters.iter().filter(|master| master.api().is_ok());
    let eauth = |usual| Some(form.field("eauth")).filter(|eauth| !eauth.is_empty()).unwrap_or(usual);
    SignInPage {
        frame: super::frame(app, None),
        next: form.next(),
        user: form.field("user"),
        eauth: masters.clone().next().map(|master| eauth(master.eauth())),
        masters: masters.map(|master| master.listener.source.name.as_deref().unwrap_or_default()).collect(),
        error,
    }
    .render()
}

pub async fn ask(State(app): Shared) -> Result<Html<String>, Problem> {
    Ok(Html(page(&app, &Form::leading_to("/"), None)?))
}

pub async fn sign_in(State(app): Shared, head: Parts, body: Body) -> Result<Response, Problem> {
    let (form, peer) = (Form::read(&app, &head.headers, body).await?, Peer::of(&head));
    let signed_in = match form.field("user") {
        "" => with_token(&app, form.field("token"), peer).await,
        _ => with_salt(&app, &form, peer).await,
    };
    Ok(match signed_in {
        Ok((secret, life)) => (cookie(&app, &secret, life), Redirect::to(&app.link(form.next()))).into_response(),
        Err(problem) => {
            let html = page(&app, &form, Some(&problem.detail))?;
            super::in_place_of(problem.into_response(), html)
        }
    })
}

/// A good token is never throttled: none can be guessed, and so nobody can be locked out by another's failures.
async fn with_token(app: &App, token: &str, peer: Peer) -> Result<(String, Duration), Problem> {
    let (credential, attempt) = (Credential::Token(token.into()), Attempt { peer, user: None });
    let viewer = match app.gate.identify(credential.clone()).await {
        Err(problem) if problem.status.is_client_error() => {
            app.gate.throttle.check(attempt)?;
            app.gate.throttle.fail(attempt);
            return Err(problem);
        }
        identified => identified?,
    };
    if !viewer.has(Scope::Read) && !viewer.has(Scope::Run) {
        return Err(viewer.lacks(Scope::Read));
    }
    tracing::info!(token = viewer.name, from = %peer.0, "signed in");
    app.gate.sign_in(Holder::Token(credential.digest()), None).await
}

/// Salt's token is given back at once. What is kept can only read.
async fn with_salt(app: &App, form: &Form, peer: Peer) -> Result<(String, Duration), Problem> {
    let master = app.master(Some(form.field("source_name")).filter(|name| !name.is_empty()))?;
    let session = app.gate.salt_password(master, &form.salt_credentials(), peer).await?;
    master.api()?.logout(&session.token).await;
    tracing::info!(account = session.account().to_string(), from = %peer.0, "signed in");
    let holder = Holder::Salt { master: master.listener.source.clone(), account: Some(session.account()) };
    app.gate.sign_in(holder, Some(session.expires_at())).await
}

pub async fn sign_out(State(app): Shared, headers: HeaderMap) -> Result<Response, Problem> {
    if let Some(secret) = auth::cookie(&headers, COOKIE) {
        app.gate.sign_out(&Credential::Cookie(secret.into())).await?;
    }
    Ok((cookie(&app, "", Duration::ZERO), Redirect::to(&app.link("/"))).into_response())
}

/// `Lax`, so that a link from a chat or a mail opens signed in. No GET changes anything.
fn cookie(app: &App, secret: &str, life: Duration) -> [(HeaderName, String); 1] {
    let secure = if app.door.tls.is_some() || app.site.is_https() { "; Secure" } else { "" };
    let path = Some(app.site.root()).filter(|root| !root.is_empty()).unwrap_or("/");
    [(
        header::SET_COOKIE,
        format!("{COOKIE}={secret}; Path={path}; Max-Age={}; HttpOnly; SameSite=Lax{secure}", life.as_secs()),
    )]
}
