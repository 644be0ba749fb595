//! A bare JSON client for the Kubernetes API. It shares no code with the product that it checks.

use std::collections::HashMap;
use std::fmt;
use std::io::{BufRead, BufReader, Lines};
use std::sync::{Arc, PoisonError, RwLock};

use serde_json::Value;
use ureq::config::ConfigBuilder;
use ureq::tls::{Certificate, ClientCert, PrivateKey, RootCerts, TlsConfig};
use ureq::typestate::AgentScope;
use ureq::{Agent, Body, BodyReader};

use crate::access::{Access, Credential};
use crate::resource::Resource;
use crate::wait::{PATIENCE, wait_until};

pub(crate) const JSON: &str = "application/json";

/// A refused or failed request.
#[derive(Debug)]
pub struct ApiError {
    /// The HTTP status, or 0 when there was no usable answer.
    pub code: u16,
    pub message: String,
}

impl ApiError {
    fn no_answer(cause: impl fmt::Display) -> Self {
        Self { code: 0, message: cause.to_string() }
    }

    fn is_cache_rebuilding(&self) -> bool {
        self.code == 429 && self.message.contains("storage is (re)initializing")
    }
}

impl fmt::Display for ApiError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} (HTTP {})", self.message, self.code)
    }
}

impl std::error::Error for ApiError {}

/// What discovery says about a kind.
#[derive(Clone)]
pub(crate) struct Served {
    pub root: String,
    pub plural: String,
    pub namespaced: bool,
}

/// Cheap to clone, and usable from many threads; clones share their connections.
#[derive(Clone)]
pub struct Client {
    agent: Agent,
    server: String,
    authorization: Option<String>,
    field_manager: String,
    discovered: Arc<RwLock<HashMap<(String, String), Served>>>,
}

impl Client {
    pub(crate) fn new(access: &Access) -> anyhow::Result<Self> {
        let authority = Certificate::from_pem(access.authority.as_bytes())?;
        let (authorization, identity) = match &access.credential {
            Credential::Token(token) => (Some(format!("Bearer {token}")), None),
            Credential::Certificate(issued) => {
                let chain = [Certificate::from_pem(issued.certificate.as_bytes())?];
                (None, Some(ClientCert::new_with_certs(&chain, PrivateKey::from_pem(issued.key.as_bytes())?)))
            }
        };
        let tls = TlsConfig::builder()
            .unversioned_rustls_crypto_provider(Arc::new(rustls::crypto::aws_lc_rs::default_provider()))
            .root_certs(RootCerts::new_with_certs(&[authority]))
            .client_cert(identity)
            .build();
        let config =
            agent_config().tls_config(tls).max_idle_connections(128).max_idle_connections_per_host(128);
        Ok(Self {
            agent: config.build().new_agent(),
            server: format!("https://{}", access.server),
            authorization,
            field_manager: "testbed".into(),
            discovered: Arc::default(),
        })
    }

    /// The same client, whose writes show under another name in `managedFields`.
    pub fn as_field_manager(&self, name: &str) -> Self {
        Self { field_manager: name.into(), ..self.clone() }
    }

    /// All objects of a kind, in every namespace until narrowed by [`Resource::within`].
    pub fn resource(&self, api_version: &str, kind: &str) -> Resource {
        Resource::new(self.clone(), api_version, kind)
    }

    /// The kind and namespace that `object` names.
    pub fn resource_of(&self, object: &Value) -> Resource {
        let text = |pointer| object.pointer(pointer).and_then(Value::as_str);
        self.resource(text("/apiVersion").unwrap_or_default(), text("/kind").unwrap_or_default())
            .within(text("/metadata/namespace").unwrap_or("default"))
    }

    pub fn create(&self, object: &Value) -> Result<Value, ApiError> {
        self.resource_of(object).create(object)
    }

    pub fn replace(&self, object: &Value) -> Result<Value, ApiError> {
        self.resource_of(object).replace(object)
    }

    /// A forced server-side apply.
    pub fn apply(&self, object: &Value) -> Result<Value, ApiError> {
        self.resource_of(object).apply(object)
    }

    pub fn get(&self, path: &str) -> Result<Value, ApiError> {
        self.request("GET", path, JSON, &Value::Null)
    }

    /// For paths that do not answer in JSON, such as `/readyz`.
    pub fn get_text(&self, path: &str) -> Result<String, ApiError> {
        read(self.send("GET", path, JSON, &Value::Null)?)
    }

    /// Any request. A null `body` is not sent.
    pub fn request(
        &self,
        method: &str,
        path: &str,
        content_type: &str,
        body: &Value,
    ) -> Result<Value, ApiError> {
        serde_json::from_str(&read(self.send(method, path, content_type, body)?)?)
            .map_err(ApiError::no_answer)
    }

