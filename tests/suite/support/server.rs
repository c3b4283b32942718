//! A `jobtide serve` process with a store of its own.

use std::path::{Path, PathBuf};
use std::process::{ExitStatus, Output, Stdio};
use std::sync::Arc;
use std::sync::atomic::{AtomicU8, Ordering};

use reqwest::header::HeaderMap;
use reqwest::{Method, RequestBuilder};
use rustix::process::{Pid, Signal, kill_process};
use tempfile::TempDir;
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::process::{Child, Command};

use super::*;

/// The program, with nothing of the caller's environment that could steer it.
pub fn jobtide(args: &[&str]) -> Command {
    program_at(env!("CARGO_BIN_EXE_jobtide").as_ref(), args)
}

pub fn program_at(path: &Path, args: &[&str]) -> Command {
    let mut command = Command::new(path);
    command.args(args).env_clear().env("PATH", std::env::var_os("PATH").unwrap()).env("JOBTIDE_LOG", "error");
    command.stdin(Stdio::null()).kill_on_drop(true);
    command
}

pub struct Server {
    /// Another build than this one, to compare with.
    pub program: PathBuf,
    pub url: String,
    pub args: Vec<String>,
    pub env: Vec<(&'static str, String)>,
    /// Sent with each request.
    pub token: Option<String>,
    child: Option<Child>,
    pub http: reqwest::Client,
    pub dir: TempDir,
    /// Its store, in place of a directory.
    pub postgres: Option<Arc<Database>>,
}

pub struct Answer {
    pub status: u16,
    pub headers: HeaderMap,
    pub text: String,
}

impl Answer {
    pub async fn to(request: RequestBuilder) -> Self {
        let response = request.timeout(PATIENCE).send().await.unwrap();
        Self {
            status: response.status().as_u16(),
            headers: response.headers().clone(),
            text: response.text().await.unwrap(),
        }
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.text).unwrap_or_else(|_| panic!("{} {:.2000}", self.status, self.text))
    }

    #[track_caller]
    pub fn expect(&self, status: u16) -> Value {
        assert_eq!(self.status, status, "{:.2000}", self.text);
        self.json()
    }

    /// The cookie that it sets, as a browser would send it back.
    #[track_caller]
    pub fn cookie(&self) -> String {
        self.headers["set-cookie"].to_str().unwrap().split(';').next().unwrap().into()
    }

    #[track_caller]
    pub fn assert_problem(&self, status: u16, detail: &str) {
        assert_says(text(&self.expect(status)["detail"]), detail);
        assert_eq!(self.headers["content-type"], "application/problem+json");
    }
}

/// On Linux each server gets a loopback address of its own, so that no other test takes its port while it restarts.
fn own_address() -> String {
    static NEXT: AtomicU8 = AtomicU8::new(0);
    match cfg!(target_os = "linux") {
        true => format!("127.1.{}.{}:0", std::process::id() % 250, NEXT.fetch_add(1, Ordering::Relaxed) % 250 + 1),
        false => "127.0.0.1:0".into(),
    }
}

impl Server {
    pub async fn start(args: &[&str]) -> Self {
        let mut server = Self::stopped(args);
        server.resume().await;
        server
    }

