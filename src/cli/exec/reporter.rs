//! Tells the server about a command, as far as the server can be told.

use std::convert::Infallible;
use std::time::Duration;

use serde_json::{Value, json};
use tokio::time::{sleep, timeout};

use super::command::Ended;
use crate::cli::complain;
use crate::client::{Client, ClientError};
use crate::job::{Jid, MinionId};

const LONGEST_SILENCE: Duration = Duration::from_secs(15);
const RETRY_AFTER: Duration = Duration::from_millis(500);

/// How long the result waits for a server that has answered before, and so is probably restarting.
const PATIENCE: Duration = Duration::from_secs(30);
/// The same for one that never has.
const BRIEF_PATIENCE: Duration = Duration::from_secs(3);

pub struct Reporter {
    client: Client,
    published: Value,
    jid: Jid,
    minion: MinionId,
    was_heard: bool,
}

impl Reporter {
    pub fn new(client: Client, published: Value, jid: Jid, minion: MinionId) -> Self {
        Self { client, published, jid, minion, was_heard: false }
    }

    /// Reports are idempotent, so each request says everything so far, and none depends on an earlier one.
    fn so_far(&self) -> Vec<Value> {
        vec![self.published.clone(), json!({ "type": "minion-started", "jid": self.jid, "minion": self.minion })]
    }

    pub async fn show_life(&mut self) -> Infallible {
        let mut is_failing = false;
        loop {
            let pushed = self.client.push(&self.so_far()).await;
            if let (Err(error), false) = (&pushed, is_failing) {
                complain(format_args!("{error}; the command goes on"));
            }
            is_failing = pushed.is_err();
            self.was_heard |= pushed.is_ok();
            sleep(match pushed {
                Ok(receipt) => receipt.timeout().map_or(LONGEST_SILENCE, |allowed| (allowed / 4).min(LONGEST_SILENCE)),
                Err(error) if error.is_transient() => RETRY_AFTER,
                Err(_) => LONGEST_SILENCE,
            })
            .await;
        }
    }

    pub async fn report_end(&self, ended: &Ended) {
        let mut reports = self.so_far();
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

        let mut failure: Option<ClientError> = None;
        let attempts = async {
            loop {
                match self.client.push(&reports).await {
                    Ok(receipt) => return Some(receipt),
                    Err(error) if error.is_transient() => failure = Some(error),
                    Err(error) => return failure.replace(error).and(None),
                }
                sleep(RETRY_AFTER).await;
            }
        };
        let Self { jid, minion, .. } = self;
        match timeout(if self.was_heard { PATIENCE } else { BRIEF_PATIENCE }, attempts).await {
            Ok(Some(receipt)) if receipt.other_returns > 0 => complain(format_args!(
                "{minion} had already returned in job {jid}, and that result stands; use a new --jid for each run"
            )),
            Ok(Some(_)) => {}
            Ok(None) | Err(_) => {
                let why = failure.map_or_else(|| "the server did not answer".into(), |error| error.to_string());
                complain(format_args!("the result of job {jid} was not recorded: {why}"));
            }
        }
    }
}
