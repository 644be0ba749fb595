use base64::{Engine, prelude::BASE64_STANDARD};
use fleetwright_runtime::pem::pem;
use rcgen::{BasicConstraints, CertificateParams, IsCa, KeyPair, PublicKeyData, SigningKey};
use serde_json::{Value, json};
use time::{Duration, OffsetDateTime};
use x509_parser::{extensions::GeneralName, pem::parse_x509_pem};
use yasna::Tag;

use super::{
    authority::{Authority, extension, list, sequence, write_id},
    decision::{CLUSTER_LABEL, GRPC_SERVER, GRPC_USER, Open, Step, decide},
    request::{ALTERNATIVE_NAMES, BASIC_CONSTRAINTS, EXTENSION_REQUEST, Request},
};
use crate::registration::{
    manifests::ADDON_LABEL,
    template::{Credential, Template},
};

const CN: u64 = 3;
const LOCALITY: u64 = 7;
const O: u64 = 10;
const OU: u64 = 11;
const USER: &str = "system:open-cluster-management:cluster:c1:addon:a:agent:a-agent";
const GROUP: &str = "system:open-cluster-management:cluster:c1:addon:a";
const ALL: &str = "system:open-cluster-management:addon:a";
const DNS: &str = "a.addon.open-cluster-management.io";
const KUBE: &str = Credential::KUBE_CLIENT_SIGNER;

/// A request as a klusterlet sends it, to be edited.
struct Asking {
    /// The inner lists are the parts of the name, each of which may have several values.
    subject: Vec<Vec<(u64, &'static str)>>,
    /// Each goes into an attribute of its own.
    extensions: Vec<Vec<u8>>,
    has_key: bool,
    object: Value,
}

fn dns(name: &str) -> Vec<u8> {
    let names = sequence(|list| {
        list.next().write_tagged_implicit(Tag::context(2), |item| item.write_ia5_string(name))
    });
    extension(ALTERNATIVE_NAMES, false, &names)
}

impl Asking {
    fn new(signer: &str) -> Self {
        let object = json!({
            "metadata": {"name": "addon-c1-a-x", "labels": {CLUSTER_LABEL: "c1", ADDON_LABEL: "a"}},
            "spec": {
                "signerName": signer,
                "username": "system:open-cluster-management:c1:k",
                "usages": ["digital signature", "key encipherment", "client auth"],
            },
        });
        let subject = vec![vec![(O, GROUP), (O, ALL)], vec![(CN, USER)]];
        Self { subject, extensions: vec![dns(DNS)], has_key: true, object }
    }

    fn pem(&self) -> String {
        let generate = || KeyPair::generate_for(&rcgen::PKCS_ECDSA_P256_SHA256).unwrap();
        let key = generate();
        let subject = sequence(|parts| {
            for part in &self.subject {
                parts.next().write_set_of(|values| {
                    for (kind, value) in part {
                        values.next().write_sequence(|pair| {
                            write_id(pair.next(), &[2, 5, 4, *kind]);
                            pair.next().write_utf8_string(value);
                        });
                    }
                });
            }
        });
        let attribute = |extension| {
            sequence(|fields| {
                write_id(fields.next(), EXTENSION_REQUEST);
                fields.next().write_set_of(|values| values.next().write_der(&list([extension])));
            })
        };
        let content = sequence(|fields| {
            fields.next().write_u8(0);
            fields.next().write_der(&subject);
            fields.next().write_der(&key.subject_public_key_info());
            fields.next().write_tagged_implicit(Tag::context(0), |field| {
                field.write_set_of(|set| {
                    self.extensions.iter().for_each(|one| set.next().write_der(&attribute(one)))
                });
            });
        });
        let signature = if self.has_key { key } else { generate() }.sign(&content).unwrap();
        let der = sequence(|fields| {
            fields.next().write_der(&content);
            fields.next().write_sequence(|id| write_id(id.next(), &[1, 2, 840, 10045, 4, 3, 2]));
            fields.next().write_bitvec_bytes(&signature, signature.len() * 8);
        });
        pem("CERTIFICATE REQUEST", &der)
    }