    /// `ulimits` are a shell's commands.
    pub async fn start_under(ulimits: &str) -> Self {
        let mut server = Self::stopped(&[]);
        let serve = server.command();
        let mut shell = Command::new("sh");
        shell.args(["-c", &format!(r#"{ulimits} && exec "$0" "$@""#)]);
        shell.arg(serve.as_std().get_program()).args(serve.as_std().get_args());
        shell.env_clear().env("JOBTIDE_LOG", "error").kill_on_drop(true);
        server.resume_by(shell).await;
        server
    }

    pub fn stopped(args: &[&str]) -> Self {
        let http = reqwest::Client::builder().no_proxy().tls_certs_only([]).pool_max_idle_per_host(0);
        let http = http.redirect(reqwest::redirect::Policy::none()).build().unwrap();
        let args = args.iter().map(|&arg| arg.into()).collect();
        Self {
            program: env!("CARGO_BIN_EXE_jobtide").into(),
            url: format!("http://{}", own_address()),
            args,
            env: Vec::new(),
            token: None,
            child: None,
            http,
            dir: tempfile::tempdir().unwrap(),
            postgres: Database::if_chosen().map(Arc::new),
        }
    }

    /// A stopped server with this configuration file.
    pub fn configured(content: impl AsRef<[u8]>) -> Self {
        let mut server = Self::stopped(&[]);
        let path = server.dir.path().join("jobtide.toml");
        std::fs::write(&path, content).unwrap();
        server.env.push(("JOBTIDE_CONFIG", path.to_str().unwrap().into()));
        server
    }

    /// One of several on a database.
    pub fn node(database: &Arc<Database>, args: &[&str]) -> Self {
        Self { postgres: Some(database.clone()), ..Self::stopped(args) }
    }

    pub fn signal(&self, signal: Signal) {
        kill_process(self.pid(), signal).unwrap();
    }

    /// Changes the store as another program would.
    pub fn execute(&self, sql: &str) {
        match &self.postgres {
            Some(database) => drop(database.ask(sql)),
            None => self.database().execute_batch(sql).unwrap(),
        }
    }

    pub fn address(&self) -> &str {
        self.url.split_once("://").unwrap().1
    }

    pub fn store(&self) -> PathBuf {
        self.postgres.as_ref().map_or_else(|| self.dir.path().join("store"), |database| database.url.clone().into())
    }

    /// The store, opened as another program would.
    pub fn database(&self) -> rusqlite::Connection {
        let database = rusqlite::Connection::open(self.store().join("jobtide.db")).unwrap();
        database.busy_timeout(PATIENCE).unwrap();
        database
    }

    pub fn command(&self) -> Command {
        let mut command = program_at(&self.program, &["serve", "--listen", self.address(), "--store"]);
        command.arg(self.store()).args(&self.args).envs(self.env.clone());
        command
    }

    /// Starts it, on the port and the store that it had before.
    pub async fn resume(&mut self) {
        self.resume_by(self.command()).await;
    }

    pub async fn resume_by(&mut self, mut command: Command) {
        let mut child = command.stdout(Stdio::piped()).spawn().unwrap();
        let mut lines = BufReader::new(child.stdout.take().unwrap()).lines();
        let line = soon("the server", lines.next_line()).await.unwrap().expect("the server ended at its start");
        self.url = line.split([' ', ',']).find(|word| word.starts_with("http")).unwrap().into();
        self.child = Some(child);
    }

    pub fn pid(&self) -> Pid {
        Pid::from_raw(self.child.as_ref().unwrap().id().unwrap().try_into().unwrap()).unwrap()
    }

    pub async fn stop(&mut self, signal: Signal) -> ExitStatus {
        self.signal(signal);
        soon("the server to end", self.child.take().unwrap().wait()).await.unwrap()
    }

    pub async fn crash_and_resume(&mut self) {
        self.stop(Signal::KILL).await;
        self.resume().await;
    }

    pub fn request(&self, method: Method, path: &str) -> RequestBuilder {
        self.token.iter().fold(self.anonymous(method, path), RequestBuilder::bearer_auth)
    }

    pub fn anonymous(&self, method: Method, path: &str) -> RequestBuilder {
        self.http.request(method, format!("{}{path}", self.url))
    }

    /// A command that works on this server's store.
    pub async fn on_store(&self, args: &[&str]) -> (i32, String, String) {
        outcome(jobtide(args).arg("--store").arg(self.store())).await
    }

    pub async fn new_token(&self, name: &str, scopes: &str, more: &[&str]) -> String {
        let (code, stdout, stderr) =
            self.on_store(&[&["token", "create", name, "--scope", scopes], more].concat()).await;
        assert_eq!((code, stdout.lines().count()), (0, 1), "{stderr}");
        stdout.trim().into()
    }

    /// From now on, the helpers use a new token that is limited to these minions. Gives the one that they used before.
    pub async fn limit_to(&mut self, minions: &str, scopes: &str) -> Option<String> {
        let token = self.new_token(&format!("only {minions} {scopes}"), scopes, &["--minions", minions]).await;
        self.token.replace(token)
    }

    pub async fn metric(&self, name: &str) -> f64 {
        let all = self.get("/metrics").await.text;
        let value = all.lines().find_map(|line| line.strip_prefix("jobtide_")?.strip_prefix(name)?.strip_prefix(' '));
        value.unwrap_or_else(|| panic!("no {name} in {all}")).parse().unwrap()
    }

    /// Every byte of the store's files, and every return and all output once more, decompressed.
    pub fn stored_text(&self) -> String {
        let files = std::fs::read_dir(self.store()).unwrap().map(|file| std::fs::read(file.unwrap().path()).unwrap());
        let mut all: Vec<_> = files.collect();
        let database = self.database();
        let mut returns = database.prepare("SELECT packed FROM returns UNION ALL SELECT packed FROM output").unwrap();
        let returns = returns.query_map([], |row| row.get::<_, Vec<u8>>(0)).unwrap().map(Result::unwrap);
        all.extend(
            returns
                .filter(|packed| packed.starts_with(&[0x28, 0xb5]))
                .map(|packed| zstd::decode_all(&packed[..]).unwrap()),
        );
        String::from_utf8_lossy(&all.concat()).into()
    }

    pub async fn get(&self, path: &str) -> Answer {
        Answer::to(self.request(Method::GET, path)).await
    }

    pub async fn page(&self, path: &str) -> Answer {
        Answer::to(self.request(Method::GET, path).header("accept", "text/html,*/*")).await
    }

    pub async fn post_reports(&self, body: impl Into<reqwest::Body>) -> Answer {
        Answer::to(self.request(Method::POST, "/api/v1/reports").body(body)).await
    }

    pub async fn push(&self, reports: impl IntoIterator<Item = Value>) -> Value {
        self.post_reports(Value::from_iter(reports).to_string()).await.expect(200)
    }

    pub fn launching(&self, token: &str, order: &Value) -> RequestBuilder {
        self.request(Method::POST, "/api/v1/jobs").header("x-auth-token", token).json(order)
    }

    pub async fn job(&self, jid: &str) -> Value {
        self.get(&format!("/api/v1/jobs/{jid}")).await.expect(200)
    }

    pub async fn minion(&self, jid: &str, minion: &str) -> Value {
        self.get(&format!("/api/v1/jobs/{jid}/minions/{minion}")).await.expect(200)
    }

    /// Null if the minion is not listed.
    pub async fn condition(&self, minion: &str) -> Value {
        self.get(&format!("/api/v1/minions?minion={minion}")).await.expect(200)["minions"][0].clone()
    }

    pub async fn condition_is(&self, minion: &str, condition: &str) -> Value {
        let is_so = async || Some(self.condition(minion).await).filter(|one| one["condition"] == condition);
        until(&format!("{minion} to be {condition}"), is_so).await
    }

    /// The first target of notifications, once it has at least what `expected` has.
    pub async fn target_is(&self, expected: Value) -> Value {
        let has_it = |target: &Value| expected.as_object().unwrap().iter().all(|(key, value)| target[key] == *value);
        let target = async || Some(self.get("/api/v1/notifications").await.expect(200)["targets"][0].take());
        until(&format!("a target with {expected}"), async || target().await.filter(has_it)).await
    }

    pub async fn output(&self, jid: &str, minion: &str, query: &str) -> String {
        let answer = self.get(&format!("/api/v1/jobs/{jid}/minions/{minion}/output?{query}")).await;
        assert_eq!(answer.status, 200, "{}", answer.text);
        answer.text
    }

    /// A minion's output, once it has `part`.
    pub async fn output_when(&self, jid: &str, minion: &str, part: &str) -> String {
        let path = format!("/api/v1/jobs/{jid}/minions/{minion}/output");
        let has_it = |answer: &Answer| answer.status == 200 && answer.text.contains(part);
        until(&format!("{part:?} in {path}"), async || Some(self.get(&path).await).filter(has_it)).await.text
    }

    pub async fn output_ws(&self, jid: &str, query: &str) -> Ws {
        Ws::open(&format!("ws://{}/api/v1/jobs/{jid}/output?{query}", self.address()), []).await
    }

    pub async fn jobs(&self, query: &str) -> Vec<Value> {
        self.get(&format!("/api/v1/jobs?{query}")).await.expect(200)["jobs"].as_array().unwrap().clone()
    }

    /// The job, once it exists and `is_ready`.
    pub async fn job_when(&self, jid: &str, is_ready: impl Fn(&Value) -> bool) -> Value {
        let path = format!("/api/v1/jobs/{jid}");
        until(&path, async || {
            Some(self.get(&path).await)
                .filter(|answer| answer.status == 200)
                .map(|answer| answer.json())
                .filter(&is_ready)
        })
        .await
    }

    pub async fn finished(&self, jid: &str) -> Value {
        self.job_when(jid, |job| job["status"] != "running").await
    }

    /// All the events of a job that has finished.
    pub async fn history(&self, jid: &str) -> Vec<Value> {
        let mut events = self.sse(&format!("/api/v1/jobs/{jid}/events")).await.rest().await;
        events.retain(|event| event["jid"].is_string());
        events
    }

    /// Of several, the last by name.
    pub async fn source_is(&self, state: &str) {
        let is_so = async || {
            (self.get("/api/v1/sources").await.json()["sources"].as_array()?.last()?["state"] == state).then_some(())
        };
        until(&format!("the source to be {state}"), is_so).await;
    }

    pub async fn sse(&self, path: &str) -> Sse {
        Sse::open(self.request(Method::GET, path)).await
    }

    pub async fn ws(&self, query: &str) -> Ws {
        Ws::open(
            &format!("ws://{}/ws?{query}", self.address()),
            self.token.iter().map(|token| ("authorization", format!("Bearer {token}"))),
        )
        .await
    }

    /// A client command, pointed at this server.
    pub fn client(&self, args: &[&str]) -> Command {
        let mut command = jobtide(args);
        command
            .env("JOBTIDE_URL", &self.url)
            .envs(self.token.iter().map(|token| ("JOBTIDE_TOKEN", token)))
            .envs(self.env.clone());
        command
    }

    /// Its exit code, and what it wrote to stdout and stderr.
    pub async fn run(&self, args: &[&str]) -> (i32, String, String) {
        outcome(&mut self.client(args)).await
    }
}

pub async fn outcome(command: &mut Command) -> (i32, String, String) {
    let Output { status, stdout, stderr } = soon("a command", command.output()).await.unwrap();
    (status.code().unwrap(), String::from_utf8_lossy(&stdout).into(), String::from_utf8_lossy(&stderr).into())
}
