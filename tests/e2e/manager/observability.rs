//! Metrics, probes, logs and Events.

use std::sync::{Mutex, mpsc};

use fleetwright_testbed::Verdict;
use serde_json::json;

use super::*;

#[test]
fn metrics_have_the_names_that_dashboards_expect() {
    let site = Site::start();
    site.deploy(&[&site.config_map("a")]);
    site.until_idle("managed-resource");
    let metrics = site.manager().metrics().unwrap();

    let of_controller = "controller_runtime_reconcile_total controller_runtime_reconcile_errors_total \
        controller_runtime_terminal_reconcile_errors_total controller_runtime_reconcile_panics_total \
        controller_runtime_reconcile_timeouts_total controller_runtime_reconcile_time_seconds_count \
        controller_runtime_active_workers controller_runtime_max_concurrent_reconciles workqueue_depth \
        workqueue_adds_total workqueue_retries_total workqueue_queue_duration_seconds_count \
        workqueue_work_duration_seconds_count workqueue_unfinished_work_seconds \
        workqueue_longest_running_processor_seconds";
    for name in of_controller.split_whitespace() {
        assert!(metrics.sum(name, &[("controller", "managed-resource")]).is_some(), "{name}");
    }
    assert_eq!(site.metric("controller_runtime_max_concurrent_reconciles", "managed-resource"), 20.0);
    assert!(metrics.sum("controller_runtime_reconcile_total", &[("result", "success")]) > Some(0.0));
    assert!(metrics.sum("rest_client_requests_total", &[("code", "201"), ("method", "POST")]) > Some(0.0));
    if cfg!(target_os = "linux") {
        assert!(metrics.sum("process_resident_memory_bytes", &[]) > Some(0.0));
    }
}

#[test]
fn objects_are_counted_by_kind_and_condition() {
    let site = Site::start();
    let until_counts = |expected: [f64; 3]| {
        eventually("the counts follow", || {
            let metrics = site.manager().metrics().unwrap();
            let applied = |status| {
                let labels =
                    [("kind", "ManagedResource"), ("condition", "ResourcesApplied"), ("status", status)];
                metrics.sum("fleetwright_object_conditions", &labels)
            };
            let all = metrics.sum("fleetwright_objects", &[("kind", "ManagedResource")]);
            let found = [all, applied("True"), applied("False")].map(Option::unwrap_or_default);
            if found == expected { Ok(()) } else { Err(format!("{found:?}")) }
        });
    };
    let good = site.deploy(&[]);
    site.bundle("broken").submit();
    site.bundle("foreign").spec(json!({"class": "other"})).submit();
    until_counts([2.0, 1.0, 1.0]);

    good.delete();

    until_counts([1.0, 0.0, 1.0]);
}

#[test]
fn probes_say_ok_and_list_each_enabled_controller_when_asked() {
    let site = Site::new();
    let manager =
        replica(&site, "a").0.args(["--controllers=managed-resource,garbage-collector"]).start().unwrap();
    until_controller(&manager, "running");

    for probe in ["/healthz", "/readyz"] {
        assert_eq!(manager.probe(probe).unwrap(), (200, "ok".to_owned()));
        let (_, report) = manager.probe(&format!("{probe}?verbose")).unwrap();
        assert_mentions(
            &report,
            &["[+]managed-resource ok (running)", "[+]garbage-collector ok (running)", "passed"],
        );
    }
}

#[test]
fn a_log_line_names_the_controller_and_the_object_of_its_pass() {
    let site = Site::start();
    let bundle = site.bundle("app").submit();

    let entry = eventually("the failure is logged", || {
        site.manager()
            .log_entries()
            .into_iter()
            .find(|entry| entry["level"] == "WARN" && !entry["span"].is_null())
            .ok_or("none")
    });

    assert_eq!(
        entry["span"],
        json!({"name": "reconcile", "controller": "managed-resource", "object": bundle.origin()})
    );
}

#[test]
fn a_repeated_event_is_counted_rather_than_listed() {
    let site = Site::start();
    let map = site.config_map("a");
    let bundle = site.deploy(&[&map]);

    for _ in 0..3 {
        site.live(&map).set_value("edited");
        site.live(&map).until_value("original");
    }

    eventually("all three are counted", || bundle.until_event("DriftRepaired")["count"] == 3);
    assert_eq!(bundle.events().len(), 1);
    let described = site.cluster.kubectl().run(["describe", "mr", "app", "-n", &site.namespace]).unwrap();
    assert_mentions(&described, &["DriftRepaired", "kubectl-edit"]);
}

#[test]
fn a_pass_that_hangs_is_ended_reported_and_retried() {
    let site = Site::new();
    let manager = replica(&site, "a").0.args(["--reconcile-timeout=2s"]).start().unwrap();
    let (release, released) = mpsc::channel::<()>();
    let released = Mutex::new(released);
    let _slow = site.intercept(&["CREATE"], &["services"], move |_| {
        let _ = released.lock().unwrap().recv();
        Verdict::Allow
    });
    let release = release;

    let bundle = site.bundle("app").create(&[&site.service("slow")]);

    assert_mentions(bundle.until_event("Interrupted")["message"].as_str().unwrap(), &["--reconcile-timeout"]);
    assert!(manager.metrics().unwrap().sum("controller_runtime_reconcile_timeouts_total", &[]) > Some(0.0));
    drop(release);
    bundle.until_applied();
}
