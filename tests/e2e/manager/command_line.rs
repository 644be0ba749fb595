//! Flags, variables and the subcommands that need no cluster.

use fleetwright_testbed::{Launch, parse_yaml};

use super::*;

fn output(arguments: &[&str]) -> String {
    let mut command = Launch::bare(BINARY).args(arguments).spawn().unwrap();
    assert!(command.wait().unwrap().success(), "{}", command.log());
    command.log()
}

#[test]
fn a_bad_flag_is_one_line_that_names_it_and_the_fix() {
    for (flag, parts) in [
        (
            "--controllers=*,-nope",
            &[
                "--controllers",
                "managed-resource",
                "addon",
                "cluster-info",
                "capi-provider",
                "rke2-control-plane",
                "rke2-bootstrap",
                "garbage-collector",
            ][..],
        ),
        ("--controllers=-managed-resource", &["nothing to run"]),
        ("--capi-provider-namespaces=", &["--capi-provider-namespaces", "leave the flag out"]),
        ("--addon-permission-namespaces= ", &["--addon-permission-namespaces", "leave the flag out"]),
        ("--addon-signer-namespaces=,", &["--addon-signer-namespaces", "leave the flag out"]),
        ("--managed-resource-service-accounts=", &["--managed-resource-service-accounts", "ServiceAccount"]),
        ("--take-over=nope", &["--take-over", "managed-resource"]),
        ("--leader-elekt", &["--leader-elekt", "--leader-elect"]),
        ("--leader-elect=maybe", &["--leader-elect", "boolean"]),
        ("--leader-elect-lease-duration=15", &["--leader-elect-lease-duration", "15s"]),
        ("--leader-elect-lease-duration=10s", &["must be longer than --leader-elect-renew-deadline"]),
        ("--leader-elect-retry-period=9s", &["1.2 times --leader-elect-retry-period"]),
        ("--metrics-bind-address=8080", &["--metrics-bind-address", ":PORT"]),
        ("--webhook-url=http://127.0.0.1", &["--webhook-url", "https://"]),
        ("--log-level=loud", &["--log-level", "debug"]),
        ("--watch-namespaces=a,B\u{1b}[2J", &["--watch-namespaces", "lower-case"]),
        ("--managed-resource-concurrency=0", &["from 1"]),
        ("--managed-resource-class=a/b", &["--managed-resource-class", "finalizer"]),
        ("--remote-timeout=15", &["--remote-timeout", "15s"]),
        ("--cluster-info-node-list-bytes=3000000", &["--cluster-info-node-list-bytes", "2097152"]),
        ("--cluster-info-history-order=oldest", &["--cluster-info-history-order", "newest-first"]),
        ("--cluster-info-logging-route=logs", &["--cluster-info-logging-route", "NAMESPACE/NAME"]),
        ("--capi-provider-certificates=mine", &["--capi-provider-certificates", "builtin"]),
        ("--capi-provider-github-url=http://127.0.0.1", &["--capi-provider-github-url", "https://"]),
        ("--rke2-control-plane-etcd-check-period=30", &["--rke2-control-plane-etcd-check-period", "15s"]),
        ("--rke2-bootstrap-concurrency=0", &["--rke2-bootstrap-concurrency", "from 1"]),
    ] {
        let line = failure_of(&Launch::bare(BINARY).args(["run", flag]));
        assert_mentions(&line, parts);
        assert!(!line.contains(char::is_control), "{line:?}");
    }
}

#[test]
fn a_variable_sets_a_flag_and_the_flag_wins() {
    let run = Launch::bare(BINARY).args(["run"]).env("FLEETWRIGHT_KUBECONFIG", "/from/variable");
    assert_mentions(&failure_of(&run), &["/from/variable"]);
    assert_mentions(&failure_of(&run.clone().args(["--kubeconfig=/from/flag"])), &["/from/flag"]);
    assert_mentions(
        &failure_of(&run.clone().env("FLEETWRIGHT_MANAGED_RESOURCE_CONCURRENCY", "0")),
        &["from 1"],
    );
    assert_mentions(&failure_of(&run.env("FLEETWRIGHT_LOG_LEVEL", "")), &["/from/variable"]);
}

#[test]
fn crds_prints_those_of_the_enabled_controllers() {
    let file =
        std::fs::read_to_string(repository("crds/resources/resources.gardener.cloud_managedresources.yaml"));
    assert_eq!(
        parse_yaml(&output(&[
            "crds",
            "--controllers=*,-addon,-cluster-info,-capi-provider,-rke2-control-plane,-rke2-bootstrap"
        ]))
        .unwrap(),
        parse_yaml(&file.unwrap()).unwrap()
    );
    assert_eq!(parse_yaml(&output(&["crds"])).unwrap().len(), 12);
    assert_eq!(output(&["crds", "--controllers", "-managed-resource,garbage-collector"]), "");
}

#[test]
fn the_version_and_completions_need_no_cluster() {
    assert_eq!(output(&["--version"]).trim(), concat!("fleetwright ", env!("CARGO_PKG_VERSION")));
    for shell in ["bash", "zsh", "fish"] {
        assert_mentions(&output(&["completions", shell]), &["managed-resource-class"]);
    }
}
