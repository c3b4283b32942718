//! Notifications, as a receiver meets them.

mod chat;
mod configuration;
mod faults;

use std::time::Duration;

use rustix::process::Signal;

use crate::support::*;

const SECRET: &str = "whsec_MDEyMzQ1Njc4OTAxMjM0NTY3ODkwMTIzNDU2Nzg5MDE=";

async fn notifying(config: &str) -> Server {
    let mut server = Server::configured(config);
    server.resume().await;
    server
}

fn failing(jid: &str) -> Vec<Value> {
    whole_job(jid, &[("a", "migrate")])
}

fn jids(received: &[Received]) -> Vec<String> {
    received.iter().map(|one| one.json()["jid"].as_str().unwrap_or("none").into()).collect()
}

#[tokio::test]
async fn a_target_gets_the_failures_since_it_was_first_configured_as_the_stream_has_them() {
    let receiver = Receiver::start().await;
    let mut server = notifying("").await;
    server.push(failing("before")).await;
    server.stop(Signal::TERM).await;
    let config = receiver.table("ops", "headers = { X-Team = 'web' }");
    std::fs::write(&server.env[0].1, config).unwrap();
    server.resume().await;

    let mut stream = server.sse("/events?type=finished&status=failed").await;
    server.push(whole_job("good", &[("a", "")])).await;
    server.push(failing("bad")).await;
    server.push([with(published("late", &["a"]), json!({ "timeout": 0.2 }))]).await;
    let received = receiver.taken(2).await;
    assert_eq!(jids(&received), ["bad", "late"]);
    let event = stream.next_of("finished").await;
    assert_eq!(received[0].json(), event);
    let headers = ["webhook-id", "content-type", "x-team"].map(|name| received[0].header(name));
    assert_eq!(headers, [text(&event["id"]), "application/json", "web"]);
    assert!(!received[0].headers.contains_key("webhook-signature"));
    server.target_is(json!({ "name": "ops", "state": "ok", "pending": 0, "delivered": 2, "last_error": null })).await;
}

#[tokio::test]
async fn finished_names_the_call_and_the_worst_twenty_minions_however_they_were_reported() {
    let server = Server::start(&["--public-url", "https://ops.example/jt", "--no-auth"]).await;
    let names: Vec<_> = (0..30).map(|number| format!("m{number:02}")).collect();
    let names: Vec<_> = names.iter().map(String::as_str).collect();
    server.push([with(published("a b", &names), json!({ "user": "ann", "timeout": 2 }))]).await;
    server.push([returned("a b", "m29", 1), returned("a b", "m00", 0)]).await;
    let mut events = server.sse("/events?type=finished&after=start").await;
    let unsuccessful = [&["m29"], &names[1..20]].concat();
    assert_has(
        &events.next_of("finished").await,
        json!({ "fun": "deploy", "user": "ann", "href": "/jt/api/v1/jobs/a%20b", "unsuccessful": unsuccessful, "previous_status": null }),
    );

    server.push([returned("a b", "m01", 0), returned("a b", "m28", 1)]).await;
    for unsuccessful in [[&["m29"], &names[2..21]].concat(), [&["m28", "m29"], &names[2..20]].concat()] {
        let expected = json!({ "revised": true, "previous_status": "failed", "unsuccessful": unsuccessful });
        assert_has(&events.next_of("finished").await, expected);
    }
}

