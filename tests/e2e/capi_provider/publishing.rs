//! What the tests of fetching share: servers under a private CA, and releases that tell where they came from.

use std::io::Write;

use fleetwright_testbed::{Answer, Authority, Scratch, Visit, WebServer};

use super::harness::*;

pub const FETCH_ERROR: State = not_installed("ComponentsFetchError");

pub struct Internet {
    pub authority: Authority,
    scratch: Scratch,
}

impl Internet {
    pub fn new() -> Self {
        Self { authority: Authority::new().unwrap(), scratch: Scratch::new().unwrap() }
    }

    pub fn server(&self) -> WebServer {
        WebServer::start(&self.authority).unwrap()
    }

    /// The flag that makes a manager trust its servers.
    pub fn trust(&self) -> String {
        format!(
            "--capi-provider-ca-file={}",
            self.scratch.write("ca.pem", self.authority.pem()).unwrap().display()
        )
    }

    /// It has yet to run.
    pub fn hub(&self) -> Hub {
        Hub::new().flags([self.trust(), "--log-level=debug".into()])
    }
}

/// A core release whose ConfigMap `origin` holds `mark`.
pub fn marked(hub: &Hub, version: &str, mark: &str) -> Sample {
    hub.sample("core").at(version).plus(release_object("v1", "ConfigMap", "origin").holding(mark))
}

pub fn files(sample: &Sample) -> [(&'static str, String); 2] {
    [("components.yaml", sample.components()), ("metadata.yaml", sample.metadata())]
}

/// Serves `sample` under `base`, and returns the path of its components.
pub fn publish(server: &WebServer, base: &str, sample: &Sample) -> String {
    for (name, text) in files(sample) {
        server.put(&format!("{base}/{}/{name}", sample.version), Answer::ok(text));
    }
    format!("{base}/{}/components.yaml", sample.version)
}

/// The different `Authorization` headers that a server has seen.
pub fn logins(server: &WebServer) -> Vec<String> {
    let mut logins: Vec<_> =
        server.visits().iter().map(|visit| visit.header("authorization").to_owned()).collect();
    logins.sort();
    logins.dedup();
    logins
}

pub fn has_login(visit: &Visit, user: &str, password: &str) -> bool {
    visit.header("authorization") == format!("Basic {}", encoded(format!("{user}:{password}")))
}

/// Merges into a ConfigMap to make it hold `components` compressed.
pub fn compressed(components: &[u8]) -> Value {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(components).unwrap();
    json!({
        "metadata": {"annotations": {"provider.cluster.x-k8s.io/compressed": "true"}},
        "data": {"components": null},
        "binaryData": {"components": encoded(encoder.finish().unwrap())},
    })
}

pub fn downloads(hub: &Hub) -> Vec<Value> {
    let mut maps = hub.plane.client().resource("v1", "ConfigMap").within(&hub.namespace).list().unwrap();
    maps.retain(|map| map.label("fleetwright.dev/download-of").is_some());
    maps
}

impl Provider {
    #[track_caller]
    pub fn until_running(&self, mark: &str) -> Value {
        self.object("v1", "ConfigMap", "origin").until_value(mark);
        self.until_installed()
    }

    /// Waits for a condition whose message has `words`.
    #[track_caller]
    pub fn until_told(&self, state: State, words: &str) {
        self.until(&format!("shows {state:?} with {words:?}"), |provider| {
            shows(provider, state) && condition(provider, state)["message"].as_str().unwrap().contains(words)
        });
    }

    #[track_caller]
    pub fn assert_keeps_quiet_about(&self, hub: &Hub, secrets: &[&str]) {
        let told = json!([self.status(), self.events(), downloads(hub), hub.manager().log()]).to_string();
        for secret in secrets {
            assert!(!told.contains(secret), "{secret} is in {told}");
        }
    }
}
