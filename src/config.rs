//! What a server is told at its start.

use std::net::{SocketAddr, ToSocketAddrs};
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{bail, ensure};
use jiff::{Span, SpanRelativeTo};

use crate::job::MAX_TIMEOUT;
use crate::source::salt;

pub const DEFAULT_LISTEN: &str = "127.0.0.1:7520";

#[derive(Clone, Debug)]
pub struct Config {
    pub listen: SocketAddr,
    pub store: PathBuf,
    pub job_timeout: Duration,
    pub probe_after: Duration,
    pub redirect_after: Duration,
    pub masters: Vec<salt::Settings>,
    pub no_auth: bool,
    pub is_demo: bool,
}

impl Config {
    /// Refuses what cannot work, before anything is started.
    pub fn check(&self) -> anyhow::Result<()> {
        for (index, master) in self.masters.iter().enumerate() {
            ensure!(
                master.socket.is_some() || master.credentials.is_some(),
                "without --salt-socket, events come through salt-api, which needs an account: set SALTAPI_USER, SALTAPI_PASS and SALTAPI_EAUTH"
            );
            let is_twin = self.masters[..index].iter().any(|earlier| earlier.name == master.name);
            ensure!(
                !is_twin,
                "two Salt masters are both called `{}`; give each [[salt]] table its own `name`",
                master.source()
            );
        }
        if let Some(why) = self.needs_sign_in() {
            bail!(
                "this server would need sign-in, as {why}, but has none: whoever can reach its port could read all job output; pass --no-auth to accept that"
            );
        }
        Ok(())
    }

    /// Why people must sign in to this server, if they must.
    fn needs_sign_in(&self) -> Option<&'static str> {
        match self {
            Self { no_auth: true, .. } => None,
            _ if !self.masters.is_empty() => Some("it has a Salt source"),
            _ => (!self.listen.ip().is_loopback()).then_some("it listens beyond loopback"),
        }
    }
}

/// `HOST:PORT`, or a bare port on loopback.
pub fn parse_listen(text: &str) -> Result<SocketAddr, String> {
    let text = text.trim();
    let address = match text.parse::<u16>() {
        Ok(port) => Some(([127, 0, 0, 1], port).into()),
        // Where a name has both kinds of address, clients are surest to try IPv4.
        Err(_) => text.to_socket_addrs().ok().and_then(|addresses| addresses.min_by_key(SocketAddr::is_ipv6)),
    };
    address.ok_or_else(|| format!("expected an address and a port, such as {DEFAULT_LISTEN}"))
}

/// Seconds, or a length with units, such as `90s`, `10m`, `1h30m` or `30d`.
pub fn parse_duration(text: &str) -> Result<Duration, String> {
    let text = text.trim();
    let duration = match text.parse::<f64>() {
        Ok(seconds) => Duration::try_from_secs_f64(seconds).ok(),
        Err(_) => text
            .to_lowercase()
            .parse::<Span>()
            .and_then(|span| span.to_duration(SpanRelativeTo::days_are_24_hours()))
            .ok()
            .and_then(|signed| signed.try_into().ok()),
    };
    duration
        .filter(|duration| *duration <= 100 * MAX_TIMEOUT)
        .ok_or_else(|| "expected seconds, or a length such as 90s, 10m or 2h".into())
}

pub fn parse_timeout(text: &str) -> Result<Duration, String> {
    let timeout = Some(parse_duration(text)?).filter(|timeout| !timeout.is_zero() && *timeout <= MAX_TIMEOUT);
    timeout.ok_or_else(|| "must be above zero, and a year at most".into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lengths_of_time_are_read_as_people_type_them() {
        for (text, seconds) in
            [("600", 600.0), (" 0.5 ", 0.5), ("90s", 90.0), ("10M", 600.0), ("1h 30m", 5400.0), ("30d", 2_592_000.0)]
        {
            assert_eq!(parse_duration(text), Ok(Duration::from_secs_f64(seconds)), "{text}");
        }
        for text in ["", "-1", "-5s", "NaN", "inf", "1e18", "soon", "1 month"] {
            assert!(parse_duration(text).is_err(), "{text}");
        }
    }
}
