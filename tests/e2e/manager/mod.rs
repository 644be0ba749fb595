//! The process itself, whichever controllers it runs.

mod certificates;
mod command_line;
mod election;
mod example;
mod observability;
mod start_up;

use fleetwright_testbed::{Access, Launch, Manager, eventually};

use crate::support::*;

/// A replica for the site's class and namespace, with all rights, that the audit log knows as `name`.
fn replica(site: &Site, name: &str) -> (Launch, Access) {
    let access = site.cluster.user(&format!("{}-{name}", site.namespace), Some("system:masters")).unwrap();
    (launch_as(site, &access), access)
}

fn launch_as(site: &Site, access: &Access) -> Launch {
    Launch::run(BINARY, &access.kubeconfig().unwrap()).args([
        "--controllers=managed-resource".to_owned(),
        format!("--namespace={}", site.namespace),
        format!("--watch-namespaces={}", site.namespace),
        format!("--managed-resource-class={}", site.class.as_deref().unwrap()),
    ])
}

/// Waits until `/readyz?verbose` says `state` of the managed-resource controller, and returns the report.
#[track_caller]
fn until_controller(manager: &Manager, state: &str) -> String {
    eventually(&format!("the controller is {state}"), || {
        let (_, report) = manager.probe("/readyz?verbose").unwrap();
        if report.contains(&format!("[+]managed-resource ok ({state}")) { Ok(report) } else { Err(report) }
    })
}

/// Runs a command that must fail with one line, and returns that line.
#[track_caller]
fn failure_of(launch: &Launch) -> String {
    let mut manager = launch.spawn().unwrap();
    let status = manager.wait().unwrap();
    let log = manager.log();
    let lines: Vec<&str> = log.lines().filter(|line| !line.starts_with('{')).collect();
    assert!(matches!(status.code(), Some(1 | 2)), "{status}: {log}");
    assert!(lines.len() == 1 && lines[0].starts_with("error: "), "{log}");
    lines[0].to_owned()
}
