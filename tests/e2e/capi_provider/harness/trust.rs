//! Whether the API server would trust a provider's webhook server.

use fleetwright_testbed::Issued;

use super::*;

/// Where a CRD, or the first webhook of a configuration, keeps its CA.
pub fn ca_bundle_path(kind: &str) -> &'static str {
    if kind == CRD {
        "/spec/conversion/webhook/clientConfig/caBundle"
    } else {
        "/webhooks/0/clientConfig/caBundle"
    }
}

/// A TLS handshake between a server that has mounted `secret`, and a client with each CA of `caller`.
pub fn handshake(secret: &Value, host: &str, caller: &Value) -> Result<(), String> {
    let [certificate, key] =
        ["tls.crt", "tls.key"].map(|key| decoded(&secret["data"][key]).unwrap_or_default());
    let (server, conversion) = (Issued { certificate, key }, &caller["spec"]["conversion"]["webhook"]);
    let webhooks = caller["webhooks"].as_array().map_or(std::slice::from_ref(conversion), Vec::as_slice);
    webhooks.iter().try_for_each(|webhook| {
        let authorities = decoded(&webhook["clientConfig"]["caBundle"]).unwrap_or_default();
        server.handshake(host, &authorities).map_err(|error| format!("{}: {error:#}", caller.name()))
    })
}
