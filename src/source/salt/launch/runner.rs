//! A runner, such as an orchestration.
//!
//! Salt chooses its jid, and names that only in its answer. Without the answer nothing can tell whether the runner
//! started, so it is never sent a second time.

use std::time::Duration;

use serde_json::{Value, json};

use super::{Result, announcing, lowstate_of};
use crate::job::{Action, Change};
use crate::source::salt::Master;
use crate::source::salt::api::ApiError;
use crate::source::salt::bus::event::joined;
use crate::source::{Caller, Launched, Order};
use crate::store::Launch;

/// The runner's own process announces it, once that has loaded its modules.
const ANNOUNCEMENT_WAIT: Duration = Duration::from_secs(15);

impl Master {
    pub(super) async fn send_runner(
        &self,
        caller: &Caller,
        launch: &Launch,
        order: &Order,
        is_first: bool,
    ) -> Result<Launched> {
        let fun = format!("runner.{}", joined(&order.fun));
        let unclear = |cause: ApiError| super::unclear(order, &launch.jid, cause);
        let jid = if launch.is_confirmed {
            launch.jid.clone()
        } else if is_first {
            let mut call = lowstate_of(order);
            call.insert("client".into(), "runner_async".into());
            match self.call_as(caller, &Value::Object(call)).await {
                Ok(started) => {
                    let no_jid = || unclear(ApiError::Failed("its answer has no jid".into()));
                    self.jids.ours(started["jid"].as_str().ok_or_else(no_jid)?)
                }
                Err(error) if error.is_unclear() => return Err(unclear(error)),
                Err(error) => return Err(self.refusal(caller, &fun, error)),
            }
        } else {
            return Err(unclear(ApiError::Failed("an earlier request with this key got no answer".into())));
        };

        // The launch moves from the jid that we chose to the real one.
        let chosen = launch.jid.clone();
        let started = Launch { jid: jid.clone(), is_confirmed: true, ..launch.clone() };
        let moved = self.core.journal.edit(move |store| {
            store.remove::<Launch>(&chosen)?;
            store.put(&started.jid, &started)
        });
        moved.await?;
        // The job may have been recorded already, without its launcher.
        self.report_change(&jid, Change::Acted(Action::Launched { by: launch.by.clone(), rerun_of: None })).await?;

        if !self.await_announcement(&jid, ANNOUNCEMENT_WAIT).await?.is_some_and(|stored| stored.job.is_announced()) {
            let salt_jid = self.jids.salt_jid(&jid).unwrap_or(jid.as_str());
            let mut event = announcing(format!("salt/run/{salt_jid}/new"), lowstate_of(order));
            let known =
                [("fun", json!(fun)), ("fun_args", event.get("arg").clone()), ("user", json!(self.user_of(caller)))];
            event.data.extend(known.map(|(key, value)| (key.into(), value)));
            self.report(self.translate(vec![event])).await?;
        }
        Ok(Launched { jid, replayed: !is_first })
    }
}
