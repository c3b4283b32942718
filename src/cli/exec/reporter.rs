//! Reports a command to the server, if the server can be reached.

use std::convert::Infallible;
use std::time::Duration;

use backon::Retryable;
use serde_json::{Value, json};
use tokio::time::{sleep, timeout};

use super::command::Ended;
use crate::cli::complain;
use crate::client::{Client, ClientError};
use crate::job::{Jid, MinionId};

const HEARTBEAT_INTERVAL: Duration = Duration::from_secs(15);
const RETRY_AFTER: Duration = Duration::from_millis(500);

/// How long the result waits for a server that has answered before, and so is probably restarting.
const PATIENCE: Duration = Duration::from_secs(30);
/// The same for one that never has.
const BRIEF_PATIENCE: Duration = Duration::from_secs(3);

pub struct Reporter {
    pub client: Client,
    pub published: Value,
    pub jid: Jid,
    pub minion: MinionId,
    /// Trouble is then told only at the end, and only if it cost the result.
    pub is_quiet: bool,
    pub has_reached_server: bool,
}

impl Reporter {
    /// Reports are idempotent, so each request says everything so far, and none depends on an earlier one.
    fn reports_so_far(&self) -> Vec<Value> {
        vec![self.published.clone(), json!({ "type": "minion-started", "jid": self.jid, "minion": self.minion })]
    }

    pub async fn send_heartbeats(&mut self) -> Infallible {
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
            self.has_reached_server |= pushed.is_ok();
            let pause = match pushed {
                Ok(answer) => answer.timeout.and_then(|seconds| Duration::try_from_secs_f64(seconds / 4.0).ok()),
                Err(error) => error.is_transient().then_some(RETRY_AFTER),
            };
            sleep(pause.unwrap_or(HEARTBEAT_INTERVAL).min(HEARTBEAT_INTERVAL)).await;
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

        let mut last_error = "the server did not answer".to_owned();
        let attempts = (|| self.client.push(&reports))
            .retry(std::iter::repeat(RETRY_AFTER))
            .when(ClientError::is_transient)
            .notify(|error, _| last_error = error.to_string());
        let pushed = timeout(if self.has_reached_server { PATIENCE } else { BRIEF_PATIENCE }, attempts).await;
        let Self { jid, minion, .. } = self;
        let has_page = self.has_reached_server || matches!(pushed, Ok(Ok(_)));
        if self.is_quiet && ended.code != 0 && has_page {
            complain(format_args!("job {jid} failed with exit code {}, at {}", ended.code, self.client.page_url(jid)));
        }
        match pushed {
            Ok(Ok(answer)) if answer.other_returns > 0 => complain(format_args!(
                "{minion} had already returned in job {jid}, and that result stands; use a new --jid for each run"
            )),
            Ok(Ok(_)) => {}
            Ok(Err(error)) => complain(format_args!("the result of job {jid} was not recorded: {error}")),
            Err(_) => complain(format_args!("the result of job {jid} was not recorded: {last_error}")),
        }
    }
}
