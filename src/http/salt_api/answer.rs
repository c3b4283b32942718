//! A stored job, in the shape of salt-api's `GET /jobs/{jid}`.

use std::collections::BTreeMap;

use serde::Serialize;
use serde_json::value::{RawValue, to_raw_value};
use serde_json::{Value, json};

use crate::http::{self, Context};
use crate::job::{Call, Counts, Jid, JobStatus, Minion, MinionId, MinionStatus, SourceKind};
use crate::query::VisibleJob;
use crate::source::salt::api::ApiAnswer;
use crate::source::salt::{format_start_time, says_no_return};
use crate::store::{MinionFilter, Result, StoreError};

/// Past this much, a minion's return is replaced by a line that says where to get it.
const MAX_RETURN_BYTES: usize = 128 << 20;

#[derive(Serialize)]
pub struct JobAnswer {
    #[serde(rename = "return")]
    returns: [BTreeMap<MinionId, Box<RawValue>>; 1],
    info: [Info; 1],
    jid: String,
    pub status: JobStatus,
    counts: Counts,
    #[serde(skip_serializing_if = "crate::job::is_false")]
    partial: bool,
}

#[derive(Serialize)]
#[serde(rename_all = "PascalCase")]
struct Info {
    #[serde(rename = "jid")]
    jid: String,
    function: String,
    arguments: Box<RawValue>,
    target: Value,
    #[serde(rename = "Target-type")]
    target_type: Option<String>,
    user: Option<String>,
    minions: Vec<MinionId>,
    start_time: String,
    /// As in Salt's cache, only those that have returned.
    result: BTreeMap<MinionId, Box<RawValue>>,
}

/// The value is called `ret` under `full_return`, and `return` in the job cache.
#[serde_with::skip_serializing_none]
#[derive(Serialize)]
struct MinionEntry<'a> {
    ret: Option<&'a RawValue>,
    #[serde(rename = "return")]
    cached: Option<&'a RawValue>,
    retcode: i64,
    success: bool,
    out: Option<&'static str>,
    jid: &'a str,
}

fn raw(value: &impl Serialize) -> Result<Box<RawValue>> {
    to_raw_value(value).map_err(StoreError::failed)
}

/// How salt-api says that a minion did not return: 3006 and 3007 with `false`, and 3008 with text.
fn is_no_return(entry: &Value) -> bool {
    *entry == false || says_no_return(entry) || entry["out"] == "no_return"
}

impl JobAnswer {
    /// The answer to a `client=local` call. Returns that salt-api already gave are kept, as ours may be redacted.
    pub fn completing(self, partial: Option<&ApiAnswer>) -> Result<Value> {
        let given = partial.map(ApiAnswer::json).unwrap_or_default();
        let [returns] = self.returns;
        let mut all = BTreeMap::new();
        for (minion, ours) in returns {
            let entry = match given["return"][0].get(minion.as_str()).filter(|entry| !is_no_return(entry)) {
                Some(given) => given.clone(),
                None => serde_json::from_str(ours.get()).map_err(StoreError::failed)?,
            };
            all.insert(minion, entry);
        }
        Ok(json!({ "return": [all] }))
    }

    /// `salt_jid` is the jid as the caller knows it. With `full_return`, each value comes with its exit code.
    pub async fn find(context: &Context, jid: Jid, salt_jid: String, full_return: bool) -> http::Result<Option<Self>> {
        let read = context.read(move |view| {
            let job = view.job(&jid)?.filter(|job| job.stored.job.source.kind == SourceKind::Salt);
            Ok(job.map(|job| Self::read(&job, &salt_jid, full_return)).transpose()?)
        });
        read.await
    }

    fn read(visible: &VisibleJob, salt_jid: &str, full_return: bool) -> Result<Self> {
        let job = &visible.stored.job;
        let call = visible.call()?;
        let mut returns = BTreeMap::new();
        let mut result = BTreeMap::new();
        let mut bytes = 0;
        for (id, minion) in visible.minions(&MinionFilter::default())? {
            let output = if bytes <= MAX_RETURN_BYTES { visible.standing_return(&id)? } else { None };
            let (value, out) = match output {
                Some(output) => (output.value, (!output.steps.is_empty()).then_some("highstate")),
                None => (raw(&in_place_of_return(&job.jid, salt_jid, &id, &minion))?, Some("no_return")),
            };
            bytes += value.get().len();
            let success = minion.status == MinionStatus::Succeeded;
            let retcode = minion.retcode.filter(|&code| code != 0 && !success).unwrap_or(i64::from(!success));
            let entry = MinionEntry { ret: None, cached: None, retcode, success, out, jid: salt_jid };
            if minion.has_returned() {
                result.insert(id.clone(), raw(&MinionEntry { cached: Some(&value), ..entry })?);
            }
            returns.insert(id, if full_return { raw(&MinionEntry { ret: Some(&value), ..entry })? } else { value });
        }
        let info = Info {
            jid: salt_jid.into(),
            function: call.fun.to_string(),
            target: target(&call),
            arguments: call.arg,
            target_type: call.tgt_type,
            user: call.user,
            minions: returns.keys().cloned().collect(),
            start_time: format_start_time(job.published_at),
            result,
        };
        let (status, counts, partial) = (job.status(), job.counts, job.is_partial());
        Ok(Self { returns: [returns], info: [info], jid: salt_jid.into(), status, counts, partial })
    }
}

pub fn target(call: &Call) -> Value {
    if call.tgt_type.as_deref() == Some("list") { call.tgt.split(',').collect() } else { json!(call.tgt) }
}

/// Text, as Salt gives for a missing result, so that a client which checks the states sees a failure.
fn in_place_of_return(jid: &Jid, salt_jid: &str, id: &MinionId, minion: &Minion) -> String {
    if minion.status.is_awaited() {
        format!("No result yet: still running as job {salt_jid}. Do not run it again; ask for jobs/{salt_jid}")
    } else if minion.has_returned() {
        format!("Left out of this answer; see {}", jid.minion_href(id))
    } else {
        format!("Minion did not return. [{}: {}] Job {salt_jid}", minion.status, minion.reason.as_deref().unwrap_or(""))
    }
}
