//! A core, and a provider with webhooks and a credential, which are installed, upgraded and deleted.

use std::collections::HashMap;
use std::sync::Mutex;

use anyhow::{Result, anyhow, ensure};
use fastrand::Rng;
use fleetwright_testbed::{Client, Port};

use super::handling::Handling;
use super::rig::{Anchors, MANAGER_NAMESPACE, Rig, Scenario, World, ageing, withstands_faults};
use crate::capi_provider::harness::*;

const NAMESPACE: &str = "capi";
/// Patches of one minor version, so that each can follow any other.
const VERSIONS: [&str; 3] = [FIRST_VERSION, "v1.0.1", "v1.0.2"];
/// The API server refuses one of its objects.
const FAULTY_VERSION: &str = "v1.0.9";
const CONFIG: &str = "clusterctl-config";
const MIRROR: &str = "mirror.example.com";
const UID: &str = "/metadata/uid";

#[test]
fn providers_end_the_same_under_every_fault() {
    withstands_faults::<Providers>();
}

struct Providers {
    client: Client,
    core: Provider,
    cloud: Provider,
    anchors: Anchors,
    /// For each password, what the pods' Secrets were taken to be.
    checksums: Mutex<HashMap<u8, String>>,
    /// Stands in for GitHub. Nothing listens there.
    _closed_port: Port,
}

#[derive(Clone, Debug)]
struct Spec {
    /// Of the core and of the other, in [`VERSIONS`].
    versions: [usize; 2],
    password: u8,
    region: Option<&'static str>,
    has_mirror: bool,
}

fn core_release(version: usize) -> Sample {
    let sample = Sample::new("core", NAMESPACE).at(VERSIONS[version]);
    let image = format!("registry.example.com/upstream/manager:{}", sample.version);
    sample.changing("Deployment", |it| it.with_container(json!({"image": image})))
}

/// Each version drops an object of the one before.
fn cloud_release(version: usize) -> Sample {
    let credential =
        release_object("v1", "Secret", "credential").with(json!({"stringData": {"key": "${PASSWORD}"}}));
    let container = json!({
        "env": [{"name": "REGION", "value": "${REGION:=home}"}],
        "envFrom": [{"secretRef": {"name": "credential"}}],
    });
    let own = [
        cluster_object(RBAC_API, "ClusterRole", "cloud"),
        release_object("v1", "ConfigMap", "settings").holding("${REGION:=home}"),
        release_object("v1", "ServiceAccount", "cloud"),
    ];
    (Sample::new("cloud", NAMESPACE).at(VERSIONS[version]).with_crd().with_webhooks().without(VALIDATING))
        .changing("Deployment", |it| it.with_container(container))
        .plus(credential)
        .plus(own[version].clone())
}

fn placed(manifest: &Value) -> Value {
    manifest.in_namespace(NAMESPACE)
}

fn secret(name: &str) -> Value {
    placed(&cluster_object("v1", "Secret", name))
}

fn certificate() -> Value {
    secret(&cloud_release(0).certificate_secret())
}

fn password(spec: &Spec) -> String {
    encoded(format!("password-{}", spec.password))
}

fn host() -> String {
    format!("{}.{NAMESPACE}.svc", cloud_release(0).get("Service").name())
}

impl Providers {
    fn manifests(&self, spec: &Spec) -> [Value; 2] {
        let variables =
            json!({"variables": {"ZONE": "a", "REGION": spec.region}, "configSecret": {"name": "mine"}});
        [
            self.core.manifest().with_spec(json!({"version": VERSIONS[spec.versions[0]]})),
            self.cloud
                .manifest()
                .with_spec(variables)
                .with_spec(json!({"version": VERSIONS[spec.versions[1]]})),
        ]
    }

    /// Whether the API server would trust a pod that has mounted the Secret as it is now.
    fn is_trusted(&self) -> Result<Value> {
        let served = self.client.look_up(&certificate())?;
        for kind in [MUTATING, CRD] {
            let caller = self.client.look_up(cloud_release(0).get(kind))?;
            handshake(&served, &host(), &caller).map_err(|why| anyhow!(why))?;
        }
        Ok(served)
    }

