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

async fn browse(server: &Server, cookie: &str, method: Method, path: &str) -> Answer {
    Answer::to(server.request(method, path).header("cookie", cookie).header("accept", "text/html")).await
}

fn name_of(cookie: &str) -> &str {
    cookie.split('=').next().unwrap()
}

fn with_released_name(cookie: &str) -> String {
    cookie.replacen(name_of(cookie), "jobtide_sign_in", 1)
}

/// The names of the cookies that an answer removes.
fn cleared(answer: &Answer) -> Vec<&str> {
    let set = answer.headers.get_all("set-cookie").iter().map(|cookie| cookie.to_str().unwrap());
    set.filter(|cookie| cookie.contains("Max-Age=0")).map(name_of).collect()
}

#[tokio::test]
async fn a_confirmation_sent_after_the_sign_in_ended_says_that_nothing_was_done_and_is_asked_again() {
    let server = Server::start(&["--public-url", "http://ops.example.org/tide"]).await;
    let token = server.new_token("ann", "read,run", &[]).await;
    let refused = browse(&server, "", Method::POST, "/tide/jobs/j/do/kill?on=a").await;
    assert_eq!(refused.status, 401);
    assert_says(&refused.text, "Nothing was done");
    assert_says(&refused.text, r#"name="next" value="/jobs/j/do/kill?on=a""#);
    assert_eq!(sign_in(&server, &token, "/jobs/j/do/kill?on=a").await.headers["location"], "/tide/jobs/j/do/kill?on=a");
}

#[tokio::test]
async fn signing_in_does_not_lead_back_to_an_address_that_only_takes_posts() {
    let (server, _) = with_token().await;
    assert_says(browse(&server, "", Method::POST, "/api/v1/reports").await.text, r#"name="next" value="/""#);
}

#[tokio::test]
async fn the_page_says_that_the_token_was_revoked() {
    let (server, token) = with_token().await;
    let cookie = sign_in(&server, &token, "/").await.cookie();
    server.on_store(&["token", "revoke", "ann"]).await;
    for path in ["/", "/sign-in"] {
        assert_says(browse(&server, &cookie, Method::GET, path).await.text, "<code>ann</code> was revoked");
    }
}

#[tokio::test]
async fn the_page_says_that_the_token_has_expired() {
    let server = Server::start(&[]).await;
    let token = server.new_token("ann", "read", &["--expires", "5s"]).await;
    let cookie = sign_in(&server, &token, "/").await.cookie();
    let refused = async || Some(browse(&server, &cookie, Method::GET, "/").await).filter(|page| page.status == 401);
    assert_says(until("the token to expire", refused).await.text, "<code>ann</code> has expired");
}

#[tokio::test]
async fn a_cookie_outlasts_its_sign_in_so_that_the_page_can_say_that_it_ended() {
    let (server, token) = with_token().await;
    let signed_in = sign_in(&server, &token, "/").await;
    assert_says(signed_in.headers["set-cookie"].to_str().unwrap(), &format!("Max-Age={}", (7 * 24 + 12) * 3600));
    server.execute("DELETE FROM sign_ins");
    assert_says(browse(&server, &signed_in.cookie(), Method::GET, "/").await.text, "this sign-in has ended");
}

#[tokio::test]
async fn a_first_visit_shows_no_error_even_with_credentials_that_are_meant_for_others() {
    let (server, _) = with_token().await;
    for path in ["/", "/sign-in"] {
        let visit = || server.request(Method::GET, path).header("accept", "text/html");
        for request in [visit(), visit().basic_auth("proxy", Some("x")), visit().header("cookie", "jobtide_sign_in=x")]
        {
            let html = Answer::to(request).await.text;
            assert!(html.contains("with-token") && !html.contains("alert") && !html.contains("signed in"), "{html}");
        }
    }
}

#[tokio::test]
async fn the_sign_in_page_says_who_is_signed_in() {
    let (server, token) = with_token().await;
    let cookie = sign_in(&server, &token, "/").await.cookie();
    let html = browse(&server, &cookie, Method::GET, "/sign-in").await.text;
    assert_says(&html, "signed in as <strong>ann</strong>");
    assert_says(&html, "Sign out");
}

/// The name of the cookie that a new server sets for a browser which asks for `host`.
async fn cookie_name(args: &[&str], host: &str) -> String {
    let server = Server::start(args).await;
    let form = [("token", server.new_token("ann", "read", &[]).await)];
    name_of(&Answer::to(server.request(Method::POST, "/sign-in").header("host", host).form(&form)).await.cookie())
        .into()
}

#[tokio::test]
async fn servers_on_different_ports_or_paths_of_one_host_have_different_cookies() {
    assert_ne!(cookie_name(&[], "localhost:7520").await, cookie_name(&[], "localhost:7521").await);
    let under = async |url| cookie_name(&["--public-url", url], "ops.example.org").await;
    assert_ne!(under("https://ops.example.org").await, under("https://ops.example.org/tide").await);
}

#[tokio::test]
async fn nodes_behind_one_public_url_have_the_same_cookie() {
    let first = cookie_name(&["--public-url", "https://ops.example.org/tide"], "127.0.0.1:7520").await;
    assert_eq!(first, cookie_name(&["--public-url", "https://ops.example.org:443/tide/"], "127.0.0.2:7521").await);
}

#[tokio::test]
async fn a_cookie_of_the_released_name_still_signs_in() {
    let (server, token) = with_token().await;
    let released = with_released_name(&sign_in(&server, &token, "/").await.cookie());
    assert_eq!(with_cookie(&server, &released, Method::GET, "/").await.status, 200);
}

#[tokio::test]
async fn signing_out_ends_and_clears_the_cookies_of_both_names() {
    let (server, token) = with_token().await;
    let own = sign_in(&server, &token, "/").await.cookie();
    let released = with_released_name(&sign_in(&server, &token, "/").await.cookie());
    let both = format!("{own}; {released}");
    assert_eq!(
        cleared(&with_cookie(&server, &both, Method::POST, "/sign-out").await),
        [name_of(&own), "jobtide_sign_in"]
    );
    assert_eq!(with_cookie(&server, &both, Method::GET, "/").await.status, 401);
}

#[tokio::test]
async fn signing_out_leaves_another_servers_cookie_of_the_released_name() {
    let (server, token) = with_token().await;
    let own = sign_in(&server, &token, "/").await.cookie();
    let answer = with_cookie(&server, &format!("{own}; jobtide_sign_in=jt_other"), Method::POST, "/sign-out").await;
    assert_eq!(cleared(&answer), [name_of(&own)]);
}

/// A server whose salt-api refuses every password.
async fn with_log() -> Server {
    let api = serve(axum::Router::new().fallback(async || reqwest::StatusCode::UNAUTHORIZED)).await;
    let mut server = Server::stopped(&["--salt-api", &api, "--salt-socket", "/nonexistent"]);
    let mut command = server.command();
    command.env("JOBTIDE_LOG", "info").stderr(std::fs::File::create(server.dir.path().join("log")).unwrap());
    server.resume_by(command).await;
    server
}

/// Sends a form that fails, and gives the one line that is logged for it.
async fn logged_failure(server: &Server, path: &str, form: &[(&str, &str)]) -> String {
    let log = || std::fs::read_to_string(server.dir.path().join("log")).unwrap();
    let before = log().len();
    assert_eq!(Answer::to(server.request(Method::POST, path).form(form)).await.status, 401);
    let added = log().split_off(before);
    assert!(!added.contains("hunter2") && !added.contains("jt_"), "{added}");
    let lines: Vec<_> = added.lines().filter(|line| line.contains("a sign-in failed")).collect();
    assert_eq!(lines.len(), 1, "{added}");
    lines[0].into()
}

#[tokio::test]
async fn a_failed_sign_in_is_logged_with_its_account() {
    let server = with_log().await;
    for (path, field) in [("/sign-in", "user"), ("/salt/login", "username")] {
        assert_says(
            logged_failure(&server, path, &[(field, "ann"), ("password", "hunter2")]).await,
            r#"account="ann""#,
        );
    }
}

#[tokio::test]
async fn an_accounts_name_cannot_forge_or_flood_the_log() {
    let user = format!("a\" from=1\r\n\x1b[2Ja sign-in failed {}", "x".repeat(9000));
    let line = logged_failure(&with_log().await, "/sign-in", &[("user", &user)]).await;
    assert_says(&line, r#"account="a\" from=1 a sign-in failed xx"#);
    assert!(line.len() < 500, "{line}");
}

#[tokio::test]
async fn a_refused_token_is_logged_by_its_name_and_never_itself() {
    let server = with_log().await;
    let token = server.new_token("ann", "read", &[]).await;
    server.on_store(&["token", "revoke", "ann"]).await;
    assert_says(logged_failure(&server, "/sign-in", &[("token", &token)]).await, "`ann` was revoked");
    assert_says(logged_failure(&server, "/sign-in", &[("user", &token)]).await, "[redacted]");
}
