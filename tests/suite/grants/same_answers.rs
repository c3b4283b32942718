//! A limited reader gets the same answers from stores that differ only in hidden minions.

use std::collections::BTreeMap;

use regex::Regex;
use reqwest::Method;

use super::{closed, events_so_far};
use crate::support::*;

/// How the hidden minions do, if there are any.
#[derive(Clone, Copy, PartialEq)]
enum Others {
    Absent,
    Succeed,
    FailOrHang,
}

const JOBS: [&str; 9] = ["first", "second", "closed", "live", "theirs", "salt", "killable", "runner", "never"];
const MINIONS: [&str; 3] = ["web1", "web2", "db1"];

/// Further queries, for the routes that have the parameter with which each begins.
const QUERIES: [&str; 24] = [
    "status=failed",
    "status=succeeded",
    "status=running",
    "minion=db*",
    "minion=web2",
    "minion_status=failed",
    "limit=1",
    "q=db1",
    "q=web1,web2",
    "q=failed",
    "q=1+failed",
    "q=2+succeeded",
    "q=changed",
    "q=would",
    "q=locked",
    "parent=first",
    "returns=true",
    "after_minion=a",
    "wait=0",
    "tail=1",
    "step=hidden-step",
    "condition=failing",
    "type=finished",
    "type=finished&minion=db1",
];

async fn fill(server: &Server, bus: &mut Bus, others: Others) {
    let hidden = if others == Others::Absent { &[][..] } else { &["db1", "zz9"] };
    let all = [hidden, &["web1", "web2"]].concat();
    let fails = others == Others::FailOrHang;
    let announced = |jid, more| with(with(published(jid, &all), json!({ "fun": "state.apply", "tgt": all })), more);
    let step = |id, status| json!({ "steps": [{ "id": id, "status": status, "changed": true, "comment": "locked" }] });
    let of_others = |jid: &'static str| {
        let outcome = if fails { step("hidden-step", "failed") } else { step("hidden-step", "would-change") };
        hidden.iter().flat_map(move |minion| {
            [printed(jid, minion, 0, "hidden\n"), with(returned(jid, minion, 0), outcome.clone())]
        })
    };

    // The others end before these minions in one job, and after them in the next.
    server.push([announced("first", json!({}))].into_iter().chain(of_others("first"))).await;
    server
        .push([printed("first", "web1", 0, "one\ntwo\n"), returned("first", "web1", 0), returned("first", "web2", 0)])
        .await;
    server.push([announced("second", json!({ "parent": "first" })), returned("second", "web1", 0)]).await;
    server.push([with(returned("second", "web2", 0), step("migrate", "failed"))]).await;
    server.push(of_others("second").take(if fails { 3 } else { 4 }).chain([started("second", "web1")])).await;
    server.push([announced("closed", json!({ "open": true, "fun": "roll" })), returned("closed", "web1", 0)]).await;
    server
        .push(of_others("closed").chain([returned("closed", "web2", 0), closed("closed", fails.then_some("failed"))]))
        .await;
    server
        .push(
            [announced("live", json!({ "fun": "build" })), progress("live", "web1", 1, 3)]
                .into_iter()
                .chain(of_others("live")),
        )
        .await;

    bus.new_job("salt", &all, json!({ "tgt": all, "tgt_type": "list" })).await;
    for minion in &all {
        bus.ret(
            "salt",
            minion,
            json!({ "retcode": i32::from(*minion == "web1" || (fails && hidden.contains(minion))) }),
        )
        .await;
    }
    bus.new_job(
        "killable",
        &all,
        json!({ "tgt": format!("G@os:Debian and L@{}", all.join(",")), "tgt_type": "compound" }),
    )
    .await;
    if others != Others::Absent {
        server
            .push(
                [with(published("theirs", hidden), json!({ "parent": "first" }))]
                    .into_iter()
                    .chain(of_others("theirs")),
            )
            .await;
        bus.new_job("runner", &["web1"], json!({ "fun": "saltutil.runner" })).await;
    }
    bus.settle(server).await;
}

/// Times, positions in the log, and what says that a job is partial.
fn without_what_may_differ(text: &str) -> String {
    let partial = r#","partial":true| · your part|<p class="quiet" id="partial">.*?</p>"#;
    let varying = r#"(?x)
        \d{4}-\d\d-\d\d[T\ ]\d\d:\d\d:\d\d(\.\d+)?Z? | \d{4},\ \w{3}\ [\d\ :.]+ | \b\d+-[0-9a-f]{8}\b | before=[\d.]+
        | "(seq|finished_seq|duration)":[\d.]+ | \b[\d.]+\ (ms|s)\b | _seconds\{.*\}\ [\d.]+ | \b(d|x|points)="[^"]*\.[^"]*"
        | 127\.[\d.]+:\d+ | \b\d{20}\b | \blab-[0-9a-f]{16}\b | (?s:<figure.*?</figure>)"#;
    static PATTERNS: std::sync::OnceLock<[Regex; 2]> = std::sync::OnceLock::new();
    let [partial, varying] = PATTERNS.get_or_init(|| [partial, varying].map(|pattern| Regex::new(pattern).unwrap()));
    varying.replace_all(&partial.replace_all(text, ""), "…").into()
}

