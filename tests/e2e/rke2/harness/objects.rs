//! Small valid manifests, and what Cluster API core would write to them.

use base64::prelude::{BASE64_STANDARD, Engine};
use fleetwright_testbed::{Authority, rke2};

use super::*;

pub const TEMPLATE: &str = "SimMachineTemplate";
pub const INFRASTRUCTURE_MACHINE: &str = "SimMachine";

/// A Cluster and its control plane, with nobody playing core.
pub struct ByHand {
    pub cluster: Live,
    pub control_plane: Live,
}

impl Tenant {
    pub fn manifest(&self, api_version: &str, kind: &str, name: &str) -> Value {
        cluster_object(api_version, kind, name).in_namespace(&self.namespace)
    }

    /// In the form that the hub's contract has.
    pub fn reference(&self, api_version: &str, kind: &str, name: &str) -> Value {
        match self.contract {
            Contract::V1Beta1 => json!({"apiVersion": api_version, "kind": kind, "name": name}),
            Contract::V1Beta2 => {
                json!({"apiGroup": api_version.split('/').next(), "kind": kind, "name": name})
            }
        }
    }

    /// Its control plane has the same name, and nothing answers at its endpoint.
    pub fn cluster(&self, name: &str) -> Value {
        self.manifest(self.contract.api_version(), "Cluster", name).with_spec(json!({
            "controlPlaneEndpoint": {"host": "127.0.0.1", "port": self.hub().closed_port.address().port()},
            "controlPlaneRef": self.reference(CONTROL_PLANE_API, "RKE2ControlPlane", name),
        }))
    }

    pub fn machine_template(&self, name: &str) -> Value {
        rke2::machine_template(&self.namespace, name)
    }

    /// One server, from the template of the same name.
    pub fn control_plane(&self, name: &str) -> Value {
        rke2::control_plane(&self.namespace, name, 1, VERSION, name)
    }

    /// Its config has the same name.
    pub fn machine(&self, cluster: &str, name: &str) -> Value {
        let manifest = self.manifest(self.contract.api_version(), "Machine", name);
        manifest.labelled(CLUSTER_NAME, cluster).with_spec(json!({
            "clusterName": cluster,
            "version": VERSION,
            "bootstrap": {"configRef": self.reference(BOOTSTRAP_API, "RKE2Config", name)},
            "infrastructureRef": self.reference(INFRASTRUCTURE_API, INFRASTRUCTURE_MACHINE, name),
        }))
    }

    pub fn config(&self, cluster: &str, name: &str) -> Value {
        self.manifest(BOOTSTRAP_API, "RKE2Config", name).labelled(CLUSTER_NAME, cluster).with_spec(json!({}))
    }

    pub fn secret(&self, name: &str, texts: Value) -> Value {
        self.manifest("v1", "Secret", name).with(json!({"stringData": texts}))
    }

    pub fn config_map(&self, name: &str, texts: Value) -> Value {
        self.manifest("v1", "ConfigMap", name).with(json!({"data": texts}))
    }

    /// Says that the Cluster's infrastructure is ready.
    #[track_caller]
    pub fn provision(&self, cluster: &Live) {
        cluster.report(match self.contract {
            Contract::V1Beta1 => json!({"infrastructureReady": true}),
            Contract::V1Beta2 => json!({"initialization": {"infrastructureProvisioned": true}}),
        });
    }

    /// Says that the Cluster's first server has started.
    #[track_caller]
    pub fn initialize(&self, cluster: &Live) {
        let conditions = json!([{
            "type": "ControlPlaneInitialized",
            "status": "True",
            "reason": "Initialized",
            "message": "",
            "lastTransitionTime": "2026-01-01T00:00:00Z",
        }]);
        cluster.report(match self.contract {
            Contract::V1Beta1 => json!({"conditions": conditions}),
            Contract::V1Beta2 => {
                json!({"conditions": conditions, "initialization": {"controlPlaneInitialized": true}})
            }
        });
    }

    /// A user's own CA, in Secret `<cluster>-<purpose>`. Its key is quicker to make than the controller's.
    #[track_caller]
    pub fn supply_authority(&self, cluster: &str, purpose: &str) -> Authority {
        let authority = Authority::new().unwrap();
        let texts = json!({"tls.crt": authority.pem(), "tls.key": authority.key_pem()});
        self.create(&self.secret(&format!("{cluster}-{purpose}"), texts).labelled(CLUSTER_NAME, cluster));
        authority
    }

    #[track_caller]
    pub fn supply_authorities(&self, cluster: &str) {
        for purpose in ["ca", "cca", "etcd", "peer-etcd"] {
            self.supply_authority(cluster, purpose);
        }
    }

    /// The controller makes the Secrets and one Machine, which never boots.
    #[track_caller]
    pub fn by_hand(&self, name: &str) -> ByHand {
        let cluster = self.create(&self.cluster(name));
        self.provision(&cluster);
        self.create(&self.machine_template(name));
        let manifest = self.control_plane(name).labelled(CLUSTER_NAME, name);
        ByHand { control_plane: self.create(&controlled_by(&manifest, &cluster.get())), cluster }
    }
}

/// Changes nothing but the version in `apiVersion`.
pub fn in_version(manifest: &Value, version: &str) -> Value {
    let (group, _) = manifest["apiVersion"].as_str().unwrap().split_once('/').unwrap();
    manifest.with(json!({"apiVersion": format!("{group}/{version}")}))
}

pub fn controlled_by(manifest: &Value, owner: &Value) -> Value {
    let (api_version, kind) = (&owner["apiVersion"], &owner["kind"]);
    let added = json!({"apiVersion": api_version, "kind": kind, "name": owner.name(), "uid": owner.uid()});
    let owners =
        [items(&manifest["metadata"]["ownerReferences"]), &[added.with(json!({"controller": true}))]]
            .concat();
    manifest.with(json!({"metadata": {"ownerReferences": owners}}))
}

#[track_caller]
pub fn secret_bytes(secret: &Value, key: &str) -> Vec<u8> {
    let encoded = secret["data"][key].as_str().unwrap_or_else(|| panic!("{} has no {key}", secret.name()));
    BASE64_STANDARD.decode(encoded).unwrap()
}

#[track_caller]
pub fn secret_text(secret: &Value, key: &str) -> String {
    String::from_utf8(secret_bytes(secret, key)).unwrap()
}
