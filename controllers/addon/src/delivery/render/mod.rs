//! Turns a template and a config into the manifests for one cluster.

mod agents;
#[cfg(feature = "fuzzing")]
pub(crate) mod fuzzing;
mod images;
mod options;
mod resources;
mod variables;

use std::collections::HashMap;

use fleetwright_apply::json::{items, items_mut, set, text};
use serde_json::{Value, json};

use self::{agents::AgentSettings, images::Mirrors, variables::Variables};
use super::{
    manifest::{Identity, mark},
    names::{DEFAULT_NAMESPACE, HOOK, LOCATION, Side},
};
use crate::subject::{Installation, Sources};

/// How much a config may add to a template. Without a limit, two small objects could multiply to terabytes.
const GROWTH_LIMIT: usize = 8 << 20;

pub(super) struct Rendered {
    /// Where the agent runs.
    pub(super) namespace: String,
    deploy: [Bundle; 2],
    hooks: [Bundle; 2],
}

/// Manifests, and the rest of the spec of each work that holds some of them.
#[derive(Default)]
pub(super) struct Bundle {
    pub(super) manifests: Vec<Value>,
    pub(super) options: Value,
}

impl Rendered {
    pub(super) fn deploy(&self, side: Side) -> &Bundle {
        &self.deploy[side as usize]
    }

    pub(super) fn hooks(&self, side: Side) -> &Bundle {
        &self.hooks[side as usize]
    }
}

/// Which of a template's manifests to render, and how.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Part {
    All,
    /// All, with only the mirrors and tolerations that Open Cluster Management's manager applies.
    AsTakenOver,
    /// A fault in another manifest must not block a deletion.
    Hooks,
}

/// The error says what is wrong, for a condition.
pub(super) fn render(
    installation: &Installation<'_>,
    sources: Sources<'_>,
    part: Part,
) -> Result<Rendered, String> {
    let config = sources.config.unwrap_or(&Value::Null);
    let moved_to = Some(text(&config["agentInstallNamespace"])).filter(|namespace| !namespace.is_empty());
    let manifests = manifests(installation, sources, moved_to, part)?;

    let first = |kind| {
        let agents = manifests.iter().map(Identity::of).filter(|identity| identity.is_agent());
        agents.filter(|agent| agent.kind == kind).map(|agent| agent.namespace).find(|name| !name.is_empty())
    };
    let namespace = moved_to.or_else(|| first("Deployment")).or_else(|| first("DaemonSet"));
    let namespace = namespace.unwrap_or(DEFAULT_NAMESPACE).to_owned();

    let mut rendered = Rendered { namespace, deploy: Default::default(), hooks: Default::default() };
    let mut positions = HashMap::new();
    for mut manifest in manifests {
        let Some(side) = side_of(&manifest, installation.hosting.is_some())? else { continue };
        let identity = Identity::of(&manifest);
        let is_hook = identity.can_be_hook() && mark(&manifest, HOOK).is_some();
        let bundles = if is_hook { &mut rendered.hooks } else { &mut rendered.deploy };
        let list = &mut bundles[side as usize].manifests;
        // Moving to one namespace can make two objects one. The later wins.
        let position = *positions.entry((side, is_hook, identity.digest())).or_insert(list.len());
        if is_hook {
            // A Job that went before the agent saw it finish would be run again. It goes with its work.
            set(&mut manifest, &["spec", "ttlSecondsAfterFinished"], &Value::Null);
        }
        match list.get_mut(position) {
            Some(earlier) => *earlier = manifest,
            None => list.push(manifest),
        }
    }
    let agent_spec = &sources.template["agentSpec"];
    for bundle in rendered.deploy.iter_mut().filter(|bundle| !bundle.manifests.is_empty()) {
        bundle.options = options::for_deploy(agent_spec, &bundle.manifests, moved_to);
    }
    for bundle in rendered.hooks.iter_mut().filter(|bundle| !bundle.manifests.is_empty()) {
        bundle.options = options::for_hooks(agent_spec, &bundle.manifests);
    }
    Ok(rendered)
}

