//! The flags and the `[[salt]]` tables that say how to reach each master.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, anyhow, ensure};
use clap::Args;
use reqwest::Url;
use toml::{Table, Value};

use crate::access::PasswordLogin;
use crate::input::toml::scalars;
use crate::input::units::{parse_duration, parse_timeout};
use crate::job::Jid;
use crate::source::SourceConfig;
use crate::system::net::parse_url;

/// Where a master with the default `sock_dir` has its socket.
pub const DEFAULT_SOCKET: &str = "/var/run/salt/master/master_event_pub.ipc";

/// How to reach one master. It needs a socket, or else salt-api and an account.
#[derive(Clone, Debug, Default)]
pub struct MasterConfig {
    pub name: Option<String>,
    pub socket: Option<PathBuf>,
    pub api: Option<Url>,
    pub ca: Option<PathBuf>,
    pub cachedir: Option<PathBuf>,
    pub credentials: Option<PasswordLogin>,
    pub jid_prefix: String,
    pub syndic_wait: Option<Duration>,
    pub probe_after: Duration,
    pub redirect_after: Duration,
}

impl MasterConfig {
    pub fn on_this_machine() -> Self {
        Self { socket: Some(DEFAULT_SOCKET.into()), ..Self::default() }
    }
}

#[derive(Args)]
#[command(next_help_heading = "Salt")]
pub struct SaltFlags {
    /// Listen to a Salt master's event socket, or to tcp://HOST:PORT [default PATH: /var/run/salt/master/master_event_pub.ipc]
    #[arg(long, env = "JOBTIDE_SALT_SOCKET", value_name = "PATH", num_args = 0..=1, default_missing_value = DEFAULT_SOCKET)]
    salt_socket: Option<PathBuf>,
    /// Launch through salt-api. With SALTAPI_USER, SALTAPI_PASS and SALTAPI_EAUTH, also probe and recover
    #[arg(long, env = "JOBTIDE_SALT_API", value_name = "URL", value_parser = parse_url)]
    salt_api: Option<Url>,
    /// Trust only this CA for salt-api's certificate
    #[arg(long, env = "JOBTIDE_SALT_API_CA", value_name = "PEM_FILE")]
    salt_api_ca: Option<PathBuf>,
    /// The master's cachedir, from whose job cache missed and trimmed returns are read [default: the master's own]
    #[arg(long, env = "JOBTIDE_SALT_CACHE", value_name = "DIR")]
    salt_cache: Option<PathBuf>,
    /// Silence after which a Salt minion is asked whether it still runs a job
    #[arg(long, env = "JOBTIDE_PROBE_AFTER", value_name = "SECONDS", default_value = "15", value_parser = parse_timeout)]
    probe_after: Duration,
    /// How long a client=local call under /salt/ that sets no timeout waits before it gets 303
    #[arg(long, env = "JOBTIDE_REDIRECT_AFTER", value_name = "SECONDS", default_value = "30", value_parser = parse_timeout)]
    redirect_after: Duration,
    /// How long a job waits for syndics to list their minions [default: 5 once a syndic was heard, else 0]
    #[arg(long, env = "JOBTIDE_SYNDIC_WAIT", value_name = "SECONDS", value_parser = parse_duration)]
    syndic_wait: Option<Duration>,
}

impl SaltFlags {
    /// The master of the flags, if there is one, followed by the `masters` of the configuration file.
    pub fn configs(self, mut masters: Vec<MasterConfig>) -> anyhow::Result<Vec<Arc<dyn SourceConfig>>> {
        let Self { salt_socket: socket, salt_api: api, probe_after, redirect_after, syndic_wait, .. } = self;
        if socket.is_some() || api.is_some() {
            let ca = self.salt_api_ca;
            let cachedir = self.salt_cache;
            masters.insert(0, MasterConfig { socket, api, ca, cachedir, syndic_wait, ..MasterConfig::default() });
        }
        let mut configs: Vec<Arc<dyn SourceConfig>> = Vec::new();
        for mut master in masters {
            if master.api.is_some() && master.credentials.is_none() {
                master.credentials = PasswordLogin::from_environment()?;
            }
            configs.push(Arc::new(MasterConfig { probe_after, redirect_after, ..master }));
        }
        Ok(configs)
    }
}

/// Takes the `[[salt]]` tables out of the configuration file, and spells out `salt_socket = true`.
pub fn take_masters(file: &mut Table) -> anyhow::Result<Vec<MasterConfig>> {
    for key in ["salt_socket", "salt-socket"] {
        match file.get(key).and_then(Value::as_bool) {
            Some(true) => file.insert(key.into(), DEFAULT_SOCKET.into()),
            Some(false) => file.remove(key),
            None => None,
        };
    }
    let tables = match file.remove("salt") {
        Some(Value::Array(tables)) => tables,
        single => Vec::from_iter(single),
    };
    let numbered = tables.into_iter().zip(1..);
    numbered.map(|(table, number)| read_master(table).with_context(|| format!("[[salt]] number {number}"))).collect()
}

fn read_master(table: Value) -> anyhow::Result<MasterConfig> {
    let keys = ["name", "socket", "api", "api_ca", "cache", "user", "password", "eauth", "jid_prefix", "syndic_wait"];
    let [name, socket, api, ca, cachedir, user, password, eauth, jid_prefix, syndic_wait] = scalars(table, keys)?;
    for (key, text) in [("name", &name), ("jid_prefix", &jid_prefix)] {
        text.as_deref().map(str::parse::<Jid>).transpose().map_err(|fault| anyhow!("`{key}` {fault}"))?;
    }
    ensure!(socket.is_some() || api.is_some(), "needs `socket` or `api`");
    let syndic_wait = syndic_wait.as_deref().map(parse_duration).transpose();
    Ok(MasterConfig {
        name,
        socket: socket.map(Into::into),
        api: api.as_deref().map(parse_url).transpose().map_err(|fault| anyhow!("`api`: {fault}"))?,
        ca: ca.map(Into::into),
        cachedir: cachedir.map(Into::into),
        credentials: PasswordLogin::new(user, password, eauth)?,
        jid_prefix: jid_prefix.unwrap_or_default(),
        syndic_wait: syndic_wait.map_err(|fault| anyhow!("`syndic_wait`: {fault}"))?,
        ..MasterConfig::default()
    })
}
