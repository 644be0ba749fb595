//! Reads a review, and refuses one that cannot be answered.

use std::time::Duration;

use axum::{
    body::{Body, Bytes, HttpBody, to_bytes},
    http::{StatusCode, header::CONTENT_TYPE},
    response::{IntoResponse, Response},
};
use serde::{Deserialize, Serialize};

use crate::{client::split_api_version, text::one_line};

/// A larger review is answered on another thread, so that it delays no Lease renewal or probe.
pub(crate) const SMALL_BODY: usize = 64 << 10;
/// The API server has given up by then.
const READ_DEADLINE: Duration = Duration::from_secs(60);

/// An answer that is not a review.
pub(crate) type Refusal = (StatusCode, String);

/// What the API server asks.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Review<T> {
    pub(crate) api_version: String,
    pub(crate) kind: String,
    pub(crate) request: T,
}

/// What we answer, in the version that it asked in.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Reviewed<T> {
    pub(crate) api_version: String,
    pub(crate) kind: String,
    pub(crate) response: T,
}

/// One kind of review, in `v1` and `v1beta1`.
pub(crate) struct Reviews {
    pub(crate) group: &'static str,
    pub(crate) kind: &'static str,
    pub(crate) limit_mib: usize,
    /// What to do about one that is over the limit.
    pub(crate) advice: &'static str,
}

impl Reviews {
    pub(crate) async fn read(&self, body: Body) -> Result<Bytes, Refusal> {
        let Self { limit_mib, advice, .. } = self;
        let too_large = || {
            let why = format!("the review is cut off or over {limit_mib} MiB; {advice}\n");
            (StatusCode::PAYLOAD_TOO_LARGE, why)
        };
        if body.size_hint().lower() > (*limit_mib as u64) << 20 {
            return Err(too_large());
        }
        tokio::time::timeout(READ_DEADLINE, to_bytes(body, limit_mib << 20))
            .await
            .map_err(|_| (StatusCode::REQUEST_TIMEOUT, "the review did not arrive in time\n".to_owned()))?
            .map_err(|_| too_large())
    }

    pub(crate) fn parse<'a, T: Deserialize<'a>>(&self, body: &'a [u8]) -> Result<Review<T>, Refusal> {
        let review: Review<T> = fleetwright_json::from_slice(body).map_err(|error| self.malformed(error))?;
        let Review { api_version, kind, .. } = &review;
        match split_api_version(api_version) {
            (group, "v1" | "v1beta1") if group == self.group && kind == self.kind => Ok(review),
            _ => Err(self.malformed(format_args!("this is a {kind:?} of {api_version:?}"))),
        }
    }

    pub(crate) fn malformed(&self, why: impl std::fmt::Display) -> Refusal {
        let (Self { group, kind, .. }, why) = (self, one_line(&why.to_string(), 200));
        let article = if kind.starts_with('A') { "an" } else { "a" };
        (StatusCode::BAD_REQUEST, format!("expected {article} {kind} of {group}/v1 or v1beta1: {why}\n"))
    }
}

pub(crate) fn internal(error: impl std::fmt::Display) -> Refusal {
    (StatusCode::INTERNAL_SERVER_ERROR, format!("{error}\n"))
}

pub(crate) fn json_response(json: Vec<u8>) -> Response {
    ([(CONTENT_TYPE, "application/json")], json).into_response()
}
