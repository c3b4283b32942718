//! From the first release, built from this repository's history, to today's version.

use std::os::unix::process::ExitStatusExt;
use std::process::Stdio;
use std::sync::Arc;

use rustix::process::Signal;
use tokio::process::Command;

use super::{lab, variable};
use crate::support::*;

/// Enough that bringing them up to date takes several transactions.
const JOBS: usize = 3000;

fn released(args: &[&str]) -> Command {
    program_at(variable("RELEASED_JOBTIDE").as_ref(), args)
}

fn released_client(server: &Server, args: &[&str]) -> Command {
    let mut command = released(args);
    command.env("JOBTIDE_URL", &server.url).envs(server.token.iter().map(|token| ("JOBTIDE_TOKEN", token)));
    command
}

/// What the release answers, and the cursor from before its last job.
struct Answers {
    paths: Vec<(String, Value)>,
    events: Vec<Value>,
    cursor: Value,
}

async fn fill(server: &mut Server) -> Answers {
    let (code, token, stderr) =
        outcome(released(&["token", "create", "me", "--scope", "read,push", "--store"]).arg(server.store())).await;
    assert_eq!(code, 0, "{stderr}");
    server.token = Some(token.trim().into());
    server.resume().await;
    let job = |number: usize| {
        let (jid, minion) = (format!("j{number}"), format!("web{}", number % 10));
        let value = json!({ "return": { "text": format!("żółć {number} ").repeat(number % 1000) } });
        let announced = with(published(&jid, &[&minion]), json!({ "fun": "state.highstate" }));
        [announced, with(returned(&jid, &minion, i32::from(number % 10 == 3)), value)]
    };
    let cursor = server.push((0..JOBS).flat_map(job)).await["cursor"].take();
    let running = with(published("running", &["a", "b"]), json!({ "timeout": 3600 }));
    server.push([running, started("running", "a"), returned("running", "b", 0)]).await;

    let mut paths = Vec::new();
    for number in 0..JOBS {
        let path = format!("/api/v1/jobs/j{number}?returns=true");
        let mut answer = server.get(&path).await.expect(200);
        // A restart is a gap, but only for a job that ran then.
        answer.as_object_mut().unwrap().retain(|key, _| !["cursor", "seq"].contains(&&**key));
        paths.push((path, answer));
    }
    let (mut stream, mut events) = (server.sse("/events?after=start").await, Vec::new());
    while events.last().is_none_or(|event: &Value| event["minion"] != "b") {
        events.extend(Some(stream.next().await).filter(|event| event["seq"].is_number()));
    }
    Answers { paths, events, cursor }
}

/// Starts today's version, and kills it when it has begun to migrate, and again when it is bringing the jobs up to date.
async fn upgrade_with_kills(server: &mut Server) {
    server.program = env!("CARGO_BIN_EXE_jobtide").into();
    let format = match server.postgres.clone() {
        Some(database) => {
            // Only the last migrations change this table.
            let mut holder = Command::new("psql");
            holder.args([&database.url, "-c", "BEGIN; LOCK TABLE jobtide.events; SELECT pg_sleep(600)"]);
            let _holder = holder.stdout(Stdio::null()).stderr(Stdio::null()).kill_on_drop(true).spawn().unwrap();
            let sessions = "FROM pg_stat_activity WHERE datname = current_database() AND";
            let has = async |what| (database.ask(&format!("SELECT count(*) {sessions} {what}")) == "1").then_some(());
            until("the lock", async || has("wait_event = 'PgSleep'").await).await;
            let mut migrating = server.command().spawn().unwrap();
            until("the migration", async || has("wait_event = 'relation' AND backend_xid IS NOT NULL").await).await;
            migrating.kill().await.unwrap();
            database.ask(&format!("SELECT pg_terminate_backend(pid) {sessions} wait_event = 'PgSleep'"));
            database.ask("SELECT format FROM head")
        }
        None => {
            // By its thirtieth write, part of the migration is in SQLite's log.
            let kill =
                ["--follow-forks", "--output=/dev/null", "--trace=pwrite64", "--inject=pwrite64:signal=KILL:when=30"];
            let mut traced = program_at("strace".as_ref(), &kill);
            traced.arg(&server.program).args(server.command().as_std().get_args());
            assert_eq!(soon("the kill", traced.status()).await.unwrap().signal(), Some(Signal::KILL.as_raw()));
            assert!(std::fs::metadata(server.store().join("jobtide.db-wal")).unwrap().len() > 4096);
            server.database().pragma_query_value(None, "user_version", |row| row.get::<_, u32>(0)).unwrap().to_string()
        }
    };
    assert_eq!(format, "1");
    server.resume().await;
    server.crash_and_resume().await;
}

