//! What a server is told at its start.

use std::net::{SocketAddr, ToSocketAddrs};
use std::path::PathBuf;
use std::time::Duration;

use anyhow::ensure;

use crate::glob::Globs;
use crate::http::site::Site;
use crate::http::{Limits, TlsFiles};
use crate::job::{Source, SourceKind};
use crate::journal::Retention;
use crate::redact::Rules;
use crate::source::{heat, salt};
use crate::store::Location;

pub const DEFAULT_LISTEN: &str = "127.0.0.1:7520";

#[derive(Clone, Debug)]
pub struct Config {
    pub listen: SocketAddr,
    pub store: Location,
    pub job_timeout: Duration,
    pub probe_after: Duration,
    pub redirect_after: Duration,
    pub masters: Vec<salt::Settings>,
    pub heat: Option<heat::Settings>,
    pub no_auth: bool,
    pub salt_readers: Option<Globs>,
    pub site: Site,
    pub tls: Option<TlsFiles>,
    pub limits: Limits,
    pub redaction: Rules,
    pub retention: Retention,
    pub pid_file: Option<PathBuf>,
    pub log_format: LogFormat,
    pub is_demo: bool,
}

#[derive(Clone, Copy, Debug, clap::ValueEnum)]
pub enum LogFormat {
    Text,
    Json,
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
        Ok(())
    }

    /// The sources that this server connects to.
    pub fn sources(&self) -> Vec<Source> {
        self.masters
            .iter()
            .map(salt::Settings::source)
            .chain(self.heat.as_ref().map(|_| SourceKind::Heat.into()))
            .collect()
    }

    /// Why people must sign in to this server even before it has a token, if they must.
    pub fn needs_sign_in(&self) -> Option<&'static str> {
        match self {
            Self { no_auth: true, .. } => None,
            _ if !self.masters.is_empty() => Some("it has a Salt source"),
            _ if self.heat.is_some() => Some("it has a Heat source"),
            _ if self.site.public_url.is_some() => Some("it has a public URL"),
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
