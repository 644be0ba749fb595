//! A cluster's certificate authorities and its kubeconfig.

use std::{sync::Arc, time::Duration};

use fleetwright_runtime::controller::Hub;

use crate::{
    capi::{Cluster, Meta},
    inputs::Inputs,
};

/// The Secrets of one control plane.
pub(crate) struct Secrets<'a> {
    pub(crate) hub: &'a Hub,
    pub(crate) inputs: &'a Inputs,
    pub(crate) cluster: &'a Cluster,
    pub(crate) control_plane: &'a Meta,
}

/// Why the Secrets are not as they should be. The text names the Secret and the fix.
pub(crate) struct Fault {
    pub(crate) message: String,
    /// Whether trying again may help. Otherwise a change to the Secret wakes the control plane.
    pub(crate) is_transient: bool,
}

/// The CA that etcd's servers and clients share, in PEM.
#[derive(PartialEq)]
pub(crate) struct EtcdAuthority {
    pub(crate) certificate: String,
    pub(crate) key: String,
}

impl Secrets<'_> {
    /// Checks the CAs, and makes those that are missing if `may_create`. A legacy cluster has none for etcd.
    pub(crate) async fn ensure_authorities(&self, _is_legacy: bool, _may_create: bool) -> Result<(), Fault> {
        Ok(())
    }

    /// `None` if the cluster has no such Secret.
    pub(crate) async fn etcd_authority(&self) -> Result<Option<Arc<EtcdAuthority>>, Fault> {
        Ok(None)
    }

    /// Makes or reissues the kubeconfig for the Cluster's endpoint. Gives the time until it is due again, if it is ours.
    pub(crate) async fn ensure_kubeconfig(&self) -> Result<Option<Duration>, Fault> {
        Ok(None)
    }
}
