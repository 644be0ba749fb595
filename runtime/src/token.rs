//! Asking an API server for a ServiceAccount's token.

use std::time::Duration;

use serde_json::{Value, json};

use crate::{
    Key,
    client::{ApiError, Resource, Rest},
};

/// No server grants less.
pub const SHORTEST_LIFETIME: Duration = Duration::from_mins(10);

/// The server's answer.
pub struct Granted {
    /// A secret.
    pub token: String,
    /// The server may grant less than was asked for.
    pub lifetime: Duration,
}

/// The same as [`Resource::service_accounts`].
pub fn service_accounts() -> Resource {
    Resource::service_accounts()
}

/// Without `audiences`, the token is for that server.
pub async fn request(
    rest: &Rest,
    account: &Key,
    lifetime: Duration,
    audiences: &[String],
) -> Result<Granted, ApiError> {
    let request = json!({
        "apiVersion": "authentication.k8s.io/v1",
        "kind": "TokenRequest",
        "spec": {"audiences": audiences, "expirationSeconds": lifetime.as_secs()},
    });
    let answer = rest.create_subresource(&Resource::service_accounts(), account, "token", &request).await?;
    granted(&answer.parse()?).ok_or_else(|| ApiError::Invalid("the answer holds no token".to_owned()))
}

/// The lifetime is not taken from the time of expiry, which would depend on two clocks agreeing.
fn granted(answer: &Value) -> Option<Granted> {
    let token = answer["status"]["token"].as_str().filter(|token| !token.is_empty())?;
    let lifetime =
        answer["spec"]["expirationSeconds"].as_u64().map_or(SHORTEST_LIFETIME, Duration::from_secs);
    Some(Granted { token: token.to_owned(), lifetime })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_lifetime_is_the_one_that_the_server_granted() {
        let answer = |token| json!({"spec": {"expirationSeconds": 3600}, "status": {"token": token}});
        assert_eq!(granted(&answer("t")).unwrap().lifetime, Duration::from_hours(1));
        assert!(granted(&answer("")).is_none());
    }
}
