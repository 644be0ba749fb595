//! The kinds of Cluster API, and of the simulated infrastructure.

use std::path::Path;

use anyhow::Result;
use serde_json::{Value, json};

use crate::control_plane::ControlPlane;
use crate::fleet::open_crd;

pub const BOOTSTRAP_API: &str = "bootstrap.cluster.x-k8s.io/v1beta2";
pub const CONTROL_PLANE_API: &str = "controlplane.cluster.x-k8s.io/v1beta2";
pub const INFRASTRUCTURE_API: &str = "infrastructure.cluster.x-k8s.io/v1beta1";

pub(super) const CLUSTER_LABEL: &str = "cluster.x-k8s.io/cluster-name";

/// Which generation of Cluster API's core is played.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Contract {
    V1Beta1,
    V1Beta2,
}

impl Contract {
    pub fn api_version(self) -> &'static str {
        self.pick("cluster.x-k8s.io/v1beta1", "cluster.x-k8s.io/v1beta2")
    }

    pub(super) fn pick<T>(self, old: T, new: T) -> T {
        if self == Self::V1Beta1 { old } else { new }
    }
}

/// Installs Cluster, Machine, MachinePool, SimMachine and SimMachineTemplate, with schemas that accept any
/// field. The folder `real` of Cluster API's releases is preferred for the CRDs that it has.
pub fn install_crds(hub: &ControlPlane, contract: Contract, real: Option<&Path>) -> Result<()> {
    for kind in ["Cluster", "Machine", "MachinePool"] {
        let plural = format!("{}s", kind.to_lowercase());
        let file = format!("{}/cluster.x-k8s.io_{plural}.yaml", contract.pick("v1.7.9", "v1.14.0"));
        match real.map(|folder| folder.join(file)).filter(|file| file.exists()) {
            Some(file) => hub.install_crds(&file)?,
            None => {
                let mut crd = open_crd(contract.api_version(), kind, &plural, "Namespaced");
                // An upgrade may not drop a version that was stored.
                if let (Contract::V1Beta2, Some(versions)) =
                    (contract, crd["spec"]["versions"].as_array_mut())
                {
                    let mut old = versions[0].clone();
                    (old["name"], old["served"], old["storage"]) =
                        ("v1beta1".into(), false.into(), false.into());
                    versions.push(old);
                }
                hub.install_crd(&crd)?;
            }
        }
    }
    for kind in ["SimMachine", "SimMachineTemplate"] {
        let mut crd = open_crd(INFRASTRUCTURE_API, kind, &format!("{}s", kind.to_lowercase()), "Namespaced");
        crd["metadata"]["labels"] = json!({contract.api_version(): "v1beta1"});
        hub.install_crd(&crd)?;
    }
    Ok(())
}

pub fn machine_template(namespace: &str, name: &str) -> Value {
    json!({
        "apiVersion": INFRASTRUCTURE_API,
        "kind": "SimMachineTemplate",
        "metadata": {"namespace": namespace, "name": name},
        "spec": {"template": {"spec": {"size": "small"}}},
    })
}

/// The least that an RKE2ControlPlane says.
pub fn control_plane(namespace: &str, name: &str, replicas: u32, version: &str, template: &str) -> Value {
    let template = json!({"apiGroup": "infrastructure.cluster.x-k8s.io", "kind": "SimMachineTemplate", "name": template});
    json!({
        "apiVersion": CONTROL_PLANE_API,
        "kind": "RKE2ControlPlane",
        "metadata": {"namespace": namespace, "name": name},
        "spec": {
            "replicas": replicas,
            "version": version,
            "machineTemplate": {"spec": {"infrastructureRef": template}},
        },
    })
}
