//! Renders a provider's release, and refuses one that would do harm.

use std::collections::{HashMap, HashSet};

use fleetwright_apply::{json::text, target::Target};
use fleetwright_runtime::{Key, blocking::aside, client::Resource, crds::SERVED_BY};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{
    CERT_MANAGER, CLUSTERCTL_LABEL, INSTALL_FAILED, INVENTORY_API, Order, PROVIDER_LABEL, arguments,
    record::{Entry, Record},
    restart,
};
use crate::{
    config::Configured,
    controller::Providers,
    flags::Issuer,
    provider::{FETCH_ERROR, Fault, Provider, Retry},
    render::{self, Certificate, Rendered, Settings},
    status,
};

/// A provider's objects, but for the certificates that we issue. It is stored, so fields may only be added.
#[derive(Default, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Draft {
    pub(super) objects: Vec<Value>,
    /// One for each object.
    pub(super) entries: Vec<Entry>,
    pub(super) certificates: Vec<Certificate>,
    pub(super) issues_certificates: bool,
    /// The group and kind of each of its CRDs.
    pub(super) defined: Vec<(String, String)>,
    /// A credential may have gone into something other than a Secret.
    pub(super) is_confidential: bool,
    /// For an object that is added to these, without the name.
    pub(super) metadata: Value,
}

impl Draft {
    pub(super) async fn render(
        providers: &Providers,
        order: &Order<'_>,
        components: String,
        before: &Record,
    ) -> Result<Self, Fault> {
        let (provider, configured, issuer) = (order.provider, order.configured, order.issuer);
        let is_confidential =
            [&components, &order.additional].iter().any(|text| spreads_credentials(text, configured));
        let (additional, variables) = (order.additional.clone(), configured.variables.clone());
        let objects = aside(move || render::parse(&components, &additional, &variables)).await?;
        let scopes = scopes(providers, &objects).await?;
        let (owned, images, known) = (provider.clone(), configured.images.clone(), scopes.clone());
        let Rendered { mut objects, certificates } = aside(move || {
            let is_namespaced =
                &|api_version: &str, kind: &str| *known.get(&(api_version.to_owned(), kind.to_owned()))?;
            render::finish(objects, &Settings { provider: &owned, images: &images, issuer, is_namespaced })
        })
        .await?;
        let mut defined = Vec::from_iter(check_kinds(providers, &provider.key, &objects, &scopes)?);
        defined.sort();

        if ["deployment", "manager", "additionalDeployments"]
            .iter()
            .any(|field| !provider.spec()[field].is_null())
        {
            let kept = arguments::keep_live_order(providers.hub.cluster.rest(), &mut objects).await;
            kept.map_err(|error| Fault::of_request(INSTALL_FAILED, "read its Deployments", &error))?;
        }
        let mut first_secrets = restart::mark(&mut objects, configured, before);
        objects.extend(order.has_inventory.then(|| inventory(provider, &order.located.version)));
        let entry = |(index, object)| Entry {
            first_secrets: first_secrets.remove(&index).unwrap_or_default(),
            ..if is_confidential { Entry::naming(object) } else { Entry::of(object) }
        };
        let entries = objects.iter().enumerate().map(entry).collect();
        let (issues_certificates, metadata) = (issuer == Issuer::Builtin, metadata(provider, ""));
        let draft =
            Self { objects, entries, certificates, issues_certificates, defined, is_confidential, metadata };
        draft.check_harmless(&configured.secret, before).map(|()| draft)
    }

    fn check_harmless(&self, config_secret: &str, before: &Record) -> Result<(), Fault> {
        let has_deployment = |entries: &[Entry]| entries.iter().any(|entry| entry.kind == "Deployment");
        if has_deployment(&before.objects) && !has_deployment(&self.entries) {
            return Err(Fault::new(
                FETCH_ERROR,
                "the release has no Deployment any more, so it may be cut short; check its components",
            ));
        }
        let secrets =
            self.entries.iter().filter(|entry| entry.is(&Resource::secrets())).map(|entry| &entry.name);
        if secrets.chain(self.certificates.iter().map(|it| &it.secret)).any(|name| name == config_secret) {
            let message = format!(
                "the manifests would overwrite the config Secret {config_secret:?}; rename one of the two"
            );
            return Err(Fault::new(INSTALL_FAILED, message));
        }
        Ok(())
    }

