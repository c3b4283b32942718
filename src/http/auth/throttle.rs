//! Slows the guessing of passwords. Each failure runs up a debt of time, and too much debt is refused.

use std::collections::HashMap;
use std::net::{IpAddr, Ipv4Addr};
use std::time::Duration;

use axum::http::StatusCode;
use axum::http::request::Parts;
use parking_lot::Mutex;
use tokio::time::Instant;

use crate::digest::sha256;
use crate::http::problem::Problem;

/// The debt from which attempts are refused: five failures for an account, and ten for an address.
const LIMIT: Duration = Duration::from_secs(54);
const PER_ACCOUNT: Duration = Duration::from_secs(12);
const PER_ADDRESS: Duration = Duration::from_millis(5700);
const MAX_DEBTORS: usize = 100_000;

/// Where a connection comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Peer(pub IpAddr);

impl Peer {
    pub const UNKNOWN: Self = Self(IpAddr::V4(Ipv4Addr::UNSPECIFIED));

    pub fn of(head: &Parts) -> Self {
        head.extensions.get().copied().unwrap_or(Self::UNKNOWN)
    }
}

#[derive(Clone, Copy)]
pub struct Attempt<'a> {
    pub peer: Peer,
    pub user: Option<&'a str>,
}

#[derive(PartialEq, Eq, Hash)]
enum Debtor {
    Address(IpAddr),
    Account(String),
}

impl Attempt<'_> {
    fn debtors(&self) -> impl Iterator<Item = (Debtor, Duration)> {
        let address = match self.peer.0.to_canonical() {
            // One IPv6 host has a whole network to choose from.
            IpAddr::V6(address) => IpAddr::V6((address.to_bits() & u128::MAX << 64).into()),
            address => address,
        };
        let account = self.user.map(|user| (Debtor::Account(sha256(&[&user.trim().to_lowercase()])), PER_ACCOUNT));
        [(Debtor::Address(address), PER_ADDRESS)].into_iter().chain(account)
    }
}

/// When each debt is paid.
#[derive(Default)]
pub struct Throttle(Mutex<HashMap<Debtor, Instant>>);

impl Throttle {
    pub fn check(&self, attempt: Attempt<'_>) -> Result<(), Problem> {
        let (debts, limit) = (self.0.lock(), Instant::now() + LIMIT);
        let latest = attempt.debtors().filter_map(|(debtor, _)| debts.get(&debtor).copied()).max();
        let Some(wait) = latest.and_then(|paid_at| paid_at.checked_duration_since(limit)) else { return Ok(()) };
        let seconds = wait.as_secs() + 1;
        let detail = format!("too many sign-ins have failed; try again in {seconds} s");
        Err(Problem::new(StatusCode::TOO_MANY_REQUESTS, detail).retry_after(seconds))
    }

    pub fn fail(&self, attempt: Attempt<'_>) {
        let (mut debts, now) = (self.0.lock(), Instant::now());
        if debts.len() >= MAX_DEBTORS {
            // The smallest debts are forgiven first.
            debts.retain(|_, paid_at| *paid_at > now + PER_ACCOUNT);
        }
        for (debtor, cost) in attempt.debtors().take(MAX_DEBTORS.saturating_sub(debts.len())) {
            let paid_at = debts.entry(debtor).or_insert(now);
            *paid_at = (*paid_at).max(now) + cost;
        }
        tracing::warn!(from = %attempt.peer.0, "a sign-in failed");
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test(start_paused = true)]
    async fn failures_close_an_account_everywhere_and_an_address_for_everyone_until_they_are_paid_off() {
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
