//! What minions print: storing it, and serving it.

use reqwest::Method;
use rustix::process::Signal;

use crate::support::*;

fn texts(events: &[Value]) -> String {
    events.iter().filter(|event| event["type"] == "minion-output").map(|event| text(&event["text"])).collect()
}

#[tokio::test]
async fn parts_are_shown_once_and_in_order_and_make_no_events() {
    let server = Server::start(&[]).await;
    let error = with(printed("j", "a", 1, "oops\n"), json!({ "stream": "stderr" }));
    server.push([published("j", &["a"]), printed("j", "a", 2, "three\nfour"), error.clone()]).await;
    assert_eq!(server.output("j", "a", "").await, "");
    assert_has(&server.push([printed("j", "a", 0, "one\n"), error]).await, json!({ "accepted": 1, "duplicates": 1 }));
    assert_has(&server.minion("j", "a").await, json!({ "status": "running", "has_output": true }));
    server.push([returned("j", "a", 0)]).await;
    for (query, expected) in [
        ("", "one\noops\nthree\nfour"),
        ("stream=stdout", "one\nthree\nfour"),
        ("stream=stderr&follow=true", "oops\n"),
        ("tail=1", "four"),
        ("tail=3", "oops\nthree\nfour"),
        ("tail=3&stream=stdout", "one\nthree\nfour"),
        ("tail=0", ""),
    ] {
        assert_eq!(server.output("j", "a", query).await, expected, "{query}");
    }
    assert_eq!(briefs(&server.history("j").await), ["published", "minion-started a", "minion-returned a", "finished"]);
}

#[tokio::test]
async fn text_without_a_part_is_appended_even_after_the_minions_end() {
    let server = Server::start(&[]).await;
    let line = with(printed("j", "a", 0, "again\n"), json!({ "part": null }));
    server.push([published("j", &["a"]), line.clone(), returned("j", "a", 1), line]).await;
    assert_eq!(server.output("j", "a", "").await, "again\nagain\n");
    assert_eq!(server.job("j").await["status"], "failed");
}

#[tokio::test]
async fn output_is_a_sign_of_life() {
    let server = Server::start(&[]).await;
    server.push([with(published("j", &["a"]), json!({ "timeout": 2 })), printed("j", "a", 0, "x\n")]).await;
    assert_eq!(server.finished("j").await["status"], "timed-out");
    server.push([printed("j", "a", 1, "y\n")]).await;
    assert_eq!(server.minion("j", "a").await["late"], true);
}

#[tokio::test]
async fn a_part_that_never_comes_leaves_a_mark_also_across_a_crash() {
    let mut server = Server::start(&[]).await;
    server.push([published("j", &["a"]), printed("j", "a", 0, "one\n"), printed("j", "a", 3, "four\n")]).await;
    server.crash_and_resume().await;
    server.push([returned("j", "a", 0)]).await;
    let marked = "one\n[jobtide: parts 1 to 2 of the output are missing here]\nfour\n";
    assert_eq!(server.output("j", "a", "follow=true").await, marked);
    assert_eq!(server.sse("/api/v1/jobs/j/output").await.rest().await[2]["mark"], true);
}

#[tokio::test]
async fn bad_output_names_its_field_and_nothing_of_its_request_is_taken() {
    let server = Server::start(&[]).await;
    server.push([published("j", &["a"])]).await;
    for (field, value) in [
        ("part", json!(-1)),
        ("part", json!(1.5)),
        ("part", json!(1_000_000)),
        ("part", json!(u64::MAX)),
        ("stream", json!("stdlog")),
        ("text", json!("x".repeat((1 << 20) + 1))),
        ("text", json!(null)),
    ] {
        let body = json!([printed("j", "a", 0, "good\n"), with(printed("j", "a", 1, "x"), json!({ field: value }))]);
        let answer = server.post_reports(body.to_string()).await;
        answer.assert_problem(400, &format!("`{field}`"));
        assert_eq!(answer.json()["field"], field);
    }
    assert_eq!(server.minion("j", "a").await["status"], "pending");
    for (path, status) in [("j/minions/a/output?tail=-1", 400), ("j/minions/b/output", 404), ("k/output", 404)] {
        assert_eq!(server.get(&format!("/api/v1/jobs/{path}")).await.status, status, "{path}");
    }
}

