//! The functions whose exit code is wrong: failures that get code 0, and answers that Salt takes for failures.
//!
//! The tables come from Salt's source, for 3006 and 3008. `tests/catalogue` checks them against real calls.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use super::bus::event::{TRIMMED, kwarg, kwarg_is_true, plain};
use crate::job::reason::{cause_in_message, cause_in_value};

/// What a function returns when it has failed. The reason is the text that it returned, or else the one given here.
#[derive(Clone, Copy)]
enum Shape {
    False(&'static str),
    /// `{}`, `""` or null.
    Empty(&'static str),
    Text,
    /// Text, or a list of it, that begins like one of these.
    TextFrom(&'static [&'static str]),
    /// Text that ends like this.
    TextUpTo(&'static str),
    /// A list that ends in text.
    LastText,
    /// A list with `false` or `""` in it.
    ItemFalse(&'static str),
    /// Text that does not begin like this.
    TextOtherThan(&'static str),
    /// A map with something under this key.
    Key(&'static str),
    /// A map with `true` under this key.
    Flag(&'static str, &'static str),
    /// A map whose `result` or `success` is false.
    ResultFalse,
    /// A map of such maps, one for each item that it worked on.
    ItemResultFalse,
    /// Lists of errors, by the name of the master.
    ErrorsByMaster,
    /// Salt's line about a command that it killed, in place of the command's output.
    TimedOut,
    /// An exit code other than 0, bare or as `retcode`, unless the call has `ignore_retcode`.
    ExitCode,
}

use Shape::*;

const SLS_ERRORS: &[&str] = &["Rendering SLS ", "No matching sls ", "No Top file ", "Pillar failed to render"];

/// The shape in which each function reports a failure. A `*` stands for any ending. The first match gives the reason.
/// The functions that run states are in [`STATE_RUNS`].
#[rustfmt::skip]
const FAILURES: &[(&[&str], Shape)] = &[
    (&["cmd.run", "cmd.shell", "cmd.run_stdout", "cmd.run_all", "cmd.run_chroot", "cmd.script", "cmd.exec_code*",
       "cmd.powershell*"],                                  TimedOut),
    (&["cmd.script"],                                       Flag("cache_error", "the script was not found")),
    (&["cmd.script"],                                       Empty("the script could not be started")),
    (&["cmd.run_all", "cmd.run_chroot", "cmd.script", "cmd.exec_code_all", "cmd.powershell_all", "cmd.retcode",
       "cmd.script_retcode", "file.sed", "file.patch"],     ExitCode),
    (&["cmd.tty"],                                          Key("Error")),

    (&["service.start", "service.stop", "service.restart", "service.reload", "service.force_reload", "service.enable",
       "service.disable", "service.run"],                   False("the service manager reported a failure")),

    (&["pkg.hold", "pkg.unhold"],                           ItemResultFalse),
    (&["pkg.add_repo_key", "pkg.del_repo_key"],             False("the key was not changed; the minion's log says why")),
    (&["pkg.del_repo"],                                     TextFrom(&["Error: "])),

    (&["file.chown", "file.chgrp"],                         Text),
    (&["file.set_mode"],                                    TextFrom(&["Invalid Mode"])),
    (&["file.get_sum"],                                     TextFrom(&["File not found"])),
    (&["file.find"],                                        TextFrom(&["error: "])),
    (&["file.makedirs"],                                    TextUpTo("is not a directory")),
    (&["file.get_managed"],                                 LastText),
    (&["file.rmdir"],                                       False("the directory was not removed")),
    (&["file.sed"],                                         False("there is no such file")),
    (&["file.touch", "file.link", "file.rename", "file.chattr", "file.restorecon", "file.set_selinux_context"],
                                                            False("the file was not changed")),
    (&["cp.get_file", "cp.get_template", "cp.get_dir", "cp.cache_file", "cp.cache_dir"],
                                                            Empty("the source was not found, so nothing was copied")),
    (&["cp.cache_files"],                                   ItemFalse("a source was not found")),
    (&["cp.get_file", "cp.get_template", "cp.get_url", "cp.cache_file", "cp.get_file_str", "cp.push", "cp.push_dir"],
                                                            False("nothing was copied")),
    (&["cp.recv", "cp.recv_chunked"],                       Text),

    (&["grains.append", "grains.remove"],                   TextUpTo("is not a valid list")),
    (&["mine.send"],                                        False("nothing was sent; the minion's log says why")),
    (&["http.query", "runner.http.query"],                  Key("error")),
    (&["state.clear_request"],                              False("there is no such request")),
    (&["state.show_*"],                                     TextFrom(SLS_ERRORS)),

    (&["runner.*", "wheel.*"],                              TextFrom(&["Passed invalid arguments", "Exception occurred in "])),
    (&["runner.*", "wheel.*"],                              Key("Error")),
    (&["runner.state.orchestrate_show_sls", "runner.state.orch_show_sls"],
                                                            ErrorsByMaster),
    (&["runner.salt.execute"],                              Empty("no minion matched, or none answered")),
    (&["runner.fileserver.*"],                              Key("errors")),
    (&["runner.pillar.show_pillar"],                        Key("_errors")),
    (&["runner.jobs.lookup_jid"],                           TextFrom(&["Requested returner could not be loaded"])),
    (&["runner.batch.stop"],                                False("no such batch is running")),
    (&["runner.auth.del_token"],                            False("there is no such token")),
    (&["runner.queue.process_queue", "runner.resource.refresh", "runner.manage.key_regen"],
                                                            False("it did nothing; the master's log says why")),
    (&["wheel.file_roots.write", "wheel.pillar_roots.write", "wheel.config.update_config"],
                                                            TextOtherThan("Wrote ")),
    (&["wheel.key.gen_accept"],                             Empty("that minion already has a key, which was left as it is")),
    (&["wheel.key.accept", "wheel.key.accept_dict", "wheel.key.reject", "wheel.key.reject_dict"],
                                                            Empty("no key matched, so none was changed")),

    // Salt's own rule, which it applies to published jobs and not to schedules or runners.
    (&["*"],                                                ResultFalse),
];

/// What a query returns when it has its answer.
#[derive(Clone, Copy)]
enum AnswerShape {
    Flag,
    /// Data that may have any keys, such as `result` or `data`, in which Salt then reads a failure.
    Map,
    /// A map whose `result` is true.
    ResultTrue,
    /// `grep`'s exit code 1.
    NoLineMatched,
}

/// Functions whose answer Salt can take for a failure. With this shape they have succeeded, whatever the code.
#[rustfmt::skip]
const ANSWERS: &[(&[&str], AnswerShape)] = &[
    (&["state.sls_exists", "state.id_exists", "service.status", "service.enabled", "service.disabled",
       "service.available", "service.missing"],             AnswerShape::Flag),
    (&["pillar.get", "pillar.fetch", "pillar.item", "pillar.items", "pillar.data", "pillar.raw", "grains.get",
       "grains.fetch", "grains.item", "grains.items", "config.get", "config.option", "defaults.get", "test.echo",
       "slsutil.deserialize", "slsutil.renderer", "runner.config.get", "runner.jobs.*"],
                                                            AnswerShape::Map),
    (&["state.low"],                                        AnswerShape::ResultTrue),
    (&["file.grep"],                                        AnswerShape::NoLineMatched),
];

/// The functions that run states. One whose return holds no state has not succeeded. The other state functions
/// only show or set something, and any answer of theirs is harmless.
#[rustfmt::skip]
const STATE_RUNS: &[&str] = &[
    "state.apply", "state.high", "state.highstate", "state.low", "state.orch", "state.orchestrate", "state.pkg",
    "state.request", "state.run_request", "state.single", "state.sls", "state.sls_id", "state.template",
    "state.template_str", "state.test", "state.top",
    "runner.state.orch", "runner.state.orchestrate", "runner.state.orchestrate_high", "runner.state.orchestrate_single",
    "runner.state.sls",
];

pub fn runs_states(fun: &str) -> bool {
    STATE_RUNS.contains(&fun)
}

static KILLED: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?s)\A(?:.+ : Timed out after ([\d.]+) seconds\z|SALT: Timeout after ([\d.]+)s\n)")
        .expect("a valid regex")
});

/// `args` is None for a function that a state has called.
#[derive(Clone, Copy)]
pub struct Function<'a> {
    pub name: &'a str,
    pub args: Option<&'a [Value]>,
}

impl Function<'_> {
    pub fn runs_states(self) -> bool {
        self.is_among(STATE_RUNS)
    }

