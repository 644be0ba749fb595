//! What a work asks for each of its objects.

use fleetwright_apis::addon::{
    names::ORPHAN,
    v1alpha1::work::{ConditionRule, FeedbackRule, ResourceIdentifier, ServerSideApply, WorkSpec},
};
use fleetwright_apply::{
    ObjectRef,
    json::{entries, items, text},
};
use fleetwright_runtime::client::Resource;
use serde::Deserialize;
use serde_json::Value;

const USUAL_MANAGER: &str = "work-agent";

pub(super) struct Spec {
    pub(super) manifests: Vec<Value>,
    /// Why none of it may be applied.
    pub(super) refusal: Option<String>,
    options: WorkSpec,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Strategy<'a> {
    Update,
    CreateOnly,
    ServerSide(&'a ServerSideApply),
    ReadOnly,
}

#[derive(Clone, Copy)]
pub(super) struct Settings<'a> {
    pub(super) strategy: Strategy<'a>,
    pub(super) feedback: &'a [FeedbackRule],
    pub(super) conditions: &'a [ConditionRule],
}

impl Spec {
    pub(super) fn read(spec: &Value) -> Result<Self, String> {
        // serde's own message may quote a value.
        let mut options = WorkSpec::deserialize(spec)
            .or_else(|_| spec.is_null().then(WorkSpec::default).ok_or("its spec does not fit the schema"))?;
        let manifests = options.workload.as_mut().map(|it| std::mem::take(&mut it.manifests));
        let unknown = unknown_field(spec, &serde_json::to_value(&options).unwrap_or_default());
        let refusal = match unknown {
            Some(field) => Some(format!("spec{field} is not supported; remove it")),
            None => unsupported(&options),
        };
        Ok(Self { manifests: manifests.unwrap_or_default(), refusal, options })
    }

    /// Only the manifests, of a spec that cannot be read.
    pub(super) fn salvage(spec: &Value, why: String) -> Self {
        let manifests = items(&spec["workload"]["manifests"]).to_vec();
        Self { manifests, refusal: Some(why), options: WorkSpec::default() }
    }

    /// For each setting, the first config that matches and has it decides.
    pub(super) fn settings(&self, resource: &Resource, object: &ObjectRef<'_>) -> Settings<'_> {
        static USUAL: ServerSideApply =
            ServerSideApply { force: false, field_manager: String::new(), ignore_fields: Vec::new() };
        let configs = self.options.manifest_configs.iter();
        let configs: Vec<_> = configs.filter(|it| names(&it.resource_identifier, resource, object)).collect();
        let chosen = configs.iter().find_map(|config| config.update_strategy.as_ref());
        let strategy = chosen.map_or(Strategy::Update, |chosen| match chosen.type_.as_str() {
            "CreateOnly" => Strategy::CreateOnly,
            "ServerSideApply" => Strategy::ServerSide(chosen.server_side_apply.as_ref().unwrap_or(&USUAL)),
            "ReadOnly" => Strategy::ReadOnly,
            _ => Strategy::Update,
        });
        let feedback = configs.iter().map(|it| it.feedback_rules.as_slice()).find(|it| !it.is_empty());
        let conditions = configs.iter().map(|it| it.condition_rules.as_slice()).find(|it| !it.is_empty());
        Settings { strategy, feedback: feedback.unwrap_or(&[]), conditions: conditions.unwrap_or(&[]) }
    }

    /// Whether the object is to outlive the work. A policy that we do not know deletes nothing.
    pub(super) fn orphans(&self, resource: &Resource, object: &ObjectRef<'_>) -> bool {
        let Some(option) = &self.options.delete_option else { return false };
        // The plural in the rule for such a manifest is a guess of the add-on's manager.
        let is_annotated =
            || self.manifest_of(object).is_some_and(|it| it["metadata"]["annotations"].get(ORPHAN).is_some());
        match option.propagation_policy.as_str() {
            "" | "Foreground" => false,
            "SelectivelyOrphan" => self.orphaning_rules().any(|rule| {
                names_but_for_plural(rule, resource, object)
                    && (rule.resource == plural(resource) || is_annotated())
            }),
            _ => true,
        }
    }

    /// A rule for something that would go with the Namespace or CRD `outer`. That may be an object of
    /// another work of the add-on, or one that has left this work.
    pub(super) fn orphaning_rule_within(&self, outer: &ObjectRef<'_>) -> Option<&ResourceIdentifier> {
        self.orphaning_rules().find(|rule| match (outer.group(), outer.kind) {
            ("", "Namespace") => rule.namespace == outer.name,
            ("apiextensions.k8s.io", "CustomResourceDefinition") => {
                outer.name.split_once('.') == Some((&rule.resource, &rule.group))
            }
            _ => false,
        })
    }

    fn orphaning_rules(&self) -> impl Iterator<Item = &ResourceIdentifier> {
        let option =
            self.options.delete_option.iter().filter(|it| it.propagation_policy == "SelectivelyOrphan");
        option.flat_map(|it| &it.selectively_orphans).flat_map(|orphans| &orphans.orphaning_rules)
    }

    pub(super) fn seconds_to_live(&self) -> Option<i64> {
        self.options.delete_option.as_ref()?.ttl_seconds_after_finished
    }

    pub(super) fn manifest_of(&self, object: &ObjectRef<'_>) -> Option<&Value> {
        self.manifests.iter().find(|manifest| is_same(&as_written(manifest), object))
    }
}

pub(super) fn field_manager(options: &ServerSideApply) -> &str {
    if options.field_manager.is_empty() { USUAL_MANAGER } else { &options.field_manager }
}

/// It may give a namespace to a cluster-scoped object.
pub(super) fn as_written(manifest: &Value) -> ObjectRef<'_> {
    ObjectRef {
        api_version: text(&manifest["apiVersion"]),
        kind: text(&manifest["kind"]),
        namespace: text(&manifest["metadata"]["namespace"]),
        name: text(&manifest["metadata"]["name"]),
    }
}

