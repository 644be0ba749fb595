//! Hands a provider to the Cluster API Operator.

use serde_json::Value;

use crate::{
    config::Configured,
    inputs::Scope,
    provider::{Fault, Provider},
};

/// Keeps the operator's object for `provider`, with no request if it is right, and returns its status.
pub(crate) async fn keep(
    _scope: &Scope<'_>,
    _provider: &Provider,
    _configured: &Configured,
) -> Result<Value, Fault> {
    Err(Fault::new("SKELETON", ""))
}
