//! What the job cache fills in after an outage, and when a gap may be called recovered.

use std::path::{Path, PathBuf};

use jiff::{SignedDuration, Timestamp};
use rustix::process::Signal;
use sha2::{Digest, Sha256};

use crate::support::*;

/// A master's `cachedir`, with no job in it yet.
fn cachedir() -> tempfile::TempDir {
    let dir = tempfile::tempdir().unwrap();
    std::fs::create_dir(dir.path().join("jobs")).unwrap();
    dir
}

/// Writes a job on which the minion `a` has returned. Gives that return's file.
fn cache(cachedir: &Path, jid: &str) -> PathBuf {
    let hash: String = Sha256::digest(jid).iter().map(|byte| format!("{byte:02x}")).collect();
    let dir = cachedir.join("jobs").join(&hash[..2]).join(&hash[2..]);
    std::fs::create_dir_all(dir.join("a")).unwrap();
    for (name, bytes) in [
        (".load.p", packed(&json!({ "fun": "test.ping", "arg": [], "tgt": "a", "user": "root" }))),
        (".minions.p", packed(&json!(["a"]))),
        ("a/return.p", packed(&json!({ "return": true, "retcode": 0 }))),
        ("jid", jid.into()),
    ] {
        std::fs::write(dir.join(name), bytes).unwrap();
    }
    dir.join("a/return.p")
}

fn api_entry(jid: &str) -> Value {
    let now = Timestamp::now().strftime("%Y, %b %d %H:%M:%S.%6f").to_string();
    json!({ "JID": jid, "Function": "test.ping", "StartTime": now, "Minions": ["a"], "Result": { "a": { "return": true } } })
}

/// Leaves the job `J` waiting for `a`, and the server stopped.
async fn crash_during_job(bus: &mut Bus, server: &mut Server) {
    bus.new_job("J", &["a"], json!({})).await;
    server.job_when("J", |_| true).await;
    server.stop(Signal::KILL).await;
}

async fn sources_page_says(server: &Server, words: &str) {
    until(words, async || server.page("/sources").await.text.contains(words).then_some(())).await;
}

#[tokio::test]
async fn a_cache_directory_that_the_master_does_not_use_gives_way_to_salt_api() {
    let api = SaltApi::start(|call| match call["kwarg"]["jid"].as_str() {
        Some(jid) => Script::Return(api_entry(jid)),
        None => Script::Return(json!([api_entry("J"), api_entry("missed")])),
    });
    let api = api.await;
    let cachedir = cachedir();
    let (mut bus, mut server) = api.with_server(&["--salt-cache", cachedir.path().to_str().unwrap()]).await;
    crash_during_job(&mut bus, &mut server).await;
    server.resume().await;
    sources_page_says(&server, "fetched afterwards").await;
    assert_has(&server.job("missed").await, json!({ "status": "succeeded", "recovered": true }));
}

#[tokio::test]
async fn a_cache_that_lacks_the_jobs_of_that_time_recovers_no_gap() {
    let cachedir = cachedir();
    let (mut bus, mut server) =
        Bus::with_server(&["--job-timeout", "4", "--salt-cache", cachedir.path().to_str().unwrap()]).await;
    crash_during_job(&mut bus, &mut server).await;
    server.resume().await;
    // A deadline fires only after the cache has been asked.
    assert_has(&server.finished("J").await, json!({ "status": "timed-out", "gaps": [{ "recovered": false }] }));
}

#[tokio::test]
async fn a_gap_is_recovered_only_once_the_look_up_that_failed_has_worked() {
    let answer = |call: &Value| match call["kwarg"]["jid"].as_str() {
        Some(jid) => Script::Return(api_entry(jid)),
        None => Script::Return(json!([api_entry("J")])),
    };
    let trimmed = || Script::Return(with(api_entry("J"), json!({ "Result": "VALUE_TRIMMED" })));
    for fault in [|| Script::Status(500), trimmed] {
        let api = SaltApi::start(move |call| if call["fun"] == "jobs.list_job" { fault() } else { answer(call) }).await;
        let (mut bus, mut server) = api.with_server(&["--salt-cache", "/nonexistent"]).await;
        crash_during_job(&mut bus, &mut server).await;
        server.resume().await;
        api.call("jobs.list_jobs_filter", 1).await;
        assert_has(&server.job("J").await, json!({ "status": "running", "gaps": [{ "recovered": false }] }));
        api.rescript(answer);
        assert_eq!(server.job_when("J", |job| job["gaps"][0]["recovered"] == true).await["status"], "succeeded");
    }
}

