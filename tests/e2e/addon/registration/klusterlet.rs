//! What a cluster's klusterlet does to get credentials for an add-on, and what the agent can do with them.

use base64::prelude::{BASE64_STANDARD, Engine};
use fleetwright_testbed::{ApiError, Client, Issued, Requested};

use super::*;

pub const KUBE_SIGNER: &str = "kubernetes.io/kube-apiserver-client";
pub const CUSTOM_SIGNER: &str = "example.com/agents";
pub const SYSTEM: &str = "system:open-cluster-management";
const JSON: &str = "application/json";

pub fn custom_signer(fields: Value) -> Value {
    json!({"type": "CustomSigner", "customSigner": fields.with(json!({"signerName": CUSTOM_SIGNER}))})
}

/// The hub's own CA, so that the API server can say whether a certificate is good and whom it names.
pub fn signing_ca(namespace: &str, name: &str) -> Value {
    let data = json!({"tls.crt": hub().authority().pem(), "tls.key": hub().authority().key_pem()});
    cluster_object("v1", "Secret", name).in_namespace(namespace).with(json!({"stringData": data}))
}

pub struct Klusterlet<'a> {
    addon: &'a Addon,
    cluster: &'a str,
    client: Client,
}

/// A CertificateSigningRequest and its key.
pub struct Filed {
    pub csr: Live,
    key: String,
}

/// The holder of a certificate or token.
pub struct Agent(Client);

impl<'a> Klusterlet<'a> {
    pub fn new(addon: &'a Addon, cluster: &'a str) -> Self {
        let (name, group) = (addon.cluster(cluster), format!("{SYSTEM}:{}", addon.cluster(cluster)));
        let rule = json!({
            "apiGroups": ["certificates.k8s.io"], "resources": ["certificatesigningrequests"], "verbs": ["create"],
        });
        create(&cluster_object(RBAC, "ClusterRole", &name).with(json!({"rules": [rule]})));
        let binding =
            json!({"roleRef": role_ref("ClusterRole", &name), "subjects": [role_ref("Group", &group)]});
        create(&cluster_object(RBAC, "ClusterRoleBinding", &name).with(binding));
        let client = hub().user(&format!("{group}:klusterlet"), Some(&group)).unwrap().client().unwrap();
        Self { addon, cluster, client }
    }

    /// Rewrites the first registration, which must be the kube client's.
    pub fn report(&self, kube_client: Value) {
        let add_on = self.addon.on(self.cluster).get();
        let mut registrations = items(&add_on["status"]["registrations"]).to_vec();
        registrations.resize(registrations.len().max(1), json!({}));
        registrations[0] = registrations[0].with(json!({"type": "kubeClient", "kubeClient": kube_client}));
        set_status(&add_on, json!({"registrations": registrations}));
    }

    pub fn choose_driver(&self, driver: &str) {
        self.report(json!({"driver": driver}));
    }

    /// The subject that the add-on's status tells it to ask `signer` for.
    pub fn subject(&self, signer: &str) -> Value {
        let kind = if signer == KUBE_SIGNER { "kubeClient" } else { "customSigner" };
        let add_on = self.addon.on(self.cluster).get();
        let entry = items(&add_on["status"]["registrations"]).iter().find(|entry| entry["type"] == kind);
        entry.unwrap()[kind]["subject"].clone()
    }

    /// Asks for `subject`, with labels that name `cluster`.
    pub fn ask(&self, signer: &str, cluster: &str, subject: &Value) -> Filed {
        let (addon, cluster) = (&self.addon.name, self.addon.cluster(cluster));
        let names =
            |field| items(&subject[field]).iter().map(|name| name.as_str().unwrap()).collect::<Vec<_>>();
        let (user, host) = (subject["user"].as_str().unwrap(), format!("{addon}.{GROUP}"));
        let Requested { request, key } =
            Requested::new(user, &names("groups"), &names("organizationUnits"), &[&host]).unwrap();
        let csr = json!({
            "apiVersion": "certificates.k8s.io/v1",
            "kind": "CertificateSigningRequest",
            "metadata": {
                "generateName": format!("addon-{cluster}-{addon}-"),
                "labels": {ADDON_LABEL: addon, "open-cluster-management.io/cluster-name": cluster},
            },
            "spec": {
                "signerName": signer,
                "request": BASE64_STANDARD.encode(request),
                "usages": ["digital signature", "key encipherment", "client auth"],
            },
        });
        Filed { csr: live(&eventually("the klusterlet may ask", || self.client.create(&csr))), key }
    }

