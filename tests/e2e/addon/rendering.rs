//! What a template and its config become.

use fleetwright_testbed::parse_yaml;

use super::harness::*;
use crate::support::repository;

/// The work that a cluster gets of `manifests` and a config with this spec.
fn render(addon: &Addon, manifests: &[Value], config: Value) -> Value {
    addon.offer(&["c1"], &addon.template(manifests), config);
    addon.work("c1").until_present()
}

fn pod_spec(workload: &Value) -> &Value {
    &workload["spec"]["template"]["spec"]
}

fn environment(workload: &Value) -> Vec<String> {
    let text = |value: &Value| value.as_str().unwrap().to_owned();
    let variables = items(&workload.container()["env"]).iter();
    variables.map(|variable| format!("{}={}", text(&variable["name"]), text(&variable["value"]))).collect()
}

#[test]
fn a_config_cannot_override_the_built_in_variables() {
    let addon = Addon::new();
    let variables =
        json!([{"name": "CLUSTER_NAME", "value": "x"}, {"name": "INSTALL_NAMESPACE", "value": "x"}]);
    let manifests = [config_map("settings", "{{CLUSTER_NAME}} in {{INSTALL_NAMESPACE}}")];
    let work = render(
        &addon,
        &manifests,
        json!({"customizedVariables": variables, "agentInstallNamespace": "here"}),
    );
    assert_eq!(value_in(&work), format!("{} in here", addon.cluster("c1")));
}

#[test]
fn values_stay_text_and_an_unclosed_brace_is_harmless() {
    let value = "a\"b\\n\n\", \"injected\": \"{{CLUSTER_NAME}}";
    let manifests = [config_map("settings", "{{VALUE}}"), config_map("unclosed", "{{VALUE")];
    let work = render(&Addon::new(), &manifests, setting(value));
    assert_eq!(manifest(&work, "ConfigMap", "settings")["data"], json!({"value": value}));
    assert_eq!(manifest(&work, "ConfigMap", "unclosed")["data"]["value"], "{{VALUE");
}

#[test]
fn objects_move_to_the_configs_namespace_unless_that_is_empty() {
    let addon = Addon::new();
    let binding = cluster_object("rbac.authorization.k8s.io/v1", "ClusterRoleBinding", "agent").with(
        json!({"subjects": [{"kind": "ServiceAccount", "name": "agent", "namespace": TEMPLATE_NAMESPACE}]}),
    );
    let namespace = cluster_object("v1", "Namespace", TEMPLATE_NAMESPACE);
    let assert_in = |work: &Value, namespace: &str| {
        manifest(work, "Namespace", namespace);
        assert_eq!(manifest(work, "Deployment", "agent")["metadata"]["namespace"], namespace);
        let binding = manifest(work, "ClusterRoleBinding", "agent");
        assert_eq!(binding["subjects"][0]["namespace"], namespace);
        assert_eq!(binding["metadata"], json!({"name": "agent"}));
        addon.on("c1").until("tells its namespace", |add_on| add_on["status"]["namespace"] == namespace);
    };
    let first = render(&addon, &[namespace, workload("Deployment", "agent"), binding], json!({}));
    assert_in(&first, DEFAULT_NAMESPACE);

    live(&addon.config("default", "")).edit(json!({"spec": {"agentInstallNamespace": ""}}));
    assert_in(
        &addon.work("c1").until("has changed", |work| work["spec"] != first["spec"]),
        TEMPLATE_NAMESPACE,
    );
}

