//! The checksum, the inventory, an object's identity, and the order of applying.

use serde_json::{Value, json};

use crate::support::*;

#[test]
fn the_checksum_takes_a_keys_whole_value_once_for_each_of_its_objects() {
    let site = Site::start();
    let map = |name| site.config_map(name);
    let three = stream(&[&map("a"), &map("b"), &map("c")]);
    let one_of_two = stream(&[&map("d"), &map("e").annotated(MODE, "Ignore")]);
    let one = stream(&[&map("f")]);
    let bundle = site.bundle("app").spec(json!({"secretRefs": [{"name": "z"}, {"name": "a"}]}));
    bundle.write_secret("z", &[("b", one_of_two.as_bytes()), ("C", three.as_bytes()), ("a", b"# none\n")]);
    bundle.write_secret("a", &[("A", one.as_bytes())]);

    let bundle = bundle.submit();
    bundle.until_applied();

    assert_eq!(bundle.checksum(), sha256(format!("{three}{three}{three}{one_of_two}{one}")));
}

#[test]
fn an_entry_has_the_injected_labels_and_only_the_manifests_annotations() {
    let site = Site::start();
    let map =
        site.config_map("a").labelled("own", "kept").labelled("both", "manifest").annotated("note", "text");
    let injected = json!({"both": "injected", MANAGED_BY: "someone"});

    let bundle =
        site.bundle("app").spec(json!({"injectLabels": injected})).deploy(&[&map, &site.secret("b")]);

    let expected = json!([
        {
            "apiVersion": "v1", "kind": "ConfigMap", "namespace": site.namespace, "name": "a",
            "labels": {"own": "kept", "both": "injected", MANAGED_BY: "gardener"},
            "annotations": {"note": "text"},
        },
        {
            "apiVersion": "v1", "kind": "Secret", "namespace": site.namespace, "name": "b",
            "labels": {"both": "injected", MANAGED_BY: "gardener"},
        },
    ]);
    assert_eq!(bundle.get()["status"]["resources"], expected);
}

#[test]
fn entries_are_sorted_by_group_kind_namespace_and_name() {
    let site = Site::start();
    let elsewhere = site.config_map("a").in_namespace(&fresh_namespace(site.cluster));
    let account = site.object("v1", "ServiceAccount", "a");
    let (job, deployment, service) = (site.job("a"), site.deployment("a"), site.service("z"));

    let bundle = site.deploy(&[
        &job,
        &deployment,
        &account,
        &service,
        &elsewhere,
        &site.config_map("c"),
        &site.config_map("b"),
    ]);

    let expected = [
        "ConfigMap/b",
        "ConfigMap/c",
        "ConfigMap/a",
        "Service/z",
        "ServiceAccount/a",
        "Deployment/a",
        "Job/a",
    ];
    assert_eq!(bundle.inventory(), expected);
}

#[test]
fn a_cluster_scoped_object_loses_the_namespace_in_its_manifest() {
    let site = Site::start();

    let bundle = site.deploy(&[&site.cluster_role().in_namespace("nonsense")]);

    assert!(site.live(&site.cluster_role()).exists());
    let entry = bundle.get()["status"]["resources"][0].take();
    assert_eq!((&entry["kind"], entry.get("namespace")), (&json!("ClusterRole"), None));
}

#[test]
fn a_crd_and_its_object_converge_in_one_bundle_and_go_with_it() {
    let site = Site::start();

    let bundle = site.deploy(&[&site.widget("one"), &site.widget_crd()]);

    assert_eq!(site.live(&site.widget("one")).get()["spec"]["size"], 1);
    bundle.until_state(HEALTHY);
    bundle.delete();
    bundle.until_gone();
    assert!(!site.live(&site.widget_crd()).exists());
}

#[test]
fn an_object_whose_new_crd_is_cluster_scoped_ends_up_without_a_namespace_and_is_created_once() {
    let site = Site::start();
    let widget = site.widget("one").with(json!({"metadata": {"namespace": null}}));
    let mark = site.mark();

    let bundle = site.deploy(&[&widget, &site.widget_crd().with_spec(json!({"scope": "Cluster"}))]);
    site.settle();

    assert!(site.live(&widget).exists());
    assert!(items(&bundle.get()["status"]["resources"]).iter().all(|entry| entry.get("namespace").is_none()));
    assert!(site.requests(mark).iter().all(|request| request.verb != "delete"), "{:#?}", site.writes(mark));
}

