//! A stand-in for the master's event socket, for recordings and for what a real master will not do on demand.

use std::path::PathBuf;

use rmpv::Value as Packed;
use tempfile::TempDir;
use tokio::io::AsyncWriteExt;
use tokio::net::{UnixListener, UnixStream};

use super::*;

pub struct Bus {
    dir: TempDir,
    listener: Option<UnixListener>,
    reader: Option<UnixStream>,
}

impl Bus {
    /// With no socket yet.
    pub fn down() -> Self {
        Self { dir: tempfile::tempdir().unwrap(), listener: None, reader: None }
    }

    /// A bus, and a server that is listening to it.
    pub async fn with_server(args: &[&str]) -> (Self, Server) {
        Self::connect(Server::stopped(&[&["--no-auth"], args].concat())).await
    }

    /// Starts `server`, listening to a new bus.
    pub async fn connect(mut server: Server) -> (Self, Server) {
        let mut bus = Self::down();
        bus.listen();
        server.args.extend(["--salt-socket", bus.path().to_str().unwrap()].map(Into::into));
        server.resume().await;
        bus.accept().await;
        server.source_is("up").await;
        (bus, server)
    }

    pub fn path(&self) -> PathBuf {
        self.dir.path().join("master_event_pub.ipc")
    }

    pub async fn server(&self, args: &[&str]) -> Server {
        Server::start(&[&["--no-auth", "--salt-socket", self.path().to_str().unwrap()], args].concat()).await
    }

    pub fn listen(&mut self) {
        let _ = std::fs::remove_file(self.path());
        self.listener = Some(UnixListener::bind(self.path()).unwrap());
    }

    pub async fn accept(&mut self) {
        self.reader = Some(soon("jobtide to connect", self.listener.as_ref().unwrap().accept()).await.unwrap().0);
    }

    /// Like a master that stops: the socket's file stays, and refuses connections.
    pub fn stop(&mut self) {
        self.listener = None;
        self.reader = None;
    }

    pub async fn write(&mut self, bytes: &[u8]) {
        soon("jobtide to read", self.reader.as_mut().unwrap().write_all(bytes)).await.unwrap();
    }

    pub async fn fire(&mut self, tag: &str, data: Value) {
        self.write(&frame(tag, &packed(&data))).await;
    }

    pub async fn new_job(&mut self, jid: &str, minions: &[&str], more: Value) {
        let data = json!({ "jid": jid, "fun": "test.ping", "arg": [], "tgt": "*", "tgt_type": "glob", "user": "root", "minions": minions });
        self.fire(&format!("salt/job/{jid}/new"), with(data, more)).await;
    }

    pub async fn ret(&mut self, jid: &str, minion: &str, more: Value) {
        let data = json!({ "jid": jid, "id": minion, "fun": "test.ping", "fun_args": [], "return": true, "retcode": 0, "success": true });
        self.fire(&format!("salt/job/{jid}/ret/{minion}"), with(data, more)).await;
    }

    /// Returns once the server has stored everything that was fired so far.
    pub async fn settle(&mut self, server: &Server) {
        let jid = format!("settle-{}", fastrand::u64(..));
        self.new_job(&jid, &[], json!({ "fun": "settle" })).await;
        server.finished(&jid).await;
    }
}

pub fn frame(tag: &str, data: &[u8]) -> Vec<u8> {
    let body = Packed::Binary([tag.as_bytes(), b"\n\n", data].concat());
    encode(&Packed::Map(vec![("head".into(), Packed::Map(Vec::new())), ("body".into(), body)]))
}

pub fn packed(value: &Value) -> Vec<u8> {
    fn convert(value: &Value) -> Packed {
        match value {
            Value::Null => Packed::Nil,
            Value::Bool(flag) => (*flag).into(),
            Value::Number(number) => number.as_i64().map_or_else(|| number.as_f64().unwrap().into(), Packed::from),
            Value::String(text) => text.as_str().into(),
            Value::Array(items) => Packed::Array(items.iter().map(convert).collect()),
            Value::Object(map) => {
                Packed::Map(map.iter().map(|(key, item)| (key.as_str().into(), convert(item))).collect())
            }
        }
    }
    encode(&convert(value))
}

fn encode(value: &Packed) -> Vec<u8> {
    let mut bytes = Vec::new();
    rmpv::encode::write_value(&mut bytes, value).unwrap();
    bytes
}
