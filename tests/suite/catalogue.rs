//! The calls in `tests/catalogue`: no verdict may differ from what really happened.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::support::*;

/// The header of `calls.toml` explains these.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Call {
    pub sls: Option<String>,
    pub setup: Option<String>,
    pub run: String,
    pub fun: Option<String>,
    pub done: String,
    pub cleanup: Option<String>,
    status: Option<String>,
    reason: Option<String>,
    only: Option<String>,
}

/// What one call did on a real Salt.
#[derive(Serialize, Deserialize)]
pub struct Truth {
    pub jid: String,
    pub done: bool,
}

/// Those that this Salt has, in the file's order: some build on the one before.
pub fn calls(version: &str) -> Vec<(String, Call)> {
    let file = std::fs::read_to_string(source_file("tests/catalogue/calls.toml")).unwrap();
    let mut calls: Vec<_> =
        toml::from_str::<BTreeMap<String, toml::Spanned<Call>>>(&file).unwrap().into_iter().collect();
    calls.sort_by_key(|(_, call)| call.span().start);
    let calls = calls.into_iter().map(|(name, call)| (name, call.into_inner()));
    calls.filter(|(_, call)| call.only.as_ref().is_none_or(|only| version.starts_with(only))).collect()
}

pub fn recording(version: &str, extension: &str) -> PathBuf {
    source_file(&format!("tests/catalogue/salt-{version}.{extension}"))
}

/// Fails with every call whose verdict or reason is wrong.
pub async fn assert_verdicts(server: &Server, version: &str, truths: &BTreeMap<String, Truth>) {
    let calls = calls(version);
    assert_eq!(calls.len(), truths.len(), "calls.toml has changed; record it again, as its README says");
    let done = truths.values().filter(|truth| truth.done).count();
    assert!(done >= 40 && truths.len() - done >= 40, "only {done} of {} did their work", truths.len());

    let mut wrong = Vec::new();
    for (name, call) in calls {
        let Truth { jid, done } = &truths[&name];
        let job = server.finished(jid).await;
        let rows = job["minions"].as_array().unwrap().iter().chain([&job]);
        let reasons: Vec<_> = rows.filter_map(|row| row["reason"].as_str()).collect();
        let status = if *done { "succeeded" } else { call.status.as_deref().unwrap_or("failed") };
        let has_reason = call.reason.as_ref().is_none_or(|part| reasons.iter().any(|reason| reason.contains(part)));
        if job["status"] != status || !has_reason {
            wrong.push(format!("{name} ({jid}): should be {status}, and is {} {reasons:?}", job["status"]));
        }
    }
    assert!(wrong.is_empty(), "on Salt {version}:\n{}", wrong.join("\n"));
}

async fn replay(version: &str) {
    let (mut bus, server) = Bus::with_server(&[]).await;
    bus.write(&std::fs::read(recording(version, "ipc.bin")).unwrap()).await;
    bus.settle(&server).await;
    let truths = serde_json::from_slice(&std::fs::read(recording(version, "json")).unwrap()).unwrap();
    assert_verdicts(&server, version, &truths).await;
}

#[tokio::test]
async fn no_recorded_verdict_of_salt_3006_is_false() {
    replay("3006.29").await;
}

#[tokio::test]
async fn no_recorded_verdict_of_salt_3008_is_false() {
    replay("3008.4").await;
}