#[test]
fn a_mirror_reaches_every_container_of_every_pod() {
    let init = json!({"initContainers": [{"name": "init", "image": "q.io/a/init:1"}, {"name": "other", "image": "z.io/y:1"}]});
    let manifests =
        [workload("Deployment", "d").with_pod_spec(init), workload("DaemonSet", "s"), workload("Job", "j")];
    let work =
        render(&Addon::new(), &manifests, json!({"registries": [{"source": "q.io/a", "mirror": "r.io/b/"}]}));
    for (kind, name) in [("Deployment", "d"), ("DaemonSet", "s"), ("Job", "j")] {
        assert_eq!(manifest(&work, kind, name).container()["image"], "r.io/b/x:1", "{kind}");
    }
    let init = &pod_spec(manifest(&work, "Deployment", "d"))["initContainers"];
    assert_eq!([&init[0]["image"], &init[1]["image"]], ["r.io/b/init:1", "z.io/y:1"]);
}

#[test]
fn a_clusters_own_mirrors_apply_until_the_config_has_some() {
    let addon = Addon::new();
    addon.install(&["c1"]);
    let until_image = |image: &str| {
        addon
            .work("c1")
            .until(image, |work| manifest(work, "Deployment", "agent").container()["image"] == image)
    };
    let mirrors = json!({"registries": [{"source": "", "mirror": "local.io"}]}).to_string();
    addon.managed_cluster("c1").annotate("open-cluster-management.io/image-registries", mirrors);
    until_image("local.io/x:1");
    live(&addon.config("default", ""))
        .edit(json!({"spec": {"registries": [{"source": "q.io", "mirror": "r.io"}]}}));
    until_image("r.io/a/x:1");
}

#[test]
fn the_last_matching_rule_sets_a_containers_resources() {
    let [general, specific] = [json!({"limits": {"cpu": "1"}}), json!({"requests": {"memory": "64Mi"}})];
    let rules = json!([
        {"containerID": "*:*:*", "resources": general},
        {"containerID": "deployments:d:c", "resources": specific},
    ]);
    let containers = json!({"containers": [{"name": "c", "image": "x"}, {"name": "cc", "image": "x"}]});
    let manifests =
        ["Deployment", "DaemonSet"].map(|kind| workload(kind, "d").with_pod_spec(containers.clone()));
    let work = render(&Addon::new(), &manifests, json!({"resourceRequirements": rules}));
    let resources =
        |kind, index: usize| &pod_spec(manifest(&work, kind, "d"))["containers"][index]["resources"];
    assert_eq!(resources("Deployment", 0), &specific);
    assert_eq!(resources("Deployment", 1), &general);
    assert_eq!(resources("DaemonSet", 0), &general);
}

#[test]
fn tolerations_apply_with_or_without_a_node_selector() {
    let own = json!({"nodeSelector": {"from": "template"}, "tolerations": [{"key": "template"}]});
    let manifests = [workload("Deployment", "d").with_pod_spec(own.clone())];
    let alone = json!({"tolerations": [{"key": "config", "operator": "Exists"}]});
    let both = alone.with(json!({"nodeSelector": {"zone": "a"}}));
    let addon = Addon::new();
    for (addon, placement) in [(&addon, alone), (&addon.neighbour(), both)] {
        let work = render(addon, &manifests, json!({"nodePlacement": placement}));
        let pod = pod_spec(manifest(&work, "Deployment", "d"));
        assert_eq!(pod["tolerations"], placement["tolerations"]);
        assert_eq!(&pod["nodeSelector"], placement.get("nodeSelector").unwrap_or(&own["nodeSelector"]));
    }
}

#[test]
fn a_proxy_becomes_variables_and_a_mounted_bundle() {
    let addon = Addon::new();
    let proxy = json!({"httpsProxy": "https://proxy.test", "noProxy": "local", "caBundle": "YnVuZGxl"});
    let manifests =
        [workload("Deployment", "d").with_container(json!({"env": [{"name": "OWN", "value": "1"}]}))];
    let work = render(&addon, &manifests, json!({"proxyConfig": proxy, "agentInstallNamespace": "here"}));
    let deployment = manifest(&work, "Deployment", "d");
    assert_eq!(
        environment(deployment),
        [
            "OWN=1",
            &format!("CLUSTER_NAME={}", addon.cluster("c1")),
            "INSTALL_NAMESPACE=here",
            "HTTPS_PROXY=https://proxy.test",
            "https_proxy=https://proxy.test",
            "NO_PROXY=local",
            "no_proxy=local",
            "CA_BUNDLE_FILE_PATH=/managed/proxy-ca/ca-bundle.crt",
        ]
    );
    let bundle = manifest(&work, "ConfigMap", &format!("{}-proxy-ca", addon.name));
    assert_eq!([&bundle["metadata"]["namespace"], &bundle["data"]["ca-bundle.crt"]], ["here", "bundle"]);
    assert_eq!(pod_spec(deployment)["volumes"][0]["configMap"]["name"], bundle.name());
    assert_eq!(deployment.container()["volumeMounts"][0]["mountPath"], "/managed/proxy-ca");
}

