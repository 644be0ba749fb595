//! Runs the binary as the chart would: with the arguments it renders, under the roles it renders.

use anyhow::Result;
use fleetwright_testbed::{ControlPlane, Launch, Scratch, Tool, eventually, parse_yaml};
use serde_json::{Value, json};

use super::{BINARY, Manifest, items, repository};

/// The chart's value `controllers` that turns these on and all others off.
pub fn only_controllers(names: &[&str]) -> Value {
    let defaults = std::fs::read_to_string(repository("charts/fleetwright/values.yaml")).unwrap();
    let defaults = parse_yaml(&defaults).unwrap().remove(0);
    let switch = |name: &String| (name.clone(), json!({"enabled": names.contains(&name.as_str())}));
    defaults["controllers"].as_object().unwrap().keys().map(switch).collect()
}

/// `helm template`, which needs no cluster.
pub fn render(name: &str, namespace: &str, values: &Value) -> Result<Vec<Value>> {
    let home = Scratch::new()?;
    let helm = Tool::new("helm", home.path(), &home.write("kubeconfig", "")?);
    let chart = repository("charts/fleetwright");
    let arguments = ["template", name, chart.to_str().unwrap(), "--namespace", namespace, "--values=-"];
    parse_yaml(&helm.run_with_input(arguments, &values.to_string())?)
}

pub struct Release {
    /// The ServiceAccount's user name.
    pub user: String,
    pub launch: Launch,
}

impl Release {
    /// Creates the release's ServiceAccount, roles and empty webhook configurations. `prune_rule` may drop
    /// rights from each rule.
    pub fn install(
        cluster: &ControlPlane,
        namespace: &str,
        name: &str,
        values: &Value,
        prune_rule: impl Fn(&mut Value),
    ) -> Self {
        let chart = repository("charts/fleetwright");
        let arguments =
            ["template", name, chart.to_str().unwrap(), "--namespace", namespace, "--values", "-"];
        let mut objects =
            parse_yaml(&cluster.helm().run_with_input(arguments, &values.to_string()).unwrap()).unwrap();
        for rules in objects.iter_mut().filter_map(|object| object.get_mut("rules")?.as_array_mut()) {
            rules.iter_mut().for_each(&prune_rule);
            rules.retain(|rule| !items(&rule["resources"]).is_empty());
        }
        let of_kind = |suffix: &'static str| {
            objects.iter().filter(move |object| object["kind"].as_str().unwrap().ends_with(suffix))
        };
        for object in
            ["ServiceAccount", "Role", "RoleBinding", "WebhookConfiguration"].into_iter().flat_map(of_kind)
        {
            cluster.client().apply(object).unwrap();
        }

        let access =
            cluster.service_account(namespace, of_kind("ServiceAccount").next().unwrap().name()).unwrap();
        let is_bound = |role: &&Value| of_kind("RoleBinding").any(|binding| binding.name() == role.name());
        of_kind("Role").filter(is_bound).for_each(|role| await_effect(cluster, &access.user, role));
        let arguments = items(&of_kind("Deployment").next().unwrap().container()["args"]);
        let launch = Launch::bare(BINARY)
            .args(arguments.iter().filter_map(Value::as_str))
            .args([format!("--kubeconfig={}", access.kubeconfig().unwrap().display())])
            .on_loopback();
        Self { user: access.user, launch }
    }
}

/// The authorizer learns of a new role a moment after it is created.
fn await_effect(cluster: &ControlPlane, user: &str, role: &Value) {
    let rule = items(&role["rules"]).last().unwrap();
    let attributes = json!({
        "namespace": role["metadata"]["namespace"],
        "group": rule["apiGroups"][0],
        "resource": rule["resources"][0],
        "name": rule["resourceNames"][0],
        "verb": rule["verbs"][0],
    });
    let review = json!({
        "apiVersion": "authorization.k8s.io/v1",
        "kind": "SubjectAccessReview",
        "spec": {"user": user, "resourceAttributes": attributes},
    });
    eventually("the role is in effect", || {
        cluster.client().create(&review).unwrap()["status"]["allowed"] == true
    });
}
