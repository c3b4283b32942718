//! A stand-in for salt-api, for the faults that a real one will not produce on demand.

use std::sync::{Arc, Mutex};

use axum::body::Bytes;
use axum::extract::State;
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Response};
use axum::routing::post;
use axum::{Json, Router};

use super::*;

/// What to do with one lowstate.
pub enum Script {
    Return(Value),
    Status(u16),
    Hang,
}

type Scripter = Box<dyn FnMut(&Value) -> Script + Send>;

struct Shared {
    calls: Vec<Value>,
    script: Scripter,
    issued: Vec<String>,
    presented: Vec<String>,
    takes_any_token: bool,
}

impl Shared {
    fn issue(&mut self, user: &str) -> String {
        let token = format!("{user}-{:016x}", fastrand::u64(..));
        self.issued.push(token.clone());
        token
    }

    fn admits(&mut self, headers: &HeaderMap) -> bool {
        let token = headers.get("x-auth-token").map(|token| String::from_utf8_lossy(token.as_bytes()).into_owned());
        self.presented.extend(token.clone());
        self.takes_any_token || token.is_some_and(|token| self.issued.contains(&token))
    }
}

pub struct SaltApi {
    pub url: String,
    shared: Arc<Mutex<Shared>>,
}

impl SaltApi {
    /// It takes any token.
    pub async fn start(script: impl FnMut(&Value) -> Script + Send + 'static) -> Self {
        let shared = Arc::new(Mutex::new(Shared {
            calls: Vec::new(),
            script: Box::new(script),
            issued: Vec::new(),
            presented: Vec::new(),
            takes_any_token: true,
        }));
        let router = Router::new()
            .route("/", post(call))
            .route("/login", post(login))
            .route("/jobs", axum::routing::get(jobs))
            .with_state(shared.clone());
        let url = serve(router).await;
        Self { url, shared }
    }

    /// It publishes every call to the minion `a`, and answers 401 to a token that it has not given out.
    pub async fn checking_tokens() -> Self {
        let publish =
            |call: &Value| Script::Return(json!({ "jid": call["jid"].as_str().unwrap_or("1"), "minions": ["a"] }));
        let api = Self::start(publish).await;
        api.shared.lock().unwrap().takes_any_token = false;
        api
    }

    /// As from a login that did not go through jobtide.
    pub fn new_token(&self, user: &str) -> String {
        self.shared.lock().unwrap().issue(user)
    }

    pub fn was_sent(&self, token: &str) -> bool {
        self.shared.lock().unwrap().presented.iter().any(|presented| presented == token)
    }

    /// A bus, and a server that has it, this salt-api and an account.
    pub async fn with_server(&self, args: &[&str]) -> (Bus, Server) {
        self.connect(Server::stopped(&[&["--no-auth"], args].concat())).await
    }

    /// The same, but it requires sign-in, and the helpers use a token that may read and push.
    pub async fn with_sign_in(&self, args: &[&str]) -> (Bus, Server) {
        let mut server = Server::stopped(args);
        server.token = Some(server.new_token("admin", "read,push", &[]).await);
        self.connect(server).await
    }

    pub async fn connect(&self, mut server: Server) -> (Bus, Server) {
        server.args.extend(["--salt-api", &self.url].map(Into::into));
        server.env = vec![("SALTAPI_USER", "lab".into()), ("SALTAPI_PASS", "secret".into())];
        Bus::connect(server).await
    }

    pub fn rescript(&self, script: impl FnMut(&Value) -> Script + Send + 'static) {
        self.shared.lock().unwrap().script = Box::new(script);
    }

    pub fn calls(&self, fun: &str) -> Vec<Value> {
        self.shared.lock().unwrap().calls.iter().filter(|call| call["fun"] == fun).cloned().collect()
    }

    /// Call number `index` of this function, once it has been made.
    pub async fn call(&self, fun: &str, index: usize) -> Value {
        until(fun, async || self.calls(fun).get(index).cloned()).await
    }
}

/// Any password is right. A body that names nobody is the server's own account.
async fn login(State(shared): State<Arc<Mutex<Shared>>>, body: Bytes) -> Json<Value> {
    let asked: Value = serde_json::from_slice(&body).unwrap_or_default();
    let user = asked["username"].as_str().unwrap_or("lab");
    let token = shared.lock().unwrap().issue(user);
    Json(json!({ "return": [{ "token": token, "user": user, "eauth": "auto", "expire": 4e9 }] }))
}

async fn jobs(shared: State<Arc<Mutex<Shared>>>, headers: HeaderMap) -> Response {
    call(shared, headers, Json(vec![json!({ "client": "runner", "fun": "jobs.list_jobs" })])).await
}

async fn call(
    State(shared): State<Arc<Mutex<Shared>>>,
    headers: HeaderMap,
    Json(lowstates): Json<Vec<Value>>,
) -> Response {
    if !shared.lock().unwrap().admits(&headers) {
        return StatusCode::UNAUTHORIZED.into_response();
    }
    let Some(lowstate) = lowstates.first() else { return Json(json!({ "return": [] })).into_response() };
    let script = {
        let mut shared = shared.lock().unwrap();
        shared.calls.push(lowstate.clone());
        (shared.script)(lowstate)
    };
    match script {
        Script::Return(result) => Json(json!({ "return": [result] })).into_response(),
        Script::Status(status) => StatusCode::from_u16(status).unwrap().into_response(),
        Script::Hang => std::future::pending().await,
    }
}
