//! Issues and renews a release's certificates in cert-manager's place.

use base64::{Engine, prelude::BASE64_STANDARD};
use fleetwright_apply::json::text;
use fleetwright_runtime::{
    Key,
    certificates::{Stored, renew},
    client::Resource,
};
use serde_json::{Value, json};
use time::OffsetDateTime;

use super::{INSTALL_FAILED, draft::Draft};
use crate::{controller::Providers, provider::Fault, render};

/// Adds each certificate's Secret to the objects, with whatever the live one holds that is still good,
/// and makes the others trust it. Returns when the first must be renewed.
pub(super) async fn issue(
    providers: &Providers,
    provider: &Key,
    draft: &mut Draft,
) -> Result<Option<OffsetDateTime>, Fault> {
    let (certificates, mut first_due) = (&draft.certificates, None);
    let validity = providers.flags.certificate_validity.try_into().unwrap_or_default();
    let secrets = std::collections::BTreeSet::from_iter(certificates.iter().map(|it| &it.secret));
    for secret in secrets {
        let sharing = || certificates.iter().filter(|it| it.secret == *secret);
        let key = Key::new(provider.namespace(), secret);
        // Not from a cache, which may be behind our last write and so cause a second CA.
        let live = providers.hub.cluster.rest().get(&Resource::secrets(), &key).await;
        let live = live.and_then(|live| live.map(|live| live.parse::<Value>()).transpose());
        let live = live
            .map_err(|error| Fault::of_request(INSTALL_FAILED, &format!("read Secret \"{key}\""), &error))?
            .unwrap_or_default();
        let read = |name: &str| {
            BASE64_STANDARD
                .decode(text(&live["data"][name]))
                .ok()
                .and_then(|it| String::from_utf8(it).ok())
                .unwrap_or_default()
        };
        let stored = Stored {
            ca_bundle: read("ca.crt"),
            ca_key: read("ca.key"),
            certificate: read("tls.crt"),
            key: read("tls.key"),
        };

        let names = Vec::from_iter(sharing().flat_map(|it| it.names.iter().cloned()));
        let (next, due) = renew(&stored, &names, validity, OffsetDateTime::now_utc()).map_err(|error| {
            Fault::new(INSTALL_FAILED, format!("cannot issue the certificate for Secret \"{key}\": {error}"))
        })?;
        first_due = first_due.into_iter().chain([due]).min();
        for &position in sharing().flat_map(|it| &it.trusted_by) {
            draft
                .objects
                .get_mut(position)
                .into_iter()
                .for_each(|object| render::trust(object, &next.ca_bundle));
        }
        // A Secret's type cannot be changed.
        let mut secret = draft.secret(secret, live["type"].as_str().unwrap_or("kubernetes.io/tls"));
        secret["stringData"] = json!({"ca.crt": next.ca_bundle, "ca.key": next.ca_key, "tls.crt": next.certificate, "tls.key": next.key});
        draft.objects.push(secret);
    }
    Ok(first_due)
}
