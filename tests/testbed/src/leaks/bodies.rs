//! Has the API server log the bodies that matter, and reads them: Secrets, tokens, Events and statuses.

use std::collections::BTreeSet;
use std::path::Path;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use super::Shown;
use super::canaries::{Canaries, LONGEST};

/// How the lines begin that may have a body.
const WITH_BODY: &[u8] = br#"{"kind":"Event","apiVersion":"audit.k8s.io/v1","level":"Request"#;
/// A policy cannot name all groups at once. Ours are read from `crds/`.
const FOREIGN_GROUPS: [&str; 5] =
    ["", "apps", "certificates.k8s.io", "cluster.x-k8s.io", "operator.cluster.x-k8s.io"];

pub(super) fn rules() -> Vec<Value> {
    let families = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../crds").read_dir().into_iter().flatten();
    let files = families.flatten().flat_map(|family| family.path().read_dir()).flatten().flatten();
    let ours = files.filter_map(|file| Some(file.file_name().to_str()?.split_once('_')?.0.to_owned()));
    let groups = BTreeSet::from_iter(ours.chain(FOREIGN_GROUPS.map(String::from)));
    let mut resources =
        Vec::from_iter(groups.iter().map(|group| json!({"group": group, "resources": ["*/status"]})));
    resources.extend([
        json!({"group": "", "resources": ["secrets", "events"]}),
        json!({"group": "turtles-capi.cattle.io", "resources": ["capiproviders"]}),
    ]);
    vec![
        json!({"level": "Request", "verbs": ["create", "update", "patch"], "resources": resources}),
        json!({"level": "RequestResponse", "resources": [{"group": "", "resources": ["serviceaccounts/token"]}]}),
    ]
}

/// Learns the secrets in a line of the audit log, or gives what a manager published there.
pub(super) fn read(line: &[u8], canaries: &mut Canaries) -> Option<Shown> {
    let entry: Value = serde_json::from_slice(Some(line).filter(|line| line.starts_with(WITH_BODY))?).ok()?;
    let [resource, part, namespace, name] = ["resource", "subresource", "namespace", "name"]
        .map(|field| entry["objectRef"][field].as_str().unwrap_or_default());
    let body = entry.get("requestObject")?;
    let is_ours = entry["userAgent"].as_str().is_some_and(|agent| agent.starts_with("fleetwright/"));
    let shown = |place, text: &Value| Some(Shown { place, text: text.to_string().into() });
    match (resource, part) {
        ("events", _) if is_ours => return shown(format!("Event {namespace}/{name}"), body),
        (_, "status") if is_ours => {
            return shown(
                format!("the status of {resource} {namespace}/{name}"),
                body.get("status").unwrap_or(body),
            );
        }
        ("secrets", _) if !name.starts_with("sh.helm.") => {
            let origin = |key| format!("key {key:?} of Secret {namespace}/{name}");
            for (key, encoded) in texts(&body["data"]) {
                let start = &encoded.as_bytes()[..encoded.len().min(LONGEST / 3 * 4)];
                canaries.learn(key, &BASE64_STANDARD.decode(start).unwrap_or(start.into()), &origin(key));
            }
            for (key, plain) in texts(&body["stringData"]) {
                canaries.learn(key, &plain.as_bytes()[..plain.len().min(LONGEST)], &origin(key));
            }
        }
        ("serviceaccounts", "token") => {
            let token = entry["responseObject"]["status"]["token"].as_str()?;
            canaries.learn(
                "token",
                token.as_bytes(),
                &format!("a token of ServiceAccount {namespace}/{name}"),
            );
        }
        // They are copied to the provider's Secret and to its status.
        ("capiproviders", "") => {
            texts(&body["spec"]["variables"]).for_each(|(_, value)| canaries.excuse(value))
        }
        _ => {}
    }
    None
}

fn texts(map: &Value) -> impl Iterator<Item = (&str, &str)> {
    map.as_object().into_iter().flatten().filter_map(|(key, value)| Some((key.as_str(), value.as_str()?)))
}
