//! What `show` and `jobs` print, and dry runs on every surface.

use regex::Regex;
use tokio::process::Command;

use crate::support::*;

fn state(result: Value) -> Value {
    json!({ "return": { "file_|-conf_|-/etc/app.conf_|-managed": { "result": result, "duration": 1250.0, "comment": "checked" } } })
}

async fn salt_job(bus: &mut Bus, jid: &str, fun: &str, arg: Value, returned: Value) {
    let minions = ["a", "b", "c"];
    bus.new_job(jid, &minions, json!({ "fun": fun, "arg": arg })).await;
    for minion in minions {
        bus.ret(jid, minion, with(json!({ "fun": fun, "fun_args": arg }), returned.clone())).await;
    }
}

#[tokio::test]
async fn a_dry_run_is_told_from_a_real_one_everywhere() {
    let (mut bus, server) = Bus::with_server(&[]).await;
    let test = json!([{ "__kwarg__": true, "test": true }]);
    salt_job(&mut bus, "drifted", "state.apply", test.clone(), state(Value::Null)).await;
    salt_job(&mut bus, "clean", "state.apply", json!(["test=True"]), state(true.into())).await;
    salt_job(&mut bus, "by-config", "state.apply", json!([]), state(Value::Null)).await;
    salt_job(&mut bus, "real", "state.apply", json!([]), state(true.into())).await;
    salt_job(&mut bus, "one-state", "state.apply", json!(["test=False"]), state(Value::Null)).await;
    salt_job(&mut bus, "command", "cmd.run", test, json!({})).await;
    bus.settle(&server).await;

    let (list, table) = (server.page("/").await.text, server.run(&["jobs"]).await.1);
    for (jid, is_dry_run, would_change, summary) in [
        ("drifted", true, 3, "dry run: 3 would change; 3 succeeded"),
        ("clean", true, 0, "dry run: none would change; 3 succeeded"),
        ("by-config", true, 3, "dry run: 3 would change; 3 succeeded"),
        ("real", false, 0, "3 succeeded"),
        ("one-state", false, 3, "3 succeeded, 3 would change"),
        ("command", false, 0, "3 succeeded"),
    ] {
        let counts = json!({ "would_change": would_change });
        assert_has(&server.job(jid).await, json!({ "dry_run": is_dry_run, "counts": counts }));
        let finished = server.history(jid).await.pop().unwrap();
        assert_has(&finished, json!({ "dry_run": is_dry_run.then_some(true), "counts": counts }));
        assert_says(server.page(&format!("/jobs/{jid}")).await.text, &format!("</span> {summary}</h1>"));
        assert_says(list.split_once(&format!("job-{jid}")).unwrap().1.split("</tr>").next().unwrap(), summary);
        assert!(table.lines().any(|line| line.starts_with(jid) && line.ends_with(&format!("  {summary}"))), "{table}");
        for command in ["show", "watch"] {
            assert!(server.run(&[command, jid]).await.1.ends_with(&format!("succeeded: {summary}\n")), "{jid}");
        }
    }
    assert_says(server.page("/minions/a").await.text, "dry run");
}

#[tokio::test]
async fn one_test_state_makes_no_dry_run_but_a_script_can_declare_one() {
    let (mut bus, server) = Bus::with_server(&[]).await;
    bus.new_job("real", &["a", "b"], json!({ "fun": "state.apply" })).await;
    for (minion, result) in [("a", Value::Null), ("b", true.into())] {
        bus.ret("real", minion, with(json!({ "fun": "state.apply" }), state(result))).await;
    }
    assert_has(&server.finished("real").await, json!({ "dry_run": false, "counts": { "would_change": 1 } }));

    let plan = with(returned("plan", "a", 0), json!({ "changed": true }));
    server.push([with(published("plan", &["a"]), json!({ "dry_run": true })), plan]).await;
    assert_has(&server.job("plan").await, json!({ "dry_run": true, "counts": { "changed": 0, "would_change": 1 } }));
}

