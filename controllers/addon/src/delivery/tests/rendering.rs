use super::*;

/// The one manifest that `manifest` becomes.
fn rendered(manifest: Value, config: Value) -> Value {
    Hub::new([manifest]).with(config).installed().manifests(DEPLOY)[0].clone()
}

fn pod(manifest: &Value) -> &Value {
    &manifest["spec"]["template"]["spec"]
}

fn error(mut hub: Hub) -> String {
    assert_eq!(hub.pass(), NO_WRITES);
    assert_eq!(hub.says("ManifestApplied"), "False ManifestWorkApplyFailed");
    assert_eq!(hub.plan().works, Works::Failed(hub.message("ManifestApplied").to_owned()));
    hub.message("ManifestApplied").to_owned()
}

#[test]
fn variables_are_replaced_as_text_and_other_braces_stay() {
    let config = json!({"agentInstallNamespace": "n", "customizedVariables": [
        {"name": "CLUSTER_NAME", "value": "x"},
        {"name": "INSTALL_NAMESPACE", "value": "x"},
        {"name": "QUOTE", "value": "a\"b\\\n"},
        {"name": "NESTED", "value": "{{QUOTE}}"},
        {"name": "EMPTY"},
    ]});
    for (text, expected) in [
        ("{{CLUSTER_NAME}}/{{INSTALL_NAMESPACE}}", "c1/n"),
        ("{{QUOTE}}", "a\"b\\\n"),
        ("{{NESTED}}", "{{QUOTE}}"),
        ("é{{EMPTY}}é", "éé"),
        ("{{{CLUSTER_NAME}}}", "{c1}"),
        ("{{open {{CLUSTER_NAME}} {{CLUSTER_NAME", "{{open c1 {{CLUSTER_NAME"),
        ("{{ QUOTE }} {{.Values.a}} {{}} {{1}} {{é}}", "{{ QUOTE }} {{.Values.a}} {{}} {{1}} {{é}}"),
    ] {
        assert_eq!(rendered(config_map("m", text), config.clone())["data"]["text"], expected);
    }
    let keyed = patched(object("v1", "ConfigMap", "m"), json!({"data": {"{{CLUSTER_NAME}}": ""}}));
    assert_eq!(rendered(keyed, config)["data"], json!({"c1": ""}));
}

#[test]
fn bad_input_is_explained_and_delivers_nothing() {
    let large = json!({"customizedVariables": [{"name": "A", "value": "x".repeat(1024)}]});
    let rule = |id: &str| json!({"resourceRequirements": [{"containerID": id, "resources": {}}]});
    for (manifest, config, expected) in [
        (config_map("m", "{{LEVEL}}"), json!({}), "ConfigMap own/m: variable LEVEL has no value"),
        (config_map("m", "{{HUB_KUBECONFIG}}"), json!({}), "variable HUB_KUBECONFIG"),
        (config_map("m", &"{{A}}".repeat(9000)), large, "more than 8 MiB"),
        (
            patched(config_map("m", ""), json!({"data": {"$serde_json::private::{{A}}": "1"}})),
            json!({"customizedVariables": [{"name": "A", "value": "RawValue"}]}),
            "is reserved",
        ),
        (deployment("d"), rule("*:(:*"), "not a regular expression"),
        (deployment("d"), rule("*:((a{99}){99}){99}:*"), "too complex"),
        (deployment("d"), rule("*:a:b:c"), "<resource>:<name>:<container>"),
        (deployment("d"), json!({"proxyConfig": {"caBundle": "!"}}), "not base64"),
    ] {
        let message = error(Hub::new([manifest]).with(config));
        assert!(message.contains(expected), "{message}");
    }
}

