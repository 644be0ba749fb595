//! A second control plane, for one test at a time that adds or replaces CRDs.

use std::path::Path;
use std::sync::{Arc, LazyLock, Mutex, MutexGuard, PoisonError};

use fleetwright_testbed::ControlPlane;

use super::*;

pub const INVENTORY_API: &str = "clusterctl.cluster.x-k8s.io/v1alpha3";
pub const INVENTORY_CRD: &str = "providers.clusterctl.cluster.x-k8s.io";
const OUR_CRDS: [&str; 2] =
    ["capiproviders.turtles-capi.cattle.io", "clusterctlconfigs.turtles-capi.cattle.io"];

/// Take it before the [`Hub`] is made, so that the manager has ended when the next test gets its turn.
pub struct Spare(MutexGuard<'static, Arc<ControlPlane>>);

impl Spare {
    /// Waits for its turn, then undoes what the previous test did to the CRDs.
    pub fn take() -> Self {
        static PLANE: LazyLock<Mutex<Arc<ControlPlane>>> = LazyLock::new(|| Mutex::new(start_plane(|_| ())));
        let spare = Self(PLANE.lock().unwrap_or_else(PoisonError::into_inner));
        for name in [
            "certificates.cert-manager.io",
            "issuers.cert-manager.io",
            INVENTORY_CRD,
            "clusters.cluster.x-k8s.io",
            "machines.cluster.x-k8s.io",
        ] {
            spare.remove_crd(name);
        }
        if spare.crd(OUR_CRDS[0]).get().label("app.kubernetes.io/part-of") != Some("fleetwright") {
            spare.replace_our_crds(&repository("crds/turtles-capi"));
        }
        spare
    }

    pub fn plane(&self) -> Arc<ControlPlane> {
        self.0.clone()
    }

    /// Only the CRDs.
    pub fn install_cert_manager(&self) {
        for (kind, plural) in [("Issuer", "issuers"), ("Certificate", "certificates")] {
            self.0.install_crd(&open_crd("cert-manager.io", kind, plural, &["v1"])).unwrap();
        }
    }

    /// clusterctl's own CRD if it is at hand.
    pub fn install_inventory(&self) {
        let stand_in = open_crd("clusterctl.cluster.x-k8s.io", "Provider", "providers", &["v1alpha3"]);
        upstream("clusterctl")
            .map_or_else(|| self.0.install_crd(&stand_in), |real| self.0.install_crds(&real))
            .unwrap();
    }

    pub fn replace_our_crds(&self, folder: &Path) {
        for left in self.0.client().resource(TURTLES_API, "CAPIProvider").list().unwrap() {
            let _ = self
                .0
                .client()
                .resource_of(&left)
                .patch(left.name(), &json!({"metadata": {"finalizers": null}}));
        }
        OUR_CRDS.iter().for_each(|name| self.remove_crd(name));
        self.0.install_crds(folder).unwrap();
    }

    pub fn remove_crd(&self, name: &str) {
        let crd = self.crd(name);
        if crd.exists() {
            crd.delete();
            crd.until_gone();
        }
    }

    fn crd(&self, name: &str) -> Live {
        Live::new(self.0.client(), &cluster_object("apiextensions.k8s.io/v1", CRD, name))
    }
}
