//! A `postgres://` URL, read as libpq reads it.

use std::collections::BTreeMap;
use std::fmt;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, anyhow, bail, ensure};
use percent_encoding::percent_decode_str;
use tokio_postgres::Config;
use tokio_postgres::config::{Host, SslMode, TargetSessionAttrs};

use super::password_file;
use crate::system::net::root_cause;
use crate::system::tls::Trust;
use crate::system::variable;

/// libpq's parameters that change nothing here. The driver always speaks UTF-8, and jobtide always needs the primary.
const IGNORED: [&str; 8] = [
    "client_encoding",
    "fallback_application_name",
    "gssdelegation",
    "gsslib",
    "krbsrvname",
    "sslcompression",
    "sslsni",
    "target_session_attrs",
];

/// Neither its `Debug` nor its `Display` shows the password.
#[derive(Clone, Debug)]
pub struct Address {
    pub(super) config: Config,
    pub(super) trust: Trust,
    pub(super) client_certificate: Option<ClientCertificate>,
}

#[derive(Clone, Debug)]
pub struct ClientCertificate {
    pub certificate: PathBuf,
    pub key: PathBuf,
    /// Or else it may be meant for other programs, and need not be usable.
    pub is_in_url: bool,
}

/// A URL in its parts, all still percent-encoded.
struct Parts<'a> {
    /// With its `@`, or empty.
    user: &'a str,
    hosts: Vec<&'a str>,
    ports: Vec<&'a str>,
    /// With its `/`, or empty.
    database: &'a str,
    parameters: BTreeMap<&'a str, &'a str>,
}

impl<'a> Parts<'a> {
    fn of(url: &'a str) -> anyhow::Result<Self> {
        let rest = url.split_once("://").map_or(url, |(_, rest)| rest);
        // As the first release read it, a password may hold a `?` or a `/`, but not both.
        let at_before = |end: char| rest[..rest.find(end).unwrap_or(rest.len())].find('@');
        let (user, rest) = rest.split_at(at_before('/').or(at_before('?')).map_or(0, |at| at + 1));
        let (rest, query) = rest.split_once('?').unwrap_or((rest, ""));
        let (authority, database) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
        ensure!(!authority.contains('@'), "in the PostgreSQL URL, write an `@` in the password as %40");

        let pairs = query.split('&').filter(|pair| !pair.is_empty()).map(|pair| match pair {
            "ssl=true" => Some(("sslmode", "require")),
            _ => pair.split_once('='),
        });
        let pairs: Vec<_> = pairs.collect::<Option<_>>().context("a parameter of the PostgreSQL URL has no `=`")?;
        let mut parameters = BTreeMap::from_iter(pairs.iter().copied());
        let (mut hosts, mut ports): (Vec<_>, Vec<_>) = authority.split(',').map(host_and_port).unzip();
        // These parameters replace what the URL has before them. Repeated, they name several servers.
        for (key, list) in [("host", &mut hosts), ("port", &mut ports)] {
            if parameters.remove(key).is_some() {
                *list = pairs.iter().filter(|pair| pair.0 == key).flat_map(|pair| pair.1.split(',')).collect();
            }
        }
        hosts.retain(|host| !host.is_empty());
        Ok(Self { user, hosts, ports, database, parameters })
    }

    /// Takes out a parameter that the driver does not know. If it is absent, the variable stands in.
    fn take(&mut self, key: &str, variable_name: &str) -> Option<String> {
        let decode = |value| percent_decode_str(value).decode_utf8_lossy().into_owned();
        self.parameters.remove(key).map(decode).or_else(|| variable(variable_name)).filter(|value| !value.is_empty())
    }

    fn into_config(self) -> anyhow::Result<Config> {
        let Self { user, hosts, ports, database, parameters } = self;
        ensure!(!hosts.is_empty(), "the PostgreSQL URL has no host; for a Unix socket, add ?host=/var/run/postgresql");
        let mut pairs: Vec<_> = hosts.iter().map(|host| format!("host={host}")).collect();
        pairs.push(format!("port={}", ports.join(",")));
        for (key, value) in parameters {
            match (key, value) {
                ("gssencmode", "require") => {
                    bail!("jobtide has no GSSAPI; use `sslmode=require` in place of `gssencmode`")
                }
                ("gssencmode", _) | ("ssl_min_protocol_version", "TLSv1" | "TLSv1.1" | "TLSv1.2") => {}
                ("keepalives_count", _) => pairs.push(format!("keepalives_retries={value}")),
                _ if IGNORED.contains(&key) => {}
                _ => pairs.push(format!("{key}={value}")),
            }
        }
        // The driver takes whatever comes before an `@` for the user, wherever that is.
        let url = format!("postgres://{user}{database}?{}", pairs.join("&").replace('@', "%40"));
        url.parse().map_err(|error| match root_cause(&error) {
            cause if cause.starts_with("unknown option") => anyhow!("the PostgreSQL URL has an {cause}; remove it"),
            cause => anyhow!("the PostgreSQL URL is invalid: {cause}"),
        })
    }
}

fn host_and_port(text: &str) -> (&str, &str) {
    match text.strip_prefix('[').and_then(|rest| rest.split_once(']')) {
        Some((ipv6, port)) => (ipv6, port.trim_start_matches(':')),
        None => text.split_once(':').unwrap_or((text, "")),
    }
}

