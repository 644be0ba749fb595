//! What an add-on costs the API server.

use fleetwright_testbed::AuditMark;

use super::harness::*;

const CLUSTERS: [&str; 6] = ["c1", "c2", "c3", "c4", "c5", "c6"];

#[track_caller]
fn assert_cost_per_cluster(addon: &Addon, mark: AuditMark, writes: usize) {
    addon.until_progress("all", COMPLETED, "");
    addon.settle();
    for cluster in CLUSTERS {
        let mut requests = addon.requests(mark);
        requests.retain(|request| request.namespace == addon.cluster(cluster));
        let lines: Vec<_> = requests.iter().map(ToString::to_string).collect();
        assert!(!requests.iter().any(|request| request.is_read()), "{lines:#?}");
        assert!(
            (1..=writes).contains(&requests.iter().filter(|request| request.is_write()).count()),
            "{lines:#?}"
        );
    }
}

#[test]
fn a_cluster_costs_six_writes_to_install_four_to_change_and_no_read() {
    let addon = Addon::new();
    let mark = addon.mark();
    addon.install(&CLUSTERS);
    assert_cost_per_cluster(&addon, mark, 6);

    addon.place_groups("all", &[("canary", &CLUSTERS[..1]), ("", &CLUSTERS[1..])]);
    let canary_and_window =
        json!({"maxConcurrency": 1, "mandatoryDecisionGroups": [{"groupName": "canary"}]});
    for (value, strategy) in [
        ("v2", json!({"type": "All"})),
        ("v3", json!({"type": "Progressive", "progressive": {"maxConcurrency": 2}})),
        ("v4", json!({"type": "Progressive", "progressive": canary_and_window})),
    ] {
        addon.roll_by(strategy);
        let mark = addon.mark();
        addon.change_to(value);
        for cluster in CLUSTERS {
            addon.finish(cluster, value);
        }
        assert_cost_per_cluster(&addon, mark, 4);
    }
}

#[test]
fn a_settled_fleet_causes_no_writes_even_after_a_restart() {
    let addon = Addon::alone();
    addon.install(&["c1", "c2"]);
    let halted = addon.neighbour();
    halted.install(&["c1", "c2", "c3"]);
    halted.roll_by(json!({"type": "Progressive", "progressive": {"maxConcurrency": 2}}));
    halted.change_to("v2");
    halted.until_value("c1", "v2");
    halted.report("c1", Report::Refused);
    halted.on("c1").until_state(FAILED);
    halted.until_progress("all", PROGRESSING, "2/3");
    addon.settle();
    halted.settle();

    let mark = addon.mark();
    addon.place("all", &["c1", "c2"]);
    addon.managed_cluster("c1").label("example.com/touched", "yes");
    addon.on("c1").label("example.com/touched", "yes");
    addon.work("c2").label("example.com/touched", "yes");
    addon.assert_no_writes_since(mark);

    addon.restart_manager(&[]);
    for addon in [&addon, &halted] {
        addon.assert_no_writes_since(mark);
        let reads = addon.requests(mark).into_iter().filter(|request| request.is_read());
        assert_eq!(reads.map(|request| request.to_string()).collect::<Vec<_>>(), [""; 0]);
    }
}
