//! ManifestWork.

use serde_json::Value;

use super::fields::*;
use crate::{
    addon, schema,
    shape::{Crd, Kind, Shape, boolean, list, object, string},
};

pub fn work() -> Crd {
    let columns = vec![
        condition_column("Applied", "Applied", "status"),
        condition_column("Available", "Available", "status"),
        age_column(),
    ];
    let schema = object([("spec", spec()?, "What to apply."), ("status", status(), "What became of it.")]);
    Kind { columns, ..Kind::namespaced("work.open-cluster-management.io", "v1", "ManifestWork") }
        .crd(schema.with("description", "Objects to keep on the cluster that this namespace is named after."))
}

/// An AddOnTemplate embeds the same.
fn spec() -> serde_json::Result<Shape> {
    let template = addon::crds().into_iter().find(|crd| crd.spec.names.kind == "AddOnTemplate");
    let place = "/spec/versions/0/schema/openAPIV3Schema/properties/spec/properties/agentSpec";
    let mut spec = serde_json::to_value(template)?.pointer_mut(place).map(Value::take).unwrap_or_default();
    let fields = &mut spec["properties"];
    fields["deleteOption"]["description"] = "What happens to the objects when the work goes.".into();
    fields["workload"]["properties"]["manifests"]["description"] = "Whole objects.".into();
    Ok(Shape(spec))
}

fn status() -> Shape {
    let identity = object([
        ("ordinal", int32(), "Its position among the manifests, from 0."),
        ("group", string(), "Its API group."),
        ("version", string(), "Its API version."),
        ("kind", string(), "Its kind."),
        ("resource", string(), "The plural name of its kind."),
        ("namespace", string(), "Its namespace, unless it is cluster-scoped."),
        ("name", string(), "Its name."),
    ]);
    let value = object([
        ("type", one_of(["Integer", "String", "Boolean", "JsonRaw"]), "Which of the other fields is set."),
        ("integer", int64(), "A whole number."),
        ("string", string(), "A text."),
        ("boolean", boolean(), "True or false."),
        ("jsonRaw", text_up_to(1024), "Anything else, as JSON."),
    ]);
    let field = object([
        ("name", string(), "As the feedback rule calls it."),
        ("fieldValue", value.with("required", ["type"]), "What the cluster has."),
    ]);
    let fields = keyed(field.with("required", ["fieldValue", "name"]), ["name"]);
    let manifest = object([
        ("resourceMeta", identity.with("required", ["ordinal"]), "Which object."),
        ("conditions", shared(schema::conditions), "Whether it is applied, and exists."),
        ("statusFeedback", object([("values", fields, "One for each field.")]), "What the rules ask for."),
    ]);
    let manifests = list(manifest.with("required", ["conditions", "resourceMeta"]));
    object([
        ("conditions", shared(schema::conditions), "Whether all objects are applied, and exist."),
        ("resourceStatus", object([("manifests", manifests, "One for each.")]), "The state of each object."),
    ])
}
