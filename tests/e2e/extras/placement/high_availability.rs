use super::*;

const THREE_ZONES: [(&str, &str); 2] = [(TOLERANCE, "zone"), ("zones", "c,a,,b,a")];

/// A namespace of the shared manager, for one test.
struct Tenant(String);

impl Tenant {
    fn asking(annotations: &[(&str, &str)]) -> Self {
        Self::with(asking(annotations))
    }

    fn with(metadata: Value) -> Self {
        let extras = shared();
        let namespace = SPARE.lock().unwrap().pop().expect("shared() adds enough namespaces");
        consider(extras, &namespace, metadata);
        Self(namespace)
    }

    fn deployment(&self, replicas: u32) -> Value {
        shared().deployment("web").in_namespace(&self.0).with_spec(json!({"replicas": replicas}))
    }

    fn autoscaler(&self, kind: &str, most: u32) -> Value {
        let autoscaler = shared().autoscaler("apps/v1", kind, "web").in_namespace(&self.0);
        autoscaler.with_spec(json!({"maxReplicas": most}))
    }
}

fn replicas(workload: &Value) -> Value {
    shared().admit(workload)["spec"]["replicas"].take()
}

fn terms(workload: &Value) -> &Value {
    &pod_spec(workload)["affinity"]["nodeAffinity"]["requiredDuringSchedulingIgnoredDuringExecution"]["nodeSelectorTerms"]
}

#[test]
fn with_an_empty_tolerance_a_controller_gets_one_replica_a_server_two_and_zero_stays() {
    let tenant = Tenant::asking(&[(TOLERANCE, "")]);

    assert_eq!(replicas(&typed(&tenant.deployment(3), "controller")), 1);
    assert_eq!(replicas(&typed(&tenant.deployment(3), "server")), 2);
    assert_eq!(replicas(&typed(&shared().stateful_set("db").in_namespace(&tenant.0), "server")), 2);
    assert_eq!(replicas(&typed(&tenant.deployment(0), "server")), 0);
    assert_eq!(replicas(&typed(&tenant.deployment(1), "server").annotated(&key(HA, "replicas"), "5")), 5);
    assert_eq!(replicas(&tenant.deployment(3).annotated(&key(HA, "replicas"), "5")), 3);
}

#[test]
fn an_autoscaled_workload_keeps_its_count_and_is_spread_for_the_autoscalers_maximum() {
    let tenant = Tenant::asking(&THREE_ZONES);
    shared().create(&tenant.autoscaler("Deployment", 6));

    let admitted = shared().admit(&typed(&tenant.deployment(4), "server"));

    assert_eq!(admitted["spec"]["replicas"], 4);
    let strict =
        json!({"whenUnsatisfiable": "DoNotSchedule", "labelSelector": {"matchLabels": {"app": "web"}}});
    let expected = json!([
        strict.with(json!({"topologyKey": HOST, "maxSkew": 1})),
        strict.with(json!({"topologyKey": ZONE, "maxSkew": 2, "minDomains": 3})),
    ]);
    assert_eq!(pod_spec(&admitted)["topologySpreadConstraints"], expected);
    assert_eq!(replicas(&typed(&tenant.deployment(1), "server")), 2);
}

#[test]
fn an_autoscaler_of_another_namespace_or_kind_does_not_count() {
    let (tenant, neighbour) = (Tenant::asking(&[]), Tenant::asking(&[]));
    shared().create(&neighbour.autoscaler("Deployment", 6));
    shared().create(&tenant.autoscaler("StatefulSet", 6));

    assert_eq!(replicas(&typed(&neighbour.deployment(4), "server")), 4);
    assert_eq!(replicas(&typed(&tenant.deployment(4), "server")), 2);
}

#[test]
fn an_autoscalers_bounds_are_only_raised_in_any_api_version() {
    let tenant = Tenant::asking(&[]);
    for version in ["autoscaling/v2", "autoscaling/v1"] {
        for (given, expected) in [([1, 1], [2, 2]), ([1, 9], [2, 9]), ([3, 9], [3, 9])] {
            let bounds = json!({"apiVersion": version, "spec": {"minReplicas": given[0]}});
            let autoscaler = typed(&tenant.autoscaler("Deployment", given[1]).with(bounds), "controller");
            let spec = shared().admit(&autoscaler)["spec"].take();
            assert_eq!([&spec["minReplicas"], &spec["maxReplicas"]], expected, "{version}");
        }
    }
}

#[test]
fn only_what_concerns_zones_hosts_and_failed_nodes_is_replaced_and_a_second_pass_changes_nothing() {
    let tenant = Tenant::asking(&THREE_ZONES);
    let within = |key: &str, values: &[&str]| json!({"key": key, "operator": "In", "values": values});
    let spread = |key: &str| json!({"topologyKey": key, "maxSkew": 7, "whenUnsatisfiable": "ScheduleAnyway"});
    let (disk, own) = (within("disk", &["ssd"]), json!({"key": NOT_READY, "operator": "Exists"}));
    let given = json!([{"matchExpressions": [within(ZONE, &["x"]), disk]}, {"matchExpressions": [disk]}]);
    let deployment = typed(&tenant.deployment(1), "server").with_pod_spec(json!({
        "affinity": {"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": given}}},
        "topologySpreadConstraints": [spread(ZONE), spread("rack"), spread(HOST)],
        "tolerations": [own],
    }));

    let admitted = shared().admit(&deployment);

    let term = json!({"matchExpressions": [disk, within(ZONE, &["a", "b", "c"])]});
    assert_eq!(*terms(&admitted), json!([term, term]));
    let constraints = items(&pod_spec(&admitted)["topologySpreadConstraints"]);
    let skews = Value::from_iter(constraints.iter().map(|it| json!([it["topologyKey"], it["maxSkew"]])));
    assert_eq!(skews, json!([["rack", 7], [HOST, 1], [ZONE, 1]]));
    let added =
        json!({"key": UNREACHABLE, "operator": "Exists", "effect": "NoExecute", "tolerationSeconds": 0});
    assert_eq!(pod_spec(&admitted)["tolerations"], json!([own, added]));
    let rest = |it: &Value| {
        let cleared = json!({"affinity": null, "topologySpreadConstraints": null, "tolerations": null});
        it.with_pod_spec(cleared)["spec"].with(json!({"replicas": null}))
    };
    assert_eq!(rest(&admitted), rest(&shared().admit(&deployment.labelled(&key(HA, "skip"), ""))));
    assert_final(&admitted);
    assert_final(&shared().admit(&typed(&tenant.autoscaler("Deployment", 1), "server")));
}

