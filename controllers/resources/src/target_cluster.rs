//! The cluster that this family of controllers acts on.

use std::path::PathBuf;

use clap::Args;
use fleetwright_runtime::{
    cluster::{Cluster, Namespaces},
    controller::Hub,
    manager::StartError,
    options::listed_namespace,
};

#[derive(Args)]
pub(crate) struct TargetFlags {
    /// Apply to this cluster instead of the hub. The garbage collector follows
    #[arg(long, value_name = "FILE")]
    managed_resource_target_kubeconfig: Option<PathBuf>,

    /// The namespaces that objects may be in [default: --watch-namespaces on the hub, all on another cluster]
    #[arg(long, value_name = "NAMES", value_delimiter = ',', value_parser = listed_namespace)]
    managed_resource_target_namespaces: Vec<String>,
}

pub(crate) struct TargetCluster {
    pub(crate) cluster: Cluster,
    pub(crate) namespaces: Namespaces,
}

impl TargetFlags {
    pub(crate) async fn connect(&self, hub: &Hub) -> Result<TargetCluster, StartError> {
        let limit = Namespaces::only(&self.managed_resource_target_namespaces);
        Ok(match &self.managed_resource_target_kubeconfig {
            Some(kubeconfig) => TargetCluster { cluster: hub.connect(kubeconfig).await?, namespaces: limit },
            None => TargetCluster {
                cluster: hub.cluster.clone(),
                namespaces: if limit == Namespaces::all() { hub.namespaces.clone() } else { limit },
            },
        })
    }
}
