//! Puts together all the manifests of a provider: its release, certificates and inventory entry.

use std::collections::{HashMap, HashSet};

use aws_lc_rs::digest::{Context, SHA256};
use fleetwright_apply::{
    Manifest,
    json::{self, text},
    order,
    target::Target,
};
use fleetwright_runtime::{Key, client::Resource, links::digest, text::hex};
use serde_json::{Value, json};
use time::OffsetDateTime;
use tokio::task::{JoinError, spawn_blocking};

use super::{
    CLUSTERCTL_LABEL, INSTALL_FAILED, OWNER, PROVIDER_LABEL, certificates,
    record::{Entry, Record},
    restart,
};
use crate::{
    config::Configured,
    controller::Providers,
    flags::Issuer,
    inputs::Scope,
    provider::{Fault, Provider, Retry},
    release::Located,
    render::{self, Rendered, Settings},
    status::{self, RANCHER_CERTIFICATES},
};

const CERT_MANAGER: &str = "cert-manager.io";
const INVENTORY_API: &str = "clusterctl.cluster.x-k8s.io/v1alpha3";
const FETCH_ERROR: &str = "ComponentsFetchError";

/// All that the manifests depend on, but for the certificates that are already issued.
pub(crate) struct Order<'a> {
    pub(super) provider: &'a Provider,
    pub(super) located: &'a Located,
    configured: &'a Configured,
    /// Never `Auto`.
    pub(crate) issuer: Issuer,
    additional: String,
    has_inventory: bool,
}

pub(super) struct Bundle {
    /// In the order of applying.
    pub(super) wanted: Vec<Wanted>,
    pub(super) checksum: String,
    /// The group and kind of each of its CRDs.
    pub(super) defined: HashSet<(String, String)>,
    pub(super) certificate_secrets: Vec<String>,
    pub(super) renew_at: Option<OffsetDateTime>,
}

pub(super) struct Wanted {
    pub(super) entry: Entry,
    pub(super) manifest: Manifest,
}

impl<'a> Order<'a> {
    pub(crate) async fn read(
        scope: &Scope<'_>,
        provider: &'a Provider,
        configured: &'a Configured,
        located: &'a Located,
    ) -> Result<Self, Fault> {
        let is_served = async |api_version: &str, kind| {
            let served = scope.inputs.served(api_version, kind).await;
            served.map(|it| it.is_some()).map_err(|error| {
                Fault::of_request(INSTALL_FAILED, &format!("discover {api_version}"), &error)
            })
        };
        let issuer = match scope.flags.certificates {
            // Where Rancher has been issuing them, a second issuer would only fight it.
            Issuer::Auto if status::of_condition(&provider.object, RANCHER_CERTIFICATES) == "True" => {
                Issuer::Rancher
            }
            Issuer::Auto if is_served("cert-manager.io/v1", "Certificate").await? => Issuer::CertManager,
            Issuer::Auto => Issuer::Builtin,
            chosen => chosen,
        };
        let has_inventory = is_served(INVENTORY_API, "Provider").await?;
        Ok(Self {
            provider,
            located,
            configured,
            issuer,
            has_inventory,
            additional: additional(scope, provider).await?,
        })
    }

    pub(super) fn digest(&self) -> u64 {
        let (Configured { variables, images, secret, .. }, mut spec) =
            (self.configured, self.provider.spec().clone());
        // It is written once it is chosen, which changes nothing.
        json::set(&mut spec, &["version"], &Value::Null);
        digest((
            spec,
            self.located,
            variables,
            images,
            secret,
            self.issuer,
            &self.additional,
            self.has_inventory,
        ))
    }
}

async fn additional(scope: &Scope<'_>, provider: &Provider) -> Result<String, Fault> {
    let named = &provider.spec()["additionalManifests"];
    if named.is_null() {
        return Ok(String::new());
    }
    let namespace =
        Some(text(&named["namespace"])).filter(|it| !it.is_empty()).unwrap_or(provider.key.namespace());
    let key = Key::new(namespace, text(&named["name"]));
    let map = scope.inputs.object(&Resource::config_maps(), &key).await;
    let map =
        map.map_err(|error| Fault::of_request(FETCH_ERROR, &format!("read ConfigMap \"{key}\""), &error))?;
    let why = if map.is_some() { "has no key manifests" } else { "does not exist" };
    let manifests = map.and_then(|map| Some(map["data"]["manifests"].as_str()?.to_owned()));
    manifests.ok_or_else(|| {
        Fault::new(
            FETCH_ERROR,
            format!("ConfigMap \"{key}\" {why}; supply it, or remove spec.additionalManifests"),
        )
    })
}

