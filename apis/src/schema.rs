//! The parts of the schemas that the Rust types do not give.

use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::{
    CustomResourceConversion, CustomResourceDefinition, JSONSchemaProps, JSONSchemaPropsOrArray,
    ServiceReference, WebhookClientConfig, WebhookConversion,
};
use schemars::{Schema, SchemaGenerator, json_schema, transform::transform_subschemas};

/// Keeps only the defaults that are declared as `x-default`. The derive also makes one of every
/// serde default, which the API server would fill in, and so change spec hashes.
pub fn declared_defaults(schema: &mut Schema) {
    schema.remove("default");
    if let Some(default) = schema.remove("x-default") {
        schema.insert("default".to_owned(), default);
    }
    transform_subschemas(&mut declared_defaults, schema);
}

/// The derive lets an `Option` be null. A stored null would escape its default and change spec hashes.
pub fn forbid_nulls(crd: &mut CustomResourceDefinition) {
    let versions = crd.spec.versions.iter_mut();
    versions.filter_map(|version| version.schema.as_mut()?.open_api_v3_schema.as_mut()).for_each(prune_nulls);
}

fn prune_nulls(schema: &mut JSONSchemaProps) {
    schema.nullable = None;
    schema.properties.iter_mut().flat_map(|properties| properties.values_mut()).for_each(prune_nulls);
    if let Some(JSONSchemaPropsOrArray::Schema(items)) = &mut schema.items {
        prune_nulls(items);
    }
}

/// Where a default install listens; the manager corrects it. Until then a request for the older
/// version fails, where no webhook would silently drop the renamed fields.
pub fn default_webhook() -> CustomResourceConversion {
    let service = ServiceReference {
        namespace: "fleetwright-system".to_owned(),
        name: "fleetwright-webhook".to_owned(),
        path: Some("/convert".to_owned()),
        port: Some(443),
    };
    let webhook = WebhookConversion {
        client_config: Some(WebhookClientConfig { service: Some(service), ..Default::default() }),
        conversion_review_versions: vec!["v1".to_owned(), "v1beta1".to_owned()],
    };
    CustomResourceConversion { strategy: "Webhook".to_owned(), webhook: Some(webhook) }
}

/// Amounts by resource name, such as `cpu: 100m`.
pub fn quantities(_: &mut SchemaGenerator) -> Schema {
    let number = r"(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))";
    json_schema!({
        "type": "object",
        "additionalProperties": {
            "x-kubernetes-int-or-string": true,
            "pattern": format!("^{number}(([KMGTPE]i)|[numkMGTPE]|([eE]{number}))?$"),
        },
    })
}

/// Whole Kubernetes objects of any kind.
pub fn manifests(_: &mut SchemaGenerator) -> Schema {
    json_schema!({
        "type": "array",
        "items": {
            "type": "object",
            "x-kubernetes-embedded-resource": true,
            "x-kubernetes-preserve-unknown-fields": true,
        },
    })
}

/// The name of an object.
pub fn subdomain(_: &mut SchemaGenerator) -> Schema {
    json_schema!({
        "type": "string",
        "minLength": 1,
        "maxLength": 253,
        "pattern": r"^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*)$",
    })
}

/// A signer's name: a domain, a slash and a path.
pub fn signer_name(_: &mut SchemaGenerator) -> Schema {
    json_schema!({
        "type": "string",
        "minLength": 5,
        "maxLength": 571,
        "pattern": r"^([a-z0-9][a-z0-9-]*[a-z0-9]\.)+[a-z]+\/[a-z0-9-\.]+$",
    })
}

/// A number of clusters, or a percentage of them.
pub fn count_or_percentage(_: &mut SchemaGenerator) -> Schema {
    json_schema!({
        "x-kubernetes-int-or-string": true,
        "pattern": "^((100|[0-9]{1,2})%|[0-9]+)$",
    })
}

/// A list of Kubernetes' standard conditions, merged by type.
pub fn conditions(generator: &mut SchemaGenerator) -> Schema {
    let mut schema = atomic_conditions(generator);
    schema.insert("x-kubernetes-list-type".to_owned(), "map".into());
    schema.insert("x-kubernetes-list-map-keys".to_owned(), ["type"].into());
    schema
}

/// A list of Kubernetes' standard conditions that is replaced as a whole.
pub fn atomic_conditions(_: &mut SchemaGenerator) -> Schema {
    json_schema!({
        "type": "array",
        "items": {
            "type": "object",
            "required": ["lastTransitionTime", "message", "reason", "status", "type"],
            "properties": {
                "type": {
                    "description": "What the condition is about.",
                    "type": "string",
                    "maxLength": 316,
                    "pattern": r"^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])$",
                },
                "status": {
                    "description": "Whether it holds.",
                    "type": "string",
                    "enum": ["True", "False", "Unknown"],
                },
                "reason": {
                    "description": "Why, in one word for programs.",
                    "type": "string",
                    "minLength": 1,
                    "maxLength": 1024,
                    "pattern": "^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$",
                },
                "message": { "description": "Why, for people.", "type": "string", "maxLength": 32768 },
                "lastTransitionTime": {
                    "description": "When the status last changed.",
                    "type": "string",
                    "format": "date-time",
                },
                "observedGeneration": {
                    "description": "The generation that it describes.",
                    "type": "integer",
                    "format": "int64",
                    "minimum": 0,
                },
            },
        },
    })
}
