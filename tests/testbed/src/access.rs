//! How one user reaches one API server.

use std::net::SocketAddr;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Result;
use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::json;

use crate::client::Client;
use crate::pki::Issued;
use crate::process::Scratch;

#[derive(Clone)]
pub(crate) enum Credential {
    Token(String),
    Certificate(Issued),
}

#[derive(Clone)]
pub struct Access {
    /// The name that RBAC and the audit log know this user by.
    pub user: String,
    pub server: SocketAddr,
    /// The namespace of the kubeconfig's context.
    pub namespace: String,
    pub(crate) authority: String,
    pub(crate) credential: Credential,
    pub(crate) scratch: Arc<Scratch>,
}

impl Access {
    /// The same user, connecting to another address, such as a [`Proxy`](crate::Proxy)'s.
    pub fn via(&self, server: SocketAddr) -> Self {
        Self { server, ..self.clone() }
    }

    /// The same user, trusting another CA, given as PEM.
    pub fn trusting(&self, authority: String) -> Self {
        Self { authority, ..self.clone() }
    }

    pub fn in_namespace(&self, namespace: &str) -> Self {
        Self { namespace: namespace.into(), ..self.clone() }
    }

    /// Whoever the same server takes the bearer of `token` for.
    pub fn with_token(&self, token: &str) -> Self {
        Self { user: "bearer".into(), credential: Credential::Token(token.into()), ..self.clone() }
    }

    /// Whoever it takes the holder of a certificate for.
    pub fn with_certificate(&self, issued: Issued) -> Self {
        Self { user: "holder".into(), credential: Credential::Certificate(issued), ..self.clone() }
    }

    pub fn client(&self) -> Result<Client> {
        Client::new(self)
    }

    /// A kubeconfig with inline credentials. Its context is named `testbed`.
    pub fn kubeconfig_text(&self) -> String {
        let encode = |pem: &str| BASE64_STANDARD.encode(pem);
        let user = match &self.credential {
            Credential::Token(token) => json!({"token": token}),
            Credential::Certificate(Issued { certificate, key }) => {
                json!({"client-certificate-data": encode(certificate), "client-key-data": encode(key)})
            }
        };
        let cluster = json!({
            "server": format!("https://{}", self.server),
            "certificate-authority-data": encode(&self.authority),
        });
        let context = json!({"cluster": "testbed", "user": self.user, "namespace": self.namespace});
        let config = json!({
            "apiVersion": "v1",
            "kind": "Config",
            "clusters": [{"name": "testbed", "cluster": cluster}],
            "users": [{"name": self.user, "user": user}],
            "contexts": [{"name": "testbed", "context": context}],
            "current-context": "testbed",
        });
        format!("{config:#}\n")
    }

    /// Writes [`Self::kubeconfig_text`] to a file that lives as long as the control plane.
    pub fn kubeconfig(&self) -> Result<PathBuf> {
        self.scratch.write("kubeconfig", self.kubeconfig_text())
    }
}
