//! Kubeconfigs for the hub, by the token driver.

use base64::prelude::{BASE64_STANDARD, Engine};
use fleetwright_testbed::fleet::as_agent;
use jiff::{SignedDuration, Timestamp};

use super::*;

const REFRESHED: State = State("TokenRefreshed", "True", "AddonTokenRefreshed");
const PENDING: State = State("TokenRefreshed", "Unknown", "TokenPending");
const FAILED: State = State("TokenRefreshed", "False", "TokenCreationFailed");
const RENEW_AT: &str = "fleetwright.dev/renew-at";

fn logging_in() -> Value {
    let registration = json!({"type": "kubeClient", "kubeClient": {"subject": {"user": "agent"}}});
    json!({"healthCheck": {"mode": "Customized"}, "registrations": [registration]})
}

fn secret_manifest(turn: &Turn, short: &str) -> Value {
    cluster_object("v1", "Secret", &format!("{}-hub-kubeconfig", turn.name(short)))
        .in_namespace(AGENT_NAMESPACE)
}

fn decoded(secret: &Value, key: &str) -> String {
    String::from_utf8(BASE64_STANDARD.decode(secret["data"][key].as_str().unwrap()).unwrap()).unwrap()
}

#[track_caller]
fn assert_logs_in(turn: &Turn, cluster: &Joined, secret: &Value) {
    let who = ["auth", "whoami", "-o", "jsonpath={.status.userInfo.username}"];
    let user = eventually("the token is accepted", || as_agent(turn.hub, secret, &who));
    assert_eq!(user, format!("system:serviceaccount:{}:{}-agent", cluster.name, turn.name("a")));
}

#[track_caller]
fn until_new_token(secret: &Live, before: &Value) -> Value {
    secret.until("has another token", |it| {
        decoded(it, "token").len() > 100 && it["data"]["token"] != before["data"]["token"]
    })
}

#[test]
fn an_add_on_gets_a_kubeconfig_that_logs_in_is_kept_in_repair_and_goes_with_it() {
    let turn = FLEET.shared();
    let cluster = turn.join("c", east());
    let addon = coded_addon(&turn, &cluster, "a", logging_in());
    let client = addon.until_state(REFRESHED)["status"]["registrations"][0]["kubeClient"].take();
    assert_eq!(client["driver"], "token");
    let secret = on(east(), &secret_manifest(&turn, "a"));
    let mut held = secret.get();
    assert_logs_in(&turn, &cluster, &held);
    assert_eq!(decoded(&held, "cluster-name"), cluster.name);
    assert!(!turn.manager("work").log().contains(&decoded(&held, "token")));

    let account = cluster_object("v1", "ServiceAccount", &format!("{}-agent", turn.name("a")));
    let account = turn.live(&account.in_namespace(&cluster.name));
    let mishaps: [&dyn Fn(); 3] =
        [&|| drop(secret.edit(json!({"stringData": {"token": "edited"}}))), &|| secret.delete(), &|| {
            account.delete()
        }];
    for mishap in mishaps {
        mishap();
        held = until_new_token(&secret, &held);
        assert_logs_in(&turn, &cluster, &held);
    }

    addon.delete();
    secret.until_gone();
}

#[test]
fn a_detach_deletes_the_kubeconfigs_only_if_it_deletes_the_workloads() {
    let turn = FLEET.shared();
    let [(deleting, deleted), (keeping, kept)] = ["delete", "keep"].map(|wish| {
        let cluster = turn.join(wish, east());
        coded_addon(&turn, &cluster, wish, logging_in()).until_state(REFRESHED);
        cluster.managed.until("is held", |it| it.finalizers().contains(&"fleetwright.dev/cluster-import"));
        cluster.managed.annotate("fleetwright.dev/on-detach", wish);
        (cluster, on(east(), &secret_manifest(&turn, wish)))
    });
    for cluster in [&deleting, &keeping] {
        cluster.managed.delete();
        cluster.managed.until_gone();
    }
    assert_eq!((deleted.exists(), kept.exists()), (false, true));
}