#[tokio::test]
async fn show_tells_of_a_null_answer_and_of_a_second_return() {
    let server = Server::start(&[]).await;
    server.push([with(returned("j", "a", 0), json!({ "return": null })), returned("j", "a", 1)]).await;
    assert_says(server.run(&["show", "j"]).await.1, "a\n    null\n  (a later sent a different return");
}

#[tokio::test]
async fn show_gives_the_call_who_when_how_long_each_states_time_and_the_children() {
    let (mut bus, server) = Bus::with_server(&[]).await;
    salt_job(&mut bus, "j", "state.apply", json!(["app", { "__kwarg__": true, "n": 1 }]), state(true.into())).await;
    server.finished("j").await;
    server.push([with(published("stage", &["a"]), json!({ "parent": "j" })), returned("stage", "a", 1)]).await;
    let shown = outcome(server.client(&["show", "j", "--each"]).env("TZ", "Asia/Tokyo")).await.1;
    let heading = r"^job j: state.apply app n=1 on \*\nstarted \S+ \S+ JST by root, took \S+ m?s\n";
    assert!(Regex::new(heading).unwrap().is_match(&shown), "{shown}");
    assert_says(&shown, "jobs that are part of it:\n  failed     stage  deploy: 1 failed\n");
    for minion in ["a", "b", "c"] {
        assert_says(
            &shown,
            &format!("{minion}  succeeded\n  succeeded    conf (/etc/app.conf)  [1.2 s]\n      checked\n"),
        );
    }
}

#[tokio::test]
async fn a_state_that_has_ended_is_not_said_to_be_running() {
    let (mut bus, server) = Bus::with_server(&[]).await;
    bus.new_job("j", &["a"], json!({ "fun": "state.apply" })).await;
    bus.fire("salt/job/j/prog/a/0", json!({ "data": { "len": 3, "ret": { "__id__": "quick" } } })).await;
    server.job_when("j", |job| job["minions"][0]["step_ended"] == true).await;
    assert_says(server.page("/jobs/j").await.text, "1/3 after quick, for <span class=\"ticking\"");
    assert_says(server.run(&["show", "j"]).await.1, "running    1/3 after quick, for ");
}

#[tokio::test]
async fn the_list_tells_long_names_apart() {
    let server = Server::start(&[]).await;
    let names = [1, 2].map(|n| format!("prod-eu-central-1-payments-gateway-worker-0{n}.internal.example.org"));
    server.push([0, 1].map(|n| with(published(&n.to_string(), &[]), json!({ "tgt": names[n] })))).await;
    for shown in [server.page("/").await.text, server.run(&["jobs"]).await.1] {
        assert!(names.iter().all(|name| shown.contains(name)), "{shown}");
    }
}

/// `script` gives a command a terminal.
#[cfg(target_os = "linux")]
#[tokio::test]
async fn a_terminal_gets_colour_unless_no_color_is_set() {
    let server = Server::start(&[]).await;
    server.push([published("j", &["a"]), with(returned("j", "a", 1), json!({ "return": "\u{1b}[2Jboom" }))]).await;
    for command in ["show j", "show j --each", "jobs"] {
        for (variable, has_colour) in [("NOTHING", true), ("NO_COLOR", false)] {
            let mut script = Command::new("script");
            script.args(["-qec", &format!("\"$JOBTIDE\" {command}"), "/dev/null"]).env_clear().env(variable, "1");
            script.env("JOBTIDE", env!("CARGO_BIN_EXE_jobtide")).env("JOBTIDE_URL", &server.url).env("TERM", "xterm");
            let shown = outcome(script.stdin(std::process::Stdio::null())).await.1;
            assert!(shown.contains("failed") && !shown.contains("[2J"), "{shown:?}");
            assert_eq!((shown.contains("\u{1b}[31m"), shown.contains('\u{1b}')), (has_colour, has_colour), "{shown:?}");
        }
    }
}
