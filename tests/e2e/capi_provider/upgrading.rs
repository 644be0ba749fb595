//! Changes to an installed provider: a new version, or new content within one.

use super::harness::*;
use crate::support::{Interceptor, dated_refusal};

const NEXT: &str = "v1.1.0";

fn with_new_image(sample: &Sample) -> Sample {
    sample.changing("Deployment", |it| it.with_container(json!({"image": "registry.example.com/manager:v2"})))
}

#[test]
fn an_upgrade_happens_in_place_and_removes_what_the_release_dropped_except_crds() {
    let hub = Hub::start();
    let old = hub.sample("core").complete();
    let core = hub.core().install(&old);
    let widget =
        eventually("Widgets are served", || hub.plane.client().create(&old.widget(&hub.namespace, "mine")));
    let live = core.installed(old.get("Deployment"));
    let before = live.get();
    let added = release_object("v1", "ConfigMap", "added");
    let dropped = ["ClusterRole", "ClusterRoleBinding", "Role", "RoleBinding", MUTATING];
    let new = dropped.iter().fold(with_new_image(&old), |sample, kind| sample.without(kind));

    core.move_to(&new.without(CRD).plus(added.clone()).at(NEXT));

    core.until_installed();
    core.assert_state(UPGRADED);
    assert_eq!(live.get().container()["image"], new.get("Deployment").container()["image"]);
    assert!(
        live.history_since(&before).iter().all(|it| it.uid() == before.uid() && it["spec"]["replicas"] == 1)
    );
    core.installed(&added).assert_exists();
    dropped.iter().for_each(|kind| core.installed(old.get(kind)).until_gone());
    hub.settle();
    assert!(!core.installed(old.get(CRD)).get().is_terminating());
    assert_eq!(hub.live(&widget).get(), widget);
}

#[test]
fn what_leaves_within_a_version_is_pruned_by_the_record_even_across_a_restart() {
    let mut hub = Hub::start();
    let sample = hub.sample("core").with_rbac();
    let core = hub.core().install(&sample);
    let lookalike = (hub.object("v1", "ServiceAccount", "lookalike"))
        .labelled(CLUSTERCTL_LABEL, "")
        .labelled(PROVIDER_LABEL, "cluster-api");
    let lookalike = hub.create(&lookalike);
    hub.stop();
    let dropped = ["ClusterRole", "ClusterRoleBinding", "ServiceAccount"];
    core.offer(&dropped.iter().fold(sample.clone(), |sample, kind| sample.without(kind)));

    hub.resume();

    dropped.iter().for_each(|kind| core.installed(sample.get(kind)).until_gone());
    let role = sample.get("ClusterRole").name();
    core.until("forgets them", |core| !core.annotation(RECORD).unwrap().contains(role));
    core.installed(sample.get("Role")).assert_exists();
    lookalike.assert_exists();
}

#[test]
fn a_refusal_that_quotes_the_time_is_written_to_the_status_once() {
    let hub = Hub::start();
    let refuse = |request: &Value| dated_refusal(request, "a freeze");
    let policy =
        Interceptor::start(hub.plane.client(), &hub.namespace, &["CREATE"], &["serviceaccounts"], refuse);
    let core = hub.core().submit(&hub.sample("core").with_rbac());
    let said = core.until_failure(not_installed("InstallFailed"));

    policy.until_asked_again(3);

    assert_mentions(&said, &["a freeze"]);
    assert_eq!(core.until_said(not_installed("InstallFailed")), said);
}

#[test]
fn a_field_that_the_release_drops_leaves_the_object() {
    let hub = Hub::start();
    let (sample, map) = (hub.sample("core"), release_object("v1", "ConfigMap", "settings").holding("kept"));
    let core = hub.core().install(&sample.plus(map.with(json!({"data": {"old": "dropped"}}))));

    core.move_to(&sample.plus(map.clone()).at(NEXT));

    core.until_installed();
    assert_eq!(core.installed(&map).get()["data"], map["data"]);
}

