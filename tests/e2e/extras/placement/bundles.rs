//! Workloads that a ManagedResource delivers, and the high-availability webhook then changes.

use super::*;

fn start() -> Extras {
    let settings = json!({"defaultNotReadyTolerationSeconds": 60});
    let extras = Extras::new(&["managed-resource", HA]).set(HA, settings).run();
    consider(&extras, &extras.namespace, asking(&[(TOLERANCE, "zone"), ("zones", "a,b,c")]));
    extras
}

/// As `kubectl scale` and an autoscaler do it, which no webhook for workloads sees.
fn scale(site: &Site, deployment: &Value, replicas: u32) {
    let client = site.target.client().as_field_manager("scaler");
    let path = format!("{}/scale", client.resource_of(deployment).path_of(deployment.name()).unwrap());
    client
        .request("PATCH", &path, "application/merge-patch+json", &json!({"spec": {"replicas": replicas}}))
        .unwrap();
}

fn writes_of_objects(site: &Site, mark: fleetwright_testbed::AuditMark) -> Vec<String> {
    let mut writes = site.writes(mark);
    writes.retain(|write| !write.contains("/managedresources/"));
    writes
}

#[test]
fn mutated_workloads_are_written_once_and_not_again_after_a_restart() {
    let mut extras = start();
    let server = |name| typed(&extras.deployment(name), "server");
    let term = json!({"matchExpressions": [{"key": ZONE, "operator": "NotIn", "values": ["a"]}]});
    let overruled = json!({
        "affinity": {"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": [term]}}},
        "topologySpreadConstraints": [{"topologyKey": ZONE, "maxSkew": 5, "whenUnsatisfiable": "ScheduleAnyway"}],
        "tolerations": [{"key": "own", "operator": "Exists"}],
    });
    let workloads = [
        server("raised"),
        server("lowered").with_spec(json!({"replicas": 5})),
        server("uncounted").with_spec(json!({"replicas": null})),
        server("overruled").with_pod_spec(overruled),
        server("scaled"),
        typed(&extras.stateful_set("db"), "server"),
    ];
    let autoscaler = typed(&extras.autoscaler("apps/v1", "Deployment", "scaled"), "server");
    let autoscaler = autoscaler.with_spec(json!({"minReplicas": 1}));
    let mark = extras.mark();

    let bundle = extras.deploy(&Vec::from_iter(workloads.iter().chain([&autoscaler])));
    for workload in &workloads {
        let live = extras.live_as("kube-controller-manager", workload);
        live.annotate("deployment.kubernetes.io/revision", "1");
        live.report(json!({"replicas": 2}));
    }
    extras.assert_silent_after_restart();

    let writes = writes_of_objects(&extras, mark);
    assert_eq!(writes.len(), workloads.len() + 1, "{writes:#?}");
    bundle.assert_state(APPLIED);
    assert_eq!(extras.live(&autoscaler).get()["spec"]["minReplicas"], 2);
    for workload in &workloads {
        let live = extras.live(workload).get();
        assert_eq!(live["spec"]["replicas"], 2, "{}", live.name());
        assert_eq!(items(&pod_spec(&live)["topologySpreadConstraints"]).len(), 2, "{}", live.name());
    }
}

#[test]
fn scaling_by_hand_is_undone_with_one_write_even_to_the_manifests_count_unless_the_count_is_left_to_others() {
    let mut extras = start();
    let [web, scaled, preserved, ignored] =
        ["web", "scaled", "preserved", "ignored"].map(|name| typed(&extras.deployment(name), "server"));
    let preserved = preserved.annotated("resources.gardener.cloud/preserve-replicas", "true");
    let ignored = ignored.annotated("fleetwright.dev/ignore-fields", "/spec/replicas");
    extras.deploy(&[
        &web,
        &scaled,
        &preserved,
        &ignored,
        &extras.autoscaler("apps/v1", "Deployment", "scaled"),
    ]);
    extras.settle();

    for count in [5, 1] {
        let mark = extras.mark();
        [&scaled, &preserved, &ignored, &web].into_iter().for_each(|it| scale(&extras, it, count));
        extras.live(&web).until("has two replicas again", |live| live["spec"]["replicas"] == 2);
        extras.settle();
        let writes = writes_of_objects(&extras, mark);
        assert!(writes.len() == 1 && writes[0].contains("/deployments/web"), "{writes:#?}");
    }
    extras.assert_silent_after_restart();
}
