//! The Secrets and ConfigMaps that a spec refers to.

use std::{collections::HashMap, fmt};

use base64::{Engine, prelude::BASE64_STANDARD};
use fleetwright_apply::json::{self, entries, items, text};
use fleetwright_runtime::{
    Key,
    client::{ApiError, Resource},
    controller::Hub,
};
use serde_json::Value;

use super::{Flags, status::Stop};

#[derive(Clone, Copy, Debug, Eq, Hash, PartialEq)]
pub(super) enum Kind {
    Secret,
    ConfigMap,
}

impl Kind {
    pub(super) fn resource(self) -> Resource {
        match self {
            Self::Secret => Resource::secrets(),
            Self::ConfigMap => Resource::config_maps(),
        }
    }
}

/// One Secret or ConfigMap.
#[derive(Clone, Debug, Eq, Hash, PartialEq)]
pub(super) struct Target {
    pub(super) kind: Kind,
    pub(super) key: Key,
}

impl Target {
    /// `None` if `reference` names nothing. `home` stands in for a missing namespace.
    fn of(kind: Kind, reference: &Value, home: &str) -> Option<Self> {
        let namespace = Some(text(&reference["namespace"])).filter(|it| !it.is_empty()).unwrap_or(home);
        let name = text(&reference["name"]);
        (!name.is_empty()).then(|| Self { kind, key: Key::new(namespace, name) })
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?} {}", self.kind, self.key)
    }
}

const OF_AGENTS: &[(Kind, &str)] = &[
    (Kind::ConfigMap, "agentConfig.resolvConf"),
    (Kind::ConfigMap, "agentConfig.imageCredentialProviderConfigMap"),
    (Kind::ConfigMap, "serverConfig.cloudProviderConfigMap"),
];
const OF_SERVERS: &[(Kind, &str)] = &[
    (Kind::Secret, "serverConfig.auditPolicySecret"),
    (Kind::Secret, "serverConfig.etcd.backupConfig.s3.s3CredentialSecret"),
    (Kind::Secret, "serverConfig.etcd.backupConfig.s3.endpointCAsecret"),
    (Kind::Secret, "serverConfig.externalDatastoreSecret"),
    (Kind::Secret, "serverConfig.secretsEncryption.encryptionKeySecret"),
    (Kind::ConfigMap, "manifestsConfigMapReference"),
];

/// All that one node needs, each with the field that names it.
pub(super) fn list(
    spec: &Value,
    control_plane: &Value,
    is_server: bool,
    home: &str,
) -> Vec<(String, Target)> {
    let mut all = Vec::new();
    let mut add = |kind, field: String, reference: &Value| {
        all.extend(Target::of(kind, reference, home).map(|target| (field, target)));
    };
    for &(kind, field) in OF_AGENTS.iter().chain(if is_server { OF_SERVERS } else { &[] }) {
        let root = if field.starts_with("agentConfig.") { spec } else { control_plane };
        add(kind, field.to_owned(), json::at(root, &Vec::from_iter(field.split('.'))));
    }
    for (name, registry) in entries(&spec["privateRegistriesConfig"]["configs"]) {
        let field = |rest| format!("privateRegistriesConfig.configs[{name:?}].{rest}");
        add(Kind::Secret, field("authSecret"), &registry["authSecret"]);
        add(Kind::Secret, field("tls.tlsConfigSecret"), &registry["tls"]["tlsConfigSecret"]);
    }
    for (index, file) in items(&spec["files"]).iter().enumerate() {
        for (kind, field) in [(Kind::Secret, "secret"), (Kind::ConfigMap, "configMap")] {
            add(kind, format!("files[{index}].contentFrom.{field}"), &file["contentFrom"][field]);
        }
    }
    all
}

/// Where references may lead.
pub(super) struct Reach<'a> {
    pub(super) hub: &'a Hub,
    pub(super) flags: Flags,
    /// The namespace of the spec.
    pub(super) home: &'a str,
}

