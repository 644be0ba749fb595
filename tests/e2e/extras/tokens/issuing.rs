//! A first token: for which account, and where it goes.

use base64::prelude::BASE64_URL_SAFE_NO_PAD;

use super::*;

/// Creates `source`, and checks its token's lifetime, and its renewal in seconds after the issue.
#[track_caller]
fn assert_schedule(source: &Value, lifetime: i64, earliest: i64, latest: i64) {
    let (live, before) = (shared().live(source), Timestamp::now().as_second());
    let token = until_token(&shared().create(source));
    let (renewal, after) = (renew_at(&live.get()).as_second(), Timestamp::now().as_second());
    assert!((before + earliest..=after + latest).contains(&renewal), "{}", renewal - before);
    let claims = BASE64_URL_SAFE_NO_PAD.decode(token.split('.').nth(1).unwrap()).unwrap();
    let claims: Value = serde_json::from_slice(&claims).unwrap();
    assert_eq!(claims["exp"].as_i64().unwrap() - claims["iat"].as_i64().unwrap(), lifetime);
    assert_authenticates(shared(), &token, &account_of(shared(), source));
}

#[test]
fn a_new_secret_gets_an_account_without_automount_and_a_token_that_is_due_in_under_eleven_hours() {
    let (site, source) = (shared(), source(shared()));
    assert_schedule(&source, 12 * 3600, 34_560, 36_288);
    assert_eq!(site.live(&account_of(site, &source)).get()["automountServiceAccountToken"], false);
    let written = site.live(&source).get();
    assert_eq!(written.annotation(RENEW_AT).unwrap(), format!("{:.0}", renew_at(&written)));

    site.live(&source).delete();
    settle(site);
    site.live(&account_of(site, &source)).assert_exists();
}

#[test]
fn a_token_for_two_days_is_renewed_as_if_it_were_for_one() {
    assert_schedule(&source(shared()).annotated(LIFETIME, "48h"), 48 * 3600, 69_120, 72_576);
}

#[test]
fn in_a_kubeconfig_only_the_token_of_the_current_user_changes() {
    let site = shared();
    let kubeconfig = "\
apiVersion: v1
kind: Config
current-context: second
future: {kept: 'yes'}
clusters: [{name: c, cluster: {server: 'https://127.0.0.1:1', proxy-url: 'http://127.0.0.1:2'}}]
contexts:
- {name: first, context: {cluster: c, user: one}}
- {name: second, context: {cluster: c, user: two, namespace: '010'}}
users:
- {name: one, user: {token: stays}}
- {name: two, user: {token: placeholder, extensions: [{name: x, extension: {a: 1}}]}}
";
    let source = with_key(&with_key(&source(site), "kubeconfig", kubeconfig), "other", "kept");
    let written = until_scheduled(&site.create(&source));

    let mut config = parse_yaml(&key(&written, "kubeconfig")).unwrap();
    let token = std::mem::replace(&mut config[0]["users"][1]["user"]["token"], json!("placeholder"));
    assert_eq!(config, parse_yaml(kubeconfig).unwrap());
    assert_eq!(written["data"].with(json!({"kubeconfig": null})), json!({"other": source["data"]["other"]}));
    assert_authenticates(site, token.as_str().unwrap(), &account_of(site, &source));
}

#[test]
fn with_a_target_the_token_is_only_there() {
    let site = shared();
    let (source, target) = source_with_target(site);
    let source = ["token", "kubeconfig", "other"].iter().fold(source, |it, key| with_key(&it, key, "old"));
    let written = until_scheduled(&site.create(&source));
    assert_eq!(written["data"], json!({"other": source["data"]["other"]}));
    assert_authenticates(site, &key(&target.get(), "token"), &account_of(site, &source));
}

#[test]
fn a_secret_that_is_its_own_target_keeps_its_token() {
    let (site, source) = (shared(), source(shared()));
    let source = source.annotated(TARGET_NAME, source.name()).annotated(TARGET_NAMESPACE, &site.namespace);
    let written = until_scheduled(&site.create(&source));
    assert_authenticates(site, &key(&written, "token"), &account_of(site, &source));
}

