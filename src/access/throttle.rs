//! Slows the guessing of passwords.
//!
//! Each failure adds a penalty of some seconds to its address and its account. Past a limit, attempts are refused.

use std::collections::HashMap;
use std::net::{IpAddr, Ipv4Addr};
use std::time::Duration;

use parking_lot::Mutex;
use tokio::time::Instant;

use super::{AccessError, Credential, Result, sha256};
use crate::job::Jid;
use crate::job::text::one_line;
use crate::store::{AuditAction, AuditEntry};
use crate::system::clock;

/// The penalty from which attempts are refused: five failures for an account, and ten for an address.
const LIMIT: Duration = Duration::from_secs(54);
const PER_ACCOUNT: Duration = Duration::from_secs(12);
const PER_ADDRESS: Duration = Duration::from_millis(5700);
const MAX_GUESSERS: usize = 100_000;

/// Where a request comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Peer(pub IpAddr);

impl Peer {
    pub const UNKNOWN: Self = Self(IpAddr::V4(Ipv4Addr::UNSPECIFIED));

    /// Of something that was done just now, from here.
    pub fn audit_entry(self, action: AuditAction, by: &str, jid: Option<&Jid>, detail: &str) -> AuditEntry {
        let (by, from, jid) = (one_line(by), Some(self.0.to_canonical()), jid.cloned());
        AuditEntry { time: clock::now(), action, by, from, jid, detail: one_line(detail) }
    }
}

#[derive(Clone, Copy)]
pub struct Attempt<'a> {
    pub peer: Peer,
    pub user: Option<&'a str>,
}

#[derive(PartialEq, Eq, Hash)]
enum Guesser {
    Address(IpAddr),
    Account(String),
}

impl Attempt<'_> {
    /// Anyone can choose the name, and people paste tokens into the wrong field.
    pub(super) fn log_failure(&self, reason: Option<String>) {
        let account = self.user.map(|user| if Credential::appears_in(user) { "[redacted]" } else { user });
        tracing::warn!(account = account.map(one_line), reason, from = %self.peer.0, "a sign-in failed");
    }

    fn guessers(&self) -> impl Iterator<Item = (Guesser, Duration)> {
        let address = match self.peer.0.to_canonical() {
            // One IPv6 host has a whole network to choose from.
            IpAddr::V6(address) => IpAddr::V6((address.to_bits() & u128::MAX << 64).into()),
            address => address,
        };
        let account = self.user.map(|user| (Guesser::Account(sha256(&[&user.trim().to_lowercase()])), PER_ACCOUNT));
        [(Guesser::Address(address), PER_ADDRESS)].into_iter().chain(account)
    }
}

/// When each penalty ends.
#[derive(Default)]
pub struct Throttle(Mutex<HashMap<Guesser, Instant>>);

impl Throttle {
    pub fn check(&self, attempt: Attempt<'_>) -> Result<()> {
        let (penalties, limit) = (self.0.lock(), Instant::now() + LIMIT);
        let latest = attempt.guessers().filter_map(|(guesser, _)| penalties.get(&guesser).copied()).max();
        let Some(wait) = latest.and_then(|ends_at| ends_at.checked_duration_since(limit)) else { return Ok(()) };
        Err(AccessError::Throttled { seconds: wait.as_secs() + 1 })
    }

    pub fn fail(&self, attempt: Attempt<'_>) {
        let (mut penalties, now) = (self.0.lock(), Instant::now());
        if penalties.len() >= MAX_GUESSERS {
            // The smallest penalties are forgotten first.
            penalties.retain(|_, ends_at| *ends_at > now + PER_ACCOUNT);
        }
        for (guesser, cost) in attempt.guessers().take(MAX_GUESSERS.saturating_sub(penalties.len())) {
            let ends_at = penalties.entry(guesser).or_insert(now);
            *ends_at = (*ends_at).max(now) + cost;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test(start_paused = true)]
    async fn failures_close_an_account_everywhere_and_an_address_for_everyone_for_a_while() {
        let throttle = Throttle::default();
        let attempt = |host: u8, user| Attempt { peer: Peer([10, 0, 0, host].into()), user: Some(user) };
        let failures = |attempts: &mut dyn Iterator<Item = Attempt<'static>>| {
            attempts.take_while(|&one| throttle.check(one).is_ok()).map(|one| throttle.fail(one)).count()
        };
        assert_eq!(failures(&mut (1..99).map(|host| attempt(host, "ann"))), 5);
        let users = "a b c d e f g h i j k l m".split(' ');
        assert_eq!(failures(&mut users.map(|user| attempt(200, user))), 10);
        assert!(throttle.check(attempt(201, "bob")).is_ok() && throttle.check(attempt(201, "ANN")).is_err());
        tokio::time::advance(PER_ACCOUNT).await;
        assert_eq!(failures(&mut (1..99).map(|host| attempt(host, "ann"))), 1);
    }
}
