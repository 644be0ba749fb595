//! A settled control plane costs no write.

use super::*;

#[test]
fn nothing_is_written_at_rest_or_after_a_restart() {
    for contract in [Contract::V1Beta1, Contract::V1Beta2] {
        let tenant = Tenant::alone(contract);
        let (servers, all) = tenant.servers::<3>(json!({
            "machineTemplate": {"metadata": {"labels": {"tier": "gold"}}},
            "agentConfig": {"nodeAnnotations": {"example.com/rack": "7"}},
        }));
        tenant.settle();
        let nodes = || all.each_ref().map(|machine| servers.node(machine).get());
        let (mark, before, nodes_before) = (tenant.mark(), servers.get(), nodes());
        servers.sim.move_leader(&all[1]).unwrap();
        tenant.assert_no_writes_since(mark);
        for provider in Provider::BOTH {
            tenant.restart(provider, &[]);
        }
        tenant.assert_no_writes_since(mark);

        // Only a fault shows that the new manager has looked at etcd. It is the first thing that it reports.
        servers.sim.stop_member(&all[2]).unwrap();
        servers.until_state(ETCD_UNHEALTHY);
        let states = servers.history_since(&before);
        assert!(shows(&states[0], ETCD_UNHEALTHY), "{}", states[0]["status"]);
        let mut writes = tenant.writes(mark);
        writes.retain(|write| ![NAME, &all[2]].iter().any(|name| write.contains(&format!("/{name}/status"))));
        assert_eq!(writes, [""; 0]);
        assert_eq!(nodes(), nodes_before);
    }
}
