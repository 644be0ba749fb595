//! `fleetwright crds`.

use fleetwright_runtime::controller::Definition;

/// The controllers' CRDs as one YAML stream.
pub fn render(controllers: Vec<&Definition>) -> anyhow::Result<String> {
    let crds = controllers.iter().flat_map(|controller| controller.labelled_crds());
    crds.map(|crd| Ok(format!("---\n{}", serde_saphyr::to_string(&crd)?))).collect()
}

#[cfg(test)]
mod tests {
    use std::{fs, path::Path};

    use crate::controllers;

    #[test]
    fn the_checked_in_crds_are_current() {
        let root = Path::new(env!("CARGO_MANIFEST_DIR"));
        for crd in controllers::ALL.iter().flat_map(|controller| controller.labelled_crds()) {
            let (group, plural) = (&crd.spec.group, &crd.spec.names.plural);
            let family = group.split('.').next().unwrap();
            let yaml = serde_saphyr::to_string(&crd).unwrap();
            for folder in ["crds", "charts/fleetwright/files/crds"] {
                let file = root.join(folder).join(family).join(format!("{group}_{plural}.yaml"));
                if std::env::var_os("UPDATE_CRDS").is_some() {
                    fs::create_dir_all(file.parent().unwrap()).unwrap();
                    fs::write(&file, &yaml).unwrap();
                }
                let current = fs::read_to_string(&file).is_ok_and(|found| found == yaml);
                assert!(current, "{file:?} is out of date: run `UPDATE_CRDS=1 cargo test --bin fleetwright`");
            }
        }
    }
}
