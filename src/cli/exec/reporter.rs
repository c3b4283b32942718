//! Reports a command to the server, if the server can be reached.

use std::cell::{Cell, OnceCell};
use std::convert::Infallible;
use std::time::Duration;

use backon::Retryable;
use serde_json::{Value, json};
use tokio::time::{Instant, sleep, sleep_until, timeout, timeout_at};

use super::command::Ended;
use super::outbox::Outbox;
use crate::cli::complain;
use crate::client::{Client, ClientError};
use crate::job::{Jid, MinionId, Printed};

const HEARTBEAT_INTERVAL: Duration = Duration::from_secs(15);
const RETRY_AFTER: Duration = Duration::from_millis(500);

/// Lets a command's small writes gather into one request.
const OUTPUT_INTERVAL: Duration = Duration::from_millis(40);

/// How long the result waits for a server that has answered before, and so is probably restarting.
const PATIENCE: Duration = Duration::from_secs(30);
/// The same for one that never has.
const BRIEF_PATIENCE: Duration = Duration::from_secs(3);

pub struct Reporter<'a> {
    client: Client,
    published: Value,
    jid: Jid,
    minion: MinionId,
    /// Trouble is then told only at the end, and only if it cost the result.
    is_quiet: bool,
    outbox: &'a Outbox,
    has_reached_server: Cell<bool>,
    /// A request with output has been begun, and so may have been stored.
    has_sent_output: Cell<bool>,
    /// Why the server takes no output.
    output_refusal: OnceCell<ClientError>,
}

impl<'a> Reporter<'a> {
    pub fn new(
        client: Client,
        published: Value,
        jid: Jid,
        minion: MinionId,
        is_quiet: bool,
        outbox: &'a Outbox,
    ) -> Self {
        Self {
            client,
            published,
            jid,
            minion,
            is_quiet,
            outbox,
            has_reached_server: false.into(),
            has_sent_output: false.into(),
            output_refusal: OnceCell::new(),
        }
    }

    /// Reports are idempotent, so each request says everything so far, and none depends on an earlier one.
    fn reports_so_far(&self) -> Vec<Value> {
        vec![self.published.clone(), json!({ "type": "minion-started", "jid": self.jid, "minion": self.minion })]
    }

    pub async fn send_heartbeats(&self) -> Infallible {
        let mut is_failing = false;
        loop {
            let pushed = self.client.push(&self.reports_so_far()).await;
            if let Err(error) = &pushed
                && !is_failing
                && !self.is_quiet
            {
                complain(format_args!("{error}; the command goes on"));
            }
            is_failing = pushed.is_err();
            self.has_reached_server.update(|has_reached| has_reached || pushed.is_ok());
            let pause = match pushed {
                Ok(answer) => answer.timeout.and_then(|seconds| Duration::try_from_secs_f64(seconds / 4.0).ok()),
                Err(error) => error.is_transient().then_some(RETRY_AFTER),
            };
            sleep(pause.unwrap_or(HEARTBEAT_INTERVAL).min(HEARTBEAT_INTERVAL)).await;
        }
    }

    pub async fn send_output(&self) -> Infallible {
        loop {
            self.outbox.wait_for_more().await;
            // The heartbeats tell of trouble.
            while self.empty_outbox().await.is_err() {
                sleep(RETRY_AFTER).await;
            }
        }
    }

    /// It fails only in ways that are worth trying again.
    async fn empty_outbox(&self) -> Result<(), ClientError> {
        while self.output_refusal.get().is_none() {
            let parts = self.outbox.next_request();
            if parts.is_empty() {
                break;
            }
            let next_at = Instant::now() + OUTPUT_INTERVAL;
            match self.push_output(&parts).await {
                Ok(()) => {}
                Err(error) if error.is_transient() => return Err(error),
                Err(error) => _ = self.output_refusal.set(error),
            }
            if self.outbox.is_nearly_empty() {
                sleep_until(next_at).await;
            }
        }
        Ok(())
    }

    async fn push_output(&self, parts: &[Printed]) -> Result<(), ClientError> {
        // The call comes first, as its secrets must be known before the output that repeats them.
        if !self.has_reached_server.get() {
            self.client.push(&self.reports_so_far()).await?;
            self.has_reached_server.set(true);
        }
        let report = |Printed { stream, part, text, .. }: &Printed| json!({ "type": "minion-output", "jid": self.jid, "minion": self.minion, "stream": stream, "part": part, "text": text });
        let is_first = !self.has_sent_output.replace(true);
        let answer = self.client.push(&Vec::from_iter(parts.iter().map(report))).await?;
        if is_first && answer.duplicates > 0 {
            self.outbox.follow_earlier_run();
        } else {
            self.outbox.acknowledge();
        }
        Ok(())
    }

    /// A server of the first release refuses the report's `type`, and has the output in the return.
    fn warn_of_lost_output(&self) {
        let is_old =
            |error: &&ClientError| matches!(error, ClientError::Refused { field: Some(field), .. } if field == "type");
        if let Some(error) = self.output_refusal.get().filter(|error| !is_old(error)) {
            complain(format_args!("not all output of job {} was recorded: {error}", self.jid));
        }
    }

    pub async fn report_end(&self, ended: &Ended) {
        let mut reports = self.reports_so_far();
        let mut value = json!({ "stdout": ended.stdout.text(), "stderr": ended.stderr.text() });
        if let Some(error) = &ended.error {
            value["error"] = error.as_str().into();
        }
        reports.push(json!({
            "type": "minion-returned",
            "jid": self.jid,
            "minion": self.minion,
            "retcode": ended.code,
            "return": value,
            "truncated": ended.stdout.is_cut() || ended.stderr.is_cut(),
        }));

        let patience = if self.has_reached_server.get() { PATIENCE } else { BRIEF_PATIENCE };
        let output_until = Instant::now() + patience / 2;
        let mut last_error = "the server did not answer".to_owned();
        // Output first, because those who follow it stop at the result. But the result must not wait for all of it.
        let send = async || {
            match timeout_at(output_until, self.empty_outbox()).await {
                Ok(sent) => sent?,
                Err(_) => {
                    self.outbox.keep_only_the_end();
                    self.empty_outbox().await?;
                }
            }
            self.client.push(&reports).await
        };
        let attempts = send
            .retry(std::iter::repeat(RETRY_AFTER))
            .when(ClientError::is_transient)
            .notify(|error, _| last_error = error.to_string());
        let pushed = timeout(patience, attempts).await;
        let Self { jid, minion, .. } = self;
        let has_page = self.has_reached_server.get() || matches!(pushed, Ok(Ok(_)));
        if self.is_quiet && ended.code != 0 && has_page {
            complain(format_args!("job {jid} failed with exit code {}, at {}", ended.code, self.client.page_url(jid)));
        }
        match pushed {
            Ok(Ok(answer)) if answer.other_returns > 0 => complain(format_args!(
                "{minion} had already returned in job {jid}, and that result stands; use a new --jid for each run"
            )),
            Ok(Ok(_)) => self.warn_of_lost_output(),
            Ok(Err(error)) => complain(format_args!("the result of job {jid} was not recorded: {error}")),
            Err(_) => complain(format_args!("the result of job {jid} was not recorded: {last_error}")),
        }
    }
}