#[test]
fn a_token_is_renewed_after_half_of_its_life() {
    let turn = FLEET.shared();
    let cluster = turn.join("c", east());
    coded_addon(&turn, &cluster, "a", logging_in()).until_state(REFRESHED);
    let secret = on(east(), &secret_manifest(&turn, "a"));
    let first = secret.get();
    let due: Timestamp = first.annotation(RENEW_AT).unwrap().parse().unwrap();
    assert_eq!((Timestamp::now().duration_until(due).as_secs_f64() / 3600.0).round(), 360.0);

    secret.annotate(RENEW_AT, format!("{:.0}", Timestamp::now() + SignedDuration::from_secs(2)));
    assert_logs_in(&turn, &cluster, &until_new_token(&secret, &first));
}

#[test]
fn the_kubeconfig_waits_for_the_agents_namespace_and_moves_with_it() {
    let turn = FLEET.shared();
    let (cluster, namespace) = (turn.join("c", east()), turn.name("agents"));
    let addon = coded_addon(&turn, &cluster, "a", logging_in());
    addon.until_state(REFRESHED);
    set_status(&turn, &addon, json!({"namespace": namespace}));
    addon.until_message(PENDING, &format!("waiting for namespace {namespace}"));
    east().create_namespace(&namespace).unwrap();
    addon.until_message(REFRESHED, &namespace);
    on(east(), &secret_manifest(&turn, "a").in_namespace(&namespace)).assert_exists();
    on(east(), &secret_manifest(&turn, "a")).until_gone();

    set_status(&turn, &addon, json!({"namespace": "../kube-system"}));
    addon.until_message(FAILED, "is no namespace's name");
}

#[test]
fn somebody_elses_secret_is_reported_and_a_former_klusterlets_is_taken_over() {
    let turn = FLEET.shared();
    let cluster = turn.join("c", east());
    await_agent_namespace(east());
    let foreign = secret_manifest(&turn, "a").with(json!({"stringData": {"kubeconfig": "theirs"}}));
    let before = east().client().create(&foreign).unwrap();
    let addon = coded_addon(&turn, &cluster, "a", logging_in());
    addon.until_message(FAILED, "was not written for this add-on");
    addon.until_warning("was not written for this add-on");
    let secret = on(east(), &foreign);
    assert_eq!(secret.get(), before);

    secret.edit(json!({"stringData": {"cluster-name": cluster.name}}));
    addon.until_state(REFRESHED);
    assert_logs_in(&turn, &cluster, &secret.get());
}

#[test]
fn a_refusal_of_the_secret_does_not_quote_its_token() {
    let turn = FLEET.shared();
    let (cluster, secret) = (turn.join("c", east()), secret_manifest(&turn, "a"));
    let addon = coded_addon(&turn, &cluster, "a", logging_in());
    addon.until_state(REFRESHED);
    let guard = turn.name("guard");
    let admission = |kind| cluster_object("admissionregistration.k8s.io/v1", kind, &guard);
    let rule = json!({
        "apiGroups": [""], "apiVersions": ["v1"], "resources": ["secrets"], "resourceNames": [secret.name()],
        "operations": ["UPDATE", "DELETE"],
    });
    let policy = admission("ValidatingAdmissionPolicy").with_spec(json!({
        "matchConstraints": {"resourceRules": [rule]},
        "validations": [{
            "expression": "object != null && object.data == oldObject.data",
            "messageExpression": "'it holds ' + oldObject.data.token",
        }],
    }));
    let binding = json!({"policyName": guard, "validationActions": ["Deny"]});
    for manifest in [&policy, &admission("ValidatingAdmissionPolicyBinding").with_spec(binding)] {
        east().client().create(manifest).unwrap();
    }
    let rehearsal = format!("/api/v1/namespaces/{AGENT_NAMESPACE}/secrets/{}?dryRun=All", secret.name());
    eventually("the policy quotes the Secret", || {
        let answer = east().client().request("DELETE", &rehearsal, "application/json", &Value::Null);
        answer.is_err_and(|error| error.message.contains("it holds"))
    });

    on(east(), &secret).annotate(RENEW_AT, "2000-01-01T00:00:00Z");
    let said = addon.until_said(FAILED);
    assert!(said.contains("cannot write Secret") && !said.contains("it holds"), "{said}");
    addon.delete();
    let log = || turn.manager("work").log();
    eventually("its deletion is refused", || log().contains("cannot delete Secret"));
    assert!(!log().contains("it holds"));
    on(east(), &policy).delete();
    on(east(), &secret).until_gone();
}

