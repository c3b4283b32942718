//! The pages as the server renders them. `real::browser` sees them live.

use crate::support::*;

fn attribute<'a>(html: &'a str, name: &str) -> &'a str {
    html.split_once(&format!("{name}=\"")).unwrap().1.split_once('"').unwrap().0
}

#[tokio::test]
async fn a_page_carries_the_cursor_from_which_its_stream_misses_nothing() {
    let server = Server::start(&[]).await;
    server.push([published("j", &["a"]), progress("j", "a", 1, 3)]).await;
    let page = server.page("/jobs/j").await.text;
    assert_says(&page, "1/3 step-1");
    server.push([returned("j", "a", 0)]).await;

    let query = format!("{}&after={}", attribute(&page, "data-filter"), attribute(&page, "data-cursor"));
    let events = server.ws(&query).await.through("finished").await;
    assert_eq!(briefs(&events), ["ready", "minion-returned a", "finished"]);
    assert_eq!(attribute(&server.page("/jobs/j").await.text, "data-cursor"), events[2]["id"]);
}

#[tokio::test]
async fn text_from_jobs_stays_text() {
    let server = Server::start(&[]).await;
    let name = "\"><script>x</script>";
    let noisy = "\u{1b}[31m<script>x</script>";
    let step = json!({ "id": noisy, "status": "failed", "comment": noisy, "changes": { noisy: noisy } });
    server
        .push([
            with(
                published(name, &[name, "b"]),
                json!({ "fun": noisy, "arg": [noisy], "tgt": noisy, "user": noisy, "parent": "<script>" }),
            ),
            with(progress(name, "b", 1, 2), json!({ "step": noisy })),
            with(returned(name, name, 1), json!({ "return": noisy, "steps": [step] })),
        ])
        .await;
    let id = "%22%3E%3Cscript%3Ex%3C%2Fscript%3E";
    for path in [
        "/".into(),
        format!("/?q={id}"),
        format!("/jobs/{id}"),
        format!("/jobs/{id}/minions/{id}"),
        format!("/jobs/no{id}"),
        format!("/minions/{id}"),
        format!("/jobs/{id}?q={id}&group={id}"),
    ] {
        let page = server.page(&path).await;
        assert!(
            page.text.contains("script&#62;x") && !page.text.contains("<script>") && !page.text.contains('\u{1b}'),
            "{path}"
        );
        assert_says(page.headers["content-security-policy"].to_str().unwrap(), "default-src 'none'");
    }
}

#[tokio::test]
async fn an_empty_server_says_how_to_begin() {
    let server = Server::start(&[]).await;
    let list = server.page("/?q=&status=").await.text;
    assert_says(&list, "--salt-socket");
    assert_says(server.page("/sources").await.text, "No Salt master is connected");
}

#[tokio::test]
async fn an_empty_pages_advice_fits_this_server() {
    let mut server = Server::stopped(&["--public-url", "https://ops.example/jobtide"]);
    server.token = Some(server.new_token("me", "read", &[]).await);
    let (_bus, server) = Bus::connect(server).await;
    let list = server.page("/").await.text;
    assert_says(&list, "jobtide exec --url https://ops.example/jobtide --token TOKEN");
    assert!(list.contains("test.ping") && !list.contains("--salt-socket"), "{list}");
}

#[tokio::test]
async fn a_minions_failed_step_comes_first_and_whole_however_much_the_others_print() {
    let server = Server::start(&[]).await;
    let step = |id: String, status, stdout: String| json!({ "id": id, "status": status, "changed": true, "changes": { "stdout": stdout } });
    let mut steps = Vec::from_iter((0..30).map(|n| step(format!("noisy-{n}"), "succeeded", "line\n".repeat(4500))));
    steps.push(step("last".into(), "failed", format!("{0}the cause\n{0}", "context\n".repeat(500))));
    server.push([with(returned("j", "a", 1), json!({ "steps": steps }))]).await;
    let page = server.page("/jobs/j/minions/a").await.text;
    assert_says(page.split("noisy-").next().unwrap(), "context\nthe cause\ncontext");
}