async fn everything_survives(mut server: Server) {
    server.program = variable("RELEASED_JOBTIDE").into();
    let Answers { paths, events, cursor } = fill(&mut server).await;
    let mut watching = Running::start(released_client(&server, &["watch", "running"]));
    watching.line().await;
    server.stop(Signal::TERM).await;
    upgrade_with_kills(&mut server).await;

    for (path, answer) in paths {
        assert_has(&server.get(&path).await.expect(200), answer);
    }
    let mut replay = server.sse("/events?after=start&until=now").await.rest().await;
    replay.retain(|event| event["seq"].is_number());
    assert!(replay[..events.len()] == events);
    let mut resumed = server.sse(&format!("/events?after={}", text(&cursor))).await;
    assert_eq!(resumed.next_of("published").await["jid"], "running");
    let fleet =
        async || Some(server.get("/api/v1/minions").await.expect(200)).filter(|fleet| fleet["incomplete"] != true);
    assert_has(&until("the fleet", fleet).await["counts"], json!({ "ok": 9, "failing": 1 }));

    server.push([returned("running", "a", 0)]).await;
    assert_eq!(watching.code().await, Some(0));
    assert_eq!(outcome(&mut released_client(&server, &["exec", "--jid", "new", "--", "false"])).await.0, 1);
    assert_eq!(server.job("new").await["status"], "failed");

    server.stop(Signal::TERM).await;
    server.program = variable("RELEASED_JOBTIDE").into();
    let (code, _, stderr) = outcome(&mut server.command()).await;
    assert_eq!(code, 2);
    assert_says(stderr, "and this jobtide reads up to 1; upgrade jobtide");
}

#[tokio::test]
#[ignore = "needs the first release: run scripts/test-setups"]
async fn a_sqlite_store_keeps_every_job_return_token_and_cursor() {
    everything_survives(Server::stopped(&[])).await;
}

#[tokio::test]
#[ignore = "needs the first release: run scripts/test-setups"]
async fn a_postgres_store_keeps_every_job_return_token_and_cursor() {
    everything_survives(Server::node(&Arc::new(Database::new()), &[])).await;
}

#[tokio::test]
#[ignore = "needs the first release: run scripts/test-setups"]
async fn an_old_node_that_is_still_running_stops_writing_and_says_why() {
    let database = Arc::new(Database::new());
    let [mut old, mut new] = [(); 2].map(|()| Server::node(&database, &[]));
    old.program = variable("RELEASED_JOBTIDE").into();
    old.resume().await;
    new.resume().await;
    old.post_reports(published("j", &[]).to_string()).await.assert_problem(503, "upgrade jobtide");
}

#[tokio::test]
#[ignore = "needs the first release: run scripts/test-setups"]
async fn the_first_release_launches_a_salt_job_through_this_server() {
    let own = lab(0, 1, &[]).await;
    let server = own.0.full_server(&[]).await;
    for (state, code) in [("slow", 0), ("no-such-state", 1)] {
        let mut run = released_client(&server, &["run", "web1", "state.apply", state]);
        let (exit, stdout, stderr) = outcome(run.envs(own.0.account())).await;
        assert_eq!(exit, code, "{stdout}{stderr}");
    }
}
