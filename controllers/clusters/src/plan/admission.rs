//! Whether a Cluster asks to be imported, and whether it can be.

use fleetwright_apply::selector::is_dns_label;
use fleetwright_runtime::{Key, remote::MANAGED_CLUSTER_SECRET};

use crate::{
    names::{CLUSTER_NAME, IMPORT},
    objects::{Candidate, Credential, Managed, Space},
};

#[derive(Debug, PartialEq)]
pub(crate) enum Wish {
    Import,
    /// With the cause.
    Leave(&'static str),
    /// Neither imports nor detaches. With what is wrong, if anything is.
    Unclear(Option<String>),
}

/// `space` is the Cluster's own namespace.
pub(crate) fn wish(cluster: Option<&Candidate>, space: Option<&Space>) -> Wish {
    let Some(cluster) = cluster.filter(|it| !it.metadata.is_deleted()) else {
        return Wish::Leave("its Cluster was deleted");
    };
    let (value, holder) = match (cluster.metadata.labels.get(IMPORT), space) {
        (Some(value), _) => (Some(value), "the Cluster"),
        (None, Some(space)) => (space.import.as_ref(), "its namespace"),
        (None, None) => return Wish::Unclear(None),
    };
    match value {
        Some(value) if value.eq_ignore_ascii_case("true") => Wish::Import,
        Some(value) if !value.eq_ignore_ascii_case("false") => Wish::Unclear(Some(format!(
            "Label {IMPORT} of {holder} is {value:?}, so nothing is imported or detached; make it \"true\" or \"false\""
        ))),
        _ => Wish::Leave("its Cluster is no longer labelled for import"),
    }
}

/// What the hub has under a cluster's name.
#[derive(Clone, Copy)]
pub(crate) struct Site<'a> {
    pub(crate) managed: Option<&'a Managed>,
    pub(crate) space: Option<&'a Space>,
    pub(crate) credential: Option<&'a Credential>,
    pub(crate) is_watched: bool,
    pub(crate) is_the_managers: bool,
}

#[derive(Debug, PartialEq)]
pub(crate) struct Obstacle {
    pub(crate) reason: &'static str,
    pub(crate) message: String,
}

pub(crate) fn obstacle(cluster: &Key, site: Site<'_>) -> Option<Obstacle> {
    let name = cluster.name();
    let found = |reason, message| Some(Obstacle { reason, message });
    let taken = |message| found("NameTaken", message);
    if !is_dns_label(name) {
        return found("InvalidName", invalid_name(name));
    }
    if site.is_the_managers || name.starts_with("kube-") {
        return taken(format!(
            "Namespace {name} is reserved for Kubernetes or fleetwright; join the cluster by hand under another name"
        ));
    }
    if !site.is_watched {
        let message = format!("Namespace {name} is not served; add it to --watch-namespaces");
        return found("NamespaceNotWatched", message);
    }
    match site.managed.map(Managed::origin) {
        Some(None) => {
            return taken(format!(
                "ManagedCluster {name} exists and was not imported; delete it, or join this cluster by hand under \
                 another name"
            ));
        }
        Some(Some(origin)) if origin.cluster != *cluster => {
            return taken(format!(
                "ManagedCluster {name} was imported from Cluster {}; detach that, or join this cluster by hand \
                 under another name",
                origin.cluster
            ));
        }
        _ => {}
    }
    match (site.credential, site.space) {
        (Some(credential), _) if !credential.is_for(cluster) => taken(format!(
            "Secret {name}/{MANAGED_CLUSTER_SECRET} exists and was not made for this Cluster; delete it"
        )),
        (_, Some(space)) if space.is_deleted => found(
            "NamespaceTerminating",
            format!("Namespace {name} is being deleted; it is made anew once it is gone"),
        ),
        // Whoever can read that namespace's Secrets would get the cluster.
        (None, Some(space)) if !space.is_for_cluster && cluster.namespace() != name => taken(format!(
            "Namespace {name} exists for another purpose; to give it this cluster's credential all the same, label \
             it {CLUSTER_NAME}={name}"
        )),
        _ => None,
    }
}

pub(crate) fn invalid_name(name: &str) -> String {
    format!(
        "{name:?} cannot name a namespace, which takes up to 63 lower-case letters, digits and dashes; join the \
         cluster by hand under another name"
    )
}
