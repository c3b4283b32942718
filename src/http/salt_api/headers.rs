//! Which headers go on to salt-api, and which come back. None of jobtide's own credentials goes on.

use axum::http::{HeaderMap, HeaderName, HeaderValue, header};

use crate::access::{Credential, TOKEN_HEADER};
use crate::http::auth::{SALT_COOKIE, cookie};

const READ_BY_SALT: [&str; 3] = ["accept", "content-type", TOKEN_HEADER];
const PASSED_BACK: [&str; 6] =
    ["content-disposition", "content-type", TOKEN_HEADER, "set-cookie", "www-authenticate", "x-salt-version"];

#[rustfmt::skip]
const KEPT_FROM_HOOKS: &[&str] = &[
    // These are about the connection to us.
    "accept-encoding", "connection", "content-length", "expect", "host", "http2-settings", "keep-alive",
    "proxy-authorization", "proxy-connection", "te", "trailer", "transfer-encoding", "upgrade",
    // salt-api would take these for the caller's address, which it checks against `authorized_ips`.
    "remote-addr", "remote-host",
    // Salt's own is picked out of it.
    "cookie",
];

/// Only what salt-api reads. But a hook puts every header into its event, where a reactor may check a signature.
pub fn passed_on(all: &HeaderMap, is_hook: bool) -> HeaderMap {
    let mut passed = only(all, |name, value| {
        let is_wanted = READ_BY_SALT.contains(&name.as_str()) || (is_hook && suits_hook(name, value));
        is_wanted && !Credential::appears_in(&String::from_utf8_lossy(value.as_bytes()))
    });
    let session = cookie(all, SALT_COOKIE).and_then(|token| format!("{SALT_COOKIE}={token}").try_into().ok());
    passed.extend(session.map(|session: HeaderValue| (header::COOKIE, session)));
    passed
}

fn suits_hook(name: &HeaderName, value: &HeaderValue) -> bool {
    // Its password is a token of ours, or is meant for a proxy before us.
    let is_basic = name == header::AUTHORIZATION && value.as_bytes().to_ascii_lowercase().starts_with(b"basic ");
    // CherryPy reads `_` as `-`.
    !is_basic && !KEPT_FROM_HOOKS.contains(&name.as_str().replace('_', "-").as_str())
}

pub fn passed_back(all: &HeaderMap) -> HeaderMap {
    only(all, |name, _| PASSED_BACK.contains(&name.as_str()))
}

fn only(all: &HeaderMap, is_passed: impl Fn(&HeaderName, &HeaderValue) -> bool) -> HeaderMap {
    let passed = all.iter().filter(|(name, value)| is_passed(name, value));
    passed.map(|(name, value)| (name.clone(), value.clone())).collect()
}
