//! The audit trail: who signed in, launched or killed a job, or changed a token.

use std::net::IpAddr;

use serde::{Deserialize, Serialize};

use super::{Param, Result, Snapshot, Transaction, params, tables};
use crate::job::{Jid, Time, words};

words! {
    AuditAction { SignIn, Launch, LaunchFailed, Kill, KillFailed, TokenCreate, TokenRevoke }
}

/// It holds no arguments, and so no secret.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct AuditEntry {
    pub time: Time,
    pub action: AuditAction,
    /// The name of a token, of an account, or of the system's user who ran a command on the store.
    pub by: String,
    /// None for a command on the store.
    pub from: Option<IpAddr>,
    pub jid: Option<Jid>,
    pub detail: String,
}

impl Snapshot<'_> {
    /// The latest `limit` entries from `since` on, oldest first.
    pub fn audit_trail(&self, since: Time, limit: usize) -> Result<Vec<AuditEntry>> {
        let sql = "SELECT state FROM audit WHERE time >= $1 ORDER BY seq DESC LIMIT $2";
        Ok(self.db.all(sql, &params![since, limit], |row| row.json(0))?.into_iter().rev().collect())
    }
}

impl Transaction<'_> {
    pub fn add_to_audit_trail(&mut self, entry: &AuditEntry) -> Result<()> {
        let seq: i64 = self.db.one("SELECT coalesce(max(seq), 0) + 1 FROM audit", &[], |row| row.get(0))?;
        self.db.insert(&tables::AUDIT, &mut [params![seq, entry.time, Param::json(entry)]].into_iter(), "")
    }
}
