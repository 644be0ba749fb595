//! Every object of every cluster, without what differs between two equal runs.

use std::collections::BTreeMap;

use anyhow::{Result, bail};
use base64::prelude::{BASE64_STANDARD, Engine};
use fleetwright_testbed::Client;
use regex::Regex;
use serde_json::Value;
use similar::{Algorithm, ChangeTag, capture_diff_slices};

use super::{Scenario, World};
use crate::support::items;

/// Objects whose address holds this are left out.
pub const GARBLED: &str = "garbled";

const NOT_COMPARED: &[&str] = &[
    "apiservices",
    "componentstatuses",
    "endpoints",
    "endpointslices",
    "events",
    "flowschemas",
    "ipaddresses",
    "leases",
    "prioritylevelconfigurations",
];
const BOOKKEEPING: &[&str] =
    &["clusterIP", "clusterIPs", "generation", "managedFields", "observedGeneration", "resourceVersion"];
const VARYING: &[&str] = &[
    r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?Z",
    r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}",
    r"generation \d+",
    // PEM, PEM in base64, and a token.
    r"-----BEGIN [A-Z ]+-----[^-]+-----END [A-Z ]+-----",
    r"LS0tLS1CRUdJT[A-Za-z0-9+/=]+",
    r"eyJ[\w-]+\.[\w-]+\.[\w-]+",
];

pub struct Camera {
    varying: Regex,
    blur: fn(&mut Value),
    clusters: Vec<(&'static str, Client)>,
}

#[derive(Clone, Default)]
pub struct Snapshot {
    /// By [`address`].
    pub uids: BTreeMap<String, String>,
    objects: Vec<String>,
}

/// Names an object whatever the API version, as `cluster group namespaces/a/secrets/b`.
pub fn address(cluster: &str, path: &str) -> String {
    let path = path.replacen("/api/", "/apis//", 1).replace("%3A", ":");
    let parts: Vec<_> = path.splitn(5, '/').collect();
    format!("{cluster} {} {}", parts[2], parts[4])
}

impl Camera {
    pub fn new<S: Scenario>(world: &World) -> Self {
        let varying = Regex::new(&format!("(?-u:{})", [S::VARYING, VARYING].concat().join("|")));
        // A pattern that could match half of a character needs the slower mode.
        let varying = varying.or_else(|_| Regex::new(&[S::VARYING, VARYING].concat().join("|"))).unwrap();
        let clusters = [("hub", world.hub)].into_iter().chain(world.remotes.iter().copied());
        let clusters = clusters.map(|(name, cluster)| (name, cluster.client().clone())).collect();
        Self { varying, blur: S::blur, clusters }
    }

    pub fn take(&self) -> Result<Snapshot> {
        let mut snapshot = Snapshot::default();
        for (cluster, client) in &self.clusters {
            for (root, plural, kind) in collections(client)? {
                // Kubernetes' own roles and our own CRDs are large, and no scenario's business.
                let selector = match plural.as_str() {
                    "customresourcedefinitions" => "app.kubernetes.io/part-of!%3Dfleetwright",
                    _ => "!kubernetes.io/bootstrapping",
                };
                let mut list = client.get(&format!("{root}/{plural}?labelSelector={selector}"))?;
                for mut object in list["items"].as_array_mut().map(std::mem::take).unwrap_or_default() {
                    let text = |key: &str| object["metadata"][key].as_str().unwrap_or_default().to_owned();
                    let (name, namespace, uid) = (text("name"), text("namespace"), text("uid"));
                    let scope =
                        if namespace.is_empty() { namespace } else { format!("namespaces/{namespace}/") };
                    let address = address(cluster, &format!("{root}/{scope}{plural}/{name}"));
                    object["kind"] = kind.clone().into();
                    if let Some(text) = self.describe(object).filter(|_| !address.contains(GARBLED)) {
                        snapshot
                            .objects
                            .push(format!("{}\n{text}\n", self.varying.replace_all(&address, "*")));
                        snapshot.uids.insert(address, uid);
                    }
                }
            }
        }
        snapshot.objects.sort();
        Ok(snapshot)
    }

