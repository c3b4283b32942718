//! `packaging/jobtide.init`, by hand and under Puppet.

use std::path::PathBuf;

use rustix::process::{Pid, Signal, kill_process};
use tokio::process::Command;

use crate::support::*;

/// It stops the daemon when dropped.
struct Service {
    server: Server,
    pid_file: PathBuf,
    env: Vec<(&'static str, PathBuf)>,
}

impl Service {
    fn new(port: u16) -> Self {
        let mut server = Server::stopped(&[]);
        server.url = format!("http://127.0.0.1:{port}");
        let file = |name| server.dir.path().join(name);
        std::fs::write(file("jobtide.toml"), format!("listen = {port}\nstore = {:?}", server.store())).unwrap();
        let env = vec![
            ("DAEMON", env!("CARGO_BIN_EXE_jobtide").into()),
            ("DAEMON_USER", "root".into()),
            ("DAEMON_LOG", file("log")),
            ("JOBTIDE_CONFIG", file("jobtide.toml")),
            ("JOBTIDE_PID_FILE", file("run/jobtide.pid")),
            ("FACTER_ctl", source_file("packaging/jobtide.init")),
        ];
        Self { pid_file: file("run/jobtide.pid"), server, env }
    }

    fn command(&self, action: &str) -> Command {
        let mut command = Command::new(source_file("packaging/jobtide.init"));
        command.arg(action).envs(self.env.clone());
        command
    }

    async fn codes(&self, actions: &str) -> Vec<i32> {
        let mut codes = Vec::new();
        for action in actions.split(' ') {
            codes.push(outcome(&mut self.command(action)).await.0);
        }
        codes
    }

    fn pid(&self) -> Pid {
        Pid::from_raw(std::fs::read_to_string(&self.pid_file).unwrap().trim().parse().unwrap()).unwrap()
    }
}

impl Drop for Service {
    fn drop(&mut self) {
        let _ = self.command("stop").as_std_mut().status();
    }
}

#[tokio::test]
#[ignore = "needs namespaces of its own: run scripts/test-real"]
async fn it_has_the_lsb_exit_codes_and_returns_only_when_it_is_done() {
    super::assert_isolated();
    let service = Service::new(7601);
    assert_eq!(service.codes("status stop try-restart status reload dance start").await, [3, 0, 0, 3, 3, 2, 0]);
    service.server.get("/readyz").await.expect(200);
    let first = service.pid();
    assert_eq!((service.codes("start status").await, service.pid()), (vec![0, 0], first));
    assert_eq!(service.codes("restart status").await, [0, 0]);
    assert_ne!(service.pid(), first);

    kill_process(service.pid(), Signal::KILL).unwrap();
    until("its death", async || (service.codes("status").await == [1]).then_some(())).await;
    assert_eq!(service.codes("start stop status").await, [0, 0, 3]);
    let taken = std::net::TcpListener::bind(service.server.address()).unwrap();
    let (code, _, stderr) = outcome(&mut service.command("start")).await;
    assert_eq!((code, stderr.contains("already in use")), (1, true), "{stderr}");
    drop(taken);
    assert_eq!(outcome(service.command("start").env("DAEMON", "/nonexistent")).await.0, 5);
    assert_eq!(outcome(service.command("start").env("JOBTIDE_CONFIG", "/nonexistent")).await.0, 6);
}

#[tokio::test]
#[ignore = "needs Puppet: run scripts/test-real"]
async fn puppet_starts_it_and_refreshes_it_at_once() {
    let service = Service::new(7602);
    let mut puppet = super::puppet(service.server.dir.path(), "service.pp");
    let (code, stdout, stderr) =
        outcome(puppet.envs(service.env.clone()).env("FACTER_mode", "race").env("FACTER_rev", "1")).await;
    assert_eq!(code, 2, "{stdout}{stderr}");
    assert_says(stdout, "Triggered 'refresh'");
    service.server.get("/readyz").await.expect(200);
    let log = std::fs::read_to_string(service.server.dir.path().join("log")).unwrap();
    assert_eq!((log.matches("is listening").count(), service.codes("status").await), (2, vec![0]));
}
