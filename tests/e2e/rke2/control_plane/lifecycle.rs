//! From nothing to three servers and back.

use fleetwright_testbed::Tool;

use super::*;

/// As `kubectl scale` does it.
pub(super) fn scale(tenant: &Tenant, replicas: u32) {
    let (object, replicas) = (format!("rke2controlplane/{NAME}"), format!("--replicas={replicas}"));
    tenant.plane().kubectl().run(["scale", "--namespace", &tenant.namespace, &object, &replicas]).unwrap();
}

fn domains(machines: &[Value]) -> Vec<String> {
    sorted(machines.iter().map(|machine| machine["spec"]["failureDomain"].as_str().unwrap()))
}

/// The Nodes, as a holder of the kubeconfig that the controller made sees them.
fn nodes(tenant: &Tenant) -> Vec<String> {
    let secret = tenant.object("v1", "Secret", &format!("{NAME}-kubeconfig")).get();
    let scratch = tenant.plane().scratch();
    let kubeconfig = scratch.write("kubeconfig", secret_text(&secret, "value")).unwrap();
    let listing = Tool::new("kubectl", scratch.path(), &kubeconfig).run(["get", "nodes", "--output=name"]);
    sorted(listing.unwrap().lines().map(|line| line.trim_start_matches("node/")))
}

#[test]
fn etcd_takes_writes_from_the_first_server_through_an_upgrade_and_a_dead_server_down_to_one() {
    let tenant = Tenant::new();
    let servers = tenant.simulate(NAME, json!({"replicas": 3}));
    let first = servers.until_settled(3);
    assert_eq!(domains(&first), ["a", "b", "c"]);
    assert_eq!(nodes(&tenant), sorted(names(&first)));
    let status = &servers.until_state(State("Initialized", "True", "Initialized"))["status"];
    assert_eq!(status["initialization"]["controlPlaneInitialized"], true);
    assert_eq!((&status["version"], &status["availableReplicas"]), (&json!(VERSION), &json!(3)));

    let before = servers.change(json!({"version": NEXT_VERSION}));
    let upgraded = servers.until_settled(3);
    assert_eq!(servers.sim.history().machine_counts(), [1, 2, 3, 4, 3, 4, 3, 4, 3]);
    assert!(upgraded.iter().all(|machine| machine["spec"]["version"] == NEXT_VERSION));
    assert_eq!(domains(&upgraded), ["a", "b", "c"]);
    let states = servers.history_since(&before);
    let halfway = json!([{"version": VERSION, "replicas": 2}, {"version": NEXT_VERSION, "replicas": 2}]);
    let halfway = states.iter().find(|state| state["status"]["versions"] == halfway).unwrap();
    assert!(shows(halfway, ROLLING_OUT) && halfway["status"]["version"] == VERSION);
    assert_eq!(states.iter().find(|state| !shows(state, AVAILABLE)), None);
    assert_eq!(servers.get()["status"]["version"], NEXT_VERSION);
    servers.assert_etcd_was_spared();

    let (dead, steps) = (servers.sim.leader().unwrap(), servers.sim.history().events.len());
    servers.sim.kill_host(&dead).unwrap();
    servers.sim.write().unwrap();
    servers.machine(&dead).until_state(MEMBER_UNHEALTHY);
    servers.sim.fail_health_check(&dead).unwrap();
    servers.machine(&dead).until_gone();
    let healed = servers.until_settled(3);
    assert_eq!(servers.sim.history().since(steps).machine_counts(), [2, 3]);
    assert_eq!(domains(&healed), ["a", "b", "c"]);
    let replacement = servers.machine(&servers.until_made(7)).get();
    assert_eq!(noted(&replacement, REMEDIATION_FOR)["machine"], dead);
    assert_eq!(servers.get()["status"]["lastRemediation"]["machine"], dead);
    assert_eq!(servers.get().annotation(REMEDIATION_IN_PROGRESS), None);

    scale(&tenant, 1);
    let last = servers.until_settled(1);
    assert_eq!(nodes(&tenant), names(&last));
    servers.assert_etcd_was_spared();

    let secrets =
        servers.sim.workload().unwrap().resource("v1", "Secret").within("kube-system").list().unwrap();
    assert_eq!(names(&secrets), ["rke2-serving"], "no CA is copied into the cluster");

    servers.remove();
    eventually("nothing is left", || tenant.census() == [0; 3] && tenant.list("v1", "Secret").is_empty());
}

#[test]
fn a_v1alpha1_manifest_is_built_upgraded_and_removed_beside_an_old_core() {
    let tenant = Tenant::under(Contract::V1Beta1);
    let servers = tenant.prepare(NAME, pooled());
    let manifest = tenant.manifest(CONTROL_PLANE_API, "RKE2ControlPlane", NAME).with_spec(json!({
        "replicas": 3,
        "agentConfig": {"version": VERSION},
        "serverConfig": {"cni": "calico"},
        "infrastructureRef": {"apiVersion": INFRASTRUCTURE_API, "kind": TEMPLATE, "name": NAME},
        "nodeDrainTimeout": "90s",
    }));
    let alpha = tenant.create(&in_version(&manifest, "v1alpha1"));
    let beta = Live::new(tenant.client(), &in_version(&manifest, "v1beta1"));
    let machines = servers.until_settled(3);
    assert_eq!(domains(&machines), ["a", "b", "c"]);

    let is_true = |object: &Value, kind| condition(object, State(kind, "", ""))["status"] == "True";
    for old in [alpha.get(), beta.get()] {
        let fields = ["ready", "initialized", "readyReplicas", "updatedReplicas"];
        let said = Value::from_iter(fields.map(|field| old["status"][field].clone()));
        assert_eq!(said, json!([true, true, 3, 3]));
        for kind in [
            "Ready",
            "Available",
            "CertificatesAvailable",
            "MachinesReady",
            "MachinesSpecUpToDate",
            "Resized",
            "ControlPlaneComponentsHealthy",
            "EtcdClusterHealthyCondition",
        ] {
            assert!(is_true(&old, kind), "{kind} is not True in {}", old["status"]);
        }
    }
    for machine in &machines {
        assert!(is_true(machine, "AgentHealthy") && is_true(machine, "EtcdMemberHealthy"), "{machine}");
        assert_eq!(machine["spec"]["version"], VERSION);
        assert!(["90s", "1m30s"].contains(&machine["spec"]["nodeDrainTimeout"].as_str().unwrap()));
    }
    assert_eq!(alpha.get()["spec"]["registrationMethod"], "internal-first");
    assert_eq!(items(&alpha.get()["status"]["availableServerIPs"]).len(), 3);

    let before = alpha.edit(json!({"spec": {"replicas": 1}}));
    servers.until_settled(1);
    alpha.edit(json!({"spec": {"agentConfig": {"version": NEXT_VERSION}}}));
    assert_eq!(servers.until_settled(1)[0]["spec"]["version"], NEXT_VERSION);
    assert_eq!(servers.sim.history().machine_counts(), [1, 2, 3, 2, 1, 2, 1]);
    let states = alpha.history_since(&before);
    for passing in [
        State("Resized", "False", "ScalingDown"),
        State("MachinesSpecUpToDate", "False", "RollingUpdateInProgress"),
    ] {
        assert!(states.iter().any(|state| shows(state, passing)), "{passing:?} never showed");
    }
    servers.assert_etcd_was_spared();

    servers.remove();
    eventually("nothing is left", || tenant.census() == [0; 3]);
}
