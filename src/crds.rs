//! `fleetwright crds`.

use clap::Args;
use fleetwright_runtime::{conversion, options::https_url};

use crate::controllers::Selection;

#[derive(Args)]
pub struct CrdsArguments {
    #[command(flatten)]
    selection: Selection,

    /// What `fleetwright run` is given, if the manager runs outside the cluster
    #[arg(long, value_name = "URL", value_parser = https_url)]
    webhook_url: Option<http::Uri>,
}

/// The controllers' CRDs as one YAML stream.
pub fn render(CrdsArguments { selection, webhook_url }: &CrdsArguments) -> anyhow::Result<String> {
    let crds = selection.crds().into_iter();
    crds.map(|mut crd| {
        if let Some(url) = webhook_url {
            conversion::address_by_url(&mut crd, url);
        }
        Ok(format!("---\n{}", serde_saphyr::to_string(&crd)?))
    })
    .collect()
}

#[cfg(test)]
mod tests {
    use std::{fs, path::Path};

    use super::Selection;

    #[test]
    fn the_checked_in_crds_are_current() {
        let root = Path::new(env!("CARGO_MANIFEST_DIR"));
        for crd in Selection::everything().crds() {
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
