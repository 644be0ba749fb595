//! What each kind keeps from the live object.

use serde_json::{Value, json};

use crate::support::*;

/// Scales by hand, changes the image in the bundle, and returns the replicas after that.
fn replicas_after_scaling_to_five(site: &Site, workload: &Value) -> Value {
    let name = format!("{}-{}", workload["kind"].as_str().unwrap().to_lowercase(), workload.name());
    let bundle = site.bundle(&name).deploy(&[workload]);
    site.settle();
    site.live(workload).edit(json!({"spec": {"replicas": 5}}));
    bundle.update(&[&workload.with_container(json!({"image": "app:2"}))]);
    site.settle();

    let live = site.live(workload).get();
    assert_eq!(live.container()["image"], "app:2");
    live["spec"]["replicas"].clone()
}

fn create_hvpa(site: &Site, name: &str, horizontal: bool, vertical: bool) {
    site.cluster.install_crd(&open_crd("autoscaling.k8s.io", "Hvpa", "hvpas", &["v1alpha1"])).unwrap();
    site.create(&site.object("autoscaling.k8s.io/v1alpha1", "Hvpa", name).with_spec(json!({
        "targetRef": {"apiVersion": "apps/v1", "kind": "Deployment", "name": name},
        "hpa": {"deploy": horizontal},
        "vpa": {"deploy": vertical},
    })));
}

#[test]
fn replicas_return_to_the_manifests() {
    let site = Site::start();
    let elsewhere = fresh_namespace(site.cluster);
    site.create(&site.autoscaler("apps/v1", "Deployment", "web").in_namespace(&elsewhere));

    assert_eq!(replicas_after_scaling_to_five(&site, &site.deployment("web")), 1);
    assert_eq!(replicas_after_scaling_to_five(&site, &site.stateful_set("db")), 1);
}

#[test]
fn replicas_stay_when_the_manifest_has_none() {
    let site = Site::start();
    for workload in [site.deployment("web"), site.stateful_set("db")] {
        assert_eq!(replicas_after_scaling_to_five(&site, &workload.with_spec(json!({"replicas": null}))), 5);
    }
}

#[test]
fn replicas_stay_when_the_manifest_asks_to_preserve_them() {
    let site = Site::start();
    for workload in [site.deployment("web"), site.stateful_set("db")] {
        assert_eq!(replicas_after_scaling_to_five(&site, &workload.annotated(PRESERVE_REPLICAS, "true")), 5);
    }
}

#[test]
fn replicas_stay_while_an_autoscaler_targets_the_workload() {
    let site = Site::start();
    let autoscaler = site.create(&site.autoscaler("apps/v1", "Deployment", "web"));
    site.create(&site.autoscaler("apps/v1", "StatefulSet", "db"));

    assert_eq!(replicas_after_scaling_to_five(&site, &site.deployment("web")), 5);
    assert_eq!(replicas_after_scaling_to_five(&site, &site.stateful_set("db")), 5);

    autoscaler.delete();
    site.live(&site.deployment("web")).until("is scaled back", |live| live["spec"]["replicas"] == 1);
}

#[test]
fn an_autoscaler_may_name_its_target_by_an_equivalent_group() {
    let site = Site::start();
    site.create(&site.autoscaler("extensions/v1beta1", "Deployment", "web"));

    assert_eq!(replicas_after_scaling_to_five(&site, &site.deployment("web")), 5);
}

#[test]
fn a_bundles_equivalences_extend_a_built_in_set() {
    let site = Site::start();
    site.create(&site.autoscaler("example.com/v1", "Rollout", "web"));
    let set =
        json!([{"group": "extensions", "kind": "Deployment"}, {"group": "example.com", "kind": "Rollout"}]);
    let deployment = site.deployment("web");
    site.bundle("app").spec(json!({"equivalences": [set]})).deploy(&[&deployment]);

    site.live(&deployment).edit(json!({"spec": {"replicas": 5, "paused": true}}));

    let repaired = site.live(&deployment).until("is resumed", |live| live["spec"]["paused"] != true);
    assert_eq!(repaired["spec"]["replicas"], 5);
}

#[test]
fn replicas_stay_when_an_hvpa_scales_horizontally() {
    let site = Site::new();
    create_hvpa(&site, "horizontal", true, false);
    create_hvpa(&site, "vertical", false, true);
    let site = site.run();

    assert_eq!(replicas_after_scaling_to_five(&site, &site.deployment("horizontal")), 5);
    assert_eq!(replicas_after_scaling_to_five(&site, &site.deployment("vertical")), 1);
}

