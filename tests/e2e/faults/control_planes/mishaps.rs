//! The faults that only a control plane has.

use std::time::Duration;

use fleetwright_testbed::Authority;

use super::*;

/// Once when it is long overdue, and once when only the manager's own clock says so. Starts and ends as created.
pub fn kubeconfig_nears_its_end(rig: &mut Rig<ControlPlanes>) {
    let (secrets, name) = (rig.scenario.all("v1", "Secret"), format!("{NAME}-kubeconfig"));
    let client_ca = secrets.get(&format!("{NAME}-cca")).unwrap();
    let [certificate, key] = ["tls.crt", "tls.key"].map(|key| secret_text(&client_ca, key));
    let client_ca = Authority::from_pem(&certificate, &key).unwrap();
    // In place of the group that the planted certificate lacks, whose refusals would wake the manager.
    let binding = cluster_object("rbac.authorization.k8s.io/v1", "ClusterRoleBinding", NAME).with(json!({
        "roleRef": {"kind": "ClusterRole", "name": "cluster-admin"},
        "subjects": [{"kind": "User", "name": "kubernetes-admin"}],
    }));
    rig.scenario.cluster().workload().unwrap().apply(&binding).unwrap();

    for left in [Duration::from_secs(5), DAY * 365 / 2 + Duration::from_secs(2)] {
        let config = expiring(&kubeconfig(&secrets.get(&name).unwrap()), &client_ca, left);
        let planted = secrets.patch(&name, &holding(&config)).unwrap();
        rig.until("the kubeconfig is reissued", |_| {
            ensure!(secrets.get(&name)?["data"] != planted["data"], "it is still the planted one");
            Ok(())
        });
        rig.until_as_after_stage(0);
    }
}

/// Calls to etcd go through the workload cluster, where no audit log shows them. Starts as created, with a lone
/// leader, and ends as updated.
pub fn lease_is_lost_before_a_member_goes(rig: &mut Rig<ControlPlanes>) {
    let [_, updated] = rig.scenario.specs();
    let leaving = |rig: &Rig<ControlPlanes>, reason| {
        let machines = rig.scenario.cluster().machines()?;
        let found = machines.into_iter().find(|machine| shows(machine, State("Deleting", "True", reason)));
        found.with_context(|| format!("no Machine shows {reason}"))
    };
    let members = |scenario: &ControlPlanes| {
        let cluster = scenario.cluster();
        Vec::from_iter(cluster.members().unwrap().into_iter().map(|member| member.machine))
    };
    rig.scenario.cluster().hold_drain(true);
    rig.until("the update is stored", |rig| rig.scenario.ask(Some(&updated)));
    let machine = rig.until("a server is being drained", |rig| leaving(rig, "DrainingNode"));
    let before = members(&rig.scenario);
    assert_eq!(before.len(), updated.replicas + 1);

    rig.suspend_lone_leader(
        |rig| {
            // Without a Node to ask RKE2 through, the next step is the call itself.
            rig.scenario.cluster().delete_node(machine.name()).unwrap();
            rig.scenario.cluster().hold_drain(false);
            rig.until("its member is due to go", |rig| leaving(rig, "WaitingForPreTerminateHook"));
        },
        |scenario| assert_eq!(members(scenario), before, "etcd was changed without the Lease"),
    );
    rig.until_as_after_stage(1);
}
