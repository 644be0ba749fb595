//! RKE2's `config.yaml`, and the files that it names.

use base64::{Engine, prelude::BASE64_STANDARD};
use fleetwright_apply::json::{entries, items, text};
use serde_json::{Value, json};

use super::{CONFIG_DIR, Order, SERVER_DIR, Start, file, put};
use crate::{
    bootstrap::references::{Content, Found, Kind},
    userdata::{self, File},
};

const SUPERVISOR_PORT: u16 = 9345;

/// Fields whose value is that of a setting as it stands.
type Verbatim = &'static [(&'static str, &'static str)];

const AGENT: Verbatim = &[
    ("cisProfile", "profile"),
    ("containerRuntimeEndpoint", "container-runtime-endpoint"),
    ("dataDir", "data-dir"),
    ("enableContainerdSElinux", "selinux"),
    ("kubeletPath", "kubelet-path"),
    ("loadBalancerPort", "lb-server-port"),
    ("nodeLabels", "node-label"),
    ("nodeTaints", "node-taint"),
    ("podSecurityAdmissionConfigFile", "pod-security-admission-config-file"),
    ("protectKernelDefaults", "protect-kernel-defaults"),
    ("runtimeImage", "runtime-image"),
    ("snapshotter", "snapshotter"),
    ("systemDefaultRegistry", "system-default-registry"),
];
const SERVER: Verbatim = &[
    ("advertiseAddress", "advertise-address"),
    ("bindAddress", "bind-address"),
    ("clusterDNS", "cluster-dns"),
    ("clusterDomain", "cluster-domain"),
    ("embeddedRegistry", "embedded-registry"),
    ("ingressController", "ingress-controller"),
    ("pauseImage", "pause-image"),
    ("serviceNodePortRange", "service-node-port-range"),
    ("supervisorMetrics", "supervisor-metrics"),
];
const BACKUP: Verbatim = &[
    ("directory", "etcd-snapshot-dir"),
    ("retention", "etcd-snapshot-retention"),
    ("scheduleCron", "etcd-snapshot-schedule-cron"),
    ("snapshotName", "etcd-snapshot-name"),
];
const S3: Verbatim = &[
    ("bucket", "etcd-s3-bucket"),
    ("endpoint", "etcd-s3-endpoint"),
    ("folder", "etcd-s3-folder"),
    ("region", "etcd-s3-region"),
];

struct Settings<'a> {
    found: &'a Found<'a>,
    values: Value,
    files: Vec<File>,
}

pub(super) fn of(order: &Order<'_>) -> Result<(Value, Vec<File>), String> {
    let mut settings = Settings { found: order.found, values: json!({}), files: Vec::new() };
    let server = &order.control_plane["serverConfig"];
    settings.put("token", order.token);
    if let Start::Join(address) = &order.start {
        let is_bare_ipv6 = address.contains(':') && !address.starts_with('[');
        let host = if is_bare_ipv6 { &format!("[{address}]") } else { address };
        settings.put("server", format!("https://{host}:{SUPERVISOR_PORT}"));
    }
    if order.is_server {
        settings.network(server, order);
        settings.server(server)?;
        settings.etcd(&server["etcd"])?;
        settings.datastore(&server["externalDatastoreSecret"])?;
        settings.encryption(&server["secretsEncryption"])?;
    }
    settings.cloud_provider(server)?;
    settings.agent(&order.spec["agentConfig"], order.version)?;
    Ok((settings.values, settings.files))
}