#[test]
fn a_change_with_one_invalid_object_changes_nothing() {
    let hub = Hub::start();
    let old = hub.sample("core").complete();
    let core = hub.core().install(&old);
    core.make_ready();
    hub.settle();
    let before = core.snapshot(&old);
    let added = release_object("v1", "ConfigMap", "added");
    let sound = with_new_image(&old).without("ClusterRole").plus(added.clone());
    let broken = sound.changing("Service", |it| it.with_spec(json!({"ports": [{"port": 70000}]})));
    let assert_untouched = || {
        hub.settle();
        assert_eq!(core.snapshot(&old), before);
        assert!(!core.installed(&added).exists());
        assert_eq!(core.status()["installedVersion"], FIRST_VERSION);
        core.until_ready(true);
    };

    core.offer(&broken);
    assert_mentions(
        &core.until_failure(not_installed("InstallFailed")),
        &[old.get("Service").name(), "70000"],
    );
    assert_untouched();

    core.move_to(&broken.at(NEXT));
    assert_mentions(&core.until_said(NOT_UPGRADED), &["70000"]);
    assert_untouched();

    core.offer(&sound.at(NEXT));
    core.until_installed();
    core.assert_state(UPGRADED);
}

#[test]
fn going_back_to_the_installed_version_clears_a_failed_upgrade() {
    let hub = Hub::start();
    let sample = hub.sample("core");
    let core = hub.core().install(&sample);
    core.move_to(&sample.changing("Deployment", |it| it.with_spec(json!({"replicas": -1}))).at(NEXT));
    core.until_state(NOT_UPGRADED);

    core.move_to(&sample);

    assert!(!shows(&core.until_installed(), NOT_UPGRADED));
}

#[test]
fn an_upgrade_may_bring_a_new_kind_together_with_its_objects() {
    let hub = Hub::start();
    let sample = hub.sample("core");
    let core = hub.core().install(&sample);
    let widget = sample.widget(UPSTREAM_NAMESPACE, "first");

    core.move_to(&sample.with_crd().with_rbac().plus(widget.clone()).at(NEXT));

    core.until_installed();
    core.installed(&widget).assert_exists();
}

#[test]
fn objects_with_an_immutable_change_are_replaced() {
    let hub = Hub::start();
    let old = hub.sample("core").with_rbac();
    let core = hub.core().install(&old);
    let labels = json!({"generation": "second"});
    let new = old
        .changing("Deployment", |it| {
            it.with_spec(
                json!({"selector": {"matchLabels": labels}, "template": {"metadata": {"labels": labels}}}),
            )
        })
        .changing("RoleBinding", |it| it.with(json!({"roleRef": {"name": "another"}})));

    core.move_to(&new.at(NEXT));

    core.until_installed();
    assert_eq!(
        core.installed(new.get("Deployment")).get()["spec"]["selector"],
        new.get("Deployment")["spec"]["selector"]
    );
    assert_eq!(core.installed(new.get("RoleBinding")).get()["roleRef"]["name"], "another");
}

#[test]
fn crds_secrets_and_volumes_are_never_replaced() {
    let hub = Hub::start();
    let claim =
        release_object("v1", "PersistentVolumeClaim", "data").with_spec(crate::support::claim_spec("1Gi"));
    let old = hub.sample("core").with_crd().plus(release_object("v1", "Secret", "keys")).plus(claim);
    let core = hub.core().install(&old);
    hub.settle();
    let before = core.snapshot(&old);
    let changes = [
        (CRD, json!({"spec": {"scope": "Cluster"}})),
        ("Secret", json!({"type": "example.com/other"})),
        ("PersistentVolumeClaim", json!({"spec": {"accessModes": ["ReadWriteMany"]}})),
    ];

    for (kind, change) in changes {
        core.offer(&with_new_image(&old).changing(kind, |it| it.with(change)));

        let failed = not_installed("InstallFailed");
        core.until("names the object", |core| {
            shows(core, failed) && condition(core, failed)["message"].as_str().unwrap().contains(kind)
        });
        assert_eq!(core.snapshot(&old), before);
    }
}

