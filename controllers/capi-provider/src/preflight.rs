//! Whether a provider may be installed, or upgraded, beside the others. Pure.

use fleetwright_apply::json::text;
use fleetwright_runtime::Key;

use crate::{
    install::Record,
    provider::{Fault, Provider, Type},
    status::{self, READY},
    version::parse,
};

const CORE_NAME: &str = "cluster-api";
const NEWEST_CONTRACT: &str = "v1beta2";
/// From this release on, Cluster API supports upgrades over so many minor versions.
const LIMITED_SINCE: (u64, u64) = (1, 10);
const MOST_MINORS: u64 = 3;
pub(crate) const UPGRADE_ERROR: &str = "ComponentsUpgradeError";
pub(crate) const NO_SOURCE: &str = "FetchConfigValidationError";

/// What one provider must know of another.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Peer {
    pub(crate) key: Key,
    pub(crate) label: String,
    is_core: bool,
    created: String,
    /// It may have objects.
    has_begun: bool,
    /// Empty unless it is installed.
    contract: String,
    is_ready: bool,
}

impl Peer {
    pub(crate) fn of(provider: &Provider) -> Self {
        let (metadata, is_installed) =
            (&provider.object["metadata"], !provider.installed_version().is_empty());
        let record = Record::of(&provider.object);
        // What it has applied counts, whatever its spec has been changed to.
        let label = Some(record.label).filter(|label| !label.is_empty()).unwrap_or_else(|| provider.label());
        Self {
            key: provider.key.clone(),
            is_core: label == CORE_NAME,
            label,
            created: text(&metadata["creationTimestamp"]).to_owned(),
            has_begun: is_installed || !record.objects.is_empty(),
            contract: if is_installed { text(&provider.status()["contract"]) } else { "" }.to_owned(),
            is_ready: status::of_condition(&provider.object, READY) == "True"
                && metadata["deletionTimestamp"].is_null(),
        }
    }

    /// Among duplicates, the lowest is the one that counts.
    fn rank(&self) -> (bool, &str, &Key) {
        (!self.has_begun, &self.created, &self.key)
    }
}

