//! Opens a connection, and sets its session up.

use std::sync::Arc;

use anyhow::Context;
use deadpool_postgres::Connect;
use futures_util::future::BoxFuture;
use tokio::task::JoinHandle;
use tokio_postgres::config::SslMode;
use tokio_postgres::error::SqlState;
use tokio_postgres::tls::MakeTlsConnect;
use tokio_postgres::{Client, Config, Connection, Error, Socket};
use tokio_postgres_rustls::MakeRustlsConnect;
use tokio_rustls::rustls::crypto::aws_lc_rs;
use tokio_rustls::rustls::pki_types::PrivateKeyDer;
use tokio_rustls::rustls::pki_types::pem::PemObject;
use tokio_rustls::rustls::sign::{CertifiedKey, SingleCertAndKey};

use super::address::{Address, ClientCertificate};
use crate::system::tls::read_certificates;

/// The schemas that hold a store. Version 0.1 put it in `public` if a pooler dropped its options.
pub const SCHEMAS_WITH_STORE: &str = "
    SELECT nspname::text FROM pg_class JOIN pg_namespace n ON n.oid = relnamespace
    WHERE nspname IN ('jobtide', 'public') AND relname IN ('head', 'discarded', 'bookmarks')
    GROUP BY nspname HAVING count(*) = 3";

/// A statement, because poolers refuse or drop the options of a connection. Those that the URL sets are left alone.
///
/// Plans are cached from when the tables were empty, and would scan them until they are next analysed.
/// The timeouts clear up after a node that has frozen or gone.
fn session_settings() -> String {
    format!(
        "SELECT set_config(name, value, false) FROM (VALUES
            ('search_path', coalesce(({SCHEMAS_WITH_STORE} ORDER BY 1 LIMIT 1), 'jobtide')),
            ('enable_seqscan', 'off'), ('jit', 'off'), ('client_min_messages', 'warning'),
            ('statement_timeout', '20s'), ('idle_in_transaction_session_timeout', '60s')
         ) AS wanted (name, value) JOIN pg_settings USING (name) WHERE source <> 'client'"
    )
}

type Stream = <MakeRustlsConnect as MakeTlsConnect<Socket>>::Stream;

#[derive(Clone)]
pub struct Connector {
    pub tls: MakeRustlsConnect,
}

impl Connector {
    pub fn new(address: &Address) -> anyhow::Result<Self> {
        let builder = address.trust.client()?;
        let files = address.client_certificate.as_ref().filter(|_| address.config.get_ssl_mode() != SslMode::Disable);
        let tls = match files.map(read_client_certificate) {
            None => builder.with_no_client_auth(),
            Some(Ok(certificate)) => builder.with_client_cert_resolver(Arc::new(certificate)),
            Some(Err(error)) if files.is_some_and(|files| files.is_in_url) => return Err(error),
            Some(Err(error)) => {
                tracing::warn!("connecting without a client certificate: {error:#}");
                builder.with_no_client_auth()
            }
        };
        Ok(Self { tls: MakeRustlsConnect::new(tls) })
    }

    pub async fn open(&self, config: &Config) -> Result<(Client, Connection<Socket, Stream>), Error> {
        let error = match config.connect(self.tls.clone()).await {
            Err(error) => error,
            opened => return opened,
        };
        // A server may offer TLS, and then let this client in only without it. libpq tries that too.
        let is_not_admitted = error.code() == Some(&SqlState::INVALID_AUTHORIZATION_SPECIFICATION);
        if !is_not_admitted || config.get_ssl_mode() != SslMode::Prefer {
            return Err(error);
        }
        let second = config.clone().ssl_mode(SslMode::Disable).connect(self.tls.clone()).await;
        second.map_err(|second| if second.code() == error.code() { error } else { second })
    }
}

impl Connect for Connector {
    fn connect(&self, config: &Config) -> BoxFuture<'_, Result<(Client, JoinHandle<()>), Error>> {
        let config = config.clone();
        Box::pin(async move {
            let (client, connection) = self.open(&config).await?;
            // The client's requests fail if the connection does, and they report it.
            let task = tokio::spawn(async { drop(connection.await) });
            client.batch_execute(&session_settings()).await?;
            Ok((client, task))
        })
    }
}

/// Whether the key fits is left to the server, because rustls cannot read a certificate of X.509 version 1.
fn read_client_certificate(
    ClientCertificate { certificate, key, .. }: &ClientCertificate,
) -> anyhow::Result<SingleCertAndKey> {
    let chain = read_certificates(certificate, "client certificate")?;
    let read_key = || anyhow::Ok(aws_lc_rs::sign::any_supported_type(&PrivateKeyDer::from_pem_file(key)?)?);
    let signer =
        read_key().with_context(|| format!("cannot read {} as a PEM key without a passphrase", key.display()))?;
    Ok(CertifiedKey::new(chain, signer).into())
}
