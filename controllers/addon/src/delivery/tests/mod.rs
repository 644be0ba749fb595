//! Plans against a pretend hub, which stores works as JSON and executes steps on them.

mod hooks;
mod hosted;
mod packing;
mod rendering;
mod status;
mod works;

use std::{collections::BTreeMap, sync::Arc, time::Instant};

use fleetwright_apply::json::{entries, items, set};
use fleetwright_runtime::{Key, client::RawObject};
use jiff::Timestamp;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Condition;
use serde_json::{Value, json};

use super::{Plan, Works, memory::Memory, names, plan, step::Step, work::Work};
use crate::{
    subject::{Cluster, Content, Installation, Sources},
    verdict::find,
};

const DEPLOY: &str = "c1/addon-a-deploy-0";
const NO_WRITES: [&str; 0] = [];

enum Gate {
    Admitted,
    Held,
    Missing,
    Foreign,
}

/// Add-on `a` on cluster `c1`.
struct Hub {
    uid: &'static str,
    template: Value,
    config: Option<Value>,
    hashes: BTreeMap<String, String>,
    gate: Gate,
    cluster: Option<Cluster>,
    hosting: Option<(&'static str, bool)>,
    is_deleted: bool,
    finalizers: Vec<String>,
    conditions: Vec<Condition>,
    works: BTreeMap<String, Value>,
    created: u32,
    memory: Memory,
    now: Instant,
}

impl Hub {
    fn new(manifests: impl IntoIterator<Item = Value>) -> Self {
        Self {
            uid: "first",
            template: json!({"agentSpec": {"workload": {"manifests": Vec::from_iter(manifests)}}}),
            config: None,
            hashes: BTreeMap::from([("addontemplates.g//t".to_owned(), "1".to_owned())]),
            gate: Gate::Admitted,
            cluster: Some(Cluster::default()),
            hosting: None,
            is_deleted: false,
            finalizers: Vec::new(),
            conditions: Vec::new(),
            works: BTreeMap::new(),
            created: 0,
            memory: Memory::default(),
            now: Instant::now(),
        }
    }

    fn with(self, config: Value) -> Self {
        Self { config: Some(config), ..self }
    }

    /// Every work is applied and available, and every Deployment ready.
    fn installed(mut self) -> Self {
        self.pass();
        for key in self.works.keys().cloned().collect::<Vec<_>>() {
            self.report(&key, "True", json!({"ReadyReplicas": 1}));
        }
        assert_eq!(self.pass(), NO_WRITES);
        self
    }

    fn edit(&mut self, manifests: impl IntoIterator<Item = Value>) {
        self.template["agentSpec"]["workload"]["manifests"] = Value::from_iter(manifests);
        self.hashes.values_mut().for_each(|hash| hash.push('+'));
    }

    fn cached(&self) -> Vec<Arc<Work>> {
        let project = |work: &Value| Work::project(&RawObject::new(work.to_string()).unwrap());
        self.works.values().filter_map(project).map(Arc::new).collect()
    }

    fn plan(&mut self) -> Plan {
        let sources = Sources { template: &self.template, config: self.config.as_ref() };
        let installation = Installation {
            key: &Key::new("c1", "a"),
            uid: self.uid,
            is_deleted: self.is_deleted,
            finalizers: &self.finalizers,
            conditions: &self.conditions,
            cluster: self.cluster.as_ref(),
            hosting: self.hosting,
            hashes: &self.hashes,
            content: match self.gate {
                Gate::Admitted => Content::Admitted(sources),
                Gate::Held => Content::Held(Some(sources)),
                Gate::Missing => Content::Missing("AddOnTemplate t does not exist; create it"),
                Gate::Foreign => Content::Foreign,
            },
        };
        plan::decide(&installation, &self.cached(), &mut self.memory, self.now)
    }

    /// Plans and executes, and lists the writes to works.
    fn pass(&mut self) -> Vec<String> {
        let plan = self.plan();
        self.finalizers = plan.finalizers;
        for verdict in &plan.verdicts {
            verdict.set(&mut self.conditions, Timestamp::UNIX_EPOCH);
        }
        plan.steps.iter().map(|step| format!("{} {}", self.execute(step), step.key())).collect()
    }

