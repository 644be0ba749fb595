//! Decides what to do about one CertificateSigningRequest. Nothing is ever denied: a person, or another
//! approver, may know better.

use std::collections::BTreeSet;

use base64::{Engine, prelude::BASE64_STANDARD};
use fleetwright_apply::json::{self, annotation, items, label, text};
use fleetwright_runtime::Key;
use serde_json::Value;

use super::request::Request;
use crate::registration::{
    identity::{self, Subject},
    manifests::ADDON_LABEL,
    template::{Credential, Template},
};

pub(super) const CLUSTER_LABEL: &str = "open-cluster-management.io/cluster-name";
/// It files requests for clusters that connect by gRPC, and overwrites the annotation with their user.
pub(super) const GRPC_SERVER: &str = "system:serviceaccount:open-cluster-management-hub:grpc-server-sa";
pub(super) const GRPC_USER: &str = "open-cluster-management.io/csr-user";

/// A request that may still need us.
#[derive(Debug, PartialEq)]
pub(super) struct Open {
    /// What its labels claim.
    pub(super) addon: Key,
    pub(super) is_approved: bool,
    pub(super) object: Value,
}

#[derive(Debug)]
pub(super) enum Step<'a> {
    Approve,
    Sign {
        request: Request,
        signing_ca: &'a Value,
    },
    Refuse(String),
    /// Another signer's business.
    Leave,
}

impl Open {
    pub(super) fn of(mut object: Value) -> Option<Self> {
        let has = |kind: &str| {
            let conditions = items(&object["status"]["conditions"]);
            conditions.iter().any(|condition| condition["type"] == kind && condition["status"] == "True")
        };
        let is_approved = has("Approved");
        let is_done = has("Denied")
            || has("Failed")
            || !text(&object["status"]["certificate"]).is_empty()
            || (is_approved && object["spec"]["signerName"] == Credential::KUBE_CLIENT_SIGNER);
        if is_done || !text(&object["metadata"]["name"]).starts_with("addon") {
            return None;
        }
        json::set(&mut object, &["metadata", "managedFields"], &Value::Null);
        let addon = Key::new(label(&object, CLUSTER_LABEL), label(&object, ADDON_LABEL));
        Some(Self { addon, is_approved, object })
    }

    fn requester(&self) -> &str {
        match text(&self.object["spec"]["username"]) {
            GRPC_SERVER => annotation(&self.object, GRPC_USER),
            user => user,
        }
    }

    fn usages(&self) -> impl Iterator<Item = &str> {
        items(&self.object["spec"]["usages"]).iter().map(text)
    }

    fn request(&self) -> Result<Request, String> {
        let pem = BASE64_STANDARD.decode(text(&self.object["spec"]["request"])).unwrap_or_default();
        let request = Request::read(&pem)?;
        if request.wants_ca || self.usages().any(|usage| matches!(usage, "cert sign" | "crl sign")) {
            return Err("it asks for a CA certificate".to_owned());
        }
        Ok(request)
    }
}

pub(super) fn decide<'a>(open: &Open, template: &Template<'a>) -> Step<'a> {
    let signer = text(&open.object["spec"]["signerName"]);
    let candidates: Vec<_> = template.credentials.iter().filter(|found| found.signer() == signer).collect();
    let Some(first) = candidates.first() else {
        let why = format!("the AddOnTemplate of add-on {} does not register signer {signer}", open.addon);
        return if open.is_approved { Step::Leave } else { Step::Refuse(why) };
    };
    let request = match open.request() {
        Ok(request) => request,
        Err(why) => return Step::Refuse(why),
    };
    let registered = candidates.iter().find(|credential| has_subject(&request, &open.addon, credential));
    let credential = **registered.unwrap_or(first);
    match (open.is_approved, credential) {
        // Whoever has approved it answers for its requester and names.
        (true, Credential::Custom(signer)) => Step::Sign { request, signing_ca: &signer["signingCA"] },
        (true, Credential::KubeClient) => Step::Leave,
        (false, _) => objection(open, &request, &credential).map_or(Step::Approve, Step::Refuse),
    }
}

fn objection(open: &Open, request: &Request, credential: &Credential<'_>) -> Option<String> {
    let (addon, cluster, requester) = (&open.addon, open.addon.namespace(), open.requester());
    if !identity::is_klusterlet(requester, cluster) {
        let prefix = identity::klusterlet_prefix(cluster);
        return Some(format!(
            "the requester {requester:?} is not the klusterlet of {cluster} ({prefix}<agent>)"
        ));
    }
    if !has_subject(request, addon, credential) {
        let Subject { user, groups, units } = expected(addon, credential);
        return Some(format!("the subject must be exactly CN={user:?}, O={groups:?}, OU={units:?}"));
    }
    let dns_name = identity::dns_name(addon);
    if !request.names_only(&dns_name) {
        return Some(format!("the only alternative name that an agent may have is DNS:{dns_name}"));
    }
    let is_allowed = |usage: &str| {
        matches!(usage, "digital signature" | "key encipherment" | "client auth")
            || (usage == "server auth" && *credential != Credential::KubeClient)
    };
    open.usages()
        .find(|usage| !is_allowed(usage))
        .map(|usage| format!("an agent may not have usage {usage:?}"))
}

fn expected(addon: &Key, credential: &Credential<'_>) -> Subject {
    let mut subject = credential.subject(addon);
    if subject.user.is_empty() {
        subject.user = identity::fallback_user(addon);
    }
    subject
}

fn has_subject(request: &Request, addon: &Key, credential: &Credential<'_>) -> bool {
    let (Some(asked), expected) = (&request.subject, expected(addon, credential)) else { return false };
    let set = |names: &[String]| names.iter().cloned().collect::<BTreeSet<_>>();
    let mut groups = set(&asked.groups);
    // Older managers registered this group too. Every login to the hub is in it anyway.
    if *credential == Credential::KubeClient {
        groups.remove("system:authenticated");
    }
    asked.user == expected.user
        && groups == set(&expected.groups)
        && set(&asked.units) == set(&expected.units)
}
