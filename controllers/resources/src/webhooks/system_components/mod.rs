//! The `system-components-config` webhook: steers pods to the Nodes that are meant for them.

mod toleration;

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use clap::{ArgMatches, Args};
use fleetwright_apply::json;
use fleetwright_runtime::{
    admission::{Answer, Request},
    client::{Query, RawObject, Resource},
    controller::{Built, Definition, Hub},
    options::Switch,
};
use futures::FutureExt;
use serde::Deserialize;
use serde_json::{Value, json};

use self::toleration::Toleration;
use super::{Lookup, Narrow, new_pods, serve, webhook};
use crate::{label_value, read_flags, structured, target_cluster::TargetFlags};

const NAME: &str = "system-components-config";
const CONSIDER: &str = "system-components-config.resources.gardener.cloud/consider";
const SKIP: &str = "system-components-config.resources.gardener.cloud/skip";

/// Gives pods a node selector, and tolerations for the Nodes of system components.
pub const SYSTEM_COMPONENTS_CONFIG: Definition =
    Definition::opt_in(NAME, Flags::augment_args, |flags, hub| build(flags, hub).boxed());

type Labels = BTreeMap<String, String>;
type Tolerations = BTreeSet<Toleration>;

#[derive(Args)]
#[group(id = NAME)]
struct Flags {
    /// The labels of the Nodes whose taints pods tolerate, as a JSON or YAML map
    #[arg(long, value_name = "MAP", default_value = "{}", value_parser = labels)]
    system_components_config_node_selector: Labels,

    /// Labels to lay over each pod's nodeSelector, as a JSON or YAML map
    #[arg(long, value_name = "MAP", default_value = "{}", value_parser = labels)]
    system_components_config_pod_node_selector: Labels,

    /// Tolerations for each pod, as a JSON or YAML list
    #[arg(long, value_name = "LIST", default_value = "[]", value_parser = tolerations)]
    system_components_config_pod_tolerations: Tolerations,

    /// Act only in namespaces labelled system-components-config.resources.gardener.cloud/consider=true
    #[arg(long, switch(false))]
    system_components_config_opt_in: bool,
}

fn labels(text: &str) -> Result<Labels, String> {
    let labels: Labels = structured(text)?;
    for (key, value) in &labels {
        let (domain, name) = key.split_once('/').unwrap_or(("", key));
        let parts =
            domain.split_terminator('.').chain([name]).chain(Some(&**value).filter(|it| !it.is_empty()));
        parts
            .map(label_value)
            .try_for_each(|part| part.map(drop))
            .map_err(|why| format!("label {key:?}: {why}"))?;
    }
    Ok(labels)
}

fn tolerations(text: &str) -> Result<Tolerations, String> {
    let tolerations: Tolerations = structured(text)?;
    let flaw = tolerations.iter().find_map(Toleration::flaw);
    flaw.map_or(Ok(tolerations), |flaw| Err(flaw.to_owned()))
}

async fn build(flags: &ArgMatches, hub: &Hub) -> Built {
    let target = read_flags::<TargetFlags>(flags)?.connect(hub).await?;
    let flags: Flags = read_flags(flags)?;
    let selector =
        flags.system_components_config_node_selector.iter().map(|(key, value)| format!("{key}={value}"));
    let query = Query::all().labels(Vec::from_iter(selector).join(","));
    let nodes = Lookup::new(&target, Resource::nodes(), query, needs_of);
    let handler = Arc::new(Handler {
        nodes: nodes.clone(),
        selector: flags.system_components_config_pod_node_selector,
        tolerations: flags.system_components_config_pod_tolerations,
    });
    let mut hook = webhook(NAME, NAME, new_pods(), &target, move |request| handler.clone().answer(request));
    if flags.system_components_config_opt_in {
        hook = hook.only_in_namespaces_labelled(CONSIDER, "true");
    }
    serve(hook.unless_labelled(SKIP).only_managed_if_separate(&target), vec![nodes])
}

/// What a pod needs to run on a Node. One that takes any pod is not cached.
fn needs_of(node: &RawObject) -> Option<Vec<Toleration>> {
    /// Spares a value tree of the status, which is large and changes often.
    #[derive(Deserialize)]
    struct Node {
        spec: Value,
    }
    let Node { spec } = node.parse().ok()?;
    let needs = Vec::from_iter(json::items(&spec["taints"]).iter().filter_map(Toleration::for_taint));
    (!needs.is_empty()).then_some(needs)
}

