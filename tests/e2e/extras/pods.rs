//! The four webhooks for new pods, as the API server's admission chain applies them.

use std::sync::LazyLock;

use base64::prelude::{BASE64_STANDARD, Engine};
use fleetwright_testbed::{ApiError, eventually};
use serde_json::{Value, json};

use super::harness::Extras;
use crate::support::*;

pub const TOKEN: &str = "projected-token-mount";
pub const SECCOMP: &str = "seccomp-profile";
pub const HOST: &str = "kubernetes-service-host";
pub const SPREAD: &str = "pod-topology-spread-constraints";
pub const ALL: [&str; 4] = [TOKEN, SECCOMP, HOST, SPREAD];
pub const PURPOSE: &str = "gardener.cloud/purpose";

const EXPIRATION: &str = "projected-token-mount.resources.gardener.cloud/expiration-seconds";
const INJECT: &str = "apiserver-proxy.networking.gardener.cloud/inject";
const TOKEN_PATH: &str = "/var/run/secrets/kubernetes.io/serviceaccount";
const HASH: &str = "pod-template-hash";

struct Shared {
    extras: Extras,
    system: String,
    opted_out: String,
}

static SHARED: LazyLock<Shared> = LazyLock::new(|| {
    let mut extras = with_host(Extras::new(&ALL));
    let [system, opted_out] = [(PURPOSE, "kube-system"), (INJECT, "disable")].map(|(key, value)| {
        let namespace = extras.add_namespace();
        extras.namespace_object(&namespace).label(key, value);
        extras.create(&account(&extras, "web", Some(false)).in_namespace(&namespace));
        namespace
    });
    extras.create(&account(&extras, "web", Some(false)));
    Shared { extras: extras.run(), system, opted_out }
});

fn shared() -> &'static Extras {
    &SHARED.extras
}

pub fn with_host(extras: Extras) -> Extras {
    extras.set(HOST, json!({"host": "api.example.com"}))
}

pub fn account(site: &Site, name: &str, automount: Option<bool>) -> Value {
    site.object("v1", "ServiceAccount", name).with(json!({"automountServiceAccountToken": automount}))
}

fn container(name: &str, fields: Value) -> Value {
    json!({"name": name, "image": "app:1"}).with(fields)
}

fn constraint(key: &str, fields: Value) -> Value {
    json!({"maxSkew": 1, "topologyKey": key, "whenUnsatisfiable": "ScheduleAnyway"}).with(fields)
}

/// All four would change it, given account `web`.
pub fn pod(site: &Site) -> Value {
    let spread = constraint("zone", json!({"labelSelector": {"matchLabels": {"app": "web"}}}));
    site.pod("web", "web").labelled(HASH, "abc").with_spec(json!({
        "serviceAccountName": "web",
        "initContainers": [container("first", json!({}))],
        "topologySpreadConstraints": [spread],
    }))
}

/// Which of them have changed [`pod`].
pub fn changed_by(admitted: &Value) -> Vec<&'static str> {
    let marks = ["kube-api-access-gardener", "RuntimeDefault", "api.example.com", HASH];
    let spec = admitted["spec"].to_string();
    ALL.into_iter().zip(marks).filter(|(_, mark)| spec.contains(mark)).map(|(name, _)| name).collect()
}

fn lifetime(pod: &Value) -> &Value {
    &pod["spec"]["volumes"][0]["projected"]["sources"][0]["serviceAccountToken"]["expirationSeconds"]
}

#[test]
fn a_pod_whose_account_mounts_no_token_gets_a_projected_one_in_every_container() {
    let own = json!({"name": "data", "emptyDir": {}});
    let spec = shared().admit(&pod(shared()).with_spec(json!({"volumes": [own]})))["spec"].take();

    let namespace = json!({"apiVersion": "v1", "fieldPath": "metadata.namespace"});
    let sources = json!([
        {"serviceAccountToken": {"path": "token", "expirationSeconds": 43200}},
        {"configMap": {"name": "kube-root-ca.crt", "items": [{"key": "ca.crt", "path": "ca.crt"}]}},
        {"downwardAPI": {"items": [{"path": "namespace", "fieldRef": namespace}]}},
    ]);
    let added =
        json!({"name": "kube-api-access-gardener", "projected": {"defaultMode": 420, "sources": sources}});
    assert_eq!(spec["volumes"], json!([own, added]));
    for list in ["initContainers", "containers"] {
        let mount = json!({"name": "kube-api-access-gardener", "mountPath": TOKEN_PATH, "readOnly": true});
        assert_eq!(spec[list][0]["volumeMounts"], json!([mount]));
    }
}

