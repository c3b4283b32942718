//! A stand-in for salt-api, for the faults that a real one will not produce on demand.

use std::sync::{Arc, Mutex};

use axum::extract::State;
use axum::http::StatusCode;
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
}

pub struct SaltApi {
    pub url: String,
    shared: Arc<Mutex<Shared>>,
}

impl SaltApi {
    pub async fn start(script: impl FnMut(&Value) -> Script + Send + 'static) -> Self {
        let shared = Arc::new(Mutex::new(Shared { calls: Vec::new(), script: Box::new(script) }));
        let login =
            async || Json(json!({ "return": [{ "token": "abc", "user": "lab", "eauth": "auto", "expire": 4e9 }] }));
        let router = Router::new().route("/", post(call)).route("/login", post(login)).with_state(shared.clone());
        let url = serve(router).await;
        Self { url, shared }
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

async fn call(State(shared): State<Arc<Mutex<Shared>>>, Json(lowstates): Json<Vec<Value>>) -> Response {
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
