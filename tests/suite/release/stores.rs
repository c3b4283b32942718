//! The stores in `tests/stores`, each with what its own release answered from it.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use reqwest::Method;
use rustix::process::Signal;
use tokio::process::Command;

use super::sample;
use crate::support::*;

/// The store's file in each directory, beside a `.json` of the answers.
const SQLITE: &str = "sqlite.db";
const POSTGRES: &str = "postgres.sql";

fn released() -> Vec<PathBuf> {
    let dirs = source_file("tests/stores").read_dir().unwrap().map(|entry| entry.unwrap().path());
    let dirs: Vec<_> = dirs.filter(|path| path.is_dir()).collect();
    assert!(!dirs.is_empty());
    dirs
}

#[tokio::test]
async fn every_released_sqlite_store_reads_whole() {
    for dir in released() {
        reads_whole(&dir.join(SQLITE)).await;
    }
}

#[tokio::test]
#[ignore = "needs PostgreSQL: run scripts/test-real"]
async fn every_released_postgres_dump_reads_whole() {
    for dir in released() {
        reads_whole(&dir.join(POSTGRES)).await;
    }
}

/// With `RECORD_TO=tests/stores/format-N`, this also makes the stores of a new format.
#[tokio::test]
#[ignore = "needs PostgreSQL: run scripts/test-real"]
async fn backups_of_today_read_whole() {
    let scratch = tempfile::tempdir().unwrap();
    let dir = std::env::var("RECORD_TO").map_or(scratch.path().into(), |dir| source_file(&dir));
    std::fs::create_dir_all(&dir).unwrap();
    for file in [dir.join(SQLITE), dir.join(POSTGRES)] {
        assert!(!file.exists(), "a released store is never made again");
        let mut sample = sample::make(server_for(&file)).await;
        let (server, secrets) = (&mut sample.server, &sample.secrets);
        let told = json!({ "secrets": secrets, "answers": sample::answers(server).await, "events": sample::events(server).await });
        std::fs::write(file.with_extension("json"), format!("{told}\n")).unwrap();
        server.stop(Signal::TERM).await;
        let path = file.to_str().unwrap();
        let (code, _, stderr) = match &server.postgres {
            None => server.on_store(&["backup", path]).await,
            Some(database) => {
                outcome(Command::new("pg_dump").args(["--schema=jobtide", "--no-owner", "--file", path, &database.url]))
                    .await
            }
        };
        assert_eq!(code, 0, "{stderr}");
        reads_whole(&file).await;
    }
}

fn server_for(file: &Path) -> Server {
    let postgres = file.ends_with(POSTGRES).then(|| Arc::new(Database::new()));
    let mut server = Server::stopped(&["--retention", "forever"]);
    server.postgres = postgres;
    server
}

async fn restore(file: &Path) -> Server {
    let server = server_for(file);
    if let Some(database) = &server.postgres {
        let mut psql = Command::new("psql");
        let (code, _, stderr) =
            outcome(psql.args(["-Xq", "-v", "ON_ERROR_STOP=1", &database.url, "--file"]).arg(file)).await;
        assert_eq!(code, 0, "{stderr}");
    } else {
        std::fs::create_dir(server.store()).unwrap();
        std::fs::copy(file, server.store().join("jobtide.db")).unwrap();
    }
    server
}

/// What moves on whenever a server starts.
fn forget_the_moment(answer: &mut Value) {
    for key in ["cursor", "seq", "deadline", "gaps"] {
        answer.as_object_mut().unwrap().shift_remove(key);
    }
    let rows = answer.get_mut("minions").and_then(Value::as_array_mut);
    rows.into_iter().flatten().for_each(forget_the_moment);
}

