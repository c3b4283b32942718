//! What a Salt call is for, and which calls are the same. One call can be written in many ways: by `salt`, salt-api,
//! a schedule, `salt-call` or an orchestration.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use regex::Regex;
use serde_json::{Value, json};

use super::bus::event::{list, plain};
use super::verdicts::runs_states;
use crate::input::glob::Globs;
use crate::job::{Call, CallReading, Purpose};

static LOOK_UPS: LazyLock<Globs> = LazyLock::new(|| {
    "test.ping, test.version*, test.echo, sys.*, status.*, grains.get, grains.fetch, grains.item*, grains.ls, \
     grains.has_value, pillar.get, pillar.fetch, pillar.item*, pillar.ls, pillar.keys, pillar.data, pillar.raw, \
     config.get, config.option, mine.get, match.*, state.show_*, state.running, saltutil.find_job, saltutil.running, \
     saltutil.is_running, schedule.list, service.status, service.get_*, pkg.version, pkg.list_*, disk.usage, \
     network.interfaces, network.ip_addrs*"
        .parse()
        .expect("valid globs")
});

/// Salt's own rule for an argument that is a keyword.
static KEYWORD: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?s)^([^\d\W][\w.-]*)=([^=].*|)$").expect("a valid regex"));

/// With one of these, a highstate leaves states out, or runs none.
const MAKE_PARTIAL: [&str; 4] = ["mods", "exclude", "whitelist", "mock"];

/// These change how a state run is started or reported, and not its work. Whether it is a `test` is known apart.
const INCIDENTAL: [&str; 5] = ["queue", "concurrent", "state_events", "orchestration_jid", "test"];

#[derive(Default)]
struct Arguments {
    positional: Vec<Value>,
    /// Without those that are null, as an orchestration passes what was not set.
    named: BTreeMap<String, String>,
}

impl Arguments {
    fn of(all: &[Value]) -> Self {
        let mut arguments = Self::default();
        for (index, arg) in all.iter().enumerate() {
            match arg {
                Value::String(text) if let Some(found) = KEYWORD.captures(text) => {
                    arguments.named.insert(found[1].into(), found[2].into());
                }
                // A schedule does not mark its keywords, which come last.
                Value::Object(map) if map.contains_key("__kwarg__") || index + 1 == all.len() => {
                    let given = map.iter().filter(|(key, value)| !key.starts_with("__") && !value.is_null());
                    arguments.named.extend(given.map(|(key, value)| (key.clone(), plain(value))));
                }
                _ => arguments.positional.push(arg.clone()),
            }
        }
        arguments
    }

    fn has(&self, name: &str) -> bool {
        let is_unset = |value: &str| ["", "none", "false", "[]"].iter().any(|word| value.eq_ignore_ascii_case(word));
        self.named.get(name).is_some_and(|value| !is_unset(value))
    }

    fn make_a_highstate(&self, fun: &str) -> bool {
        let names_no_sls = match fun {
            "state.highstate" => true,
            "state.apply" | "state.test" => self.positional.iter().all(|arg| plain(arg).is_empty()),
            _ => false,
        };
        names_no_sls && !MAKE_PARTIAL.iter().any(|name| self.has(name))
    }
}

fn arguments(call: &Call) -> Vec<Value> {
    serde_json::from_str(call.arg.get()).unwrap_or_default()
}

fn has_highstate(call: &Call) -> bool {
    let mut state_runs = call.fun.iter().enumerate().filter(|(_, fun)| runs_states(fun));
    state_runs.any(|(index, fun)| {
        let all = arguments(call);
        // With several functions, each has its own list.
        let own = if call.fun.only().is_some() { &all[..] } else { all.get(index).map_or(&[][..], list) };
        let may_have_lost_sls = call.altered && all.is_empty() && fun != "state.highstate";
        !may_have_lost_sls && Arguments::of(own).make_a_highstate(fun)
    })
}

pub fn purpose_on_minion(call: &Call) -> Purpose {
    if has_highstate(call) {
        Purpose::FullRun
    } else if call.fun.iter().all(|fun| LOOK_UPS.matches(fun)) {
        Purpose::LookUp
    } else {
        Purpose::OtherWork
    }
}

pub fn read_call(call: &Call) -> CallReading {
    let purpose = if super::runs_on_master(&call.fun) { Purpose::OffMachine } else { purpose_on_minion(call) };
    let mut arguments = Arguments::of(&arguments(call));
    if call.fun.only().is_some_and(runs_states) {
        arguments.named.retain(|name, _| !INCIDENTAL.contains(&name.as_str()));
    }
    let fun = match call.fun.only() {
        Some(_) if purpose == Purpose::FullRun => "state.highstate".into(),
        Some("state.apply" | "state.test") => "state.sls".into(),
        _ => call.fun.to_string(),
    };
    CallReading { purpose, run_by: None, identity: json!([fun, arguments.positional, arguments.named]).to_string() }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(fun: &str, arg: Value) -> CallReading {
        read_call(&Call::new(fun, arg.as_array().unwrap(), String::new(), None))
    }

    #[test]
    fn a_highstate_is_one_call_however_it_is_written() {
        let highstate = read("state.highstate", json!([]));
        for (fun, arg) in [
            ("state.apply", json!([])),
            ("state.apply", json!(["queue=True"])),
            ("state.apply", json!([{ "__kwarg__": true, "test": true, "state_events": true }])),
            ("state.test", json!([])),
            ("state.highstate", json!([{ "__pub_jid": "1", "queue": false, "concurrent": false, "exclude": null }])),
        ] {
            let reading = read(fun, arg.clone());
            assert_eq!((reading.purpose, reading.identity), (Purpose::FullRun, highstate.identity.clone()), "{arg}");
        }
    }

    #[test]
    fn a_run_that_leaves_states_out_is_no_full_run() {
        for (fun, arg) in [
            ("state.apply", json!(["nginx"])),
            ("state.apply", json!([["a", "b"]])),
            ("state.apply", json!(["mods=nginx"])),
            ("state.apply", json!([{ "__kwarg__": true, "mods": ["nginx"] }])),
            ("state.apply", json!(["VALUE_TRIMMED"])),
            ("state.highstate", json!(["exclude=nginx"])),
            ("state.highstate", json!([{ "__kwarg__": true, "whitelist": "nginx" }])),
            ("state.highstate", json!(["mock=True"])),
            ("state.sls", json!(["nginx"])),
            ("state.top", json!(["other.sls"])),
        ] {
            assert_eq!(read(fun, arg.clone()).purpose, Purpose::OtherWork, "{fun} {arg}");
        }
        let without_arguments = Call { altered: true, ..Call::new("state.apply", &[], String::new(), None) };
        assert_eq!(purpose_on_minion(&without_arguments), Purpose::OtherWork);
    }

    #[test]
    fn a_highstate_counts_as_one_of_several_functions() {
        let purpose = |arg| read("saltutil.refresh_pillar,state.apply", arg).purpose;
        assert_eq!(purpose(json!([[], []])), Purpose::FullRun);
        assert_eq!(purpose(json!([[], ["nginx"]])), Purpose::OtherWork);
    }

    #[test]
    fn other_arguments_make_another_call() {
        let identity = |arg| read("state.apply", arg).identity;
        assert_eq!(identity(json!(["saltenv=dev"])), identity(json!([{ "__kwarg__": true, "saltenv": "dev" }])));
        assert_ne!(identity(json!(["saltenv=dev"])), identity(json!([])));
        assert_ne!(identity(json!(["nginx"])), identity(json!(["users"])));
    }
}
