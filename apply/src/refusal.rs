//! Words a refused write so that it can be shown. Servers and webhooks quote what they refuse.

use fleetwright_runtime::client::ApiError;
use kube::core::{Status, response::StatusCause};

const MOST_CAUSES: usize = 5;

/// Quotes no value if the request was about a Secret.
pub fn describe(is_secret: bool, error: &ApiError) -> String {
    let Some(status) = error.status() else { return error.to_string() };
    let causes = status.details.as_ref().map_or(&[][..], |details| &details.causes);
    let has_fields = status.code == 422 && causes.iter().any(|cause| !cause.field.is_empty());
    let list = |word: fn(&StatusCause) -> String| {
        causes.iter().take(MOST_CAUSES).map(word).collect::<Vec<_>>().join("; ")
    };
    match (is_secret, has_fields) {
        (false, true) => list(|cause| format!("{}: {}", cause.field, shorten(&cause.message, 300))),
        (false, false) => shorten(&error.to_string(), 800),
        (true, true) => list(|cause| format!("{}: {}", cause.field, cause.reason)),
        (true, false) if is_about_access(status) => error.to_string(),
        (true, false) => {
            let webhook = status.message.split_once("webhook \"").and_then(|(_, rest)| rest.split_once('"'));
            let who = webhook
                .map_or("the API server".to_owned(), |(name, _)| format!("admission webhook {name:?}"));
            format!(
                "{who} refused it with status {}; the explanation may quote a Secret, so see it with \
                 `kubectl apply --dry-run=server`",
                status.code
            )
        }
    }
}

/// The server's own answers about who may write, and where, which are given before any value is read.
fn is_about_access(status: &Status) -> bool {
    let from_admission = status.message.contains("denied");
    let phrases = ["\" cannot ", "being terminated", "exceeded quota"];
    !from_admission
        && (matches!(status.code, 401 | 404 | 409 | 413 | 429)
            || (status.code == 403 && phrases.iter().any(|phrase| status.message.contains(phrase))))
}

/// Cuts from the middle: a quoted value may be a whole pod template, and the reason comes after it.
fn shorten(text: &str, limit: usize) -> String {
    if text.len() <= limit {
        return text.to_owned();
    }
    let (head, tail) =
        (text.floor_char_boundary(limit / 3), text.ceil_char_boundary(text.len() - limit * 2 / 3));
    format!("{}…{}", &text[..head], &text[tail..])
}

#[cfg(test)]
mod tests {
    use kube::core::response::StatusDetails;
    use serde_json::json;

    use super::*;

    fn refusal(code: u16, message: &str, field: &str) -> ApiError {
        let details: StatusDetails = serde_json::from_value(
            json!({"causes": [{"reason": "FieldValueInvalid", "message": message, "field": field}]}),
        )
        .unwrap();
        ApiError::Refused(Status::failure(message, "").with_code(code).with_details(details).boxed())
    }

    #[test]
    fn no_answer_about_a_secret_shows_its_value() {
        for (code, message, field, shown) in [
            (422, "Invalid value: \"hunter2\"", "data[a]", "data[a]: FieldValueInvalid"),
            (422, "policy denied request: hunter2", "", "status 422"),
            (
                403,
                "admission webhook \"guard\" denied the request: \"hunter2\" cannot be used",
                "",
                "\"guard\"",
            ),
            (409, "admission webhook \"guard\" denied the request: hunter2", "", "status 409"),
            (400, "cannot be handled as a Secret: hunter2", "", "status 400"),
            (403, "User \"u\" cannot create resource \"secrets\"", "", "cannot create"),
        ] {
            let text = describe(true, &refusal(code, message, field));
            assert!(text.contains(shown) && !text.contains("hunter2"), "{text}");
        }
    }

    #[test]
    fn a_long_quotation_is_cut_and_the_reason_kept() {
        let message = format!("Invalid value: {}: field is immutable", "é".repeat(5000));
        let text = describe(false, &refusal(422, &message, "spec.template"));
        assert!(
            text.len() < 400
                && text.starts_with("spec.template: Invalid")
                && text.ends_with("field is immutable")
        );
    }
}
