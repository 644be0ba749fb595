//! The least that a phase can cost: a bare client makes only the necessary writes, on a control plane of its own.
//!
//! Those are one write of each object that the subject wrote and one of its status, as they were when the phase
//! ended. Nothing is read, watched, converted or admitted, and no agent answers.

use std::collections::{HashMap, HashSet};
use std::time::Instant;

use anyhow::Result;
use fleetwright_testbed::{ApiError, AuditedRequest, Client, ControlPlane, PATIENCE, wait_until};
use serde_json::{Value, json};

use crate::meter::Meter;
use crate::subject;
use crate::workers::in_parallel;

const JSON: &str = "application/json";
const MERGE: &str = "application/merge-patch+json";

/// The necessary writes of one phase, in the order in which the subject first made them.
pub struct Floor {
    phase: String,
    objects: Vec<Written>,
}

#[derive(Default)]
struct Written {
    collection: String,
    name: String,
    is_created: bool,
    is_changed: bool,
    has_status: bool,
    /// As text, since a large phase would not fit otherwise.
    object: String,
}

impl Floor {
    /// Reads the objects that `requests` wrote. `None` if there are none.
    pub fn capture(phase: &str, client: &Client, requests: &[AuditedRequest]) -> Result<Option<Self>> {
        let (mut objects, mut places) = (Vec::<Written>::new(), HashMap::new());
        let mut kinds = HashSet::new();
        for request in requests.iter().filter(|it| it.is_write() && it.code.is_some_and(|code| code < 300)) {
            let AuditedRequest { resource, subresource, namespace, name, .. } = request;
            let segments: Vec<_> = request.uri.split('/').collect();
            let root = segments[..if segments[1] == "api" { 3 } else { 4 }].join("/");
            let scope = if namespace.is_empty() || resource == "namespaces" {
                String::new()
            } else {
                format!("/namespaces/{namespace}")
            };
            let collection = format!("{root}{scope}/{resource}");
            let place = *places.entry((collection.clone(), name.clone())).or_insert_with(|| {
                objects.push(Written { collection, name: name.clone(), ..Written::default() });
                objects.len() - 1
            });
            let written = &mut objects[place];
            written.has_status |= subresource == "status";
            written.is_changed |= subresource.is_empty();
            written.is_created |= subresource.is_empty() && request.code == Some(201);
            kinds.insert((root, resource));
        }
        for (root, resource) in kinds {
            each_object(client, &format!("{root}/{resource}"), |object| {
                let text = |key: &str| object["metadata"][key].as_str().unwrap_or_default().to_owned();
                let scope =
                    Some(text("namespace")).filter(|it| !it.is_empty()).map(|it| format!("/namespaces/{it}"));
                let key = (format!("{root}{}/{resource}", scope.unwrap_or_default()), text("name"));
                if let Some(place) = places.get(&key) {
                    objects[*place].object = portable(object).to_string();
                }
            })?;
        }
        // Pointing webhooks at the subject is no part of the work, and would break a plane without it.
        let is_wiring = |it: &Written| {
            it.collection.ends_with("webhookconfigurations") && it.name.starts_with("fleetwright")
                || it.collection.ends_with("customresourcedefinitions") && !it.is_created
        };
        objects.retain(|written| !written.object.is_empty() && !is_wiring(written));
        Ok((!objects.is_empty()).then(|| Self { phase: phase.into(), objects }))
    }

    /// `plane` must be as the subject found its own, but for the floors of the earlier phases.
    pub fn measure(&self, plane: &ControlPlane, meter: &mut Meter) -> Result<()> {
        // What the driver made for the subject is not part of the floor.
        let given = Vec::from_iter(self.objects.iter().filter(|written| !written.is_created));
        in_parallel(given.len(), |number| given[number].provide(plane.client()))?;
        let (client, driver) = (subject::access(plane)?.client()?, std::process::id());
        let start = meter.start(&self.phase, Some(driver))?;
        in_parallel(self.objects.len(), |number| self.objects[number].write(&client))?;
        meter.finish(start, driver, Instant::now()).map(drop)
    }
}

impl Written {
    fn provide(&self, client: &Client) -> Result<()> {
        let mut object: Value = serde_json::from_str(&self.object)?;
        object["metadata"]["finalizers"].take();
        match self.create(client, &object) {
            Err(error) if error.code != 409 => Err(error.into()),
            _ => Ok(()),
        }
    }

    fn write(&self, client: &Client) -> Result<()> {
        let (mut object, path) =
            (serde_json::from_str::<Value>(&self.object)?, format!("{}/{}", self.collection, self.name));
        let status = object.as_object_mut().and_then(|fields| fields.remove("status"));
        if self.is_created {
            self.create(client, &object)?;
        } else if self.is_changed {
            client.request("PATCH", &path, MERGE, &object)?;
        }
        if self.has_status {
            client.request("PATCH", &format!("{path}/status"), MERGE, &json!({"status": status}))?;
        }
        Ok(())
    }

    /// Another worker may still be making its namespace or its kind.
    fn create(&self, client: &Client, object: &Value) -> Result<Value, ApiError> {
        let answer = wait_until("it can be created", PATIENCE, || {
            match client.request("POST", &self.collection, JSON, object) {
                Err(error) if error.code == 404 => Err(error),
                answer => Ok(answer),
            }
        });
        answer.unwrap_or_else(|error| Err(ApiError { code: 404, message: error.to_string() }))
    }
}

/// Nobody serves conversions on a floor's plane.
pub fn stop_conversions(plane: &ControlPlane) -> Result<()> {
    let crds = plane.client().resource("apiextensions.k8s.io/v1", "CustomResourceDefinition");
    for crd in crds.list()?.iter().filter(|crd| crd["spec"]["conversion"]["strategy"] == "Webhook") {
        let none = json!({"spec": {"conversion": {"strategy": "None", "webhook": null}}});
        crds.patch(crd["metadata"]["name"].as_str().unwrap_or_default(), &none)?;
    }
    Ok(())
}

fn each_object(client: &Client, path: &str, mut each: impl FnMut(Value)) -> Result<()> {
    let mut next = String::new();
    loop {
        let mut page = client.get(&format!("{path}?limit=500&continue={next}"))?;
        page["items"].as_array_mut().map(std::mem::take).into_iter().flatten().for_each(&mut each);
        next = page["metadata"]["continue"].as_str().unwrap_or_default().to_owned();
        if next.is_empty() {
            return Ok(());
        }
    }
}

/// Without what the server that stored it chose.
fn portable(mut object: Value) -> Value {
    let of_metadata = ["creationTimestamp", "generation", "managedFields", "resourceVersion", "uid"];
    for (part, keys) in [("metadata", &of_metadata[..]), ("spec", &["clusterIP", "clusterIPs"])] {
        if let Some(fields) = object.get_mut(part).and_then(Value::as_object_mut) {
            fields.retain(|key, _| !keys.contains(&key.as_str()));
        }
    }
    object
}