#[test]
fn without_a_tolerance_type_zones_and_hosts_are_insisted_on_only_when_asked() {
    let tenant = Tenant::asking(&[("zones", "a,b")]);
    let hosts = |it: &Value| pod_spec(it)["topologySpreadConstraints"][0]["whenUnsatisfiable"].clone();
    let live = shared().create(&tenant.deployment(2));
    assert!(terms(&live.get()).is_null());
    assert_eq!(hosts(&live.get()), "ScheduleAnyway");

    assert_eq!(hosts(&live.annotate(&key(HA, "host-spread"), "true")), "DoNotSchedule");

    shared().namespace_object(&tenant.0).annotate(&key(HA, "zone-pinning"), "1");
    let pinned = json!([{"matchExpressions": [{"key": ZONE, "operator": "In", "values": ["a", "b"]}]}]);
    eventually("an update is pinned", || *terms(&live.annotate("touched", unique_name())) == pinned);
}

#[test]
fn a_malformed_annotation_of_an_object_is_denied_by_name_and_what_exists_stays() {
    let tenant = Tenant::asking(&[]);
    let deployment = typed(&tenant.deployment(1), "server");
    let autoscaler = typed(&tenant.autoscaler("Deployment", 3), "server");
    let before = shared().create(&deployment).get();
    let client = shared().target.client();

    for (object, name, value) in [
        (&deployment, "replicas", "two"),
        (&deployment, "replicas", "-1"),
        (&deployment, "replicas", "4294967298"),
        (&deployment, "host-spread", "yes"),
        (&autoscaler, "replicas", "2.5"),
    ] {
        let refusal = client.apply(&object.annotated(&key(HA, name), value)).unwrap_err();
        assert_mentions(&refusal.message, &[&key(HA, name), value, "it must be"]);
    }
    assert_eq!(shared().live(&deployment).get(), before);
}

#[test]
fn a_malformed_annotation_of_a_namespace_is_denied_by_name_but_holds_up_no_deletion() {
    let tenant = Tenant::asking(&[]);
    let (namespace, deployment) = (shared().namespace_object(&tenant.0), tenant.deployment(1));
    let leaving = shared().create(&deployment.with(json!({"metadata": {"name": "leaving"}})));
    leaving.hold();
    leaving.delete();

    // Each is read before the one that it follows here.
    for (name, value) in [("zone-pinning", "maybe"), ("zones", "a;b"), (TOLERANCE, "zones")] {
        namespace.annotate(&key(HA, name), value);
        let refusal = eventually("the annotation is named", || {
            shared().try_admit(&deployment).err().filter(|refusal| refusal.message.contains(&key(HA, name)))
        });
        assert_mentions(&refusal.message, &[&tenant.0, value, "it must be"]);
    }
    leaving.let_go();
    leaving.until_gone();
}

#[test]
fn the_example_is_spread_but_not_when_skipped_our_own_or_in_a_namespace_that_does_not_ask() {
    let documents = example("high-availability-config/shop.yaml");
    let tenant = Tenant::with(documents[0]["metadata"].with(json!({"name": null})));
    let deployment = documents[1].in_namespace(&tenant.0);

    let admitted = shared().admit(&deployment);
    assert_eq!(admitted["spec"]["replicas"], 2);
    assert_eq!(items(&pod_spec(&admitted)["topologySpreadConstraints"]).len(), 2);

    assert_eq!(replicas(&deployment.labelled(&key(HA, "skip"), "false")), 1);
    assert_eq!(replicas(&deployment.labelled("app.kubernetes.io/name", "fleetwright")), 1);
    assert_eq!(replicas(&deployment.in_namespace(&shared().namespace)), 1);
}

#[test]
fn a_separate_target_goes_by_its_own_namespaces_and_autoscalers_and_only_for_what_bundles_deliver() {
    let extras = Extras::with_separate_target(&[HA]).run();
    let system = json!({"labels": {"gardener.cloud/purpose": "kube-system"}});
    consider(&extras, &extras.namespace, asking(&[(TOLERANCE, "")]).with(system));
    extras.create(&extras.autoscaler("apps/v1", "Deployment", "scaled"));
    let count = |name: &str, manager: &str| {
        let deployment = typed(&extras.deployment(name), "controller").with_spec(json!({"replicas": 4}));
        extras.admit(&deployment.labelled("resources.gardener.cloud/managed-by", manager))["spec"]["replicas"]
            .take()
    };

    assert_eq!([count("web", "gardener"), count("scaled", "gardener"), count("web", "other")], [1, 4, 4]);
}