    /// Pods roll when their Secret changes, and only then. The first checksum is not in the template.
    fn ensure_pods_follow(&self, spec: &Spec, provider: &Value) -> Result<()> {
        let deployment = self.client.look_up(&placed(cloud_release(0).get("Deployment")))?;
        let record: Value = serde_json::from_str(provider.annotation(RECORD).unwrap_or_default())?;
        let first = items(&record["objects"]).iter().find_map(|entry| entry["firstSecrets"].as_str());
        let checksum =
            deployment["spec"]["template"].annotation(SECRETS_CHECKSUM).or(first).unwrap_or_default();
        let mut seen = self.checksums.lock().unwrap();
        let agrees = |(password, known): (&u8, &String)| (*password == spec.password) == (known == checksum);
        ensure!(seen.iter().all(agrees), "the pods have checksum {checksum}, and the passwords {seen:?}");
        seen.insert(spec.password, checksum.to_owned());
        Ok(())
    }
}

impl Scenario for Providers {
    type Spec = Spec;

    const CONTROLLERS: &[&str] = &["capi-provider"];
    const CRDS: &[&str] =
        &["capiproviders.turtles-capi.cattle.io", "clusterctlconfigs.turtles-capi.cattle.io"];
    /// The record's checksums cover UIDs and keys, and its first checksum is history by design.
    const VARYING: &[&str] = &[r#""(checksum|snapshot|firstSecrets)":"[0-9a-f]+""#];

    fn set_up(world: &mut World) -> Self {
        world.hub.create_namespace(NAMESPACE).unwrap();
        let (client, closed_port) = (world.hub.client().clone(), Port::claim().unwrap());
        let nowhere = |flag| format!("--capi-provider-{flag}=https://{}", closed_port.address());
        world.flags.extend(["github-url", "github-api-url"].map(nowhere));
        let core = Provider::named(&client, NAMESPACE, "core", "cluster-api");
        let cloud = Provider::named(&client, NAMESPACE, "infrastructure", "cloud");
        for version in 0..VERSIONS.len() {
            core.offer(&core_release(version));
            cloud.offer(&cloud_release(version));
        }
        cloud.offer(&cloud_release(0).at(FAULTY_VERSION).plus(release_object(
            "v1",
            "ConfigMap",
            "Not_A_Name",
        )));
        let (anchors, checksums) = Default::default();
        Self { client, core, cloud, anchors, checksums, _closed_port: closed_port }
    }

    fn specs(&self) -> [Spec; 2] {
        [
            Spec { versions: [0, 0], password: 1, region: Some("north"), has_mirror: false },
            Spec { versions: [1, 1], password: 2, region: None, has_mirror: true },
        ]
    }

    fn random_spec(&self, random: &mut Rng) -> Spec {
        Spec {
            versions: [(); 2].map(|()| random.usize(..VERSIONS.len())),
            password: random.u8(1..4),
            region: random.choice([None, Some("north"), Some("south")]).flatten(),
            has_mirror: random.bool(),
        }
    }

    fn ask(&self, goal: Option<&Spec>) -> Result<()> {
        let mirror = cluster_object(TURTLES_API, "ClusterctlConfig", CONFIG)
            .in_namespace(MANAGER_NAMESPACE)
            .with_spec(json!({"images": [{"name": "all", "repository": MIRROR}]}));
        let Some(spec) = goal else {
            let all = [self.cloud.manifest(), self.core.manifest(), &secret("mine"), &mirror];
            all.into_iter().try_for_each(|manifest| self.client.remove(manifest))?;
            return Ok(());
        };
        self.client.keep_if(spec.has_mirror, &mirror)?;
        self.client.apply(&secret("mine").with(json!({"data": {"PASSWORD": password(spec)}})))?;
        self.manifests(spec).iter().try_for_each(|manifest| self.client.keep_if(true, manifest))
    }

    fn spoil(&self, random: &mut Rng) -> Result<()> {
        let [_, cloud] = self.manifests(&self.specs()[0]);
        let mistakes = [
            cloud.with_spec(json!({"version": FAULTY_VERSION})),
            cloud.with_spec(json!({"version": "v1.0.7"})),
            cloud.with_spec(json!({"version": "v0.9.0"})),
            cloud.with_spec(json!({"manifestPatches": ["kind: [unclosed"]})),
            secret("mine").with(json!({"data": {"PASWORD": encoded("misspelt")}})),
        ];
        self.client.keep_if(true, &mistakes[random.usize(..mistakes.len())])
    }

    fn reached(&self, goal: Option<&Spec>) -> Result<()> {
        let [core, cloud] = [&self.core, &self.cloud].map(|it| self.client.look_up(it.manifest()));
        let (core, cloud) = (core?, cloud?);
        let Some(spec) = goal else {
            ensure!(core.is_null() && cloud.is_null(), "{} {}", core["status"], cloud["status"]);
            return Ok(());
        };
        for (provider, version) in [&core, &cloud].into_iter().zip(spec.versions) {
            let status = &provider["status"];
            let is_current = status["installedVersion"] == VERSIONS[version]
                && status["observedGeneration"] == provider["metadata"]["generation"];
            let is_ready = shows(provider, State("Ready", "True", "MinimumReplicasAvailable"));
            ensure!(is_current && is_ready && shows(provider, INSTALLED), "{status}");
        }
        let credential = self.client.look_up(&secret("credential"))?;
        ensure!(credential["data"]["key"] == password(spec), "the credential is an earlier one");
        let deployment = self.client.look_up(&placed(cloud_release(0).get("Deployment")))?;
        let container = deployment.container();
        let has_mirror = container["image"].as_str().is_some_and(|image| image.starts_with(MIRROR));
        let has_region = container["env"][0]["value"] == spec.region.unwrap_or("home");
        ensure!(has_region && has_mirror == spec.has_mirror, "{container}");
        self.is_trusted()?;
        // The Deployment is only known to be current once the record says that all is applied.
        let provider = self.client.look_up(self.cloud.manifest())?;
        let is_applied = provider.annotation(RECORD).is_some_and(|record| record.contains("\"checksum\""));
        ensure!(is_applied, "it is being applied");
        self.ensure_pods_follow(spec, &provider)
    }

    fn play(&self) -> Result<()> {
        let deployments = self.client.resource("apps/v1", "Deployment").within(NAMESPACE);
        for deployment in deployments.list()? {
            let generation = &deployment["metadata"]["generation"];
            if deployment["status"]["observedGeneration"] != *generation {
                let status = availability(true).with(json!({"observedGeneration": generation}));
                deployments.patch_status(deployment.name(), &status)?;
            }
        }
        Ok(())
    }

    fn check(&self) {
        let (release, cloud) = (cloud_release(0), self.cloud.manifest());
        self.anchors.assert_steady(&self.client, cloud, &placed(release.get("Deployment")), UID);
        self.anchors.assert_steady(&self.client, cloud, release.get(CRD), UID);
        self.anchors.assert_steady(&self.client, cloud, &certificate(), "/data/ca.key");
    }

    fn blur(object: &mut Value) {
        match object["kind"].as_str() {
            // A CRD outlasts its provider.
            Some(CRD) if object.annotation(HOLDER).is_none() => *object = Value::Null,
            // The published ClusterctlConfig is only emptied, since a pod may mount it.
            Some("ConfigMap") if object.name() == CONFIG && !object["data"].to_string().contains(MIRROR) => {
                *object = Value::Null;
            }
            // It tells of the last upgrade, if there was one.
            Some("CAPIProvider") => {
                let conditions = object.pointer_mut("/status/conditions").and_then(Value::as_array_mut);
                conditions.into_iter().for_each(|all| all.retain(|it| it["reason"] != UPGRADED.2));
            }
            // It is there if the Secrets have changed since the install, which `reached` checks.
            Some("Deployment") => {
                let template = &mut object["spec"]["template"];
                *template = template.with(json!({"metadata": {"annotations": {SECRETS_CHECKSUM: null}}}));
            }
            _ => {}
        }
    }

    /// The serving certificate falls due, and the manager is killed after each write of its renewal.
    fn own_mishaps(rig: &mut Rig<Self>) {
        rig.pass_stage(0);
        let served = Live::new(&rig.scenario.client, &certificate());
        let old = ageing::old_certificate(&served.get(), &[host(), format!("{}.cluster.local", host())]);
        rig.kill_after(0..5);
        served.edit(old.clone());
        rig.until("the certificate is renewed", |rig| {
            let secret = rig.scenario.is_trusted().expect("it is trusted throughout");
            ensure!(secret["data"]["tls.crt"] != old["data"]["tls.crt"], "it is the old one");
            Ok(())
        });
        rig.until_as_after_stage(0);
        rig.kill_after([]);
        rig.pass_stage(2);
    }
}
