//! The story of `cluster-info`, told with `examples/cluster-info/`.

use anyhow::{Result, ensure};
use fleetwright_testbed::fleet::CLUSTER_API;
use fleetwright_testbed::{Access, Resource};
use serde_json::{Value, json};

use crate::stage::{Stage, heading, output, prompt, wait};

const NAME: &str = "bergen";
const SECRET: &str = "fleetwright-kubeconfig";

pub fn tell(stage: &Stage) -> Result<()> {
    let collector = connect(stage)?;
    change_nodes(stage)?;
    break_credential(stage, &collector)?;
    heading("A new kubeconfig is used at once");
    store_kubeconfig(stage, &collector, "bergen.yaml")?;
    await_inventory(stage, "True", 4)
}

fn connect(stage: &Stage) -> Result<Access> {
    heading("ManagedClusterInfo: the hub reads a cluster that has no agent");
    let server = stage.bergen.admin().server;
    println!(
        "The cluster is another real API server, at https://{server}. Its three nodes are only objects."
    );
    add_node(stage, "node-1", "control-plane")?;
    add_node(stage, "node-2", "worker")?;
    add_node(stage, "node-3", "worker")?;
    stage.kubectl_on(NAME, &stage.bergen, &["apply", "-f", "examples/cluster-info/collector-rbac.yaml"])?;
    let collector = stage.bergen.service_account("kube-system", "fleetwright-collector")?;

    stage.kubectl(&["apply", "-f", "examples/cluster-info/cluster.yaml"])?;
    println!("The file bergen.yaml stands for a kubeconfig with a token of that ServiceAccount.");
    store_kubeconfig(stage, &collector, "bergen.yaml")?;
    await_inventory(stage, "True", 3)?;

    println!("The label cloud was auto-detect:");
    let clusters = stage.objects(CLUSTER_API, "ManagedCluster");
    wait("the cloud is detected", || {
        let labels = clusters.get(NAME)?["metadata"]["labels"].take();
        ensure!(labels["cloud"] == "Amazon", "{labels}");
        Ok(())
    })?;
    stage.kubectl(&["get", "managedcluster", NAME, "-L", "cloud,vendor"])?;
    Ok(collector)
}

fn change_nodes(stage: &Stage) -> Result<()> {
    heading("A node joins, and another fails");
    let status = json!({"status": {"conditions": [{"type": "Ready", "status": "False"}]}}).to_string();
    add_node(stage, "node-4", "worker")?;
    stage.kubectl_on(
        NAME,
        &stage.bergen,
        &["patch", "node", "node-2", "--subresource=status", "-p", &status],
    )?;
    wait("the failed node is reported", || {
        let nodes = infos(stage).get(NAME)?["status"]["nodeList"].take();
        ensure!(nodes[1]["conditions"][0]["status"] == "False", "{nodes}");
        Ok(())
    })?;
    await_inventory(stage, "True", 4)?;
    let nodes = r#"jsonpath={range .status.nodeList[*]}{.name} Ready={.conditions[0].status}{"\n"}{end}"#;
    stage.kubectl(&["get", "managedclusterinfo", "-n", NAME, NAME, "-o", nodes]).map(drop)
}

fn break_credential(stage: &Stage, collector: &Access) -> Result<()> {
    heading("A bad credential is reported, and the last values stay");
    store_kubeconfig(stage, &collector.with_token("revoked"), "revoked.yaml")?;
    await_inventory(stage, "False", 4)?;
    let events = wait("the failure is an Event", || {
        let description = stage.hub.kubectl().run(["describe", "managedclusterinfo", "-n", NAME, NAME])?;
        let events = description.find("Events:").map_or("", |start| &description[start..]);
        ensure!(events.contains("SyncFailed") && events.contains("Unauthorized"), "{description}");
        Ok(events.to_owned())
    })?;
    prompt(&format!("kubectl describe managedclusterinfo -n {NAME} {NAME} | sed -n '/^Events:/,$p'"));
    output(&events);
    Ok(())
}

fn add_node(stage: &Stage, name: &str, role: &str) -> Result<()> {
    stage.bergen.client().create(&json!({
        "apiVersion": "v1",
        "kind": "Node",
        "metadata": {"name": name, "labels": {format!("node-role.kubernetes.io/{role}"): ""}},
        "spec": {"providerID": format!("aws:///eu-north-1a/{name}")},
        "status": {
            "capacity": {"cpu": "4", "memory": "16Gi"},
            "conditions": [{"type": "Ready", "status": "True"}],
        },
    }))?;
    Ok(())
}

/// Shows the command with `file` in place of the real, temporary one.
fn store_kubeconfig(stage: &Stage, access: &Access, file: &str) -> Result<()> {
    let secret = json!({
        "apiVersion": "v1",
        "kind": "Secret",
        "metadata": {"namespace": NAME, "name": SECRET},
        "stringData": {"kubeconfig": access.kubeconfig_text()},
    });
    let source = format!(
        "kubectl create secret generic -n {NAME} {SECRET} --from-file=kubeconfig={file} --dry-run=client -o yaml"
    );
    stage.pipe_to_kubectl(&source, &secret.to_string(), &["apply", "--server-side", "-f", "-"]).map(drop)
}

fn infos(stage: &Stage) -> Resource {
    stage.objects("internal.open-cluster-management.io/v1beta1", "ManagedClusterInfo").within(NAME)
}

fn await_inventory(stage: &Stage, synced: &str, nodes: u64) -> Result<()> {
    let matches = |found: &Value| found["type"] == "ManagedClusterInfoSynced" && found["status"] == synced;
    wait(&format!("Synced is {synced}, with {nodes} nodes"), || {
        let status = infos(stage).get(NAME)?["status"].take();
        let mut conditions = status["conditions"].as_array().into_iter().flatten();
        ensure!(conditions.any(matches) && status["nodeCount"] == nodes, "{status}");
        Ok(())
    })?;
    stage.kubectl(&["get", "managedclusterinfos", "-A"]).map(drop)
}