#[test]
fn a_provider_that_never_installed_blocks_no_upgrade() {
    let hub = Hub::start();
    let core = hub.ready_core();
    let stuck = hub.provider("infrastructure", "stuck").submit(&hub.sample("stuck").of_contract("v1alpha4"));
    stuck.until_state(not_installed("CAPIVersionIncompatibility"));

    core.move_to(&hub.sample("core").at(NEXT));

    core.until_state(UPGRADED);
}

#[test]
fn upgrades_need_a_core_that_is_or_becomes_v1beta2() {
    let hub = Hub::start();
    let (old_core, sample) =
        (hub.sample("core").of_contract("v1beta1"), hub.sample("demo").of_contract("v1beta1"));
    let core = hub.core().install(&old_core);
    core.make_ready();
    let bootstrap = hub.provider("bootstrap", "demo").install(&sample);

    core.move_to(&old_core.at(NEXT));
    bootstrap.move_to(&sample.at(NEXT));
    for provider in [&core, &bootstrap] {
        assert_mentions(&provider.until_failure(NOT_UPGRADED), &["v1beta2"]);
        assert_eq!(provider.status()["installedVersion"], FIRST_VERSION);
    }

    core.move_to(&hub.sample("core").at("v1.2.0"));
    assert_eq!(core.until_installed()["status"]["contract"], "v1beta2");
    core.make_ready();
    assert_eq!(bootstrap.until_installed()["status"]["contract"], "v1beta1");
}

#[test]
fn from_1_10_on_core_and_kubeadm_rise_by_at_most_three_minors() {
    let hub = Hub::start();
    let core = hub.ready_core();
    let rise = |provider: &Provider, name, version| provider.move_to(&hub.sample(name).at(version));
    let [kubeadm, other] =
        ["kubeadm", "other"].map(|name| hub.provider("bootstrap", name).install(&hub.sample(name)));

    for (provider, name) in [(&kubeadm, "kubeadm"), (&other, "other"), (&core, "core")] {
        rise(provider, name, "v1.10.0");
        provider.until_installed();
        rise(provider, name, "v1.14.0");
        if name != "other" {
            assert_mentions(&provider.until_failure(NOT_UPGRADED), &["v1.10.0", "v1.14.0"]);
            assert_eq!(provider.status()["installedVersion"], "v1.10.0");
            rise(provider, name, "v1.13.5");
        }
        provider.until_installed();
        provider.assert_state(UPGRADED);
    }
}

#[test]
fn a_change_that_would_do_harm_is_refused_and_changes_nothing() {
    let hub = Hub::start();
    let sample = hub.sample("core").complete();
    let core = hub.core().install(&sample);
    let (before, config) = (core.snapshot(&sample), core.config_secret().get());

    core.move_to(&sample.at("v1.1.0").without("Deployment"));
    assert!(core.until_failure(not_installed("ComponentsFetchError")).contains("cut short"));
    core.move_to(&sample.at("v1.2.0").plus(release_object("v1", "Secret", config.name())));
    assert!(core.until_failure(not_installed("InstallFailed")).contains("config Secret"));
    core.reconfigure(json!({"type": "addon"}));
    core.until_failure(refused("ProviderIdentityChanged"));

    assert_eq!(core.snapshot(&sample), before);
    assert_eq!(core.config_secret().get()["data"], config["data"]);
}

#[test]
fn a_refusal_is_not_quoted_where_a_credential_may_be_in_it() {
    let hub = Hub::start();
    let sample = hub.sample("core");
    let core = hub.core().install(&sample);
    core.config_secret().edit(json!({"stringData": {"PASSWORD": "hunter two!".repeat(100)}}));
    core.move_to(
        &sample.at("v1.1.0").plus(release_object("v1", "ConfigMap", "c").labelled("key", "${PASSWORD^^}")),
    );
    let message = core.until_failure(not_installed("InstallFailed"));
    assert!(message.contains("metadata.labels"), "{message}");
    let said = json!([core.status(), core.events(), hub.manager().log()]).to_string();
    assert!(!said.to_lowercase().contains("hunter"), "{said}");
}