    fn execute(&mut self, step: &Step) -> &'static str {
        let key = step.key().to_string();
        match step {
            Step::Create(wanted) => {
                self.created += 1;
                let mut work = wanted.object.clone();
                merge(&mut work, &json!({"metadata": {"generation": 1, "uid": self.created.to_string()}}));
                assert!(self.works.insert(key, work).is_none());
                "create"
            }
            Step::Update(wanted, live) => {
                self.change(&key, wanted.patch(&live.uid));
                let owners = &wanted.object["metadata"]["ownerReferences"];
                self.change(&key, json!({"metadata": {"ownerReferences": owners}}));
                "update"
            }
            Step::Delete(_) => {
                self.works.remove(&key).unwrap();
                "delete"
            }
        }
    }

    fn change(&mut self, key: &str, patch: Value) {
        let work = self.works.get_mut(key).unwrap();
        let before = work["spec"].clone();
        merge(work, &patch);
        if work["spec"] != before {
            work["metadata"]["generation"] = json!(work["metadata"]["generation"].as_i64().unwrap() + 1);
        }
    }

    /// Answers as the agent does, with the same feedback for every object.
    fn report(&mut self, key: &str, applied: &str, feedback: Value) {
        let generation = &self.works[key]["metadata"]["generation"];
        let conditions = [("Applied", applied), ("Available", "True")].map(|(kind, status)| {
            json!({"type": kind, "status": status, "observedGeneration": generation, "message": "said the agent"})
        });
        let values = Value::from_iter(entries(&feedback).map(|(name, value)| {
            let kind = if value.is_string() { "string" } else { "integer" };
            json!({"name": name, "fieldValue": {kind: value}})
        }));
        let manifests = Value::from_iter(self.manifests(key).iter().map(|manifest| {
            let meta = super::manifest::Identity::of(manifest).reference();
            json!({"resourceMeta": meta, "statusFeedback": {"values": values}})
        }));
        self.change(
            key,
            json!({"status": {"conditions": conditions, "resourceStatus": {"manifests": manifests}}}),
        );
    }

    fn terminate(&mut self, key: &str) {
        self.change(key, json!({"metadata": {"deletionTimestamp": "2026-01-01T00:00:00Z"}}));
    }

    fn manifests(&self, key: &str) -> &[Value] {
        items(&self.works[key]["spec"]["workload"]["manifests"])
    }

    fn names(&self, key: &str) -> Vec<&str> {
        self.manifests(key).iter().map(|manifest| manifest["metadata"]["name"].as_str().unwrap()).collect()
    }

    /// The status and reason of a condition, or nothing.
    fn says(&self, kind: &str) -> String {
        find(&self.conditions, kind).map(|it| format!("{} {}", it.status, it.reason)).unwrap_or_default()
    }

    fn message(&self, kind: &str) -> &str {
        &find(&self.conditions, kind).unwrap().message
    }
}

fn merge(value: &mut Value, patch: &Value) {
    for (field, new) in entries(patch) {
        if new.is_object() {
            merge(&mut value[field], new);
        } else {
            set(value, &[field], new);
        }
    }
}

fn patched(mut value: Value, patch: Value) -> Value {
    merge(&mut value, &patch);
    value
}

fn annotated(manifest: Value, key: &str, value: &str) -> Value {
    patched(manifest, json!({"metadata": {"annotations": {key: value}}}))
}

fn object(api_version: &str, kind: &str, name: &str) -> Value {
    json!({"apiVersion": api_version, "kind": kind, "metadata": {"name": name, "namespace": "own"}})
}

fn config_map(name: &str, text: &str) -> Value {
    patched(object("v1", "ConfigMap", name), json!({"data": {"text": text}}))
}

fn workload(api_version: &str, kind: &str, name: &str) -> Value {
    let pod = json!({"containers": [{"name": "c", "image": "q.io/a/x:1"}]});
    patched(object(api_version, kind, name), json!({"spec": {"template": {"spec": pod}}}))
}

fn deployment(name: &str) -> Value {
    workload("apps/v1", "Deployment", name)
}

fn hook() -> Value {
    annotated(workload("batch/v1", "Job", "tidy"), names::HOOK, "")
}