#[test]
fn an_object_of_an_unknown_kind_is_applied_when_its_crd_appears() {
    let site = Site::start();
    let bundle = site.bundle("app").create(&[&site.widget("one")]);
    assert_mentions(&bundle.until_said(APPLY_FAILED), &["Widget"]);

    site.cluster.install_crd(&site.widget_crd()).unwrap();

    bundle.until_applied();
    assert!(site.live(&site.widget("one")).exists());
}

#[test]
fn changing_only_the_api_version_keeps_the_object() {
    let site = Site::start();
    let autoscaler = site.autoscaler("apps/v1", "Deployment", "web");
    let bundle = site.deploy(&[&autoscaler.with(json!({"apiVersion": "autoscaling/v1"}))]);
    let before = site.live(&autoscaler).get();

    bundle.update(&[&autoscaler]);
    site.settle();

    assert_eq!(site.live(&autoscaler).get().uid(), before.uid());
    assert_eq!(bundle.inventory(), ["HorizontalPodAutoscaler/web"]);
    assert_eq!(bundle.get()["status"]["resources"][0]["apiVersion"], "autoscaling/v2");
}

#[test]
fn moving_to_an_equivalent_kind_prunes_nothing() {
    let site = Site::start();
    let group = format!("{}.example.com", site.namespace);
    site.cluster.install_crd(&site.widget_crd()).unwrap();
    site.cluster.install_crd(&open_crd(&group, "Gadget", "gadgets", &["v1"])).unwrap();
    let gadget = |name| site.widget(name).with(json!({"kind": "Gadget"}));
    let set = json!([{"group": group, "kind": "Widget"}, {"group": group, "kind": "Gadget"}]);
    let equivalent =
        site.bundle("equivalent").spec(json!({"equivalences": [set]})).deploy(&[&site.widget("kept")]);
    let plain = site.bundle("plain").deploy(&[&site.widget("pruned")]);

    equivalent.update(&[&gadget("kept")]);
    plain.update(&[&gadget("pruned")]);
    site.settle();

    assert!(site.live(&site.widget("kept")).exists());
    assert_eq!(equivalent.inventory(), ["Gadget/kept"]);
    assert!(!site.live(&site.widget("pruned")).exists());
}

#[test]
fn an_entry_of_the_old_extensions_group_is_the_same_deployment() {
    let mut site = Site::start();
    let deployment = site.deployment("web");
    let bundle = site.deploy(&[&deployment]);
    let before = site.live(&deployment).get();
    site.stop();
    let entry = bundle.get()["status"]["resources"][0].with(json!({"apiVersion": "extensions/v1beta1"}));
    bundle.report(json!({"resources": [entry]}));

    site.resume();

    bundle
        .until("lists the apps group", |bundle| bundle["status"]["resources"][0]["apiVersion"] == "apps/v1");
    site.settle();
    assert_eq!(bundle.inventory(), ["Deployment/web"]);
    assert_eq!(site.live(&deployment).get(), before);
}

#[test]
fn objects_are_applied_by_kind_and_then_by_name() {
    let site = Site::start();
    let namespace = cluster_object("v1", "Namespace", &format!("{}-own", site.namespace));
    let webhooks = |kind| cluster_object("admissionregistration.k8s.io/v1", kind, &site.namespace);
    let lease = site.object("coordination.k8s.io/v1", "Lease", "a");
    let template =
        site.object("v1", "PodTemplate", "a").with(json!({"template": site.job("a")["spec"]["template"]}));
    let in_order = [
        namespace,
        site.object("v1", "ServiceAccount", "a"),
        site.secret("a"),
        site.config_map("a"),
        site.config_map("b"),
        site.claim("a"),
        site.cluster_role(),
        site.object("rbac.authorization.k8s.io/v1", "Role", "a"),
        site.service("a"),
        site.workload("DaemonSet", "a"),
        site.pod("a", "a"),
        site.deployment("a"),
        site.autoscaler("apps/v1", "Deployment", "a"),
        site.stateful_set("a"),
        site.job("a"),
        site.cron_job("a"),
        webhooks("MutatingWebhookConfiguration"),
        webhooks("ValidatingWebhookConfiguration"),
        lease,
        template,
    ];

    site.deploy(&in_order.iter().rev().collect::<Vec<_>>());

    // One etcd numbers the writes of all kinds.
    let written_at = |manifest: &&Value| site.live(manifest).get().version().parse::<u64>().unwrap();
    let title = |manifest: &Value| format!("{}/{}", manifest["kind"].as_str().unwrap(), manifest.name());
    let mut as_written: Vec<_> = in_order.iter().collect();
    as_written.sort_by_cached_key(written_at);
    assert_eq!(
        as_written.into_iter().map(title).collect::<Vec<_>>(),
        in_order.iter().map(title).collect::<Vec<_>>()
    );
}
