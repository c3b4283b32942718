//! Asks a master what an account may run. The `perms` of a login will not do, as they can say more than the master allows.

pub(super) mod entries;

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::try_join_all;
use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio::time::Instant;

use super::api::{Account, ApiError};
use super::bus::event::{list, plain};
use super::is_plain_glob;
use super::own_calls::{PROBE, is_unset, setting_call};
use crate::access::{Acl, ExternalAccount, Rule};
use crate::input::glob::Globs;
use entries::{Entries, Permission, either_pattern, may_match};

/// Salt's own eauths that take their ACL from `external_auth`. Others, such as `rest`, may have one of their own.
const PLAIN_EAUTHS: &[&str] = &["auto", "file", "keystone", "ldap", "mysql", "pam", "pki", "sharedsecret", "yubico"];

/// With one of these, the master does not go by `external_auth` as we read it.
const OTHER_RULES: [&str; 2] = ["eauth_acl_module", "auth.enable_expanded_auth_matching"];

/// All accounts share an answer for this long, as each question is a job on the master.
const ANSWER_LIFE: Duration = Duration::from_secs(30);

pub struct AclReader {
    /// The server's own.
    account: Arc<Account>,
    /// By the call. They are removed as they grow old.
    answers: Mutex<HashMap<String, (Instant, Value)>>,
}

impl AclReader {
    pub fn new(account: Arc<Account>) -> Self {
        Self { account, answers: Mutex::default() }
    }

    /// An error only if the master may answer later.
    pub async fn read(&self, account: &ExternalAccount, claimed: &[Value]) -> Result<Acl, ApiError> {
        match self.read_settings(account, claimed).await {
            Err(error) if !error.is_transient() && !error.is_unclear() => {
                let own = &self.account.credentials.user;
                let fix = format!("The server's account `{own}` needs `'@runner': [config.get]`");
                Ok(Acl { of_groups: claimed.into(), ..nothing(&format!("it cannot be read: {error}. {fix}")) })
            }
            read => read,
        }
    }

    async fn read_settings(&self, account: &ExternalAccount, claimed: &[Value]) -> Result<Acl, ApiError> {
        let ExternalAccount { eauth, user } = account;
        if !PLAIN_EAUTHS.contains(&eauth.as_str()) {
            return Ok(nothing(&format!("the eauth `{eauth}` may keep its own")));
        }
        let keys = [&["external_auth", "permissive_acl", "publisher_acl_blacklist"][..], &OTHER_RULES].concat();
        let answers = try_join_all(keys.iter().map(|key| self.ask(setting_call(key)))).await?;
        let settings: HashMap<_, _> = keys.into_iter().zip(answers).collect();
        let is_set = |key| !is_unset(&settings[key]);
        if let Some(key) = OTHER_RULES.into_iter().find(|key| is_set(*key)) {
            return Ok(nothing(&format!("the master has `{key}` set")));
        }
        let Some(accounts) = settings["external_auth"][eauth].as_object() else {
            return Ok(nothing(&format!("the master has no accounts under `external_auth:{eauth}`")));
        };
        let blacklist = |kind| list(&settings["publisher_acl_blacklist"][kind]).iter().map(plain);
        let forbidden: Option<Vec<_>> = blacklist("modules").map(|module| either_pattern(&module)).collect();
        let Some(forbidden) = forbidden.filter(|_| !blacklist("users").any(|name| may_match(&name, user))) else {
            return Ok(nothing("`publisher_acl_blacklist` may forbid all of it"));
        };

        let entries = Entries::of(accounts, user, claimed, is_set("permissive_acl"));
        let mut acl = Acl::default();
        for Permission { target, calls, written } in entries.permissions(&forbidden, &mut acl.warnings) {
            match self.minions(&target).await? {
                Some(minions) => {
                    acl.summary.push(format!("{} on {target}", written.join(", ")));
                    acl.rules.push(Rule { minions: minions.into(), calls: Some(calls) });
                }
                None => {
                    acl.warnings.push(format!("Salt finds no minion for `{target}` of its ACL, so that grants nothing"))
                }
            }
        }
        Ok(Acl { of_groups: entries.of_groups.iter().map(|entry| json!(entry)).collect(), ..acl })
    }

    /// None if the master finds none, or cannot read the target.
    async fn minions(&self, target: &str) -> Result<Option<Globs>, ApiError> {
        if is_plain_glob(target) {
            return Ok(target.parse().ok());
        }
        // The master answers with the very list that it checks a call against.
        let probe =
            json!({ "client": "local_async", "tgt": target, "tgt_type": "compound", "fun": PROBE, "arg": ["0"] });
        let answer = match self.ask(probe).await {
            Err(ApiError::Failed(_) | ApiError::Rejected(_)) => return Ok(None),
            answer => answer?,
        };
        let mut names: Vec<_> = list(&answer["minions"]).iter().filter_map(Value::as_str).collect();
        names.sort_unstable();
        Ok((!names.is_empty()).then(|| Globs::any_of(&names)))
    }

    async fn ask(&self, call: Value) -> Result<Value, ApiError> {
        let key = call.to_string();
        self.answers.lock().retain(|_, (at, _)| at.elapsed() < ANSWER_LIFE);
        if let Some((_, answer)) = self.answers.lock().get(&key) {
            return Ok(answer.clone());
        }
        let answer = self.account.call(&call).await?;
        self.answers.lock().insert(key, (Instant::now(), answer.clone()));
        Ok(answer)
    }
}

fn nothing(reason: &str) -> Acl {
    Acl { warnings: vec![format!("Salt's ACL grants nothing here, because {reason}")], ..Acl::default() }
}
