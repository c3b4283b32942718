//! A stored job in the shape in which salt-api's `GET /jobs/{jid}` gives one.

use std::collections::BTreeMap;

use serde::Serialize;
use serde_json::value::{RawValue, to_raw_value};
use serde_json::{Value, json};

use super::api::Answer;
use super::bus::json;
use super::cache::format_start_time;
use crate::job::{Counts, JobStatus, MinionId, MinionStatus, Output, ReturnRole};
use crate::store::{MinionQuery, Result, Snapshot, StoreError, StoredJob};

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

/// One minion's entry. Under `full_return` its value is called `ret`, and in the cache `return`.
#[derive(Serialize)]
struct Entry<'a> {
    #[serde(skip_serializing_if = "Option::is_none")]
    ret: Option<&'a RawValue>,
    #[serde(rename = "return", skip_serializing_if = "Option::is_none")]
    cached: Option<&'a RawValue>,
    retcode: i64,
    success: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    out: Option<&'static str>,
    jid: &'a str,
}

fn raw(value: &impl Serialize) -> Result<Box<RawValue>> {
    to_raw_value(value).map_err(StoreError::failed)
}

/// How salt-api says that a minion did not return: 3006 and 3007 with `false`, and 3008 with text.
fn is_no_return(entry: &Value) -> bool {
    let is_said = entry.as_str().is_some_and(|text| text.starts_with("Minion did not return"));
    *entry == false || is_said || entry["out"] == "no_return"
}

impl JobAnswer {
    /// The answer to a `client=local` call. What salt-api has given of it is kept, as our copy may be redacted.
    pub fn completing(self, partial: Option<&Answer>) -> Result<Value> {
        let given = partial.and_then(|answer| json::decode(&answer.body).ok()).unwrap_or_default();
        let [returns] = self.returns;
        let mut all = BTreeMap::new();
        for (minion, ours) in returns {
            let entry = match given["return"][0].get(minion.as_str()).filter(|entry| !is_no_return(entry)) {
                Some(salts) => salts.clone(),
                None => serde_json::from_str(ours.get()).map_err(StoreError::failed)?,
            };
            all.insert(minion, entry);
        }
        Ok(json!({ "return": [all] }))
    }

    /// `salts` is the jid as the caller knows it. With `full_return`, each value comes with its exit code.
    pub fn read(store: &dyn Snapshot, stored: &StoredJob, salts: &str, full_return: bool) -> Result<Self> {
        let (job, call) = (&stored.job, store.call(stored.key)?);
        let (mut returns, mut result, mut bytes) = (BTreeMap::new(), BTreeMap::new(), 0);
        for (id, minion) in store.minions(stored.key, &MinionQuery::default())? {
            let standing = store.returns(stored.key, &id)?.into_iter().rfind(|(role, _)| *role != ReturnRole::Other);
            let output = standing.filter(|_| bytes <= MAX_RETURN_BYTES).map(|(_, packed)| Output::unpack(&packed));
            let output = output.transpose().map_err(StoreError::failed)?;
            // Text where a result belongs is how Salt itself says that there is none, and it fails a state check.
            let (value, out) = match output {
                Some(output) => (output.value, (!output.steps.is_empty()).then_some("highstate")),
                None => {
                    let text = match minion.status {
                        MinionStatus::Pending | MinionStatus::Running => {
                            format!(
                                "No result yet: still running as job {salts}. Do not run it again; ask for jobs/{salts}"
                            )
                        }
                        _ if minion.has_returned() => {
                            format!("Left out of this answer; see {}", job.jid.minion_href(&id))
                        }
                        status => format!(
                            "Minion did not return. [{status}: {}] Job {salts}",
                            minion.reason.as_deref().unwrap_or("")
                        ),
                    };
                    (raw(&text)?, Some("no_return"))
                }
            };
            bytes += value.get().len();
            let success = minion.status == MinionStatus::Succeeded;
            let retcode = minion.retcode.filter(|&code| code != 0 && !success).unwrap_or(i64::from(!success));
            let entry = Entry { ret: None, cached: None, retcode, success, out, jid: salts };
            if minion.has_returned() {
                result.insert(id.clone(), raw(&Entry { cached: Some(&value), ..entry })?);
            }
            returns.insert(id, if full_return { raw(&Entry { ret: Some(&value), ..entry })? } else { value });
        }
        let is_list = call.tgt_type.as_deref() == Some("list");
        let info = Info {
            jid: salts.into(),
            function: call.fun,
            arguments: call.arg,
            target: if is_list { call.tgt.split(',').collect() } else { json!(call.tgt) },
            target_type: call.tgt_type,
            user: call.user,
            minions: returns.keys().cloned().collect(),
            start_time: format_start_time(job.published_at),
            result,
        };
        Ok(Self { returns: [returns], info: [info], jid: salts.into(), status: job.status(), counts: job.counts })
    }
}
