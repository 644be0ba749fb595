//! Puts the versions of each kind together.

use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::CustomResourceDefinition;
use kube::CustomResourceExt;

use super::{v1alpha1, v1beta1};
use crate::schema;

/// The CRDs of this group.
pub fn crds() -> Vec<CustomResourceDefinition> {
    let converted = |stored, older| {
        let mut crd = also_serving(stored, older);
        crd.spec.conversion = Some(schema::default_webhook());
        crd
    };
    let mut older_config = v1beta1::AddOnDeploymentConfig::crd();
    older_config.spec.versions.iter_mut().for_each(|version| "v1alpha1".clone_into(&mut version.name));
    let mut crds = vec![
        converted(v1beta1::ClusterManagementAddOn::crd(), v1alpha1::ClusterManagementAddOn::crd()),
        converted(v1beta1::ManagedClusterAddOn::crd(), v1alpha1::ManagedClusterAddOn::crd()),
        also_serving(v1beta1::AddOnDeploymentConfig::crd(), older_config),
        v1alpha1::AddOnTemplate::crd(),
    ];
    crds.iter_mut().for_each(schema::forbid_nulls);
    crds
}

fn also_serving(
    mut crd: CustomResourceDefinition,
    older: CustomResourceDefinition,
) -> CustomResourceDefinition {
    let columns = crd.spec.versions.first().and_then(|stored| stored.additional_printer_columns.clone());
    for mut version in older.spec.versions {
        version.storage = false;
        version.additional_printer_columns.clone_from(&columns);
        crd.spec.versions.insert(0, version);
    }
    crd
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::comparison;

    #[test]
    fn the_newest_version_is_stored_and_kinds_whose_versions_differ_have_a_webhook() {
        for crd in crds() {
            let versions = &crd.spec.versions;
            let stored: Vec<_> = versions.iter().filter(|v| v.storage).map(|v| &v.name).collect();
            assert_eq!(stored, [versions.iter().map(|version| &version.name).max().unwrap()]);
            let differ = versions.iter().any(|version| version.schema != versions[0].schema);
            assert_eq!(crd.spec.conversion.is_some(), differ, "{}", crd.spec.names.kind);
        }
    }

    #[test]
    fn the_schemas_accept_default_and_keep_what_those_of_open_cluster_management_do() {
        comparison::assert_like_those_in("ocm/v1.3.0", &crds(), &[]);
    }
}