pub(super) async fn bundle(
    providers: &Providers,
    order: &Order<'_>,
    components: String,
    before: &Record,
) -> Result<Bundle, Fault> {
    let (provider, configured, issuer) = (order.provider, order.configured, order.issuer);
    let (additional, variables) = (order.additional.clone(), configured.variables.clone());
    let objects = aside(move || render::parse(&components, &additional, &variables)).await??;
    let kinds = objects.iter().map(Entry::naming).map(|entry| (entry.api_version, entry.kind));
    let mut scopes = HashMap::new();
    for kind in HashSet::<_>::from_iter(kinds) {
        let served = providers.hub.cluster.discovery().resolve(&kind.0, &kind.1).await;
        let served = served
            .map_err(|error| Fault::of_request(INSTALL_FAILED, &format!("discover {:?}", kind.0), &error))?;
        scopes.insert(kind, served.map(|resource| resource.is_namespaced()));
    }
    let (owned, images, known) = (provider.clone(), configured.images.clone(), scopes.clone());
    let mut rendered = aside(move || {
        let is_namespaced =
            &|api_version: &str, kind: &str| *known.get(&(api_version.to_owned(), kind.to_owned()))?;
        render::finish(objects, &Settings { provider: &owned, images: &images, issuer, is_namespaced })
    })
    .await??;
    let defined = check_kinds(providers, &provider.key, &rendered.objects, &scopes)?;

    let first_secrets = restart::mark(&mut rendered.objects, configured, before);
    let renew_at = if issuer == Issuer::Builtin {
        certificates::issue(providers, provider, &mut rendered).await?
    } else {
        None
    };
    let Rendered { mut objects, certificates } = rendered;
    objects.extend(order.has_inventory.then(|| inventory(provider, &order.located.version)));

    let is_public = |value: &str| {
        status::without_secrets(value, &configured.variables, &configured.public_variables) == value
    };
    let entry = |(index, object)| Entry {
        first_secrets: first_secrets.get(&index).cloned().unwrap_or_default(),
        ..Entry::of(object, is_public)
    };
    let (entries, owner) =
        (Vec::from_iter(objects.iter().enumerate().map(entry)), Value::from(provider.key.to_string()));
    let (wanted, checksum) = aside(move || seal(entries, objects, &owner)).await?;
    Ok(Bundle {
        wanted,
        checksum,
        defined,
        certificate_secrets: certificates.into_iter().map(|it| it.secret).collect(),
        renew_at,
    })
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
        if let Some((name, controller)) =
            providers.served_crds.iter().find(|(name, _)| crd["metadata"]["name"] == **name)
        {
            let message = format!(
                "the release holds CRD {name}, which fleetwright's own {controller} controller serves; delete this \
                 CAPIProvider, or turn that controller off with --controllers=*,-{controller}"
            );
            return Err(Fault::new("ConflictsWithController", message));
        }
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
pub(super) fn metadata(provider: &Provider, name: &str) -> Value {
    json!({
        "namespace": provider.key.namespace(),
        "name": name,
        "labels": {CLUSTERCTL_LABEL: "", PROVIDER_LABEL: provider.label()},
        "ownerReferences": [provider.owner_reference()],
    })
}

/// cert-manager's objects come first, since it takes a while to act on them.
fn seal(entries: Vec<Entry>, objects: Vec<Value>, owner: &Value) -> (Vec<Wanted>, String) {
    let mut checksum = Context::new(&SHA256);
    let seal_one = |(entry, mut object): (Entry, Value)| {
        json::set(&mut object, &["metadata", "annotations", OWNER], owner);
        checksum.update(object.to_string().as_bytes());
        Wanted { entry, manifest: Manifest::new(object) }
    };
    let mut wanted = Vec::from_iter(entries.into_iter().zip(objects).map(seal_one));
    wanted.sort_by_key(|it| {
        (it.entry.reference().group() != CERT_MANAGER, order::apply_rank(&it.entry.reference()).0)
    });
    (wanted, hex(checksum.finish()))
}

/// Keeps long work off the controllers' thread.
async fn aside<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> Result<T, Fault> {
    spawn_blocking(work).await.map_err(|error| match JoinError::try_into_panic(error) {
        Ok(panic) => std::panic::resume_unwind(panic),
        Err(_) => Fault::new(INSTALL_FAILED, "the process is stopping").retry(Retry::Quietly),
    })
}
