//! The cluster that this family of controllers acts on.

use std::path::PathBuf;

use clap::Args;
use fleetwright_runtime::{
    cluster::{Cluster, Namespaces},
    controller::Hub,
    manager::StartError,
    options::listed_namespace,
};

use crate::label_value;

#[derive(Args)]
pub(crate) struct TargetFlags {
    /// Apply to this cluster instead of the hub. The garbage collector follows
    #[arg(long, value_name = "FILE")]
    managed_resource_target_kubeconfig: Option<PathBuf>,

    /// The namespaces that objects may be in [default: --watch-namespaces on the hub, all on another cluster]
    #[arg(long, value_name = "NAMES", value_delimiter = ',', value_parser = listed_namespace)]
    managed_resource_target_namespaces: Vec<String>,

    /// The value of the managed-by label. Changing it restarts every pod
    #[arg(id = "managed-resource-managed-by-label", long = "managed-resource-managed-by-label", value_name = "VALUE", default_value = "gardener", value_parser = label_value)]
    managed_by: String,
}

#[derive(Clone)]
pub(crate) struct TargetCluster {
    pub(crate) cluster: Cluster,
    pub(crate) namespaces: Namespaces,
    /// `None` for the hub.
    pub(crate) kubeconfig: Option<PathBuf>,
    /// The value of the managed-by label on what bundles deliver.
    pub(crate) managed_by: String,
}

impl TargetCluster {
    pub(crate) fn is_separate(&self) -> bool {
        self.kubeconfig.is_some()
    }
}

impl TargetFlags {
    pub(crate) async fn connect(&self, hub: &Hub) -> Result<TargetCluster, StartError> {
        let limit = Namespaces::only(&self.managed_resource_target_namespaces);
        let kubeconfig = self.managed_resource_target_kubeconfig.clone();
        let (cluster, namespaces) = match &kubeconfig {
            Some(kubeconfig) => (hub.connect(kubeconfig).await?, limit),
            None if limit == Namespaces::all() => (hub.cluster.clone(), hub.namespaces.clone()),
            None => (hub.cluster.clone(), limit),
        };
        Ok(TargetCluster { cluster, namespaces, kubeconfig, managed_by: self.managed_by.clone() })
    }
}
