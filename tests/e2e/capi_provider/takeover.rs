//! A hub on which Turtles has installed providers.

use super::harness::*;

const LONG_AGO: &str = "2025-01-01T00:00:00Z";

/// A core that Turtles has installed, with its certificate from Rancher or else from cert-manager.
fn left_by_turtles(hub: &Hub, sample: &Sample, conditions: &[Value], by_rancher: bool) -> Provider {
    let core = hub.core().metadata(json!({"finalizers": [FINALIZER]})).submit(sample);
    let status = json!({
        "phase": "Ready", "name": "cluster-api", "contract": "v1beta2", "installedVersion": sample.version,
        "conditions": conditions,
    });
    core.report(status);
    let turtles = hub.plane.client().as_field_manager("capi-operator");
    let owner = json!({"apiVersion": TURTLES_API, "kind": "CAPIProvider", "name": "cluster-api", "uid": core.get().uid()});
    let controller = owner.with(json!({"controller": true, "blockOwnerDeletion": true}));
    let config = hub.secret("cluster-api", core.status()["variables"].take());
    turtles
        .create(&config.with(
            json!({"metadata": {"ownerReferences": [controller], "finalizers": ["foregroundDeletion"]}}),
        ))
        .unwrap();
    let issued = hub.plane.authority().issue_server().unwrap();
    let keys = json!({"tls.crt": issued.certificate, "tls.key": issued.key});
    hub.create(&hub.secret(&sample.certificate_secret(), keys));

    for manifest in &sample.objects {
        let kind = manifest["kind"].as_str().unwrap();
        let text = manifest
            .to_string()
            .replace(UPSTREAM_NAMESPACE, &hub.namespace)
            .replace("${CLUSTER_TOPOLOGY:=false}", "true");
        let mut object = serde_json::from_str::<Value>(&text)
            .unwrap()
            .labelled(CLUSTERCTL_LABEL, "")
            .labelled(PROVIDER_LABEL, "cluster-api");
        if object["metadata"]["namespace"].is_string() {
            object["metadata"]["ownerReferences"] = json!([owner]);
        }
        object = match kind {
            "Namespace" => continue,
            "Issuer" | "Certificate" if by_rancher => continue,
            "Service" if by_rancher => object.annotated(NEED_A_CERT, &sample.certificate_secret()),
            _ if by_rancher => object.with(json!({"metadata": {"annotations": {INJECT_CA: null}}})),
            _ => object,
        };
        turtles.apply(&object).unwrap();
        if [MUTATING, VALIDATING, CRD].contains(&kind) {
            let authority = encoded(hub.plane.authority().pem());
            hub.live(&object).edit(json!([{"op": "add", "path": ca_bundle_path(kind), "value": authority}]));
        }
    }
    let workload = core.installed(sample.get("Deployment"));
    let restarted = json!({"annotations": {"kubectl.kubernetes.io/restartedAt": LONG_AGO}});
    workload.edit(json!({"spec": {"template": {"metadata": restarted}}}));
    report_available(&workload, true);
    core
}

/// As today's Turtles writes them.
fn new_conditions() -> [Value; 4] {
    [PREFLIGHT_PASSED, INSTALLED, MANAGED_BY_RANCHER, State("Ready", "True", "MinimumReplicasAvailable")].map(|state| {
        json!({"type": state.0, "status": state.1, "reason": state.2, "message": "", "lastTransitionTime": LONG_AGO})
    })
}

/// Its pods use a Secret of the release, and the config Secret.
fn sample(hub: &Hub) -> Sample {
    let sources =
        json!({"envFrom": [{"secretRef": {"name": "cluster-api"}}, {"secretRef": {"name": "login"}}]});
    let login = release_object("v1", "Secret", "login").with(json!({"data": {"token": encoded("token")}}));
    hub.sample("core").complete().plus(login).changing("Deployment", |it| it.with_container(sources))
}

/// Starts the manager, which must adopt every object and change no more than its metadata.
#[track_caller]
fn assert_adopted(hub: &mut Hub, core: &Provider, sample: &Sample) {
    let certificate = core.object("v1", "Secret", &sample.certificate_secret());
    let (before, keys) = (core.snapshot(sample), certificate.get());

    hub.resume();

    for object in &before {
        core.installed(object).until("is adopted", |it| it.annotation(HOLDER) == Some(&core.key()));
    }
    hub.assert_silent_after_restart();
    let essence = |object: &Value| object.with(json!({"metadata": object.uid(), "status": null}));
    for (now, before) in core.snapshot(sample).iter().zip(&before) {
        assert_eq!(essence(now), essence(before));
    }
    assert_eq!(certificate.get(), keys);
    assert_eq!(condition(&core.until_installed(), INSTALLED)["lastTransitionTime"], LONG_AGO);
    core.until_ready(true);
}

