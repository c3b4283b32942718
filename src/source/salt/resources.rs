//! Salt 3008's resources: devices that are targeted like minions, and that a managing minion acts for.
//!
//! A resource answers no probe. Its managing minion keeps one record of a job for itself and all of its resources, and
//! removes the record when the first of them ends. A job's events do not say which names are resources, so this module
//! remembers every one that it learns of.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio::sync::Notify;

use super::api::Account;
use super::own_calls::{LIST_RESOURCES, PROBE, runner_call};
use crate::job::{MAX_MINIONS, MinionId};

const LIST_INTERVAL: Duration = Duration::from_secs(60);

/// Keeps a probe's target far below the size at which the master would trim it.
const MAX_PER_PROBE: usize = 1000;

#[derive(Clone, Default)]
pub struct Resources {
    types: Arc<Mutex<HashMap<MinionId, String>>>,
    list_is_wanted: Arc<Notify>,
    /// None until the master has fired an event.
    is_3008: Arc<Mutex<Option<bool>>>,
}

impl Resources {
    /// Learns the master's version from the stamp of an event that the master made. Only 3008 puts a time zone there.
    pub fn read_stamp(&self, stamp: &Value) {
        let Some(stamp) = stamp.as_str() else { return };
        let is_3008 = stamp.ends_with("+00:00");
        let was_3008 = self.is_3008.lock().replace(is_3008) == Some(true);
        // An older master would log a request for resources as an error.
        if is_3008 && !was_3008 {
            self.want_list();
        }
    }

    /// Whether the master is known to be older than Salt 3008.
    pub fn is_before_3008(&self) -> bool {
        *self.is_3008.lock() == Some(false)
    }

    pub fn add(&self, kind: &str, id: MinionId) {
        let mut types = self.types.lock();
        if types.len() < MAX_MINIONS {
            types.insert(id, kind.into());
        }
    }

    /// Takes the answer of [`LIST_RESOURCES`], which replaces what was known.
    pub fn read_list(&self, list: &Value) {
        let Some(list) = list.as_object() else { return };
        let names = list.keys().filter_map(|name| name.split_once(':')).take(MAX_MINIONS);
        *self.types.lock() = names.map(|(kind, id)| (MinionId::lossy(id), kind.into())).collect();
    }

    /// Learns from a compound target with terms such as `T@dummy:dummy-01`, or from one that is only `T@dummy`.
    pub fn read_target(&self, target: &str, listed: &[MinionId]) {
        for term in target.split_whitespace().filter_map(|word| word.strip_prefix("T@")) {
            match term.split_once(':') {
                Some((kind, id)) => self.add(kind, MinionId::lossy(id)),
                None if target.trim().strip_prefix("T@") == Some(term) => {
                    for id in listed {
                        self.add(term, id.clone());
                    }
                }
                None => {}
            }
        }
    }

    pub fn is_empty(&self) -> bool {
        self.types.lock().is_empty()
    }

    pub fn among(&self, minions: &[MinionId]) -> Vec<MinionId> {
        let types = self.types.lock();
        minions.iter().filter(|id| types.contains_key(id)).cloned().collect()
    }

    /// A probe that the managing minions of these resources answer. None if none of them is known.
    pub fn probe(&self, jid: &str, resources: &[MinionId]) -> Option<Value> {
        let types = self.types.lock();
        let terms = resources.iter().filter_map(|id| Some(format!("T@{}:{id}", types.get(id)?)));
        let terms: Vec<_> = terms.filter(|term| !term.contains(char::is_whitespace)).take(MAX_PER_PROBE).collect();
        // A managing minion ignores a target of resources alone. The last term matches nobody.
        let target = format!("{} or E@^$", terms.join(" or "));
        let probe =
            json!({ "client": "local_async", "tgt": target, "tgt_type": "compound", "fun": PROBE, "arg": [jid] });
        (!terms.is_empty()).then_some(probe)
    }

    pub fn want_list(&self) {
        self.list_is_wanted.notify_one();
    }

    /// Asks for the list whenever it is wanted. The answer comes on the bus.
    pub async fn keep_listed(&self, account: &Account) {
        loop {
            self.list_is_wanted.notified().await;
            match account.call(&runner_call(LIST_RESOURCES)).await {
                Ok(_) => {}
                Err(error) if error.is_transient() => self.want_list(),
                Err(error) => tracing::info!(%error, "cannot list the master's resources, if it has any"),
            }
            tokio::time::sleep(LIST_INTERVAL).await;
        }
    }
}
