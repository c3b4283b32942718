//! Whoever is asking, once their credential has been checked.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::{AccessError, Acl, Credential, ExternalAccount, Grants, LimitedGrants, Scope, TokenLimits};
use crate::job::{LauncherId, text};
use crate::journal::SenderCheck;

#[derive(Clone, Default)]
pub struct Principal {
    /// None for anyone at all, where no sign-in is required.
    pub credential: Option<Credential>,
    pub name: String,
    pub scopes: BTreeSet<Scope>,
    pub limits: TokenLimits,
    /// Present once a credential has been verified.
    pub launcher: Option<LauncherId>,
    pub is_provider_account: bool,
    /// Known only if the login went through us.
    pub account: Option<ExternalAccount>,
    /// Set if it decides what the account reads.
    pub acl: Option<Arc<Acl>>,
    /// Set if it was admitted on trust. Whatever it sends must be stored only if this passes.
    pub check: Option<SenderCheck>,
    /// From `limits` or `acl`.
    pub(super) limited: Option<Arc<LimitedGrants>>,
}

impl Principal {
    pub fn has(&self, scope: Scope) -> bool {
        self.scopes.contains(&scope)
    }

    /// Whether it may read jobs that it did not launch.
    pub fn is_reader(&self) -> bool {
        self.has(Scope::Read) || self.acl.is_some()
    }

    pub fn grants(&self) -> Grants {
        match (&self.limited, &self.launcher) {
            _ if !self.is_reader() && !self.may_launch() => Grants::Nothing,
            (Some(limited), _) => Grants::Limited(limited.clone()),
            _ if self.is_reader() => Grants::Everything,
            (None, launcher) => launcher.clone().map_or(Grants::Nothing, Grants::LaunchedBy),
        }
    }

    /// Whoever may launch may try to kill a job that is not theirs, but only on minions that exist for them.
    pub fn grants_to_kill(&self) -> Grants {
        self.limited.as_ref().map_or(Grants::Everything, |limited| Grants::Limited(limited.in_any_job().into()))
    }

    /// An account's provider decides what that account may run.
    pub fn may_launch(&self) -> bool {
        self.has(Scope::Run) || self.is_provider_account
    }

    /// Whether pages offer to kill and to run again. Without the scope, they ask for a provider's password.
    pub fn may_act(&self) -> bool {
        self.may_launch() || self.credential.is_none()
    }

    /// What it may see, to follow "You see".
    pub fn describe_grants(&self) -> String {
        const OWN: &str = "the jobs that you launched through jobtide";
        match (&self.acl, &self.limits.minions) {
            _ if !self.is_reader() && !self.may_launch() => "no jobs".into(),
            (Some(acl), _) if acl.summary.is_empty() => format!("only {OWN}"),
            (Some(acl), _) => {
                format!("{OWN}, and what Salt lets you run: {}", text::cut(&acl.summary.join("; "), 1000))
            }
            (None, Some(minions)) => {
                let jobs = if self.is_reader() { String::new() } else { format!(", in {OWN}") };
                format!("only the minions {}{jobs}", text::cut(minions.as_str(), 1000))
            }
            (None, None) if self.is_reader() => "every job".into(),
            (None, None) => format!("only {OWN}"),
        }
    }

    pub fn lacks(&self, scope: Scope) -> AccessError {
        let name = &self.name;
        AccessError::Forbidden(if !self.is_provider_account {
            format!("the token `{name}` lacks the scope `{scope}`; `jobtide token create` makes one that has it")
        } else if scope == Scope::Read {
            format!("{name} sees only the jobs that it launched; --salt-readers or --salt-acl can grant it more")
        } else {
            format!("a Salt account cannot do this; use a token with the scope `{scope}`")
        })
    }

    /// For what tells of every minion.
    pub fn require_everything(&self) -> Result<(), AccessError> {
        match self.grants() {
            Grants::Everything => Ok(()),
            Grants::Limited(_) => {
                Err(AccessError::Forbidden(format!("this tells of every minion, and {} sees only some", self.name)))
            }
            _ => Err(self.lacks(Scope::Read)),
        }
    }
}