#[test]
fn an_account_keeps_its_labels_unless_the_annotation_replaces_them() {
    let site = shared();
    for (annotation, expected) in [("", json!({"old": "1"})), (r#"{"new":"2"}"#, json!({"new": "2"}))] {
        let source = source(site).annotated(LABELS, annotation);
        let more = json!({"automountServiceAccountToken": true, "imagePullSecrets": [{"name": "pull"}]});
        let account = site.create(&account_of(site, &source).labelled("old", "1").with(more));
        until_token(&site.create(&source));
        let account = account.get();
        assert_eq!(account["metadata"]["labels"], expected);
        assert_eq!(account["automountServiceAccountToken"], false);
        assert_eq!(account["imagePullSecrets"], json!([{"name": "pull"}]));
    }
    let source = source(site).annotated(LABELS, r#"{"new":"3"}"#);
    until_token(&site.create(&source));
    assert_eq!(site.live(&account_of(site, &source)).get().label("new"), Some("3"));
}

#[test]
fn the_examples_give_a_token_and_a_kubeconfig_that_kubectl_can_use() {
    let (site, objects) = (shared(), example(shared(), "requestor.yaml"));
    assert_authenticates(site, &until_token(&site.create(&objects[0])), &account_of(site, &objects[0]));

    let written = key(&until_scheduled(&site.create(&objects[1])), "kubeconfig");
    let local = written.replace("kubernetes.default.svc", &site.cluster.admin().server.to_string());
    assert_ne!(local, written);
    let file = site.cluster.scratch().write("kubeconfig", local).unwrap();
    let said =
        site.cluster.kubectl().run(["auth", "whoami", "--kubeconfig", file.to_str().unwrap()]).unwrap();
    assert_mentions(&said, &[&format!("system:serviceaccount:{}:reporter", site.namespace)]);
}

#[test]
fn a_separate_target_has_the_account_and_the_target_secret_and_gives_its_own_ca() {
    let site = Extras::with_separate_target(&[REQUESTOR]).run();
    let on_hub = |object: &Value| Live::new(site.cluster.client(), object);
    let plain = source(&site).annotated(INJECT_CA, "true");
    // In another cluster, the source's own name is a different Secret.
    let sent = source(&site);
    let sent = sent.annotated(TARGET_NAME, sent.name()).annotated(TARGET_NAMESPACE, &site.namespace);
    for source in [&plain, &sent] {
        site.cluster.client().create(source).unwrap();
    }

    let token = until_token(&on_hub(&plain));
    assert_authenticates(&site, &token, &account_of(&site, &plain));
    assert_eq!(identify(&site.cluster.admin().with_token(&token)).unwrap_err().code, 401);
    assert_eq!(key(&on_hub(&plain).get(), "bundle.crt"), site.target.authority().pem());
    assert!(!on_hub(&account_of(&site, &plain)).exists());

    let first = until_token(&site.live(&sent));
    assert_eq!(until_scheduled(&on_hub(&sent))["data"], Value::Null);
    site.live(&sent).delete();
    assert_authenticates(&site, &until_new_token(&site.live(&sent), &first), &account_of(&site, &sent));
}

#[test]
fn a_class_narrows_the_secrets_and_another_audience_replaces_the_tokens_once() {
    let settings = json!({"class": "shoot", "audiences": ["gardener"]});
    let mut site = Extras::new(&[REQUESTOR]).set(REQUESTOR, settings).run();
    let of_class = |class| source(&site).labelled("resources.gardener.cloud/class", class);
    let others = [source(&site), of_class("garden")].map(|source| site.create(&source));
    let source = of_class("shoot");
    let live = site.create(&source);
    let token = until_token(&live);
    site.until_idle(REQUESTOR);
    assert!(others.iter().all(|other| other.get()["data"].is_null()));

    assert_eq!(identify(&site.cluster.admin().with_token(&token)).unwrap_err().code, 401);
    let review = json!({"token": token, "audiences": ["gardener"]});
    let review = cluster_object("authentication.k8s.io/v1", "TokenReview", "review").with_spec(review);
    assert_eq!(site.cluster.client().create(&review).unwrap()["status"]["authenticated"], true);
    site.restart();
    site.until_idle(REQUESTOR);
    assert_eq!(key(&live.get(), "token"), token);

    site.stop();
    site.merge_values(json!({"controllers": {REQUESTOR: {"audiences": []}}}));
    site.resume();
    assert_authenticates(&site, &until_new_token(&live, &token), &account_of(&site, &source));
}

#[test]
fn a_bundle_that_updates_a_source_leaves_its_token() {
    let site = Extras::new(&["managed-resource", REQUESTOR]).run();
    let source = source(&site);
    let bundle = site.deploy(&[&source]);
    let live = site.live(&source);
    let token = until_token(&live);

    bundle.update(&[&with_key(&source, "more", "text")]);

    assert_eq!(key(&live.until("has the new key", |it| key(it, "more") == "text"), "token"), token);
}