/// Whether a manifest means `object`, whose scope is known.
pub(super) fn is_same(written: &ObjectRef<'_>, object: &ObjectRef<'_>) -> bool {
    (written.name, written.kind, written.group()) == (object.name, object.kind, object.group())
        && (object.namespace.is_empty() || written.namespace == object.namespace)
}

pub(super) fn plural(resource: &Resource) -> String {
    resource.to_string().split('.').next().unwrap_or_default().to_owned()
}

fn names(identifier: &ResourceIdentifier, resource: &Resource, object: &ObjectRef<'_>) -> bool {
    names_but_for_plural(identifier, resource, object) && identifier.resource == plural(resource)
}

fn names_but_for_plural(
    identifier: &ResourceIdentifier,
    resource: &Resource,
    object: &ObjectRef<'_>,
) -> bool {
    identifier.group == resource.group()
        && fits(&identifier.name, object.name)
        && (!resource.is_namespaced() || fits(&identifier.namespace, object.namespace))
}

/// In `pattern`, `*` stands for any text.
pub(super) fn fits(pattern: &str, name: &str) -> bool {
    let Some((head, rest)) = pattern.split_once('*') else { return pattern == name };
    let (middle, tail) = rest.rsplit_once('*').unwrap_or(("", rest));
    let between = name.strip_prefix(head).and_then(|name| name.strip_suffix(tail));
    between
        .and_then(|text| middle.split('*').try_fold(text, |text, part| Some(text.split_once(part)?.1)))
        .is_some()
}

/// A newer CRD than ours may let in a field, which decoding then loses.
fn unknown_field(given: &Value, known: &Value) -> Option<String> {
    let is_set = |value: &Value| match value {
        Value::Null | Value::Bool(false) => false,
        Value::String(text) => !text.is_empty(),
        Value::Array(items) => !items.is_empty(),
        _ => true,
    };
    let mut fields = entries(given).filter(|(field, value)| *field != "manifests" && is_set(value));
    let in_map = fields.find_map(|(field, value)| match known.get(field) {
        None => Some(format!(".{field}")),
        Some(known) => Some(format!(".{field}{}", unknown_field(value, known)?)),
    });
    let in_item =
        |(index, item): (usize, &Value)| Some(format!("[{index}]{}", unknown_field(item, &known[index])?));
    in_map.or_else(|| items(given).iter().enumerate().find_map(in_item))
}

