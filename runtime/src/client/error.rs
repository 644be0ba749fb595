//! Why a request failed, in words that are fit for a condition or a log line.

use kube::core::Status;

use super::fence::Fenced;
use crate::text::{causes, one_line, root_cause};

/// A failed request. It never holds the body of a request or of a successful response.
#[derive(Clone, Debug, thiserror::Error)]
pub enum ApiError {
    /// The server said no.
    #[error("{}{}", one_line(&.0.message, 2000), advice(.0))]
    Refused(Box<Status>),
    /// The server was not reached, or the connection broke.
    #[error("cannot reach the API server: {0}")]
    Unreachable(String),
    /// The server took too long.
    #[error("the API server did not answer in time")]
    Timeout,
    /// The write was not sent, because this replica does not hold the Lease.
    #[error("this replica is no longer the leader")]
    NotLeader,
    /// The answer did not have the expected shape.
    #[error("the API server's answer cannot be decoded (line {0}, column {1})")]
    Undecodable(usize, usize),
    /// The request was not sent, because it makes no sense.
    #[error("{0}")]
    Invalid(String),
}

fn advice(status: &Status) -> &'static str {
    match status.code {
        401 => "; the credentials are wrong or expired, so renew those in the kubeconfig",
        403 if status.message.contains("\" cannot ") => "; grant that permission with a Role or ClusterRole",
        _ => "",
    }
}

impl ApiError {
    /// The server's answer, if there was one.
    pub fn status(&self) -> Option<&Status> {
        match self {
            Self::Refused(status) => Some(status),
            _ => None,
        }
    }

    /// The HTTP status, if the server answered.
    pub fn code(&self) -> Option<u16> {
        self.status().map(|status| status.code)
    }

    /// The object, or its kind, does not exist.
    pub fn is_not_found(&self) -> bool {
        self.code() == Some(404)
    }

    /// Somebody else wrote, or created, the object first.
    pub fn is_conflict(&self) -> bool {
        self.code() == Some(409)
    }
}

impl From<kube::Error> for ApiError {
    fn from(error: kube::Error) -> Self {
        match error {
            kube::Error::Api(status) => Self::Refused(status),
            kube::Error::Service(error) if causes(error.as_ref()).any(|it| it.is::<Fenced>()) => {
                Self::NotLeader
            }
            kube::Error::SerdeError(error) => error.into(),
            kube::Error::BuildRequest(error) => error.into(),
            error => Self::Unreachable(root_cause(&error)),
        }
    }
}

impl From<kube::core::request::Error> for ApiError {
    fn from(error: kube::core::request::Error) -> Self {
        Self::Invalid(root_cause(&error))
    }
}

impl From<serde_json::Error> for ApiError {
    // serde's own message may quote the input, which may be a Secret.
    fn from(error: serde_json::Error) -> Self {
        Self::Undecodable(error.line(), error.column())
    }
}
