use fleetwright_runtime::pem::pem;
use rcgen::{PKCS_ECDSA_P384_SHA384, PKCS_ECDSA_P521_SHA512, PKCS_ED25519};
use time::Duration;

use super::{
    keys::{RsaKey, fields},
    kubeconfig::Facts,
    *,
};

const SERVER: &str = "https://127.0.0.1:6443";

fn now() -> OffsetDateTime {
    OffsetDateTime::from_unix_timestamp(1_800_000_000).unwrap()
}

fn ec_key() -> KeyPair {
    KeyPair::generate_for(&PKCS_ECDSA_P256_SHA256).unwrap()
}

/// A certificate and its key, in PEM.
fn ca(key: &KeyPair) -> (String, String) {
    (authority::self_signed(key, now()).unwrap(), key.serialize_pem())
}

impl EtcdAuthority {
    pub(crate) fn for_test() -> Self {
        let (certificate, key) = ca(&ec_key());
        Self { certificate, key }
    }
}

fn chain(pem: &str) -> Chain {
    Chain::read(pem.as_bytes()).unwrap()
}

fn signer((certificate, key): &(String, String)) -> Signer {
    Signer::read(&chain(certificate), key.as_bytes()).unwrap()
}

fn secret(certificate: &str, key: &str) -> Value {
    json!({"data": {CERTIFICATE: BASE64_STANDARD.encode(certificate), KEY: BASE64_STANDARD.encode(key)}})
}

fn issued(cluster: &str, server_ca: &str, client_ca: &(String, String)) -> String {
    let pair = ec_key();
    let key = RsaKey { pem: pair.serialize_pem(), pair };
    kubeconfig::issue(cluster, SERVER, &chain(server_ca), &signer(client_ca), &key, now()).unwrap()
}

fn signs(ca: &(String, String)) -> bool {
    let leaf = Chain(vec![signer(ca).issue("a", None, &ec_key(), now()).unwrap().into()]);
    chain(&ca.0).has_signed(&leaf.parsed().next().unwrap())
}

#[tokio::test]
async fn a_new_ca_has_an_rsa_key_in_pkcs1_and_lasts_ten_years() {
    let key = keys::with_new_key(Ok).await.unwrap();
    let (certificate, pkcs8) = ca(&key.pair);
    assert!(key.pem.starts_with("-----BEGIN RSA PRIVATE KEY-----\n"));
    assert!(signs(&(certificate.clone(), key.pem)) && signs(&(certificate.clone(), pkcs8)));

    let chain = chain(&certificate);
    let made = chain.parsed().next().unwrap();
    assert_eq!(made.subject().to_string(), "CN=kubernetes");
    assert_eq!(made.public_key().parsed().unwrap().key_size(), 2048);
    assert_eq!(made.validity().not_before.to_datetime(), now() - Duration::minutes(5));
    assert_eq!(made.validity().not_after.to_datetime(), now() + Duration::days(3650));
    assert_eq!(made.basic_constraints().unwrap().unwrap().value.path_len_constraint, Some(0));
    let usage = made.key_usage().unwrap().unwrap().value;
    assert_eq!(usage.to_string(), "Digital Signature, Key Encipherment, Key Cert Sign");
}

#[test]
fn a_supplied_ca_signs_however_it_was_written_down() {
    let key = ec_key();
    let ((certificate, pkcs8), (root, _)) = (ca(&key), ca(&ec_key()));
    let sec1 = yasna::parse_der(&fields(key.serialized_der()).unwrap()[2], |it| it.read_bytes()).unwrap();
    let sec1 =
        pem("EC PARAMETERS", b"\x06\x08\x2a\x86\x48\xce\x3d\x03\x01\x07") + &pem("EC PRIVATE KEY", &sec1);
    for supplied in [
        (certificate.clone(), sec1),
        (certificate.replace('\n', "\r\n"), pkcs8.replace('\n', "\r\n")),
        (format!("subject=ours\n{certificate}{}", root.trim_end()), pkcs8.clone()),
        (format!("{root}{certificate}"), pkcs8.clone()),
    ] {
        assert!(signs(&supplied), "{}", supplied.0);
    }
    for algorithm in [&PKCS_ECDSA_P384_SHA384, &PKCS_ECDSA_P521_SHA512, &PKCS_ED25519] {
        let [one, other] = [(); 2].map(|()| ca(&KeyPair::generate_for(algorithm).unwrap()));
        let leaf = Chain(vec![signer(&one).issue("a", None, &ec_key(), now()).unwrap().into()]);
        let leaf = leaf.parsed().next().unwrap();
        assert!(chain(&one.0).has_signed(&leaf) && !chain(&other.0).has_signed(&leaf), "{algorithm:?}");
    }
}

