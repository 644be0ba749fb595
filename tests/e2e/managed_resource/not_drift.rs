//! Differences from the manifest that are nobody's edit cause no write, before or after a restart.

use base64::prelude::{BASE64_STANDARD, Engine};
use fleetwright_testbed::{Authority, Verdict};
use serde_json::{Value, json};

use crate::support::*;

/// Deploys, lets `fill_in` play the rest of the cluster, and expects each object to be written just once.
fn assert_left_alone(site: &mut Site, manifests: &[&Value], fill_in: impl FnOnce(&Site)) -> Bundle {
    let mark = site.mark();
    let bundle = site.deploy(manifests);
    fill_in(site);
    site.assert_silent_after_restart();

    let mut writes = site.writes(mark);
    writes.retain(|write| !write.contains("/managedresources/"));
    assert_eq!(writes.len(), manifests.len(), "{writes:#?}");
    bundle.assert_state(APPLIED);
    bundle
}

fn authority() -> String {
    BASE64_STANDARD.encode(Authority::new().unwrap().pem())
}

#[test]
fn server_defaults_are_not_drift() {
    let mut site = Site::start();
    let probe = json!({"readinessProbe": {"httpGet": {"port": 80}}, "ports": [{"containerPort": 80}]});
    let policy = site.object("networking.k8s.io/v1", "NetworkPolicy", "web");
    let objects = [
        site.deployment("web").with_container(probe).with_pod_spec(json!({"serviceAccountName": "web"})),
        site.stateful_set("db"),
        site.workload("DaemonSet", "agent"),
        site.job("once"),
        site.cron_job("backup"),
        site.pod("single", "single"),
        site.claim("data"),
        site.service("web"),
        site.service("public").with_spec(json!({"type": "LoadBalancer", "externalTrafficPolicy": "Local"})),
        site.autoscaler("apps/v1", "Deployment", "web"),
        policy.with_spec(json!({"podSelector": {}, "ingress": [{"ports": [{"port": 80}]}]})),
        cluster_object("v1", "Namespace", &format!("{}-own", site.namespace)),
        site.widget_crd(),
    ];
    assert_left_alone(&mut site, &objects.each_ref(), |_| {});
}

#[test]
fn what_the_server_normalises_or_drops_is_not_drift() {
    let mut site = Site::start();
    let resources =
        json!({"requests": {"cpu": 0.5, "memory": "1024Mi"}, "limits": {"cpu": "2000m", "memory": 2e9}});
    let mut deployment = site
        .deployment("web")
        .with_container(json!({"resources": resources, "args": [], "env": [{"name": "EMPTY", "value": ""}], "tty": false}))
        .with_pod_spec(json!({"nodeSelector": {}, "hostNetwork": false, "misspelled": true}));
    deployment["spec"]["template"]["metadata"]["creationTimestamp"] = Value::Null;
    let secret = site.secret("token").with(json!({"stringData": {"plain": "text", "value": "wins"}}));
    let quota =
        site.object("v1", "ResourceQuota", "quota").with_spec(json!({"hard": {"count/jobs.batch": 1000}}));

    assert_left_alone(&mut site, &[&deployment, &secret, &quota], |_| {});

    assert_eq!(
        site.live(&deployment).get().container()["resources"]["requests"],
        json!({"cpu": "500m", "memory": "1Gi"})
    );
    assert_eq!(site.live(&secret).get()["data"], json!({"plain": "dGV4dA==", "value": "d2lucw=="}));
}

#[test]
fn the_defaults_and_pruning_of_a_crd_are_not_drift() {
    let mut site = Site::start();
    let mut crd = site.widget_crd();
    let fields = json!({"size": {"type": "integer"}, "colour": {"type": "string", "default": "red"}});
    let schema = json!({"type": "object", "properties": {"spec": {"type": "object", "properties": fields}}});
    crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"] = schema;
    site.cluster.install_crd(&crd).unwrap();
    let widget = site.widget("one").with_spec(json!({"unknown": true}));

    assert_left_alone(&mut site, &[&widget], |_| {});

    assert_eq!(site.live(&widget).get()["spec"], json!({"size": 1, "colour": "red"}));
}

