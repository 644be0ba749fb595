//! The names that works, manifests and add-ons carry.

pub(super) use fleetwright_apis::addon::names::ORPHAN;
use fleetwright_runtime::Key;

pub(super) const ADDON_LABEL: &str = "open-cluster-management.io/addon-name";
pub(super) const CLUSTER_LABEL: &str = "open-cluster-management.io/addon-namespace";
pub(super) const HASHES: &str = "open-cluster-management.io/config-spec-hash";
pub(super) const HOOK: &str = "addon.open-cluster-management.io/addon-pre-delete";
pub(super) const LOCATION: &str = "addon.open-cluster-management.io/hosted-manifest-location";
pub(super) const DEFAULT_NAMESPACE: &str = "open-cluster-management-agent-addon";

/// Which cluster a work is for.
#[derive(Clone, Copy, Debug, Eq, Hash, PartialEq)]
pub(super) enum Side {
    Managed,
    Hosting,
}

/// What a work is for, which its name tells.
#[derive(Clone, Copy, Debug, Eq, Hash, PartialEq)]
pub(super) enum Role {
    Deploy(Side, u32),
    Hook(Side),
    /// It has the add-on's label, and a name that we never give.
    Other,
}

impl Side {
    pub(super) const BOTH: [Self; 2] = [Self::Managed, Self::Hosting];

    /// The condition that says whether this side's works are applied.
    pub(super) fn condition(self) -> &'static str {
        match self {
            Self::Managed => "ManifestApplied",
            Self::Hosting => "HostingManifestApplied",
        }
    }
}

impl Role {
    pub(super) fn of(addon: &Key, name: &str) -> Self {
        let index = name.rsplit('-').next().and_then(|index| index.parse().ok());
        let roles = Side::BOTH.map(|side| index.map_or(Self::Hook(side), |index| Self::Deploy(side, index)));
        // A cluster's name may end in a number too.
        let mut roles = roles.into_iter().chain([Self::Hook(Side::Hosting)]);
        roles.find(|role| role.name(addon) == name).unwrap_or(Self::Other)
    }

    pub(super) fn name(self, addon: &Key) -> String {
        let (cluster, addon) = (addon.namespace(), addon.name());
        match self {
            Self::Deploy(Side::Managed, index) => format!("addon-{addon}-deploy-{index}"),
            Self::Deploy(Side::Hosting, index) => format!("addon-{addon}-deploy-hosting-{cluster}-{index}"),
            Self::Hook(Side::Managed) => format!("addon-{addon}-pre-delete"),
            Self::Hook(Side::Hosting) => format!("addon-{addon}-pre-delete-hosting-{cluster}"),
            Self::Other => String::new(),
        }
    }

    pub(super) fn side(self) -> Option<Side> {
        match self {
            Self::Deploy(side, _) | Self::Hook(side) => Some(side),
            Self::Other => None,
        }
    }
}
