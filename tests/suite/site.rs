//! The server's names, its public URL, and TLS.

use reqwest::{Certificate, Method, Version};

use crate::support::*;

#[tokio::test]
async fn host_and_origin_are_checked_against_the_settings_on_requests_and_websockets() {
    let settings = "--no-auth --public-url https://ops.example.org/tide/ --allowed-hosts a.internal,B.internal:80 --allowed-origins https://wiki.example.org/";
    let server = Server::start(&settings.split(' ').collect::<Vec<_>>()).await;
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
    let preflight =
        Answer::to(server.request(Method::OPTIONS, "/events").header("origin", "https://wiki.example.org")).await;
    assert_eq!(preflight.headers["access-control-allow-origin"], "https://wiki.example.org");
}

#[tokio::test]
async fn every_link_has_the_public_path_and_routes_answer_with_and_without_it() {
    let mut server = Server::start(&["--no-auth", "--public-url", "https://ops.example.org/tide"]).await;
    let large = with(returned("j", "a", 1), json!({ "return": "x".repeat(5000) }));
    server.push([published("i", &[]), with(published("j", &["a"]), json!({ "parent": "i" })), large]).await;
    let list = server.get("/tide/api/v1/jobs?limit=1").await.expect(200);
    for link in
        [&list["next"], &list["jobs"][0]["href"], &server.job("j").await["href"], &server.history("j").await[1]["href"]]
    {
        assert!(text(link).starts_with("/tide/api/"), "{link}");
        server.get(text(link)).await.expect(200);
    }
    for path in ["/tide", "/jobs/i", "/jobs/j", "/jobs/j/minions/a", "/minions/a", "/sources", "/sign-in", "/nothing"] {
        let html = server.page(path).await.text;
        assert_eq!(
            html.matches("=\"/").count(),
            html.matches("=\"/tide/").count() + usize::from(path == "/sign-in"),
            "{path}"
        );
    }
    server.url += "/tide/";
    assert_eq!(server.run(&["watch", "j"]).await.0, 1);
    let (code, _, stderr) =
        outcome(&mut Server::stopped(&["--public-url", "https://example.org/jobs"]).command()).await;
    assert_eq!((code, stderr.contains("one of jobtide's own routes")), (2, true));
}

#[tokio::test]
async fn tls_serves_http2_streams_and_websockets_and_takes_a_renewed_certificate() {
    let mut server = Server::stopped(&[]);
    let (cert, key) = (server.dir.path().join("cert.pem"), server.dir.path().join("key.pem"));
    let host = server.address().split(':').next().unwrap().to_owned();
    let issue = || {
        let trusted = Certificate::from_pem(self_signed(&host, &cert, &key).as_bytes()).unwrap();
        reqwest::Client::builder().no_proxy().tls_certs_only([trusted]).build().unwrap()
    };
    let plain = std::mem::replace(&mut server.http, issue());
    server.args = ["--tls-cert", cert.to_str().unwrap(), "--tls-key", key.to_str().unwrap()].map(Into::into).into();
    server.resume().await;

    let mut streams = Vec::new();
    for _ in 0..10 {
        streams.push(server.sse("/events").await);
    }
    server.push([published("j", &["a"])]).await;
    for stream in &mut streams {
        assert_eq!(
            (stream.response.version(), stream.next_of("published").await["seq"].clone()),
            (Version::HTTP_2, json!(1))
        );
    }
    assert_eq!(server.metric("connections").await, 1.0);
    let finish = async {
        until("the watcher", async || {
            (server.metric(r#"subscribers{transport="websocket"}"#).await == 1.0).then_some(())
        })
        .await;
        server.push([returned("j", "a", 0)]).await
    };
    let watch = ["watch", "j", "--ca", cert.to_str().unwrap()];
    assert_eq!(tokio::join!(server.run(&watch), finish).0.0, 0);
    Answer::to(plain.get(format!("http://{}/", server.address()))).await.assert_problem(400, "use https://");

    let renewed = issue();
    until("the new certificate", async || renewed.get(format!("{}/healthz", server.url)).send().await.ok()).await;
    let (status, rest) = tokio::join!(server.stop(rustix::process::Signal::TERM), streams[0].rest());
    assert_eq!((status.code(), &rest.last().unwrap()["type"]), (Some(0), &json!("stream-error")));

    self_signed(&host, &server.dir.path().join("other.pem"), &key);
    assert_says(outcome(&mut server.command()).await.2, "does not fit the certificate");
}