impl Address {
    pub fn parse(url: &str) -> anyhow::Result<Self> {
        let mut parts = Parts::of(url)?;
        let (mode, ca) = (parts.take("sslmode", "PGSSLMODE"), parts.take("sslrootcert", "PGSSLROOTCERT"));
        let client_certificate = client_certificate(&mut parts);
        let passwords = parts.take("passfile", "PGPASSFILE").map(PathBuf::from).or_else(|| in_home(".pgpass"));
        let mut config = parts.into_config()?;

        let trust = match (mode.as_deref(), ca.as_deref()) {
            (_, Some("system")) | (Some("verify-ca" | "verify-full"), None) => Trust::System,
            (_, Some(file)) => Trust::File(file.into()),
            (_, None) => Trust::Anyone,
        };
        config.ssl_mode(match mode.as_deref() {
            Some("disable") => SslMode::Disable,
            Some("allow" | "prefer") => SslMode::Prefer,
            None if ca.is_none() => SslMode::Prefer,
            None | Some("require" | "verify-ca" | "verify-full") => SslMode::Require,
            Some(_) => bail!("`sslmode` must be disable, prefer, require or verify-full"),
        });
        // PostgreSQL has no TLS on a Unix socket.
        if config.get_hostaddrs().is_empty() && config.get_hosts().iter().all(|host| matches!(host, Host::Unix(_))) {
            config.ssl_mode(SslMode::Disable);
        }
        if config.get_password().is_none()
            && let Some(password) = variable("PGPASSWORD").or_else(|| password_file::look_up(&passwords?, &config))
        {
            config.password(password);
        }
        config.connect_timeout(config.get_connect_timeout().copied().unwrap_or(Duration::from_secs(5)));
        config.application_name(config.get_application_name().unwrap_or("jobtide").to_owned());
        // A standby would give older answers than the primary has.
        config.target_session_attrs(TargetSessionAttrs::ReadWrite).keepalives_idle(Duration::from_secs(15));
        Ok(Self { config, trust, client_certificate })
    }
}

fn in_home(path: &str) -> Option<PathBuf> {
    Some(std::env::home_dir()?.join(path))
}

fn client_certificate(parts: &mut Parts) -> Option<ClientCertificate> {
    let is_in_url = parts.parameters.contains_key("sslcert");
    let (certificate, key) = (parts.take("sslcert", "PGSSLCERT"), parts.take("sslkey", "PGSSLKEY"));
    let by_default = || in_home(".postgresql/postgresql.crt").filter(|file| file.exists());
    Some(ClientCertificate {
        certificate: certificate.map(PathBuf::from).or_else(by_default)?,
        key: key.map(PathBuf::from).or_else(|| in_home(".postgresql/postgresql.key"))?,
        is_in_url,
    })
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { config, .. } = self;
        let host = |(index, host): (usize, &Host)| {
            let port = password_file::port_of(config, index);
            match host {
                Host::Tcp(name) if name.contains(':') => format!("[{name}]:{port}"),
                Host::Tcp(name) => format!("{name}:{port}"),
                Host::Unix(dir) => format!("{}:{port}", dir.display().to_string().replace('/', "%2F")),
            }
        };
        let hosts: Vec<_> = config.get_hosts().iter().enumerate().map(host).collect();
        let user = config.get_user().map_or_else(String::new, |user| format!("{user}@"));
        write!(f, "postgres://{user}{}/{}", hosts.join(","), config.get_dbname().unwrap_or_default())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_url_names_the_server_that_it_names_for_psql_or_the_first_release() {
        for (url, shown) in [
            ("postgres://u:p?w@host/db?port=6432", "postgres://u@host:6432/db"),
            ("postgres://host:1/db?host=other", "postgres://other:1/db"),
            ("postgres://u:a/b+c=@host/db", "postgres://u@host:5432/db"),
            ("postgres://u@host/d@b?sslcert=&sslrootcert=&ssl=true", "postgres://u@host:5432/d@b"),
            ("postgres:///db?host=a&port=1&host=b&port=2", "postgres://a:1,b:2/db"),
            ("postgres://a,b/db?port=7", "postgres://a:7,b:7/db"),
            ("postgres://a:1,[::1],[::2]:3/db", "postgres://a:1,[::1]:5432,[::2]:3/db"),
            ("postgres:///db?host=/run/pg&port=9&user=a@b", "postgres://a@b@%2Frun%2Fpg:9/db"),
            ("postgres://%2Frun%2Fpg?dbname=db", "postgres://%2Frun%2Fpg:5432/db"),
        ] {
            assert_eq!(Address::parse(url).unwrap().to_string(), shown);
        }
    }

    #[test]
    fn a_parameter_that_would_make_a_connection_safer_is_never_ignored() {
        for (query, cause) in [
            ("gssencmode=require", "no GSSAPI"),
            ("sslcrl=file", "unknown option `sslcrl`; remove it"),
            ("require_auth=md5", "`require_auth`"),
            ("ssl_min_protocol_version=TLSv1.3", "`ssl_min_protocol_version`"),
        ] {
            let error = Address::parse(&format!("postgres://host/db?{query}")).unwrap_err().to_string();
            assert!(error.contains(cause), "{error}");
        }
    }
}
