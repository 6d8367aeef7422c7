//! TLS: which certificates a connection trusts, and the handshake.

use super::error::{RequestError, Stage};
use rustls::{
    CertificateError, ClientConfig, DigitallySignedStruct, RootCertStore, SignatureScheme,
    client::{
        WebPkiServerVerifier,
        danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier},
    },
    crypto::CryptoProvider,
    pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime, pem::PemObject},
    sign::{CertifiedKey, SingleCertAndKey},
};
use std::{
    io,
    sync::{Arc, OnceLock},
};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio_rustls::TlsConnector;

pub(super) trait Io: AsyncRead + AsyncWrite + Unpin + Send {}
impl<T: AsyncRead + AsyncWrite + Unpin + Send> Io for T {}
/// A TCP stream, under any number of layers of TLS.
pub(super) type Stream = Box<dyn Io>;

#[derive(Clone, Debug, Default)]
pub enum Trust {
    /// See [`system_roots`].
    #[default]
    System,
    Only(Vec<CertificateDer<'static>>),
    /// A kubeconfig's `insecure-skip-tls-verify`.
    Anyone,
}

impl Trust {
    /// `None` unless the PEM holds a certificate.
    pub fn from_pem(pem: &[u8]) -> Option<Self> {
        let certificates = certificates_in(pem)?;
        let (usable, _) =
            RootCertStore::empty().add_parsable_certificates(certificates.iter().cloned());
        (usable > 0).then_some(Self::Only(certificates))
    }
}

#[derive(Default)]
pub struct Tls {
    pub trust: Trust,
    /// Sent and verified in place of the URL's host.
    pub server_name: Option<String>,
    /// The PEM of a client certificate and of its key.
    pub identity: Option<(Vec<u8>, Vec<u8>)>,
    pub prepared: OnceLock<Result<Arc<ClientConfig>, RequestError>>,
}

#[allow(
    deprecated,
    reason = "ring has no post-quantum key exchange, but starts far sooner than aws-lc"
)]
fn provider() -> Result<Arc<CryptoProvider>, String> {
    #[cfg(feature = "tls")]
    return Ok(Arc::new(rustls::crypto::ring::default_provider()));
    #[cfg(not(feature = "tls"))]
    Err("this kubemoor was built without the `tls` feature".to_owned())
}

fn certificates_in(pem: &[u8]) -> Option<Vec<CertificateDer<'static>>> {
    CertificateDer::pem_slice_iter(pem)
        .map(Result::ok)
        .collect()
}

fn handshake_error(cause: io::Error) -> RequestError {
    let mut error = Stage::Tls.failed(&cause);
    let from_rustls = cause.get_ref().and_then(|inner| inner.downcast_ref());
    if let Some(rustls::Error::InvalidCertificate(_)) = from_rustls {
        error.is_untrusted_certificate = true;
    }
    error
}

/// Windows fetches a root only when its own TLS code first needs it, so a new machine lacks most.
const STORE_FILLS_LAZILY: bool = cfg!(windows);

/// The system's roots. The bundled ones are added if the system has none, or may lack some.
fn system_roots() -> RootCertStore {
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(rustls_native_certs::load_native_certs().certs);
    // Either variable replaces the system's store with a choice of the user's.
    let is_users_choice = ["SSL_CERT_FILE", "SSL_CERT_DIR"]
        .iter()
        .any(|name| std::env::var_os(name).is_some());
    let reason = if roots.is_empty() {
        "the system has no certificates"
    } else if STORE_FILLS_LAZILY && !is_users_choice {
        "the system's store may be incomplete"
    } else {
        return roots;
    };
    let bundled = webpki_roots::TLS_SERVER_ROOTS;
    roots.extend(bundled.iter().cloned());
    crate::report::trace(format!(
        "{reason}; trusting the {} bundled roots",
        bundled.len()
    ));
    roots
}

impl Tls {
    pub fn trusting(trust: Trust) -> Self {
        Self {
            trust,
            ..Self::default()
        }
    }

    pub(super) async fn handshake(
        &self,
        host: &str,
        stream: Stream,
    ) -> Result<Stream, RequestError> {
        let prepare = || self.prepare().map_err(|cause| Stage::Tls.failed(cause));
        let config = self.prepared.get_or_init(|| prepare().map(Arc::new));
        let connector = TlsConnector::from(config.clone()?);
        let name = ServerName::try_from(self.server_name.as_deref().unwrap_or(host).to_owned());
        let name = name.map_err(|cause| Stage::Tls.failed(cause))?;
        let secured = connector.connect(name, stream).await;
        Ok(Box::new(secured.map_err(handshake_error)?))
    }

    /// The settings for an HTTPS proxy: its own name, no client certificate, and the system's roots too.
    pub(super) fn for_proxy(&self) -> Self {
        let Trust::Only(certificates) = &self.trust else {
            return Self::default();
        };
        let system = rustls_native_certs::load_native_certs().certs;
        Self::trusting(Trust::Only([certificates.clone(), system].concat()))
    }

    fn roots(&self) -> RootCertStore {
        let mut roots = RootCertStore::empty();
        match &self.trust {
            Trust::System => return system_roots(),
            Trust::Only(certificates) => _ = roots.add_parsable_certificates(certificates.clone()),
            // No root is used, but the verifier cannot be built without one.
            Trust::Anyone => roots.extend(webpki_roots::TLS_SERVER_ROOTS.iter().cloned()),
        }
        roots
    }

    fn prepare(&self) -> Result<ClientConfig, Box<dyn std::error::Error>> {
        let (provider, roots) = (provider()?, Arc::new(self.roots()));
        let verifier = Verifier {
            standard: WebPkiServerVerifier::builder_with_provider(roots, provider.clone())
                .build()?,
            trust: self.trust.clone(),
        };
        let builder = ClientConfig::builder_with_provider(provider.clone())
            .with_safe_default_protocol_versions()?
            .dangerous()
            .with_custom_certificate_verifier(Arc::new(verifier));
        let Some((certificate, key)) = &self.identity else {
            return Ok(builder.with_no_client_auth());
        };
        let chain = certificates_in(certificate).filter(|chain| !chain.is_empty());
        let key = PrivateKeyDer::from_pem_slice(key)
            .ok()
            .and_then(|key| provider.key_provider.load_private_key(key).ok());
        let (chain, key) = chain
            .zip(key)
            .ok_or("the client certificate or its key is not valid PEM")?;
        let identity = SingleCertAndKey::from(CertifiedKey::new(chain, key));
        Ok(builder.with_client_cert_resolver(Arc::new(identity)))
    }
}

/// The standard checks, and the two further cases that kubectl accepts.
#[derive(Debug)]
struct Verifier {
    standard: Arc<WebPkiServerVerifier>,
    trust: Trust,
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        certificate: &CertificateDer,
        chain: &[CertificateDer],
        name: &ServerName,
        ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        match self
            .standard
            .verify_server_cert(certificate, chain, name, ocsp, now)
        {
            Err(_) if matches!(self.trust, Trust::Anyone) => Ok(ServerCertVerified::assertion()),
            // A server may present the very certificate that is its CA.
            Err(rustls::Error::InvalidCertificate(CertificateError::Other(_))) if matches!(&self.trust, Trust::Only(roots) if roots.contains(certificate)) => {
                rustls::client::verify_server_name(&certificate.try_into()?, name)
                    .map(|()| ServerCertVerified::assertion())
            }
            verdict => verdict,
        }
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        self.standard
            .verify_tls12_signature(message, certificate, signed)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        self.standard
            .verify_tls13_signature(message, certificate, signed)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.standard.supported_verify_schemes()
    }
}
