//! Whether a Machine still matches its control plane. In doubt it does, since a mismatch replaces it.

use fleetwright_apis::rke2::CONFIG_FIELDS;
use fleetwright_apply::{
    decode,
    json::{self, entries, text},
};
use fleetwright_runtime::links::digest;
use serde_json::{Value, json};

use super::{names, spec::ControlPlane};
use crate::{capi::Machine, kinds::SERVER_CONFIG};

/// What Rancher Turtles adds to a config that it has annotated.
const AGENT_FILES: [&str; 3] = [
    "/etc/rancher/agent/connect-info-config.json",
    "/etc/rancher/agent/config.yaml",
    "/opt/system-agent-install.sh",
];
const AGENT_COMMAND: &str = "sh /opt/system-agent-install.sh";

const IGNORED_USER_DATA: [&str; 3] = ["ntp", "runcmd", "write_files"];

/// One digest for each of [`CONFIG_FIELDS`].
pub(super) type ConfigDigests = [u64; CONFIG_FIELDS.len()];

/// What is compared of a Machine's RKE2Config.
pub(super) struct MadeFrom<'a> {
    pub(super) digests: ConfigDigests,
    pub(super) has_system_agent: bool,
    /// Its `agentConfig.version`, which only an old provider wrote.
    pub(super) version: &'a str,
}

/// The parts of the spec that differ. `cloned` is the annotations of its infrastructure object.
pub(super) fn differences(
    control_plane: &ControlPlane,
    machine: &Machine,
    config: Option<MadeFrom<'_>>,
    cloned: &Value,
) -> Vec<&'static str> {
    let mut differing = Vec::new();
    if !is_same_version(
        control_plane.version(),
        &machine.version,
        config.as_ref().map_or("", |it| it.version),
    ) {
        differing.push("version");
    }
    let wanted = essence(&control_plane.spec["serverConfig"]);
    let is_same = |recorded: &String| json::from_str(recorded).is_ok_and(|it| essence(&it) == wanted);
    if !machine.meta.annotations.get(SERVER_CONFIG).is_none_or(is_same) {
        differing.push("serverConfig");
    }
    if let Some(config) = config {
        let wanted = config_digests(control_plane.config_spec(), config.has_system_agent);
        let pairs = CONFIG_FIELDS.into_iter().zip(wanted.into_iter().zip(config.digests));
        differing.extend(pairs.filter(|(_, (wanted, found))| wanted != found).map(|(field, _)| field));
    }
    let origin = cloned[names::CLONED_FROM_NAME].as_str().zip(cloned[names::CLONED_FROM_KIND].as_str());
    if let Some((template, (name, kind))) = control_plane.template().zip(origin)
        && (name != template.name || kind != format!("{}.{}", template.kind, template.group))
    {
        differing.push("infrastructureRef");
    }
    differing
}

/// Old providers gave Machines the version of Kubernetes, without that of RKE2's release.
fn is_same_version(wanted: &str, machine: &str, config: &str) -> bool {
    let bare = |version: &'_ str| version.split('+').next().unwrap_or("").trim_start_matches('v').to_owned();
    if wanted.is_empty() || machine.is_empty() {
        return true;
    }
    let named = [machine, config].into_iter().find(|it| it.contains('+') && bare(it) == bare(machine));
    let release = |version: &'_ str| version.split_once('+').map(|(_, release)| release.to_owned());
    bare(wanted) == bare(machine) && named.and_then(release).zip(release(wanted)).is_none_or(|(a, b)| a == b)
}

pub(super) fn config_digests(mut spec: Value, has_system_agent: bool) -> ConfigDigests {
    json::set(&mut spec, &["agentConfig", "version"], &Value::Null);
    if spec["agentConfig"]["format"] == "cloud-config" {
        json::set(&mut spec, &["agentConfig", "format"], &Value::Null);
    }
    // The earlier provider's admission rewrote these, so its Machines hold another spelling than the manifest.
    let data = json::at_mut(&mut spec, &["agentConfig", "additionalUserData", "data"])
        .and_then(Value::as_object_mut);
    if let Some(data) = data {
        data.retain(|key, _| !IGNORED_USER_DATA.contains(&key.as_str()));
        for value in data.values_mut() {
            if let Ok(documents) = decode::values(text(value)) {
                *value = documents
                    .into_iter()
                    .filter(|it| *it != json!({}))
                    .map(with_booleans)
                    .collect::<Value>()
                    .to_string()
                    .into();
            }
        }
    }
    if has_system_agent {
        let mut drop = |field: &str, is_added: fn(&Value) -> bool| {
            if let Some(list) = spec.get_mut(field).and_then(Value::as_array_mut) {
                list.retain(|it| !is_added(it));
            }
        };
        drop("files", |file| AGENT_FILES.contains(&text(&file["path"])));
        drop("postRKE2Commands", |command| command == AGENT_COMMAND);
    }
    CONFIG_FIELDS.map(|field| digest(essence(&spec[field]).to_string()))
}

/// That rewriting put quotes around the booleans of YAML 1.1.
fn with_booleans(value: Value) -> Value {
    match value {
        Value::Object(map) => map.into_iter().map(|(key, value)| (key, with_booleans(value))).collect(),
        Value::Array(items) => items.into_iter().map(with_booleans).collect(),
        other => match text(&other).to_ascii_lowercase().as_str() {
            "y" | "yes" | "on" => true.into(),
            "n" | "no" | "off" => false.into(),
            _ => other,
        },
    }
}

