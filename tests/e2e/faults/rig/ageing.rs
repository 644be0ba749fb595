//! Brings the certificates in a Secret near their end.
//!
//! They are issued in the past, so that they fall due in a moment yet stay valid however slow the machine is.

use fleetwright_runtime::certificates::{Stored, renew};
use serde_json::{Value, json};
use time::{Duration, OffsetDateTime};

use crate::capi_provider::harness::{decoded, encoded};

const YEAR: Duration = Duration::days(365);
const MOMENT: Duration = Duration::seconds(2);

fn issued(stored: &Stored, hosts: &[String], lifetime: Duration) -> Stored {
    renew(stored, hosts, YEAR, OffsetDateTime::now_utc() + MOMENT - lifetime * 2 / 3).unwrap().0
}

fn text(secret: &Value, key: &str) -> String {
    decoded(&secret["data"][key]).unwrap()
}

/// A patch with a serving certificate from the Secret's CA.
pub fn old_certificate(secret: &Value, hosts: &[String]) -> Value {
    let authority =
        Stored { ca_bundle: text(secret, "ca.crt"), ca_key: text(secret, "ca.key"), ..Stored::default() };
    let old = issued(&authority, hosts, YEAR);
    json!({"data": {"tls.crt": encoded(old.certificate), "tls.key": encoded(old.key)}})
}

/// A patch with a signing CA. The Secret's present one stays trusted.
pub fn old_authority(secret: &Value) -> Value {
    let old = issued(&Stored::default(), &[], YEAR * 10);
    json!({"data": {"ca.crt": encoded(old.ca_bundle + &text(secret, "ca.crt")), "ca.key": encoded(old.ca_key)}})
}
