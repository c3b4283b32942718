//! Stands in for a Salt master: an event socket that repeats and reorders, and a job cache in files.

use std::fs::{self, File};
use std::io::Write;
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::{Path, PathBuf};
use std::time::{Duration, UNIX_EPOCH};

use serde_json::{Value, json};

use super::model::Model;
use super::plan::{FaultKind, Outcome, Plan, PlannedJob, Run, millis, one_in};
use crate::access::sha256;
use crate::job::Time;
use crate::source::salt::MasterConfig;

pub struct Master {
    socket: PathBuf,
    cachedir: PathBuf,
    listener: Option<UnixListener>,
    connections: Vec<UnixStream>,
    /// What it has yet to do, each with its time.
    actions: Vec<(Duration, Action)>,
}

#[derive(Clone)]
enum Action {
    Fire { tag: String, data: Value },
    Cache { jid: String, file: String, data: Value },
}

impl Master {
    pub fn new(dir: &Path, plan: &Plan) -> Self {
        let (socket, cachedir) = (dir.join("events.ipc"), dir.join("cache"));
        fs::create_dir_all(cachedir.join("jobs")).unwrap();
        let mut master = Self { socket, cachedir, listener: None, connections: Vec::new(), actions: Vec::new() };
        for job in plan.jobs.iter().filter(|job| job.is_salt) {
            master.publish(job);
            for run in job.runs.iter().filter(|run| run.outcome != Outcome::Vanishes) {
                master.take_return(job, run);
            }
        }
        master
    }

    pub fn config(&self) -> MasterConfig {
        let (socket, cachedir) = (Some(self.socket.clone()), Some(self.cachedir.clone()));
        MasterConfig { socket, cachedir, ..MasterConfig::default() }
    }

    fn publish(&mut self, job: &PlannedJob) {
        let PlannedJob { jid, begins_at, .. } = job;
        let data = json!({
            "jid": jid, "fun": "state.apply", "arg": job.arguments(), "user": "root",
            "tgt": job.minions(), "tgt_type": "list", "minions": job.minions(), "missing": [],
        });
        for (file, data) in [(".minions.p", json!(job.minions())), (".load.p", data.clone())] {
            self.actions.push((*begins_at, Action::Cache { jid: jid.clone(), file: file.into(), data }));
        }
        self.fire_unreliably(*begins_at, format!("salt/job/{jid}/new"), data);
    }

    fn take_return(&mut self, job: &PlannedJob, Run { minion, outcome, ends_at, .. }: &Run) {
        let has_succeeded = *outcome == Outcome::Succeeds;
        let state = json!({ "result": has_succeeded, "comment": "", "changes": {}, "__id__": "app", "__run_num__": 0 });
        let data = json!({
            "jid": job.jid, "id": minion, "fun": "state.apply", "fun_args": job.arguments(), "success": true,
            "return": { "cmd_|-app_|-app_|-run": state },
            // Salt does not always give a failure an exit code.
            "retcode": if has_succeeded || fastrand::bool() { 0 } else { 2 },
        });
        let cache = Action::Cache { jid: job.jid.clone(), file: format!("{minion}/return.p"), data: data.clone() };
        // Salt fires a return before it writes it.
        self.actions.push((*ends_at + millis(0..300), cache));
        self.fire_unreliably(*ends_at, format!("salt/job/{}/ret/{minion}", job.jid), data);
    }

    fn fire_unreliably(&mut self, at: Duration, tag: String, data: Value) {
        let fire = Action::Fire { tag, data };
        if one_in(8) {
            self.actions.push((at + millis(0..1000), fire.clone()));
        }
        self.actions.push((if one_in(8) { at + millis(0..500) } else { at }, fire));
    }

    pub fn is_done(&self) -> bool {
        self.actions.is_empty()
    }

    pub fn step(&mut self, model: &mut Model) {
        if model.has_fault(FaultKind::BusCut) {
            self.listener = None;
            self.connections.clear();
        } else {
            let listener = self.listener.get_or_insert_with(|| listen(&self.socket));
            self.connections.extend(listener.incoming().map_while(Result::ok));
        }
        for (_, action) in Vec::from_iter(self.actions.extract_if(.., |(at, _)| *at <= model.now)) {
            match action {
                Action::Cache { jid, file, data } => self.cache(&jid, &file, &data, model.wall()),
                Action::Fire { tag, data } => {
                    let frame = frame(&tag, &data);
                    self.connections.retain_mut(|connection| connection.write_all(&frame).is_ok());
                    model.fired(&tag, self.connections.len());
                }
            }
        }
    }

    fn cache(&self, jid: &str, file: &str, data: &Value, now: Time) {
        let hash = sha256(&[jid]);
        let job = self.cachedir.join("jobs").join(&hash[..2]).join(&hash[2..]);
        for (path, bytes) in [(job.join(file), encode(&msgpack(data))), (job.join("jid"), jid.into())] {
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            let mut file = File::create(path).unwrap();
            file.write_all(&bytes).unwrap();
            file.set_modified(UNIX_EPOCH + now.since(Time::default())).unwrap();
        }
    }
}

fn listen(socket: &Path) -> UnixListener {
    // There is none before the first start.
    let _ = fs::remove_file(socket);
    let listener = UnixListener::bind(socket).unwrap();
    listener.set_nonblocking(true).unwrap();
    listener
}

fn frame(tag: &str, data: &Value) -> Vec<u8> {
    let body = [tag.as_bytes(), b"\n\n", &encode(&msgpack(data))].concat();
    encode(&rmpv::Value::Map(vec![("head".into(), rmpv::Value::Map(Vec::new())), ("body".into(), body.into())]))
}

fn encode(value: &rmpv::Value) -> Vec<u8> {
    let mut bytes = Vec::new();
    rmpv::encode::write_value(&mut bytes, value).unwrap();
    bytes
}

fn msgpack(value: &Value) -> rmpv::Value {
    match value {
        Value::Null => rmpv::Value::Nil,
        Value::Bool(flag) => (*flag).into(),
        Value::Number(number) => number.as_i64().unwrap().into(),
        Value::String(text) => text.as_str().into(),
        Value::Array(items) => rmpv::Value::Array(items.iter().map(msgpack).collect()),
        Value::Object(map) => {
            rmpv::Value::Map(map.iter().map(|(key, one)| (key.as_str().into(), msgpack(one))).collect())
        }
    }
}
