//! Two bundles whose objects come, change, are replaced and go.

use anyhow::{Result, ensure};
use base64::prelude::{BASE64_STANDARD, Engine};
use fastrand::Rng;
use fleetwright_testbed::Client;
use serde_json::{Value, json};

use super::handling::Handling;
use super::rig::{Scenario, World, withstands_faults};
use crate::support::{APPLIED, KEY, Manifest, RESOURCES_API, checksum_of, cluster_object, shows, stream};

const NAMESPACE: &str = "shop";
const BUNDLES: [&str; 2] = ["front", "back"];

#[test]
fn bundles_end_the_same_under_every_fault() {
    withstands_faults::<Bundles>();
}

struct Bundles(Client);

#[derive(Clone, Debug)]
struct Spec {
    /// For each bundle, a bit for each of its objects.
    chosen: [u8; 2],
    edition: u8,
}

fn object(api_version: &str, kind: &str, name: &str) -> Value {
    cluster_object(api_version, kind, name).in_namespace(NAMESPACE)
}

fn manifests(spec: &Spec, bundle: usize) -> Vec<Value> {
    let (name, edition) = (BUNDLES[bundle], spec.edition.to_string());
    let pod = json!({
        "metadata": {"labels": {"app": name}},
        "spec": {"containers": [{"name": "main", "image": format!("app:{edition}")}]},
    });
    let all = [
        object("v1", "ConfigMap", name).holding(&edition),
        object("v1", "ConfigMap", &format!("{name}-steady")).holding("steady"),
        object("apps/v1", "Deployment", name)
            .with_spec(json!({"selector": {"matchLabels": {"app": name}}, "template": pod})),
        object("v1", "Service", name).with_spec(json!({"ports": [{"port": 80 + u16::from(spec.edition)}]})),
        cluster_object("rbac.authorization.k8s.io/v1", "ClusterRole", name),
        // Only replacing it can change it.
        object("v1", "Secret", &format!("{name}-sealed"))
            .annotated("resources.gardener.cloud/delete-on-invalid-update", "true")
            .with(json!({"immutable": true, "data": {"edition": BASE64_STANDARD.encode(&edition)}})),
    ];
    all.into_iter()
        .enumerate()
        .filter(|(bit, _)| spec.chosen[bundle] >> bit & 1 == 1)
        .map(|(_, it)| it)
        .collect()
}

impl Bundles {
    fn write(&self, name: &str, text: &str) -> Result<()> {
        self.0.apply(
            &object("v1", "Secret", name).with(json!({"data": {KEY: BASE64_STANDARD.encode(text)}})),
        )?;
        Ok(())
    }
}

impl Scenario for Bundles {
    type Spec = Spec;

    const CONTROLLERS: &[&str] = &["managed-resource"];
    const CRDS: &[&str] = &["managedresources.resources.gardener.cloud"];
    const OUTLIVES_CRDS: bool = true;

    fn set_up(world: &mut World) -> Self {
        world.hub.create_namespace(NAMESPACE).unwrap();
        Self(world.hub.client().clone())
    }

    fn specs(&self) -> [Spec; 2] {
        [
            Spec { chosen: [0b11_1111, 0b00_0111], edition: 1 },
            Spec { chosen: [0b10_1111, 0b01_1010], edition: 2 },
        ]
    }

    fn random_spec(&self, random: &mut Rng) -> Spec {
        Spec { chosen: [random.u8(1..64), random.u8(1..64)], edition: random.u8(1..4) }
    }

    fn ask(&self, goal: Option<&Spec>) -> Result<()> {
        for (index, name) in BUNDLES.into_iter().enumerate() {
            let bundle = object(RESOURCES_API, "ManagedResource", name);
            let Some(spec) = goal else {
                self.0.remove(&bundle)?;
                self.0.remove(&object("v1", "Secret", name))?;
                continue;
            };
            self.write(name, &stream(&Vec::from_iter(&manifests(spec, index))))?;
            self.0.apply(&bundle.with_spec(json!({"secretRefs": [{"name": name}]})))?;
        }
        Ok(())
    }

    fn spoil(&self, random: &mut Rng) -> Result<()> {
        let name = BUNDLES[random.usize(..2)];
        let refused = object("v1", "Service", name).with_spec(json!({"ports": [{"port": 0}]}));
        match random.u8(..4) {
            0 => self.write(name, "kind: [unclosed"),
            1 => self.write(name, &stream(&[&refused])),
            2 => self.write(name, &stream(&[&object("example.com/v1", "Unknown", name)])),
            _ => {
                let bundle = object(RESOURCES_API, "ManagedResource", name);
                self.0.apply(&bundle.with_spec(json!({"secretRefs": [{"name": "misspelt"}]})))?;
                Ok(())
            }
        }
    }

    fn reached(&self, goal: Option<&Spec>) -> Result<()> {
        for (index, name) in BUNDLES.into_iter().enumerate() {
            let bundle = self.0.find(&object(RESOURCES_API, "ManagedResource", name))?;
            let Some(spec) = goal else {
                ensure!(bundle.is_none(), "{bundle:?}");
                continue;
            };
            let (bundle, wanted) = (bundle.unwrap_or_default(), manifests(spec, index));
            let is_current = bundle["status"]["secretsDataChecksum"] == checksum_of(&Vec::from_iter(&wanted));
            ensure!(is_current && shows(&bundle, APPLIED), "{}", bundle["status"]);
            for manifest in &wanted {
                ensure!(self.0.find(manifest)?.is_some(), "{manifest} is missing");
            }
        }
        Ok(())
    }
}
