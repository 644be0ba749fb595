//! Keeps the connection to one member, and asks for its status.

use std::{sync::Arc, time::Duration};

use fleetwright_runtime::{cluster::Cluster, text::differs_in_words};
use tokio::{sync::Notify, time::timeout};
use tokio_rustls::TlsConnector;
use tokio_util::task::AbortOnDropHandle;
use tracing::Instrument;

use super::{
    connection::Connection,
    messages::{STATUS, Status},
};

/// How long an inspection waits for a member that failed the last one.
pub(super) const GRACE: Duration = Duration::from_millis(500);
pub(super) const SILENT: &str = "it does not answer in time";

/// What all lines to one cluster share.
#[derive(Clone)]
pub(super) struct Dialer {
    pub(super) cluster: Cluster,
    pub(super) tls: TlsConnector,
    pub(super) timeout: Duration,
    /// Told when a member that has failed answers again.
    pub(super) recovered: Arc<Notify>,
}

type Probed = Result<(Connection, Status), String>;

#[derive(Default)]
pub(super) struct Line {
    /// The one that gave the last status.
    pub(super) connection: Option<Connection>,
    /// Why the last probe failed.
    cause: Option<Arc<str>>,
    /// One that outlasted its inspection.
    late: Option<AbortOnDropHandle<Probed>>,
}

impl Line {
    /// A status is always fresh. A failure may be the last one, while the next attempt goes on.
    pub(super) async fn status(&mut self, dialer: &Dialer, node: &str) -> Result<Status, Arc<str>> {
        if let Some(late) = self.late.take_if(|late| late.is_finished())
            && let Ok(probed) = late.await
        {
            let _ = self.record(probed);
        }
        if let (Some(_), Some(cause)) = (&self.late, &self.cause) {
            return Err(cause.clone());
        }
        let probe = dialer.clone().probe(node.to_owned(), self.connection.take(), self.cause.is_some());
        let mut probe = AbortOnDropHandle::new(tokio::spawn(probe.in_current_span()));
        let probed = match &self.cause {
            None => probe.await,
            Some(cause) => match timeout(GRACE, &mut probe).await {
                Ok(probed) => probed,
                Err(_) => {
                    self.late = Some(probe);
                    return Err(cause.clone());
                }
            },
        };
        self.record(
            probed.unwrap_or_else(|_| Err("asking it caused a panic, which is a bug in fleetwright".into())),
        )
    }

    fn record(&mut self, probed: Probed) -> Result<Status, Arc<str>> {
        match probed {
            Ok((connection, status)) => {
                (self.connection, self.cause) = (Some(connection), None);
                Ok(status)
            }
            Err(cause) => {
                // The API server's own messages may hold a port or a time.
                self.cause.take_if(|said| differs_in_words(said, &cause));
                Err(self.cause.get_or_insert_with(|| cause.into()).clone())
            }
        }
    }
}

impl Dialer {
    async fn probe(self, node: String, kept: Option<Connection>, has_failed: bool) -> Probed {
        let ask = async {
            // A kept connection may have died with the API server that carried it, which says nothing of etcd.
            if let Some(kept) = kept
                && let Ok(Ok(status)) = timeout(self.timeout / 5, kept.call(STATUS, ())).await
            {
                return Ok((kept, status));
            }
            let connection = Box::pin(Connection::open(&self.cluster, &self.tls, &node)).await?;
            let status = connection.call(STATUS, ()).await.map_err(|failure| failure.cause)?;
            Ok((connection, status))
        };
        let probed = timeout(self.timeout, ask).await.unwrap_or_else(|_| Err(SILENT.to_owned()));
        if has_failed && probed.is_ok() {
            self.recovered.notify_one();
        }
        probed
    }
}
