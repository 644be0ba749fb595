//! Turns a write into a dry run, and records what would come of it.
//!
//! The server knows nothing of earlier planned writes. So a later write is first made to the planned object,
//! and the server is asked about the sum of both: as a change to what it has stored, or as a new object.

use std::sync::Arc;

use http::{Method, Request, header::CONTENT_TYPE};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::Value;

use super::{
    Overlay,
    address::{Address, DRY_RUN},
    call::{APPLY_PATCH, Call, JSON, MERGE_PATCH, Verb},
    edit,
    overlay::{CRDS, Entry, in_version, not_found, refusal},
    passes,
};
use crate::{
    Key,
    client::{ApiError, Query, Rest},
};

/// The object after a write, and why the server could not say so.
type Outcome = Result<(Value, Option<&'static str>), ApiError>;

impl Overlay {
    pub(super) async fn write(&self, rest: &Rest, request: Request<Vec<u8>>) -> Result<Value, ApiError> {
        let call = &Call::read(&request)?;
        let (address, id) = (&call.address, call.address.id());
        if call.verb == Verb::Create && call.part().is_some() {
            return self.pretend(rest, call).await;
        }
        if matches!(address.group(), "authentication.k8s.io" | "authorization.k8s.io") {
            return self.review(rest, call).await;
        }
        let turn = self.state.lock().turns.entry(id.clone()).or_default().clone();
        let _turn = turn.lock().await;
        let known = self.entry(&id);
        let is_first = known.is_none();
        let mut entry = known.unwrap_or_default();
        if is_first && call.verb != Verb::Create {
            entry.before = Arc::new(self.stored(rest, address).await?);
            entry.after = entry.before.clone();
        }
        let current = &in_version(&entry.after, &address.api_version);

        let creates = call.verb == Verb::Create || (call.verb == Verb::Apply && call.part().is_none());
        let (next, unchecked) = if current.is_null() && creates {
            (entry.is_status_planned, entry.unchecked) = (false, None);
            self.create(rest, call, &entry).await?
        } else if call.verb == Verb::Create {
            return Err(refusal(409, "AlreadyExists", address, "already exists"));
        } else if current.is_null() || !call.preconditions_hold(current) {
            if is_first {
                self.catch_up(&id, current);
            }
            let modified = || refusal(409, "Conflict", address, "has been modified");
            return Err(if current.is_null() { not_found(address) } else { modified() });
        } else if call.verb == Verb::Delete {
            (self.delete(rest, call, &entry, current).await?, None)
        } else if is_first {
            (self.rehearse(rest, call, call.verb, &at_version_of(call.body.clone(), current)).await?, None)
        } else {
            self.update_again(rest, call, &entry, current).await?
        };

        if call.is_question() {
            return Ok(next);
        }
        if edit::is_same(&next, current) {
            return Ok(current.clone());
        }
        let is_held = |object: &Value| !edit::items(&object["metadata"]["finalizers"]).is_empty();
        let is_released = call.verb == Verb::Delete || address.subresource == "finalize" || is_held(current);
        let is_gone = is_released && is_terminating(&next) && !is_held(&next);
        entry.is_status_planned |= call.part() == Some("status");
        entry.unchecked = entry.unchecked.or(unchecked);
        entry.controllers.extend(passes::controller());
        Ok(self.record(id, entry, next, is_gone))
    }

    /// Null if there is none. A role that lets a controller write may let it only list.
    async fn stored(&self, rest: &Rest, address: &Address) -> Result<Value, ApiError> {
        match self.try_asking(rest, get(&address.object)?).await {
            Ok(text) => return Ok(fleetwright_json::from_str(&text)?),
            Err(error) if error.is_not_found() => return Ok(Value::Null),
            Err(_) => {}
        }
        let selector = Query::all().named(&address.name).fields.unwrap_or_default();
        let path = format!(
            "{}?fieldSelector={}",
            address.collection,
            utf8_percent_encode(&selector, NON_ALPHANUMERIC)
        );
        let list: Value = fleetwright_json::from_str(&self.ask(rest, get(&path)?).await?)?;
        let mut object = in_version(&list["items"][0], &address.api_version);
        edit::set(
            &mut object,
            "kind",
            list["kind"].as_str().and_then(|kind| kind.strip_suffix("List")).into(),
        );
        Ok(object)
    }

    /// Sends `body` to where `call` goes, as a dry run.
    pub(super) async fn rehearse(
        &self,
        rest: &Rest,
        call: &Call,
        verb: Verb,
        body: &Value,
    ) -> Result<Value, ApiError> {
        let Address { collection, object, subresource, .. } = &call.address;
        let (method, content_type) = match verb {
            Verb::Create => (Method::POST, JSON),
            Verb::Replace => (Method::PUT, JSON),
            Verb::Merge => (Method::PATCH, MERGE_PATCH),
            Verb::Apply => (Method::PATCH, APPLY_PATCH),
            Verb::Delete => (Method::DELETE, JSON),
        };
        let path = match verb {
            Verb::Create => collection.clone(),
            _ if subresource.is_empty() => object.clone(),
            _ => format!("{object}/{subresource}"),
        };
        let others = call.query.split('&').filter(|pair| !pair.is_empty() && *pair != DRY_RUN);
        let query = Vec::from_iter([DRY_RUN].into_iter().chain(others)).join("&");
        let body = if verb == Verb::Delete { Vec::new() } else { serde_json::to_vec(body)? };
        let request = Request::builder().method(method).uri(format!("{path}?{query}"));
        let request = request.header(CONTENT_TYPE, content_type).body(body).map_err(invalid)?;
        Ok(fleetwright_json::from_str(&self.ask(rest, request).await?)?)
    }

    async fn create(&self, rest: &Rest, call: &Call, entry: &Entry) -> Outcome {
        let (address, replaces) = (&call.address, !entry.before.is_null());
        let answer = if self.is_only_planned(&("namespaces".to_owned(), Key::new("", &address.namespace))) {
            Err("its namespace is only planned")
        } else {
            // An apply would change the object that this one replaces.
            match self.rehearse(rest, call, if replaces { Verb::Create } else { call.verb }, &call.body).await
            {
                Ok(object) => Ok(object),
                Err(error) => Err(self.excuse(address, replaces, &error).ok_or(error)?),
            }
        };
        let unchecked = answer.as_ref().err().copied();
        let mut object = answer.unwrap_or_else(|_| edit::born(&call.body, &address.namespace));
        if let Some(record) = call.record_in(&object) {
            edit::put_record(&mut object, record);
        }
        if address.kind() == CRDS {
            edit::establish(&mut object);
        }
        Ok((object, unchecked))
    }

    /// Says why, if the server has refused a new object only because the plan has not been carried out.
    fn excuse(&self, address: &Address, replaces: bool, error: &ApiError) -> Option<&'static str> {
        let status = error.status()?;
        let says = |text| status.message.contains(text);
        if replaces && (status.code == 409 || says("already allocated") || says("exceeded quota")) {
            Some("the object that it replaces is still there")
        } else if status.code == 404 && self.defines(address) {
            Some("its CRD is only planned")
        } else if matches!(status.code, 403 | 404) && says("not found") && self.is_named_in(&status.message) {
            Some("it needs an object that is only planned")
        } else {
            None
        }
    }

    /// Kubernetes' own controllers are taken to finish a deletion at once.
    async fn delete(
        &self,
        rest: &Rest,
        call: &Call,
        entry: &Entry,
        current: &Value,
    ) -> Result<Value, ApiError> {
        if entry.is_stored()
            && let Err(error) = self.rehearse(rest, call, Verb::Delete, &Value::Null).await
            && !error.is_not_found()
        {
            return Err(error);
        }
        let mut object = current.clone();
        if !is_terminating(current) {
            edit::set_metadata(&mut object, "deletionTimestamp", edit::now());
            edit::next_generation(&mut object);
        }
        Ok(object)
    }

    async fn update_again(&self, rest: &Rest, call: &Call, entry: &Entry, current: &Value) -> Outcome {
        let wanted =
            if call.verb == Verb::Replace { call.body.clone() } else { edit::merged(current, &call.body) };
        let wanted = edit::with_server_fields_of(wanted, &Value::Null);
        let mut unchecked = None;
        let answer = if entry.is_stored() {
            match self.rehearse_on_stored(rest, call, entry, current, &wanted).await {
                Err(error) if error.is_not_found() || error.to_string().contains("has been modified") => {
                    unchecked = Some("somebody wrote it while the plan was made");
                    None
                }
                answer => Some(answer?),
            }
        } else if call.part().is_none() && entry.unchecked.is_none() {
            match self.rehearse(rest, call, Verb::Create, &wanted).await {
                // What the server generated for the first write may not be allowed in a new object.
                Err(error) if error.status().is_some() => {
                    unchecked = Some("it would be created and then changed");
                    None
                }
                answer => Some(answer?),
            }
        } else {
            None
        };

        let answer = answer.unwrap_or_else(|| edit::normalised(&wanted));
        let record = call.record_in(&answer);
        let next = match call.part() {
            // The server would drop an approval that it has not stored.
            Some(part) if call.verb == Verb::Replace => edit::with_field_of(current.clone(), part, &wanted),
            Some(part) => edit::with_field_of(current.clone(), part, &answer),
            None if entry.is_stored() && !entry.is_status_planned => answer,
            None => edit::with_field_of(answer, "status", current),
        };
        let mut next = edit::with_server_fields_of(next, current);
        if edit::differs_in_body(current, &next) {
            edit::next_generation(&mut next);
        }
        // Only an apply takes fields without changing them.
        if let Some(record) = record.filter(|_| call.verb == Verb::Apply || next != *current) {
            edit::put_record(&mut next, record);
        }
        Ok((next, unchecked))
    }

    /// Keeps to the controller's verb, since its role may allow no other.
    async fn rehearse_on_stored(
        &self,
        rest: &Rest,
        call: &Call,
        entry: &Entry,
        current: &Value,
        wanted: &Value,
    ) -> Result<Value, ApiError> {
        let stored = &in_version(&entry.before, &call.address.api_version);
        if call.verb == Verb::Apply {
            let answer =
                self.rehearse(rest, call, Verb::Apply, &at_version_of(call.body.clone(), stored)).await?;
            let changed = edit::merged(current, &edit::difference(stored, &answer));
            let applied = edit::merged(&changed, &edit::projected(&answer, &call.body));
            return Ok(edit::with_server_fields_of(applied, &answer));
        }
        let whole = match call.part() {
            Some(part) => edit::with_field_of(stored.clone(), part, wanted),
            None => edit::with_server_fields_of(wanted.clone(), stored),
        };
        let body = if call.verb == Verb::Merge { edit::difference(stored, &whole) } else { whole };
        self.rehearse(rest, call, call.verb, &at_version_of(body, stored)).await
    }
}

/// So that the answer holds nobody else's changes.
fn at_version_of(mut body: Value, stored: &Value) -> Value {
    edit::set_metadata(&mut body, "resourceVersion", stored["metadata"]["resourceVersion"].clone());
    body
}

fn is_terminating(object: &Value) -> bool {
    !object["metadata"]["deletionTimestamp"].is_null()
}

pub(super) fn get(path: &str) -> Result<Request<Vec<u8>>, ApiError> {
    Request::get(path).body(Vec::new()).map_err(invalid)
}

fn invalid(error: http::Error) -> ApiError {
    ApiError::Invalid(error.to_string())
}
