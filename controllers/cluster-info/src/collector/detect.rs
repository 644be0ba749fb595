//! Which product a cluster is, and where it runs.

use fleetwright_apis::cluster_info::detect::{Detected, NodeSigns, Signs};
use fleetwright_apply::json::text;

use super::{facts::Facts, reader::Read};

pub(super) fn vendors(facts: &Facts<'_>) -> Read<Detected> {
    let infrastructure = facts.infrastructure.as_ref().map_err(|it| *it);
    let signs = Signs {
        version: facts.version,
        is_rosa: facts.is_rosa,
        is_aro: facts.is_aro,
        is_dedicated: facts.is_dedicated,
        is_openshift: facts.is_openshift,
        platform: infrastructure.map(|it| text(&it["status"]["platformStatus"]["type"])),
        is_microshift: facts.microshift.as_ref().map(|version| !version.is_empty()).map_err(|it| *it),
        nodes: facts.nodes.as_ref().map_err(|it| *it).map(|nodes| NodeSigns {
            architecture: &nodes.architecture,
            provider: &nodes.provider,
            run_control_plane: nodes.run_control_plane,
        }),
    };
    signs.detect()
}
