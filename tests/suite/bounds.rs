//! Legal requests must cost no more than their size. `scripts/bench fanout bounds` has the same cases at full size.

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;

use crate::support::*;

async fn capped_at(megabytes: usize) -> Server {
    Server::start_under(&format!("ulimit -d {}", megabytes * 1000)).await
}

fn names(prefix: &str, count: usize) -> Vec<String> {
    (0..count).map(|number| format!("{prefix}{number}")).collect()
}

#[tokio::test]
async fn a_long_target_is_whole_only_in_the_first_announcement() {
    let server = capped_at(300).await;
    let tgt = "t".repeat(1_000_000);
    let first = with(published("j", &["first"]), json!({ "tgt": tgt, "open": true }));
    let further = names("m", 499).into_iter().map(|minion| published("j", &[&minion]));
    server.push([first].into_iter().chain(further)).await;
    server.push([json!({ "type": "closed", "jid": "j", "status": "failed" })]).await;
    let mut events = server.history("j").await;
    events.retain(|event| event["type"] == "published");
    assert_eq!(events.len(), 500);
    assert_has(&events[0], json!({ "tgt": tgt, "tgt_cut": null }));
    for event in &events[1..] {
        assert_has(event, json!({ "tgt_cut": true, "href": "/api/v1/jobs/j" }));
        assert!(event.to_string().len() < 5000);
    }
    assert_eq!(server.job("j").await["tgt"], tgt);
}

#[tokio::test]
async fn many_large_returns_of_one_minion_are_read_in_pages() {
    let server = capped_at(600).await;
    for letter in 'a'..='h' {
        server.push([with(returned("j", "m", 0), json!({ "return": letter.to_string().repeat(17 << 20) }))]).await;
    }
    let (mut next, mut pages) = (json!("/api/v1/jobs/j/minions/m"), Vec::new());
    while let Some(path) = next.as_str() {
        let page = server.get(path).await.expect(200);
        let others = page["other_returns"].as_array().unwrap().iter();
        pages
            .push(json!([String::from_iter(others.map(|one| &text(&one["return"])[..1])), page["more_other_returns"]]));
        next = page["next"].clone();
    }
    assert_eq!(json!(pages), json!([["bc", 5], ["de", 3], ["fg", 1], ["h", null]]));
    assert_eq!(server.page("/jobs/j/minions/m").await.status, 200);
}

#[tokio::test]
async fn others_are_served_while_a_huge_body_is_stored() {
    let server = capped_at(500).await;
    let mut events = server.sse("/events?type=published").await;
    let jids = names("big", 4);
    let huge = jids.iter().map(|jid| with(published(jid, &[]), json!({ "minions": names("m", 60_000) })));
    let small = async {
        assert_eq!(events.next_of("published").await["jid"], "big0");
        server.push([published("small", &["m"])]).await
    };
    let (receipt, _) = tokio::join!(server.push(huge), small);
    assert_eq!(receipt["accepted"], 4);
    let listed: Vec<_> = server.jobs("").await.iter().map(|job| json!([job["jid"], job["counts"]["total"]])).collect();
    assert_eq!((listed.len(), &listed[0]), (5, &json!(["big3", 60_000])), "{listed:?}");
}

#[tokio::test]
async fn a_body_of_several_transactions_is_still_refused_whole() {
    let server = Server::start(&[]).await;
    let with_minions = |jid, prefix| with(published(jid, &[]), json!({ "minions": names(prefix, 60_000) }));
    let body = json!([with_minions("fine", "a"), with_minions("too-large", "a"), with_minions("too-large", "b")]);
    server.post_reports(body.to_string()).await.assert_problem(400, "more than 100000 minions");
    assert_eq!(server.jobs("").await.len(), 0);
}

