//! Whether a stored job can be sent again as exactly the same call, and as which.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::{Value, json};

use crate::job::{Actions, MinionStatus, Origin};
use crate::source::salt::runs_on_master;
use crate::source::{Order, Target};
use crate::store::WholeJob;

/// Text that Salt reads as just that text, wherever it is given: not as `name=value`, a number or a flag.
static PLAIN_WORD: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"^[A-Za-z_/][\w ./,-]*$").expect("a valid regex"));
const YAML_WORDS: &[&str] = &["true", "false", "yes", "no", "on", "off", "null", "none"];

pub fn order(whole: &WholeJob) -> Result<Order, &'static str> {
    let WholeJob { job, call, .. } = whole;
    let failed = whole.minions_that(|minion| minion.status == MinionStatus::Failed);
    let arg: Vec<Value> = serde_json::from_str(call.arg.get()).unwrap_or_default();
    if runs_on_master(&call.fun) {
        return Err("this job runs on the master, and not on minions");
    }
    if failed.is_empty() {
        return Err("no minion has failed in this job");
    }
    if call.altered || call.fun.is_empty() {
        return Err("its arguments were not stored exactly as they were given");
    }
    // A schedule's return lists its keywords like one more argument, and salt-call's lists what was typed. If the
    // master sent those back, a keyword could take the place of `test`, for one.
    if job.origin == Some(Origin::MinionInitiated) && !arg.iter().all(is_plain_word) {
        return Err("the minion started it by itself, and its return does not say how the arguments were meant");
    }
    // The job cache lists such a run like one that the master published.
    if job.recovered && !arg.iter().all(|arg| is_plain_word(arg) || arg["__kwarg__"] == true) {
        return Err("it was recovered from the job cache, which does not say how the arguments were meant");
    }
    // Otherwise a later wave could run beside the re-run, on more minions at once than the batch allows.
    if job.batch.is_some() && job.counts.awaited() > 0 {
        return Err("the batch is still running");
    }
    if job.pacing().is_none() && failed.len() > 1 && may_be_batch(whole) {
        return Err("it may have run as a batch, whose size jobtide did not see");
    }
    if job.actions.reruns.len() >= Actions::MAX_RERUNS {
        return Err("it has been run again too often");
    }
    Ok(Order {
        target: Some(Target { tgt: json!(failed), tgt_type: "list".into() }),
        fun: call.fun.only().map_or_else(|| call.fun.iter().collect(), Value::from),
        arg: arg.into(),
        kwarg: None,
        pacing: job.pacing(),
        idempotency_key: None,
        rerun_of: None,
        after_rerun: None,
    })
}

fn is_plain_word(arg: &Value) -> bool {
    arg.as_str().is_some_and(|text| PLAIN_WORD.is_match(text) && !YAML_WORDS.contains(&&*text.trim().to_lowercase()))
}

/// Each wave is aimed at a list. If we missed a batch's own events, the job has more minions than its target names.
fn may_be_batch(WholeJob { job, call, .. }: &WholeJob) -> bool {
    let outgrew_list = call.tgt_type.as_deref() == Some("list") && job.counts.total > call.tgt.split(',').count();
    job.was_held_open() || outgrew_list || job.origin == Some(Origin::PublishNotSeen)
}
