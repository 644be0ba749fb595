//! Single requests, on raw JSON.
//!
//! kube's `Api` has no deadline, and logs a response that it cannot decode in full, Secrets
//! included. So we let kube build the requests, and read the responses here.

use std::{sync::Arc, time::Duration};

use http::{HeaderValue, Request};
use kube::{
    Client, Config,
    api::{DeleteParams, GetParams, ListParams, Patch, PatchParams, PostParams},
    core::ObjectList,
};
use serde::{Serialize, de::DeserializeOwned};
use serde_json::Value;

use super::{ApiError, ConfigError, Fence, Peer, Query, RawObject, Resource, stack, withhold};
use crate::{FIELD_MANAGER, Key, guards, plan::Overlay};

/// A little over the server's own limit, so that its better explanation usually wins.
const DEADLINE: Duration = Duration::from_secs(70);

/// A connection to one API server. Cheap to clone.
#[derive(Clone)]
pub struct Rest {
    pub(crate) client: Client,
    /// Only while a plan is made.
    pub(crate) overlay: Option<Arc<Overlay>>,
    user: User,
}

/// Whose rights requests are sent with.
#[derive(Clone)]
enum User {
    Own,
    /// The kubeconfig names another user, and its header would replace any of ours.
    FromKubeconfig,
    Impersonated(Arc<HeaderValue>),
}

/// Whether a write is stored.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub enum Write {
    /// It is.
    Store,
    /// It goes through defaulting, admission and validation, and is then dropped.
    DryRun,
}

impl Rest {
    pub(crate) fn connect(config: &Config, fence: Option<Fence>, peer: Peer) -> Result<Self, ConfigError> {
        let overlay = fence.as_ref().and_then(Fence::planner).map(|planner| planner.overlay(config, peer));
        let issuer = overlay.as_ref().and_then(|overlay| overlay.issuer_for(config));
        let user = if config.auth_info.impersonate.is_some() { User::FromKubeconfig } else { User::Own };
        Ok(Self { client: issuer.map_or_else(|| stack::build(config, fence, peer), Ok)?, overlay, user })
    }

    /// The same connection, with only the rights of a ServiceAccount.
    pub fn impersonating(&self, namespace: &str, account: &str) -> Result<Self, String> {
        if !matches!(self.user, User::Own) {
            return Err(
                "the manager's kubeconfig impersonates a user already; remove its field `as`".to_owned()
            );
        }
        let user = HeaderValue::try_from(guards::user_name(namespace, account)?);
        let user = User::Impersonated(Arc::new(user.map_err(|error| error.to_string())?));
        Ok(Self { user, ..self.clone() })
    }

    pub(crate) fn is_impersonating(&self) -> bool {
        matches!(self.user, User::Impersonated(_))
    }

    /// `None` if the object, or its kind, does not exist.
    pub async fn get(&self, resource: &Resource, key: &Key) -> Result<Option<RawObject>, ApiError> {
        let request = requests(resource, key)?.get(key.name(), &GetParams::default())?;
        match self.object(request).await {
            Err(error) if error.is_not_found() => Ok(None),
            result => result.map(Some),
        }
    }

    /// Calls `each` on what matches in `namespace` (empty for all), holding one page at a time.
    pub async fn list(
        &self,
        resource: &Resource,
        namespace: &str,
        query: &Query,
        mut each: impl FnMut(RawObject) -> Result<(), ApiError>,
    ) -> Result<(), ApiError> {
        let requests = resource.requests(namespace);
        let touched = self.overlay.as_ref().map(|it| it.touched(resource, namespace)).unwrap_or_default();
        let mut params = ListParams {
            label_selector: query.labels.clone(),
            field_selector: query.fields.clone(),
            limit: Some(crate::watch::PAGE_SIZE),
            ..ListParams::default()
        };
        loop {
            let request =
                if query.metadata_only { requests.list_metadata(&params) } else { requests.list(&params) };
            let page: ObjectList<RawObject> = serde_json::from_str(&self.text(request?).await?)?;
            page.items.into_iter().filter(|object| !touched.hides(object)).try_for_each(&mut each)?;
            params.continue_token = page.metadata.continue_.filter(|token| !token.is_empty());
            if params.continue_token.is_none() {
                return touched.matching(resource, query)?.into_iter().try_for_each(each);
            }
        }
    }

