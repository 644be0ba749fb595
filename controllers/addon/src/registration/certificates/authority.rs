//! Issues a certificate with a custom signer's CA.
//!
//! rcgen keeps one value per attribute of a name, which would drop all groups but one, in the issuer's
//! name too. So the certificate is put together here, from the names' own bytes, and rcgen only signs.

use fleetwright_runtime::pem::pem;
use rcgen::{KeyPair, PublicKeyData, SigningKey};
use time::{Duration, OffsetDateTime};
use x509_parser::{extensions::ParsedExtension, pem::Pem};
use yasna::{
    DERWriter, DERWriterSeq, Tag,
    models::{GeneralizedTime, ObjectIdentifier, UTCTime},
};

use super::request::{ALTERNATIVE_NAMES, BASIC_CONSTRAINTS, Request};

const LIFETIME: Duration = Duration::hours(24);
/// Certificates are dated back by this much, for clients whose clock is behind.
const SKEW: Duration = Duration::minutes(5);

const KEY_USAGE: &[u64] = &[2, 5, 29, 15];
const AUTHORITY_KEY: &[u64] = &[2, 5, 29, 35];
const EXTENDED_KEY_USAGE: &[u64] = &[2, 5, 29, 37];
const SERVER_AUTH: &[u64] = &[1, 3, 6, 1, 5, 5, 7, 3, 1];
const CLIENT_AUTH: &[u64] = &[1, 3, 6, 1, 5, 5, 7, 3, 2];
const RSA_SHA256: &[u64] = &[1, 2, 840, 113549, 1, 1, 11];

/// Its errors are fixed texts, so that none can quote the key.
pub(super) struct Authority {
    key: KeyPair,
    algorithm: &'static [u64],
    name_der: Vec<u8>,
    key_id: Option<Vec<u8>>,
    expires: OffsetDateTime,
}

impl Authority {
    /// Takes the first certificate and the first private key: PKCS #1, PKCS #8 or SEC 1.
    pub(super) fn read(certificate: &[u8], key: &[u8]) -> Result<Self, &'static str> {
        const NO_CERTIFICATE: &str = "tls.crt is not a PEM certificate";
        const NO_KEY: &str =
            "tls.key is not an unencrypted PEM key: RSA of 2048 bits or more, ECDSA or Ed25519";
        let block = |pem, label| {
            Pem::iter_from_buffer(pem).map_while(Result::ok).find(|block| block.label.ends_with(label))
        };
        let certificate = block(certificate, "CERTIFICATE").ok_or(NO_CERTIFICATE)?;
        let certificate = certificate.parse_x509().map_err(|_| NO_CERTIFICATE)?;
        let key = block(key, "PRIVATE KEY")
            .and_then(|block| KeyPair::try_from(block.contents).ok())
            .ok_or(NO_KEY)?;
        if *key.der_bytes() != *certificate.public_key().subject_public_key.data {
            return Err("tls.key is not the key of the first certificate in tls.crt");
        }
        let key_id =
            certificate.extensions().iter().find_map(|extension| match extension.parsed_extension() {
                ParsedExtension::SubjectKeyIdentifier(id) => Some(id.0.to_vec()),
                _ => None,
            });
        Ok(Self {
            algorithm: algorithm_of(&key).ok_or(NO_KEY)?,
            key,
            name_der: certificate.subject().as_raw().to_vec(),
            key_id,
            expires: certificate.validity().not_after.to_datetime(),
        })
    }

    /// A client and server certificate, as PEM. Of the request, only the names and the key get into it.
    pub(super) fn issue(&self, request: &Request, now: OffsetDateTime) -> Result<String, &'static str> {
        if self.expires <= now {
            return Err("the certificate in tls.crt has expired; renew it");
        }
        let mut serial = [0; 16];
        aws_lc_rs::rand::fill(&mut serial).map_err(|_| "there is no source of randomness")?;
        let starts = time_der(now.saturating_sub(SKEW))?;
        let ends = time_der(now.saturating_add(LIFETIME).min(self.expires))?;

        let content = sequence(|fields| {
            fields.next().write_tagged(Tag::context(0), |version| version.write_u8(2));
            fields.next().write_bigint_bytes(&serial, true);
            self.write_algorithm(fields.next());
            fields.next().write_der(&self.name_der);
            fields.next().write_der(&list([&starts, &ends]));
            fields.next().write_der(&request.subject_der);
            fields.next().write_der(&request.public_key_der);
            fields
                .next()
                .write_tagged(Tag::context(3), |field| field.write_der(&list(&self.extensions(request))));
        });
        let signature = self.key.sign(&content).map_err(|_| "signing with tls.key failed")?;
        let certificate = sequence(|fields| {
            fields.next().write_der(&content);
            self.write_algorithm(fields.next());
            fields.next().write_bitvec_bytes(&signature, signature.len() * 8);
        });
        Ok(pem("CERTIFICATE", &certificate))
    }

    fn extensions(&self, request: &Request) -> Vec<Vec<u8>> {
        // The bits of digital signature and key encipherment.
        let usage = yasna::construct_der(|bits| bits.write_bitvec_bytes(&[0b1010_0000], 3));
        let purposes =
            sequence(|list| [SERVER_AUTH, CLIENT_AUTH].iter().for_each(|id| write_id(list.next(), id)));
        let mut extensions = vec![
            extension(KEY_USAGE, true, &usage),
            extension(EXTENDED_KEY_USAGE, false, &purposes),
            // Empty: not a CA.
            extension(BASIC_CONSTRAINTS, true, &sequence(|_| {})),
        ];
        if let Some(id) = &self.key_id {
            let id = sequence(|fields| {
                fields.next().write_tagged_implicit(Tag::context(0), |field| field.write_bytes(id))
            });
            extensions.push(extension(AUTHORITY_KEY, false, &id));
        }
        if !request.names.is_empty() {
            extensions.push(extension(ALTERNATIVE_NAMES, false, &list(&request.names)));
        }
        extensions
    }

    fn write_algorithm(&self, writer: DERWriter<'_>) {
        writer.write_sequence(|fields| {
            write_id(fields.next(), self.algorithm);
            if self.algorithm == RSA_SHA256 {
                fields.next().write_null();
            }
        });
    }
}