#[test]
fn the_config_moves_objects_unless_its_namespace_is_empty() {
    let binding = json!({"apiVersion": "rbac.authorization.k8s.io/v1", "kind": "ClusterRoleBinding",
        "metadata": {"name": "b"}, "subjects": [{"name": "s", "namespace": "own"}]});
    let namespace = json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "own"}});
    for (given, expected) in [(names::DEFAULT_NAMESPACE, names::DEFAULT_NAMESPACE), ("", "own")] {
        let config = json!({"agentInstallNamespace": given});
        assert_eq!(rendered(deployment("d"), config.clone())["metadata"]["namespace"], expected);
        assert_eq!(rendered(namespace.clone(), config.clone())["metadata"], json!({"name": expected}));
        let binding = rendered(binding.clone(), config.clone());
        assert_eq!(binding["metadata"], json!({"name": "b"}));
        assert_eq!(binding["subjects"][0]["namespace"], expected);
        assert_eq!(Hub::new([deployment("d")]).with(config).plan().namespace.unwrap(), expected);
    }
    let daemons = patched(workload("apps/v1", "DaemonSet", "s"), json!({"metadata": {"namespace": "nodes"}}));
    assert_eq!(Hub::new([daemons.clone(), deployment("d")]).plan().namespace.unwrap(), "own");
    assert_eq!(Hub::new([daemons]).plan().namespace.unwrap(), "nodes");
    assert_eq!(Hub::new([config_map("m", "")]).plan().namespace.unwrap(), names::DEFAULT_NAMESPACE);
}

#[test]
fn the_last_mirror_that_changes_an_image_wins_in_every_pod_spec() {
    let job = patched(
        workload("batch/v1", "Job", "j"),
        json!({"spec": {"template": {"spec": {"initContainers": [{"image": "q.io/a/x:1"}]}}}}),
    );
    for (rules, expected) in [
        (&[("q.io/a", "r.io/b")][..], "r.io/b/x:1"),
        (&[("q.io/a/", "r.io/b/")], "r.io/b/x:1"),
        (&[("", "r.io")], "r.io/x:1"),
        (&[("q.io", "r.io"), ("r.io", "s.io"), ("q.io", "q.io")], "r.io/a/x:1"),
        (&[("q.io", "r.io"), ("q.io/a", "s.io")], "s.io/x:1"),
    ] {
        let rules = Value::from_iter(rules.iter().map(|rule| json!({"source": rule.0, "mirror": rule.1})));
        let config = json!({"registries": rules});
        assert_eq!(pod(&rendered(deployment("d"), config.clone()))["containers"][0]["image"], expected);
        let job = rendered(job.clone(), config);
        assert_eq!(pod(&job)["initContainers"][0]["image"], expected);
        assert_eq!(pod(&job)["containers"], json!([{"name": "c", "image": expected}]));
    }
}