fn resources(cpu: &str, memory: &str, storage: &str) -> Value {
    let amounts = json!({"cpu": cpu, "memory": memory, "ephemeral-storage": storage});
    json!({"requests": amounts, "limits": amounts})
}

/// Raises all resources by hand, and returns those of the container once the init container's are back.
fn resources_after_raising_them(site: &Site, workload: &Value, pod_spec: &str) -> Value {
    let mut workload = workload.clone();
    let spec = workload.pointer_mut(pod_spec).unwrap();
    spec["containers"][0]["resources"] = resources("1", "1Gi", "1Gi");
    spec["initContainers"] = json!([spec["containers"][0].with(json!({"name": "init"}))]);
    site.bundle(workload.name()).deploy(&[&workload]);

    let raise = |list| json!({"op": "replace", "path": format!("{pod_spec}/{list}/0/resources"), "value": resources("2", "2Gi", "2Gi")});
    site.live(&workload).edit(json!([raise("containers"), raise("initContainers")]));

    let repaired = site.live(&workload).until("has its init container back", |live| {
        live.pointer(pod_spec).unwrap()["initContainers"][0]["resources"] == resources("1", "1Gi", "1Gi")
    });
    repaired.pointer(pod_spec).unwrap()["containers"][0]["resources"].clone()
}

const POD_SPEC: &str = "/spec/template/spec";

#[test]
fn cpu_and_memory_of_containers_stay_when_the_manifest_asks_to_preserve_them() {
    let site = Site::start();
    for (workload, pod_spec) in [
        (site.deployment("web"), POD_SPEC),
        (site.stateful_set("db"), POD_SPEC),
        (site.workload("DaemonSet", "agent"), POD_SPEC),
        (site.cron_job("backup"), "/spec/jobTemplate/spec/template/spec"),
    ] {
        let kept =
            resources_after_raising_them(&site, &workload.annotated(PRESERVE_RESOURCES, "true"), pod_spec);
        assert_eq!(kept, resources("2", "2Gi", "1Gi"), "{}", workload["kind"]);
    }
    assert_eq!(
        resources_after_raising_them(&site, &site.deployment("plain"), POD_SPEC),
        resources("1", "1Gi", "1Gi")
    );
}

#[test]
fn cpu_and_memory_stay_when_an_hvpa_scales_vertically() {
    let site = Site::new();
    create_hvpa(&site, "vertical", false, true);
    let site = site.run();

    assert_eq!(
        resources_after_raising_them(&site, &site.deployment("vertical"), POD_SPEC),
        resources("2", "2Gi", "1Gi")
    );
}

#[test]
fn a_job_that_preserves_its_resources_ignores_new_ones() {
    let site = Site::start();
    let job = |cpu| {
        site.job("once")
            .annotated(PRESERVE_RESOURCES, "true")
            .with_container(json!({"resources": {"requests": {"cpu": cpu}}}))
    };
    let bundle = site.deploy(&[&job("1")]);

    bundle.update(&[&job("2")]);

    assert_eq!(site.live(&job("1")).get().container()["resources"]["requests"]["cpu"], "1");
}

#[test]
fn a_rollout_restart_is_not_undone() {
    let site = Site::start();
    let deployment = site.deployment("web");
    let bundle = site.deploy(&[&deployment]);
    let restarted_at = |live: Value| {
        live["spec"]["template"].annotation("kubectl.kubernetes.io/restartedAt").map(String::from)
    };

    site.cluster
        .kubectl()
        .run(["--namespace", &site.namespace, "rollout", "restart", "deployment/web"])
        .unwrap();
    bundle.update(&[&deployment.with_container(json!({"image": "app:2"}))]);
    site.settle();

    assert!(restarted_at(site.live(&deployment).get()).is_some());
}

#[test]
fn a_stateful_set_keeps_its_claim_templates() {
    let site = Site::start();
    let stateful_set = site.stateful_set("db");
    let bundle = site.deploy(&[&stateful_set]);
    let before = site.live(&stateful_set).get();

    let larger = json!([{"metadata": {"name": "data"}, "spec": claim_spec("5Gi")}]);
    bundle.update(&[&stateful_set.with_spec(json!({"replicas": 3, "volumeClaimTemplates": larger}))]);

    let after = site.live(&stateful_set).get();
    assert_eq!(after["spec"]["replicas"], 3);
    assert_eq!(after["spec"]["volumeClaimTemplates"], before["spec"]["volumeClaimTemplates"]);
}