    pub fn is_answered_by(self, value: &Value) -> bool {
        ANSWERS.iter().filter(|(names, _)| self.is_among(names)).any(|(_, answer)| match answer {
            AnswerShape::Flag => value.is_boolean(),
            AnswerShape::Map => value.is_object(),
            AnswerShape::ResultTrue => value["result"] == true,
            AnswerShape::NoLineMatched => value["retcode"] == 1 && value["stderr"] == "",
        })
    }

    /// Why this function has failed, if `value` shows that it has.
    pub fn failure(self, value: &Value) -> Option<String> {
        if value == TRIMMED || self.is_answered_by(value) {
            return None;
        }
        FAILURES.iter().filter(|(names, _)| self.is_among(names)).find_map(|&(_, shape)| self.read(shape, value))
    }

    fn is_among(self, names: &[&str]) -> bool {
        names.iter().any(|name| name.strip_suffix('*').map_or(*name == self.name, |start| self.name.starts_with(start)))
    }

    fn read(self, shape: Shape, value: &Value) -> Option<String> {
        let text = value.as_str().or(value[0].as_str()).map(str::trim_start);
        let reason = || cause_in_value(value).unwrap_or_else(|| "reported failure".into());
        let message = |is_failure: bool| text.filter(|_| is_failure).and_then(cause_in_message);
        match shape {
            False(meaning) => (*value == false).then(|| meaning.into()),
            Empty(meaning) => is_empty(value).then(|| meaning.into()),
            Text => message(value.is_string()),
            TextFrom(starts) => message(starts.iter().any(|start| text.is_some_and(|text| text.starts_with(start)))),
            TextUpTo(end) => message(text.is_some_and(|text| text.ends_with(end))),
            LastText => cause_in_message(value.as_array()?.last()?.as_str()?),
            ItemFalse(meaning) => {
                value.as_array()?.iter().any(|item| *item == false || item == "").then(|| meaning.into())
            }
            TextOtherThan(start) => message(value.is_string() && text.is_some_and(|text| !text.starts_with(start))),
            Flag(key, meaning) => (value[key] == true).then(|| meaning.into()),
            Key(key) => (!is_empty(&value[key])).then(|| cause_in_value(&value[key]).unwrap_or_else(reason)),
            ResultFalse => has_false_result(value).then(reason),
            ItemResultFalse => cause_in_value(value.as_object()?.values().find(|item| has_false_result(item))?),
            ErrorsByMaster => cause_in_value(value.as_object()?.values().find(|shown| shown.is_array())?),
            TimedOut => self.timed_out(value),
            ExitCode => self.exit_code(value),
        }
    }