    /// Creates the object `key`.
    pub async fn create(
        &self,
        resource: &Resource,
        key: &Key,
        object: &impl Serialize,
        write: Write,
    ) -> Result<RawObject, ApiError> {
        self.object(requests(resource, key)?.create(&post(write), serde_json::to_vec(object)?)?).await
    }

    /// Posts to a subresource.
    pub async fn create_subresource(
        &self,
        resource: &Resource,
        key: &Key,
        subresource: &str,
        object: &impl Serialize,
    ) -> Result<RawObject, ApiError> {
        let (params, body) = (post(Write::Store), serde_json::to_vec(object)?);
        self.object(requests(resource, key)?.create_subresource(subresource, key.name(), &params, body)?)
            .await
    }

    /// Replaces an object, if its `resourceVersion` is still current.
    pub async fn replace(
        &self,
        resource: &Resource,
        key: &Key,
        object: &impl Serialize,
        write: Write,
    ) -> Result<RawObject, ApiError> {
        self.object(requests(resource, key)?.replace(
            key.name(),
            &post(write),
            serde_json::to_vec(object)?,
        )?)
        .await
    }

    /// Replaces a subresource.
    pub async fn replace_subresource(
        &self,
        resource: &Resource,
        key: &Key,
        subresource: &str,
        object: &impl Serialize,
    ) -> Result<RawObject, ApiError> {
        let (params, body) = (post(Write::Store), serde_json::to_vec(object)?);
        self.object(requests(resource, key)?.replace_subresource(subresource, key.name(), &params, body)?)
            .await
    }

    /// Sends a JSON merge patch. A `metadata.resourceVersion` in it is a precondition.
    pub async fn patch(&self, resource: &Resource, key: &Key, patch: &Value) -> Result<RawObject, ApiError> {
        self.object(requests(resource, key)?.patch(key.name(), &merge_params(), &Patch::Merge(patch))?).await
    }

    /// Sends a server-side apply as `manager`, which takes the fields that it names from any other.
    pub async fn apply(
        &self,
        resource: &Resource,
        key: &Key,
        manager: &str,
        object: &Value,
    ) -> Result<RawObject, ApiError> {
        self.apply_as(resource, key, (manager, true), object, Write::Store).await
    }

    /// Sends a server-side apply that, without `force`, is refused if it would change another manager's field.
    pub async fn apply_as(
        &self,
        resource: &Resource,
        key: &Key,
        (manager, force): (&str, bool),
        object: &Value,
        write: Write,
    ) -> Result<RawObject, ApiError> {
        let params = PatchParams { force, dry_run: write == Write::DryRun, ..PatchParams::apply(manager) };
        self.object(requests(resource, key)?.patch(key.name(), &params, &Patch::Apply(object))?).await
    }

    /// Sends a JSON merge patch to the status subresource.
    pub async fn patch_status(
        &self,
        resource: &Resource,
        key: &Key,
        patch: &Value,
    ) -> Result<RawObject, ApiError> {
        let (requests, patch) = (requests(resource, key)?, Patch::Merge(patch));
        self.object(requests.patch_subresource("status", key.name(), &merge_params(), &patch)?).await
    }