    /// A Secret to go with the objects.
    pub(super) fn secret(&self, name: &str, r#type: &str) -> Value {
        let mut secret =
            json!({"apiVersion": "v1", "kind": "Secret", "type": r#type, "metadata": self.metadata});
        fleetwright_apply::json::set(&mut secret, &["metadata", "name"], &name.into());
        secret
    }
}

/// Goes by the text, since a substitution can change a value beyond recognition.
fn spreads_credentials(text: &str, configured: &Configured) -> bool {
    let names = Vec::from_iter(
        status::credentials(&configured.variables, &configured.public_variables).map(|(name, _)| name),
    );
    let is_secret = |document: &str| document.lines().any(|line| line.trim_end() == "kind: Secret");
    let mut documents =
        text.split("\n---").filter(|document| document.contains("${") && !is_secret(document));
    documents.any(|document| names.iter().any(|name| document.contains(*name)))
}

/// Whether the hub serves each `apiVersion` and kind in namespaces, if at all.
async fn scopes(
    providers: &Providers,
    objects: &[Value],
) -> Result<HashMap<(String, String), Option<bool>>, Fault> {
    let kinds = objects.iter().map(Entry::naming).map(|entry| (entry.api_version, entry.kind));
    let mut scopes = HashMap::new();
    for kind in HashSet::<_>::from_iter(kinds) {
        let served = providers.hub.cluster.discovery().resolve(&kind.0, &kind.1).await;
        let served = served
            .map_err(|error| Fault::of_request(INSTALL_FAILED, &format!("discover {:?}", kind.0), &error))?;
        scopes.insert(kind, served.map(|resource| resource.is_namespaced()));
    }
    Ok(scopes)
}

/// Applying such a CRD would take its objects from a running controller, of this instance or another.
fn check_not_served(providers: &Providers, crd: &str) -> Result<(), Fault> {
    const REASON: &str = "ConflictsWithController";
    if let Some((_, controller)) = providers.served_crds.iter().find(|(name, _)| name == crd) {
        let message = format!(
            "the release holds CRD {crd}, which fleetwright's own {controller} controller serves; delete this \
             CAPIProvider, or turn that controller off with --controllers=*,-{controller}"
        );
        return Err(Fault::new(REASON, message));
    }
    let installed = providers.installed_crds.get(crd);
    let server = installed.as_ref().and_then(|crd| crd.served_by());
    let Some(other) = server.filter(|server| *server != providers.hub.instance) else { return Ok(()) };
    let message = format!(
        "the release holds CRD {crd}, which fleetwright's instance {other:?} serves; delete this CAPIProvider, or turn \
         that instance's controller off and run `kubectl annotate crd {crd} {SERVED_BY}-`"
    );
    Err(Fault::new(REASON, message).retry(Retry::WithBackOff))
}

/// Refuses, before anything is applied, what could only be applied in part. Returns the kinds that it defines.
fn check_kinds(
    providers: &Providers,
    key: &Key,
    objects: &[Value],
    scopes: &HashMap<(String, String), Option<bool>>,
) -> Result<HashSet<(String, String)>, Fault> {
    let mut defined = HashSet::new();
    for crd in objects.iter().filter(|object| Entry::naming(object).is(&Resource::crds())) {
        check_not_served(providers, text(&crd["metadata"]["name"]))?;
        defined
            .insert((text(&crd["spec"]["group"]).to_owned(), text(&crd["spec"]["names"]["kind"]).to_owned()));
    }
    for entry in objects.iter().map(Entry::naming) {
        let (group, Entry { api_version, kind, .. }) = (entry.reference().group(), &entry);
        if scopes.get(&(api_version.clone(), kind.clone())) == Some(&None)
            && !defined.contains(&(group.to_owned(), kind.clone()))
        {
            let fix = if group == CERT_MANAGER {
                "install cert-manager, or use --capi-provider-certificates=builtin"
            } else {
                "install its CRD"
            };
            let fault = Fault::new(
                INSTALL_FAILED,
                format!("the hub does not serve {kind} in {api_version:?}; {fix}"),
            );
            providers.triggers.groups.add(key, [Target::group_topic(group)]);
            return Err(fault.retry(Retry::WithBackOff));
        }
    }
    Ok(defined)
}

/// How clusterctl knows the provider.
fn inventory(provider: &Provider, version: &str) -> Value {
    let mut metadata = metadata(provider, &provider.label());
    metadata["labels"]["clusterctl.cluster.x-k8s.io/core"] = "inventory".into();
    json!({
        "apiVersion": INVENTORY_API, "kind": "Provider", "metadata": metadata,
        "providerName": provider.name(), "type": provider.r#type.kind, "version": version,
    })
}

/// For an object that we add to the release.
fn metadata(provider: &Provider, name: &str) -> Value {
    json!({
        "namespace": provider.key.namespace(),
        "name": name,
        "labels": {CLUSTERCTL_LABEL: "", PROVIDER_LABEL: provider.label()},
        "ownerReferences": [provider.owner_reference()],
    })
}
