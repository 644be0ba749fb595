//! Small releases in the shape of real ones. Their cluster-scoped names are the test's own.

use super::*;

pub const FIRST_VERSION: &str = "v1.0.0";
/// The namespace that a sample is written for, and never installed in.
pub const UPSTREAM_NAMESPACE: &str = "upstream-system";

#[derive(Clone)]
pub struct Sample {
    pub version: String,
    pub contract: String,
    pub objects: Vec<Value>,
    /// Begins the names of the namespaced objects.
    name: String,
    /// Begins the names of the cluster-scoped objects.
    unique: String,
}

impl Hub {
    pub fn sample(&self, name: &str) -> Sample {
        Sample::new(name, &self.namespace)
    }
}

impl Sample {
    /// A Namespace and the Deployment `cap-<name>-controller-manager`, at [`FIRST_VERSION`].
    pub fn new(name: &str, namespace: &str) -> Self {
        let empty = Self {
            version: FIRST_VERSION.into(),
            contract: "v1beta2".into(),
            objects: Vec::new(),
            name: name.into(),
            unique: format!("{name}-{namespace}"),
        };
        empty
            .plus(cluster_object("v1", "Namespace", UPSTREAM_NAMESPACE))
            .plus(deployment(&format!("cap-{name}-controller-manager")))
    }

    pub fn at(&self, version: &str) -> Self {
        Self { version: version.into(), ..self.clone() }
    }

    pub fn of_contract(&self, contract: &str) -> Self {
        Self { contract: contract.into(), ..self.clone() }
    }

    pub fn plus(&self, object: Value) -> Self {
        let mut sample = self.clone();
        sample.objects.push(object);
        sample
    }

    /// Drops all objects of a kind.
    pub fn without(&self, kind: &str) -> Self {
        let mut sample = self.clone();
        sample.objects.retain(|object| object["kind"] != kind);
        sample
    }

    /// Replaces the first object of a kind.
    pub fn changing(&self, kind: &str, change: impl FnOnce(&Value) -> Value) -> Self {
        let mut sample = self.clone();
        let object = sample.objects.iter_mut().find(|object| object["kind"] == kind).unwrap();
        *object = change(object);
        sample
    }

    /// With a CRD, RBAC and webhooks.
    pub fn complete(&self) -> Self {
        self.with_crd().with_rbac().with_webhooks()
    }

    /// The CRD of [`Self::widget`].
    pub fn with_crd(&self) -> Self {
        self.plus(open_crd(&self.group(), "Widget", "widgets", &["v1"]))
    }

    /// A ServiceAccount, with a Role and a ClusterRole bound to it.
    pub fn with_rbac(&self) -> Self {
        let account = format!("{}-manager", self.name);
        let rules =
            json!({"rules": [{"apiGroups": [self.group()], "resources": ["widgets"], "verbs": ["get"]}]});
        let binding = |kind: &str, name: &str| {
            cluster_object(RBAC_API, &format!("{kind}Binding"), name).with(json!({
                "roleRef": {"apiGroup": "rbac.authorization.k8s.io", "kind": kind, "name": name},
                "subjects": [{"kind": "ServiceAccount", "name": account, "namespace": UPSTREAM_NAMESPACE}],
            }))
        };
        self.plus(release_object("v1", "ServiceAccount", &account))
            .plus(release_object(RBAC_API, "Role", &account).with(rules.clone()))
            .plus(binding("Role", &account).in_namespace(UPSTREAM_NAMESPACE))
            .plus(cluster_object(RBAC_API, "ClusterRole", &self.unique).with(rules))
            .plus(binding("ClusterRole", &self.unique))
            .changing("Deployment", |it| it.with_pod_spec(json!({"serviceAccountName": account})))
    }

