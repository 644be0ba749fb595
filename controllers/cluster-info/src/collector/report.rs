//! What a collector has to say. It holds only the fields that could be worked out; the rest stay as stored.

use std::collections::BTreeMap;

use fleetwright_apply::json::text;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Condition;
use serde_json::{Value, json};

use super::{NodeCount, detect, facts::Facts, openshift};
use crate::{
    fields::{Content, Field},
    flags::Flags,
};

/// For all fields but `nodeList` together. With that, an Info stays under etcd's 1.5 MiB.
const FIELD_BYTES: usize = 256 << 10;

#[derive(Debug, Default, PartialEq)]
pub(crate) struct Report {
    pub(crate) fields: BTreeMap<Field, Content>,
    pub(crate) nodes: Option<NodeCount>,
    /// `Some(None)` if the cluster is known to have no such condition.
    pub(crate) upgradeable: Option<Option<Condition>>,
    /// Its version, which is empty for any other product.
    pub(crate) microshift: Option<String>,
    /// A vendor of `Other` says only that nothing is known.
    pub(crate) lacks_evidence: bool,
    /// It is OpenShift, and has no ClusterVersion.
    pub(crate) seems_openshift_3: bool,
    pub(crate) errors: Vec<String>,
}

impl Report {
    pub(crate) fn failure(why: String) -> Self {
        Self { errors: vec![why], ..Self::default() }
    }

    /// `errors` are those of the facts that are unread.
    pub(super) fn new(facts: Facts<'_>, errors: Vec<String>, flags: &Flags) -> Self {
        let mut report = Self { errors, microshift: facts.microshift.clone().ok(), ..Self::default() };
        report.set(Field::Version, facts.version.into());
        let vendors = detect::vendors(&facts);
        if let Ok(vendors) = &vendors {
            report.set(Field::KubeVendor, vendors.kube_vendor().into());
            report.set(Field::CloudVendor, vendors.cloud_vendor().into());
            report.lacks_evidence = vendors.lacks_evidence;
        }
        if let Ok(id) = &facts.cluster_id {
            report.set(Field::ClusterId, id.as_str().into());
        }
        match facts.console.as_deref().map(openshift::console_url) {
            Ok(Ok(url)) => report.set(Field::ConsoleUrl, url.into()),
            Ok(Err(why)) => report.errors.push(why),
            Err(_) => {}
        }
        let is_ocp =
            vendors.map(|vendors| vendors.is_ocp()).ok().or(facts.is_openshift.ok().filter(|is| *is));
        if let Some(is_ocp) = is_ocp {
            report.set_distribution(is_ocp, &facts, flags);
        }
        if [&flags.logging_ingress, &flags.logging_service, &flags.logging_route]
            .iter()
            .any(|it| it.is_some())
        {
            facts
                .logging
                .fields(flags.logging_port)
                .into_iter()
                .flatten()
                .for_each(|(field, value)| report.set(field, value));
        }
        if let Ok(nodes) = facts.nodes {
            report.nodes = Some(nodes.count);
            report.fields.insert(Field::NodeList, Content::new(Field::NodeList, &nodes.list.into()));
        }
        report
    }

    fn set_distribution(&mut self, is_ocp: bool, facts: &Facts<'_>, flags: &Flags) {
        self.set(Field::Distribution, is_ocp.then_some("OCP").into());
        if let Ok(cluster_version) = if is_ocp { facts.cluster_version.as_ref() } else { Ok(&Value::Null) } {
            for (field, value) in openshift::distribution(cluster_version, flags.history_order) {
                self.set(field, value);
            }
            // Only OpenShift 3 has no ClusterVersion.
            self.seems_openshift_3 = is_ocp && cluster_version.is_null();
            if self.seems_openshift_3 {
                self.set(Field::OcpVersion, "3".into());
            }
            self.upgradeable = Some(openshift::upgradeable(cluster_version));
        }
        match (&facts.infrastructure, &facts.server_ca) {
            _ if facts.cluster_version == Ok(Value::Null) => self.set(Field::ClientConfig, Value::Null),
            (Ok(infrastructure), Ok(ca)) if is_ocp && !ca.is_empty() => {
                self.set(
                    Field::ClientConfig,
                    json!({"url": text(&infrastructure["status"]["apiServerURL"]), "caBundle": ca}),
                );
            }
            (Err(_), _) | (_, Err(_)) if is_ocp => {}
            _ => self.set(Field::ClientConfig, Value::Null),
        }
    }

    fn set(&mut self, field: Field, value: Value) {
        let content = Content::new(field, &value);
        if content.size() + self.fields.values().map(Content::size).sum::<usize>() > FIELD_BYTES {
            self.errors.push(format!(
                "field {field:?} does not fit in {} KiB with the others, and is not updated",
                FIELD_BYTES >> 10
            ));
        } else {
            self.fields.insert(field, content);
        }
    }
}
