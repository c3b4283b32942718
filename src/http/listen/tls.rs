//! The server's certificate, which is read again when its files change, so that a renewal needs no restart.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, anyhow, ensure};
use parking_lot::RwLock;
use tokio_rustls::TlsAcceptor;
use tokio_rustls::rustls::ServerConfig;
use tokio_rustls::rustls::crypto::aws_lc_rs;
use tokio_rustls::rustls::pki_types::pem::PemObject;
use tokio_rustls::rustls::pki_types::{CertificateDer, PrivateKeyDer};

const RELOAD_INTERVAL: Duration = Duration::from_secs(2);

#[derive(Clone, Debug)]
pub struct TlsFiles {
    pub cert: PathBuf,
    pub key: PathBuf,
}

type Pems = [Vec<u8>; 2];

impl TlsFiles {
    fn read(&self) -> anyhow::Result<Pems> {
        let read = |path: &Path| {
            let bytes = std::fs::read(path).with_context(|| format!("cannot read {}", path.display()))?;
            anyhow::Ok(bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes).to_vec())
        };
        Ok([read(&self.cert)?, read(&self.key)?])
    }

    fn parse(&self, [cert, key]: &Pems) -> anyhow::Result<TlsAcceptor> {
        let (cert_file, key_file) = (self.cert.display(), self.key.display());
        let chain = CertificateDer::pem_slice_iter(cert).collect::<Result<Vec<_>, _>>().unwrap_or_default();
        ensure!(!chain.is_empty(), "{cert_file} holds no PEM certificate");
        let key = PrivateKeyDer::from_pem_slice(key)
            .map_err(|_| anyhow!("{key_file} holds no PEM private key without a passphrase"))?;
        let builder = ServerConfig::builder_with_provider(aws_lc_rs::default_provider().into());
        let config = builder.with_safe_default_protocol_versions()?.with_no_client_auth().with_single_cert(chain, key);
        let mut config =
            config.with_context(|| format!("the key {key_file} does not fit the certificate {cert_file}"))?;
        config.alpn_protocols = vec![b"h2".into(), b"http/1.1".into()];
        Ok(Arc::new(config).into())
    }
}

pub struct Tls {
    files: TlsFiles,
    first: Pems,
    acceptor: RwLock<TlsAcceptor>,
}

impl Tls {
    pub fn load(files: TlsFiles) -> anyhow::Result<Self> {
        let first = files.read()?;
        Ok(Self { acceptor: files.parse(&first)?.into(), first, files })
    }

    pub(super) fn acceptor(&self) -> TlsAcceptor {
        self.acceptor.read().clone()
    }

    /// Never ends. Files that do not fit, as between the two writes of a renewal, leave the old certificate in use.
    pub async fn renew(self: Arc<Self>) {
        let mut seen = self.first.clone();
        loop {
            tokio::time::sleep(RELOAD_INTERVAL).await;
            let Some(pems) = tokio::task::block_in_place(|| self.files.read()).ok().filter(|pems| *pems != seen) else {
                continue;
            };
            match self.files.parse(&pems) {
                Ok(acceptor) => {
                    *self.acceptor.write() = acceptor;
                    tracing::info!("now using the renewed certificate");
                }
                Err(error) => tracing::warn!("keeping the old certificate: {error:#}"),
            }
            seen = pems;
        }
    }
}
