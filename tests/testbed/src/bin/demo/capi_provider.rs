//! The story of `capi-provider`, told with `examples/capi-provider/toy/`.

use anyhow::{Context, Result, ensure};
use fleetwright_testbed::Resource;
use serde_json::{Value, json};

use crate::stage::{Stage, heading, output, prompt, wait};

const API: &str = "turtles-capi.cattle.io/v1alpha1";
const NAME: &str = "example";
/// The provider's namespace, and the name of most of its objects.
const HOME: &str = "example-provider";
const PREFLIGHT: &str = "PreflightCheckPassed";

pub fn tell(stage: &Stage) -> Result<()> {
    install(stage)?;
    repair(stage)?;
    upgrade(stage)?;
    refuse_downgrade(stage)?;
    delete(stage)
}

fn install(stage: &Stage) -> Result<()> {
    heading("CAPIProvider: a provider waits for the core, and is then installed");
    println!("Both are toys, kept in ConfigMaps. Real ones are in examples/capi-provider/real/.");
    stage.kubectl(&["apply", "-f", "examples/capi-provider/toy/"])?;
    await_condition(stage, PREFLIGHT, "reason", "WaitingForCoreProviderReady")?;
    stage.kubectl(&["get", "capiprovider", "-n", HOME, NAME, "-o", "wide"])?;
    println!("The demo stands in for the kubelet, and calls their Pods ready.");
    make_available(stage, "example-core")?;
    make_available(stage, HOME)?;
    await_condition(stage, "Ready", "status", "True")?;
    stage.kubectl(&["get", "capiproviders", "-A"])?;
    println!("There is no cert-manager, so the manager has issued the webhook's certificate:");
    show_objects(stage)
}

fn make_available(stage: &Stage, name: &str) -> Result<()> {
    let (objects, status) = if stage.makes_pods {
        let ready = json!({"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]});
        (stage.objects("v1", "Pod").within(name), ready)
    } else {
        let available = json!({"conditions": [{"type": "Available", "status": "True"}]});
        (stage.objects("apps/v1", "Deployment").within(name), available)
    };
    let object = wait(&format!("{name} is installed"), || objects.list()?.pop().context("nothing yet"))?;
    objects.patch_status(object["metadata"]["name"].as_str().unwrap_or_default(), &status)?;
    Ok(())
}

fn repair(stage: &Stage) -> Result<()> {
    heading("A hand edit is repaired");
    stage.kubectl(&["set", "image", "-n", HOME, &format!("deployment/{HOME}"), "manager=edited-by-hand"])?;
    await_image(stage, "pause:3.9")
}

fn upgrade(stage: &Stage) -> Result<()> {
    heading("An upgrade is rehearsed, applied in place, and prunes what the release dropped");
    set_version(stage, "v0.2.0")?;
    await_condition(stage, "ProviderUpgraded", "status", "True")?;
    await_image(stage, "pause:3.10")?;
    let config_maps = stage.objects("v1", "ConfigMap").within(HOME);
    wait("the ConfigMap is pruned", || matches!(config_maps.find("example-provider-legacy"), Ok(None)))?;
    show_objects(stage)
}

fn refuse_downgrade(stage: &Stage) -> Result<()> {
    heading("A downgrade is refused, and changes nothing");
    set_version(stage, "v0.1.0")?;
    await_condition(stage, PREFLIGHT, "status", "False")?;
    await_image(stage, "pause:3.10")?;
    let events = wait("the refusal is an Event", || {
        let description = stage.hub.kubectl().run(["describe", "capiprovider", "-n", HOME, NAME])?;
        let events = description.find("Events:").map_or("", |start| &description[start..]);
        ensure!(events.contains("UnsupportedProviderDowngrade"), "{description}");
        Ok(events.to_owned())
    })?;
    prompt(&format!("kubectl describe capiprovider -n {HOME} {NAME} | sed -n '/^Events:/,$p'"));
    output(&events);
    Ok(())
}

fn delete(stage: &Stage) -> Result<()> {
    heading("Deleting the provider removes all but its CRD");
    stage.kubectl(&["delete", "capiprovider", "-n", HOME, NAME, "--timeout=60s"])?;
    ensure!(deployments(stage).find(HOME)?.is_none(), "the Deployment has stayed");
    show_objects(stage)
}

fn set_version(stage: &Stage, version: &str) -> Result<()> {
    let patch = json!({"spec": {"version": version}}).to_string();
    stage.kubectl(&["patch", "capiprovider", "-n", HOME, NAME, "--type=merge", "-p", &patch]).map(drop)
}

fn show_objects(stage: &Stage) -> Result<()> {
    let kinds = "crd,clusterrole,validatingwebhookconfiguration,deployment,service,configmap,secret";
    let label = "cluster.x-k8s.io/provider=infrastructure-example";
    stage.kubectl(&["get", kinds, "-n", HOME, "-l", label, "-o", "name"]).map(drop)
}

fn deployments(stage: &Stage) -> Resource {
    stage.objects("apps/v1", "Deployment").within(HOME)
}

fn await_image(stage: &Stage, ending: &str) -> Result<()> {
    wait(&format!("the image is {ending}"), || {
        let image =
            deployments(stage).get(HOME)?["spec"]["template"]["spec"]["containers"][0]["image"].take();
        ensure!(image.as_str().is_some_and(|image| image.ends_with(ending)), "{image}");
        Ok(())
    })?;
    stage.kubectl(&["get", "deployment", "-n", HOME, HOME, "-o", "jsonpath={.spec..image}"]).map(drop)
}

fn await_condition(stage: &Stage, condition: &str, field: &str, value: &str) -> Result<()> {
    let providers = stage.objects(API, "CAPIProvider").within(HOME);
    let matches = |found: &Value| found["type"] == condition && found[field] == value;
    wait(&format!("{condition} has {field} {value}"), || {
        let conditions = providers.get(NAME)?["status"]["conditions"].take();
        ensure!(conditions.as_array().into_iter().flatten().any(matches), "{conditions}");
        Ok(())
    })
}