#[test]
fn a_ca_whose_name_repeats_an_attribute_is_named_exactly() {
    let (key, mut params) = (ec_key(), rcgen::CertificateParams::default());
    params.distinguished_name.push(rcgen::DnType::OrganizationName, "one");
    params.distinguished_name.push(rcgen::DnType::OrganizationalUnitName, "two");
    let mut der = params.self_signed(&key).unwrap().der().to_vec();
    // Makes the unit a second organization, which rcgen cannot write.
    while let Some(at) = der.windows(5).position(|it| it == b"\x06\x03\x55\x04\x0b") {
        der[at + 4] = 0x0a;
    }
    let supplied = (pem("CERTIFICATE", &der), key.serialize_pem());
    assert!(chain(&supplied.0).parsed().all(|it| it.subject().to_string().ends_with("O=one, O=two")));
    assert!(signs(&supplied));
}

#[test]
fn a_broken_ca_is_explained_and_one_without_a_key_is_not_broken() {
    let ((certificate, key), (_, other)) = (ca(&ec_key()), ca(&ec_key()));
    let flaw = |certificate, key| Authority::of(&secret(certificate, key), Purpose::Server).flaw;
    assert_eq!(flaw(&certificate, "\n"), None);
    let cut = pem("CERTIFICATE", &chain(&certificate).0[0][..100]);
    for (certificate, key, named) in [
        ("", key.as_str(), "tls.crt is missing"),
        (&cut, &key, "not PEM certificates"),
        (&certificate, "junk", "not an unencrypted PEM key"),
        (&certificate, &other, "not the key of a certificate"),
    ] {
        assert!(flaw(certificate, key).unwrap().contains(named), "{named}");
    }
    assert!(Signer::read(&chain(&certificate), b"").err().unwrap().contains("no tls.key"));
}

#[test]
fn only_etcds_key_stays_in_memory() {
    let ca = ca(&ec_key());
    for purpose in [Purpose::Server, Purpose::Client, Purpose::Etcd, Purpose::EtcdPeer] {
        let kept = json!(Authority::of(&secret(&ca.0, &ca.1), purpose)).to_string();
        assert_eq!(kept.contains("PRIVATE KEY"), purpose == Purpose::Etcd);
    }
    let secret = json!({"data": {KUBECONFIG: BASE64_STANDARD.encode(issued("c", &ca.0, &ca))}});
    let kept = json!(Kubeconfig::of(&secret)).to_string();
    assert!(kept.contains("CERTIFICATE") && !kept.contains("PRIVATE KEY"));
}

#[test]
fn a_kubeconfig_is_reissued_at_half_its_life_and_when_the_endpoint_or_a_ca_changes() {
    let [server_ca, client_ca, other] = [(); 3].map(|()| ca(&ec_key()));
    let facts = Facts::of(issued("c", &server_ca.0, &client_ca).as_bytes()).unwrap();
    let judge = |server, server_ca: &str, client_ca: &str, days| {
        facts.judge(server, &chain(server_ca).digest(), &chain(client_ca), now() + Duration::days(days))
    };
    let half_a_day = Ok(std::time::Duration::from_secs(12 * 3600));
    assert_eq!(judge(SERVER, &server_ca.0, &client_ca.0, 182), half_a_day);
    assert_eq!(judge(SERVER, &server_ca.0.replace('\n', "\r\n"), &client_ca.0, 182), half_a_day);
    assert_eq!(judge(SERVER, &server_ca.0, &client_ca.0, 183), Err("its certificate is due"));
    assert_eq!(judge("https://127.0.0.1:1", &server_ca.0, &client_ca.0, 0), Err("the endpoint has changed"));
    assert_eq!(judge(SERVER, &other.0, &client_ca.0, 0), Err("the server CA has changed"));
    assert_eq!(judge(SERVER, &server_ca.0, &other.0, 0), Err("the client CA has changed"));
}

#[test]
fn a_damaged_kubeconfig_is_never_taken_for_good() {
    let ca = ca(&ec_key());
    let (good, other) = (issued("c", &ca.0, &ca), issued("c", &ca.0, &ca));
    let key = |text: &str| text.lines().find(|line| line.contains("client-key-data")).unwrap().to_owned();
    let is_good = |text: &str| {
        let ca = chain(&ca.0);
        Facts::of(text.as_bytes()).is_some_and(|it| it.judge(SERVER, &ca.digest(), &ca, now()).is_ok())
    };
    assert!(is_good(&good));
    for damaged in ["", "[", "7", &good[..good.len() / 2], &good.replace(&key(&good), &key(&other))] {
        assert!(!is_good(damaged), "{damaged}");
    }
}

#[test]
fn names_stay_text_in_a_kubeconfig() {
    let ca = ca(&ec_key());
    for name in ["true", "1e3", "a\": b\n#"] {
        let config: Value = fleetwright_apply::json::from_yaml(&issued(name, &ca.0, &ca)).unwrap();
        assert_eq!(config["clusters"][0]["name"], name);
        assert_eq!(config["current-context"], format!("{name}-admin@{name}"));
    }
    assert_eq!(kubeconfig::server("::1", 1), "https://[::1]:1");
    assert_eq!(kubeconfig::server("[::1]", 1), "https://[::1]:1");
}
