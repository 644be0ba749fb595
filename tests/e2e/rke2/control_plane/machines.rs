//! How a Machine, its config and its infrastructure object are made and kept up.

use std::sync::mpsc;

use fleetwright_testbed::{Signal, Verdict};

use super::*;
use crate::support::Interceptor;

impl Tenant {
    /// The Machine, its config and its infrastructure object.
    fn parts(&self, machine: &Value) -> [Live; 3] {
        let name = |pointer| machine.pointer(pointer).unwrap().as_str().unwrap();
        [
            Live::new(self.client(), machine),
            self.object(BOOTSTRAP_API, "RKE2Config", name("/spec/bootstrap/configRef/name")),
            self.object(INFRASTRUCTURE_API, INFRASTRUCTURE_MACHINE, name("/spec/infrastructureRef/name")),
        ]
    }
}

#[test]
fn a_machine_comes_with_a_clone_of_the_template_and_a_config_all_labelled_and_owned() {
    let tenant = Tenant::new();
    tenant.supply_authorities(NAME);
    let cluster = tenant.create(&tenant.cluster(NAME));
    tenant.provision(&cluster);
    tenant.create(&tenant.machine_template("large").with_pod_spec(json!({"cores": 8})));
    let manifest = tenant.control_plane("servers").with_spec(json!({
        "machineTemplate": {
            "metadata": {"labels": {"tier": "gold"}, "annotations": {"note": "a \"b\""}},
            "spec": {"infrastructureRef": {"name": "large"}},
        },
        "serverConfig": {"cni": "cilium"},
        "preRKE2Commands": ["echo before"],
    }));
    let owner = tenant.create(&controlled_by(&manifest, &cluster.get())).get();

    let [machine, config, clone] = tenant.parts(&tenant.until_one_machine()).map(|part| part.get());
    for (part, prefix) in [(&machine, "servers-"), (&config, "servers-"), (&clone, "large-")] {
        assert_eq!(part.name().strip_prefix(prefix).map(str::len), Some(5), "{}", part.name());
        let labels = json!({
            CLUSTER_NAME: NAME,
            CONTROL_PLANE_LABEL: "",
            "cluster.x-k8s.io/control-plane-name": "servers",
            "tier": "gold",
        });
        assert_eq!((&part["metadata"]["labels"], part.annotation("note")), (&labels, Some("a \"b\"")));
        let [reference] = items(&part["metadata"]["ownerReferences"]) else { panic!("{part}") };
        assert_eq!(reference["uid"], owner.uid());
        assert_eq!(reference["controller"] == true, *part == machine);
    }
    assert_eq!(clone["spec"]["cores"], 8);
    assert_eq!(clone.annotation("cluster.x-k8s.io/cloned-from-name"), Some("large"));
    let origin = clone.annotation("cluster.x-k8s.io/cloned-from-groupkind");
    assert_eq!(origin, Some("SimMachineTemplate.infrastructure.cluster.x-k8s.io"));
    assert_eq!(config["spec"]["preRKE2Commands"], json!(["echo before"]));
    assert_eq!(machine["spec"]["version"], VERSION);
    assert_eq!(noted(&machine, "controlplane.cluster.x-k8s.io/rke2-server-configuration")["cni"], "cilium");
    assert_eq!(machine.annotation(CLEANUP_HOOK), Some(""));
    let timeouts = json!({
        "nodeDrainTimeoutSeconds": 120,
        "nodeVolumeDetachTimeoutSeconds": 300,
        "nodeDeletionTimeoutSeconds": 10,
    });
    assert_eq!(machine["spec"]["deletion"], timeouts);
}

#[test]
fn each_server_is_made_only_once_the_last_is_healthy_and_in_a_domain_of_its_own() {
    let tenant = Tenant::new();
    let servers = tenant.hosts();
    servers.sim.set_boot(Boot::Held);
    let servers = servers.create(json!({"replicas": 3}));
    for (made, domain) in [(1, "a"), (2, "b"), (3, "c")] {
        let newest = servers.until_made(made);
        tenant.object("v1", "Secret", &newest).until_present();
        tenant.settle();
        assert_eq!(tenant.census(), [made; 3]);
        assert_eq!(servers.machine(&newest).get()["spec"]["failureDomain"], domain);
        if made == 2 {
            servers.until_message(SCALING_UP, &newest);
        }
        servers.sim.release_boot(&newest);
    }
    servers.until_settled(3);

    let scale =
        format!("/apis/{CONTROL_PLANE_API}/namespaces/{}/rke2controlplanes/{NAME}/scale", tenant.namespace);
    let status = tenant.client().get(&scale).unwrap()["status"].take();
    tenant.create(&tenant.machine(NAME, "worker"));
    let machines =
        tenant.client().resource(tenant.contract.api_version(), "Machine").within(&tenant.namespace);
    let selected = machines.labelled(status["selector"].as_str().unwrap()).list().unwrap();
    assert_eq!((&status["replicas"], selected.len()), (&json!(3), 3));
}