impl Settings<'_> {
    fn put(&mut self, key: &str, value: impl Into<Value>) {
        put(&mut self.values, key, value);
    }

    fn copy(&mut self, from: &Value, fields: Verbatim) {
        fields.iter().for_each(|(field, key)| self.put(key, from[field].clone()));
    }

    /// Writes one value of `source` to a file, and points `setting` at that.
    fn attach(
        &mut self,
        setting: &str,
        (source, key): (&Content, &str),
        name: &str,
        permissions: &str,
    ) -> Result<(), String> {
        let path = format!("{CONFIG_DIR}/{name}");
        self.put(setting, path.as_str());
        self.files.push(file(path, source.bytes(key)?, permissions));
        Ok(())
    }

    fn component(&mut self, prefix: &str, component: &Value) {
        self.put(&format!("{prefix}-arg"), component["extraArgs"].clone());
        self.put(&format!("{prefix}-image"), component["overrideImage"].clone());
        self.surroundings(prefix, component);
    }

    fn surroundings(&mut self, prefix: &str, component: &Value) {
        for (field, suffix, joint) in [("extraEnv", "extra-env", '='), ("extraMounts", "extra-mount", ':')] {
            let pairs = entries(&component[field]).map(|(key, value)| format!("{key}{joint}{}", text(value)));
            self.put(&format!("{prefix}-{suffix}"), Vec::from_iter(pairs));
        }
    }

    fn agent(&mut self, agent: &Value, version: &str) -> Result<(), String> {
        self.copy(agent, AGENT);
        self.put("kubelet-arg", agent["kubelet"]["extraArgs"].clone());
        self.component("kube-proxy", &agent["kubeProxy"]);
        if let Some(map) = self.found.get(Kind::ConfigMap, &agent["imageCredentialProviderConfigMap"])? {
            let name = "credential-config.yaml";
            self.attach("image-credential-provider-config", (map, name), name, "0644")?;
            self.put("image-credential-provider-bin-dir", map.text("credential-provider-binaries")?);
        }
        if let Some(map) = self.found.get(Kind::ConfigMap, &agent["resolvConf"])? {
            self.attach("resolv-conf", (map, "resolv.conf"), "resolv.conf", "0644")?;
        }
        let profile = text(&agent["cisProfile"]);
        if !profile.is_empty() {
            self.files.push(userdata::cis_script(profile, version)?);
        }
        Ok(())
    }

    fn cloud_provider(&mut self, server: &Value) -> Result<(), String> {
        self.put("cloud-provider-name", server["cloudProviderName"].clone());
        if let Some(map) = self.found.get(Kind::ConfigMap, &server["cloudProviderConfigMap"])? {
            self.attach("cloud-provider-config", (map, "cloud-config"), "cloud-provider-config", "0644")?;
        }
        Ok(())
    }

    fn network(&mut self, server: &Value, order: &Order<'_>) {
        let mut names: Vec<&str> = items(&server["tlsSan"]).iter().map(text).collect();
        let host = order.cluster.endpoint.as_ref().map(|(host, _)| host.as_str());
        names.extend(host.filter(|host| !names.contains(host)));
        self.put("tls-san", names);
        self.put("cluster-cidr", order.cluster.pod_cidrs.join(","));
        self.put("service-cidr", order.cluster.service_cidrs.join(","));
        let multus = if server["cniMultusEnable"] == true { "multus" } else { "" };
        self.put(
            "cni",
            Vec::from_iter([multus, text(&server["cni"])].into_iter().filter(|it| !it.is_empty())),
        );
    }

    fn server(&mut self, server: &Value) -> Result<(), String> {
        self.copy(server, SERVER);
        let disabled = &server["disableComponents"];
        self.put("disable", disabled["pluginComponents"].clone());
        for (component, key) in [
            ("kubeProxy", "disable-kube-proxy"),
            ("scheduler", "disable-scheduler"),
            ("cloudController", "disable-cloud-controller"),
        ] {
            self.put(key, items(&disabled["kubernetesComponents"]).iter().any(|it| it == component));
        }
        self.component("kube-apiserver", &server["kubeAPIServer"]);
        self.component("kube-scheduler", &server["kubeScheduler"]);
        self.component("kube-controller-manager", &server["kubeControllerManager"]);
        self.surroundings("cloud-controller-manager", &server["cloudControllerManager"]);
        if let Some(secret) = self.found.get(Kind::Secret, &server["auditPolicySecret"])? {
            self.attach("audit-policy-file", (secret, "audit-policy.yaml"), "audit-policy.yaml", "0644")?;
        }
        Ok(())
    }

    fn etcd(&mut self, etcd: &Value) -> Result<(), String> {
        let backup = &etcd["backupConfig"];
        self.component("etcd", &etcd["customConfig"]);
        self.put("etcd-expose-metrics", etcd["exposeMetrics"].clone());
        self.copy(backup, BACKUP);
        if let Some(is_disabled) = backup["disableAutomaticSnapshots"].as_bool() {
            self.values["etcd-disable-snapshots"] = is_disabled.into();
        }
        let s3 = &backup["s3"];
        self.copy(s3, S3);
        self.put("etcd-s3", s3.is_object());
        self.put("etcd-s3-skip-ssl-verify", s3.is_object() && s3["enforceSslVerify"] != true);
        if let Some(secret) = self.found.get(Kind::Secret, &s3["s3CredentialSecret"])? {
            self.put("etcd-s3-access-key", secret.text("aws_access_key_id")?);
            self.put("etcd-s3-secret-key", secret.text("aws_secret_access_key")?);
        }
        if let Some(secret) = self.found.get(Kind::Secret, &s3["endpointCAsecret"])? {
            self.attach("etcd-s3-endpoint-ca", (secret, "ca.pem"), "etcd-s3-ca.crt", "0640")?;
        }
        Ok(())
    }

    fn datastore(&mut self, reference: &Value) -> Result<(), String> {
        let Some(secret) = self.found.get(Kind::Secret, reference)? else { return Ok(()) };
        let endpoint = secret.text("endpoint")?;
        if endpoint.is_empty() {
            // Left out, it would have the server start an etcd of its own, which nothing manages.
            return Err(format!("key \"endpoint\" of {secret} is empty; set it"));
        }
        self.put("datastore-endpoint", endpoint);
        if secret.has("ca.pem") {
            self.attach("datastore-cafile", (secret, "ca.pem"), "datastore-ca.crt", "0640")?;
        }
        if secret.has("cert.pem") {
            self.attach("datastore-certfile", (secret, "cert.pem"), "datastore-cert.crt", "0640")?;
            self.attach("datastore-keyfile", (secret, "key.pem"), "datastore-key.crt", "0640")?;
        }
        Ok(())
    }

    fn encryption(&mut self, encryption: &Value) -> Result<(), String> {
        let provider = text(&encryption["provider"]);
        self.put("secrets-encryption-provider", provider);
        // Without a key of ours, RKE2 makes one.
        let Some(secret) = self.found.get(Kind::Secret, &encryption["encryptionKeySecret"])? else {
            return Ok(());
        };
        let provider = if provider.is_empty() { "aescbc" } else { provider };
        let keys =
            json!([{"name": "enckey", "secret": BASE64_STANDARD.encode(secret.bytes("encryptionKey")?)}]);
        let configuration = json!({
            "apiVersion": "apiserver.config.k8s.io/v1",
            "kind": "EncryptionConfiguration",
            "resources": [{"resources": ["secrets"], "providers": [{provider: {"keys": keys}}, {"identity": {}}]}],
        });
        let path = format!("{SERVER_DIR}/cred/encryption-config.json");
        self.files.push(file(path, configuration.to_string(), "0400"));
        Ok(())
    }
}
