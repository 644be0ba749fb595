//! The real gardener-resource-manager, when `$FLEETWRIGHT_TEST_GARDENER` names its binary.

use std::ffi::{OsStr, OsString};
use std::process::Command;

use fleetwright_testbed::{Authority, Port, Process, Scratch, Signal};
use serde_json::{Value, json};

use super::{Manifest, Site, open_crd};

pub fn gardener_binary() -> Option<OsString> {
    std::env::var_os("FLEETWRIGHT_TEST_GARDENER")
}

pub struct Gardener {
    pub process: Process,
    _ports: [Port; 3],
    _scratch: Scratch,
}

impl Gardener {
    /// It serves the default class in the site's namespace. `settings` is merged into its configuration.
    pub fn start(binary: &OsStr, site: &Site, settings: Value) -> Self {
        // Without this CRD, v1.83 applies nothing to its own cluster.
        site.cluster.install_crd(&open_crd("autoscaling.k8s.io", "Hvpa", "hvpas", &["v1alpha1"])).unwrap();
        let scratch = Scratch::new().unwrap();
        let serving = Authority::new().unwrap().issue_server().unwrap();
        std::fs::write(scratch.path().join("tls.crt"), serving.certificate).unwrap();
        std::fs::write(scratch.path().join("tls.key"), serving.key).unwrap();
        let ports = [(); 3].map(|()| Port::claim().unwrap());
        let [webhooks, probes, metrics] =
            ports.each_ref().map(|port| json!({"bindAddress": "127.0.0.1", "port": port.address().port()}));
        let config = json!({
            "apiVersion": "resourcemanager.config.gardener.cloud/v1alpha1",
            "kind": "ResourceManagerConfiguration",
            "sourceClientConnection": {"namespaces": [site.namespace]},
            "leaderElection": {"leaderElect": false},
            "server": {
                "webhooks": webhooks.with(json!({"tls": {"serverCertDir": scratch.path()}})),
                "healthProbes": probes,
                "metrics": metrics,
            },
        })
        .with(settings);
        let mut command = Command::new(binary);
        command.env_clear().env("KUBECONFIG", site.cluster.kubeconfig());
        command.arg("--config").arg(scratch.write("config.json", config.to_string()).unwrap());
        Self { process: scratch.spawn(command).unwrap(), _ports: ports, _scratch: scratch }
    }

    pub fn stop(mut self) {
        self.process.signal(Signal::SIGTERM).unwrap();
        self.process.wait().unwrap();
    }
}
