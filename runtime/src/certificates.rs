//! Decides which certificates a webhook server needs, and issues them. No I/O and no clock.
//!
//! Each certificate is replaced after two thirds of its life. A CA lives ten times as long as a
//! serving certificate. A new CA is only published at first: it signs from the next renewal on,
//! when every client has long had it. The old one stays in the bundle until it expires.

use std::collections::BTreeSet;

use rcgen::{
    BasicConstraints, CertificateParams, DnType, ExtendedKeyUsagePurpose, IsCa, Issuer, KeyPair,
    KeyUsagePurpose, PublicKeyData,
};
use time::{Duration, OffsetDateTime};
use x509_parser::{extensions::GeneralName, pem::Pem};

use crate::tls::serving;

const CA_LIFETIMES: i32 = 10;
/// Certificates are dated back by this much, for clients whose clock is behind.
const SKEW: Duration = Duration::minutes(5);

/// The content of the Secret, as PEM.
#[derive(Clone, Default, Eq, PartialEq)]
pub struct Stored {
    /// The signing CA, then older ones.
    pub ca_bundle: String,
    /// Of the signing CA.
    pub ca_key: String,
    /// The one that is served.
    pub certificate: String,
    /// Its key.
    pub key: String,
}

/// What we need to know of a certificate.
struct Facts {
    pem: String,
    issued: OffsetDateTime,
    expires: OffsetDateTime,
    subject: Vec<u8>,
    issuer: Vec<u8>,
    public_key: Vec<u8>,
    names: BTreeSet<String>,
}

impl Facts {
    fn of_each(bundle: &str) -> Vec<Self> {
        const END: &str = "-----END CERTIFICATE-----";
        bundle.split_inclusive(END).filter_map(|pem| Self::of(pem.trim())).collect()
    }

    fn of(pem: &str) -> Option<Self> {
        let block = Pem::iter_from_buffer(pem.as_bytes()).next()?.ok()?;
        let certificate = block.parse_x509().ok()?;
        let alternatives = certificate.subject_alternative_name().ok()?;
        let names =
            alternatives.iter().flat_map(|found| &found.value.general_names).filter_map(|name| match *name {
                GeneralName::DNSName(name) => Some(name.to_owned()),
                GeneralName::IPAddress(bytes) => <[u8; 4]>::try_from(bytes)
                    .map(std::net::IpAddr::from)
                    .or_else(|_| <[u8; 16]>::try_from(bytes).map(std::net::IpAddr::from))
                    .ok()
                    .map(|address| address.to_string()),
                _ => None,
            });
        Some(Self {
            pem: format!("{pem}\n"),
            issued: certificate.validity().not_before.to_datetime().saturating_add(SKEW),
            expires: certificate.validity().not_after.to_datetime(),
            subject: certificate.subject().as_raw().to_vec(),
            issuer: certificate.issuer().as_raw().to_vec(),
            public_key: certificate.public_key().raw.to_vec(),
            names: names.collect(),
        })
    }

    fn renew_at(&self) -> OffsetDateTime {
        self.expires.saturating_sub(((self.expires - self.issued) / 3_i32).max(Duration::ZERO))
    }
}

/// What the Secret should hold at `now`, and when to ask again. Whatever is still good is kept.
pub fn renew(
    stored: &Stored,
    names: &[String],
    validity: Duration,
    now: OffsetDateTime,
) -> Result<(Stored, OffsetDateTime), rcgen::Error> {
    let mut next = stored.clone();
    let mut authorities = Facts::of_each(&stored.ca_bundle);
    authorities.retain(|ca| now < ca.expires);
    let ca_key = KeyPair::from_pem(&stored.ca_key).map(|key| key.subject_public_key_info());
    let signer = authorities.first().filter(|ca| Ok(&ca.public_key) == ca_key.as_ref());
    // If both fall due together, the CA that clients already have signs one last time.
    let can_sign = signer.is_some_and(|ca| now + validity < ca.expires);
    if signer.is_none_or(|ca| now >= ca.renew_at()) {
        let key = KeyPair::generate()?;
        let mut params = params(
            &format!("fleetwright-ca@{}", now.unix_timestamp_nanos()),
            [],
            validity * CA_LIFETIMES,
            now,
        )?;
        params.is_ca = IsCa::Ca(BasicConstraints::Constrained(0));
        params.key_usages = vec![KeyUsagePurpose::KeyCertSign, KeyUsagePurpose::DigitalSignature];
        authorities.splice(0..0, Facts::of_each(&params.self_signed(&key)?.pem()));
        next.ca_key = key.serialize_pem();
        next.ca_bundle = authorities.iter().map(|ca| ca.pem.as_str()).collect();
    }

    let current = Facts::of_each(&stored.certificate).into_iter().next();
    let is_good = current.as_ref().is_some_and(|leaf| {
        now < leaf.renew_at()
            && names.iter().all(|name| leaf.names.contains(name))
            && authorities.iter().any(|ca| ca.subject == leaf.issuer)
            && serving::KeyPair::parse(stored.certificate.as_bytes(), stored.key.as_bytes()).is_ok()
    });
    if !is_good {
        // Replicas with different names, as in a rolling update, must not undo each other.
        let mut all_names = current.map(|leaf| leaf.names).unwrap_or_default();
        all_names.extend(names.iter().cloned());
        let mut params = params("fleetwright-webhook", all_names, validity, now)?;
        params.key_usages = vec![KeyUsagePurpose::DigitalSignature];
        params.extended_key_usages = vec![ExtendedKeyUsagePurpose::ServerAuth];
        params.use_authority_key_identifier_extension = true;
        let signer = if can_sign { stored } else { &next };
        let issuer = Issuer::from_ca_cert_pem(&signer.ca_bundle, KeyPair::from_pem(&signer.ca_key)?)?;
        let key = KeyPair::generate()?;
        next.certificate = params.signed_by(&key, &issuer)?.pem();
        next.key = key.serialize_pem();
    }

    let leaf = Facts::of_each(&next.certificate);
    let due = authorities.first().into_iter().chain(leaf.first()).map(Facts::renew_at).min();
    Ok((next, due.unwrap_or(now)))
}