#[test]
fn a_refused_machine_leaves_no_clone_or_config_behind() {
    let tenant = Tenant::new();
    tenant.supply_authorities(NAME);
    let refuse = |_: &Value| Verdict::Deny("refused by policy".into());
    let policy = Interceptor::start(tenant.client(), &tenant.namespace, &["CREATE"], &["machines"], refuse);
    let ByHand { cluster, control_plane } = tenant.by_hand(NAME);
    control_plane.until_warning("FailedInitialization");
    control_plane.until_message(SCALING_UP, "refused by policy");

    // Between two attempts there is nothing to be seen.
    cluster.edit(json!({"spec": {"paused": true}}));
    control_plane.until_state(State("Paused", "True", "Paused"));
    assert_eq!(tenant.census(), [0; 3]);

    policy.lift();
    cluster.edit(json!({"spec": {"paused": false}}));
    tenant.until_one_machine();
    tenant.settle();
    assert_eq!(tenant.census(), [1; 3]);
}

#[test]
fn after_a_servers_error_the_machine_may_yet_appear_and_so_its_clone_and_config_stay() {
    let tenant = Tenant::new();
    tenant.supply_authorities(NAME);
    let fail = |_: &Value| Verdict::Fail("request timed out".into());
    let fault = Interceptor::start(tenant.client(), &tenant.namespace, &["CREATE"], &["machines"], fail);
    tenant.by_hand(NAME).control_plane.until_message(SCALING_UP, "request timed out");
    assert_eq!(tenant.census(), [1, 1, 0]);
    let clone = tenant.list(INFRASTRUCTURE_API, INFRASTRUCTURE_MACHINE).remove(0);

    fault.lift();
    let [.., taken] = tenant.parts(&tenant.until_one_machine());
    assert_eq!(taken.get().uid(), clone.uid());
}

#[test]
fn a_crash_after_any_of_the_three_creations_leads_to_exactly_one_machine() {
    // The Lease of a killed manager would keep its successor waiting.
    const FLAGS: &[&str] = &["--leader-elect=false"];
    let first = Tenant::alone(Contract::V1Beta2);
    first.restart(Provider::ControlPlane, FLAGS);
    for resource in ["simmachines", "rke2configs", "machines"] {
        let tenant = first.neighbour();
        tenant.supply_authorities(NAME);
        let (asked, requests) = mpsc::channel();
        let gate = std::sync::Arc::new(std::sync::Mutex::new(()));
        let (closed, behind) = (gate.lock().unwrap(), gate.clone());
        let hold = move |request: &Value| {
            asked.send(request["object"].clone()).unwrap();
            drop(behind.lock());
            Verdict::Deny("held".into())
        };
        let policy = Interceptor::start(tenant.client(), &tenant.namespace, &["CREATE"], &[resource], hold);
        let ByHand { control_plane, .. } = tenant.by_hand(NAME);
        let object = eventually("the manager asks", || requests.try_recv());
        tenant.hub().manager(Provider::ControlPlane).as_mut().unwrap().signal(Signal::SIGKILL).unwrap();
        eventually("the manager is dead", || !tenant.hub().is_running(Provider::ControlPlane));
        policy.lift();
        drop(closed);

        // The write arrives, but nobody is left to hear of it.
        let written = tenant.create(&object.with(json!({"metadata": {"managedFields": null}})));
        let uid = written.get().uid().to_owned();
        tenant.hub().start_with(Provider::ControlPlane, FLAGS);
        control_plane.until("has its Machine", |it| it["status"]["replicas"] == 1);
        tenant.settle();
        assert_eq!(tenant.census(), [1; 3], "after a crash at {resource}");
        tenant.parts(&tenant.until_one_machine()).iter().for_each(Live::assert_exists);
        assert!(resource != "machines" || tenant.until_one_machine().uid() == uid);
    }
}

#[test]
fn labels_annotations_and_timeouts_change_in_place_and_those_of_others_stay() {
    for contract in [Contract::V1Beta1, Contract::V1Beta2] {
        let tenant = Tenant::under(contract);
        let entries = json!({"kept": "1", "dropped": "1"});
        let metadata = json!({"labels": entries, "annotations": entries});
        let servers = tenant.imagine(NAME).create(json!({"machineTemplate": {"metadata": metadata}}));
        let machine = servers.machine(&servers.until_ready());
        let parts = tenant.parts(&machine.get());
        for part in &parts {
            part.label("foreign", "1");
        }

        let entries = json!({"kept": "2", "dropped": null, "added": "1"});
        let before = servers.change(json!({"machineTemplate": {
            "metadata": {"labels": entries, "annotations": entries},
            "spec": {"deletion": {"nodeDrainTimeoutSeconds": 45}},
        }}));
        for part in &parts {
            let changed = part.until("follows", |it| {
                let (keys, wanted) = (["kept", "dropped", "added"], [Some("2"), None, Some("1")]);
                keys.map(|key| it.label(key)) == wanted && keys.map(|key| it.annotation(key)) == wanted
            });
            assert_eq!(changed.label("foreign"), Some("1"));
        }
        machine.until("has the new timeout", |it| match contract {
            Contract::V1Beta1 => it["spec"]["nodeDrainTimeout"] == "45s",
            Contract::V1Beta2 => it["spec"]["deletion"]["nodeDrainTimeoutSeconds"] == 45,
        });
        tenant.settle();
        assert!(servers.history_since(&before).iter().all(|state| shows(state, NOT_ROLLING_OUT)));
        assert_eq!(tenant.census(), [1; 3]);
    }
}
