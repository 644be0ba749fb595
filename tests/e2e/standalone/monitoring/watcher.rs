//! What the chart renders for monitoring, and a Prometheus that is set up as the Operator would from it.

use std::collections::BTreeSet;
use std::net::SocketAddr;

use anyhow::Result;
use fleetwright_testbed::{Prometheus, eventually};
use serde_json::{Value, json};

use crate::support::release::render;
use crate::support::{Manifest, items};

/// Stands in for every range, so that a rate follows within seconds.
const WINDOW: &str = "[3s]";

pub fn lacks_prometheus() -> bool {
    let lacks = Prometheus::program().is_none();
    if lacks {
        eprintln!("skipped: prometheus is not installed; see scripts/tools");
    }
    lacks
}

pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_else(|| panic!("{value} is not text"))
}

/// The objects of one release.
pub struct Rendered(pub Vec<Value>);

impl Rendered {
    pub fn try_new(namespace: &str, name: &str, metrics: Value) -> Result<Self> {
        render(name, namespace, &json!({"crds": {"install": false}, "metrics": metrics})).map(Self)
    }

    /// With all of monitoring turned on.
    pub fn new(namespace: &str, name: &str, metrics: Value) -> Self {
        let on = json!({"enabled": true});
        let all = json!({"serviceMonitor": on, "prometheusRule": on, "dashboard": on});
        Self::try_new(namespace, name, all.with(metrics)).unwrap()
    }

    pub fn find(&self, kind: &str) -> Option<&Value> {
        self.0.iter().find(|object| object["kind"] == kind)
    }

    pub fn rules(&self) -> &[Value] {
        items(&self.find("PrometheusRule").unwrap()["spec"]["groups"][0]["rules"])
    }

    /// Its file name and content.
    pub fn dashboard(&self) -> (&str, Value) {
        let (file, content) =
            self.find("ConfigMap").unwrap()["data"].as_object().unwrap().iter().next().unwrap();
        (file, serde_json::from_str(text(content)).unwrap())
    }

    /// Those of the rules and of the dashboard.
    pub fn queries(&self) -> Vec<String> {
        let (_, dashboard) = self.dashboard();
        let targets = items(&dashboard["panels"]).iter().flat_map(|panel| items(&panel["targets"]));
        targets.chain(self.rules()).map(|it| text(&it["expr"]).replace("$__rate_interval", "1m")).collect()
    }

    /// The Operator names the job after the Service that the ServiceMonitor selects.
    pub fn target_labels(&self) -> Value {
        let wanted =
            self.find("ServiceMonitor").unwrap()["spec"]["selector"]["matchLabels"].as_object().unwrap();
        let is_selected = |it: &&Value| wanted.iter().all(|(key, value)| it.label(key) == value.as_str());
        let service = self.0.iter().filter(|it| it["kind"] == "Service").find(is_selected).unwrap();
        json!({"job": service.name(), "namespace": service["metadata"]["namespace"]})
    }

    fn hasty_rules(&self) -> Value {
        let mut spec = self.find("PrometheusRule").unwrap()["spec"].clone();
        for rule in spec["groups"][0]["rules"].as_array_mut().unwrap() {
            rule["for"] = json!("0s");
            rule["expr"] = json!(text(&rule["expr"]).replace("[5m]", WINDOW).replace("[15m]", WINDOW));
        }
        spec
    }
}

pub struct Watcher {
    pub prometheus: Prometheus,
}

impl Watcher {
    /// Scrapes the replicas of each release, and returns once there are enough samples for a rate.
    pub fn start(releases: &[(&Rendered, &[SocketAddr])]) -> Self {
        let targets =
            releases.iter().map(|(it, replicas)| json!({"targets": replicas, "labels": it.target_labels()}));
        let rules = Vec::from_iter(releases.iter().map(|(it, _)| it.hasty_rules()));
        let watcher = Self { prometheus: Prometheus::start(&Vec::from_iter(targets), &rules).unwrap() };
        let replicas: usize = releases.iter().map(|(_, replicas)| replicas.len()).sum();
        watcher.until_true(&format!("count(sum_over_time(up[1m]) >= 3) == {replicas}"));
        watcher
    }

    #[track_caller]
    pub fn until_true(&self, query: &str) {
        eventually(query, || !self.prometheus.query(query).unwrap().is_empty());
    }

    /// Their names lack the common prefix. An error unless every rule was evaluated, and without a failure.
    pub fn firing(&self, release: &str) -> Result<BTreeSet<String>, String> {
        let mut rules = self.prometheus.rules().unwrap();
        rules.retain(|rule| rule["labels"]["release"] == release);
        assert!(!rules.is_empty(), "release {release} has no rules");
        if let Some(rule) = rules.iter().find(|rule| rule["health"] != "ok") {
            return Err(rule.to_string());
        }
        for alert in rules.iter().flat_map(|rule| items(&rule["alerts"])) {
            let description = text(&alert["annotations"]["description"]);
            let has_gap =
                description.contains("  ") || description.starts_with(' ') || description.contains(" .");
            assert!(!has_gap && !description.contains("error expanding"), "{alert}");
        }
        let firing = rules.iter().filter(|rule| rule["state"] == "firing");
        Ok(firing.map(|rule| text(&rule["name"]).replacen("Fleetwright", "", 1)).collect())
    }

    #[track_caller]
    pub fn until_firing(&self, release: &str, names: &[&str]) {
        self.until_alerts(release, &format!("{names:?} fire"), |firing| {
            names.iter().all(|it| firing.contains(*it))
        });
    }

    #[track_caller]
    pub fn until_quiet(&self, release: &str) {
        self.until_alerts(release, "nothing fires", BTreeSet::is_empty);
    }

    #[track_caller]
    pub fn until_alerts(&self, release: &str, what: &str, mut holds: impl FnMut(&BTreeSet<String>) -> bool) {
        eventually(what, || {
            self.firing(release)
                .and_then(|firing| if holds(&firing) { Ok(()) } else { Err(format!("{firing:?}")) })
        });
    }
}
