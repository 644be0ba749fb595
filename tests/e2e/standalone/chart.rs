//! What the value `standalone` makes of the chart. Needs no cluster.

use std::collections::BTreeSet;
use std::process::Command;

use fleetwright_testbed::parse_yaml;

use super::harness::{Manifest, Value, items, json};
use crate::support::BINARY;
use crate::support::release::render;

const CONTROLLERS: [&str; 3] = ["cluster-import", "placement", "work"];
const HUB_KINDS: [&str; 4] =
    ["ManagedCluster", "ManagedClusterSet", "ManagedClusterSetBinding", "ManifestWork"];
const PLACEMENT_KINDS: [&str; 2] = ["Placement", "PlacementDecision"];

struct Rendered(Vec<Value>);

impl Rendered {
    fn new(values: &Value) -> Self {
        Self(render("east", "hubs", values).unwrap())
    }

    fn all<'a>(&'a self, kind: &'a str) -> impl Iterator<Item = &'a Value> {
        self.0.iter().filter(move |object| object["kind"] == kind)
    }

    /// The flags that choose the controllers.
    fn selection(&self) -> Vec<&str> {
        let arguments = items(&self.all("Deployment").next().unwrap().container()["args"]);
        let selects = |it: &&str| it.starts_with("--controllers=") || it.starts_with("--standalone");
        arguments.iter().filter_map(Value::as_str).filter(selects).collect()
    }

    /// What it says of the three controllers: `name` or `-name`.
    fn switches(&self) -> BTreeSet<&str> {
        let list = self.selection().into_iter().find_map(|it| it.strip_prefix("--controllers=")).unwrap();
        list.split(',').filter(|it| CONTROLLERS.contains(&it.trim_start_matches('-'))).collect()
    }

    fn kinds(&self) -> BTreeSet<&str> {
        self.all("CustomResourceDefinition")
            .map(|crd| crd["spec"]["names"]["kind"].as_str().unwrap())
            .collect()
    }
}

#[test]
fn standalone_turns_on_three_controllers_and_their_crds_unless_a_controller_says_otherwise() {
    let usual = Rendered::new(&json!({}));
    assert_eq!(usual.switches(), BTreeSet::new());
    let with = |standalone: bool, name: &str, enabled: Value| json!({"standalone": standalone, "controllers": {name: {"enabled": enabled}}});
    let all_kinds = [&HUB_KINDS[..], &PLACEMENT_KINDS].concat();
    let table: [(Value, &[&str], &[&str]); 6] = [
        (json!({"standalone": true}), &CONTROLLERS, &all_kinds),
        (with(true, "work", Value::Null), &CONTROLLERS, &all_kinds),
        (with(true, "work", json!(false)), &["cluster-import", "placement", "-work"], &all_kinds),
        (with(true, "placement", json!(false)), &["cluster-import", "-placement", "work"], &HUB_KINDS),
        (with(false, "placement", json!(true)), &["placement"], &PLACEMENT_KINDS),
        (with(false, "work", json!(true)), &["work"], &[]),
    ];
    for (values, switches, kinds) in table {
        let release = Rendered::new(&values);

        assert_eq!(release.switches(), switches.iter().copied().collect(), "{values}");
        assert_eq!(release.selection().contains(&"--standalone=true"), values["standalone"], "{values}");
        assert_eq!(&release.kinds() - &usual.kinds(), kinds.iter().copied().collect(), "{values}");
        let printed =
            Command::new(BINARY).arg("crds").args(release.selection()).env_clear().output().unwrap();
        assert!(printed.status.success(), "{}", String::from_utf8_lossy(&printed.stderr));
        let printed = Rendered(parse_yaml(&String::from_utf8(printed.stdout).unwrap()).unwrap());
        assert_eq!(release.kinds(), printed.kinds(), "the binary reads {values} differently");
    }
}

#[test]
fn its_crds_outlive_the_release_and_can_be_left_to_somebody_else() {
    let release = Rendered::new(&json!({"standalone": true}));
    for crd in release.all("CustomResourceDefinition") {
        assert_eq!(crd["metadata"]["annotations"]["helm.sh/resource-policy"], "keep", "{}", crd.name());
    }

    let without = Rendered::new(&json!({"standalone": true, "crds": {"install": false}}));
    assert_eq!((without.kinds(), without.selection()), (BTreeSet::new(), release.selection()));
}