    /// Deletes exactly the object that was read: one that has changed since is a conflict, and one
    /// that has gone is no error.
    pub async fn delete(
        &self,
        resource: &Resource,
        object: &RawObject,
        propagation_policy: Option<kube::api::PropagationPolicy>,
    ) -> Result<(), ApiError> {
        let preconditions = Some(kube::api::Preconditions {
            uid: Some(object.uid().to_owned()),
            resource_version: Some(object.version().to_owned()),
        });
        let (key, params) =
            (object.key(), DeleteParams { preconditions, propagation_policy, ..Default::default() });
        match self.text(requests(resource, &key)?.delete(key.name(), &params)?).await {
            Err(error) if !error.is_not_found() => Err(error),
            _ => Ok(()),
        }
    }

    /// Asks a path whose answer is only a success or a failure, such as `/livez`.
    pub async fn check_path(&self, path: &str) -> Result<(), ApiError> {
        let request =
            Request::get(path).body(Vec::new()).map_err(|error| ApiError::Invalid(error.to_string()))?;
        self.text(request).await.map(drop)
    }

    /// Reads a path that is not an object, such as discovery. `None` if there is no such path.
    pub(crate) async fn get_path<T: DeserializeOwned>(&self, path: &str) -> Result<Option<T>, ApiError> {
        let request =
            Request::get(path).body(Vec::new()).map_err(|error| ApiError::Invalid(error.to_string()))?;
        match self.text(request).await {
            Err(error) if error.is_not_found() => Ok(None),
            text => Ok(Some(fleetwright_json::from_str(&text?)?)),
        }
    }

    async fn object(&self, request: Request<Vec<u8>>) -> Result<RawObject, ApiError> {
        RawObject::new(self.text(request).await?)
    }

    async fn text(&self, request: Request<Vec<u8>>) -> Result<String, ApiError> {
        match &self.overlay {
            Some(overlay) => overlay.answer(self, request).await,
            None => self.send(request).await,
        }
    }

    pub(crate) async fn send(&self, mut request: Request<Vec<u8>>) -> Result<String, ApiError> {
        if let User::Impersonated(user) = &self.user {
            request.headers_mut().insert("impersonate-user", HeaderValue::clone(user));
        }
        let is_delicate = withhold::exposes_a_secret(&request);
        let response = tokio::time::timeout(DEADLINE, self.client.request_text(request));
        let answer = response.await.map_err(|_| ApiError::Timeout)?.map_err(ApiError::from);
        answer.map_err(|error| if is_delicate { error.without_values() } else { error })
    }
}

/// Refuses a name that would address something other than one object.
pub(super) fn requests(resource: &Resource, key: &Key) -> Result<kube::core::Request, ApiError> {
    let is_segment = |text: &str| !matches!(text, "" | "." | "..") && !text.contains(['/', '%']);
    if !is_segment(key.name()) || (resource.is_namespaced() && !is_segment(key.namespace())) {
        let rule = "a name or namespace cannot be empty, \".\" or \"..\", or contain \"/\" or \"%\"";
        return Err(ApiError::Invalid(rule.to_owned()));
    }
    Ok(resource.requests(key.namespace()))
}

fn post(write: Write) -> PostParams {
    PostParams { dry_run: write == Write::DryRun, field_manager: Some(FIELD_MANAGER.to_owned()) }
}

fn merge_params() -> PatchParams {
    PatchParams { field_manager: Some(FIELD_MANAGER.to_owned()), ..PatchParams::default() }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn path(namespace: &str, name: &str) -> Option<String> {
        let key = Key::new(namespace, name);
        let request =
            requests(&Resource::secrets(), &key).ok()?.get(key.name(), &GetParams::default()).ok()?;
        Some(request.uri().path().to_owned())
    }

    #[test]
    fn a_name_addresses_one_object_or_nothing() {
        assert_eq!(path("n", "a?b#c d").as_deref(), Some("/api/v1/namespaces/n/secrets/a%3Fb%23c%20d"));
        for (namespace, name) in
            [("n", ""), ("n", ".."), ("n", "a/status"), ("", "a"), ("..", "a"), ("a/b", "c")]
        {
            assert_eq!(path(namespace, name), None, "{namespace:?} {name:?}");
        }
    }
}
