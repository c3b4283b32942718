//! What `serve` and `doctor` are told: flags, then `JOBTIDE_*` variables, then the configuration file.

use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, anyhow, bail, ensure};
use clap::builder::BoolishValueParser;
use clap::{Args, Command, FromArgMatches};
use reqwest::Url;
use toml::{Table, Value};

use crate::config::{Config, DEFAULT_LISTEN, parse_duration, parse_listen, parse_timeout};
use crate::job::{Jid, text};
use crate::net::parse_url;
use crate::source::salt::api::Credentials;
use crate::source::salt::{self, DEFAULT_SOCKET};

#[derive(Args)]
pub struct Settings {
    /// A TOML file with a key for any of these flags, and a [[salt]] table for each of several masters
    #[arg(long, env = "JOBTIDE_CONFIG", value_name = "FILE")]
    config: Option<PathBuf>,
    /// Address and port to listen on
    #[arg(long, env = "JOBTIDE_LISTEN", value_name = "ADDRESS", default_value = DEFAULT_LISTEN, value_parser = parse_listen)]
    listen: SocketAddr,
    /// Directory of the store [default: ~/.local/state/jobtide]
    #[arg(long, env = "JOBTIDE_STORE", value_name = "DIR")]
    store: Option<PathBuf>,
    /// Silence allowed per minion before it counts as timed out
    #[arg(long, env = "JOBTIDE_JOB_TIMEOUT", value_name = "SECONDS", default_value = "600", value_parser = parse_timeout)]
    job_timeout: Duration,
    /// Let whoever reaches the port read and push, even with a Salt source or beyond loopback
    #[arg(long, env = "JOBTIDE_NO_AUTH", value_parser = BoolishValueParser::new())]
    no_auth: bool,
    /// Listen to a Salt master's event socket [default PATH: /var/run/salt/master/master_event_pub.ipc]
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

impl Settings {
    /// `A` is the command that these are part of. Its arguments are read again once the file has given new defaults.
    pub fn resolve<A: Args>(self) -> anyhow::Result<Config> {
        let (settings, mut masters) = match &self.config {
            Some(path) => read_file::<A>(path).with_context(|| path.display().to_string())?,
            None => (self, Vec::new()),
        };
        let Self {
            listen,
            store,
            job_timeout,
            no_auth,
            salt_socket: socket,
            salt_api: api,
            salt_api_ca: ca,
            salt_cache: cachedir,
            probe_after,
            redirect_after,
            syndic_wait,
            ..
        } = settings;
        if socket.is_some() || api.is_some() {
            masters.insert(0, salt::Settings { socket, api, ca, cachedir, syndic_wait, ..salt::Settings::default() });
        }
        for master in masters.iter_mut().filter(|master| master.api.is_some() && master.credentials.is_none()) {
            master.credentials = credentials_from_environment()?;
        }
        let store = store.map_or_else(default_store, Ok)?;
        ensure!(!store.to_string_lossy().contains("://"), "--store takes a directory, not a URL");
        Ok(Config { listen, store, job_timeout, probe_after, redirect_after, masters, no_auth, is_demo: false })
    }
}

/// The variables that pepper reads, with its default for the last.
pub fn credentials_from_environment() -> anyhow::Result<Option<Credentials>> {
    let [user, password, eauth] = ["SALTAPI_USER", "SALTAPI_PASS", "SALTAPI_EAUTH"]
        .map(|name| std::env::var(name).ok().filter(|value| !value.is_empty()));
    credentials(user, password, eauth).context("SALTAPI_USER and SALTAPI_PASS must be set together")
}

/// None if only one of the two is given.
fn credentials(user: Option<String>, password: Option<String>, eauth: Option<String>) -> Option<Option<Credentials>> {
    let eauth = eauth.unwrap_or_else(|| "auto".into());
    (user.is_some() == password.is_some())
        .then(|| user.zip(password).map(|(user, password)| Credentials { user, password, eauth }))
}

fn default_store() -> anyhow::Result<PathBuf> {
    let state = std::env::var_os("XDG_STATE_HOME").map(PathBuf::from).filter(|path| path.is_absolute());
    let state = state.or_else(|| Some(std::env::home_dir()?.join(".local/state")));
    Ok(state.context("there is no home directory to keep the store in; pass --store")?.join("jobtide"))
}

/// The file's keys become the flags' defaults, so each is read by its flag's own parser, and none can be forgotten.
fn read_file<A: Args>(path: &Path) -> anyhow::Result<(Settings, Vec<salt::Settings>)> {
    let bytes = std::fs::read(path).context("cannot be read")?;
    let source = crate::source::push::decode_text(&bytes)?;
    // The parser's own message quotes the line, which may hold a password.
    let mut table: Table = source.parse().map_err(|error: toml::de::Error| {
        let line =
            1 + source[..error.span().map_or(0, |span| source.floor_char_boundary(span.start))].matches('\n').count();
        anyhow!("line {line}: {}", text::one_line(error.message()))
    })?;
    let masters = match table.remove("salt") {
        Some(Value::Array(tables)) => tables,
        single => Vec::from_iter(single),
    };
    let masters = masters
        .into_iter()
        .enumerate()
        .map(|(index, table)| read_master(table).with_context(|| format!("[[salt]] number {}", index + 1)));
    let masters = masters.collect::<anyhow::Result<_>>()?;

    let own = Settings::augment_args(Command::new("jobtide"));
    let known: Vec<_> = own.get_arguments().map(|arg| arg.get_id().as_str()).filter(|&id| id != "config").collect();
    let mut command = A::augment_args(Command::new("jobtide"));
    for (key, value) in table {
        let id = key.replace('-', "_");
        ensure!(known.contains(&id.as_str()), "unknown key `{key}`; the keys are {}, and salt", known.join(", "));
        let text = match (id.as_str(), value) {
            ("salt_socket", Value::Boolean(false)) => continue,
            ("salt_socket", Value::Boolean(true)) => DEFAULT_SOCKET.into(),
            (_, value) => scalar(&key, value)?,
        };
        command = command.mut_arg(&id, |arg| arg.default_value(text));
    }
    let matches = command.try_get_matches_from(std::env::args_os().skip(1)).map_err(|error| {
        let message = error.to_string();
        anyhow!("{}", text::first_line(&message).unwrap_or_default().trim_start_matches("error: "))
    })?;
    Ok((Settings::from_arg_matches(&matches)?, masters))
}

fn scalar(key: &str, value: Value) -> anyhow::Result<String> {
    match value {
        Value::String(text) => Ok(text),
        Value::Integer(_) | Value::Float(_) | Value::Boolean(_) => Ok(value.to_string()),
        other => bail!("`{key}` must be text, a number, true or false, and is of type {}", other.type_str()),
    }
}

fn read_master(table: Value) -> anyhow::Result<salt::Settings> {
    const KEYS: [&str; 10] =
        ["name", "socket", "api", "api_ca", "cache", "user", "password", "eauth", "jid_prefix", "syndic_wait"];
    let Value::Table(table) = table else { bail!("must be a table") };
    let mut values = [const { None }; KEYS.len()];
    for (key, value) in table {
        let index = KEYS.iter().position(|known| *known == key.replace('-', "_"));
        values[index.with_context(|| format!("unknown key `{key}`; the keys are {}", KEYS.join(", ")))?] =
            Some(scalar(&key, value)?);
    }
    let [name, socket, api, ca, cachedir, user, password, eauth, jid_prefix, syndic_wait] = values;
    for (key, text) in [("name", &name), ("jid_prefix", &jid_prefix)] {
        text.as_deref().map(str::parse::<Jid>).transpose().map_err(|fault| anyhow!("`{key}` {fault}"))?;
    }
    ensure!(socket.is_some() || api.is_some(), "needs `socket` or `api`");
    Ok(salt::Settings {
        name,
        socket: socket.map(Into::into),
        api: api.as_deref().map(parse_url).transpose().map_err(|fault| anyhow!("`api`: {fault}"))?,
        ca: ca.map(Into::into),
        cachedir: cachedir.map(Into::into),
        credentials: credentials(user, password, eauth).context("`user` and `password` must be set together")?,
        jid_prefix: jid_prefix.unwrap_or_default(),
        syndic_wait: syndic_wait
            .as_deref()
            .map(parse_duration)
            .transpose()
            .map_err(|fault| anyhow!("`syndic_wait`: {fault}"))?,
    })
}
