//! The executor in `plugins/salt`, which reports a minion's start, its current state and its output on the bus.

use serde_json::{Value, json};

use super::api::Account;
use super::own_calls::PROBE;
use crate::job::{MinionId, text};
use crate::source::{Finding, Plugin};

pub const PLUGIN: Plugin = Plugin {
    system: "salt",
    path: "_executors/jobtide.py",
    code: include_str!("../../../plugins/salt/jobtide.py"),
    next_steps: "\
Keep to this order. A minion that is told to use an executor which it lacks refuses every job.

1. Have the master notice the new file, and send it to the minions:
     salt-run fileserver.clear_file_list_cache
     salt '*' saltutil.sync_all
2. Check that each has it. `jobtide doctor` does this too:
     salt --module-executors='[jobtide, direct_call]' '*' test.ping
3. Only on the minions that answered True, add this to the minion's configuration, and restart it:
     module_executors: [jobtide, direct_call]

A new minion needs step 1 before step 3. Without step 3, the flag of step 2 turns it on for one call.",
};

/// Asks with a probe, which every account may send and which is not recorded as a job.
pub async fn examine(account: &Account) -> Finding {
    const CHECK: &str = "plugin";
    let probe = json!({
        "client": "local", "tgt": "*", "fun": PROBE, "arg": ["0"], "timeout": 5, "gather_job_timeout": 1,
        "module_executors": ["jobtide", "direct_call"],
    });
    let answers = match account.call(&probe).await {
        Ok(answers) => answers,
        Err(error) => {
            return Finding::warning(CHECK, format!("cannot ask the minions: {error}"), "enable the local client");
        }
    };
    let lacks_it = |answer: &Value| answer.as_str().is_some_and(|text| text.contains("Executor 'jobtide'"));
    let (mut have, mut lack, mut unknown) = (Vec::new(), Vec::new(), Vec::new());
    for (minion, answer) in answers.as_object().into_iter().flatten() {
        let list = match answer {
            Value::Object(_) => &mut have,
            _ if lacks_it(answer) => &mut lack,
            _ => &mut unknown,
        };
        list.push(MinionId::lossy(minion));
    }
    if have.is_empty() && unknown.is_empty() {
        return Finding::ok(CHECK, "no minion has it; for live output, see `jobtide plugin salt DIR`");
    }
    let mut parts = Vec::new();
    for (words, minions) in [("installed on", &mut have), ("missing on", &mut lack), ("no answer from", &mut unknown)] {
        minions.sort();
        parts.extend((!minions.is_empty()).then(|| format!("{words} {}", text::names(minions))));
    }
    if have.is_empty() || lack.is_empty() {
        return Finding::ok(CHECK, parts.join("; "));
    }
    Finding::warning(
        CHECK,
        parts.join("; "),
        "run saltutil.sync_all on those that lack it, before you turn it on there",
    )
}
