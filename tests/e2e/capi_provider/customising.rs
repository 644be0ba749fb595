//! What a CAPIProvider changes in its release: flags, Deployments, patches and images.

use super::harness::*;

const BAD_PATCH: State = not_installed("ComponentsPatchError");

fn service(name: &str) -> Value {
    release_object("v1", "Service", name).with_spec(json!({"clusterIP": "None"}))
}

#[test]
fn one_feature_gate_is_changed_and_the_others_stay() {
    let mut hub = Hub::start();
    let sample = hub.sample("core");
    let spec = json!({"manager": {"featureGates": {"MachinePool": false}, "syncPeriod": "2m"}});
    let core = hub.core().spec(spec).install(&sample);
    let args = || core.installed(sample.get("Deployment")).get().container()["args"].clone();
    assert_eq!(
        args(),
        json!([
            "--leader-elect",
            "--feature-gates=ClusterTopology=true,MachinePool=false",
            "--sync-period=120s"
        ])
    );
    hub.assert_silent_after_restart();

    core.reconfigure(json!({"manager": null}));
    core.until_installed();
    assert_eq!(args(), json!(["--leader-elect", "--feature-gates=MachinePool=true,ClusterTopology=true"]));
}

#[test]
fn among_several_deployments_each_takes_only_its_own_settings() {
    let hub = Hub::start();
    let sample = hub.sample("core").plus(deployment("helper")).plus(deployment("bystander"));
    let spec = json!({
        "manager": {"verbosity": 5},
        "deployment": {"replicas": 2},
        "additionalDeployments": {"helper": {"manager": {"verbosity": 3}}},
    });
    let core = hub.core().spec(spec).install(&sample);
    let settings = [sample.get("Deployment").name(), "helper", "bystander"].map(|name| {
        let deployment = core.object("apps/v1", "Deployment", name).get();
        json!([deployment["spec"]["replicas"], deployment.container()["args"][2]])
    });
    assert_eq!(settings, [json!([2, "--v=5"]), json!([1, "--v=3"]), json!([1, null])]);
}

#[test]
fn patches_change_every_object_that_their_filters_let_through() {
    let hub = Hub::start();
    let sample = hub.sample("core").plus(service("a").labelled("tier", "front")).plus(service("b"));
    let namespace = &hub.namespace;
    let patches = [
        "apiVersion: v1\nkind: Service\nmetadata: {labels: {marked: all}}".to_owned(),
        format!("kind: Service\nmetadata: {{name: b, namespace: {namespace}, labels: {{marked: named}}}}"),
    ];
    let core = hub.core().spec(json!({"manifestPatches": [patches[0]]})).install(&sample);
    let marks = || -> Value {
        let objects =
            [&service("a"), &service("b"), sample.get("Deployment")].map(|it| core.installed(it).get());
        objects.iter().map(|object| object.label("marked")).collect()
    };
    assert_eq!(marks(), json!(["all", "all", null]));

    core.reconfigure(json!({"manifestPatches": patches}));
    core.until_installed();
    assert_eq!(marks(), json!(["all", "named", null]));

    let add = "[{op: add, path: /metadata/labels/marked, value: added}]";
    core.reconfigure(json!({"manifestPatches": null, "patches": [
        {"patch": add, "target": {"kind": "Service", "labelSelector": "tier in (front)"}},
        {"patch": "metadata: {labels: {marked: merged}}", "target": {"group": "apps"}},
    ]}));
    core.until_installed();
    assert_eq!(marks(), json!(["added", null, "merged"]));
}

#[test]
fn a_patch_that_matches_nothing_is_named_and_what_is_installed_keeps_running() {
    let hub = Hub::start();
    let sample = hub.sample("core").plus(service("a"));
    let core = hub.core().install(&sample);
    let before = core.snapshot(&sample);

    let patches =
        ["kind: Deployment\nspec: {replicas: 3}", "kind: Service\nmetadata: {namespace: elsewhere}"];
    core.reconfigure(json!({"manifestPatches": patches}));
    assert_mentions(
        &core.until_failure(BAD_PATCH),
        &["spec.manifestPatches[1]", "matches nothing", "elsewhere"],
    );
    hub.settle();
    assert_eq!(core.snapshot(&sample), before);
    assert_eq!(core.status()["installedVersion"], FIRST_VERSION);

    core.reconfigure(json!({"manifestPatches": [patches[0]]}));
    core.until_installed();
    assert_eq!(core.installed(sample.get("Deployment")).get()["spec"]["replicas"], 3);
}

#[test]
fn an_image_url_wins_over_the_overrides() {
    let hub = Hub::new();
    hub.create(
        &hub.clusterctl_config(
            json!({"images": [{"name": "all", "repository": "example.com/m", "tag": "t"}]}),
        ),
    );
    let hub = hub.run();
    let sample = hub.sample("core").plus(deployment("helper"));
    let container = json!({"name": "manager", "imageUrl": "example.com/mine/manager:v2"});
    let core = hub.core().spec(json!({"deployment": {"containers": [container]}})).install(&sample);
    let image = |name| core.object("apps/v1", "Deployment", name).get().container()["image"].clone();
    assert_eq!(image(sample.get("Deployment").name()), container["imageUrl"]);
    assert_eq!(image("helper"), "example.com/m/manager:t");
}
