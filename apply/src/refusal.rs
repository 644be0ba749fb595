//! Words a refused write so that it can be shown. Servers and webhooks quote what they refuse.

use fleetwright_runtime::client::ApiError;
use kube::core::response::StatusCause;

const MOST_CAUSES: usize = 5;

/// Quotes no value if the request was about a Secret.
pub fn describe(is_secret: bool, error: &ApiError) -> String {
    if is_secret {
        return error.clone().without_values().to_string();
    }
    let Some(status) = error.status() else { return error.to_string() };
    let causes = status.details.as_ref().map_or(&[][..], |details| &details.causes);
    if status.code != 422 || causes.iter().all(|cause| cause.field.is_empty()) {
        return shorten(&error.to_string(), 800);
    }
    let word = |cause: &StatusCause| format!("{}: {}", cause.field, shorten(&cause.message, 300));
    Vec::from_iter(causes.iter().take(MOST_CAUSES).map(word)).join("; ")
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
    use kube::core::{Status, response::StatusDetails};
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
