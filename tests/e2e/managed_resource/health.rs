//! Health follows the objects' status. The rules for each kind have unit tests; these show the wiring.

use serde_json::{Value, json};

use crate::support::*;

fn rolled_out() -> Value {
    json!({"conditions": [
        {"type": "Available", "status": "True"},
        {"type": "Progressing", "status": "True", "reason": "NewReplicaSetAvailable"},
    ]})
}

#[test]
fn a_deployment_is_followed_through_its_rollout() {
    let site = Site::start();
    let deployment = site.deployment("web");
    let title = format!("Deployment \"{}/web\"", site.namespace);

    let bundle = site.deploy(&[&deployment]);
    assert!(
        bundle.until_said(unhealthy("DeploymentUnhealthy")).starts_with(&format!("{title} is unhealthy: "))
    );
    assert!(
        bundle
            .until_said(progressing("DeploymentProgressing"))
            .starts_with(&format!("{title} is progressing: "))
    );

    site.create(&site.pod("web-1", "web"));
    site.live(&deployment).report(rolled_out());
    bundle.until_state(HEALTHY);
    bundle.until_state(ROLLED_OUT);

    let before = bundle.get();
    bundle.update(&[&deployment.with_container(json!({"image": "app:2"}))]);
    bundle.until_state(unhealthy("DeploymentUnhealthy"));
    bundle.until_state(progressing("DeploymentProgressing"));
    let history = bundle.history_since(&before);
    assert!(
        !history.iter().any(|state| shows(state, HEALTHY)),
        "the old generation's health counted for the new"
    );
}

#[test]
fn a_deployment_progresses_until_its_old_pods_are_gone() {
    let site = Site::start();
    let deployment = site.deployment("web");
    let bundle = site.deploy(&[&deployment]);
    let [old, _new] = ["old", "new"].map(|name| site.create(&site.pod(name, "web")));

    site.live(&deployment).report(rolled_out());
    bundle.until_state(HEALTHY);
    site.settle();
    bundle.assert_state(progressing("DeploymentProgressing"));

    old.delete();
    bundle.until_state(ROLLED_OUT);
}

#[test]
fn dead_pods_and_pods_outside_the_whole_selector_do_not_count() {
    let site = Site::start();
    let not_canary = json!([{"key": "canary", "operator": "DoesNotExist"}]);
    let deployment = site.deployment("web").with_spec(json!({"selector": {"matchExpressions": not_canary}}));
    site.create(&site.pod("alive", "web"));
    site.create(&site.pod("canary", "web").labelled("canary", "yes"));
    for (name, status) in [
        ("failed", json!({"phase": "Failed"})),
        ("succeeded", json!({"phase": "Succeeded"})),
        ("evicted", json!({"reason": "Evicted"})),
        ("out-of-cpu", json!({"reason": "OutOfcpu"})),
        ("disrupted", json!({"conditions": [{"type": "DisruptionTarget", "status": "True"}]})),
    ] {
        site.create(&site.pod(name, "web")).report(status);
    }
    let bundle = site.deploy(&[&deployment]);

    site.live(&deployment).report(rolled_out());

    bundle.until_state(ROLLED_OUT);
}

#[test]
fn a_stateful_set_is_healthy_when_ready_and_rolled_out_when_updated() {
    let site = Site::start();
    let stateful_set = site.stateful_set("db");
    let bundle = site.deploy(&[&stateful_set]);
    bundle.until_state(unhealthy("StatefulSetUnhealthy"));

    site.live(&stateful_set).report(json!({"replicas": 1, "readyReplicas": 1}));
    bundle.until_state(HEALTHY);
    bundle.assert_state(progressing("StatefulSetProgressing"));

    site.live(&stateful_set).report(json!({"updatedReplicas": 1}));
    bundle.until_state(ROLLED_OUT);
}

#[test]
fn a_daemon_set_turns_unhealthy_when_a_pod_becomes_unavailable() {
    let site = Site::start();
    let daemon_set = site.workload("DaemonSet", "agent");
    let bundle = site.deploy(&[&daemon_set]);
    let live = site.live(&daemon_set);
    live.report(
        json!({"desiredNumberScheduled": 2, "currentNumberScheduled": 2, "updatedNumberScheduled": 2}),
    );
    bundle.until_state(HEALTHY);

    live.report(json!({"numberUnavailable": 1}));

    bundle.until_state(unhealthy("DaemonSetUnhealthy"));
    bundle.assert_state(ROLLED_OUT);
    bundle.assert_state(APPLIED);
    assert_eq!(bundle.until_event("DaemonSetUnhealthy")["type"], "Warning");
}