async fn reads_whole(file: &Path) {
    let mut told: Value = serde_json::from_slice(&std::fs::read(file.with_extension("json")).unwrap()).unwrap();
    let (secrets, mut server) = (told["secrets"].take(), restore(file).await);
    server.token = Some(text(&secrets["token"]).into());
    // This Heat does not answer yet, so the deadlines of its job wait.
    let heat = Heat::start(Cloud { fault: Some((503, String::new())), ..sample::cloud() }).await;
    server.args.extend(["--heat-url", &heat.url, "--heat-poll", "0.05"].map(Into::into));
    let api = sample::salt_api().await;
    let started_at = jiff::Timestamp::now();
    let (_bus, server) = api.connect(server).await;

    let (events, stored) = (sample::events(&server).await, told["events"].as_array().unwrap());
    assert_eq!(events[..stored.len()], *stored);
    let launched = format!("/api/v1/jobs/{}?returns=true", text(&secrets["launched"]));
    let gap = &told["answers"][&launched]["gaps"][0];
    assert_has(
        &server.get(&launched).await.json()["gaps"][0],
        json!({ "since": text(&gap["since"]), "reason": gap["reason"] }),
    );
    for (path, answer) in told["answers"].as_object_mut().unwrap() {
        forget_the_moment(answer);
        assert_has(&server.get(path).await.expect(200), answer.take());
    }

    let node = server.condition_is("node1.example.test", "failing").await;
    let steps = server.get("/api/v1/steps").await.expect(200);
    assert_has(
        &steps,
        json!({ "steps": [{ "id": "Exec[migrate]", "first_jid": node["last_run"]["jid"] }], "incomplete": null }),
    );

    // However long ago they were stored, running jobs have the time that they then had left: nearly all of it.
    for (jid, minion) in [("deploy%2F1", "c"), ("e0", "db")] {
        let timeout = server.job(jid).await["timeout"].as_f64().unwrap();
        let left = time(&server.minion(jid, minion).await["deadline"]).duration_since(started_at).as_secs_f64();
        assert!((left - timeout).abs() < 2.0 * PATIENCE.as_secs_f64(), "{jid} has {left} s of {timeout}");
    }

    let last = text(&told["events"].as_array().unwrap().last().unwrap()["id"]);
    assert!(
        server
            .sse(&format!("/events?after={last}"))
            .await
            .through("source-up")
            .await
            .iter()
            .all(|event| event["type"] != "reset")
    );
    let list = || server.anonymous(Method::GET, "/api/v1/jobs");
    Answer::to(list().bearer_auth(text(&secrets["revoked"]))).await.assert_problem(401, "was revoked");
    // It has ended twelve hours after it was made. One that could not be read would be 503.
    assert!([200, 401].contains(&Answer::to(list().header("cookie", text(&secrets["cookie"]))).await.status));
    assert_eq!(Answer::to(sample::launching(&server)).await.json()["jid"], secrets["launched"]);
    assert!(api.calls("cmd.run").is_empty());

    // What was running goes on, and what was heard is not taken again.
    assert_has(&server.push(sample::pushed()).await, json!({ "accepted": 0 }));
    server.push([returned("deploy/1", "c", 0)]).await;
    assert_has(&server.job("deploy%2F1").await, json!({ "status": "failed", "counts": { "succeeded": 3 } }));
    // Stores before format 5 have no output.
    if told["answers"].get("/api/v1/jobs/printing/groups").is_some() {
        server.push([printed("printing", "a", 1, "chard\n")]).await;
        assert_eq!(server.output("printing", "a", "").await, format!("{}as [redacted]\n", "line\n".repeat(200)));
    }
    heat.change(|cloud| {
        cloud.event("web", "db", "UPDATE_COMPLETE", 1);
        cloud.event("web", "web", "UPDATE_COMPLETE", 0);
        cloud.fault = None;
    });
    server.job_when("e0", |job| job["status"] == "succeeded").await;
    assert_eq!(
        server.get("/api/v1/minions?source=heat").await.expect(200)["minions"],
        json!([]),
        "they are no machines"
    );
    assert_eq!(operations(&server, "web").await, ["update succeeded: app=create+delete db=update"]);
}
