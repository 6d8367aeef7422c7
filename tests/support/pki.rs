//! Certificate authorities made for one test run.

use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};
use rustls::pki_types::{CertificateDer, PrivateKeyDer, pem::PemObject};
use std::sync::{Arc, LazyLock};

pub struct Authority(CertifiedIssuer<'static, KeyPair>);

pub static SHARED: LazyLock<Authority> = LazyLock::new(Authority::new);

impl Authority {
    pub fn new() -> Self {
        Self::named(&["US", "kubemoor", "test authority"])
    }

    /// Its country, organisation and common name.
    pub fn named(name: &[&str; 3]) -> Self {
        let mut parameters = CertificateParams::default();
        parameters.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        parameters.distinguished_name = rcgen::DistinguishedName::new();
        for (part, text) in [
            DnType::CountryName,
            DnType::OrganizationName,
            DnType::CommonName,
        ]
        .into_iter()
        .zip(name)
        {
            parameters.distinguished_name.push(
                part,
                rcgen::DnValue::PrintableString((*text).try_into().unwrap()),
            );
        }
        Self(CertifiedIssuer::self_signed(parameters, KeyPair::generate().unwrap()).unwrap())
    }

    pub fn pem(&self) -> String {
        self.0.pem()
    }

    /// The PEM of a certificate and of its key. As a client's, it is an administrator's.
    pub fn issue(&self, names: &[&str]) -> (String, String) {
        let mut parameters = CertificateParams::new(
            names
                .iter()
                .map(|name| name.to_string())
                .collect::<Vec<_>>(),
        )
        .unwrap();
        parameters
            .distinguished_name
            .push(DnType::CommonName, names[0]);
        parameters
            .distinguished_name
            .push(DnType::OrganizationName, "system:masters");
        let key = KeyPair::generate().unwrap();
        (
            parameters.signed_by(&key, &self.0).unwrap().pem(),
            key.serialize_pem(),
        )
    }

    pub fn server(&self, names: &[&str]) -> Option<Arc<rustls::ServerConfig>> {
        let (certificate, key) = self.issue(names);
        let chain = vec![CertificateDer::from_pem_slice(certificate.as_bytes()).unwrap()];
        #[allow(deprecated, reason = "there is one provider, ring")]
        let builder = rustls::ServerConfig::builder().with_no_client_auth();
        Some(Arc::new(
            builder
                .with_single_cert(
                    chain,
                    PrivateKeyDer::from_pem_slice(key.as_bytes()).unwrap(),
                )
                .unwrap(),
        ))
    }
}