    fn condition(&mut self, kind: &str) {
        self.object["status"] = json!({"conditions": [{"type": kind, "status": "True"}]});
    }

    fn outcome(mut self) -> String {
        let signer = |name, subject: Value, ca| {
            let signer = json!({"signerName": name, "subject": subject, "signingCA": {"name": ca}});
            json!({"type": "CustomSigner", "customSigner": signer})
        };
        let spec = json!({"registration": [
            {"type": "KubeClient"},
            signer("example.com/default", Value::Null, "first"),
            signer("example.com/own", json!({"user": "u", "groups": ["g"], "organizationUnit": ["1", "2"]}), "first"),
            signer("example.com/own", json!({"groups": ["g"]}), "second"),
        ]});
        self.object["spec"]["request"] = BASE64_STANDARD.encode(self.pem()).into();
        match Open::of(self.object).map(|open| decide(&open, &Template::read(&spec))) {
            None | Some(Step::Leave) => "leave".to_owned(),
            Some(Step::Approve) => "approve".to_owned(),
            Some(Step::Sign { signing_ca, .. }) => {
                format!("sign with {}", signing_ca["name"].as_str().unwrap())
            }
            Some(Step::Refuse(why)) => format!("refuse: {why}"),
        }
    }
}

type Case = (fn(&mut Asking), &'static str);

fn check(signer: &str, cases: &[Case]) {
    for (index, (edit, expected)) in cases.iter().enumerate() {
        let mut asking = Asking::new(signer);
        edit(&mut asking);
        let outcome = asking.outcome();
        assert!(outcome.starts_with(expected), "{signer}, case {index}: {outcome}");
    }
}

fn by(asking: &mut Asking, user: &str) {
    asking.object["spec"]["username"] = user.into();
}

fn vouched(asking: &mut Asking, sender: &str, user: &str) {
    by(asking, sender);
    asking.object["metadata"]["annotations"] = json!({GRPC_USER: user});
}

fn as_ca(asking: &mut Asking) {
    asking.extensions.push(extension(
        BASIC_CONSTRAINTS,
        true,
        &sequence(|fields| fields.next().write_bool(true)),
    ));
}

#[test]
fn either_signer_approves_only_the_clusters_klusterlet_asking_for_the_registered_subject() {
    const REQUESTER: &str = "refuse: the requester";
    const SUBJECT: &str = "refuse: the subject";
    const C1: &str = "system:open-cluster-management:c1:k";
    const C10: &str = "system:open-cluster-management:c10:k";
    let cases: &[Case] = &[
        (|_| {}, "approve"),
        (|it| it.subject = vec![vec![(CN, USER)], vec![(O, ALL)], vec![(O, GROUP)]], "approve"),
        (|it| it.extensions.clear(), "approve"),
        (|it| vouched(it, GRPC_SERVER, C1), "approve"),
        (|it| by(it, C10), REQUESTER),
        (|it| by(it, USER), REQUESTER),
        (|it| by(it, GRPC_SERVER), REQUESTER),
        (|it| vouched(it, GRPC_SERVER, C10), REQUESTER),
        (|it| vouched(it, C10, C1), REQUESTER),
        (
            |it| {
                it.object["metadata"]["labels"][CLUSTER_LABEL] = "cluster".into();
                by(it, USER);
            },
            REQUESTER,
        ),
        (
            |it| {
                it.object["metadata"]["labels"][CLUSTER_LABEL] = "c10".into();
                by(it, C10);
            },
            SUBJECT,
        ),
        (|it| it.subject[0].push((O, "admins")), SUBJECT),
        (|it| it.subject[0].truncate(1), SUBJECT),
        (|it| it.subject.push(vec![(CN, "admin")]), SUBJECT),
        (|it| it.subject.push(vec![(OU, "unit")]), SUBJECT),
        (|it| it.subject.push(vec![(LOCALITY, "here")]), SUBJECT),
        (|it| it.subject.extend([vec![], vec![(O, "admins")]]), "refuse"),
        (|it| it.extensions = vec![dns("hub.example.com")], "refuse: the only alternative name"),
        (|it| it.extensions.push(dns(&"x".repeat(60))), "refuse: the only alternative name"),
        (|it| it.object["spec"]["usages"] = json!(["code signing"]), "refuse: an agent may not"),
        (|it| it.object["spec"]["usages"] = json!(["cert sign"]), "refuse: it asks for a CA"),
        (as_ca, "refuse: it asks for a CA"),
        (|it| it.has_key = false, "refuse: its signature"),
        (|it| it.object["metadata"]["name"] = "c1-x".into(), "leave"),
        (|it| it.condition("Denied"), "leave"),
        (|it| it.condition("Failed"), "leave"),
    ];
    check(KUBE, cases);
    check("example.com/default", cases);
}

#[test]
fn the_signers_differ_in_their_groups_usages_and_who_signs() {
    let authenticated = |it: &mut Asking| it.subject[0].push((O, "system:authenticated"));
    let serving = |it: &mut Asking| it.object["spec"]["usages"] = json!(["client auth", "server auth"]);
    let approved = |it: &mut Asking| it.condition("Approved");
    check(KUBE, &[(authenticated, "approve"), (serving, "refuse"), (approved, "leave")]);
    check(
        "example.com/default",
        &[(authenticated, "refuse"), (serving, "approve"), (approved, "sign with first")],
    );
    check("example.com/unknown", &[(|_| {}, "refuse: the AddOnTemplate"), (approved, "leave")]);
}

#[test]
fn a_custom_subject_replaces_the_default_and_picks_its_own_ca() {
    fn nameless(it: &mut Asking) {
        it.subject = vec![vec![(O, "g")], vec![(CN, USER.trim_end_matches("-agent"))]];
    }
    let cases: &[Case] = &[
        (|_| {}, "refuse: the subject"),
        (|it| it.subject = vec![vec![(O, "g")], vec![(OU, "2"), (OU, "1")], vec![(CN, "u")]], "approve"),
        (|it| it.subject = vec![vec![(O, "g")], vec![(OU, "1")], vec![(CN, "u")]], "refuse: the subject"),
        (nameless, "approve"),
        (
            |it| {
                nameless(it);
                it.condition("Approved");
            },
            "sign with second",
        ),
        (
            |it| {
                as_ca(it);
                it.condition("Approved");
            },
            "refuse: it asks for a CA",
        ),
    ];
    check("example.com/own", cases);
}

#[test]
fn a_request_is_one_pem_block_and_nothing_else() {
    let good = Asking::new(KUBE).pem();
    assert!(Request::read(good.replace('\n', "\r\n").as_bytes()).is_ok());
    for bad in [String::new(), good.repeat(2), format!("text\n{good}"), pem("CERTIFICATE REQUEST", b"0\0")] {
        assert!(Request::read(bad.as_bytes()).is_err(), "{bad}");
    }
}

fn now() -> OffsetDateTime {
    rcgen::date_time_ymd(2030, 1, 1)
}

fn ca(key: &KeyPair, expires: OffsetDateTime) -> String {
    let mut params = CertificateParams::default();
    (params.is_ca, params.not_after) = (IsCa::Ca(BasicConstraints::Unconstrained), expires);
    params.self_signed(key).unwrap().pem()
}

/// The key that a PKCS #8 document wraps, which is PKCS #1 or SEC 1.
fn unwrapped(key: &KeyPair) -> Vec<u8> {
    let read = yasna::parse_der(key.serialized_der(), |document| {
        document.read_sequence(|fields| {
            let _ = (fields.next().read_der()?, fields.next().read_der()?);
            fields.next().read_bytes()
        })
    });
    read.unwrap()
}

#[test]
fn every_kind_of_key_issues_a_leaf_with_all_the_names_of_the_request() {
    let algorithms = [
        &rcgen::PKCS_RSA_SHA256,
        &rcgen::PKCS_ECDSA_P256_SHA256,
        &rcgen::PKCS_ECDSA_P384_SHA384,
        &rcgen::PKCS_ED25519,
    ];
    let keys = algorithms.map(|algorithm| KeyPair::generate_for(algorithm).unwrap());
    let mut cases: Vec<_> = keys.iter().map(|key| (key, key.serialize_pem())).collect();
    cases.push((&keys[0], pem("RSA PRIVATE KEY", &unwrapped(&keys[0]))));
    cases.push((&keys[1], pem("EC PARAMETERS", b"x") + &pem("EC PRIVATE KEY", &unwrapped(&keys[1]))));

    let mut asking = Asking::new(KUBE);
    asking.subject.push(vec![(OU, "1"), (OU, "2")]);
    let request = Request::read(asking.pem().as_bytes()).unwrap();
    for (key, key_pem) in cases {
        let ca = ca(key, now() + Duration::days(9));
        let issued =
            Authority::read(ca.as_bytes(), key_pem.as_bytes()).unwrap().issue(&request, now()).unwrap();
        let [ca, leaf] = [ca, issued].map(|pem| parse_x509_pem(pem.as_bytes()).unwrap().1);
        let (ca, leaf) = (ca.parse_x509().unwrap(), leaf.parse_x509().unwrap());

        leaf.verify_signature(Some(ca.public_key())).unwrap();
        assert_eq!(leaf.issuer(), ca.subject());
        assert_eq!(leaf.subject().to_string(), format!("O={ALL} + O={GROUP}, CN={USER}, OU=1 + OU=2"));
        assert_eq!(leaf.public_key().raw, request.public_key_der);
        let names = leaf.subject_alternative_name().unwrap().unwrap();
        assert_eq!(names.value.general_names, [GeneralName::DNSName(DNS)]);
        let purposes = leaf.extended_key_usage().unwrap().unwrap().value;
        let usage = leaf.key_usage().unwrap().unwrap().value;
        assert!(purposes.client_auth && purposes.server_auth && usage.digital_signature());
        assert!(!leaf.is_ca() && !usage.key_cert_sign());
        assert_eq!(leaf.validity().not_after.to_datetime(), now() + Duration::hours(24));
    }
}

#[test]
fn a_certificate_ends_with_its_ca_and_an_unfit_ca_signs_nothing() {
    let (key, other) = (KeyPair::generate().unwrap(), KeyPair::generate().unwrap());
    let request = Request::read(Asking::new(KUBE).pem().as_bytes()).unwrap();
    let issue = |ca: &str, key: &str| Authority::read(ca.as_bytes(), key.as_bytes())?.issue(&request, now());
    let soon = now() + Duration::hours(1);

    let issued = issue(&ca(&key, soon), &key.serialize_pem()).unwrap();
    let issued = parse_x509_pem(issued.as_bytes()).unwrap().1;
    assert_eq!(issued.parse_x509().unwrap().validity().not_after.to_datetime(), soon);

    for (ca, key, expected) in [
        (ca(&key, now()), key.serialize_pem(), "has expired"),
        (ca(&key, soon), other.serialize_pem(), "is not the key of"),
        (ca(&key, soon), pem("PRIVATE KEY", b"junk"), "tls.key is not an"),
        (String::new(), key.serialize_pem(), "tls.crt is not"),
    ] {
        let why = issue(&ca, &key).unwrap_err();
        assert!(why.contains(expected), "{why}");
    }
}
