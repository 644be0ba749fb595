//! Health by Lease, and the default namespace.

use fleetwright_testbed::Options;
use jiff::{SignedDuration, Timestamp};

use super::*;

pub const NOT_FOUND: State = State("Available", "Unknown", "ManagedClusterAddOnLeaseNotFound");
const RENEWED: State = State("Available", "True", "ManagedClusterAddOnLeaseUpdated");
const STOPPED: State = State("Available", "False", "ManagedClusterAddOnLeaseUpdateStopped");

fn by_lease() -> Value {
    json!({"healthCheck": {"mode": "Lease"}})
}

fn renew(cluster: &ControlPlane, addon: &Live, seconds_ago: i64) -> Live {
    await_agent_namespace(cluster);
    let time = format!("{:.6}", Timestamp::now() - SignedDuration::from_secs(seconds_ago));
    let lease =
        cluster_object("coordination.k8s.io/v1", "Lease", addon.get().name()).in_namespace(AGENT_NAMESPACE);
    cluster.client().apply(&lease.with_spec(json!({"renewTime": time}))).unwrap();
    on(cluster, &lease)
}

#[test]
fn an_add_on_is_as_healthy_as_its_lease_and_renewals_cost_the_hub_nothing() {
    let turn = FLEET.shared();
    let cluster = turn.join("c", east());
    let addon = coded_addon(&turn, &cluster, "a", by_lease());
    addon.until_state(NOT_FOUND);
    renew(east(), &addon, 0);
    addon.until_state(RENEWED);
    let feature = format!("feature.open-cluster-management.io/addon-{}", turn.name("a"));
    cluster.managed.until("is labelled", |it| it.label(&feature) == Some("available"));

    settle(&turn, &cluster);
    let mark = turn.hub.audit().mark();
    renew(east(), &addon, 0);
    settle(&turn, &cluster);
    assert_eq!(writes_for(&turn, &addon, mark), [""; 0]);

    // It runs out with no further change.
    let lease = renew(east(), &addon, 299);
    addon.until_state(STOPPED);
    addon.until_warning("is no longer renewed");
    lease.delete();
    addon.until_state(NOT_FOUND);
}

#[test]
fn a_lease_that_is_seen_being_renewed_counts_although_the_clusters_clock_is_behind() {
    let turn = FLEET.shared();
    let cluster = turn.join("c", east());
    let addon = coded_addon(&turn, &cluster, "a", by_lease());
    renew(east(), &addon, 3600);
    addon.until_state(STOPPED);
    renew(east(), &addon, 3540);
    addon.until_state(RENEWED);
}

#[test]
fn an_add_on_that_states_no_mode_goes_by_its_lease_and_a_customized_one_never_does() {
    let turn = FLEET.shared();
    let cluster = turn.join("c", east());
    let custom = coded_addon(&turn, &cluster, "custom", json!({"healthCheck": {"mode": "Customized"}}));
    let silent = coded_addon(&turn, &cluster, "silent", json!({}));
    for addon in [&custom, &silent] {
        renew(east(), addon, 0);
    }
    silent.until_state(RENEWED);
    settle(&turn, &cluster);
    assert_eq!(*condition(&custom.get(), RENEWED), Value::Null);
}

#[test]
fn a_hosted_add_ons_lease_is_read_on_its_hosting_cluster() {
    let turn = FLEET.shared();
    let (cluster, host) = (turn.join("c", east()), turn.name("host"));
    let addon = coded_addon(&turn, &cluster, "a", by_lease());
    addon.annotate("addon.open-cluster-management.io/hosting-cluster-name", host.as_str());
    addon.until_message(State("Available", "Unknown", "ManagedClusterAddOnLeaseUnreadable"), &host);
    let _host = turn.join("host", west());
    renew(west(), &addon, 0);
    addon.until_message(RENEWED, &host);
}

#[test]
fn the_lease_is_not_judged_while_the_clusters_own_availability_is_unknown() {
    let turn = FLEET.alone();
    turn.stop("cluster-import");
    let (cluster, other) = (turn.join("c", east()), turn.join("other", east()));
    let addon = coded_addon(&turn, &cluster, "a", by_lease());
    addon.until_state(NOT_FOUND);
    let availability = |status: &str| {
        json!({"conditions": [{
            "type": "ManagedClusterConditionAvailable", "status": status, "reason": "Test", "message": "",
            "lastTransitionTime": "2026-01-01T00:00:00Z",
        }]})
    };
    set_status(&turn, &cluster.managed, availability("Unknown"));
    turn.restart("work", &[]);
    renew(east(), &addon, 0);
    // The same Lease, seen through a cluster that is not in doubt.
    coded_addon(&turn, &other, "a", by_lease()).until_state(RENEWED);
    addon.assert_state(NOT_FOUND);
    set_status(&turn, &cluster.managed, availability("True"));
    addon.until_state(RENEWED);
}

#[test]
fn a_cluster_gets_the_add_on_namespace_and_gets_it_back() {
    let turn = FLEET.shared();
    // Other tests keep things in that namespace of the shared clusters.
    let own = ControlPlane::start(&Options::default()).unwrap();
    let cluster = turn.join("c", &own);
    let namespace = on(&own, &cluster_object("v1", "Namespace", AGENT_NAMESPACE));
    let first = namespace.until_present();
    namespace.delete();
    // As the namespace controller would.
    let path = format!("/api/v1/namespaces/{AGENT_NAMESPACE}/finalize");
    own.kubectl()
        .run_with_input(
            ["replace", "--raw", &path, "-f", "-"],
            &namespace.get().with_spec(json!({"finalizers": []})).to_string(),
        )
        .unwrap();
    namespace.until("is made anew", |it| it.uid() != first.uid());
    cluster.managed.delete();
}
