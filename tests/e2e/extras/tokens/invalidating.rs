//! Static tokens, in the second cluster, where Kubernetes' own controller issues them.

use fleetwright_testbed::eventually;

use super::*;

const INVALIDATOR: &str = "token-invalidator";
const CONSIDER: &str = "token-invalidator.resources.gardener.cloud/consider";
const SKIP: &str = "token-invalidator.resources.gardener.cloud/skip";
const VOID: &str = "\0\0\0";

fn site() -> Extras {
    Extras::of(Site::on(second_cluster()), &[INVALIDATOR])
}

fn account(site: &Site, name: &str, automount: Option<bool>) -> Value {
    site.object("v1", "ServiceAccount", name).with(json!({"automountServiceAccountToken": automount}))
}

/// For the account with the same name.
fn static_token(site: &Site, name: &str) -> Value {
    let secret = site.object("v1", "Secret", name).annotated("kubernetes.io/service-account.name", name);
    secret.with(json!({"type": "kubernetes.io/service-account-token"}))
}

#[track_caller]
fn until_void(secret: &Live) -> Value {
    secret.until("has a void token", |it| it["data"]["token"] == "AAAA")
}

#[track_caller]
fn until_purpose(secret: &Live) -> Value {
    secret.until("has its purpose", |it| it.label(PURPOSE) == Some(INVALIDATOR))
}

#[track_caller]
fn until_event(site: &Site, reason: &str, text: &str) {
    let events = site.cluster.client().resource("v1", "Event").within(&site.namespace);
    let is_it =
        |event: &Value| event["reason"] == reason && event["message"].as_str().unwrap().contains(text);
    eventually(&format!("there is an Event {reason} about {text}"), || {
        events.list().unwrap().iter().any(is_it)
    });
}

#[test]
fn a_mounted_token_is_intact_until_the_last_pod_goes_and_then_no_longer_authenticates() {
    let site = site().run();
    let mounting = |pod, secret| {
        let volumes = json!({"volumes": [{"name": "token", "secret": {"secretName": secret}}]});
        site.create(&site.pod(pod, "app").with_spec(volumes))
    };
    let [first, second, _] = [mounting("a", "robot"), mounting("b", "robot"), mounting("c", "other")];
    let account = site.create(&account(&site, "robot", Some(false)));
    let secret = site.create(&static_token(&site, "robot"));
    let token = until_token(&secret);
    until_event(&site, "TokenInUse", "Pod a ");
    first.delete();
    until_event(&site, "TokenInUse", "Pod b ");
    let intact = until_purpose(&secret);
    assert_eq!((intact.label(CONSIDER), key(&intact, "token")), (None, token.clone()));
    assert_authenticates(&site, &token, &account.get());

    second.delete();
    let void = until_void(&secret);
    assert_eq!(void.label(CONSIDER), Some("true"));
    assert_eq!(void["data"].with(json!({"token": null})), intact["data"].with(json!({"token": null})));
    assert_eq!(key(&secret.edit(with_key(&json!({}), "token", &token)), "token"), VOID);
    eventually("the server rejects the token", || {
        identify(&site.target.admin().with_token(&token)).is_err_and(|error| error.code == 401)
    });
}

#[test]
fn a_skip_label_or_automounting_brings_a_valid_token_back() {
    let site = site().run();
    let objects = example(&site, "invalidator.yaml");
    let (account, secret) = (site.create(&objects[0]), site.create(&objects[1]));
    for edit in [
        json!({"metadata": {"labels": {SKIP: ""}}}),
        json!({"automountServiceAccountToken": true}),
        json!({"automountServiceAccountToken": null}),
    ] {
        until_void(&secret);
        account.edit(edit);
        assert_authenticates(&site, &until_new_token(&secret, VOID), &objects[0]);
        assert_eq!(secret.get().label(CONSIDER), None);
        account.edit(json!({"metadata": {"labels": null}, "automountServiceAccountToken": false}));
    }
}

#[test]
fn tokens_from_before_the_start_are_voided_others_stay_and_a_restart_writes_nothing() {
    let site = site();
    let [voided, mounted, foreign] = [("voided", Some(false)), ("mounted", None), ("foreign", Some(false))]
        .map(|(name, automount)| {
            site.create(&account(&site, name, automount));
            site.create(&static_token(&site, name))
        });
    foreign.label(PURPOSE, "other");
    let tokens = [&voided, &mounted, &foreign].map(until_token);
    let unrelated = site.create(&site.secret("unrelated"));
    // Kubernetes deletes a Secret of its own type whose account is missing.
    let early =
        site.create(&with_key(&static_token(&site, "early"), "token", "t").with(json!({"type": null})));
    let untouched = [unrelated.get(), early.get()];

    let mut site = site.run();
    until_void(&voided);
    assert_eq!(key(&until_purpose(&mounted), "token"), tokens[1]);
    let foreign = foreign.until("is considered", |it| it.label(CONSIDER).is_some());
    assert_eq!((foreign.label(PURPOSE), &key(&foreign, "token")), (Some("other"), &tokens[2]));
    site.until_idle(INVALIDATOR);

    site.stop();
    let mark = site.mark();
    site.resume();
    site.until_idle(INVALIDATOR);
    assert_eq!(site.writes(mark), [""; 0]);
    assert_eq!([unrelated.get(), early.get()], untouched);

    site.create(&account(&site, "early", Some(false)));
    until_void(&early);
}

#[test]
fn in_a_separate_target_a_token_is_voided_once_the_webhook_is_called_for_its_namespace() {
    let site = Extras::with_separate_target(&[INVALIDATOR]).run();
    let account = site.create(&account(&site, "robot", None));
    let secret = site.create(&static_token(&site, "robot"));
    let token = until_token(&secret);
    account.edit(json!({"automountServiceAccountToken": false}));
    assert_eq!(key(&secret.until("is considered", |it| it.label(CONSIDER).is_some()), "token"), token);

    site.namespace_object(&site.namespace).label("gardener.cloud/purpose", "kube-system");
    until_void(&secret);
}

#[test]
fn a_token_that_was_labelled_while_no_webhook_was_called_is_voided_at_the_next_start() {
    let mut site = site();
    site.create(&account(&site, "robot", Some(false)));
    let labelled = static_token(&site, "robot").labelled(PURPOSE, INVALIDATOR).labelled(CONSIDER, "true");
    let secret = site.create(&labelled);
    until_token(&secret);

    site.resume();

    until_void(&secret);
}
