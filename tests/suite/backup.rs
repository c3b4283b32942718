//! Backing up a store, and restoring it.

use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use crate::support::*;

fn mode(file: &Path) -> u32 {
    file.metadata().unwrap().permissions().mode() & 0o777
}

fn backup_file(server: &Server) -> PathBuf {
    server.dir.path().join("back up.db")
}

async fn try_backup(server: &Server) -> (i32, String, String) {
    server.on_store(&["backup", backup_file(server).to_str().unwrap()]).await
}

async fn back_up(server: &Server) {
    let (code, _, stderr) = try_backup(server).await;
    assert_eq!(code, 0, "{stderr}");
}

/// Another server, on a copy of this one's backup.
async fn restore(server: &Server) -> Server {
    let mut restored = Server::stopped(&[]);
    std::fs::create_dir(restored.store()).unwrap();
    std::fs::write(restored.store().join("jobtide.db"), std::fs::read(backup_file(server)).unwrap()).unwrap();
    restored.token = server.token.clone();
    restored.resume().await;
    restored
}

#[tokio::test]
async fn a_backup_taken_under_load_restores_whole() {
    let mut server = Server::start(&[]).await;
    server.token = Some(server.new_token("admin", "read,push", &[]).await);
    server.push([published("j", &["a", "b"]), printed("j", "a", 0, "one\n"), returned("j", "a", 1)]).await;
    tokio::join!(back_up(&server), push_bulk(&server, 0, 20));
    let restored = restore(&server).await;
    assert_has(&restored.job("j").await, json!({ "status": "running", "counts": { "failed": 1, "pending": 1 } }));
    assert_eq!(restored.output("j", "a", "").await, "one\n");
    assert!(restored.jobs("q=r0-").await.iter().all(|job| job["counts"]["succeeded"] == 20));
}

#[tokio::test]
async fn a_restored_store_resets_only_the_cursors_from_after_its_backup() {
    let server = Server::start(&[]).await;
    let before = server.push([published("j", &["a", "b"]), returned("j", "a", 1)]).await;
    back_up(&server).await;
    let after = server.push([returned("j", "b", 0)]).await;
    let restored = restore(&server).await;
    restored.push([returned("j", "b", 0)]).await;
    for (receipt, second) in [(before, "minion-returned"), (after, "reset")] {
        let mut events = restored.sse(&format!("/events?jid=j&after={}", text(&receipt["cursor"]))).await;
        assert_eq!(events.through("minion-returned").await[1]["type"], second);
    }
}

#[tokio::test]
async fn only_the_owner_may_read_a_backup_or_the_store_restored_from_it() {
    let server = Server::start(&[]).await;
    back_up(&server).await;
    assert_eq!(mode(&backup_file(&server)), 0o600);
    assert_eq!(mode(&restore(&server).await.store().join("jobtide.db")), 0o600);
}

#[tokio::test]
async fn a_backup_overwrites_no_file() {
    let server = Server::start(&[]).await;
    back_up(&server).await;
    assert_says(try_backup(&server).await.2, "already exists");
}

#[tokio::test]
async fn a_backup_of_no_store_says_so() {
    assert_says(try_backup(&Server::stopped(&[])).await.2, "there is no store");
}
