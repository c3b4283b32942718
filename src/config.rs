//! What a server is told at its start.

use std::net::{SocketAddr, ToSocketAddrs};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use anyhow::bail;

use crate::http::site::Site;
use crate::http::{Limits, TlsFiles};
use crate::input::glob::Globs;
use crate::journal::Retention;
use crate::notify::Target;
use crate::redact::Rules;
use crate::source::SourceConfig;
use crate::store::Location;

pub const DEFAULT_LISTEN: &str = "127.0.0.1:7520";

#[derive(Clone, Debug)]
pub struct Config {
    pub listen: SocketAddr,
    pub store: Location,
    pub job_timeout: Duration,
    /// Those that this server connects to.
    pub sources: Vec<Arc<dyn SourceConfig>>,
    pub targets: Vec<Arc<Target>>,
    pub no_auth: bool,
    pub salt_readers: Option<Globs>,
    pub salt_acl: bool,
    pub site: Site,
    pub tls: Option<TlsFiles>,
    pub limits: Limits,
    pub redaction: Rules,
    pub retention: Retention,
    pub output_limit: u64,
    pub full_run_funs: Option<Globs>,
    pub expect_every: Option<Duration>,
    pub has_minion_metrics: bool,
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
        if self.salt_acl && self.no_auth {
            bail!("with --no-auth anyone reads every job, so --salt-acl would limit nobody; remove one of them");
        }
        if self.salt_acl && !self.sources.iter().any(|source| source.can_read_acl()) {
            bail!("--salt-acl asks the master for its ACL, so it needs --salt-api, SALTAPI_USER and SALTAPI_PASS");
        }
        for (index, config) in self.sources.iter().enumerate() {
            config.check()?;
            let source = config.source();
            if self.sources[..index].iter().any(|earlier| earlier.source() == source) {
                let (title, kind) = (config.title(), source.kind);
                bail!("two {title} masters are both called `{source}`; give each [[{kind}]] table its own `name`");
            }
        }
        Ok(())
    }

    /// Why people must sign in to this server even before it has a token, if they must.
    pub fn needs_sign_in(&self) -> Option<String> {
        match self.sources.first() {
            _ if self.no_auth => None,
            Some(source) => Some(format!("it has a {} source", source.title())),
            None if self.site.public_url.is_some() => Some("it has a public URL".into()),
            None => (!self.listen.ip().is_loopback()).then(|| "it listens beyond loopback".into()),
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
