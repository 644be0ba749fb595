//! Lets through only the callers that the hub knows, and allows to ask for that path.

use std::{sync::Arc, time::Duration};

use aws_lc_rs::digest::{SHA256, digest};
use axum::{
    Router,
    extract::{Request, State},
    middleware::{self, Next},
    response::{IntoResponse, Response},
};
use http::{
    HeaderMap, StatusCode,
    header::{AUTHORIZATION, RETRY_AFTER, WWW_AUTHENTICATE},
};
use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio::time::{Instant, timeout};

use super::rulings::{Question, Ruling, Rulings, Step};
use crate::{
    Key,
    client::{ApiError, Resource, Rest, Write},
    text::differs_in_words,
};

/// Half of Prometheus' default timeout.
const PATIENCE: Duration = Duration::from_secs(5);
const LONGEST_TOKEN: usize = 16 << 10;

struct Guard {
    rest: Rest,
    rulings: Mutex<Rulings>,
    last_failure: Mutex<String>,
}

/// Guards every route that `routes` has.
pub(crate) fn guarded(routes: Router, rest: Rest) -> Router {
    let guard =
        Guard { rest, rulings: Mutex::new(Rulings::new(Instant::now())), last_failure: Mutex::default() };
    routes.route_layer(middleware::from_fn_with_state(Arc::new(guard), admit))
}

async fn admit(State(guard): State<Arc<Guard>>, request: Request, next: Next) -> Response {
    let (verb, path) = (request.method().as_str().to_lowercase(), request.uri().path());
    let Some(token) = bearer(request.headers()) else { return unauthenticated() };
    let question = question(token, &verb, path);
    let step = guard.rulings.lock().step(&question, Instant::now());
    let ruling = match step {
        Step::Answer(ruling) => ruling,
        Step::TooMany => {
            let why = "too many tokens are waiting to be checked\n";
            return (StatusCode::TOO_MANY_REQUESTS, [(RETRY_AFTER, "1")], why).into_response();
        }
        Step::Review => {
            match timeout(PATIENCE, guard.review(token, &verb, path)).await.unwrap_or(Err(ApiError::Timeout))
            {
                Ok(ruling) => {
                    guard.rulings.lock().remember(question, ruling, Instant::now());
                    guard.last_failure.lock().clear();
                    ruling
                }
                Err(error) => {
                    guard.log_once(&error);
                    let why = "the token cannot be checked; the manager's log says why\n";
                    return (StatusCode::SERVICE_UNAVAILABLE, why).into_response();
                }
            }
        }
    };
    match ruling {
        Ruling::Allowed => next.run(request).await,
        Ruling::Unauthenticated => unauthenticated(),
        Ruling::Forbidden => {
            let why =
                format!("this user may not {verb} {path}; bind a ClusterRole with that in nonResourceURLs\n");
            (StatusCode::FORBIDDEN, why).into_response()
        }
    }
}

fn unauthenticated() -> Response {
    let why = "send a bearer token that the hub's API server accepts\n";
    (StatusCode::UNAUTHORIZED, [(WWW_AUTHENTICATE, "Bearer")], why).into_response()
}

fn bearer(headers: &HeaderMap) -> Option<&str> {
    let (scheme, token) = headers.get(AUTHORIZATION)?.to_str().ok()?.split_once(' ')?;
    Some(token.trim())
        .filter(|token| scheme.eq_ignore_ascii_case("bearer") && (1..=LONGEST_TOKEN).contains(&token.len()))
}

/// No token is kept.
fn question(token: &str, verb: &str, path: &str) -> Question {
    let mut question = Question::default();
    question.copy_from_slice(digest(&SHA256, format!("{verb} {path} {token}").as_bytes()).as_ref());
    question
}

impl Guard {
    async fn review(&self, token: &str, verb: &str, path: &str) -> Result<Ruling, ApiError> {
        let reviews = Resource::cluster_scoped("authentication.k8s.io/v1", "TokenReview", "tokenreviews");
        let bearer = self.ask(&reviews, json!({"token": token})).await?;
        if bearer["authenticated"] != true {
            return Ok(Ruling::Unauthenticated);
        }
        let user = &bearer["user"];
        let spec = json!({
            "user": user["username"],
            "uid": user["uid"],
            "groups": user["groups"],
            "extra": user["extra"],
            "nonResourceAttributes": {"verb": verb, "path": path},
        });
        let reviews = Resource::cluster_scoped(
            "authorization.k8s.io/v1",
            "SubjectAccessReview",
            "subjectaccessreviews",
        );
        let is_allowed = self.ask(&reviews, spec).await?["allowed"] == true;
        Ok(if is_allowed { Ruling::Allowed } else { Ruling::Forbidden })
    }

    async fn ask(&self, reviews: &Resource, spec: Value) -> Result<Value, ApiError> {
        let review = json!({"apiVersion": reviews.api_version(), "kind": reviews.kind(), "spec": spec});
        let answer = self.rest.create(reviews, &Key::new("", "review"), &review, Write::Store).await?;
        Ok(answer.parse::<Value>()?.get_mut("status").map(Value::take).unwrap_or_default())
    }

    fn log_once(&self, error: &ApiError) {
        let (failure, mut last) = (error.to_string(), self.last_failure.lock());
        if differs_in_words(&failure, &last) {
            tracing::warn!("refusing requests for metrics, since their tokens cannot be checked: {failure}");
        }
        *last = failure;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_bearer_token_of_a_sane_length_is_taken() {
        let long = format!("Bearer {}", "a".repeat(LONGEST_TOKEN + 1));
        for (header, expected) in [
            ("Bearer a.b", Some("a.b")),
            ("bearer  a.b ", Some("a.b")),
            ("Bearer ", None),
            ("Basic a.b", None),
            ("a.b", None),
            ("Bearer é", None),
            (&long, None),
        ] {
            let headers = HeaderMap::from_iter([(AUTHORIZATION, header.as_bytes().try_into().unwrap())]);
            assert_eq!(bearer(&headers), expected, "{header:.20}");
        }
    }
}
