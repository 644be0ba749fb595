//! The story of `addon`, told with `examples/addon/`.

use anyhow::{Result, ensure};
use fleetwright_testbed::Report;
use fleetwright_testbed::fleet::{self, ADDON_API, CLUSTER_API, WORK_API};
use serde_json::{Value, json};

use crate::stage::{Stage, expect, heading, wait};

const NAME: &str = "greeter";
const SET: &str = "cluster.open-cluster-management.io/clusterset";
const CANARIES: [&str; 2] = ["lima", "oslo"];
const OTHERS: [&str; 10] =
    ["accra", "berlin", "cairo", "delhi", "hanoi", "kyoto", "paris", "quito", "seoul", "tunis"];
/// The example's `maxConcurrency`.
const WINDOW: usize = 4;

pub fn tell(stage: &Stage) -> Result<()> {
    install(stage)?;
    change(stage)?;
    stop_at_canaries(stage)?;
    revert(stage)
}

fn install(stage: &Stage) -> Result<()> {
    heading("Add-ons: one template is installed on a dozen clusters");
    println!(
        "These clusters are only objects on the hub. The demo stands in for their klusterlets: it applies"
    );
    println!("nothing, and reports each ManifestWork's status.");
    for cluster in CANARIES.iter().chain(&OTHERS) {
        join(stage, cluster)?;
    }
    stage.kubectl(&["apply", "-f", "examples/addon/"])?;
    roll_out(stage, "1.27")?;
    let page = "jsonpath={.spec.workload.manifests[?(@.kind==\"ConfigMap\")].data}";
    stage.kubectl(&["get", "manifestwork", "-n", "oslo", "addon-greeter-deploy-0", "-o", page]).map(drop)
}

/// As a klusterlet would, whose cluster an administrator has put into the example's set.
fn join(stage: &Stage, cluster: &str) -> Result<()> {
    let clusters = stage.objects(CLUSTER_API, "ManagedCluster");
    fleet::create_cluster(stage.hub.client(), cluster)?;
    let labels = json!({SET: NAME, "canary": CANARIES.contains(&cluster).then_some("true")});
    clusters.patch(cluster, &json!({"metadata": {"labels": labels}}))?;
    let condition = |kind: &str, reason: &str| json!({"type": kind, "status": "True", "reason": reason, "message": "", "lastTransitionTime": "2026-01-01T00:00:00Z"});
    let conditions = [
        condition("ManagedClusterJoined", "ManagedClusterJoined"),
        condition("ManagedClusterConditionAvailable", "ManagedClusterAvailable"),
    ];
    clusters.patch_status(cluster, &json!({"conditions": conditions}))?;
    wait(&format!("{cluster} may be selected"), || {
        let managed = clusters.get(cluster)?;
        expect(&managed["status"], "HubAcceptedManagedCluster", "HubClusterAdminAccepted")?;
        ensure!(managed["spec"]["taints"][0].is_null(), "it has a taint");
        Ok(())
    })
}

fn change(stage: &Stage) -> Result<()> {
    heading("A new version goes to the canaries first, then to four clusters at a time");
    set_version(stage, "1.28")?;
    roll_out(stage, "1.28")
}

fn stop_at_canaries(stage: &Stage) -> Result<()> {
    heading("A bad version stops at the canaries");
    set_version(stage, "no-such-tag")?;
    println!("The stand-in agents report that this image never gets ready.");
    answer(stage, &CANARIES, "no-such-tag", Report::Unready)?;
    await_reason(stage, &CANARIES, "Available", "ProbeUnavailable")?;
    await_reason(stage, &OTHERS, "Progressing", "WaitingForCanary")?;
    let column = |kind: &str, field| {
        format!("{}:.status.conditions[?(@.type==\"{kind}\")].{field}", kind.to_uppercase())
    };
    let columns = format!(
        "custom-columns=CLUSTER:.metadata.namespace,{},{}",
        column("Available", "status"),
        column("Progressing", "reason")
    );
    stage.kubectl(&[
        "get",
        "managedclusteraddons",
        "-A",
        "--field-selector=metadata.name=greeter",
        "-o",
        &columns,
    ])?;
    for cluster in OTHERS {
        work_with(stage, cluster, "1.28")?;
    }
    println!("The other ten still have 1.28.");
    Ok(())
}

fn revert(stage: &Stage) -> Result<()> {
    heading("Going back mends the canaries, and touches no other cluster");
    let others =
        || OTHERS.iter().map(|cluster| work_with(stage, cluster, "1.28")).collect::<Result<Vec<_>>>();
    let before = others()?;
    set_version(stage, "1.28")?;
    answer(stage, &CANARIES, "1.28", Report::Healthy)?;
    await_completion(stage)?;
    ensure!(others()? == before, "the work of another cluster has changed");
    Ok(())
}

fn set_version(stage: &Stage, version: &str) -> Result<()> {
    let patch = json!({"spec": {"customizedVariables": [{"name": "VERSION", "value": version}]}}).to_string();
    stage.kubectl(&["patch", "addondeploymentconfig", NAME, "--type=merge", "-p", &patch]).map(drop)
}

/// Answers for one wave after another, and checks that no cluster is ahead of its turn.
fn roll_out(stage: &Stage, version: &str) -> Result<()> {
    let waves: Vec<_> = [&CANARIES[..]].into_iter().chain(OTHERS.chunks(WINDOW)).collect();
    for (index, wave) in waves.iter().enumerate() {
        for cluster in *wave {
            wait(&format!("{cluster} has {version}"), || work_with(stage, cluster, version))?;
        }
        for later in waves[index + 1..].concat() {
            ensure!(work_with(stage, later, version).is_err(), "{later} got {version} too early");
        }
        println!(
            "  {version} has reached {}{}",
            wave.join(", "),
            if index == 0 { " (the canaries)" } else { "" }
        );
        answer(stage, wave, version, Report::Healthy)?;
    }
    await_completion(stage)
}

fn answer(stage: &Stage, clusters: &[&str], version: &str, report: Report) -> Result<()> {
    for cluster in clusters {
        let work = wait(&format!("{cluster} has {version}"), || work_with(stage, cluster, version))?;
        report.send(stage.hub.client(), &work)?;
    }
    Ok(())
}

/// The cluster's ManifestWork, if its image is of `version`.
fn work_with(stage: &Stage, cluster: &str, version: &str) -> Result<Value> {
    let work = stage.objects(WORK_API, "ManifestWork").within(cluster).get("addon-greeter-deploy-0")?;
    ensure!(work["spec"].to_string().contains(&format!(":{version}\"")), "{cluster} has another version");
    Ok(work)
}

fn await_reason(stage: &Stage, clusters: &[&str], condition: &str, reason: &str) -> Result<()> {
    clusters.iter().try_for_each(|cluster| {
        let add_ons = stage.objects(ADDON_API, "ManagedClusterAddOn").within(cluster);
        wait(&format!("{cluster} says {reason}"), || expect(&add_ons.get(NAME)?["status"], condition, reason))
    })
}

fn await_completion(stage: &Stage) -> Result<()> {
    await_reason(stage, &[&CANARIES[..], &OTHERS].concat(), "Progressing", "Completed")?;
    let add_ons = stage.objects(ADDON_API, "ClusterManagementAddOn");
    wait("the rollout completes", || {
        expect(&add_ons.get(NAME)?["status"]["installProgressions"][0], "Progressing", "Completed")
    })?;
    let message = "jsonpath={.status.installProgressions[0].conditions[0].message}";
    stage.kubectl(&["get", "clustermanagementaddon", NAME, "-o", message]).map(drop)
}
