//! How a release's text becomes objects: variables, scope, additional manifests and Rancher's certificates.

use super::harness::*;

const UNREADABLE: State = not_installed("ComponentsFetchError");

fn settings(value: &str) -> Value {
    release_object("v1", "ConfigMap", "settings").holding(value)
}

#[test]
fn nothing_is_applied_until_every_missing_variable_has_a_value() {
    let hub = Hub::start();
    let sample = hub.sample("core").with_rbac().plus(settings("${B} ${A} ${C:=1}"));
    let core = hub.core().submit(&sample);
    assert_mentions(&core.until_failure(UNREADABLE), &[": A, B;"]);
    assert!(sample.lasting().all(|manifest| !core.installed(manifest).exists()));

    core.reconfigure(json!({"variables": {"A": "a"}}));
    core.config_secret().edit(json!({"stringData": {"B": "b"}}));
    core.until_installed();
    assert_eq!(core.installed(&settings("")).value(), "b a 1");
}

#[test]
fn a_prefix_is_replaced_only_in_a_value_that_has_it_and_two_dollars_are_one() {
    let hub = Hub::start();
    let map = settings("[${R/#arn/x/y: arn}] $${V} $(V)");
    let core = hub.core().install(&hub.sample("core").plus(map.clone()));
    assert_eq!(core.installed(&map).value(), "[] ${V} $(V)");

    core.reconfigure(json!({"variables": {"R": "arn:1"}}));
    core.installed(&map).until_value("[x/y: arn:1] ${V} $(V)");
}

#[test]
fn scope_comes_from_discovery_and_from_the_releases_own_crds() {
    let hub = Hub::start();
    let sample =
        hub.sample("core").with_crd().changing(CRD, |crd| crd.with_spec(json!({"scope": "Cluster"})));
    let widget = sample.widget(UPSTREAM_NAMESPACE, "global");
    let class = release_object("networking.k8s.io/v1", "IngressClass", &hub.namespace)
        .with_spec(json!({"controller": "example.com/none"}));
    let account = cluster_object("v1", "ServiceAccount", "without-namespace");
    let core = hub.core().install(&sample.plus(widget.clone()).plus(class.clone()).plus(account.clone()));

    // A cluster-scoped object cannot have a namespaced owner.
    for manifest in [widget, class] {
        let object = core.installed(&manifest).get();
        assert_eq!(object["metadata"].get("ownerReferences"), None, "{object}");
        assert_eq!(
            [PROVIDER_LABEL, CLUSTERCTL_LABEL].map(|key| object.label(key)),
            [Some("cluster-api"), Some("")]
        );
    }
    let owner = json!({"apiVersion": TURTLES_API, "kind": "CAPIProvider", "name": "cluster-api", "uid": core.get().uid()});
    assert_eq!(core.installed(&account).get()["metadata"]["ownerReferences"], json!([owner]));
}

#[test]
fn additional_manifests_are_rendered_like_the_release_and_followed() {
    let hub = Hub::start();
    let (first, second) = (settings("${GREETING}"), release_object("v1", "ServiceAccount", "second"));
    let holding = |manifests: &[&Value]| json!({"data": {"manifests": stream(manifests)}});
    let source = hub.create(&hub.object("v1", "ConfigMap", "extra").with(holding(&[&first])));
    let spec = json!({"additionalManifests": {"name": "extra"}, "variables": {"GREETING": "hello"}});
    let core = hub.core().spec(spec).install(&hub.sample("core"));
    assert_eq!(core.installed(&first).value(), "hello");
    assert_eq!(core.installed(&first).get().label(PROVIDER_LABEL), Some("cluster-api"));

    source.edit(holding(&[&second]));
    core.installed(&second).until_present();
    core.installed(&first).until_gone();
}

#[test]
fn broken_yaml_leaves_the_installed_version_running_and_quotes_no_value() {
    let hub = Hub::start();
    let (sample, password) = (hub.sample("core").with_rbac(), "correct-horse");
    let core = hub.core().install(&sample);
    core.config_secret().edit(json!({"stringData": {"PASSWORD": password}}));
    let before = core.snapshot(&sample);

    let next = sample.at("v1.1.0").without("Role");
    let broken = format!("{}\n---\npassword: [*${{PASSWORD}}\n", next.components());
    hub.create(&core.config_map(&next.version, &broken, &next.metadata()));
    core.reconfigure(json!({"version": next.version}));
    assert_mentions(
        &core.until_event(UNREADABLE.2)["message"].to_string(),
        &["the release's components", "line "],
    );
    hub.settle();
    assert_eq!(core.snapshot(&sample), before);
    assert_eq!(core.status()["installedVersion"], FIRST_VERSION);
    let told = format!("{} {:?} {}", core.get(), core.events(), hub.manager().log());
    assert!(!told.contains(password), "{told}");
}

#[test]
fn for_rancher_each_webhook_service_names_the_secret_of_its_own_certificate() {
    let hub = Hub::new().flags(["--capi-provider-certificates=rancher"]).run();
    let first = hub.sample("core").with_webhooks();
    // Its Service is behind a CRD's conversion only.
    let second = hub.sample("other").with_crd().with_webhooks();
    let sample = ["Service", "Certificate", CRD]
        .iter()
        .fold(first.clone(), |all, kind| all.plus(second.get(kind).clone()));
    let core = hub.core().install(&sample);

    for part in [&first, &second] {
        let service = core.installed(part.get("Service")).get();
        assert_eq!(service.annotation(NEED_A_CERT), Some(part.certificate_secret().as_str()));
    }
    for kind in [MUTATING, VALIDATING, CRD] {
        assert_eq!(core.installed(sample.get(kind)).get().annotation(INJECT_CA), None, "{kind}");
    }
}
