//! The verbs of one kind.

use serde_json::Value;

use crate::client::{ApiError, Client, JSON, Watch, escape};

const MERGE_PATCH: &str = "application/merge-patch+json";

#[derive(Clone)]
pub struct Resource {
    client: Client,
    api_version: String,
    kind: String,
    namespace: Option<String>,
    labels: String,
}

impl Resource {
    pub(crate) fn new(client: Client, api_version: &str, kind: &str) -> Self {
        Self {
            client,
            api_version: api_version.into(),
            kind: kind.into(),
            namespace: None,
            labels: String::new(),
        }
    }

    /// Narrows to a namespace. Has no effect on a cluster-scoped kind.
    pub fn within(self, namespace: &str) -> Self {
        Self { namespace: Some(namespace.into()), ..self }
    }

    /// Narrows lists and watches by a label selector.
    pub fn labelled(self, selector: &str) -> Self {
        Self { labels: selector.into(), ..self }
    }

    /// The collection's URL path.
    pub fn path(&self) -> Result<String, ApiError> {
        let served = self.client.discover(&self.api_version, &self.kind)?;
        Ok(match self.namespace.as_ref().filter(|_| served.namespaced) {
            Some(namespace) => format!("{}/namespaces/{}/{}", served.root, escape(namespace), served.plural),
            None => format!("{}/{}", served.root, served.plural),
        })
    }

    pub fn path_of(&self, name: &str) -> Result<String, ApiError> {
        Ok(format!("{}/{}", self.path()?, escape(name)))
    }

    pub fn get(&self, name: &str) -> Result<Value, ApiError> {
        self.client.get(&self.path_of(name)?)
    }

    /// `None` when the object, or its kind, does not exist.
    pub fn find(&self, name: &str) -> Result<Option<Value>, ApiError> {
        match self.get(name) {
            Err(error) if error.code == 404 => Ok(None),
            other => other.map(Some),
        }
    }

    pub fn list(&self) -> Result<Vec<Value>, ApiError> {
        let mut list =
            self.client.get(&format!("{}?labelSelector={}", self.path()?, escape(&self.labels)))?;
        Ok(list["items"].as_array_mut().map(std::mem::take).unwrap_or_default())
    }

    /// Changes after `resource_version`. With an empty one, first an `ADDED` event for each object.
    pub fn watch(&self, resource_version: &str) -> Result<Watch, ApiError> {
        let (path, labels, since) = (self.path()?, escape(&self.labels), escape(resource_version));
        self.client.watch(&format!("{path}?watch=true&labelSelector={labels}&resourceVersion={since}"))
    }

    pub fn create(&self, object: &Value) -> Result<Value, ApiError> {
        self.client.request("POST", &self.path()?, JSON, object)
    }

    pub fn replace(&self, object: &Value) -> Result<Value, ApiError> {
        self.client.request("PUT", &self.path_of(name_of(object))?, JSON, object)
    }

    /// A forced server-side apply.
    pub fn apply(&self, object: &Value) -> Result<Value, ApiError> {
        let path = format!("{}?force=true", self.path_of(name_of(object))?);
        self.client.request("PATCH", &path, "application/apply-patch+yaml", object)
    }

    /// A JSON patch when `patch` is an array, else a merge patch.
    pub fn patch(&self, name: &str, patch: &Value) -> Result<Value, ApiError> {
        let content_type = if patch.is_array() { "application/json-patch+json" } else { MERGE_PATCH };
        self.client.request("PATCH", &self.path_of(name)?, content_type, patch)
    }

    pub fn replace_status(&self, object: &Value) -> Result<Value, ApiError> {
        self.client.request("PUT", &format!("{}/status", self.path_of(name_of(object))?), JSON, object)
    }

    /// Merges `status` into the object's status.
    pub fn patch_status(&self, name: &str, status: &Value) -> Result<Value, ApiError> {
        let path = format!("{}/status", self.path_of(name)?);
        self.client.request("PATCH", &path, MERGE_PATCH, &serde_json::json!({"status": status}))
    }

    pub fn delete(&self, name: &str) -> Result<Value, ApiError> {
        self.client.request("DELETE", &self.path_of(name)?, JSON, &Value::Null)
    }
}

fn name_of(object: &Value) -> &str {
    object["metadata"]["name"].as_str().unwrap_or_default()
}
