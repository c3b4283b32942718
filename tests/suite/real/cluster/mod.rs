//! Several nodes on one real PostgreSQL.

mod connecting;
mod faults;
mod salt;

use std::sync::Arc;

use reqwest::Method;
use rustix::process::Signal;

use crate::support::*;

/// Started all at once, so that they race to create the store.
async fn nodes<const N: usize>(database: &Arc<Database>, args: &[&str]) -> [Server; N] {
    let mut nodes = std::array::from_fn(|_| Server::node(database, args));
    futures_util::future::join_all(nodes.iter_mut().map(Server::resume)).await;
    nodes
}

async fn readyz_is(server: &Server, status: u16) {
    until("/readyz", async || (server.get("/readyz").await.status == status).then_some(())).await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL: run scripts/test-real"]
async fn writes_cursors_tokens_and_sign_ins_hold_on_every_node_and_a_timeout_fires_once() {
    let [mut a, mut b, mut c] = nodes(&Arc::new(Database::new()), &[]).await;
    let token = a.new_token("admin", "read,push", &[]).await;
    assert_eq!(c.get("/api/v1/jobs").await.status, 401);
    let signed_in = Answer::to(a.request(Method::POST, "/sign-in").form(&[("token", &token)])).await;
    let cookie = signed_in.headers["set-cookie"].to_str().unwrap().split(';').next().unwrap();
    // Behind a balancer, every node is asked by the same name.
    Answer::to(b.request(Method::GET, "/api/v1/jobs").header("host", a.address()).header("cookie", cookie))
        .await
        .expect(200);
    [&mut a, &mut b, &mut c].into_iter().for_each(|node| node.token = Some(token.clone()));

    let mut live = c.ws("").await;
    let receipt = a.push([with(published("j", &["x", "y"]), json!({ "timeout": 3 }))]).await;
    b.push([returned("j", "x", 0)]).await;
    assert_eq!(c.job("j").await["counts"]["succeeded"], 1);
    assert_eq!(c.push([returned("j", "x", 0)]).await["duplicates"], 1);
    live.next_of("finished").await;
    a.push([with(published("last", &[]), json!({ "open": true }))]).await;
    let events = b.sse(&format!("/events?after={}", text(&receipt["cursor"]))).await.through("published").await;
    assert_eq!(briefs(&events), ["ready", "minion-returned x", "timed-out y", "finished", "published"]);
    b.on_store(&["token", "revoke", "admin"]).await;
    assert_says(text(&live.rest().await.last().unwrap()["reason"]), "revoked");
}

#[tokio::test]
#[ignore = "needs PostgreSQL: run scripts/test-real"]
async fn a_node_that_freezes_while_it_holds_the_lock_is_evicted() {
    let database = Arc::new(Database::new());
    let [frozen, other] = nodes(&database, &[]).await;
    // Holding a table stops the first node inside its transaction, where it is then frozen.
    let mut blocker = tokio::process::Command::new("psql");
    blocker.args(["-Xq", &database.url]).stdin(std::process::Stdio::piped()).kill_on_drop(true);
    let mut blocker = blocker.spawn().unwrap();
    let mut input = blocker.stdin.take().unwrap();
    tokio::io::AsyncWriteExt::write_all(&mut input, b"BEGIN; LOCK jobtide.returns IN SHARE MODE;\n").await.unwrap();
    let locks = async |condition: &str| {
        let sql = format!("SELECT count(*) FROM pg_locks WHERE relation = 'returns'::regclass AND {condition}");
        until("a lock", async || (database.ask(&sql) == "1").then_some(())).await;
    };
    locks("mode = 'ShareLock' AND granted").await;
    let freeze = async {
        locks("NOT granted").await;
        frozen.signal(Signal::STOP);
        drop(input);
        other.push([published("taken", &[])]).await;
        frozen.signal(Signal::CONT);
    };
    let (answer, ()) = tokio::join!(frozen.post_reports(returned("undone", "a", 0).to_string()), freeze);
    assert_eq!((answer.status, other.get("/api/v1/jobs/undone").await.status), (503, 404));
    frozen.push([returned("undone", "a", 0)]).await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL: run scripts/test-real"]
async fn a_database_that_goes_back_in_time_under_running_nodes_resets_their_streams() {
    let database = Arc::new(Database::new());
    let [node] = nodes(&database, &[]).await;
    let job = |jid| [with(published(jid, &[]), json!({ "open": true }))];
    node.push(job("kept")).await;
    let mut events = node.sse("/events").await;
    let lost = node.push(job("lost")).await;
    events.next_of("published").await;
    database.ask("SELECT pg_advisory_xact_lock(1245860932); DELETE FROM events WHERE seq = 2; UPDATE head SET (seq, tag) = (SELECT seq, tag FROM events)");
    node.push(job("instead")).await;
    for mut events in [events, node.sse(&format!("/events?after={}", text(&lost["cursor"]))).await] {
        events.next_of("reset").await;
        assert_eq!([events.next().await["jid"].take(), events.next().await["jid"].take()], ["kept", "instead"]);
    }
}

#[tokio::test]
#[ignore = "needs PostgreSQL: run scripts/test-real"]
async fn a_node_whose_clock_is_wrong_or_is_set_moves_no_deadline() {
    let database = Arc::new(Database::new());
    let [right] = nodes(&database, &[]).await;
    let mut wrong = Server::node(&database, &[]);
    let offset = wrong.dir.path().join("offset");
    let set_clock = |by| {
        std::fs::write(offset.with_extension("new"), by).unwrap();
        std::fs::rename(offset.with_extension("new"), &offset).unwrap();
    };
    wrong.env = vec![
        ("LD_PRELOAD", "/usr/$LIB/faketime/libfaketimeMT.so.1".into()),
        ("FAKETIME_TIMESTAMP_FILE", offset.to_str().unwrap().into()),
        ("FAKETIME_NO_CACHE", "1".into()),
        ("FAKETIME_DONT_FAKE_MONOTONIC", "1".into()),
    ];
    let job = |jid: &str, timeout| [with(published(jid, &["a"]), json!({ "timeout": timeout }))];
    right.push(job("long", 600)).await;
    set_clock("-1h");
    wrong.resume().await;
    for by in ["-1h", "+2h", "-3h"] {
        set_clock(by);
        let mut date = tokio::process::Command::new("date");
        let faked: i64 = outcome(date.arg("+%s").envs(wrong.env.clone())).await.1.trim().parse().unwrap();
        assert!((faked - jiff::Timestamp::now().as_second()).abs() > 3000, "libfaketime has no effect");
        wrong.push(job(&format!("long{by}"), 600)).await;
        // Once this has timed out, both nodes have checked the deadlines since the step.
        wrong.push(job(&format!("short{by}"), 1)).await;
        right.finished(&format!("short{by}").replace('+', "%2B")).await;
    }
    assert_eq!(right.jobs("status=running").await.len(), 4);
}

#[tokio::test]
#[ignore = "needs PostgreSQL: run scripts/test-real"]
async fn tls_is_verified_when_asked_and_each_bad_start_is_one_line_without_the_password() {
    let (database, other) = (Arc::new(Database::new()), Server::stopped(&[]));
    let (url, lab) = (&database.url, std::env::var("POSTGRES_LAB").unwrap());
    let start = |url: &str| jobtide(&["serve", "--listen", other.address(), "--store", url]);
    let mut verified = Server::stopped(&[]);
    let mut command =
        start(&format!("{}?sslmode=verify-full&sslrootcert={lab}/ca.pem", url.replace(":lab-password", "")));
    command.env("PGPASSWORD", "lab-password");
    verified.resume_by(command).await;
    let sql = "SELECT bool_and(ssl) FROM pg_stat_ssl JOIN pg_stat_activity USING (pid) WHERE application_name = 'jobtide' AND datname = current_database()";
    assert_eq!(database.ask(sql), "t");

    let stranger = other.dir.path().join("ca.pem");
    self_signed("127.0.0.1", &stranger, &other.dir.path().join("key.pem"));
    database.ask("UPDATE head SET format = 99");
    verified.post_reports(published("j", &[]).to_string()).await.assert_problem(503, "upgrade jobtide");
    for (url, cause) in [
        (url.clone(), "it has format 99"),
        (format!("{url}?sslmode=verify-full&sslrootcert={}", stranger.display()), "certificate"),
        (format!("{url}?sslmode=sure"), "`sslmode` must be"),
        (url.replace("lab-password", "lab-password-not"), "password authentication failed"),
        (format!("{url}_not"), "does not exist"),
    ] {
        let (code, _, stderr) = outcome(&mut start(&url)).await;
        assert_eq!((code, stderr.lines().count(), stderr.contains("lab-password")), (2, 1, false), "{stderr}");
        assert_says(stderr, cause);
    }
}

#[tokio::test]
#[ignore = "needs PostgreSQL: run scripts/test-real"]
async fn a_copied_store_gives_the_same_answers_and_its_cursors_and_tokens_hold() {
    let (mut old, database) = (Server::start(&[]).await, Arc::new(Database::new()));
    old.token = Some(old.new_token("admin", "read,push", &[]).await);
    let first = old
        .push([
            with(published("odd", &["é"]), json!({ "fun": "a\0b", "arg": ["\0"], "user": "ann" })),
            returned("odd", "é", 1),
        ])
        .await;
    push_fleet(&old, "fleet", 1).await;
    let call = with(published("running", &["a"]), json!({ "arg": ["token=plum-orchard"] }));
    old.push([call, printed("running", "a", 0, "one\nplum-or")]).await;
    let paths =
        ["?q=odd&fun=a*", "/odd?returns=true", "/odd/minions/é", "/fleet?returns=true", "/fleet/groups", "?limit=2"];
    let answers = async |server: &Server| {
        let answers = futures_util::future::join_all(
            paths.map(async |path| server.get(&format!("/api/v1/jobs{path}")).await.expect(200)),
        );
        (answers.await, server.history("fleet").await)
    };
    let before = answers(&old).await;
    let mut copy = jobtide(&["copy", old.store().to_str().unwrap(), &database.url]);
    assert_says(outcome(&mut copy).await.2, "held by another");
    old.stop(Signal::TERM).await;
    let (code, _, stderr) = outcome(&mut copy).await;
    assert_eq!(code, 0, "{stderr}");
    assert_says(outcome(&mut copy).await.2, "already holds jobs");

    let [mut new] = nodes(&database, &[]).await;
    new.token = old.token.clone();
    assert_eq!(answers(&new).await, before);
    new.push([printed("running", "a", 1, "chard\n"), returned("running", "a", 0)]).await;
    assert_eq!(new.output("running", "a", "").await, "one\n[redacted]\n");
    let events =
        new.sse(&format!("/events?jid=running&after={}", text(&first["cursor"]))).await.through("finished").await;
    assert_eq!(briefs(&events), ["ready", "published", "minion-started a", "minion-returned a", "finished"]);
}

#[tokio::test]
#[ignore = "needs PostgreSQL: run scripts/test-real"]
async fn a_database_that_hangs_is_a_503_too() {
    let mut node = Server::node(&Arc::new(Database::new()), &["--no-auth"]);
    node.resume().await;
    postgres("freeze").await;
    let (waited, refused) = (node.post_reports(published("a", &[]).to_string()).await, node.get("/readyz").await);
    postgres("thaw").await;
    waited.assert_problem(503, "the store does not answer");
    refused.assert_problem(503, "the store does not answer");
    readyz_is(&node, 200).await;
    node.push([published("a", &[])]).await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL: run scripts/test-real"]
async fn output_is_ordered_redacted_and_resumed_whichever_node_each_part_reaches() {
    let [mut a, b, c] = nodes(&Arc::new(Database::new()), &[]).await;
    let call = with(published("j", &["m"]), json!({ "arg": [{ "password": "plum-orchard-4417" }] }));
    a.push([call, printed("j", "m", 0, "one\0\n")]).await;
    let first = a.sse("/api/v1/jobs/j/output").await.next_of("minion-output").await;
    a.stop(Signal::KILL).await;
    let mut resumed = c.output_ws("j", &format!("after={}", text(&first["id"]))).await;
    c.push([printed("j", "m", 2, "ard-4417\n")]).await;
    b.push([printed("j", "m", 1, "plum-orch")]).await;
    assert_eq!(resumed.next_of("minion-output").await["text"], "[redacted]\n");
    b.push([with(returned("j", "m", 0), json!({ "return": "with plum-orchard-4417" }))]).await;
    assert_eq!(briefs(&resumed.rest().await), ["end"]);
    assert_eq!(c.minion("j", "m").await["return"], "with [redacted]");
}
