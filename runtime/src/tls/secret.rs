//! Keeps our own certificate in a Secret, which all replicas share.
//!
//! Any replica may write it, since a server cannot wait for a leader. The resource version decides
//! a race, and the loser serves what the winner wrote.

use std::{sync::Arc, time::Duration};

use k8s_openapi::{ByteString, api::core::v1::Secret};
use time::OffsetDateTime;
use tokio::sync::Notify;

use super::{CertificateError, Serving};
use crate::{
    Key,
    certificates::{self, Stored},
    client::{Query, Resource, Rest, Write},
    cluster::{Cluster, Namespaces},
    watch::{Cache, Source},
};

const RETRY: Duration = Duration::from_secs(1);
/// Timers do not follow the wall clock, by which certificates expire.
const LONGEST_WAIT: Duration = Duration::from_secs(3600);

pub(crate) struct SharedCertificate {
    /// Not fenced.
    rest: Rest,
    pub(crate) key: Key,
    names: Vec<String>,
    validity: time::Duration,
    cache: Cache<Secret>,
    changed: Arc<Notify>,
    serving: Serving,
}

impl SharedCertificate {
    /// It is for the host of `url`, else for Service `<instance>-<server>`.
    pub(crate) fn new(
        cluster: &Cluster,
        instance: &Key,
        url: Option<&http::Uri>,
        validity: Duration,
        serving: Serving,
    ) -> Self {
        let (namespace, service) = (instance.namespace(), format!("{}-{}", instance.name(), serving.server));
        let key = Key::new(namespace, &format!("{service}-tls"));
        let names = match url.and_then(http::Uri::host).map(|host| host.trim_matches(['[', ']'])) {
            Some(host) => {
                vec![host.parse::<std::net::IpAddr>().map_or(host.to_owned(), |ip| ip.to_string())]
            }
            None => vec![format!("{service}.{namespace}.svc"), format!("{service}.{namespace}"), service],
        };
        let query = Query::all().named(key.name());
        let source = Source {
            cluster,
            resource: &Resource::secrets(),
            namespaces: &Namespaces::only([namespace]),
            query,
        };
        let changed = Arc::new(Notify::new());
        let notify = changed.clone();
        let cache = Cache::new(&source, |secret| secret.parse().ok(), move |_| notify.notify_one());
        let validity = validity.try_into().unwrap_or(time::Duration::DAY);
        Self { rest: cluster.rest().clone(), key, names, validity, cache, changed, serving }
    }

    /// Runs for ever, unless the server refuses us before we have a certificate.
    pub(crate) async fn run(self) -> CertificateError {
        let mut last_error = String::new();
        loop {
            let wait = match self.sync().await {
                Ok(due) => (due - OffsetDateTime::now_utc()).try_into().unwrap_or(RETRY).min(LONGEST_WAIT),
                Err(CertificateError::Api(error)) if error.is_conflict() => RETRY,
                Err(CertificateError::Api(error))
                    if !self.serving.is_ready()
                        && last_error.is_empty()
                        && matches!(error.code(), Some(403 | 404 | 422)) =>
                {
                    return error.into();
                }
                Err(error) => {
                    if std::mem::replace(&mut last_error, error.to_string()) != last_error {
                        tracing::warn!(
                            "cannot renew the {} certificate in Secret {}: {error}",
                            self.serving.server,
                            self.key
                        );
                    }
                    RETRY * 5
                }
            };
            let _ = tokio::time::timeout(wait, self.changed.notified()).await;
        }
    }

    async fn sync(&self) -> Result<OffsetDateTime, CertificateError> {
        self.cache.progress().settled("").await?;
        let found = self.cache.get(&self.key);
        let mut secret = found.as_deref().cloned().unwrap_or_else(|| self.blank());
        let data = secret.data.get_or_insert_default();
        let text = |name| {
            data.get(name)
                .map(|ByteString(pem)| String::from_utf8_lossy(pem).into_owned())
                .unwrap_or_default()
        };
        let stored = Stored {
            ca_bundle: text("ca.crt"),
            ca_key: text("ca.key"),
            certificate: text("tls.crt"),
            key: text("tls.key"),
        };

        let (next, due) =
            certificates::renew(&stored, &self.names, self.validity, OffsetDateTime::now_utc())?;
        if next != stored {
            let Stored { ca_bundle, ca_key, certificate, key } = next.clone();
            let parts =
                [("ca.crt", ca_bundle), ("ca.key", ca_key), ("tls.crt", certificate), ("tls.key", key)];
            data.extend(parts.map(|(name, pem)| (name.to_owned(), ByteString(pem.into_bytes()))));
            let (secrets, ticket) = (Resource::secrets(), self.cache.before_write(&self.key));
            let written = match found {
                Some(_) => self.rest.replace(&secrets, &self.key, &secret, Write::Store).await?,
                None => self.rest.create(&secrets, &self.key, &secret, Write::Store).await?,
            };
            self.cache.written(ticket, &written);
        }
        self.serving.load(next.certificate.as_bytes(), next.key.as_bytes(), next.ca_bundle.as_bytes())?;
        Ok(due)
    }

    fn blank(&self) -> Secret {
        let mut secret = Secret { type_: Some("kubernetes.io/tls".to_owned()), ..Secret::default() };
        secret.metadata.name = Some(self.key.name().to_owned());
        secret.metadata.labels =
            Some([crate::controller::PART_OF].map(|(k, v)| (k.to_owned(), v.to_owned())).into());
        secret
    }
}