#[test]
fn a_pod_gets_no_token_on_the_default_account_with_a_token_volume_or_where_either_decides_otherwise() {
    let extras = shared();
    for (name, automount) in [("default", Some(false)), ("unset", None), ("mounting", Some(true))] {
        extras.create(&account(extras, name, automount));
    }
    for spec in [
        json!({"serviceAccountName": null}),
        json!({"serviceAccountName": "default"}),
        json!({"serviceAccountName": "unset"}),
        json!({"serviceAccountName": "mounting"}),
        json!({"automountServiceAccountToken": false}),
        json!({"volumes": [{"name": "kube-api-access-x", "emptyDir": {}}]}),
    ] {
        let admitted = extras.admit(&pod(extras).with_spec(spec.clone()));
        assert_eq!(changed_by(&admitted), [SECCOMP, HOST, SPREAD], "{spec}");
    }
}

#[test]
fn a_container_that_already_mounts_the_token_path_is_left_alone() {
    let mounts = json!([{"name": "own", "mountPath": TOKEN_PATH}]);
    let admitted = shared().admit(&pod(shared()).with_spec(json!({
        "volumes": [{"name": "own", "emptyDir": {}}],
        "containers": [container("a", json!({"volumeMounts": mounts})), container("b", json!({}))],
    })));

    let containers = &admitted["spec"]["containers"];
    assert_eq!(containers[0]["volumeMounts"], mounts);
    assert_eq!(containers[1]["volumeMounts"][0]["name"], "kube-api-access-gardener");
}

#[test]
fn an_annotation_sets_the_lifetime_and_a_bad_one_is_named_in_the_denial() {
    let admit = |seconds| shared().try_admit(&pod(shared()).annotated(EXPIRATION, seconds));

    assert_eq!(lifetime(&admit("600").unwrap()), 600);
    for bad in ["1h", "", "599", "600.5", "99999999999999999999"] {
        let ApiError { code, message } = admit(bad).unwrap_err();
        assert_eq!(code, 403);
        assert_mentions(&message, &[EXPIRATION, &format!("{bad:?}"), "from 600"]);
    }
}

#[test]
fn a_missing_account_is_named_in_the_denial_and_a_new_or_changed_one_counts() {
    let extras = shared();
    let pod = pod(extras).with_spec(json!({"serviceAccountName": "late"}));
    assert_mentions(&extras.try_admit(&pod).unwrap_err().message, &["there is no ServiceAccount \"late\""]);

    let late = extras.create(&account(extras, "late", Some(false)));
    assert_eq!(changed_by(&extras.admit(&pod)), ALL);

    late.edit(json!({"automountServiceAccountToken": true}));
    eventually("it gets no token", || !changed_by(&extras.admit(&pod)).contains(&TOKEN));
}

#[test]
fn a_known_account_is_not_read_again_for_each_pod() {
    let extras = shared();
    eventually("a pod is admitted from the cache", || {
        let mark = extras.mark();
        assert_eq!(changed_by(&extras.admit(&pod(extras))), ALL);
        !extras.requests(mark).iter().any(|it| it.resource == "serviceaccounts" && it.name == "web")
    });
}

#[test]
fn a_pod_without_a_seccomp_profile_gets_the_runtimes_and_unconfined_survives() {
    let admit = |context: Value| {
        shared().admit(&pod(shared()).with_spec(json!({"securityContext": context})))["spec"]["securityContext"].take()
    };

    let confined = json!({"runAsUser": 7, "seccompProfile": {"type": "RuntimeDefault"}});
    assert_eq!(admit(json!({"runAsUser": 7})), confined);
    for profile in [json!({"type": "Unconfined"}), json!({"type": "Localhost", "localhostProfile": "own"})] {
        assert_eq!(admit(json!({"seccompProfile": profile})), json!({"seccompProfile": profile}));
    }
}

