//! The credentials in a request's headers.

use axum::http::request::Parts;
use axum::http::{HeaderMap, header};
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use cookie::Cookie;

use crate::access::{Credential, Peer, TOKEN_HEADER};

/// salt-api's cookie, which holds a salt-api token.
pub const SALT_COOKIE: &str = "session_id";

/// In the order in which to try them. A proxy may add its own `Authorization`, so the next is tried if one fails.
pub fn credentials<'a>(head: &Parts, cookies: impl Iterator<Item = &'a str>) -> Vec<Credential> {
    let cookies = cookies.map(|secret| Credential::Cookie(secret.into()));
    let of_provider = provider_token(head).map(|token| Credential::Provider(token.into()));
    [token(&head.headers).map(Credential::Token), of_provider].into_iter().flatten().chain(cookies).collect()
}

/// A bearer token, or the password of `Basic`, whose user is ignored.
fn token(headers: &HeaderMap) -> Option<String> {
    let (scheme, value) = headers.get(header::AUTHORIZATION)?.to_str().ok()?.split_once(' ')?;
    if scheme.eq_ignore_ascii_case("basic") {
        let pair = String::from_utf8(STANDARD.decode(value.trim()).ok()?).ok()?;
        return Some(pair.split_once(':')?.1.trim().into());
    }
    scheme.eq_ignore_ascii_case("bearer").then(|| value.trim().into())
}

/// From its header; or under `/salt/`, as on salt-api, also from its cookie.
pub fn provider_token(head: &Parts) -> Option<&str> {
    let header = head.headers.get(TOKEN_HEADER).and_then(|token| token.to_str().ok());
    let is_to_salt = head.uri.path().split('/').nth(1) == Some("salt");
    header.or_else(|| cookie(&head.headers, SALT_COOKIE).filter(|_| is_to_salt)).filter(|token| !token.is_empty())
}

pub fn cookie<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    // Another site's cookie on this host need not be UTF-8, and must not hide ours. So each is read by itself.
    let pairs =
        headers.get_all(header::COOKIE).into_iter().flat_map(|line| line.as_bytes().split(|&byte| byte == b';'));
    let mut cookies = pairs.filter_map(|pair| Cookie::parse(str::from_utf8(pair).ok()?).ok());
    cookies.find(|cookie| cookie.name() == name)?.value_raw()
}

pub fn peer(head: &Parts) -> Peer {
    head.extensions.get().copied().unwrap_or(Peer::UNKNOWN)
}
