//! When a config gets its data, and that it gets it once.

use super::*;

const PAUSED: State = State("Paused", "True", "Paused");

fn lose_status(stage: &Stage, node: &Node) {
    let config = node.config.get().with(json!({"status": null}));
    stage.tenant.client().resource_of(&config).replace_status(&config).unwrap();
}

#[test]
fn a_worker_waits_for_initialization_and_an_address_without_asking_again() {
    for contract in [Contract::V1Beta1, Contract::V1Beta2] {
        let stage = Stage::empty(Tenant::under(contract));
        stage.supply("demo-token", json!({"value": "t0ken"}));
        let worker = stage.worker("worker", json!({}));
        worker.waits("to be initialized");
        stage.tenant.initialize(&stage.cluster);
        worker.waits("RKE2ControlPlane demo has no status.availableServerIPs");

        stage.tenant.settle();
        let mark = stage.tenant.mark();
        worker.config.label("another", "pass");
        stage.tenant.settle();
        assert_eq!(asked(&stage, mark), [""; 0]);

        stage.offer("127.0.0.9");
        assert_eq!(worker.data().settings(), json!({"token": "t0ken", "server": "https://127.0.0.9:9345"}));
        let api_version = "bootstrap.cluster.x-k8s.io/v1alpha1";
        let old = stage.tenant.object(api_version, "RKE2Config", "worker").get();
        assert_eq!(
            (&old["status"]["ready"], &old["status"]["dataSecretName"]),
            (&json!(true), &json!("worker"))
        );
        assert_eq!(condition(&old, READY)["status"], "True");
    }
}

/// All that this controller has asked about the stage.
fn asked(stage: &Stage, mark: fleetwright_testbed::AuditMark) -> Vec<String> {
    let tenant = &stage.tenant;
    let requests = tenant.plane().audit().requests(tenant.hub().user(Provider::Bootstrap), mark).unwrap();
    let is_ours = |it: &&fleetwright_testbed::AuditedRequest| {
        it.namespace == tenant.namespace && it.resource != "events"
    };
    requests.iter().filter(is_ours).map(ToString::to_string).collect()
}

#[test]
fn a_config_without_an_owner_says_so_and_goes_on_when_it_has_one() {
    let stage = Stage::running(Tenant::new());
    let config = stage.tenant.create(&stage.tenant.config("demo", "worker"));
    config.until_message(NO_DATA, "Machine or MachinePool");
    let machine = stage.tenant.create(&stage.machine("worker")).get();
    config.edit(controlled_by(&json!({}), &machine));
    config.until_state(READY);
}

#[test]
fn nothing_is_made_while_the_cluster_or_the_config_is_paused() {
    let stage = Stage::running(Tenant::new());
    stage.cluster.edit(json!({"spec": {"paused": true}}));
    stage.tenant.settle();
    let worker = stage.worker("worker", json!({}));
    worker.config.until_message(PAUSED, "Cluster demo is paused");
    worker.config.annotate("cluster.x-k8s.io/paused", "");
    worker.config.until_message(PAUSED, "annotation");
    stage.cluster.edit(json!({"spec": {"paused": false}}));
    stage.tenant.settle();
    worker.config.assert_state(State("Ready", "Unknown", "ReadyUnknown"));
    assert!(!worker.secret.exists());

    worker.config.annotate("cluster.x-k8s.io/paused", Value::Null);
    assert!(condition(&worker.config.until_state(READY), PAUSED).is_null());
}

#[test]
fn a_machine_pool_gets_a_workers_data_though_its_crd_came_late() {
    for contract in [Contract::V1Beta1, Contract::V1Beta2] {
        let stage = Stage::running(Tenant::under(contract));
        let (group, version) = contract.api_version().split_once('/').unwrap();
        let schema =
            json!({"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": true}});
        let crd = cluster_object(
            "apiextensions.k8s.io/v1",
            "CustomResourceDefinition",
            "machinepools.cluster.x-k8s.io",
        );
        let crd = crd.with_spec(json!({
            "group": group, "scope": "Namespaced", "names": {"kind": "MachinePool", "plural": "machinepools"},
            "versions": [{"name": version, "served": true, "storage": true, "schema": schema}],
        }));
        stage.tenant.plane().install_crd(&crd).unwrap();
        let pool = stage.tenant.manifest(contract.api_version(), "MachinePool", "pool");
        let pool = stage.node(&pool.with_spec(json!({"clusterName": "demo"})), json!({}));
        pool.waits("no version");
        pool.owner.edit(json!({"spec": {"template": {"spec": {"version": NEXT_VERSION}}}}));
        assert_mentions(&pool.data().commands(), &[NEXT_VERSION, "INSTALL_RKE2_TYPE=agent"]);
    }
}