    /// Streams a path whose query has `watch=true`.
    pub fn watch(&self, path: &str) -> Result<Watch, ApiError> {
        Ok(Watch(BufReader::new(self.send("GET", path, JSON, &Value::Null)?.into_reader()).lines()))
    }

    /// Waits while the server rebuilds the cache of a kind, as it does after every change to a CRD.
    pub(crate) fn send(
        &self,
        method: &str,
        path: &str,
        content_type: &str,
        body: &Value,
    ) -> Result<Body, ApiError> {
        crate::leaks::search_after_this_test();
        let attempt = || match self.send_once(method, path, content_type, body) {
            Err(error) if error.is_cache_rebuilding() => Err(error),
            answer => Ok(answer),
        };
        wait_until("the server's cache is ready", PATIENCE, attempt).map_err(ApiError::no_answer)?
    }

    fn send_once(
        &self,
        method: &str,
        path: &str,
        content_type: &str,
        body: &Value,
    ) -> Result<Body, ApiError> {
        let mut url = format!("{}{path}", self.server);
        if matches!(method, "POST" | "PUT" | "PATCH") {
            let separator = if path.contains('?') { '&' } else { '?' };
            url = format!("{url}{separator}fieldManager={}", escape(&self.field_manager));
        }
        let mut request = ureq::http::Request::builder().method(method).uri(url);
        if let Some(authorization) = &self.authorization {
            request = request.header("Authorization", authorization);
        }
        let response = if body.is_null() {
            self.agent.run(request.body(()).map_err(ApiError::no_answer)?)
        } else {
            let request = request.header("Content-Type", content_type).body(body.to_string());
            self.agent.run(request.map_err(ApiError::no_answer)?)
        };
        let (head, body) = response.map_err(ApiError::no_answer)?.into_parts();
        if head.status.is_success() {
            return Ok(body);
        }
        let text = read(body)?;
        let status: Value = serde_json::from_str(&text).unwrap_or_default();
        Err(ApiError {
            code: head.status.as_u16(),
            message: status["message"].as_str().unwrap_or(&text).into(),
        })
    }

    pub(crate) fn discover(&self, api_version: &str, kind: &str) -> Result<Served, ApiError> {
        let key = (api_version.to_owned(), kind.to_owned());
        if let Some(served) = self.discovered.read().unwrap_or_else(PoisonError::into_inner).get(&key) {
            return Ok(served.clone());
        }
        let root = format!("/{}/{api_version}", if api_version.contains('/') { "apis" } else { "api" });
        let listing = self.get(&root)?;
        let served = (listing["resources"].as_array().into_iter().flatten())
            .filter(|resource| resource["kind"] == kind)
            .find_map(|resource| {
                let plural = resource["name"].as_str().filter(|name| !name.contains('/'))?;
                Some(Served {
                    root: root.clone(),
                    plural: plural.into(),
                    namespaced: resource["namespaced"] == true,
                })
            })
            .ok_or_else(|| ApiError { code: 404, message: format!("{api_version} has no kind {kind}") })?;
        self.discovered.write().unwrap_or_else(PoisonError::into_inner).insert(key, served.clone());
        Ok(served)
    }
}

/// Watch events, each `{"type": …, "object": …}`. Ends when the server closes the stream.
pub struct Watch(Lines<BufReader<BodyReader<'static>>>);

impl Iterator for Watch {
    type Item = Result<Value, ApiError>;

    fn next(&mut self) -> Option<Self::Item> {
        let line = self.0.next()?.map_err(ApiError::no_answer);
        Some(line.and_then(|line| serde_json::from_str(&line).map_err(ApiError::no_answer)))
    }
}

/// The status and body of a plain HTTP GET.
pub fn http_get(url: &str) -> Result<(u16, String), ApiError> {
    let response = agent_config().build().new_agent().get(url).call().map_err(ApiError::no_answer)?;
    Ok((response.status().as_u16(), read(response.into_body())?))
}

pub(crate) fn agent_config() -> ConfigBuilder<AgentScope> {
    Agent::config_builder()
        .proxy(None)
        .http_status_as_error(false)
        .user_agent("testbed")
        .timeout_connect(Some(PATIENCE))
        .timeout_recv_response(Some(PATIENCE))
}

fn read(body: Body) -> Result<String, ApiError> {
    body.into_with_config().limit(u64::MAX).read_to_string().map_err(ApiError::no_answer)
}

/// Percent-encodes a path segment or a query value.
pub(crate) fn escape(text: &str) -> String {
    let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"-._~".contains(&byte);
    text.bytes()
        .map(|byte| if is_plain(byte) { char::from(byte).into() } else { format!("%{byte:02X}") })
        .collect()
}