/// Each request to a route, with every id in its path.
fn requests(path: &str, operation: &Value) -> Vec<String> {
    let mut paths = vec![path.replace("{tag}", "a").replace("{name}", "icon.svg")];
    for (id, values) in [("{jid}", &JOBS[..]), ("{minion}", &MINIONS), ("{action}", &["kill", "run-again"])] {
        if path.contains(id) {
            paths = paths.iter().flat_map(|path| values.iter().map(|value| path.replace(id, value))).collect();
        }
    }
    let parameters = operation["parameters"].as_array().into_iter().flatten();
    let parameters: Vec<_> = parameters.filter(|one| one["in"] == "query").map(|one| text(&one["name"])).collect();
    let range =
        if parameters.contains(&"until") && parameters.contains(&"after") { "after=start&until=now&" } else { "" };
    let queries = QUERIES.into_iter().filter(|query| parameters.contains(&query.split('=').next().unwrap()));
    let queries: Vec<_> = [""].into_iter().chain(queries).collect();
    paths.iter().flat_map(|path| queries.iter().map(move |query| format!("{path}?{range}{query}"))).collect()
}

async fn answer(server: &Server, method: &Method, request: &str, accept: &str) -> String {
    if let Some(query) = request.strip_prefix("/ws?") {
        return json!(server.ws(query).await.through("end").await).to_string();
    }
    let response = server.request(method.clone(), request).header("accept", accept).send().await.unwrap();
    let status = response.status();
    // These two streams do not end, as their jobs do not.
    let last = [("/live/events", "minion-progress"), ("/killable/events", "published")];
    if let Some((_, last)) = last.iter().find(|(path, _)| request.contains(path)) {
        return json!(Sse::of(response).through(last).await).to_string();
    }
    let text = soon(request, response.text()).await.unwrap();
    let mut lines: Vec<_> = text.lines().collect();
    // A metric's samples come in any order.
    if request.starts_with("/metrics") {
        lines.sort_unstable();
    }
    format!("{status} {}", lines.join("\n"))
}

async fn answers(others: Others) -> BTreeMap<String, String> {
    let api = SaltApi::start(|_| Script::Return(json!({}))).await;
    let (mut bus, mut server) = api.with_sign_in(&["--minion-metrics"]).await;
    let admin = server.limit_to("web*", "read,push,run").await;
    let mut live = server.sse("/events").await;
    let limited = std::mem::replace(&mut server.token, admin);
    fill(&server, &mut bus, others).await;
    server.token = limited;

    let mut replayed = events_so_far(&server, "after=start").await;
    replayed.retain(|event| event["type"] != "source-up");
    assert_eq!(live.next().await["type"], "ready");
    for event in replayed {
        assert_eq!(live.next().await, event, "a replay differs from the live stream");
    }

    let document = server.get("/openapi.json").await.expect(200);
    let mut answers = BTreeMap::new();
    // What changes the store comes last.
    for method in [Method::GET, Method::POST] {
        for (path, operations) in document["paths"].as_object().unwrap() {
            let Some(operation) = operations.get(method.as_str().to_lowercase()) else { continue };
            let is_only_for_programs = ["/api/", "/salt", "/events", "/ws"].iter().any(|start| path.starts_with(start));
            let types = if is_only_for_programs { &["*/*"][..] } else { &["*/*", "text/html"] };
            for request in requests(path, operation) {
                for accept in types {
                    let answer = without_what_may_differ(&answer(&server, &method, &request, accept).await);
                    answers.insert(format!("{method} {request} {accept}"), answer);
                }
            }
        }
    }
    answers
}

#[tokio::test]
async fn every_route_answers_alike_whatever_the_hidden_minions_did() {
    let (alone, succeeding, failing) =
        tokio::join!(answers(Others::Absent), answers(Others::Succeed), answers(Others::FailOrHang));
    for (request, part) in [
        ("GET /api/v1/jobs/second? */*", r#""status":"failed","counts":{"total":2"#),
        ("GET /api/v1/jobs/theirs? */*", "404"),
        ("GET /jobs/second? text/html", "1 newly failing"),
        ("GET /api/v1/jobs/killable/kill? */*", r#""minions":["web1","web2"]"#),
        ("GET /api/v1/jobs/salt/rerun? */*", r#""minions":["web1"]"#),
        ("GET /api/v1/jobs/first/output?after=start&until=now& */*", r"one\ntwo"),
        ("GET /api/v1/steps? */*", "migrate"),
        ("GET /metrics? */*", r#"minion="web2""#),
        ("GET /sources? text/html", "You see only the minions web*."),
        ("GET /ws?after=start&until=now& */*", "minion-condition"),
    ] {
        assert_says(&failing[request], part);
    }
    let mut differences = Vec::new();
    for (request, expected) in &alone {
        for actual in [&succeeding[request], &failing[request]].into_iter().filter(|actual| *actual != expected) {
            let same = actual.bytes().zip(expected.bytes()).take_while(|(a, b)| a == b).count();
            let from = |text: &str| text[text.floor_char_boundary(same.saturating_sub(80))..].to_owned();
            differences.push(format!("{request}\n  {:.250}\n  {:.250}", from(expected), from(actual)));
        }
    }
    assert!(
        differences.is_empty(),
        "{} differ:\n{}",
        differences.len(),
        differences[..differences.len().min(12)].join("\n")
    );
}
