//! Applies `deployment`, `manager` and `additionalDeployments`.
//!
//! Flags and variables end up in the order and form that the Cluster API Operator gives them, since any other
//! pod template would restart the provider in a takeover. Where its order is random, ours is by name.

use std::collections::{BTreeMap, HashSet};

use fleetwright_apply::json::{self, entries, items, text};
use fleetwright_runtime::duration;
use serde_json::Value;

use super::object::{DEPLOYMENT, Object, POD};

/// The containers that were given an `imageUrl`, by their object's number and their name.
pub(super) type Pinned = HashSet<(usize, String)>;

/// Fields of `manager` whose text is a flag's value.
const TEXT_FLAGS: [(&[&str], &str); 7] = [
    (&["cacheNamespace"], "--namespace"),
    (&["health", "healthProbeBindAddress"], "--health-addr"),
    (&["metrics", "bindAddress"], "--metrics-bind-addr"),
    (&["metrics", "diagnosticsAddress"], "--diagnostics-address"),
    (&["webhook", "host"], "--webhook-host"),
    (&["webhook", "certDir"], "--webhook-cert-dir"),
    (&["profilerAddress"], "--profiler-address"),
];

const LEASE_FLAGS: [(&str, &str); 3] = [
    ("leaseDuration", "--leader-elect-lease-duration"),
    ("renewDeadline", "--leader-elect-renew-deadline"),
    ("retryPeriod", "--leader-elect-retry-period"),
];

pub(super) fn customise(objects: &mut [Object], spec: &Value) -> Result<Pinned, String> {
    let mut deployments: Vec<_> = objects.iter_mut().filter(|object| object.is(DEPLOYMENT)).collect();
    let is_alone = deployments.len() == 1;
    let mut pinned = Pinned::new();
    for object in &mut deployments {
        let name = object.name();
        let (wishes, field) = if is_alone || name.starts_with("ca") && name.ends_with("-controller-manager") {
            (spec, "spec".to_owned())
        } else {
            // Shown only if there is such an entry, so the name is no secret.
            (&spec["additionalDeployments"][name], format!("spec.additionalDeployments[{name:?}]"))
        };
        deployment(object, &wishes["deployment"], &mut pinned)
            .map_err(|problem| format!("{field}.deployment.{problem}"))?;
        if wishes["manager"].is_object() {
            let place = object.to_string();
            let containers = object.containers("containers");
            let position =
                containers.iter().position(|container| container["name"] == "manager").unwrap_or(0);
            let container = containers.get_mut(position);
            let container = container.ok_or_else(|| format!("{field}.manager: {place} has no container"))?;
            manager(container, &wishes["manager"]).map_err(|problem| format!("{field}.manager.{problem}"))?;
        }
    }
    Ok(pinned)
}

fn deployment(object: &mut Object, wishes: &Value, pinned: &mut Pinned) -> Result<(), String> {
    if let Some(spec) = object.value.get_mut("spec") {
        replace(spec, "replicas", &wishes["replicas"]);
    }
    if let Some(pod) = json::at_mut(&mut object.value, &POD) {
        for field in ["affinity", "imagePullSecrets", "nodeSelector", "serviceAccountName", "tolerations"] {
            replace(pod, field, &wishes[field]);
        }
    }
    let (number, place) = (object.number, object.to_string());
    for wish in items(&wishes["containers"]) {
        let name = text(&wish["name"]);
        let Some(container) = object.containers("containers").iter_mut().find(|it| it["name"] == name) else {
            return Err(format!("containers: {place} has no container {name:?}; correct the name"));
        };
        for (flag, value) in entries(&wish["args"]) {
            set_flag(container, flag, text(value));
        }
        for variable in items(&wish["env"]) {
            if let Some(env) = list(container, "env") {
                if let Some(position) = env.iter().position(|it| it["name"] == variable["name"]) {
                    env.remove(position);
                }
                env.push(variable.clone());
            }
        }
        replace(container, "command", &wish["command"]);
        replace(container, "resources", &wish["resources"]);
        if !text(&wish["imageUrl"]).is_empty() {
            replace(container, "image", &wish["imageUrl"]);
            pinned.insert((number, name.to_owned()));
        }
    }
    Ok(())
}

