//! Where providers are honoured, and what they may refer to.

use super::harness::*;

const NOT_ALLOWED: State = refused("NamespaceNotAllowed");
const CROSSES: State = refused("CrossNamespaceReference");

#[test]
fn a_provider_outside_the_namespaces_is_refused_keeps_what_it_has_and_blocks_nobody() {
    let mut hub = Hub::new();
    let tenant = hub.add_namespace();
    let mut hub = hub.run();
    let sample = hub.sample("core");
    let earlier = hub.core().within(&tenant).install(&sample);
    let before = earlier.snapshot(&sample);

    hub.stop();
    let (namespaces, mark) = (json!({"namespaces": [hub.namespace]}), hub.mark());
    let hub = hub.settings(namespaces).run();
    assert_mentions(&earlier.until_failure(NOT_ALLOWED), &[&tenant, "--capi-provider-namespaces"]);
    let new = hub.provider("addon", "new").within(&tenant).submit(&hub.sample("addon"));
    assert!(new.until_state(NOT_ALLOWED).finalizers().is_empty());
    hub.core().install(&sample);

    earlier.delete();
    earlier.until_message(NOT_ALLOWED, "remove the finalizer");
    hub.settle();
    assert_eq!(earlier.snapshot(&sample), before);
    let mut writes = hub.requests(mark).into_iter().filter(|it| it.is_write() && it.namespace == tenant);
    assert!(writes.all(|it| it.subresource == "status"));
}

#[test]
fn a_reference_to_another_namespace_is_refused_unread_and_what_it_gave_stays() {
    let mut hub = Hub::new();
    let other = hub.add_namespace();
    let mut hub = hub.run();
    let extra = release_object("v1", "ServiceAccount", "extra");
    let source =
        hub.object("v1", "ConfigMap", "extra").with(json!({"data": {"manifests": stream(&[&extra])}}));
    hub.create(&source);
    hub.create(&source.in_namespace(&other));
    let spec = json!({"additionalManifests": {"name": "extra", "namespace": other}});
    let core = hub.core().spec(spec).install(&hub.sample("core"));
    let before = core.installed(&extra).get();

    hub.stop();
    let mark = hub.mark();
    let hub = hub.values(json!({"crossNamespaceReferences": false})).run();
    let said = core.until_failure(CROSSES);
    assert_mentions(&said, &["spec.additionalManifests", &other, "--cross-namespace-references"]);
    for (name, credentials) in [
        ("aws", json!({"rancherCloudCredentialNamespaceName": format!("{other}:cloud")})),
        ("gcp", json!({"rancherCloudCredential": "cloud"})),
    ] {
        let provider =
            hub.provider("infrastructure", name).spec(json!({"credentials": credentials})).create();
        provider.until_message(CROSSES, "spec.credentials");
    }
    hub.settle();
    assert_eq!(core.installed(&extra).get(), before);
    let is_foreign =
        |uri: &str| uri.contains("name%3Dextra") || uri.contains("cloud") || uri.contains("cattle-global");
    assert!(hub.requests(mark).iter().all(|it| it.namespace == hub.namespace || !is_foreign(&it.uri)));

    core.reconfigure(json!({"additionalManifests": {"namespace": hub.namespace}}));
    core.until_state(PREFLIGHT_PASSED);
}