#[test]
fn every_container_gets_the_service_host_and_an_existing_one_survives() {
    let variable = |name, value| json!({"name": name, "value": value});
    let [ours, own] = ["api.example.com", "own"].map(|host| variable("KUBERNETES_SERVICE_HOST", host));
    let other = variable("HOME", "/");
    let containers = [container("a", json!({"env": [own]})), container("b", json!({"env": [other]}))];

    let spec = shared().admit(&pod(shared()).with_spec(json!({"containers": containers})))["spec"].take();

    assert_eq!(spec["initContainers"][0]["env"], json!([ours]));
    assert_eq!(spec["containers"][0]["env"], json!([own]));
    assert_eq!(spec["containers"][1]["env"], json!([other, ours]));
}

#[test]
fn spread_constraints_select_the_pods_revision_unless_they_already_select_one() {
    let expression =
        |operator| json!({"matchExpressions": [{"key": HASH, "operator": operator, "values": ["old"]}]});
    let ours = json!({"matchLabels": {HASH: "abc"}});
    let rows = [
        (Value::Null, ours.clone()),
        (json!({"matchLabels": {"app": "web"}}), json!({"matchLabels": {"app": "web", HASH: "abc"}})),
        (json!({"matchLabels": {HASH: "old"}}), json!({"matchLabels": {HASH: "old"}})),
        (expression("In"), expression("In")),
        (expression("NotIn"), expression("NotIn").with(ours)),
    ];
    let [given, expected] = [false, true].map(|is_expected| {
        Value::from_iter(rows.iter().enumerate().map(|(index, (given, expected))| {
            let selector = if is_expected { expected } else { given };
            constraint(&format!("key-{index}"), json!({"labelSelector": selector}))
        }))
    });
    let pod = pod(shared()).with_spec(json!({"topologySpreadConstraints": given}));
    let admit = |pod: &Value| shared().admit(pod)["spec"]["topologySpreadConstraints"].take();

    assert_eq!(admit(&pod), expected);
    assert_eq!(admit(&pod.with(json!({"metadata": {"labels": {HASH: null}}}))), given);
}

#[test]
fn the_revision_moves_out_of_match_label_keys_so_that_the_pod_stays_valid() {
    let spread = constraint("zone", json!({"labelSelector": {}, "matchLabelKeys": [HASH, "app"]}));

    let admitted = shared().admit(&pod(shared()).with_spec(json!({"topologySpreadConstraints": [spread]})));

    let spread = &admitted["spec"]["topologySpreadConstraints"][0];
    assert_eq!(spread["matchLabelKeys"], json!(["app"]));
    assert_eq!(spread["labelSelector"]["matchLabels"], json!({HASH: "abc"}));
}

#[test]
fn each_label_of_a_pod_turns_off_its_own_webhook() {
    for (key, value, skipped) in [
        ("projected-token-mount.resources.gardener.cloud/skip", "false", TOKEN),
        ("seccompprofile.resources.gardener.cloud/skip", "", SECCOMP),
        (INJECT, "disable", HOST),
        (INJECT, "enable", "none"),
        ("topology-spread-constraints.resources.gardener.cloud/skip", "true", SPREAD),
    ] {
        let others = Vec::from_iter(ALL.into_iter().filter(|name| *name != skipped));
        assert_eq!(changed_by(&shared().admit(&pod(shared()).labelled(key, value))), others, "{key}");
    }
}

#[test]
fn system_namespaces_get_only_the_service_host_and_unserved_ones_nothing() {
    let Shared { extras, system, opted_out } = &*SHARED;
    let changed_in = |namespace: &str| changed_by(&extras.admit(&pod(extras).in_namespace(namespace)));

    assert_eq!(changed_in(system), [HOST]);
    assert_eq!(changed_in(opted_out), [TOKEN, SECCOMP, SPREAD]);
    assert_eq!(changed_in(&fresh_namespace(extras.cluster)), [""; 0]);
}

#[test]
fn a_pod_that_was_admitted_is_admitted_again_unchanged() {
    let once = shared().admit(&pod(shared()));
    assert_eq!(changed_by(&once), ALL);

    assert_eq!(shared().admit(&pod(shared()).with_spec(once["spec"].clone()))["spec"], once["spec"]);
}

