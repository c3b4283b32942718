//! The server's names and its public URL.

use reqwest::Method;

use crate::support::*;

async fn with_names() -> Server {
    let settings = "--no-auth --public-url https://ops.example.org/tide/ --allowed-hosts a.internal,B.internal:80 --allowed-origins https://wiki.example.org/";
    Server::start(&settings.split(' ').collect::<Vec<_>>()).await
}

#[tokio::test]
async fn host_and_origin_are_checked_against_the_settings_on_requests_and_websockets() {
    let server = with_names().await;
    for (name, value, is_allowed) in [
        ("host", "ops.example.org", true),
        ("host", "b.internal:7520", true),
        ("host", "wiki.example.org", false),
        ("origin", "https://ops.example.org", true),
        ("origin", "https://wiki.example.org", true),
        ("origin", "http://ops.example.org", false),
        ("origin", "https://wiki.example.org:8443", false),
        ("origin", "null", false),
    ] {
        let status = Answer::to(server.request(Method::GET, "/api/v1/jobs").header(name, value)).await.status;
        let refusal = Ws::try_open(&format!("ws://{}/ws", server.address()), [(name, value.into())]).await.err();
        assert_eq!((status, refusal), if is_allowed { (200, None) } else { (403, Some(403)) }, "{name}: {value}");
    }
}

#[tokio::test]
async fn an_allowed_origin_passes_its_preflight() {
    let server = with_names().await;
    let preflight =
        Answer::to(server.request(Method::OPTIONS, "/events").header("origin", "https://wiki.example.org")).await;
    assert_eq!(preflight.headers["access-control-allow-origin"], "https://wiki.example.org");
}

/// Under the path `/tide`, with the job `i` and its failed child `j`.
async fn under_a_path() -> Server {
    let server = Server::start(&["--no-auth", "--public-url", "https://ops.example.org/tide"]).await;
    let large = with(returned("j", "a", 1), json!({ "return": "x".repeat(5000) }));
    server.push([published("i", &[]), with(published("j", &["a"]), json!({ "parent": "i" })), large]).await;
    server
}

#[tokio::test]
async fn every_link_in_json_has_the_public_path_and_answers() {
    let server = under_a_path().await;
    let list = server.get("/tide/api/v1/jobs?limit=1").await.expect(200);
    for link in
        [&list["next"], &list["jobs"][0]["href"], &server.job("j").await["href"], &server.history("j").await[1]["href"]]
    {
        assert!(text(link).starts_with("/tide/api/"), "{link}");
        server.get(text(link)).await.expect(200);
    }
}

#[tokio::test]
async fn every_link_on_a_page_has_the_public_path() {
    let server = under_a_path().await;
    for path in ["/tide", "/jobs/i", "/jobs/j", "/jobs/j/minions/a", "/minions/a", "/sources", "/sign-in", "/nothing"] {
        let html = server.page(path).await.text;
        assert_eq!(
            html.matches("=\"/").count(),
            html.matches("=\"/tide/").count() + usize::from(path == "/sign-in"),
            "{path}"
        );
    }
}

#[tokio::test]
async fn a_command_takes_a_url_with_the_public_path() {
    let mut server = under_a_path().await;
    server.url += "/tide/";
    assert_eq!(server.run(&["watch", "j"]).await.0, 1);
}

#[tokio::test]
async fn a_public_path_that_is_one_of_the_routes_is_refused() {
    let (code, _, stderr) =
        outcome(&mut Server::stopped(&["--public-url", "https://example.org/jobs"]).command()).await;
    assert_eq!(code, 2);
    assert_says(stderr, "one of jobtide's own routes");
}
