//! What the values make of the chart. Needs no cluster.

use std::collections::BTreeSet;
use std::process::Command;

use fleetwright_testbed::parse_yaml;
use serde_json::{Value, json};

use super::release::{CHART, Manifest, items, text};
use crate::support::release::only_controllers;
use crate::support::{BINARY, repository};

fn fleetwright(arguments: &[&str]) -> String {
    let output = Command::new(BINARY).args(arguments).env_clear().output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

fn chart_file(name: &str) -> Value {
    parse_yaml(&std::fs::read_to_string(repository(CHART).join(name)).unwrap()).unwrap().remove(0)
}

/// The values that hold `value` at a dotted path.
fn values_with(settings: impl IntoIterator<Item = (impl AsRef<str>, Value)>) -> Value {
    let mut values = json!({});
    for (path, value) in settings {
        *path.as_ref().split('.').fold(&mut values, |values, key| &mut values[key]) = value;
    }
    values
}

fn selects(selector: &Value, object: &Value) -> bool {
    selector.as_object().unwrap().iter().all(|(key, value)| &object["metadata"]["labels"][key] == value)
}

#[test]
fn every_flag_of_run_is_a_value() {
    let ours = |key: &str| format!("controllers.managed-resource.{key}");
    let collector = |key: &str| format!("controllers.garbage-collector.{key}");
    let policies = |key: &str| format!("controllers.network-policy.{key}");
    let available = |key: &str| format!("controllers.high-availability-config.{key}");
    let system = |key: &str| format!("controllers.system-components-config.{key}");
    let addon = |key: &str| format!("controllers.addon.{key}");
    let info = |key: &str| format!("controllers.cluster-info.{key}");
    let capi = |key: &str| format!("controllers.capi-provider.{key}");
    let servers = |key: &str| format!("controllers.rke2-control-plane.{key}");
    let bootstrap = |key: &str| format!("controllers.rke2-bootstrap.{key}");
    let top = str::to_owned;
    let table = [
        (top("kubeconfig.secretName"), json!("hub"), "--kubeconfig=/etc/fleetwright/kubeconfig/kubeconfig"),
        (top("standalone"), json!(true), "--standalone=true"),
        (top("context"), json!("east"), "--context=east"),
        (top("watchNamespaces"), json!(["a", "b"]), "--watch-namespaces=a,b"),
        (top("crossNamespaceReferences"), json!(false), "--cross-namespace-references=false"),
        (top("trustedNamespaces"), json!(["a", "c"]), "--trusted-namespaces=a,c"),
        (ours("ownNamespaceOnly"), json!(true), "--managed-resource-own-namespace-only=true"),
        (ours("defaultServiceAccount"), json!("d"), "--managed-resource-default-service-account=d"),
        (ours("rbac.serviceAccounts"), json!(["h"]), "--managed-resource-service-accounts=h,d"),
        (addon("permissionNamespaces"), json!(["e"]), "--addon-permission-namespaces=e"),
        (addon("signerNamespaces"), json!(["f"]), "--addon-signer-namespaces=f"),
        (capi("namespaces"), json!(["g"]), "--capi-provider-namespaces=g"),
        (top("leaderElect.enabled"), json!(false), "--leader-elect=false"),
        (top("leaderElect.leaseDuration"), json!("31s"), "--leader-elect-lease-duration=31s"),
        (top("leaderElect.renewDeadline"), json!("21s"), "--leader-elect-renew-deadline=21s"),
        (top("leaderElect.retryPeriod"), json!("3s"), "--leader-elect-retry-period=3s"),
        (top("leaderElect.resourceName"), json!("lock"), "--leader-elect-resource-name=lock"),
        (top("remote.probePeriod"), json!("9s"), "--remote-probe-period=9s"),
        (top("remote.timeout"), json!("8s"), "--remote-timeout=8s"),
        (top("reconcileTimeout"), json!("4m"), "--reconcile-timeout=4m"),
        (top("shutdownTimeout"), json!("6s"), "--shutdown-timeout=6s"),
        (top("log.format"), json!("text"), "--log-format=text"),
        (top("log.level"), json!("debug"), "--log-level=debug"),
        (top("health.port"), json!(1081), "--health-probe-bind-address=:1081"),
        (top("metrics.port"), json!(1080), "--metrics-bind-address=:1080"),
        (top("metrics.secure"), json!(true), "--metrics-secure=true"),
        (
            top("metrics.certSecretName"),
            json!("own"),
            "--metrics-cert-path=/etc/fleetwright/metrics-cert-path",
        ),
        (top("webhook.port"), json!(1443), "--webhook-bind-address=:1443"),
        (top("webhook.url"), json!("https://hub.example"), "--webhook-url=https://hub.example"),
        (
            top("webhook.certSecretName"),
            json!("tls"),
            "--webhook-cert-path=/etc/fleetwright/webhook-cert-path",
        ),
        (top("webhook.certValidity"), json!("48h"), "--webhook-cert-validity=48h"),
        (top("webhook.shutdownDelay"), json!("7s"), "--webhook-shutdown-delay=7s"),
        (ours("takeOver"), json!(true), "--take-over=managed-resource"),
        (ours("concurrency"), json!(2_000_000), "--managed-resource-concurrency=2000000"),
        (ours("class"), json!("*"), "--managed-resource-class=*"),
        (ours("clusterId"), json!("<default>"), "--managed-resource-cluster-id=<default>"),
        (ours("managedByLabel"), json!("us"), "--managed-resource-managed-by-label=us"),
        (ours("alwaysUpdate"), json!(true), "--managed-resource-always-update=true"),
        (ours("syncPeriod"), json!("2m"), "--managed-resource-sync-period=2m"),
        (ours("targetNamespaces"), json!(["c"]), "--managed-resource-target-namespaces=c"),
        (
            ours("targetKubeconfig"),
            json!({"secretName": "target", "key": "value"}),
            "--managed-resource-target-kubeconfig=/etc/fleetwright/managed-resource-target-kubeconfig/value",
        ),
        (
            available("defaultNotReadyTolerationSeconds"),
            json!(0),
            "--high-availability-config-default-not-ready-toleration-seconds=0",
        ),
        (
            available("defaultUnreachableTolerationSeconds"),
            json!(9),
            "--high-availability-config-default-unreachable-toleration-seconds=9",
        ),
        (top("controllers.placement.concurrency"), json!(5), "--placement-concurrency=5"),
        (top("controllers.placement.outageGracePeriod"), json!("3m"), "--placement-outage-grace-period=3m"),
        (system("optIn"), json!(true), "--system-components-config-opt-in=true"),
        (system("nodeSelector"), json!({"a": "b"}), r#"--system-components-config-node-selector={"a":"b"}"#),
        (
            system("podNodeSelector"),
            json!({"c": "d"}),
            r#"--system-components-config-pod-node-selector={"c":"d"}"#,
        ),
        (
            system("podTolerations"),
            json!([{"key": "e"}]),
            r#"--system-components-config-pod-tolerations=[{"key":"e"}]"#,
        ),
        (top("controllers.cluster-import.concurrency"), json!(5), "--cluster-import-concurrency=5"),
        (top("controllers.cluster-import.tokenValidity"), json!("2h"), "--cluster-import-token-validity=2h"),
        (
            top("controllers.cluster-import.unavailableAfter"),
            json!("9s"),
            "--cluster-import-unavailable-after=9s",
        ),
        (top("controllers.cluster-import.detachTimeout"), json!("7m"), "--cluster-import-detach-timeout=7m"),
        (addon("concurrency"), json!(7), "--addon-concurrency=7"),
        (addon("uninstallGracePeriod"), json!("0s"), "--addon-uninstall-grace-period=0s"),
        (addon("requireAvailable"), json!(true), "--addon-require-available=true"),
        (info("concurrency"), json!(8), "--cluster-info-concurrency=8"),
        (info("nodeListBytes"), json!(2_000_000), "--cluster-info-node-list-bytes=2000000"),
        (info("historyOrder"), json!("newest-first"), "--cluster-info-history-order=newest-first"),
        (info("loggingCaSecret"), json!("logs/ca"), "--cluster-info-logging-ca-secret=logs/ca"),
        (info("loggingIngress"), json!("logs/a"), "--cluster-info-logging-ingress=logs/a"),
        (info("loggingService"), json!("logs/b"), "--cluster-info-logging-service=logs/b"),
        (info("loggingRoute"), json!("logs/c"), "--cluster-info-logging-route=logs/c"),
        (info("loggingPort"), json!(4443), "--cluster-info-logging-port=4443"),
        (capi("concurrency"), json!(3), "--capi-provider-concurrency=3"),
        (capi("mode"), json!("mirror"), "--capi-provider-mode=mirror"),
        (capi("certificates"), json!("builtin"), "--capi-provider-certificates=builtin"),
        (capi("certificateValidity"), json!("72h"), "--capi-provider-certificate-validity=72h"),
        (capi("rancherRegistry"), json!(true), "--capi-provider-rancher-registry=true"),
        (
            capi("caFile.secretName"),
            json!("roots"),
            "--capi-provider-ca-file=/etc/fleetwright/capi-provider-ca-file/ca.crt",
        ),
        (capi("githubUrl"), json!("https://a.example"), "--capi-provider-github-url=https://a.example"),
        (
            capi("githubApiUrl"),
            json!("https://b.example"),
            "--capi-provider-github-api-url=https://b.example",
        ),
        (capi("downloadTimeout"), json!("5m"), "--capi-provider-download-timeout=5m"),
        (servers("concurrency"), json!(5), "--rke2-control-plane-concurrency=5"),
        (servers("etcdCheckPeriod"), json!("11s"), "--rke2-control-plane-etcd-check-period=11s"),
        (servers("memberRemovalWait"), json!("12s"), "--rke2-control-plane-member-removal-wait=12s"),
        (bootstrap("concurrency"), json!(6), "--rke2-bootstrap-concurrency=6"),
        (
            bootstrap("crossNamespaceReferences"),
            json!(false),
            "--rke2-bootstrap-cross-namespace-references=false",
        ),
        (
            top("controllers.projected-token-mount.expirationSeconds"),
            json!(601),
            "--projected-token-mount-expiration-seconds=601",
        ),
        (top("controllers.kubernetes-service-host.host"), json!("api"), "--kubernetes-service-host-host=api"),
        (collector("concurrency"), json!(9), "--garbage-collector-concurrency=9"),
        (collector("syncPeriod"), json!("2h"), "--garbage-collector-sync-period=2h"),
        (collector("minimumAge"), json!("3h"), "--garbage-collector-minimum-age=3h"),
        (top("controllers.token-requestor.concurrency"), json!(2), "--token-requestor-concurrency=2"),
        (top("controllers.token-requestor.audiences"), json!(["a", "b"]), "--token-requestor-audiences=a,b"),
        (top("controllers.token-requestor.class"), json!("shoot"), "--token-requestor-class=shoot"),
        (top("controllers.token-invalidator.concurrency"), json!(3), "--token-invalidator-concurrency=3"),
        (top("controllers.work.concurrency"), json!(5), "--work-concurrency=5"),
        (top("controllers.work.hubUrl"), json!("https://hub:6443"), "--work-hub-url=https://hub:6443"),
        (
            top("controllers.work.hubCaFile.secretName"),
            json!("ca"),
            "--work-hub-ca-file=/etc/fleetwright/work-hub-ca-file/ca.crt",
        ),
        (top("controllers.work.tokenValidity"), json!("9h"), "--work-token-validity=9h"),
        (top("controllers.work.leaseGrace"), json!("2m"), "--work-lease-grace=2m"),
        (policies("concurrency"), json!(11), "--network-policy-concurrency=11"),
        (
            policies("namespaceSelectors"),
            json!([{"matchLabels": {"a": "b"}}, {}]),
            r#"--network-policy-namespace-selectors=[{"matchLabels":{"a":"b"}},{}]"#,
        ),
        (
            policies("ingressControllerSelector"),
            json!({"namespace": "edge", "podSelector": {}}),
            r#"--network-policy-ingress-controller-selector={"namespace":"edge","podSelector":{}}"#,
        ),
    ];
    let mut values = values_with(table.iter().map(|(path, value, _)| (path, value.clone())));
    values["replicas"] = json!(1);
    let mut names =
        Vec::from_iter(chart_file("values.yaml")["controllers"].as_object().unwrap().keys().cloned());
    names.sort_unstable();
    names.iter().for_each(|name| values["controllers"][name]["enabled"] = json!(true));
    let controllers = format!("--controllers={}", names.join(","));
    let manifest = Manifest::try_render("east", "hubs", &values).unwrap();

    let mut expected = BTreeSet::from([
        "--instance=east",
        "--namespace=hubs",
        "--webhook-create-configurations=true",
        &controllers,
    ]);
    expected.extend(table.iter().map(|(_, _, argument)| *argument));
    assert_eq!(BTreeSet::from_iter(manifest.arguments().split_off(1)), expected);

    let help = fleetwright(&["run", "--help"]);
    // Descriptions are indented further than flags.
    let flags = help.lines().filter_map(|line| line.strip_prefix("      --"));
    let offered: BTreeSet<_> = flags.filter_map(|flag| flag.split([' ', '[', '=']).next()).collect();
    assert_eq!(offered, expected.iter().filter_map(|argument| argument[2..].split('=').next()).collect());
}

#[test]
fn each_controller_brings_the_crds_that_the_binary_prints_for_it() {
    let defaults = chart_file("values.yaml");
    let names: Vec<_> = defaults["controllers"].as_object().unwrap().keys().collect();
    let mut seen = 0;
    for name in &names {
        let toggles =
            names.iter().map(|other| (format!("controllers.{other}.enabled"), json!(other == name)));
        let mut values = values_with(toggles);
        values["controllers"]["kubernetes-service-host"]["host"] = json!("api.example");
        let manifest = Manifest::try_render("fleetwright", "fleetwright-system", &values).unwrap();
        // Helm writes whole numbers without a fraction.
        let printed = fleetwright(&["crds", "--controllers", name]);
        let whole = |line| str::strip_suffix(line, ".0").filter(|it| it.contains("imum: ")).unwrap_or(line);
        let printed = Vec::from_iter(printed.lines().map(whole)).join("\n");
        let mut printed = parse_yaml(&printed).unwrap();
        for crd in &mut printed {
            crd["metadata"]["annotations"]["helm.sh/resource-policy"] = json!("keep");
        }

        let rendered = manifest.all("CustomResourceDefinition");
        assert_eq!(rendered.len(), printed.len(), "{name}");
        assert!(printed.iter().all(|crd| rendered.contains(&crd)), "{name}");
        seen += printed.len();
    }
    assert!(seen > 0);
}

#[test]
fn converted_crds_name_the_releases_own_webhook_and_no_ca() {
    let service = json!({"namespace": "010", "name": "east-webhook", "path": "/convert", "port": 443});
    for (url, expected) in [
        ("", json!({"service": service})),
        ("https://hub.example", json!({"url": "https://hub.example/convert"})),
        ("https://hub.example:8443/a/", json!({"url": "https://hub.example:8443/a/convert"})),
    ] {
        let manifest = Manifest::try_render("east", "010", &json!({"webhook": {"url": url}})).unwrap();
        let addresses =
            manifest.0.iter().filter_map(|crd| crd.pointer("/spec/conversion/webhook/clientConfig"));
        assert_eq!(addresses.collect::<Vec<_>>(), [&expected; 6]);
    }
}

#[test]
fn webhook_configurations_are_empty_and_exist_only_where_the_manager_will_fill_them() {
    for (values, count, creates) in [
        (json!({}), 2, false),
        (json!({"controllers": only_controllers(&["addon"])}), 0, false),
        (json!({"webhook": {"enabled": false}}), 0, false),
        (json!({"kubeconfig": {"secretName": "hub"}}), 0, true),
    ] {
        let manifest = Manifest::render(&values);
        let made =
            ["Mutating", "Validating"].map(|it| manifest.all(&format!("{it}WebhookConfiguration"))).concat();
        assert_eq!(made.len(), count, "{values}");
        assert!(
            made.iter().all(|it| it["metadata"]["name"] == "fleetwright.system" && it["webhooks"].is_null())
        );
        assert!(manifest.arguments().contains(&&*format!("--webhook-create-configurations={creates}")));
        assert_eq!(
            json!(manifest.all("ClusterRole")).to_string().contains("webhookconfigurations"),
            count > 0
        );
    }
}

#[test]
fn the_chart_has_the_version_of_the_binary() {
    let chart = chart_file("Chart.yaml");
    assert_eq!([&chart["version"], &chart["appVersion"]], [env!("CARGO_PKG_VERSION"); 2]);
}

#[test]
fn by_default_two_replicas_are_spread_probed_and_behind_a_budget() {
    let manifest = Manifest::render(&json!({}));
    let pod = manifest.pod();

    assert_eq!(manifest.names("Deployment"), ["fleetwright"]);
    assert_eq!(manifest.only("Deployment")["spec"]["replicas"], 2);
    let budget = &manifest.only("PodDisruptionBudget")["spec"];
    assert_eq!(budget["maxUnavailable"], 1);
    assert!(selects(&budget["selector"]["matchLabels"], pod));
    assert!(selects(&pod["spec"]["topologySpreadConstraints"][0]["labelSelector"]["matchLabels"], pod));
    assert_eq!(
        manifest.container()["livenessProbe"]["httpGet"],
        json!({"path": "/healthz", "port": "health"})
    );
    assert_eq!(
        manifest.container()["readinessProbe"]["httpGet"],
        json!({"path": "/readyz", "port": "health"})
    );
    assert_eq!(manifest.names("Service"), ["fleetwright-metrics", "fleetwright-webhook"]);
    for service in manifest.all("Service") {
        assert!(selects(&service["spec"]["selector"], pod));
        let target = &service["spec"]["ports"][0]["targetPort"];
        assert!(items(&manifest.container()["ports"]).iter().any(|port| &port["name"] == target));
    }
    assert!(manifest.all("ServiceMonitor").is_empty());
}

#[test]
fn the_grace_period_follows_the_shutdown_settings() {
    let manifest =
        Manifest::render(&json!({"shutdownTimeout": "1m30s", "webhook": {"shutdownDelay": "0.5m"}}));
    assert_eq!(manifest.pod()["spec"]["terminationGracePeriodSeconds"], 90 + 30 + 15);
}

#[test]
fn a_server_that_is_off_has_no_port_and_no_service() {
    let manifest = Manifest::render(&json!({"metrics": {"enabled": false}, "webhook": {"enabled": false}}));

    assert!(manifest.all("Service").is_empty());
    assert_eq!(manifest.container()["ports"], json!([{"name": "health", "containerPort": 8081}]));
    for argument in ["--metrics-bind-address=0", "--webhook-bind-address=0"] {
        assert!(manifest.arguments().contains(&argument));
    }
}

#[test]
fn the_service_monitor_scrapes_only_the_metrics_service() {
    let monitor = json!({"enabled": true, "interval": "45s", "labels": {"release": "prometheus"}});
    let manifest = Manifest::render(&json!({"metrics": {"serviceMonitor": monitor}}));

    let monitor = manifest.only("ServiceMonitor");
    let mut services = manifest.all("Service");
    services.retain(|service| selects(&monitor["spec"]["selector"]["matchLabels"], service));
    let [service] = services[..] else { panic!("it selects {services:?}") };
    let port = &service["spec"]["ports"][0];
    assert_eq!(port["targetPort"], "metrics");
    assert_eq!(
        monitor["spec"]["endpoints"],
        json!([{"port": port["name"], "path": "/metrics", "interval": "45s"}])
    );
    assert_eq!(monitor["metadata"]["labels"]["release"], "prometheus");
}

#[test]
fn values_stay_text() {
    let manifest = Manifest::try_render(
        "no",
        "010",
        &json!({
            "context": "a\"b\\c: #d\n---\n{{ .e }} $(HOME)",
            "watchNamespaces": ["123", "null"],
            "serviceAccount": {"name": "true"},
            "proxy": {"httpProxy": "http://user:pa$$word@proxy.example"},
        }),
    )
    .unwrap();

    // Kubernetes reads `$$` as `$`.
    assert!(manifest.arguments().contains(&"--context=a\"b\\c: #d\n---\n{{ .e }} $$(HOME)"));
    assert_eq!(manifest.container()["env"][0]["value"], "http://user:pa$$$$word@proxy.example");
    assert_eq!(manifest.names("Deployment"), ["no"]);
    let namespaces = manifest.0.iter().filter_map(|object| object["metadata"].get("namespace")).map(text);
    assert_eq!(BTreeSet::from_iter(namespaces), BTreeSet::from(["010", "123", "null"]));
    let subject = json!({"kind": "ServiceAccount", "namespace": "010", "name": "true"});
    assert_eq!(manifest.all("ClusterRoleBinding")[0]["subjects"], json!([subject]));
}

#[test]
fn typos_and_contradictions_are_refused_by_name() {
    for (path, value, complaint) in [
        ("replicaCount", json!(1), "replicaCount"),
        ("controllers.managed-resources.enabled", json!(true), "managed-resources"),
        ("controllers.managed-resource.clusterID", json!("a"), "clusterID"),
        ("controllers.managed-resource.enabled", json!("false"), "enabled"),
        ("controllers.garbage-collector.syncPeriod", json!("1d"), "syncPeriod"),
        ("controllers.cluster-info.nodeListBytes", json!(3_000_000), "nodeListBytes"),
        ("controllers.cluster-info.loggingRoute", json!("no-namespace"), "loggingRoute"),
        ("controllers.capi-provider.mode", json!("operator"), "mode"),
        ("controllers.kubernetes-service-host.enabled", json!(true), "kubernetes-service-host.host"),
        ("controllers.projected-token-mount.expirationSeconds", json!(599), "expirationSeconds"),
        ("metrics.serviceMonitor.enable", json!(true), "enable"),
        ("metrics.certSecretName", json!("own"), "set metrics.secure=true"),
        ("watchNamespaces", json!(["a,b"]), "watchNamespaces"),
        ("controllers", only_controllers(&[]), "no controller is enabled"),
        ("leaderElect.enabled", json!(false), "set replicas=1"),
        ("metrics", json!({"enabled": false, "serviceMonitor": {"enabled": true}}), "nothing to scrape"),
    ] {
        let error = Manifest::try_render("hub", "system", &values_with([(path, value)])).err();
        let error = error.unwrap_or_else(|| panic!("{path} was accepted")).to_string();
        assert!(error.contains(complaint), "{path}: {error}");
    }
}
