//! Real releases, if a copy lies beside the repository.

use std::{fs, io::Read, path::Path};

use flate2::read::GzDecoder;

use super::*;

fn components(release: &str) -> Option<String> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("../../../shared/upstream/turtles/providers")
        .join(release);
    fs::read_to_string(folder.join("components.yaml")).ok().or_else(|| {
        let mut text = String::new();
        GzDecoder::new(fs::File::open(folder.join("components.yaml.gz")).ok()?)
            .read_to_string(&mut text)
            .unwrap();
        Some(text)
    })
}

#[test]
fn real_releases_move_whole_and_keep_their_schemas() {
    for (release, namespace) in [
        ("core-cluster-api-v1.14.0", "capi-system"),
        ("bootstrap-rke2-v0.25", "rke2-bootstrap-system"),
        ("control-plane-rke2-v0.25", "rke2-control-plane-system"),
    ] {
        let Some(text) = components(release) else { continue };
        assert!(text.contains(namespace), "{release}");
        let case = Case {
            issuer: Issuer::Builtin,
            variables: variables(&[("CLUSTER_TOPOLOGY", "true")]),
            ..Case::new(json!({"manager": {"featureGates": {"MachinePool": false}}}))
        };
        let Rendered { objects, certificates } = case.render(&[&text]).unwrap();
        let crds = objects.iter().filter(|it| it["kind"] == "CustomResourceDefinition").count();
        let all = Value::from(objects).to_string();
        for gone in [namespace, "cert-manager.io/", "${", "MachinePool=true"] {
            assert!(!all.contains(gone), "{release}: {gone}");
        }
        let [certificate] = &certificates[..] else { panic!("{release} has one Certificate") };
        assert!(certificate.names.iter().all(|name| name.contains(".new.svc")));
        assert_eq!(certificate.trusted_by.len(), text.matches("cert-manager.io/inject-ca-from").count());
        if release.starts_with("core") {
            assert_eq!(crds, 13);
            assert!(
                all.contains("--feature-gates=ClusterTopology=true,InPlaceUpdates=false,MachinePool=false,")
            );
            assert_eq!(all.matches(r"\\/").count(), text.matches(r"\/").count());
        }
    }
}
