//! What a limited token sends to Salt, and who may read a job whose jid was chosen.

use reqwest::Method;

use crate::support::*;

async fn post(server: &Server, path: &str, body: Value) -> Answer {
    Answer::to(server.request(Method::POST, path).json(&body)).await
}

#[tokio::test]
async fn a_launch_past_the_limits_is_refused_with_the_reason_and_nothing_is_sent() {
    let api = SaltApi::checking_tokens().await;
    let (mut bus, mut server) = api.with_sign_in(&[]).await;
    bus.new_job("j", &["web1"], json!({ "fun": "cmd.run" })).await;
    bus.settle(&server).await;
    server.token = Some(server.new_token("ci", "run", &["--minions", "web*", "--funs", "test.*,saltutil.*"]).await);
    for (order, reason) in [
        (json!({ "tgt": "db1", "fun": "test.ping" }), "`db1` is not one of them"),
        (json!({ "tgt": "os:Debian", "tgt_type": "grain", "fun": "test.ping" }), "not by grain"),
        (json!({ "tgt": "web1", "fun": "cmd.run" }), "and not `cmd.run`"),
        (json!({ "tgt": "web1", "fun": ["test.ping", "cmd.run"], "arg": [[], []] }), "and not `cmd.run`"),
        (json!({ "tgt": "web1", "fun": "test.ping cmd.run" }), "not the name of one function"),
        (json!({ "client": "runner", "fun": "test.arg" }), "a runner can reach every minion"),
        (json!({ "tgt": "web1", "fun": "saltutil.runner" }), "a runner can reach every minion"),
    ] {
        post(&server, "/api/v1/jobs", order).await.assert_problem(403, reason);
    }
    post(&server, "/api/v1/jobs/j/kill", json!({})).await.assert_problem(403, "and not `cmd.run`");
    for fun in ["test.ping", "cmd.run", "test.arg", "saltutil.runner", "saltutil.kill_job"] {
        assert_eq!(api.calls(fun), [] as [Value; 0]);
    }
}

#[tokio::test]
async fn each_team_kills_and_runs_again_only_its_own_part_and_learns_nothing_of_the_others() {
    let api = SaltApi::start(|call| {
        Script::Return(json!({ "jid": call["jid"].as_str().unwrap_or("1"), "minions": call["tgt"] }))
    })
    .await;
    let (mut bus, mut server) = api.with_sign_in(&[]).await;
    bus.new_job("j", &["db1", "db2", "web1", "web2"], json!({})).await;
    for minion in ["db1", "web1"] {
        bus.ret("j", minion, json!({ "retcode": 1 })).await;
    }
    bus.settle(&server).await;
    for (index, team) in ["web", "db"].into_iter().enumerate() {
        server.limit_to(&format!("{team}*"), "read,run").await;
        assert_has(&server.job("j").await, json!({ "kill": null, "reruns": null }));
        let killed = post(&server, "/api/v1/jobs/j/kill", json!({})).await.expect(202);
        assert_eq!(api.call("saltutil.kill_job", index).await["tgt"], json!([format!("{team}2")]));
        let rerun = post(&server, "/api/v1/jobs/j/rerun", json!({})).await.expect(202);
        assert_eq!(api.call("test.ping", index).await["tgt"], json!([format!("{team}1")]));
        assert_eq!(post(&server, "/api/v1/jobs/j/rerun", json!({})).await.json()["jid"], rerun["jid"]);

        let own = json!({ "kill": { "unconfirmed": killed["minions"] }, "reruns": [{ "jid": rerun["jid"] }] });
        assert_has(&server.job("j").await, own);
        let events = super::events_so_far(&server, "after=start&jid=j&type=kill-sent,rerun").await;
        assert_has(&json!(events), json!([{ "total": 1 }, { "rerun": rerun["jid"] }]));
    }
    assert_eq!(api.calls("test.ping").len(), 2);
}

#[tokio::test]
async fn a_chosen_jid_gives_no_claim_to_another_job_that_gets_it() {
    let api = SaltApi::start(|call| match call["tgt"].as_str().unwrap_or_default() {
        "nobody" => Script::Return(json!({})),
        "unclear" => Script::Status(500),
        _ => Script::Return(json!({ "jid": call["jid"], "minions": ["a"] })),
    })
    .await;
    let (mut bus, server) = api.with_sign_in(&[]).await;
    let login = json!({ "username": "eve", "password": "secret", "eauth": "auto" });
    let session = Answer::to(server.anonymous(Method::POST, "/salt/login").json(&login)).await.expect(200);
    let as_eve = |method, path: &str| {
        server.anonymous(method, path).header("x-auth-token", text(&session["return"][0]["token"]))
    };
    let may_read =
        async |jid: &str| Answer::to(as_eve(Method::GET, &format!("/api/v1/jobs/{jid}"))).await.status == 200;

    for tgt in ["nobody", "unclear", "a"] {
        let call = json!([{ "client": "local_async", "tgt": tgt, "fun": "test.ping", "jid": tgt }]);
        Answer::to(as_eve(Method::POST, "/salt/").json(&call)).await;
        assert_eq!(Answer::to(as_eve(Method::GET, &format!("/salt/jobs/{tgt}"))).await.status, 403);
        if tgt == "a" {
            bus.new_job(tgt, &["a"], json!({ "user": "eve", "tgt": "a" })).await;
            bus.settle(&server).await;
            assert!(may_read(tgt).await);
        }
        bus.new_job(tgt, &["b"], json!({})).await;
        bus.settle(&server).await;
        assert!(!may_read(tgt).await, "{tgt}");
        assert_eq!(server.job(tgt).await["launched_by"], Value::Null);
    }
}

#[tokio::test]
async fn salts_list_of_jobs_is_cut_to_the_grant_and_never_passed_off_as_empty() {
    let listed = json!({ "ours": { "Target": ["db1", "web1"] }, "theirs": { "Target": ["db1"] } });
    let api = SaltApi::start(move |_| Script::Return(listed.clone())).await;
    let (mut bus, mut server) = api.with_sign_in(&[]).await;
    for (jid, minions) in [("ours", &["db1", "web1"][..]), ("theirs", &["db1"])] {
        bus.new_job(jid, minions, json!({ "tgt": minions, "tgt_type": "list" })).await;
    }
    bus.settle(&server).await;
    server.limit_to("web*", "read").await;
    assert_eq!(server.get("/salt/jobs").await.expect(200)["return"], json!([{ "ours": { "Target": ["web1"] } }]));

    api.rescript(|_| Script::Return("VALUE_TRIMMED".into()));
    server.get("/salt/jobs").await.assert_problem(502, "max_event_size");
}