#[test]
fn an_owner_that_names_its_data_already_needs_none_made() {
    let stage = Stage::unprovisioned(Tenant::new());
    let machine = stage.machine("worker").with_spec(json!({"bootstrap": {"dataSecretName": "theirs"}}));
    let worker = stage.node(&machine, json!({}));
    let status = worker.config.until_state(READY)["status"].take();
    assert_eq!(status["dataSecretName"], "theirs");
    assert_eq!(status["initialization"]["dataSecretCreated"], true);
    assert!(!worker.secret.exists());
}

#[test]
fn a_moved_or_restored_config_is_ready_with_the_secret_that_came_along() {
    let stage = Stage::unprovisioned(Tenant::new());
    stage.cluster.edit(json!({"spec": {"paused": true}}));
    let nodes = ["moved", "restored"].map(|name| stage.worker(name, json!({})));
    let secret = |name| {
        let secret = stage.tenant.secret(name, json!({"value": "as it was", "format": "cloud-config"}));
        secret.labelled(CLUSTER_NAME, "demo").with(json!({"type": SECRET_TYPE}))
    };
    stage.tenant.create(&controlled_by(&secret("moved"), &nodes[0].config.get()));
    stage.tenant.create(&secret("restored"));
    stage.cluster.edit(json!({"spec": {"paused": false}}));
    for node in nodes {
        assert_eq!(node.data().0, "as it was");
    }
}

#[test]
fn somebody_elses_secret_of_that_name_is_neither_used_nor_overwritten() {
    let stage = Stage::running(Tenant::new());
    let before = stage.supply("worker", json!({"value": "precious", "format": "mine"})).get();
    let worker = stage.worker("worker", json!({}));
    worker.config.until_message(NO_DATA, "does not belong to this config");
    assert_eq!(worker.secret.get(), before);
    worker.secret.delete();
    assert_eq!(worker.data().settings()["token"], "t0ken");
}

#[test]
fn a_lost_token_is_reported_and_never_replaced() {
    let stage = Stage::running(Tenant::new());
    stage.secret("demo-token").delete();
    for node in [stage.server("server", json!({})), stage.worker("worker", json!({}))] {
        node.waits("demo-token is missing");
        node.config.until_warning("demo-token is missing");
    }
    assert!(!stage.secret("demo-token").exists());
    stage.supply("demo-token", json!({"value": "restored"}));
    stage.tenant.object(BOOTSTRAP_API, "RKE2Config", "worker").until_state(READY);
}

#[test]
fn the_same_input_gives_the_same_bytes_and_data_is_never_made_again() {
    let stage = Stage::running(Tenant::new());
    let spec = json!({"agentConfig": {"kubeProxy": {"extraEnv": {"C": "3", "A": "1", "B": "2"}}}});
    let [one, other] = ["one", "other"].map(|name| stage.worker(name, spec.clone()));
    assert_eq!(one.data().0, other.data().0);

    let before = one.secret.get();
    other.secret.delete();
    for node in [&one, &other] {
        node.config.edit(json!({"spec": {"preRKE2Commands": ["changed"]}}));
        node.config.until("is observed", |it| it["status"]["observedGeneration"] == 2 && shows(it, READY));
    }
    assert_eq!(one.secret.get(), before);
    assert!(!other.secret.exists());
}

#[test]
fn a_restart_asks_nothing_about_ready_configs_and_finishes_what_a_crash_cut_short() {
    let stage = Stage::empty(Tenant::alone(Contract::V1Beta1));
    let first = stage.server("first", json!({}));
    first.config.until_state(READY);
    let before = [first.secret.get(), stage.secret("demo-token").get()];

    // As if it had ended between the Secret and the status, and the spec had changed since.
    stage.tenant.stop(Provider::Bootstrap);
    lose_status(&stage, &first);
    stage.control_plane.edit(json!({"spec": {"serverConfig": {"cni": "cilium"}}}));
    stage.tenant.initialize(&stage.cluster);
    stage.tenant.start(Provider::Bootstrap);
    first.config.until_state(READY);
    assert_eq!([first.secret.get(), stage.secret("demo-token").get()], before);
    stage.lock().until_gone();

    stage.tenant.stop(Provider::Bootstrap);
    let mark = stage.tenant.mark();
    stage.tenant.start(Provider::Bootstrap);
    stage.tenant.settle();
    assert_eq!(asked(&stage, mark), [""; 0]);

    eventually("the metrics count the configs", || {
        let all = stage.tenant.client().resource(BOOTSTRAP_API, "RKE2Config").list().unwrap();
        let metrics = stage.tenant.hub().manager(Provider::Bootstrap).as_ref().unwrap().metrics().unwrap();
        let ready = [("kind", "RKE2Config"), ("condition", "Ready"), ("status", "True")];
        let counted = [
            metrics.sum("fleetwright_objects", &ready[..1]),
            metrics.sum("fleetwright_object_conditions", &ready),
        ];
        counted == [all.len(), all.iter().filter(|it| shows(it, READY)).count()].map(|it| Some(it as f64))
    });
}
