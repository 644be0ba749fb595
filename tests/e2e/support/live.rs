//! One object in a cluster, as a person with kubectl handles it.

use fleetwright_testbed::{Client, Resource, eventually};
use serde_json::{Value, json};

use super::{Manifest, items};

#[derive(Clone)]
pub struct Live {
    client: Client,
    resource: Resource,
    name: String,
    title: String,
}

impl Live {
    /// The object that `manifest` names. It need not exist.
    pub fn new(client: &Client, manifest: &Value) -> Self {
        let name = manifest.name().to_owned();
        let title = format!("{} {name}", manifest["kind"]);
        Self { client: client.clone(), resource: client.resource_of(manifest), title, name }
    }

    #[track_caller]
    pub fn get(&self) -> Value {
        self.resource.get(&self.name).unwrap()
    }

    #[track_caller]
    pub fn exists(&self) -> bool {
        self.resource.find(&self.name).unwrap().is_some()
    }

    #[track_caller]
    pub fn assert_exists(&self) {
        assert!(self.exists(), "{} is gone", self.title);
    }

    /// A ConfigMap's `value` key.
    #[track_caller]
    pub fn value(&self) -> Value {
        self.get()["data"]["value"].take()
    }

    /// A merge patch, or a JSON patch when it is an array.
    #[track_caller]
    pub fn edit(&self, patch: Value) -> Value {
        self.resource.patch(&self.name, &patch).unwrap()
    }

    #[track_caller]
    pub fn set_value(&self, value: &str) -> Value {
        self.edit(json!({"data": {"value": value}}))
    }

    #[track_caller]
    pub fn annotate(&self, key: &str, value: impl Into<Value>) -> Value {
        self.edit(json!({"metadata": {"annotations": {key: value.into()}}}))
    }

    #[track_caller]
    pub fn label(&self, key: &str, value: impl Into<Value>) -> Value {
        self.edit(json!({"metadata": {"labels": {key: value.into()}}}))
    }

    /// Reports `status` for the present generation, as the object's controller would.
    #[track_caller]
    pub fn report(&self, status: Value) {
        let observed = json!({"observedGeneration": self.get()["metadata"]["generation"]});
        self.resource.patch_status(&self.name, &observed.with(status)).unwrap();
    }

    /// Adds someone else's finalizer.
    #[track_caller]
    pub fn hold(&self) {
        self.edit(json!({"metadata": {"finalizers": ["example.com/hold"]}}));
    }

    #[track_caller]
    pub fn let_go(&self) {
        self.edit(json!({"metadata": {"finalizers": null}}));
    }

    #[track_caller]
    pub fn delete(&self) {
        self.resource.delete(&self.name).unwrap();
    }

    /// Waits until the object exists and passes `check`.
    #[track_caller]
    pub fn until(&self, what: &str, check: impl Fn(&Value) -> bool) -> Value {
        eventually(&format!("{} {what}", self.title), || {
            let object = self.resource.get(&self.name).map_err(|error| error.to_string())?;
            if check(&object) {
                return Ok(object);
            }
            Err(object.with(json!({"metadata": {"managedFields": null}})).to_string())
        })
    }

    #[track_caller]
    pub fn until_present(&self) -> Value {
        self.until("exists", |_| true)
    }

    #[track_caller]
    pub fn until_value(&self, value: &str) -> Value {
        self.until(&format!("holds {value:?}"), |map| map["data"]["value"] == value)
    }

    #[track_caller]
    pub fn until_gone(&self) {
        eventually(&format!("{} is gone", self.title), || match self.resource.find(&self.name).unwrap() {
            Some(object) => Err(object.with(json!({"metadata": {"managedFields": null}})).to_string()),
            None => Ok(()),
        });
    }

    /// Waits for a Warning Event about this object whose reason or message contains `text`.
    #[track_caller]
    pub fn until_warning(&self, text: &str) {
        let path =
            format!("/api/v1/events?fieldSelector=type=Warning,involvedObject.uid={}", self.get().uid());
        eventually(&format!("there is a Warning about {text:?}"), || {
            let events = self.client.get(&path).unwrap();
            let line = |event: &Value| format!("{} {}\n", event["reason"], event["message"]);
            let said: String = items(&events["items"]).iter().map(line).collect();
            if said.contains(text) { Ok(()) } else { Err(said) }
        });
    }

    /// Every state since `earlier`, so that a test can see those that last only a moment.
    #[track_caller]
    pub fn history_since(&self, earlier: &Value) -> Vec<Value> {
        let now = self.resource.find(&self.name).unwrap();
        let is_now = |state: &Value| now.as_ref().is_some_and(|now| now.version() == state.version());
        let mut states = Vec::new();
        if is_now(earlier) {
            return states;
        }
        for event in self.resource.watch(earlier.version()).unwrap() {
            let event = event.unwrap();
            if event["object"].name() == self.name {
                states.push(event["object"].clone());
                if is_now(&event["object"]) || (now.is_none() && event["type"] == "DELETED") {
                    break;
                }
            }
        }
        states
    }
}
