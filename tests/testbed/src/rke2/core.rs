//! Plays Cluster API's core for one Cluster.

use std::collections::HashSet;
use std::sync::Arc;

use anyhow::{Context, Result};
use serde_json::{Value, json};

use super::api::{BOOTSTRAP_API, CLUSTER_LABEL, INFRASTRUCTURE_API};
use super::farm::Farm;
use super::sim::{Hub, Kind};
use super::site::tolerate;
use super::status::Stage;
use super::{is_deleting, is_server, items, name_of, text};
use crate::resource::Resource;

const CLUSTER_FINALIZER: &str = "cluster.cluster.x-k8s.io";
const MACHINE_FINALIZER: &str = "machine.cluster.x-k8s.io";

pub(super) struct Core {
    pub(super) hub: Arc<Hub>,
    pub(super) name: String,
    pub(super) uid: Value,
    pub(super) domains: Vec<String>,
    pub(super) holds_infrastructure: bool,
    pub(super) holds_drain: bool,
    /// The Machines that own their config and infrastructure object by now.
    pub(super) owners: HashSet<String>,
    pub(super) drained: HashSet<String>,
}

impl Core {
    /// A failure with one Machine does not hold up the others.
    pub(super) fn pass(&mut self, farm: &mut Farm) -> Result<()> {
        let cluster = self.hub.cached(Kind::Cluster, &self.name);
        let Some(cluster) = cluster.filter(|it| it["metadata"]["uid"] == self.uid) else { return Ok(()) };
        let machines = self.hub.cached_machines(&self.name);
        let mut outcome = self.tend_cluster(&cluster, &machines, farm);
        if cluster["spec"]["paused"] == true {
            return outcome;
        }
        for machine in &machines {
            farm.host(name_of(machine));
        }
        for machine in &machines {
            let tended = if is_deleting(machine) {
                // Core does not drain a Node whose cluster is going, or would have no server left.
                let has_future =
                    !is_deleting(&cluster) && machines.iter().any(|it| is_server(it) && !is_deleting(it));
                self.delete_machine(machine, has_future, farm)
            } else {
                self.run_machine(machine.clone(), farm)
            };
            outcome = outcome.and(tended.with_context(|| format!("Machine {}", name_of(machine))));
        }
        outcome
    }

    fn tend_cluster(&self, cluster: &Value, machines: &[Value], farm: &Farm) -> Result<()> {
        let control_plane = self.hub.cached(Kind::ControlPlane, &self.name);
        if is_deleting(cluster) {
            return self.delete_cluster(cluster, control_plane.as_ref(), machines);
        }
        if let Some(control_plane) = &control_plane {
            self.own(cluster, control_plane)?;
        }
        let mut wanted = with_finalizer(cluster, CLUSTER_FINALIZER);
        if !self.holds_infrastructure && wanted["spec"]["controlPlaneEndpoint"]["port"].is_null() {
            wanted["spec"]["controlPlaneEndpoint"] =
                json!({"host": "127.0.0.1", "port": farm.endpoint.port()});
        }
        let cluster = self.save(cluster, &wanted)?;
        let mut wanted = cluster.clone();
        if !self.holds_infrastructure {
            self.hub.contract.describe_infrastructure(&mut wanted, &self.domains);
        }
        // Clusters that share an API server look initialized before they have a server.
        if control_plane.is_some_and(|it| it["status"]["initialization"]["controlPlaneInitialized"] == true)
            && farm.hosts.values().any(|host| host.has_booted)
        {
            self.hub.contract.describe_initialized(&mut wanted);
        }
        self.save_status(&cluster, &wanted)
    }

    fn delete_cluster(
        &self,
        cluster: &Value,
        control_plane: Option<&Value>,
        machines: &[Value],
    ) -> Result<()> {
        let mut doomed: Vec<_> = machines.iter().filter(|it| !is_server(it)).collect();
        if doomed.is_empty() {
            doomed.extend(control_plane);
        }
        if doomed.is_empty() {
            doomed.extend(machines);
        }
        for object in doomed.iter().filter(|it| !is_deleting(it)) {
            tolerate(404, self.hub.client.resource_of(object).delete(name_of(object)))?;
        }
        if doomed.is_empty() {
            self.save(cluster, &without_finalizer(cluster, CLUSTER_FINALIZER))?;
        }
        Ok(())
    }