#[tokio::test]
async fn a_refused_event_is_counted_shown_and_stepped_over() {
    let receiver = Receiver::start().await;
    let refusal = Reply::Full(400, ("x", "y".into()), "invalid_payload".into());
    receiver.answer(move |body| if body.contains("poison") { refusal.clone() } else { TAKEN });
    let server = notifying(&receiver.table("ops", "")).await;
    server.push(failing("poison")).await;
    server.target_is(json!({ "state": "refusing", "refused": 1, "pending": 0 })).await;
    server.push(failing("next")).await;
    let error = "the receiver answered 400 Bad Request (invalid_payload)";
    let target = server.target_is(json!({ "state": "ok", "refused": 1, "delivered": 1, "last_error": error })).await;
    let received = receiver.when(|_| true).await;
    assert_eq!(jids(&received), ["poison", "next"]);
    assert_eq!(target["last_refusal"]["webhook_id"], received[0].header("webhook-id"));
    assert_says(server.page("/sources").await.text, error);
    assert_eq!(server.metric(r#"notify_events_total{target="ops",fate="refused"}"#).await, 1.0);
}

#[tokio::test]
async fn a_refused_credential_a_gone_url_or_a_redirect_holds_the_target_and_no_secret_shows() {
    let (receiver, elsewhere) = (Receiver::start().await, Receiver::start().await);
    let table = receiver.table("ops", &format!("secret = '{SECRET}'\nheaders.Authorization = 'hidden_token'"));
    let mut server = Server::configured(table);
    let log = server.dir.path().join("log");
    let mut command = server.command();
    command.env("JOBTIDE_LOG", "jobtide=trace").stderr(std::fs::File::create(&log).unwrap());
    server.resume_by(command).await;

    let mut shown = String::new();
    for (number, (status, echo, advice)) in [
        (401, "hidden_token", "401 Unauthorized; check the credential"),
        (404, "hidden_path", "404 Not Found; check `url`"),
        (410, "Cannot POST /hooks/hidden_path", "410 Gone; check `url`"),
        (307, "", "redirects are not followed"),
    ]
    .into_iter()
    .enumerate()
    {
        let reply = Reply::Full(status, ("location", elsewhere.url.clone()), echo.into());
        receiver.answer(move |_| reply.clone());
        server.push([failing(&format!("{status}-1")), failing(&format!("{status}-2"))].concat()).await;
        assert_says(text(&server.target_is(json!({ "state": "held", "pending": 2 })).await["last_error"]), advice);
        assert_eq!(server.metric(r#"notify_state{target="ops",state="held"}"#).await, 1.0);
        assert_eq!(server.metric(r#"notify_pending{target="ops"}"#).await, 2.0);
        for path in ["/sources", "/metrics", "/api/v1/notifications"] {
            shown += &server.page(path).await.text;
        }
        receiver.answer(|_| TAKEN);
        server.target_is(json!({ "state": "ok", "pending": 0, "delivered": 2 * number + 2, "last_error": null })).await;
    }
    assert_eq!(jids(&receiver.taken(8).await).join(" "), "401-1 401-2 404-1 404-2 410-1 410-2 307-1 307-2");
    assert!(elsewhere.when(|_| true).await.is_empty());
    shown += &std::fs::read_to_string(log).unwrap();
    assert_says(&shown, "cannot notify a target");
    let address = receiver.url.split('/').nth(2).unwrap();
    for secret in ["hidden_", address, &SECRET[6..20]] {
        assert!(!shown.contains(secret), "{secret}");
    }
}

#[tokio::test]
async fn retry_after_is_honoured_even_across_a_crash() {
    let receiver = Receiver::start().await;
    let mut replies = vec![Reply::Full(429, ("retry-after", "3".into()), String::new())];
    receiver.answer(move |_| replies.pop().unwrap_or(TAKEN));
    let mut server = notifying(&receiver.table("ops", "")).await;
    server.push(failing("j")).await;
    let asked =
        async || server.get("/api/v1/notifications").await.json()["targets"][0]["not_before"].as_str().map(drop);
    until("the pause to be stored", asked).await;
    server.crash_and_resume().await;
    let received = receiver.when(|all| all.len() == 2).await;
    // Times are stored in whole milliseconds.
    assert!(received[1].at - received[0].at >= Duration::from_millis(2998));
    assert_eq!(received[0].header("webhook-id"), received[1].header("webhook-id"));
}

#[tokio::test]
async fn a_new_url_need_not_wait_for_the_old_and_a_new_filter_ends_the_fault_of_what_it_leaves_out() {
    let (old, new) = (Receiver::start().await, Receiver::start().await);
    old.answer(|_| Reply::Full(429, ("retry-after", "3600".into()), r#"{"code":42901}"#.into()));
    new.answer(|_| Reply::Status(404));
    let mut server = notifying(&old.table("ops", "")).await;
    server.push(failing("j")).await;
    server.target_is(json!({ "last_error": "the receiver answered 429 Too Many Requests (code 42901)" })).await;
    for (more, expected) in [
        ("", json!({ "state": "held", "pending": 1 })),
        ("filter = 'type=slow'", json!({ "state": "ok", "pending": 0, "last_error": null })),
    ] {
        server.stop(Signal::TERM).await;
        std::fs::write(&server.env[0].1, new.table("ops", more)).unwrap();
        server.resume().await;
        server.target_is(expected).await;
    }
}

#[tokio::test]
async fn a_stalled_target_holds_up_neither_another_target_nor_a_stop() {
    let (stalled, healthy) = (Receiver::start().await, Receiver::start().await);
    stalled.answer(|_| Reply::Stall);
    let mut server = notifying(&(stalled.table("stalled", "timeout = '1h'") + &healthy.table("healthy", ""))).await;
    for (count, jid) in (1..).zip(["1", "2", "3"]) {
        server.push(failing(jid)).await;
        healthy.taken(count).await;
        server.target_is(json!({ "name": "stalled", "pending": count })).await;
    }
    stalled.when(|all| all.len() == 1).await;
    assert!(server.stop(Signal::TERM).await.success());
    stalled.answer(|_| TAKEN);
    server.resume().await;
    assert_eq!(jids(&stalled.taken(3).await), ["1", "2", "3"]);
}

#[tokio::test]
async fn a_receiver_is_told_once_when_retention_overtakes_it() {
    let (program, people) = (Receiver::start().await, Receiver::start().await);
    let tables = program.table("program", "") + &people.table("people", "format = 'slack'");
    let mut server = Server::configured(&tables);
    server.resume().await;
    server.stop(Signal::TERM).await;
    // Without its targets, so that their cursors stay behind.
    std::fs::write(&server.env[0].1, "retention = '1s'").unwrap();
    server.resume().await;
    server.push(failing("lost")).await;
    until("retention", async || (server.get("/api/v1/jobs/lost").await.status == 404).then_some(())).await;
    server.stop(Signal::TERM).await;
    std::fs::write(&server.env[0].1, tables).unwrap();
    server.resume().await;
    server.push(failing("kept")).await;

    let received = program.taken(2).await;
    assert_says(text(&received[0].json()["reason"]), "pruned");
    assert_has(&json!([received[0].json(), received[1].json()]), json!([{ "type": "reset" }, { "jid": "kept" }]));
    let received = people.taken(2).await;
    assert_says(received[0].text(), "Notifications were lost");
    assert_says(received[1].text(), "job `kept`");
    server.target_is(json!({ "gaps": 1, "pending": 0, "delivered": 1 })).await;
}

#[tokio::test]
#[ignore = "needs the standardwebhooks library: run scripts/test-real"]
async fn the_standard_library_verifies_each_of_two_secrets_and_no_other() {
    const VERIFY: &str =
        "import json, sys, standardwebhooks as s; s.Webhook(sys.argv[1]).verify(sys.argv[2], json.loads(sys.argv[3]))";
    let (second, wrong) = (SECRET.replace('M', "N"), SECRET.replace('M', "O"));
    let receiver = Receiver::start().await;
    let secrets = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&secrets, format!("\u{feff}# the new one\r{SECRET}\r\n\r\n{second}")).unwrap();
    let server = notifying(&receiver.table("ops", &format!("secret_file = '{}'", secrets.path().display()))).await;
    server.push(failing("żółć\u{2028}")).await;
    assert_eq!(server.run(&["notify", "test", "ops"]).await.0, 0);
    for received in receiver.taken(2).await {
        let headers = ["webhook-id", "webhook-timestamp", "webhook-signature"];
        let headers = Value::from_iter(headers.map(|name| (name, received.header(name)))).to_string();
        for (secret, code) in [(SECRET, 0), (&second, 0), (&wrong, 1)] {
            let verified = outcome(python_tool("python").args(["-c", VERIFY, secret, &received.body, &headers])).await;
            assert_eq!((verified.0, verified.2.contains("No matching signature")), (code, code == 1), "{}", verified.2);
        }
    }
}
