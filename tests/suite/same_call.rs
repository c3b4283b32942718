//! A job beside earlier ones of the same call: what is new, and how long it will take.

use crate::support::*;

#[tokio::test]
async fn previous_is_the_minions_own_last_run_of_the_same_call() {
    let server = Server::start(&[]).await;
    let names: Vec<_> = (0..60).map(|number| format!("m{number:02}")).collect();
    let all: Vec<_> = names.iter().map(|name| (name.as_str(), "")).collect();
    server.push(whole_job("wide", &all[..50])).await;
    // As a schedule makes them.
    server.push(names[..40].iter().flat_map(|name| whole_job(&format!("own-{name}"), &[(name, "x")]))).await;
    for (jid, other) in
        [("arg", json!({ "arg": ["v2"] })), ("fun", json!({ "fun": "ping" })), ("dry", json!({ "dry_run": true }))]
    {
        server.push([with(published(jid, &["m00"]), other), returned(jid, "m00", 0)]).await;
    }
    server.push([published("unended", &["m00"])]).await;
    server.push(whole_job("this", &all)).await;
    server.push(whole_job("later", &all)).await;

    for (number, row) in server.job("this").await["minions"].as_array().unwrap().iter().enumerate() {
        let expected = match number {
            ..40 => json!({ "jid": format!("own-{}", names[number]), "status": "failed" }),
            40..50 => json!({ "jid": "wide", "status": "succeeded" }),
            _ => Value::Null,
        };
        assert_eq!(row["previous"], expected, "{number}");
        assert_eq!(server.minion("this", &names[number]).await["previous"], expected, "{number}");
    }
}

#[tokio::test]
async fn previous_follows_the_order_in_which_the_minion_ran_overlapping_jobs() {
    let server = Server::start(&[]).await;
    let in_turn = [
        vec![published("batch", &["a"])],
        whole_job("one-off", &[("a", "")]),
        vec![started("batch", "a"), returned("batch", "a", 1)],
        whole_job("next", &[("a", "")]),
    ];
    for reports in in_turn {
        server.push(reports).await;
        pass(jiff::Timestamp::now() + jiff::SignedDuration::from_millis(1)).await;
    }
    for (jid, previous) in [("one-off", None), ("batch", Some("one-off")), ("next", Some("batch"))] {
        assert_eq!(server.minion(jid, "a").await["previous"]["jid"], json!(previous), "{jid}");
    }
}

#[track_caller]
fn assert_in_order(text: &str, parts: &[&str]) {
    let mut rest = text;
    for part in parts {
        rest = rest.split_once(part).unwrap_or_else(|| panic!("no {part:?} in its place in {text}")).1;
    }
}

#[tokio::test]
async fn what_is_newly_failing_comes_first_on_the_page_and_in_show() {
    let server = Server::start(&[]).await;
    server.push(whole_job("1", &[("old1", "disk"), ("old2", "disk"), ("fresh", ""), ("mended", "disk")])).await;
    server.push(whole_job("2", &[("old1", "disk"), ("old2", "disk"), ("fresh", "cert"), ("mended", "")])).await;
    let order =
        ["1 newly failing", "fresh", "2 still failing", "old1", "1 fixed", "mended", "cert: failed", "disk: failed"];
    assert_in_order(&server.page("/jobs/2").await.text, &order);
    assert_in_order(&server.run(&["show", "2"]).await.1, &order);
    assert!(!server.page("/jobs/1").await.text.contains("Compared with"));
}

#[tokio::test]
async fn a_minions_page_marks_steps_that_differ_or_took_much_longer() {
    let server = Server::start(&[]).await;
    let step = |id, status, millis| json!({ "id": id, "status": status, "duration_ms": millis });
    let before = [step("broke", "succeeded", 9), step("slower", "succeeded", 900), step("jitter", "succeeded", 2)];
    let after = [step("broke", "failed", 9), step("slower", "succeeded", 9000), step("jitter", "succeeded", 50)];
    for (jid, steps) in [("1", json!(before)), ("2", json!([&after[..], &[step("added", "succeeded", 1)]].concat()))] {
        server.push([published(jid, &["a"]), with(returned(jid, "a", 0), json!({ "steps": steps }))]).await;
    }
    let page = server.page("/jobs/2/minions/a").await.text;
    let marks = regex::Regex::new(r#"tag (?:differs|slow)">([^<]*)"#).unwrap();
    let marks: Vec<_> = marks.captures_iter(&page).map(|found| found[1].to_owned()).collect();
    assert_eq!(marks, ["last time: succeeded", "slower: last time 900 ms", "new"]);
}

#[tokio::test]
async fn a_usual_time_needs_three_successes_of_the_same_call_on_the_same_target() {
    let server = Server::start(&[]).await;
    let mut durations = Vec::new();
    for (jid, retcode) in [("1", 0), ("failed", 1), ("2", 0), ("3", 0)] {
        server.push([published(jid, &["a"])]).await;
        assert_has(&server.job(jid).await, json!({ "usual_seconds": null, "expected_end": null, "slow": null }));
        server.push([returned(jid, "a", retcode)]).await;
        durations.extend(server.job(jid).await["duration"].as_f64().filter(|_| retcode == 0));
    }
    durations.sort_by(f64::total_cmp);
    server.push([published("4", &["a"]), with(published("elsewhere", &["a"]), json!({ "tgt": "db*" }))]).await;
    let job = server.job("4").await;
    assert_eq!(job["usual_seconds"].as_f64(), Some(durations[1]));
    assert_eq!(time(&job["expected_end"]).duration_since(time(&job["published_at"])).as_secs_f64(), durations[1]);
    assert_has(
        &json!(server.jobs("status=running").await),
        json!([{ "usual_seconds": null }, { "expected_end": job["expected_end"] }]),
    );
    assert_says(server.page("/jobs/4").await.text, "Usually takes");
    assert_says(server.run(&["watch", "4", "--wait", "0"]).await.1, "; expected to end at ");
}

#[tokio::test]
async fn a_job_well_past_its_usual_time_is_flagged_once_with_the_minions_that_hold_it_up() {
    let mut server = Server::start(&[]).await;
    for jid in ["1", "2", "3"] {
        server.push(whole_job(jid, &[("a", ""), ("b", "")])).await;
    }
    server.push([published("4", &["a", "b"]), returned("4", "a", 0), started("4", "b")]).await;
    let mut watch = Running::start(server.client(&["watch", "4"]));
    until("the line", async || {
        Some(watch.line().await).filter(|line| line.starts_with("slow: ") && line.ends_with(" by b"))
    })
    .await;
    let job = server.job("4").await;
    assert_has(&job, json!({ "slow": true, "held_up_by": ["b"] }));
    assert_says(server.page("/jobs/4").await.text, "It is held up by");

    server.crash_and_resume().await;
    server.push([progress("4", "b", 1, 2), returned("4", "b", 0)]).await;
    let slow: Vec<_> = server.history("4").await.into_iter().filter(|event| event["type"] == "slow").collect();
    assert_has(&json!(slow), json!([{ "held_up_by": ["b"], "awaited": 1 }]));
    assert!(time(&slow[0]["time"]).duration_since(time(&job["published_at"])).as_secs() >= 5);
    assert_has(&server.job("4").await, json!({ "slow": null, "expected_end": null, "held_up_by": null }));
}
