//! What every node is told: an RKE2Config's spec, which is also part of an RKE2ControlPlane's.

use super::{one_of, reference};
use crate::{
    rke2::kind::Version,
    shape::{Shape, boolean, integer, list, map, object, string},
};

pub(super) fn spec(version: Version, has_agent_version: bool) -> Shape {
    let is_beta = version > Version::V1Alpha1;
    let release = object([(
        "version",
        string(),
        "The RKE2 release, such as v1.30.8+rke2r1. It counts where a Machine's version names none.",
    )]);
    object([
        ("agentConfig", agent(is_beta).and_if(has_agent_version, release), "Settings for any node."),
        ("files", list(file(is_beta)), "More files to write."),
        ("preRKE2Commands", list(string()), "Shell commands to run before RKE2 is installed."),
        ("postRKE2Commands", list(string()), "Shell commands to run after RKE2 has started."),
        ("privateRegistriesConfig", registries(), "What containerd is told about registries."),
    ])
    .and_if(is_beta, object([("gzipUserData", boolean(), "Compresses the bootstrap data.")]))
}

pub(super) fn component() -> Shape {
    object([
        ("extraArgs", list(string()), "More flags, each as name=value."),
        ("extraEnv", map(string()), "More environment variables."),
        ("extraMounts", map(string()), "More mounts, from a path on the host to one in the container."),
        ("overrideImage", string(), "Another image to run."),
    ])
}

fn agent(is_beta: bool) -> Shape {
    let user_data = object([
        ("config", string(), "A cloud-config document, or a Butane one with Ignition."),
        ("data", map(string()), "Top-level cloud-config keys, each with its value as YAML."),
        ("strict", boolean(), "Makes errors of Butane's warnings."),
    ])
    .rules([("!has(self.data) || !has(self.config)", "set config or data, not both")]);
    let ntp = object([
        ("enabled", boolean(), "Unused: naming servers turns NTP on."),
        ("servers", list(string()), "The time servers."),
    ]);
    let newer = object([
        ("airGappedChecksum", string(), "The SHA-256 that the artifacts' list of checksums must have."),
        ("podSecurityAdmissionConfigFile", string(), "The path of a Pod Security admission configuration."),
    ]);
    object([
        ("additionalUserData", user_data, "Merged into the bootstrap data."),
        ("airGapped", boolean(), "Installs from /opt/rke2-artifacts, and downloads nothing."),
        ("cisProfile", one_of(["cis", "cis-1.23", "cis-1.5", "cis-1.6"]), "The CIS benchmark to harden for."),
        ("containerRuntimeEndpoint", string(), "The socket of a runtime to use in place of RKE2's own."),
        ("dataDir", string(), "Where RKE2 keeps its state."),
        ("enableContainerdSElinux", boolean(), "Turns on SELinux in containerd."),
        ("format", one_of(["cloud-config", "ignition"]), "Of the bootstrap data. cloud-config by default."),
        (
            "imageCredentialProviderConfigMap",
            reference(),
            "A ConfigMap with the keys credential-config.yaml and credential-provider-binaries.",
        ),
        ("kubeProxy", component(), "Settings for kube-proxy."),
        ("kubelet", component(), "Settings for the kubelet. Only extraArgs counts."),
        ("kubeletPath", string(), "Another kubelet binary to run."),
        ("loadBalancerPort", integer(), "The local port of the node's balancer for the servers."),
        ("nodeAnnotations", map(string()), "Added to a server's Node."),
        ("nodeLabels", list(string()), "The Node's labels, each as key=value."),
        ("nodeName", string(), "Unused: a Node is named after its host."),
        ("nodeTaints", list(string()), "The Node's taints, each as key=value:effect."),
        ("ntp", ntp, "How the clock is set."),
        ("protectKernelDefaults", boolean(), "Makes the kubelet fail rather than change kernel settings."),
        ("resolvConf", reference(), "A ConfigMap whose key resolv.conf the kubelet is to use."),
        ("runtimeImage", string(), "Another image to take containerd and the kubelet from."),
        ("snapshotter", string(), "containerd's snapshotter."),
        ("systemDefaultRegistry", string(), "The registry of RKE2's own images."),
    ])
    .and_if(is_beta, newer)
}

fn file(is_beta: bool) -> Shape {
    let key = || {
        object([("name", string(), "Its name."), ("key", string(), "The key that holds the content.")])
            .and_if(is_beta, object([("namespace", string(), "Its namespace. Ours by default.")]))
            .with("required", ["key", "name"])
    };
    let mut source = object([("secret", key(), "A Secret.")]);
    if is_beta {
        source = source
            .and(object([("configMap", key(), "A ConfigMap.")]))
            .rules([("!(has(self.secret) && has(self.configMap))", "set secret or configMap, not both")]);
    }
    object([
        ("path", string(), "Where it goes."),
        ("content", string(), "What it holds."),
        ("contentFrom", source, "Where its content is, in place of content."),
        ("encoding", one_of(["base64", "gzip", "gzip+base64"]), "How the content is encoded."),
        ("owner", string(), "As in root:root."),
        ("permissions", string(), "In octal, as in 0640."),
    ])
    .with("required", ["path"])
}

fn registries() -> Shape {
    let tls = object([
        ("insecureSkipVerify", boolean(), "Trusts any certificate."),
        ("tlsConfigSecret", reference(), "A Secret with the keys tls.crt, tls.key and ca.crt."),
    ]);
    let config = object([
        ("authSecret", reference(), "A Secret with username and password, or with identity-token."),
        ("tls", tls, "How the connection is secured."),
    ]);
    let mirror = object([
        ("endpoint", list(string()), "URLs to try, in order."),
        ("rewrite", map(string()), "From a regular expression for a repository to its replacement."),
    ]);
    object([
        ("configs", map(config), "Credentials and TLS, by host."),
        ("mirrors", map(mirror), "Mirrors, by the registry that they stand in for."),
    ])
}
