//! No field of any version is accepted and then ignored, except those listed here.

use fleetwright_apis::rke2::{CONFIG_FIELDS, bootstrap_crds, control_plane_crds};

use super::*;

const UNUSED: &[&str] = &[
    "agentConfig.kubelet.extraEnv.*",
    "agentConfig.kubelet.extraMounts.*",
    "agentConfig.kubelet.overrideImage",
    // The control plane puts these on the Node.
    "agentConfig.nodeAnnotations.*",
    "agentConfig.nodeName",
    "agentConfig.ntp.enabled",
    "serverConfig.cloudControllerManager.extraArgs.[]",
    "serverConfig.cloudControllerManager.overrideImage",
];
/// What an ObjectReference has besides a namespace and a name.
const BAGGAGE: &[&str] = &["apiVersion", "fieldPath", "kind", "resourceVersion", "uid"];
/// Serves as a name, a key, a command and a YAML mapping.
const TEXT: &str = "a: b";

/// A field, a spec that has all it needs except the field, and that spec with each value to try.
struct Trial {
    field: String,
    without: Value,
    with: Vec<Value>,
}

fn trials(field: &str, schema: &Value) -> Vec<Trial> {
    let within = |step: &str, schema: &Value, wrap: &dyn Fn(Value) -> Value| -> Vec<Trial> {
        let wrapped = |trial: Trial| Trial {
            field: trial.field,
            without: wrap(trial.without),
            with: trial.with.into_iter().map(wrap).collect(),
        };
        trials(format!("{field}.{step}").trim_start_matches('.'), schema).into_iter().map(wrapped).collect()
    };
    let beside = |siblings: &Value, key: &str, value: Value| {
        let mut all = siblings.clone();
        if !value.is_null() {
            all[key] = value;
        }
        all
    };
    let with = match text(&schema["type"]) {
        "array" => {
            return within("[]", &schema["items"], &|it| Value::from_iter((!it.is_null()).then_some(it)));
        }
        "object" if schema["properties"].is_null() => {
            return within("*", &schema["additionalProperties"], &|it| beside(&json!({}), "entry", it));
        }
        "object" => {
            let fields = entries(&schema["properties"]).filter(|(key, _)| !BAGGAGE.contains(&key.as_str()));
            let of = |(key, inner): (&String, &Value)| {
                within(key, inner, &|it| beside(&siblings(key, &schema["properties"]), key, it))
            };
            return fields.flat_map(of).collect();
        }
        _ if schema["enum"].is_array() => items(&schema["enum"]).to_vec(),
        "boolean" => vec![json!(true)],
        "integer" => vec![json!(7)],
        _ => vec![json!(TEXT), json!("0600")],
    };
    vec![Trial { field: field.to_owned(), without: Value::Null, with }]
}

/// What `field` needs beside it to mean anything.
fn siblings(field: &str, properties: &Value) -> Value {
    match field {
        "strict" => json!({"config": "variant: fcos\nversion: 1.4.0\nunknown: 1"}),
        _ if properties["path"].is_object() => json!({"path": "/file", "content": "AAAA"}),
        _ if properties["name"].is_object() => json!({"name": "usual", "key": "ca.pem"}),
        _ => json!({}),
    }
}

fn output(field: &str, spec: &Value) -> Result<Vec<u8>, String> {
    let mut node = Case { version: "v1.31.4", ..server(spec.clone()) };
    if field.ends_with(".strict") {
        node.spec["agentConfig"]["format"] = "ignition".into();
    }
    let keys = "resolv.conf credential-config.yaml credential-provider-binaries cloud-config audit-policy.yaml \
        aws_access_key_id aws_secret_access_key ca.pem endpoint encryptionKey identity-token ca.crt";
    for name in ["home/usual".to_owned(), format!("home/{TEXT}"), format!("{TEXT}/usual")] {
        let texts = keys.split(' ').chain([TEXT]).map(|key| (key, format!("{key} of {name}")));
        node = node.with(&name, Value::from_iter(texts));
    }
    node.data()
}

#[test]
fn every_field_changes_the_data_or_is_known_to_be_unused() {
    let crds = serde_json::to_value([bootstrap_crds(), control_plane_crds()].concat()).unwrap();
    let kinds = items(&crds).iter().filter(|crd| !text(&crd["spec"]["names"]["kind"]).ends_with("Template"));
    let versions = Vec::from_iter(kinds.flat_map(|crd| items(&crd["spec"]["versions"])));
    assert_eq!(versions.len(), 6);
    for version in versions {
        let mut spec = version["schema"]["openAPIV3Schema"]["properties"]["spec"].clone();
        let fields = spec["properties"].as_object_mut().unwrap();
        let is_server = fields.contains_key("serverConfig");
        let is_for_nodes = |key: &str| {
            CONFIG_FIELDS.contains(&key) || ["serverConfig", "manifestsConfigMapReference"].contains(&key)
        };
        fields.retain(|key, _| !is_server || is_for_nodes(key));
        let is_unused = |Trial { field, without, with }: &Trial| {
            let before = output(field, without).unwrap_or_else(|why| panic!("{field}: {why}"));
            // Being refused shows an effect only where refusing is what the field is for.
            let changes =
                |spec| output(field, spec).map_or(field.ends_with(".strict"), |after| after != before);
            !with.iter().any(changes)
        };
        let unused = Vec::from_iter(trials("", &spec).into_iter().filter(is_unused).map(|it| it.field));
        let expected = UNUSED.iter().filter(|field| is_server || field.starts_with("agentConfig."));
        assert_eq!(unused, Vec::from_iter(expected.copied()), "in {}", version["name"]);
    }
}
