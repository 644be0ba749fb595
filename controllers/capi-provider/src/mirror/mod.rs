//! Hands a provider to the Cluster API Operator.

mod plan;

use fleetwright_apply::json::text;
use fleetwright_runtime::{
    Key,
    client::{ApiError, Query, RawObject},
};
use serde_json::Value;

use crate::{
    config::Configured,
    inputs::Scope,
    provider::{Fault, Provider, Retry, Type},
};

const API_VERSION: &str = "operator.cluster.x-k8s.io/v1alpha2";
const FAILED: &str = "MirrorError";

/// Keeps the operator's object for `provider`, with no request if it is right, and returns its status.
pub(crate) async fn keep(
    scope: &Scope<'_>,
    provider: &Provider,
    configured: &Configured,
) -> Result<Value, Fault> {
    let (kind, key) = (provider.r#type.kind, Key::new(provider.key.namespace(), provider.name()));
    let no_operator = || {
        let message = format!(
            "the cluster does not serve {kind} in {API_VERSION}; install the Cluster API Operator, or use --capi-provider-mode=install"
        );
        Fault::new("OperatorNotInstalled", message)
    };
    let failed = |error: ApiError| Fault::of_request(FAILED, &format!("keep {kind} {key}"), &error);
    let resource = scope.inputs.served(API_VERSION, kind).await.map_err(failed)?.ok_or_else(no_operator)?;
    let live = match scope.inputs.object(&resource, &key).await {
        Err(error) if error.is_not_found() => return Err(no_operator().retry(Retry::WithBackOff)),
        live => live.map_err(failed)?,
    };
    // While the garbage collector takes a provider's objects, we must not make them again.
    if plan::is_leaving(&provider.object) {
        return Ok(live.unwrap_or_default()["status"].clone());
    }

    let spec = plan::spec(provider, &configured.secret, configured.version.as_deref());
    let mut mirror = match live {
        None => scope.inputs.create(&resource, &key, &plan::new(provider, &spec)).await.map_err(failed)?,
        Some(live) => match plan::patch(provider, &spec, &live)? {
            Some(patch) => scope.inputs.patch(&resource, &live, patch).await.map_err(failed)?,
            None => live,
        },
    };
    if let Some(patch) = plan::acceptance(&spec, &mirror) {
        mirror = scope.inputs.patch(&resource, &mirror, patch).await.map_err(failed)?;
    }
    for r#type in Type::ALL {
        match delete_former(scope, provider, r#type).await {
            Err(error) if !error.is_not_found() => {
                return Err(Fault::of_request(FAILED, &format!("remove a former {}", r#type.kind), &error));
            }
            _ => {}
        }
    }
    Ok(mirror["status"].clone())
}

/// Deletes the mirrors that the provider had under another name or type.
async fn delete_former(scope: &Scope<'_>, provider: &Provider, r#type: Type) -> Result<(), ApiError> {
    let Some(resource) = scope.inputs.served(API_VERSION, r#type.kind).await? else { return Ok(()) };
    for mirror in scope.inputs.metadata(&resource, provider.key.namespace(), Query::all()).await? {
        let is_current = r#type == provider.r#type && text(&mirror["metadata"]["name"]) == provider.name();
        let is_ours = plan::controller(&mirror).is_some_and(|owner| owner["uid"] == provider.uid());
        if is_ours && !is_current && !plan::is_leaving(&mirror) {
            scope.hub.cluster.rest().delete(&resource, &RawObject::new(mirror.to_string())?, None).await?;
        }
    }
    Ok(())
}