    /// A Service, an Issuer, a Certificate that the Deployment mounts, and both kinds of webhook. Those
    /// intercept a resource that does not exist. A CRD, which has one version, gets a conversion webhook.
    pub fn with_webhooks(&self) -> Self {
        let [service, issuer, certificate] =
            ["webhook-service", "issuer", "serving-cert"].map(|suffix| format!("{}-{suffix}", self.name));
        let source = format!("{UPSTREAM_NAMESPACE}/{certificate}");
        let client = json!({"service": {"name": service, "namespace": UPSTREAM_NAMESPACE, "path": "/hook"}});
        let hooks = json!({"webhooks": [{
            "name": format!("hook.{}", self.group()),
            "admissionReviewVersions": ["v1"],
            "sideEffects": "None",
            "clientConfig": client,
            "rules": [{
                "apiGroups": [self.group()], "apiVersions": ["v1"], "resources": ["nothings"], "operations": ["CREATE"],
            }],
        }]});
        let configuration = |kind| {
            cluster_object(ADMISSION_API, kind, &self.unique)
                .annotated(INJECT_CA, &source)
                .with(hooks.clone())
        };
        let host = format!("{service}.{UPSTREAM_NAMESPACE}.svc");
        let secret = self.certificate_secret();
        let sample = self
            .plus(release_object("v1", "Service", &service).with_spec(json!({
                "selector": self.get("Deployment")["spec"]["selector"]["matchLabels"],
                "ports": [{"port": 443, "targetPort": 9443}],
            })))
            .plus(release_object(CERT_MANAGER_API, "Certificate", &certificate).with_spec(json!({
                "dnsNames": [host, format!("{host}.cluster.local")],
                "issuerRef": {"kind": "Issuer", "name": issuer},
                "secretName": secret,
            })))
            .plus(release_object(CERT_MANAGER_API, "Issuer", &issuer).with_spec(json!({"selfSigned": {}})))
            .plus(configuration(MUTATING))
            .plus(configuration(VALIDATING))
            .changing("Deployment", |it| {
                it.with_pod_spec(json!({"volumes": [{"name": "cert", "secret": {"secretName": secret}}]}))
                    .with_container(json!({"volumeMounts": [{"name": "cert", "mountPath": "/certs"}]}))
            });
        if !self.objects.iter().any(|object| object["kind"] == CRD) {
            return sample;
        }
        let webhook = json!({"conversionReviewVersions": ["v1"], "clientConfig": client});
        sample.changing(CRD, |crd| {
            crd.annotated(INJECT_CA, &source)
                .with_spec(json!({"conversion": {"strategy": "Webhook", "webhook": webhook}}))
        })
    }

    /// The first object of a kind.
    #[track_caller]
    pub fn get(&self, kind: &str) -> &Value {
        self.objects.iter().find(|object| object["kind"] == kind).unwrap()
    }

    /// The objects that are installed whoever issues the certificates.
    pub fn lasting(&self) -> impl Iterator<Item = &Value> {
        self.objects
            .iter()
            .filter(|object| object["kind"] != "Namespace" && object["apiVersion"] != CERT_MANAGER_API)
    }

    pub fn group(&self) -> String {
        format!("{}.example.com", self.unique)
    }

    /// The name of the Secret that the Certificate asks for.
    pub fn certificate_secret(&self) -> String {
        format!("{}-webhook-service-cert", self.name)
    }

    pub fn widget(&self, namespace: &str, name: &str) -> Value {
        cluster_object(&format!("{}/v1", self.group()), "Widget", name).in_namespace(namespace)
    }

    /// The text of `components.yaml`. Each document is JSON, so a `${VARIABLE}` stays within its quotes.
    pub fn components(&self) -> String {
        stream(&self.objects.iter().collect::<Vec<_>>())
    }

    /// The text of `metadata.yaml`, with the one series of this version.
    pub fn metadata(&self) -> String {
        let numbers: Vec<_> = self.version.trim_start_matches('v').split('.').collect();
        let (major, minor, contract) = (numbers[0], numbers[1], &self.contract);
        format!(
            "apiVersion: clusterctl.cluster.x-k8s.io/v1alpha3\nkind: Metadata\nreleaseSeries:\n\
             - {{major: {major}, minor: {minor}, contract: {contract}}}\n"
        )
    }
}

/// A namespaced manifest for a sample.
pub fn release_object(api_version: &str, kind: &str, name: &str) -> Value {
    cluster_object(api_version, kind, name).in_namespace(UPSTREAM_NAMESPACE)
}

/// A Deployment for a sample, with one container, `manager`.
pub fn deployment(name: &str) -> Value {
    let container = json!({
        "name": "manager",
        "image": "registry.example.com/upstream/manager:v1",
        "args": ["--leader-elect", "--feature-gates=MachinePool=true,ClusterTopology=${CLUSTER_TOPOLOGY:=false}"],
    });
    release_object("apps/v1", "Deployment", name).with_spec(json!({
        "replicas": 1,
        "selector": {"matchLabels": {"app": name}},
        "template": {"metadata": {"labels": {"app": name}}, "spec": {"containers": [container]}},
    }))
}