#[tokio::test]
async fn a_list_of_jobs_that_the_master_trims_is_asked_for_in_a_shorter_form() {
    let api = SaltApi::start(|call| match call["kwarg"]["jid"].as_str() {
        Some(jid) => Script::Return(api_entry(jid)),
        None if call["kwarg"]["count"].as_u64() > Some(30) => Script::Return("VALUE_TRIMMED".into()),
        None => Script::Return(json!([api_entry("J"), api_entry("missed")])),
    })
    .await;
    let (mut bus, mut server) = api.with_server(&["--salt-cache", "/nonexistent"]).await;
    crash_during_job(&mut bus, &mut server).await;
    server.resume().await;
    assert_has(&server.finished("missed").await, json!({ "status": "succeeded", "recovered": true }));
}

#[tokio::test]
async fn a_wave_that_fell_into_a_gap_is_not_said_never_to_have_run() {
    for (completed, status) in [(2, "timed-out"), (1, "skipped")] {
        let (mut bus, server) = Bus::with_server(&["--job-timeout", "3"]).await;
        let batch = json!({ "fun": "test.echo", "tgt": ["a", "b"], "driver": "master", "total_minions": 2 });
        bus.new_job("J", &["a"], json!({})).await;
        bus.fire("salt/batch/J/new", with(batch.clone(), json!({ "state": { "all_minions": ["a", "b"] } }))).await;
        bus.ret("J", "a", json!({})).await;
        bus.fire("salt/batch/J/complete", with(batch, json!({ "completed": completed }))).await;
        assert_has(&server.finished("J").await["minions"], json!([{ "status": "succeeded" }, { "status": status }]));
    }
}

#[tokio::test]
async fn a_damaged_return_in_the_cache_leaves_the_gap_open_on_its_own_job_only() {
    let cachedir = cachedir();
    let (mut bus, mut server) = Bus::with_server(&["--salt-cache", cachedir.path().to_str().unwrap()]).await;
    bus.new_job("damaged", &["a"], json!({})).await;
    crash_during_job(&mut bus, &mut server).await;
    cache(cachedir.path(), "J");
    std::fs::write(cache(cachedir.path(), "damaged"), b"\x85").unwrap();
    server.resume().await;
    server.job_when("J", |job| job["gaps"][0]["recovered"] == true).await;
    assert_has(&server.job("damaged").await["gaps"], json!([{ "recovered": false }]));
    sources_page_says(&server, "may be missing").await;
}

#[tokio::test]
async fn a_deadline_that_is_almost_due_waits_for_a_slow_look_up() {
    let api = SaltApi::start(|_| Script::Hang).await;
    let (mut bus, mut server) = api.with_server(&["--job-timeout", "3", "--salt-cache", "/nonexistent"]).await;
    crash_during_job(&mut bus, &mut server).await;
    server.resume().await;
    api.call("jobs.list_job", 0).await;
    pass(time(&server.minion("J", "a").await["deadline"]) + SignedDuration::from_secs(3)).await;
    assert_eq!(server.job("J").await["status"], "running");
}

#[tokio::test]
async fn a_recovered_job_is_dated_by_its_publication_and_not_by_its_last_return() {
    let cachedir = cachedir();
    let (mut bus, mut server) = Bus::with_server(&["--salt-cache", cachedir.path().to_str().unwrap()]).await;
    crash_during_job(&mut bus, &mut server).await;
    let published_at = Timestamp::from_second(Timestamp::now().as_second() - 12).unwrap();
    let dated = published_at.strftime("%Y%m%d%H%M%S%6f").to_string();
    cache(cachedir.path(), &dated);
    let load = cache(cachedir.path(), "chosen").parent().unwrap().with_file_name(".load.p");
    std::fs::File::open(load)
        .unwrap()
        .set_modified(std::time::UNIX_EPOCH + published_at.as_duration().unsigned_abs())
        .unwrap();
    server.resume().await;
    for jid in [&*dated, "chosen"] {
        assert_eq!(time(&server.finished(jid).await["published_at"]), published_at, "{jid}");
    }
}
