//! What the chart's ServiceAccount may do, as the API server sees it.

use fleetwright_testbed::Client;
use serde_json::{Value, json};

use super::release::{Manifest, Release, text};
use crate::support::release::only_controllers;
use crate::support::{Live, Manifest as _, cluster_object, fresh_namespace, hub, items, unique_name};

struct Rights(Client);

impl Rights {
    fn of(mut values: Value) -> (Self, String) {
        values["crds"] = json!({"install": false});
        let release = Release::installed(hub(), &values);
        (Self(release.account().client().unwrap()), release.namespace)
    }

    /// `request` is `VERB RESOURCE[.GROUP] [NAME]`. An empty namespace means all.
    fn allow(&self, namespace: &str, request: &str) -> bool {
        let words: Vec<_> = request.split(' ').collect();
        let (resource, group) = words[1].split_once('.').unwrap_or((words[1], ""));
        let attributes = json!({
            "namespace": namespace,
            "verb": words[0],
            "group": group,
            "resource": resource,
            "name": words.get(2),
        });
        let review = json!({
            "apiVersion": "authorization.k8s.io/v1",
            "kind": "SelfSubjectAccessReview",
            "spec": {"resourceAttributes": attributes},
        });
        self.0.create(&review).unwrap()["status"]["allowed"] == true
    }
}

#[test]
fn only_enabled_controllers_have_roles() {
    let components = |controllers: Value| {
        let manifest = Manifest::render(&json!({"controllers": controllers}));
        let roles = [manifest.all("ClusterRole"), manifest.all("Role")].concat();
        let component =
            |role: &&Value| text(&role["metadata"]["labels"]["app.kubernetes.io/component"]).to_owned();
        let mut components: Vec<_> = roles.iter().map(component).collect();
        components.sort_unstable();
        components.dedup();
        components
    };
    assert_eq!(
        components(json!({})),
        [
            "addon",
            "capi-provider",
            "cluster-info",
            "managed-resource",
            "manager",
            "rke2-bootstrap",
            "rke2-control-plane"
        ]
    );
    assert_eq!(components(only_controllers(&["garbage-collector"])), ["garbage-collector", "manager"]);
}

#[test]
fn nothing_is_granted_without_rbac_or_with_a_hub_elsewhere() {
    for values in [json!({"rbac": {"create": false}}), json!({"kubeconfig": {"secretName": "hub"}})] {
        let manifest = Manifest::render(&values);
        assert!(manifest.0.iter().all(|object| !text(&object["kind"]).contains("Role")), "{values}");
    }
}

#[test]
fn namespace_limits_leave_only_the_reading_of_crds_cluster_wide() {
    let [watched, target] = [(); 2].map(|()| fresh_namespace(hub()));
    let (rights, home) = Rights::of(json!({
        "watchNamespaces": [watched],
        "controllers": {
            "managed-resource": {"targetNamespaces": [target]},
            "garbage-collector": {"enabled": true},
        },
    }));

    assert!(rights.allow("", "watch customresourcedefinitions.apiextensions.k8s.io"));
    assert!(rights.allow(&watched, "watch managedresources.resources.gardener.cloud"));
    assert!(rights.allow(&target, "create deployments.apps"));
    assert!(!rights.allow("", "patch customresourcedefinitions.apiextensions.k8s.io"));
    assert!(!rights.allow(&watched, "create deployments.apps"));
    assert!(!rights.allow(&watched, "delete secrets"));
    for namespace in ["", "default", &home] {
        assert!(!rights.allow(namespace, "list secrets"));
        assert!(!rights.allow(namespace, "list managedresources.resources.gardener.cloud"));
    }
}

#[test]
fn the_manager_may_change_only_its_own_lease_and_certificate() {
    let watched = fresh_namespace(hub());
    let (rights, home) =
        Rights::of(json!({"watchNamespaces": [watched], "leaderElect": {"resourceName": "lock"}}));

    assert!(rights.allow(&home, "update leases.coordination.k8s.io lock"));
    assert!(rights.allow(&home, "update secrets fleetwright-webhook-tls"));
    assert!(!rights.allow(&home, "update leases.coordination.k8s.io fleetwright"));
    assert!(!rights.allow(&home, "get secrets other"));
}

#[test]
fn a_separate_target_takes_the_target_rights_off_the_hub() {
    let (rights, _) = Rights::of(json!({"controllers": {
        "managed-resource": {"targetKubeconfig": {"secretName": "target"}},
        "garbage-collector": {"enabled": true},
    }}));

    assert!(rights.allow("", "watch secrets"));
    for request in ["create configmaps", "delete secrets", "list pods"] {
        assert!(!rights.allow("default", request), "{request}");
    }
}

#[test]
fn target_rules_replace_the_right_to_everything() {
    let rules = json!([{"apiGroups": [""], "resources": ["configmaps"], "verbs": ["*"]}]);
    let (rights, _) =
        Rights::of(json!({"controllers": {"managed-resource": {"rbac": {"targetRules": rules}}}}));

    assert!(rights.allow("", "create configmaps"));
    assert!(!rights.allow("default", "create deployments.apps"));
}

#[test]
fn the_addon_controller_may_change_only_the_crds_that_it_converts() {
    let controllers = json!({"managed-resource": {"enabled": false}, "addon": {"enabled": true}});
    let (rights, _) = Rights::of(json!({"controllers": controllers}));
    let patch = |plural| {
        format!(
            "patch customresourcedefinitions.apiextensions.k8s.io {plural}.addon.open-cluster-management.io"
        )
    };

    assert!(rights.allow("", &patch("managedclusteraddons")));
    assert!(!rights.allow("", &patch("addontemplates")));
    assert!(!rights.allow("", "list secrets"));
}

