//! Reads and makes CAs, and signs with them. No I/O and no clock.
//!
//! Errors are fixed texts, so that none can quote a key.

use rcgen::{
    BasicConstraints, CertificateParams, DnType, ExtendedKeyUsagePurpose, IsCa, Issuer, KeyIdMethod, KeyPair,
    KeyUsagePurpose, PublicKeyData, SigningKey,
};
use rustls::pki_types::{CertificateDer, PrivateKeyDer, pem::PemObject};
use time::{Duration, OffsetDateTime};
use x509_parser::{certificate::X509Certificate, error::X509Error, extensions::ParsedExtension};

use super::keys::fields;

const CA_LIFETIME: Duration = Duration::days(3650);
pub(super) const CLIENT_LIFETIME: Duration = Duration::days(365);
/// Certificates are dated back by this much, for servers whose clock is behind.
const SKEW: Duration = Duration::minutes(5);
const SIGNING_FAILED: &str = "signing with tls.key failed";

/// One certificate or more, each of which can be parsed.
pub(super) struct Chain(pub(super) Vec<CertificateDer<'static>>);

impl Chain {
    pub(super) fn read(pem: &[u8]) -> Result<Self, &'static str> {
        let all = CertificateDer::pem_slice_iter(pem).collect::<Result<_, _>>().ok().map(Self);
        all.filter(|chain| !chain.0.is_empty() && chain.parsed().count() == chain.0.len())
            .ok_or("tls.crt is missing, or is not PEM certificates")
    }

    pub(super) fn parsed(&self) -> impl Iterator<Item = X509Certificate<'_>> {
        self.0.iter().filter_map(|der| Some(x509_parser::parse_x509_certificate(der).ok()?.1))
    }

    /// The same for the same certificates, however they were written down.
    pub(super) fn digest(&self) -> String {
        let mut digest = aws_lc_rs::digest::Context::new(&aws_lc_rs::digest::SHA256);
        self.0.iter().for_each(|der| digest.update(der));
        fleetwright_runtime::text::hex(digest.finish())
    }

    /// When the last of them ends, in Unix time.
    pub(super) fn expires(&self) -> i64 {
        self.parsed().map(|it| it.validity().not_after.timestamp()).max().unwrap_or(0)
    }

    pub(super) fn has_signed(&self, leaf: &X509Certificate<'_>) -> bool {
        let wanted = leaf.extensions().iter().find_map(|extension| match extension.parsed_extension() {
            ParsedExtension::AuthorityKeyIdentifier(it) => Some(it.key_identifier.as_ref()?.0),
            _ => None,
        });
        self.parsed().filter(|ca| ca.subject().as_raw() == leaf.issuer().as_raw()).any(|ca| {
            match leaf.verify_signature(Some(ca.public_key())) {
                // P-521, with which we can sign but not verify.
                Err(X509Error::SignatureUnsupportedAlgorithm) => wanted == key_id(&ca),
                verified => verified.is_ok(),
            }
        })
    }
}

fn key_id<'a>(certificate: &X509Certificate<'a>) -> Option<&'a [u8]> {
    certificate.extensions().iter().find_map(|extension| match extension.parsed_extension() {
        ParsedExtension::SubjectKeyIdentifier(id) => Some(id.0),
        _ => None,
    })
}

/// The first private key: PKCS #1, SEC 1 or PKCS #8.
pub(super) fn read_key(pem: &[u8]) -> Option<KeyPair> {
    KeyPair::try_from(PrivateKeyDer::from_pem_slice(pem).ok()?.secret_der()).ok()
}

pub(super) fn is_key_of(key: &KeyPair, certificate: &X509Certificate<'_>) -> bool {
    *key.der_bytes() == *certificate.public_key().subject_public_key.data
}

/// A CA with its key.
pub(super) struct Signer {
    key: KeyPair,
    name: Vec<u8>,
    key_id: Option<Vec<u8>>,
}

impl Signer {
    pub(super) fn read(chain: &Chain, key: &[u8]) -> Result<Self, &'static str> {
        if key.trim_ascii().is_empty() {
            return Err("it has no tls.key, and a client certificate must be signed with it");
        }
        let key = read_key(key)
            .ok_or("tls.key is not an unencrypted PEM key: RSA of 2048 bits or more, ECDSA or Ed25519")?;
        let own = chain.parsed().find(|certificate| is_key_of(&key, certificate));
        let own = own.ok_or("tls.key is not the key of a certificate in tls.crt")?;
        Ok(Self { name: own.subject().as_raw().to_vec(), key_id: key_id(&own).map(<[u8]>::to_vec), key })
    }

    /// A client certificate for `key`, in DER.
    pub(super) fn issue(
        &self,
        name: &str,
        group: Option<&str>,
        key: &KeyPair,
        now: OffsetDateTime,
    ) -> Result<Vec<u8>, &'static str> {
        let mut params = params(name, now, CLIENT_LIFETIME);
        if let Some(group) = group {
            params.distinguished_name.push(DnType::OrganizationName, group);
        }
        params.key_usages = vec![KeyUsagePurpose::DigitalSignature];
        params.extended_key_usages = vec![ExtendedKeyUsagePurpose::ClientAuth];
        let mut issuer = CertificateParams::default();
        if let Some(id) = &self.key_id {
            params.use_authority_key_identifier_extension = true;
            issuer.key_identifier_method = KeyIdMethod::PreSpecified(id.clone());
        }
        let draft = params.signed_by(key, &Issuer::new(issuer, &self.key)).map_err(|_| SIGNING_FAILED)?;
        self.sign_as_issuer(draft.der()).ok_or(SIGNING_FAILED)
    }

    /// rcgen keeps one value per attribute of a name, and would misspell an issuer such as
    /// `DC=example,DC=com`. So the name's own bytes are put in, and the result is signed again.
    fn sign_as_issuer(&self, draft: &[u8]) -> Option<Vec<u8>> {
        const ISSUER: usize = 3;
        let sequence = |fields: &[Vec<u8>]| {
            yasna::construct_der(|der| {
                der.write_sequence(|it| fields.iter().for_each(|f| it.next().write_der(f)))
            })
        };
        let [content, algorithm, _] = fields(draft)?.try_into().ok()?;
        let mut content = fields(&content)?;
        content.get_mut(ISSUER)?.clone_from(&self.name);
        let content = sequence(&content);
        let signature = self.key.sign(&content).ok()?;
        let signature = yasna::construct_der(|der| der.write_bitvec_bytes(&signature, signature.len() * 8));
        Some(sequence(&[content, algorithm, signature]))
    }
}

/// A new CA's certificate, in PEM.
pub(super) fn self_signed(key: &KeyPair, now: OffsetDateTime) -> Result<String, &'static str> {
    use KeyUsagePurpose::{DigitalSignature, KeyCertSign, KeyEncipherment};
    let mut params = params("kubernetes", now, CA_LIFETIME);
    params.is_ca = IsCa::Ca(BasicConstraints::Constrained(0));
    params.key_usages = vec![DigitalSignature, KeyEncipherment, KeyCertSign];
    Ok(params.self_signed(key).map_err(|_| SIGNING_FAILED)?.pem())
}

fn params(name: &str, now: OffsetDateTime, lifetime: Duration) -> CertificateParams {
    let mut params = CertificateParams::default();
    params.distinguished_name.push(DnType::CommonName, name);
    (params.not_before, params.not_after) = (now.saturating_sub(SKEW), now.saturating_add(lifetime));
    params
}
