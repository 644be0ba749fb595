//! Which version of Cluster API the hub serves.

use std::sync::Arc;

use fleetwright_runtime::{
    Key,
    client::{Query, RawObject, Resource},
    cluster::Namespaces,
    controller::Context,
    watch::{Cache, Source},
};
use serde::Deserialize;
use tokio::sync::Notify;

/// Those that both controllers wait for.
pub(crate) const CRDS: &[&str] = &["clusters.cluster.x-k8s.io", "machines.cluster.x-k8s.io"];

#[derive(Clone, Copy, Debug, Eq, Ord, PartialEq, PartialOrd)]
pub(crate) enum Contract {
    V1Beta1,
    V1Beta2,
}

impl Contract {
    pub(crate) fn api_version(self) -> &'static str {
        match self {
            Self::V1Beta1 => "cluster.x-k8s.io/v1beta1",
            Self::V1Beta2 => "cluster.x-k8s.io/v1beta2",
        }
    }

    pub(crate) fn clusters(self) -> Resource {
        Resource::namespaced(self.api_version(), "Cluster", "clusters")
    }

    pub(crate) fn machines(self) -> Resource {
        Resource::namespaced(self.api_version(), "Machine", "machines")
    }

    /// Runs `controller` under the newest contract that is served, and anew when an upgrade of
    /// Cluster API changes which that is.
    pub(crate) async fn follow<F: Future<Output = ()>>(context: &Context, controller: impl Fn(Self) -> F) {
        let changed = Arc::new(Notify::new());
        let watch = |name: &&str| {
            let (resource, namespaces, changed) = (&Resource::crds(), &Namespaces::all(), changed.clone());
            let query = Query::all().named(name);
            let source = Source { cluster: &context.hub.cluster, resource, namespaces, query };
            (Key::new("", name), Cache::new(&source, newest_served, move |_| changed.notify_one()))
        };
        let crds: Vec<_> = CRDS.iter().map(watch).collect();
        let served = || crds.iter().map(|(key, crd)| crd.get(key).map(|it| *it)).min().flatten();
        for (_, crd) in &crds {
            // A failure shows as a version that is not served, and the watch tries again.
            let _ = crd.progress().settled("").await;
        }
        loop {
            let contract = served();
            let run = async {
                match contract {
                    Some(contract) => controller(contract).await,
                    None => {
                        context.waiting_for("Cluster and Machine in version v1beta1 or v1beta2");
                        context.stopping().await;
                    }
                }
            };
            let superseded = async {
                while served() == contract {
                    changed.notified().await;
                }
            };
            tokio::select! {
                () = run => return,
                () = superseded => {}
            }
        }
    }
}

fn newest_served(crd: &RawObject) -> Option<Contract> {
    #[derive(Deserialize)]
    struct Crd {
        spec: Spec,
    }
    #[derive(Deserialize)]
    struct Spec {
        versions: Vec<Version>,
    }
    #[derive(Deserialize)]
    struct Version {
        name: String,
        served: bool,
    }
    let served = crd.parse::<Crd>().ok()?.spec.versions.into_iter().filter(|version| version.served);
    let known = served.filter_map(|version| match version.name.as_str() {
        "v1beta1" => Some(Contract::V1Beta1),
        "v1beta2" => Some(Contract::V1Beta2),
        _ => None,
    });
    known.max()
}
