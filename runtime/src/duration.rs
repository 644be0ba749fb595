//! Durations as Go writes them, which is how Kubernetes users type them.

use std::time::Duration;

/// A text that is not a usable duration.
#[derive(Debug, Eq, PartialEq, thiserror::Error)]
pub enum DurationError {
    /// Malformed, negative or absurdly long.
    #[error("expected a duration such as 500ms, 15s or 1h30m, of at most 100 years")]
    Invalid,
    /// Zero, where that makes no sense.
    #[error("must be longer than zero")]
    Zero,
}

const LONGEST: Duration = Duration::from_secs(100 * 365 * 24 * 3600);

/// Reads a duration of zero or more.
pub fn parse(text: &str) -> Result<Duration, DurationError> {
    let parsed: kube::core::Duration = text.parse().map_err(|_| DurationError::Invalid)?;
    let duration = Duration::from(parsed);
    if !text.contains(|c: char| c.is_ascii_digit())
        || duration > LONGEST
        || (parsed.is_negative() && !duration.is_zero())
    {
        return Err(DurationError::Invalid);
    }
    Ok(duration)
}

/// Reads a duration that is longer than zero.
pub fn parse_positive(text: &str) -> Result<Duration, DurationError> {
    Some(parse(text)?).filter(|duration| !duration.is_zero()).ok_or(DurationError::Zero)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_go_syntax() {
        for (text, millis) in [("0", 0), ("0s", 0), ("1.5s", 1500), ("1h30m", 5_400_000), ("250ms", 250)] {
            assert_eq!(parse(text), Ok(Duration::from_millis(millis)), "{text}");
        }
    }

    #[test]
    fn refuses_what_is_malformed_negative_or_overflows() {
        for text in ["", "5", "soon", "1d", "-1s", "-", "1e400s", "99999999999999999999999h", "9999999h", "é"]
        {
            assert_eq!(parse(text), Err(DurationError::Invalid), "{text}");
        }
        assert_eq!(parse_positive("0s"), Err(DurationError::Zero));
    }
}
