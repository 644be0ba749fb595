//! One request that came through the proxy.

use std::fmt;

#[derive(Clone, Debug)]
pub struct Call {
    /// The entrance that it came by.
    pub entrance: &'static str,
    pub method: String,
    pub path: String,
    pub query: String,
    /// The API server's own answer. `None` if it has given none, or was never asked.
    pub code: Option<u16>,
}

impl Call {
    pub fn is_watch(&self) -> bool {
        self.query.contains("watch=true")
    }

    /// Whether it can change an object other than a Lease or an Event.
    pub fn is_write(&self) -> bool {
        let is_review = self.path.starts_with("/apis/auth") && self.path.ends_with("reviews");
        let is_noise = matches!(self.resource(), "leases" | "events");
        self.method != "GET" && !self.query.contains("dryRun=") && !is_review && !is_noise
    }

    pub fn succeeded(&self) -> bool {
        self.code.is_some_and(|code| code < 300)
    }

    /// The plural; empty for discovery.
    pub fn resource(&self) -> &str {
        let segments: Vec<_> = self.path.split('/').skip(1).collect();
        let within_version = match segments.as_slice() {
            ["api", _, rest @ ..] | ["apis", _, _, rest @ ..] => rest,
            _ => &[],
        };
        match within_version {
            ["namespaces", _, "status" | "finalize"] => "namespaces",
            ["namespaces", _, plural, ..] | [plural, ..] => plural,
            [] => "",
        }
    }
}

impl fmt::Display for Call {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {} {}", self.entrance, self.method, self.path)?;
        self.code.map_or(Ok(()), |code| write!(f, " -> {code}"))
    }
}