/// The CRD must accept every status that we write.
fn assert_whole_life_is_reported(hub: &Hub, core: &Provider, sample: &Sample) {
    let other = hub.provider("bootstrap", "demo").create();
    other.until_failure(not_installed("ComponentsFetchError"));
    other.offer(&hub.sample("demo"));
    other.until_installed();
    other.until_ready(false);
    other.make_ready();
    core.move_to(&sample.without("ClusterRole").at("v1.1.0"));
    core.until_state(UPGRADED);
    core.installed(sample.get("ClusterRole")).until_gone();
    core.move_to(sample);
    core.until_state(refused("UnsupportedProviderDowngradeReason"));
    core.delete();
    core.until_gone();
    assert!(!core.installed(sample.get(MUTATING)).exists());
    let mut rejected = hub.requests(Default::default());
    rejected.retain(|request| request.resource == "capiproviders" && request.code == Some(422));
    assert!(rejected.is_empty(), "{rejected:?}");
}

#[test]
fn what_turtles_installed_is_adopted_without_restarting_a_pod() {
    let mut hub = Hub::new();
    let sample = sample(&hub);
    let core = left_by_turtles(&hub, &sample, &new_conditions(), true);

    assert_adopted(&mut hub, &core, &sample);

    core.assert_state(MANAGED_BY_RANCHER);
    assert_whole_life_is_reported(&hub, &core, &sample);
}

#[test]
fn a_provider_that_was_deleted_before_the_takeover_is_still_removed() {
    let mut hub = Hub::new();
    let sample = sample(&hub);
    let core = left_by_turtles(&hub, &sample, &new_conditions(), true);
    core.delete();

    hub.resume();

    core.until_gone();
    for manifest in sample.lasting().filter(|manifest| manifest["kind"] != CRD) {
        core.installed(manifest).until_gone();
    }
    core.installed(sample.get(CRD)).assert_exists();
}

fn take_over_crds(release: &str, conditions: &[Value], by_rancher: bool) {
    let Some(crds) = upstream(release) else { return eprintln!("skipped: Turtles {release} is missing") };
    let spare = Spare::take();
    spare.replace_our_crds(&crds);
    spare.install_cert_manager();
    let mut hub = Hub::on(spare.plane());
    let sample = sample(&hub);
    let core = left_by_turtles(&hub, &sample, conditions, by_rancher);
    hub.launch();
    eventually("it asks for the flag", || hub.until_controller_is("waiting").contains("--take-over"));
    hub.stop();
    assert_eq!(hub.writes(Default::default()), [""; 0]);

    let mut hub = hub.settings(json!({"takeOver": true}));
    assert_adopted(&mut hub, &core, &sample);

    assert_whole_life_is_reported(&hub, &core, &sample);
}

#[test]
fn the_crds_of_turtles_0_27_are_taken_over_when_asked() {
    take_over_crds("v0.27", &new_conditions(), true);
}

#[test]
fn the_crds_of_turtles_0_15_are_taken_over_when_asked() {
    let conditions = ["PreflightCheckPassed", "ProviderInstalled", "Ready", "LastAppliedConfigurationTime"]
        .map(|r#type| json!({"type": r#type, "status": "True", "lastTransitionTime": LONG_AGO}));
    take_over_crds("v0.15.0", &conditions, false);
}

#[test]
fn flags_that_the_operator_appended_in_another_order_restart_nothing() {
    let mut hub = Hub::start();
    let sample = hub.sample("core");
    let settings = json!({"manager": {"additionalArgs": {"--first": "1", "--second": "2"}}});
    let core = hub.core().spec(settings).install(&sample);
    let deployment = core.installed(sample.get("Deployment"));
    hub.stop();
    let ours = deployment.get();
    let reversed = Vec::from_iter(items(&ours.container()["args"]).iter().rev());
    let theirs = deployment.edit(json!({"spec": ours.with_container(json!({"args": reversed}))["spec"]}));
    assert_ne!(theirs["spec"], ours["spec"]);
    hub.live(core.manifest()).annotate(RECORD, Value::Null);

    hub.resume();
    hub.live(core.manifest()).until("is taken over", |provider| provider.annotation(RECORD).is_some());
    hub.settle();
    assert_eq!(deployment.get()["spec"], theirs["spec"]);
}
