//! The hub's own account on an imported cluster.

use fleetwright_testbed::Verdict;

use super::*;
use crate::support::Interceptor;

const FAILED: State = State("Imported", "False", "CredentialFailed");

#[track_caller]
fn assert_works(it: &Provisioned, secret: &Value) {
    let review = json!({"apiVersion": "authentication.k8s.io/v1", "kind": "SelfSubjectReview"});
    let client = bearer(secret).client().unwrap();
    assert_eq!(client.create(&review).unwrap()["status"]["userInfo"]["username"], it.user());
    client.resource("v1", "Secret").within("kube-system").list().unwrap();
}

#[track_caller]
fn until_replaced(it: &Provisioned, before: &Value) -> Value {
    it.secret.until("has another token", |secret| secret["data"] != before["data"])
}

#[test]
fn the_token_is_a_dedicated_accounts_and_renews_itself_without_the_administrator() {
    let turn = FLEET.shared();
    let it = Provisioned::imported(&turn, "a");
    let first = it.secret.get();
    assert_works(&it, &first);
    let hours_left = |secret: &Value| {
        let due: jiff::Timestamp = secret.annotation(RENEW_AT).unwrap().parse().unwrap();
        due.duration_since(jiff::Timestamp::now()).as_hours()
    };
    assert_eq!(hours_left(&first), 11);

    it.admin_secret.delete();
    let soon = jiff::Timestamp::now() + std::time::Duration::from_secs(1);
    it.secret.annotate(RENEW_AT, soon.to_string());
    let second = until_replaced(&it, &first);
    assert_works(&it, &second);
    assert_eq!(hours_left(&second), 11);

    // Every token begins so.
    let events = turn.hub.client().get("/api/v1/events").unwrap();
    for text in [turn.manager(CONTROLLER).log(), events.to_string(), it.managed.get().to_string()] {
        assert!(!text.contains("eyJhbGci"));
    }
}

#[test]
fn a_policy_that_refuses_the_secret_and_quotes_it_is_reported_without_its_words() {
    let turn = FLEET.shared();
    let it = Provisioned::new(&turn, "a");
    turn.create(&cluster_object("v1", "Namespace", &it.name).labelled(CLUSTER_NAME, &it.name));
    let quote = |request: &Value| Verdict::Deny(format!("it holds {}", request["object"]["data"]));
    let policy = Interceptor::start(turn.hub.client(), &it.name, &["CREATE"], &["secrets"], quote);
    it.cluster.label(IMPORT, "true");
    let managed = it.managed.until_message(FAILED, "Cannot store its credential: admission webhook");
    let event = until_event(&turn, managed.uid(), "WriteFailed");

    policy.lift();
    it.until_ready();
    for text in [turn.manager(CONTROLLER).log(), event, managed.to_string()] {
        assert!(!text.contains("it holds"));
    }
}

#[test]
fn a_secret_that_is_rejected_unreadable_or_deleted_is_issued_again() {
    let turn = FLEET.shared();
    let it = Provisioned::imported(&turn, "a");
    let rejected = east().admin().via(it.network.address()).with_token("expired").kubeconfig_text();
    for kubeconfig in [&*rejected, "{"] {
        let spoilt = it.secret.edit(json!({"stringData": {"kubeconfig": kubeconfig}}));
        assert_works(&it, &until_replaced(&it, &spoilt));
        it.outlast_probes();
    }
    let before = it.secret.get();
    it.secret.delete();
    assert_works(&it, &until_replaced(&it, &before));
    it.secret.label(DELIVER, Value::Null);
    it.secret.until("is labelled again", |secret| secret.label(DELIVER) == Some("true"));
}

#[test]
fn an_account_that_was_deleted_on_the_cluster_is_made_again() {
    let turn = FLEET.shared();
    let it = Provisioned::imported(&turn, "a");
    let before = it.secret.get();
    it.binding.delete();
    assert_works(&it, &until_replaced(&it, &before));
    it.until_ready();
}

#[test]
fn a_cluster_that_has_moved_is_followed_to_its_new_address() {
    let turn = FLEET.shared();
    let it = Provisioned::imported(&turn, "a");
    it.network.cut();
    it.managed.until_state(UNAVAILABLE);

    let moved = Proxy::start(east().admin().server).unwrap();
    it.admin_secret
        .edit(json!({"stringData": {"value": east().admin().via(moved.address()).kubeconfig_text()}}));
    let url = format!("https://{}", moved.address());
    assert_eq!(it.until_ready()["spec"]["managedClusterClientConfigs"], json!([{"url": url}]));
}

#[test]
fn an_administrators_kubeconfig_that_is_missing_or_no_use_is_explained_until_it_is_mended() {
    let turn = FLEET.shared();
    let it = Provisioned::new(&turn, "a");
    let store =
        |kubeconfig: &str| turn.hub.client().apply(&capi::admin_secret(&it.manifest, kubeconfig)).unwrap();
    it.admin_secret.delete();
    it.cluster.label(IMPORT, "true");
    it.managed.until_message(FAILED, &format!("{}-kubeconfig does not exist", it.name));
    it.cluster.until_warning("CredentialFailed");

    let usual = east().admin().via(it.network.address()).kubeconfig_text();
    let mut with_file = parse_yaml(&usual).unwrap().remove(0);
    with_file["users"][0]["user"] = json!({"tokenFile": east().scratch().write("token", "unused").unwrap()});
    store(&with_file.to_string());
    it.managed.until_message(FAILED, "it has tokenFile");

    store(&east().user("nobody", None).unwrap().kubeconfig_text());
    let managed = it.managed.until_message(FAILED, "forbidden");
    assert_eq!(taints(&managed), ["unreachable"]);
    assert!(!it.secret.exists());

    store(&usual);
    it.until_ready();
}