#[tokio::test]
async fn a_stream_resumes_through_a_crash_on_both_transports_and_ends_with_its_job() {
    let mut server = Server::start(&[]).await;
    server.push([published("j", &["a", "b"]), printed("j", "a", 0, "a0\n")]).await;
    let first = server.sse("/api/v1/jobs/j/output").await.next_of("minion-output").await;
    assert_has(&first, json!({ "jid": "j", "minion": "a", "stream": "stdout", "part": 0, "text": "a0\n" }));
    server.push([printed("j", "b", 0, "b0\n")]).await;
    server.crash_and_resume().await;

    let resume = || server.request(Method::GET, "/api/v1/jobs/j/output").header("last-event-id", text(&first["id"]));
    let mut sse = Sse::open(resume()).await;
    let mut ws = server.output_ws("j", &format!("after={}&minion=a", text(&first["id"]))).await;
    server.push([printed("j", "a", 1, "a1\u{2028}\r\n"), returned("j", "a", 0)]).await;
    assert_eq!(texts(&ws.rest().await), "a1\u{2028}\r\n");
    server.push([printed("j", "b", 1, "b1\n"), returned("j", "b", 0)]).await;
    let events = sse.rest().await;
    assert_eq!(texts(&events), "b0\na1\u{2028}\r\nb1\n");

    let end = events.last().unwrap();
    assert_eq!(end["type"], "end");
    assert_eq!(server.get(&format!("/api/v1/jobs/j/output?after={}", text(&end["id"]))).await.status, 204);
    let foreign = server.sse("/api/v1/jobs/j/output?after=99-00000001").await.rest().await;
    assert_eq!(briefs(&foreign)[..3], ["ready", "reset", "minion-output a"]);
}

#[tokio::test]
async fn past_the_limit_the_start_and_the_end_are_kept_and_a_stalled_reader_holds_nobody_up() {
    let server = Server::start(&["--output-limit", "1MiB"]).await;
    server.push([published("j", &["a"])]).await;
    let mut stalled = server.sse("/api/v1/jobs/j/output").await;
    let part = |part: u64| String::from_iter((0..1000).map(|line| format!("{:099}\n", part * 1000 + line)));
    for number in 0..150 {
        server.push([printed("j", "a", number, &part(number))]).await;
    }
    server.push([returned("j", "a", 0)]).await;

    let kept = server.output("j", "a", "").await;
    assert!(kept.len() <= (1 << 20) + 100 && kept.starts_with(&part(0)) && kept.ends_with(&part(149)));
    let (head, rest) = kept.split_once("\n[jobtide: ").unwrap();
    let (cut, tail) = rest.split_once(" bytes are left out here, at the limit]\n").unwrap();
    assert_eq!(head.len() + cut.parse::<usize>().unwrap() + tail.len(), 15_000_000);

    let read = texts(&stalled.rest().await);
    assert!(read.ends_with(&part(149)) && (read.len() == 15_000_000 || read.contains("bytes are left out here")));
}

#[tokio::test]
async fn a_follower_is_cut_off_when_the_server_stops_so_that_it_cannot_take_a_part_for_the_whole() {
    let mut server = Server::start(&[]).await;
    server.push([published("j", &["a"]), printed("j", "a", 0, "one\n")]).await;
    let request = server.request(Method::GET, "/api/v1/jobs/j/minions/a/output?follow=true");
    let mut response = request.send().await.unwrap();
    assert_eq!(response.chunk().await.unwrap().unwrap(), "one\n");
    assert!(server.stop(Signal::TERM).await.success());
    assert!(response.chunk().await.is_err());
}