fn algorithm_of(key: &KeyPair) -> Option<&'static [u64]> {
    let known: [(_, &[u64]); 5] = [
        (&rcgen::PKCS_RSA_SHA256, RSA_SHA256),
        (&rcgen::PKCS_ECDSA_P256_SHA256, &[1, 2, 840, 10045, 4, 3, 2]),
        (&rcgen::PKCS_ECDSA_P384_SHA384, &[1, 2, 840, 10045, 4, 3, 3]),
        (&rcgen::PKCS_ECDSA_P521_SHA512, &[1, 2, 840, 10045, 4, 3, 4]),
        (&rcgen::PKCS_ED25519, &[1, 3, 101, 112]),
    ];
    known.into_iter().find(|(algorithm, _)| *algorithm == key.algorithm()).map(|(_, id)| id)
}

/// To the second, and with a two-digit year for as long as X.509 demands that.
fn time_der(time: OffsetDateTime) -> Result<Vec<u8>, &'static str> {
    let time = time.replace_nanosecond(0).unwrap_or(time);
    match (UTCTime::from_datetime_opt(time), GeneralizedTime::from_datetime_opt(time)) {
        (Some(short), _) => Ok(yasna::construct_der(|writer| writer.write_utctime(&short))),
        (_, Some(long)) => Ok(yasna::construct_der(|writer| writer.write_generalized_time(&long))),
        _ => Err("the clock is wrong"),
    }
}

pub(super) fn extension(id: &[u64], is_critical: bool, value: &[u8]) -> Vec<u8> {
    sequence(|fields| {
        write_id(fields.next(), id);
        if is_critical {
            fields.next().write_bool(true);
        }
        fields.next().write_bytes(value);
    })
}

pub(super) fn write_id(writer: DERWriter<'_>, id: &[u64]) {
    writer.write_oid(&ObjectIdentifier::from_slice(id));
}

pub(super) fn sequence(write: impl FnOnce(&mut DERWriterSeq<'_>)) -> Vec<u8> {
    yasna::construct_der(|writer| writer.write_sequence(write))
}

pub(super) fn list<'a>(items: impl IntoIterator<Item = &'a Vec<u8>>) -> Vec<u8> {
    sequence(|list| items.into_iter().for_each(|item| list.next().write_der(item)))
}
