//! The TLS server for conversion and admission webhooks. Every replica runs it, leading or not.

pub(crate) mod body;
mod files;
pub(crate) mod pointing;
mod secret;
mod server;
pub(crate) mod serving;

pub(crate) use files::follow_files;
pub(crate) use secret::SharedCertificate;
pub(crate) use server::serve;
pub(crate) use serving::Serving;

/// Why there is no certificate to serve.
#[derive(Debug, thiserror::Error)]
pub(crate) enum CertificateError {
    #[error(transparent)]
    Api(#[from] crate::client::ApiError),
    #[error("cannot issue a certificate: {0}")]
    Issue(#[from] rcgen::Error),
    #[error("cannot read {0:?}: {1}")]
    Read(std::path::PathBuf, std::io::Error),
    #[error("tls.crt and tls.key must hold a PEM certificate and its private key")]
    Unusable,
}
