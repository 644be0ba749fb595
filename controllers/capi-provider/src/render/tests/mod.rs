mod certificates;
mod customising;
mod images;
mod patches;
mod releases;
mod retargeting;
mod substitution;

use serde_json::{Value, json};

use super::{Images, Rendered, Settings, finish, parse};
use crate::{
    config::Variables,
    flags::Issuer,
    provider::{Fault, Provider},
};

const DEPLOYMENT: &str = "
apiVersion: apps/v1
kind: Deployment
metadata: {name: capx-controller-manager, namespace: old, labels: {tier: '2'}}
spec:
  template:
    spec:
      tolerations: [{key: shipped}]
      initContainers: [{name: init, image: 'r.example/team/init:v1'}]
      containers:
      - {name: proxy, image: 'r.example:5000/proxy:v1@sha256:abc'}
      - name: manager
        image: r.example/team/capx:v1
        args: [--leader-elect, --v=0, '--feature-gates=B=true,A=True,A2=true']
        env: [{name: A, value: '1'}, {name: B, value: '2'}]
        livenessProbe: {httpGet: {path: /healthz}}
        readinessProbe: {exec: {command: [ready]}}
";

fn variables(pairs: &[(&str, &str)]) -> Variables {
    pairs.iter().map(|(name, value)| ((*name).to_owned(), (*value).to_owned())).collect()
}

/// How provider `infrastructure-x` in namespace `new` is rendered.
struct Case {
    spec: Value,
    variables: Variables,
    images: Images,
    issuer: Issuer,
}

impl Case {
    fn new(spec: Value) -> Self {
        Self { spec, variables: Variables::new(), images: Images::default(), issuer: Issuer::CertManager }
    }

    fn render(&self, documents: &[&str]) -> Result<Rendered, Fault> {
        let mut object =
            json!({"metadata": {"name": "x", "namespace": "new", "uid": "u"}, "spec": self.spec});
        object["spec"]["type"] = "infrastructure".into();
        let is_namespaced = |api_version: &str, kind: &str| {
            let is_global = ["Cluster", "CustomResource", "Mutating", "Validating", "APIService"];
            (!api_version.contains("unserved")).then(|| !is_global.iter().any(|it| kind.starts_with(it)))
        };
        let settings = Settings {
            provider: &Provider::new(object).unwrap(),
            images: &self.images,
            issuer: self.issuer,
            is_namespaced: &is_namespaced,
        };
        finish(parse(&documents.join("\n---\n"), "", &self.variables)?, &settings)
    }

    #[track_caller]
    fn objects(&self, documents: &[&str]) -> Vec<Value> {
        self.render(documents).unwrap().objects
    }

    #[track_caller]
    fn fails(&self, documents: &[&str], reason: &str, part: &str) -> String {
        let fault = self.render(documents).err().unwrap_or_else(|| panic!("no fault says {part:?}"));
        assert!(fault.reason == reason && fault.message.contains(part), "{fault:?}");
        fault.message
    }
}

fn pod(workload: &Value) -> &Value {
    &workload["spec"]["template"]["spec"]
}

fn object(api_version: &str, kind: &str, name: &str, rest: &str) -> String {
    format!("apiVersion: {api_version}\nkind: {kind}\nmetadata: {{name: {name}, namespace: old}}\n{rest}")
}