#[tokio::test]
async fn pages_show_the_last_line_and_a_log_in_which_output_is_never_markup() {
    let server = Server::start(&[]).await;
    let error = with(printed("j", "a", 1, "<script>x</script>\n"), json!({ "stream": "stderr" }));
    let (coloured, bar) =
        (printed("j", "a", 0, "\x1b[32mok\x1b[0m\x1b]0;t\x07\n"), printed("j", "a", 2, " 5%\r90% <b>"));
    server.push([published("j", &["a"]), progress("j", "a", 1, 3), coloured, error, bar]).await;
    let job = server.page("/jobs/j").await.text;
    assert!(job.contains("step-1") && job.contains("<samp>90% &#60;b&#62;</samp>"), "{job}");
    let minion = server.page("/jobs/j/minions/a").await.text;
    for part in ["1</a><span class=\"c2\">ok</span></p>", "id=\"L2\" class=\"stderr\"", "3</a>90% &#60;b&#62;</p>"] {
        assert_says(&minion, part);
    }
    assert!(!minion.contains("<script>x"));
    assert_eq!(server.page("/api/v1/jobs/j/minions/a/output").await.headers["x-content-type-options"], "nosniff");
}

#[tokio::test]
async fn every_line_of_a_long_log_can_be_reached_by_its_pages() {
    let server = Server::start(&[]).await;
    let all = String::from_iter((1..=1700).map(|n| format!("line {n}\n")));
    let parts =
        all.as_bytes().chunks(777).zip(0..).map(|(part, n)| printed("j", "a", n, str::from_utf8(part).unwrap()));
    server.push(parts).await;
    let row = regex::Regex::new(r#"id="L(\d+)".*?</a>line (\d+)</p>"#).unwrap();
    let lines = |page: &str| {
        let numbers = row.captures_iter(page).inspect(|found| assert_eq!(found[1], found[2]));
        Vec::from_iter(numbers.map(|found| found[1].parse::<u32>().unwrap()))
    };
    assert_eq!(lines(&server.page("/jobs/j/minions/a").await.text), Vec::from_iter(1201..=1700));
    let (mut seen, mut next) = (Vec::new(), Some("?from=1".to_owned()));
    while let Some(query) = next {
        let page = server.page(&format!("/jobs/j/minions/a{query}")).await.text;
        seen.extend(lines(&page));
        next = page.split_once("id=\"log-later\" href=\"").map(|(_, rest)| rest.split('#').next().unwrap().into());
    }
    assert_eq!(seen, Vec::from_iter(1..=1700));
}

#[tokio::test]
async fn only_a_minions_own_events_on_the_bus_count_as_its_output() {
    let (mut bus, server) = Bus::with_server(&[]).await;
    let event = |id, part: u64, text| json!({ "id": id, "data": { "parts": [{ "part": part, "stream": "stdout", "text": text }] } });
    bus.new_job("j", &["a", "b", "c"], json!({})).await;
    bus.fire("jobtide/job/j/a", event("b", 0, "forged\n")).await;
    bus.fire("jobtide/job/j/c", event("c", 4_000_000, "far\n")).await;
    bus.fire("jobtide/job/j/a", event("a", 0, "own\n")).await;
    bus.settle(&server).await;
    assert_eq!(server.output("j", "a", "").await, "own\n");
    assert_says(server.output_when("j", "c", "far\n").await, "parts 0 to 3999999 of the output are missing");
}

#[tokio::test]
async fn output_from_salt_whose_last_part_never_comes_ends_with_a_mark() {
    let (mut bus, server) = Bus::with_server(&[]).await;
    bus.new_job("j", &["whole", "cut"], json!({})).await;
    for (minion, is_last) in [("whole", true), ("cut", false)] {
        bus.ret("j", minion, json!({})).await;
        let part = json!({ "part": 0, "stream": "stdout", "text": "one\n", "last": is_last });
        bus.fire(&format!("jobtide/job/j/{minion}"), json!({ "id": minion, "data": { "parts": [part] } })).await;
    }
    bus.settle(&server).await;
    assert_says(server.output("j", "cut", "follow=true").await, "one\n[jobtide: the end of the output was not heard");
    assert_eq!(server.output("j", "whole", "follow=true").await, "one\n");
}
