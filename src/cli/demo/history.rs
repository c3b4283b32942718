//! A made-up past for the demo's fleet. It goes straight to the journal, as a pushed report cannot be dated.

use std::time::Duration;

use serde_json::json;

use super::samples::{SILENT_WORKER, WORKERS};
use crate::job::{
    Announcement, Call, Change, Draft, Jid, MinionId, Outcome, Report, RunTimes, SourceKind, Step, StepStatus,
};
use crate::journal::Submission;
use crate::source::Core;
use crate::system::clock;

pub const FULL_RUN_FUN: &str = "demo.converge";

const OTHER_MINIONS: &[&str] = &["web4", "web5", "web6", "db2", "lb1", "lb2", "mail1", "queue1", "search1"];
const STEPS: &[(&str, &str)] = &[
    ("packages", "base packages"),
    ("ntp-config", "/etc/ntp.conf"),
    ("tls-certificate", "/etc/ssl/site.pem"),
    ("log-volume", "/var/log"),
    ("app-service", "app"),
];

/// The last is a dry run on the load balancers alone.
const ROUNDS: u32 = 13;
const BETWEEN_ROUNDS: Duration = Duration::from_secs(2 * 3600);

/// What is wrong with a step in a round, if anything.
fn trouble(minion: &str, step: &str, round: u32) -> Option<(StepStatus, &'static str)> {
    let expired = (StepStatus::Failed, "the certificate could not be renewed: rate limit exceeded");
    match (step, minion, round) {
        ("tls-certificate", "web4", 9..) | ("tls-certificate", "web5" | "web6", 11..) => Some(expired),
        ("log-volume", "db1", 12..) | ("log-volume", "queue1", 5..=7) => {
            Some((StepStatus::Failed, "no space left on device"))
        }
        ("packages", "web2" | "search1", 11) => {
            Some((StepStatus::Failed, "could not get the lock of the package manager"))
        }
        ("ntp-config", _, ROUNDS) => {
            Some((StepStatus::WouldChange, "the file was edited by hand, and would be restored"))
        }
        _ => None,
    }
}

fn returned(jid: &Jid, minion: &str, round: u32, is_first: bool) -> Draft {
    // A job that is announced with its returns takes its times from the first, so that one is the longest.
    let millis = if is_first { 9000..9200 } else { 6000..9000 };
    let step = |&(id, name): &(&str, &str)| {
        let (status, comment) = trouble(minion, id, round).unwrap_or((StepStatus::Succeeded, "in the correct state"));
        let (id, name, comment) = (id.into(), name.into(), comment.into());
        let duration_ms = Some(fastrand::u32(millis.clone()).into());
        Step { id, name, status, changed: false, comment, changes: json!({}), duration_ms }
    };
    let steps: Vec<_> = STEPS.iter().map(step).collect();
    let duration = Duration::from_secs_f64(steps.iter().filter_map(|step| step.duration_ms).sum::<f64>() / 1000.0);
    let start = clock::now() - BETWEEN_ROUNDS * (ROUNDS - round) - Duration::from_secs(600);
    let outcome =
        Outcome { steps, success: Some(true), times: Some(RunTimes { start, duration }), ..Outcome::default() };
    Report::new(jid.clone(), Change::Returned(MinionId::lossy(minion), outcome.into()))
}

fn announced(jid: &Jid, tgt: &str, minions: &[&str], is_dry_run: bool) -> Draft {
    let call = Call { dry_run: Some(is_dry_run), ..Call::new(FULL_RUN_FUN, &[], tgt.into(), Some("demo".into())) };
    let minions = minions.iter().copied().map(MinionId::lossy).collect();
    Report::new(jid.clone(), Change::Announced(Announcement { call, minions, ..Announcement::default() }))
}

pub async fn record(core: &Core) -> anyhow::Result<()> {
    let jid = |round| Jid::lossy(&format!("demo-converge-{round}"));
    let mut drafts = Vec::new();
    for round in 1..=ROUNDS {
        let is_dry_run = round == ROUNDS;
        let (tgt, minions) =
            if is_dry_run { ("lb*", vec!["lb1", "lb2"]) } else { ("*", [WORKERS, OTHER_MINIONS].concat()) };
        drafts.push(announced(&jid(round), tgt, &minions, is_dry_run));
        drafts.extend(minions.iter().map(|minion| returned(&jid(round), minion, round, *minion == minions[0])));
    }
    // This one is real: it times out while you watch, and its minion turns silent.
    drafts.push(announced(&jid(ROUNDS + 1), SILENT_WORKER, &[SILENT_WORKER], false));
    let reports = drafts.into_iter().map(|draft| core.redactor.redact(draft)).collect();
    core.journal.submit(Submission::Reports(SourceKind::Push.into(), reports)).await?;
    Ok(())
}
