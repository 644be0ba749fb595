//! Bundles that are applied as a ServiceAccount.

use fleetwright_testbed::eventually;
use serde_json::{Value, json};

use crate::support::*;

const ACCOUNT: &str = "fleetwright.dev/service-account";
const RBAC: &str = "rbac.authorization.k8s.io/v1";
const DELETION_FAILED: State = not_applied("DeletionFailed");

fn user(site: &Site, account: &str) -> String {
    format!("system:serviceaccount:{}:{account}", site.namespace)
}

#[track_caller]
fn until_allowed(site: &Site, account: &str, allowed: bool) {
    let attributes = json!({"namespace": site.namespace, "resource": "configmaps", "verb": "get"});
    let review = json!({
        "apiVersion": "authorization.k8s.io/v1",
        "kind": "SubjectAccessReview",
        "spec": {"user": user(site, account), "resourceAttributes": attributes},
    });
    eventually("the authorizer has caught up", || {
        site.cluster.client().create(&review).unwrap()["status"]["allowed"] == allowed
    });
}

/// Lets an account do anything with the site's ConfigMaps. Returns the binding.
#[track_caller]
fn grant(site: &Site, account: &str) -> Live {
    let rules = json!([{"apiGroups": [""], "resources": ["configmaps"], "verbs": ["*"]}]);
    site.cluster.client().apply(&site.object(RBAC, "Role", account).with(json!({"rules": rules}))).unwrap();
    let binding = site.create(&site.object(RBAC, "RoleBinding", account).with(json!({
        "roleRef": {"apiGroup": "rbac.authorization.k8s.io", "kind": "Role", "name": account},
        "subjects": [{"kind": "ServiceAccount", "namespace": site.namespace, "name": account}],
    })));
    until_allowed(site, account, true);
    binding
}

fn naming(account: &str) -> Value {
    json!({"annotations": {ACCOUNT: account}})
}

#[test]
fn with_a_default_account_a_manager_that_may_only_watch_applies_repairs_prunes_and_finalizes() {
    let settings = json!({"defaultServiceAccount": "deployer", "rbac": {"serviceAccounts": ["other"]}});
    let mut site = Site::new().settings(settings).expecting_refusals().run();
    grant(&site, "deployer");
    grant(&site, "other");
    let (kept, stuck) =
        (site.config_map("kept"), site.config_map("stuck").annotated(FINALIZE_DELETION_AFTER, "1ms"));
    let mark = site.mark();

    let bundle = site.deploy(&[&kept, &stuck]);
    site.bundle("named").metadata(naming("other")).deploy(&[&site.config_map("named")]);
    site.live(&kept).set_value("edited");
    site.live(&kept).until_value("original");
    site.live(&stuck).hold();
    bundle.update(&[&kept]);
    assert!(!site.live(&stuck).exists());
    let requests = site.requests(mark);
    let watches = requests.iter().filter(|it| it.verb == "watch" && it.resource == "configmaps");
    assert_eq!(watches.count(), 1, "the accounts share one watch");
    site.assert_silent_after_restart();

    let unlisted = site.bundle("unlisted").metadata(naming("admin")).create(&[&site.config_map("unlisted")]);
    unlisted.until_message(APPLY_FAILED, "--managed-resource-service-accounts");
    bundle.delete();
    bundle.until_gone();
    assert!(!site.live(&kept).exists());
}

#[test]
fn an_unlisted_account_is_refused_although_the_manager_may_impersonate_it() {
    let site = Site::new().settings(json!({"rbac": {"serviceAccounts": ["listed"]}})).run();
    let [listed, unlisted] = ["listed", "unlisted"].map(|name| {
        grant(&site, name);
        site.bundle(name).metadata(naming(name)).create(&[&site.config_map(name)])
    });
    unlisted.until_message(APPLY_FAILED, "--managed-resource-service-accounts");
    listed.until_state(APPLIED);
    assert!(!site.live(&site.config_map("unlisted")).exists());
}

#[test]
fn a_named_account_is_never_made_up_for_with_the_managers_rights() {
    let mut site = Site::new().expecting_refusals().run();
    grant(&site, "deployer");
    let (map, secret) = (site.config_map("map"), site.secret("earlier"));
    let bundle = site.deploy(&[&map, &secret]);
    let before = site.live(&secret).get();

    bundle.annotate(ACCOUNT, "deployer");
    let said = bundle.until_said(APPLY_FAILED);
    assert_mentions(&said, &["Secret", &user(&site, "deployer"), "grant that permission"]);
    bundle.until_warning(&user(&site, "deployer"));
    bundle.write(&[&map.holding("new")]);
    site.live(&map).until_value("new");
    bundle.until_message(DELETION_FAILED, &user(&site, "deployer"));

    for (round, wrong) in
        ["", "kube-system:admin", "a\r\nImpersonate-Group: system:masters"].iter().enumerate()
    {
        let name = format!("wrong-{round}");
        let refused = site.bundle(&name).metadata(naming(wrong)).create(&[&site.config_map(&name)]);
        refused.until_message(APPLY_FAILED, "expected the name of a ServiceAccount");
        assert!(!site.live(&site.config_map(&name)).exists());
    }

    // A new process no longer knows that this object was never created.
    let never = site.bundle("never").metadata(naming("deployer")).create(&[&site.cluster_role()]);
    never.until_state(APPLY_FAILED);
    site.restart();
    never.delete();
    never.until_gone();
    assert_eq!(site.live(&secret).get(), before);
}

#[test]
fn without_its_rights_a_deleted_bundle_waits_unless_its_objects_go_with_the_namespace() {
    let (site, tenant) = (Site::new(), Site::new());
    let guard = json!({
        "trustedNamespaces": [site.namespace],
        "controllers": {"managed-resource": {"defaultServiceAccount": "deployer"}},
    });
    let site = site.values(guard).expecting_refusals().run();
    site.deploy(&[&site.secret("by-the-manager")]);
    let binding = grant(&tenant, "deployer");
    let [waiting, doomed] = ["waiting", "doomed"].map(|name| {
        tenant.bundle(name).spec(json!({"class": site.class})).deploy(&[&tenant.config_map(name)])
    });
    let revoke = |binding: Live| {
        binding.delete();
        until_allowed(&tenant, "deployer", false);
    };

    revoke(binding);
    waiting.delete();
    assert_mentions(&waiting.until_said(DELETION_FAILED), &[&user(&tenant, "deployer"), "spec.keepObjects"]);
    assert!(!tenant.live(&tenant.config_map("waiting")).get().is_terminating());
    let binding = grant(&tenant, "deployer");
    waiting.until_gone();
    assert!(!tenant.live(&tenant.config_map("waiting")).exists());

    revoke(binding);
    let namespace = site.live(&cluster_object("v1", "Namespace", &tenant.namespace));
    namespace.delete();
    doomed.until_gone();
}
