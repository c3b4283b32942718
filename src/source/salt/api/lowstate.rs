//! Lowstates, which is salt-api's name for calls: those that we make, and those that scripts send through us.

use std::time::Duration;

use serde_json::{Map, Value, json};

use crate::input::fields::from_pairs;
use crate::job::MinionId;
use crate::source::salt::bus::event::{kwarg, list, plain};

const TAKE_STATE_EVENTS: &[&str] = &["state.apply", "state.highstate", "state.sls", "state.sls_id"];

/// Calls `fun` with a jid as its argument, on exactly these minions.
pub fn about_job(fun: &str, jid: &str, minions: &[MinionId]) -> Value {
    json!({ "client": "local_async", "tgt": minions, "tgt_type": "list", "fun": fun, "arg": [jid] })
}

/// Gives a call our jid, and asks Salt to say when each minion starts and how its states progress.
pub fn ask_for_evidence(lowstate: &mut Map<String, Value>, jid: &str) {
    lowstate.insert("jid".into(), jid.into());
    lowstate.entry("start_event").or_insert(true.into());
    ask_for_state_events(lowstate);
}

pub fn ask_for_state_events(lowstate: &mut Map<String, Value>) {
    if lacks_state_events(lowstate) {
        let kwargs = lowstate.entry("kwarg").or_insert(Value::Null);
        if kwargs.is_object() || kwargs.is_null() {
            kwargs["state_events"] = true.into();
        }
    }
}

fn lacks_state_events(lowstate: &Map<String, Value>) -> bool {
    lowstate.get("fun").and_then(Value::as_str).is_some_and(|fun| TAKE_STATE_EVENTS.contains(&fun))
        && lowstate.get("kwarg").is_none_or(|kwargs| !kwargs.to_string().contains("state_events"))
        && lowstate.get("arg").is_none_or(|args| kwarg(list(args), "state_events").is_none())
}

/// A form or a query without some of its fields. The rest is not encoded anew.
pub fn without_fields(form: &[u8], is_unwanted: impl Fn(&str) -> bool) -> Vec<u8> {
    let is_kept = |field: &&[u8]| !form_urlencoded::parse(field).any(|(name, _)| is_unwanted(&name));
    form.split(|&byte| byte == b'&').filter(is_kept).collect::<Vec<_>>().join(&b'&')
}

/// The body of a request to salt-api.
pub enum Lowstates {
    Json(Vec<Map<String, Value>>),
    /// The form's bytes, and its fields. A repeated key is a list.
    Form(Vec<u8>, Map<String, Value>),
}

impl Lowstates {
    /// None for a body that we do not understand. salt-api will read or refuse it.
    pub fn parse(content_type: &str, bytes: &[u8]) -> Option<Self> {
        match content_type.split(';').next()?.trim() {
            "application/x-www-form-urlencoded" => {
                let lowstate = from_pairs(form_urlencoded::parse(bytes).filter(|(_, value)| !value.is_empty()));
                Some(Self::Form(bytes.into(), lowstate))
            }
            "application/json" | "text/plain" if !crate::input::json::has_too_many_values(bytes) => {
                let one = || serde_json::from_slice(bytes).map(|lowstate| vec![lowstate]);
                serde_json::from_slice(bytes).or_else(|_| one()).ok().map(Self::Json)
            }
            _ => None,
        }
    }

    pub fn lowstates(&self) -> &[Map<String, Value>] {
        match self {
            Self::Json(lowstates) => lowstates,
            Self::Form(_, lowstate) => std::slice::from_ref(lowstate),
        }
    }

    /// Whether salt-api answers it without waiting for any job.
    pub fn is_async(&self) -> bool {
        self.lowstates().iter().all(|one| one.get("client").is_some_and(|client| plain(client).ends_with("_async")))
    }

    pub fn username(&self) -> Option<&str> {
        self.lowstates().iter().find_map(|lowstate| lowstate.get("username")?.as_str())
    }

    /// The call, if this is a single one that publishes a job. `/minions` overrides the `client`.
    pub fn local_call(&self, is_to_minions: bool) -> Option<LocalCall> {
        let [lowstate] = self.lowstates() else { return None };
        let text = |key| lowstate.get(key).map(plain).filter(|text| !text.is_empty());
        let is_async = is_to_minions || text("client")? == "local_async";
        (is_async || text("client")? == "local").then(|| LocalCall {
            is_async,
            jid: text("jid"),
            timeout: text("timeout").and_then(|seconds| Duration::try_from_secs_f64(seconds.trim().parse().ok()?).ok()),
            // As in Python, any text in a form is true.
            full_return: !matches!(lowstate.get("full_return"), None | Some(Value::Null | Value::Bool(false))),
        })
    }

    /// The same request, with [`ask_for_evidence`] applied.
    pub fn asking_for_evidence(self, jid: &str) -> Vec<u8> {
        match self {
            Self::Json(mut lowstates) => {
                for lowstate in &mut lowstates {
                    ask_for_evidence(lowstate, jid);
                }
                json!(lowstates).to_string().into()
            }
            // The other fields keep their bytes, so that salt-api reads them by its own rules.
            Self::Form(bytes, lowstate) => {
                let mut fields = vec![("jid", jid), ("start_event", "true")];
                fields.retain(|(key, _)| !lowstate.contains_key(*key));
                // An empty one counts as absent, and must not stay beside ours.
                let kept = without_fields(&bytes, |name| fields.iter().any(|(key, _)| *key == name));
                let mut added = form_urlencoded::Serializer::new(String::new());
                added.extend_pairs(fields);
                added.extend_pairs(lacks_state_events(&lowstate).then_some(("arg", "state_events=True")));
                [kept, added.finish().into()].join(&b'&')
            }
        }
    }
}

pub struct LocalCall {
    pub is_async: bool,
    pub jid: Option<String>,
    pub timeout: Option<Duration>,
    pub full_return: bool,
}
