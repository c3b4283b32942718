//! The Salt master and three minions that `tests/lab/salt-lab` has started.

use std::collections::HashMap;
use std::process::Stdio;

use tokio::process::{Child, Command};

use crate::support::*;

pub struct Lab {
    pub dir: String,
    pub settings: HashMap<String, String>,
}

const SCRIPT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/lab/salt-lab");

/// A lab that one test has started for itself.
pub struct OwnLab(pub Lab, #[allow(dead_code, reason = "removed when dropped")] tempfile::TempDir);

impl Drop for OwnLab {
    fn drop(&mut self) {
        let _ = std::process::Command::new(SCRIPT).args(["down", &self.0.dir]).status();
    }
}

/// Holds the state `gated` at its second step until it is opened, and counts its runs.
pub struct Gate(tempfile::TempDir);

impl Gate {
    pub fn closed() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    /// The file that exists once it is open.
    pub fn path(&self) -> String {
        self.0.path().join("gate").to_str().unwrap().into()
    }

    pub fn pillar(&self) -> Value {
        json!({ "gate": self.path() })
    }

    pub fn open(&self) {
        std::fs::write(self.path(), "").unwrap();
    }

    pub fn runs(&self, minion: &str) -> usize {
        std::fs::read_to_string(self.0.path().join(format!("gate.{minion}"))).unwrap_or_default().lines().count()
    }

    /// A launch of that state.
    pub fn order(&self, tgt: &str) -> Value {
        json!({ "tgt": tgt, "fun": "state.sls", "arg": ["gated"], "kwarg": { "pillar": self.pillar() } })
    }
}

impl Lab {
    fn at(dir: String) -> Self {
        let env = std::fs::read_to_string(format!("{dir}/env")).unwrap();
        let settings =
            env.lines().filter_map(|line| line.split_once('=')).map(|(key, value)| (key.into(), value.into()));
        Self { settings: settings.collect(), dir }
    }

    pub fn port(&self, offset: u16) -> u16 {
        self.settings["SALT_PORT_BASE"].parse::<u16>().unwrap() + offset
    }

    /// A lab for one test, on eight ports from `port` on. `settings` are those of the script.
    pub async fn start(salt_bin: &str, port: u16, minions: u8, settings: &[(&str, &str)]) -> OwnLab {
        let dir = tempfile::Builder::new().prefix("jobtide-lab.").tempdir_in("/tmp").unwrap();
        let mut up = Command::new(SCRIPT);
        up.arg("up").arg(dir.path()).env("SALT_BIN", salt_bin).envs(settings.iter().copied());
        let (code, _, stderr) =
            outcome(up.env("MINIONS", minions.to_string()).env("PORT_BASE", port.to_string())).await;
        assert_eq!(code, 0, "{stderr}");
        OwnLab(Self::at(dir.path().to_str().unwrap().into()), dir)
    }

    /// One of the two further labs for which there are ports, for a syndic.
    pub async fn another(&self, number: u16, minions: u8, setting: (&str, &str)) -> OwnLab {
        let salt_bin = format!("{}/bin", std::env::var("SALT_3006").unwrap());
        Self::start(&salt_bin, self.port(8 * number), minions, &[setting]).await
    }

    /// A lab of Salt 3008 on the ports of a further one, in which web1 manages two resources.
    pub async fn with_resources(&self) -> OwnLab {
        let salt_bin = format!("{}/bin", std::env::var("SALT_3008").unwrap());
        let own = Self::start(&salt_bin, self.port(8), 1, &[("RESOURCES", "1")]).await;
        let answers = async || outcome(&mut own.0.command("salt", &["*", "test.ping"])).await.1.contains("dummy-02");
        until("the resources", async || answers().await.then_some(())).await;
        own
    }

    /// The lab, with all of its daemons answering and idle, whatever an earlier test left behind.
    pub async fn ready() -> Self {
        let lab =
            Self::at(std::env::var("SALT_LAB").expect("SALT_LAB is not set; run this test through scripts/test-real"));
        for daemon in ["master", "api", "web1", "web2", "db1"] {
            let is_running = std::fs::exists(format!("{}/pids/{daemon}", lab.dir)).unwrap();
            lab.control(if is_running { "thaw" } else { "start" }, daemon).await;
        }
        lab.all_answer("saltutil.kill_all_jobs", json!([])).await;
        until("salt-api", async || tokio::net::TcpStream::connect(("127.0.0.1", lab.port(2))).await.ok()).await;
        lab
    }

    pub async fn all_answer(&self, fun: &str, answer: Value) {
        let expected = json!({ "web1": answer, "web2": answer, "db1": answer });
        let do_so = async || {
            let (_, stdout, _) =
                outcome(&mut self.command("salt", &["-t", "2", "--out=json", "--static", "*", fun])).await;
            (serde_json::from_str::<Value>(&stdout).ok()? == expected).then_some(())
        };
        until(&format!("all minions to answer {fun}"), do_so).await;
    }

    pub fn account(&self) -> Vec<(&'static str, String)> {
        let names = [
            ("SALTAPI_USER", "SALT_API_USER"),
            ("SALTAPI_PASS", "SALT_API_PASSWORD"),
            ("SALTAPI_EAUTH", "SALT_API_EAUTH"),
        ];
        names.map(|(ours, its)| (ours, self.settings[its].clone())).into()
    }

    /// A server with the socket, salt-api and an account.
    pub async fn full_server(&self, args: &[&str]) -> Server {
        let (socket, api) = (&self.settings["SALT_SOCK_DIR"], &self.settings["SALT_API_URL"]);
        self.server_with(&[&["--salt-socket", socket, "--salt-api", api], args].concat()).await
    }

    pub async fn server_with(&self, args: &[&str]) -> Server {
        let mut server = Server::stopped(&[&["--no-auth"], args].concat());
        server.env = self.account();
        server.resume().await;
        server.source_is("up").await;
        server
    }

    /// A salt-api token, through the server. `lab` may do anything, and `pinger` only ping.
    pub async fn login(&self, server: &Server, user: &str) -> String {
        let login =
            json!({ "username": user, "password": self.settings["SALT_API_PASSWORD"], "eauth": "sharedsecret" });
        let answer = Answer::to(server.request(reqwest::Method::POST, "/salt/login").json(&login)).await;
        text(&answer.expect(200)["return"][0]["token"]).into()
    }

    /// A server that is listening to the master.
    pub async fn server(&self, args: &[&str]) -> Server {
        let server =
            Server::start(&[&["--no-auth", "--salt-socket", &self.settings["SALT_SOCK_DIR"]], args].concat()).await;
        server.source_is("up").await;
        server
    }

    /// `start`, `stop`, `kill`, `freeze` or `thaw` one daemon.
    pub async fn control(&self, action: &str, daemon: &str) {
        assert!(
            soon("the lab", Command::new(SCRIPT).args([action, &self.dir, daemon]).status()).await.unwrap().success()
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
        self.in_background("salt", args)
    }

    pub fn salt_run(&self, args: &[&str]) -> Child {
        self.in_background("salt-run", args)
    }

    fn in_background(&self, program: &str, args: &[&str]) -> Child {
        self.command(program, args).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap()
    }

    /// Publishes a job, and gives its jid.
    pub async fn publish(&self, args: &[&str]) -> String {
        let (_, stdout, stderr) = outcome(&mut self.command("salt", &[&["--async"], args].concat())).await;
        stdout.split_once("job ID: ").unwrap_or_else(|| panic!("{stdout}{stderr}")).1.trim().into()
    }
}
