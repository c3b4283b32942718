//! A job for all of its minions at once.
//!
//! We choose its jid. If a failure leaves it unclear whether Salt got the job, it is sent again only once the job cache
//! says that it has no such job. It keeps its jid, so minions that have seen it ignore it.

use std::time::Duration;

use serde_json::{Value, json};

use super::{Result, announcing, lowstate_of};
use crate::source::salt::api::{ApiError, lowstate};
use crate::source::salt::bus::event::{joined, minions};
use crate::source::salt::cache::{self, Cached};
use crate::source::salt::recover::CACHE_LIFE;
use crate::source::salt::{Master, own_calls};
use crate::source::{Caller, LaunchError, Launched, Order};
use crate::store::Launch;
use crate::system::clock;

const ANNOUNCEMENT_WAIT: Duration = Duration::from_secs(2);

impl Master {
    pub(super) async fn send_single(
        &self,
        caller: &Caller,
        launch: &mut Launch,
        order: &Order,
        is_first: bool,
    ) -> Result<Launched> {
        let jid = &launch.jid.clone();
        let salt_jid = self.jids.salt_jid(jid).unwrap_or(jid.as_str());
        let unclear = |cause: ApiError| super::unclear(order, jid, cause);
        if !is_first {
            let look_up = own_calls::job_call(salt_jid);
            let entry = match &self.account {
                Some(account) => account.call(&look_up).await,
                None => self.call_as(caller, &look_up).await,
            };
            match cache::read(salt_jid, entry.map_err(unclear)?) {
                Cached::Found(events) if !events.is_empty() => {
                    self.record_recovered(events).await?;
                    return Ok(Launched { jid: jid.clone(), replayed: true });
                }
                Cached::Absent if clock::now().since(launch.first_sent_at) < CACHE_LIFE / 2 => {}
                _ => return Err(unclear(ApiError::Failed("its job cache cannot say whether the job ran".into()))),
            }
            self.renew_lease(caller, launch).await?;
        }

        let mut call = lowstate_of(order);
        lowstate::ask_for_evidence(&mut call, salt_jid);
        call.insert("client".into(), "local_async".into());
        let published = match self.call_as(caller, &Value::Object(call.clone())).await {
            Ok(published) if published.get("jid").is_none() => return Err(LaunchError::NoMatch),
            Err(error) if !error.is_unclear() => return Err(self.refusal(caller, &joined(&order.fun), error)),
            published => published,
        };
        match (self.await_announcement(jid, ANNOUNCEMENT_WAIT).await?, published) {
            (Some(stored), _) if stored.job.is_announced() => {}
            // The master's `new` event did not arrive, so salt-api's answer stands in for it.
            (_, Ok(published)) => {
                call.insert("minions".into(), json!(minions(&published["minions"])));
                self.report(self.translate(vec![announcing(format!("salt/job/{salt_jid}/new"), call)])).await?;
            }
            (Some(_), Err(_)) => {}
            (None, Err(error)) => return Err(unclear(error)),
        }
        Ok(Launched { jid: jid.clone(), replayed: false })
    }
}