/// Maps whose keys are the user's, so that an empty value says something.
const FREE_MAPS: [&str; 5] = ["nodeAnnotations", "extraEnv", "extraMounts", "rewrite", "data"];

/// Without the fields that are empty, zero or false, which Go writes or omits as its types have it.
fn essence(value: &Value) -> Value {
    let reduced: Value = match value {
        Value::Object(_) => {
            let field = |(key, value): (&String, &Value)| {
                let is_free = FREE_MAPS.contains(&key.as_str()) && entries(value).next().is_some();
                let kept = match key.as_str() {
                    _ if is_free => value.clone(),
                    // A mirror counts even if it is empty.
                    "mirrors" => {
                        essence(&entries(value).map(|(name, mirror)| json!([name, mirror])).collect())
                    }
                    _ => essence(value),
                };
                (key.clone(), kept)
            };
            entries(value).map(field).filter(|(_, value)| !value.is_null()).collect()
        }
        Value::Array(items) => items.iter().map(essence).collect(),
        scalar => scalar.clone(),
    };
    let is_blank = reduced == false
        || reduced == 0
        || reduced == ""
        || reduced.as_array().is_some_and(Vec::is_empty)
        || reduced.as_object().is_some_and(|map| map.is_empty());
    if is_blank { Value::Null } else { reduced }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_bare_version_matches_its_release_unless_the_config_names_another() {
        for (wanted, machine, config, is_same) in [
            ("v1.30.8+rke2r1", "v1.30.8+rke2r1", "", true),
            ("v1.30.8+rke2r2", "v1.30.8+rke2r1", "", false),
            ("v1.30.8+rke2r1", "v1.30.8", "", true),
            ("v1.30.8+rke2r1", "1.30.8", "v1.30.8+rke2r1", true),
            ("v1.30.8+rke2r2", "v1.30.8", "v1.30.8+rke2r1", false),
            ("v1.30.80+rke2r1", "v1.30.8", "", false),
            ("", "v1.30.8", "", true),
        ] {
            assert_eq!(is_same_version(wanted, machine, config), is_same, "{wanted} {machine} {config}");
        }
    }

    #[test]
    fn configs_are_compared_by_what_they_mean() {
        let data = |text: &str| json!({"agentConfig": {"additionalUserData": {"data": {"users": text}}}});
        let agent = json!({"files": [{"path": AGENT_FILES[1]}], "postRKE2Commands": [AGENT_COMMAND]});
        for (one, other, has_agent, is_same) in [
            (json!({"gzipUserData": false, "files": []}), json!({}), false, true),
            (
                json!({"agentConfig": {"format": "cloud-config", "ntp": {}, "version": "v1"}}),
                json!({}),
                false,
                true,
            ),
            (json!({"agentConfig": {"format": "ignition"}}), json!({}), false, false),
            (json!({"agentConfig": {"nodeAnnotations": {"a": ""}}}), json!({}), false, false),
            (json!({"preRKE2Commands": ["a", "b"]}), json!({"preRKE2Commands": ["b", "a"]}), false, false),
            (data("[{name: a}]"), data("\n  - name: a\n"), false, true),
            (data("[{lock: false}]"), data("[{}]"), false, false),
            (data("{lock: no, mode: 0644}"), data("{lock: 'no', mode: 420}"), false, true),
            (data(""), data("{}"), false, true),
            (
                json!({"agentConfig": {"additionalUserData": {"data": {"runcmd": "[a]"}}}}),
                json!({}),
                false,
                true,
            ),
            (json!({"privateRegistriesConfig": {"mirrors": {"a": {}}}}), json!({}), false, false),
            (agent.clone(), json!({}), true, true),
            (agent, json!({}), false, false),
        ] {
            let digests = [&one, &other].map(|spec| config_digests(spec.clone(), has_agent));
            assert_eq!(digests[0] == digests[1], is_same, "{one} {other}");
        }
    }

    #[test]
    fn what_is_missing_matches_and_what_is_unreadable_does_not() {
        let reference = json!({"apiGroup": "g", "kind": "T", "name": "new"});
        let control_plane = ControlPlane::of(
            json!({"spec": {"machineTemplate": {"spec": {"infrastructureRef": reference}}}}),
        );
        let cloned = |name: &str| json!({names::CLONED_FROM_NAME: name, names::CLONED_FROM_KIND: "T.g"});
        for (recorded, cloned, expected) in [
            (Value::Null, Value::Null, &[][..]),
            (r#"{"disableComponents":{},"etcd":{"backupConfig":{}}}"#.into(), cloned("new"), &[]),
            (r#"{"cni":"cilium"}"#.into(), Value::Null, &["serverConfig"]),
            ("{".into(), cloned("old"), &["serverConfig", "infrastructureRef"]),
        ] {
            let machine = Machine::of(&json!({"metadata": {"annotations": {SERVER_CONFIG: recorded}}}));
            assert_eq!(differences(&control_plane, &machine, None, &cloned), expected, "{recorded}");
        }
    }
}
