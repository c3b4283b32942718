//! Secrets that must reach neither the store nor anyone who reads it.

use std::fs::File;

use crate::support::*;

const CANARY: &str = "tweety-Zq81x";

fn state(index: usize) -> (String, Value) {
    let name = format!("mysql -p{CANARY} < {index}.sql");
    let changes = json!({ "diff": format!("{}+dsn {CANARY}\n", " context\n".repeat(100)), "stderr": format!("denied: {CANARY}") });
    let state =
        json!({ "__id__": name, "name": name, "result": false, "comment": format!("ran {name}"), "changes": changes });
    (format!("cmd_|-{name}_|-{name}_|-run"), state)
}

#[tokio::test]
async fn a_secret_in_the_arguments_is_nowhere_even_after_a_restart() {
    let mut bus = Bus::down();
    bus.listen();
    let mut server = Server::stopped(&["--no-auth", "--salt-socket", bus.path().to_str().unwrap()]);
    let log = server.dir.path().join("log");
    let start = async |server: &mut Server, bus: &mut Bus| {
        let mut command = server.command();
        command.env("JOBTIDE_LOG", "trace").stderr(File::options().create(true).append(true).open(&log).unwrap());
        server.resume_by(command).await;
        bus.accept().await;
    };
    let arg = json!(["db", { "pillar": { "db_password": CANARY }, "__kwarg__": true }]);
    let progress = async |bus: &mut Bus, index| {
        bus.fire(&format!("salt/job/j/prog/a/{index}"), json!({ "data": { "ret": state(index).1, "len": 3 } })).await;
    };
    let ret =
        json!({ "fun": "state.sls", "fun_args": arg, "retcode": 2, "return": Value::from_iter([state(0), state(1)]) });

    start(&mut server, &mut bus).await;
    bus.new_job("j", &["a", "b"], json!({ "fun": "state.sls", "arg": arg })).await;
    progress(&mut bus, 0).await;
    bus.ret(
        "probe",
        "a",
        json!({ "fun": "saltutil.find_job", "fun_args": ["j"], "return": { "jid": "j", "arg": arg } }),
    )
    .await;
    bus.ret("j", "b", ret.clone()).await;
    bus.ret("running", "a", json!({ "fun": "saltutil.running", "return": [{ "jid": "j", "arg": arg }] })).await;
    bus.ret("pillar", "a", json!({ "fun": "pillar.items", "return": { "unlabelled": CANARY } })).await;
    bus.settle(&server).await;
    server.stop(rustix::process::Signal::KILL).await;
    start(&mut server, &mut bus).await;
    progress(&mut bus, 1).await;
    bus.ret("j", "a", ret).await;

    assert_has(
        &server.finished("j").await,
        json!({ "status": "failed", "arg": ["db", { "pillar": { "db_password": "[redacted]" } }] }),
    );
    let events = server.history("j").await;
    let steps: Vec<_> =
        events.iter().filter(|event| event["type"] == "minion-progress").map(|event| &event["step"]).collect();
    assert_eq!(json!(steps), json!(["mysql -p[redacted] < 0.sql", "mysql -p[redacted] < 1.sql"]));
    assert_eq!(server.minion("pillar", "a").await["return"], "[redacted]");
    assert_eq!(server.jobs(&format!("q={CANARY}")).await.len(), 0);

    let stored = server.stored_text();
    assert_says(&stored, "context\\n+dsn [redacted]");
    let mut everything = vec![stored, std::fs::read_to_string(&log).unwrap(), json!(events).to_string()];
    for path in ["/", "/jobs/j", "/jobs/j/minions/a", "/api/v1/jobs/j?returns=true", "/api/v1/jobs/j/groups"] {
        everything.push(server.page(path).await.text);
    }
    for (index, text) in everything.iter().enumerate() {
        assert!(!text.contains(CANARY), "in number {index}");
    }
}

