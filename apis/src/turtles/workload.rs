//! The fields of a CAPIProvider that change a Deployment of its release.

use crate::shape::{Shape, boolean, integer, list, map, object, open, string};

pub fn deployment() -> Shape {
    let pull_secret = object([("name", string().with("default", ""), "The Secret.")]);
    object([
        ("replicas", integer().with("minimum", 0), "How many pods run."),
        ("nodeSelector", map(string()), "Replaces the pod's."),
        ("tolerations", list(open()), "Replace the pod's."),
        ("affinity", open(), "Replaces the pod's."),
        ("serviceAccountName", string(), "Replaces the pod's."),
        ("imagePullSecrets", list(pull_secret.with("x-kubernetes-map-type", "atomic")), "Replace the pod's."),
        ("containers", list(container()), "Changes to containers that the pod has."),
    ])
}

fn container() -> Shape {
    let variable = object([
        ("name", string(), "The variable."),
        ("value", string(), "Its value."),
        ("valueFrom", open(), "Where its value is, as in a pod."),
    ]);
    object([
        ("name", string(), "The container to change."),
        ("imageUrl", string(), "The whole image reference. ClusterctlConfig does not rewrite it."),
        ("command", list(string()), "Replaces the container's."),
        ("args", map(string()), "Flags to set, each with its dashes, and their values."),
        ("env", list(variable.with("required", ["name"])), "Added, in place of any of the same name."),
        ("resources", open(), "Replace the container's."),
    ])
    .with("required", ["name"])
}

pub fn manager() -> Shape {
    let controller = object([
        ("groupKindConcurrency", map(integer()), "Sets --<kind>-concurrency for each kind."),
        ("cacheSyncTimeout", integer().with("format", "int64"), "Has no effect."),
        ("recoverPanic", boolean(), "Has no effect."),
    ]);
    let health = object([
        ("healthProbeBindAddress", string(), "Sets --health-addr."),
        ("livenessEndpointName", string(), "The liveness probe's path, without the slash."),
        ("readinessEndpointName", string(), "The readiness probe's path, without the slash."),
    ]);
    let metrics = object([
        ("bindAddress", string(), "Sets --metrics-bind-addr."),
        ("diagnosticsAddress", string(), "Sets --diagnostics-address."),
        ("insecureDiagnostics", boolean(), "If true, sets --insecure-diagnostics."),
    ]);
    let webhook = object([
        ("host", string(), "Sets --webhook-host."),
        ("port", integer(), "Sets --webhook-port."),
        ("certDir", string(), "Sets --webhook-cert-dir."),
    ]);
    object([
        ("featureGates", map(boolean()), "Merged into --feature-gates."),
        ("additionalArgs", map(string()), "Flags that the container lacks, and their values."),
        ("verbosity", integer().with("minimum", 0).with("default", 1), "Sets --v, unless it is 1."),
        ("maxConcurrentReconciles", integer().with("minimum", 1), "Sets --max-concurrent-reconciles."),
        ("cacheNamespace", string(), "Sets --namespace."),
        ("profilerAddress", string(), "Sets --profiler-address."),
        ("syncPeriod", string(), "Sets --sync-period. A duration such as 10m."),
        ("gracefulShutDown", string(), "Has no effect."),
        ("controller", controller, "Settings of its controllers."),
        ("health", health, "Its probes."),
        ("metrics", metrics, "Its metrics server."),
        ("webhook", webhook, "Its webhook server."),
        ("leaderElection", leader_election(), "Its leader election."),
    ])
}

fn leader_election() -> Shape {
    let fields = [
        ("leaderElect", boolean(), "Sets --leader-elect. The other fields count only if it is true."),
        ("leaseDuration", string(), "Sets --leader-elect-lease-duration."),
        ("renewDeadline", string(), "Sets --leader-elect-renew-deadline."),
        ("retryPeriod", string(), "Sets --leader-elect-retry-period."),
        ("resourceNamespace", string(), "The part of --leader-election-id before the slash."),
        ("resourceName", string(), "The part of --leader-election-id after the slash."),
        ("resourceLock", string(), "Has no effect."),
    ];
    let all = fields.each_ref().map(|field| field.0);
    object(fields).with("required", all)
}