/// The API server drops unknown fields and hides patches, so this test calls the webhooks as it would.
#[test]
fn a_patch_adds_only_its_own_fields_and_a_webhooks_own_output_gets_none() {
    let extras = shared();
    let ca = BASE64_STANDARD.decode(extras.webhooks()[0]["clientConfig"]["caBundle"].as_str().unwrap());
    let access =
        extras.cluster.user("caller", None).unwrap().via(extras.manager().address("webhook").unwrap());
    let client = access.trusting(String::from_utf8(ca.unwrap()).unwrap()).client().unwrap();
    let patch = |path: &str, pod: &Value| {
        let pod = pod.with_spec(json!({"fromTheFuture": {"a": 1}}));
        let request =
            json!({"uid": "1", "operation": "CREATE", "namespace": extras.namespace, "object": pod});
        let review =
            json!({"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "request": request});
        let answer =
            client.request("POST", &format!("/webhooks/{path}"), "application/json", &review).unwrap();
        assert_eq!(answer["response"]["allowed"], true);
        let patch = answer["response"]["patch"].as_str().map(|text| BASE64_STANDARD.decode(text).unwrap());
        let patch: Value = patch.map(|json| serde_json::from_slice(&json).unwrap()).unwrap_or_default();
        assert!(items(&patch).iter().all(|step| step["op"] == "add"), "{patch}");
        let mut paths = Vec::from_iter(items(&patch).iter().map(|step| step["path"].as_str().unwrap()));
        paths.sort_unstable();
        paths.join(" ").replace("/spec/", "")
    };
    let admitted = extras.admit(&pod(extras));

    for (path, added) in [
        (
            "mount-projected-service-account-token",
            "containers/0/volumeMounts initContainers/0/volumeMounts volumes",
        ),
        (SECCOMP, "securityContext"),
        (HOST, "containers/0/env initContainers/0/env"),
        (SPREAD, "topologySpreadConstraints/0/labelSelector/matchLabels/pod-template-hash"),
    ] {
        assert_eq!(patch(path, &pod(extras)), added);
        assert_eq!(patch(path, &admitted), "");
    }
}

#[test]
fn the_example_is_changed_by_all_four() {
    let example = std::fs::read_to_string(repository("examples/webhooks/pod.yaml")).unwrap();
    let objects = fleetwright_testbed::parse_yaml(&example).unwrap();
    let [account, pod] = [0, 1].map(|index| objects[index].in_namespace(&shared().namespace));
    shared().create(&account);

    let admitted = shared().admit(&pod);

    assert_eq!(changed_by(&admitted), ALL);
    assert_eq!(lifetime(&admitted), 3600);
}

#[test]
fn accounts_are_read_one_by_one_while_they_cannot_be_watched() {
    let site = Site::new().expecting_refusals();
    let mut extras = Extras::of(site, &[TOKEN]).set(TOKEN, json!({"expirationSeconds": 900}));
    extras.create(&account(&extras, "web", Some(false)));
    let role = |kind| extras.object("rbac.authorization.k8s.io/v1", kind, "get-only");
    let rules = json!([{"apiGroups": [""], "resources": ["serviceaccounts"], "verbs": ["get"]}]);
    let grants = [
        role("Role").with(json!({"rules": rules})),
        role("RoleBinding").with(json!({
            "roleRef": {"apiGroup": "rbac.authorization.k8s.io", "kind": "Role", "name": "get-only"},
            "subjects": [{"kind": "ServiceAccount", "name": extras.release_name(), "namespace": extras.namespace}],
        })),
    ];
    // The chart grants its rights in another namespace than the one that is served.
    let (granted, served) = (extras.probing_namespace().to_owned(), extras.namespace.clone());
    extras.merge_values(json!({"controllers": {"managed-resource": {"targetNamespaces": [granted]}}}));
    extras.add_flag(format!("--managed-resource-target-namespaces={served}"));
    extras.launch();

    eventually("the denial says why", || {
        extras.try_admit(&pod(&extras)).is_err_and(|it| it.message.contains("cannot read ServiceAccount"))
    });
    for grant in &grants {
        extras.create(grant);
    }

    assert_eq!(lifetime(&eventually("it is admitted", || extras.try_admit(&pod(&extras)))), 900);
}
