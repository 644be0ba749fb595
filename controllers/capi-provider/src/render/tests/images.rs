use super::*;
use crate::render::ImageOverride;

fn case(spec: Value, overrides: &[[&str; 3]], registry: Option<&str>) -> Case {
    let entry = |fields: &[&str; 3]| {
        let [name, repository, tag] = fields.map(str::to_owned);
        ImageOverride { name, repository, tag }
    };
    let images =
        Images { overrides: overrides.iter().map(entry).collect(), registry: registry.map(str::to_owned) };
    Case { images, ..Case::new(spec) }
}

/// Of the init container, the proxy and the manager.
fn images(case: &Case, workload: &str) -> Value {
    let objects = case.objects(&[workload]);
    let pod = pod(&objects[0]);
    json!([pod["initContainers"][0]["image"], pod["containers"][0]["image"], pod["containers"][1]["image"]])
}

#[test]
fn each_field_comes_from_the_most_specific_entry_and_a_digest_stays() {
    let overrides = [
        ["infrastructure-x/capx", "own.example", ""],
        ["infrastructure-x", "replaced.example", "replaced"],
        ["infrastructure-x", "", "t"],
        ["all", "example.com/m/", "general"],
        ["infrastructure-y", "other.example", "other"],
    ];
    let case = case(json!({}), &overrides, Some("unused.example"));
    let expected = json!(["example.com/m/init:t", "example.com/m/proxy:t@sha256:abc", "own.example/capx:t"]);
    assert_eq!(images(&case, DEPLOYMENT), expected);
    assert_eq!(images(&case, &DEPLOYMENT.replace("Deployment", "DaemonSet")), expected);
}

#[test]
fn the_registry_replaces_only_the_host_and_an_image_url_wins() {
    let spec = json!({"deployment": {"containers": [{"name": "manager", "imageUrl": "mine.example/m:1"}]}});
    assert_eq!(
        images(&case(spec, &[["all", "", "t"]], Some("hub.example/")), DEPLOYMENT),
        json!(["hub.example/team/init:t", "hub.example/proxy:t@sha256:abc", "mine.example/m:1"])
    );
}

#[test]
fn a_short_name_is_left_as_the_operator_leaves_it() {
    for short in ["capx:v1", "team/capx:v1", "docker.io/capx"] {
        let workload = DEPLOYMENT.replace("r.example/team/capx:v1", short);
        assert_eq!(images(&case(json!({}), &[["all", "m.example", "t"]], None), &workload)[2], short);
    }
}

#[test]
fn an_override_that_gives_no_image_is_refused() {
    for entry in [["all", "https://m.example", ""], ["all", "", "v 1"]] {
        case(json!({}), &[entry], None).fails(&[DEPLOYMENT], "ComponentsImageOverrideError", "image \"all\"");
    }
}