#[test]
fn a_job_keeps_its_generated_selector_and_template_labels() {
    let site = Site::start();
    let job = site.job("once");
    let bundle = site.deploy(&[&job]);
    let before = site.live(&job).get();

    bundle.update(&[&job.with_spec(json!({"backoffLimit": 1}))]);

    let after = site.live(&job).get();
    assert_eq!(after.uid(), before.uid());
    assert_eq!(after["spec"], before["spec"].with(json!({"backoffLimit": 1})));
}

#[test]
fn a_service_account_keeps_its_secrets_whatever_the_manifest_says() {
    let site = Site::start();
    let account = site.object("v1", "ServiceAccount", "web");
    let bundle = site.deploy(&[&account]);
    let lists = |name| json!({"secrets": [{"name": name}], "imagePullSecrets": [{"name": name}]});
    site.live(&account).edit(lists("live"));

    bundle.update(&[&account.with(lists("manifest")).with(json!({"automountServiceAccountToken": false}))]);

    let live = site.live(&account).get();
    assert_eq!(live["automountServiceAccountToken"], false);
    assert_eq!(live.with(lists("live")), live);
}

#[test]
fn a_node_port_service_keeps_its_cluster_ip_and_node_ports() {
    let site = Site::start();
    let with_ports =
        |ports: Value| site.service("web").with_spec(json!({"type": "NodePort", "ports": ports}));
    let service = with_ports(json!([{"name": "http", "port": 80}, {"name": "https", "port": 443}]));
    let bundle = site.deploy(&[&service]);
    let before = site.live(&service).get()["spec"].take();

    // One port is recognised by its number and the other by its name.
    bundle.update(&[&with_ports(json!([{"name": "https", "port": 8443}, {"name": "renamed", "port": 80}]))]);

    let after = site.live(&service).get()["spec"].take();
    assert_eq!(after["ports"][0]["port"], 8443);
    assert_eq!(after["clusterIP"], before["clusterIP"]);
    assert_eq!(after["ports"][0]["nodePort"], before["ports"][1]["nodePort"]);
    assert_eq!(after["ports"][1]["nodePort"], before["ports"][0]["nodePort"]);
}

#[test]
fn a_load_balancer_keeps_what_it_was_given() {
    let site = Site::start();
    let service =
        site.service("web").with_spec(json!({"type": "LoadBalancer", "externalTrafficPolicy": "Local"}));
    let bundle = site.deploy(&[&service]);
    let key = "loadbalancer.openstack.org/load-balancer-id";
    site.live(&service).annotate(key, "42");
    let before = site.live(&service).edit(json!({"spec": {"loadBalancerIP": "127.0.0.9"}}));

    bundle.update(&[&service.with_spec(json!({"selector": {"app": "other"}}))]);

    let after = site.live(&service).get();
    assert!(before["spec"]["healthCheckNodePort"].is_number());
    assert_eq!(after["spec"], before["spec"].with(json!({"selector": {"app": "other"}})));
    assert_eq!(after.annotation(key), Some("42"));
}

#[test]
fn a_service_gives_up_what_its_new_type_cannot_have() {
    let site = Site::start();
    let service = site.service("web");
    let bundle =
        site.deploy(&[&service.with_spec(json!({"type": "LoadBalancer", "externalTrafficPolicy": "Local"}))]);
    let spec = || site.live(&service).get()["spec"].take();
    let cluster_ip = spec()["clusterIP"].take();

    bundle.update(&[&service]);
    assert_eq!((&spec()["type"], &spec()["clusterIP"]), (&json!("ClusterIP"), &cluster_ip));
    assert!(spec()["ports"][0]["nodePort"].is_null() && spec()["healthCheckNodePort"].is_null());

    bundle.update(&[&service.with_spec(json!({"type": "ExternalName", "externalName": "localhost"}))]);
    assert!(spec()["clusterIP"].is_null());

    bundle.update(&[&service]);
    assert!(spec()["clusterIP"].is_string());
}

#[test]
fn a_service_that_should_become_headless_does_not_quietly_keep_its_ip() {
    let site = Site::start();
    let service = site.service("web");
    let bundle = site.deploy(&[&service]);

    bundle.write(&[&service.with_spec(json!({"clusterIP": "None"}))]);

    assert_mentions(&bundle.until_said(APPLY_FAILED), &["clusterIP"]);
}