#[tokio::test]
async fn a_pushed_jobs_secret_is_masked_in_returns_and_split_output_after_a_restart() {
    let mut server = Server::start(&[]).await;
    let call = with(published("j", &["a", "b"]), json!({ "arg": [{ "password": CANARY }] }));
    let connected = |minion| with(returned("j", minion, 1), json!({ "return": format!("connected with {CANARY}") }));
    server.push([call, connected("b"), printed("j", "a", 0, &format!("one\nas {}", &CANARY[..9]))]).await;
    assert_eq!(server.output("j", "a", "").await, "one\nas ");
    assert!(!server.stored_text().contains(&CANARY[..9]));
    server.crash_and_resume().await;

    let key = ["-----BEGIN PRIV", "ATE KEY-----\nMIIEvQIBADAN\n", "BgkqhkiG9w0B\n-----END PRIVATE KEY-----\n"];
    server.push([4, 3, 2].map(|part| printed("j", "a", part, key[part as usize - 2]))).await;
    server.push([printed("j", "a", 1, &format!("{}\n", &CANARY[9..])), connected("a")]).await;
    assert_has(&server.push([connected("b")]).await, json!({ "duplicates": 1, "other_returns": 0 }));
    let masked = "one\nas [redacted]\n-----BEGIN PRIVATE KEY-----[redacted]-----END PRIVATE KEY-----\n";
    assert_eq!(server.output("j", "a", "").await, masked);
    assert_eq!(server.minion("j", "a").await["return"], "connected with [redacted]");
    let stored = server.stored_text();
    assert!([CANARY, "MIIEvQIBADAN", "BgkqhkiG9w0B"].iter().all(|secret| !stored.contains(secret)));
}

#[tokio::test]
async fn a_look_up_after_a_restart_has_the_secrets_of_the_job_that_it_names() {
    let (mut server, jid) = (Server::start(&[]).await, "20260101000000000001");
    server.push([with(published(jid, &["a"]), json!({ "arg": [{ "password": CANARY }] }))]).await;
    server.crash_and_resume().await;
    let found = with(returned("look-up", "a", 0), json!({ "return": CANARY }));
    server.push([with(published("look-up", &["a"]), json!({ "arg": [jid] })), found]).await;
    assert_eq!(server.minion("look-up", "a").await["return"], "[redacted]");
}

#[tokio::test]
async fn the_output_of_a_secret_function_is_withheld_like_its_return() {
    let server = Server::start(&["--redact-funs", "echo"]).await;
    server.run(&["exec", "--jid", "j", "--minion", "a", "echo", "unlabelled"]).await;
    assert_eq!(server.output("j", "a", "").await, "[redacted]\n");
}

#[tokio::test]
async fn a_package_whose_name_looks_secret_keeps_its_version() {
    let (mut bus, server) = Bus::with_server(&[]).await;
    let packages = json!({ "base-passwd": "3.6.1", "passwd": "1:4.13+dfsg1-1+b1", "libsecret": "20230311" });
    bus.new_job("j", &["a"], json!({ "fun": "pkg.list_pkgs" })).await;
    bus.ret("j", "a", json!({ "fun": "pkg.list_pkgs", "return": packages })).await;
    server.finished("j").await;
    assert_eq!(server.minion("j", "a").await["return"], packages);
}

/// What is kept of the output of this shell script.
async fn kept_output(server: &Server, script: &str, arg: &str) -> Value {
    server.run(&["exec", "--jid", "j", "--minion", "a", "--", "sh", "-c", script, arg]).await;
    server.minion("j", "a").await["return"]["stdout"].take()
}

#[tokio::test]
async fn a_secret_in_execs_arguments_is_redacted_in_its_output_too() {
    let server = Server::start(&[]).await;
    assert_eq!(kept_output(&server, r#"echo "${0#*=}""#, &format!("--api-key={CANARY}")).await, "[redacted]\n");
    assert_eq!(server.output("j", "a", "").await, "[redacted]\n");
    assert!(!server.stored_text().contains(CANARY));
}

#[tokio::test]
async fn redact_keys_makes_a_further_key_secret() {
    let server = Server::start(&["--redact-keys", "*_PIN"]).await;
    assert_eq!(kept_output(&server, r#"echo "card_pin=$((1111111 * 7))""#, "sh").await, "card_pin=[redacted]\n");
}

#[tokio::test]
async fn keep_keys_spares_a_key_that_looks_secret() {
    let server = Server::start(&["--keep-keys", "page_token"]).await;
    assert_eq!(kept_output(&server, r#"echo "$0""#, "page_token=abcdefgh").await, "page_token=abcdefgh\n");
}