/// The first check that fails. `version` is `None` if the source is to choose.
pub(crate) fn check(
    provider: &Provider,
    version: Option<&str>,
    has_source: bool,
    others: &[Peer],
) -> Result<(), Fault> {
    let (name, installed, is_core) =
        (provider.name(), provider.installed_version(), provider.r#type == Type::CORE);
    let applied = Peer::of(provider).label;
    if applied != provider.label() {
        let message = format!(
            "it has installed {applied}, and cannot become {}; set spec.type and spec.name back, or delete it and create another",
            provider.label()
        );
        return Err(Fault::new("ProviderIdentityChanged", message));
    }
    if let Some(version) = version {
        let wanted = parse(version).ok_or_else(|| {
            Fault::new(
                "IncorrectVersionFormat",
                format!("version {version:?} is not like v1.2.3; correct spec.version"),
            )
        })?;
        if parse(installed).is_some_and(|has| (wanted.major, wanted.minor) < (has.major, has.minor)) {
            let message = format!(
                "{version} is an earlier minor version than {installed}, which stays installed; set spec.version back"
            );
            return Err(Fault::new("UnsupportedProviderDowngradeReason", message));
        }
    }
    if is_core && name != CORE_NAME {
        return Err(Fault::new(
            "IncorrectCoreProviderNameReason",
            format!("the core provider is named {name:?}; set spec.name to {CORE_NAME}"),
        ));
    }
    if !has_source {
        let message = format!(
            "no source is known for {} provider {name:?}; correct spec.name, set spec.fetchConfig, or add it to the ClusterctlConfig",
            provider.r#type.name
        );
        return Err(Fault::new(NO_SOURCE, message));
    }
    check_unique(provider, others)?;
    let is_settled = !installed.is_empty() && version == Some(installed);
    if !is_core && !is_settled && !others.iter().any(|other| other.is_core && other.is_ready) {
        let message = "it waits for the core provider to be Ready; if there is none, create a CAPIProvider of type core named cluster-api";
        return Err(Fault::new("WaitingForCoreProviderReady", message));
    }
    Ok(())
}

pub(crate) fn check_unique(provider: &Provider, others: &[Peer]) -> Result<(), Fault> {
    let this = Peer::of(provider);
    // A core under another name is refused itself, and blocks nobody.
    let first = others.iter().filter(|other| other.label == this.label).min_by_key(|other| other.rank());
    match first.filter(|first| first.rank() < this.rank()) {
        Some(first) => {
            let message =
                format!("CAPIProvider \"{}\" is {} already; delete one of the two", first.key, this.label);
            Err(Fault::new("MoreThanOneExists", message))
        }
        None => Ok(()),
    }
}

/// For a provider that is installed in another version. Only providers that are installed have a say.
pub(crate) fn check_upgrade(
    provider: &Provider,
    version: &str,
    contract: &str,
    others: &[Peer],
) -> Result<(), Fault> {
    let (installed, is_core) = (provider.installed_version(), provider.r#type == Type::CORE);
    let refuse = |why: String| {
        Err(Fault::new(UPGRADE_ERROR, format!("cannot go from {installed} to {version}: {why}")))
    };
    let mut others = others.iter().filter(|other| !other.contract.is_empty());
    let core = if is_core {
        Some(contract)
    } else {
        others.clone().find(|other| other.is_core).map(|core| &*core.contract)
    };
    if let Some(core) = core.filter(|core| *core != NEWEST_CONTRACT) {
        return refuse(format!(
            "the core provider's contract would be {core}; upgrade core to a version with {NEWEST_CONTRACT} first"
        ));
    }
    if let Some(old) = others.find(|other| !["v1beta1", NEWEST_CONTRACT].contains(&&*other.contract)) {
        return refuse(format!(
            "CAPIProvider \"{}\" has contract {:?}; upgrade or delete it first",
            old.key, old.contract
        ));
    }
    let is_limited = is_core || provider.name() == "kubeadm";
    if let (true, Some(from), Some(to)) = (is_limited, parse(installed), parse(version))
        && (from.major, from.minor) >= LIMITED_SINCE
        && (to.major, to.minor) > (from.major, from.minor.saturating_add(MOST_MINORS))
    {
        return refuse(format!(
            "it may rise by at most {MOST_MINORS} minor versions at once; upgrade in steps"
        ));
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    /// `namespace type name [installed version] [contract]`. One that is installed is Ready.
    fn provider(text: &str) -> Provider {
        let words: Vec<_> = text.split(' ').collect();
        let ready = json!([{"type": "Ready", "status": if words.len() > 3 { "True" } else { "False" }}]);
        Provider::new(json!({
            "metadata": {"namespace": words[0], "name": "p", "creationTimestamp": words[0]},
            "spec": {"type": words[1], "name": words[2]},
            "status": {"installedVersion": words.get(3), "contract": words.get(4), "conditions": ready},
        }))
        .unwrap()
    }

    fn peers(all: &[&str]) -> Vec<Peer> {
        all.iter().map(|text| Peer::of(&provider(text))).collect()
    }

    #[test]
    fn the_first_check_that_fails_gives_the_reason() {
        let core = "a core cluster-api v1.11.0";
        for (this, version, others, expected) in [
            ("b core other", "v01.2.3", &[][..], "IncorrectVersionFormat"),
            ("b core other v1.3.0", "v1.2.9", &[], "UnsupportedProviderDowngradeReason"),
            ("b core cluster-api v1.3.4", "v1.3.0", &[], ""),
            ("b core other", "v1.0.0", &[], "IncorrectCoreProviderNameReason"),
            ("b core cluster-api", "v1.0.0", &["a core cluster-api"], "MoreThanOneExists"),
            ("b core cluster-api", "v1.0.0", &["a core other", "c core cluster-api"], ""),
            ("a core cluster-api", "v1.0.0", &["b core cluster-api v1.0.0"], "MoreThanOneExists"),
            ("b addon x", "v1.0.0", &["a core cluster-api"], "WaitingForCoreProviderReady"),
            ("b addon x v1.0.0", "v1.0.0", &[], ""),
            ("b addon x v1.0.0", "v1.1.0", &[], "WaitingForCoreProviderReady"),
            ("b addon x", "v1.0.0", &[core, "a ipam x"], ""),
        ] {
            let fault = check(&provider(this), Some(version), true, &peers(others)).err();
            assert_eq!(fault.map_or("", |fault| fault.reason), expected, "{this} {version} {others:?}");
        }
    }

    #[test]
    fn an_upgrade_needs_a_current_core_and_keeps_to_three_minors() {
        let (old_core, core) = ("a core cluster-api v1.9.0 v1beta1", "a core cluster-api v1.11.0 v1beta2");
        for (this, version, contract, others, is_allowed) in [
            (core, "v1.14.2", "v1beta2", &["b addon broken"][..], true),
            (core, "v1.15.0", "v1beta2", &[], false),
            (core, "v1.12.0", "v1beta2", &["b addon x v1.0.0 v1alpha4"], false),
            (old_core, "v1.14.0", "v1beta2", &[], true),
            (old_core, "v1.10.0", "v1beta1", &[], false),
            ("b addon x v1.10.0", "v1.20.0", "v1beta1", &[core], true),
            ("b addon x v1.0.0", "v1.1.0", "v1beta2", &[old_core], false),
            ("b bootstrap kubeadm v1.10.0", "v1.14.0", "v1beta2", &[core], false),
        ] {
            assert_eq!(
                check_upgrade(&provider(this), version, contract, &peers(others)).is_ok(),
                is_allowed,
                "{this} {version}"
            );
        }
    }
}
