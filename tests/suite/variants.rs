//! A group never hides a difference between its minions.

use std::collections::BTreeSet;

use regex::Regex;

use crate::support::*;

async fn groups_of(server: &Server, jid: &str, retcode: i32, returns: &[Value]) -> Value {
    let report = |(n, value)| with(returned(jid, &format!("web{n:02}"), retcode), json!({ "return": value }));
    server.push(returns.iter().enumerate().map(report).chain([published(jid, &[])])).await;
    server.get(&format!("/api/v1/jobs/{jid}/groups")).await.expect(200)["groups"].take()
}

fn certificates() -> [Value; 3] {
    [2026, 2027, 2029].map(|year| json!(format!("notAfter={year}-12-26 10:00:00")))
}

#[tokio::test]
async fn answers_that_differ_only_in_a_date_are_groups_of_their_own() {
    let server = Server::start(&[]).await;
    let groups = groups_of(&server, "j", 0, &certificates()).await;
    assert_has(&groups, certificates().iter().map(|value| json!({ "return": value, "variants": 1 })).collect());
}

#[tokio::test]
async fn failures_with_one_exit_code_or_one_last_line_are_told_apart_by_their_cause() {
    let server = Server::start(&[]).await;
    let causes = ["disk full", "disk full", "checksum mismatch"];
    let messages = causes.map(|cause| json!({ "message": cause }));
    let builds = causes.map(|cause| json!(format!("error: build failed\n{cause}\nmake: *** [all] Error 1")));
    for (jid, returns) in [("messages", messages), ("builds", builds)] {
        assert_has(&groups_of(&server, jid, 1, &returns).await, json!([{ "count": 2, "variants": 1 }, { "count": 1 }]));
    }
}

#[tokio::test]
async fn a_number_that_varies_is_marked_and_every_variant_can_be_reached() {
    let server = Server::start(&[]).await;
    let failure = |n| json!(format!("Failed to connect to db port 5432 after {} ms", 5001 + n));
    let groups = groups_of(&server, "j", 1, &Vec::from_iter((0..40).chain([0]).map(failure))).await;
    assert_has(&groups, json!([{ "count": 41, "variants": 40, "varying": ["5001 ms"] }]));

    let page = server.page("/jobs/j").await.text;
    assert_eq!(page.matches("port 5432 after <mark>5001 ms</mark>").count(), 2, "in the title and the output");
    let variants = format!("?group={}&variants=true", text(&groups[0]["id"]));
    assert_says(&page, &variants.replace('&', "&amp;"));
    assert_eq!(server.page(&format!("/jobs/j{variants}")).await.text.matches("<tr id=\"minion-").count(), 40);

    assert_says(
        server.run(&["show", "j"]).await.1,
        "what may vary between them: 5001 ms)\n  (40 variants, such as on web00",
    );
    let each = server.run(&["show", "j", "--each"]).await.1;
    assert!((0..40).all(|n| each.contains(&format!("\n    {}\n", text(&failure(n))))), "{each}");
}

#[tokio::test]
async fn only_what_really_differs_is_marked() {
    let server = Server::start(&[]).await;
    let returns = [(0, 7), (1, 8)].map(|(n, pid)| json!(format!("web0{n}: pid {pid} gave up after 30 s")));
    assert_has(&groups_of(&server, "j", 1, &returns).await, json!([{ "variants": 2, "varying": ["pid 7", "web00"] }]));
}

#[tokio::test]
async fn whatever_varies_is_marked_wherever_it_stands() {
    let server = Server::start(&[]).await;
    let long = |millis: u32| json!(format!("error after {millis} ms: {}", "so sorry ".repeat(60)));
    for (jid, returns, marked) in [
        ("pid", [json!("sshd[812]: died"), json!("sshd[90]: died")], "sshd<mark>[812]:</mark>"),
        ("key", [json!({ "/etc/web00.conf": 1 }), json!({ "/etc/web01.conf": 1 })], "/etc/<mark>web00</mark>.conf"),
        ("name", [json!("a\rweb00"), json!("a\rweb01")], "<mark>web00</mark>"),
        ("long", [long(12), long(50_001)], "<mark>12 ms</mark>"),
    ] {
        assert_has(&groups_of(&server, jid, 1, &returns).await, json!([{ "count": 2 }]));
        assert_says(server.page(&format!("/jobs/{jid}")).await.text, marked);
    }
}