/// Like a service mesh and a registry mirror: adds a container and rewrites an image.
fn inject(request: &Value) -> Verdict {
    let containers = items(&request["object"]["spec"]["template"]["spec"]["containers"]);
    let image = containers[0]["image"].as_str().unwrap().trim_start_matches("mirror/");
    let mut patch = vec![
        json!({"op": "replace", "path": "/spec/template/spec/containers/0/image", "value": format!("mirror/{image}")}),
    ];
    if containers.len() == 1 {
        let sidecar = json!({"name": "sidecar", "image": "sidecar"});
        patch.push(json!({"op": "add", "path": "/spec/template/spec/containers/-", "value": sidecar}));
    }
    Verdict::Patch(patch.into())
}

#[test]
fn what_a_mutating_webhook_adds_or_rewrites_is_not_drift() {
    let mut site = Site::start();
    let _injector = site.intercept(&["CREATE", "UPDATE"], &["deployments"], inject);
    let deployment = site.deployment("web");

    assert_left_alone(&mut site, &[&deployment], |site| {
        site.live(&deployment).report(json!({"replicas": 1}))
    });

    assert_eq!(site.live(&deployment).get().container()["image"], "mirror/app:1");
}

#[test]
fn an_edit_to_a_mutated_object_is_still_reverted() {
    let site = Site::start();
    let _injector = site.intercept(&["CREATE", "UPDATE"], &["deployments"], inject);
    let deployment = site.deployment("web");
    site.deploy(&[&deployment]);
    let live = site.live(&deployment);
    let before = live.get();

    for container in [0, 1] {
        let path = format!("/spec/template/spec/containers/{container}/image");
        live.edit(json!([{"op": "replace", "path": path, "value": "edited"}]));
        live.until("is repaired", |now| now["spec"] == before["spec"]);
    }
}

#[test]
fn what_a_webhook_adds_only_on_creation_is_not_drift() {
    let mut site = Site::start();
    let _injector = site.intercept(&["CREATE"], &["deployments"], |_| {
        Verdict::Patch(
            json!([{"op": "add", "path": "/spec/template/spec/nodeSelector", "value": {"pool": "a"}}]),
        )
    });
    let deployment = site.deployment("web");

    assert_left_alone(&mut site, &[&deployment], |_| {});
}

#[test]
fn a_webhook_that_stamps_every_write_causes_no_loop() {
    let mut site = Site::start();
    let _stamper = site.intercept(&["CREATE", "UPDATE"], &["configmaps"], |request| {
        Verdict::Patch(json!([{"op": "add", "path": "/data/stamp", "value": request["uid"]}]))
    });
    let map = site.config_map("a");

    assert_left_alone(&mut site, &[&map], |_| {});
}

#[test]
fn an_injected_ca_bundle_is_not_drift_and_survives_an_update() {
    let mut site = Site::start();
    // Without rules it is never called.
    let webhook = json!({
        "name": "check.example.com",
        "admissionReviewVersions": ["v1"],
        "sideEffects": "None",
        "clientConfig": {"service": {"namespace": site.namespace, "name": "web"}},
    });
    let configuration =
        cluster_object("admissionregistration.k8s.io/v1", "ValidatingWebhookConfiguration", &site.namespace);
    let with_timeout = |seconds: u8| {
        configuration.with(json!({"webhooks": [webhook.with(json!({"timeoutSeconds": seconds}))]}))
    };
    let authority = authority();

    let bundle = assert_left_alone(&mut site, &[&with_timeout(5)], |site| {
        let inject = json!([{"op": "add", "path": "/webhooks/0/clientConfig/caBundle", "value": authority}]);
        site.live_as("cainjector", &configuration).edit(inject);
    });
    bundle.update(&[&with_timeout(7)]);

    let live = site.live(&configuration).get()["webhooks"][0].take();
    assert_eq!((&live["timeoutSeconds"], &live["clientConfig"]["caBundle"]), (&json!(7), &json!(authority)));
}