#[test]
fn a_forged_status_gets_no_token_of_another_account() {
    let turn = FLEET.alone();
    let cluster = turn.join("c", east());
    let addon = coded_addon(&turn, &cluster, "a", json!({"healthCheck": {"mode": "Customized"}}));
    turn.stop("addon");
    let account = cluster_object("v1", "ServiceAccount", &format!("{}-agent", turn.name("a")));
    let account = turn.create(&account.in_namespace(&cluster.name)).get();
    let ready = json!({
        "type": "TokenInfrastructureReady", "status": "True", "reason": "TokenInfrastructureReady",
        "message": format!("ServiceAccount x (UID: {}) is ready", account.uid()),
        "lastTransitionTime": "2026-01-01T00:00:00Z",
    });
    set_status(&turn, &addon, logging_in().with(json!({"conditions": [ready]})));
    addon.until_message(FAILED, "is not the one that the addon controller made");
    assert!(!on(east(), &secret_manifest(&turn, "a")).exists());
}

#[test]
fn a_custom_signer_is_reported_as_needing_a_klusterlet() {
    let turn = FLEET.shared();
    let cluster = turn.join("c", east());
    let signer = json!({"type": "customSigner", "customSigner": {"signerName": "example.com/agents"}});
    let addon = coded_addon(&turn, &cluster, "a", logging_in().with(json!({"registrations": [signer]})));
    let unsupported = State("ClusterCertificateRotated", "False", "CustomSignerUnsupported");
    addon.until_message(unsupported, "example.com/agents");
    set_status(&turn, &addon, json!({"registrations": null}));
    addon.until("drops the condition", |it| condition(it, unsupported).is_null());
}

#[test]
fn a_cluster_with_a_klusterlet_keeps_its_own_driver() {
    let turn = FLEET.shared();
    let (cluster, other) = (turn.join("c", east()), turn.join("other", east()));
    let joined = json!({
        "type": "ManagedClusterJoined", "status": "True", "reason": "ManagedClusterJoined", "message": "",
        "lastTransitionTime": "2026-01-01T00:00:00Z",
    });
    set_status(&turn, &cluster.managed, json!({"conditions": [joined]}));
    settle(&turn, &other);
    let addon =
        coded_addon(&turn, &cluster, "a", logging_in().with(json!({"healthCheck": {"mode": "Lease"}})));
    settle(&turn, &other);
    let addon = addon.get();
    assert_eq!(addon["status"]["registrations"], logging_in()["registrations"]);
    assert!(
        condition(&addon, REFRESHED).is_null() && condition(&addon, health::NOT_FOUND).is_null(),
        "{addon}"
    );
}

#[test]
fn the_hubs_address_comes_from_cluster_info_or_the_flags_and_a_restart_issues_nothing() {
    let turn = FLEET.alone();
    let cluster = turn.join("c", east());
    let addon = coded_addon(&turn, &cluster, "a", logging_in());
    addon.until_state(REFRESHED);
    let secret = on(east(), &secret_manifest(&turn, "a"));
    settle(&turn, &cluster);
    let (first, mark) = (secret.get(), turn.hub.audit().mark());
    turn.restart("work", &[]);
    settle(&turn, &cluster);
    assert_eq!((writes_for(&turn, &addon, mark), secret.get()), (vec![], first.clone()));

    turn.live(&cluster_object("v1", "ConfigMap", "cluster-info").in_namespace("kube-public")).delete();
    addon.until_message(FAILED, "set --work-hub-url");
    assert_eq!(secret.get(), first);
    publish_address(turn.hub).unwrap();
    addon.until_state(REFRESHED);

    let front = fleetwright_testbed::Proxy::start(turn.hub.admin().server).unwrap();
    let url = format!("https://{}", front.address());
    turn.restart("work", &[&format!("--work-hub-url={url}")]);
    let moved = secret.until("names the new address", |it| decoded(it, "kubeconfig").contains(&url));
    assert_logs_in(&turn, &cluster, &moved);
    assert!(front.total_connections() > 0);
}