impl Reach<'_> {
    /// Reads all that one node needs.
    pub(super) async fn gather<F: Future<Output = Result<Option<Value>, ApiError>>>(
        &self,
        spec: &Value,
        control_plane: &Value,
        is_server: bool,
        read: impl Fn(Resource, Key) -> F,
    ) -> Result<Found<'_>, Stop> {
        let (home, mut found) = (self.home, Found::new(self.home));
        for (field, target) in list(spec, control_plane, is_server, home) {
            let refuse = |why: &str| Stop::Invalid(format!("{field} names {target}, {why}"));
            let namespace = target.key.namespace();
            if namespace != home && !self.flags.cross_namespace_references {
                return Err(refuse(
                    "in another namespace, which --rke2-bootstrap-cross-namespace-references=false forbids; \
                     copy it into this one",
                ));
            }
            self.hub.guards.check_reference(home, namespace).map_err(|why| refuse(&why))?;
            if !self.hub.namespaces.contains(namespace) {
                return Err(refuse("whose namespace is not in --watch-namespaces; copy it into this one"));
            }
            match read(target.kind.resource(), target.key.clone()).await {
                Ok(Some(object)) => found.add(target, &object),
                Ok(None) => return Err(refuse("which does not exist; create it")),
                Err(ApiError::Invalid(rule)) => return Err(refuse(&format!("but {rule}"))),
                Err(error) => return Err(error.into()),
            }
        }
        Ok(found)
    }
}

/// The values of one object. No error here quotes one.
pub(super) struct Content {
    target: Target,
    values: Vec<(String, Vec<u8>)>,
}

impl Content {
    pub(super) fn new(target: Target, object: &Value) -> Self {
        let (plain, encoded) = match target.kind {
            Kind::Secret => (&Value::Null, &object["data"]),
            Kind::ConfigMap => (&object["data"], &object["binaryData"]),
        };
        let plain = entries(plain).map(|(key, value)| (key.clone(), text(value).into()));
        let decoded = entries(encoded)
            .filter_map(|(key, value)| Some((key.clone(), BASE64_STANDARD.decode(text(value)).ok()?)));
        let mut values: Vec<_> = plain.chain(decoded).collect();
        values.sort();
        Self { target, values }
    }

    pub(super) fn all(&self) -> impl Iterator<Item = (&str, &[u8])> {
        self.values.iter().map(|(key, value)| (key.as_str(), value.as_slice()))
    }

    /// Whether it has that key, and something in it.
    pub(super) fn has(&self, key: &str) -> bool {
        self.all().any(|(found, value)| found == key && !value.is_empty())
    }

    pub(super) fn bytes(&self, key: &str) -> Result<&[u8], String> {
        let found = self.all().find(|(found, _)| *found == key);
        found.map(|(_, value)| value).ok_or_else(|| format!("{self} has no key {key:?}; add it"))
    }

    pub(super) fn text(&self, key: &str) -> Result<&str, String> {
        str::from_utf8(self.bytes(key)?).map_err(|_| format!("key {key:?} of {self} must be UTF-8 text"))
    }
}

impl fmt::Display for Content {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.target.fmt(f)
    }
}

/// The objects of a [`list`], once they are read.
pub(super) struct Found<'a> {
    home: &'a str,
    contents: HashMap<Target, Content>,
}

impl<'a> Found<'a> {
    pub(super) fn new(home: &'a str) -> Self {
        Self { home, contents: HashMap::new() }
    }

    pub(super) fn add(&mut self, target: Target, object: &Value) {
        self.contents.insert(target.clone(), Content::new(target, object));
    }

    /// `None` if `reference` names nothing.
    pub(super) fn get(&self, kind: Kind, reference: &Value) -> Result<Option<&Content>, String> {
        let find = |target| self.contents.get(&target).ok_or_else(|| format!("{target} does not exist"));
        Target::of(kind, reference, self.home).map(find).transpose()
    }
}