#[test]
fn the_ca_bundle_of_a_conversion_webhook_is_not_drift() {
    let mut site = Site::start();
    let service = json!({"namespace": site.namespace, "name": "web"});
    let webhook = json!({"conversionReviewVersions": ["v1"], "clientConfig": {"service": service}});
    let crd = open_crd(&format!("{}.example.com", site.namespace), "Widget", "widgets", &["v1"])
        .with_spec(json!({"conversion": {"strategy": "Webhook", "webhook": webhook}}));

    assert_left_alone(&mut site, &[&crd], |site| {
        let inject = json!([{"op": "add", "path": "/spec/conversion/webhook/clientConfig/caBundle", "value": authority()}]);
        site.live_as("cainjector", &crd).edit(inject);
    });
}

#[test]
fn the_rules_of_an_aggregated_role_are_not_drift() {
    let mut site = Site::start();
    let rules = json!([{"apiGroups": [""], "resources": ["pods"], "verbs": ["get"]}]);
    let part = json!({"metadata": {"name": format!("{}-part", site.namespace)}, "rules": rules});
    site.create(&site.cluster_role().with(part).labelled("part-of", &site.namespace));
    let selectors = json!([{"matchLabels": {"part-of": site.namespace}}]);
    let role = site
        .cluster_role()
        .with(json!({"aggregationRule": {"clusterRoleSelectors": selectors}, "rules": []}));

    assert_left_alone(&mut site, &[&role], |site| {
        site.live(&role).until("is aggregated", |role| role["rules"] == rules);
    });
}

#[test]
fn binding_a_claim_is_not_drift_and_survives_an_update() {
    let mut site = Site::start();
    let claim = site.claim("data");
    let volume = cluster_object("v1", "PersistentVolume", &site.namespace).with_spec(json!({
        "accessModes": ["ReadWriteOnce"], "capacity": {"storage": "1Gi"}, "hostPath": {"path": "/data"},
    }));

    let bundle = assert_left_alone(&mut site, &[&claim, &volume], |site| {
        let binder = |object| site.live_as("kube-controller-manager", object);
        binder(&claim).edit(json!({"spec": {"volumeName": site.namespace, "storageClassName": "standard"}}));
        binder(&volume).edit(json!({"spec": {"claimRef": {"namespace": site.namespace, "name": "data"}}}));
    });
    bundle.update(&[&claim.labelled("backup", "daily"), &volume.labelled("backup", "daily")]);

    assert_eq!(site.live(&claim).get()["spec"]["volumeName"], site.namespace);
    assert_eq!(site.live(&volume).get()["spec"]["claimRef"]["name"], "data");
}

#[test]
fn scheduling_a_pod_is_not_drift() {
    let mut site = Site::start();
    let pod = site.pod("single", "single");

    let bundle = assert_left_alone(&mut site, &[&pod], |site| {
        let binding = site
            .object("v1", "Binding", "single")
            .with(json!({"target": {"kind": "Node", "name": "node-1"}}));
        site.cluster.client().create(&binding).unwrap();
    });
    bundle.update(&[&pod.labelled("tier", "front")]);

    assert_eq!(site.live(&pod).get()["spec"]["nodeName"], "node-1");
}

#[test]
fn the_token_in_a_service_account_secret_is_not_drift() {
    let mut site = Site::start();
    let secret = site
        .object("v1", "Secret", "token")
        .annotated("kubernetes.io/service-account.name", "web")
        .with(json!({"type": "kubernetes.io/service-account-token"}));

    assert_left_alone(&mut site, &[&secret], |site| {
        let data = json!({"token": "dG9rZW4=", "namespace": "bnM=", "ca.crt": authority()});
        site.live_as("kube-controller-manager", &secret).edit(json!({"data": data}));
    });
}

#[test]
fn a_change_to_one_manifest_leaves_the_mutated_objects_beside_it_alone_after_a_restart() {
    let mut site = Site::start();
    let _injector = site.intercept(&["CREATE"], &["deployments"], inject);
    let (deployment, map) = (site.deployment("web"), site.config_map("a"));
    let bundle = site.deploy(&[&deployment, &map]);
    let before = site.live(&deployment).get();
    site.restart();
    site.settle();

    bundle.update(&[&deployment, &map.holding("new")]);

    assert_eq!(site.live(&deployment).get(), before);
}