#[tokio::test]
async fn long_arguments_can_be_expanded() {
    let server = Server::start(&[]).await;
    server.push([with(published("j", &[]), json!({ "arg": [format!("{} the end", "x".repeat(900))] }))]).await;
    assert_says(server.page("/jobs/j").await.text.split_once("The whole call").unwrap().1, "x the end");
}

#[tokio::test]
async fn lists_for_salt_have_no_master_and_no_name_that_salt_would_split() {
    let (mut bus, server) = Bus::with_server(&[]).await;
    bus.fire("salt/run/R/ret", json!({ "fun": "runner.state.orchestrate", "success": false, "return": "no" })).await;
    bus.new_job("j", &["a", "b,c"], json!({})).await;
    for minion in ["a", "b,c"] {
        bus.ret("j", minion, json!({ "retcode": 1 })).await;
    }
    server.finished("j").await;
    assert_eq!(server.finished("R").await["status"], "failed");
    assert!(!server.page("/jobs/R").await.text.contains("salt -L"));
    let page = server.page("/jobs/j").await.text;
    for part in ["for <code>salt -L</code>", ">a</pre>", "<code>b,c</code>"] {
        assert_says(&page, part);
    }
    let list = server.get("/jobs/j/targets?status=failed").await;
    assert_eq!((&*list.text, list.headers["jobtide-left-out"].to_str().unwrap()), ("a\n", "1"));
}

#[tokio::test]
async fn a_page_links_to_a_script_that_is_served() {
    let server = Server::start(&[]).await;
    let list = server.page("/").await.text;
    assert_eq!(server.get(attribute(&list, "src")).await.headers["content-type"], "text/javascript; charset=utf-8");
}

#[tokio::test]
async fn a_browser_gets_an_error_as_a_page() {
    let server = Server::start(&[]).await;
    let missing = server.page("/jobs/nope").await;
    assert_eq!((missing.status, missing.headers["content-type"].to_str().unwrap()), (404, "text/html; charset=utf-8"));
}

#[tokio::test]
async fn a_page_stays_small_for_a_large_fleet() {
    let server = Server::start(&[]).await;
    push_fleet(&server, "huge", 50).await;
    let page = server.page("/jobs/huge").await.text;
    assert!(page.len() < 300_000, "{} bytes", page.len());
    assert_eq!(page.matches("<details class=\"group").count(), 3);
    assert_says(server.page("/jobs/huge?page=50").await.text, &format!("<tr id=\"minion-{}", fleet_minion(4999)));
    assert_eq!(
        server.get("/jobs/huge/targets?status=failed").await.text,
        FLEET_FAILURES.map(fleet_minion).join(",") + "\n"
    );
}

#[tokio::test]
async fn a_page_stays_small_when_no_two_results_are_alike_and_each_is_long() {
    let server = Server::start(&[]).await;
    let noisy = |n: usize| {
        let step = |k| json!({ "id": format!("s{n}-{k}"), "status": "failed", "changes": { "stderr": format!("<{n}>\n").repeat(if n < 40 { 3000 } else { 1 }) } });
        with(
            returned("noisy", &fleet_minion(n), 0),
            json!({ "steps": if n.is_multiple_of(2) { Vec::from_iter((0..5).map(step)) } else { Vec::new() } }),
        )
    };
    server.push((0..5000).map(noisy)).await;
    let page = server.page("/jobs/noisy").await.text;
    assert!(page.len() < 300_000, "{} bytes", page.len());
}

