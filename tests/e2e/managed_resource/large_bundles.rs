//! Bundles as large as real ones get.

use serde_json::{Value, json};

use crate::support::*;

const CRDS: usize = 16;

/// Block YAML of about 650 kB. Mostly prose, since the API server takes seconds over thousands of fields.
fn large_crd(site: &Site, index: usize) -> String {
    let group = format!("{}.example.com", site.namespace);
    let mut text = format!(
        "---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: kind{index}s.{group}
spec:
  group: {group}
  scope: Namespaced
  names: {{kind: Kind{index}, plural: kind{index}s}}
  versions:
    - name: v1
      # Serving it would cost the shared API server far more than it costs the manager.
      served: false
      storage: true
      schema:
        openAPIV3Schema:
          type: object
          properties:
"
    );
    let prose = "                Says at some length what this field is for, and what happens without it.\n"
        .repeat(36);
    for field in 0..200 {
        text += &format!(
            "            field{field}:\n              type: string\n              description: |-\n{prose}"
        );
    }
    text
}

fn assert_delivered(site: &mut Site, bundle: Bundle) {
    let bundle = bundle.submit();
    bundle.until_applied();
    bundle.until_state(HEALTHY);
    assert_eq!(bundle.inventory().len(), CRDS);
    let last = site.live(&open_crd(
        &format!("{}.example.com", site.namespace),
        "",
        &format!("kind{}s", CRDS - 1),
        &[],
    ));
    assert!(
        last.get()["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["properties"]["field199"].is_object()
    );
    site.assert_silent_after_restart();

    bundle.delete();
    bundle.until_gone();
}

#[test]
fn ten_megabytes_of_crds_fit_in_one_compressed_key() {
    let mut site = Site::start();
    let text: String = (0..CRDS).map(|index| large_crd(&site, index)).collect();
    assert!(text.len() > 10_000_000);
    let bundle = site.bundle("app");
    bundle.write_secret("app", &[("data.yaml.br", &brotli(text.as_bytes()))]);

    assert_delivered(&mut site, bundle);
}

#[test]
fn ten_megabytes_of_crds_can_be_spread_over_secrets() {
    let mut site = Site::start();
    let references: Value = (0..CRDS).map(|index| json!({"name": format!("part-{index}")})).collect();
    let bundle = site.bundle("app").spec(json!({"secretRefs": references}));
    let parts: Vec<_> = (0..CRDS).map(|index| site.secret(&format!("part-{index}"))).collect();
    for (index, part) in parts.iter().enumerate() {
        bundle.write_secret(part.name(), &[(KEY, large_crd(&site, index).as_bytes())]);
    }

    assert_delivered(&mut site, bundle);

    // The managers of later tests would have to list them.
    parts.iter().for_each(|part| site.live(part).delete());
}

#[test]
fn a_bundle_of_more_objects_than_fit_a_page_outlasts_the_sync_period() {
    let mut site = Site::new().confined().settings(json!({"syncPeriod": "1s"})).run();
    let maps: Vec<_> = (0..600).map(|index| site.config_map(&format!("map-{index}"))).collect();

    let bundle = site.deploy(&maps.iter().collect::<Vec<_>>());

    assert_eq!(bundle.inventory().len(), maps.len());
    site.assert_silent_after_restart();
    bundle.delete();
    bundle.until_gone();
}
