//! What a first install leaves in the cluster and in the status.

use std::net::TcpListener;

use super::harness::*;
use crate::support::MANAGED_RESOURCE_CRD;

#[test]
fn a_release_lands_labelled_and_owned_in_the_namespace_of_its_provider() {
    let hub = Hub::start();
    let sample = hub.sample("core").complete();

    let core = hub.core().install(&sample);

    let provider = core.get();
    for manifest in sample.lasting() {
        let object = core.installed(manifest).get();
        let marks = [object.label(CLUSTERCTL_LABEL), object.label(PROVIDER_LABEL), object.annotation(HOLDER)];
        assert_eq!(marks, [Some(""), Some("cluster-api"), Some(&*core.key())], "{object}");
        let owners: Vec<_> = (items(&object["metadata"]["ownerReferences"]).iter())
            .map(|owner| (owner["uid"].as_str().unwrap(), owner["controller"] == true))
            .collect();
        let is_namespaced = object["metadata"]["namespace"].is_string();
        assert_eq!(owners, Vec::from_iter(is_namespaced.then_some((provider.uid(), false))), "{object}");
        assert!(!object.to_string().contains(UPSTREAM_NAMESPACE), "{object}");
        assert_mentions(provider.annotation(RECORD).unwrap(), &[manifest.name()]);
    }
    assert!(!hub.live(sample.get("Namespace")).exists());
    assert_eq!(provider.finalizers(), [FINALIZER]);
    let status = &provider["status"];
    assert_eq!([&status["phase"], &status["name"], &status["contract"]], ["Ready", "cluster-api", "v1beta2"]);
    core.assert_state(PREFLIGHT_PASSED);
    assert_eq!(condition(&provider, UPGRADED), &Value::Null);
}

