//! Harnesses for `fuzz/`.

use fleetwright_apply::json::text;
use fleetwright_runtime::fuzzing::{Harness, parts};
use serde_json::{Value, json};

use super::{Budget, GROWTH_LIMIT, Part, images::Mirrors, resources::Requirements, variables::Variables};
use crate::subject::Sources;

pub(crate) const HARNESSES: &[Harness] = &[VARIABLES, MIRRORS, CONTAINER_IDS];

const VARIABLES: Harness = Harness {
    name: "addon-variables",
    seeds: &[b"{{{A}}} {{ A }} {{1}} {{CLUSTER_NAME}}@@{{B}}"],
    check: |input| {
        let [template, value] = parts(input)?;
        let config = json!({"customizedVariables": [{"name": "A", "value": value}]});
        let variables = Variables::new(Sources { template: &Value::Null, config: Some(&config) }, "c", None);
        let filled = variables.fill(&template.into(), &mut Budget(GROWTH_LIMIT)).ok()?;
        let around: Vec<_> =
            template.split("{{A}}").map(|part| part.replace("{{CLUSTER_NAME}}", "c")).collect();
        assert_eq!(filled, around.join(value));
        Some(())
    },
};

const MIRRORS: Harness = Harness {
    name: "addon-mirrors",
    seeds: &[br#"{"registries":[{"mirror":"m/"},{"source":"a.example","mirror":"n"}]}@@a.example/b:1"#],
    check: |input| {
        let [annotation, image] = parts(input)?;
        let mirrors = Mirrors::new(&Value::Null, Some(annotation)).ok()?;
        let mut pod = json!({"apiVersion": "v1", "kind": "Pod", "spec": {"containers": [{"image": image}]}});
        mirrors.apply(&mut pod, Part::All, &mut Budget(GROWTH_LIMIT)).ok()?;
        let mirrored = text(&pod["spec"]["containers"][0]["image"]);
        assert!(mirrored.len() <= annotation.len() + image.len());
        (mirrored != image).then_some(())
    },
};

const CONTAINER_IDS: Harness = Harness {
    name: "addon-container-ids",
    seeds: &[b"*:a-[0-9]+|b:c@@a-1"],
    check: |input| {
        let [id, name] = parts(input)?;
        let config = json!({"resourceRequirements": [{"containerID": id, "resources": {}}]});
        let is_match = Requirements::new(&config).ok()?.of(["deployments", name, "c"]).is_some();
        let pattern = id.split(':').nth(1)?;
        if pattern.chars().all(|c| c.is_ascii_alphanumeric() || c == '_') {
            assert!(!is_match || pattern == name);
        }
        is_match.then_some(())
    },
};
