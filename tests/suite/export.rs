//! `jobtide jobs`, for programs and spreadsheets.

use std::collections::BTreeMap;

use crate::support::*;

async fn output(server: &Server, flags: &[&str]) -> String {
    let (code, stdout, stderr) = server.run(&[&["jobs"], flags].concat()).await;
    assert_eq!((code, stderr.as_str()), (0, ""));
    stdout
}

async fn jsonl(server: &Server, flags: &[&str]) -> Vec<Value> {
    let lines = output(server, &[&["--format", "jsonl"], flags].concat()).await;
    lines.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

/// Each row as an object of texts.
async fn csv(server: &Server, flags: &[&str]) -> Value {
    let text = output(server, &[&["--format", "csv"], flags].concat()).await;
    let rows = csv::Reader::from_reader(text.as_bytes()).into_deserialize::<BTreeMap<String, String>>();
    rows.map(|row| json!(row.unwrap())).collect()
}

/// More than two pages of them.
async fn with_many_jobs() -> Server {
    let server = Server::start(&[]).await;
    server.push((0..2100).map(|number| published(&format!("j{number}"), &[]))).await;
    server
}

#[tokio::test]
async fn all_gives_each_job_once_and_one_header_in_every_format() {
    let server = with_many_jobs().await;
    let expected: Vec<_> = (0..2100).rev().map(|number| format!("j{number}")).collect();
    let jids = |rows: &[Value]| rows.iter().map(|row| text(&row["jid"]).to_owned()).collect::<Vec<_>>();
    assert_eq!(jids(&jsonl(&server, &["--all"]).await), expected);
    assert_eq!(jids(csv(&server, &["--all"]).await.as_array().unwrap()), expected);
    let table = output(&server, &["--all"]).await;
    assert!(table.lines().skip(1).map(|line| line.split(' ').next().unwrap()).eq(&expected));
    assert_eq!(jsonl(&server, &[]).await.len(), 20);
}

#[tokio::test]
async fn an_export_stops_cleanly_when_its_reader_does() {
    let server = with_many_jobs().await;
    for flags in [&[][..], &["--format", "csv"], &["--format", "jsonl"]] {
        let mut export = Running::start(server.client(&[&["jobs", "--all"], flags].concat()));
        export.line().await;
        let Running { mut child, lines } = export;
        drop(lines);
        assert_eq!(soon("the export to end", child.wait()).await.unwrap().code(), Some(0));
    }
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn an_export_that_cannot_be_written_fails() {
    let server = Server::start(&[]).await;
    let mut export = server.client(&["jobs", "--format", "csv"]);
    export.stdout(std::fs::File::create("/dev/full").unwrap()).stderr(std::process::Stdio::piped());
    let output = soon("the export", export.spawn().unwrap().wait_with_output()).await.unwrap();
    assert_eq!(output.status.code(), Some(2));
    assert_says(String::from_utf8_lossy(&output.stderr), "cannot write the output");
}

#[tokio::test]
async fn json_lines_are_the_jobs_of_the_list_that_pass_the_filters() {
    let server = Server::start(&[]).await;
    server.push([published("whole", &["a"]), with(published("part", &["a"]), json!({ "parent": "whole" }))]).await;
    let rows = jsonl(&server, &["--parent", "whole"]).await;
    assert_eq!((rows.len(), rows), (1, server.jobs("parent=whole").await));
}

#[tokio::test]
async fn a_jobs_csv_row_has_its_call_its_counts_and_its_page() {
    let server = Server::start(&[]).await;
    let jid = "20261225024516401703";
    let call = json!({ "arg": ["a,\"b\""], "tgt": "two\nlines" });
    server.push([with(published(jid, &["a", "b"]), call), returned(jid, "a", 0), returned(jid, "b", 1)]).await;
    let url = format!("{}/jobs/{jid}", server.url);
    assert_has(
        &csv(&server, &[]).await,
        json!([{ "jid": jid, "arg": r#"["a,\"b\""]"#, "tgt": "two\nlines", "user": "", "status": "failed",
                 "total": "2", "failed": "1", "timed-out": "0", "url": url }]),
    );
}

#[tokio::test]
async fn csv_without_rows_still_has_its_header() {
    let server = Server::start(&[]).await;
    for per in ["job", "minion"] {
        let text = output(&server, &["--format", "csv", "--per", per]).await;
        assert!(text.starts_with("\"jid\",") && text.lines().count() == 1, "{text}");
    }
}

#[tokio::test]
async fn per_minion_gives_every_minion_of_a_large_job() {
    let server = Server::start(&[]).await;
    let names: Vec<_> = (0..2100).map(fleet_minion).collect();
    server.push([with(published("j", &[]), json!({ "minions": names }))]).await;
    assert!(jsonl(&server, &["--per", "minion"]).await.iter().map(|row| text(&row["minion"])).eq(&names));
}

#[tokio::test]
async fn per_minion_gives_only_the_matching_minions_each_with_its_own_result() {
    let server = Server::start(&[]).await;
    server.push([published("j", &["db1", "web1", "web2"]), returned("j", "web1", -9), published("k", &["db1"])]).await;
    assert_has(
        &csv(&server, &["--per", "minion", "--minion", "web*"]).await,
        json!([
            { "jid": "j", "fun": "deploy", "job_status": "running", "minion": "web1", "status": "failed", "retcode": "-9" },
            { "jid": "j", "minion": "web2", "status": "pending", "retcode": "" },
        ]),
    );
}

#[tokio::test]
async fn no_csv_cell_starts_a_formula() {
    let server = Server::start(&[]).await;
    let call = json!({ "fun": " +1", "tgt": "\u{1b}[0m＝1", "user": "@a" });
    server.push([with(published("=1+1", &["-m"]), call)]).await;
    assert_has(&csv(&server, &[]).await, json!([{ "jid": "'=1+1", "fun": "' +1", "tgt": "'＝1", "user": "'@a" }]));
    assert_has(&csv(&server, &["--per", "minion"]).await, json!([{ "jid": "'=1+1", "minion": "'-m" }]));
}

#[tokio::test]
async fn no_format_lets_a_terminal_escape_through() {
    let server = Server::start(&[]).await;
    let escapes = "\u{1b}]0;title\u{7}\u{9b}2J\u{1b}[31m\r";
    let call = json!({ "fun": escapes, "arg": [escapes], "tgt": escapes, "user": escapes });
    server.push([with(published("j", &["a"]), call)]).await;
    for flags in [&["--all"][..], &["--format", "csv"], &["--format", "jsonl"], &["--format", "csv", "--per", "minion"]]
    {
        let text = output(&server, flags).await;
        assert!(!text.contains(|c: char| c.is_control() && c != '\n'), "{text:?}");
    }
    assert_eq!(jsonl(&server, &[]).await[0]["tgt"], escapes);
}

#[tokio::test]
async fn a_bad_flag_is_named_and_nothing_is_written() {
    let server = Server::start(&[]).await;
    for (flags, named) in [
        (&["--format", "xml"][..], "--format"),
        (&["--per", "minion"], "--format"),
        (&["--all", "--limit", "5"], "--limit"),
        (&["--json", "--all"], "--all"),
        (&["--json", "--format", "csv"], "--format"),
        (&["--format", "csv", "--minion", "["], "--minion"),
        (&["--format", "csv", "--status", "broken"], "`status`"),
    ] {
        let (code, stdout, stderr) = server.run(&[&["jobs"], flags].concat()).await;
        assert_eq!((code, stdout.as_str()), (2, ""));
        assert_says(stderr, named);
    }
}