    fn describe(&self, mut object: Value) -> Option<String> {
        if object["kind"] == "Secret" {
            for value in object["data"].as_object_mut().into_iter().flat_map(|data| data.values_mut()) {
                let bytes = BASE64_STANDARD.decode(value.as_str()?).ok()?;
                *value = String::from_utf8(bytes).unwrap_or_else(|_| "binary".into()).into();
            }
        }
        (self.blur)(&mut object);
        self.level(&mut object);
        (!object.is_null()).then(|| format!("{object:#}"))
    }

    fn level(&self, value: &mut Value) {
        match value {
            Value::String(text) => *text = self.varying.replace_all(text, "*").into_owned(),
            Value::Array(values) => values.iter_mut().for_each(|value| self.level(value)),
            Value::Object(fields) => {
                fields.retain(|key, _| !BOOKKEEPING.contains(&key.as_str()));
                for (key, value) in fields {
                    self.level(value);
                    if let ("conditions" | "finalizers" | "ownerReferences", Value::Array(set)) =
                        (key.as_str(), value)
                    {
                        set.sort_by_key(Value::to_string);
                    }
                }
            }
            _ => {}
        }
    }
}

impl Snapshot {
    pub fn equals(&self, expected: &Self) -> Result<()> {
        if self.objects == expected.objects {
            return Ok(());
        }
        let only = |these: &Self, those: &Self| -> String {
            these
                .objects
                .iter()
                .filter(|object| !those.objects.contains(object))
                .map(String::as_str)
                .collect()
        };
        let (expected_text, text) = (only(expected, self), only(self, expected));
        let [expected_lines, lines] = [&expected_text, &text].map(|text| Vec::from_iter(text.lines()));
        let steps = capture_diff_slices(Algorithm::Myers, &expected_lines, &lines);
        let changes = steps.iter().flat_map(|step| step.iter_changes(&expected_lines, &lines));
        let shown =
            changes.filter(|it| it.tag() != ChangeTag::Equal || !it.value().starts_with([' ', '{', '}']));
        let lines: String = shown.take(120).map(|it| format!("{}{}\n", it.tag(), it.value())).collect();
        bail!(
            "{} objects were expected (-), and {} are there (+):\n{lines}",
            expected.objects.len(),
            self.objects.len()
        )
    }

    /// The addresses of the objects that `earlier` had too, and that have not been replaced since.
    pub fn kept_since<'a>(&'a self, earlier: &'a Self) -> impl Iterator<Item = &'a String> {
        self.uids
            .iter()
            .filter(|(address, uid)| earlier.uids.get(*address) == Some(uid))
            .map(|(address, _)| address)
    }
}

/// The root, plural and kind of all that can be listed.
fn collections(client: &Client) -> Result<Vec<(String, String, String)>> {
    let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
    let groups = client.get("/apis")?;
    let mut found = Vec::<(String, String, String)>::new();
    let versions = items(&groups["groups"]).iter().flat_map(|group| items(&group["versions"]));
    for root in
        versions.map(|version| format!("/apis/{}", text(&version["groupVersion"]))).chain(["/api/v1".into()])
    {
        let group = root.rsplit_once('/').unwrap().0.to_owned() + "/";
        for resource in items(&client.get(&root)?["resources"]) {
            let plural = text(&resource["name"]);
            let is_known = found.iter().any(|(root, known, _)| *known == plural && root.starts_with(&group));
            if items(&resource["verbs"]).contains(&"list".into())
                && !NOT_COMPARED.contains(&&*plural)
                && !is_known
            {
                found.push((root.clone(), plural, text(&resource["kind"])));
            }
        }
    }
    Ok(found)
}
