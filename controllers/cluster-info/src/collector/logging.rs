//! Where a cluster's logging server can be reached.

use fleetwright_apply::json::text;
use serde_json::{Value, json};

use super::reader::Read;
use crate::fields::Field;

/// The objects that may expose it. Each is null if it is not configured, or does not exist.
pub(super) struct Exposure {
    pub(super) ingress: Read<Value>,
    pub(super) service: Read<Value>,
    pub(super) route: Read<Value>,
}

impl Exposure {
    /// From the first object that gives an address. `port` is for all but a Service.
    pub(super) fn fields(&self, port: u16) -> Read<[(Field, Value); 2]> {
        let balancer =
            |object: &Value, field| text(&object["status"]["loadBalancer"]["ingress"][0][field]).to_owned();
        let found = |ip: String, hostname: String, port: Value| {
            (!ip.is_empty() || !hostname.is_empty()).then(|| {
                let hostname = Some(hostname).filter(|name| !name.is_empty());
                [
                    (
                        Field::LoggingEndpoint,
                        json!({"ip": ip, "hostname": hostname, "nodeName": null, "targetRef": null}),
                    ),
                    (
                        Field::LoggingPort,
                        json!({"name": "https", "protocol": "TCP", "port": port, "appProtocol": null}),
                    ),
                ]
            })
        };
        let ingress = self.ingress.clone()?;
        if let Some(fields) = found(
            balancer(&ingress, "ip"),
            text(&ingress["spec"]["rules"][0]["host"]).to_owned(),
            port.into(),
        ) {
            return Ok(fields);
        }
        let service =
            Some(self.service.clone()?).filter(|it| it["spec"]["type"] == "LoadBalancer").unwrap_or_default();
        let own_port = service["spec"]["ports"][0]["port"].as_u64().unwrap_or(port.into());
        if let Some(fields) = found(balancer(&service, "ip"), balancer(&service, "hostname"), own_port.into())
        {
            return Ok(fields);
        }
        let fields = found(String::new(), text(&self.route.clone()?["spec"]["host"]).to_owned(), port.into());
        Ok(fields.unwrap_or([(Field::LoggingEndpoint, Value::Null), (Field::LoggingPort, Value::Null)]))
    }
}
