//! Serving over TLS.

use std::path::PathBuf;

use reqwest::{Certificate, Client, Version};
use rustix::process::Signal;

use crate::support::*;

fn cert(server: &Server) -> PathBuf {
    server.dir.path().join("cert.pem")
}

fn key(server: &Server) -> PathBuf {
    server.dir.path().join("key.pem")
}

fn host(server: &Server) -> &str {
    server.address().split(':').next().unwrap()
}

/// Writes a new certificate, and gives a client that trusts only that one.
fn issue(server: &Server) -> Client {
    let pem = self_signed(host(server), &cert(server), &key(server));
    Client::builder().no_proxy().tls_certs_only([Certificate::from_pem(pem.as_bytes()).unwrap()]).build().unwrap()
}

fn stopped() -> Server {
    let mut server = Server::stopped(&[]);
    server.http = issue(&server);
    server.args =
        vec![format!("--tls-cert={}", cert(&server).display()), format!("--tls-key={}", key(&server).display())];
    server
}

async fn start() -> Server {
    let mut server = stopped();
    server.resume().await;
    server
}

#[tokio::test]
async fn streams_share_one_http2_connection() {
    let server = start().await;
    let mut streams = Vec::new();
    for _ in 0..10 {
        streams.push(server.sse("/events").await);
    }
    server.push([published("j", &["a"])]).await;
    for stream in &mut streams {
        assert_eq!(stream.response.version(), Version::HTTP_2);
        assert_eq!(stream.next_of("published").await["seq"], 1);
    }
    assert_eq!(server.metric("connections").await, 1.0);
}

#[tokio::test]
async fn watch_follows_a_job_over_a_websocket_with_a_private_ca() {
    let server = start().await;
    server.push([published("j", &["a"])]).await;
    let mut watch = Running::start(server.client(&["watch", "j", "--ca", cert(&server).to_str().unwrap()]));
    until("the watcher", async || (server.metric(r#"subscribers{transport="websocket"}"#).await == 1.0).then_some(()))
        .await;
    server.push([returned("j", "a", 0)]).await;
    assert_eq!(watch.code().await, Some(0));
}

#[tokio::test]
async fn a_certificate_in_the_ca_file_is_trusted_as_itself_unless_it_has_expired_or_names_another_host() {
    let mut server = stopped();
    let ca = server.dir.path().join("ca.pem");
    for (names, last_year, is_in_file, refusal) in [
        (&[][..], 2099, true, None),
        (&[], 2099, false, Some("no subjectAltName")),
        (&[], 2020, true, Some("expired")),
        (&["other.example"], 2099, true, Some("not valid for name")),
    ] {
        // A CA, as `openssl req -x509` makes it, with as long a serial number as Salt gives one.
        let mut params = rcgen::CertificateParams::new(Vec::from_iter(names.iter().map(|&name| name.into()))).unwrap();
        params.is_ca = rcgen::IsCa::Ca(rcgen::BasicConstraints::Unconstrained);
        params.serial_number = Some(vec![0x7f; 32].into());
        params.not_after = rcgen::date_time_ymd(last_year, 1, 1);
        let pair = rcgen::KeyPair::generate().unwrap();
        let pem = params.self_signed(&pair).unwrap().pem();
        std::fs::write(cert(&server), &pem).unwrap();
        std::fs::write(key(&server), pair.serialize_pem()).unwrap();
        if is_in_file {
            std::fs::write(&ca, pem).unwrap();
        }
        server.resume().await;
        let (code, _, stderr) = server.run(&["jobs", "--ca", ca.to_str().unwrap()]).await;
        assert_eq!(code, if refusal.is_some() { 2 } else { 0 }, "{stderr}");
        assert_says(stderr, refusal.unwrap_or_default());
        server.stop(Signal::TERM).await;
    }
}

#[tokio::test]
async fn plain_http_is_told_to_use_https() {
    let server = start().await;
    let plain = Server::stopped(&[]).http;
    Answer::to(plain.get(format!("http://{}/", server.address()))).await.assert_problem(400, "use https://");
}

#[tokio::test]
async fn a_renewed_certificate_is_taken_and_open_streams_stay() {
    let server = start().await;
    let mut stream = server.sse("/events").await;
    let renewed = issue(&server);
    until("the new certificate", async || renewed.get(format!("{}/healthz", server.url)).send().await.ok()).await;
    server.push([published("j", &["a"])]).await;
    stream.next_of("published").await;
}

#[tokio::test]
async fn sigterm_tells_an_http2_stream() {
    let mut server = start().await;
    let mut stream = server.sse("/events").await;
    let (status, rest) = tokio::join!(server.stop(Signal::TERM), stream.rest());
    assert_eq!(status.code(), Some(0));
    assert_eq!(rest.last().unwrap()["type"], "stream-error");
}

#[tokio::test]
async fn a_key_that_does_not_fit_the_certificate_stops_the_start() {
    let server = stopped();
    self_signed(host(&server), &server.dir.path().join("other.pem"), &key(&server));
    assert_says(outcome(&mut server.command()).await.2, "does not fit the certificate");
}
