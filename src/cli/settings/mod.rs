//! What `serve` and `doctor` are told: flags, then `JOBTIDE_*` variables, then the configuration file.

mod environment;
mod file;
mod store;

use std::net::SocketAddr;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, anyhow, bail, ensure};
use clap::Args;
use clap::builder::BoolishValueParser;
use reqwest::Url;

pub use environment::{credentials_from_environment, warn_of_unknown_variables};
pub use store::StoreChoice;

use crate::config::{Config, DEFAULT_LISTEN, LogFormat, parse_listen};
use crate::glob::Globs;
use crate::http::site::{Site, parse_host, parse_origin, parse_public_url};
use crate::http::{Limits, TlsFiles};
use crate::input::units::{parse_age, parse_duration, parse_size, parse_timeout};
use crate::journal::Retention;
use crate::net::parse_url;
use crate::redact::Rules;
use crate::source::heat;
use crate::source::heat::cloud::{Cloud, FROM_VARIABLES};
use crate::source::salt::{self, DEFAULT_SOCKET};
use crate::store::Location;

#[derive(Args)]
pub struct Settings {
    /// A TOML file with a key for any of these flags, and a [[salt]] table for each of several masters
    #[arg(long, env = "JOBTIDE_CONFIG", value_name = "FILE")]
    config: Option<PathBuf>,
    /// Address and port to listen on
    #[arg(long, env = "JOBTIDE_LISTEN", value_name = "ADDRESS", default_value = DEFAULT_LISTEN, value_parser = parse_listen)]
    listen: SocketAddr,
    /// A directory, or a postgres:// URL that several servers share [default: ~/.local/state/jobtide]
    #[arg(long, env = "JOBTIDE_STORE", value_name = "DIR|URL", hide_env_values = true)]
    store: Option<PathBuf>,
    /// Silence allowed per minion before it counts as timed out
    #[arg(long, env = "JOBTIDE_JOB_TIMEOUT", value_name = "SECONDS", default_value = "600", value_parser = parse_timeout)]
    job_timeout: Duration,
    /// How long finished jobs and their events are kept, or `forever`
    #[arg(long, env = "JOBTIDE_RETENTION", value_name = "AGE", default_value = "30d", value_parser = parse_age)]
    retention: Duration,
    /// Remove the oldest finished jobs while the store holds more than this, such as 10GB
    #[arg(long, env = "JOBTIDE_RETENTION_SIZE", value_name = "SIZE", value_parser = parse_size)]
    retention_size: Option<u64>,
    /// Write the process id here, and keep the file locked
    #[arg(long, env = "JOBTIDE_PID_FILE", value_name = "FILE")]
    pid_file: Option<PathBuf>,
    /// How logs are written to stderr
    #[arg(long, env = "JOBTIDE_LOG_FORMAT", value_name = "FORMAT", default_value = "text", ignore_case = true)]
    log_format: LogFormat,
    #[command(flatten)]
    salt: Salt,
    #[command(flatten)]
    heat: Heat,
    #[command(flatten)]
    access: Access,
    #[command(flatten)]
    redaction: Redaction,
    #[command(flatten)]
    limits: Connections,
}

