//! Signing a browser in and out.

use std::time::Duration;

use askama::Template;
use axum::body::Body;
use axum::extract::State;
use axum::http::request::Parts;
use axum::http::{HeaderMap, HeaderName, header};
use axum::response::{Html, IntoResponse, Redirect};
use cookie::{Cookie, SameSite};

use crate::access::{Credential, Holder, PasswordLogin, Peer, Scope};
use crate::http::auth::{self, COOKIE};
use crate::http::body::Sender;
use crate::http::params::Params;
use crate::http::{App, AppState, Result};
use crate::ui::SignInPage;

pub struct Form(Params);

impl Form {
    pub fn leading_to(next: &str) -> Self {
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

pub fn page(app: &App, form: &Form, error: Option<&str>) -> askama::Result<String> {
    let providers = &app.authenticator.providers;
    let eauth = |usual| Some(form.field("eauth")).filter(|eauth| !eauth.is_empty()).unwrap_or(usual);
    SignInPage {
        frame: super::frame(app, None),
        next: form.next(),
        user: form.field("user"),
        eauth: providers.first().map(|provider| eauth(provider.usual_eauth())),
        masters: providers.iter().map(|provider| provider.source().name.as_deref().unwrap_or_default()).collect(),
        error,
    }
    .render()
}

pub async fn ask(State(app): AppState) -> Result<Html<String>> {
    Ok(Html(page(&app, &Form::leading_to("/"), None)?))
}

pub async fn sign_in(State(app): AppState, head: Parts, body: Body) -> Result {
    let form = Form::read(&app, &head.headers, body).await?;
    let signed_in = match form.field("user") {
        "" => with_token(&app, form.field("token"), auth::peer(&head)).await,
        _ => with_password(&app, &form, auth::peer(&head)).await,
    };
    Ok(match signed_in {
        Ok((secret, life)) => (cookie(&app, &secret, life), Redirect::to(&app.link(form.next()))).into_response(),
        Err(problem) => {
            let html = page(&app, &form, Some(&problem.detail))?;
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
    Ok(app.authenticator.sign_in(Holder::Token(Credential::Token(token.into()).digest()), None).await?)
}

/// The provider's token is given back at once. What is kept can only read.
async fn with_password(app: &App, form: &Form, peer: Peer) -> Result<(String, Duration)> {
    let provider = app.launchers.named(Some(form.field("source_name")).filter(|name| !name.is_empty()))?.provider()?;
    let session = app.authenticator.log_in(&*provider, &form.password_login(), peer).await?;
    provider.log_out(&session.token).await;
    tracing::info!(account = session.account.to_string(), from = %peer.0, "signed in");
    let holder = Holder::Provider { source: provider.source().clone(), account: Some(session.account) };
    Ok(app.authenticator.sign_in(holder, Some(session.expires_at)).await?)
}

pub async fn sign_out(State(app): AppState, headers: HeaderMap) -> Result {
    if let Some(secret) = auth::cookie(&headers, COOKIE) {
        app.authenticator.sign_out(&Credential::Cookie(secret.into())).await?;
    }
    Ok((cookie(&app, "", Duration::ZERO), Redirect::to(&app.link("/"))).into_response())
}

/// `Lax`, so that a link from a chat or a mail opens signed in. No GET changes anything.
fn cookie(app: &App, secret: &str, life: Duration) -> [(HeaderName, String); 1] {
    let cookie = Cookie::build((COOKIE, secret))
        .path(app.site.root_path())
        .max_age(life.try_into().unwrap_or_default())
        .http_only(true)
        .same_site(SameSite::Lax)
        .secure(app.listener.tls.is_some() || app.site.is_https());
    [(header::SET_COOKIE, cookie.to_string())]
}
