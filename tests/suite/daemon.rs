//! Starting, stopping, and what a service manager sees of it.

use std::fs::{File, TryLockError};
use std::os::unix::process::ExitStatusExt;
use std::process::Stdio;
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process};
use tokio::net::{TcpStream, UnixDatagram};

use crate::support::*;

fn with_pid_file() -> (Server, std::path::PathBuf) {
    let mut server = Server::stopped(&[]);
    let pid_file = server.dir.path().join("jobtide.pid");
    server.env.push(("JOBTIDE_PID_FILE", pid_file.to_str().unwrap().into()));
    (server, pid_file)
}

fn service_manager(server: &mut Server) -> UnixDatagram {
    let path = server.dir.path().join("notify");
    server.env.push(("NOTIFY_SOCKET", path.to_str().unwrap().into()));
    UnixDatagram::bind(&path).unwrap()
}

#[tokio::test]
async fn after_sigterm_at_any_millisecond_of_the_start_a_new_start_works_at_once() {
    let (mut server, pid_file) = with_pid_file();
    server.resume().await;
    server.stop(Signal::TERM).await;
    for millis in 0..=100 {
        if millis % 2 == 1 {
            // So that the signal also lands while the store is being created.
            std::fs::remove_dir_all(server.store()).unwrap();
        }
        let mut first = server.command().stdout(Stdio::null()).spawn().unwrap();
        // The delay is the input here, and nothing is waited for.
        std::thread::sleep(Duration::from_millis(millis));
        kill_process(Pid::from_raw(first.id().unwrap().try_into().unwrap()).unwrap(), Signal::TERM).unwrap();
        server.resume().await;

        let status = soon("the first server to end", first.wait()).await.unwrap();
        assert!(status.success() || status.signal() == Some(Signal::TERM.as_raw()), "{status} at {millis} ms");
        assert_eq!(std::fs::read_to_string(&pid_file).unwrap(), format!("{}\n", server.pid().as_raw_nonzero()));
        server.push([published(&format!("j{millis}"), &[])]).await;
        assert_eq!(server.jobs("").await.len(), if millis % 2 == 1 || millis == 0 { 1 } else { 2 });
        assert!(server.stop(Signal::TERM).await.success() && !pid_file.exists());
    }
}

#[tokio::test]
async fn sigterm_tells_streams_and_long_polls_and_does_not_wait_for_a_stuck_client() {
    let (mut server, pid_file) = with_pid_file();
    server.resume().await;
    let receipt = server.push([published("j", &["a"])]).await;
    let mut sse = server.sse("/events").await;
    let mut ws = server.ws("").await;
    let poll = tokio::spawn(Answer::to(server.request(reqwest::Method::GET, "/api/v1/jobs/j?wait=600")));
    let mut stuck = TcpStream::connect(server.address()).await.unwrap();
    tokio::io::AsyncWriteExt::write_all(&mut stuck, b"POST /api/v1/reports HTTP/1.1\r\ncontent-length: 9\r\n\r\n{")
        .await
        .unwrap();
    until("all of them", async || (server.metric("connections").await >= 5.0).then_some(())).await;
    server.job("j").await;

    let (status, sse, ws) = tokio::join!(server.stop(Signal::TERM), sse.rest(), ws.rest());
    assert_eq!((status.code(), pid_file.exists()), (Some(0), false));
    for events in [sse, ws] {
        assert_has(&json!(events), json!([{ "type": "ready" }, { "type": "stream-error", "id": receipt["cursor"] }]));
    }
    assert_eq!(poll.await.unwrap().expect(200)["status"], "running");
    server.resume().await;
    assert_eq!(server.job("j").await["cursor"], receipt["cursor"]);
}

#[tokio::test]
async fn a_server_that_is_stopped_while_it_waits_for_its_store_never_listens_or_says_ready() {
    let holder = Server::start(&[]).await;
    let (mut server, pid_file) = with_pid_file();
    let manager = service_manager(&mut server);
    let mut waiting = jobtide(&["serve", "--listen", server.address(), "--store", holder.store().to_str().unwrap()]);
    let waiting = waiting.envs(server.env.clone()).stdout(Stdio::piped()).spawn().unwrap();
    let pid = until("its pid", async || std::fs::read_to_string(&pid_file).ok()?.trim().parse().ok()).await;
    kill_process(Pid::from_raw(pid).unwrap(), Signal::TERM).unwrap();
    let output = soon("its end", waiting.wait_with_output()).await.unwrap();
    assert!(output.status.success());
    assert!(output.stdout.is_empty());
    assert!(!pid_file.exists());
    assert!(manager.try_recv(&mut [0; 1024]).is_err());
}

#[tokio::test]
async fn a_server_that_has_started_tells_its_service_manager() {
    let mut server = Server::stopped(&[]);
    let manager = service_manager(&mut server);
    server.resume().await;
    let mut message = [0; 1024];
    let length = soon("readiness", manager.recv(&mut message)).await.unwrap();
    assert_says(String::from_utf8_lossy(&message[..length]), "READY=1");
}

#[tokio::test]
async fn sighup_does_not_end_the_server() {
    let mut server = Server::start(&[]).await;
    server.signal(Signal::HUP);
    server.push([published("j", &["a"])]).await;
    assert_eq!(server.stop(Signal::TERM).await.code(), Some(0));
}

#[tokio::test]
async fn a_pid_file_that_is_something_else_is_left_alone() {
    let (server, pid_file) = with_pid_file();
    std::fs::write(&pid_file, "listen = 1\n").unwrap();
    assert_says(outcome(&mut server.command()).await.2, "something other than a pid");
    assert_eq!(std::fs::read_to_string(&pid_file).unwrap(), "listen = 1\n");
}

#[tokio::test]
async fn a_stale_pid_file_is_taken() {
    let (mut server, pid_file) = with_pid_file();
    std::fs::write(&pid_file, "99999999\n").unwrap();
    server.resume().await;
    assert_eq!(std::fs::read_to_string(&pid_file).unwrap(), format!("{}\n", server.pid().as_raw_nonzero()));
}

#[tokio::test]
async fn a_running_servers_pid_file_is_locked_against_a_second_start() {
    let (mut server, pid_file) = with_pid_file();
    server.resume().await;
    assert!(matches!(File::open(&pid_file).unwrap().try_lock(), Err(TryLockError::WouldBlock)));
    assert_says(outcome(&mut server.command()).await.2, "still running");
    assert_eq!(std::fs::read_to_string(&pid_file).unwrap(), format!("{}\n", server.pid().as_raw_nonzero()));
}
