//! Blocking HTTP within limits. Redirects are followed here, so that a credential stays with its host.
//!
//! No fault quotes a reply, which may echo a credential.

use std::{
    collections::HashMap,
    hash::{BuildHasher, RandomState},
    io::{ErrorKind, Read},
    path::{Path, PathBuf},
    sync::Arc,
    time::{Duration, Instant},
};

use base64::{Engine, engine::general_purpose::STANDARD};
use fleetwright_runtime::text::root_cause;
use http::Response;
use jiff::Timestamp;
use parking_lot::Mutex;
use rustls::pki_types::{CertificateDer, pem::PemObject};
use ureq::{
    Agent, Body, RequestBuilder,
    tls::{Certificate, RootCerts, TlsConfig},
};

use super::{
    failure, headers,
    proxy::Proxies,
    reply::Reply,
    url::{Origin, Url},
};
use crate::{
    flags::Flags,
    provider::{Fault, Retry},
};

const USER_AGENT: &str = concat!("fleetwright/", env!("CARGO_PKG_VERSION"));
const MAX_REDIRECTS: usize = 10;
/// Of a reply other than success.
const MAX_REFUSAL_BYTES: u64 = 4096;

/// What all downloads share.
pub(super) struct Web {
    ca_file: Option<PathBuf>,
    proxies: Proxies,
    timeout: Duration,
    /// Until when a host wants no request, by a hash of its origin and the credential used.
    pauses: Mutex<HashMap<u64, Instant>>,
    hasher: RandomState,
}

/// The requests of one download, which share its deadline and connections.
pub(super) struct Session<'a> {
    web: &'a Web,
    agent: Agent,
    deadline: Instant,
}

/// An `Authorization` header, and the only origin that may see it.
#[derive(Clone, Hash, PartialEq)]
pub(super) struct Credential {
    origin: Origin,
    header: String,
}

pub(super) struct Request<'a> {
    pub(super) url: &'a Url,
    pub(super) credential: Option<&'a Credential>,
    pub(super) accept: &'a str,
    /// The largest body.
    pub(super) limit: usize,
}

impl Credential {
    pub(super) fn bearer(url: &Url, token: &str) -> Self {
        Self { origin: url.origin.clone(), header: format!("Bearer {token}") }
    }

    /// `login` is `user:password`.
    pub(super) fn basic(url: &Url, login: &[u8]) -> Self {
        Self { origin: url.origin.clone(), header: format!("Basic {}", STANDARD.encode(login)) }
    }
}

impl Web {
    pub(super) fn new(flags: &Flags) -> Result<Self, String> {
        flags.ca_file.as_deref().map(private_roots).transpose()?;
        Ok(Self {
            ca_file: flags.ca_file.clone(),
            proxies: Proxies::new(|name| std::env::var(name).ok()),
            timeout: flags.download_timeout,
            pauses: Mutex::default(),
            hasher: RandomState::new(),
        })
    }

    /// The roots are read each time: they take no memory at rest, and a renewed CA needs no restart.
    pub(super) fn session(&self) -> Result<Session<'_>, Fault> {
        let mut roots = rustls_native_certs::load_native_certs().certs;
        if let Some(path) = &self.ca_file {
            roots.extend(private_roots(path).map_err(failure)?);
        }
        let roots: Vec<_> = roots.iter().map(|root| Certificate::from_der(root).to_owned()).collect();
        let tls = TlsConfig::builder()
            .root_certs(if roots.is_empty() { RootCerts::WebPki } else { RootCerts::Specific(roots.into()) })
            .unversioned_rustls_crypto_provider(Arc::new(rustls::crypto::aws_lc_rs::default_provider()));
        let config = Agent::config_builder()
            .tls_config(tls.build())
            .user_agent(USER_AGENT)
            .http_status_as_error(false)
            .max_redirects(0);
        Ok(Session { web: self, agent: config.build().new_agent(), deadline: Instant::now() + self.timeout })
    }
}

fn private_roots(path: &Path) -> Result<Vec<CertificateDer<'static>>, String> {
    let problem = |cause: &str| format!("--capi-provider-ca-file: {}: {cause}", path.display());
    let pem = std::fs::read(path).map_err(|error| problem(&error.to_string()))?;
    let roots = CertificateDer::pem_slice_iter(&pem).collect::<Result<Vec<_>, _>>().ok();
    roots.filter(|roots| !roots.is_empty()).ok_or_else(|| problem("expected PEM certificates"))
}