#[tokio::test]
async fn a_body_of_many_jobs_is_stored_whole_and_in_order() {
    let server = capped_at(500).await;
    let mut events = server.sse("/events?type=minion-returned").await;
    let jids = names("j", 12_000);
    assert_eq!(server.push(jids.iter().map(|jid| returned(jid, "m", 0))).await["accepted"], jids.len());
    for jid in &jids {
        assert_eq!(events.next_of("minion-returned").await["jid"], *jid);
    }
}

#[tokio::test]
async fn minions_that_only_old_jobs_have_are_found_however_many_are_asked_for() {
    let server = Server::start(&[]).await;
    push_history(&server, 5000).await;
    assert_eq!(server.jobs("minion=gone7,host4999").await.len(), 2);
    for count in [64, 65, 1000] {
        let jobs = server.jobs(&format!("limit=1000&minion={}", names("gone", count).join(","))).await;
        let found: Vec<_> = jobs.iter().rev().map(|job| text(&job["tgt"])).collect();
        assert_eq!(found, names("gone", count));
    }
    assert_eq!(server.jobs("minion=gone99*").await.len(), 11);
}

#[tokio::test]
async fn too_many_globs_are_refused_by_naming_the_limit() {
    let server = Server::start(&[]).await;
    let globs = names("*web", 900).join(",");
    server.get(&format!("/api/v1/jobs?minion={globs}")).await.assert_problem(400, "too many wildcards");
}

#[tokio::test]
async fn large_answers_wait_until_earlier_ones_are_read() {
    let server = Server::start(&[]).await;
    server.push([with(returned("j", "m", 0), json!({ "return": "x".repeat(31 << 20) }))]).await;
    let ask = async || {
        let mut stream = TcpStream::connect(server.address()).await.unwrap();
        stream.write_all(b"GET /api/v1/jobs/j/minions/m HTTP/1.1\r\nconnection: close\r\n\r\n").await.unwrap();
        stream
    };
    let mut unread = Vec::new();
    for _ in 0..8 {
        let mut stream = ask().await;
        soon("an answer to begin", stream.read_u8()).await.unwrap();
        unread.push(stream);
    }
    let (mut waiting, mut answer) = (ask().await, Vec::new());
    let timed_out = soon("a refusal", waiting.read_to_end(&mut answer));
    let (_, small) = tokio::join!(timed_out, server.jobs(""));
    assert_says(String::from_utf8_lossy(&answer), "too many large answers");
    assert_eq!(small.len(), 1);

    unread.pop();
    let whole = server.get("/api/v1/jobs/j/minions/m").await;
    assert_eq!(text(&whole.expect(200)["return"]).len(), 31 << 20);
}

#[tokio::test]
async fn a_medium_body_does_not_wait_for_large_ones() {
    let server = Server::start(&[]).await;
    let head = format!("POST /api/v1/reports HTTP/1.1\r\ncontent-length: {}\r\n\r\n", 32 << 20);
    let mut unfinished = Vec::new();
    for _ in 0..2 {
        let mut stream = TcpStream::connect(server.address()).await.unwrap();
        // More than the sockets hold, so the server has given it room.
        stream.write_all((head.clone() + &" ".repeat(30 << 20)).as_bytes()).await.unwrap();
        unfinished.push(stream);
    }
    server.push([with(returned("j", "m", 0), json!({ "return": "x".repeat(100_000) }))]).await;
}

#[tokio::test]
async fn children_that_inherit_many_secrets_are_stored_in_several_transactions() {
    let server = capped_at(400).await;
    let secrets: Vec<_> = (0..4000).map(|n| json!({ format!("password{n}"): format!("hunter-{n:08}") })).collect();
    server.push([with(published("p", &["a"]), json!({ "arg": secrets }))]).await;
    let mut events = server.sse("/events?type=published").await;
    server.push(names("c", 80).iter().map(|jid| with(published(jid, &["a"]), json!({ "parent": "p" })))).await;
    let mut commits = std::collections::BTreeSet::new();
    for _ in 0..80 {
        commits.insert(events.next_of("published").await["time"].to_string());
    }
    assert!(commits.len() > 1);
}