fn manager(container: &mut Value, wishes: &Value) -> Result<(), String> {
    for (flag, value) in flags(wishes)? {
        set_flag(container, &flag, &value);
    }
    for (probe, field) in
        [("livenessProbe", "livenessEndpointName"), ("readinessProbe", "readinessEndpointName")]
    {
        let name = text(&wishes["health"][field]);
        if !name.is_empty() && container[probe]["httpGet"].is_object() {
            json::set(container, &[probe, "httpGet", "path"], &format!("/{name}").into());
        }
    }
    if entries(&wishes["featureGates"]).next().is_some() {
        let shipped = items(&container["args"]).iter().find_map(|arg| value_of("--feature-gates", arg));
        let gates = merge_gates(shipped.unwrap_or(""), &wishes["featureGates"]);
        set_flag(container, "--feature-gates", &gates);
    }
    for (flag, value) in entries(&wishes["additionalArgs"]) {
        if items(&container["args"]).iter().any(|arg| value_of(flag, arg).is_some()) {
            return Err(format!(
                "additionalArgs: {flag:?} is already set; to change it, use deployment.containers[].args"
            ));
        }
        set_flag(container, flag, text(value));
    }
    Ok(())
}

/// The flags that do not depend on the container, in order.
fn flags(wishes: &Value) -> Result<Vec<(String, String)>, String> {
    let mut flags = Vec::new();
    let mut add =
        |flag: &str, value: Option<String>| flags.extend(value.map(|value| (flag.to_owned(), value)));
    let filled = |value: &Value| Some(text(value).to_owned()).filter(|text| !text.is_empty());
    let number = |value: &Value, unset: Option<i64>| {
        value.as_i64().filter(|&n| Some(n) != unset).map(|n| n.to_string())
    };

    for (kind, count) in entries(&wishes["controller"]["groupKindConcurrency"]) {
        add(&format!("--{}-concurrency", kind.to_lowercase()), number(count, None));
    }
    add("--max-concurrent-reconciles", number(&wishes["maxConcurrentReconciles"], Some(0)));
    for (path, flag) in TEXT_FLAGS {
        add(flag, filled(json::at(wishes, path)));
    }
    let election = &wishes["leaderElection"];
    add("--leader-elect", election["leaderElect"].as_bool().map(|elect| elect.to_string()));
    if election["leaderElect"] == true {
        let lease = filled(&election["resourceNamespace"]).zip(filled(&election["resourceName"]));
        add("--leader-election-id", lease.map(|(namespace, name)| format!("{namespace}/{name}")));
        for (field, flag) in LEASE_FLAGS {
            add(flag, seconds(election, field).map_err(|problem| format!("leaderElection.{problem}"))?);
        }
    }
    // Not every provider knows this flag, so false is left unsaid.
    add(
        "--insecure-diagnostics",
        (wishes["metrics"]["insecureDiagnostics"] == true).then(|| "true".to_owned()),
    );
    add("--webhook-port", number(&wishes["webhook"]["port"], None));
    add("--sync-period", seconds(wishes, "syncPeriod")?);
    add("--v", number(&wishes["verbosity"], Some(1)));
    Ok(flags)
}

/// A duration to the nearest second, unless that is zero.
fn seconds(parent: &Value, field: &str) -> Result<Option<String>, String> {
    let written = text(&parent[field]);
    if written.is_empty() {
        return Ok(None);
    }
    let duration = duration::parse(written).map_err(|error| format!("{field}: {error}"))?;
    let seconds = (duration.as_millis() + 500) / 1000;
    Ok((seconds > 0).then(|| format!("{seconds}s")))
}

fn merge_gates(shipped: &str, wishes: &Value) -> String {
    let shipped =
        shipped.split(',').filter_map(|gate| gate.split_once('=')).map(|(name, on)| (name, on == "true"));
    let wished = entries(wishes).map(|(name, on)| (name.as_str(), on.as_bool() == Some(true)));
    let gates: BTreeMap<_, _> = shipped.chain(wished).collect();
    let mut gates: Vec<_> = gates.into_iter().map(|(name, on)| format!("{name}={on}")).collect();
    // As whole texts, in which `A2=` comes before `A=`.
    gates.sort();
    gates.join(",")
}

fn value_of<'a>(flag: &str, arg: &'a Value) -> Option<&'a str> {
    text(arg).strip_prefix(flag)?.strip_prefix('=')
}

fn set_flag(container: &mut Value, flag: &str, value: &str) {
    let Some(args) = list(container, "args") else { return };
    let new = Value::from(format!("{flag}={value}"));
    match args.iter_mut().find(|arg| value_of(flag, arg).is_some()) {
        Some(arg) => *arg = new,
        None => args.push(new),
    }
}

/// Made if it is absent. Anything else in its place is left for the API server to refuse.
fn list<'a>(parent: &'a mut Value, field: &str) -> Option<&'a mut Vec<Value>> {
    let list = parent.as_object_mut()?.entry(field).or_insert(Value::Null);
    if list.is_null() {
        *list = Value::Array(Vec::new());
    }
    list.as_array_mut()
}

/// Null and the empty string mean that nothing was asked for. An empty list or map clears the field.
fn replace(parent: &mut Value, field: &str, new: &Value) {
    if !new.is_null() && new != "" {
        json::set(parent, &[field], new);
    }
}
