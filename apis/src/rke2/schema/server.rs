//! `serverConfig`: what only the servers are told.

use super::{config::component, one_of, reference};
use crate::{
    rke2::kind::Version,
    shape::{Shape, boolean, list, object, string},
};

pub(super) fn config(version: Version) -> Shape {
    let encryption = object([
        ("provider", one_of(["aescbc", "secretbox"]), "The cipher."),
        ("encryptionKeySecret", reference(), "A Secret with the key encryptionKey."),
    ]);
    let newer = object([
        ("embeddedRegistry", boolean(), "Lets the nodes share their images."),
        (
            "externalDatastoreSecret",
            reference(),
            "Replaces etcd. A Secret with the key endpoint, and perhaps ca.pem, cert.pem and key.pem.",
        ),
        ("ingressController", list(one_of(["none", "traefik", "ingress-nginx"])), "Those to install."),
        ("secretsEncryption", encryption, "How Secrets are encrypted at rest."),
        ("supervisorMetrics", boolean(), "Serves the metrics of RKE2 itself."),
    ]);
    object([
        ("advertiseAddress", string(), "The address that the API server gives as its own."),
        ("auditPolicySecret", reference(), "A Secret with the key audit-policy.yaml."),
        ("bindAddress", string(), "The address that RKE2 listens on."),
        ("cloudControllerManager", component(), "Its settings. Only extraEnv and extraMounts count."),
        ("cloudProviderConfigMap", reference(), "A ConfigMap with the key cloud-config. Workers get it too."),
        ("cloudProviderName", string(), "The cloud provider. Workers get it too."),
        ("clusterDNS", string(), "The address of the DNS Service."),
        ("clusterDomain", string(), "The cluster's DNS domain."),
        ("cni", one_of(["none", "calico", "canal", "cilium"]), "The network plugin."),
        ("cniMultusEnable", boolean(), "Puts Multus in front of cni, which must be set."),
        ("disableComponents", disabled(), "What RKE2 is not to run."),
        ("etcd", etcd(), "Settings for etcd."),
        ("kubeAPIServer", component(), "Settings for the API server."),
        ("kubeControllerManager", component(), "Settings for the controller manager."),
        ("kubeScheduler", component(), "Settings for the scheduler."),
        ("pauseImage", string(), "Another sandbox image."),
        ("serviceNodePortRange", string(), "As in 30000-32767."),
        ("tlsSan", list(string()), "Names for the API server's certificate, besides the endpoint's host."),
    ])
    .and_if(version > Version::V1Alpha1, newer)
}

fn disabled() -> Shape {
    let plugin = one_of([
        "rke2-coredns",
        "rke2-ingress-nginx",
        "rke2-metrics-server",
        "rke2-snapshot-controller",
        "rke2-snapshot-controller-crd",
        "rke2-snapshot-validation-webhook",
        "rke2-traefik",
        "rke2-traefik-crd",
    ]);
    object([
        (
            "kubernetesComponents",
            list(one_of(["scheduler", "kubeProxy", "cloudController"])),
            "Parts of Kubernetes.",
        ),
        ("pluginComponents", list(plugin), "Charts that come with RKE2."),
    ])
}

fn etcd() -> Shape {
    let s3 = object([
        ("endpoint", string(), "The service's host."),
        ("bucket", string(), "The bucket."),
        ("folder", string(), "The folder in the bucket."),
        ("region", string(), "The bucket's region."),
        ("endpointCAsecret", reference(), "A Secret whose key ca.pem is the CA to trust."),
        ("enforceSslVerify", boolean(), "Checks the service's certificate, which is otherwise not checked."),
        ("s3CredentialSecret", reference(), "A Secret with aws_access_key_id and aws_secret_access_key."),
    ]);
    let backup = object([
        ("directory", string(), "Where snapshots go on the host."),
        ("disableAutomaticSnapshots", boolean(), "Takes none on a schedule."),
        ("retention", string(), "How many to keep."),
        ("s3", s3.with("required", ["endpoint"]), "Where to upload them."),
        ("scheduleCron", string(), "When to take them."),
        ("snapshotName", string(), "What their names begin with."),
    ]);
    object([
        ("backupConfig", backup, "Snapshots."),
        ("customConfig", component(), "Settings for etcd's pod."),
        ("exposeMetrics", boolean(), "Serves etcd's metrics beyond loopback."),
    ])
}
