//! The controller of docs/architecture.md. The binary does not have it, so its manager runs in this process.

#[path = "../../../examples/controller/key_counter.rs"]
mod key_counter;

use clap::{Args, Command, FromArgMatches};
use fleetwright_runtime::{
    manager::{self, Enabled},
    options::Options,
};
use fleetwright_testbed::eventually;
use serde_json::json;
use tokio::runtime::Runtime;
use tokio_util::sync::CancellationToken;

use self::key_counter::KEY_COUNTER;
use crate::support::*;

#[test]
fn the_page_shows_the_controller_that_is_tested() {
    let code = include_str!("../../../examples/controller/key_counter.rs");
    assert!(include_str!("../../../docs/architecture.md").contains(&format!("```rust\n{code}```")));
}

#[test]
fn the_example_controller_keeps_the_count_of_a_labelled_config_map() {
    let site = Site::new();
    let maps = site.cluster.client().resource("v1", "ConfigMap").within(&site.namespace);
    let metadata = json!({"name": "counted", "labels": {"example.com/count": "true"}});
    maps.create(&json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": {"a": ""}}))
        .unwrap();
    let until_counted = |keys: &str| {
        eventually(&format!("the annotation says {keys}"), || {
            let found = maps.get("counted").unwrap()["metadata"]["annotations"]["example.com/keys"].take();
            if found == keys { Ok(()) } else { Err(found.to_string()) }
        })
    };

    let flags = (KEY_COUNTER.flags)(Options::augment_args(Command::new("run"))).get_matches_from([
        "run",
        &format!("--kubeconfig={}", site.cluster.kubeconfig().display()),
        &format!("--namespace={}", site.namespace),
        &format!("--watch-namespaces={}", site.namespace),
        "--metrics-bind-address=0",
        "--health-probe-bind-address=0",
        "--webhook-bind-address=0",
    ]);
    let stop = CancellationToken::new();
    let stop_when_dropped = stop.clone().drop_guard();
    let running = std::thread::spawn(move || {
        let (options, runtime) = (Options::from_arg_matches(&flags).unwrap(), Runtime::new().unwrap());
        let enabled = vec![Enabled { definition: &KEY_COUNTER, take_over: false }];
        runtime.block_on(manager::run(options, enabled, &flags, runtime.handle(), stop)).unwrap();
    });

    until_counted("1");
    maps.patch("counted", &json!({"data": {"b": ""}})).unwrap();
    until_counted("2");
    maps.patch("counted", &json!({"metadata": {"annotations": null}})).unwrap();
    until_counted("2");

    drop(stop_when_dropped);
    running.join().unwrap();
}
