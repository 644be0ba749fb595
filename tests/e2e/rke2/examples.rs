//! The examples of Cluster API Provider RKE2, if they lie beside the repository.

use std::fs;

use fleetwright_testbed::parse_yaml;

use super::harness::*;

#[test]
fn the_examples_of_every_version_apply_read_back_and_apply_again_without_a_change() {
    let Ok(files) = fs::read_dir(repository("../shared/upstream/rke2/examples")) else {
        return eprintln!("skipped: there is no ../shared/upstream/rke2/examples");
    };
    let tenant = Tenant::new();
    let texts: Vec<_> = files.map(|file| fs::read_to_string(file.unwrap().path()).unwrap()).collect();
    // Not all of the other documents are valid YAML.
    let ours: Vec<_> = (texts.iter().flat_map(|text| text.split("\n---")))
        .filter(|document| document.contains("\nkind: RKE2"))
        .flat_map(|document| parse_yaml(document).unwrap())
        .map(|object| object.in_namespace(&tenant.namespace))
        .collect();
    let list = json!({"apiVersion": "v1", "kind": "List", "items": ours}).to_string();
    let apply = || {
        tenant
            .plane()
            .kubectl()
            .run_with_input(["apply", "--validate=strict", "--filename=-"], &list)
            .unwrap()
    };

    assert_eq!(apply().matches(" created").count(), ours.len());
    for manifest in &ours {
        let live = Live::new(tenant.client(), manifest).get();
        assert_eq!(live.with_spec(manifest["spec"].clone()), live);
        if manifest["kind"] == "RKE2ControlPlane" {
            let spec = Live::new(tenant.client(), &in_version(manifest, "v1beta2")).get()["spec"].take();
            assert_mentions(spec["version"].as_str().unwrap(), &["+rke2r"]);
            assert!(spec["machineTemplate"]["spec"]["infrastructureRef"]["name"].is_string());
        }
    }
    let again = apply();
    assert_eq!(again.matches(" unchanged").count(), ours.len(), "{again}");
}
