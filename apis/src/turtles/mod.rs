//! The `turtles-capi.cattle.io` API group. Its controller works on plain JSON, so there are only schemas.

mod provider;
mod workload;

use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::CustomResourceDefinition;

use crate::shape::{Kind, Shape, list, object, string};

const GROUP: &str = "turtles-capi.cattle.io";

/// The CRDs of this group.
pub fn crds() -> Vec<CustomResourceDefinition> {
    let kind = |name| Kind::namespaced(GROUP, "v1alpha1", name);
    let provider = Kind { columns: provider::columns(), ..kind("CAPIProvider") };
    [provider.crd(provider::schema()), kind("ClusterctlConfig").crd(config())].into_iter().flatten().collect()
}

fn config() -> Shape {
    let provider = object([
        ("name", string(), "The provider, such as aws."),
        ("type", string(), "Its kind, such as InfrastructureProvider."),
        ("url", string(), "Its components file. The folder that holds the file is the pinned version."),
    ]);
    let image = object([
        ("name", string(), "`all`, a provider as in infrastructure-aws, or that with a slash and an image."),
        ("repository", string(), "Replaces what comes before the image's last slash."),
        ("tag", string(), "Replaces the image's tag."),
    ]);
    let spec = object([
        ("providers", list(provider.with("required", ["name", "type", "url"])), "Where releases are."),
        ("images", list(image.with("required", ["name"])), "Other images to use. The most specific wins."),
    ]);
    object([("spec", spec, "The overrides.")])
        .with(
            "description",
            "Sources and images for all providers. It counts only in the manager's namespace.",
        )
        .rules([("self.metadata.name == 'clusterctl-config'", "the name must be clusterctl-config")])
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::comparison;

    #[test]
    fn the_schemas_accept_and_keep_what_those_of_an_old_and_a_new_turtles_do() {
        assert_eq!(crds().len(), 2);
        // The old one has none of the fields that these rules add.
        let newer_rules = [
            "!(has(self.manifestPatches) && has(self.patches))",
            "[has(self.oci), has(self.url), has(self.selector)].exists_one(x,x)",
        ];
        comparison::assert_as_lenient_as_those_in("turtles/v0.15.0", &crds(), &newer_rules);
        comparison::assert_as_lenient_as_those_in("turtles/v0.27", &crds(), &[]);
    }
}
