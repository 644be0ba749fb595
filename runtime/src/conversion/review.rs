//! Answers ConversionReviews.
//!
//! kube's types know only `v1`, and parse a whole list at once. Here one object is parsed at a time.

use std::sync::{Arc, LazyLock};

use axum::{Router, body::Body, extract::State, response::Response, routing::post};
use prometheus::CounterVec;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json, value::RawValue};

use super::{PATH, converted_crds};
use crate::{
    client::split_api_version,
    controller::{Convert, Definition},
    crds::InstalledCrds,
    metrics,
    text::one_line,
    webhook::body::{Refusal, Review, Reviewed, Reviews, SMALL_BODY, internal, json_response},
};

/// A list without paging arrives in one review. This holds some 30,000 objects of 4 KiB.
const REVIEWS: Reviews = Reviews {
    group: "apiextensions.k8s.io",
    kind: "ConversionReview",
    limit_mib: 128,
    advice: "list in pages",
};

/// A conversion that fails is still answered with 200, so the webhook server's own counter misses it.
static RESULTS: LazyLock<CounterVec> = LazyLock::new(|| {
    let results =
        metrics::counter("fleetwright_conversions_total", "Conversion reviews, by result.", &["result"]);
    // `increase` does not see the first step of a series.
    for result in ["success", "failure"] {
        results.with_label_values(&[result]);
    }
    results
});

struct Converter {
    group: String,
    kind: String,
    convert: Convert,
    installed: Arc<InstalledCrds>,
}

#[derive(Deserialize)]
struct Request<'a> {
    uid: String,
    #[serde(rename = "desiredAPIVersion")]
    desired: String,
    #[serde(borrow)]
    objects: Option<Vec<&'a RawValue>>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Outcome {
    uid: String,
    result: Value,
    converted_objects: Vec<Box<RawValue>>,
}

/// Serves the kinds of these controllers.
pub(crate) fn routes<'a>(
    definitions: impl Iterator<Item = &'a Definition>,
    installed: &Arc<InstalledCrds>,
) -> Router {
    LazyLock::force(&RESULTS);
    let mut converters = Vec::new();
    for (definition, convert) in definitions.filter_map(|definition| Some((definition, definition.convert?)))
    {
        let kinds = converted_crds(definition).into_iter().map(|crd| (crd.spec.group, crd.spec.names.kind));
        converters.extend(kinds.map(|(group, kind)| Converter {
            group,
            kind,
            convert,
            installed: installed.clone(),
        }));
    }
    Router::new().route(PATH, post(serve)).with_state(converters.into())
}

async fn serve(State(converters): State<Arc<[Converter]>>, body: Body) -> Result<Response, Refusal> {
    let body = REVIEWS.read(body).await?;
    let answer = if body.len() <= SMALL_BODY {
        answer(&converters, &body)
    } else {
        tokio::task::spawn_blocking(move || answer(&converters, &body)).await.map_err(internal)?
    };
    answer.map(json_response)
}

fn answer(converters: &[Converter], body: &[u8]) -> Result<Vec<u8>, Refusal> {
    let Review { api_version, kind, request } = REVIEWS.parse::<Request>(body)?;
    let objects = request.objects.iter().flatten().enumerate().map(|(index, object)| {
        convert(converters, object, &request.desired).map_err(|why| format!("object {index}: {why}"))
    });
    let (result, converted_objects) = match objects.collect() {
        Ok(objects) => (json!({ "status": "Success" }), objects),
        Err::<_, String>(why) => (json!({ "status": "Failure", "message": one_line(&why, 500) }), Vec::new()),
    };
    RESULTS.with_label_values(&[if result["status"] == "Success" { "success" } else { "failure" }]).inc();
    let response = Outcome { uid: request.uid, result, converted_objects };
    serde_json::to_vec(&Reviewed { api_version, kind, response }).map_err(internal)
}

#[cfg(feature = "fuzzing")]
pub(crate) fn answer_with_no_kinds(body: &[u8]) -> Option<Vec<u8>> {
    answer(&[], body).ok()
}

fn convert(converters: &[Converter], object: &RawValue, desired: &str) -> Result<Box<RawValue>, String> {
    let object: Value = serde_json::from_str(object.get()).map_err(|error| error.to_string())?;
    let text = |field| object.get(field).and_then(Value::as_str).unwrap_or_default();
    let ((group, _), kind) = (split_api_version(text("apiVersion")), text("kind"));
    let converter = (converters.iter().find(|converter| converter.group == group && converter.kind == kind))
        .ok_or_else(|| format!("no enabled controller converts kind {kind:?} of group {group:?}"))?;
    let converted = (converter.convert)(object, desired, &converter.installed)?;
    serde_json::value::to_raw_value(&converted).map_err(|error| error.to_string())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_body_over_the_limit_is_refused_with_advice() {
        let body = Body::from(vec![0; (REVIEWS.limit_mib << 20) + 1]);
        let (code, why) = serve(State(Arc::from([])), body).await.unwrap_err();
        assert_eq!(code, http::StatusCode::PAYLOAD_TOO_LARGE);
        assert!(why.contains("list in pages"), "{why}");
    }
}
