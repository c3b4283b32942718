//! A demo minion: receives its jobs over WebSocket, runs their steps, and pushes reports.

use std::process::Stdio;
use std::time::Instant;

use clap::Args;
use rustix::process::{Signal, kill_current_process_group};
use serde_json::{Value, json};
use tokio::io::{AsyncRead, AsyncReadExt};
use tokio::process::Command;

use super::samples::{PROGRESS_BAR, SAMPLES, SILENT_WORKER, Sample, SampleStep, pace};
use crate::cli::ClientFlags;
use crate::client::{Body, Client, StreamItem};
use crate::job::{Jid, MinionId};

#[derive(Args)]
pub struct Worker {
    name: MinionId,
    #[command(flatten)]
    server: ClientFlags,
}

impl Worker {
    /// Works until its input is closed, which happens however the demo ends.
    pub async fn run(self) -> anyhow::Result<()> {
        let client = self.server.client()?;
        tokio::select! {
            _ = async { tokio::io::copy(&mut tokio::io::stdin(), &mut tokio::io::sink()).await } => {}
            worked = self.work(&client) => worked?,
        }
        // The demo gave it a process group of its own, so this ends the running step too.
        if rustix::process::getpgrp() == rustix::process::getpid() {
            kill_current_process_group(Signal::TERM)?;
        }
        Ok(())
    }

    async fn work(&self, client: &Client) -> anyhow::Result<()> {
        let mut jobs = client.follow(&[("type", "published"), ("minion", self.name.as_str())], "start");
        loop {
            if let StreamItem::Event(event) = jobs.next().await?
                && let Body::Published { jid, fun, .. } = event.body
                && let Some(sample) = SAMPLES.iter().find(|sample| sample.fun == fun)
                && self.name.as_str() != SILENT_WORKER
            {
                self.run_job(client, &jid, sample).await?;
            }
        }
    }

    async fn run_job(&self, client: &Client, jid: &Jid, sample: &Sample) -> anyhow::Result<()> {
        let report = async |kind: &str, mut report: Value| {
            report["type"] = kind.into();
            report["jid"] = json!(jid);
            report["minion"] = json!(self.name);
            // This fails only once the demo is ending.
            let _ = client.push(&[report]).await;
        };
        report("minion-started", json!({})).await;
        let mut steps = Vec::new();
        let mut retcode = 0;
        for (done, step) in sample.steps.iter().enumerate() {
            if retcode != 0 {
                steps.push(json!({ "id": step.id, "status": "skipped", "comment": "An earlier step failed" }));
                continue;
            }
            report("minion-progress", json!({ "step": step.id, "done": done, "total": sample.steps.len() })).await;
            let (result, code) =
                self.run_step(jid, step, &async |printed| report("minion-output", printed).await).await?;
            retcode = code;
            steps.push(result);
        }
        let summary = if retcode == 0 { "done" } else { "stopped at a failed step" };
        report("minion-returned", json!({ "retcode": retcode, "return": summary, "steps": steps })).await;
        Ok(())
    }

    async fn run_step(
        &self,
        jid: &Jid,
        step: &SampleStep,
        print: &impl AsyncFn(Value),
    ) -> anyhow::Result<(Value, i32)> {
        let began = Instant::now();
        print(json!({ "text": format!("\x1b[1;36m==> {}\x1b[0m\n", step.id) })).await;
        let variables = [("MINION", self.name.as_str()), ("PACE", pace(self.name.as_str())), ("JID", jid.as_str())];
        let mut command = Command::new("sh");
        command.args(["-c", &format!("{PROGRESS_BAR}{}", step.script)]).envs(variables).kill_on_drop(true);
        let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()?;
        let (stdout, stderr) =
            tokio::join!(pass_on(child.stdout.take(), "stdout", print), pass_on(child.stderr.take(), "stderr", print));
        let status = child.wait().await?;
        let succeeded = status.success();
        let retcode = status.code().unwrap_or(1);
        let result = json!({
            "id": step.id,
            "status": if succeeded { "succeeded" } else { "failed" },
            "changed": succeeded && step.changes,
            "comment": if succeeded { stdout.lines().last().unwrap_or("").to_owned() } else { format!("Exited with {retcode}") },
            "changes": if succeeded { json!({}) } else { json!({ "retcode": retcode, "stderr": stderr.trim() }) },
            "duration_ms": began.elapsed().as_millis(),
        });
        Ok((result, retcode))
    }
}

/// Reports a stream as it comes, and gives all of it. The samples print only ASCII, so no character can be split.
async fn pass_on(from: Option<impl AsyncRead + Unpin>, stream: &str, print: &impl AsyncFn(Value)) -> String {
    let (mut all, mut buffer) = (String::new(), [0; 4096]);
    let Some(mut from) = from else { return all };
    while let Ok(read @ 1..) = from.read(&mut buffer).await {
        let text = String::from_utf8_lossy(&buffer[..read]);
        print(json!({ "stream": stream, "text": text })).await;
        all += &text;
    }
    all
}