#[test]
fn upstreams_example_templates_are_delivered_with_their_credentials_mounted() {
    let Ok(examples) = repository("../shared/upstream/ocm/examples").read_dir() else { return };
    let first = Addon::new();
    for file in examples {
        let addon = first.neighbour();
        let example = parse_yaml(&std::fs::read_to_string(file.unwrap().path()).unwrap()).unwrap().remove(0);
        let template =
            example.with(json!({"metadata": {"name": addon.name}, "spec": {"addonName": addon.name}}));
        addon.offer(
            &["c1"],
            &template,
            json!({"customizedVariables": [{"name": "LOG_LEVEL", "value": "4"}]}),
        );

        // As the klusterlet does.
        eventually("the driver is chosen", || {
            let mut add_on =
                addon.on("c1").until("is registered", |add_on| add_on["status"]["registrations"].is_array());
            add_on["status"]["registrations"][0]["kubeClient"]["driver"] = "csr".into();
            hub().client().resource_of(&add_on).replace_status(&add_on)
        });
        addon.complete("c1");
        addon.on("c1").until_state(AVAILABLE);

        let work = addon.work("c1").get();
        assert!(!work["spec"].to_string().contains("{{"), "{work}");
        let agent = manifest(&work, "DaemonSet", "hello-template-agent-ds");
        assert_eq!(
            environment(agent)[..2],
            ["LOG_LEVEL=4", "HUB_KUBECONFIG=/managed/hub-kubeconfig/kubeconfig"]
        );
        let secrets =
            items(&pod_spec(agent)["volumes"]).iter().map(|volume| volume["secret"]["secretName"].clone());
        let expected = ["hub-kubeconfig", "example.com-signer-name-client-cert"];
        assert_eq!(secrets.collect::<Vec<_>>(), expected.map(|suffix| format!("{}-{suffix}", addon.name)));
        let mounts = items(&agent.container()["volumeMounts"]).iter().map(|mount| &mount["mountPath"]);
        assert_eq!(
            mounts.collect::<Vec<_>>(),
            ["/managed/hub-kubeconfig", "/managed/example.com-signer-name"]
        );
    }
}

#[test]
fn what_another_manager_left_unmirrored_and_untolerated_changes_only_with_a_rollout() {
    let addon = Addon::alone();
    let init = json!({"initContainers": [{"name": "init", "image": "q.io/init"}]});
    let config = json!({
        "registries": [{"source": "q.io", "mirror": "r.io"}],
        "nodePlacement": {"tolerations": [{"key": "config"}]},
    });
    let ours = render(&addon, &[workload("Deployment", "d").with_pod_spec(init.clone())], config);
    addon.stop_manager();
    let theirs = manifests(&ours)[0].with_pod_spec(init).with_pod_spec(json!({"tolerations": null}));
    let theirs = addon.work("c1").edit(json!({"spec": {"workload": {"manifests": [theirs]}}}));
    assert_ne!(theirs["spec"], ours["spec"]);

    addon.restart_manager(&[]);
    addon.settle();
    assert_eq!(addon.work("c1").get()["spec"], theirs["spec"]);

    addon.change_to("v2");
    addon.work("c1").until("is rendered in full", |work| work["spec"] == ours["spec"]);
}
