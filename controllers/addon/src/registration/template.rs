//! Reads the `registration` of an AddOnTemplate.

use fleetwright_apply::json::{items, text};
use fleetwright_runtime::Key;
use serde_json::Value;

use super::identity::Subject;

/// What a template registers. An entry that makes no sense is left out, and named in `faults`.
#[derive(Debug, Default)]
pub(super) struct Template<'a> {
    pub(super) has_kube_client: bool,
    /// In the template's order, each once.
    pub(super) credentials: Vec<Credential<'a>>,
    pub(super) grants: Vec<Grant<'a>>,
    pub(super) faults: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Credential<'a> {
    KubeClient,
    /// The `customSigner` of an entry.
    Custom(&'a Value),
}

/// A role on the hub.
#[derive(Debug, PartialEq)]
pub(super) struct Grant<'a> {
    /// `None` for the cluster's own.
    pub(super) namespace: Option<&'a str>,
    pub(super) kind: &'a str,
    pub(super) role: &'a str,
}

impl<'a> Template<'a> {
    pub(super) fn read(spec: &'a Value) -> Self {
        let mut template = Self::default();
        for (index, entry) in items(&spec["registration"]).iter().enumerate() {
            for fault in template.add(entry) {
                template.faults.push(format!("in the AddOnTemplate, registration[{index}].{fault}"));
            }
        }
        template
    }

    fn add(&mut self, entry: &'a Value) -> Vec<String> {
        let mut faults = Vec::new();
        match (text(&entry["type"]), text(&entry["customSigner"]["signerName"])) {
            ("KubeClient", _) => {
                if !std::mem::replace(&mut self.has_kube_client, true) {
                    self.credentials.push(Credential::KubeClient);
                }
                for (index, permission) in items(&entry["kubeClient"]["hubPermissions"]).iter().enumerate() {
                    match Grant::read(permission) {
                        Ok(grant) if self.grants.contains(&grant) => {}
                        Ok(grant) => self.grants.push(grant),
                        Err(need) => faults.push(format!("kubeClient.hubPermissions[{index}] needs {need}")),
                    }
                }
            }
            ("CustomSigner", "") => faults.push("customSigner needs a signerName".to_owned()),
            // Its subject is the same on every cluster, and the hub would accept it as a login.
            ("CustomSigner", name) if name.starts_with("kubernetes.io/") => {
                faults.push("customSigner cannot be a signer of Kubernetes; use type KubeClient".to_owned());
            }
            ("CustomSigner", _) => {
                let credential = Credential::Custom(&entry["customSigner"]);
                if !self.credentials.contains(&credential) {
                    self.credentials.push(credential);
                }
            }
            _ => faults.push("type must be KubeClient or CustomSigner".to_owned()),
        }
        faults
    }
}

impl<'a> Grant<'a> {
    fn read(permission: &'a Value) -> Result<Self, &'static str> {
        match text(&permission["type"]) {
            "CurrentCluster" => match text(&permission["currentCluster"]["clusterRoleName"]) {
                "" => Err("currentCluster.clusterRoleName"),
                role => Ok(Self { namespace: None, kind: "ClusterRole", role }),
            },
            "SingleNamespace" => {
                let (single, role) =
                    (&permission["singleNamespace"], &permission["singleNamespace"]["roleRef"]);
                match (text(&single["namespace"]), text(&role["kind"]), text(&role["name"])) {
                    ("", _, _) => Err("singleNamespace.namespace"),
                    (_, _, "") => Err("singleNamespace.roleRef.name"),
                    (namespace, kind @ ("Role" | "ClusterRole"), role) => {
                        Ok(Self { namespace: Some(namespace), kind, role })
                    }
                    _ => Err("a singleNamespace.roleRef.kind of Role or ClusterRole"),
                }
            }
            _ => Err("a type of CurrentCluster or SingleNamespace"),
        }
    }
}

impl Credential<'_> {
    pub(super) const KUBE_CLIENT_SIGNER: &'static str = "kubernetes.io/kube-apiserver-client";

    pub(super) fn signer(&self) -> &str {
        match self {
            Self::KubeClient => Self::KUBE_CLIENT_SIGNER,
            Self::Custom(signer) => text(&signer["signerName"]),
        }
    }

    pub(super) fn subject(&self, addon: &Key) -> Subject {
        let strings = |list| items(list).iter().map(|item| text(item).to_owned()).collect();
        match self {
            Self::Custom(signer) if signer["subject"].is_object() => Subject {
                user: text(&signer["subject"]["user"]).to_owned(),
                groups: strings(&signer["subject"]["groups"]),
                units: strings(&signer["subject"]["organizationUnit"]),
            },
            _ => Subject::of_agent(addon),
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_faulty_entry_is_named_and_the_others_still_count() {
        let good = json!({"type": "CurrentCluster", "currentCluster": {"clusterRoleName": "r"}});
        let granting =
            |permission| json!({"type": "KubeClient", "kubeClient": {"hubPermissions": [permission]}});
        let single = |namespace, kind, name| {
            let single = json!({"namespace": namespace, "roleRef": {"kind": kind, "name": name}});
            granting(json!({"type": "SingleNamespace", "singleNamespace": single}))
        };
        let built_in = json!({"signerName": Credential::KUBE_CLIENT_SIGNER});
        for (entry, expected) in [
            (granting(json!({"type": "CurrentCluster"})), "[0] needs currentCluster.clusterRoleName"),
            (granting(json!({"type": "Everywhere"})), "[0] needs a type"),
            (single("", "Role", "r"), "needs singleNamespace.namespace"),
            (single("n", "Role", ""), "needs singleNamespace.roleRef.name"),
            (single("n", "Group", "r"), "kind of Role or ClusterRole"),
            (json!({"type": "CustomSigner"}), "needs a signerName"),
            (json!({"type": "CustomSigner", "customSigner": built_in}), "use type KubeClient"),
            (json!(7), "type must be"),
        ] {
            let spec = json!({"registration": [granting(good.clone()), entry, granting(good.clone())]});
            let template = Template::read(&spec);
            assert_eq!(template.credentials, [Credential::KubeClient]);
            assert_eq!(template.grants, [Grant { namespace: None, kind: "ClusterRole", role: "r" }]);
            let [fault] = &template.faults[..] else { panic!("{:?}", template.faults) };
            assert!(fault.contains("registration[1].") && fault.contains(expected), "{fault}");
        }
    }
}
