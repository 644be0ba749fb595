//! Rewrites a release that expects cert-manager for whoever issues its certificates.

use std::collections::{HashMap, HashSet};

use base64::{Engine, engine::general_purpose::STANDARD};
use fleetwright_apply::json::{self, items, text};
use serde_json::Value;

use super::{
    Certificate,
    object::{CERTIFICATE, INJECT_CA_FROM, ISSUER, Object, SECRET, SERVICE, callees},
};
use crate::flags::Issuer;

/// A line feed, which older generators leave for cert-manager to replace.
const CA_PLACEHOLDER: &str = "Cg==";

/// Asks Rancher for a Service's certificate, in the Secret that it names.
const NEED_A_CERT: [&str; 3] = ["metadata", "annotations", "need-a-cert.cattle.io/secret-name"];

pub(super) fn convert(objects: &mut Vec<Object>, issuer: Issuer) -> Result<Vec<Certificate>, String> {
    // The API server does not establish a CRD whose bundle is no certificate.
    for callee in objects.iter_mut().flat_map(|object| callees(&mut object.value)) {
        if callee["caBundle"] == CA_PLACEHOLDER {
            json::set(callee, &["caBundle"], &Value::Null);
        }
    }
    let mut certificates = read(objects)?;
    if matches!(issuer, Issuer::CertManager | Issuer::Auto) {
        return Ok(certificates);
    }

    // An empty Secret that a release ships for the issuer to fill would be applied over what was issued.
    let secrets: HashSet<_> = certificates.iter().map(|certificate| certificate.secret.as_str()).collect();
    objects
        .retain(|it| !(it.is(CERTIFICATE) || it.is(ISSUER) || it.is(SECRET) && secrets.contains(it.name())));
    let users = take_annotations(objects, &certificates);
    if issuer == Issuer::Rancher {
        ask_rancher(objects, &certificates, &users);
    } else {
        for (position, certificate) in users {
            certificates[certificate].trusted_by.push(position);
        }
    }
    Ok(certificates)
}

pub(super) fn trust(object: &mut Value, ca: &str) {
    let bundle = Value::from(STANDARD.encode(ca));
    for callee in callees(object) {
        json::set(callee, &["caBundle"], &bundle);
    }
}

fn read(objects: &[Object]) -> Result<Vec<Certificate>, String> {
    let mut certificates = Vec::new();
    for object in objects.iter().filter(|object| object.is(CERTIFICATE)) {
        let spec = &object.value["spec"];
        let secret = text(&spec["secretName"]);
        if secret.is_empty() {
            return Err(format!("{object} has no spec.secretName; give it one"));
        }
        let listed = items(&spec["dnsNames"]).iter().chain(items(&spec["ipAddresses"]));
        let mut names: Vec<_> = listed.filter_map(Value::as_str).map(str::to_owned).collect();
        if names.is_empty() {
            names.extend(spec["commonName"].as_str().map(str::to_owned));
        }
        let (name, secret) = (object.name().to_owned(), secret.to_owned());
        certificates.push(Certificate { name, secret, names, trusted_by: Vec::new() });
    }
    Ok(certificates)
}

/// Removes the requests for a CA, and gives the position of each object that made one with that of its
/// Certificate. A request for a Certificate outside the release is not ours to answer, and stays.
fn take_annotations(objects: &mut [Object], certificates: &[Certificate]) -> Vec<(usize, usize)> {
    let by_name: HashMap<_, _> = certificates.iter().map(|it| it.name.as_str()).zip(0..).collect();
    let mut users = Vec::new();
    for (position, object) in objects.iter_mut().enumerate() {
        let source = text(json::at(&object.value, &INJECT_CA_FROM)).split_once('/');
        if let Some(&certificate) = source.and_then(|(_, name)| by_name.get(name)) {
            object.set(&INJECT_CA_FROM, Value::Null);
            users.push((position, certificate));
        }
    }
    users
}

fn ask_rancher(objects: &mut [Object], certificates: &[Certificate], users: &[(usize, usize)]) {
    let mut secrets = HashMap::new();
    for &(position, certificate) in users {
        for callee in callees(&mut objects[position].value) {
            secrets.insert(text(&callee["service"]["name"]).to_owned(), &certificates[certificate].secret);
        }
    }
    for service in objects.iter_mut().filter(|object| object.is(SERVICE)) {
        if let Some(secret) = secrets.get(service.name()) {
            service.set(&NEED_A_CERT, secret.as_str());
        }
    }
}