#[test]
fn a_load_balancer_without_an_address_is_unhealthy_and_shows_its_warnings() {
    let site = Site::start();
    let service = site.service("web").with_spec(json!({"type": "LoadBalancer"}));
    let uid = site.create(&service).get().uid().to_owned();
    let involved = json!({"apiVersion": "v1", "kind": "Service", "namespace": site.namespace, "name": "web", "uid": uid});
    for (index, kind) in ["Warning"; 7].into_iter().chain(["Normal"]).enumerate() {
        let time = format!("2020-01-01T00:00:0{index}Z");
        site.create(&site.object("v1", "Event", &format!("web.{index}")).with(json!({
            "involvedObject": involved, "type": kind, "reason": "Sync", "message": format!("{kind} from the cloud {index}"),
            "source": {"component": "cloud"}, "count": 1, "firstTimestamp": time, "lastTimestamp": time,
        })));
    }

    let bundle = site.deploy(&[&service]);

    let message = bundle.until_said(unhealthy("ServiceUnhealthy"));
    assert_eq!(message.matches("Warning from the cloud").count(), 5, "{message}");
    assert!(!message.contains("Normal from the cloud"), "{message}");

    site.live(&service).report(json!({"loadBalancer": {"ingress": [{"ip": "127.0.0.9"}]}}));
    bundle.until_state(HEALTHY);

    site.live(&service).hold();
    bundle.write(&[]);
    assert_mentions(&bundle.until_said(DELETION_PENDING), &["Warning from the cloud"]);
}

#[test]
fn a_prometheus_follows_its_conditions() {
    let site = Site::start();
    site.cluster
        .install_crd(&open_crd("monitoring.coreos.com", "Prometheus", "prometheuses", &["v1"]))
        .unwrap();
    let prometheus =
        site.object("monitoring.coreos.com/v1", "Prometheus", "main").with_spec(json!({"replicas": 2}));
    let bundle = site.deploy(&[&prometheus]);
    bundle.until_state(unhealthy("PrometheusUnhealthy"));
    bundle.until_state(progressing("PrometheusProgressing"));

    let conditions = ["Available", "Reconciled"]
        .map(|kind| json!({"type": kind, "status": "True", "observedGeneration": 1}));
    site.live(&prometheus)
        .report(json!({"conditions": conditions, "availableReplicas": 2, "updatedReplicas": 2}));

    bundle.until_state(HEALTHY);
    bundle.until_state(ROLLED_OUT);
}

#[test]
fn a_check_that_cannot_be_made_is_a_health_check_error() {
    let rules =
        json!([{"apiGroups": ["", "apps"], "resources": ["configmaps", "deployments"], "verbs": ["*"]}]);
    let site = Site::new().settings(json!({"rbac": {"targetRules": rules}})).without_rights_to("pods").run();
    let deployment = site.deployment("web");
    let bundle = site.deploy(&[&deployment]);

    site.live(&deployment).report(rolled_out());

    assert_mentions(&bundle.until_said(unhealthy("HealthCheckError")), &["Deployment", "web", "pods"]);
    assert!(!shows(&bundle.get(), ROLLED_OUT));
}

#[test]
fn the_first_failing_entry_of_the_inventory_decides() {
    let site = Site::start();
    let (first, second) = (site.pod("a", "a"), site.pod("b", "b"));
    let bundle = site.deploy(&[&site.deployment("a"), &second, &first]);
    assert_mentions(&bundle.until_said(unhealthy("PodUnhealthy")), &["/a\""]);

    site.live(&first).report(json!({"phase": "Succeeded"}));

    bundle.until("blames the second Pod", |bundle| {
        condition(bundle, HEALTHY)["message"].as_str().is_some_and(|message| message.contains("/b\""))
    });
}

#[test]
fn an_object_that_skips_the_checks_need_only_exist() {
    let site = Site::start();
    let deployment = site.deployment("web");
    let bundle = site.deploy(&[&deployment]);
    bundle.until_state(unhealthy("DeploymentUnhealthy"));

    site.live(&deployment).annotate(SKIP_HEALTH_CHECK, "true");

    bundle.until_state(HEALTHY);
    bundle.until_state(ROLLED_OUT);
}

#[test]
fn an_object_that_is_deleted_and_cannot_be_created_again_is_missing() {
    let site = Site::start();
    let deployment = site.deployment("web").annotated(SKIP_HEALTH_CHECK, "true");
    let bundle = site.deploy(&[&deployment]);
    bundle.until_state(HEALTHY);
    let policy = site.refuse("CREATE", "deployments", "web");

    site.live(&deployment).delete();

    let expected = format!("Required Deployment \"web\" in namespace \"{}\" is missing", site.namespace);
    assert_eq!(bundle.until_said(unhealthy("DeploymentMissing")), expected);
    bundle.assert_state(ROLLED_OUT);

    policy.lift();
    bundle.until_state(HEALTHY);
}
