//! Judging a token.

use std::time::Duration;

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use fleetwright_apply::json;
use fleetwright_runtime::{
    Key,
    client::{ApiError, Resource, Rest, Write},
};
use jiff::Timestamp;
use serde_json::{Value, json};

/// A token that lives longer is still renewed as if it lived this long.
const LONGEST_USE: Duration = Duration::from_hours(24);

/// Whether the server takes it for one of `audiences`, or for its own if there are none.
pub(super) async fn authenticates(rest: &Rest, token: &str, audiences: &[String]) -> Result<bool, ApiError> {
    let reviews = Resource::cluster_scoped("authentication.k8s.io/v1", "TokenReview", "tokenreviews");
    let review = json!({
        "apiVersion": reviews.api_version(),
        "kind": reviews.kind(),
        "spec": {"token": token, "audiences": audiences},
    });
    let answer = rest.create(&reviews, &Key::new("", "review"), &review, Write::Store).await?;
    Ok(answer.parse::<Value>()?["status"]["authenticated"] == true)
}

/// Whether its claims name the account with that UID. A review cannot tell: it passes any account's token,
/// and for some seconds that of a deleted one.
pub(super) fn belongs_to(token: &str, account_uid: &str) -> bool {
    claims(token).is_some_and(|it| json::at(&it, &["kubernetes.io", "serviceaccount", "uid"]) == account_uid)
}

/// `None` for a placeholder.
pub(super) fn claims(token: &str) -> Option<Value> {
    json::from_slice(&BASE64_URL_SAFE_NO_PAD.decode(token.split('.').nth(1)?).ok()?).ok()
}

/// Until `noted`, the time of renewal, or `None` if it is due. That is a separate write, and so may be of an
/// earlier token that lived longer: no token is used for more than nine tenths of its own life.
pub(super) fn time_left(token: &str, noted: Timestamp, now: Timestamp) -> Option<Duration> {
    let latest = claims(token).and_then(|claims| {
        let (issued, expires) = (claims["iat"].as_i64()?, claims["exp"].as_i64()?);
        Timestamp::from_second(expires.checked_sub(expires.checked_sub(issued)? / 10)?).ok()
    });
    latest.map_or(noted, |latest| latest.min(noted)).duration_since(now).try_into().ok()
}

/// `chance`, from 0 to 1, spreads out the renewals of tokens that were issued together.
pub(super) fn renew_after(lifetime: Duration, chance: f64) -> Duration {
    lifetime.min(LONGEST_USE).mul_f64(0.8 * (1.0 + 0.05 * chance))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn renewal_comes_at_80_to_84_percent_of_the_granted_lifetime_or_of_a_day() {
        for (seconds, earliest, latest) in [(3600, 2880.0, 3024.0), (172_800, 69120.0, 72576.0)] {
            let after = |chance| renew_after(Duration::from_secs(seconds), chance).as_secs_f64().round();
            assert_eq!((after(0.0), after(1.0)), (earliest, latest));
        }
    }

    #[test]
    fn a_token_is_due_before_its_end_whatever_time_is_noted() {
        let at = |second| Timestamp::from_second(second).unwrap();
        let short = json!({"iat": 1000, "exp": 1600});
        for (claims, noted, now, expected) in [
            (&short, 1490, 1000, Some(490)),
            (&short, 1490, 1491, None),
            (&short, 40_000, 1000, Some(540)),
            (&short, 40_000, 1541, None),
            (&json!({"iat": 1000}), 40_000, 1000, Some(39_000)),
            (&json!({"iat": i64::MIN, "exp": i64::MAX}), 40_000, 1000, Some(39_000)),
        ] {
            let token = format!("head.{}.signature", BASE64_URL_SAFE_NO_PAD.encode(claims.to_string()));
            assert_eq!(time_left(&token, at(noted), at(now)), expected.map(Duration::from_secs), "{claims}");
        }
    }

    #[test]
    fn only_a_token_whose_claims_name_the_account_belongs_to_it() {
        let claims = json!({"kubernetes.io": {"serviceaccount": {"uid": "1"}}});
        let token = format!("head.{}.signature", BASE64_URL_SAFE_NO_PAD.encode(claims.to_string()));
        assert!(belongs_to(&token, "1") && !belongs_to(&token, "2"));
        assert!(["", "placeholder", "a.é.c", "a.W10.c"].iter().all(|token| !belongs_to(token, "1")));
    }
}
