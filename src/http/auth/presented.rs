//! The credentials in a request's headers.

use axum::http::request::Parts;
use axum::http::{HeaderMap, header};
use base64::Engine;
use base64::engine::general_purpose::STANDARD;

use crate::credential::Credential;
use crate::source::salt::api::TOKEN_HEADER;

pub const COOKIE: &str = "jobtide_sign_in";
/// salt-api's, which holds its token.
pub const SALT_COOKIE: &str = "session_id";

/// The most deliberate first. A proxy may add its own `Authorization`, so one that fails does not rule out the next.
pub fn credentials(head: &Parts) -> Vec<Credential> {
    let cookie = cookie(&head.headers, COOKIE).map(|secret| Credential::Cookie(secret.into()));
    let salts = salt_token(head).map(|token| Credential::Salt(token.into()));
    [token(&head.headers).map(Credential::Token), salts, cookie].into_iter().flatten().collect()
}

fn token(headers: &HeaderMap) -> Option<String> {
    let (scheme, value) = headers.get(header::AUTHORIZATION)?.to_str().ok()?.split_once(' ')?;
    if scheme.eq_ignore_ascii_case("basic") {
        let pair = String::from_utf8(STANDARD.decode(value.trim()).ok()?).ok()?;
        return Some(pair.split_once(':')?.1.trim().into());
    }
    scheme.eq_ignore_ascii_case("bearer").then(|| value.trim().into())
}

pub(super) fn is_to_salt(head: &Parts) -> bool {
    head.uri.path().split('/').nth(1) == Some("salt")
}

pub fn salt_token(head: &Parts) -> Option<&str> {
    let header = head.headers.get(TOKEN_HEADER).and_then(|token| token.to_str().ok());
    header.or_else(|| cookie(&head.headers, SALT_COOKIE).filter(|_| is_to_salt(head))).filter(|token| !token.is_empty())
}

pub fn cookie<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    let lines = headers.get_all(header::COOKIE).into_iter().map(|line| line.as_bytes());
    // Another site's cookie on this host need not be ASCII, and must not hide ours.
    let cookies = lines.flat_map(|line| line.split(|&byte| byte == b';')).filter_map(|one| str::from_utf8(one).ok());
    cookies.filter_map(|one| one.trim().split_once('=')).find_map(|(key, value)| (key == name).then_some(value))
}
