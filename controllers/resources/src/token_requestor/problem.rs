//! Why a pass ended without a good token, in words that hold no credential.

use fleetwright_runtime::{client::ApiError, runner::Failure};

/// Shorter than any part of a token, and too long for a word.
const SHORTEST_CREDENTIAL: usize = 48;

pub(super) struct Problem {
    /// Of the Event.
    pub(super) reason: &'static str,
    pub(super) failure: Failure,
}

impl Problem {
    /// Only a change to a watched object can cure it.
    pub(super) fn lasting(reason: &'static str, message: String) -> Self {
        Self { reason, failure: Failure::Terminal(message) }
    }

    pub(super) fn request(doing: &str, error: &ApiError) -> Self {
        let failure = if error.is_conflict() {
            Failure::Stale
        } else {
            Failure::Transient(format!("cannot {doing}: {}", redact(&error.to_string())))
        };
        Self { reason: "RequestFailed", failure }
    }
}

/// An admission webhook or policy may quote the Secret that it refuses.
fn redact(message: &str) -> String {
    let is_base64 = |c: char| c.is_ascii_alphanumeric() || "+/=_-".contains(c);
    let mut redacted = String::new();
    for piece in message.split_inclusive(|c| !is_base64(c)) {
        let run = piece.trim_end_matches(|c| !is_base64(c));
        // Names can be as long, but have no capitals.
        let is_credential =
            run.len() >= SHORTEST_CREDENTIAL && run.contains(|c: char| c.is_ascii_uppercase());
        redacted += if is_credential { "[redacted]" } else { run };
        redacted += &piece[run.len()..];
    }
    redacted
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_quoted_token_is_redacted_and_a_long_name_is_not() {
        let (part, name) = ("eyJh_-9".repeat(9), "long-name".repeat(9));
        assert_eq!(
            redact(&format!("Secret «{name}» holds {part}.{part}")),
            format!("Secret «{name}» holds [redacted].[redacted]")
        );
    }
}
