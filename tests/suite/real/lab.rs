//! The Salt master and three minions that `tests/lab/salt-lab` has started.

use std::collections::HashMap;
use std::process::Stdio;

use tokio::process::{Child, Command};

use crate::support::*;

pub struct Lab {
    pub dir: String,
    pub settings: HashMap<String, String>,
}

impl Lab {
    /// The lab, with all of its daemons answering, whatever an earlier test left stopped.
    pub async fn ready() -> Self {
        let dir = std::env::var("SALT_LAB").expect("SALT_LAB is not set; run this test through scripts/test-real");
        let env = std::fs::read_to_string(format!("{dir}/env")).unwrap();
        let settings =
            env.lines().filter_map(|line| line.split_once('=')).map(|(key, value)| (key.into(), value.into()));
        let lab = Self { dir, settings: settings.collect() };
        for daemon in ["master", "api", "web1", "web2", "db1"] {
            if !std::fs::exists(format!("{}/pids/{daemon}", lab.dir)).unwrap() {
                lab.control("start", daemon).await;
            }
        }
        let is_idle = async || {
            let (code, stdout, _) =
                outcome(&mut lab.command("salt", &["-t", "2", "--out=json", "--static", "*", "saltutil.running"]))
                    .await;
            (code == 0 && serde_json::from_str::<Value>(&stdout).ok()? == json!({ "web1": [], "web2": [], "db1": [] }))
                .then_some(())
        };
        until("all minions to be idle", is_idle).await;
        lab
    }

    /// A server that is listening to the master.
    pub async fn server(&self, args: &[&str]) -> Server {
        let server =
            Server::start(&[&["--no-auth", "--salt-socket", &self.settings["SALT_SOCK_DIR"]], args].concat()).await;
        server.source_is("up").await;
        server
    }

    /// `start`, `stop` or `kill` one daemon.
    pub async fn control(&self, action: &str, daemon: &str) {
        let script = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/lab/salt-lab");
        assert!(
            soon("the lab", Command::new(script).args([action, &self.dir, daemon]).status()).await.unwrap().success()
        );
    }

    pub fn command(&self, program: &str, args: &[&str]) -> Command {
        let mut command = Command::new(format!("{}/{program}", self.settings["SALT_BIN"]));
        command
            .args(["-c", &self.settings["SALT_CONFIG_DIR"]])
            .args(args)
            .env("PYTHONPATH", &self.settings["PYTHONPATH"]);
        command.stdin(Stdio::null()).kill_on_drop(true);
        command
    }

    /// Runs `salt` as an operator would, without waiting for it.
    pub fn salt(&self, args: &[&str]) -> Child {
        self.command("salt", args).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap()
    }

    /// Publishes a job, and gives its jid.
    pub async fn publish(&self, args: &[&str]) -> String {
        let (_, stdout, stderr) = outcome(&mut self.command("salt", &[&["--async"], args].concat())).await;
        stdout.split_once("job ID: ").unwrap_or_else(|| panic!("{stdout}{stderr}")).1.trim().into()
    }
}
