//! A throwaway certificate authority.

use std::sync::Arc;
use std::time::{Duration, SystemTime};

use anyhow::{Result, ensure};
use rcgen::{
    BasicConstraints, CertificateParams, DnType, ExtendedKeyUsagePurpose, IsCa, Issuer, KeyPair,
    KeyUsagePurpose,
};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::{ClientConfig, ClientConnection, Connection, RootCertStore, ServerConfig, ServerConnection};

#[derive(Clone)]
pub struct Authority {
    certificate: String,
    issuer: Arc<Issuer<'static, KeyPair>>,
}

/// A certificate and its key, both as PEM.
#[derive(Clone)]
pub struct Issued {
    pub certificate: String,
    pub key: String,
}

impl Issued {
    /// For a server that shows this certificate, and asks for none.
    pub(crate) fn server_config(&self) -> Result<ServerConfig> {
        let chain = CertificateDer::pem_slice_iter(self.certificate.as_bytes()).collect::<Result<_, _>>()?;
        Ok(ServerConfig::builder_with_provider(rustls::crypto::aws_lc_rs::default_provider().into())
            .with_safe_default_protocol_versions()?
            .with_no_client_auth()
            .with_single_cert(chain, PrivateKeyDer::from_pem_slice(self.key.as_bytes())?)?)
    }

    /// Serves this certificate, in memory, to a client that expects `host` and trusts the PEM `authorities`.
    pub fn handshake(&self, host: &str, authorities: &str) -> Result<()> {
        let provider = Arc::new(rustls::crypto::aws_lc_rs::default_provider());
        let parse = |pem: &str| CertificateDer::pem_slice_iter(pem.as_bytes()).collect::<Result<Vec<_>, _>>();
        let mut roots = RootCertStore::empty();
        roots.add_parsable_certificates(parse(authorities)?);
        let client = ClientConfig::builder_with_provider(provider)
            .with_safe_default_protocol_versions()?
            .with_root_certificates(roots)
            .with_no_client_auth();
        let server = self.server_config()?;
        let mut sender =
            Connection::from(ClientConnection::new(Arc::new(client), host.to_owned().try_into()?)?);
        let mut receiver = Connection::from(ServerConnection::new(Arc::new(server))?);
        while sender.is_handshaking() || receiver.is_handshaking() {
            let mut flight = Vec::new();
            ensure!(sender.write_tls(&mut flight)? > 0, "the handshake has stalled");
            let mut unread = flight.as_slice();
            while !unread.is_empty() {
                receiver.read_tls(&mut unread)?;
                receiver.process_new_packets()?;
            }
            std::mem::swap(&mut sender, &mut receiver);
        }
        Ok(())
    }
}

/// A certificate request and its key, both as PEM.
pub struct Requested {
    pub request: String,
    pub key: String,
}

impl Requested {
    /// With at most two groups and two units.
    pub fn new(user: &str, groups: &[&str], units: &[&str], hosts: &[&str]) -> Result<Self> {
        let mut params = named(user, hosts)?;
        for (kind, id, values) in
            [(DnType::OrganizationName, 10, groups), (DnType::OrganizationalUnitName, 11, units)]
        {
            // rcgen holds one value per type, but does not know these two to be the same.
            let spellings = [kind, DnType::CustomDnType(vec![2, 5, 4, id])];
            ensure!(values.len() <= spellings.len(), "too many names: {values:?}");
            for (kind, value) in spellings.into_iter().zip(values) {
                params.distinguished_name.push(kind, *value);
            }
        }
        let key = KeyPair::generate()?;
        Ok(Self { request: params.serialize_request(&key)?.pem()?, key: key.serialize_pem() })
    }
}

impl Authority {
    pub fn new() -> Result<Self> {
        Self::ending(CertificateParams::default().not_after.into())
    }

    pub fn ending(end: SystemTime) -> Result<Self> {
        let mut params = named("fleetwright-testbed", &[])?;
        params.not_after = end.into();
        params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        params.key_usages = vec![KeyUsagePurpose::KeyCertSign, KeyUsagePurpose::DigitalSignature];
        let key = KeyPair::generate()?;
        Ok(Self { certificate: params.self_signed(&key)?.pem(), issuer: Arc::new(Issuer::new(params, key)) })
    }

    /// Someone else's, with an RSA or EC key.
    pub fn from_pem(certificate: &str, key: &str) -> Result<Self> {
        let issuer = Issuer::from_ca_cert_pem(certificate, KeyPair::from_pem(key)?)?;
        Ok(Self { certificate: certificate.into(), issuer: Arc::new(issuer) })
    }

    pub fn pem(&self) -> String {
        self.certificate.clone()
    }

    pub fn key_pem(&self) -> String {
        self.issuer.key().serialize_pem()
    }

    /// For a server on loopback.
    pub fn issue_server(&self) -> Result<Issued> {
        self.issue_server_for(&["localhost", "127.0.0.1"])
    }

    pub fn issue_server_for(&self, hosts: &[&str]) -> Result<Issued> {
        self.issue(named("localhost", hosts)?, &[ExtendedKeyUsagePurpose::ServerAuth])
    }

    /// For a server on loopback that is also a client of its like.
    pub fn issue_peer(&self) -> Result<Issued> {
        let purposes = [ExtendedKeyUsagePurpose::ServerAuth, ExtendedKeyUsagePurpose::ClientAuth];
        self.issue(named("localhost", &["localhost", "127.0.0.1"])?, &purposes)
    }

    /// For a Kubernetes user.
    pub fn issue_client(&self, user: &str, group: Option<&str>) -> Result<Issued> {
        let mut params = named(user, &[])?;
        if let Some(group) = group {
            params.distinguished_name.push(DnType::OrganizationName, group);
        }
        self.issue(params, &[ExtendedKeyUsagePurpose::ClientAuth])
    }

    pub fn issue_expired_client(&self, user: &str) -> Result<Issued> {
        let mut params = named(user, &[])?;
        params.not_after = rcgen::date_time_ymd(2020, 1, 1);
        self.issue(params, &[ExtendedKeyUsagePurpose::ClientAuth])
    }

    /// For a user whose certificate ends that long from now.
    pub fn issue_expiring_client(&self, user: &str, left: Duration) -> Result<Issued> {
        let mut params = named(user, &[])?;
        params.not_after = (SystemTime::now() + left).into();
        self.issue(params, &[ExtendedKeyUsagePurpose::ClientAuth])
    }

    fn issue(&self, mut params: CertificateParams, purposes: &[ExtendedKeyUsagePurpose]) -> Result<Issued> {
        params.extended_key_usages = purposes.to_vec();
        let key = KeyPair::generate()?;
        Ok(Issued { certificate: params.signed_by(&key, &self.issuer)?.pem(), key: key.serialize_pem() })
    }
}

fn named(common_name: &str, hosts: &[&str]) -> Result<CertificateParams> {
    let mut params = CertificateParams::new(hosts.iter().map(ToString::to_string).collect::<Vec<_>>())?;
    params.distinguished_name.push(DnType::CommonName, common_name);
    Ok(params)
}