#[test]
fn the_clusters_mirrors_apply_unless_the_config_has_its_own() {
    let mut hub = Hub::new([deployment("d")]).installed();
    let cluster = |text: &str| Some(Cluster { registries: Some(text.to_owned()), ..Cluster::default() });
    hub.cluster = cluster(r#"{"registries":[{"mirror":"c.io"}]}"#);
    hub.pass();
    assert_eq!(pod(&hub.manifests(DEPLOY)[0])["containers"][0]["image"], "c.io/x:1");
    hub.cluster = cluster("{");
    hub.config = Some(json!({"registries": [{"mirror": "d.io"}]}));
    hub.pass();
    assert_eq!(pod(&hub.manifests(DEPLOY)[0])["containers"][0]["image"], "d.io/x:1");
    assert!(error(hub.with(json!({}))).contains("image-registries"));
}

#[test]
fn the_last_matching_requirement_replaces_a_containers_resources() {
    for (id, expected) in [
        ("deployments:dd:c", "2"),
        ("*:d+:b|c", "2"),
        ("deployments:d:c", "1"),
        ("*:d|e:*", "1"),
        ("daemonsets:*:*", "1"),
    ] {
        let rule = |id, cpu| json!({"containerID": id, "resources": {"limits": {"cpu": cpu}}});
        let manifest =
            rendered(deployment("dd"), json!({"resourceRequirements": [rule("*:*:*", "1"), rule(id, "2")]}));
        assert_eq!(
            pod(&manifest)["containers"][0]["resources"],
            json!({"limits": {"cpu": expected}}),
            "{id}"
        );
    }
}

#[test]
fn tolerations_apply_with_or_without_a_selector() {
    let own = json!({"nodeSelector": {"own": "1"}, "tolerations": [{"key": "own"}]});
    let manifest = patched(deployment("d"), json!({"spec": {"template": {"spec": own}}}));
    let (selector, tolerations) = (json!({"new": "1"}), json!([{"key": "new"}]));
    for (placement, expected) in [
        (json!({}), [&own["nodeSelector"], &own["tolerations"]]),
        (json!({"tolerations": tolerations}), [&own["nodeSelector"], &tolerations]),
        (json!({"nodeSelector": selector}), [&selector, &Value::Null]),
        (json!({"nodeSelector": selector, "tolerations": tolerations}), [&selector, &tolerations]),
    ] {
        let manifest = rendered(manifest.clone(), json!({"nodePlacement": placement}));
        assert_eq!([&pod(&manifest)["nodeSelector"], &pod(&manifest)["tolerations"]], expected);
    }
}

#[test]
fn agents_get_their_environment_and_volumes_in_a_fixed_order() {
    let proxy = json!({"httpsProxy": "https://p", "noProxy": "local", "caBundle": "UEVN"});
    let mut hub =
        Hub::new([deployment("d")]).with(json!({"agentInstallNamespace": "n", "proxyConfig": proxy}));
    hub.template["registration"] =
        json!([{"type": "KubeClient"}, {"type": "CustomSigner", "customSigner": {"signerName": "e.io/s"}}]);
    hub.pass();
    let [agent, ca] = hub.manifests(DEPLOY) else { panic!("expected two manifests") };
    assert_eq!(ca["metadata"], json!({"name": "a-proxy-ca", "namespace": "n"}));
    assert_eq!(ca["data"], json!({"ca-bundle.crt": "PEM"}));
    let env = [
        ("HUB_KUBECONFIG", "/managed/hub-kubeconfig/kubeconfig"),
        ("CLUSTER_NAME", "c1"),
        ("INSTALL_NAMESPACE", "n"),
        ("HTTPS_PROXY", "https://p"),
        ("https_proxy", "https://p"),
        ("NO_PROXY", "local"),
        ("no_proxy", "local"),
        ("CA_BUNDLE_FILE_PATH", "/managed/proxy-ca/ca-bundle.crt"),
    ];
    let container = &pod(agent)["containers"][0];
    assert_eq!(container["env"], json!(env.map(|(name, value)| json!({"name": name, "value": value}))));
    let mounts = json!([
        {"name": "hub-kubeconfig", "mountPath": "/managed/hub-kubeconfig"},
        {"name": "cert-e-io-s", "mountPath": "/managed/e.io-s"},
        {"name": "proxy-ca-bundle", "mountPath": "/managed/proxy-ca"},
    ]);
    assert_eq!(container["volumeMounts"], mounts);
    let volumes = json!([
        {"name": "hub-kubeconfig", "secret": {"secretName": "a-hub-kubeconfig"}},
        {"name": "cert-e-io-s", "secret": {"secretName": "a-e.io-s-client-cert"}},
        {"name": "proxy-ca-bundle", "configMap": {"name": "a-proxy-ca"}},
    ]);
    assert_eq!(pod(agent)["volumes"], volumes);
}

#[test]
fn open_cluster_managements_examples_render_if_they_are_at_hand() {
    let folder = concat!(env!("CARGO_MANIFEST_DIR"), "/../../../shared/upstream/ocm/examples");
    for file in std::fs::read_dir(folder).into_iter().flatten() {
        let path = file.unwrap().path();
        fleetwright_apply::decode::objects(&std::fs::read(&path).unwrap(), |template| {
            let mut hub =
                Hub::new([]).with(json!({"customizedVariables": [{"name": "LOG_LEVEL", "value": "4"}]}));
            hub.template = template.unwrap()["spec"].take();
            assert_eq!(hub.pass(), [format!("create {DEPLOY}")], "{path:?}: {:?}", hub.conditions);
            assert!(!hub.works[DEPLOY].to_string().contains("{{"));
            assert_eq!(hub.pass(), NO_WRITES);
        });
    }
}
