//! The settings of `serve` and `doctor`. Flags come first, then `JOBTIDE_*` variables, then the configuration file.

mod file;
mod notify;
mod store;

use std::net::SocketAddr;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, anyhow, bail};
use clap::Args;
use clap::builder::BoolishValueParser;
use reqwest::Url;

pub use file::read_targets;
pub use store::StoreChoice;

use crate::config::{Config, DEFAULT_LISTEN, LogFormat, parse_listen};
use crate::http::site::{Site, parse_host, parse_network, parse_origin, parse_public_url};
use crate::http::{Limits, TlsFiles};
use crate::input::glob::Globs;
use crate::input::units::{parse_age, parse_interval, parse_output_limit, parse_size, parse_timeout};
use crate::journal::Retention;
use crate::redact::Rules;
use crate::source::list::{self, SourceFlags};
use crate::store::Location;
use file::Tables;

#[derive(Args)]
pub struct ServerFlags {
    /// A TOML file with a key for any of these flags, a [[salt]] table for each of several masters, and [[notify]] tables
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
    /// Output kept for each minion of a job. Past this, only its start and its end are kept
    #[arg(long, env = "JOBTIDE_OUTPUT_LIMIT", value_name = "SIZE", default_value = "64MiB", value_parser = parse_output_limit)]
    output_limit: u64,
    /// Write the process id here, and keep the file locked
    #[arg(long, env = "JOBTIDE_PID_FILE", value_name = "FILE")]
    pid_file: Option<PathBuf>,
    /// How logs are written to stderr
    #[arg(long, env = "JOBTIDE_LOG_FORMAT", value_name = "FORMAT", default_value = "text", ignore_case = true)]
    log_format: LogFormat,
    #[command(flatten)]
    sources: SourceFlags,
    #[command(flatten)]
    fleet: FleetFlags,
    #[command(flatten)]
    access: AccessFlags,
    #[command(flatten)]
    redaction: RedactionFlags,
    #[command(flatten)]
    limits: LimitFlags,
}

#[derive(Args)]
#[command(next_help_heading = "Fleet")]
struct FleetFlags {
    /// Further functions that bring a whole machine to its declared state, as a highstate does
    #[arg(long, env = "JOBTIDE_FULL_RUN_FUNS", value_name = "GLOBS", value_delimiter = ',')]
    full_run_funs: Vec<String>,
    /// A minion whose latest full run is older than this is silent, such as 2h [default: off]
    #[arg(long, env = "JOBTIDE_EXPECT_EVERY", value_name = "SECONDS", value_parser = parse_interval)]
    expect_every: Option<Duration>,
    /// Add each minion's condition and last success to /metrics: two series a minion
    #[arg(long, env = "JOBTIDE_MINION_METRICS", value_parser = BoolishValueParser::new())]
    minion_metrics: bool,
}

#[derive(Args)]
#[command(next_help_heading = "Access")]
struct AccessFlags {
    /// Let whoever reaches the port read and push. Launching still needs a credential
    #[arg(long, env = "JOBTIDE_NO_AUTH", value_parser = BoolishValueParser::new())]
    no_auth: bool,
    /// Salt accounts that may read every job: globs of USER or EAUTH:USER
    #[arg(long, env = "JOBTIDE_SALT_READERS", value_name = "GLOBS", value_delimiter = ',')]
    salt_readers: Vec<String>,
    /// Let each other Salt account read what its external_auth entry lets it run
    #[arg(long, env = "JOBTIDE_SALT_ACL", value_parser = BoolishValueParser::new())]
    salt_acl: bool,
    /// Proxies whose X-Forwarded-For names the client: addresses, or networks such as 10.0.0.0/8
    #[arg(long, env = "JOBTIDE_TRUSTED_PROXIES", value_name = "NETWORKS", value_delimiter = ',', value_parser = parse_network)]
    trusted_proxies: Vec<ipnet::IpNet>,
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
struct RedactionFlags {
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
struct LimitFlags {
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

impl ServerFlags {
    /// `A` is the command that has these flags. Its arguments are parsed again, with the file's values as defaults.
    pub fn resolve<A: Args>(self) -> anyhow::Result<Config> {
        let (settings, tables) = match &self.config {
            Some(path) => file::read::<A>(path).with_context(|| path.display().to_string())?,
            None => (self, Tables::default()),
        };
        let store = store::location_or_default(settings.store.clone())?;
        settings.into_config(store, tables)
    }

    /// The configuration of `serve` with no flag, variable or file.
    pub fn defaults(store: Location) -> anyhow::Result<Config> {
        let command = Self::augment_args(clap::Command::new("jobtide")).mut_args(|arg| arg.env(None));
        <Self as clap::FromArgMatches>::from_arg_matches(&command.try_get_matches_from([""])?)?
            .into_config(store, Tables::default())
    }

    fn into_config(self, store: Location, tables: Tables) -> anyhow::Result<Config> {
        let Self { listen, fleet, access, redaction, limits, .. } = self;
        let AccessFlags { public_url, mut allowed_hosts, allowed_origins, trusted_proxies, .. } = access;
        if !listen.ip().is_loopback() {
            allowed_hosts.extend(gethostname::gethostname().into_string());
        }
        Ok(Config {
            listen,
            store,
            job_timeout: self.job_timeout,
            sources: self.sources.configs(tables.sources)?,
            targets: tables.targets,
            no_auth: access.no_auth,
            salt_readers: globs("--salt-readers", &access.salt_readers.join(","))?,
            salt_acl: access.salt_acl,
            site: Site { public_url, allowed_origins, allowed_hosts, trusted_proxies },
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
                of_sources: list::secret_functions(),
            },
            retention: Retention { age: self.retention, bytes: self.retention_size },
            output_limit: self.output_limit,
            full_run_funs: globs("--full-run-funs", &fleet.full_run_funs.join(","))?,
            expect_every: fleet.expect_every.filter(|interval| !interval.is_zero()),
            has_minion_metrics: fleet.minion_metrics,
            pid_file: self.pid_file,
            log_format: self.log_format,
            is_demo: false,
        })
    }
}

fn globs(flag: &str, text: &str) -> anyhow::Result<Option<Globs>> {
    (!text.is_empty()).then(|| text.parse()).transpose().map_err(|fault| anyhow!("{flag} {fault}"))
}