struct Handler {
    nodes: Arc<Lookup<Vec<Toleration>>>,
    selector: Labels,
    tolerations: Tolerations,
}

impl Handler {
    async fn answer(self: Arc<Self>, Request { object: pod, .. }: Request) -> Answer {
        if is_a_daemon(&pod) {
            return Answer::allow();
        }
        let mut wanted = self.tolerations.clone();
        let add = |needs: &Vec<Toleration>| {
            for need in needs {
                // The Nodes of a pool repeat each other's taints.
                if !wanted.contains(need) {
                    wanted.insert(need.clone());
                }
            }
        };
        match self.nodes.for_each("", add).await {
            Ok(()) => Answer::change(placed(pod, &self.selector, wanted)),
            Err(error) => Answer::deny(format!("cannot read the taints of the Nodes: {error}")),
        }
    }
}

fn is_a_daemon(pod: &Value) -> bool {
    json::owners(pod).iter().any(|owner| {
        owner["controller"] == true && owner["apiVersion"] == "apps/v1" && owner["kind"] == "DaemonSet"
    })
}

fn placed(mut pod: Value, selector: &Labels, mut wanted: Tolerations) -> Value {
    for (key, value) in selector {
        json::set(&mut pod, &["spec", "nodeSelector", key], &json!(value));
    }
    let (mut all, mut seen) = (Vec::new(), BTreeSet::new());
    for own in json::items(&pod["spec"]["tolerations"]).iter().filter(|own| seen.insert(own.to_string())) {
        wanted.remove(&Toleration::of(own));
        all.push(own.clone());
    }
    all.extend(wanted.iter().map(|toleration| json!(toleration)));
    if !all.is_empty() {
        json::set(&mut pod, &["spec", "tolerations"], &Value::Array(all));
    }
    pod
}

#[cfg(test)]
mod tests {
    use proptest::{collection::vec, prelude::*, test_runner::RngSeed};

    use super::*;

    #[test]
    fn settings_that_would_refuse_every_pod_are_refused_at_the_start() {
        assert_eq!(labels("example.com/pool: system\nempty: ''").unwrap().len(), 2);
        for text in ["a: b,c=d", "a b: c", "a/b/c: d", "a,b/c: d", "[a]"] {
            assert!(labels(text).is_err(), "{text}");
        }
        assert!(
            tolerations("[{operator: Exists}, {key: a, effect: NoExecute, tolerationSeconds: 5}]").is_ok()
        );
        for (text, named) in [
            ("[{key: a, efect: NoSchedule}]", "efect"),
            ("[{key: a, effect: Never}]", "effect"),
            ("[{key: a, operator: In}]", "operator"),
            ("[{key: a, operator: Exists, value: b}]", "value"),
            ("[{value: b}]", "key"),
            ("[{key: a, tolerationSeconds: 5}]", "tolerationSeconds"),
        ] {
            assert!(tolerations(text).unwrap_err().contains(named), "{text}");
        }
    }

    fn items() -> impl Strategy<Value = Vec<Value>> {
        let item = |(key, value)| json!({"key": key, "operator": "Equal", "value": value, "novel": true});
        vec(("[a-c]", "[xy]").prop_map(item), 0..5)
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: RngSeed::Fixed(1),
            failure_persistence: None,
            ..ProptestConfig::default()
        })]

        #[test]
        fn a_second_mutation_changes_nothing_and_the_pods_own_tolerations_stay_whole(own in items(), taints in items()) {
            let selector = Labels::from([("pool".to_owned(), "system".to_owned())]);
            let wanted: Tolerations = taints.iter().filter_map(Toleration::for_taint).collect();
            let once = placed(json!({"spec": {"tolerations": own}}), &selector, wanted.clone());
            let all = json::items(&once["spec"]["tolerations"]);
            prop_assert!(own.iter().all(|item| all.contains(item)));
            prop_assert_eq!(all.len(), BTreeSet::from_iter(own.iter().chain(&taints).map(Value::to_string)).len());
            prop_assert_eq!(placed(once.clone(), &selector, wanted), once);
        }
    }
}
