//! A `postgres://` URL, read as libpq reads it, and the TLS that it asks for.

use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, anyhow, bail, ensure};
use percent_encoding::percent_decode_str;
use rustls_platform_verifier::BuilderVerifierExt;
use tokio_postgres::Config;
use tokio_postgres::config::{Host, SslMode, TargetSessionAttrs};
use tokio_postgres_rustls::MakeRustlsConnect;
use tokio_rustls::rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use tokio_rustls::rustls::crypto::{self, WebPkiSupportedAlgorithms, aws_lc_rs};
use tokio_rustls::rustls::pki_types::pem::PemObject;
use tokio_rustls::rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use tokio_rustls::rustls::{self, ClientConfig, DigitallySignedStruct, RootCertStore, SignatureScheme};

use crate::system::net::root_cause;
use crate::system::variable;

/// Plans are cached from when the tables were empty, and would scan them until they are next analysed.
/// The timeouts clear up after a node that has frozen or gone.
const OPTIONS: &str = "-c search_path=jobtide -c enable_seqscan=off -c jit=off -c statement_timeout=20s \
                       -c idle_in_transaction_session_timeout=60s -c client_min_messages=warning";

/// Neither its `Debug` nor its `Display` shows the password.
#[derive(Clone, Debug)]
pub struct Address {
    pub(super) config: Config,
    trust: Trust,
}

#[derive(Clone, Debug)]
enum Trust {
    /// Encrypted, but the server is not verified.
    Anyone,
    System,
    Ca(PathBuf),
}

impl Address {
    pub fn parse(url: &str) -> anyhow::Result<Self> {
        // A password may hold a `?`, but only before the first `/`.
        let authority = url.find("://").map_or(0, |at| at + 3);
        let path = url[authority..].find('/').map_or(url.len(), |at| authority + at);
        let after_user = url[..path].find('@').unwrap_or(0);
        let (base, query) =
            url[after_user..].find('?').map_or((url, ""), |at| (&url[..after_user + at], &url[after_user + at + 1..]));
        // The driver takes whatever comes before an `@` for the user, wherever that is.
        let query = query.replace('@', "%40");
        let default_mode = variable("PGSSLMODE");
        let mut mode = default_mode.as_deref();
        let mut ca = variable("PGSSLROOTCERT");
        let mut others = Vec::new();
        for pair in query.split('&').filter(|pair| !pair.is_empty()) {
            match pair.split_once('=') {
                Some(("sslmode", value)) => mode = Some(value),
                Some(("sslrootcert", value)) => ca = Some(percent_decode_str(value).decode_utf8_lossy().into_owned()),
                _ => others.push(pair),
            }
        }
        let config = format!("{base}?{}", others.join("&")).parse::<Config>();
        let mut config = config.map_err(|error| anyhow!("the PostgreSQL URL is invalid: {}", root_cause(&error)))?;
        let has_stray_at = config.get_hosts().iter().any(|host| matches!(host, Host::Tcp(name) if name.contains('@')));
        ensure!(!has_stray_at, "in the PostgreSQL URL, write an `@` in the password as %40");
        let has_host = !config.get_hosts().is_empty();
        ensure!(has_host, "the PostgreSQL URL has no host; for a Unix socket, add ?host=/var/run/postgresql");

        let trust = match (mode, ca.as_deref()) {
            (_, Some("system")) | (Some("verify-ca" | "verify-full"), None) => Trust::System,
            (_, Some(file)) => Trust::Ca(file.into()),
            (_, None) => Trust::Anyone,
        };
        config.ssl_mode(match mode {
            Some("disable") => SslMode::Disable,
            Some("allow" | "prefer") => SslMode::Prefer,
            None if ca.is_none() => SslMode::Prefer,
            None | Some("require" | "verify-ca" | "verify-full") => SslMode::Require,
            Some(_) => bail!("`sslmode` must be disable, prefer, require or verify-full"),
        });
        if let (None, Ok(password)) = (config.get_password(), std::env::var("PGPASSWORD")) {
            config.password(password);
        }
        config.connect_timeout(config.get_connect_timeout().copied().unwrap_or(Duration::from_secs(5)));
        config.application_name(config.get_application_name().unwrap_or("jobtide").to_owned());
        config.options(format!("{OPTIONS} {}", config.get_options().unwrap_or_default()));
        // A standby would give older answers than the primary has.
        config.target_session_attrs(TargetSessionAttrs::ReadWrite).keepalives_idle(Duration::from_secs(15));
        Ok(Self { config, trust })
    }

    pub(super) fn tls(&self) -> anyhow::Result<MakeRustlsConnect> {
        let provider = Arc::new(aws_lc_rs::default_provider());
        let builder = ClientConfig::builder_with_provider(provider.clone()).with_safe_default_protocol_versions()?;
        let builder = match &self.trust {
            Trust::Anyone => builder
                .dangerous()
                .with_custom_certificate_verifier(Arc::new(Anyone(provider.signature_verification_algorithms))),
            Trust::System => builder.with_platform_verifier()?,
            Trust::Ca(file) => {
                let certificates =
                    CertificateDer::pem_file_iter(file).with_context(|| format!("cannot read {}", file.display()))?;
                let mut roots = RootCertStore::empty();
                roots.add_parsable_certificates(certificates.flatten());
                ensure!(!roots.is_empty(), "{} holds no PEM certificate", file.display());
                builder.with_root_certificates(roots)
            }
        };
        Ok(MakeRustlsConnect::new(builder.with_no_client_auth()))
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { config, .. } = self;
        let host = |(index, host): (usize, &Host)| {
            let port = config.get_ports().get(index).unwrap_or(&5432);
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

/// Takes any certificate, as libpq does below `verify-ca`.
#[derive(Debug)]
struct Anyone(WebPkiSupportedAlgorithms);

impl ServerCertVerifier for Anyone {
    fn verify_server_cert(
        &self,
        _: &CertificateDer,
        _: &[CertificateDer],
        _: &ServerName,
        _: &[u8],
        _: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        cert: &CertificateDer,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        crypto::verify_tls12_signature(message, cert, signed, &self.0)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        cert: &CertificateDer,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        crypto::verify_tls13_signature(message, cert, signed, &self.0)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.0.supported_schemes()
    }
}
