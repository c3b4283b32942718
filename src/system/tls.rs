//! Whom an outgoing TLS connection trusts.
//!
//! rustls takes only certificates of X.509 version 3 that have a subjectAltName and are no CA. Those made as Salt's and
//! PostgreSQL's manuals say are not like that, so a certificate can also be trusted as itself.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, ensure};
use rustls_platform_verifier::BuilderVerifierExt;
use tokio_rustls::rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use tokio_rustls::rustls::client::{WantsClientCert, verify_server_cert_signed_by_trust_anchor, verify_server_name};
use tokio_rustls::rustls::crypto::{self, WebPkiSupportedAlgorithms, aws_lc_rs};
use tokio_rustls::rustls::pki_types::pem::PemObject;
use tokio_rustls::rustls::pki_types::{CertificateDer, ServerName, SubjectPublicKeyInfoDer, UnixTime};
use tokio_rustls::rustls::server::ParsedCertificate;
use tokio_rustls::rustls::{
    CertificateError, ClientConfig, ConfigBuilder, DigitallySignedStruct, Error, RootCertStore, SignatureScheme,
};
use x509_cert::certificate::{CertificateInner, Raw};
use x509_cert::der::{Decode, Encode};
use x509_cert::ext::pkix::SubjectAltName;

type Certificate = CertificateInner<Raw>;

const NAMES_NO_HOST: &str = "the certificate has no subjectAltName, so its CA does not vouch for any host; \
                             issue it again with one, or put the certificate itself in the CA file";

#[derive(Clone, Debug)]
pub enum Trust {
    /// Encrypted, but the server is not verified.
    Anyone,
    System,
    /// A PEM file. The server's certificate must be one of its certificates, or be signed by one.
    File(PathBuf),
}

impl Trust {
    pub fn client(&self) -> anyhow::Result<ConfigBuilder<ClientConfig, WantsClientCert>> {
        let provider = Arc::new(aws_lc_rs::default_provider());
        let algorithms = provider.signature_verification_algorithms;
        let builder = ClientConfig::builder_with_provider(provider).with_safe_default_protocol_versions()?;
        let trusted = match self {
            Self::System => return Ok(builder.with_platform_verifier()?),
            Self::Anyone => None,
            Self::File(file) => Some(TrustedFile::read(file)?),
        };
        Ok(builder.dangerous().with_custom_certificate_verifier(Arc::new(Verifier { trusted, algorithms })))
    }
}

pub fn read_certificates(file: &Path, kind: &str) -> anyhow::Result<Vec<CertificateDer<'static>>> {
    let pem = std::fs::read(file).with_context(|| format!("cannot read the {kind} file {}", file.display()))?;
    let certificates: Vec<_> =
        CertificateDer::pem_slice_iter(pem.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&pem)).flatten().collect();
    ensure!(!certificates.is_empty(), "{} holds no PEM certificate", file.display());
    Ok(certificates)
}

#[derive(Debug)]
struct TrustedFile {
    certificates: Vec<CertificateDer<'static>>,
    roots: RootCertStore,
}

impl TrustedFile {
    fn read(file: &Path) -> anyhow::Result<Self> {
        let (certificates, mut roots) = (read_certificates(file, "CA")?, RootCertStore::empty());
        roots.add_parsable_certificates(certificates.iter().cloned());
        ensure!(!roots.is_empty(), "{} holds no PEM certificate", file.display());
        Ok(Self { certificates, roots })
    }
}

#[derive(Debug)]
struct Verifier {
    /// None takes any certificate.
    trusted: Option<TrustedFile>,
    algorithms: WebPkiSupportedAlgorithms,
}

fn parse(certificate: &CertificateDer) -> Result<Certificate, Error> {
    Ok(Certificate::from_der(certificate).map_err(|_| CertificateError::BadEncoding)?)
}

fn names_hosts(certificate: &Certificate) -> bool {
    !matches!(certificate.tbs_certificate.get::<SubjectAltName>(), Ok(None))
}

/// It needs no signature, and need not name a host. But it must be valid now, and must not be for other hosts.
fn verify_as_itself(der: &CertificateDer, host: &ServerName, now: UnixTime) -> Result<(), Error> {
    let certificate = parse(der)?;
    let validity = certificate.tbs_certificate.validity;
    let [not_before, not_after] =
        [validity.not_before, validity.not_after].map(|time| UnixTime::since_unix_epoch(time.to_unix_duration()));
    match now {
        time if time < not_before => Err(CertificateError::NotValidYetContext { time, not_before }.into()),
        time if time > not_after => Err(CertificateError::ExpiredContext { time, not_after }.into()),
        _ if names_hosts(&certificate) => verify_server_name(&ParsedCertificate::try_from(der)?, host),
        _ => Ok(()),
    }
}

/// The key of a certificate that rustls cannot read itself.
fn key_of_old_version(der: &CertificateDer) -> Option<SubjectPublicKeyInfoDer<'static>> {
    let certificate = parse(der).ok().filter(|parsed| parsed.tbs_certificate.version != x509_cert::Version::V3)?;
    Some(certificate.tbs_certificate.subject_public_key_info.to_der().ok()?.into())
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        der: &CertificateDer,
        intermediates: &[CertificateDer],
        host: &ServerName,
        _ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        match &self.trusted {
            None => {}
            Some(trusted) if trusted.certificates.contains(der) => verify_as_itself(der, host, now)?,
            Some(_) if parse(der).is_ok_and(|parsed| !names_hosts(&parsed)) => {
                return Err(Error::General(NAMES_NO_HOST.into()));
            }
            Some(TrustedFile { roots, .. }) => {
                let parsed = ParsedCertificate::try_from(der)?;
                verify_server_cert_signed_by_trust_anchor(&parsed, roots, intermediates, now, self.algorithms.all)?;
                verify_server_name(&parsed, host)?;
            }
        }
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        der: &CertificateDer,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        let Some(key) = key_of_old_version(der) else {
            return crypto::verify_tls12_signature(message, der, signed, &self.algorithms);
        };
        let key = webpki::RawPublicKeyEntity::try_from(&key).map_err(|_| CertificateError::BadEncoding)?;
        // In TLS 1.2 a scheme does not name its curve, so it stands for several algorithms.
        let of_scheme = self.algorithms.mapping.iter().filter(|(scheme, _)| *scheme == signed.scheme);
        let mut algorithms = of_scheme.flat_map(|(_, algorithms)| *algorithms);
        let is_signed =
            algorithms.any(|&algorithm| key.verify_signature(algorithm, message, signed.signature()).is_ok());
        is_signed.then(HandshakeSignatureValid::assertion).ok_or(CertificateError::BadSignature.into())
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        der: &CertificateDer,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        match key_of_old_version(der) {
            Some(key) => crypto::verify_tls13_signature_with_raw_key(message, &key, signed, &self.algorithms),
            None => crypto::verify_tls13_signature(message, der, signed, &self.algorithms),
        }
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}
