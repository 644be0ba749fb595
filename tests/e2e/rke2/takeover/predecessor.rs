//! What Cluster API Provider RKE2 leaves on a hub once it has been stopped.

use std::fs;

use fleetwright_testbed::parse_yaml;

use crate::rke2::harness::*;
use crate::support::unique_name;

pub const PROVIDER_LABEL: &str = "cluster.x-k8s.io/provider";
pub const INJECTION: &str = "cert-manager.io/inject-ca-from";

pub struct Release {
    /// Where its own CRDs may lie.
    folder: &'static str,
    /// It stores the second.
    pub versions: [&'static str; 2],
    pub contract: Contract,
}

pub const OLD: Release =
    Release { folder: "v0.5.0", versions: ["v1alpha1", "v1beta1"], contract: Contract::V1Beta1 };
pub const CURRENT: Release =
    Release { folder: "v0.25", versions: ["v1beta1", "v1beta2"], contract: Contract::V1Beta2 };

fn read(folder: &str) -> Vec<Value> {
    let files = fs::read_dir(repository(folder)).into_iter().flatten();
    files.flat_map(|file| parse_yaml(&fs::read_to_string(file.unwrap().path()).unwrap()).unwrap()).collect()
}

impl Release {
    /// Its own if they lie beside the repository, or else ours cut down. Their webhook is gone.
    pub fn crds(&self) -> Vec<Value> {
        let mut crds = read(&format!("../shared/upstream/rke2/{}", self.folder));
        if crds.is_empty() {
            crds = [read("crds/bootstrap"), read("crds/controlplane")].concat();
        }
        for crd in &mut crds {
            let versions = crd["spec"]["versions"].as_array_mut().unwrap();
            versions.retain(|version| self.versions.iter().any(|name| version["name"] == *name));
            versions
                .iter_mut()
                .for_each(|version| version["storage"] = json!(version["name"] == self.versions[1]));
            crd["metadata"]["labels"] = json!({
                self.contract.api_version(): self.versions.join("_"),
                "clusterctl.cluster.x-k8s.io": "",
                PROVIDER_LABEL: "rke2",
            });
            crd["metadata"]["annotations"] = json!({INJECTION: "gone/serving-cert"});
            let service = json!({"namespace": "gone", "name": "webhook-service", "path": "/convert"});
            let webhook =
                json!({"clientConfig": {"service": service}, "conversionReviewVersions": ["v1", "v1beta1"]});
            crd["spec"]["conversion"] = json!({"strategy": "Webhook", "webhook": webhook});
        }
        crds
    }
}

/// The object's key in etcd.
pub fn key(object: &Value) -> String {
    let group = object["apiVersion"].as_str().unwrap().split('/').next().unwrap();
    let kind = object["kind"].as_str().unwrap().to_lowercase();
    format!("{group}/{kind}s/{}/{}", object["metadata"]["namespace"].as_str().unwrap(), object.name())
}

fn plant(tenant: &Tenant, manifest: &Value) -> Value {
    let metadata =
        json!({"uid": unique_name(), "generation": 1, "creationTimestamp": "2024-01-01T00:00:00Z"});
    let object = manifest.with(json!({"metadata": metadata}));
    tenant.plane().plant(&key(&object), &object).unwrap();
    object
}

/// What Go writes for a config that sets one command.
fn config_spec() -> Value {
    let agent = json!({"additionalUserData": {}, "format": "cloud-config"});
    json!({"agentConfig": agent, "privateRegistriesConfig": {}, "preRKE2Commands": ["true"]})
}

fn control_plane(tenant: &Tenant, name: &str, version: &str) -> Value {
    let manifest =
        in_version(&tenant.control_plane(name), version).with_spec(config_spec()).with_spec(json!({
            "replicas": 3,
            "registrationMethod": "internal-first",
            "rolloutStrategy": {"type": "RollingUpdate", "rollingUpdate": {"maxSurge": 1}},
        }));
    let ready = json!({"type": "Ready", "status": "True", "lastTransitionTime": "2024-01-01T00:00:00Z"});
    let reference = json!({"apiVersion": INFRASTRUCTURE_API, "kind": TEMPLATE, "name": name});
    let old = manifest.with(json!({
        "spec": {"machineTemplate": null, "infrastructureRef": reference, "nodeDrainTimeout": "2m0s"},
        "status": {"initialized": true, "ready": true, "replicas": 3, "readyReplicas": 3, "conditions": [ready]},
    }));
    let manifest = match version {
        "v1alpha1" => old.with_spec(json!({"version": null, "agentConfig": {"version": VERSION}})),
        "v1beta1" => old.with_spec(json!({"machineTemplate": {"infrastructureRef": {}, "metadata": {}}})),
        _ => manifest
            .with(json!({"status": {"initialization": {"controlPlaneInitialized": true}, "replicas": 3}})),
    };
    manifest
        .labelled(CLUSTER_NAME, name)
        .with(json!({"metadata": {"finalizers": ["rke2.controlplane.cluster.x-k8s.io"]}}))
}

/// A cluster of three servers, which is named after the version that it is stored in. Returns the
/// RKE2ControlPlane, and then the other RKE2 objects.
pub fn leave_cluster(tenant: &Tenant, version: &str) -> Vec<Value> {
    let name = version;
    let cluster = tenant.create(&tenant.cluster(name));
    tenant.provision(&cluster);
    tenant.initialize(&cluster);
    tenant.supply_authorities(name);
    tenant.create(&tenant.machine_template(name));
    let control_plane = plant(tenant, &controlled_by(&control_plane(tenant, name, version), &cluster.get()));
    let workers = in_version(&tenant.manifest(BOOTSTRAP_API, "RKE2ConfigTemplate", name), version);
    let mut objects = vec![control_plane.clone(), plant(tenant, &workers.with_pod_spec(config_spec()))];

    for server in ["a", "b", "c"].map(|suffix| format!("{name}-{suffix}")) {
        let mut machine = controlled_by(&tenant.machine(name, &server), &control_plane)
            .labelled(CONTROL_PLANE_LABEL, "")
            .annotated(
                "controlplane.cluster.x-k8s.io/rke2-server-configuration",
                r#"{"disableComponents":{},"etcd":{"backupConfig":{}}}"#,
            )
            .with_spec(json!({"bootstrap": {"dataSecretName": server}}));
        if tenant.contract == Contract::V1Beta1 {
            machine = machine.with_spec(json!({"version": VERSION.split('+').next()}));
        }
        let machine = tenant.create(&machine).get();
        let clone = (tenant.manifest(INFRASTRUCTURE_API, INFRASTRUCTURE_MACHINE, &server))
            .annotated("cluster.x-k8s.io/cloned-from-name", name)
            .annotated(
                "cluster.x-k8s.io/cloned-from-groupkind",
                "SimMachineTemplate.infrastructure.cluster.x-k8s.io",
            );
        tenant.create(&controlled_by(&clone, &machine));
        tenant.create(&tenant.secret(&server, json!({"value": "as it was", "format": "cloud-config"})));
        let config = in_version(&tenant.config(name, &server), version).with_spec(config_spec()).with(match version {
            "v1alpha1" => json!({"spec": {"agentConfig": {"version": VERSION}}, "status": {"ready": true}}),
            "v1beta1" => json!({"status": {"ready": true}}),
            _ => json!({"spec": {"gzipUserData": false}, "status": {"initialization": {"dataSecretCreated": true}}}),
        });
        let config = config.with(json!({"status": {"dataSecretName": server}}));
        objects.push(plant(tenant, &controlled_by(&config, &machine)));
    }
    objects
}