#[derive(Args)]
#[command(next_help_heading = "Salt")]
struct Salt {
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

#[derive(Args)]
#[command(next_help_heading = "Heat")]
struct Heat {
    /// Poll the Heat of this cloud in clouds.yaml; or with no NAME, of the one that the OS_* variables give
    #[arg(long, env = "JOBTIDE_OS_CLOUD", value_name = "NAME", num_args = 0..=1, default_missing_value = FROM_VARIABLES)]
    os_cloud: Option<String>,
    /// Poll the Heat at this URL, and not the catalog's. Without a cloud or OS_* variables, no token is sent
    #[arg(long, env = "JOBTIDE_HEAT_URL", value_name = "URL", value_parser = parse_url)]
    heat_url: Option<Url>,
    /// The pause between two polls
    #[arg(long, env = "JOBTIDE_HEAT_POLL", value_name = "SECONDS", default_value = "3", value_parser = parse_timeout)]
    heat_poll: Duration,
}

impl Heat {
    fn settings(self) -> anyhow::Result<Option<heat::Settings>> {
        let Self { os_cloud, heat_url: url, heat_poll: poll_every } = self;
        let cloud = match os_cloud.filter(|name| !name.is_empty()) {
            Some(name) => Some(Cloud::find(&name)?),
            None if url.is_none() => return Ok(None),
            None => Cloud::is_in_variables().then(|| Cloud::find(FROM_VARIABLES)).transpose()?,
        };
        let url = url.or(cloud.as_ref().map(Cloud::heat_url).transpose()?.flatten());
        let account = cloud.as_ref().map(Cloud::account).transpose()?.flatten();
        ensure!(account.is_some() || url.is_some(), "a cloud without Keystone has no catalog, so it needs --heat-url");
        Ok(Some(heat::Settings { url, account, ca: cloud.and_then(|cloud| cloud.ca()), poll_every }))
    }
}

#[derive(Args)]
#[command(next_help_heading = "Access")]
struct Access {
    /// Let whoever reaches the port read and push. Launching still needs a credential
    #[arg(long, env = "JOBTIDE_NO_AUTH", value_parser = BoolishValueParser::new())]
    no_auth: bool,
    /// Salt accounts that may read every job: globs of USER or EAUTH:USER
    #[arg(long, env = "JOBTIDE_SALT_READERS", value_name = "GLOBS", value_delimiter = ',')]
    salt_readers: Vec<String>,
    /// Where people reach this server, with its path if it has one
    #[arg(long, env = "JOBTIDE_PUBLIC_URL", value_name = "URL", value_parser = parse_public_url)]
    public_url: Option<Url>,
    /// Further names that this server answers to
    #[arg(long, env = "JOBTIDE_ALLOWED_HOSTS", value_name = "NAMES", value_delimiter = ',', value_parser = parse_host)]
    allowed_hosts: Vec<String>,
    /// Other sites whose pages may call this server
    #[arg(long, env = "JOBTIDE_ALLOWED_ORIGINS", value_name = "URLS", value_delimiter = ',', value_parser = parse_origin)]
    allowed_origins: Vec<String>,
    /// Serve HTTPS with this certificate chain, which is read again when it changes
    #[arg(long, env = "JOBTIDE_TLS_CERT", value_name = "PEM_FILE")]
    tls_cert: Option<PathBuf>,
    /// The certificate's private key
    #[arg(long, env = "JOBTIDE_TLS_KEY", value_name = "PEM_FILE")]
    tls_key: Option<PathBuf>,
}

#[derive(Args)]
#[command(next_help_heading = "Redaction")]
struct Redaction {
    /// Further keys whose values are secret
    #[arg(long, env = "JOBTIDE_REDACT_KEYS", value_name = "GLOBS", value_delimiter = ',')]
    redact_keys: Vec<String>,
    /// Keys that only look secret
    #[arg(long, env = "JOBTIDE_KEEP_KEYS", value_name = "GLOBS", value_delimiter = ',')]
    keep_keys: Vec<String>,
    /// Further functions whose returns are secret
    #[arg(long, env = "JOBTIDE_REDACT_FUNS", value_name = "GLOBS", value_delimiter = ',')]
    redact_funs: Vec<String>,
    /// Functions whose returns are stored after all
    #[arg(long, env = "JOBTIDE_KEEP_FUNS", value_name = "GLOBS", value_delimiter = ',')]
    keep_funs: Vec<String>,
    /// Store everything as it comes
    #[arg(long, env = "JOBTIDE_NO_REDACT", value_parser = BoolishValueParser::new())]
    no_redact: bool,
}

#[derive(Args)]
#[command(next_help_heading = "Limits")]
struct Connections {
    /// The most connections at once [default: what the limit on open files allows]
    #[arg(long, env = "JOBTIDE_MAX_CONNECTIONS", value_name = "COUNT")]
    max_connections: Option<std::num::NonZeroUsize>,
    /// How long a client has to send a request's headers
    #[arg(long, env = "JOBTIDE_HEADER_TIMEOUT", value_name = "SECONDS", default_value = "30", value_parser = parse_timeout)]
    header_timeout: Duration,
    /// How long a client may take nothing of an answer or a stream, or take to send a body
    #[arg(long, env = "JOBTIDE_STALL_TIMEOUT", value_name = "SECONDS", default_value = "120", value_parser = parse_timeout)]
    stall_timeout: Duration,
}

impl Settings {
    /// `A` is the command that these are part of. Its arguments are read again once the file has given new defaults.
    pub fn resolve<A: Args>(self) -> anyhow::Result<Config> {
        let (settings, masters) = match &self.config {
            Some(path) => file::read::<A>(path).with_context(|| path.display().to_string())?,
            None => (self, Vec::new()),
        };
        let store = store::checked_store(settings.store.clone())?;
        settings.into_config(store, masters)
    }

