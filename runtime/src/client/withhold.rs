//! Servers and webhooks quote what they refuse, and that may be a Secret or a token.

use http::{Method, Request};
use kube::core::{Status, response::StatusCause};

use super::ApiError;

const MOST_CAUSES: usize = 5;
/// The API server's own words, by which a caller knows to replace the object.
const IMMUTABLE: &str = "Forbidden: field is immutable when `immutable` is set";

/// Whether a refusal could quote a secret. A webhook sees the whole object even in a patch or a delete.
pub(super) fn exposes_a_secret<Body>(request: &Request<Body>) -> bool {
    let segments = Vec::from_iter(request.uri().path().split('/'));
    request.method() != Method::GET
        && matches!(
            segments[..],
            ["", "api", "v1", "namespaces", _, "secrets", ..]
                | ["", "apis", "authentication.k8s.io", _, "tokenreviews"]
        )
}

impl ApiError {
    /// The same without any words that could quote the request. A refused write of a Secret is already so.
    pub fn without_values(self) -> Self {
        let Self::Refused(mut status) = self else { return self };
        if is_about_access(&status) {
            return Self::Refused(status);
        }
        let causes = status.details.as_mut().map_or(&mut [][..], |details| &mut details.causes);
        for cause in causes.iter_mut().filter(|cause| cause.message != IMMUTABLE) {
            cause.message.clone_from(&cause.reason);
        }
        let has_fields = causes.iter().any(|cause| !cause.field.is_empty());
        let word = |cause: &StatusCause| format!("{}: {}", cause.field, cause.message);
        let fields = Vec::from_iter(causes.iter().take(MOST_CAUSES).map(word));
        status.message =
            if status.code == 422 && has_fields { fields.join("; ") } else { who_refused(&status) };
        Self::Refused(status)
    }
}

fn who_refused(status: &Status) -> String {
    let webhook = status.message.split_once("webhook \"").and_then(|(_, rest)| rest.split_once('"'));
    let who = webhook.map_or("the API server".to_owned(), |(name, _)| format!("admission webhook {name:?}"));
    format!(
        "{who} refused it with status {}; the explanation may quote a Secret, so see it with \
         `kubectl apply --dry-run=server`",
        status.code
    )
}

/// The server's own answers about who may write, and where, which are given before any value is read.
fn is_about_access(status: &Status) -> bool {
    let from_admission = status.message.contains("denied");
    let phrases = ["\" cannot ", "forbidden: cannot set", "being terminated", "exceeded quota"];
    !from_admission
        && (matches!(status.code, 401 | 404 | 409 | 413 | 429)
            || (status.code == 403 && phrases.iter().any(|phrase| status.message.contains(phrase))))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn only_writes_of_secrets_and_reviews_of_tokens_expose_one() {
        for (method, path, expected) in [
            ("POST", "/api/v1/namespaces/n/secrets?dryRun=All", true),
            ("PATCH", "/api/v1/namespaces/n/secrets/a", true),
            ("DELETE", "/api/v1/namespaces/n/secrets/a", true),
            ("POST", "/apis/authentication.k8s.io/v1/tokenreviews", true),
            ("GET", "/api/v1/namespaces/n/secrets/a", false),
            ("PUT", "/api/v1/namespaces/secrets/configmaps/secrets", false),
        ] {
            let request = Request::builder().method(method).uri(path).body(()).unwrap();
            assert_eq!(exposes_a_secret(&request), expected, "{method} {path}");
        }
    }

    #[test]
    fn no_part_of_a_refusal_keeps_a_value_and_withholding_twice_loses_no_more() {
        for (code, message, field, shown) in [
            (422, "Invalid value: hunter2", "data[a]", "data[a]: FieldValueInvalid"),
            (422, IMMUTABLE, "data", IMMUTABLE),
            (403, r#"admission webhook "guard" denied the request: hunter2"#, "", r#""guard" refused"#),
            (500, r#"failed calling webhook "guard": hunter2"#, "", "status 500"),
        ] {
            let causes = json!([{"reason": "FieldValueInvalid", "message": message, "field": field}]);
            let status = json!({"code": code, "message": message, "details": {"causes": causes}});
            let once = ApiError::Refused(serde_json::from_value(status).unwrap()).without_values();
            assert!(once.to_string().contains(shown) && !format!("{once:?}").contains("hunter2"), "{once:?}");
            assert_eq!(once.clone().without_values().to_string(), once.to_string());
        }
    }
}
