//! What OpenShift's own objects say about a cluster.

use fleetwright_apply::json::{self, entries, items, text};
use fleetwright_runtime::verdict;
use jiff::Timestamp;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Condition;
use serde_json::{Value, json};

use crate::{fields::Field, flags::HistoryOrder, objects::UPGRADEABLE};

/// The fields that come from a ClusterVersion. All are null if it is.
pub(super) fn distribution(cluster_version: &Value, order: HistoryOrder) -> [(Field, Value); 8] {
    let status = &cluster_version["status"];
    let completed = items(&status["history"]).iter().rev().filter(|entry| entry["state"] == "Completed");
    let version =
        completed.max_by_key(|entry| time(&entry["completionTime"])).map_or("", |it| text(&it["version"]));
    let desired = text(&status["desired"]["version"]);

    let mut updates = Vec::from_iter(
        items(&status["availableUpdates"]).iter().filter(|it| !text(&it["version"]).is_empty()),
    );
    updates.sort_by_key(|update| text(&update["version"]));
    let mut history = Vec::from_iter(items(&status["history"]));
    if order == HistoryOrder::Version {
        history.sort_by_key(|entry| text(&entry["version"]));
    }
    // Older CRDs require all four.
    let step = |entry: &&Value| {
        let [state, version, image] = ["state", "version", "image"].map(|field| text(&entry[field]));
        json!({"state": state, "version": version, "image": image, "verified": entry["verified"] == true})
    };
    let is_failing = condition(cluster_version, "Failing").is_some_and(|it| it["status"] == "True");
    [
        (Field::OcpVersion, version.into()),
        (Field::Channel, text(&cluster_version["spec"]["channel"]).into()),
        (Field::Desired, release(&status["desired"])),
        (Field::DesiredVersion, desired.into()),
        (Field::VersionUpdates, updates.iter().map(|update| without_nulls(&release(update))).collect()),
        (Field::Updates, updates.iter().map(|update| text(&update["version"])).collect()),
        (Field::History, history.iter().map(step).collect()),
        (Field::UpgradeFailed, (is_failing && desired != version).into()),
    ]
}

fn release(release: &Value) -> Value {
    let (version, image) = (text(&release["version"]), text(&release["image"]));
    json!({"version": version, "image": image, "url": release["url"], "channels": release["channels"]})
}

fn without_nulls(object: &Value) -> Value {
    entries(object)
        .filter(|(_, value)| !value.is_null())
        .map(|(key, value)| (key.clone(), value.clone()))
        .collect()
}

fn time(value: &Value) -> Option<Timestamp> {
    text(value).parse().ok()
}

fn condition<'a>(cluster_version: &'a Value, kind: &str) -> Option<&'a Value> {
    items(&cluster_version["status"]["conditions"]).iter().find(|it| it["type"] == kind)
}

/// OpenShift's conditions are looser than those of an Info, which would refuse the whole write.
pub(super) fn upgradeable(cluster_version: &Value) -> Option<Condition> {
    condition(cluster_version, UPGRADEABLE).map(verdict::conforming)
}

/// From the console's settings, which are YAML.
pub(super) fn console_url(settings: &str) -> Result<String, String> {
    if settings.trim().is_empty() {
        return Ok(String::new());
    }
    let settings = json::from_yaml(settings)
        .map_err(|_| "ConfigMap openshift-console/console-config does not hold YAML")?;
    Ok(text(&settings["clusterInfo"]["consoleBaseAddress"]).to_owned())
}

/// The Secret that an APIServer names for the host of `url`.
pub(super) fn named_certificate<'a>(server: &'a Value, url: &str) -> Option<&'a str> {
    let url: http::Uri = url.parse().ok()?;
    let (host, named) = (url.host()?, items(&server["spec"]["servingCerts"]["namedCertificates"]));
    let found = named
        .iter()
        .find(|it| items(&it["names"]).iter().any(|name| text(name).eq_ignore_ascii_case(host)))?;
    Some(text(&found["servingCertificate"]["name"])).filter(|name| !name.is_empty())
}