#[test]
fn the_cluster_info_controller_may_read_only_kubeconfigs_in_watched_namespaces_and_its_ca() {
    let [watched, logs] = [(); 2].map(|()| fresh_namespace(hub()));
    let (rights, _) = Rights::of(json!({
        "watchNamespaces": [watched],
        "controllers": {
            "managed-resource": {"enabled": false},
            "cluster-info": {"enabled": true, "loggingCaSecret": format!("{logs}/ca")},
        },
    }));

    assert!(rights.allow(&watched, "watch secrets fleetwright-kubeconfig"));
    assert!(rights.allow(&logs, "watch secrets ca"));
    assert!(!rights.allow(&watched, "list secrets"));
    assert!(!rights.allow(&watched, "watch secrets ca"));
    assert!(!rights.allow(&logs, "watch secrets fleetwright-kubeconfig"));
}

#[test]
fn the_capi_provider_controller_has_cluster_wide_rights_only_if_it_installs() {
    let watched = fresh_namespace(hub());
    for (mode, installs) in [("install", true), ("mirror", false)] {
        let (rights, home) = Rights::of(json!({
            "watchNamespaces": [watched],
            "controllers": {
                "managed-resource": {"enabled": false},
                "capi-provider": {"enabled": true, "mode": mode},
            },
        }));

        assert!(rights.allow(&watched, "create coreproviders.operator.cluster.x-k8s.io"));
        assert!(rights.allow(&home, "watch clusterctlconfigs.turtles-capi.cattle.io"));
        for request in ["create clusterroles.rbac.authorization.k8s.io", "list secrets"] {
            assert_eq!(rights.allow("", request), installs, "{mode}: {request}");
        }
    }
}

#[test]
fn the_rke2_controllers_keep_to_watched_namespaces_their_crds_and_their_webhook_configurations() {
    let watched = fresh_namespace(hub());
    let controllers = only_controllers(&["rke2-control-plane", "rke2-bootstrap"]);
    let (rights, home) = Rights::of(json!({"watchNamespaces": [watched], "controllers": controllers}));
    let hooks = "validatingwebhookconfigurations.admissionregistration.k8s.io";
    let crds = "customresourcedefinitions.apiextensions.k8s.io";

    assert!(rights.allow(&watched, "create dockermachines.infrastructure.cluster.x-k8s.io"));
    assert!(rights.allow("", &format!("patch {hooks} fleetwright.{home}")));
    assert!(rights.allow("", &format!("patch {crds} rke2configs.bootstrap.cluster.x-k8s.io")));
    assert!(!rights.allow(&watched, "delete clusters.cluster.x-k8s.io"));
    for request in [
        &format!("patch {hooks} fleetwright.elsewhere"),
        &format!("create {hooks}"),
        &format!("patch {crds} machines.cluster.x-k8s.io"),
        "list secrets",
        "list rke2configs.bootstrap.cluster.x-k8s.io",
    ] {
        assert!(!rights.allow("", request), "{request}");
    }
}

#[test]
fn cluster_apis_aggregated_role_gains_the_rke2_kinds() {
    let selector = json!({"matchLabels": {"cluster.x-k8s.io/aggregate-to-manager": "true"}});
    let role = cluster_object("rbac.authorization.k8s.io/v1", "ClusterRole", &unique_name())
        .with(json!({"aggregationRule": {"clusterRoleSelectors": [selector]}}));
    hub().client().create(&role).unwrap();

    let controllers = only_controllers(&["rke2-control-plane", "rke2-bootstrap"]);
    Release::installed(hub(), &json!({"crds": {"install": false}, "controllers": controllers}));

    Live::new(hub().client(), &role).until("may write all four", |role| {
        ["rke2controlplanes", "rke2controlplanetemplates", "rke2configs", "rke2configtemplates"].iter().all(
            |kind| {
                let has = |list: &Value, item: &str| items(list).contains(&json!(item));
                items(&role["rules"])
                    .iter()
                    .any(|rule| has(&rule["resources"], kind) && has(&rule["verbs"], "patch"))
            },
        )
    });
}

#[test]
fn with_a_default_account_the_manager_watches_and_impersonates_only_the_named_accounts() {
    let settings = json!({"defaultServiceAccount": "deployer", "rbac": {"serviceAccounts": ["other"]}});
    let (rights, _) = Rights::of(json!({"controllers": {"managed-resource": settings}}));

    for request in [
        "watch deployments.apps",
        "impersonate serviceaccounts deployer",
        "impersonate serviceaccounts other",
    ] {
        assert!(rights.allow("default", request), "{request}");
    }
    for request in ["create configmaps", "impersonate serviceaccounts admin", "impersonate users deployer"] {
        assert!(!rights.allow("default", request), "{request}");
    }
}

#[test]
fn the_hardened_example_keeps_the_secrets_of_signers_and_providers_to_their_namespaces() {
    let example =
        std::fs::read_to_string(crate::support::repository("examples/security/values.yaml")).unwrap();
    let manifest = Manifest::render(&fleetwright_testbed::parse_yaml(&example).unwrap()[0]);
    let namespaces = |role: &str| {
        let roles = [manifest.all("ClusterRole"), manifest.all("Role")].concat();
        let named = roles.into_iter().filter(|it| it.name().ends_with(role));
        Vec::from_iter(named.map(|it| it["metadata"]["namespace"].clone()))
    };
    assert_eq!(namespaces(":addon:signers"), ["system"]);
    assert_eq!(namespaces(":capi-provider:providers"), ["capi-system"]);
}
