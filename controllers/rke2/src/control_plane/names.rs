//! The keys that this controller shares with Cluster API, RKE2 and earlier providers.

pub(super) const FINALIZER: &str = "rke2.controlplane.cluster.x-k8s.io";
pub(super) const MISSPELT_FINALIZER: &str = "rke2.controleplane.cluster.x-k8s.io";

// On a control plane.
pub(super) const EXCLUDES_FROM_BALANCERS: &str = "rke2.controlplane.cluster.x-k8s.io/load-balancer-exclusion";
pub(super) const REMEDIATION_IN_PROGRESS: &str = "controlplane.cluster.x-k8s.io/remediation-in-progress";
pub(super) const CREATING: &str = "fleetwright.dev/creating";

// On a Machine, and the objects that it is made of.
pub(super) const CONTROL_PLANE_NAME: &str = "cluster.x-k8s.io/control-plane-name";
pub(super) const REMEDIATION_FOR: &str = "controlplane.cluster.x-k8s.io/remediation-for";
pub(super) const DELETE_FIRST: &str = "cluster.x-k8s.io/delete-machine";
pub(super) const REMEDIATE_FIRST: &str = "cluster.x-k8s.io/remediate-machine";
pub(super) const DRAIN_HOOK: &str = "pre-drain.delete.hook.machine.cluster.x-k8s.io/rke2-lb-exclusion";
pub(super) const TERMINATION_HOOKS: &str = "pre-terminate.delete.hook.machine.cluster.x-k8s.io";
pub(super) const TERMINATION_HOOK: &str = "pre-terminate.delete.hook.machine.cluster.x-k8s.io/rke2-cleanup";
pub(super) const SKIP_DRAIN: &str = "machine.cluster.x-k8s.io/exclude-node-draining";
pub(super) const SKIP_DETACH: &str = "machine.cluster.x-k8s.io/exclude-wait-for-node-volume-detach";
pub(super) const CLONED_FROM_NAME: &str = "cluster.x-k8s.io/cloned-from-name";
pub(super) const CLONED_FROM_KIND: &str = "cluster.x-k8s.io/cloned-from-groupkind";
pub(super) const SYSTEM_AGENT: &str = "cluster-api.cattle.io/turtles-system-agent";

// On a Node.
pub(super) const MACHINE: &str = "cluster.x-k8s.io/machine";
pub(super) const NOT_BALANCED: &str = "node.kubernetes.io/exclude-from-external-load-balancers";
pub(super) const REMOVE_MEMBER: &str = "etcd.rke2.cattle.io/remove";
pub(super) const MEMBER_REMOVED: &str = "etcd.rke2.cattle.io/removed-node-name";
pub(super) const REMOVAL_ASKED_AT: &str = "fleetwright.dev/member-removal-asked-at";

// Field managers.
pub(super) const MACHINE_MANAGER: &str = "rke2controlplane";
pub(super) const METADATA_MANAGER: &str = "rke2controlplane-metadata";
