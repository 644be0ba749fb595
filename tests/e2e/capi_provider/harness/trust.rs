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

/// A TLS handshake between a server that has mounted `secret`, and a client with the CA of `caller`.
pub fn handshake(secret: &Value, host: &str, caller: &Value) -> Result<(), String> {
    let [certificate, key] =
        ["tls.crt", "tls.key"].map(|key| decoded(&secret["data"][key]).unwrap_or_default());
    let bundle = caller.pointer(ca_bundle_path(caller["kind"].as_str().unwrap_or(CRD))).and_then(decoded);
    let bundle = bundle.ok_or_else(|| format!("{} has no caBundle", caller.name()))?;
    Issued { certificate, key }
        .handshake(host, &bundle)
        .map_err(|error| format!("{}: {error:#}", caller.name()))
}