#[test]
fn each_type_installs_under_its_own_label() {
    let hub = Hub::start();
    hub.ready_core();
    let types = [
        ("bootstrap", "bootstrap-demo"),
        ("controlPlane", "control-plane-demo"),
        ("infrastructure", "infrastructure-demo"),
        ("addon", "addon-demo"),
        ("ipam", "ipam-demo"),
        ("runtimeextension", "runtime-extension-demo"),
    ];

    for (r#type, label) in types {
        let sample = hub.sample(label);
        let provider = hub.provider(r#type, label).spec(json!({"name": "demo"})).install(&sample);

        assert_eq!(provider.installed(sample.get("Deployment")).get().label(PROVIDER_LABEL), Some(label));
        assert_eq!(provider.status()["name"], "demo");
    }
}

#[test]
fn an_unknown_type_is_explained_and_can_be_corrected() {
    let hub = Hub::start();
    let sample = hub.sample("core");
    let provider = hub.provider("kernel", "cluster-api").submit(&sample);

    let is_false = |condition: &&Value| condition["status"] == "False";
    let refusal = eventually("a condition is False", || {
        items(&provider.status()["conditions"]).iter().find(is_false).cloned()
    });
    assert_mentions(refusal["message"].as_str().unwrap(), &["kernel", "controlPlane"]);
    assert_eq!(provider.until_event(refusal["reason"].as_str().unwrap())["type"], "Warning");
    assert_ne!(provider.status()["phase"], "Pending");

    provider.reconfigure(json!({"type": "core"}));
    provider.until_installed();
    provider.make_ready();
    assert_eq!(items(&provider.status()["conditions"]).iter().find(is_false), None);
}

#[test]
fn an_unset_version_is_chosen_once() {
    let hub = Hub::start();
    let (core, sample) = (hub.core().spec(json!({"version": null})), hub.sample("core"));
    core.offer(&sample);
    let core = core.create();
    core.until("has a version", |core| core["spec"]["version"] == FIRST_VERSION);
    core.until_installed();

    core.offer(&sample.at("v1.1.0"));

    hub.settle();
    assert_eq!(core.until_installed()["spec"]["version"], FIRST_VERSION);
}

#[test]
fn a_provider_is_ready_only_while_all_its_deployments_are_available() {
    let hub = Hub::start();
    let (sample, helper) = (hub.sample("core"), deployment("helper"));
    let core = hub.core().install(&sample.plus(helper.clone()));
    let (main, helper) = (core.installed(sample.get("Deployment")), core.installed(&helper));
    assert_eq!(core.until_ready(false)["reason"], "NoDeploymentAvailableConditionReason");

    report_available(&helper, false);
    report_available(&main, true);
    hub.settle();
    assert_mentions(core.until_ready(false)["message"].as_str().unwrap(), &["helper"]);
    assert_eq!(core.status()["phase"], "Ready");

    report_available(&helper, true);
    core.until_ready(true);

    report_available(&main, false);
    assert_eq!(core.until_ready(false)["reason"], "MinimumReplicasUnavailable");
}

#[test]
fn each_failure_shows_as_a_phase_a_condition_and_a_warning_until_it_is_cured() {
    let hub = Hub::start();
    let sample = hub.sample("core");
    let core = hub.core().create();
    let fails_with = |reason| {
        let message = core.until_failure(not_installed(reason));
        assert_eq!(core.status()["phase"], "Provisioning");
        message
    };
    assert_mentions(&fails_with("ComponentsFetchError"), &["selector"]);

    core.offer(&sample.of_contract("v1alpha4"));
    assert_mentions(&fails_with("CAPIVersionIncompatibility"), &["v1alpha4"]);

    core.reconfigure(json!({"deployment": {"containers": [{"name": "stranger"}]}}));
    core.offer(&sample);
    assert_mentions(&fails_with("ComponentsCustomizationError"), &["stranger"]);

    let patch = "{kind: StatefulSet, spec: {replicas: 2}}";
    core.reconfigure(json!({"deployment": null, "manifestPatches": [patch]}));
    fails_with("ComponentsPatchError");

    core.reconfigure(json!({"deployment": {"serviceAccountName": "Not A Name"}, "manifestPatches": null}));
    assert_mentions(&fails_with("InstallFailed"), &[sample.get("Deployment").name(), "Not A Name"]);
    assert!(!core.installed(sample.get("Deployment")).exists());
    assert_eq!(core.status()["installedVersion"], Value::Null);

    core.reconfigure(json!({"deployment": null}));
    assert_eq!(core.until_installed()["status"]["phase"], "Ready");
}

#[test]
fn a_credential_that_the_server_quotes_in_a_refusal_is_not_repeated() {
    const TOKEN: &str = "Not A Name 0123456789";
    let hub = Hub::start();
    hub.create(&hub.secret("cluster-api", json!({"TOKEN": TOKEN})));
    let sample = hub.sample("core").changing("Deployment", |it| {
        it.annotated("example.com/token", "${TOKEN}").with_pod_spec(json!({"serviceAccountName": "${TOKEN}"}))
    });

    let core = hub.core().submit(&sample);

    assert_mentions(&core.until_failure(not_installed("InstallFailed")), &["serviceAccountName"]);
    let told = json!([core.get(), core.events(), hub.manager().log()]).to_string();
    assert!(!told.contains(TOKEN), "{told}");
}

#[test]
fn providers_that_fail_or_hang_hold_up_no_other() {
    let hub = Hub::new().flags(["--capi-provider-download-timeout=9m"]).run();
    hub.ready_core();
    let silent = TcpListener::bind("127.0.0.1:0").unwrap();
    silent.set_nonblocking(true).unwrap();
    let url = format!("http://{}/{FIRST_VERSION}/components.yaml", silent.local_addr().unwrap());
    hub.provider("addon", "hanging").fetching(json!({"url": url})).create();
    let _download = eventually("the download begins", || silent.accept());
    let unserved = hub.sample("broken").plus(release_object("nowhere.example.com/v1", "Gadget", "one"));
    let broken = hub.provider("addon", "broken").submit(&unserved);
    assert_mentions(&broken.until_failure(not_installed("InstallFailed")), &["Gadget"]);

    hub.provider("addon", "sound").install(&hub.sample("sound")).make_ready();
}

#[test]
fn objects_of_the_releases_own_kinds_are_installed_in_their_scope() {
    let hub = Hub::start();
    let sample = hub.sample("core");
    let global = open_crd(&sample.group(), "Zone", "zones", &["v1"]).with_spec(json!({"scope": "Cluster"}));
    let zone = cluster_object(&format!("{}/v1", sample.group()), "Zone", "north");
    let widget = sample.widget(UPSTREAM_NAMESPACE, "first");

    let core = hub.core().install(&sample.plus(zone.clone()).plus(widget.clone()).with_crd().plus(global));

    assert_eq!(core.installed(&widget).get()["metadata"]["ownerReferences"][0]["kind"], "CAPIProvider");
    assert_eq!(core.installed(&zone).get()["metadata"]["ownerReferences"], Value::Null);
}

#[test]
fn a_release_with_the_crd_of_an_enabled_controller_is_refused_until_that_is_off() {
    let mut hub = Hub::new().values(json!({"controllers": {"managed-resource": {"enabled": true}}})).run();
    let crd = open_crd("resources.gardener.cloud", "ManagedResource", "managedresources", &["v1alpha1"]);
    let sample = hub.sample("core").plus(crd.clone());
    let core = hub.core().submit(&sample);

    let message = core.until_failure(not_installed("ConflictsWithController"));
    assert_mentions(&message, &[MANAGED_RESOURCE_CRD, "--controllers=*,-managed-resource"]);
    assert!(!core.installed(sample.get("Deployment")).exists() && !hub.live(&crd).exists());

    hub.restart_with(&["--controllers=capi-provider"]);
    core.until_installed();
    hub.live(&crd).assert_exists();
}

#[test]
fn a_release_with_a_crd_that_another_instance_serves_is_refused_until_that_lets_go() {
    let hub = Hub::new();
    let sample = hub.sample("core");
    let crd = open_crd(&sample.group(), "Zone", "zones", &["v1"]);
    let served = hub.create(&crd.annotated("fleetwright.dev/served-by", "elsewhere/infra"));
    let hub = hub.run();
    let sample = sample.plus(crd.with_spec(json!({"names": {"shortNames": ["theirs"]}})));
    let core = hub.core().submit(&sample);

    let message = core.until_failure(not_installed("ConflictsWithController"));
    assert_mentions(&message, &[crd.name(), "elsewhere/infra", "fleetwright.dev/served-by-"]);
    assert_eq!(served.get()["spec"]["names"]["shortNames"], Value::Null);

    served.annotate("fleetwright.dev/served-by", Value::Null);
    core.until_installed();
}

#[test]
fn the_rke2_controllers_start_when_a_provider_brings_cluster_apis_crds() {
    let spare = Spare::take();
    for folder in ["crds/bootstrap", "crds/controlplane"] {
        spare.plane().install_crds(&repository(folder)).unwrap();
    }
    let (port, on) = (fleetwright_testbed::Port::claim().unwrap(), json!({"enabled": true}));
    let hub = Hub::on(spare.plane())
        .values(json!({
            "webhook": {"enabled": true, "url": format!("https://{}", port.address())},
            "controllers": {"rke2-control-plane": on, "rke2-bootstrap": on},
        }))
        .flags([format!("--webhook-bind-address={}", port.address())])
        .run();
    let until_both = |state: &str| {
        eventually(state, || {
            let (_, report) = hub.manager().probe("/readyz?verbose").unwrap();
            let says = |name| report.contains(&format!("rke2-{name} ok ({state}"));
            if says("control-plane") && says("bootstrap") { Ok(()) } else { Err(report) }
        })
    };
    until_both("waiting: CRDs that it uses but does not install: clusters.cluster.x-k8s.io");

    let crd = |kind, plural| open_crd("cluster.x-k8s.io", kind, plural, &["v1beta2"]);
    hub.core().install(&hub.sample("core").plus(crd("Cluster", "clusters")).plus(crd("Machine", "machines")));

    until_both("running");
}

#[test]
fn an_object_that_another_provider_holds_is_left_to_it() {
    let hub = Hub::start();
    hub.ready_core();
    let common = release_object("v1", "ConfigMap", "common");
    let [first, second] = ["first", "second"]
        .map(|name| hub.provider("addon", name).install(&hub.sample(name).plus(common.holding(name))));
    let live = first.installed(&common);

    assert_mentions(second.until_event("Shared")["message"].as_str().unwrap(), &["common", &first.key()]);
    hub.settle();
    let held = live.get();
    assert_eq!((held.annotation(HOLDER), &held["data"]["value"]), (Some(&*first.key()), &json!("first")));

    second.delete();
    second.until_gone();
    assert_eq!(live.get(), held);
}

#[test]
fn an_object_passes_to_the_other_provider_that_wants_it_when_its_holder_goes() {
    let hub = Hub::start();
    hub.ready_core();
    let common = release_object("v1", "ConfigMap", "common");
    let [first, second] = ["first", "second"]
        .map(|name| hub.provider("addon", name).install(&hub.sample(name).plus(common.holding(name))));

    first.delete();

    assert_eq!(second.installed(&common).until_value("second").annotation(HOLDER), Some(&*second.key()));
}

#[test]
fn a_provider_outside_the_watched_namespaces_is_not_touched() {
    let hub = Hub::start();
    let elsewhere = crate::support::fresh_namespace(&hub.plane);
    let outsider = hub.core().within(&elsewhere).submit(&hub.sample("outsider"));
    let before = outsider.get();

    hub.ready_core();

    hub.settle();
    assert_eq!(outsider.get(), before);
}
