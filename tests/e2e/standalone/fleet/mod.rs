//! All the controllers of a standalone hub together.

mod delivery;
mod detach;
mod health;
mod login;
mod story;

use std::sync::LazyLock;

use fleetwright_testbed::ControlPlane;
use fleetwright_testbed::capi::{Contract, install_cluster_crd};
use fleetwright_testbed::fleet::{AGENT_NAMESPACE, publish_address};

use super::harness::*;

const CONTROLLERS: [&str; 5] = ["addon", "cluster-import", "cluster-info", "placement", "work"];

static FLEET: LazyLock<Fleet> = LazyLock::new(|| {
    let settings =
        json!({"addon": {"uninstallGracePeriod": "0s"}, "cluster-import": {"unavailableAfter": "1s"}});
    Fleet::start(&CONTROLLERS, json!({"controllers": settings}), |hub| {
        for family in ["crds/addon", "crds/internal"] {
            hub.install_crds(&repository(family)).unwrap();
        }
        install_cluster_crd(hub, Contract::V1Beta2).unwrap();
        publish_address(hub).unwrap();
    })
});

/// An add-on that has a controller of its own, for which the test stands in.
fn coded_addon(turn: &Turn, cluster: &Joined, short: &str, status: Value) -> Live {
    let name = turn.name(short);
    let definition = cluster_object(ADDON_API, "ClusterManagementAddOn", &name).with_spec(json!({}));
    turn.hub.client().apply(&definition).unwrap();
    let addon = cluster_object(ADDON_API, "ManagedClusterAddOn", &name).in_namespace(&cluster.name);
    let live = turn.create(&addon.with_spec(json!({})));
    set_status(turn, &live, status);
    live
}

#[track_caller]
fn set_status(turn: &Turn, object: &Live, status: Value) {
    let object = object.get();
    turn.hub.client().resource_of(&object).patch_status(object.name(), &status).unwrap();
}

fn on(cluster: &ControlPlane, manifest: &Value) -> Live {
    Live::new(cluster.client(), manifest)
}

fn await_agent_namespace(cluster: &ControlPlane) {
    on(cluster, &cluster_object("v1", "Namespace", AGENT_NAMESPACE)).until_present();
}

/// Sends a change of an add-on through `work`, on that cluster.
fn settle(turn: &Turn, cluster: &Joined) {
    let sentinel = coded_addon(turn, cluster, "sentinel", json!({"healthCheck": {"mode": "Lease"}}));
    turn.settle_behind(|round| {
        set_status(turn, &sentinel, json!({"namespace": round}));
        sentinel.until_message(health::NOT_FOUND, &format!("{round}/"));
    });
    sentinel.delete();
}

/// Those of `work` to one add-on or its account.
fn writes_for(turn: &Turn, addon: &Live, mark: fleetwright_testbed::AuditMark) -> Vec<String> {
    let name = addon.get().name().to_owned();
    let requests =
        turn.own_requests(mark).into_iter().filter(|it| it.is_write() && it.name.starts_with(&name));
    requests.map(|it| it.to_string()).collect()
}
