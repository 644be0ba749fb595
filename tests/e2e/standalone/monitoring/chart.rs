//! What the values make of the alerts and the dashboard.

use fleetwright_testbed::parse_yaml;
use serde_json::json;

use super::promql::names_in;
use super::watcher::{Rendered, text};
use crate::support::{Manifest, assert_mentions, repository};

#[test]
fn alerts_and_dashboard_are_off_until_asked_for() {
    let release = Rendered::try_new("hubs", "east", json!({})).unwrap();
    assert!(release.find("PrometheusRule").is_none() && release.find("ConfigMap").is_none());
}

#[test]
fn every_series_of_every_query_is_the_releases_own() {
    for (selector, expected) in [
        ("", [r#"job="east-metrics""#, r#"namespace="hubs""#]),
        (r#"job="hub", cluster=~"a|b""#, [r#"job="hub""#, r#"cluster=~"a|b""#]),
    ] {
        for query in Rendered::new("hubs", "east", json!({"selector": selector})).queries() {
            let (selectors, _) = names_in(&query);
            assert!(
                !selectors.is_empty() && selectors.iter().all(|it| it.matchers[..2] == expected),
                "{query}"
            );
        }
    }
}

#[test]
fn two_releases_of_one_name_have_separate_dashboards_in_one_namespace() {
    let values = json!({"dashboard": {"namespace": "grafana", "label": "board", "labelValue": "yes"}});
    let [first, second] = ["hubs", "others"].map(|namespace| {
        let release = Rendered::new(namespace, "east", values.clone());
        let (map, (file, dashboard)) = (release.find("ConfigMap").unwrap(), release.dashboard());
        assert_eq!(map["metadata"]["namespace"], "grafana");
        assert_eq!((map.label("board"), map.label("grafana_dashboard")), (Some("yes"), None));
        [map.name(), file, text(&dashboard["uid"]), text(&dashboard["title"])].map(str::to_owned)
    });
    assert!(first.iter().zip(&second).all(|(one, other)| one != other), "{first:?} {second:?}");
}

#[test]
fn an_alert_can_be_turned_off_delayed_and_labelled() {
    let example = std::fs::read_to_string(repository("examples/monitoring/values.yaml")).unwrap();
    let release =
        Rendered::try_new("hubs", "east", parse_yaml(&example).unwrap()[0]["metrics"].take()).unwrap();
    let rule = |name: &str| release.rules().iter().find(|rule| rule["alert"] == name);

    assert_eq!(release.find("PrometheusRule").unwrap().label("release"), Some("monitoring"));
    assert_eq!(rule("FleetwrightBundleUnhealthy"), None);
    for (name, wait, severity) in
        [("FleetwrightRolloutStalled", "6h", "warning"), ("FleetwrightBundleFailed", "10m", "critical")]
    {
        let labels =
            json!({"namespace": "hubs", "release": "east", "severity": severity, "team": "platform"});
        assert_eq!((&rule(name).unwrap()["for"], &rule(name).unwrap()["labels"]), (&json!(wait), &labels));
    }
}

#[test]
fn values_that_would_silently_watch_nothing_are_refused() {
    for (values, why) in [
        (json!({"prometheusRule": {"enabled": true, "alerts": {"Down": {"for": "1m"}}}}), "no alert Down"),
        (json!({"enabled": false, "dashboard": {"enabled": true}}), "nothing to query"),
        (json!({"selector": "job=hub"}), "selector"),
    ] {
        assert_mentions(&Rendered::try_new("hubs", "east", values).err().unwrap().to_string(), &[why]);
    }
}

#[test]
fn the_manual_has_each_alert_with_its_severity_and_delay() {
    let manual = std::fs::read_to_string(repository("docs/monitoring.md")).unwrap();
    for rule in Rendered::new("hubs", "east", json!({})).rules() {
        let [name, severity, wait] = [&rule["alert"], &rule["labels"]["severity"], &rule["for"]].map(text);
        let row = format!("| `{name}` | {severity}, {wait} |");
        assert!(manual.contains(&row), "docs/monitoring.md lacks {row}");
    }
}
