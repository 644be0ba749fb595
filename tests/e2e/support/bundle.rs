//! A ManagedResource together with the Secret of the same name.

use std::ops::Deref;

use aws_lc_rs::digest::{SHA256, digest};
use base64::prelude::{BASE64_STANDARD, Engine};
use fleetwright_testbed::{Client, eventually};
use serde_json::{Value, json};

use super::{APPLIED, Live, MODE, Manifest, RESOURCES_API, Site, items, shows, stream};

/// The Secret key that [`Bundle::write`] uses.
pub const KEY: &str = "objects.yaml";

/// Dereferences to the live ManagedResource.
pub struct Bundle {
    client: Client,
    manifest: Value,
    live: Live,
}

impl Site {
    /// A bundle of this site's class that does not exist yet.
    pub fn bundle(&self, name: &str) -> Bundle {
        let manifest = self
            .object(RESOURCES_API, "ManagedResource", name)
            .with_spec(json!({"class": self.class, "secretRefs": [{"name": name}]}));
        let client = self.cluster.client().clone();
        Bundle { live: Live::new(&client, &manifest), client, manifest }
    }

    /// Creates the bundle `app` and waits until it is applied.
    #[track_caller]
    pub fn deploy(&self, manifests: &[&Value]) -> Bundle {
        self.bundle("app").deploy(manifests)
    }
}

impl Deref for Bundle {
    type Target = Live;

    fn deref(&self) -> &Live {
        &self.live
    }
}

impl Bundle {
    pub fn spec(self, patch: Value) -> Self {
        Self { manifest: self.manifest.with_spec(patch), ..self }
    }

    pub fn metadata(self, patch: Value) -> Self {
        Self { manifest: self.manifest.with(json!({"metadata": patch})), ..self }
    }

    /// Creates the ManagedResource alone.
    #[track_caller]
    pub fn submit(self) -> Self {
        self.client.create(&self.manifest).unwrap();
        self
    }

    /// Creates the Secret and the ManagedResource, and waits for nothing.
    #[track_caller]
    pub fn create(self, manifests: &[&Value]) -> Self {
        self.write(manifests);
        self.submit()
    }

    #[track_caller]
    pub fn deploy(self, manifests: &[&Value]) -> Self {
        let bundle = self.create(manifests);
        bundle.until_applied();
        bundle
    }

    /// Replaces the Secret's content, and waits for nothing.
    #[track_caller]
    pub fn write(&self, manifests: &[&Value]) {
        self.write_text(&stream(manifests));
    }

    #[track_caller]
    pub fn write_text(&self, text: &str) {
        self.write_secret(self.manifest.name(), &[(KEY, text.as_bytes())]);
    }

    /// Creates or replaces any Secret in the bundle's namespace.
    #[track_caller]
    pub fn write_secret(&self, name: &str, keys: &[(&str, &[u8])]) {
        let data: Value = keys.iter().map(|(key, value)| (*key, BASE64_STANDARD.encode(value))).collect();
        self.client.apply(&self.secret_manifest(name).with(json!({"data": data}))).unwrap();
    }

    /// Replaces the Secret's content and waits until that is applied.
    #[track_caller]
    pub fn update(&self, manifests: &[&Value]) {
        self.write(manifests);
        let checksum = checksum_of(manifests);
        self.until("has applied the new content", |bundle| {
            bundle["status"]["secretsDataChecksum"] == checksum && shows(bundle, APPLIED)
        });
    }

    /// Changes the spec and waits until that is applied.
    #[track_caller]
    pub fn reconfigure(&self, spec: Value) {
        self.edit(json!({"spec": spec}));
        self.until_applied();
    }

    #[track_caller]
    pub fn until_applied(&self) -> Value {
        self.until("is applied", |bundle| {
            bundle["status"]["observedGeneration"] == bundle["metadata"]["generation"]
                && shows(bundle, APPLIED)
        })
    }

    pub fn checksum(&self) -> Value {
        self.get()["status"]["secretsDataChecksum"].take()
    }

    /// The inventory, as `Kind/name`.
    pub fn inventory(&self) -> Vec<String> {
        let title = |entry: &Value| {
            format!("{}/{}", entry["kind"].as_str().unwrap(), entry["name"].as_str().unwrap())
        };
        items(&self.get()["status"]["resources"]).iter().map(title).collect()
    }

    pub fn secret(&self) -> Live {
        Live::new(&self.client, &self.secret_manifest(self.manifest.name()))
    }

    /// `<namespace>/<name>`.
    pub fn origin(&self) -> String {
        format!("{}/{}", self.namespace(), self.manifest.name())
    }

    pub fn events(&self) -> Vec<Value> {
        let mut events = self.client.resource("v1", "Event").within(self.namespace()).list().unwrap();
        events.retain(|event| {
            event["involvedObject"]["kind"] == "ManagedResource"
                && event["involvedObject"]["name"] == self.manifest.name()
        });
        events
    }

    #[track_caller]
    pub fn until_event(&self, reason: &str) -> Value {
        eventually(&format!("there is an Event {reason}"), || {
            let events = self.events();
            events.iter().find(|event| event["reason"] == reason).cloned().ok_or_else(|| Value::from(events))
        })
    }

    fn namespace(&self) -> &str {
        self.manifest["metadata"]["namespace"].as_str().unwrap()
    }

    fn secret_manifest(&self, name: &str) -> Value {
        json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": name, "namespace": self.namespace()}})
    }
}

pub fn sha256(data: impl AsRef<[u8]>) -> String {
    digest(&SHA256, data.as_ref()).as_ref().iter().map(|byte| format!("{byte:02x}")).collect()
}

/// The checksum of a bundle that [`Bundle::write`] filled with `manifests`.
pub fn checksum_of(manifests: &[&Value]) -> String {
    let counted = manifests.iter().filter(|manifest| manifest.annotation(MODE) != Some("Ignore")).count();
    sha256(stream(manifests).repeat(counted))
}
