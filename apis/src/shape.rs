//! A short way to write a schema that no Rust type stands behind.

use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::CustomResourceDefinition;
use serde_json::{Map, Value, json};

pub type Crd = serde_json::Result<CustomResourceDefinition>;

/// A kind with one version, and a status.
pub struct Kind {
    pub group: &'static str,
    pub version: &'static str,
    pub name: &'static str,
    pub scope: &'static str,
    pub short_names: &'static [&'static str],
    pub columns: Vec<Value>,
}

impl Kind {
    pub fn namespaced(group: &'static str, version: &'static str, name: &'static str) -> Self {
        Self { group, version, name, scope: "Namespaced", short_names: &[], columns: Vec::new() }
    }

    pub fn cluster_scoped(group: &'static str, version: &'static str, name: &'static str) -> Self {
        Self { scope: "Cluster", ..Self::namespaced(group, version, name) }
    }

    pub fn crd(self, mut schema: Shape) -> Crd {
        let singular = self.name.to_ascii_lowercase();
        let plural = format!("{singular}s");
        let short_names = Some(self.short_names).filter(|names| !names.is_empty());
        schema.0["properties"]["metadata"] = json!({"type": "object"});
        serde_json::from_value(json!({
            "metadata": {"name": format!("{plural}.{}", self.group)},
            "spec": {
                "group": self.group,
                "scope": self.scope,
                "names": {"kind": self.name, "singular": singular, "plural": plural, "shortNames": short_names},
                "versions": [{
                    "name": self.version,
                    "served": true,
                    "storage": true,
                    "subresources": {"status": {}},
                    "additionalPrinterColumns": Some(self.columns).filter(|columns| !columns.is_empty()),
                    "schema": {"openAPIV3Schema": schema.0},
                }],
            },
        }))
    }
}

pub struct Shape(pub Value);

impl Shape {
    pub fn with(mut self, keyword: &str, value: impl Into<Value>) -> Self {
        self.0[keyword] = value.into();
        self
    }

    /// Adds the fields of another object.
    pub fn and(mut self, mut other: Self) -> Self {
        if let (Value::Object(ours), Value::Object(theirs)) =
            (&mut self.0["properties"], other.0["properties"].take())
        {
            ours.extend(theirs);
        }
        self
    }

    /// Adds the fields of another object, if `wanted`.
    pub fn and_if(self, wanted: bool, other: Self) -> Self {
        if wanted { self.and(other) } else { self }
    }

    /// Each is a CEL rule, and what to tell whoever breaks it.
    pub fn rules<const N: usize>(self, rules: [(&str, &str); N]) -> Self {
        self.with("x-kubernetes-validations", rules.map(|(rule, say)| json!({"rule": rule, "message": say})))
    }
}

pub fn string() -> Shape {
    Shape(json!({"type": "string"}))
}

pub fn boolean() -> Shape {
    Shape(json!({"type": "boolean"}))
}

pub fn integer() -> Shape {
    Shape(json!({"type": "integer"}))
}

pub fn list(item: Shape) -> Shape {
    Shape(json!({"type": "array", "items": item.0}))
}

pub fn map(value: Shape) -> Shape {
    Shape(json!({"type": "object", "additionalProperties": value.0}))
}

/// Part of a pod, which the API server checks when the Deployment is applied.
pub fn open() -> Shape {
    Shape(json!({"type": "object", "x-kubernetes-preserve-unknown-fields": true}))
}

/// Each field has a name, a shape and a description.
pub fn object<const N: usize>(fields: [(&str, Shape, &str); N]) -> Shape {
    let fields = fields.map(|(name, shape, about)| (name.to_owned(), shape.with("description", about).0));
    let shape = Shape(json!({"type": "object"}));
    // The API server drops an empty map, and the next apply would then see a conflict.
    if N == 0 { shape } else { shape.with("properties", Map::from_iter(fields)) }
}
