//! Reads a PKCS #10 request.
//!
//! What we approve, another program may sign, so both must see the same in it. x509-parser skips parts of
//! a name or of the attributes that it does not understand. It therefore only checks the signature, and
//! the content is read here, where anything unexpected is an error.

use base64::{Engine, prelude::BASE64_STANDARD};
use x509_parser::{certification_request::X509CertificationRequest, prelude::FromDer};
use yasna::{
    ASN1Result, BERReader, PCBit, Tag,
    tags::{TAG_IA5STRING, TAG_PRINTABLESTRING, TAG_UTF8STRING},
};

use crate::registration::identity::Subject;

pub(super) const ALTERNATIVE_NAMES: &[u64] = &[2, 5, 29, 17];
pub(super) const BASIC_CONSTRAINTS: &[u64] = &[2, 5, 29, 19];
pub(super) const EXTENSION_REQUEST: &[u64] = &[1, 2, 840, 113549, 1, 9, 14];

/// A request whose sender has the private key.
#[derive(Debug, Default)]
pub(super) struct Request {
    /// `None` unless it is one common name, and otherwise only organisations and units.
    pub(super) subject: Option<Subject>,
    pub(super) subject_der: Vec<u8>,
    pub(super) public_key_der: Vec<u8>,
    /// The DER of each alternative name.
    pub(super) names: Vec<Vec<u8>>,
    pub(super) wants_ca: bool,
}

impl Request {
    pub(super) fn read(pem: &[u8]) -> Result<Self, &'static str> {
        const MALFORMED: &str = "spec.request is not exactly one well-formed PEM certificate request";
        let der = only_block(pem).ok_or(MALFORMED)?;
        let Ok(([], signed)) = X509CertificationRequest::from_der(&der) else { return Err(MALFORMED) };
        signed.verify_signature().map_err(
            |_| "its signature is wrong, or its key is not RSA of 2048 bits or more, P-256, P-384 or Ed25519",
        )?;
        yasna::parse_ber(signed.certification_request_info.raw, Self::read_content).map_err(|_| MALFORMED)
    }

    /// Whether it has no alternative name but this one.
    pub(super) fn names_only(&self, dns_name: &str) -> bool {
        let allowed = yasna::construct_der(|writer| {
            writer.write_tagged_implicit(Tag::context(2), |writer| writer.write_bytes(dns_name.as_bytes()));
        });
        self.names.iter().all(|name| *name == allowed)
    }

    pub(super) fn read_content(reader: BERReader<'_, '_>) -> ASN1Result<Self> {
        reader.read_sequence(|fields| {
            let _version = fields.next().read_u8()?;
            let (subject_der, public_key_der) = (fields.next().read_der()?, fields.next().read_der()?);
            let subject = yasna::parse_ber(&subject_der, read_subject)?;
            let mut request = Self { subject, subject_der, public_key_der, ..Self::default() };
            fields.next().read_tagged_implicit(Tag::context(0), |attributes| {
                attributes.read_set_of(|attribute| request.read_attribute(attribute))
            })?;
            Ok(request)
        })
    }

    fn read_attribute(&mut self, reader: BERReader<'_, '_>) -> ASN1Result<()> {
        reader.read_sequence(|fields| {
            let holds_extensions = fields.next().read_oid()?.components() == EXTENSION_REQUEST;
            fields.next().read_set_of(|value| {
                if holds_extensions {
                    value.read_sequence_of(|extension| self.read_extension(extension))
                } else {
                    value.read_der().map(drop)
                }
            })
        })
    }

    fn read_extension(&mut self, reader: BERReader<'_, '_>) -> ASN1Result<()> {
        let (id, value) = reader.read_sequence(|fields| {
            let id = fields.next().read_oid()?;
            let _critical = fields.read_optional(|field| field.read_bool())?;
            Ok((id, fields.next().read_bytes()?))
        })?;
        match id.components().as_slice() {
            ALTERNATIVE_NAMES => {
                self.names.extend(yasna::parse_der(&value, |names| {
                    names.collect_sequence_of(|name| name.read_der())
                })?);
            }
            BASIC_CONSTRAINTS => {
                let is_ca = yasna::parse_ber(&value, |constraints| {
                    constraints.read_sequence(|fields| {
                        let is_ca = fields.read_optional(|field| field.read_bool())?;
                        fields.read_optional(|depth| depth.read_i64()).map(|_| is_ca)
                    })
                })?;
                self.wants_ca |= is_ca == Some(true);
            }
            _ => {}
        }
        Ok(())
    }
}

fn only_block(pem: &[u8]) -> Option<Vec<u8>> {
    let body = str::from_utf8(pem).ok()?.trim().strip_prefix("-----BEGIN CERTIFICATE REQUEST-----")?;
    let body = body.strip_suffix("-----END CERTIFICATE REQUEST-----")?;
    BASE64_STANDARD.decode(body.split_ascii_whitespace().collect::<String>()).ok()
}

fn read_subject(reader: BERReader<'_, '_>) -> ASN1Result<Option<Subject>> {
    let (mut users, mut subject, mut is_plain) = (Vec::new(), Subject::default(), true);
    reader.read_sequence_of(|part| {
        part.read_set_of(|attribute| {
            let (id, value) = attribute
                .read_sequence(|pair| Ok((pair.next().read_oid()?, pair.next().read_tagged_der()?)))?;
            let is_text = [TAG_UTF8STRING, TAG_PRINTABLESTRING, TAG_IA5STRING].contains(&value.tag());
            let value =
                str::from_utf8(value.value()).ok().filter(|_| is_text && value.pcbit() == PCBit::Primitive);
            match (id.components().as_slice(), value.map(str::to_owned)) {
                ([2, 5, 4, 3], Some(user)) => users.push(user),
                ([2, 5, 4, 10], Some(group)) => subject.groups.push(group),
                ([2, 5, 4, 11], Some(unit)) => subject.units.push(unit),
                _ => is_plain = false,
            }
            Ok(())
        })
    })?;
    Ok(<[String; 1]>::try_from(users).ok().filter(|_| is_plain).map(|[user]| Subject { user, ..subject }))
}