    /// As `serve` would have them with no flag, variable or file.
    pub fn defaults(store: Location) -> anyhow::Result<Config> {
        let command = Self::augment_args(clap::Command::new("jobtide")).mut_args(|arg| arg.env(None));
        <Self as clap::FromArgMatches>::from_arg_matches(&command.try_get_matches_from([""])?)?
            .into_config(store, Vec::new())
    }

    fn into_config(self, store: Location, mut masters: Vec<salt::Settings>) -> anyhow::Result<Config> {
        let Self {
            listen,
            job_timeout,
            retention,
            retention_size,
            pid_file,
            log_format,
            salt,
            heat,
            access,
            redaction,
            limits,
            ..
        } = self;
        let Salt { salt_socket: socket, salt_api: api, salt_api_ca: ca, salt_cache: cachedir, syndic_wait, .. } = salt;
        if socket.is_some() || api.is_some() {
            masters.insert(0, salt::Settings { socket, api, ca, cachedir, syndic_wait, ..salt::Settings::default() });
        }
        for master in masters.iter_mut().filter(|master| master.api.is_some() && master.credentials.is_none()) {
            master.credentials = credentials_from_environment()?;
        }
        let Access { public_url, mut allowed_hosts, allowed_origins, .. } = access;
        if !listen.ip().is_loopback() {
            allowed_hosts.extend(gethostname::gethostname().into_string());
        }
        Ok(Config {
            listen,
            store,
            job_timeout,
            probe_after: salt.probe_after,
            redirect_after: salt.redirect_after,
            masters,
            heat: heat.settings()?,
            no_auth: access.no_auth,
            salt_readers: globs("--salt-readers", &access.salt_readers.join(","))?,
            site: Site { public_url, allowed_origins, allowed_hosts },
            tls: match (access.tls_cert, access.tls_key) {
                (Some(cert), Some(key)) => Some(TlsFiles { cert, key }),
                (None, None) => None,
                _ => bail!("--tls-cert and --tls-key must be given together"),
            },
            limits: Limits {
                header_timeout: limits.header_timeout,
                stall_timeout: limits.stall_timeout,
                connections: limits.max_connections.map_or(usize::MAX, Into::into),
            },
            redaction: Rules {
                is_off: redaction.no_redact,
                keys: globs("--redact-keys", &redaction.redact_keys.join(",").to_lowercase())?,
                kept_keys: globs("--keep-keys", &redaction.keep_keys.join(",").to_lowercase())?,
                funs: globs("--redact-funs", &redaction.redact_funs.join(","))?,
                kept_funs: globs("--keep-funs", &redaction.keep_funs.join(","))?,
            },
            retention: Retention { age: retention, bytes: retention_size },
            pid_file,
            log_format,
            is_demo: false,
        })
    }
}

fn globs(flag: &str, text: &str) -> anyhow::Result<Option<Globs>> {
    (!text.is_empty()).then(|| text.parse()).transpose().map_err(|fault| anyhow!("{flag} {fault}"))
}
