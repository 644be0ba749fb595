//! Renders and installs the chart, and plays the kubelet for its pod.

use std::path::{Path, PathBuf};

use anyhow::Result;
use base64::prelude::{BASE64_STANDARD, Engine};
use fleetwright_testbed::{Access, ControlPlane, Launch, eventually, parse_yaml};
use serde_json::{Value, json};

use crate::support::release::{only_controllers, render};
use crate::support::{BINARY, Manifest as _, fresh_namespace, repository};

pub const CHART: &str = "charts/fleetwright";
pub const NAME: &str = "fleetwright";

pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_else(|| panic!("{value} is not text"))
}

pub fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// The objects of a release.
pub struct Manifest(pub Vec<Value>);

impl Manifest {
    pub fn try_render(name: &str, namespace: &str, values: &Value) -> Result<Self> {
        render(name, namespace, values).map(Self)
    }

    pub fn render(values: &Value) -> Self {
        Self::try_render(NAME, "system", values).unwrap()
    }

    pub fn all(&self, kind: &str) -> Vec<&Value> {
        self.0.iter().filter(|object| object["kind"] == kind).collect()
    }

    pub fn names(&self, kind: &str) -> Vec<&str> {
        let mut names: Vec<_> =
            self.all(kind).iter().map(|object| text(&object["metadata"]["name"])).collect();
        names.sort_unstable();
        names
    }

    pub fn only(&self, kind: &str) -> &Value {
        let [object] = self.all(kind)[..] else { panic!("not one {kind}: {:?}", self.names(kind)) };
        object
    }

    pub fn pod(&self) -> &Value {
        &self.only("Deployment")["spec"]["template"]
    }

    pub fn container(&self) -> &Value {
        &self.pod()["spec"]["containers"][0]
    }

    pub fn arguments(&self) -> Vec<&str> {
        items(&self.container()["args"]).iter().map(text).collect()
    }
}

/// Unless told otherwise, release `fleetwright` in a namespace of its own.
pub struct Release {
    pub cluster: &'static ControlPlane,
    pub namespace: String,
    pub name: &'static str,
}

impl Release {
    pub fn new(cluster: &'static ControlPlane) -> Self {
        Self { cluster, namespace: fresh_namespace(cluster), name: NAME }
    }

    pub fn installed(cluster: &'static ControlPlane, values: &Value) -> Self {
        let release = Self::new(cluster);
        release.install(values);
        release
    }

    pub fn install(&self, values: &Value) {
        self.deploy("install", &repository(CHART), values).unwrap();
    }

    /// `helm install` or `helm upgrade`.
    pub fn deploy(&self, verb: &str, chart: &Path, values: &Value) -> Result<String> {
        let arguments =
            [verb, self.name, chart.to_str().unwrap(), "--namespace", &self.namespace, "--values=-"];
        // The others have cluster-wide roles and CRDs, so only the tests that ask for them get them.
        let values = json!({"controllers": only_controllers(&["managed-resource"])}).with(values.clone());
        self.cluster.helm().run_with_input(arguments, &values.to_string())
    }

    pub fn helm(&self, arguments: &[&str]) -> String {
        self.cluster.helm().run([arguments, &["--namespace", &self.namespace]].concat()).unwrap()
    }

    pub fn manifest(&self) -> Manifest {
        Manifest(parse_yaml(&self.helm(&["get", "manifest", self.name])).unwrap())
    }

    pub fn live(&self, object: &Value) -> Option<Value> {
        self.cluster.client().resource_of(object).find(text(&object["metadata"]["name"])).unwrap()
    }

    /// The release's ServiceAccount, once the API server's authorizer knows of all its roles.
    pub fn account(&self) -> Access {
        let manifest = self.manifest();
        let name = text(&manifest.pod()["spec"]["serviceAccountName"]);
        let access = self.cluster.service_account(&self.namespace, name).unwrap();
        let client = access.client().unwrap();
        let mut bindings = [manifest.all("RoleBinding"), manifest.all("ClusterRoleBinding")].concat();
        bindings.retain(|binding| binding["subjects"][0]["name"] == name);
        let bound = Vec::from_iter(bindings.iter().map(|binding| binding.name()));
        let roles = [manifest.all("Role"), manifest.all("ClusterRole")].concat();
        for role in roles.into_iter().filter(|role| bound.contains(&role.name())) {
            let namespace = role["metadata"]["namespace"].as_str().unwrap_or(&self.namespace);
            let review = json!({
                "apiVersion": "authorization.k8s.io/v1",
                "kind": "SelfSubjectRulesReview",
                "spec": {"namespace": namespace},
            });
            eventually(&format!("{} is in force", role["metadata"]["name"]), || {
                let answer = client.create(&review).unwrap();
                let granted = items(&answer["status"]["resourceRules"]);
                items(&role["rules"]).iter().all(|rule| granted.contains(rule))
            });
        }
        access
    }

    /// The container's command line and environment, under the pod's ServiceAccount. Only the bind
    /// addresses and the mount paths differ.
    pub fn launch(&self) -> Launch {
        let manifest = self.manifest();
        let mounts = self.mount_secrets(&manifest);
        let as_the_kubelet = |text: &str| {
            mounts.iter().fold(text.replace("$$", "$"), |text, (path, folder)| text.replace(path, folder))
        };
        let launch = Launch::bare(BINARY)
            .args(manifest.arguments().into_iter().map(as_the_kubelet))
            .env("KUBECONFIG", self.account().kubeconfig().unwrap().to_str().unwrap());
        (items(&manifest.container()["env"]).iter())
            .fold(launch, |launch, variable| {
                launch.env(text(&variable["name"]), &as_the_kubelet(text(&variable["value"])))
            })
            .on_loopback()
    }

    /// The folder that stands for a volume of the pod.
    pub fn mounted(&self, volume: &str) -> PathBuf {
        self.cluster.scratch().path().join(&self.namespace).join(volume)
    }

    /// Writes each mounted Secret to a folder. Returns pairs of mount path and folder.
    fn mount_secrets(&self, manifest: &Manifest) -> Vec<(String, String)> {
        let secrets = self.cluster.client().resource("v1", "Secret").within(&self.namespace);
        let mount = |mount: &Value| {
            let volumes = items(&manifest.pod()["spec"]["volumes"]);
            let volume = volumes.iter().find(|volume| volume["name"] == mount["name"]).unwrap();
            let secret = secrets.get(text(&volume["secret"]["secretName"])).unwrap();
            let folder = self.mounted(text(&mount["name"]));
            std::fs::create_dir_all(&folder).unwrap();
            for (key, value) in secret["data"].as_object().unwrap() {
                std::fs::write(folder.join(key), BASE64_STANDARD.decode(text(value)).unwrap()).unwrap();
            }
            (text(&mount["mountPath"]).to_owned(), folder.to_str().unwrap().to_owned())
        };
        items(&manifest.container()["volumeMounts"]).iter().map(mount).collect()
    }
}
