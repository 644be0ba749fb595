//! gardener-resource-manager, set up to do the same job as fast as it can.

use anyhow::{Context, Result};
use fleetwright_testbed::{ControlPlane, Launch, Port};
use serde_json::{Value, json};

use crate::Common;
use crate::subject::{self, Ports, Subject};
use crate::workers::WORKERS;

pub fn subject(plane: &ControlPlane, common: &Common) -> Result<Subject> {
    configured(plane, common, |_| ())
}

/// The same with `adjust` applied to its configuration. The control plane's CA signs its certificate.
pub fn configured(plane: &ControlPlane, common: &Common, adjust: impl FnOnce(&mut Value)) -> Result<Subject> {
    let binary = common.upstream.as_ref().context("--upstream is not set")?;

    // Its webhook server starts even without webhooks, and needs a certificate.
    let certificates = plane.scratch().path().join("upstream-tls");
    let serving = plane.authority().issue_server()?;
    std::fs::create_dir(&certificates)?;
    std::fs::write(certificates.join("tls.crt"), serving.certificate)?;
    std::fs::write(certificates.join("tls.key"), serving.key)?;

    let ports = Ports::claim()?;
    let server = |port: &Port| json!({"bindAddress": port.address().ip(), "port": port.address().port()});
    let mut webhooks = server(&ports.webhook);
    webhooks["tls"] = json!({"serverCertDir": certificates});

    // Its optional controllers and its webhooks are off unless they are named here.
    let mut config = json!({
        "apiVersion": "resourcemanager.config.gardener.cloud/v1alpha1",
        "kind": "ResourceManagerConfiguration",
        "sourceClientConnection": {"qps": 100_000, "burst": 100_000},
        "leaderElection": {"leaderElect": true, "resourceNamespace": "default"},
        "server": {"healthProbes": server(&ports.health), "metrics": server(&ports.metrics), "webhooks": webhooks},
        "controllers": {
            // v1.83 reads the singular and ignores unknown keys; its example file has the plural.
            "managedResource": {"concurrentSyncs": WORKERS},
            "managedResources": {"concurrentSyncs": WORKERS},
            "health": {"concurrentSyncs": WORKERS},
        },
    });
    adjust(&mut config);
    let config = plane.scratch().write("upstream.json", config.to_string())?;
    let launch = Launch::bare(binary)
        .args([format!("--config={}", config.display())])
        .env("KUBECONFIG", &subject::access(plane)?.kubeconfig()?.to_string_lossy());
    Ok(Subject::new("gardener-resource-manager", launch, ports))
}
