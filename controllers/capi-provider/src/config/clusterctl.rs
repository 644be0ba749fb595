//! What holds for all providers: ClusterctlConfig, the ConfigMap made from it, and Rancher's registry.

use fleetwright_apply::json::{self, annotation, items, text};
use fleetwright_runtime::{Key, client::Resource};
use serde_json::{Value, json};

use crate::{
    flags::Mode,
    inputs::Scope,
    provider::{API_VERSION, Fault, Provider},
    render::ImageOverride,
};

/// Of both the ClusterctlConfig and the ConfigMap.
const NAME: &str = "clusterctl-config";
const FILE: &str = "clusterctl.yaml";
/// Marks a ConfigMap whose file we wrote.
const PUBLISHED: &str = "fleetwright.dev/published";
const FAILED: &str = "ClusterctlConfigError";

pub(super) struct Settings {
    exists: bool,
    /// No two have the same name and kind.
    sources: Vec<Source>,
    pub(super) images: Vec<ImageOverride>,
}

struct Source {
    name: String,
    kind: String,
    url: String,
}

impl Source {
    fn is_for(&self, name: &str, kind: &str) -> bool {
        self.name == name && self.kind.eq_ignore_ascii_case(kind)
    }
}

impl Settings {
    fn new(config: &Value) -> Self {
        let mut sources: Vec<Source> = Vec::new();
        for entry in items(&config["spec"]["providers"]) {
            let [name, kind, url] = ["name", "type", "url"].map(|field| text(&entry[field]).to_owned());
            sources.retain(|earlier| !earlier.is_for(&name, &kind));
            sources.push(Source { name, kind, url });
        }
        let images = items(&config["spec"]["images"]).iter().map(|entry| {
            let [name, repository, tag] =
                ["name", "repository", "tag"].map(|field| text(&entry[field]).to_owned());
            ImageOverride { name, repository, tag }
        });
        Self { exists: !config.is_null(), sources, images: images.collect() }
    }

    pub(super) fn url(&self, provider: &Provider) -> Option<&str> {
        let source = self.sources.iter().find(|source| source.is_for(provider.name(), provider.r#type.kind));
        source.map(|source| source.url.as_str()).filter(|url| !url.is_empty())
    }

    /// As clusterctl's configuration file.
    fn file(&self) -> Value {
        let providers: Value =
            self.sources.iter().map(|it| json!({"name": it.name, "type": it.kind, "url": it.url})).collect();
        let mut file = json!({"providers": providers, "images": {}});
        for image in &self.images {
            for (field, value) in [("repository", &image.repository), ("tag", &image.tag)] {
                if !value.is_empty() {
                    json::set(&mut file, &["images", &image.name, field], &value.as_str().into());
                }
            }
        }
        file
    }
}

pub(super) async fn read(scope: &Scope<'_>) -> Result<Settings, Fault> {
    let resource = Resource::namespaced(API_VERSION, "ClusterctlConfig", "clusterctlconfigs");
    let key = Key::new(&scope.hub.namespace, NAME);
    match scope.inputs.object(&resource, &key).await {
        Ok(config) => Ok(Settings::new(&config.unwrap_or_default())),
        Err(error) => Err(Fault::of_request(FAILED, &format!("read ClusterctlConfig {key}"), &error)),
    }
}

/// Keeps ConfigMap `clusterctl-config` in the manager's namespace. It has a pass and inputs of its own.
pub(crate) async fn publish(scope: &Scope<'_>) -> Result<(), Fault> {
    let settings = read(scope).await?;
    let (config_maps, key) = (Resource::config_maps(), Key::new(&scope.hub.namespace, NAME));
    let failed = |error| Fault::of_request(FAILED, &format!("publish ConfigMap {key}"), &error);
    let live = scope.inputs.object(&config_maps, &key).await.map_err(failed)?;
    let is_wanted = match &live {
        Some(live) => !annotation(live, PUBLISHED).is_empty(),
        // The operator's pod may mount it, and cannot start without it.
        None => scope.flags.mode == Mode::Mirror,
    };
    if !is_wanted && !settings.exists {
        return Ok(());
    }
    let file = serde_saphyr::to_string(&settings.file())
        .map_err(|error| Fault::new(FAILED, format!("cannot write {FILE}: {error}")))?;
    let metadata = json!({"namespace": key.namespace(), "name": NAME, "annotations": {PUBLISHED: "true"}});
    let wanted = json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": {FILE: file}});
    let written = match live {
        Some(live) if is_wanted && live["data"][FILE] == file => return Ok(()),
        Some(live) => scope.inputs.patch(&config_maps, &live, wanted).await,
        None => scope.inputs.create(&config_maps, &key, &wanted).await,
    };
    written.map(drop).map_err(failed)
}

/// The value of Rancher's Setting, if we are to use it and there is one.
pub(super) async fn rancher_registry(scope: &Scope<'_>) -> Result<Option<String>, Fault> {
    if !scope.flags.rancher_registry || scope.flags.mode == Mode::Mirror {
        return Ok(None);
    }
    let key = Key::new("", "system-default-registry");
    let setting = async {
        match scope.inputs.served("management.cattle.io/v3", "Setting").await? {
            Some(settings) => scope.inputs.object(&settings, &key).await,
            None => Ok(None),
        }
    };
    match setting.await {
        Ok(setting) => {
            let registry =
                setting.map(|setting| text(&setting["value"]).trim().trim_end_matches('/').to_owned());
            Ok(registry.filter(|registry| !registry.is_empty()))
        }
        // Rancher was removed since the kind was looked up.
        Err(error) if error.is_not_found() => Ok(None),
        Err(error) => Err(Fault::of_request(
            "ComponentsImageOverrideError",
            &format!("read Setting {}", key.name()),
            &error,
        )),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::config::example;

    #[test]
    fn the_last_entry_of_a_name_and_kind_counts_and_text_stays_text() {
        let [first, other, last] = [
            ("InfrastructureProvider", "a"),
            ("IPAMProvider", "b"),
            ("InfrastructureProvider", "${HOME}: #c"),
        ]
        .map(|(kind, url)| json!({"name": "p", "type": kind, "url": url}));
        let images = json!([{"name": "all", "repository": "r", "tag": "t"}, {"name": "all", "tag": "1.10"}, {"name": "x"}]);
        let settings = Settings::new(&json!({"spec": {"providers": [first, other, last], "images": images}}));
        assert_eq!(settings.url(&example("p", json!({}))), Some("${HOME}: #c"));
        assert_eq!(settings.url(&example("p", json!({"type": "addon"}))), None);

        let file = serde_saphyr::to_string(&settings.file()).unwrap();
        assert_eq!(
            serde_saphyr::from_str::<Value>(&file).unwrap(),
            json!({"providers": [other, last], "images": {"all": {"repository": "r", "tag": "1.10"}}})
        );
    }
}