#[tokio::test]
async fn filters_find_the_few_among_many_jobs() {
    let server = Server::start(&[]).await;
    let job = |n: usize| {
        let minion = if n.is_multiple_of(2) { "even" } else { "odd" };
        let fun = if n.is_multiple_of(700) { "rare.fun" } else { "common.fun" };
        with(
            published(&format!("j{n}"), &[minion, "all"]),
            json!({ "fun": fun, "arg": [if n.is_multiple_of(3) { "Thirds\"é" } else { "x" }] }),
        )
    };
    server.push((0..3000).map(job)).await;
    let newest = |keep: fn(&usize) -> bool| {
        json!((0..3000).rev().filter(keep).take(1000).map(|n| json!({ "jid": format!("j{n}") })).collect::<Vec<_>>())
    };
    for (query, expected) in [
        ("fun=rare.*&q=thirds", newest(|n| n.is_multiple_of(2100))),
        ("minion=ev*&q=S%22%C3%89", newest(|n| n.is_multiple_of(6))),
        ("minion=odd,all&fun=common.fun", newest(|n| !n.is_multiple_of(700))),
        ("minion=odd&fun=rare.fun", json!([])),
        (
            "q=j7+x+77",
            newest(|n| n.to_string().starts_with('7') && n.to_string().contains("77") && !n.is_multiple_of(3)),
        ),
    ] {
        assert_has(&json!(server.jobs(&format!("{query}&limit=1000")).await), expected);
    }
    assert_eq!(server.page("/minions/even").await.text.matches("<tr id=").count(), 50);
}

#[tokio::test]
async fn watchers_share_renders_and_none_gets_an_older_state() {
    let server = Server::start(&[]).await;
    server.push([published("j", &["a"])]).await;
    let mut renders = std::collections::BTreeSet::new();
    for done in 1..=3 {
        server.push([progress("j", "a", done, 3)]).await;
        let refresh = || {
            server
                .request(reqwest::Method::GET, "/jobs/j")
                .header("accept", "text/html")
                .header("x-jobtide-refresh", "1")
        };
        for page in futures_util::future::join_all((0..40).map(|_| Answer::to(refresh()))).await {
            assert_says(&page.text, &format!("{done}/3 step-{done}"));
            renders.insert(attribute(&page.text, "data-now").to_owned());
        }
    }
    assert!(renders.len() < 60, "{} renders for 120 requests", renders.len());
}

/// A Salt job `j` with these arguments, which has failed on both its minions.
async fn with_failed_job(arg: Value) -> (SaltApi, Bus, Server) {
    let api = SaltApi::start(|_| Script::Hang).await;
    let (mut bus, server) = api.with_server(&[]).await;
    bus.new_job("j", &["a", "$(it's)"], json!({ "arg": arg })).await;
    bus.ret("j", "a", json!({ "retcode": 1 })).await;
    bus.ret("j", "$(it's)", json!({ "retcode": 1 })).await;
    server.finished("j").await;
    (api, bus, server)
}

async fn confirm_running_again_with_a_stale_form(server: &Server) -> Answer {
    let request = server.request(reqwest::Method::POST, "/jobs/j/do/run-again");
    Answer::to(request.body("user=u&password=p&eauth=e&digest=old&nonce=n")).await
}

#[tokio::test]
async fn a_target_list_is_safe_in_a_shell() {
    let (_api, _bus, server) = with_failed_job(json!(["x"])).await;
    assert_eq!(server.get("/jobs/j/targets?status=failed").await.text, "'$(it'\\''s),a'\n");
}

#[tokio::test]
async fn running_again_asks_anew_if_the_failed_minions_have_changed() {
    let (api, _bus, server) = with_failed_job(json!(["x"])).await;
    assert_says(server.page("/jobs/j").await.text, "/jobs/j/do/run-again");
    assert_says(confirm_running_again_with_a_stale_form(&server).await.text, "have changed since you were asked");
    assert!(api.calls("test.ping").is_empty());
}

#[tokio::test]
async fn a_job_whose_arguments_were_cut_cannot_be_run_again() {
    let (api, _bus, server) = with_failed_job(json!([{ "__kwarg__": true, "pillar": "VALUE_TRIMMED" }])).await;
    assert_says(server.page("/jobs/j").await.text, "cannot be run again from here");
    confirm_running_again_with_a_stale_form(&server).await.assert_problem(409, "not stored exactly");
    assert!(api.calls("test.ping").is_empty());
}
