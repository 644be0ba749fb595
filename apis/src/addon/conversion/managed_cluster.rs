//! What differs between the versions of ManagedClusterAddOn.

use serde_json::{Value, json};

use super::fields::{
    Object, annotate, child, child_or_new, entries, lift, nest, rename, take, take_annotation, take_from,
    text,
};
use crate::addon::names::{INSTALL_NAMESPACE, KUBE_CLIENT_SIGNER};

const REFERENT: &[&str] = &["namespace", "name"];
const SIGNED: &[&str] = &["signerName", "subject"];

pub(super) fn upgrade(object: &mut Object, carried: &mut Object) {
    if let Some(Value::String(namespace)) =
        child(object, "spec").and_then(|spec| spec.remove("installNamespace"))
        && !namespace.is_empty()
    {
        annotate(object, INSTALL_NAMESPACE, namespace);
    }
    let Some(status) = child(object, "status") else { return };
    carried.extend(take(status, &["addOnConfiguration"]));
    for (index, reference) in entries(status, "configReferences").enumerate() {
        let referent = take(reference, REFERENT);
        if !reference.contains_key("desiredConfig") && !referent.is_empty() {
            carried.insert(referent_key(index, reference), referent.into());
        }
    }

    let driver = take(status, &["kubeClientDriver"]);
    let mut has_client = false;
    for (index, registration) in entries(status, "registrations").enumerate() {
        if text(registration, "signerName") != KUBE_CLIENT_SIGNER {
            upgrade_custom_signer(registration);
            continue;
        }
        has_client = true;
        if let Some(subject) = child(registration, "subject")
            && let Some(units) = subject.remove("organizationUnit")
        {
            carried.insert(units_key(index, subject), units);
        }
        upgrade_kube_client(registration, driver.get("kubeClientDriver"));
    }
    if !has_client {
        carried.extend(driver);
    }
}

fn upgrade_kube_client(registration: &mut Object, driver: Option<&Value>) {
    registration.remove("signerName");
    registration.insert("type".to_owned(), "kubeClient".into());
    registration.extend(driver.map(|driver| ("driver".to_owned(), driver.clone())));
    nest(registration, "kubeClient", &["subject", "driver"]);
}

fn upgrade_custom_signer(registration: &mut Object) {
    if let Some(subject) = child(registration, "subject") {
        rename(subject, "organizationUnit", "organizationUnits");
    }
    registration.insert("type".to_owned(), "customSigner".into());
    nest(registration, "customSigner", SIGNED);
}

pub(super) fn downgrade(object: &mut Object, carried: &mut Object) {
    if let Some(namespace) = take_annotation(object, INSTALL_NAMESPACE).filter(|name| !name.is_empty())
        && let Some(spec) = child_or_new(object, "spec")
    {
        spec.insert("installNamespace".to_owned(), namespace.into());
    }
    let Some(status) = child(object, "status") else { return };
    status.extend(take(carried, &["addOnConfiguration"]));
    for (index, reference) in entries(status, "configReferences").enumerate() {
        let source = reference.get("desiredConfig").or_else(|| carried.get(&referent_key(index, reference)));
        if let Some(Value::Object(mut source)) = source.cloned() {
            reference.extend(take(&mut source, REFERENT));
        }
    }

    let driver = entries(status, "registrations")
        .find_map(|registration| Some(child(registration, "kubeClient")?.get("driver").cloned()))
        .unwrap_or_else(|| carried.remove("kubeClientDriver"));
    status.extend(driver.map(|driver| ("kubeClientDriver".to_owned(), driver)));
    for (index, registration) in entries(status, "registrations").enumerate() {
        match text(registration, "type") {
            "kubeClient" => downgrade_kube_client(registration, index, carried),
            "customSigner" => downgrade_custom_signer(registration),
            _ => {}
        }
    }
}

fn downgrade_kube_client(registration: &mut Object, index: usize, carried: &mut Object) {
    registration.remove("type");
    registration.entry("kubeClient").or_insert_with(|| json!({ "subject": {} }));
    take_from(registration, "kubeClient", &["driver"]);
    lift(registration, "kubeClient", &["subject"]);
    registration.insert("signerName".to_owned(), KUBE_CLIENT_SIGNER.into());
    if let Some(subject) = child(registration, "subject")
        && let Some(units) = carried.remove(&units_key(index, subject))
    {
        subject.insert("organizationUnit".to_owned(), units);
    }
}

fn downgrade_custom_signer(registration: &mut Object) {
    registration.remove("type");
    registration.entry("customSigner").or_insert_with(|| json!({ "signerName": "", "subject": {} }));
    lift(registration, "customSigner", SIGNED);
    if let Some(subject) = child(registration, "subject") {
        rename(subject, "organizationUnits", "organizationUnit");
    }
}

// A status write in v1beta1 can change a list but not the annotation. So these keys also say whose
// the carried value is, and it is not given to another entry that has come to the same index.

fn referent_key(index: usize, reference: &Object) -> String {
    format!("configReferences/{index}/{}/{}", text(reference, "group"), text(reference, "resource"))
}

fn units_key(index: usize, subject: &Object) -> String {
    format!("organizationUnit/{index}/{}", text(subject, "user"))
}