fn unsupported(options: &WorkSpec) -> Option<String> {
    if options.executor.as_ref().is_some_and(|executor| executor.subject.is_some()) {
        let why = "spec.executor is not supported, since the hub applies with its own credentials; remove it";
        return Some(why.to_owned());
    }
    let known = ["", "Update", "CreateOnly", "ServerSideApply", "ReadOnly"];
    let mut strategies = options.manifest_configs.iter().filter_map(|config| config.update_strategy.as_ref());
    let unknown = strategies.find(|strategy| !known.contains(&strategy.type_.as_str()))?;
    Some(format!(
        "update strategy {:?} is not supported; use one of {}",
        unknown.type_,
        known[1..].join(", ")
    ))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn map(name: &str) -> ObjectRef<'_> {
        ObjectRef { api_version: "v1", kind: "ConfigMap", namespace: "n", name }
    }

    fn maps(name: &str) -> Value {
        json!({"resource": "configmaps", "namespace": "n", "name": name})
    }

    #[test]
    fn a_star_stands_for_any_text() {
        for (pattern, name, expected) in [
            ("*", "", true),
            ("a", "ab", false),
            ("a*", "ab", true),
            ("*b", "ab", true),
            ("a*a", "a", false),
            ("a*c*e", "abcde", true),
            ("a*d*c*e", "abcde", false),
        ] {
            assert_eq!(fits(pattern, name), expected, "{pattern} {name}");
        }
    }

    #[test]
    fn each_setting_comes_from_the_first_config_that_has_it() {
        let spec = Spec::read(&json!({"manifestConfigs": [
            {"resourceIdentifier": maps("a"), "updateStrategy": {"type": "ReadOnly"}},
            {"resourceIdentifier": maps("*"), "updateStrategy": {"type": "CreateOnly"}, "feedbackRules": [{"type": "JSONPaths"}]},
        ]}))
        .unwrap();
        let of = |resource: Resource, name| {
            let settings = spec.settings(&resource, &map(name));
            (settings.strategy, settings.feedback.len())
        };
        assert_eq!(of(Resource::config_maps(), "a"), (Strategy::ReadOnly, 1));
        assert_eq!(of(Resource::config_maps(), "b"), (Strategy::CreateOnly, 1));
        assert_eq!(of(Resource::secrets(), "a"), (Strategy::Update, 0));
    }

    #[test]
    fn rules_orphan_only_under_their_policy_and_an_unknown_policy_orphans_all() {
        for (policy, expected) in [
            ("Foreground", [false, false]),
            ("SelectivelyOrphan", [true, false]),
            ("Orphan", [true, true]),
            ("Future", [true, true]),
        ] {
            let option =
                json!({"propagationPolicy": policy, "selectivelyOrphans": {"orphaningRules": [maps("a")]}});
            let spec = Spec::read(&json!({"deleteOption": option})).unwrap();
            assert_eq!(["a", "b"].map(|name| spec.orphans(&Resource::config_maps(), &map(name))), expected);
        }
    }

    #[test]
    fn a_rule_counts_for_the_namespace_and_the_crd_of_its_object() {
        let rule = json!({"group": "a.b", "resource": "things", "namespace": "n", "name": "t"});
        let crd = ("apiextensions.k8s.io/v1", "CustomResourceDefinition");
        for (policy, (api_version, kind), name, expected) in [
            ("SelectivelyOrphan", ("v1", "Namespace"), "n", true),
            ("SelectivelyOrphan", ("v1", "Namespace"), "t", false),
            ("SelectivelyOrphan", ("v1", "Node"), "n", false),
            ("SelectivelyOrphan", crd, "things.a.b", true),
            ("SelectivelyOrphan", crd, "others.a.b", false),
            ("Foreground", ("v1", "Namespace"), "n", false),
        ] {
            let option =
                json!({"propagationPolicy": policy, "selectivelyOrphans": {"orphaningRules": [rule]}});
            let spec = Spec::read(&json!({"deleteOption": option})).unwrap();
            let outer = ObjectRef { api_version, kind, namespace: "", name };
            assert_eq!(spec.orphaning_rule_within(&outer).is_some(), expected, "{policy} {outer}");
        }
    }

    #[test]
    fn whatever_would_be_ignored_is_refused_by_name() {
        let strategy =
            |it: Value| json!({"manifestConfigs": [{"resourceIdentifier": maps("a"), "updateStrategy": it}]});
        for (spec, expected) in [
            (json!({"workload": {"manifests": [{"any": 1}]}, "executor": {}, "manifestConfigs": []}), None),
            (json!({"executor": {"subject": {"type": "ServiceAccount"}}}), Some("spec.executor is")),
            (json!({"future": 0}), Some("spec.future is")),
            (
                strategy(json!({"type": "Update", "dryRun": true})),
                Some("spec.manifestConfigs[0].updateStrategy.dryRun"),
            ),
            (strategy(json!({"type": "Future"})), Some("update strategy \"Future\"")),
        ] {
            let refusal = Spec::read(&spec).unwrap().refusal;
            assert_eq!(refusal.is_some(), expected.is_some(), "{spec}");
            assert!(refusal.unwrap_or_default().starts_with(expected.unwrap_or("")), "{spec}");
        }
    }
}
