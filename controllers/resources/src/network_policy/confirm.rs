//! Reads afresh all that a deletion rests on.
//!
//! Each watch has its own delay. So a policy that an earlier leader wrote may reach us before the Service,
//! namespace or Ingress that calls for it.

use std::collections::BTreeSet;

use fleetwright_runtime::{
    Key,
    client::{ApiError, Query, RawObject, Resource, Rest},
    runner::Failure,
};

use super::{
    observed::{Backend, Namespace, Service},
    settings::Settings,
    wanted::{Surroundings, possible_clients, wanted},
};

/// Fails unless the Service is still as `cached`, and calls for none of `policies`.
pub(super) async fn confirm_unwanted(
    rest: &Rest,
    settings: &Settings,
    key: &Key,
    cached: Option<&Service>,
    policies: &[&Key],
) -> Result<(), Failure> {
    if rest.get(&Resource::services(), key).await?.as_ref().and_then(Service::of).as_ref() != cached {
        return Err(Failure::Stale);
    }
    let Some(service) = cached else { return Ok(()) };
    if !settings.served.is_empty() {
        let home = namespace(rest, key.namespace()).await?.ok_or(Failure::Stale)?;
        if !settings.serves(&home.labels) {
            return Ok(());
        }
    }

    let mut around =
        Surroundings { ingress_controller: settings.ingress_controller.as_ref(), ..Surroundings::default() };
    if !service.annotations.client_namespaces.is_empty() {
        // Only these, since a hub may have thousands.
        let names = BTreeSet::from_iter(policies.iter().flat_map(|policy| possible_clients(policy)));
        for name in names.into_iter().filter(|name| *name != key.namespace()) {
            if namespace(rest, name).await?.is_some_and(|it| it.is_client_of(service)) {
                around.clients.push(name.to_owned());
            }
        }
    }
    if around.ingress_controller.is_some() {
        let each = |ingress: RawObject| {
            let backends = Backend::all_of(&ingress).into_iter().flatten();
            around.backends.extend(backends.filter(|it| it.service == key.name()));
            Ok(())
        };
        rest.list(&Resource::ingresses(), key.namespace(), &Query::all(), each).await?;
    }
    let wanted = wanted(key, service, &around).policies;
    if policies.iter().any(|policy| wanted.contains_key(*policy)) { Err(Failure::Stale) } else { Ok(()) }
}

/// As a list, which needs no right beyond those of the watch.
async fn namespace(rest: &Rest, name: &str) -> Result<Option<Namespace>, ApiError> {
    let mut found = None;
    let each = |namespace: RawObject| {
        found = Namespace::of(&namespace);
        Ok(())
    };
    rest.list(&Resource::namespaces(), "", &Query::all().named(name).metadata_only(), each).await?;
    Ok(found)
}
