//! Answers AdmissionReviews.
//!
//! kube's types pass objects through `ObjectMeta`, which drops what it does not know, and have no causes.

use std::{panic::AssertUnwindSafe, sync::Arc};

use axum::{
    Router,
    body::{Body, Bytes},
    extract::State,
    http::StatusCode,
    response::Response,
    routing::post,
};
use futures::FutureExt;
use k8s_openapi::ByteString;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json, value::RawValue};
use tokio::runtime::Handle;

use super::{Answer, Cause, Operation, Phase, Request, Webhook, exchange::Decision};
use crate::{
    text::one_line,
    webhook::body::{Refusal, Review, Reviewed, Reviews, SMALL_BODY, internal, json_response},
};

/// The API server takes objects of up to 3 MiB, and a review may hold two.
const REVIEWS: Reviews = Reviews {
    group: "admission.k8s.io",
    kind: "AdmissionReview",
    limit_mib: 8,
    advice: "no object that large can be stored",
};
/// Of causes, and of warnings.
const MOST_LINES: usize = 100;
const LONGEST_LINE: usize = 1000;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Asked<'a> {
    uid: String,
    operation: Operation,
    #[serde(default)]
    kind: GroupKind,
    #[serde(default)]
    name: String,
    #[serde(default)]
    namespace: String,
    #[serde(default)]
    sub_resource: String,
    dry_run: Option<bool>,
    /// Parsed again only if a changed object has to be compared with it.
    #[serde(borrow)]
    object: Option<&'a RawValue>,
    old_object: Option<Value>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct GroupKind {
    group: String,
    kind: String,
}

#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
struct Outcome {
    uid: String,
    allowed: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    status: Option<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    patch_type: Option<&'static str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    patch: Option<ByteString>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    warnings: Vec<String>,
}

/// Serves each webhook at its path. Large reviews are answered on `work`.
pub(crate) fn routes<'a>(webhooks: impl Iterator<Item = &'a Webhook>, work: &Handle) -> Router {
    webhooks.fold(Router::new(), |routes, webhook| {
        routes.route(&webhook.path, post(serve).with_state((Arc::new(webhook.clone()), work.clone())))
    })
}

async fn serve(
    State((webhook, work)): State<(Arc<Webhook>, Handle)>,
    body: Body,
) -> Result<Response, Refusal> {
    let body = REVIEWS.read(body).await?;
    let is_small = body.len() <= SMALL_BODY;
    let answering = answer(webhook, body);
    let answer = if is_small { answering.await } else { work.spawn(answering).await.map_err(internal)? };
    answer.map(json_response)
}

async fn answer(webhook: Arc<Webhook>, body: Bytes) -> Result<Vec<u8>, Refusal> {
    let Review { api_version, kind, request: mut asked } = REVIEWS.parse::<Asked>(&body)?;
    let request = Request {
        operation: asked.operation,
        object: asked.object()?,
        old_object: asked.old_object.take(),
        namespace: std::mem::take(&mut asked.namespace),
        subresource: std::mem::take(&mut asked.sub_resource),
        dry_run: asked.dry_run == Some(true),
    };
    let Answer { decision, warnings } = ask(&webhook, request).await?;
    let warnings = warnings.iter().take(MOST_LINES).map(|line| one_line(line, LONGEST_LINE)).collect();
    let mut response = Outcome { warnings, ..Outcome::default() };
    match decision {
        Decision::Allow => {}
        Decision::Change(_) if webhook.phase == Phase::Validating => {
            return Err(internal("a validating webhook changed the object, which is a bug in fleetwright"));
        }
        Decision::Change(changed) => {
            let patch = json_patch::diff(&asked.object()?, &changed);
            if !patch.is_empty() {
                response.patch = Some(ByteString(serde_json::to_vec(&patch).map_err(internal)?));
                response.patch_type = Some("JSONPatch");
            }
        }
        Decision::Deny(why) => {
            let message = one_line(&why, LONGEST_LINE);
            response.status = Some(json!({ "code": 403, "reason": "Forbidden", "message": message }));
        }
        Decision::Invalid(causes) => response.status = Some(asked.invalid(&causes)),
    }
    (response.allowed, response.uid) = (response.status.is_none(), asked.uid);
    serde_json::to_vec(&Reviewed { api_version, kind, response }).map_err(internal)
}

/// A handler's failure is not a denial, so that the failure policy decides.
async fn ask(webhook: &Webhook, request: Request) -> Result<Answer, Refusal> {
    let guarded = AssertUnwindSafe(async { (webhook.handler)(request).await }).catch_unwind();
    let (code, why) = match tokio::time::timeout(webhook.timeout, guarded).await {
        Ok(Ok(answer)) => return Ok(answer),
        Ok(Err(_)) => {
            (StatusCode::INTERNAL_SERVER_ERROR, "the webhook panicked, which is a bug in fleetwright")
        }
        Err(_) => (StatusCode::GATEWAY_TIMEOUT, "the webhook did not answer in time"),
    };
    tracing::error!(webhook = webhook.name, "{why}");
    Err((code, format!("{why}\n")))
}

impl Asked<'_> {
    fn object(&self) -> Result<Value, Refusal> {
        let object = self.object.map_or(Ok(Value::Null), |object| serde_json::from_str(object.get()));
        match object.map_err(|error| REVIEWS.malformed(error))? {
            object if object.is_object() || self.operation == Operation::Delete => Ok(object),
            _ => Err(REVIEWS.malformed("the request has no object")),
        }
    }

    /// The status that the API server gives for its own checks, so that clients show it alike.
    fn invalid(&self, causes: &[Cause]) -> Value {
        let (GroupKind { group, kind }, name) = (&self.kind, &self.name);
        let (mut lines, mut listed) = (Vec::new(), Vec::new());
        for Cause { field, message } in causes.iter().take(MOST_LINES) {
            let (field, message) = (one_line(field, LONGEST_LINE), one_line(message, LONGEST_LINE));
            lines.push(format!("{field}: {message}"));
            listed.push(json!({ "reason": "FieldValueInvalid", "field": field, "message": message }));
        }
        json!({
            "code": 422,
            "reason": "Invalid",
            "message": format!("{kind} {name:?} is invalid: {}", lines.join("; ")),
            "details": { "group": group, "kind": kind, "name": name, "causes": listed },
        })
    }
}

#[cfg(test)]
mod tests;
