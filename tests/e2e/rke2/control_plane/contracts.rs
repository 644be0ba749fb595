//! Following an upgrade of Cluster API.

use super::*;

/// Gives the Machine its config, as core does.
#[track_caller]
fn until_bootstrapped(tenant: &Tenant, machine: &Value) {
    tenant.object(BOOTSTRAP_API, "RKE2Config", machine.name()).edit(controlled_by(&json!({}), machine));
    tenant.object("v1", "Secret", machine.name()).until_present();
}

#[test]
fn a_new_core_is_spoken_to_in_its_own_version_without_a_restart_or_a_new_machine() {
    let hub = Hub::bare(Contract::V1Beta1);
    hub.install_our_crds();
    Provider::BOTH.into_iter().for_each(|provider| hub.start(provider));
    Provider::BOTH.into_iter().for_each(|provider| hub.until_admitting(provider));
    let mut tenant = Tenant::on(hub);
    tenant.supply_authorities(NAME);
    let ByHand { cluster, control_plane } = tenant.by_hand(NAME);
    let old = tenant.until_one_machine();
    assert_eq!(old["spec"]["infrastructureRef"]["apiVersion"], INFRASTRUCTURE_API);
    until_bootstrapped(&tenant, &old);

    // Core's own webhook would convert these two objects, so the controllers must not see them half done.
    cluster.edit(json!({"spec": {"paused": true}}));
    control_plane.until_state(State("Paused", "True", "Paused"));
    tenant.contract = Contract::V1Beta2;
    tenant.hub().install_core_crds(tenant.contract);
    let machine = tenant.object(tenant.contract.api_version(), "Machine", old.name());
    let mut spec = tenant.machine(NAME, old.name())["spec"].take();
    spec["infrastructureRef"]["name"] = old["spec"]["infrastructureRef"]["name"].clone();
    // Core's schema drops these, and the stand-in's does not.
    for field in ["nodeDrainTimeout", "nodeVolumeDetachTimeout", "nodeDeletionTimeout"] {
        spec[field] = Value::Null;
    }
    eventually("the Machine is converted", || {
        let machines = tenant.client().resource(tenant.contract.api_version(), "Machine");
        machines.within(&tenant.namespace).patch(old.name(), &json!({"spec": spec}))
    });
    let cluster = tenant.object(tenant.contract.api_version(), "Cluster", NAME);
    cluster.edit(json!({"spec": tenant.cluster(NAME)["spec"]}));
    tenant.provision(&cluster);

    let neighbour = tenant.neighbour();
    neighbour.supply_authorities(NAME);
    neighbour.by_hand(NAME);
    let new = neighbour.until_one_machine();
    assert_eq!(new["spec"]["infrastructureRef"]["apiGroup"], "infrastructure.cluster.x-k8s.io");
    until_bootstrapped(&neighbour, &new);

    cluster.edit(json!({"spec": {"paused": false}}));
    machine.until_state(State("UpToDate", "True", "UpToDate"));
    machine.until("has the timeouts", |it| it["spec"]["deletion"]["nodeDrainTimeoutSeconds"] == 120);
    tenant.settle();
    assert_eq!((tenant.census(), machine.get().uid()), ([1; 3], old.uid()));
    control_plane.assert_state(NOT_ROLLING_OUT);
}
