//! Reads a write request.

use http::{Request, header::CONTENT_TYPE};
use percent_encoding::percent_decode_str;
use serde_json::{Value, json};

use super::{
    address::{Address, is_dry_run},
    edit,
};
use crate::client::ApiError;

pub(super) const JSON: &str = "application/json";
pub(super) const MERGE_PATCH: &str = "application/merge-patch+json";
pub(super) const APPLY_PATCH: &str = "application/apply-patch+yaml";

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Verb {
    Create,
    Replace,
    Merge,
    Apply,
    Delete,
}

/// A write as a controller has asked for it.
pub(super) struct Call {
    pub(super) address: Address,
    pub(super) verb: Verb,
    pub(super) body: Value,
    pub(super) query: String,
}

impl Call {
    pub(super) fn read(request: &Request<Vec<u8>>) -> Result<Self, ApiError> {
        let unknown =
            || ApiError::Invalid(format!("a plan cannot rehearse {} {}", request.method(), request.uri()));
        let mut address = Address::parse(request.uri().path()).ok_or_else(unknown)?;
        let content_type = request.headers().get(CONTENT_TYPE).and_then(|value| value.to_str().ok());
        let verb = match (request.method().as_str(), content_type) {
            ("POST", _) => Verb::Create,
            ("PUT", _) => Verb::Replace,
            ("PATCH", Some(MERGE_PATCH)) => Verb::Merge,
            ("PATCH", Some(APPLY_PATCH)) => Verb::Apply,
            ("DELETE", _) if !address.name.is_empty() => Verb::Delete,
            _ => return Err(unknown()),
        };
        let mut body =
            if request.body().is_empty() { json!({}) } else { serde_json::from_slice(request.body())? };
        if verb == Verb::Create && address.name.is_empty() {
            if let (None, Some(stem)) =
                (body["metadata"]["name"].as_str(), body["metadata"]["generateName"].as_str())
            {
                let name = stem.chars().chain(std::iter::repeat_with(fastrand::lowercase).take(5));
                let name = String::from_iter(name);
                edit::set_metadata(&mut body, "name", name.into());
            }
            address.name = body["metadata"]["name"].as_str().unwrap_or("").to_owned();
        }
        Ok(Self { address, verb, body, query: request.uri().query().unwrap_or("").to_owned() })
    }

    /// The controller itself only wants to know what the server would say.
    pub(super) fn is_question(&self) -> bool {
        is_dry_run(&self.query) || !edit::items(&self.body["dryRun"]).is_empty()
    }

    pub(super) fn manager(&self) -> String {
        let named = self.query.split('&').find_map(|pair| pair.strip_prefix("fieldManager="));
        percent_decode_str(named.unwrap_or("")).decode_utf8_lossy().into_owned()
    }

    /// The only field that it can change, if it goes to a subresource.
    pub(super) fn part(&self) -> Option<&'static str> {
        match self.address.subresource.as_str() {
            "" => None,
            "finalize" => Some("spec"),
            _ => Some("status"),
        }
    }

    pub(super) fn preconditions_hold(&self, current: &Value) -> bool {
        let asked = &self.body[if self.verb == Verb::Delete { "preconditions" } else { "metadata" }];
        ["uid", "resourceVersion"].iter().all(|field| {
            asked[field].as_str().is_none_or(|value| value.is_empty() || current["metadata"][field] == value)
        })
    }

    /// Its writer's record among the `managedFields` of `object`.
    pub(super) fn record_in(&self, object: &Value) -> Option<Value> {
        let (manager, operation) =
            (self.manager(), if self.verb == Verb::Apply { "Apply" } else { "Update" });
        let is_ours = |record: &&Value| {
            record["manager"] == manager
                && record["operation"] == operation
                && record["subresource"].as_str().unwrap_or("") == self.address.subresource
        };
        let found = edit::items(&object["metadata"]["managedFields"]).iter().find(is_ours).cloned();
        found.or_else(|| (self.verb == Verb::Apply).then(|| edit::apply_record(&manager, &self.body)))
    }
}