    fn run_machine(&mut self, machine: Value, farm: &mut Farm) -> Result<()> {
        let name = name_of(&machine);
        let mut wanted = with_finalizer(&machine, MACHINE_FINALIZER);
        let config = self.hub.cached(Kind::Config, text(&machine["spec"]["bootstrap"]["configRef"]["name"]));
        if let Some(Value::String(secret)) = config.as_ref().map(|it| &it["status"]["dataSecretName"]) {
            wanted["spec"]["bootstrap"]["dataSecretName"] = secret.as_str().into();
        }
        let saved = self.save(&machine, &wanted)?;
        if !self.owners.contains(name) {
            for (resource, part) in self.parts(&machine) {
                self.own(&machine, &resource.get(part)?)?;
            }
            self.owners.insert(name.into());
        }
        if let Some(secret) = saved["spec"]["bootstrap"]["dataSecretName"].as_str() {
            farm.provision(&saved, || Ok(self.hub.resource("v1", "Secret").get(secret)?))?;
        }
        let mut wanted = saved.clone();
        self.hub.contract.describe_machine(&mut wanted, farm.host(name));
        self.save_status(&saved, &wanted)
    }

    fn delete_machine(&mut self, machine: &Value, has_future: bool, farm: &mut Farm) -> Result<()> {
        let name = name_of(machine);
        let annotations = machine["metadata"]["annotations"].as_object().into_iter().flatten();
        let has = |prefix: &str| annotations.clone().any(|(key, _)| key.starts_with(prefix));
        let is_due = has_future && farm.host(name).has_booted && !self.drained.contains(name);
        let drains = is_due && !has("machine.cluster.x-k8s.io/exclude-node-draining");
        let stage = if is_due && has("pre-drain.delete.hook.machine.cluster.x-k8s.io") {
            Some(Stage::PreDrainHook)
        } else if drains && self.holds_drain {
            Some(Stage::Drain)
        } else {
            if drains {
                farm.drain(name)?;
                self.drained.insert(name.into());
            }
            has("pre-terminate.delete.hook.machine.cluster.x-k8s.io").then_some(Stage::PreTerminateHook)
        };
        if let Some(stage) = stage {
            let mut wanted = machine.clone();
            self.hub.contract.describe_machine(&mut wanted, farm.host(name));
            self.hub.contract.describe_deletion(&mut wanted, stage);
            return self.save_status(machine, &wanted);
        }
        farm.destroy(name)?;
        for (resource, part) in self.parts(machine) {
            tolerate(404, resource.delete(part))?;
        }
        self.save(machine, &without_finalizer(machine, MACHINE_FINALIZER)).map(drop)
    }

    /// A Machine's config and infrastructure object.
    fn parts<'a>(&self, machine: &'a Value) -> Vec<(Resource, &'a str)> {
        let spec = &machine["spec"];
        let parts = [
            (BOOTSTRAP_API, &spec["bootstrap"]["configRef"]),
            (INFRASTRUCTURE_API, &spec["infrastructureRef"]),
        ];
        let locate = |(api_version, reference): (&str, &'a Value)| {
            Some((self.hub.resource(api_version, reference["kind"].as_str()?), reference["name"].as_str()?))
        };
        parts.into_iter().filter_map(locate).collect()
    }

    fn own(&self, owner: &Value, object: &Value) -> Result<()> {
        let mut references = items(&object["metadata"]["ownerReferences"]).to_vec();
        if references.iter().any(|it| it["uid"] == owner["metadata"]["uid"]) {
            return Ok(());
        }
        references.retain(|it| it["controller"] != true);
        references.push(json!({
            "apiVersion": owner["apiVersion"],
            "kind": owner["kind"],
            "name": name_of(owner),
            "uid": owner["metadata"]["uid"],
            "controller": true,
            "blockOwnerDeletion": true,
        }));
        let metadata = json!({
            "resourceVersion": object["metadata"]["resourceVersion"],
            "ownerReferences": references,
            "labels": {CLUSTER_LABEL: self.name},
        });
        self.hub.client.resource_of(object).patch(name_of(object), &json!({"metadata": metadata}))?;
        Ok(())
    }

    fn save(&self, object: &Value, wanted: &Value) -> Result<Value> {
        Ok(if object == wanted { object.clone() } else { self.hub.client.replace(wanted)? })
    }

    fn save_status(&self, object: &Value, wanted: &Value) -> Result<()> {
        if object["status"] != wanted["status"] {
            self.hub.client.resource_of(object).replace_status(wanted)?;
        }
        Ok(())
    }
}

fn with_finalizer(object: &Value, finalizer: &str) -> Value {
    let mut finalizers = items(&object["metadata"]["finalizers"]).to_vec();
    if !finalizers.iter().any(|it| it == finalizer) {
        finalizers.push(finalizer.into());
    }
    let mut object = object.clone();
    object["metadata"]["finalizers"] = finalizers.into();
    object
}

fn without_finalizer(object: &Value, finalizer: &str) -> Value {
    let mut object = object.clone();
    if let Some(Value::Array(finalizers)) = object["metadata"].get_mut("finalizers") {
        finalizers.retain(|it| it != finalizer);
    }
    object
}
