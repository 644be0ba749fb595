//! The story of `managed-resource`, told with `examples/managed-resource/`.

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use crate::stage::{Stage, heading, wait};

const APPLIED: &str = "ResourcesApplied";
const HEALTHY: &str = "ResourcesHealthy";
const PROGRESSING: &str = "ResourcesProgressing";

pub fn tell(stage: &Stage) -> Result<()> {
    apply(stage)?;
    if stage.makes_pods {
        turn_healthy(stage)?;
    }
    repair(stage)?;
    spare_ignored_field(stage)?;
    prune(stage)?;
    break_manifest(stage)?;
    mend(stage)
}

fn apply(stage: &Stage) -> Result<()> {
    heading("ManagedResource: the manifests in each Secret are applied");
    stage.kubectl(&["apply", "-f", "examples/managed-resource/"])?;
    await_condition(stage, "shop", HEALTHY, "True")?;
    await_condition(stage, "hello", APPLIED, "True")?;
    await_condition(stage, "hello", HEALTHY, "False")?;
    stage.kubectl(&["get", "managedresources"])?;
    stage.kubectl(&["get", "configmap,serviceaccount,service,deployment", "hello", "-o", "name"])?;
    println!("Without a kubelet the Deployment is not available, and its bundle says so:");
    show_message(stage, HEALTHY).map(drop)
}

fn turn_healthy(stage: &Stage) -> Result<()> {
    heading("Health follows the objects");
    println!("The demo stands in for the kubelet, this once, and calls the Pod ready:");
    let pods = stage.objects("v1", "Pod").labelled("app.kubernetes.io/name=hello");
    let pod = wait("the Deployment has a Pod", || pods.list()?.pop().context("none"))?;
    let name = pod["metadata"]["name"].as_str().unwrap_or_default();
    let ready = r#"{"status":{"phase":"Running","conditions":[{"type":"Ready","status":"True"}]}}"#;
    stage.kubectl(&["patch", "pod", name, "--subresource=status", "-p", ready])?;
    await_condition(stage, "hello", HEALTHY, "True")?;
    await_condition(stage, "hello", PROGRESSING, "False")?;
    stage.kubectl(&["get", "managedresource", "hello"]).map(drop)
}

fn repair(stage: &Stage) -> Result<()> {
    heading("A hand edit is repaired");
    edit_and_await_repair(stage, "hello", r#"{"data":{"index.html":"Edited by hand"}}"#, "index.html")
        .map(drop)
}

fn spare_ignored_field(stage: &Stage) -> Result<()> {
    heading("A field that fleetwright.dev/ignore-fields names, here logLevel, keeps its edit");
    let edit = r#"{"data":{"currency":"XXX","logLevel":"debug"}}"#;
    let data = edit_and_await_repair(stage, "shop-settings", edit, "currency")?;
    ensure!(data["logLevel"] == "debug", "the ignored field was reverted");
    Ok(())
}

fn prune(stage: &Stage) -> Result<()> {
    heading("A manifest that leaves the Secret is pruned");
    stage.kubectl(&["get", "services", "-o", "name"])?;
    stage.kubectl(&["patch", "secret", "hello", "-p", r#"{"data":{"service.yaml":null}}"#])?;
    let services = stage.objects("v1", "Service");
    wait("the Service is pruned", || matches!(services.find("hello"), Ok(None)))?;
    await_condition(stage, "hello", APPLIED, "True")?;
    stage.kubectl(&["get", "services", "-o", "name"]).map(drop)
}

fn break_manifest(stage: &Stage) -> Result<()> {
    heading("A broken manifest is explained, and nothing is pruned");
    let broken = r#"{"stringData":{"configmap.yaml":"apiVersion: v1\nkind: ConfigMap\n  oops: indented\n"}}"#;
    stage.kubectl(&["patch", "secret", "hello", "-p", broken])?;
    await_condition(stage, "hello", APPLIED, "False")?;
    stage.kubectl(&["get", "managedresource", "hello", "-o", "wide"])?;
    ensure!(show_message(stage, APPLIED)?.contains("configmap.yaml"), "the message does not name the key");
    stage.kubectl(&["get", "configmap", "hello"]).map(drop)
}

fn mend(stage: &Stage) -> Result<()> {
    heading("The original file mends the bundle and brings the Service back");
    stage.kubectl(&["apply", "-f", "examples/managed-resource/hello.yaml"])?;
    await_condition(stage, "hello", APPLIED, "True")?;
    await_condition(stage, "hello", HEALTHY, if stage.makes_pods { "True" } else { "False" })?;
    stage.kubectl(&["get", "managedresources"])?;
    stage.kubectl(&["get", "service", "hello", "-o", "name"]).map(drop)
}

/// Returns the ConfigMap's data once `key` has its old value again.
fn edit_and_await_repair(stage: &Stage, name: &str, edit: &str, key: &str) -> Result<Value> {
    let config_maps = stage.objects("v1", "ConfigMap");
    let before = config_maps.get(name)?["data"][key].take();
    stage.kubectl(&["patch", "configmap", name, "-p", edit, "-o", "jsonpath={.data}"])?;
    let data = wait("the edit is reverted", || {
        let data = config_maps.get(name)?["data"].take();
        ensure!(data[key] == before, "{data}");
        Ok(data)
    })?;
    stage.kubectl(&["get", "configmap", name, "-o", "jsonpath={.data}"])?;
    Ok(data)
}

fn show_message(stage: &Stage, condition: &str) -> Result<String> {
    let format = format!(r#"jsonpath={{.status.conditions[?(@.type=="{condition}")].message}}"#);
    stage.kubectl(&["get", "managedresource", "hello", "-o", &format])
}

fn await_condition(stage: &Stage, bundle: &str, condition: &str, status: &str) -> Result<()> {
    let bundles = stage.objects("resources.gardener.cloud/v1alpha1", "ManagedResource");
    wait(&format!("{bundle} has {condition}={status}"), || {
        let conditions = bundles.get(bundle)?["status"]["conditions"].take();
        let mut all = conditions.as_array().into_iter().flatten();
        ensure!(all.any(|found| found["type"] == condition && found["status"] == status), "{conditions}");
        Ok(())
    })
}