    pub fn ask_as_told(&self, signer: &str) -> Filed {
        self.ask(signer, self.cluster, &self.subject(signer))
    }

    #[track_caller]
    pub fn certificate(&self, signer: &str) -> Agent {
        self.ask_as_told(signer).until_issued()
    }

    pub fn account(&self) -> Value {
        cluster_object("v1", "ServiceAccount", &format!("{}-agent", self.addon.name))
            .in_namespace(&self.addon.cluster(self.cluster))
    }

    pub fn choose_token(&self) {
        let user =
            format!("system:serviceaccount:{}:{}", self.addon.cluster(self.cluster), self.account().name());
        self.report(json!({"driver": "token", "subject": {"user": user, "groups": null}}));
    }

    pub fn ask_for_token(&self, account: &Value) -> Result<Agent, ApiError> {
        let path = hub().client().resource_of(account).path_of(account.name())? + "/token";
        let answer = self.client.request("POST", &path, JSON, &json!({"spec": {}}))?;
        Ok(Agent(hub().admin().with_token(answer["status"]["token"].as_str().unwrap()).client().unwrap()))
    }

    #[track_caller]
    pub fn token(&self) -> Agent {
        self.choose_token();
        self.addon.on(self.cluster).until_state(TOKEN_READY);
        eventually("the klusterlet gets a token", || self.ask_for_token(&self.account()))
    }
}

impl Filed {
    #[track_caller]
    pub fn until_issued(&self) -> Agent {
        let csr = self.csr.until("has a certificate", |csr| csr["status"]["certificate"].is_string());
        let certificate = BASE64_STANDARD.decode(csr["status"]["certificate"].as_str().unwrap()).unwrap();
        let issued = Issued { certificate: String::from_utf8(certificate).unwrap(), key: self.key.clone() };
        Agent(hub().admin().with_certificate(issued).client().unwrap())
    }

    /// As an administrator.
    pub fn decide(&self, verdict: &str) {
        let csr =
            self.csr.get().with(json!({"status": {"conditions": [{"type": verdict, "status": "True"}]}}));
        let path = hub().client().resource_of(&csr).path_of(csr.name()).unwrap() + "/approval";
        hub().client().request("PUT", &path, JSON, &csr).unwrap();
    }
}

impl Agent {
    /// Its `username` and `groups`, according to the API server.
    pub fn identity(&self) -> Result<Value, ApiError> {
        let review = json!({"apiVersion": "authentication.k8s.io/v1", "kind": "SelfSubjectReview"});
        let answer =
            self.0.request("POST", "/apis/authentication.k8s.io/v1/selfsubjectreviews", JSON, &review)?;
        Ok(answer["status"]["userInfo"].clone())
    }

    #[track_caller]
    pub fn reads(&self, namespace: &str) -> bool {
        match self.0.get(&format!("/api/v1/namespaces/{namespace}/configmaps")) {
            Ok(_) => true,
            Err(error) if error.code == 403 => false,
            Err(error) => panic!("{error}"),
        }
    }

    #[track_caller]
    pub fn until_reads(&self, namespace: &str) {
        eventually(&format!("the agent may read {namespace}"), || self.reads(namespace));
    }

    #[track_caller]
    pub fn until_barred_from(&self, namespace: &str) {
        eventually(&format!("the agent may not read {namespace}"), || !self.reads(namespace));
    }
}