#[tokio::test]
async fn a_minion_that_everyone_names_is_in_their_group() {
    let server = Server::start(&[]).await;
    let returns = ["web00", "web00", "web00", "web03"].map(|name| json!(format!("the primary is {name}")));
    for (jid, retcode) in [("answers", 0), ("failures", 1)] {
        let all = json!({ "minions": ["web00", "web01", "web02"], "return": returns[0], "variants": 1, "varying": [] });
        assert_has(&groups_of(&server, jid, retcode, &returns).await, json!([all, { "minions": ["web03"] }]));
    }
}

#[tokio::test]
async fn a_change_without_steps_is_not_hidden() {
    let server = Server::start(&[]).await;
    for (jid, retcode, dry_run, groups) in [
        ("real", 0, false, json!([{ "changed": true, "count": 1 }, { "changed": false }])),
        ("dry", 0, true, json!([{ "would_change": true, "count": 1 }, { "would_change": false }])),
        ("failed", 1, false, json!([{ "count": 2, "variants": 2 }])),
    ] {
        let report = |name, changed| with(returned(jid, name, retcode), json!({ "return": "ok", "changed": changed }));
        let call = with(published(jid, &["a", "b"]), json!({ "dry_run": dry_run }));
        server.push([call, report("a", true), report("b", false)]).await;
        assert_has(&server.get(&format!("/api/v1/jobs/{jid}/groups")).await.json()["groups"], groups);
    }
    assert_says(server.page("/jobs/dry").await.text, r#"returned ok <span class="tag">would change"#);
    assert_says(server.run(&["show", "real"]).await.1, "    ok\n  (changed)");
}

#[tokio::test]
async fn a_second_return_or_an_unchanged_step_that_differs_makes_a_variant() {
    let server = Server::start(&[]).await;
    let idle = |comment| json!({ "return": null, "steps": [{ "id": "s", "status": "succeeded", "comment": comment }] });
    server
        .push([("a", "v1"), ("b", "v2"), ("c", "v1")].map(|(name, said)| with(returned("j", name, 0), idle(said))))
        .await;
    let groups = async || server.get("/api/v1/jobs/j/groups").await.expect(200)["groups"].take();
    assert_has(&groups().await, json!([{ "count": 3, "variant_samples": ["a", "b"] }]));
    server.push([returned("j", "c", 1)]).await;
    assert_has(&groups().await, json!([{ "count": 3, "variant_samples": ["a", "b", "c"] }]));

    let lasting = |days: &str| with(idle("v1"), json!({ "return": { "duration": days } }));
    server
        .push([("a", "30 days"), ("b", "90 days")].map(|(name, days)| with(returned("k", name, 0), lasting(days))))
        .await;
    assert_eq!(server.get("/api/v1/jobs/k/groups").await.json()["groups"][0]["variants"], 2);
}

/// The first release stored one digest for each return, which ignored dates, and had no dry runs.
#[tokio::test]
async fn jobs_of_an_older_format_are_grouped_counted_and_found_like_new_ones() {
    let (mut bus, mut server) = Bus::with_server(&[]).await;
    groups_of(&server, "certs", 0, &certificates()).await;
    let call = json!({ "fun": "state.apply", "arg": [{ "__kwarg__": true, "test": true }] });
    bus.new_job("dry", &["a"], call.clone()).await;
    bus.ret("dry", "a", with(call, json!({ "return": { "file_|-f_|-f_|-managed": { "result": null } } }))).await;
    server.finished("dry").await;
    server.stop(rustix::process::Signal::TERM).await;
    server.execute(
        r#"UPDATE minions SET ran_at = NULL, state = replace(replace(state, '"digests"', '"likeness":1,"b"'), '"would_change"', '"c"');
           UPDATE jobs SET state = replace(replace(state, '"would_change"', '"c"'), '"asks_for_dry_run"', '"d"');
           UPDATE calls SET search = '__kwarg__';
           INSERT INTO outdated_jobs SELECT key FROM jobs"#,
    );
    server.resume().await;

    let groups = server.get("/api/v1/jobs/certs/groups").await.expect(200)["groups"].take();
    assert_has(&groups, certificates().iter().map(|value| json!({ "return": value })).collect());
    assert_eq!(groups[0]["id"], "succeeded-0000000000000001");
    assert_eq!(BTreeSet::from_iter((0..3).map(|n| text(&groups[n]["id"]))).len(), 3);
    let dry_run = json!([{ "jid": "dry", "dry_run": true, "counts": { "would_change": 1 } }]);
    assert_has(&json!(server.jobs("q=test=true").await), dry_run);
    assert!(server.jobs("q=kwarg").await.is_empty());
}

/// Draws results that are often alike. Each text has words by which it can be found again.
struct Results {
    random: fastrand::Rng,
    words: Vec<String>,
}

impl Results {
    fn text(&mut self) -> String {
        let n = self.random.u8(1..4);
        let word = match self.random.u8(..8) {
            0 => format!("202{n}-12-26 10:00:0{n}"),
            1 => format!("after 500{n} ms"),
            2 => format!("pid 7700{n}"),
            3 => format!("took 1.2{n}s"),
            4 => format!("cause-{n}"),
            _ => "the-usual".into(),
        };
        self.words.push(word.clone());
        let filler = "line\n".repeat(if self.random.u8(..30) == 0 { 3000 } else { 0 });
        format!("{filler}error: {word}\n{filler}")
    }

    fn value(&mut self) -> Value {
        match self.random.u8(..6) {
            0 => json!({ "pid": self.text() }),
            1 => json!({ "time": self.text(), "stdout": self.text() }),
            2 => json!([self.text()]),
            _ => self.text().into(),
        }
    }

    fn report(&mut self, jid: &str, minion: &str, shape: u8) -> Value {
        let status = ["succeeded", "failed", "would-change", "skipped"][self.random.usize(..4)];
        let report = returned(jid, minion, i32::from(shape % 2));
        match shape / 2 {
            0 => with(report, json!({ "return": self.value() })),
            1 => with(
                report,
                json!({ "return": null, "steps": [{ "id": "s", "status": status, "comment": self.text() }] }),
            ),
            _ => {
                let step = json!({ "id": "s", "status": status, "changed": true, "changes": self.value() });
                with(report, json!({ "return": self.text(), "steps": [step] }))
            }
        }
    }
}

/// It says so if it cuts a text, and its JSON then has the rest.
async fn minions_page(server: &Server, path: &str) -> String {
    let page = server.page(path).await.text;
    if page.contains("bytes are left out here") { server.get(path).await.text } else { page }
}

/// What a reader of the job's page sees, if they follow the marks in this minion's group that say that there is more.
async fn reachable_text(server: &Server, jid: &str, page: &str, group: &Value) -> String {
    let Some((_, rest)) = page.split_once(&format!("id=\"group-{}\"", text(&group["id"]))) else {
        assert_says(page, "Not shown above");
        return minions_page(server, &format!("/jobs/{jid}/minions/{}", text(&group["sample"]))).await;
    };
    let own = rest.split("<details class=\"group").next().unwrap().split("</section>").next().unwrap();
    let mut seen = if own.contains("shown in an earlier group") { page.to_owned() } else { own.to_owned() };
    for link in Regex::new(r#"<a id="(sample|variant|member)-[^"]*" href="([^"]*)""#).unwrap().captures_iter(own) {
        let mark = match &link[1] {
            "sample" => "whose own page has more",
            "variant" => "Their outputs differ",
            _ => "Each output differs",
        };
        if own.contains(mark) {
            seen += &minions_page(server, &link[2]).await;
        }
    }
    seen.replace("<mark>", "").replace("</mark>", "")
}

#[tokio::test]
async fn any_text_that_a_minion_returned_is_on_the_page_or_behind_a_mark() {
    let server = Server::start(&[]).await;
    let mut groups_with_variants = 0;
    for seed in 0..120 {
        let (jid, mut results) =
            (format!("j{seed}"), Results { random: fastrand::Rng::with_seed(seed), words: vec![] });
        let (mut reports, mut words) = (vec![published(&jid, &[])], Vec::new());
        for n in 0..8 {
            reports.push(results.report(&jid, &n.to_string(), (seed % 6) as u8));
            words.push(std::mem::take(&mut results.words));
        }
        server.push(reports).await;

        let page = server.page(&format!("/jobs/{jid}")).await.text;
        let groups = server.get(&format!("/api/v1/jobs/{jid}/groups")).await.expect(200);
        for group in groups["groups"].as_array().unwrap() {
            groups_with_variants += usize::from(group["variants"] != 1);
            let seen = reachable_text(&server, &jid, &page, group).await;
            for minion in group["minions"].as_array().unwrap() {
                for word in &words[text(minion).parse::<usize>().unwrap()] {
                    assert!(seen.contains(word), "seed {seed}: {word:?} of minion {minion} is hidden");
                }
            }
        }
    }
    assert!(groups_with_variants > 30, "only {groups_with_variants} groups had variants");
}
