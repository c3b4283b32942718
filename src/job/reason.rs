//! Picks the line that says why something failed out of a traceback, a package manager's output or a build log. Every
//! source's reasons come from here.

use std::sync::LazyLock;

use regex::{RegexSet, RegexSetBuilder};
use serde_json::Value;

use super::text::printable;

/// Only this much of the end of a text is read. A program seldom prints more after it fails.
const MAX_BYTES: usize = 256 << 10;

/// The keys of a map under which programs say what went wrong, the likeliest first.
const KEYS: &[&str] =
    &["error", "errors", "stderr", "message", "msg", "reason", "comment", "detail", "stdout", "output"];

/// How deep in a value a cause is looked for, and in how many of its parts.
const MAX_DEPTH: usize = 4;
const MAX_TEXTS: usize = 64;

/// How well a line explains a failure, worst first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Rank {
    /// A stack frame, a hint, a warning or a count.
    Noise,
    /// It says only that something before it has failed.
    Summary,
    Plain,
    /// It has a word such as "failed".
    Complaint,
    /// It has a phrase such as "Permission denied".
    Cause,
    /// The program calls it an error.
    Error,
    /// What a stack trace ends in.
    Exception,
    /// What follows it is only quoted, whatever it looks like.
    Headline,
}

/// The first that matches gives a line's rank. Case counts only inside `(?-i:…)`.
#[rustfmt::skip]
const PATTERNS: &[(Rank, &str)] = &[
    (Rank::Headline,  r"^(Rendering SLS .* failed|Pillar failed to render|Passed invalid arguments)"),

    (Rank::Noise,     r#"^(at \S+[ (:]|from \S+:\d+|File ".*", line \d+|\d* *\||--> |\.\.\. \d+ more|Node\.js v)"#),
    (Rank::Noise,     r"([,;:.(-] *)(retrying|will retry|ignored|ignoring)( in \S+( \w+)?| it| \(.*\))?[.)]*$"),

    (Rank::Summary,   r"^g?make(\[\d+\])?: \*\*\* .*(Error \d+|Waiting for.*)$|^ninja: build stopped|^collect2: |linker command failed"),
    (Rank::Summary,   r"^E: (Sub-process|Unable to correct problems)|^Some packages could not|^Errors were encountered|^dpkg: error processing|returned (error|non-zero) exit status"),
    (Rank::Summary,   r"^error: (could not compile|aborting due|subprocess-exited|failed to push some)|^\d+ errors?( generated)?\.?$|compilation (aborted|terminated)"),
    (Rank::Summary,   r"^npm (error|ERR!) (code|errno|syscall|path|command|lifecycle script)\b|^(\[\w+\] )?(BUILD FAIL|FAILURE: Build)|^FAILED \("),
    (Rank::Summary,   r"^tar: (Exiting with|Error is not recoverable|Child returned)|^rsync error: |^fatal: Could not read from remote|^Abort(ing|ed)\.?$"),
    (Rank::Summary,   r"^(error: )?(exit (status|code)|(process|command|script) (exited|completed) with (exit )?(code|status)) \d+\.?$"),
    (Rank::Summary,   r"^(?-i:FAIL(\s+\S+\s+[\d.]+s)?$|--- FAIL: )"),

    // A line that calls itself an error is one, whatever words follow.
    (Rank::Error,     r"^(error|fatal|critical): \S|^\S+_test\.go:\d+: "),

    (Rank::Noise,     r"^(\[\w+\] *|npm (error|ERR!) *)?(see|please (see|try|check|read|report|refer|contact|make sure|ensure)|try|to see|re-run|run with|for more|hint|note|help|usage|a complete log)\b"),
    (Rank::Noise,     r"(^|: |\[)(warn|warning|note|notice|hint)\b[:\]]|^(?-i:W|N): |^npm warn|Warning: "),
    (Rank::Noise,     r"\b(retrying|will retry|ignoring)\b|\bignored\b[^:]*$|^checking .*\.\.\. |^(checking|looking|scanning|searching) for "),
    (Rank::Noise,     r"\b(0|no) (errors?|failures?|failed)\b|\b(errors?|failures?|failed)[=:] ?0\b"),
    (Rank::Noise,     r#"^Command ".*" run$|^Command "|^g?make(\[\d+\])?: (Entering|Leaving) |^(\[\w+\]|npm (error|ERR!))$"#),

    (Rank::Exception, r"^Caused by: \S"),
    (Rank::Error,     r"(^|[\s\]])(error|fatal|fatal error|critical|panic)(\[\w+\])?: \S|^(?-i:E|FAIL|FAILED): \S|^npm (error|ERR!) \S"),
    (Rank::Error,     r"\[(error|fatal|crit|emerg)\] +\S|(^|\s)(?-i:ERROR|FATAL|CRITICAL|CONFLICT) +\S|level=(error|fatal)\b"),
    (Rank::Error,     r"(?-i:^(Exception in thread .*? )?[\w.$]*(Error|Exception)(: \S| \[\w+\]: |$)|\([\w:]+Error\)$)|^g?make(\[\d+\])?: \*\*\* "),
    (Rank::Cause,     r"no such (file|host|device|process|user)|permission denied|access denied|operation not permitted|no space left|disk( \S+)?( is)? full"),
    (Rank::Cause,     r"not found|not a directory|read-only file system|out of memory|connection (refused|reset)|timed out|at its timeout|unreachable|already in use"),
    (Rank::Cause,     r"segmentation fault|undefined reference|unexpected (end|eof)|not (installable|installed)|does not exist|mismatch|^killed$"),
    (Rank::Cause,     r"\b(cannot|can't|could not|couldn't|unable to|failed to) \S"),
    (Rank::Complaint, r"\b(errors?|fail|fails|failed|failure|fatal|panicked|denied|refused|invalid|missing|problems?)($|[^\w.-]|\.( |$))"),
];

static RANKS: LazyLock<RegexSet> = LazyLock::new(|| {
    let patterns = PATTERNS.iter().map(|(_, pattern)| pattern);
    RegexSetBuilder::new(patterns).case_insensitive(true).build().expect("valid regexes")
});

/// The kind of a text decides which line to pick if none stands out.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    /// Written to explain: pick the first line.
    Message,
    /// Printed as the program ran: pick the last line.
    Output,
    /// Mostly about other things: pick none.
    Unrelated,
}

pub fn cause_in_message(text: &str) -> Option<String> {
    cause(&[(text.into(), Kind::Message)])
}

/// `value` may be output, a list of messages, or a map with a key such as `error` or `stderr`.
pub fn cause_in_value(value: &Value) -> Option<String> {
    let mut texts = Vec::new();
    collect_texts(value, Kind::Output, MAX_DEPTH, &mut texts);
    cause(&texts)
}

/// A command's comment says only that it ran, so its stderr comes first.
pub fn cause_in_step(comment: &str, changes: &Value) -> Option<String> {
    let printed = |key: &str| changes[key].as_str().map(tail).unwrap_or_default().to_owned();
    let texts = [
        (printed("stderr"), Kind::Output),
        (comment.into(), Kind::Message),
        (printed("stdout"), Kind::Unrelated),
        (printed("output"), Kind::Unrelated),
    ];
    let has_only_run = comment.starts_with("Command \"");
    let exit_code = changes["retcode"].as_i64().filter(|&code| code != 0);
    match best_line(&texts) {
        Some((Rank::Noise, _)) if has_only_run && let Some(code) = exit_code => Some(format!("exit code {code}")),
        best => best.map(|(_, line)| line),
    }
}

fn collect_texts(value: &Value, kind: Kind, depth: usize, texts: &mut Vec<(String, Kind)>) {
    match value {
        _ if depth == 0 || texts.len() >= MAX_TEXTS => {}
        Value::String(text) => texts.push((tail(text).into(), kind)),
        Value::Array(items) if items.iter().all(Value::is_string) => {
            let messages: Vec<_> = items.iter().filter_map(Value::as_str).map(tail).take(MAX_TEXTS).collect();
            texts.push((messages.join("\n"), if kind == Kind::Unrelated { kind } else { Kind::Message }));
        }
        Value::Array(items) => {
            for item in items {
                collect_texts(item, kind, depth - 1, texts);
            }
        }
        Value::Object(map) => {
            let priority = |key: &str| KEYS.iter().position(|known| known.eq_ignore_ascii_case(key));
            let mut entries: Vec<_> = map.iter().map(|(key, item)| (priority(key), item)).collect();
            entries.sort_by_key(|(priority, _)| priority.unwrap_or(KEYS.len()));
            for (priority, item) in entries {
                let kind = match priority.map(|priority| KEYS[priority]) {
                    Some("stderr" | "stdout" | "output") => Kind::Output,
                    Some(_) => Kind::Message,
                    None => Kind::Unrelated,
                };
                collect_texts(item, kind, depth - 1, texts);
            }
        }
        Value::Null | Value::Bool(_) | Value::Number(_) => {}
    }
}

fn tail(text: &str) -> &str {
    &text[text.ceil_char_boundary(text.len().saturating_sub(MAX_BYTES))..]
}

fn cause(texts: &[(String, Kind)]) -> Option<String> {
    best_line(texts).map(|(_, line)| line)
}

/// `texts` has the likeliest first. A later text wins only with a clear error, or if the earlier ones say nothing.
fn best_line(texts: &[(String, Kind)]) -> Option<(Rank, String)> {
    let weight = |rank: Rank| match rank {
        Rank::Noise => 0,
        Rank::Summary => 1,
        Rank::Plain | Rank::Complaint | Rank::Cause => 2,
        Rank::Error | Rank::Exception | Rank::Headline => 3,
    };
    let lines = texts.iter().filter_map(|(text, kind)| best_line_of(text, *kind));
    lines.reduce(|best, next| if weight(next.0) > weight(best.0) { next } else { best })
}

fn best_line_of(text: &str, kind: Kind) -> Option<(Rank, String)> {
    let text = printable(tail(text));
    let lines: Vec<_> = text.lines().filter(|line| line.contains(char::is_alphanumeric)).collect();
    let mut best: Option<(Rank, usize)> = None;
    let mut is_in_traceback = false;
    for (index, line) in lines.iter().enumerate() {
        let rank = rank_in_context(line, &mut is_in_traceback);
        // The first error causes the others, but the last exception is the one that nothing caught.
        let prefers_later = rank == Rank::Exception || (rank <= Rank::Complaint && kind != Kind::Message);
        // A program that goes on to name a cause has caught the exception.
        let outlives_exception = |best| best == Rank::Exception && rank == Rank::Error && names_a_cause(line);
        if best.is_none_or(|(best, _)| rank > best || (rank == best && prefers_later) || outlives_exception(best)) {
            best = Some((rank, index));
        }
    }
    let (rank, index) = best.filter(|&(rank, _)| kind != Kind::Unrelated || rank > Rank::Plain)?;
    // A plain line under a heading, such as a file's name, means little without it.
    let is_heading = |line: &str| line.ends_with(':') && self::rank(unindented(line)) >= Rank::Plain;
    let index = if rank == Rank::Plain && index > 0 && is_heading(lines[index - 1]) { index - 1 } else { index };
    let line = unindented(lines[index]);
    Some(match lines.get(index + 1).filter(|_| line.ends_with(':')) {
        Some(next) => (rank, format!("{line} {}", unindented(next))),
        None => (rank, line.into()),
    })
}

/// Python indents the frames of a traceback, and then gives the exception.
fn rank_in_context(line: &str, is_in_traceback: &mut bool) -> Rank {
    let mut rank = rank(unindented(line));
    if *is_in_traceback && !line.starts_with(char::is_whitespace) {
        *is_in_traceback = false;
        rank = if rank == Rank::Summary { rank } else { Rank::Exception };
    } else if *is_in_traceback && rank < Rank::Error {
        rank = Rank::Noise;
    }
    if line.ends_with("Traceback (most recent call last):") {
        *is_in_traceback = true;
        rank = if rank == Rank::Headline { rank } else { Rank::Noise };
    }
    rank
}

/// Salt quotes a program's errors as a YAML list.
fn unindented(line: &str) -> &str {
    line.trim().trim_start_matches("- ")
}

fn names_a_cause(line: &str) -> bool {
    RANKS.matches(line).iter().any(|index| PATTERNS[index].0 == Rank::Cause)
}

fn rank(line: &str) -> Rank {
    let rank = RANKS.matches(line).iter().next().map_or(Rank::Plain, |index| PATTERNS[index].0);
    // A heading introduces the cause, and is not it.
    if line.ends_with(':') && rank != Rank::Headline { rank.min(Rank::Complaint) } else { rank }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    /// What real programs printed as they failed, each with the line that names the cause. The lines are model-labelled.
    #[rustfmt::skip]
    const RECORDED: &[(&str, &str)] = &[
        ("apt-depends", "shop : Depends: libshop (>= 2) but it is not installable"),
        ("apt-lock", "E: Could not get lock /tmp/app/root/var/lib/dpkg/lock-frontend. It is held by process 18924 (python3)"),
        ("apt-postinst", "mkdir: cannot create directory '/srv/nowhere/db': No such file or directory"),
        ("apt-unknown", "E: Unable to locate package shop-extras"),
        ("bash-not-found", "deploy.sh: line 2: rsyncc: command not found"),
        ("cargo-build", "error[E0308]: mismatched types"),
        ("curl-refused", "curl: (7) Failed to connect to 127.0.0.1 port 9"),
        ("dd-full", "dd: error writing '/dev/full': No space left on device"),
        ("dpkg-depends", "Package libshop is not installed."),
        ("git-checkout", "error: Your local changes to the following files would be overwritten by checkout: f"),
        ("git-clone", "fatal: repository '/srv/git/shop.git' does not exist"),
        ("git-merge", "CONFLICT (content): Merge conflict in f"),
        ("java-caused-by", "Caused by: java.lang.NumberFormatException: For input string: \"80x\""),
        ("make-cp", "cp: cannot create regular file '/srv/nowhere/': Not a directory"),
        ("make-gcc", "main.c:3:10: error: 'count' undeclared"),
        ("make-linker", "main.c:(.text+0x5): undefined reference to `connect_db'"),
        ("make-plain", "schema is locked"),
        ("maven", "[FATAL] 'version' is missing."),
        ("nginx-test", "2026/12/25 16:57:38 [emerg] 18829#18829: unknown directive \"lisen\""),
        ("node-missing-module", "Error: Cannot find module 'express'"),
        ("node-type-error", "TypeError: Cannot read properties of undefined (reading 'port')"),
        ("npm-missing-script", "npm error Missing script: \"deploy\""),
        ("openssl", "Could not open file or uri for loading certificate from /etc/ssl/shop.pem"),
        ("perl", "Can't locate Shop/Config.pm in @INC"),
        ("pip-no-version", "ERROR: Could not find a version that satisfies the requirement shoplib==9.9"),
        ("psql-refused", "psql: error: connection to server at \"127.0.0.1\", port 9 failed: Connection refused"),
        ("python-chained", "RuntimeError: the setting db_url is missing"),
        ("python-syntax", "SyntaxError: invalid syntax"),
        ("python-then-cleanup", "FileNotFoundError: [Errno 2] No such file or directory: '/etc/app/app.conf'"),
        ("ruby", "task.rb:2:in `Integer': invalid value for Integer(): \"80x\" (ArgumentError)"),
        ("rust-panic", "cannot read the configuration: Os { code: 2"),
        ("tar-missing", "tar: nosuch: Cannot stat: No such file or directory"),
        ("tar-truncated", "gzip: stdin: unexpected end of file"),
        ("unittest", "AssertionError: 41 != 42"),
    ];

    #[test]
    fn the_cause_is_picked_out_of_real_programs_output() {
        let dir = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/recordings/failures");
        assert_eq!(dir.read_dir().unwrap().count(), RECORDED.len());
        for (name, start) in RECORDED {
            let output = std::fs::read_to_string(dir.join(format!("{name}.txt"))).unwrap();
            for text in [output.clone(), output.replace('\n', "\r\n"), format!("\x1b[31m{output}\x1b[0m\n\n")] {
                let cause = cause_in_value(&text.into()).unwrap();
                assert!(cause.starts_with(start), "{name}: {cause}");
            }
        }
    }

    #[test]
    fn an_error_outweighs_the_advice_and_the_summary_after_it() {
        for after in ["see the runbook", "call the duty engineer", "make: *** [deploy] Error 1"] {
            let output = json!(format!("copying\nERROR: disk /data is full\n{after}"));
            assert_eq!(cause_in_value(&output).unwrap(), "ERROR: disk /data is full");
        }
    }

    #[test]
    fn a_line_that_calls_itself_an_error_is_one_whatever_words_it_holds() {
        for error in [
            "ERROR: gave up retrying after 5 attempts: connection refused",
            "ERROR: the path build/ is ignored by .dockerignore",
            "FATAL: no failures allowed, but 3 checks are red",
        ] {
            assert_eq!(cause_in_value(&format!("{error}\ncleanup done").into()).unwrap(), error);
        }
    }

    #[test]
    fn an_exception_that_was_caught_gives_way_to_a_later_cause_but_not_to_a_summary() {
        let traceback = "Traceback (most recent call last):\n  File \"a.py\", line 1\nKeyError: 1";
        for (after, cause) in
            [("ERROR: disk /data is full", "ERROR: disk /data is full"), ("ERROR: step 2", "KeyError: 1")]
        {
            assert_eq!(cause_in_value(&format!("{traceback}\n{after}").into()).unwrap(), cause);
        }
    }

    #[test]
    fn a_line_that_only_looks_like_a_complaint_or_like_advice_is_read_for_what_it_is() {
        for (output, cause) in [
            ("Checking for errors\n3 of 5 replicas are behind", "3 of 5 replicas are behind"),
            ("step 1 ok\nPlease set DATABASE_URL", "Please set DATABASE_URL"),
            ("These paths are ignored:\na\nhint: Use -f", "These paths are ignored: a"),
            ("--- FAIL: TestSum (0.00s)\n    sum_test.go:8: got 1\nFAIL\nFAIL\tshop\t0.002s", "sum_test.go:8: got 1"),
        ] {
            assert_eq!(cause_in_value(&output.into()).unwrap(), cause);
        }
    }

    #[test]
    fn errors_that_were_survived_are_passed_over() {
        let output = "ERROR: no route, retrying\nwarning: cannot set locale\nchecking for zlib... not found\n0 errors\nchecksum differs";
        assert_eq!(cause_in_value(&output.into()).unwrap(), "checksum differs");
    }

    #[test]
    fn a_heading_gives_way_to_the_error_under_it() {
        let comment = "Problem encountered installing package(s). Additional info follows:\n\nerrors:\n    - E: the dpkg lock is held by process 812";
        assert_eq!(cause_in_step(comment, &json!({})).unwrap(), "E: the dpkg lock is held by process 812");
    }

    #[test]
    fn with_nothing_that_stands_out_a_message_leads_with_its_point_and_output_ends_with_it() {
        assert_eq!(cause_in_message("one\ntwo").unwrap(), "one");
        assert_eq!(cause_in_value(&json!("one\ntwo")).unwrap(), "two");
    }

    #[test]
    fn a_map_is_read_by_the_keys_that_programs_use() {
        for (value, cause) in [
            (json!({ "host": "db1", "message": "disk full" }), Some("disk full")),
            (json!({ "Error": { "code": 7, "msg": "quota used up" } }), Some("quota used up")),
            (json!({ "errors": [{ "detail": "no quorum" }] }), Some("no quorum")),
            (json!({ "stdout": "FATAL: bad key", "stderr": "loading" }), Some("FATAL: bad key")),
            (json!({ "log": "open: Permission denied" }), Some("open: Permission denied")),
            (json!({ "version": "4.2" }), None),
        ] {
            assert_eq!(cause_in_value(&value).as_deref(), cause, "{value}");
        }
    }

    #[test]
    fn a_command_that_failed_in_silence_has_only_its_exit_code() {
        let changes = json!({ "retcode": 3, "stdout": "migrating", "stderr": "" });
        assert_eq!(cause_in_step("Command \"grep -q error log\" run", &changes).unwrap(), "exit code 3");
    }
}
