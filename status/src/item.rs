//! All that is kept of an object. This is also its shape in JSON.

use fleetwright_runtime::Key;
use jiff::Timestamp;
use serde::Serialize;

/// The worst first.
#[derive(Clone, Copy, Debug, Eq, Ord, PartialEq, PartialOrd, Serialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum State {
    Failing,
    Unreadable,
    Unknown,
    Stale,
    Deleting,
    Progressing,
    Paused,
    Healthy,
}

impl State {
    pub(crate) const ALL: [Self; 8] = [
        Self::Failing,
        Self::Unreadable,
        Self::Unknown,
        Self::Stale,
        Self::Deleting,
        Self::Progressing,
        Self::Paused,
        Self::Healthy,
    ];

    pub(crate) fn needs_attention(self) -> bool {
        self <= Self::Unknown
    }

    pub(crate) fn because(self, reason: impl Into<String>, message: impl Into<String>) -> Health {
        Health { state: self, reason: reason.into(), message: message.into() }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub(crate) struct Health {
    pub(crate) state: State,
    pub(crate) reason: String,
    pub(crate) message: String,
}

impl Health {
    pub(crate) fn fine() -> Self {
        State::Healthy.because("", "")
    }
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub(crate) struct Item {
    pub(crate) namespace: String,
    pub(crate) name: String,
    #[serde(flatten)]
    pub(crate) health: Health,
    pub(crate) details: Details,
}

impl Item {
    pub(crate) fn new(key: &Key, health: Health, details: Details) -> Self {
        Self { namespace: key.namespace().to_owned(), name: key.name().to_owned(), health, details }
    }

    pub(crate) fn key(&self) -> Key {
        Key::new(&self.namespace, &self.name)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(untagged, rename_all_fields = "camelCase")]
pub(crate) enum Details {
    None,
    Leader {
        holder: Option<String>,
        version: Option<String>,
        replicas: Option<u64>,
        ready_replicas: Option<u64>,
    },
    Provider {
        r#type: String,
        version: Option<String>,
    },
    ControlPlane {
        version: Option<String>,
        replicas: u64,
        ready_replicas: u64,
        up_to_date_replicas: u64,
    },
    Cluster {
        version: Option<String>,
        nodes: Option<u64>,
    },
    Addon {
        installs: Installs,
        rollouts: Vec<Rollout>,
    },
    Install {
        waiting: bool,
    },
    Placement {
        selected: u64,
    },
    Bundle {
        class: String,
        objects: usize,
    },
    // The rest only feed those above.
    #[serde(skip)]
    Release(Release),
    #[serde(skip)]
    Lease {
        holder: String,
        expires: Option<Timestamp>,
    },
    #[serde(skip)]
    Nodes(Option<u64>),
}

/// A Deployment of the manager.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Release {
    /// `None` without leader election.
    pub(crate) lease: Option<Key>,
    pub(crate) version: Option<String>,
    pub(crate) replicas: u64,
    pub(crate) ready_replicas: u64,
}

/// The clusters of an add-on. The other four add up to `total`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub(crate) struct Installs {
    pub(crate) total: u64,
    pub(crate) healthy: u64,
    pub(crate) unhealthy: u64,
    pub(crate) progressing: u64,
    pub(crate) waiting: u64,
}

/// An add-on's progress on one placement.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Rollout {
    pub(crate) placement: String,
    #[serde(flatten)]
    pub(crate) health: Health,
    pub(crate) selected: Option<u64>,
    pub(crate) failed: Option<u64>,
    pub(crate) timed_out: Option<u64>,
}
