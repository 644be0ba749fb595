//! The check that runs beside all other tests can fail, in each place that it searches.

use std::process::Command;

use fleetwright_testbed::{ControlPlane, Launch, Options, Scratch, eventually, leaks};
use serde_json::json;

use crate::support::*;

const AS_A_NAME: &str = "correct-horse";
const AS_THE_LEASE: &str = "planted-battery";
const NEVER_SHOWN: &str = "never-shown-staple";

#[test]
fn a_value_in_a_log_event_status_or_metric_is_reported_with_its_origin() {
    let scratch = Scratch::new().unwrap();
    let report = scratch.write("leaks", "").unwrap();

    let mut tests = Command::new(std::env::current_exe().unwrap());
    tests.args(["--ignored", "--exact", "leaks::a_manager_is_made_to_show_values"]);
    let run = tests.env(leaks::REPORT, &report).output().unwrap();

    assert!(run.status.success(), "{}", String::from_utf8_lossy(&run.stdout));
    let report = std::fs::read_to_string(report).unwrap();
    let (whole, part) = (
        format!(r#""{AS_A_NAME}", from key "password" of Secret default/login, shows in"#),
        format!(r#""{AS_THE_LEASE}", from key "notes" of Secret default/login, shows in"#),
    );
    assert_mentions(
        &report,
        &[
            &format!("{whole} the log of"),
            &format!("{whole} Event default/app."),
            &format!("{whole} the status of managedresources default/app"),
            &format!("{part} the metrics of"),
        ],
    );
    assert!(!report.contains(NEVER_SHOWN), "{report}");
}

/// It gives objects the names that a Secret holds, and never drops the manager, like those that tests share.
#[test]
#[ignore = "leaks on purpose, for the test above"]
fn a_manager_is_made_to_show_values() {
    let plane = ControlPlane::start(&Options::default()).unwrap();
    plane.install_crds(&repository("crds/resources")).unwrap();
    let texts = json!({"password": AS_A_NAME, "notes": format!("a: [{AS_THE_LEASE}"), "other": NEVER_SHOWN});
    plane
        .client()
        .create(&cluster_object("v1", "Secret", "login").with(json!({"stringData": texts})))
        .unwrap();
    let flags = ["--controllers=managed-resource", &format!("--leader-elect-resource-name={AS_THE_LEASE}")];
    let manager = Launch::run(BINARY, plane.kubeconfig()).args(flags).start().unwrap();

    let spec = json!({"secretRefs": [{"name": AS_A_NAME}]});
    let bundle =
        plane.client().create(&cluster_object(RESOURCES_API, "ManagedResource", "app").with_spec(spec));

    let bundle = Live::new(plane.client(), &bundle.unwrap());
    bundle.until_warning(AS_A_NAME);
    bundle.until("names it", |it| it["status"].to_string().contains(AS_A_NAME));
    eventually("it is logged", || manager.log().contains(AS_A_NAME));
    eventually("both writes are in the audit log", || {
        let requests = plane.audit().requests("admin", Default::default()).unwrap();
        requests.iter().all(|it| it.verb == "watch" || it.code.is_some())
    });
    std::mem::forget((manager, plane));
}
