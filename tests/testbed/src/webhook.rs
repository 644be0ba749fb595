//! Someone else's mutating admission webhook, played by a closure.

use std::net::{Ipv4Addr, SocketAddr, TcpListener};
use std::sync::Arc;

use anyhow::Result;
use axum::{Json, Router};
use axum_server::tls_rustls::RustlsConfig;
use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use crate::pki::Authority;

pub enum Verdict {
    Allow,
    /// Allows with this JSON patch.
    Patch(Value),
    Deny(String),
    /// Refuses as a server does that has a fault of its own.
    Fail(String),
}

/// Serves until dropped.
pub struct Webhook {
    address: SocketAddr,
    authority: String,
    _runtime: tokio::runtime::Runtime,
}

impl Webhook {
    /// `judge` gets the `request` of each AdmissionReview. It may block.
    pub fn start(judge: impl Fn(&Value) -> Verdict + Send + Sync + 'static) -> Result<Self> {
        let _ = rustls::crypto::aws_lc_rs::default_provider().install_default();
        let authority = Authority::new()?;
        let serving = authority.issue_server()?;
        let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build()?;
        let tls = runtime.block_on(RustlsConfig::from_pem(serving.certificate.into(), serving.key.into()))?;
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
        listener.set_nonblocking(true)?;
        let address = listener.local_addr()?;

        let judge = Arc::new(judge);
        let router = Router::new().fallback(async move |Json(review): Json<Value>| {
            Json(answer(&review, tokio::task::block_in_place(|| judge(&review["request"]))))
        });
        let server = runtime.block_on(async { axum_server::from_tcp_rustls(listener, tls) })?;
        runtime.spawn(server.serve(router.into_make_service()));
        Ok(Self { address, authority: authority.pem(), _runtime: runtime })
    }

    /// A MutatingWebhookConfiguration, named after `namespace`, that sends it these operations on these
    /// resources (plurals) in that namespace. The API server starts calling a moment after it is created.
    pub fn configuration(&self, namespace: &str, operations: &[&str], resources: &[&str]) -> Value {
        json!({
            "apiVersion": "admissionregistration.k8s.io/v1",
            "kind": "MutatingWebhookConfiguration",
            "metadata": {"name": format!("{namespace}-{}", self.address.port())},
            "webhooks": [{
                "name": "mock.testbed.example",
                "admissionReviewVersions": ["v1"],
                "sideEffects": "None",
                "timeoutSeconds": 30,
                "clientConfig": {
                    "url": format!("https://{}/", self.address),
                    "caBundle": BASE64_STANDARD.encode(&self.authority),
                },
                "namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": namespace}},
                "rules": [{
                    "apiGroups": ["*"],
                    "apiVersions": ["*"],
                    "operations": operations,
                    "resources": resources,
                    "scope": "Namespaced",
                }],
            }],
        })
    }
}

fn answer(review: &Value, verdict: Verdict) -> Value {
    let mut response = match verdict {
        Verdict::Allow => json!({"allowed": true}),
        Verdict::Patch(patch) => {
            json!({"allowed": true, "patchType": "JSONPatch", "patch": BASE64_STANDARD.encode(patch.to_string())})
        }
        Verdict::Deny(message) => json!({"allowed": false, "status": {"code": 403, "message": message}}),
        Verdict::Fail(message) => json!({"allowed": false, "status": {"code": 500, "message": message}}),
    };
    response["uid"] = review["request"]["uid"].clone();
    json!({"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "response": response})
}