fn manifests(
    installation: &Installation<'_>,
    sources: Sources<'_>,
    moved_to: Option<&str>,
    part: Part,
) -> Result<Vec<Value>, String> {
    let (addon, config) = (installation.key.name(), sources.config.unwrap_or(&Value::Null));
    let variables = Variables::new(sources, installation.key.namespace(), moved_to);
    let settings = AgentSettings::new(addon, sources.template, config, &variables)?;
    let mirrors =
        Mirrors::new(config, installation.cluster.and_then(|cluster| cluster.registries.as_deref()))?;

    // A cluster can annotate itself, and must not choose the images that run on another.
    let hosting_mirrors = Mirrors::new(config, None)?;

    let mut budget = Budget(GROWTH_LIMIT);
    let mut render = |source| {
        let mut manifest = variables.fill(source, &mut budget)?;
        settings.apply(&mut manifest, part, &mut budget)?;
        let is_hosted = installation.hosting.is_some() && mark(&manifest, LOCATION) == Some("hosting");
        if is_hosted { &hosting_mirrors } else { &mirrors }.apply(&mut manifest, part, &mut budget)?;
        Ok(manifest)
    };
    let mut manifests = items(&sources.template["agentSpec"]["workload"]["manifests"])
        .iter()
        .filter(|source| part != Part::Hooks || mark(source, HOOK).is_some())
        .map(|source| render(source).map_err(|why: String| format!("{}: {why}", Identity::of(source))))
        .collect::<Result<Vec<_>, _>>()?;

    if let Some(mut ca) = agents::proxy_ca(addon, config)? {
        // Agents on the hosting cluster mount it too.
        let hosts_agent =
            |manifest| Identity::of(manifest).is_agent() && mark(manifest, LOCATION) == Some("hosting");
        let is_needed_there = installation.hosting.is_some() && manifests.iter().any(hosts_agent);
        manifests.push(ca.clone());
        if is_needed_there {
            set(&mut ca, &["metadata", "annotations", LOCATION], &json!("hosting"));
            manifests.push(ca);
        }
    }
    if let Some(namespace) = moved_to.map(Value::from) {
        manifests.iter_mut().for_each(|manifest| move_to(manifest, &namespace));
    }
    Ok(manifests)
}

fn move_to(manifest: &mut Value, namespace: &Value) {
    if !Identity::of(manifest).namespace.is_empty() {
        set(manifest, &["metadata", "namespace"], namespace);
    }
    match text(&manifest["kind"]) {
        "Namespace" => set(manifest, &["metadata", "name"], namespace),
        "RoleBinding" | "ClusterRoleBinding" => {
            for subject in items_mut(manifest, &["subjects"]) {
                set(subject, &["namespace"], namespace);
            }
        }
        _ => {}
    }
}

fn side_of(manifest: &Value, is_hosted: bool) -> Result<Option<Side>, String> {
    match mark(manifest, LOCATION).filter(|_| is_hosted) {
        None | Some("managed") => Ok(Some(Side::Managed)),
        Some("hosting") => Ok(Some(Side::Hosting)),
        Some("none") => Ok(None),
        Some(other) => {
            Err(format!("{}: {LOCATION} is {other:?}; use managed, hosting or none", Identity::of(manifest)))
        }
    }
}

/// The bytes that may still be added.
struct Budget(usize);

impl Budget {
    fn spend(&mut self, bytes: usize) -> Result<(), String> {
        self.0 = self.0.checked_sub(bytes).ok_or_else(|| {
            format!(
                "the config adds more than {} MiB to the template; shorten its values",
                GROWTH_LIMIT >> 20
            )
        })?;
        Ok(())
    }

    fn spend_on<'a>(&mut self, value: &'a Value) -> Result<&'a Value, String> {
        self.spend(value.to_string().len()).map(|()| value)
    }
}
