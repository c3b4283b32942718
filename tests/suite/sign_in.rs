//! Signing in on the page, and the cookie that it gives.

use reqwest::Method;

use crate::support::*;

/// A server, and its token `ann`.
async fn with_token() -> (Server, String) {
    let server = Server::start(&[]).await;
    let token = server.new_token("ann", "read", &[]).await;
    (server, token)
}

async fn sign_in(server: &Server, token: &str, next: &str) -> Answer {
    Answer::to(server.request(Method::POST, "/sign-in").form(&[("token", token), ("next", next)])).await
}

async fn with_cookie(server: &Server, cookie: &str, method: Method, path: &str) -> Answer {
    Answer::to(server.request(method, path).header("cookie", format!("theme=x; {cookie}"))).await
}

#[tokio::test]
async fn the_form_remembers_where_the_browser_was_going() {
    let (server, _) = with_token().await;
    let asked = server.page("/?q=x&status=failed").await;
    assert_eq!(asked.status, 401);
    assert_says(&asked.text, r#"name="next" value="/?q=x&#38;status=failed""#);
}

#[tokio::test]
async fn signing_in_leads_on_only_within_the_site() {
    let (server, token) = with_token().await;
    for (next, location) in [
        ("/?q=x", "/?q=x"),
        ("//example.org", "/"),
        ("/\\example.org", "/"),
        ("https://example.org", "/"),
        ("/\t/x", "/"),
    ] {
        let answer = sign_in(&server, &format!(" {token}\n"), next).await;
        assert_eq!((answer.status, answer.headers["location"].to_str().unwrap()), (303, location));
        assert_says(answer.headers["set-cookie"].to_str().unwrap(), "HttpOnly; SameSite=Lax");
    }
}

#[tokio::test]
async fn signing_out_ends_that_cookie_and_no_other() {
    let (server, token) = with_token().await;
    let first = sign_in(&server, &token, "/").await.cookie();
    let second = sign_in(&server, &token, "/").await.cookie();
    assert_says(with_cookie(&server, &first, Method::GET, "/").await.text, "Sign out");
    assert_eq!(with_cookie(&server, &first, Method::POST, "/sign-out").await.status, 303);
    assert_eq!(with_cookie(&server, &first, Method::GET, "/").await.status, 401);
    assert_eq!(with_cookie(&server, &second, Method::GET, "/").await.status, 200);
}

#[tokio::test]
async fn a_cookie_ends_with_its_token() {
    let (server, token) = with_token().await;
    let cookie = sign_in(&server, &token, "/").await.cookie();
    assert_eq!(with_cookie(&server, &cookie, Method::GET, "/").await.status, 200);
    server.on_store(&["token", "revoke", "ann"]).await;
    assert_eq!(with_cookie(&server, &cookie, Method::GET, "/").await.status, 401);
}

#[tokio::test]
async fn guesses_are_throttled_but_a_good_token_is_never_locked_out() {
    let (server, token) = with_token().await;
    let mut failures = 0;
    let throttled = loop {
        match sign_in(&server, "jt_guess", "/").await {
            answer if answer.status == 401 && failures < 100 => failures += 1,
            answer => break answer,
        }
    };
    assert_eq!(throttled.status, 429);
    assert!(throttled.headers.contains_key("retry-after"));
    assert_eq!(sign_in(&server, &token, "/").await.status, 303);
}