impl Session<'_> {
    /// Any status but a rate limit is a reply.
    pub(super) fn get(&self, request: &Request<'_>) -> Result<Reply, Fault> {
        let (mut url, mut credential) = (request.url.clone(), request.credential);
        for _ in 0..=MAX_REDIRECTS {
            credential = credential.filter(|credential| credential.origin == url.origin);
            let reply = self.exchange(&Request { url: &url, credential, ..*request }, request.url, None)?;
            url = match headers::text(&reply.headers, "location") {
                Some(location) if matches!(reply.status, 301..=303 | 307 | 308) => reply.follow(location)?,
                _ => return Ok(reply),
            };
        }
        Err(failure(format!("cannot download {}: it redirects more than {MAX_REDIRECTS} times", request.url)))
    }

    /// Follows no redirect, since `form` is a credential.
    pub(super) fn post(&self, request: &Request<'_>, form: &str) -> Result<Reply, Fault> {
        self.exchange(request, request.url, Some(form))
    }

    fn exchange(&self, request: &Request<'_>, asked: &Url, form: Option<&str>) -> Result<Reply, Fault> {
        let origin = &request.url.origin;
        let fail = |cause: String| {
            let detour = if *origin == asked.origin { String::new() } else { format!(" from {origin}") };
            failure(format!("cannot download {asked}{detour}: {cause}"))
        };
        let limited = |pause| {
            let cause = "the server's rate limit is reached; we wait for as long as it asks, \
                and credentials in the config Secret may raise the limit";
            fail(cause.to_owned()).retry(Retry::After(pause))
        };
        // Any change wakes a provider, and providers share hosts. Those who keep asking get banned.
        let (client, now) = (self.web.hasher.hash_one((origin, request.credential)), Instant::now());
        if let Some(until) = self.web.pauses.lock().get(&client).filter(|until| **until > now) {
            return Err(limited(*until - now));
        }
        let proxy = self.web.proxies.to(origin);
        let proxy = proxy.map_err(|name| fail(format!("{name} is not the URL of an HTTP proxy")))?;
        let response = match form {
            None => self.prepare(self.agent.get(request.url.expose()), request, proxy).call(),
            Some(form) => self
                .prepare(self.agent.post(request.url.expose()), request, proxy)
                .content_type("application/x-www-form-urlencoded")
                .send(form),
        };
        let (head, body) = response
            .and_then(|response| read(response, request.limit))
            .map_err(|error| fail(explain(&error, self.web.timeout)))?;
        let status = head.status.as_u16();
        if let Some(pause) = headers::pause(status, &head.headers, &body, Timestamp::now()) {
            let mut pauses = self.web.pauses.lock();
            pauses.retain(|_, until| *until > now);
            pauses.insert(client, Instant::now() + pause);
            return Err(limited(pause));
        }
        Ok(Reply { status, headers: head.headers, body, from: request.url.clone(), asked: asked.clone() })
    }

    fn prepare<B>(
        &self,
        builder: RequestBuilder<B>,
        request: &Request<'_>,
        proxy: Option<ureq::Proxy>,
    ) -> RequestBuilder<B> {
        let left = self.deadline.saturating_duration_since(Instant::now()).max(Duration::from_millis(1));
        let builder = builder.config().proxy(proxy).timeout_global(Some(left)).build();
        match request.credential {
            Some(credential) => builder.header("authorization", &credential.header),
            None => builder,
        }
        .header("accept", request.accept)
    }
}

fn read(response: Response<Body>, limit: usize) -> Result<(http::response::Parts, Vec<u8>), ureq::Error> {
    let ((head, body), mut bytes, limit) = (response.into_parts(), Vec::new(), limit as u64);
    if !head.status.is_success() {
        // The status says enough if this fails.
        let _ = body.into_reader().take(MAX_REFUSAL_BYTES).read_to_end(&mut bytes);
    } else if body.content_length().is_some_and(|length| length > limit)
        || body.into_reader().take(limit + 1).read_to_end(&mut bytes)? as u64 > limit
    {
        return Err(ureq::Error::BodyExceedsLimit(limit));
    }
    Ok((head, bytes))
}

fn explain(error: &ureq::Error, timeout: Duration) -> String {
    use ureq::Error;
    let of_tls = |error: &rustls::Error| match error {
        rustls::Error::InvalidCertificate(rustls::CertificateError::UnknownIssuer) => {
            "its certificate is from an unknown CA; give that CA in --capi-provider-ca-file".to_owned()
        }
        // The details of the others change with the time.
        rustls::Error::InvalidCertificate(_) => {
            "its certificate is expired, for another name or otherwise invalid".to_owned()
        }
        error => format!("TLS failed: {}", root_cause(error)),
    };
    match error {
        Error::Timeout(_) => format!("it took longer than {timeout:?} (--capi-provider-download-timeout)"),
        Error::BodyExceedsLimit(limit) => format!("it is larger than the limit of {} MiB", limit >> 20),
        Error::Io(error) if error.kind() == ErrorKind::UnexpectedEof => {
            "the reply is truncated, since the connection closed early".to_owned()
        }
        Error::Io(error) => {
            error.get_ref().and_then(|inner| inner.downcast_ref()).map_or_else(|| root_cause(error), of_tls)
        }
        Error::Rustls(error) => of_tls(error),
        Error::Http(_) => "its token has characters that a header cannot carry".to_owned(),
        Error::HostNotFound | Error::ConnectionFailed | Error::ConnectProxyFailed(_) | Error::Tls(_) => {
            root_cause(error)
        }
        // The others may quote the URL or the reply.
        _ => "the reply is not valid HTTP".to_owned(),
    }
}
