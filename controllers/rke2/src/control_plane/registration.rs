//! The addresses at which new nodes join.

use fleetwright_apply::json::text;
use serde_json::Value;

use crate::capi::Machine;

/// `machines` are oldest first, and joiners use the first address.
pub(super) fn addresses<'a>(
    spec: &'a Value,
    endpoint_host: &'a str,
    machines: impl Iterator<Item = &'a Machine>,
) -> Vec<&'a str> {
    let mut ready = machines.filter(|it| it.meta.deleted.is_none() && it.is("Ready") == Some(true));
    let mut fixed =
        |address: &'a str| Vec::from_iter(ready.next().map(|_| address).filter(|it| !it.is_empty()));
    let kinds: &[&str] = match text(&spec["registrationMethod"]) {
        "internal-first" => &["InternalIP", "ExternalIP"],
        "internal-only-ips" => &["InternalIP"],
        "external-only-ips" => &["ExternalIP"],
        "address" => return fixed(text(&spec["registrationAddress"])),
        _ => return fixed(endpoint_host),
    };
    let best = |machine: &'a Machine| {
        let of_kind = |kind: &&str| machine.addresses.iter().find(|it| it.0 == *kind && !it.1.is_empty());
        kinds.iter().find_map(of_kind).map(|(_, address)| address.as_str())
    };
    ready.filter_map(best).collect()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn each_method_gives_addresses_only_while_a_live_machine_is_ready() {
        let machine = |ready: &str, deleted: Option<&str>, addresses: &[(&str, &str)]| {
            let addresses =
                Value::from_iter(addresses.iter().map(|it| json!({"type": it.0, "address": it.1})));
            let status = json!({"conditions": [{"type": "Ready", "status": ready}], "addresses": addresses});
            Machine::of(&json!({"metadata": {"deletionTimestamp": deleted}, "status": status}))
        };
        let machines = [
            machine("True", Some("2026-01-01T00:00:00Z"), &[("InternalIP", "leaving")]),
            machine("False", None, &[("InternalIP", "ailing")]),
            machine("True", None, &[("ExternalIP", "out-1"), ("InternalIP", "in-1")]),
            machine("True", None, &[("Hostname", "name"), ("ExternalIP", "out-2")]),
        ];
        for (method, expected) in [
            ("internal-first", &["in-1", "out-2"][..]),
            ("internal-only-ips", &["in-1"]),
            ("external-only-ips", &["out-1", "out-2"]),
            ("address", &["fixed"]),
            ("control-plane-endpoint", &["endpoint"]),
            ("", &["endpoint"]),
        ] {
            let spec = json!({"registrationMethod": method, "registrationAddress": "fixed"});
            assert_eq!(addresses(&spec, "endpoint", machines.iter()), expected, "{method}");
            assert_eq!(addresses(&spec, "endpoint", machines[..2].iter()), [""; 0], "{method}");
        }
    }
}