fn params(
    common_name: &str,
    names: impl IntoIterator<Item = String>,
    validity: Duration,
    now: OffsetDateTime,
) -> Result<CertificateParams, rcgen::Error> {
    let mut params = CertificateParams::new(Vec::from_iter(names))?;
    params.distinguished_name.push(DnType::CommonName, common_name);
    (params.not_before, params.not_after) = (now - SKEW, now + validity);
    Ok(params)
}

#[cfg(test)]
mod tests {
    use rustls::{
        RootCertStore,
        client::{WebPkiServerVerifier, danger::ServerCertVerifier},
        pki_types::{CertificateDer, UnixTime, pem::PemObject},
    };

    use super::*;

    const YEAR: Duration = Duration::days(365);

    fn start() -> OffsetDateTime {
        OffsetDateTime::from_unix_timestamp(1_800_000_000).unwrap()
    }

    fn at(stored: &Stored, name: &str, now: OffsetDateTime) -> (Stored, OffsetDateTime) {
        renew(stored, &[name.to_owned()], YEAR, now).unwrap()
    }

    fn trusts(bundle: &str, certificate: &str, name: &str, now: OffsetDateTime) -> bool {
        let mut roots = RootCertStore::empty();
        roots.add_parsable_certificates(CertificateDer::pem_slice_iter(bundle.as_bytes()).flatten());
        let provider = rustls::crypto::aws_lc_rs::default_provider().into();
        let verifier = WebPkiServerVerifier::builder_with_provider(roots.into(), provider).build().unwrap();
        let leaf = CertificateDer::from_pem_slice(certificate.as_bytes()).unwrap();
        let now = UnixTime::since_unix_epoch(std::time::Duration::from_secs(now.unix_timestamp() as u64));
        verifier.verify_server_cert(&leaf, &[], &name.try_into().unwrap(), &[], now).is_ok()
    }

    #[test]
    fn nothing_changes_until_two_thirds_of_the_lifetime_have_passed() {
        let (stored, due) = at(&Stored::default(), "a.svc", start());
        assert_eq!(due, start() + YEAR * 2 / 3);
        assert!(at(&stored, "a.svc", due - Duration::SECOND).0 == stored);
        let (renewed, _) = at(&stored, "a.svc", due);
        assert!(renewed.certificate != stored.certificate && renewed.ca_bundle == stored.ca_bundle);
    }

    #[test]
    fn through_decades_of_rotation_a_client_one_step_behind_or_ahead_still_trusts_us() {
        let (mut stored, mut now) = at(&Stored::default(), "a.svc", start());
        let first_key = stored.ca_key.clone();
        while now < start() + 30 * YEAR {
            let (next, due) = at(&stored, "a.svc", now);
            assert!(trusts(&stored.ca_bundle, &next.certificate, "a.svc", now), "{now}");
            assert!(trusts(&next.ca_bundle, &stored.certificate, "a.svc", now), "{now}");
            assert!(due > now && Facts::of_each(&next.ca_bundle).len() <= 2);
            (stored, now) = (next, due);
        }
        assert!(stored.ca_key != first_key);
    }

    #[test]
    fn replicas_with_different_names_agree_on_one_certificate() {
        let (first, _) = at(&Stored::default(), "a.svc", start());
        let (both, _) = at(&first, "127.0.0.1", start());
        assert!(at(&both, "a.svc", start()).0 == both && at(&both, "127.0.0.1", start()).0 == both);
        assert!(trusts(&first.ca_bundle, &both.certificate, "127.0.0.1", start()));
    }

    #[test]
    fn any_damaged_part_is_replaced() {
        let (good, _) = at(&Stored::default(), "a.svc", start());
        let parts: [fn(&mut Stored) -> &mut String; 4] =
            [|s| &mut s.ca_bundle, |s| &mut s.ca_key, |s| &mut s.certificate, |s| &mut s.key];
        for part in parts {
            let mut damaged = good.clone();
            *part(&mut damaged) = "junk".to_owned();
            let (mut mended, _) = at(&damaged, "a.svc", start() + Duration::SECOND);
            assert!(trusts(&mended.ca_bundle, &mended.certificate, "a.svc", start()));
            assert!(*part(&mut mended) != "junk");
        }
    }
}