    /// A command can print such a line itself, so the call must have asked for that timeout.
    fn timed_out(self, value: &Value) -> Option<String> {
        let texts = [value, &value["stdout"], &value["stderr"]].into_iter().filter_map(Value::as_str);
        let found = texts.filter(|_| value["retcode"] != 0).find_map(|text| KILLED.captures(text))?;
        let seconds = found.get(1).or(found.get(2))?.as_str();
        let was_asked_for =
            self.args.is_none_or(|args| kwarg(args, "timeout").is_some_and(|asked| plain(&asked) == seconds));
        was_asked_for.then(|| format!("the command was killed at its timeout of {seconds} s"))
    }

    fn exit_code(self, value: &Value) -> Option<String> {
        let code = value.as_i64().or(value["retcode"].as_i64()).filter(|&code| code != 0)?;
        if self.args.is_some_and(|args| kwarg_is_true(args, "ignore_retcode")) {
            return None;
        }
        let cause = cause_in_value(value).map(|cause| format!(": {cause}"));
        Some(format!("exit code {code}{}", cause.unwrap_or_default()))
    }
}

fn is_empty(value: &Value) -> bool {
    match value {
        Value::Null => true,
        Value::String(text) => text.is_empty(),
        Value::Array(items) => items.is_empty(),
        Value::Object(map) => map.is_empty(),
        Value::Bool(_) | Value::Number(_) => false,
    }
}

fn has_false_result(value: &Value) -> bool {
    value["result"] == false || value["success"] == false
}
