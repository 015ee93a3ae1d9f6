//! TLS for both kinds of destination. The server's certificate and name are always checked.

use std::fmt::Display;
use std::sync::Arc;

use rustls::client::WebPkiServerVerifier;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::{ClientConfig, RootCertStore};

use crate::Error;

/// Paths of PEM files, and the oldest version to speak.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct TlsFiles {
    /// The authorities to trust in place of the system's.
    pub(crate) authority: Option<String>,
    /// Lists of certificates that were revoked.
    pub(crate) revoked: Option<String>,
    pub(crate) certificate: Option<String>,
    pub(crate) key: Option<String>,
    pub(crate) only_tls13: bool,
}

impl TlsFiles {
    pub(crate) fn config(&self) -> Result<ClientConfig, Error> {
        let mut roots = RootCertStore::empty();
        roots.add_parsable_certificates(match &self.authority {
            Some(path) => read_pem::<CertificateDer>(path)?,
            None => rustls_native_certs::load_native_certs().certs,
        });
        #[expect(deprecated, reason = "no post-quantum key exchange, but no large C build either")]
        let provider = Arc::new(rustls::crypto::ring::default_provider());
        let versions: &[_] =
            if self.only_tls13 { &[&rustls::version::TLS13] } else { rustls::DEFAULT_VERSIONS };
        let builder = ClientConfig::builder_with_provider(provider.clone())
            .with_protocol_versions(versions)
            .expect("ring supports these versions");
        let builder = match &self.revoked {
            None => builder.with_root_certificates(roots),
            Some(path) => {
                let verifier = WebPkiServerVerifier::builder_with_provider(roots.into(), provider);
                let verifier = verifier.with_crls(read_pem(path)?).build();
                builder.with_webpki_verifier(verifier.map_err(|error| unusable(path, error))?)
            }
        };
        match (&self.certificate, &self.key) {
            (None, None) => Ok(builder.with_no_client_auth()),
            (Some(certificate), Some(path)) => {
                let key =
                    PrivateKeyDer::from_pem_file(path).map_err(|error| unusable(path, error))?;
                let config = builder.with_client_auth_cert(read_pem(certificate)?, key);
                config.map_err(|error| unusable(path, error))
            }
            _ => Err(Error::Setting("a client certificate and its key go together".to_owned())),
        }
    }
}

fn read_pem<T: PemObject>(path: &str) -> Result<Vec<T>, Error> {
    let found = T::pem_file_iter(path).and_then(Iterator::collect::<Result<Vec<_>, _>>);
    let found = found.map_err(|error| unusable(path, error))?;
    if found.is_empty() {
        Err(unusable(path, "it holds no PEM of the right kind"))
    } else {
        Ok(found)
    }
}

fn unusable(path: &str, cause: impl Display) -> Error {
    Error::Setting(format!("{path} cannot be used for TLS: {cause}"))
}
