//! The cookie of a sign-in. Browsers do not keep cookies apart by port, so each server names its own after its address.

use std::time::Duration;

use axum::http::uri::Authority;
use axum::http::{HeaderMap, HeaderName, Uri, header};
use cookie::{Cookie, SameSite};

use super::presented::cookie;
use crate::access::{Principal, sha256};
use crate::http::{App, Result};

/// Every server takes a cookie of this name too. The OpenAPI document gives it, and earlier releases set it.
pub const COMMON_COOKIE: &str = "jobtide_sign_in";

/// A browser keeps the cookie this long after its sign-in has ended. Without it, that would look like a first visit.
const KEPT_AFTER_END: Duration = Duration::from_secs(7 * 86_400);

type SetCookie = (HeaderName, String);

/// Those that a request came with.
pub struct SignInCookies {
    own_name: String,
    own: Option<String>,
    common: Option<String>,
}

/// What a browser's cookies say of it.
pub enum Visitor {
    New,
    SignedIn(Principal),
    /// With the reason.
    Ended(String),
}

impl SignInCookies {
    pub fn read(app: &App, uri: &Uri, headers: &HeaderMap) -> Self {
        // The address that the browser uses, and not the one we listen on: that differs between a cluster's nodes.
        let address = match &app.site.public_url {
            Some(url) => url.as_str().trim_end_matches('/'),
            None => {
                let host = || headers.get(header::HOST)?.to_str().ok();
                uri.authority().map(Authority::as_str).or_else(host).unwrap_or_default()
            }
        };
        let own_name = format!("{COMMON_COOKIE}_{:.8}", sha256(&[address]));
        let value = |name| cookie(headers, name).filter(|secret| !secret.is_empty()).map(String::from);
        Self { own: value(&own_name), common: value(COMMON_COOKIE), own_name }
    }

    pub fn secrets(&self) -> impl Iterator<Item = &str> {
        self.own.iter().chain(&self.common).map(String::as_str)
    }

    /// Whether the cookie of the common name is from another server on this host.
    async fn has_foreign(&self, app: &App) -> Result<bool> {
        let Some(secret) = &self.common else { return Ok(false) };
        Ok(!app.authenticator.gave_out(secret).await?)
    }

    pub async fn visitor(&self, app: &App) -> Result<Visitor> {
        let common = if self.has_foreign(app).await? { &None } else { &self.common };
        let mut reason = None;
        for secret in self.own.iter().chain(common) {
            match app.authenticator.signed_in(secret).await {
                Ok(principal) => return Ok(Visitor::SignedIn(principal)),
                Err(error) if error.is_refusal() => reason = reason.or(Some(error.to_string())),
                Err(error) => return Err(error.into()),
            }
        }
        Ok(reason.map_or(Visitor::New, Visitor::Ended))
    }

    pub fn setting(&self, app: &App, secret: &str, life: Duration) -> SetCookie {
        set_cookie(app, &self.own_name, secret, life + KEPT_AFTER_END)
    }

    /// Both names, unless that would sign the browser out of another server.
    pub async fn clearing(&self, app: &App) -> Result<Vec<SetCookie>> {
        let common = (!self.has_foreign(app).await?).then_some(COMMON_COOKIE);
        let names = [self.own_name.as_str()].into_iter().chain(common);
        Ok(names.map(|name| set_cookie(app, name, "", Duration::ZERO)).collect())
    }
}

/// `Lax`, so that a link from a chat or a mail opens signed in. No GET changes anything.
fn set_cookie(app: &App, name: &str, secret: &str, life: Duration) -> SetCookie {
    let cookie = Cookie::build((name, secret))
        .path(app.site.root_path())
        .max_age(life.try_into().unwrap_or_default())
        .http_only(true)
        .same_site(SameSite::Lax)
        .secure(app.listener.tls.is_some() || app.site.is_https());
    (header::SET_COOKIE, cookie.to_string())
}
