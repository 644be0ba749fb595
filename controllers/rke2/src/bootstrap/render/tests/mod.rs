mod files;
mod schema;
mod settings;

use base64::{Engine, prelude::BASE64_STANDARD};
use fleetwright_apply::{decode, json::entries};
use serde_json::json;

use super::*;
use crate::bootstrap::references::{self, Target};

/// A node that joins. The spec is a control plane's, which holds that of a config.
#[derive(Clone)]
struct Case {
    spec: Value,
    is_server: bool,
    address: &'static str,
    version: &'static str,
    cluster: Cluster,
    /// The texts in each Secret or ConfigMap, by `namespace/name`.
    objects: Value,
}

fn server(spec: Value) -> Case {
    let (cluster, objects) = (Cluster::default(), json!({}));
    Case { spec, is_server: true, address: "10.0.0.1", version: "v1.31.4+rke2r1", cluster, objects }
}

fn worker(spec: Value) -> Case {
    Case { is_server: false, ..server(spec) }
}

fn parse(yaml: &[u8]) -> Value {
    decode::values(str::from_utf8(yaml).unwrap()).unwrap().remove(0)
}

fn stored(target: &Target, texts: &Value) -> Value {
    let encode = |value: &Value| match target.kind {
        Kind::Secret => BASE64_STANDARD.encode(text(value)),
        Kind::ConfigMap => text(value).to_owned(),
    };
    json!({"data": Value::from_iter(entries(texts).map(|(key, value)| (key, encode(value))))})
}

impl Case {
    fn with(mut self, name: &str, texts: Value) -> Self {
        self.objects[if name.contains('/') { name.to_owned() } else { format!("home/{name}") }] = texts;
        self
    }

    fn order<T>(&self, start: Start, render: impl FnOnce(&Order<'_>) -> T) -> T {
        let Self { spec, is_server, cluster, .. } = self;
        let mut found = Found::new("home");
        for (_, target) in references::list(spec, spec, *is_server, "home") {
            if let Some(texts) = self.objects.get(target.key.to_string()) {
                found.add(target.clone(), &stored(&target, texts));
            }
        }
        let (is_server, version, found) = (*is_server, version(self.version, spec), &found);
        render(&Order {
            is_server,
            start,
            token: "t0ken",
            version,
            spec,
            control_plane: spec,
            cluster,
            found,
        })
    }

    fn try_files(&self) -> Result<Vec<File>, String> {
        self.order(Start::Join(self.address.into()), files)
    }

    fn data(&self) -> Result<Vec<u8>, String> {
        self.order(Start::Join(self.address.into()), data).map(|data| data.value)
    }

    #[track_caller]
    fn refusal(&self) -> String {
        self.try_files().err().expect("it is refused")
    }

    /// Its text and mode.
    #[track_caller]
    fn file(&self, path: &str) -> (String, String) {
        let path = if path.starts_with('/') { path.to_owned() } else { format!("/etc/rancher/rke2/{path}") };
        let file = self.try_files().unwrap().into_iter().find(|file| file.path == path).expect(&path);
        (String::from_utf8(file.content).unwrap(), file.permissions)
    }

    #[track_caller]
    fn yaml(&self, path: &str) -> Value {
        parse(self.file(path).0.as_bytes())
    }

    /// Without the two that every joiner has.
    #[track_caller]
    fn settings(&self) -> Value {
        let mut all = self.yaml("config.yaml");
        all.as_object_mut().unwrap().retain(|key, _| key != "token" && key != "server");
        all
    }
}
